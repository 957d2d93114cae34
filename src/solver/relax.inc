// Defines a gp_relaxation at one place of vectors of REAL: its loads, which can be issued before
// the product is known, and its store. Needs REAL, VALUE (one or several of those), LOAD, STORE and
// NAMED, which makes the names. It undefines all but REAL.
#include "solver/cycle_kernels.h"

typedef struct NAMED(relaxed) {
  VALUE x, old, inverse, b;
} NAMED(relaxed);

GP_ELEMENTAL NAMED(relaxed) NAMED(begin_relaxing)(const gp_relaxation *step, gp_index i) {
  const VALUE zero = {0};
  const NAMED(relaxed) loaded = {step->x ? LOAD((const REAL *)step->x + i) : zero,
                                 step->old ? LOAD((const REAL *)step->old + i) : zero,
                                 step->inverse ? LOAD((const REAL *)step->inverse + i) : zero + 1,
                                 LOAD((const REAL *)step->b + i)};
  return loaded;
}

GP_ELEMENTAL void NAMED(end_relaxing)(const gp_relaxation *step, gp_index i, NAMED(relaxed) at,
                                      VALUE product) {
  const VALUE history = (REAL)step->kept * at.x + (REAL)step->recalled * at.old;
  STORE((REAL *)step->out + i, history + (REAL)step->length * at.inverse * (at.b - product));
}

GP_ELEMENTAL void NAMED(relax_at)(const gp_relax_args *args, gp_index i) {
  const VALUE zero = {0};
  const VALUE product = args->product ? LOAD((const REAL *)args->product + i) : zero;
  NAMED(end_relaxing)(&args->relaxation, i, NAMED(begin_relaxing)(&args->relaxation, i), product);
}

#undef VALUE
#undef LOAD
#undef STORE
#undef NAMED
