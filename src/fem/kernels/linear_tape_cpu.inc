// The kernel of gp_linear_args on a CPU.
// Needs dense_terms_cpu.inc, gather_cpu.inc, linear_physics_cpu.inc, linear_terms.inc and
// vectors_cpu.inc. Defines apply_linear_tape.

enum { VECTOR_LOOKAHEAD = 2 }; // In batches.

// A thread's work space is the interpreter's, then the arrays, then the weights.
static value *arrays_in(const gp_linear_args *args, void *memory) {
  return (value *)((char *)memory + linear_runner_bytes(&args->tape, args->rules[0]->point_count));
}

static real *weights_in(const gp_linear_args *args, void *memory) {
  return lanes_of(arrays_in(args, memory) + GP_LINEAR_WORK_ARRAYS * args->work.array_size);
}

static void prepare_linear_work(const void *untyped, void *memory) {
  const gp_linear_args *args = untyped;
  place_tape_runner(&args->tape.program, NULL, memory);
  real *weights = weights_in(args, memory);
  for (int point = 0; point < args->rules[0]->point_count; point++) {
    const double weight = args->takes_coefficients
                              ? flux_scale(args->table.dim, args->bernstein_orders[0])
                              : args->rules[0]->weights[point];
    weights[point] = (real)(args->tape.scale * weight);
  }
}

SPECIALIZED void apply_physics(const gp_linear_args *args, const linear_work *work,
                               const dense_side *sides, tape_runner *runner, const point_span *span,
                               stream ahead) {
  if (args->matrices[0] == NULL) {
    slots_to_terms(args, work);
    run_linear_tape(&args->tape, runner, span);
    terms_to_slots(args, work);
    return;
  }
  dense_to_terms(&sides[0], work->slots, work->trial, &ahead);
  run_linear_tape(&args->tape, runner, span);
  dense_to_slots(&sides[1], work->test, work->slots, &ahead);
}

static void apply_linear_chunk(const void *untyped, void *memory, int64_t first_cell,
                               int64_t end_cell) {
  const gp_linear_args *args = untyped;
  const linear_work work = divide_linear_work(args, arrays_in(args, memory));
  const int stride = args->tape.cell_factors + args->tape.point_factors * work.points;
  const dense_side sides[2] = {describe_side(args, false), describe_side(args, true)};
  point_span span = {
      .weights = weights_in(args, memory), .count = sides[0].points, .batch_points = work.points};
  for (int k = 0; k < MAX_TERMS; k++) {
    span.inputs[k] = work.trial + k * span.count;
    span.outputs[k] = work.test + k * span.count;
  }
  for (int64_t batch = first_cell / LANES; batch < end_cell / LANES; batch++) {
    span.factors = (const value *)args->factors + batch * stride;
    const value *next = span.factors + stride;
    const int64_t later = later_batch(batch, VECTOR_LOOKAHEAD, end_cell / LANES);
    request_vector(&args->source, later, args->x);
    request_vector(&args->table, later, args->y);
    gather(&args->source, &args->access, batch, args->x, work.slots);
    apply_physics(args, &work, sides, memory, &span,
                  (stream){(const char *)next, (const char *)(next + stride)});
    clear_fresh_dofs(&args->access, &args->table.batches[batch], args->y);
    scatter(&args->table, &args->access, batch, work.slots, args->x, args->y);
  }
}

static gp_status apply_linear_tape(const void *untyped, int threads) {
  const gp_linear_args *args = untyped;
  const size_t arrays = sizeof(value) * (GP_LINEAR_WORK_ARRAYS + 1) * (size_t)args->work.array_size;
  const gp_chunk_loop loop = {
      .chunks = &args->table.chunks,
      .ordered = !args->access.atomic,
      .cell_work = 2 * args->table.components * args->work.array_size,
      .work_bytes = linear_runner_bytes(&args->tape, args->rules[0]->point_count) + arrays,
      .prepare = prepare_linear_work,
      .run = apply_linear_chunk,
      .args = args,
  };
  return gp_run_chunks(&loop, threads);
}
