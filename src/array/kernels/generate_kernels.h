// What the kernels behind generate.h compute. An element depends on its index alone.
#ifndef GP_ARRAY_KERNELS_GENERATE_KERNELS_H
#define GP_ARRAY_KERNELS_GENERATE_KERNELS_H

#include "array/kernels/element.h"
#include "portable/noise.h"

enum { GP_GENERATE_THREADS = 256 };

typedef enum gp_generator {
  GP_GENERATE_REALS,
  GP_GENERATE_INTEGERS,
  GP_GENERATE_UNIFORM,
  GP_GENERATE_NORMAL,
  GP_GENERATE_RANDOM_INTEGERS,
} gp_generator;

typedef struct gp_generate_args {
  void *to;
  gp_index count;
  gp_generator generator;
  gp_dtype dtype;
  int size;
  gp_bits seed, stream;
  const gp_bits *replays; // See gp_replayed_stream.
  double offset, scale, last;
  gp_bits integer_offset, integer_scale; // For random integers, a scale of 0 stands for 2^64.
} gp_generate_args;

GP_ELEMENTAL gp_bits gp_replays(const gp_generate_args *args) {
  return args->replays ? *args->replays : 0;
}

GP_ELEMENTAL gp_bits gp_stream_of(const gp_generate_args *args) {
  return gp_replayed_stream(args->stream, args->replays);
}

// Scales a fraction of 128 bits, so that no range has a bias that could be measured.
GP_ELEMENTAL gp_bits gp_random_below(gp_random_words random, gp_bits limit) {
  const gp_bits high = random.word[0] << 32 | (unsigned)random.word[1];
  const gp_bits low = random.word[2] << 32 | (unsigned)random.word[3];
  if (limit == 0) {
    return high;
  }
#ifdef GP_ON_GPU
  return __umul64hi(high, limit) + (high * limit + __umul64hi(low, limit) < high * limit);
#else
  return (gp_bits)(((__uint128_t)high * limit + ((__uint128_t)low * limit >> 64)) >> 64);
#endif
}

// For all generators but the two that make pairs.
GP_ELEMENTAL void gp_generate_element(const gp_generate_args *args, gp_generator generator,
                                      gp_index index) {
  if (generator == GP_GENERATE_REALS) {
    const double value = args->offset + (double)index * args->scale;
    gp_store_real(args->to, index, args->dtype, index < args->count - 1 ? value : args->last);
    return;
  }
  const gp_bits distance =
      generator == GP_GENERATE_INTEGERS
          ? (gp_bits)index * args->integer_scale + gp_replays(args)
          : gp_random_below(gp_philox(args->seed, gp_stream_of(args), (gp_bits)index),
                            args->integer_scale);
  gp_store_bits(args->to, index, args->size, args->integer_offset + distance);
}

GP_ELEMENTAL gp_real_pair gp_scale_pair(const gp_generate_args *args, gp_real_pair pair) {
  pair.first = args->offset + args->scale * pair.first;
  pair.second = args->offset + args->scale * pair.second;
  return pair;
}

// Elements 2k and 2k + 1 come from the words of counter k.
GP_ELEMENTAL gp_real_pair gp_generate_pair(const gp_generate_args *args, gp_generator generator,
                                           gp_dtype dtype, gp_random_words random) {
  gp_real_pair pair;
  if (generator == GP_GENERATE_NORMAL) {
    pair = gp_scale_pair(args, gp_normal_pair(random));
  } else if (dtype == GP_F64) {
    pair = gp_uniform_pair(random);
  } else {
    pair.first = gp_fraction_f32(random.word[0]);
    pair.second = gp_fraction_f32(random.word[2]);
  }
  return pair;
}

GP_ELEMENTAL bool gp_generates_pairs(gp_generator generator) {
  return generator == GP_GENERATE_UNIFORM || generator == GP_GENERATE_NORMAL;
}

#ifndef GP_ON_GPU
#include "platform/isa.h"

// For other kernels on the host: writes `count` numbers of a stream, from number `first`.
typedef struct gp_noise_drawer {
  void (*draw)(gp_bits seed, gp_bits stream, bool is_normal, int64_t first, int64_t count,
               double *to);
} gp_noise_drawer;

GP_DECLARE_PER_ISA(gp_noise_drawer, gp_noise_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_generate_cpu);
extern const gp_kernel gp_generate_elements, gp_generate_pairs;
#endif

#endif
