// Applies the matrices of cells of order 1, in each of their forms.

enum { MATRIX_LOOKAHEAD = 4096 }; // In bytes.

SPECIALIZED void multiply_corners(gp_factor_form form, int size, const value *matrix,
                                  value *nodes) {
  UNROLLED
  for (int i = 0; i <= gp_matrix_place(form, size - 1, size - 1); i += 64 / GP_VECTOR_BYTES) {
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

SPECIALIZED void multiply_in_form(gp_factor_form form, int size, const value *matrix,
                                  value *nodes) {
  if (size == 4) {
    multiply_corners(form, 4, matrix, nodes);
  } else {
    multiply_corners(form, 8, matrix, nodes);
  }
}

static void apply_matrix(gp_factor_form form, int size, const value *matrix, value *nodes) {
  if (form == GP_FACTORS_DIFFUSION_MATRIX) {
    multiply_in_form(GP_FACTORS_DIFFUSION_MATRIX, size, matrix, nodes);
  } else if (form == GP_FACTORS_MASS_MATRIX) {
    multiply_in_form(GP_FACTORS_MASS_MATRIX, size, matrix, nodes);
  } else {
    multiply_in_form(GP_FACTORS_MATRIX, size, matrix, nodes);
  }
}
