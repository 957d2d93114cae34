// The star kernels for one type, REAL. They load each row once, add the taps that share a weight
// before multiplying, and make the neighbours along x by shifting registers.

// The weights, and for one row the places, of a gp_star. NULL marks a stage that is absent.
typedef struct TYPED(star_row) {
  VECTOR centre_weight, arm_weights[3][GP_STAR_MAX_REACH];
  VECTOR scale, addend_weights[GP_STAR_STAGES], offset, base_weight;
  const REAL *middle, *planes[GP_STAR_MAX_REACH][2];
  const REAL *factors[GP_STAR_STAGES], *addends[GP_STAR_STAGES], *damping, *base;
  bool has_centre, has_scale, has_rare_stages;
} TYPED(star_row);

static inline VECTOR TYPED(weight_or)(const gp_stencil_rows *job, int op, REAL otherwise) {
  return TYPED(gp_splat)(op < 0 ? otherwise : job->step->ops[op].TYPED(weight));
}

// The op's cells in one row, less the `number * job->pitch` that kernels add to every place.
static inline const REAL *TYPED(place_of)(const gp_stencil_rows *job, int op, int64_t number) {
  if (op < 0) {
    return NULL;
  }
  const int64_t pitch = job->pitches[job->step->ops[op].slot];
  return (const REAL *)job->places[op] + number * (pitch - job->pitch);
}

GP_SPECIALIZED void TYPED(point_at_stages)(const gp_star *star, const gp_stencil_rows *job,
                                           int64_t number, TYPED(star_row) * row) {
  GP_UNROLLED
  for (int i = 0; i < GP_STAR_STAGES; i++) {
    row->factors[i] = TYPED(place_of)(job, star->factors[i], number);
    row->addends[i] = TYPED(place_of)(job, star->addends[i], number);
  }
  row->damping = TYPED(place_of)(job, star->damping, number);
  row->base = TYPED(place_of)(job, star->base, number);
}

GP_SPECIALIZED void TYPED(read_star)(const gp_star *star, const gp_stencil_rows *job, int reach,
                                     TYPED(star_row) * row) {
  GP_UNROLLED
  for (int k = 0; k < reach; k++) {
    GP_UNROLLED
    for (int axis = GP_Z; axis <= GP_X; axis++) {
      row->arm_weights[axis][k] = TYPED(weight_or)(job, star->arms[axis][k][GP_LOW], 0);
    }
    row->planes[k][GP_LOW] = job->places[star->arms[GP_Z][k][GP_LOW]];
    row->planes[k][GP_HIGH] = job->places[star->arms[GP_Z][k][GP_HIGH]];
  }
  GP_UNROLLED
  for (int i = 0; i < GP_STAR_STAGES; i++) {
    const int addend = star->addends[i];
    row->addend_weights[i] = TYPED(weight_or)(job, addend == star->scale ? -1 : addend, 1);
  }
  row->middle = (const REAL *)job->places[star->arms[GP_X][0][GP_LOW]] + 1;
  row->centre_weight = TYPED(weight_or)(job, star->centre, 0);
  row->scale = TYPED(weight_or)(job, star->scale, 1);
  row->offset = TYPED(weight_or)(job, star->offset, (REAL)-0.0);
  row->base_weight = TYPED(weight_or)(job, star->base, 1);
  row->has_centre = star->centre >= 0;
  row->has_scale = star->scale >= 0;
  row->has_rare_stages = star->offset >= 0 || star->damping >= 0;
}

// The sum of the two cells `distance` away along x. `line` is the vectors before, at and after.
GP_SPECIALIZED VECTOR TYPED(pair_along_x)(const REAL *cells, const VECTOR *line, int distance) {
#if GP_VECTOR_BYTES == 32
  (void)cells;
  const int bytes = distance * (int)sizeof(REAL);
  return (VECTOR)shift_bytes((__m256i)line[0], (__m256i)line[1], 32 - bytes) +
         (VECTOR)shift_bytes((__m256i)line[1], (__m256i)line[2], bytes);
#else
  (void)line;
  return TYPED(gp_load)(cells - distance) + TYPED(gp_load)(cells + distance);
#endif
}

GP_SPECIALIZED VECTOR TYPED(sum_star)(const TYPED(star_row) * row, int64_t at, int64_t pitch,
                                      const VECTOR *line, star_shape shape) {
  const REAL *cells = row->middle + at;
  VECTOR sum = row->centre_weight * line[1];
  GP_UNROLLED
  for (int k = shape.reach - 1; k >= 0; k--) {
    VECTOR pairs[3] = {0};
    pairs[GP_Z] =
        TYPED(gp_load)(row->planes[k][GP_LOW] + at) + TYPED(gp_load)(row->planes[k][GP_HIGH] + at);
    pairs[GP_X] = TYPED(pair_along_x)(cells, line, k + 1);
    if (shape.is_3d) {
      pairs[GP_Y] =
          TYPED(gp_load)(cells - (k + 1) * pitch) + TYPED(gp_load)(cells + (k + 1) * pitch);
    }
    if (shape.is_isotropic) {
      pairs[GP_Z] += pairs[GP_X] + pairs[GP_Y];
    }
    const bool starts = shape.ending == GP_STAR_ANY && k == shape.reach - 1; // Without the centre.
    const VECTOR weight = row->arm_weights[GP_Z][k];
    sum = starts ? weight * pairs[GP_Z] : TYPED(gp_multiply_add)(weight, pairs[GP_Z], sum);
    if (!shape.is_isotropic) {
      sum = TYPED(gp_multiply_add)(row->arm_weights[GP_X][k], pairs[GP_X], sum);
    }
    if (!shape.is_isotropic && shape.is_3d) {
      sum = TYPED(gp_multiply_add)(row->arm_weights[GP_Y][k], pairs[GP_Y], sum);
    }
  }
  return sum;
}

// The stages' cells may be in arrays, where nothing else has asked for them.
GP_SPECIALIZED void TYPED(prefetch_stages)(const TYPED(star_row) * row, int64_t at,
                                           gp_star_ending ending) {
  const REAL *stages[] = {row->factors[0], row->addends[1], // All that a leapfrog step needs.
                          row->factors[1], row->addends[0], row->damping, row->base};
  const int count = ending == GP_STAR_LEAPFROG ? 2 : (int)(sizeof stages / sizeof *stages);
  GP_UNROLLED
  for (int i = 0; i < count; i++) {
    if (stages[i] != NULL) {
      prefetch_soon(stages[i] + at);
    }
  }
}

// The stages after the sum, for several vectors, which share the tests of what is present.
GP_SPECIALIZED void TYPED(finish_star)(const TYPED(star_row) * row, int64_t at, const VECTOR *cells,
                                       VECTOR *a) {
  const int width = STAR_WIDTH;
  if (row->has_centre) {
    EACH_VECTOR(i, width) {
      a[i] = TYPED(gp_multiply_add)(row->centre_weight, cells[i], a[i]);
    }
  }
  if (row->factors[0] != NULL) {
    TYPED(multiply)(a, width, row->factors[0] + at);
    if (row->factors[1] != NULL) {
      TYPED(multiply)(a, width, row->factors[1] + at);
    }
  }
  if (row->has_scale) {
    EACH_VECTOR(i, width) {
      a[i] *= row->scale;
    }
  }
  if (row->addends[0] != NULL) {
    TYPED(add_scaled)(a, width, row->addend_weights[0], row->addends[0] + at);
    if (row->addends[1] != NULL) {
      TYPED(add_scaled)(a, width, row->addend_weights[1], row->addends[1] + at);
    }
  }
  if (row->has_rare_stages) {
    EACH_VECTOR(i, width) {
      a[i] += row->offset;
    }
    if (row->damping != NULL) {
      TYPED(multiply)(a, width, row->damping + at);
    }
    if (row->base != NULL) {
      TYPED(add_scaled)(a, width, row->base_weight, row->base + at);
    }
  }
}

GP_SPECIALIZED void TYPED(finish_step)(const TYPED(star_row) * row, int64_t at,
                                       gp_star_ending ending, const VECTOR *cells, VECTOR *a) {
  EACH_VECTOR(i, STAR_WIDTH) {
    if (ending == GP_STAR_EULER) {
      a[i] = TYPED(gp_multiply_add)(row->scale, a[i], cells[i]);
    } else {
      const VECTOR old = row->addend_weights[1] * TYPED(gp_load)(row->addends[1] + at + i * LANES);
      const VECTOR drift = TYPED(gp_multiply_add)(row->addend_weights[0], cells[i], old);
      a[i] = TYPED(gp_multiply_add)(TYPED(gp_load)(row->factors[0] + at + i * LANES), a[i], drift);
    }
  }
}

GP_SPECIALIZED void TYPED(put_results)(const VECTOR *a, bool streams, REAL *cells) {
  if (__builtin_expect(streams, 0)) {
    EACH_VECTOR(i, STAR_WIDTH) {
      const VECTOR value = a[i];
      gp_store_streaming(cells + i * LANES, &value);
    }
  } else {
    TYPED(store)(a, STAR_WIDTH, cells);
  }
}

GP_SPECIALIZED void TYPED(run_star)(const gp_star *star, const gp_stencil_rows *job,
                                    star_shape shape) {
  enum { WIDTH = STAR_WIDTH };
  TYPED(star_row) row;
  TYPED(read_star)(star, job, shape.reach, &row);
  const int64_t pitch = job->pitch;
  const bool streams = job->direct.data != NULL;
  for (int64_t number = 0; number < job->rows; number++) {
    prefetcher ahead = start_prefetching(job, number);
    TYPED(point_at_stages)(star, job, number, &row);
    int64_t at = number * pitch;
    REAL *result =
        streams ? TYPED(row_of)(&job->direct, number) : (REAL *)job->places[star->store] + at;
    VECTOR line[WIDTH + 2] = {TYPED(gp_load)(row.middle + at - LANES),
                              TYPED(gp_load)(row.middle + at)};
    for (const int64_t end = at + job->count; at < end; at += WIDTH * LANES) {
      prefetch(&ahead, WIDTH);
      if (shape.is_3d && shape.ending != GP_STAR_EULER) {
        TYPED(prefetch_stages)(&row, at, shape.ending);
      }
      VECTOR a[WIDTH];
      EACH_VECTOR(i, WIDTH) {
        line[i + 2] = TYPED(gp_load)(row.middle + at + (i + 1) * LANES);
        a[i] = TYPED(sum_star)(&row, at + i * LANES, pitch, line + i, shape);
      }
      if (shape.ending == GP_STAR_ANY) {
        TYPED(finish_star)(&row, at, line + 1, a);
      } else {
        TYPED(finish_step)(&row, at, shape.ending, line + 1, a);
      }
      TYPED(put_results)(a, streams, result);
      result += WIDTH * LANES;
      line[0] = line[WIDTH];
      line[1] = line[WIDTH + 1];
    }
  }
}

GP_SPECIALIZED void TYPED(run_star_of_reach)(const gp_star *star, const gp_stencil_rows *job,
                                             int reach) {
  const bool is_euler = reach == 1 && star->ending == GP_STAR_EULER;
  if (!star->is_3d && is_euler) {
    TYPED(run_star)(star, job, (star_shape){1, false, false, GP_STAR_EULER});
  } else if (!star->is_3d) {
    TYPED(run_star)(star, job, (star_shape){reach, false, false, GP_STAR_ANY});
  } else if (!star->is_isotropic) {
    TYPED(run_star)(star, job, (star_shape){reach, true, false, GP_STAR_ANY});
  } else if (is_euler) {
    TYPED(run_star)(star, job, (star_shape){1, true, true, GP_STAR_EULER});
  } else if (star->ending == GP_STAR_LEAPFROG) {
    TYPED(run_star)(star, job, (star_shape){reach, true, true, GP_STAR_LEAPFROG});
  } else {
    TYPED(run_star)(star, job, (star_shape){reach, true, true, GP_STAR_ANY});
  }
}

static void TYPED(compute_star)(const gp_star *star, const gp_stencil_rows *job) {
  switch (star->reach) {
  case 1:
    TYPED(run_star_of_reach)(star, job, 1);
    break;
  case 2:
    TYPED(run_star_of_reach)(star, job, 2);
    break;
  case 3:
    TYPED(run_star_of_reach)(star, job, 3);
    break;
  default:
    TYPED(run_star_of_reach)(star, job, 4);
  }
}
