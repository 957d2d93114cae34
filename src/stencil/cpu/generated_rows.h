// The work of one stage on some rows, as the sweep hands it to generated code or to the
// interpreter.
#ifndef GP_STENCIL_CPU_GENERATED_ROWS_H
#define GP_STENCIL_CPU_GENERATED_ROWS_H

#include "portable/portable.h"

// Where each row of a tile has its cell 0. The rows of a plane are consecutive entries. Rows beyond
// the grid have entries too, so only the boundaries along x are left to the kernels.
typedef char **gp_row_table;

typedef struct gp_stencil_rows {
  const gp_row_table *sources; // By slot.
  const gp_row_table *targets; // By the slot of a STORE.
  gp_row_table trails;    // Or NULL. Where a kernel may stream the rows of its first tap's field.
  gp_index first, count;  // Entries of the tables.
  gp_index planes;        // The same rows of so many planes take turns, as they share taps.
  gp_index plane;         // The entries in a plane.
  gp_index begin, end;    // Cells. Kernels may round these out to whole vectors.
  gp_index extent;        // Of the grid along x.
  int has_ends;           // Or else the rows go on beyond the grid.
  int is_in_place;        // Whether a target may be one of the sources.
  int streams;            // Whether the targets are too large to be worth caching.
  int is_far;             // Whether the rows are far enough to be worth prefetching.
  const void *weights[2]; // The ops, or the tape's constants and scalars.
  // Rows that will soon come from memory, and the bytes to ask for with each vector.
  const char *ahead;
  gp_index ahead_plane, ahead_pitch, ahead_step;
} gp_stencil_rows;

typedef void gp_row_kernel(const gp_stencil_rows *job);

// Generated code also defines `real`, TYPED(name), VECTOR_BITS, INTRINSIC_TYPE and IS_NEAR.
#ifdef GP_WHOLE_VECTORS
#include "portable/vector.h"

typedef TYPED(gp_vector) vector;
typedef __typeof__(((vector){0} < (vector){0})[0]) lane_bits
    __attribute__((vector_size(sizeof(vector))));

#define load TYPED(gp_load)
#define store TYPED(gp_store)
#define splat TYPED(gp_splat)
#define multiply_add TYPED(gp_multiply_add)

#define STARTS_LINE(x) ((x) * sizeof(real) % 64 < sizeof(vector))
#define PREFETCH(cells) __builtin_prefetch((const char *)(cells) + 256)

// From a double's bits, which no locale changes.
#define REAL_OF(bits)                                                                              \
  ((real)(union {                                                                                  \
     gp_bits given;                                                                                \
     double number;                                                                                \
   }){bits}                                                                                        \
       .number)

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (lane_bits){__VA_ARGS__})
#endif

// Has gcc order a long body so that it spills less. The rest repeats the command line.
#ifdef __clang__
#define FEW_REGISTERS
#else
#define FEW_REGISTERS                                                                              \
  __attribute__((optimize("schedule-insns", "sched-pressure", "fp-contract=off", "no-math-errno",  \
                          "no-trapping-math", "no-strict-aliasing")))
#endif

// For the operations that have no form for whole vectors.
#define BY_LANE(x, y, expression)                                                                  \
  ({                                                                                               \
    vector lanes_ = {0};                                                                           \
    for (int i_ = 0; i_ < (int)(sizeof(vector) / sizeof(real)); i_++) {                            \
      const real a = (x)[i_], b = (y)[i_];                                                         \
      lanes_[i_] = (real)(expression);                                                             \
    }                                                                                              \
    lanes_;                                                                                        \
  })

GP_SPECIALIZED vector absolute(vector a) {
  return (vector)((lane_bits)a & ~(lane_bits)splat((real)-0.0));
}

#define INTRINSIC(name) GP_PASTE(GP_PASTE(GP_PASTE(_mm, VECTOR_BITS), _##name##_), INTRINSIC_TYPE)

// A comparison is given both as C's and as the processor's. `choose` takes `a` where it holds.
#if defined(__AVX512F__)
#define COMPARE(a, sign, b, name) GP_PASTE(INTRINSIC(cmp), _mask)(a, b, _CMP_##name)
#define choose(mask, a, b) INTRINSIC(mask_blend)(mask, b, a)
#elif defined(__AVX2__)
#define COMPARE(a, sign, b, name) INTRINSIC(cmp)(a, b, _CMP_##name)
#define choose(mask, a, b) INTRINSIC(blendv)(b, a, mask)
#else
#define COMPARE(a, sign, b, name) ((lane_bits)((a)sign(b)))
#define choose(mask, a, b) ((vector)(((mask) & (lane_bits)(a)) | (~(mask) & (lane_bits)(b))))
#endif

// A NaN where the mask holds. A mask that is a vector has all the bits of one.
#ifdef __AVX512F__
#define or_nan(mask, a) choose(mask, splat((real)__builtin_nan("")), a)
#else
#define or_nan(mask, a) ((vector)((lane_bits)(mask) | (lane_bits)(a)))
#endif

#define is_less(a, b) COMPARE(a, <, b, LT_OQ)
#define is_at_most(a, b) COMPARE(a, <=, b, LE_OQ)
#define is_equal(a, b) COMPARE(a, ==, b, EQ_OQ)
#define differs(a, b) COMPARE(a, !=, b, NEQ_UQ)
typedef __typeof__(is_less(splat(0), splat(0))) lane_mask;

#ifdef __AVX2__
#define square_root INTRINSIC(sqrt)
#define lesser INTRINSIC(min)
#define greater INTRINSIC(max)
#else
#define square_root(x)                                                                             \
  ({                                                                                               \
    const vector x_ = x;                                                                           \
    BY_LANE(x_, x_, MATH(sqrt)(a));                                                                \
  })
#define lesser(a, b) choose(is_less(a, b), a, b)
#define greater(a, b) choose(is_less(b, a), a, b)
#endif

GP_SPECIALIZED void stream(real *to, vector value) {
  gp_store_streaming(to, &value);
}

GP_SPECIALIZED void store_first(real *to, vector value, int count) {
#ifdef __AVX512F__
  INTRINSIC(mask_storeu)(to, (1 << count) - 1, value);
#else
  memcpy(to, &value, count * sizeof(real));
#endif
}

// The loop runs over the vectors from `first` to `last` that are wanted, unless rows have no ends.
#define ROWS_PROLOGUE(first, last)                                                                 \
  const gp_index n = job->extent, rows = job->count, has_ends = job->has_ends;                     \
  const gp_index begin = job->begin & -(gp_index)(sizeof(vector) / sizeof(real)), end = job->end;  \
  const gp_index loop_begin = has_ends && (first) > begin ? (first) : begin;                       \
  const gp_index loop_end = has_ends && (last) < end ? (last) : end;                               \
  const gp_index is_cached = IS_NEAR || !job->streams, ahead_pitch = job->ahead_pitch;             \
  const gp_index ahead_step = job->ahead_step, is_far = !IS_NEAR && job->is_far;                   \
  const gp_index planes = job->planes, plane = job->plane, ahead_plane = job->ahead_plane;         \
  const char *first_ahead = job->ahead;
#endif

#endif
