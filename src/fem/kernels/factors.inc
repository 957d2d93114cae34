// Writes a batch's factors, in each form of gp_factor_form.

// A batch of floats is two batches of doubles on a CPU.
SPECIALIZED void write_factor(const batch_work *work, int place, value factor) {
  const gp_point_args *args = work->args;
  if (!args->writes_f32) {
    ((value *)args->out)[work->batch * args->layout.batch_stride + place] = factor;
    return;
  }
  const int halves = LANES > 1 ? 2 : 1;
  const gp_index at = work->batch / halves * args->layout.batch_stride + place;
  float *out = (float *)args->out + (at * halves + work->batch % halves) * LANES;
  for (int lane = 0; lane < LANES; lane++) {
    out[lane] = (float)lanes_of(&factor)[lane];
  }
}

SPECIALIZED void write_field(const batch_work *work, int point, int field, value factor) {
  const gp_factor_layout *layout = &work->args->layout;
  const int place = point * layout->point_stride + field * layout->field_stride;
  write_factor(work, layout->points_start + place, factor);
}

SPECIALIZED void write_diffusion(const batch_work *work, int point) {
  const value scale = weighted(work, GP_DIFFUSIVITY, 0, point);
  write_field(work, point, 0, scale * metric_at(work, point, 0, 0));
  write_field(work, point, 1, scale * metric_at(work, point, 1, 1));
  write_field(work, point, 2, scale * metric_at(work, point, 0, 1));
  if (work->dim == 3) {
    write_field(work, point, 3, scale * metric_at(work, point, 2, 2));
    write_field(work, point, 4, scale * metric_at(work, point, 0, 2));
    write_field(work, point, 5, scale * metric_at(work, point, 1, 2));
  }
}

SPECIALIZED void write_elasticity(const batch_work *work, int point) {
  const int count = work->dim * work->dim;
  for (int i = 0; i < count; i++) {
    write_field(work, point, i, inverse_at(work, point, i / work->dim, i % work->dim));
  }
  const value mu = weighted(work, GP_MU, 0, point);
  write_field(work, point, count, mu + weighted(work, GP_DIFFUSIVITY, 0, point));
  write_field(work, point, count + 1, mu);
  write_field(work, point, count + 2, weighted(work, GP_LAMBDA, 0, point));
}

// Coefficient m - 1 multiplies the reference axes that are bits of m. They are divided by the
// cell's size, which keeps the cofactors within a float's range.
GP_DEVICE static void write_trilinear(const batch_work *work) {
  value size = splat(0);
  for (int coordinate = 0; coordinate < 3; coordinate++) {
    const value *corners = geometry_nodes(work, coordinate);
    size += magnitude(corners[7] - corners[0]) + magnitude(corners[6] - corners[1]);
  }
  EACH(coordinate, 3) {
    value terms[8];
    UNROLLED
    for (int m = 0; m < 8; m++) {
      terms[m] = geometry_nodes(work, coordinate)[m];
    }
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
      UNROLLED
      for (int m = 0; m < 8; m++) {
        terms[m] -= m >> axis & 1 ? terms[m ^ 1 << axis] : splat(0);
      }
    }
    UNROLLED
    for (int m = 1; m < 8; m++) {
      write_factor(work, 3 * (m - 1) + coordinate, terms[m] / size);
    }
  }
  EACH(point, work->point_count) {
    const value ratio = size * size * weight_at(work, point) / work->measure[point];
    write_field(work, point, 0, weighted(work, GP_DIFFUSIVITY, 0, point) * ratio * ratio);
  }
}

// A corner's basis function at a point, or its derivative along an axis.
SPECIALIZED double corner_basis(const batch_work *work, int corner, int derivative, int point) {
  const gp_rule *rule = work->args->rule;
  double product = 1;
  for (int axis = 0; axis < work->dim; axis++) {
    const double *entries = rule->axes[axis].basis[derivative == axis].entries;
    product *= entries[2 * axis_point(rule, point, axis) + (corner >> axis & 1)];
  }
  return product;
}

// One column of the matrix of a cell of order 1, from the form applied to a corner's function.
GP_DEVICE static void write_matrix_column(const batch_work *work, int column) {
  const gp_rule *rule = work->args->rule;
  value *sums = work->slots;
  value *part = work->slots + work->size;
  EACH(point, work->point_count) {
    const value scale = weighted(work, GP_DIFFUSIVITY, 0, point);
    for (int a = 0; a < work->dim; a++) {
      work->gradient[a * work->size + point] = splat(0);
    }
    for (int b = 0; b < work->dim; b++) {
      const value slope = scale * corner_basis(work, column, b, point);
      for (int a = 0; a < work->dim; a++) {
        work->gradient[a * work->size + point] += slope * metric_at(work, point, a, b);
      }
    }
    work->field[point] =
        weighted(work, GP_MASS, 0, point) * corner_basis(work, column, NO_DERIVATIVE, point);
  }
  SYNC();
  contract_basis(work->dim, rule, NO_DERIVATIVE, 1, work->field, sums, work->spare, work->size);
  for (int a = 0; a < work->dim; a++) {
    contract_basis(work->dim, rule, a, 1, work->gradient + a * work->size, part, work->spare,
                   work->size);
    EACH(row, work->node_count) {
      sums[row] += part[row];
    }
  }
  EACH(row, work->node_count) {
    if (row >= column) {
      write_factor(work, row * (row + 1) / 2 + column, sums[row]);
    }
  }
}

GP_DEVICE static void write_factors(const batch_work *work) {
  const gp_factor_layout *layout = &work->args->layout;
  if (layout->form == GP_FACTORS_MATRIX) {
    for (int column = 0; column < work->node_count; column++) {
      write_matrix_column(work, column);
    }
    return;
  }
  if (layout->form == GP_FACTORS_TRILINEAR) {
    write_trilinear(work);
  }
  EACH(point, work->point_count) {
    if (layout->stiffness == GP_ELASTICITY) {
      write_elasticity(work, point);
    } else if (layout->stiffness == GP_DIFFUSION && layout->form != GP_FACTORS_TRILINEAR) {
      write_diffusion(work, point);
    }
    if (layout->mass_field >= 0) {
      write_field(work, point, layout->mass_field, weighted(work, GP_MASS, 0, point));
    }
  }
}
