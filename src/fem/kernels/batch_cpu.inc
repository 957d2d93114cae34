// What all the operator's CPU kernels do with a batch, besides gathering and scattering.
// Needs vectors_cpu.inc. Defines batch_factors, request_vectors and update_direction.

SPECIALIZED const value *batch_factors(const gp_apply_args *args, int64_t batch) {
  return (const value *)args->factors + batch * args->layout.batch_stride;
}

SPECIALIZED void request_vectors(const gp_apply_args *args, int64_t batch) {
  request_vector(&args->table, batch, args->x);
  request_vector(&args->table, batch, args->y);
}

SPECIALIZED void update_direction(const gp_apply_args *args, const gp_batch_runs *runs) {
  if (args->direction.p != NULL) {
    GP_ISA_NAME(gp_cg_cpu).TYPED(update_direction)(&args->direction, runs->fresh_begin,
                                                   runs->fresh_end);
  }
}
