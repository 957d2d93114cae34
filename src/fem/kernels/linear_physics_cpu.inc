// Runs a gp_linear_tape at some of a batch's points, as generated code or in the interpreter.
// Needs tape_runner_cpu.inc. Defines point_span, linear_runner_bytes and run_linear_tape.

enum { MAX_TERMS = 4 * GP_MAX_COMPONENTS };

typedef struct point_span {
  void *inputs[MAX_TERMS], *outputs[MAX_TERMS]; // They are the same arrays, if the first are.
  const value *factors;                         // The batch's.
  const real *weights;                          // Of all its points.
  int first, count, batch_points;
} point_span;

// For spans of up to `count` points.
static size_t linear_runner_bytes(const gp_linear_tape *tape, int count) {
  const int arrays = 1 + tape->cell_factors + tape->program.output_count;
  return tape_runner_bytes(&tape->program) + sizeof(value) * (size_t)(arrays * count);
}

static void interpret_linear_tape(const gp_linear_tape *tape, tape_runner *runner,
                                  const point_span *span) {
  const int count = span->count, outputs = tape->program.output_count;
  const int terms = tape->program.input_count - 1 - tape->cell_factors - tape->point_factors;
  const void **input = runner->inputs;
  value *scratch = runner->after;
  for (int k = 0; k < terms; k++) {
    *input++ = span->inputs[k];
  }
  for (int k = -1; k < tape->cell_factors; k++, scratch += count) {
    for (int point = 0; point < count; point++) {
      scratch[point] = k < 0 ? splat(span->weights[span->first + point]) : span->factors[k];
    }
    *input++ = scratch;
  }
  for (int k = 0; k < tape->point_factors; k++) {
    *input++ = span->factors + tape->cell_factors + k * span->batch_points + span->first;
  }
  const bool is_in_place = span->outputs[0] == span->inputs[0];
  for (int k = 0; k < outputs; k++) {
    runner->outputs[k] = is_in_place ? scratch + k * count : span->outputs[k];
  }
  gp_block_run(&runner->block, runner->inputs, runner->outputs, (int64_t)count * LANES);
  for (int k = 0; k < outputs && is_in_place; k++) {
    memcpy(span->outputs[k], scratch + k * count, (size_t)count * sizeof(value));
  }
}

SPECIALIZED void run_linear_tape(const gp_linear_tape *tape, tape_runner *runner,
                                 const point_span *span) {
  if (tape->generated == NULL) {
    interpret_linear_tape(tape, runner, span);
    return;
  }
  tape->generated(span->inputs, span->outputs, span->factors,
                  span->factors + tape->cell_factors + span->first, span->batch_points,
                  span->weights + span->first, tape->program.constants, span->count);
}
