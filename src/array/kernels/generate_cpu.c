#include "array/kernels/generate_kernels.h"
#include "base/integer.h"
#include "platform/chunks.h"
#include "platform/parallel.h"
#include "portable/vector.h"

#include <string.h>

enum { PAIRS = 32, BATCH = 2 * PAIRS }; // Loops of a fixed length vectorise.
enum { FEWEST_BATCHED = 6, GRAIN = 4096, TERMS_AT_ONCE = 4 };

// As in gp_random_words, which leaves room in a lane for a word's product.
typedef struct word_batch {
  gp_bits words[4][PAIRS];
} word_batch;

typedef gp_bits lanes __attribute__((vector_size(GP_VECTOR_BYTES)));
enum { LANES = sizeof(lanes) / sizeof(gp_bits) };

static inline lanes multiply(lanes words, unsigned factor) {
  const lanes factors = (lanes){0} + factor;
#if defined(__AVX512F__)
  return (lanes)_mm512_mul_epu32((__m512i)words, (__m512i)factors);
#elif defined(__AVX2__)
  return (lanes)_mm256_mul_epu32((__m256i)words, (__m256i)factors);
#else
  return (words & 0xFFFFFFFF) * factors;
#endif
}

static inline void philox_round(lanes words[4], gp_bits seed, unsigned round) {
  const lanes b = words[1] ^ gp_philox_low_key(seed, round);
  const lanes d = words[3] ^ gp_philox_high_key(seed, round);
  words[3] = multiply(words[0], GP_PHILOX_FACTOR_A);
  words[1] = multiply(words[2], GP_PHILOX_FACTOR_C);
  words[0] = words[1] >> 32 ^ b;
  words[2] = words[3] >> 32 ^ d;
}

// gp_philox for a batch, which compilers vectorise poorly by themselves. Doing a round for
// several vectors hides the latency of its multiplications.
static void draw_words(const gp_generate_args *args, int64_t first_counter,
                       word_batch *restrict batch) {
  enum { VECTORS = 4 };
  const gp_bits seed = args->seed, stream = gp_stream_of(args);
  lanes steps;
  GP_ALWAYS_UNROLL
  for (int lane = 0; lane < LANES; lane++) {
    steps[lane] = (unsigned)lane;
  }
  for (int first = 0; first < PAIRS; first += VECTORS * LANES) {
    lanes words[VECTORS][4];
    GP_ALWAYS_UNROLL
    for (int k = 0; k < VECTORS; k++) {
      words[k][0] = steps + ((gp_bits)first_counter + (gp_bits)(first + k * LANES));
      words[k][1] = words[k][0] >> 32;
      words[k][2] = (lanes){0} + stream;
      words[k][3] = (lanes){0} + (stream >> 32);
    }
    GP_ALWAYS_UNROLL
    for (unsigned round = 0; round < GP_PHILOX_ROUNDS; round++) {
      GP_ALWAYS_UNROLL
      for (int k = 0; k < VECTORS; k++) {
        philox_round(words[k], seed, round);
      }
    }
    GP_ALWAYS_UNROLL
    for (int i = 0; i < 4 * VECTORS; i++) {
      memcpy(&batch->words[i % 4][first + i / 4 * LANES], &words[i / 4][i % 4], sizeof(lanes));
    }
  }
}

GP_ELEMENTAL gp_random_words words_at(const word_batch *batch, int k) {
  return (gp_random_words){
      {batch->words[0][k], batch->words[1][k], batch->words[2][k], batch->words[3][k]}};
}

GP_ELEMENTAL void make_uniform(const gp_generate_args *args, gp_dtype dtype,
                               const word_batch *batch, double *restrict values) {
  for (int k = 0; k < PAIRS; k++) {
    const gp_real_pair pair =
        gp_generate_pair(args, GP_GENERATE_UNIFORM, dtype, words_at(batch, k));
    values[2 * k] = pair.first;
    values[2 * k + 1] = pair.second;
  }
}

// Each part is a long chain of operations. In short loops, the processor overlaps several.
static void make_normal(const gp_generate_args *args, const word_batch *batch,
                        double *restrict values) {
  double wholes[PAIRS], ratios[PAIRS], angles[PAIRS], series[3][PAIRS];
  for (int k = 0; k < PAIRS; k++) {
    const gp_real_pair log = gp_normal_log(words_at(batch, k));
    wholes[k] = log.first;
    ratios[k] = log.second;
    angles[k] = gp_normal_angle(words_at(batch, k));
  }
  GP_ALWAYS_UNROLL
  for (int first = 0; first < GP_SERIES_TERMS; first += TERMS_AT_ONCE) {
    for (int k = 0; k < PAIRS; k++) {
      const gp_normal_series sums =
          gp_add_terms(first == 0 ? gp_start_series(ratios[k])
                                  : (gp_normal_series){series[0][k], series[1][k], series[2][k]},
                       first, TERMS_AT_ONCE, ratios[k], angles[k]);
      series[0][k] = sums.atanh;
      series[1][k] = sums.cosine;
      series[2][k] = sums.sine;
    }
  }
  for (int k = 0; k < PAIRS; k++) {
    const gp_normal_series sums = {series[0][k], series[1][k], series[2][k]};
    const gp_real_pair log = {wholes[k], ratios[k]};
    const gp_real_pair pair =
        gp_scale_pair(args, gp_normal_from(words_at(batch, k), log, angles[k], sums));
    values[2 * k] = pair.first;
    values[2 * k + 1] = pair.second;
  }
}

// Elements `first` to `first + BATCH - 1`. `first` is even.
static void make_batch(const gp_generate_args *args, int64_t first, double *values) {
  word_batch batch;
  draw_words(args, first / 2, &batch);
  if (args->generator == GP_GENERATE_NORMAL) {
    make_normal(args, &batch, values);
  } else if (args->dtype == GP_F64) {
    make_uniform(args, GP_F64, &batch, values);
  } else {
    make_uniform(args, GP_F32, &batch, values);
  }
}

// Writes elements `first` to `end - 1` from the start of `to`.
static void make_range(const gp_generate_args *args, int64_t first, int64_t end, void *to) {
  for (int64_t done = 0; first + done < end;) {
    const int64_t skipped = (first + done) % 2, count = gp_min(BATCH - skipped, end - first - done);
    const bool is_direct = count == BATCH && args->dtype == GP_F64;
    double values[BATCH];
    make_batch(args, first + done - skipped, is_direct ? (double *)to + done : values);
    if (args->dtype == GP_F32) {
#pragma omp simd
      for (int64_t k = 0; k < count; k++) {
        ((float *)to)[done + k] = (float)values[skipped + k];
      }
    } else if (!is_direct) {
      memcpy((double *)to + done, values + skipped, (size_t)count * sizeof(double));
    }
    done += count;
  }
}

static void generate_batches(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const gp_generate_args *args = data;
  make_range(args, begin * BATCH, gp_min(end * BATCH, args->count),
             (char *)args->to + begin * BATCH * args->size);
}

static void draw(gp_bits seed, gp_bits stream, bool is_normal, int64_t first, int64_t count,
                 double *to) {
  if (count < FEWEST_BATCHED) {
    for (int64_t k = 0; k < count; k++) {
      to[k] = gp_random_number(seed, stream, (gp_bits)(first + k), is_normal);
    }
    return;
  }
  const gp_generate_args args = {.generator = is_normal ? GP_GENERATE_NORMAL : GP_GENERATE_UNIFORM,
                                 .dtype = GP_F64,
                                 .seed = seed,
                                 .stream = stream,
                                 .offset = -0.0,
                                 .scale = 1};
  make_range(&args, first, first + count, to);
}

// Doubles count exactly, and convert in vectors where 64-bit integers don't.
GP_ELEMENTAL void fill_sequence(const gp_generate_args *args, int64_t begin, int64_t end,
                                gp_dtype dtype) {
  const gp_bits offset = args->integer_offset + gp_replays(args);
  for (int64_t first = begin; first < end; first += GRAIN) {
    const double start = (double)first;
    const int count = (int)gp_min(GRAIN, end - first);
    char *to = (char *)args->to + first * gp_element_size(dtype);
#pragma omp simd
    for (int k = 0; k < count; k++) {
      if (gp_element_is_real(dtype)) {
        gp_store_real(to, k, dtype, args->offset + (start + k) * args->scale);
      } else {
        gp_store_bits(to, k, gp_element_size(dtype),
                      offset + (gp_bits)(first + k) * args->integer_scale);
      }
    }
  }
  if (end == args->count && end > begin) {
    gp_generate_element(args, args->generator, end - 1);
  }
}

GP_ELEMENTAL void draw_integers(const gp_generate_args *args, int64_t begin, int64_t end,
                                int size) {
  for (int64_t first = begin; first < end; first += PAIRS) {
    word_batch batch;
    draw_words(args, first, &batch);
    for (int k = 0; k < gp_min(PAIRS, end - first); k++) {
      gp_store_bits(args->to, first + k, size,
                    args->integer_offset +
                        gp_random_below(words_at(&batch, k), args->integer_scale));
    }
  }
}

static void generate_elements(const void *data, int64_t begin, int64_t end) {
  const gp_generate_args args = *(const gp_generate_args *)data; // No store can alias a copy.
  if (args.generator == GP_GENERATE_RANDOM_INTEGERS) {
    GP_WITH_SIZE(args.size, draw_integers, &args, begin, end);
  } else {
    GP_WITH_DTYPE(args.dtype, fill_sequence, &args, begin, end);
  }
}

static gp_status generate(const void *data, int threads) {
  const gp_generate_args *args = data;
  if (gp_generates_pairs(args->generator)) {
    gp_parallel_for(gp_threads_for(threads, args->count, GRAIN), gp_groups(args->count, BATCH),
                    generate_batches, (void *)args);
  } else {
    gp_chunked_for(threads, args->count, generate_elements, args);
  }
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_generate_cpu) = {.name = "gp_generate", .run_host = generate};
const gp_noise_drawer GP_ISA_NAME(gp_noise_cpu) = {draw};
