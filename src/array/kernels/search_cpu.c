#include "array/kernels/search_kernels.h"
#include "platform/chunks.h"
#include "platform/parallel.h"

enum { GRAIN = 2048 };

GP_ELEMENTAL bool plainly_rises(const void *sorted, int64_t i, bool are_knots, gp_dtype dtype) {
  return are_knots || !gp_element_is_real(dtype)
             ? !gp_is_disordered(sorted, i, are_knots, dtype)
             : gp_load_real(sorted, i, dtype) <= gp_load_real(sorted, i + 1, dtype);
}

// Only a pair that fails the plain test, which vectorises, needs the full one.
GP_ELEMENTAL bool has_disorder(const void *sorted, int64_t begin, int64_t end, bool are_knots,
                               gp_dtype dtype) {
  enum { SECTIONS = 4, UNIT = 8 }; // A core reads memory faster from several places at once.
  const int64_t units = (end - begin) / (SECTIONS * UNIT);
  const int64_t section = UNIT * (units > 0 ? (units - 1) | 1 : 0); // Odd, for the cache's sets.
  int64_t doubts = 0;
#pragma omp simd reduction(| : doubts)
  for (int64_t i = begin; i < begin + section; i++) {
    GP_ALWAYS_UNROLL
    for (int k = 0; k < SECTIONS; k++) {
      doubts |= plainly_rises(sorted, i + k * section, are_knots, dtype) ? 0 : -1;
    }
  }
#pragma omp simd reduction(| : doubts)
  for (int64_t i = begin + SECTIONS * section; i < end; i++) {
    doubts |= plainly_rises(sorted, i, are_knots, dtype) ? 0 : -1;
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
  *args->disorder = gp_chunked_sum(threads, args->length - 1, count_disorder, args) > 0;
  gp_parallel_for(gp_threads_for(threads, args->count, GRAIN), args->count, search_share,
                  (void *)args);
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_search_cpu) = {.name = "gp_search", .run_host = search};
