#include "array/kernels/search_kernels.h"
#include "platform/chunks.h"
#include "platform/parallel.h"
#include "portable/lanes.h"

enum { GRAIN = 2048 };

// Gives how many of the first pairs it has found to rise: most of them, or none. A core reads
// memory faster from several places at once.
GP_ELEMENTAL int64_t pass_rising(const double *sorted, int64_t pairs, bool may_repeat) {
  enum { SECTIONS = 8, UNIT = 8 };
  const int64_t units = pairs / (SECTIONS * UNIT);
  const int64_t section = UNIT * (units > 0 ? (units - 1) | 1 : 0); // Odd, for the cache's sets.
  gp_vector_bytes rises = ~(gp_vector_bytes){0};
  for (const double *at = sorted; at < sorted + section; at += GP_LANES_F64) {
    GP_ALWAYS_UNROLL
    for (int k = 0; k < SECTIONS; k++) {
      const gp_vector_f64 a = gp_load_f64(at + k * section), b = gp_load_f64(at + k * section + 1);
      rises &= (gp_vector_bytes)(may_repeat ? a <= b : a < b);
    }
  }
  return gp_byte_bits(~rises) == 0 ? SECTIONS * section : 0;
}

// Only a pair that fails the plain test, which vectorises, needs the full one.
GP_ELEMENTAL bool has_disorder(const void *sorted, int64_t begin, int64_t end, bool are_knots,
                               gp_dtype dtype) {
  if (dtype == GP_F64) {
    begin += pass_rising((const double *)sorted + begin, end - begin, !are_knots);
  }
  int64_t doubts = 0;
#pragma omp simd reduction(| : doubts)
  for (int64_t i = begin; i < end; i++) {
    const bool rises = are_knots || !gp_element_is_real(dtype)
                           ? !gp_is_disordered(sorted, i, are_knots, dtype)
                           : gp_load_real(sorted, i, dtype) <= gp_load_real(sorted, i + 1, dtype);
    doubts |= rises ? 0 : -1;
  }
  for (int64_t i = begin; doubts != 0 && i < end; i++) {
    if (gp_is_disordered(sorted, i, are_knots, dtype)) {
      return true;
    }
  }
  return false;
}

static double count_disorder(const void *data, int64_t begin, int64_t end) {
  const gp_search_args *args = data;
  return args->heights ? has_disorder(args->sorted, begin, end, true, GP_F64)
                       : GP_WITH_DTYPE(args->dtype, has_disorder, args->sorted, begin, end, false);
}

GP_ELEMENTAL void search_as(const gp_search_args *args, int64_t begin, int64_t end,
                            bool passes_equals, gp_dtype dtype) {
  for (; begin + GP_SEARCH_BATCH <= end; begin += GP_SEARCH_BATCH) {
    gp_search_values(args, begin, GP_SEARCH_BATCH, passes_equals, dtype);
  }
  for (; begin < end; begin++) {
    gp_search_values(args, begin, 1, passes_equals, dtype);
  }
}

static void search_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const gp_search_args args = *(const gp_search_args *)data; // No store can alias a copy.
  args.passes_equals ? GP_WITH_DTYPE(args.dtype, search_as, &args, begin, end, true)
                     : GP_WITH_DTYPE(args.dtype, search_as, &args, begin, end, false);
}

static gp_status search(const void *data, int threads) {
  const gp_search_args *args = data;
  *args->disorder =
      args->checks_order && gp_chunked_sum(threads, args->length - 1, count_disorder, args) > 0;
  gp_parallel_for(gp_threads_for(threads, args->count, GRAIN), args->count, search_share,
                  (void *)args);
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_search_cpu) = {.name = "gp_search", .run_host = search};
