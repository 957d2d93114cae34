#include "base/integer.h"
#include "portable/vector.h"
#include "stencil/cpu/rows.h"

// The machine's accumulator, in vectors. It leaves enough registers for a star's sums.
enum { BLOCK = 8 };

// A star's vectors in a turn of its loop, their cache lines, and how far ahead it asks for
// operands.
enum { TURN = 4, TURN_LINES = TURN * GP_VECTOR_BYTES / GP_STENCIL_LINE, LEAD_BYTES = 384 };

#define EACH(i, count) GP_UNROLLED for (int i = 0; i < (count); i++)

// What a star kernel is specialised for.
typedef struct star_shape {
  int reach;
  bool is_3d;
  gp_star_ending ending;
  bool is_lean; // Two planes of a small star, whose results are cached.
} star_shape;

GP_SPECIALIZED bool is_chain(star_shape shape) {
  return shape.ending == GP_STAR_CHAIN || shape.ending == GP_STAR_UNEVEN;
}

// clang-format off
#define EACH_ENDING(reach, is_3d) \
  KERNEL(reach, is_3d, GP_STAR_CHAIN) KERNEL(reach, is_3d, GP_STAR_UNEVEN) \
  KERNEL(reach, is_3d, GP_STAR_EULER) KERNEL(reach, is_3d, GP_STAR_LEAPFROG)
#define EACH_REACH(is_3d) \
  EACH_ENDING(1, is_3d) EACH_ENDING(2, is_3d) EACH_ENDING(3, is_3d) EACH_ENDING(4, is_3d)
#define EACH_STAR_SHAPE EACH_REACH(0) EACH_REACH(1)
// clang-format on

// A loop that is unrolled only where its count is a constant.
#define EACH_OR_LOOP(is_constant, i, count, ...)                                                   \
  if (is_constant) {                                                                               \
    EACH(i, count) __VA_ARGS__                                                                     \
  } else {                                                                                         \
    for (int i = 0; i < (count); i++)                                                              \
      __VA_ARGS__                                                                                  \
  }

// A small star gains from two planes only with the addresses of both in registers.
#define EACH_PLANE(z, planes, shape, ...) EACH_OR_LOOP((shape).reach == 1, z, planes, __VA_ARGS__)
#define EACH_OPERAND(i, job, shape, ...)                                                           \
  EACH_OR_LOOP(!is_chain(shape), i, (job)->ending_length, __VA_ARGS__)

typedef struct star_job {
  gp_stencil_rows rows;
  const gp_stencil_op *ending;
  int ending_length;
  // From the first row. An op that reads no cell has the star's own.
  char *const *own, *const *operands[GP_STAR_LONGEST_ENDING], *const *targets, *const *trails;
  int64_t head, tail;            // The ends of a row, if ghosts lie beyond them.
  int64_t first, turns_end, end; // Of the cells at which its vectors start.
  bool is_ragged;
} star_job;

GP_SPECIALIZED star_job star_job_of(const gp_star_rows *given, int64_t lanes, star_shape shape) {
  const gp_stencil_rows *rows = given->job;
  const gp_stencil_op *ops = rows->weights[0];
  star_job job = {.rows = *rows,
                  .ending = ops + given->star->op_count,
                  .ending_length = is_chain(shape) ? given->op_count - 1 - given->star->op_count
                                   : shape.ending == GP_STAR_LEAPFROG ? 3
                                                                      : 1,
                  .own = rows->sources[ops->slot] + rows->first,
                  .targets = rows->targets[ops[given->op_count - 1].slot] + rows->first,
                  .trails = rows->trails != NULL ? rows->trails + rows->first : NULL,
                  .head = rows->has_ends ? 0 : INT64_MIN,
                  .tail = rows->has_ends ? rows->extent : INT64_MIN,
                  .first = rows->begin & -lanes};
  job.is_ragged = rows->end == job.tail && rows->extent % lanes != 0;
  job.end = job.is_ragged ? rows->extent - 2 * lanes + 1 : rows->end;
  const int64_t vectors = gp_groups(job.end - job.first, lanes) - job.is_ragged;
  job.turns_end = job.first + vectors / TURN * TURN * lanes;
  EACH_OPERAND(i, &job, shape, {
    const gp_stencil_op *op = &job.ending[i];
    job.operands[i] = gp_stencil_reads_tap(op) ? rows->sources[op->slot] + rows->first : job.own;
  })
  return job;
}

GP_SPECIALIZED bool can_stream(const star_job *job, int64_t number) {
  return job->rows.streams && !job->is_ragged &&
         ((uintptr_t)job->targets[number] |
          (job->trails != NULL ? (uintptr_t)job->trails[number] : 0)) %
                 GP_VECTOR_BYTES ==
             0;
}

// Gives whether they are the same for all rows.
GP_SPECIALIZED bool find_ghosts(const gp_stencil_axis *axis, int reach,
                                gp_stencil_source (*ghosts)[GP_STAR_MAX_REACH]) {
  bool are_constant = true;
  EACH(k, reach) {
    ghosts[GP_LOW][k] = gp_stencil_resolve(axis, -1 - k);
    ghosts[GP_HIGH][k] = gp_stencil_resolve(axis, axis->extent + k);
    are_constant &= ghosts[GP_LOW][k].sign == 0 && ghosts[GP_HIGH][k].sign == 0;
  }
  return are_constant;
}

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
