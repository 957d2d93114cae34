// Factors and vectors are read in short stages of a batch, which on their own would wait for
// memory. So each group of lines in a batch's arithmetic asks for its share of what comes next.
#include "runtime/integer.h"

typedef struct requests {
  const char *factors;
  ptrdiff_t factor_share; // In bytes.
  const unsigned *hint, *hints_end;
  int hint_share;
  const real *x, *y;
  const gp_cg_args *direction;
  unsigned first_updated; // The direction's vectors are needed from this DoF on.
} requests;

SPECIALIZED void request_dof(const real *x, const real *y, unsigned dof) {
  __builtin_prefetch(x + dof);
  __builtin_prefetch(y + dof);
}

SPECIALIZED void take_hints(requests *wanted, const unsigned *end) {
  const unsigned *hint = wanted->hint;
#pragma GCC unroll 1
  for (; hint < end; hint++) {
    request_dof(wanted->x, wanted->y, *hint);
    if (*hint >= wanted->first_updated) {
      request_dof(wanted->direction->x, wanted->direction->r, *hint);
      __builtin_prefetch((const real *)wanted->direction->z + *hint);
    }
  }
  wanted->hint = hint;
}

SPECIALIZED void request_share(requests *wanted) {
  ptrdiff_t offset = 0;
#pragma GCC unroll 1
  do {
    __builtin_prefetch(wanted->factors + offset);
    offset += GP_CACHE_LINE;
  } while (offset < wanted->factor_share);
  wanted->factors += wanted->factor_share;
  const unsigned *end = wanted->hint + wanted->hint_share;
  take_hints(wanted, end < wanted->hints_end ? end : wanted->hints_end);
}
