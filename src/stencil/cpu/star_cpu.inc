// The steps of heat and waves, as fast as generated code but with no compiler. Needs what
// rows_cpu.inc does. Defines TYPED(compute_star).
#include "stencil/cpu/star_vectors_cpu.inc"

// The vectors beyond the ends of the row. Only their cells within reach count.
GP_SPECIALIZED void TYPED(make_ghosts)(const REAL *row,
                                       gp_stencil_source (*ghosts)[GP_STAR_MAX_REACH], int reach,
                                       VECTOR *beyond) {
  EACH(side, 2) {
    VECTOR cells = {0};
    EACH(k, reach) {
      const gp_stencil_source *ghost = &ghosts[side][k];
      const REAL constant = (REAL)ghost->constant;
      cells[side == GP_LOW ? LANES - 1 - k : k] =
          ghost->sign == 0 ? constant : constant + (REAL)ghost->sign * row[ghost->index];
    }
    beyond[side] = cells;
  }
}

GP_SPECIALIZED void TYPED(find_row)(const star_job *job, int64_t z, int64_t y, star_shape shape,
                                    TYPED(star_row) * row) {
  const int arms = shape.is_3d ? 4 : 2;
  const int64_t number = z * job->rows.plane + y;
  row->own = (const REAL *)job->own[number];
  EACH(k, shape.reach) {
    EACH(arm, arms) {
      const int64_t step = (arm / 2 == GP_Z ? job->rows.plane : 1) * (arm % 2 == GP_LOW ? -1 : 1);
      row->arms[k][arm / 2][arm % 2] = (const REAL *)job->own[number + (k + 1) * step];
    }
  }
  EACH_OPERAND(i, job, shape, { row->operands[i] = (const REAL *)job->operands[i][number]; })
  if (shape.is_lean && shape.ending == GP_STAR_EULER) {
    row->operands[0] = row->own;
  }
  row->target = (REAL *)job->targets[number];
  row->streams = !shape.is_lean && can_stream(job, number);
  if (shape.ending == GP_STAR_LEAPFROG) {
    row->far_addend = row->operands[1] == row->own ? row->operands[2] : row->operands[1];
  }
  if (shape.ending != GP_STAR_EULER) {
    row->trail = job->trails != NULL ? (REAL *)job->trails[number] : NULL;
  }
  row->ahead = job->rows.ahead + z * job->rows.ahead_plane + y * job->rows.ahead_pitch;
}

// A ragged row ends with two vectors that overlap the others, which may overwrite what they read.
GP_SPECIALIZED void TYPED(finish_row)(const TYPED(star_weights) * weights, const star_job *job,
                                      const TYPED(star_row) * row, star_shape shape) {
  VECTOR last[2] = {0};
  for (int i = 0; i < 2 * job->is_ragged; i++) {
    TYPED(star_at)(weights, job, row, job->tail + (i - 2) * LANES, 1, shape, &last[i]);
  }
  for (int64_t x = job->turns_end; x < job->end; x += LANES) {
    TYPED(run_vectors)(weights, job, row, x, 1, shape);
  }
  if (job->is_ragged) {
    memcpy(row->target + job->tail - 2 * LANES, last, sizeof last);
  }
}

// For a row whose loop didn't stream.
GP_SPECIALIZED void TYPED(trail_row)(const star_job *job, int64_t z, int64_t y) {
  const int64_t number = z * job->rows.plane + y, begin = job->rows.begin;
  if (!can_stream(job, number)) {
    const REAL *from = (const REAL *)job->own[number] + begin;
    TYPED(stream)((REAL *)job->trails[number] + begin, from, job->rows.end - begin);
  }
}

GP_SPECIALIZED void TYPED(run_planes)(const gp_star_rows *given, int64_t first, int planes,
                                      star_shape shape) {
  const star_job job = star_job_of(given, LANES, shape);
  const TYPED(star_weights) weights = TYPED(weights_of)(given, shape);
  gp_stencil_source ghosts[2][GP_STAR_MAX_REACH];
  const bool are_constant = find_ghosts(&given->axis, shape.reach, ghosts);
  TYPED(star_row) rows[2];
  VECTOR beyond[2][2];
  for (int64_t y = 0; y < job.rows.count; y++) {
    EACH_PLANE(z, planes, shape, {
      TYPED(find_row)(&job, first + z, y, shape, &rows[z]);
      rows[z].beyond = beyond[z];
      if (job.rows.has_ends && (y == 0 || !are_constant)) {
        TYPED(make_ghosts)(rows[z].own, ghosts, shape.reach, beyond[z]);
      }
    })
    if (shape.is_lean) {
      rows[0].arms[0][GP_Z][GP_HIGH] = rows[1].own;
      rows[1].arms[0][GP_Z][GP_LOW] = rows[0].own;
    }
    int64_t ahead = 0;
    for (int64_t x = job.first; x < job.turns_end; x += TURN * LANES) {
      EACH_PLANE(z, planes, shape, { TYPED(run_turn)(&weights, &job, &rows[z], x, ahead, shape); })
      ahead += TURN * job.rows.ahead_step;
    }
    if (job.turns_end < job.end) {
      EACH_PLANE(z, planes, shape, { TYPED(finish_row)(&weights, &job, &rows[z], shape); })
    }
    for (int z = 0; shape.ending != GP_STAR_EULER && job.trails != NULL && z < planes; z++) {
      TYPED(trail_row)(&job, first + z, y);
    }
  }
}

// The rows of two planes take turns, so the taps that they share are still in the first cache. But
// streaming to both by turns would take longer than a small star itself.
GP_SPECIALIZED void TYPED(run_star)(const gp_star_rows *rows, star_shape shape) {
  const gp_stencil_op *ops = rows->job->weights[0];
  const bool adds_another =
      shape.ending == GP_STAR_EULER && ops[rows->star->op_count].slot != ops->slot;
  const bool pairs = shape.is_3d && (shape.reach > 1 || !(rows->job->streams || adds_another));
  for (int64_t z = 0; z < rows->job->planes; z += 1 + pairs) {
    const int planes = pairs && z + 1 < rows->job->planes ? 2 : 1;
    if (shape.reach > 1) {
      TYPED(run_planes)(rows, z, planes, shape);
    } else if (planes == 2) {
      TYPED(run_planes)(rows, z, 2, (star_shape){1, true, shape.ending, true});
    } else {
      TYPED(run_planes)(rows, z, 1, shape);
    }
  }
}

// Each shape is a function, since one that had them all would get fewer registers for its loops.
#define KERNEL(reach, is_3d, ending)                                                               \
  static void TYPED(star_##reach##_##is_3d##_##ending)(const gp_star_rows *rows) {                 \
    if ((reach) <= LANES) {                                                                        \
      TYPED(run_star)(rows, (star_shape){(reach) <= LANES ? (reach) : 1, is_3d, ending, false});   \
    }                                                                                              \
  }
EACH_STAR_SHAPE
#undef KERNEL

static void TYPED(compute_star)(const gp_star_rows *rows) {
#define KERNEL(reach, is_3d, ending)                                                               \
  [(reach)-1][is_3d][ending] = TYPED(star_##reach##_##is_3d##_##ending),
  static void (*const kernels[GP_STAR_MAX_REACH][2][GP_STAR_LEAPFROG + 1])(const gp_star_rows *) = {
      EACH_STAR_SHAPE};
#undef KERNEL
  kernels[rows->star->reach - 1][rows->star->is_3d][rows->star->ending](rows);
}
