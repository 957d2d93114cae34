// Defines the CPU's relaxation for one type. Needs REAL, LANES and TYPED, and undefines them.
#include "solver/relax_one.inc"

#define VALUE TYPED(gp_vector)
#define LOAD TYPED(gp_load)
#define STORE TYPED(gp_store)
#define NAMED(name) TYPED(name##_vector)
#include "solver/relax.inc"

static void TYPED(relax_chunk)(const void *untyped, int64_t begin, int64_t end) {
  const gp_relax_args args = *(const gp_relax_args *)untyped; // No store can change this copy.
  int64_t i = begin;
  for (; i + LANES <= end; i += LANES) {
    TYPED(relax_at_vector)(&args, i);
  }
  for (; i < end; i++) {
    TYPED(relax_at)(&args, i);
  }
}

static gp_status TYPED(relax)(const void *args, int threads) {
  gp_chunked_for(threads, ((const gp_relax_args *)args)->count, TYPED(relax_chunk), args);
  return GP_OK;
}

#undef REAL
#undef LANES
#undef TYPED
