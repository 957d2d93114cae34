// A step of conjugate gradients at one place of vectors of the type REAL. It works on a VALUE, one
// or several of them, through LOAD and STORE, and ADD_PRODUCT adds to a SUM.

typedef struct TYPED(step_scalars) {
  REAL alpha, beta, scaled_alpha;
} TYPED(step_scalars);

SPECIALIZED TYPED(step_scalars) TYPED(read_scalars)(const double *scalars) {
  const TYPED(step_scalars) read = {(REAL)scalars[GP_CG_ALPHA], (REAL)scalars[GP_CG_BETA],
                                    (REAL)(scalars[GP_CG_ALPHA] * scalars[GP_CG_SCALE])};
  return read;
}

SPECIALIZED void TYPED(step_at)(const gp_cg_args *args, gp_cg_step step, int is_jacobi,
                                TYPED(step_scalars) scalars, gp_index i, SUM *sums) {
  REAL *x = (REAL *)args->x + i;
  REAL *r = (REAL *)args->r + i;
  REAL *p = (REAL *)args->p + i;
  const REAL *ap = (const REAL *)args->ap + i;
  const REAL *z = (const REAL *)args->z + i;
  if (step == GP_CG_MEASURE_CURVATURE) {
    ADD_PRODUCT(&sums[0], LOAD(p), LOAD(ap));
  } else if (step == GP_CG_MEASURE_SEARCH) {
    ADD_PRODUCT(&sums[0], LOAD(r), LOAD(z));
    ADD_PRODUCT(&sums[1], LOAD(ap), LOAD(z));
  } else if (step == GP_CG_UPDATE_RESIDUAL) {
    const VALUE residual = LOAD(r) - scalars.alpha * LOAD(ap);
    if (is_jacobi) {
      ADD_PRODUCT(&sums[1], residual, LOAD(z) * residual);
    } else {
      ADD_PRODUCT(&sums[1], residual, residual);
    }
    ADD_PRODUCT(&sums[0], residual, residual);
    STORE(r, residual);
  } else {
    const VALUE direction = LOAD(p);
    const VALUE search = is_jacobi ? LOAD(z) * LOAD(r) : LOAD(z);
    STORE(x, LOAD(x) + scalars.scaled_alpha * direction);
    STORE(p, search + scalars.beta * direction);
  }
}
