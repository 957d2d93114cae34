// A star's arithmetic on a few vectors of a row. Needs what rows_cpu.inc does.

typedef struct TYPED(star_weights) {
  VECTOR centre, arms[GP_STAR_MAX_REACH][3], ending[3]; // By distance and axis.
} TYPED(star_weights);

typedef struct TYPED(star_row) {
  const REAL *own, *arms[GP_STAR_MAX_REACH][2][2]; // By distance, z or y, and side.
  const REAL *operands[GP_STAR_LONGEST_ENDING], *far_addend;
  REAL *target, *trail;
  const VECTOR *beyond; // The ghosts on each side.
  const char *ahead;
  bool streams;
} TYPED(star_row);

GP_SPECIALIZED TYPED(star_weights) TYPED(weights_of)(const gp_star_rows *rows, star_shape shape) {
  const gp_star *star = rows->star;
  const gp_stencil_op *ops = rows->job->weights[0];
  TYPED(star_weights) weights = {.centre = TYPED(gp_splat)(ops[star->centre].TYPED(weight))};
  EACH(k, shape.reach) {
    EACH(axis, 3) {
      const bool is_own = shape.ending == GP_STAR_UNEVEN && (axis != GP_Y || shape.is_3d);
      weights.arms[k][axis] =
          TYPED(gp_splat)(ops[star->arms[k][is_own ? axis : GP_Z][GP_LOW]].TYPED(weight));
    }
  }
  EACH(i, 3) {
    const int op = star->op_count + i;
    weights.ending[i] = TYPED(gp_splat)(op < rows->op_count - 1 ? ops[op].TYPED(weight) : 1);
  }
  return weights;
}

// The vector that starts so many cells into the two.
GP_SPECIALIZED VECTOR TYPED(shifted)(VECTOR low, VECTOR high, int cells) {
#ifdef __clang__
  VECTOR result = low;
  EACH(i, LANES) {
    result[i] = i + cells < LANES ? low[i + cells] : high[i + cells - LANES];
  }
  return result;
#else
  __typeof__((low < high)[0]) __attribute__((vector_size(sizeof low))) picks = {0};
  EACH(i, LANES) {
    picks[i] = i + cells;
  }
  return __builtin_shuffle(low, high, picks);
#endif
}

// `window` is the vectors before, at and after the cells.
GP_SPECIALIZED VECTOR TYPED(pair_along_x)(const VECTOR *window, int distance) {
  return TYPED(shifted)(window[0], window[1], LANES - distance) +
         TYPED(shifted)(window[1], window[2], distance);
}

// Adds a distance at a time, so that few addresses need registers at once.
GP_SPECIALIZED void TYPED(add_arms)(const TYPED(star_weights) * weights,
                                    const TYPED(star_row) * row, const VECTOR *window, int64_t x,
                                    int count, star_shape shape, VECTOR *a) {
  const int apart = shape.reach > 1 || shape.ending == GP_STAR_UNEVEN ? shape.reach : 0;
  EACH(i, count) {
    a[i] = weights->centre * window[i + 1];
    EACH(k, apart) {
      a[i] = TYPED(gp_multiply_add)(weights->arms[apart - k - 1][GP_X],
                                    TYPED(pair_along_x)(window + i, apart - k), a[i]);
    }
  }
  EACH(k, shape.reach) {
    const REAL *const *z = row->arms[k][GP_Z], *const *y = row->arms[k][GP_Y];
    const REAL *const planes[] = {TYPED(not_before_here)(z[GP_LOW] + x),
                                  TYPED(not_before_here)(z[GP_HIGH] + x)};
    const REAL *const rows[] = {shape.is_3d ? TYPED(not_before_here)(y[GP_LOW] + x) : NULL,
                                shape.is_3d ? TYPED(not_before_here)(y[GP_HIGH] + x) : NULL};
    EACH(i, count) {
      VECTOR taps = apart ? TYPED(gp_splat)((REAL)-0.0) : TYPED(pair_along_x)(window + i, 1);
      if (shape.is_3d && shape.ending == GP_STAR_UNEVEN) {
        a[i] = TYPED(gp_multiply_add)(weights->arms[k][GP_Y], TYPED(pair)(rows, i), a[i]);
      } else if (shape.is_3d) {
        taps += TYPED(pair)(rows, i);
      }
      taps += TYPED(pair)(planes, i);
      a[i] = TYPED(gp_multiply_add)(weights->arms[k][GP_Z], taps, a[i]);
    }
  }
}

GP_SPECIALIZED void TYPED(run_chain)(const star_job *job, const TYPED(star_row) * row, int64_t x,
                                     int count, VECTOR *a) {
  for (int k = 0; k < job->ending_length; k++) {
    const gp_stencil_code code = job->ending[k].code;
    const VECTOR weight = TYPED(gp_splat)(job->ending[k].TYPED(weight));
    const REAL *cells = row->operands[k] + x;
    const int lines = count * TURN_LINES / TURN;
    EACH(line, lines) {
      __builtin_prefetch((const char *)cells + LEAD_BYTES + line * GP_STENCIL_LINE);
    }
    if (code == GP_STENCIL_ADD) {
      TYPED(add_scaled)(a, count, weight, cells);
    } else if (code <= GP_STENCIL_SCALE_ADD) {
      TYPED(run_tap_op)(code, weight, cells, count, a);
    } else {
      TYPED(run_weight_op)(code, weight, count, a);
    }
  }
}

// Computes so many vectors from `x`.
GP_SPECIALIZED void TYPED(star_at)(const TYPED(star_weights) * weights, const star_job *job,
                                   const TYPED(star_row) * row, int64_t x, int count,
                                   star_shape shape, VECTOR *a) {
  const REAL *own = row->own + x, *beyond = (const REAL *)row->beyond;
  VECTOR window[TURN + 2];
  window[0] = TYPED(gp_load)(x == job->head ? beyond : own - LANES);
  window[count + 1] =
      TYPED(gp_load)(x + count * LANES == job->tail ? beyond + LANES : own + count * LANES);
  EACH(i, count) {
    window[i + 1] = TYPED(gp_load)(own + i * LANES);
  }
  TYPED(add_arms)(weights, row, window, x, count, shape, a);
  if (is_chain(shape)) {
    TYPED(run_chain)(job, row, x, count, a);
    return;
  }
  const REAL *first = row->operands[0] + x;
  const REAL *second = shape.ending == GP_STAR_LEAPFROG ? row->operands[1] + x : NULL;
  const REAL *third = shape.ending == GP_STAR_LEAPFROG ? row->operands[2] + x : NULL;
  EACH(i, count) {
    if (shape.ending == GP_STAR_EULER) {
      a[i] = TYPED(gp_multiply_add)(a[i], weights->ending[0], TYPED(gp_load)(first + i * LANES));
    } else {
      a[i] *= TYPED(gp_load)(first + i * LANES);
      a[i] = TYPED(gp_multiply_add)(weights->ending[1], TYPED(gp_load)(second + i * LANES), a[i]);
      a[i] = TYPED(gp_multiply_add)(weights->ending[2], TYPED(gp_load)(third + i * LANES), a[i]);
    }
  }
}

GP_SPECIALIZED void TYPED(run_vectors)(const TYPED(star_weights) * weights, const star_job *job,
                                       const TYPED(star_row) * row, int64_t x, int count,
                                       star_shape shape) {
  VECTOR results[TURN];
  REAL *target = row->target + x;
  TYPED(star_at)(weights, job, row, x, count, shape, results);
  if (__builtin_expect(!row->streams, 1)) {
    const int lines = shape.is_lean ? 0 : count * TURN_LINES / TURN;
    EACH(line, lines) {
      __builtin_prefetch((const char *)target + LEAD_BYTES + line * GP_STENCIL_LINE);
    }
    EACH(i, count) {
      TYPED(gp_store)(target + i * LANES, results[i]);
    }
    return;
  }
  EACH(i, count) {
    const VECTOR result = results[i];
    gp_store_streaming(target + i * LANES, &result);
  }
  if (shape.ending != GP_STAR_EULER && row->trail != NULL) {
    EACH(i, count) {
      gp_store_streaming(row->trail + x + i * LANES, row->own + x + i * LANES);
    }
  }
}

// A wide star has too many rows for the processor to notice those that come from memory, and no
// time to spare for the sweep's.
GP_SPECIALIZED void TYPED(run_turn)(const TYPED(star_weights) * weights, const star_job *job,
                                    const TYPED(star_row) * row, int64_t x, int64_t ahead,
                                    star_shape shape) {
  EACH(line, TURN_LINES) {
    const int64_t soon = x + (LEAD_BYTES + line * GP_STENCIL_LINE) / (int)sizeof(REAL);
    if (shape.reach == 1 && !(shape.is_lean && line % 2 == 1)) {
      __builtin_prefetch(row->ahead + ahead + line * job->rows.ahead_step * (TURN / TURN_LINES), 0,
                         2);
    }
    if (shape.ending == GP_STAR_LEAPFROG) {
      __builtin_prefetch(row->operands[0] + soon);
      __builtin_prefetch(row->far_addend + soon);
    }
  }
  TYPED(run_vectors)(weights, job, row, x, TURN, shape);
}
