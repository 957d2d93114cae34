// The operator's kernel for cells of order 1, which keep their matrices. Reading those limits it.
// Needs batch_cpu.inc and gather_cpu.inc. Defines apply_matrices.

enum { MATRIX_LOOKAHEAD = 4096, BATCH_LOOKAHEAD = 8 }; // The first is in bytes.

SPECIALIZED void multiply_corners(gp_factor_form form, int size, const value *matrix,
                                  value *nodes) {
  UNROLLED
  for (int i = 0; i <= gp_matrix_place(form, size - 1, size - 1);
       i += GP_CACHE_LINE / GP_VECTOR_BYTES) {
    __builtin_prefetch((const char *)(matrix + i) + MATRIX_LOOKAHEAD);
  }
  value sums[8];
  UNROLLED
  for (int row = 0; row < size; row++) {
    const bool by_differences = form == GP_FACTORS_DIFFUSION_MATRIX;
    sums[row] = by_differences ? splat(0) : matrix[gp_matrix_place(form, row, row)] * nodes[row];
    UNROLLED
    for (int column = 0; column < row; column++) {
      const value entry = matrix[gp_matrix_place(form, row, column)];
      if (by_differences) {
        const value flow = entry * (nodes[column] - nodes[row]);
        sums[row] += flow;
        sums[column] -= flow;
      } else {
        sums[row] += entry * nodes[column];
        sums[column] += entry * nodes[row];
      }
    }
  }
  store_line(size, sums, nodes, 1);
}

// Whether the batch has just a single for each corner of a hexahedron, in the order of the slots.
SPECIALIZED bool has_plain_corners(const gp_apply_args *args, const gp_batch_runs *runs) {
  const gp_cell_table *table = &args->table;
  return runs->counts[GP_SINGLE] == 8 && table->dim == 3 && table->components == 1 &&
         table->masks == NULL && !args->access.atomic;
}

// The usual case, with the values in registers throughout.
SPECIALIZED void apply_plain_corners(gp_factor_form form, const unsigned *runs, const value *matrix,
                                     const real *x, real *y) {
  value nodes[8];
  UNROLLED
  for (int i = 0; i < 8; i++) {
    __builtin_prefetch(runs + i * ITEM_SIZE + ITEM_LOOKAHEAD);
    nodes[i] = gather_single(x, runs + i * ITEM_SIZE);
  }
  multiply_corners(form, 8, matrix, nodes);
  __asm__("" : "+r"(runs)); // Reading the indices again is cheaper than spilling them.
  UNROLLED
  for (int i = 0; i < 8; i++) {
    scatter_single(y, runs + i * ITEM_SIZE, &nodes[i]);
  }
}

SPECIALIZED void apply_matrix(gp_factor_form form, const gp_apply_args *args, int64_t batch) {
  const gp_cell_table *table = &args->table;
  const gp_batch_runs *runs = &table->batches[batch];
  const value *matrix = batch_factors(args, batch);
  clear_fresh_dofs(&args->access, runs, args->y);
  if (has_plain_corners(args, runs)) {
    apply_plain_corners(form, table->entries + runs->start, matrix, args->x, args->y);
    return;
  }
  value slots[8 * GP_MAX_COMPONENTS];
  gather(table, &args->access, batch, args->x, slots);
  for (int component = 0; component < table->components; component++) {
    if (table->dim == 2) {
      multiply_corners(form, 4, matrix, slots + 4 * component);
    } else {
      multiply_corners(form, 8, matrix, slots + 8 * component);
    }
  }
  scatter(table, &args->access, batch, slots, args->x, args->y);
}

static void apply_matrices(const void *untyped, void *memory, int64_t first_cell,
                           int64_t end_cell) {
  (void)memory;
  const gp_apply_args *args = untyped;
  const int64_t end = end_cell / LANES;
  for (int64_t batch = first_cell / LANES; batch < end; batch++) {
    request_vectors(args, later_batch(batch, BATCH_LOOKAHEAD, end));
    if (args->layout.form == GP_FACTORS_DIFFUSION_MATRIX) {
      apply_matrix(GP_FACTORS_DIFFUSION_MATRIX, args, batch);
    } else if (args->layout.form == GP_FACTORS_MASS_MATRIX) {
      apply_matrix(GP_FACTORS_MASS_MATRIX, args, batch);
    } else {
      apply_matrix(GP_FACTORS_MATRIX, args, batch);
    }
  }
}
