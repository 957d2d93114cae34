// Source for the host. Each stretch of simple instructions becomes one loop over a block, in which
// values stay in the processor's registers. If only libmvec's functions lie between those, one loop
// takes a few points at a time through them all, so that memory is never idle.
#include "tape/generate/generate.h"

#include "base/alloc.h"
#include "tape/operations/exact_points.h"
#include "tape/run/block.h"

#include <stdlib.h>
#include <string.h>

// A family's instruction costs the compiler, and saves, about as much as this many simple ones.
enum { FAMILY_STEPS = 6 };
enum { MOST_SPARES = 12 };  // Blocks on the stack. See write_diversion.
enum { LONGEST_LOOP = 64 }; // Longer programs wait little for memory, and would compile slowly.

static const char *const real_expressions[GP_OP_FAMILY] = {
#define UNARY(name, expression) [GP_OP_##name] = #expression,
#define BINARY UNARY
#define TERNARY UNARY
#define LIBRARY_UNARY(name, function)
#define LIBRARY_BINARY(name, function)
#include "tape/operations/real_operations.inc"
};

static const char *const integer_expressions[GP_OP_FAMILY] = {
#define INTEGER(name, expression) [GP_OP_##name] = #expression,
#include "tape/operations/integer_operations.inc"
};

static const char *const type_names[GP_DTYPE_COUNT] = {"float", "double", "int", "gp_index",
                                                       "unsigned char"};

typedef struct writer {
  const gp_program *program;
  const gp_family_source *family;
  FILE *text;
  gp_origins *origins;
  int *last_uses; // For each instruction, the last that reads its result.
  int first, end; // The stretch being written.
  bool is_one_loop;
} writer;

const char *gp_inline_expression(const gp_instruction *step) {
  return step->op >= GP_OP_FAMILY         ? NULL
         : step->op == GP_OP_CONVERT      ? "a"
         : step->dtype != step->from      ? NULL
         : step->op == GP_OP_MOD          ? NULL
         : gp_dtype_is_float(step->dtype) ? real_expressions[step->op]
                                          : integer_expressions[step->op];
}

// An expression that suits only the usual values, or NULL. See generated.h.
static const char *quick_form_of(const writer *at, int i) {
#define CASTS(range, whole)                                                                        \
  { "GP_QUICK_CAST(a, " range ", 0, " whole ")", "GP_QUICK_CAST(a, " range ", 1, " whole ")" }
  static const char *const casts[GP_DTYPE_COUNT][2] = {[GP_I32] = CASTS("0, 0x1p31F", "a"),
                                                       [GP_I64] =
                                                           CASTS("0, 0x1p51F", "gp_quick_i64(a)"),
                                                       [GP_U8] = CASTS("127.5F, 128.5F", "(int)a")};
#undef CASTS
  const gp_instruction *step = &at->program->instructions[i];
  if (!gp_dtype_is_float(step->from) || at->program->length == 1) { // That has no blocks.
    return NULL;
  }
  if (step->op == GP_OP_CAST || step->op == GP_OP_CAST_EXACT) {
    return casts[step->dtype][step->op == GP_OP_CAST_EXACT];
  }
  const bool has_fma = !GP_BEST(gp_block_cpu)->splits_fma;
  return step->op == GP_OP_MOD && has_fma ? "GP_QUICK_MODULO(a, b)" : NULL;
}

// False if the instruction is left to the interpreter.
static bool find_expression(const writer *at, int i, char text[GP_EXPRESSION_SIZE]) {
  const gp_instruction *step = &at->program->instructions[i];
  if (at->family != NULL && at->family->write(at->family->data, step, text)) {
    return true;
  }
  const char *expression = gp_inline_expression(step);
  expression = expression != NULL ? expression : quick_form_of(at, i);
  snprintf(text, GP_EXPRESSION_SIZE, "%s", expression != NULL ? expression : "");
  return expression != NULL;
}

static bool is_simple(const writer *at, int i) {
  char unused[GP_EXPRESSION_SIZE];
  return find_expression(at, i, unused);
}

static bool suits_one_loop(const writer *at) {
  int calls = 0;
  bool suits = at->family == NULL && at->program->length <= LONGEST_LOOP;
  for (int i = 0; suits && i < at->program->length; i++) {
    const gp_instruction *step = &at->program->instructions[i];
    const bool is_call = step->op >= GP_OP_CBRT && step->op < GP_OP_ADD &&
                         !gp_has_exact_points(step->op) && !(step->uniform & 1) &&
                         GP_BEST(gp_block_cpu)->vector_functions[step->dtype][step->op] != NULL;
    calls += is_call;
    suits = is_call || gp_inline_expression(step) != NULL;
  }
  return suits && calls > 0;
}

// Whether instruction `i` would store elements of one size over those of another that the stretch
// loads, and so spoil other points.
static bool overwrites_loaded(const writer *at, int i) {
  const gp_instruction *steps = at->program->instructions;
  for (int earlier = at->first; earlier < i; earlier++) {
    for (int k = 0; k < 3; k++) {
      if (steps[earlier].operands[k] == steps[i].result && at->origins[earlier][k] >= 0 &&
          at->origins[earlier][k] < at->first &&
          gp_dtype_size(steps[earlier].from) != gp_dtype_size(steps[i].dtype)) {
        return true;
      }
    }
  }
  return false;
}

static bool is_stored(const writer *at, int i) {
  return GP_OPERAND_KIND(at->program->instructions[i].result) == GP_OPERAND_OUTPUT ||
         at->last_uses[i] >= at->end;
}

static bool has_quick_forms(const writer *at) {
  bool has_some = false;
  for (int i = at->first; i < at->end; i++) {
    has_some |= quick_form_of(at, i) != NULL;
  }
  return has_some;
}

static int count_stored(const writer *at) {
  int count = 0;
  for (int i = at->first; i < at->end; i++) {
    count += is_stored(at, i);
  }
  return count;
}

static void find_stretch(writer *at) {
  const bool simple = is_simple(at, at->first);
  at->end = at->first;
  for (int weight = 0; weight < GP_LOOP_WEIGHT && at->end < at->program->length; at->end++) {
    if (is_simple(at, at->end) != simple || (simple && overwrites_loaded(at, at->end))) {
      break;
    }
    const gp_instruction *step = &at->program->instructions[at->end];
    weight = simple && step->op >= GP_OP_FAMILY ? at->family->weigh(step, weight) : weight + 1;
  }
  while (has_quick_forms(at) && count_stored(at) > MOST_SPARES) {
    at->end--;
  }
}

static void write_address(const writer *at, gp_operand operand, bool is_result) {
  const unsigned number = GP_OPERAND_NUMBER(operand);
  switch (GP_OPERAND_KIND(operand)) {
  case GP_OPERAND_REGISTER:
    fprintf(at->text, "(frame->registers + %u * frame->register_bytes);\n", number);
    break;
  case GP_OPERAND_INPUT:
    fprintf(at->text, "frame->ends[%u] + first;\n",
            number + (is_result ? (unsigned)at->program->input_count : 0));
    break;
  default:
    fprintf(at->text, "(frame->%s + %u);\n",
            GP_OPERAND_KIND(operand) == GP_OPERAND_SCALAR ? "scalars" : "constants", number);
  }
}

// Whatever doesn't change in the loop is read before it, where no store can be in the way.
static void write_declarations(const writer *at, int i) {
  const gp_instruction *step = &at->program->instructions[i];
  const char *from = type_names[step->from], *to = type_names[step->dtype];
  for (int k = 0; k < 3; k++) {
    if (gp_is_operand_used(step, k) && at->origins[i][k] < at->first) {
      const bool is_uniform = step->uniform >> k & 1;
      fprintf(at->text, "  const %s %s%c%d = %s(const %s *)", from, is_uniform ? "" : "*", 'a' + k,
              i, is_uniform ? "*" : "", from);
      write_address(at, step->operands[k], false);
    }
  }
  if (step->op >= GP_OP_FAMILY) {
    at->family->declare(at->family->data, step, at->text);
  }
  if (is_stored(at, i)) {
    fprintf(at->text, "  %s *to%d = (%s *)", to, i, to);
    write_address(at, step->result, true);
  }
}

static void write_step(const writer *at, int i) {
  const gp_instruction *step = &at->program->instructions[i];
  fprintf(at->text, "    %s v%d; {", type_names[step->dtype], i);
  for (int k = 0; k < 3; k++) {
    fprintf(at->text, " const %s %c = ", type_names[step->from], 'a' + k);
    if (!gp_is_operand_used(step, k)) {
      fputs("0;", at->text);
    } else if (at->origins[i][k] >= at->first) {
      fprintf(at->text, "v%d;", at->origins[i][k]);
    } else {
      fprintf(at->text, "%c%d%s;", 'a' + k, i, step->uniform >> k & 1 ? "" : "[i]");
    }
  }
  char expression[GP_EXPRESSION_SIZE];
  find_expression(at, i, expression);
  fprintf(at->text, " v%d = (%s)(%s); }\n", i, type_names[step->dtype], expression);
}

// A block with a hard value goes to the interpreter, which needs what the loop has loaded. So a
// result that would go over any of that waits in a spare block. Gives whether this one might.
static bool write_diversion(const writer *at, int stored) {
  const gp_instruction *steps = at->program->instructions;
  const gp_operand result = steps[stored].result;
  const bool is_output = GP_OPERAND_KIND(result) == GP_OPERAND_OUTPUT;
  bool may_wait = false;
  for (int i = at->first; i < at->end; i++) {
    for (int k = 0; k < 3; k++) {
      const gp_operand loaded = steps[i].operands[k];
      if (at->origins[i][k] >= at->first ||
          !(is_output ? GP_OPERAND_KIND(loaded) == GP_OPERAND_INPUT : loaded == result)) {
        continue;
      }
      if (!may_wait) {
        fprintf(at->text, "  _Alignas(64) %s spare%d[%d], *const home%d = to%d;\n",
                type_names[steps[stored].dtype], stored, GP_MAX_BLOCK, stored, stored);
      }
      fprintf(at->text, "  if ((const void *)home%d == %c%d) to%d = spare%d;\n", stored, 'a' + k, i,
              stored, stored);
      may_wait = true;
    }
  }
  return may_wait;
}

static void write_loop(const writer *at) {
  fprintf(at->text, "static %s void from_%d(const gp_block_frame *frame, int first, int count) {\n",
          at->is_one_loop ? "inline __attribute__((always_inline))" : "GP_NOINLINE", at->first);
  for (int i = at->first; i < at->end; i++) {
    write_declarations(at, i);
  }
  const bool is_quick = has_quick_forms(at);
  bool may_wait[GP_LOOP_WEIGHT] = {false};
  for (int i = at->first; i < at->end; i++) {
    may_wait[i - at->first] = is_quick && is_stored(at, i) && write_diversion(at, i);
  }
  fputs(is_quick ? "  int hard4 = 0; gp_index hard8 = 0;\n#pragma omp simd reduction(|:hard4,hard8)"
                 : "#pragma omp simd",
        at->text);
  fprintf(at->text, "\n  for (int i = 0; i < (count & -%d); i++) {\n",
          at->is_one_loop ? 1 : GP_BLOCK_UNIT);
  for (int i = at->first; i < at->end; i++) {
    write_step(at, i);
  }
  for (int i = at->first; i < at->end; i++) {
    if (is_stored(at, i)) {
      fprintf(at->text, "    to%d[i] = v%d;\n", i, i);
    }
  }
  fputs("  }\n", at->text);
  if (is_quick) {
    fprintf(at->text, "  if (hard4 | hard8) { frame->interpret(frame, %d, %d, count); return; }\n",
            at->first, at->end);
  }
  for (int i = at->first; i < at->end; i++) {
    if (may_wait[i - at->first]) {
      fprintf(at->text,
              "  if (to%d != home%d) __builtin_memcpy(home%d, to%d, count * sizeof *to%d);\n", i, i,
              i, i, i);
    }
  }
  fputs("}\n", at->text);
}

static void write_call(const writer *at, int i) {
  const gp_instruction *step = &at->program->instructions[i];
  const char *type = type_names[step->dtype];
  fprintf(at->text, "    { const %s *from = (const %s *)", type, type);
  write_address(at, step->operands[0], false);
  fprintf(at->text, "    %s *to = (%s *)", type, type);
  write_address(at, step->result, true);
  fprintf(at->text, "    GP_CALL_LIBRARY(%s, call%d, to, from, STEP) }\n", type, i);
}

static void write_one_loop(writer at) {
  const int length = at.program->length;
  size_t size = sizeof(double);
  for (int i = 0; i < length; i++) {
    const gp_instruction *step = &at.program->instructions[i];
    if (!is_simple(&at, i)) {
      size = step->dtype == GP_F32 ? sizeof(float) : size;
      fprintf(at.text, "  void (*const call%d)(void) = frame->vector_functions[%d][%d];\n", i,
              step->dtype, step->op);
    }
  }
  fprintf(at.text, "  GP_FOR_EACH_VECTOR(%zu, %d, %d) {\n", size, at.program->register_count,
          at.program->input_count + at.program->output_count);
  for (at.first = 0; at.first < length; at.first = at.end) {
    find_stretch(&at);
    if (is_simple(&at, at.first)) {
      fprintf(at.text, "    from_%d(frame, first, STEP);\n", at.first);
    }
    for (int i = at.first; i < at.end && !is_simple(&at, i); i++) {
      write_call(&at, i);
    }
  }
  fputs("  }\n", at.text);
}

static void write_stretches(writer at) {
  const int length = at.program->length;
  for (at.first = 0; at.first < length; at.first = at.end) {
    find_stretch(&at);
    if (is_simple(&at, at.first)) {
      write_loop(&at);
    }
  }
  fputs("static void run(const gp_block_frame *frame, int count) {\n", at.text);
  if (at.family != NULL) {
    fprintf(at.text,
            "  if (!suits(frame, count)) {\n"
            "    frame->interpret(frame, 0, %d, count);\n    return;\n  }\n",
            length);
  }
  if (at.is_one_loop) {
    write_one_loop(at);
  }
  for (at.first = 0; at.first < length && !at.is_one_loop; at.first = at.end) {
    find_stretch(&at);
    if (is_simple(&at, at.first)) {
      fprintf(at.text, "  from_%d(frame, 0, count);\n", at.first);
    } else {
      fprintf(at.text, "  frame->interpret(frame, %d, %d, count);\n", at.first, at.end);
    }
  }
  fprintf(at.text,
          "}\n__attribute__((visibility(\"default\"))) const gp_generated_block gp_entry = {run, "
          "%d};\n",
          at.is_one_loop);
}

void gp_write_host_prelude(FILE *text) {
  fputs(GP_BEST(gp_block_cpu)->splits_fma ? "#define GP_SPLIT_FMA\n" : "", text);
  fputs("#define GP_TUNED\n#include \"tape/generate/generated.h\"\n", text);
}

static gp_status write_source(FILE *text, const void *data) {
  writer at = *(const writer *)data;
  at.text = text;
  at.origins = gp_find_origins(at.program);
  const gp_status status =
      at.origins != NULL ? GP_ALLOC(at.last_uses, at.program->length) : GP_ERROR_MEMORY;
  if (status == GP_OK) {
    for (int i = 0; i < 3 * at.program->length; i++) {
      if (at.origins[i / 3][i % 3] >= 0) {
        at.last_uses[at.origins[i / 3][i % 3]] = i / 3;
      }
    }
    gp_write_host_prelude(text);
    if (at.family != NULL) {
      at.family->write_prelude(at.family->data, text);
    }
    at.is_one_loop = suits_one_loop(&at);
    write_stretches(at);
  }
  free(at.origins);
  free(at.last_uses);
  return status;
}

const void *gp_generate_block(const gp_context *context, gp_device *device, gp_hot *hot,
                              const gp_program *program, int64_t points,
                              const gp_family_source *family) {
  const writer at = {.program = program, .family = family};
  const gp_kernel interpreter = {.name = "a tape", .module = family != NULL ? family->files : NULL};
  int64_t steps = program->length - 1; // A lone instruction is one loop already.
  for (int i = 0; family != NULL && i < program->length; i++) {
    steps += program->instructions[i].op >= GP_OP_FAMILY ? FAMILY_STEPS - 1 : 0;
  }
  return gp_hot_entry(context, device, hot,
                      &(gp_hot_work){points, steps, write_source, &at, &interpreter, false});
}
