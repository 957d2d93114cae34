// How a transform of one line is made from an FFT.
#ifndef GP_TRANSFORM_RECIPE_H
#define GP_TRANSFORM_RECIPE_H

#include "transform/fft.h"

// The terms of a mix, on a device. With no buffer, the mix copies.
typedef struct gp_terms {
  gp_buffer *buffer;
  int64_t count;
} gp_terms;

// A value type that holds a reference to each buffer. All zeros is a freed one.
typedef struct gp_recipe {
  gp_device *device;
  gp_fft fft; // Of one line.
  gp_terms pack, unpack;
  gp_buffer *turns; // Or NULL. As in gp_host_pass.
  int64_t length;   // Of the real lines that the terms are for.
} gp_recipe;

// y[k] = 2 sum of x[j] cos(2 pi (j + input_shift / 2) (k + output_shift / 2) / period), or the same
// with sines. A term whose j + input_shift / 2 is 0 or half of the period counts half. These are
// the 16 cosine and sine transforms. Exchanging the shifts gives the inverse, times the period.
typedef struct gp_wave {
  bool is_sine;
  int input_shift, output_shift; // 0, 1 or 2.
  int64_t period;                // Within 2 of twice the length.
} gp_wave;

// Each starts from a recipe with just its device and `fft.real`.
gp_status gp_recipe_of_fft(gp_context *context, gp_fft_kind kind, int64_t length,
                           gp_recipe *recipe);
gp_status gp_recipe_of_wave(gp_context *context, gp_wave wave, int64_t length, gp_recipe *recipe);
// y[k] = sum of x[j] (cos + sin)(2 pi j k / length), which is its own inverse, times the length.
gp_status gp_recipe_of_hartley(gp_context *context, int64_t length, gp_recipe *recipe);

void gp_recipe_release(gp_recipe *recipe);

#endif
