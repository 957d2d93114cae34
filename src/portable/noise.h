// Random numbers that depend only on a seed, a stream and an index. They use only operations that
// IEEE 754 defines exactly, so every device gives the same bits.
#ifndef GP_PORTABLE_NOISE_H
#define GP_PORTABLE_NOISE_H

#include "portable/bits.h"

// Only the low half of each counts. Loops over words of 32 bits and doubles would shuffle lanes.
typedef struct gp_random_words {
  gp_bits word[4];
} gp_random_words;

// Philox4x32-10: Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
#define GP_PHILOX_FACTOR_A 0xD2511F53U
#define GP_PHILOX_FACTOR_C 0xCD9E8D57U
enum { GP_PHILOX_ROUNDS = 10 };

GP_ELEMENTAL unsigned gp_philox_low_key(gp_bits seed, unsigned round) {
  return (unsigned)seed + round * 0x9E3779B9U;
}

GP_ELEMENTAL unsigned gp_philox_high_key(gp_bits seed, unsigned round) {
  return (unsigned)(seed >> 32) + round * 0xBB67AE85U;
}

GP_ELEMENTAL gp_random_words gp_philox(gp_bits seed, gp_bits stream, gp_bits counter) {
  unsigned a = (unsigned)counter, b = (unsigned)(counter >> 32);
  unsigned c = (unsigned)stream, d = (unsigned)(stream >> 32);
  GP_ALWAYS_UNROLL
  for (unsigned round = 0; round < GP_PHILOX_ROUNDS; round++) {
    const gp_bits times_a = (gp_bits)a * GP_PHILOX_FACTOR_A,
                  times_c = (gp_bits)c * GP_PHILOX_FACTOR_C;
    a = (unsigned)(times_c >> 32) ^ b ^ gp_philox_low_key(seed, round);
    b = (unsigned)times_c;
    c = (unsigned)(times_a >> 32) ^ d ^ gp_philox_high_key(seed, round);
    d = (unsigned)times_a;
  }
  const gp_random_words words = {{a, b, c, d}};
  return words;
}

// The top 53 bits as a fraction. They go into the mantissas of 2^20 and 2^-11, which vectorises on
// every instruction set.
GP_ELEMENTAL double gp_fraction_f64(gp_bits high, gp_bits low) {
  const double upper = gp_real_of_bits((high & 0xFFFFFFFE) | 0x4130000000000000ULL);
  const double lower = gp_real_of_bits((low & 0xFFFFFC00) | 0x3F40000000000000ULL);
  return (upper - (0x1p20 + 0x1p-11)) + lower;
}

// Cut rather than rounded, which could give 1.
GP_ELEMENTAL float gp_fraction_f32(gp_bits high) {
  return (float)(int)((unsigned)high >> 8) * 0x1p-24F;
}

typedef struct gp_real_pair {
  double first, second;
} gp_real_pair;

// For normal positive numbers: x = m * 2^e with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
// This gives e log(2) and that ratio.
GP_ELEMENTAL gp_real_pair gp_split_log(double x) {
  const gp_bits root_of_half = 0x3FE6A09E667F3BCDULL, one = 0x3FF0000000000000ULL;
  const gp_bits shifted = gp_bits_of_real(x) + (one - root_of_half);
  const double exponent = gp_real_of_bits(shifted >> 52 | 0x4330000000000000ULL) - (0x1p52 + 1023);
  const double mantissa = gp_real_of_bits((shifted & 0x000FFFFFFFFFFFFFULL) + root_of_half);
  const gp_real_pair parts = {exponent * 0.6931471805599453, (mantissa - 1) / (mantissa + 1)};
  return parts;
}

// The series of 2 atanh(ratio) / ratio, and those of the cosine and of the sine over its angle,
// which is within pi/4 of 0. They are summed together, so the processor can overlap them.
typedef struct gp_normal_series {
  double atanh, cosine, sine;
} gp_normal_series;

enum { GP_SERIES_TERMS = 8 };

GP_ELEMENTAL gp_normal_series gp_start_series(double ratio) {
  const gp_normal_series sums = {(2.0 / 19) * (ratio * ratio) + 2.0 / 17, 1, 1};
  return sums;
}

// Some steps of Horner's rule.
GP_ELEMENTAL gp_normal_series gp_add_terms(gp_normal_series sums, int first, int count,
                                           double ratio, double angle) {
  GP_ALWAYS_UNROLL
  for (int step = 0; step < count; step++) {
    const int power = 2 * (GP_SERIES_TERMS - first - step);
    sums.atanh = sums.atanh * (ratio * ratio) + 2.0 / (power - 1);
    sums.cosine = 1 - sums.cosine * (angle * angle * (1.0 / (power * (power - 1))));
    sums.sine = 1 - sums.sine * (angle * angle * (1.0 / (power * (power + 1))));
  }
  return sums;
}

// The parts of Box and Muller's method. Two spare bits carry a quarter of the circle onto the
// others.
GP_ELEMENTAL gp_real_pair gp_normal_log(gp_random_words random) {
  return gp_split_log(1 - gp_fraction_f64(random.word[0], random.word[1]));
}

GP_ELEMENTAL double gp_normal_angle(gp_random_words random) {
  return (gp_fraction_f64(random.word[2], random.word[3]) - 0.5) * 1.5707963267948966;
}

GP_ELEMENTAL gp_real_pair gp_normal_from(gp_random_words random, gp_real_pair log, double angle,
                                         gp_normal_series sums) {
  const double square = -2 * (log.first + log.second * sums.atanh);
  const gp_real_pair point = {sums.cosine, sums.sine * angle};
  const gp_bits spare = random.word[3];
  const double radius = gp_real_of_bits(gp_bits_of_real(sqrt(square)) ^ (spare & 2) << 62);
  const gp_real_pair pair = {radius * (spare & 1 ? point.second : point.first),
                             radius * (spare & 1 ? point.first : point.second)};
  return pair;
}

GP_ELEMENTAL gp_real_pair gp_normal_pair(gp_random_words random) {
  const gp_real_pair log = gp_normal_log(random);
  const double angle = gp_normal_angle(random);
  return gp_normal_from(
      random, log, angle,
      gp_add_terms(gp_start_series(log.second), 0, GP_SERIES_TERMS, log.second, angle));
}

GP_ELEMENTAL gp_real_pair gp_uniform_pair(gp_random_words random) {
  const gp_real_pair pair = {gp_fraction_f64(random.word[0], random.word[1]),
                             gp_fraction_f64(random.word[2], random.word[3])};
  return pair;
}

// Numbers 2k and 2k + 1 of a stream come from the words of counter k.
GP_ELEMENTAL double gp_random_number(gp_bits seed, gp_bits stream, gp_bits index, bool is_normal) {
  const gp_random_words random = gp_philox(seed, stream, index >> 1);
  const gp_real_pair pair = is_normal ? gp_normal_pair(random) : gp_uniform_pair(random);
  return index & 1 ? pair.second : pair.first;
}

// In a capture, a count of its runs moves the stream on. Elsewhere `replays` is NULL.
GP_ELEMENTAL gp_bits gp_replayed_stream(gp_bits stream, const gp_bits *replays) {
  return stream + (replays ? *replays << 32 : 0);
}

// For users' kernels, whose launch gives them a seed of its own.
typedef const gp_bits *gp_noise;

GP_ELEMENTAL double gp_noise_uniform(gp_noise noise, gp_bits index) {
  return gp_random_number(*noise, 0, index, false);
}

GP_ELEMENTAL double gp_noise_normal(gp_noise noise, gp_bits index) {
  return gp_random_number(*noise, 1, index, true);
}

#endif
