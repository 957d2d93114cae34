// The operator's kernel on a CPU, for cells that aren't tensor products.
// Needs batch_cpu.inc, bernstein.inc, dense.inc and gather_cpu.inc. Defines apply.

enum { VECTOR_LOOKAHEAD = 2 }; // In batches.

typedef void bernstein_function(const gp_apply_args *args, const value *factors, value *slots);

#define DEFINE_BERNSTEIN(dim, order)                                                               \
  static void bernstein_##dim##_##order(const gp_apply_args *args, const value *factors,           \
                                        value *slots) {                                            \
    apply_bernstein(dim, order, args, factors, slots);                                             \
  }

// clang-format off
DEFINE_BERNSTEIN(2, 1) DEFINE_BERNSTEIN(2, 2) DEFINE_BERNSTEIN(2, 3) DEFINE_BERNSTEIN(2, 4)
DEFINE_BERNSTEIN(3, 1) DEFINE_BERNSTEIN(3, 2) DEFINE_BERNSTEIN(3, 3) DEFINE_BERNSTEIN(3, 4)

static bernstein_function *const bernstein_functions[2][GP_MAX_BERNSTEIN_ORDER] = {
    {bernstein_2_1, bernstein_2_2, bernstein_2_3, bernstein_2_4},
    {bernstein_3_1, bernstein_3_2, bernstein_3_3, bernstein_3_4}};
// clang-format on

static void apply_chunk(const void *untyped, void *memory, int64_t first_cell, int64_t end_cell) {
  const gp_apply_args *args = untyped;
  const gp_cell_table *table = &args->table;
  value *slots = memory;
  value *results = slots + (args->dense_points > 0 ? table->components * table->cell_nodes : 0);
  const int64_t end = end_cell / LANES;
  for (int64_t batch = first_cell / LANES; batch < end; batch++) {
    request_vectors(args, later_batch(batch, VECTOR_LOOKAHEAD, end));
    update_direction(args, &table->batches[batch]);
    gather(table, &args->access, batch, args->x, slots);
    if (args->dense_points > 0) {
      apply_dense(args, batch_factors(args, batch), slots, results);
    } else {
      bernstein_functions[table->dim - 2][args->order - 1](args, batch_factors(args, batch), slots);
    }
    clear_fresh_dofs(&args->access, &table->batches[batch], args->y);
    scatter(table, &args->access, batch, results, args->x, args->y);
  }
}

static gp_status apply(const void *untyped, int threads) {
  const gp_apply_args *args = untyped;
  const gp_chunk_loop loop = {
      .chunks = &args->table.chunks,
      .ordered = !args->access.atomic,
      .cell_work = args->table.components * (args->table.cell_nodes + args->dense_points),
      .work_bytes = sizeof(value) * (size_t)gp_dense_work_size(&args->table),
      .run = apply_chunk,
      .args = args,
  };
  return gp_run_chunks(&loop, threads);
}
