// Runs a program on the CPU, an instruction at a time over a block of points that fits the cache.
// A point's result doesn't depend on its place in a block, or on the size of the block.
//
// Each thread of a host kernel makes a runner of its own:
//
//   gp_block_runner runner = {.program = args->program, .scalars = args->scalars};
//   GP_TRY(gp_block_runner_acquire(&runner));
//   gp_block_run(&runner, inputs, outputs, count); // As often as needed.
//   gp_block_runner_release(&runner);
#ifndef GP_TAPE_RUN_BLOCK_H
#define GP_TAPE_RUN_BLOCK_H

#include "platform/isa.h"
#include "tape/compile/graph.h"

enum {
  GP_BLOCK_UNIT = 16, // Counts that are multiples of this need no padded pass for the rest.
  GP_MAX_BLOCK = 512,
};

typedef struct gp_block_runner {
  // May be changed between runs to one with no more registers, inputs or outputs: a shortened one.
  gp_program program;
  const gp_scalar *scalars;
  const gp_family_op *family_ops;
  void *family_data;
  int block_size; // A multiple of GP_BLOCK_UNIT. Leave it 0 for what suits the cache.
  int fault;      // A gp_fault, which stays set.
  void *memory;   // gp_block_runner_bytes of it, aligned to 64.
} gp_block_runner;

// Sets `block_size` if it is 0, and gives the size of `memory`, for those who provide their own.
size_t gp_block_runner_bytes(gp_block_runner *runner);
gp_status gp_block_runner_acquire(gp_block_runner *runner);
void gp_block_runner_release(gp_block_runner *runner);

typedef struct gp_block_interpreter {
  void (*run)(gp_block_runner *runner, const void *const *inputs, void *const *outputs,
              int64_t count);
  bool splits_fma;                              // Whether it rounds a multiply-add twice.
  void (*const *const *vector_functions)(void); // As in gp_block_frame.
} gp_block_interpreter;

GP_DECLARE_PER_ISA(gp_block_interpreter, gp_block_cpu);

// Computes any number of points, block by block. Each pointer is to `count` consecutive elements
// of that input's or output's dtype, with no need for alignment or padding. No output may overlap
// an input, except that one may be the same elements as an input that is not read after it is
// written, as holds for a program's only output.
static inline void gp_block_run(gp_block_runner *runner, const void *const *inputs,
                                void *const *outputs, int64_t count) {
  GP_BEST(gp_block_cpu)->run(runner, inputs, outputs, count);
}

#endif
