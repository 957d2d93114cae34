// tanh in f32, within 3 ulp. libmvec's looks up tables, and takes half as long again.
#ifndef GP_TAPE_OPERATIONS_VECTOR_TANH_H
#define GP_TAPE_OPERATIONS_VECTOR_TANH_H

#include "portable/vector.h"
#include "tape/operations/operations.h"

#include <stdint.h>

// It is h / (h + 1), where h is (exp(2 |x|) - 1) / 2.
static gp_vector_f32 gp_vector_tanh_f32(gp_vector_f32 vector) {
  // Adding this rounds to an integer k, and leaves the exponent of 2^k / 2 in the low bits.
  const float shifter = 0x1.8p23F + 126;
  float lanes[GP_LANES_F32];
  gp_store_f32(lanes, vector);
#pragma omp simd
  for (int i = 0; i < GP_LANES_F32; i++) {
    const float x = lanes[i], size = 10 < fabsf(x) ? 10 : fabsf(x);
    const float shifted = gp_fmaf(size, 2.88539008F, shifter);
    const float rest = gp_fmaf(shifted - shifter, -0.346573590F, size), square = rest * rest;
    // A least-squares fit of h, where `rest` lies.
    const float low = gp_fmaf(rest, 0.666661625F, 1),
                middle = gp_fmaf(rest, 0.133869245F, 0.333330813F);
    const float series = gp_fmaf(square, gp_fmaf(square, 0.0446118899F, middle), low);
    uint32_t bits;
    float half_power;
    memcpy(&bits, &shifted, sizeof bits);
    bits <<= 23;
    memcpy(&half_power, &bits, sizeof bits);
    const float h = gp_fmaf(2 * half_power, gp_fmaf(square, series, rest), half_power - 0.5F);
    lanes[i] = copysignf(h / (h + 1), x);
  }
  return gp_load_f32(lanes);
}

#endif
