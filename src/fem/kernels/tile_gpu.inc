// How the tuned GPU kernels hold a cell, and move it between the vectors, its nodes and its points.
// Needs on_gpu.inc, hanging.inc and line.inc. Defines tile, find_tile and those moves.
//
// A tile of threads takes one component of one cell, and a block has as many tiles as fill it. Each
// thread owns a column of points along the last axis, in registers. For the other axes it takes a
// whole line from shared memory, so a contraction moves each value through there just once, and
// its matrix comes from the constant bank at no cost.

typedef struct tile {
  const gp_apply_args *args;
  const real *constants;
  unsigned cell, number; // The second counts the tiles of all cells.
  int component;
  int is_idle;    // Past the last cell. It repeats that cell's work, and writes nothing.
  int i, j;       // The thread's place. In 2-D, j is 0.
  int row, plane; // Strides in shared memory. In 2-D a plane is a row.
  int size;       // Of the tile's shared memory.
  real *first;    // The values, and later their derivatives along x.
  real *second;   // In 3-D, the derivatives along y.
} tile;

// A tile has so many `arrays` in shared memory.
SPECIALIZED tile find_tile(const gp_apply_args *args, int dim, int q, int arrays) {
  const unsigned cell = (unsigned)gp_block_x() * gp_block_size_z() + gp_thread_z();
  const int number = gp_thread_z() * gp_block_size_y() + gp_thread_y();
  tile t;
  t.args = args;
  t.constants = (const real *)&args->constants;
  t.is_idle = cell >= (unsigned)args->table.cell_count;
  t.cell = t.is_idle ? (unsigned)args->table.cell_count - 1 : cell;
  t.component = gp_thread_y();
  t.number = t.cell * gp_block_size_y() + t.component;
  t.j = dim == 3 ? (int)((unsigned)gp_thread_x() / q) : 0;
  t.i = gp_thread_x() - t.j * q;
  t.row = gp_tile_row(q);
  t.plane = dim == 3 ? t.row * q : t.row;
  t.size = arrays * gp_tile_array_size(dim, q);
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

// These take the count of nodes along an axis, n, as a constant.

SPECIALIZED int owns_nodes(const tile *t, int n, int q) {
  return n == q || (t->i < n && t->j < n);
}

// Where the entries of the thread's column of nodes start.
SPECIALIZED const unsigned *column_entries(const tile *t, int dim, int n) {
  return t->args->table.entries + (gp_index)t->number * gp_tensor_size(dim, n) + (t->i + t->j * n);
}

// Needs a barrier before it, and ends with one.
SPECIALIZED void resolve_tile(const tile *t, int dim, int n, int q, int transposed) {
  const gp_cell_table *table = &t->args->table;
  const int mask = owns_nodes(t, n, q) ? table->masks[t->cell] : 0;
  const int strides[3] = {1, t->row, t->plane};
  GP_NO_UNROLL
  for (int pass = 0; pass < dim; pass++) {
    const int axis = transposed ? dim - 1 - pass : pass;
    resolve_line(table->lower_half, mask, axis, t->i, t->j, transposed, strides, t->first);
    gp_barrier();
  }
}

// No entry of an operator's table is absent.
SPECIALIZED void gather_column(const tile *t, int dim, int n, real *column) {
  const unsigned *entries = column_entries(t, dim, n);
  const unsigned zero_flag = t->args->access.constrained ? GP_ENTRY_DIRICHLET : 0;
  UNROLLED
  for (int k = 0; k < n; k++) {
    const unsigned entry = entries[k * (dim == 3 ? n * n : n)];
    const real node = ((const real *)t->args->x)[entry & GP_ENTRY_INDEX];
    column[k] = entry & zero_flag ? 0 : node;
  }
}

SPECIALIZED void gather_tile(const tile *t, int dim, int n, int q) {
  if (owns_nodes(t, n, q)) {
    real column[GP_MAX_APPLY_POINTS];
    gather_column(t, dim, n, column);
    store_line(n, column, t->first + column_start(t), t->plane);
  }
  gp_barrier();
  if (t->args->table.masks != 0) {
    resolve_tile(t, dim, n, q, 0);
  }
}

// Writes nodes `begin` to `end - 1` of the column to y. All the loads come before the first store,
// which they could otherwise not pass.
SPECIALIZED void write_to_vector(const tile *t, int dim, int n, int begin, int end,
                                 const gp_vector_access *access, const real *column) {
  const unsigned *first = column_entries(t, dim, n);
  real *y = (real *)t->args->y;
  unsigned entries[GP_MAX_APPLY_POINTS];
  real olds[GP_MAX_APPLY_POINTS];
  UNROLLED
  for (int k = begin; k < end; k++) {
    entries[k] = first[k * (dim == 3 ? n * n : n)] & (GP_ENTRY_INDEX | GP_ENTRY_DIRICHLET);
  }
  UNROLLED
  for (int k = begin; k < end; k++) {
    olds[k] = old_entry(entries[k], access, (const real *)t->args->x, y);
  }
  UNROLLED
  for (int k = begin; k < end; k++) {
    write_entry(entries[k], access, olds[k], column[k], y);
  }
}

SPECIALIZED void scatter_column(const tile *t, int dim, int n, const real *column) {
  const gp_apply_args *args = t->args;
  if (args->table.boundary_results == 0) {
    write_to_vector(t, dim, n, 0, n, &args->access, column);
    return;
  }
  real *results =
      (real *)args->table.boundary_results + (gp_index)t->number * gp_boundary_size(dim, n);
  results[gp_boundary_place(dim, n, t->i, t->j, 0)] = column[0];
  results[gp_boundary_place(dim, n, t->i, t->j, n - 1)] = column[n - 1];
  const int in_ring = n > 2 ? gp_boundary_place(dim, n, t->i, t->j, 1) : 0;
  if (in_ring >= 0) {
    store_line(n - 2, column + 1, results + in_ring, dim == 3 ? 4 * (n - 1) : 2);
  } else {
    const gp_vector_access inside = {0, 0, args->access.overwrites, 0}; // Nothing there is fixed.
    write_to_vector(t, dim, n, 1, n - 1, &inside, column);
  }
}

// From shared memory, after a barrier.
SPECIALIZED void scatter_tile(const tile *t, int dim, int n, int q) {
  if (t->args->table.masks != 0) {
    resolve_tile(t, dim, n, q, 1);
  }
  if (!t->is_idle && owns_nodes(t, n, q)) {
    real column[GP_MAX_APPLY_POINTS];
    load_line(n, t->first + column_start(t), t->plane, column);
    scatter_column(t, dim, n, column);
  }
}

// Likewise, from each thread's column of a tile whose points are its nodes.
SPECIALIZED void scatter_columns(const tile *t, int dim, int q, real *column) {
  if (t->args->table.masks != 0) {
    store_line(q, column, t->first + column_start(t), t->plane);
    gp_barrier();
    resolve_tile(t, dim, q, q, 1);
    load_line(q, t->first + column_start(t), t->plane, column);
  }
  if (!t->is_idle) {
    scatter_column(t, dim, q, column);
  }
}

// Interpolation, from n nodes to q points and back

SPECIALIZED void interpolate_planes(const tile *t, int dim, int n, int q, line_matrix matrix) {
  if (t->i < n && t->j < n) {
    real *line = t->first + x_line_start(t);
    multiply_line(matrix, n, line, 1, q, line, 1, 0);
  }
  gp_barrier();
  if (dim == 3) {
    if (t->j < n) {
      real *line = t->first + y_line_start(t);
      multiply_line(matrix, n, line, t->row, q, line, t->row, 0);
    }
    gp_barrier();
  }
}

SPECIALIZED void integrate_planes(const tile *t, int dim, int n, int q, line_matrix matrix) {
  if (dim == 3) {
    if (t->j < n) {
      real *line = t->first + y_line_start(t);
      multiply_line(matrix, q, line, t->row, n, line, t->row, 0);
    }
    gp_barrier();
  }
  if (t->i < n && t->j < n) {
    real *line = t->first + x_line_start(t);
    multiply_line(matrix, q, line, 1, n, line, 1, 0);
  }
  gp_barrier();
}

// Leaves the values at the points in `column`, and after a barrier, in shared memory.
SPECIALIZED void gather_to_points(const tile *t, int dim, int n, int q, int interpolates,
                                  real *column) {
  real *own = t->first + column_start(t);
  if (!interpolates) {
    gather_tile(t, dim, q, q);
    load_line(q, own, t->plane, column);
    if (dim == 2) {
      gp_barrier(); // The derivatives along x are about to take the values' place.
    }
    return;
  }
  gather_tile(t, dim, n, q);
  interpolate_planes(t, dim, n, q, find_matrix(t->constants, GP_TO_POINTS));
  multiply_line(find_matrix(t->constants, GP_TO_POINTS), n, own, t->plane, q, column, 1, 0);
  if (t->args->layout.stiffness != GP_NO_STIFFNESS) {
    store_line(q, column, own, t->plane);
    gp_barrier();
  }
}

SPECIALIZED void scatter_from_points(const tile *t, int dim, int n, int q, const real *column) {
  real *own = t->first + column_start(t);
  multiply_line(find_matrix(t->constants, GP_FROM_POINTS), q, column, 1, n, own, t->plane, 0);
  gp_barrier();
  integrate_planes(t, dim, n, q, find_matrix(t->constants, GP_FROM_POINTS));
  scatter_tile(t, dim, n, q);
}

// Derivatives at the points. That along the last axis is in `last`, and the others in shared
// memory.

// Both `column` and shared memory hold the values.
SPECIALIZED void differentiate(const tile *t, int dim, int q, const real *column, real *last) {
  const line_matrix matrix = find_matrix(t->constants, GP_DERIVATIVE);
  real *x_line = t->first + x_line_start(t);
  multiply_line(matrix, q, column, 1, q, last, 1, 0);
  if (dim == 3) {
    multiply_line(matrix, q, t->first + y_line_start(t), t->row, q, t->second + y_line_start(t),
                  t->row, 0);
    gp_barrier();
  }
  multiply_line(matrix, q, x_line, 1, q, x_line, 1, 0);
  gp_barrier();
}

SPECIALIZED void integrate_derivatives(const tile *t, int dim, int q, const real *last,
                                       real *column) {
  const line_matrix matrix = find_matrix(t->constants, GP_DERIVATIVE_TRANSPOSED);
  real *x_line = t->first + x_line_start(t);
  real *y_line = t->second + y_line_start(t);
  multiply_line(matrix, q, last, 1, q, column, 1, 0);
  gp_barrier();
  multiply_line(matrix, q, x_line, 1, q, x_line, 1, 0);
  if (dim == 3) {
    multiply_line(matrix, q, y_line, t->row, q, y_line, t->row, 0);
  }
  gp_barrier();
  UNROLLED
  for (int k = 0; k < q; k++) {
    const int at = column_start(t) + k * t->plane;
    column[k] += dim == 3 ? t->first[at] + t->second[at] : t->first[at];
  }
}
