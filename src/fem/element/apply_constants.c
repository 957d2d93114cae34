#include "fem/element/apply_constants.h"

static void fold(const gp_axis_matrix *matrix, bool transposed, double *folded) {
  const int rows = transposed ? matrix->columns : matrix->rows;
  const int columns = transposed ? matrix->rows : matrix->columns;
  const int column_step = transposed ? rows : 1;
  for (int row = 0; 2 * row < rows; row++) {
    const double *entries = matrix->entries + row * (transposed ? 1 : columns);
    for (int column = 0; 2 * column < columns; column++) {
      const double low = entries[column * column_step];
      const double high = entries[(columns - 1 - column) * column_step];
      folded[row * GP_FOLDED_SIDE + column] = (low + high) / 2;
      folded[GP_FOLDED_ODD + row * GP_FOLDED_SIDE + column] = (low - high) / 2;
    }
  }
}

static void scale_row(gp_axis_matrix *matrix, int row, double factor) {
  for (int column = 0; column < matrix->columns; column++) {
    matrix->entries[row * matrix->columns + column] *= factor;
  }
}

static void scale_column(gp_axis_matrix *matrix, int column, double factor) {
  for (int row = 0; row < matrix->rows; row++) {
    matrix->entries[row * matrix->columns + column] *= factor;
  }
}

// The values at Gauss points come from fewer nodes, so their highest divided difference vanishes.
// Adding a multiple of it to each row leaves the folded derivative a column of zeros: that for the
// middle point, or for the difference of the two middle ones.
static void leave_out_middle(const gp_points *points, gp_axis_matrix *derivatives) {
  const int count = points->count, low = (count - 1) / 2, high = count / 2;
  double difference[GP_MAX_AXIS_POINTS];
  for (int i = 0; i < count; i++) {
    difference[i] = 1;
    for (int j = 0; j < count; j++) {
      difference[i] /= j != i ? points->at[i] - points->at[j] : 1;
    }
  }
  for (int i = 0; i < count; i++) {
    double *row = derivatives->entries + i * count;
    const double multiple = (row[low] / difference[low] + row[high] / difference[high]) / 2;
    for (int j = 0; j < count; j++) {
      row[j] -= multiple * difference[j];
    }
  }
}

static void find_constants(const gp_cell_block *block, bool is_gauss, double *constants) {
  const gp_space *space = block->space;
  const gp_points nodes = gp_quadrature_points(space, GP_LOBATTO);
  const gp_points thirds = gp_thirds();
  const gp_points points = is_gauss ? gp_axis_points(block, GP_SCALED_GAUSS) : nodes;
  gp_axis_matrix values;
  gp_axis_matrix derivatives;
  gp_axis_matrix from_thirds;
  gp_lagrange_matrices(&nodes, &points, &values, NULL);
  gp_lagrange_matrices(&points, &points, NULL, &derivatives);
  gp_lagrange_matrices(&thirds, &points, &from_thirds, NULL);
  if (is_gauss) {
    leave_out_middle(&points, &derivatives);
  }
  for (int i = 0; i < points.count; i++) {
    const double scale = is_gauss ? gp_point_scale(space, points.count, i) : 1;
    scale_row(&values, i, 1 / scale);
    scale_row(&derivatives, i, 1 / scale);
    scale_column(&derivatives, i, scale);
    scale_row(&from_thirds, i, points.weights[i]);
    constants[GP_POINT_WEIGHTS + i] = points.weights[i];
    constants[GP_POINT_PLACES + i] = points.at[i];
  }
  fold(&values, false, constants + GP_TO_POINTS * GP_FOLDED_SIZE);
  fold(&values, true, constants + GP_FROM_POINTS * GP_FOLDED_SIZE);
  fold(&derivatives, false, constants + GP_DERIVATIVE * GP_FOLDED_SIZE);
  fold(&derivatives, true, constants + GP_DERIVATIVE_TRANSPOSED * GP_FOLDED_SIZE);
  fold(&from_thirds, false, constants + GP_FROM_THIRDS * GP_FOLDED_SIZE);
}

static void store_constants(const double *constants, gp_dtype dtype, gp_apply_args *args) {
  for (int i = 0; i < GP_APPLY_CONSTANTS; i++) {
    if (dtype == GP_F32) {
      args->constants.f32[i] = (float)constants[i];
    } else {
      args->constants.f64[i] = constants[i];
    }
  }
}

void gp_set_apply_constants(const gp_cell_block *block, gp_quadrature quadrature, gp_dtype dtype,
                            gp_apply_args *args) {
  double constants[GP_APPLY_CONSTANTS] = {0};
  find_constants(block, quadrature == GP_GAUSS, constants);
  store_constants(constants, dtype, args);
}

void gp_set_embedding_constants(const gp_space *coarse, const gp_space *fine, gp_dtype dtype,
                                gp_apply_args *args) {
  const gp_points nodes = gp_quadrature_points(coarse, GP_LOBATTO);
  const gp_points points = gp_quadrature_points(fine, GP_LOBATTO);
  double constants[GP_APPLY_CONSTANTS] = {0};
  gp_axis_matrix values;
  gp_lagrange_matrices(&nodes, &points, &values, NULL);
  fold(&values, false, constants + GP_TO_POINTS * GP_FOLDED_SIZE);
  fold(&values, true, constants + GP_FROM_POINTS * GP_FOLDED_SIZE);
  store_constants(constants, dtype, args);
}
