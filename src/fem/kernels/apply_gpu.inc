// The operator's kernel on a GPU.
//
// A tile of threads takes one component of one cell, and a block has as many tiles as fill it. Each
// thread owns a column of points along the last axis, in registers. For the other axes it takes a
// whole line from shared memory, so a contraction moves each value through there just once, and
// its matrix comes from the constant bank at no cost.
#include "fem/kernels/line.inc"

typedef struct tile {
  const gp_apply_args *args;
  const real *constants;
  gp_index cell;
  int component;
  int is_idle;    // Past the last cell. It repeats that cell's work, and writes nothing.
  int i, j;       // The thread's place. In 2-D, j is 0.
  int row, plane; // Strides in shared memory. In 2-D a plane is a row.
  int size;       // Of the tile's shared memory.
  real *first;    // The values, and later their derivatives along x.
  real *second;   // In 3-D, the derivatives along y.
} tile;

SPECIALIZED tile find_tile(const gp_apply_args *args, int dim, int q) {
  const int threads = dim == 3 ? q * q : q;
  const int number = gp_thread_x() / threads;
  const int cells_in_block = gp_block_size_x() / (threads * args->table.components);
  const gp_index cell = (gp_index)gp_block_x() * cells_in_block + number / args->table.components;
  tile t;
  t.args = args;
  t.constants = (const real *)&args->constants;
  t.is_idle = cell >= args->table.cell_count;
  t.cell = args->table.first_cell + (t.is_idle ? args->table.cell_count - 1 : cell);
  t.component = number % args->table.components;
  t.i = gp_thread_x() % q;
  t.j = gp_thread_x() % threads / q;
  t.row = gp_tile_row(q);
  t.plane = dim == 3 ? t.row * q : t.row;
  t.size = (dim - 1) * gp_tile_array_size(dim, q);
  t.first = (real *)gp_shared_memory() + number * t.size;
  t.second = t.first + (dim - 2) * gp_tile_array_size(dim, q);
  return t;
}

// Where the thread's column, its line along x and its line along y start.
SPECIALIZED int column_start(const tile *t) {
  return t->i + t->j * t->row;
}

SPECIALIZED int x_line_start(const tile *t) {
  return t->i * t->row + t->j * t->plane;
}

SPECIALIZED int y_line_start(const tile *t) {
  return t->i + t->j * t->plane;
}

// Gather and scatter

SPECIALIZED int owns_nodes(const tile *t) {
  return t->i < t->args->table.axis_nodes && t->j < t->args->table.axis_nodes;
}

// The entries of the thread's column of nodes, which must exist. Those past its end are absent.
SPECIALIZED void load_entries(const tile *t, int dim, int q, unsigned *entries) {
  const gp_cell_table *table = &t->args->table;
  const int n = table->axis_nodes;
  const int plane = dim == 3 ? n * n : n;
  const gp_index start = (t->cell * table->components + t->component) * plane * n;
  const unsigned *column = table->entries + start + t->i + t->j * n;
  UNROLLED
  for (int k = 0; k < q; k++) {
    entries[k] = k < q - 1 || n == q ? column[k * plane] : GP_ENTRY_ABSENT;
  }
}

SPECIALIZED void resolve_tile(const tile *t, int dim, int transposed) {
  const gp_cell_table *table = &t->args->table;
  if (table->masks == 0) {
    return;
  }
  const int mask = owns_nodes(t) ? table->masks[t->cell] : 0;
  const int strides[3] = {1, t->row, t->plane};
  GP_NO_UNROLL
  for (int pass = 0; pass < dim; pass++) {
    const int axis = transposed ? dim - 1 - pass : pass;
    resolve_line(table->lower_half, mask, axis, t->i, t->j, transposed, strides, t->first);
    gp_barrier();
  }
}

SPECIALIZED void gather_tile(const tile *t, int dim, int q) {
  if (owns_nodes(t)) {
    unsigned entries[GP_MAX_APPLY_POINTS];
    real column[GP_MAX_APPLY_POINTS];
    load_entries(t, dim, q, entries);
    UNROLLED
    for (int k = 0; k < q; k++) {
      column[k] = read_entry(entries[k], &t->args->access, (const real *)t->args->x);
    }
    store_line(q, column, t->first + column_start(t), t->plane);
  }
  gp_barrier();
  resolve_tile(t, dim, 0);
}

// All the loads come before the first store, which they could otherwise not pass.
SPECIALIZED void scatter_tile(const tile *t, int dim, int q) {
  resolve_tile(t, dim, 1);
  if (t->is_idle || !owns_nodes(t)) {
    return;
  }
  const gp_vector_access *access = &t->args->access;
  real *y = (real *)t->args->y;
  unsigned entries[GP_MAX_APPLY_POINTS];
  real sums[GP_MAX_APPLY_POINTS];
  load_entries(t, dim, q, entries);
  UNROLLED
  for (int k = 0; k < q; k++) {
    const real sum = t->first[column_start(t) + k * t->plane];
    sums[k] = new_entry(entries[k], access, sum, (const real *)t->args->x, y);
  }
  UNROLLED
  for (int k = 0; k < q; k++) {
    write_entry(entries[k], access, sums[k], y);
  }
}

// Interpolation, from q - 1 nodes to q points and back

SPECIALIZED void interpolate_planes(const tile *t, int dim, int q) {
  const int n = q - 1;
  if (t->i < n && t->j < n) {
    real *line = t->first + x_line_start(t);
    multiply_line(find_matrix(t->constants, GP_TO_POINTS), n, line, 1, q, line, 1, 0);
  }
  gp_barrier();
  if (dim == 3) {
    if (t->j < n) {
      real *line = t->first + y_line_start(t);
      multiply_line(find_matrix(t->constants, GP_TO_POINTS), n, line, t->row, q, line, t->row, 0);
    }
    gp_barrier();
  }
}

SPECIALIZED void integrate_planes(const tile *t, int dim, int q) {
  const int n = q - 1;
  if (dim == 3) {
    if (t->j < n) {
      real *line = t->first + y_line_start(t);
      multiply_line(find_matrix(t->constants, GP_FROM_POINTS), q, line, t->row, n, line, t->row, 0);
    }
    gp_barrier();
  }
  if (t->i < n && t->j < n) {
    real *line = t->first + x_line_start(t);
    multiply_line(find_matrix(t->constants, GP_FROM_POINTS), q, line, 1, n, line, 1, 0);
  }
  gp_barrier();
}

// The physics at the thread's point in plane k

typedef struct point_factors {
  const real *fields;
  int stride;
  real weight; // 1 unless the factors are the whole cell's.
} point_factors;

SPECIALIZED point_factors factors_at(const tile *t, int dim, int q, int k) {
  const gp_factor_layout *layout = &t->args->layout;
  const real *weights = t->constants + GP_POINT_WEIGHTS;
  const int point = t->i + q * (dim == 3 ? t->j + q * k : k);
  point_factors factors;
  factors.fields = (const real *)t->args->factors + t->cell * layout->batch_stride +
                   point * layout->point_stride;
  factors.stride = layout->field_stride;
  factors.weight = 1;
  if (layout->form == GP_FACTORS_OF_CELLS) {
    factors.weight = weights[t->i] * (dim == 3 ? weights[t->j] : 1) * weights[k];
  }
  return factors;
}

SPECIALIZED real field(const point_factors *factors, int number) {
  return factors->fields[number * factors->stride];
}

// `last` is the derivative along the last axis. The others are in shared memory.
SPECIALIZED void diffuse(const tile *t, int dim, int q, int k, real *last) {
  const point_factors f = factors_at(t, dim, q, k);
  const int at = column_start(t) + k * t->plane;
  const real x = f.weight * t->first[at];
  const real y = f.weight * (dim == 3 ? t->second[at] : *last);
  if (dim == 2) {
    t->first[at] = field(&f, 0) * x + field(&f, 2) * y;
    *last = field(&f, 2) * x + field(&f, 1) * y;
    return;
  }
  const real z = f.weight * *last;
  const real xx = field(&f, 0);
  const real yy = field(&f, 1);
  const real xy = field(&f, 2);
  const real zz = field(&f, 3);
  const real xz = field(&f, 4);
  const real yz = field(&f, 5);
  t->first[at] = xx * x + xy * y + xz * z;
  t->second[at] = xy * x + yy * y + yz * z;
  *last = xz * x + yz * y + zz * z;
}

// The tiles of a cell's components trade their derivatives through the point's shared memory.
// Physical axes are taken from the component's own onwards, so that registers need no indexing.
SPECIALIZED void strain(const tile *t, int dim, int q, int k, real *last) {
  const point_factors f = factors_at(t, dim, q, k);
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
      inverse[a][s] = field(&f, a * dim + axis);
      gradient[s] += inverse[a][s] * (a == dim - 1 ? *last : *places[a]);
    }
  }
  const real direct = f.weight * field(&f, dim * dim);
  const real mu = f.weight * field(&f, dim * dim + 1);
  const real lambda = f.weight * field(&f, dim * dim + 2);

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

// Adds the stiffness applied to the values in shared memory to `column`. `last` holds the values'
// derivatives along the column.
SPECIALIZED void add_stiffness(const tile *t, int dim, int q, real *last, real *column) {
  real *x_line = t->first + x_line_start(t);
  real *y_line = t->second + y_line_start(t);
  gp_barrier();
  if (dim == 3) {
    multiply_line(find_matrix(t->constants, GP_DERIVATIVE), q, t->first + y_line_start(t), t->row,
                  q, y_line, t->row, 0);
    gp_barrier();
  }
  multiply_line(find_matrix(t->constants, GP_DERIVATIVE), q, x_line, 1, q, x_line, 1, 0);
  gp_barrier();
  if (t->args->layout.stiffness == GP_DIFFUSION) {
    UNROLLED
    for (int k = 0; k < q; k++) {
      diffuse(t, dim, q, k, &last[k]);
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
  multiply_line(find_matrix(t->constants, GP_DERIVATIVE_TRANSPOSED), q, last, 1, q, column, 1, 1);
  gp_barrier();
  multiply_line(find_matrix(t->constants, GP_DERIVATIVE_TRANSPOSED), q, x_line, 1, q, x_line, 1, 0);
  if (dim == 3) {
    multiply_line(find_matrix(t->constants, GP_DERIVATIVE_TRANSPOSED), q, y_line, t->row, q, y_line,
                  t->row, 0);
  }
  gp_barrier();
  UNROLLED
  for (int k = 0; k < q; k++) {
    const int at = column_start(t) + k * t->plane;
    column[k] += dim == 3 ? t->first[at] + t->second[at] : t->first[at];
  }
}

// Replaces the tile's nodes by the form applied to them.
SPECIALIZED void apply_form(const tile *t, int dim, int q) {
  const gp_factor_layout *layout = &t->args->layout;
  const int interpolates = q > 2 && t->args->table.axis_nodes < q;
  real *own = t->first + column_start(t);
  real column[GP_MAX_APPLY_POINTS];
  real last[GP_MAX_APPLY_POINTS];
  if (interpolates) {
    interpolate_planes(t, dim, q);
    multiply_line(find_matrix(t->constants, GP_TO_POINTS), q - 1, own, t->plane, q, column, 1, 0);
    store_line(q, column, own, t->plane);
  } else {
    load_line(q, own, t->plane, column);
  }
  if (layout->stiffness != GP_NO_STIFFNESS) {
    multiply_line(find_matrix(t->constants, GP_DERIVATIVE), q, column, 1, q, last, 1, 0);
  }
  UNROLLED
  for (int k = 0; k < q; k++) {
    const point_factors f = factors_at(t, dim, q, k);
    column[k] = layout->mass_field < 0 ? 0 : f.weight * field(&f, layout->mass_field) * column[k];
  }
  if (layout->stiffness != GP_NO_STIFFNESS) {
    add_stiffness(t, dim, q, last, column);
  }
  if (interpolates) {
    multiply_line(find_matrix(t->constants, GP_FROM_POINTS), q, column, 1, q - 1, own, t->plane, 0);
    gp_barrier();
    integrate_planes(t, dim, q);
  } else {
    store_line(q, column, own, t->plane);
    gp_barrier();
  }
}

SPECIALIZED void apply_matrix(const tile *t, int dim) {
  const real *matrix = (const real *)t->args->factors + t->cell * t->args->layout.batch_stride;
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
  store_line(2, sums, t->first + column_start(t), t->plane);
  gp_barrier();
}

// The factors then arrive while the gather waits for its indices and its values.
SPECIALIZED void prefetch_factors(const tile *t, int dim, int q) {
  const int step = 128 / sizeof(real);
  const int count = t->args->layout.batch_stride;
  const real *factors = (const real *)t->args->factors + t->cell * count;
  GP_NO_UNROLL
  for (int at = (t->i + q * t->j) * step; at < count; at += (dim == 3 ? q * q : q) * step) {
    gp_prefetch(factors + at);
  }
}

SPECIALIZED void apply_tile(const gp_apply_args *args, int dim, int q) {
  const tile t = find_tile(args, dim, q);
  prefetch_factors(&t, dim, q);
  gather_tile(&t, dim, q);
  if (q == 2 && args->layout.form == GP_FACTORS_MATRIX) {
    apply_matrix(&t, dim);
  } else {
    apply_form(&t, dim, q);
  }
  scatter_tile(&t, dim, q);
}

#define APPLY_NAME(dim, q) TYPED(gp_fem_apply_##dim##d_q##q)
#define DEFINE_APPLY(dim, q, threads, blocks)                                                      \
  GP_DEFINE_BOUNDED_KERNEL(APPLY_NAME(dim, q), gp_apply_args, threads, blocks) {                   \
    apply_tile(args, dim, q);                                                                      \
  }
#define DEFINE_APPLIES(q, blocks)                                                                  \
  DEFINE_APPLY(2, q, GP_APPLY_THREADS, blocks)                                                     \
  DEFINE_APPLY(3, q, GP_APPLY_THREADS, blocks)

// As many resident blocks as leave no register spilled on sm_90.
DEFINE_APPLIES(2, 4)
DEFINE_APPLIES(3, 3)
DEFINE_APPLIES(4, 2)
DEFINE_APPLIES(5, 2)
DEFINE_APPLIES(6, 2)
DEFINE_APPLIES(7, 2)
DEFINE_APPLIES(8, 2)
DEFINE_APPLIES(9, 2)
DEFINE_APPLY(2, 10, GP_APPLY_THREADS, 2)
DEFINE_APPLY(3, 10, 320, 1) // Three components of one cell take 300 threads.

#define APPLY_SIZES(dim)                                                                           \
  {                                                                                                \
    0, 0, &APPLY_NAME(dim, 2), &APPLY_NAME(dim, 3), &APPLY_NAME(dim, 4), &APPLY_NAME(dim, 5),      \
        &APPLY_NAME(dim, 6), &APPLY_NAME(dim, 7), &APPLY_NAME(dim, 8), &APPLY_NAME(dim, 9),        \
        &APPLY_NAME(dim, 10)                                                                       \
  }
