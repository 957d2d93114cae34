// The operator's kernel on a CPU. For each batch: gather, interpolate to the points, differentiate
// there, apply the physics, and take the same steps back.
// Needs the batch, gather, linear_physics, matrix, physics and steps templates. Defines apply.

#include "base/integer.h"

// A small cell is one plane group. Larger ones go plane by plane, to stay in the first-level cache.
enum { GROUP_POINTS = 4096 / GP_VECTOR_BYTES };
enum { POINT_LOOKAHEAD = 48 }; // How far requests for the vectors run ahead of their use.
enum { STAGGER = 14 }; // Values between two arrays, so that their columns fall in other cache sets.

// A thread's work space. The arrays follow it.
typedef struct apply_work {
  sweep_state state;
  const gp_apply_args *args;
  const sized_steps *steps;
  physics_function *physics;
  int node_count, point_count, planes, group_points;
  int distance;                  // In batches: how far the requests for the vectors run ahead.
  int64_t chunk_end, next_chunk; // In batches, as last announced.
  value *values;                 // The slots, and then in their place the values at the points.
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
      args->table.components * (2 * points + 2 * group_planes(args) * q * q) + STAGGER;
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

// Generated code takes a line at a time, so that requests go on meanwhile.
static int tape_span(const apply_work *work) {
  return work->args->tape.generated != NULL ? work->args->axis_points : work->group_points;
}

static void apply_tape(apply_work *work, const plane_group *group) {
  const gp_linear_tape *tape = &work->args->tape;
  const int dim = work->args->table.dim;
  point_span span = {.factors = group->factors,
                     .weights = work->weights,
                     .count = tape_span(work),
                     .batch_points = work->point_count};
  for (int at = 0; at < group->point_count; at += span.count) {
    span.first = group->first_point + at;
    for (int component = 0; component < work->args->table.components; component++) {
      for (int term = 0; term <= dim; term++) {
        value *terms = term < dim ? group->derivatives[component][term] + at
                                  : work->values + component * work->point_count + span.first;
        span.inputs[component * (dim + tape->trial.has_value) + term] = terms;
        span.outputs[component * (dim + tape->test.has_value) + term] = terms;
      }
    }
    request_factors(group->wanted);
    run_linear_tape(tape, work->runner, &span);
  }
}

static void apply_planes(apply_work *work, const value *factors, int first_point) {
  const gp_factor_layout *layout = &work->args->layout;
  const int components = work->args->table.components;
  plane_group group;
  group.first_point = first_point;
  group.point_count = work->group_points;
  group.factors = factors;
  group.wanted = &work->state.wanted;
  group.point_factors = factors + layout->points_start + first_point * layout->point_stride;
  group.point_stride = layout->point_stride;
  group.weights = work->weights + first_point;
  for (int component = 0; component < components; component++) {
    const int start = component * work->point_count + first_point;
    value **derivatives = group.derivatives[component];
    derivatives[0] = work->dx + component * group.point_count;
    derivatives[1] = work->dy + component * group.point_count;
    derivatives[2] = work->dz + start;
    work->steps->differentiate_planes(&work->state, group.point_count, work->values + start,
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
    work->steps->integrate_planes(&work->state, group.point_count, group.derivatives[component][0],
                                  group.derivatives[component][1], values,
                                  layout->mass_factor >= 0 || work->args->tape.test.has_value);
  }
}

static void apply_stiffness(apply_work *work, const value *factors) {
  const gp_factor_layout *layout = &work->args->layout;
  const int components = work->args->table.components;
  const int column_points = work->planes > 1 ? components * work->point_count : 0;
  for (int start = 0; start < column_points; start += work->point_count) {
    work->steps->differentiate_columns(&work->state, work->values + start, work->dz + start);
  }
  if (layout->form == GP_FACTORS_TRILINEAR) {
    const trilinear_batch batch = {
        factors, components, layout->mass_factor >= 0, work->values, work->dz, work->dx, work->dy};
    work->steps->diffuse_trilinear(&work->state, &batch);
  } else {
    for (int point = 0; point < work->point_count; point += work->group_points) {
      apply_planes(work, factors, point);
    }
  }
  for (int start = 0; start < column_points; start += work->point_count) {
    work->steps->integrate_columns(&work->state, work->dz + start, work->values + start);
  }
}

static void apply_mass(apply_work *work, const value *factors) {
  const gp_factor_layout *layout = &work->args->layout;
  for (int component = 0; component < work->args->table.components; component++) {
    value *values = work->values + component * work->point_count;
    if (work->planes > 1 && work->node_count < work->point_count) {
      work->steps->weigh_columns(&work->state, layout->form, factors, work->weights, values);
    } else {
      weigh(factors, layout->point_stride, work->weights, work->point_count, values);
    }
  }
}

static void apply_batch(apply_work *work, const value *factors) {
  const int components = work->args->table.components;
  const int interpolated = work->node_count < work->point_count ? components : 0;
  const int node_planes = work->planes > 1 ? work->args->table.axis_nodes : 1;
  for (int component = interpolated - 1; component >= 0; component--) {
    work->steps->planes_to_points(&work->state, node_planes,
                                  work->values + component * work->node_count,
                                  work->values + component * work->point_count);
  }
  if (work->args->layout.stiffness != GP_NO_STIFFNESS) {
    apply_stiffness(work, factors);
  } else {
    apply_mass(work, factors);
  }
  for (int component = 0; component < interpolated; component++) {
    work->steps->planes_from_points(&work->state, node_planes,
                                    work->values + component * work->point_count,
                                    work->values + component * work->node_count);
  }
}

static int request_distance(const gp_apply_args *args) {
  return 1 + POINT_LOOKAHEAD / gp_tensor_size(args->table.dim, args->axis_points);
}

// How often a batch calls request_factors.
static int count_turns(const apply_work *work) {
  const gp_apply_args *args = work->args;
  const int n = args->table.axis_nodes, q = args->axis_points;
  const bool has_columns = work->planes > 1;
  int count = n == q ? 0 : (has_columns ? n : 1) * turns_in_plane(q);
  if (args->layout.stiffness != GP_NO_STIFFNESS) {
    count += 2 * work->planes + 2 * has_columns * q;
  } else if (n < q) {
    count += has_columns * q;
  }
  count *= args->table.components;
  if (has_tape(args)) {
    count += work->point_count / tape_span(work);
  } else if (args->layout.stiffness == GP_ELASTICITY && args->layout.point_stride > 0) {
    count += work->point_count;
  }
  return count > 0 ? count : 1;
}

static void prepare_work(const void *untyped, void *memory) {
  const gp_apply_args *args = untyped;
  const real *constants = (const real *)&args->constants;
  const int dim = args->table.dim;
  const int q = args->axis_points;
  const int components = args->table.components;
  apply_work *work = memory;
  for (int i = 0; i < GP_APPLY_CONSTANTS; i++) {
    work->state.constants[i] = splat(constants[i]);
  }
  work->args = args;
  work->steps = steps_by_size[args->table.axis_nodes][q];
  work->physics = choose_physics(dim, &args->layout);
  work->node_count = gp_tensor_size(dim, args->table.axis_nodes);
  work->point_count = gp_tensor_size(dim, q);
  work->planes = dim == 3 ? q : 1;
  work->group_points = group_planes(args) * q * q;
  work->distance = request_distance(args);
  const gp_factor_form form = args->layout.form;
  const bool asks_itself = form == GP_FACTORS_TRILINEAR || form == GP_FACTORS_DETERMINANT;
  const int64_t factor_bytes =
      asks_itself ? 0 : (int64_t)args->layout.batch_stride * GP_VECTOR_BYTES;
  work->state.wanted = (requests){.factor_share = gp_groups(factor_bytes, count_turns(work)),
                                  .x = args->x,
                                  .y = args->y,
                                  .direction = args->direction.p != NULL ? &args->direction : NULL};

  work->values = (value *)(work + 1);
  work->dz = work->values + components * work->point_count + STAGGER;
  work->dx = work->dz + components * work->point_count;
  work->dy = work->dx + components * work->group_points;
  work->weights = (real *)(work->dy + components * work->group_points);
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

static void announce_chunk(void *memory, int64_t end_cell, int64_t next_cell) {
  apply_work *work = memory;
  work->chunk_end = end_cell / LANES;
  work->next_chunk = next_cell / LANES;
}

// The batch that this thread takes `distance` after another, or that one if there is none.
static int64_t batch_after(const apply_work *work, int64_t batch, int distance) {
  const gp_chunk_graph *chunks = &work->args->table.chunks;
  int64_t later = batch + distance;
  later +=
      batch < work->chunk_end && later >= work->chunk_end ? work->next_chunk - work->chunk_end : 0;
  return later * LANES < chunks->cell_starts[chunks->count] ? later : batch;
}

static void look_ahead(apply_work *work, int64_t batch) {
  const gp_cell_table *table = &work->args->table;
  const gp_batch_runs *later = table->batches + batch_after(work, batch, work->distance);
  requests *wanted = &work->state.wanted;
  __builtin_prefetch(later + BATCH_LOOKAHEAD);
  work->state.next_factors = batch_factors(work->args, batch_after(work, batch, 1));
  wanted->factors = (const char *)work->state.next_factors;
  wanted->old = table->entries + later->prefetches_start;
  wanted->old_end = wanted->old + later->prefetches;
  wanted->fresh = later->fresh_begin / LINE_DOFS * LINE_DOFS;
  wanted->fresh_end = later->fresh_end;
}

static void apply_chunk(const void *untyped, void *memory, int64_t first_cell, int64_t end_cell) {
  const gp_apply_args *args = untyped;
  const gp_cell_table *table = &args->table;
  apply_work *work = memory;
  for (int64_t batch = first_cell / LANES; batch < end_cell / LANES; batch++) {
    look_ahead(work, batch);
    const gp_batch_runs *runs = &table->batches[batch];
    update_direction(args, runs);
    gather(table, &args->access, batch, args->x, work->values);
    apply_batch(work, batch_factors(args, batch));
    request_rest(&work->state.wanted);
    clear_fresh_dofs(&args->access, runs, args->y);
    scatter(table, &args->access, batch, work->values, args->x, args->y);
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
      .announce = has_matrices ? NULL : announce_chunk,
      .notice = has_matrices ? 0 : request_distance(args) * LANES,
      .args = args,
  };
  return gp_run_chunks(&loop, threads);
}
