// A bitonic network that sorts a few thousand unsigned keys of 4 or 8 bytes with no branch.
//
// Key number `lane * count + v` is in that lane of vector v, so most steps compare whole vectors.
#ifndef GP_ARRAY_KERNELS_SORT_NETWORK_H
#define GP_ARRAY_KERNELS_SORT_NETWORK_H

#include "array/kernels/strided_rows.h"

#ifdef __AVX2__

enum { GP_NETWORK_BYTES = 16384 }; // The most that it sorts.

// AVX2 compares only signed keys of 8 bytes, so their top bits are flipped meanwhile.
GP_ELEMENTAL void order_vectors(__m256i *low, __m256i *high, int size) {
  const __m256i a = *low, b = *high;
  const __m256i swaps = _mm256_and_si256(_mm256_cmpgt_epi64(a, b), _mm256_xor_si256(a, b));
  *low = size == 4 ? _mm256_min_epu32(a, b) : _mm256_xor_si256(a, swaps);
  *high = size == 4 ? _mm256_max_epu32(a, b) : _mm256_xor_si256(b, swaps);
}

// The steps at 2^(depth - 1) times the distance, and so on down to it, in registers.
GP_ELEMENTAL void halve_by(__m256i *keys, int count, int distance, int depth, int size) {
  const int held_count = 1 << depth, steps = depth * held_count / 2;
  for (int block = 0; block < count; block += distance << depth) {
    for (__m256i *first = keys + block; first < keys + block + distance; first++) {
      __m256i held[8];
      GP_ALWAYS_UNROLL
      for (int k = 0; k < held_count; k++) {
        held[k] = first[k * distance];
      }
      GP_ALWAYS_UNROLL
      for (int step = 0; step < steps; step++) {
        const int gap = 1 << (depth - 1 - (step >> (depth - 1)));
        const int pair = step & ((1 << (depth - 1)) - 1), k = pair / gap * 2 * gap + pair % gap;
        order_vectors(&held[k], &held[k + gap], size);
      }
      GP_ALWAYS_UNROLL
      for (int k = 0; k < held_count; k++) {
        first[k * distance] = held[k];
      }
    }
  }
}

// Sorts blocks of `span` vectors that rise and then fall.
GP_ELEMENTAL void halve(__m256i *keys, int count, int span, int size) {
  for (; span >= 8; span /= 8) {
    halve_by(keys, count, span / 8, 3, size);
  }
  if (span == 4) {
    halve_by(keys, count, 1, 2, size);
  } else if (span == 2) {
    halve_by(keys, count, 1, 1, size);
  }
}

// Orders each word of `a` with that of `b` whose number differs in the bits `flips`. The highest of
// those tells which is to be the greater.
GP_ELEMENTAL void order_across(__m256i *a, __m256i *b, int flips, int size) {
  const __m256i words = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  const __m256i partners = _mm256_xor_si256(words, _mm256_set1_epi32(flips));
  const __m256i is_upper = _mm256_cmpgt_epi32(words, partners);
  __m256i low = *a, high = _mm256_permutevar8x32_epi32(*b, partners);
  order_vectors(&low, &high, size);
  *a = _mm256_blendv_epi8(low, high, is_upper);
  if (a != b) {
    *b = _mm256_permutevar8x32_epi32(_mm256_blendv_epi8(high, low, is_upper), partners);
  }
}

GP_ELEMENTAL void run_network(__m256i *keys, int count, int size) {
  for (int span = 2; span <= count; span *= 2) {
    for (int k = 0; k < count / 2; k++) {
      const int lower = k + (k & -(span / 2));
      order_vectors(&keys[lower], &keys[lower ^ (span - 1)], size);
    }
    halve(keys, count, span / 2, size);
  }
  for (int words = size / 2; words <= 8; words *= 2) {
    for (int k = 0; k < count / 2; k++) {
      order_across(&keys[k], &keys[count - 1 - k], words - size / 4, size);
    }
    for (int flips = words / 4; flips >= size / 4; flips /= 2) {
      for (int k = 0; k < count; k++) {
        order_across(&keys[k], &keys[k], flips, size);
      }
    }
    halve(keys, count, count, size);
  }
}

// `to` may be `from`.
GP_ELEMENTAL void gp_sort_by_network(void *to, const void *from, int length, int size) {
  __m256i keys[GP_NETWORK_BYTES / sizeof(__m256i)];
  const int lanes = (int)sizeof(__m256i) / size;
  int count = 2;
  while (count * lanes < length) {
    count *= 2;
  }
  for (int k = length / lanes; k < count; k++) {
    keys[k] = _mm256_set1_epi32(-1);
  }
  gp_copy_row(keys, 1, from, 1, length, size);
  const gp_bits top = size == 8 ? 1ULL << 63 : 0;
  for (int k = 0; k < count && size == 8; k++) {
    keys[k] = _mm256_xor_si256(keys[k], _mm256_set1_epi64x(INT64_MIN));
  }
  run_network(keys, count, size);
  for (int lane = 0, first = 0; first < length; lane++, first += count) {
    const int64_t end = gp_min(count, length - first);
#pragma GCC unroll 4
    for (int64_t k = 0; k < end; k++) {
      gp_store_bits(to, first + k, size, gp_load_bits(keys, k * lanes + lane, size) ^ top);
    }
  }
}

#else

enum { GP_NETWORK_BYTES = 0 };

GP_ELEMENTAL void gp_sort_by_network(void *to, const void *from, int length, int size) {
  (void)to, (void)from, (void)length, (void)size;
}

#endif
#endif
