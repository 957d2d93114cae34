// A transform of all the lines along one axis of an array, and the two ways to run it.
#ifndef GP_TRANSFORM_PASS_H
#define GP_TRANSFORM_PASS_H

#include "platform/isa.h"
#include "transform/fft.h"
#include "transform/mix_kernels.h"

// `pack.to` and `unpack.from` are the FFT's sides, whose places are left to whoever runs the pass.
typedef struct gp_pass {
  gp_fft fft; // Of one line.
  gp_line_grid grid;
  gp_mix pack, unpack;
} gp_pass;

// Whether a mix changes nothing, so that the FFT may use the array itself.
static inline bool gp_mix_is_copy(const gp_mix *mix) {
  return mix->terms == NULL && mix->scale == 1 && mix->hermitian_length == 0 &&
         mix->to.reals == mix->from.reals;
}

// A CPU thread takes a batch of neighbouring lines through all three steps, within its cache.
typedef struct gp_host_pass {
  gp_pass pass;
  int batch;
  gp_index pitch; // Between the lines in the scratch, in real numbers.
  char *scratch;  // Two batches for each thread.
  int threads;    // At most.
  // Or NULL. With these, a real line takes a complex FFT of half its length. They are the factors
  // of the odd elements' spectrum, up to the middle: first the real part of each, twice, and then
  // minus and plus the imaginary part of each.
  const void *turns;
} gp_host_pass;

// The numbers in each of those two lists.
static inline int gp_turn_reals(const gp_fft *fft) {
  return 2 * (fft->length / 4 + 1);
}

GP_DECLARE_PER_ISA(gp_kernel, gp_transform_cpu);

#endif
