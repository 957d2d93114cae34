#include "array/kernels/generate_kernels.h"
#include "base/integer.h"
#include "platform/chunks.h"
#include "platform/parallel.h"
#include "portable/vector.h"

#include <string.h>

enum { PAIRS = 32, BATCH = 2 * PAIRS }; // Loops of a fixed length vectorise.
enum { FEWEST_BATCHED = 6, GRAIN = 4096 };

typedef struct word_batch {
  unsigned words[4][PAIRS];
} word_batch;

// A word in the low half of each lane. The high halves mean nothing.
typedef gp_bits lanes __attribute__((vector_size(GP_VECTOR_BYTES)));
typedef unsigned packed_lanes __attribute__((vector_size(GP_VECTOR_BYTES / 2)));

static inline lanes widening_product(lanes words, unsigned factor) {
#if defined(__AVX512F__)
  return (lanes)_mm512_mul_epu32((__m512i)words, _mm512_set1_epi64(factor));
#elif defined(__AVX2__)
  return (lanes)_mm256_mul_epu32((__m256i)words, _mm256_set1_epi64x(factor));
#else
  return (words & UINT32_MAX) * factor;
#endif
}

// A shuffle leaves the port that shifts to the multiplications.
static inline lanes high_halves(lanes products) {
#if defined(__AVX512F__)
  return (lanes)_mm512_shuffle_epi32((__m512i)products, _MM_PERM_CDAB);
#elif defined(__AVX2__)
  return (lanes)_mm256_shuffle_epi32((__m256i)products, 0xB1);
#else
  return products >> 32;
#endif
}

static inline void philox_round(lanes words[4], gp_bits seed, unsigned round) {
  const lanes times_a = widening_product(words[0], GP_PHILOX_FACTOR_A);
  const lanes times_c = widening_product(words[2], GP_PHILOX_FACTOR_C);
  words[0] = high_halves(times_c) ^ (words[1] ^ gp_philox_low_key(seed, round));
  words[1] = times_c;
  words[2] = high_halves(times_a) ^ (words[3] ^ gp_philox_high_key(seed, round));
  words[3] = times_a;
}

// gp_philox for a batch, which compilers vectorise poorly by themselves. Doing a round for
// several vectors hides the latency of its multiplications.
static void draw_words(const gp_generate_args *args, int64_t first_counter,
                       word_batch *restrict batch) {
  enum { VECTORS = 4 };
  const gp_bits seed = args->seed, stream = gp_stream_of(args);
  lanes counters;
  GP_ALWAYS_UNROLL
  for (int lane = 0; lane < GP_LANES_F64; lane++) {
    counters[lane] = (gp_bits)lane;
  }
  counters += (gp_bits)first_counter;
  for (int first = 0; first < PAIRS; first += VECTORS * GP_LANES_F64) {
    lanes words[VECTORS][4];
    GP_ALWAYS_UNROLL
    for (int k = 0; k < VECTORS; k++, counters += GP_LANES_F64) {
      words[k][0] = counters;
      words[k][1] = counters >> 32;
      words[k][2] = (lanes){0} + stream;
      words[k][3] = words[k][2] >> 32;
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
      const packed_lanes packed = __builtin_convertvector(words[i / 4][i % 4], packed_lanes);
      memcpy(&batch->words[i % 4][first + i / 4 * GP_LANES_F64], &packed, sizeof packed);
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
  double squares[PAIRS], cosines[PAIRS], sines[PAIRS];
  for (int k = 0; k < PAIRS; k++) {
    squares[k] = gp_normal_square(words_at(batch, k));
  }
  for (int k = 0; k < PAIRS; k++) {
    const gp_real_pair point = gp_normal_direction(words_at(batch, k));
    cosines[k] = point.first;
    sines[k] = point.second;
  }
  for (int k = 0; k < PAIRS; k++) {
    const gp_real_pair pair = gp_scale_pair(
        args, gp_normal_from(words_at(batch, k), squares[k], (gp_real_pair){cosines[k], sines[k]}));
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
