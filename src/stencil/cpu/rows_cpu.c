#include "base/integer.h"
#include "portable/vector.h"
#include "stencil/cpu/rows.h"

// The machine's accumulator, in vectors. It leaves enough registers for a star's sums.
enum { BLOCK = 8 };

#define EACH(i, count) GP_UNROLLED for (int i = 0; i < (count); i++)

// What a star kernel is specialised for.
typedef struct star_shape {
  int reach;
  bool is_3d;
  gp_star_ending ending;
} star_shape;

GP_SPECIALIZED int operands_of(star_shape shape) {
  return shape.ending == GP_STAR_LEAPFROG ? 3 : shape.ending == GP_STAR_EULER;
}

// From the job's first row.
typedef struct star_tables {
  char *const *own, *const *operands[3], *const *targets;
  int64_t plane;
} star_tables;

GP_SPECIALIZED star_tables tables_of(const gp_star_rows *rows, star_shape shape) {
  const gp_stencil_rows *job = rows->job;
  const gp_stencil_op *ops = job->weights[0];
  star_tables tables = {.own = job->sources[ops->slot] + job->first,
                        .targets = job->targets[ops[rows->op_count - 1].slot] + job->first,
                        .plane = job->plane};
  const int operands = operands_of(shape);
  EACH(i, operands) {
    tables.operands[i] = job->sources[ops[rows->star->op_count + i].slot] + job->first;
  }
  return tables;
}

#if GP_VECTOR_BYTES == 32
// The vector that starts so many bytes into the two.
GP_SPECIALIZED __m256i shift_bytes(__m256i low, __m256i high, int bytes) {
  const __m256i middle = _mm256_permute2x128_si256(low, high, 0x21);
  const __m256i first = bytes < 16 ? low : bytes < 32 ? middle : high;
  const __m256i second = bytes < 16 ? middle : high;
  return bytes % 16 == 4    ? _mm256_alignr_epi8(second, first, 4)
         : bytes % 16 == 8  ? _mm256_alignr_epi8(second, first, 8)
         : bytes % 16 == 12 ? _mm256_alignr_epi8(second, first, 12)
                            : first;
}
#endif

#define REAL float
#define VECTOR gp_vector_f32
#define LANES GP_LANES_F32
#define TYPED(name) name##_f32
#include "stencil/cpu/rows_cpu.inc"
#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED

#define REAL double
#define VECTOR gp_vector_f64
#define LANES GP_LANES_F64
#define TYPED(name) name##_f64
#include "stencil/cpu/rows_cpu.inc"

const gp_stencil_cpu_kernels GP_ISA_NAME(gp_stencil_cpu) = {&kernels_f32, &kernels_f64};
