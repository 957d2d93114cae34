// Factors and vectors are read in short stages of a batch, which on their own would wait for
// memory. So each group of lines in a batch's arithmetic asks for its share of what comes next.
// Needs vectors_cpu.inc. Defines requests, request_share, request_rest and request_values.

typedef struct requests {
  const char *factors;
  ptrdiff_t factor_share;        // In bytes. It is 0 if the physics asks for them itself.
  const unsigned *old, *old_end; // A later batch's prefetches,
  size_t fresh, fresh_end;       // and its fresh DoFs.
  const real *x, *y;
  const gp_cg_args *direction; // Or NULL.
} requests;

SPECIALIZED void request_dof(const real *x, const real *y, size_t dof) {
  __builtin_prefetch(x + dof);
  __builtin_prefetch(y + dof);
}

SPECIALIZED void request_old(requests *wanted, ptrdiff_t lines) {
  const unsigned *dof = wanted->old;
  const unsigned *end = lines < wanted->old_end - dof ? dof + lines : wanted->old_end;
  wanted->old = end;
  ROLLED
  do {
    request_dof(wanted->x, wanted->y, *dof);
  } while (++dof < end);
}

SPECIALIZED void request_fresh(requests *wanted, int lines) {
  const size_t first = wanted->fresh, end = first + lines * LINE_DOFS;
  wanted->fresh = end;
  UNROLLED
  for (int line = 0; line < lines; line++) {
    request_dof(wanted->x + first, wanted->y + first, line * LINE_DOFS);
  }
  const gp_cg_args *direction = wanted->direction;
  if (__builtin_expect(direction != NULL, 0)) {
    ROLLED
    for (size_t dof = first; dof < end; dof += LINE_DOFS) {
      request_dof(direction->x, direction->r, dof);
      __builtin_prefetch((const real *)direction->z + dof);
    }
  }
}

SPECIALIZED void request_factors(requests *wanted) {
  if (wanted->factor_share > 0) {
    const char *line = wanted->factors;
    wanted->factors += wanted->factor_share;
    ROLLED
    do {
      __builtin_prefetch(line);
    } while ((line += GP_CACHE_LINE) < wanted->factors);
  }
}

// That many cache lines of each vector.
SPECIALIZED void request_share(requests *wanted, int lines) {
  __asm__("" : "+m"(*wanted)); // Keeping these in registers would spill the loops' own pointers.
  if (wanted->fresh < wanted->fresh_end) {
    request_fresh(wanted, lines);
  } else if (wanted->old < wanted->old_end) {
    request_old(wanted, lines);
  }
}

SPECIALIZED void request_rest(requests *wanted) {
  if (wanted->old < wanted->old_end) {
    request_old(wanted, PTRDIFF_MAX);
  }
  while (wanted->fresh < wanted->fresh_end) {
    request_fresh(wanted, 1);
  }
}

SPECIALIZED void request_values(const value *first, int count) {
  UNROLLED
  for (int i = 0; i < count; i += GP_CACHE_LINE / GP_VECTOR_BYTES) {
    __builtin_prefetch(first + i);
  }
}
