// What comparisons of vector.h's vectors give, as bits.
#ifndef GP_PORTABLE_LANES_H
#define GP_PORTABLE_LANES_H

#include "portable/vector.h"

#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef signed char gp_vector_bytes
    __attribute__((vector_size(GP_VECTOR_BYTES), aligned(1), may_alias));

// A bit for each byte, all of which are 0 or -1.
static inline uint64_t gp_byte_bits(gp_vector_bytes mask) {
#if defined(__AVX512F__)
  return _mm512_movepi8_mask((__m512i)mask);
#elif defined(__AVX2__)
  return (unsigned)_mm256_movemask_epi8((__m256i)mask);
#elif defined(__SSE2__)
  return (unsigned)_mm_movemask_epi8((__m128i)mask);
#else
  uint64_t bits = 0;
  for (int lane = 0; lane < GP_VECTOR_BYTES; lane++) {
    bits |= (uint64_t)(mask[lane] & 1) << lane;
  }
  return bits;
#endif
}

#endif
