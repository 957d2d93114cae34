// The steps of heat and waves, as fast as generated code but with no compiler. Needs what
// rows_cpu.inc does. Defines TYPED(compute_star).

// Copies of a row's ends, each of a few cache lines and with its ghosts.
typedef struct TYPED(row_ends) {
  _Alignas(GP_STENCIL_LINE) REAL head[3 * GP_STENCIL_LINE / sizeof(REAL)],
      tail[4 * GP_STENCIL_LINE / sizeof(REAL)];
} TYPED(row_ends);

typedef struct TYPED(star_row) {
  const REAL *arms[GP_STAR_MAX_REACH][2][2]; // By distance, z or y, and side.
  const REAL *operands[3];
  REAL *target;
  VECTOR centre, distances[GP_STAR_MAX_REACH], weights[3];
} TYPED(star_row);

// The sum of the two taps at a distance along x. A wide star is bound by its loads.
GP_SPECIALIZED VECTOR TYPED(pair_along_x)(const REAL *cells, int distance, star_shape shape) {
#if GP_VECTOR_BYTES == 32
  if (shape.reach > 1) {
    const int bytes = distance * (int)sizeof(REAL);
    const __m256i own = (__m256i)TYPED(gp_load)(cells);
    return (VECTOR)shift_bytes((__m256i)TYPED(gp_load)(cells - LANES), own, 32 - bytes) +
           (VECTOR)shift_bytes(own, (__m256i)TYPED(gp_load)(cells + LANES), bytes);
  }
#endif
  (void)shape;
  return TYPED(gp_load)(cells - distance) + TYPED(gp_load)(cells + distance);
}

GP_SPECIALIZED VECTOR TYPED(star_at)(const TYPED(star_row) * row, const REAL *middle, int64_t x,
                                     star_shape shape) {
  VECTOR a = row->centre * TYPED(gp_load)(middle + x);
  EACH(k, shape.reach) {
    VECTOR taps = TYPED(pair_along_x)(middle + x, k + 1, shape);
    GP_UNROLLED
    for (int axis = shape.is_3d ? GP_Y : GP_Z; axis >= GP_Z; axis--) {
      const REAL *const *arm = row->arms[k][axis];
      taps += TYPED(gp_load)(arm[GP_LOW] + x) + TYPED(gp_load)(arm[GP_HIGH] + x);
    }
    a = TYPED(gp_multiply_add)(row->distances[k], taps, a);
  }
  if (shape.ending == GP_STAR_PLAIN) {
    return a * row->weights[0];
  }
  if (shape.ending == GP_STAR_EULER) {
    return TYPED(gp_multiply_add)(a, row->weights[0], TYPED(gp_load)(row->operands[0] + x));
  }
  a *= TYPED(gp_load)(row->operands[0] + x);
  a = TYPED(gp_multiply_add)(row->weights[1], TYPED(gp_load)(row->operands[1] + x), a);
  return TYPED(gp_multiply_add)(row->weights[2], TYPED(gp_load)(row->operands[2] + x), a);
}

GP_SPECIALIZED void TYPED(copy_ends)(TYPED(row_ends) * ends, const REAL *row, int64_t extent,
                                     gp_stencil_source (*ghosts)[GP_STAR_MAX_REACH], int side,
                                     int reach) {
  enum { LINE = GP_STENCIL_LINE / sizeof(REAL) };
  REAL *to = side == GP_LOW ? ends->head + LINE : ends->tail;
  const REAL *from = side == GP_LOW ? row : row + extent - 3 * LINE;
  const int vectors = (side == GP_LOW ? 2 : 3) * LINE / LANES;
  EACH(i, vectors) {
    TYPED(gp_store)(to + i * LANES, TYPED(gp_load)(from + i * LANES));
  }
  EACH(k, reach) {
    const gp_stencil_source *ghost = &ghosts[side][k];
    const REAL constant = (REAL)ghost->constant;
    to[side == GP_LOW ? -1 - k : 3 * LINE + k] =
        ghost->sign == 0 ? constant : constant + (REAL)ghost->sign * row[ghost->index];
  }
}

GP_SPECIALIZED void TYPED(find_rows)(const star_tables *tables, int64_t number, star_shape shape,
                                     TYPED(star_row) * row) {
  const int arms = shape.is_3d ? 4 : 2, operands = operands_of(shape);
  EACH(k, shape.reach) {
    EACH(arm, arms) {
      const int64_t step = (arm / 2 == GP_Z ? tables->plane : 1) * (arm % 2 == GP_LOW ? -1 : 1);
      row->arms[k][arm / 2][arm % 2] = (const REAL *)tables->own[number + (k + 1) * step];
    }
  }
  EACH(i, operands) {
    row->operands[i] = (const REAL *)tables->operands[i][number];
  }
  row->target = (REAL *)tables->targets[number];
}

GP_SPECIALIZED void TYPED(read_weights)(const gp_star_rows *rows, star_shape shape,
                                        TYPED(star_row) * row) {
  const gp_star *star = rows->star;
  const gp_stencil_op *ops = rows->job->weights[0];
  row->centre = TYPED(gp_splat)(ops[star->centre].TYPED(weight));
  EACH(k, shape.reach) {
    row->distances[k] = TYPED(gp_splat)(ops[star->arms[k][0][0]].TYPED(weight));
  }
  EACH(i, 3) {
    const int op = star->op_count + i;
    row->weights[i] = TYPED(gp_splat)(op < rows->op_count - 1 ? ops[op].TYPED(weight) : 1);
  }
}

GP_SPECIALIZED void TYPED(run_span)(const TYPED(star_row) * row, const REAL *middle, int64_t begin,
                                    int64_t end, bool streams, const char *ahead, int64_t step,
                                    star_shape shape) {
  for (int64_t x = begin; x < end; x += LANES, ahead += step) {
    __builtin_prefetch(ahead, 0, 2);
    const VECTOR result = TYPED(star_at)(row, middle, x, shape);
    if (__builtin_expect(streams, 0)) {
      gp_store_streaming(row->target + x, &result);
    } else {
      TYPED(gp_store)(row->target + x, result);
    }
  }
}

// A row's ends come after its middle, so that their loads don't wait for their copies.
GP_SPECIALIZED void TYPED(run_star)(const gp_star_rows *rows, star_shape shape) {
  enum { LINE = GP_STENCIL_LINE / sizeof(REAL) };
  const gp_stencil_rows job = *rows->job;
  const int64_t extent = job.extent, first = job.begin & -(int64_t)LANES;
  const int64_t tail =
      job.has_ends ? (extent - gp_max(shape.reach, LANES)) & -(int64_t)LANES : INT64_MAX;
  const bool has_head = job.has_ends && first < LINE;
  const bool has_tail = job.end > tail;
  const int64_t begin = has_head ? LINE : first, end = gp_min(job.end, tail);
  gp_stencil_source ghosts[2][GP_STAR_MAX_REACH];
  EACH(k, shape.reach) {
    ghosts[GP_LOW][k] = gp_stencil_resolve(&rows->axis, -1 - k);
    ghosts[GP_HIGH][k] = gp_stencil_resolve(&rows->axis, extent + k);
  }
  TYPED(row_ends) ends;
  TYPED(star_row) row;
  TYPED(read_weights)(rows, shape, &row);
  const star_tables tables = tables_of(rows, shape);
  char *const *own = tables.own;
  for (int64_t y = 0, z = 0; y < job.count; z = z + 1 < job.planes ? z + 1 : 0, y += z == 0) {
    const int64_t i = z * job.plane + y;
    if (has_head) {
      TYPED(copy_ends)(&ends, (const REAL *)own[i], extent, ghosts, GP_LOW, shape.reach);
    }
    if (has_tail) {
      TYPED(copy_ends)(&ends, (const REAL *)own[i], extent, ghosts, GP_HIGH, shape.reach);
    }
    TYPED(find_rows)(&tables, i, shape, &row);
    const bool streams = job.streams && (uintptr_t)row.target % GP_STENCIL_LINE == 0;
    const REAL *last = ends.tail + 3 * LINE - extent;
    // It overlaps the vector before it, which may overwrite what it reads.
    const bool overlaps = has_tail && extent % LANES != 0;
    const VECTOR final = overlaps ? TYPED(star_at)(&row, last, extent - LANES, shape) : row.centre;
    const char *ahead = job.ahead + z * job.ahead_plane + y * job.ahead_pitch;
    if (streams) {
      TYPED(run_span)(&row, (const REAL *)own[i], begin, end, true, ahead, job.ahead_step, shape);
    } else {
      TYPED(run_span)(&row, (const REAL *)own[i], begin, end, false, ahead, job.ahead_step, shape);
    }
    TYPED(run_span)(&row, ends.head + LINE, first, begin, streams, ahead, 0, shape);
    if (has_tail) {
      TYPED(run_span)(&row, last, tail, extent - LANES + 1, streams, ahead, 0, shape);
    }
    if (overlaps) {
      TYPED(gp_store)(row.target + extent - LANES, final);
    }
  }
}

GP_SPECIALIZED void TYPED(run_star_ending)(const gp_star_rows *rows, int reach, bool is_3d) {
  if (rows->star->ending == GP_STAR_PLAIN) {
    TYPED(run_star)(rows, (star_shape){reach, is_3d, GP_STAR_PLAIN});
  } else if (rows->star->ending == GP_STAR_EULER) {
    TYPED(run_star)(rows, (star_shape){reach, is_3d, GP_STAR_EULER});
  } else {
    TYPED(run_star)(rows, (star_shape){reach, is_3d, GP_STAR_LEAPFROG});
  }
}

static void TYPED(compute_star)(const gp_star_rows *rows) {
  EACH(k, GP_STAR_MAX_REACH) {
    if (rows->star->reach == k + 1 && rows->star->is_3d) {
      TYPED(run_star_ending)(rows, k + 1, true);
    } else if (rows->star->reach == k + 1) {
      TYPED(run_star_ending)(rows, k + 1, false);
    }
  }
}
