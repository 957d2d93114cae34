// A decoded kernel, and the state of a warp that runs it.
#ifndef STANDIN_PTX_MACHINE_H
#define STANDIN_PTX_MACHINE_H

#include "ptx.h"

enum { LANES = 32, MAX_OPERANDS = 6 };

// A register, in each lane. Bits above its type's mean nothing. Numbers that are written in an
// instruction get registers too.
typedef uint64_t ptx_register[LANES];

// The first registers.
enum {
  PTX_THREAD = 0, // These four have x, y and z.
  PTX_BLOCK_SIZE = 3,
  PTX_BLOCK = 6,
  PTX_GRID_SIZE = 9,
  PTX_LANE = 12,
  PTX_DYNAMIC_SHARED, // Where the launch's shared memory starts.
  PTX_CARRY,
  PTX_SINK, // Takes unwanted results.
  PTX_ZERO,
  PTX_FIRST_FREE,
};

// Addresses in the shared and local spaces are offsets, and the others are the host's. A function's
// parameters are local, and the kernel's appear in that space from PTX_PARAMETERS on.
typedef enum ptx_space { PTX_GLOBAL, PTX_SHARED, PTX_LOCAL } ptx_space;

enum { PTX_PARAMETERS = 1 << 28 };

typedef struct ptx_type {
  char kind; // b, u, s, f or p.
  int bits;
} ptx_type;

typedef enum ptx_flow {
  PTX_NEXT,
  PTX_JUMP,
  PTX_RETURN,
  PTX_EXIT,
  PTX_BARRIER,
  PTX_SHUFFLE
} ptx_flow;

typedef struct ptx_warp ptx_warp;
typedef struct ptx_instruction ptx_instruction;
typedef void ptx_operation(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes);

struct ptx_instruction {
  ptx_operation *run; // May be NULL if the flow isn't PTX_NEXT.
  ptx_flow flow;
  int guard; // The register of its predicate, or -1.
  bool is_guard_negated, is_counted;
  bool saturates, flushes_to_zero, sets_carry, rounds_to_integer;
  int rounding; // As fenv.h has it.
  ptx_type type, source_type;
  ptx_space space;
  int width;                  // Of a vector.
  int operands[MAX_OPERANDS]; // Registers in their written order, but an address comes first.
  int operand_count;
  int64_t offset; // Of an address. Or a jump's target.
};

typedef struct ptx_constant {
  int number; // Of its register.
  uint64_t value;
} ptx_constant;

struct ptx_kernel {
  ptx_instruction *instructions;
  int64_t instruction_count;
  int entry;
  int register_count;
  ptx_constant *constants;
  int64_t constant_count;
  int shared_bytes, local_bytes;
  void **variables; // The module's, which it owns.
  int64_t variable_count;
};

// What the warps of a block share.
typedef struct ptx_block {
  const ptx_kernel *kernel;
  char *shared;
  const char *args;
  size_t shared_bytes, args_size;
  const char *fault;
  int64_t global_bytes;
} ptx_block;

struct ptx_warp {
  ptx_block *block;
  ptx_register *registers;
  char *local;       // Each lane's, one after another.
  int places[LANES]; // The next instruction of each lane that isn't running.
  uint32_t live, at_barrier, at_shuffle;
};

#define PTX_EACH_LANE(lane, lanes)                                                                 \
  for (uint32_t left = (lanes), lane; left != 0 && (lane = (uint32_t)__builtin_ctz(left), 1);      \
       left &= left - 1)

static inline uint64_t *ptx_operand(const ptx_warp *warp, const ptx_instruction *step, int k) {
  return warp->registers[step->operands[k]];
}

// The integer that a register's bits stand for.
static inline __int128 ptx_integer(ptx_type type, uint64_t bits) {
  const uint64_t sign = type.kind == 's' ? UINT64_C(1) << (type.bits - 1) : 0;
  return (__int128)((bits & UINT64_MAX >> (64 - type.bits)) ^ sign) - sign;
}

// By a mnemonic without its types and common modifiers, such as "mul.wide". NULL if it is unknown.
ptx_operation *ptx_find_arithmetic(const char *name, ptx_type type);
ptx_operation *ptx_find_movement(const char *name);

#endif
