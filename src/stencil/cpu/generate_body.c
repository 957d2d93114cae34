// A stage's arithmetic as source, on whole vectors.
#include "stencil/cpu/generate.h"
#include "tape/generate/generate.h"

#include <stdlib.h>

// Compilers take more than linear time over a loop's body.
enum { MAX_STEPS = 1500 };

// Each is a statement on the accumulator `a`, the weight `w` and the operand `t`: in general, and
// where the weight is 1 or -1. Those give the same bits.
static const char *const statements[][3] = {
    [GP_STENCIL_SET] = {"a = w * t", "a = t", "a = -t"},
    [GP_STENCIL_ADD] = {"a = multiply_add(w, t, a)", "a = a + t", "a = a - t"},
    [GP_STENCIL_MULTIPLY] = {"a = a * t"},
    [GP_STENCIL_SCALE_ADD] = {"a = multiply_add(a, w, t)", "a = a + t", "a = t - a"},
    [GP_STENCIL_CONSTANT] = {"a = w"},
    [GP_STENCIL_OFFSET] = {"a = a + w"},
    [GP_STENCIL_SCALE] = {"a = a * w"},
    [GP_STENCIL_ADD_TEMPORARY] = {"a = multiply_add(w, t, a)", "a = a + t", "a = a - t"},
    [GP_STENCIL_MULTIPLY_TEMPORARY] = {"a = a * t"},
};

// The tape's other operations are computed lane by lane, from their definitions.
static const char *const vector_expressions[GP_OP_FAMILY] = {
    [GP_OP_COPY] = "a",
    [GP_OP_NEG] = "-a",
    [GP_OP_ABS] = "absolute(a)",
    [GP_OP_SIGN] =
        "choose(is_less(splat(0), a), splat(1), choose(is_less(a, splat(0)), splat(-1), a))",
    [GP_OP_SQRT] = "square_root(a)",
    [GP_OP_ADD] = "a + b",
    [GP_OP_SUB] = "a - b",
    [GP_OP_MUL] = "a * b",
    [GP_OP_DIV] = "a / b",
    [GP_OP_MIN] = "or_nan(differs(a, a), lesser(a, b))",
    [GP_OP_MAX] = "or_nan(differs(a, a), greater(a, b))",
    [GP_OP_WHERE] = "choose(differs(a, splat(0)), b, c)",
    [GP_OP_FMA] = "multiply_add(a, b, c)",
    [GP_OP_FMS] = "multiply_add(a, b, -c)",
    [GP_OP_FNMA] = "multiply_add(-a, b, c)",
};

static const char *const comparisons[GP_OP_FAMILY] = {[GP_OP_LT] = "is_less",
                                                      [GP_OP_LE] = "is_at_most",
                                                      [GP_OP_EQ] = "is_equal",
                                                      [GP_OP_NE] = "differs"};

bool gp_stage_can_be_written(const gp_stencil_stage *stage) {
  const gp_program *program = stage->tape != NULL ? &stage->tape->program : &(gp_program){0};
  for (int i = 0; i < program->length; i++) {
    const gp_instruction *step = &program->instructions[i];
    if (step->dtype != step->from || gp_inline_expression(step) == NULL) {
      return false;
    }
  }
  return stage->op_count + program->length <= MAX_STEPS;
}

void gp_write_stage_weights(FILE *text, const gp_stencil_stage *stage) {
  const char *format =
      "  const vector %c%d = splat(*(const real *)((const char *)job->weights[%d] + %zu));\n";
  for (int i = 0; stage->tape == NULL && i < stage->op_count; i++) {
    fprintf(text, format, 'w', i, 0,
            (size_t)i * sizeof(gp_stencil_op) + offsetof(gp_stencil_op, weight_f64));
  }
  for (int i = 0; stage->tape != NULL && i < stage->tape->constant_count; i++) {
    fprintf(text, format, 'k', i, 0, (size_t)i * sizeof(gp_scalar));
  }
  for (int i = 0; stage->tape != NULL && i < stage->tape->scalar_count; i++) {
    fprintf(text, format, 's', i, 1, (size_t)i * sizeof(gp_scalar));
  }
}

static void write_op(FILE *text, const gp_stencil_op *op, int number, bool is_f32) {
  if (op->code == GP_STENCIL_STORE) {
    fprintf(text, "vector r%d = a; ", number);
  } else if (op->code == GP_STENCIL_KEEP) {
    fprintf(text, "kept%d = a; ", op->slot);
  } else {
    fprintf(text, "{ const vector w = w%d", number);
    if (gp_stencil_reads_tap(op)) {
      fprintf(text, ", t = TAP%d", number);
    } else if (op->code > GP_STENCIL_KEEP) {
      fprintf(text, ", t = kept%d", op->slot);
    }
    const int unit = gp_op_unit(op, is_f32);
    const char *special = statements[op->code][unit < 0 ? 2 : unit];
    fprintf(text, "; %s; } ", special != NULL ? special : statements[op->code][0]);
  }
}

// Adds the taps of the axes that have a bit, at one distance.
static void write_arms(FILE *text, const gp_stencil_op *ops, const signed char (*arms)[2],
                       unsigned axes, gp_stencil_code code, bool is_f32) {
  const int first = (int)arms[__builtin_ctz(axes)][GP_LOW], unit = gp_op_unit(&ops[first], is_f32);
  fprintf(text, "{ const vector w = w%d, t = ", first);
  for (int axis = GP_X; axis >= GP_Z; axis--) {
    if (axes >> axis & 1) {
      fprintf(text, "%s(TAP%d + TAP%d)", axes >> axis > 1 ? " + " : "", arms[axis][0],
              arms[axis][1]);
    }
  }
  fprintf(text, "; %s; } ", statements[code][unit < 0 ? 2 : unit]);
}

static void write_star(FILE *text, const gp_star *star, const gp_stencil_op *ops, bool is_f32) {
  gp_stencil_code code = star->centre >= 0 ? GP_STENCIL_ADD : GP_STENCIL_SET;
  if (star->centre >= 0) {
    fprintf(text, "a = w%d * TAP%d; ", star->centre, star->centre);
  }
  const bool has_x_apart = star->reach > 1 || star->is_uneven;
  for (int k = star->reach - 1; has_x_apart && k >= 0; k--, code = GP_STENCIL_ADD) {
    write_arms(text, ops, star->arms[k], 1U << GP_X, code, is_f32);
  }
  const unsigned y = (unsigned)star->is_3d << GP_Y, x = (unsigned)!has_x_apart << GP_X;
  for (int k = 0; k < star->reach; k++, code = GP_STENCIL_ADD) {
    if (star->is_uneven && y != 0) {
      write_arms(text, ops, star->arms[k], y, code, is_f32);
    }
    write_arms(text, ops, star->arms[k], 1U << GP_Z | (star->is_uneven ? 0 : y | x), code, is_f32);
  }
}

static void write_sums(FILE *text, const gp_stencil_stage *stage, bool is_f32) {
  fputs("vector a", text);
  for (int k = 0; k < GP_STENCIL_TEMPORARIES; k++) {
    fprintf(text, ", kept%d", k);
  }
  fputs("; ", text);
  if (stage->star.op_count > 0) {
    write_star(text, &stage->star, stage->ops, is_f32);
  }
  for (int i = (int)stage->star.op_count; i < stage->op_count; i++) {
    write_op(text, &stage->ops[i], i, is_f32);
  }
}

static void write_operand(FILE *text, gp_operand operand, int origin) {
  const char letters[] = {
      [GP_OPERAND_INPUT] = 't', [GP_OPERAND_CONSTANT] = 'k', [GP_OPERAND_SCALAR] = 's'};
  fprintf(text, "%c%d", origin >= 0 ? 'v' : letters[GP_OPERAND_KIND(operand)],
          origin >= 0 ? origin : (int)GP_OPERAND_NUMBER(operand));
}

static bool is_number(const gp_program *program, gp_operand operand, bool is_f32) {
  if (GP_OPERAND_KIND(operand) != GP_OPERAND_CONSTANT) {
    return false;
  }
  const gp_scalar constant = program->constants[GP_OPERAND_NUMBER(operand)];
  return !isnan(is_f32 ? constant.f32 : constant.f64);
}

// Comparisons also leave their masks, m0, m1, ..., which spare a choice its own comparison.
static void write_instruction(FILE *text, const gp_program *program, int i, const int *origins,
                              bool is_f32) {
  const gp_instruction *step = &program->instructions[i];
  fprintf(text, "vector v%d; lane_mask m%d; { const vector ", i, i);
  for (int k = 0; k < 3; k++) {
    const int used = gp_is_operand_used(step, k) ? k : 0;
    fprintf(text, "%s%c = ", k > 0 ? ", " : "", 'a' + k);
    write_operand(text, step->operands[used], origins[used]);
  }
  if (comparisons[step->op] != NULL) {
    fprintf(text, "; m%d = %s(a, b)", i, comparisons[step->op]);
  }
  fprintf(text, "; v%d = ", i);
  if (step->op == GP_OP_WHERE && origins[0] >= 0 &&
      comparisons[program->instructions[origins[0]].op]) {
    fprintf(text, "choose(m%d, b, c)", origins[0]);
  } else if ((step->op == GP_OP_MIN || step->op == GP_OP_MAX) &&
             is_number(program, step->operands[0], is_f32)) {
    fputs(step->op == GP_OP_MIN ? "lesser(a, b)" : "greater(a, b)", text);
  } else if (comparisons[step->op] != NULL) {
    fprintf(text, "choose(m%d, splat(1), splat(0))", i);
  } else if (vector_expressions[step->op] != NULL) {
    fputs(vector_expressions[step->op], text);
  } else {
    fprintf(text, "({ const vector x_ = a, y_ = b; BY_LANE(x_, y_, %s); })",
            gp_inline_expression(step));
  }
  fputs("; } ", text);
  if (GP_OPERAND_KIND(step->result) == GP_OPERAND_OUTPUT) {
    fprintf(text, "vector r%d = v%d; ", program->input_count + (int)GP_OPERAND_NUMBER(step->result),
            i);
  }
}

// No sooner than they are needed, since registers are few.
static void load_operands(FILE *text, const gp_instruction *step, bool *is_loaded) {
  for (int k = 0; k < 3; k++) {
    const int input = (int)GP_OPERAND_NUMBER(step->operands[k]);
    if (GP_OPERAND_KIND(step->operands[k]) == GP_OPERAND_INPUT && !is_loaded[input]) {
      fprintf(text, "const vector t%d = TAP%d; ", input, input);
      is_loaded[input] = true;
    }
  }
}

gp_status gp_write_stage_body(FILE *text, const gp_stencil_stage *stage, bool is_f32) {
  if (stage->tape == NULL) {
    write_sums(text, stage, is_f32);
    return GP_OK;
  }
  const gp_program *program = &stage->tape->program;
  gp_origins *origins = gp_find_origins(program);
  if (origins == NULL) {
    return GP_ERROR_MEMORY;
  }
  bool is_loaded[MAX_STEPS] = {false};
  for (int i = 0; i < program->length; i++) {
    load_operands(text, &program->instructions[i], is_loaded);
    write_instruction(text, program, i, origins[i], is_f32);
  }
  free(origins);
  return GP_OK;
}
