#include "array/generate_kernels.h"
#include "runtime/chunks.h"
#include "runtime/integer.h"

#include <string.h>

enum { PAIRS = 32, BATCH = 2 * PAIRS }; // Loops of a fixed length vectorise.

typedef struct word_batch {
  unsigned words[4][PAIRS];
} word_batch;

static void draw_words(const gp_generate_args *args, int64_t first_counter,
                       word_batch *restrict batch) {
  for (int k = 0; k < PAIRS; k++) {
    const gp_random_words random =
        gp_philox(args->seed, args->stream, (gp_bits)(first_counter + k));
    GP_ALWAYS_UNROLL
    for (int word = 0; word < 4; word++) {
      batch->words[word][k] = random.word[word];
    }
  }
}

GP_ELEMENTAL void make_pairs(const gp_generate_args *args, gp_generator generator, gp_dtype dtype,
                             const word_batch *batch, double *restrict values) {
  for (int k = 0; k < PAIRS; k++) {
    const gp_random_words random = {
        {batch->words[0][k], batch->words[1][k], batch->words[2][k], batch->words[3][k]}};
    const gp_real_pair pair = gp_generate_pair(args, generator, dtype, random);
    values[2 * k] = pair.first;
    values[2 * k + 1] = pair.second;
  }
}

static void store_batch(const gp_generate_args *args, int64_t first, int64_t count,
                        const double *values) {
  if (args->dtype == GP_F64) {
    memcpy((double *)args->to + first, values, (size_t)count * sizeof(double));
    return;
  }
  float narrowed[BATCH];
  for (int k = 0; k < BATCH; k++) {
    narrowed[k] = (float)values[k];
  }
  memcpy((float *)args->to + first, narrowed, (size_t)count * sizeof(float));
}

// Chunks begin at even indices.
static void generate_pairs(const void *data, int64_t begin, int64_t end) {
  const gp_generate_args *args = data;
  for (int64_t first = begin; first < end; first += BATCH) {
    word_batch batch;
    double values[BATCH];
    draw_words(args, first / 2, &batch);
    if (args->generator == GP_GENERATE_NORMAL) {
      make_pairs(args, GP_GENERATE_NORMAL, GP_F64, &batch, values);
    } else if (args->dtype == GP_F64) {
      make_pairs(args, GP_GENERATE_UNIFORM, GP_F64, &batch, values);
    } else {
      make_pairs(args, GP_GENERATE_UNIFORM, GP_F32, &batch, values);
    }
    store_batch(args, first, gp_min(BATCH, end - first), values);
  }
}

static void generate_elements(const void *data, int64_t begin, int64_t end) {
  const gp_generate_args args = *(const gp_generate_args *)data; // No store can alias a copy.
  for (int64_t index = begin; index < end; index++) {
    gp_generate_element(&args, args.generator, index);
  }
}

static gp_status generate(const void *data, int threads) {
  const gp_generate_args *args = data;
  gp_chunked_for(threads, args->count,
                 gp_generates_pairs(args->generator) ? generate_pairs : generate_elements, args);
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_generate_cpu) = {.name = "gp_generate", .run_host = generate};
