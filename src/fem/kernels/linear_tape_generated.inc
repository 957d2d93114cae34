// Defines gp_generated, the kernel of one linear tape. Needs its steps, and a macro for each field
// of a gp_tape_sizes.
#include "fem/kernels/on_gpu.inc"

#include "fem/kernels/column_gpu.inc"
#include "fem/kernels/line.inc"
#include "fem/kernels/linear_tape_gpu.inc"
#include "fem/kernels/tile_gpu.inc"

enum {
  TRIAL_TERMS = GP_GENERATED_INPUTS - 1 - CELL_FACTORS - POINT_FACTORS, // Of all the components.
  TEST_TERMS = GP_GENERATED_OUTPUTS,
  CELL_SIZE = CELL_FACTORS + POINT_FACTORS * POINTS,
};

// With the terms in registers.
SPECIALIZED void run_at_point(const gp_linear_tape *tape, const real *factors, int step, int number,
                              real weight, const real *trial, real *test) {
  linear_point point = {trial, test, 1, TRIAL_TERMS, CELL_FACTORS, (real)tape->scale * weight};
  aim_at_factors(&point, factors, step, number, POINTS);
  run_linear_tape(&tape->program, 0, gp_spills_of_thread(0), &point);
}

#if AXIS_POINTS > 0

// Tensor products. A tile has an array for each term, and the tiles of a cell share out its planes
// of points.

enum { EACH_TRIAL = TRIAL_TERMS / TRIAL_COMPONENTS, EACH_TEST = TEST_TERMS / TEST_COMPONENTS };

SPECIALIZED void run_on_planes(const tile *t) {
  const int q = AXIS_POINTS, array = gp_tile_array_size(DIM, q);
  const real *weights = t->constants + GP_POINT_WEIGHTS;
  const real *factors = (const real *)t->args->factors + (gp_index)t->cell * CELL_SIZE;
  GP_NO_UNROLL
  for (int k = t->component; k < q; k += TEST_COMPONENTS) {
    real *terms = t->first - t->component * t->size + column_start(t) + k * t->plane;
    real trial[TRIAL_TERMS], test[TEST_TERMS];
    UNROLLED
    for (int i = 0; i < TRIAL_TERMS; i++) {
      trial[i] = terms[i / EACH_TRIAL * t->size + i % EACH_TRIAL * array];
    }
    run_at_point(&t->args->tape, factors, 1, k * (POINTS / q) + gp_thread_x(),
                 weights[t->i] * (DIM == 3 ? weights[t->j] : 1) * weights[k], trial, test);
    UNROLLED
    for (int i = 0; i < TEST_TERMS; i++) {
      terms[i / EACH_TEST * t->size + i % EACH_TEST * array] = test[i];
    }
  }
}

GP_DEFINE_KERNEL(gp_generated, gp_apply_args, GP_APPLY_THREADS) {
  const int q = AXIS_POINTS, array = gp_tile_array_size(DIM, q);
  const tile t = find_tile(args, DIM, q, EACH_TRIAL > EACH_TEST ? EACH_TRIAL : EACH_TEST);
  real *lasts = t.first + (DIM - 1) * array + column_start(&t), *values = lasts + array;
  real column[GP_MAX_APPLY_POINTS], last[GP_MAX_APPLY_POINTS];
  gather_to_points(&t, DIM, q - 1, q, 1, column);
  store_line(EACH_TRIAL > DIM ? q : 0, column, values, t.plane);
  differentiate(&t, DIM, q, column, last);
  store_line(q, last, lasts, t.plane);
  gp_barrier();
  run_on_planes(&t);
  gp_barrier();
  load_line(q, lasts, t.plane, last);
  integrate_derivatives(&t, DIM, q, last, column);
  UNROLLED
  for (int k = 0; k < (EACH_TEST > DIM ? q : 0); k++) {
    column[k] += values[k * t.plane];
  }
  scatter_from_points(&t, DIM, q - 1, q, column);
}

#elif ROWS > 0

// Other cells. A block's axes are the cells and ROWS threads for each. Those take a point each, and
// then each adds up all those points for its own nodes.

enum {
  CELLS = GP_DENSE_THREADS / ROWS,
  EACH_TRIAL = TRIAL_TERMS / TRIAL_COMPONENTS,
  EACH_TEST = TEST_TERMS / TEST_COMPONENTS,
  TRIAL_SLOTS = TRIAL_COMPONENTS * TRIAL_NODES,
  // With all the loads at once, few threads would have registers.
  NODES_IN_FLIGHT = TRIAL_NODES % 5 == 0   ? 5
                    : TRIAL_NODES % 3 == 0 ? 3
                                           : 2 - TRIAL_NODES % 2,
  OWN_NODES = (TEST_NODES + ROWS - 1) / ROWS,
};

// Shared memory has the slots, and then the fluxes at ROWS points.
SPECIALIZED real *shared_value(int number) {
  return (real *)gp_shared_memory() + number * CELLS + gp_thread_x();
}

SPECIALIZED void gather_slots(const gp_linear_args *args, column c) {
  enum { EACH_ROW = (TRIAL_SLOTS + ROWS - 1) / ROWS };
  real values[EACH_ROW];
  UNROLLED
  for (int i = 0; i < EACH_ROW; i++) {
    const int slot = i * ROWS + gp_thread_y();
    values[i] = slot < TRIAL_SLOTS ? read_node(&args->source, &args->access, c, slot, args->x) : 0;
  }
  UNROLLED
  for (int i = 0; i < EACH_ROW; i++) {
    if (i * ROWS + gp_thread_y() < TRIAL_SLOTS) {
      *shared_value(i * ROWS + gp_thread_y()) = values[i];
    }
  }
}

SPECIALIZED void find_fluxes(const gp_linear_args *args, column c, int point, real *test) {
  const real *matrix = (const real *)args->matrices[0] + point;
  real trial[TRIAL_TERMS] = {0};
  GP_NO_UNROLL
  for (int first = 0; first < TRIAL_NODES; first += NODES_IN_FLIGHT) {
    UNROLLED
    for (int k = 0; k < NODES_IN_FLIGHT * TRIAL_TERMS; k++) {
      const int node = first + k / TRIAL_TERMS, i = k % TRIAL_TERMS;
      trial[i] += gp_read_only(matrix + (node * EACH_TRIAL + i % EACH_TRIAL) * POINTS) *
                  *shared_value(i / EACH_TRIAL * TRIAL_NODES + node);
    }
  }
  const real *factors = (const real *)args->factors + gp_interleaved_place(c.cell, CELL_SIZE, 0);
  run_at_point(&args->tape, factors, GP_INTERLEAVED, point, (real)args->rules[0]->weights[point],
               trial, test);
}

// The last thread reads on into the next column or matrix, for sums that it doesn't write.
SPECIALIZED void add_point(const gp_linear_args *args, int point, int row,
                           real sums[TEST_COMPONENTS][OWN_NODES + NODES_AT_ONCE]) {
  const real *matrix =
      (const real *)args->matrices[1] + gp_thread_y() * OWN_NODES * EACH_TEST * POINTS + point;
  UNROLLED
  for (int i = 0; i < TEST_TERMS; i++) {
    const real flux = *shared_value(TRIAL_SLOTS + row * TEST_TERMS + i);
    UNROLLED
    for (int node = 0; node < OWN_NODES; node++) {
      sums[i / EACH_TEST][node] +=
          gp_read_only(matrix + (node * EACH_TEST + i % EACH_TEST) * POINTS) * flux;
    }
  }
}

GP_DEFINE_KERNEL(gp_generated, gp_linear_args, GP_DENSE_THREADS) {
  const int cell = gp_block_x() * CELLS + gp_thread_x(), first_node = gp_thread_y() * OWN_NODES;
  const column c = find_column(&args->source, cell, 0);
  real sums[TEST_COMPONENTS][OWN_NODES + NODES_AT_ONCE] = {{0}};
  gather_slots(args, c);
  GP_NO_UNROLL
  for (int first = 0; first < POINTS; first += ROWS) {
    gp_barrier();
    if (first + gp_thread_y() < POINTS) {
      real test[TEST_TERMS];
      find_fluxes(args, c, first + gp_thread_y(), test);
      store_line(TEST_TERMS, test, shared_value(TRIAL_SLOTS + gp_thread_y() * TEST_TERMS), CELLS);
    }
    gp_barrier();
    GP_NO_UNROLL
    for (int row = 0; row < ROWS && first + row < POINTS && first_node < TEST_NODES; row++) {
      add_point(args, first + row, row, sums);
    }
  }
  const int end = first_node + OWN_NODES < TEST_NODES ? first_node + OWN_NODES : TEST_NODES;
  UNROLLED
  for (int component = 0; component < TEST_COMPONENTS; component++) {
    UNROLLED
    for (int i = 0; i < OWN_NODES; i += NODES_AT_ONCE) {
      write_nodes(&args->table, &args->access, find_column(&args->table, cell, component),
                  first_node + i, c.is_idle ? 0 : end, sums[component] + i, args->x, args->y);
    }
  }
}

#else

GP_DEFINE_KERNEL(gp_generated, gp_linear_args, GP_DENSE_THREADS) {
  apply_linear_tape(args, TRIAL_TERMS, CELL_FACTORS);
}

#endif
