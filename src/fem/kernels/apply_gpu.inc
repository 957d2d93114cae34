// The operator's kernels on a GPU.
// Needs tile_gpu.inc. Defines a kernel for each size, and APPLY_SIZES, which lists them.

// The physics at the thread's point in plane k

typedef struct point_factors {
  const real *factors;
  int stride;
  real weight; // 1 unless the factors are the whole cell's.
} point_factors;

SPECIALIZED const real *cell_factors(const tile *t) {
  return (const real *)t->args->factors + (gp_index)t->cell * t->args->layout.batch_stride;
}

// With `of_cells` a constant, the factors are at constant distances.
SPECIALIZED point_factors factors_at(const tile *t, int dim, int q, int k, int of_cells) {
  const real *weights = t->constants + GP_POINT_WEIGHTS;
  point_factors factors;
  factors.factors = cell_factors(t) + (of_cells ? 0 : gp_thread_x()) +
                    (of_cells ? 0 : k * (dim == 3 ? q * q : q));
  factors.stride = of_cells ? 1 : gp_tensor_size(dim, q);
  factors.weight = of_cells ? weights[t->i] * (dim == 3 ? weights[t->j] : 1) * weights[k] : 1;
  return factors;
}

SPECIALIZED int has_cell_factors(const tile *t) {
  return t->args->layout.form == GP_FACTORS_OF_CELLS;
}

SPECIALIZED real factor(const point_factors *factors, int number) {
  return gp_read_only(&factors->factors[number * factors->stride]);
}

// `last` is the derivative along the last axis. The others are in shared memory.
SPECIALIZED void diffuse(const tile *t, int dim, int q, int k, int of_cells, real *last) {
  const point_factors f = factors_at(t, dim, q, k, of_cells);
  const int at = column_start(t) + k * t->plane;
  const real x = f.weight * t->first[at];
  const real y = f.weight * (dim == 3 ? t->second[at] : *last);
  if (dim == 2) {
    t->first[at] = factor(&f, 0) * x + factor(&f, 2) * y;
    *last = factor(&f, 2) * x + factor(&f, 1) * y;
    return;
  }
  const real z = f.weight * *last;
  const real xx = factor(&f, 0);
  const real yy = factor(&f, 1);
  const real xy = factor(&f, 2);
  const real zz = factor(&f, 3);
  const real xz = factor(&f, 4);
  const real yz = factor(&f, 5);
  t->first[at] = xx * x + xy * y + xz * z;
  t->second[at] = xy * x + yy * y + yz * z;
  *last = xz * x + yz * y + zz * z;
}

// The tiles of a cell's components trade their derivatives through the point's shared memory.
// Physical axes are taken from the component's own onwards, so that registers need no indexing.
SPECIALIZED void strain(const tile *t, int dim, int q, int k, real *last) {
  const point_factors f = factors_at(t, dim, q, k, has_cell_factors(t));
  real *places[2] = {t->first + column_start(t) + k * t->plane,
                     t->second + column_start(t) + k * t->plane};
  real inverse[3][3];
  real gradient[3];
  int tile_offsets[3];
  UNROLLED
  for (int s = 0; s < dim; s++) {
    const int axis = (t->component + s) % dim;
    tile_offsets[s] = (axis - t->component) * t->size;
    gradient[s] = 0;
    UNROLLED
    for (int a = 0; a < dim; a++) {
      inverse[a][s] = factor(&f, a * dim + axis);
      gradient[s] += inverse[a][s] * (a == dim - 1 ? *last : *places[a]);
    }
  }
  const real direct = f.weight * factor(&f, dim * dim);
  const real mu = f.weight * factor(&f, dim * dim + 1);
  const real lambda = f.weight * factor(&f, dim * dim + 2);

  real stress[3];
  UNROLLED
  for (int s = 1; s < dim; s++) {
    *places[s - 1] = gradient[s];
  }
  gp_barrier();
  UNROLLED
  for (int s = 1; s < dim; s++) {
    stress[s] = direct * gradient[s] + mu * places[dim - 1 - s][tile_offsets[s]];
  }
  gp_barrier();
  *places[0] = gradient[0];
  gp_barrier();
  stress[0] = (direct + mu) * gradient[0];
  UNROLLED
  for (int s = 0; s < dim; s++) {
    stress[0] += lambda * places[0][tile_offsets[s]];
  }
  gp_barrier();
  UNROLLED
  for (int a = 0; a < dim; a++) {
    *(a == dim - 1 ? last : places[a]) = row_product(dim, inverse[a], stress);
  }
}

SPECIALIZED void diffuse_column(const tile *t, int dim, int q, int of_cells, real *last) {
  UNROLLED
  for (int k = 0; k < q; k++) {
    diffuse(t, dim, q, k, of_cells, &last[k]);
  }
}

// Which physics a kernel has. Elasticity takes far more registers.
typedef enum physics { SCALAR = 1, ELASTIC = 2 } physics;

// Replaces `column` by the stiffness applied to the values, which it and shared memory both hold.
SPECIALIZED void apply_stiffness(const tile *t, int dim, int q, int kinds, real *column) {
  real last[GP_MAX_APPLY_POINTS];
  differentiate(t, dim, q, column, last);
  if (kinds == SCALAR || (kinds & SCALAR && t->args->layout.stiffness == GP_DIFFUSION)) {
    if (has_cell_factors(t)) {
      diffuse_column(t, dim, q, 1, last);
    } else {
      diffuse_column(t, dim, q, 0, last);
    }
  } else {
    // Rotating the registers lets this long body stay a loop.
    GP_NO_UNROLL
    for (int k = 0; k < q; k++) {
      real flux = last[0];
      strain(t, dim, q, k, &flux);
      load_line(q - 1, last + 1, 1, last);
      last[q - 1] = flux;
    }
  }
  integrate_derivatives(t, dim, q, last, column);
}

SPECIALIZED void weigh_column(const tile *t, int dim, int q, int of_cells, real *column) {
  UNROLLED
  for (int k = 0; k < q; k++) {
    const point_factors f = factors_at(t, dim, q, k, of_cells);
    column[k] *= f.weight * factor(&f, t->args->layout.mass_factor);
  }
}

// Unless the points are the nodes, there are n of those.
SPECIALIZED void apply_form(const tile *t, int dim, int n, int q, int kinds) {
  const gp_factor_layout *layout = &t->args->layout;
  const int interpolates = q > 2 && t->args->table.axis_nodes < q;
  real column[GP_MAX_APPLY_POINTS];
  gather_to_points(t, dim, n, q, interpolates, column);
  const int has_mass = layout->mass_factor >= 0,
            has_stiffness = layout->stiffness != GP_NO_STIFFNESS;
  real masses[GP_MAX_APPLY_POINTS] = {0};
  if (has_mass) {
    load_line(q, column, 1, masses);
    if (has_cell_factors(t)) {
      weigh_column(t, dim, q, 1, masses);
    } else {
      weigh_column(t, dim, q, 0, masses);
    }
  }
  if (has_stiffness) {
    apply_stiffness(t, dim, q, kinds, column);
  }
  if (has_mass) {
    UNROLLED
    for (int k = 0; k < q; k++) {
      column[k] = has_stiffness ? column[k] + masses[k] : masses[k];
    }
  }
  if (interpolates) {
    scatter_from_points(t, dim, n, q, column);
  } else {
    scatter_columns(t, dim, q, column);
  }
}

SPECIALIZED void apply_matrix(const tile *t, int dim) {
  const real *matrix = cell_factors(t);
  gather_tile(t, dim, 2, 2);
  real sums[2] = {0, 0};
  UNROLLED
  for (int column = 0; column < 1 << dim; column++) {
    const real node = t->first[column % 2 + column / 2 * t->row];
    UNROLLED
    for (int k = 0; k < 2; k++) {
      const int row = t->i + 2 * t->j + (k << (dim - 1));
      const int at = row > column ? gp_matrix_place(GP_FACTORS_MATRIX, row, column)
                                  : gp_matrix_place(GP_FACTORS_MATRIX, column, row);
      sums[k] += matrix[at] * node;
    }
  }
  gp_barrier();
  scatter_columns(t, dim, 2, sums);
}

SPECIALIZED void apply_tile(const gp_apply_args *args, int dim, int q, int kinds) {
  const tile t = find_tile(args, dim, q, dim - 1);
  if (q == 2 && kinds & SCALAR && args->layout.form == GP_FACTORS_MATRIX) {
    apply_matrix(&t, dim);
  } else {
    apply_form(&t, dim, q - 1, q, kinds);
  }
}

#define APPLY_NAME(kind, q) TYPED(gp_fem_apply_##kind##_q##q)
#define DEFINE_APPLY(kind, dim, q, kinds, threads, blocks)                                         \
  GP_DEFINE_BOUNDED_KERNEL(APPLY_NAME(kind, q), gp_apply_args, threads, blocks) {                  \
    apply_tile(args, dim, q, kinds);                                                               \
  }
// Three components of a cell with ten points take 300 threads.
#define THREADS_IN_3D(q) ((q) == 10 ? 320 : GP_APPLY_THREADS)
#define DEFINE_APPLIES(q, f32_blocks, f64_blocks, other_blocks)                                    \
  DEFINE_APPLY(2d, 2, q, SCALAR | ELASTIC, GP_APPLY_THREADS, other_blocks)                         \
  DEFINE_APPLY(3d, 3, q, SCALAR, THREADS_IN_3D(q),                                                 \
               sizeof(real) == 4 ? (f32_blocks) : (f64_blocks))                                    \
  DEFINE_APPLY(elastic, 3, q, ELASTIC, THREADS_IN_3D(q), (q) == 10 ? 1 : (other_blocks))

// Resident blocks, as timed on an H100. More would fit, but a thread with registers to spare has
// all its factors in flight at once.
DEFINE_APPLIES(2, 5, 4, 3)
DEFINE_APPLIES(3, 5, 4, 3)
DEFINE_APPLIES(4, 4, 3, 2)
DEFINE_APPLIES(5, 4, 3, 2)
DEFINE_APPLIES(6, 4, 3, 2)
DEFINE_APPLIES(7, 3, 2, 2)
DEFINE_APPLIES(8, 3, 2, 2)
DEFINE_APPLIES(9, 3, 2, 2)
DEFINE_APPLIES(10, 2, 1, 2)

// A cut cell has more points.
#define DEFINE_CUT_APPLY(dim, q)                                                                   \
  GP_DEFINE_BOUNDED_KERNEL(APPLY_NAME(cut_##dim##d, q), gp_apply_args, GP_APPLY_THREADS, 2) {      \
    const tile t = find_tile(args, dim, q, (dim)-1);                                               \
    apply_form(&t, dim, ((q) + 1) / 2, q, SCALAR | ELASTIC);                                       \
  }

DEFINE_CUT_APPLY(2, 5)
DEFINE_CUT_APPLY(2, 7)
DEFINE_CUT_APPLY(3, 5)
DEFINE_CUT_APPLY(3, 7)

#define CUT_SIZES                                                                                  \
  {                                                                                                \
    {&APPLY_NAME(cut_2d, 5), &APPLY_NAME(cut_2d, 7)}, {                                            \
      &APPLY_NAME(cut_3d, 5), &APPLY_NAME(cut_3d, 7)                                               \
    }                                                                                              \
  }

#define APPLY_SIZES(kind)                                                                          \
  {                                                                                                \
    0, 0, &APPLY_NAME(kind, 2), &APPLY_NAME(kind, 3), &APPLY_NAME(kind, 4), &APPLY_NAME(kind, 5),  \
        &APPLY_NAME(kind, 6), &APPLY_NAME(kind, 7), &APPLY_NAME(kind, 8), &APPLY_NAME(kind, 9),    \
        &APPLY_NAME(kind, 10)                                                                      \
  }
