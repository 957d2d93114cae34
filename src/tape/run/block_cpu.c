// The block interpreter. Each operation is a small loop that the compiler vectorises from the
// operation's one definition.
#if !defined(__FMA__) && !defined(__aarch64__)
#define GP_SPLIT_FMA
#endif

#include "base/integer.h"
#include "tape/generate/generated.h"
#include "tape/operations/operations.h"
#include "tape/operations/vector_math.h"
#include "tape/operations/vector_tanh.h"
#include "tape/run/block_memory.h"

#ifdef GP_SPLIT_FMA
enum { SPLITS_FMA = true };
#else
enum { SPLITS_FMA = false };
#endif
enum { MODULO_BATCH = 256, LONGEST_LOOP = 1 << 16 };

// A uniform operand points at one gp_scalar. `result` may be one of the operands.
typedef void block_loop(void *result, const void *as, const void *bs, const void *cs, int count);

// By operation, and by the instruction's `uniform` bits.
typedef block_loop *const loop_table[GP_OP_FAMILY][8];

#define DEFINE_LOOP(name, result_type, type, uniform, expression)                                  \
  static void name(void *result, const void *as, const void *bs, const void *cs, int count) {      \
    const type first_a = *(const type *)as, first_b = *(const type *)bs;                           \
    const type first_c = *(const type *)cs;                                                        \
    for (int64_t unit = 0; unit < count; unit += GP_BLOCK_UNIT) {                                  \
      _Pragma("omp simd") for (int lane = 0; lane < GP_BLOCK_UNIT; lane++) {                       \
        const type a = (uniform)&1 ? first_a : ((const type *)as)[unit + lane];                    \
        const type b = (uniform)&2 ? first_b : ((const type *)bs)[unit + lane];                    \
        const type c = (uniform)&4 ? first_c : ((const type *)cs)[unit + lane];                    \
        (void)b, (void)c;                                                                          \
        ((result_type *)result)[unit + lane] = (result_type)(expression);                          \
      }                                                                                            \
    }                                                                                              \
  }

// Registers change type from one instruction to the next.
typedef float __attribute__((may_alias)) type_f32;
typedef double __attribute__((may_alias)) type_f64;
typedef int32_t __attribute__((may_alias)) type_i32;
typedef int64_t __attribute__((may_alias)) type_i64;
typedef uint8_t type_u8;

#define TYPED(name) name##_f32
#define MATH(name) name##f
#include "tape/run/block_real.inc"

#define TYPED(name) name##_f64
#define MATH(name) name
#include "tape/run/block_real.inc"

#define TYPED(name) name##_i32
#include "tape/run/block_integer.inc"

#define TYPED(name) name##_i64
#include "tape/run/block_integer.inc"

#define TYPED(name) name##_u8
#include "tape/run/block_integer.inc"

static loop_table *const loops[GP_DTYPE_COUNT] = {&loops_f32, &loops_f64, &loops_i32, &loops_i64,
                                                  &loops_u8};

#define DEFINE_CONVERSIONS(to)                                                                     \
  DEFINE_LOOP(to##_from_f32, type_##to, type_f32, 6, a)                                            \
  DEFINE_LOOP(to##_from_f64, type_##to, type_f64, 6, a)                                            \
  DEFINE_LOOP(to##_from_i32, type_##to, type_i32, 6, a)                                            \
  DEFINE_LOOP(to##_from_i64, type_##to, type_i64, 6, a)                                            \
  DEFINE_LOOP(to##_from_u8, type_##to, type_u8, 6, a)                                              \
  static block_loop *const to##_from[GP_DTYPE_COUNT] = {                                           \
      to##_from_f32, to##_from_f64, to##_from_i32, to##_from_i64, to##_from_u8};
DEFINE_CONVERSIONS(f32)
DEFINE_CONVERSIONS(f64)
DEFINE_CONVERSIONS(i32)
DEFINE_CONVERSIONS(i64)
DEFINE_CONVERSIONS(u8)

static block_loop *const *const conversions[GP_DTYPE_COUNT] = {f32_from, f64_from, i32_from,
                                                               i64_from, u8_from};

#include "tape/run/block_quick.inc"

// For the operations that can fault, and the shifts.
static void run_one_by_one(gp_block_runner *runner, const gp_instruction *instruction, void *result,
                           const void *const *operands, int count) {
  const int op = instruction->op, dtype = instruction->dtype, from = instruction->from;
  int fault = runner->fault;
  for (int i = 0; i < count; i++) {
    const gp_scalar a = gp_load_scalar(operands[0], i, from);
    gp_scalar value;
    if (dtype != from) {
      value = gp_cast(op, dtype, from, a, &fault);
    } else {
      const gp_index b = gp_load_integer(operands[1], i, (gp_dtype)from);
      value.integer = gp_operate_integer(op, dtype, a.integer, b, 0, &fault);
    }
    gp_store_scalar(result, i, dtype, value);
  }
  runner->fault = fault;
}

static inline block_loop *loop_of(const gp_instruction *instruction) {
  return instruction->op < GP_OP_FAMILY
             ? (*loops[instruction->dtype])[instruction->op][instruction->uniform]
             : NULL;
}

static void repeat_uniforms(const gp_block_runner *runner, const gp_instruction *instruction,
                            const void **operands, int count) {
  for (int k = 0; k < 3; k++) {
    if (instruction->uniform >> k & 1) {
      void *spare = (gp_scalar *)runner->memory + (size_t)k * (size_t)runner->block_size;
      (*loops[instruction->from])[GP_OP_COPY][1](spare, operands[k], operands[k], operands[k],
                                                 count);
      operands[k] = spare;
    }
  }
}

// For an instruction that has no loop of its own.
__attribute__((noinline)) static void run_general(gp_block_runner *runner,
                                                  const gp_instruction *instruction, void *result,
                                                  const void *a, const void *b, const void *c,
                                                  int count) {
  if (instruction->uniform == 2 && run_by_uniform(instruction, result, a, b, count)) {
    return;
  }
  const void *operands[3] = {a, b, c};
  repeat_uniforms(runner, instruction, operands, count);
  if (instruction->op >= GP_OP_FAMILY) {
    runner->family_ops[instruction->op - GP_OP_FAMILY].run_block(runner->family_data, instruction,
                                                                 result, operands, count);
    return;
  }
  block_loop *loop = instruction->op == GP_OP_CONVERT
                         ? conversions[instruction->dtype][instruction->from]
                         : (*loops[instruction->dtype])[instruction->op][0];
  if (loop != NULL) {
    loop(result, operands[0], operands[1], operands[2], count);
  } else if (!run_quickly(instruction, result, operands, count)) {
    run_one_by_one(runner, instruction, result, operands, count);
  }
}

// Finds operands with no branch on their kind, which a long program would mispredict.
typedef struct address_book {
  const char *bases[4];
  size_t steps[4];
} address_book;

static inline void *address_of(const char *const *bases, const size_t *steps, gp_operand operand) {
  const unsigned kind = GP_OPERAND_KIND(operand);
  const char *place = bases[kind] + GP_OPERAND_NUMBER(operand) * steps[kind];
  void *pointer;
  memcpy(&pointer, place, sizeof pointer);
  __asm__("" : "+r"(pointer)); // Keeps the load unconditional, so that the choice is a move.
  return kind == GP_OPERAND_INPUT ? pointer : (void *)place;
}

static void run_instructions(gp_block_runner *runner, const address_book *book, int first, int last,
                             int count) {
  const gp_instruction *instruction = runner->program.instructions + first;
  const gp_instruction *end = runner->program.instructions + last;
  const char *const result_bases[] = {book->bases[GP_OPERAND_REGISTER],
                                      book->bases[GP_OPERAND_INPUT] +
                                          (size_t)runner->program.input_count * sizeof(void *)};
  for (; instruction < end; instruction++) {
    void *result = address_of(result_bases, book->steps, instruction->result);
    const void *a = address_of(book->bases, book->steps, instruction->operands[0]);
    const void *b = address_of(book->bases, book->steps, instruction->operands[1]);
    const void *c = address_of(book->bases, book->steps, instruction->operands[2]);
    block_loop *loop = loop_of(instruction);
    if (loop != NULL) {
      loop(result, a, b, c, count);
    } else {
      run_general(runner, instruction, result, a, b, c, count);
    }
  }
}

typedef struct generated_call {
  gp_block_frame frame;
  gp_block_runner *runner;
  const address_book *book;
} generated_call;

static void interpret_for_generated(const gp_block_frame *frame, int first, int end, int count) {
  const generated_call *call = (const generated_call *)frame;
  run_instructions(call->runner, call->book, first, end, count);
}

// A program that only makes a mask needn't hold it as floats first.
static bool is_comparison(const gp_program *program) {
  const gp_instruction *test = program->instructions, *narrowing = test + 1;
  return program->length == 2 && program->output_count == 1 && test->op >= GP_OP_LT &&
         test->op <= GP_OP_NE && gp_dtype_is_float(test->dtype) && narrowing->op == GP_OP_CONVERT &&
         narrowing->dtype == GP_U8 && narrowing->operands[0] == test->result;
}

static bool run_if_comparison(const gp_block_runner *runner, const address_book *book, int count) {
  const gp_program *program = &runner->program;
  const gp_instruction *test = program->instructions;
  if (count < COMPARED_RUN || !is_comparison(program)) {
    return false;
  }
  const void *operands[3] = {address_of(book->bases, book->steps, test->operands[0]),
                             address_of(book->bases, book->steps, test->operands[1])};
  repeat_uniforms(runner, test, operands, COMPARED_RUN);
  uint8_t *const *ends = (uint8_t *const *)book->bases[GP_OPERAND_INPUT];
  compare_into_bytes(test, ends[program->input_count], operands, count);
  return true;
}

static void (*const *const vector_functions[])(void) = {
    [GP_F32] = vector_functions_f32, [GP_F64] = vector_functions_f64};

static void run_program(gp_block_runner *runner, const address_book *book, int count) {
  if (run_if_comparison(runner, book, count)) {
    return;
  }
  const gp_generated_block *generated = runner->program.generated;
  if (generated == NULL) {
    run_instructions(runner, book, 0, runner->program.length, count);
    return;
  }
  const generated_call call = {
      {(char *)book->bases[GP_OPERAND_REGISTER], book->steps[GP_OPERAND_REGISTER],
       (void *const *)book->bases[GP_OPERAND_INPUT], (const gp_index *)runner->program.constants,
       (const gp_index *)runner->scalars, runner->family_data, interpret_for_generated,
       vector_functions},
      runner,
      book};
  generated->run(&call.frame, count);
}

// Runs the last `count` points, fewer than a unit, through the same vector code. The padding
// repeats the last point, so it can't fault where the real ones don't.
static void run_padded(gp_block_runner *runner, const address_book *book, char **ends, int count) {
  const gp_program *program = &runner->program;
  char *pads = (char *)runner->memory + gp_block_layout_of(runner).pads;
  for (int k = 0; k < program->input_count; k++) {
    char *pad = pads + (size_t)k * GP_PAD_BYTES;
    const int size = (int)gp_dtype_size(program->dtypes[k]);
    for (int i = 0; i < GP_BLOCK_UNIT; i++) {
      gp_store_bits(pad, i, size, gp_load_bits(ends[k], gp_min(i, count - 1), size));
    }
    ends[k] = pad;
  }
  for (int k = program->input_count; k < program->input_count + program->output_count; k++) {
    ends[k] = pads + (size_t)k * GP_PAD_BYTES;
  }
  run_program(runner, book, GP_BLOCK_UNIT);
}

static void run(gp_block_runner *runner, const void *const *inputs, void *const *outputs,
                int64_t count) {
  const gp_program *program = &runner->program;
  const gp_block_layout layout = gp_block_layout_of(runner);
  char *memory = runner->memory;
  char **ends = (char **)(memory + layout.pointers);
  const address_book book = {
      {memory + GP_SPARE_BLOCKS * layout.register_bytes, (const char *)ends,
       (const char *)program->constants, (const char *)runner->scalars},
      {layout.register_bytes, sizeof(void *), sizeof(gp_scalar), sizeof(gp_scalar)}};
  const unsigned char *output_dtypes = program->dtypes + program->input_count;
  // One loop from inputs to an output keeps nothing in a block.
  const gp_instruction *only = program->instructions;
  const bool needs_blocks =
      program->length == 1
          ? loop_of(only) == NULL && (only->op != GP_OP_CONVERT || only->uniform != 0)
          : !is_comparison(program);
  const gp_generated_block *generated = program->generated;
  const int longest = needs_blocks && !(generated != NULL && generated->is_one_loop)
                          ? runner->block_size
                          : LONGEST_LOOP;

  for (int64_t first = 0; first < count;) {
    for (int k = 0; k < program->input_count; k++) {
      ends[k] = (char *)inputs[k] + (size_t)first * gp_dtype_size(program->dtypes[k]);
    }
    const int size = (int)gp_min(longest, (count - first) & -GP_BLOCK_UNIT);
    if (size == 0) {
      run_padded(runner, &book, ends, (int)(count - first));
      for (int k = 0; k < program->output_count; k++) {
        const size_t element = gp_dtype_size(output_dtypes[k]);
        memcpy((char *)outputs[k] + (size_t)first * element, ends[program->input_count + k],
               (size_t)(count - first) * element);
      }
      return;
    }
    for (int k = 0; k < program->output_count; k++) {
      ends[program->input_count + k] =
          (char *)outputs[k] + (size_t)first * gp_dtype_size(output_dtypes[k]);
    }
    run_program(runner, &book, size);
    first += size;
  }
}

const gp_block_interpreter GP_ISA_NAME(gp_block_cpu) = {run, SPLITS_FMA, vector_functions};
