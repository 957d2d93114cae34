// The operator's kernel on a CPU. For each batch: gather, interpolate to the points, differentiate
// there, apply the physics, and take the same steps back.
// Needs the batch, gather, linear_physics, matrix, physics, sweeps and trilinear templates. Defines
// apply.

#include "base/integer.h"

#include <limits.h>

// A small cell is one plane group. Larger ones go plane by plane, to stay in the first-level cache.
enum { GROUP_POINTS = 4096 / GP_VECTOR_BYTES };
enum { POINT_LOOKAHEAD = 48 }; // How far requests for the vectors run ahead of their use.
enum { STAGGER = 14 }; // Values between two arrays, so that their columns fall in other cache sets.

// A thread's work space. The arrays follow it.
typedef struct apply_work {
  value constants[GP_APPLY_CONSTANTS];
  cell_tables tables;
  const gp_apply_args *args;
  const sweeps *sweeps;
  const interpolation *interpolation;
  physics_function *physics;
  sweep_state state;
  int node_count, point_count, plane_size, planes, group_planes;
  int request_count; // In a batch.
  bool interpolates;
  value *slots;
  value *values; // At the points: the slots themselves, unless it interpolates.
  value *dz;
  value *dx, *dy; // One plane group for each component.
  real *weights;
  tape_runner *runner; // For a tape.
} apply_work;

static int group_planes(const gp_apply_args *args) {
  const int q = args->axis_points;
  return args->table.dim == 3 && q * q * q <= GROUP_POINTS ? q : 1;
}

static size_t own_bytes(const gp_apply_args *args) {
  const int q = args->axis_points;
  const int points = gp_tensor_size(args->table.dim, q);
  const int values =
      args->table.components * (3 * points + 2 * group_planes(args) * q * q) + STAGGER;
  const size_t bytes =
      sizeof(apply_work) + (size_t)values * sizeof(value) + (size_t)points * sizeof(real);
  return (size_t)gp_round_up((int64_t)bytes, GP_CACHE_LINE);
}

static bool has_tape(const gp_apply_args *args) {
  return args->layout.form == GP_FACTORS_OF_TAPE;
}

static size_t work_bytes(const gp_apply_args *args) {
  const int group = group_planes(args) * args->axis_points * args->axis_points;
  return own_bytes(args) + (has_tape(args) ? linear_runner_bytes(&args->tape, group) : 0);
}

// How often a batch calls request_share, at the least.
static int count_requests(const apply_work *work) {
  const gp_apply_args *args = work->args;
  const bool has_stiffness = args->layout.stiffness != GP_NO_STIFFNESS;
  int count = has_stiffness ? 2 * args->table.dim * work->planes : 0;
  if (args->layout.form == GP_FACTORS_TRILINEAR) {
    count += work->plane_size;
  }
  if (work->interpolates) {
    const int column_passes = has_stiffness ? 2 : 1;
    count += args->table.dim == 2 ? 4 : 4 * args->table.axis_nodes + column_passes * work->planes;
  }
  return count > 0 ? count * args->table.components : 1;
}

static void prepare_work(const void *untyped, void *memory) {
  const gp_apply_args *args = untyped;
  const real *constants = (const real *)&args->constants;
  const int dim = args->table.dim;
  const int q = args->axis_points;
  const int components = args->table.components;
  apply_work *work = memory;
  for (int i = 0; i < GP_APPLY_CONSTANTS; i++) {
    work->constants[i] = splat(constants[i]);
  }
  work->args = args;
  work->sweeps = sweeps_by_points[q];
  const bool is_cut = args->table.axis_nodes + 1 < q;
  work->interpolation = is_cut ? work->sweeps->from_half : work->sweeps->from_fewer;
  work->physics = choose_physics(dim, &args->layout);
  work->node_count = gp_tensor_size(dim, args->table.axis_nodes);
  work->point_count = gp_tensor_size(dim, q);
  work->plane_size = q * q;
  work->planes = dim == 3 ? q : 1;
  work->group_planes = group_planes(args);
  work->interpolates = args->table.axis_nodes < q;
  work->request_count = count_requests(work);
  const int64_t factor_bytes = (int64_t)args->layout.batch_stride * GP_VECTOR_BYTES;
  work->state.matrices = work->constants;
  work->state.wanted = (requests){.factor_share = gp_groups(factor_bytes, work->request_count),
                                  .x = args->x,
                                  .y = args->y,
                                  .direction = &args->direction};

  work->slots = (value *)(work + 1);
  work->values = work->slots + (work->interpolates ? components * work->node_count : 0);
  work->dz = work->values + components * work->point_count + STAGGER;
  work->dx = work->dz + components * work->point_count;
  work->dy = work->dx + components * work->group_planes * work->plane_size;
  work->weights = (real *)(work->dy + components * work->group_planes * work->plane_size);
  const real *weights = constants + GP_POINT_WEIGHTS;
  for (int point = 0; point < work->point_count; point++) {
    const real plane_weight = dim == 3 ? weights[point / (q * q)] : 1;
    work->weights[point] = weights[point % q] * weights[point / q % q] * plane_weight;
    work->weights[point] *= has_tape(args) ? (real)args->tape.scale : 1;
  }
  if (has_tape(args)) {
    work->runner = place_tape_runner(&args->tape.program, NULL, (char *)memory + own_bytes(args));
  }
}

static void apply_tape(apply_work *work, const plane_group *group) {
  const gp_linear_tape *tape = &work->args->tape;
  const int dim = work->args->table.dim, first = group->first_plane * work->plane_size;
  point_span span = {.factors = group->factors,
                     .weights = work->weights,
                     .first = first,
                     .count = group->point_count,
                     .batch_points = work->point_count};
  for (int component = 0; component < work->args->table.components; component++) {
    for (int term = 0; term <= dim; term++) {
      value *terms = term < dim ? group->derivatives[component][term]
                                : work->values + component * work->point_count + first;
      span.inputs[component * (dim + tape->trial.has_value) + term] = terms;
      span.outputs[component * (dim + tape->test.has_value) + term] = terms;
    }
  }
  run_linear_tape(tape, work->runner, &span);
}

static void apply_planes(apply_work *work, const value *factors, int first_plane) {
  const gp_factor_layout *layout = &work->args->layout;
  const int components = work->args->table.components;
  const int first_point = first_plane * work->plane_size;
  plane_group group;
  group.axis_points = work->args->axis_points;
  group.first_plane = first_plane;
  group.planes = work->group_planes;
  group.point_count = work->group_planes * work->plane_size;
  group.factors = factors;
  group.wanted = &work->state.wanted;
  group.tables = &work->tables;
  group.point_factors = factors + layout->points_start + first_point * layout->point_stride;
  group.point_stride = layout->point_stride;
  group.weights = work->weights + first_point;
  group.places = work->constants + GP_POINT_PLACES;
  for (int component = 0; component < components; component++) {
    const int start = component * work->point_count + first_point;
    value **derivatives = group.derivatives[component];
    derivatives[0] = work->dx + component * group.point_count;
    derivatives[1] = work->dy + component * group.point_count;
    derivatives[2] = work->dz + start;
    work->sweeps->differentiate_planes(&work->state, group.planes, work->values + start,
                                       derivatives[0], derivatives[1]);
  }
  if (has_tape(work->args)) {
    apply_tape(work, &group);
  } else {
    work->physics(&group, components);
  }
  for (int component = 0; component < components; component++) {
    value *values = work->values + component * work->point_count + first_point;
    if (layout->mass_factor >= 0) {
      weigh(group.point_factors + layout->mass_factor, group.point_stride, group.weights,
            group.point_count, values);
    }
    work->sweeps->integrate_planes(&work->state, group.planes, group.derivatives[component][0],
                                   group.derivatives[component][1], values,
                                   layout->mass_factor >= 0 || work->args->tape.test.has_value);
  }
}

static void apply_stiffness(apply_work *work, const value *factors) {
  const sweeps *sweeps = work->sweeps;
  const int components = work->args->table.components;
  const bool has_columns = work->planes > 1;
  const int node_planes = has_columns ? work->args->table.axis_nodes : 1;
  for (int component = 0; component < components; component++) {
    value *values = work->values + component * work->point_count;
    if (work->interpolates) {
      work->interpolation->planes_to_points(&work->state, node_planes,
                                            work->slots + component * work->node_count, values);
    }
    if (work->interpolates && has_columns) {
      work->interpolation->columns_to_points(&work->state, values);
    }
    if (has_columns) {
      sweeps->differentiate_columns(&work->state, values, work->dz + component * work->point_count);
    }
  }
  for (int plane = 0; plane < work->planes; plane += work->group_planes) {
    apply_planes(work, factors, plane);
  }
  for (int component = 0; component < components; component++) {
    value *values = work->values + component * work->point_count;
    if (has_columns) {
      sweeps->integrate_columns(&work->state, work->dz + component * work->point_count, values);
    }
    if (work->interpolates && has_columns) {
      work->interpolation->columns_from_points(&work->state, values);
    }
    if (work->interpolates) {
      work->interpolation->planes_from_points(&work->state, node_planes, values,
                                              work->slots + component * work->node_count);
    }
  }
}

static void apply_mass(apply_work *work, const value *factors, value *nodes) {
  const sweeps *sweeps = work->sweeps;
  const int point_stride = work->args->layout.point_stride;
  if (!work->interpolates) {
    weigh(factors, point_stride, work->weights, work->point_count, nodes);
    return;
  }
  const int node_planes = work->planes > 1 ? work->args->table.axis_nodes : 1;
  work->interpolation->planes_to_points(&work->state, node_planes, nodes, work->values);
  if (work->planes == 1) {
    weigh(factors, point_stride, work->weights, work->point_count, work->values);
  } else if (work->args->layout.form == GP_FACTORS_DETERMINANT) {
    sweeps->weigh_by_determinant(&work->state, factors, work->dz, work->values);
  } else if (point_stride == 1 && work->interpolation == sweeps->from_fewer) {
    sweeps->weigh_columns(&work->state, factors, work->values);
  } else {
    work->interpolation->columns_to_points(&work->state, work->values);
    weigh(factors, point_stride, work->weights, work->point_count, work->values);
    work->interpolation->columns_from_points(&work->state, work->values);
  }
  work->interpolation->planes_from_points(&work->state, node_planes, work->values, nodes);
}

static void apply_batch(apply_work *work, const value *factors) {
  if (work->args->layout.stiffness != GP_NO_STIFFNESS) {
    apply_stiffness(work, factors);
    return;
  }
  for (int component = 0; component < work->args->table.components; component++) {
    apply_mass(work, factors, work->slots + component * work->node_count);
  }
}

// Points the requests at what a later batch needs.
static void look_ahead(apply_work *work, int64_t batch, const gp_batch_runs *later) {
  requests *wanted = &work->state.wanted;
  wanted->factors = (const char *)batch_factors(work->args, batch + 1);
  wanted->prefetch = work->args->table.entries + later->prefetches_start;
  wanted->prefetches_end = wanted->prefetch + later->prefetches;
  wanted->first_updated = work->args->direction.p != NULL ? later->fresh_begin : UINT_MAX;
  wanted->prefetch_share = 1 + later->prefetches / work->request_count;
}

static void apply_chunk(const void *untyped, void *memory, int64_t first_cell, int64_t end_cell) {
  const gp_apply_args *args = untyped;
  const gp_cell_table *table = &args->table;
  apply_work *work = memory;
  const int64_t end = end_cell / LANES;
  const int distance = 1 + POINT_LOOKAHEAD / work->point_count;
  for (int64_t batch = first_cell / LANES; batch < end; batch++) {
    look_ahead(work, batch, later_runs(args, batch, distance, end));
    const gp_batch_runs *runs = &table->batches[batch];
    update_direction(args, runs);
    gather(table, &args->access, batch, args->x, work->slots);
    apply_batch(work, batch_factors(args, batch));
    prefetch_dofs(&work->state.wanted, work->state.wanted.prefetches_end);
    clear_fresh_dofs(args, runs);
    scatter(table, &args->access, batch, work->slots, args->x, args->y);
  }
}

static gp_status apply(const void *untyped, int threads) {
  const gp_apply_args *args = untyped;
  const bool has_matrices = gp_is_matrix(args->layout.form);
  const gp_chunk_loop loop = {
      .chunks = &args->table.chunks,
      .ordered = !args->access.atomic,
      .cell_work = args->table.components * gp_tensor_size(args->table.dim, args->axis_points),
      .work_bytes = has_matrices ? 0 : work_bytes(args),
      .prepare = has_matrices ? NULL : prepare_work,
      .run = has_matrices ? apply_matrices : apply_chunk,
      .args = args,
  };
  return gp_run_chunks(&loop, threads);
}
