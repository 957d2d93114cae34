// The CPU's accumulator machine. Needs what rows_cpu.inc does. Defines TYPED(compute_sums).
//
// The accumulator is a block of vectors that stays in registers. A tap costs one multiply-add with
// a memory operand for each vector, which is the rate at which a core loads, and the next op is
// decoded meanwhile.

// Keeps the compiler from loading a whole block ahead of the branches that use it, and spilling it.
GP_SPECIALIZED const REAL *TYPED(not_before_here)(const REAL *cells) {
  __asm__ volatile("" : "+r"(cells));
  return cells;
}

GP_SPECIALIZED void TYPED(add_scaled)(VECTOR *a, int width, VECTOR weight, const REAL *cells) {
  EACH(i, width) {
    a[i] = TYPED(gp_multiply_add)(weight, TYPED(gp_load)(cells + i * LANES), a[i]);
  }
}

GP_SPECIALIZED void TYPED(multiply)(VECTOR *a, int width, const REAL *cells) {
  cells = TYPED(not_before_here)(cells);
  EACH(i, width) {
    a[i] *= TYPED(gp_load)(cells + i * LANES);
  }
}

GP_SPECIALIZED void TYPED(store)(const VECTOR *a, int width, bool streams, REAL *cells) {
  if (streams) {
    EACH(i, width) {
      const VECTOR value = a[i];
      gp_store_streaming(cells + i * LANES, &value);
    }
  } else {
    EACH(i, width) {
      TYPED(gp_store)(cells + i * LANES, a[i]);
    }
  }
}

GP_SPECIALIZED VECTOR TYPED(pair)(const REAL *const *arm, int vector) {
  return TYPED(gp_load)(arm[GP_LOW] + vector * LANES) +
         TYPED(gp_load)(arm[GP_HIGH] + vector * LANES);
}

// `ops` are the numbers of an arm's two taps.
GP_SPECIALIZED void TYPED(add_arm)(const gp_stencil_sums *job, const signed char *ops, int64_t at,
                                   int width, VECTOR *a) {
  const VECTOR weight = TYPED(gp_splat)(job->ops[ops[GP_LOW]].TYPED(weight));
  const REAL *arm[] = {(const REAL *)job->places[ops[GP_LOW]] + at,
                       (const REAL *)job->places[ops[GP_HIGH]] + at};
  EACH(i, width) {
    a[i] = TYPED(gp_multiply_add)(weight, TYPED(pair)(arm, i), a[i]);
  }
}

// Adds the taps at one distance along z, along y in 3-D, and along x unless those are apart.
GP_SPECIALIZED void TYPED(add_arms_at)(const gp_stencil_sums *job, const signed char (*ops)[2],
                                       int64_t at, int width, bool is_3d, bool has_x, VECTOR *a) {
  const VECTOR weight = TYPED(gp_splat)(job->ops[ops[GP_Z][GP_LOW]].TYPED(weight));
  const REAL *arms[3][2];
  EACH(arm, 6) {
    const int axis = arm / 2 == GP_Y && !is_3d ? GP_Z : arm / 2;
    arms[arm / 2][arm % 2] = (const REAL *)job->places[ops[axis][arm % 2]] + at;
  }
  EACH(i, width) {
    const VECTOR along_x = has_x ? TYPED(pair)(arms[GP_X], i) : TYPED(gp_splat)((REAL)-0.0);
    const VECTOR in_plane = is_3d ? along_x + TYPED(pair)(arms[GP_Y], i) : along_x;
    a[i] = TYPED(gp_multiply_add)(weight, TYPED(pair)(arms[GP_Z], i) + in_plane, a[i]);
  }
}

GP_SPECIALIZED void TYPED(sum_star)(const gp_stencil_sums *job, int64_t at, int width, bool is_3d,
                                    VECTOR *a) {
  const gp_star *star = job->star;
  EACH(i, width) {
    a[i] = TYPED(gp_splat)((REAL)-0.0);
  }
  if (star->centre >= 0) {
    const VECTOR weight = TYPED(gp_splat)(job->ops[star->centre].TYPED(weight));
    TYPED(add_scaled)(a, width, weight, (const REAL *)job->places[star->centre] + at);
  }
  if (star->reach == 1 && !star->is_uneven) {
    TYPED(add_arms_at)(job, star->arms[0], at, width, is_3d, true, a);
    return;
  }
  for (int k = star->reach - 1; k >= 0; k--) {
    TYPED(add_arm)(job, star->arms[k][GP_X], at, width, a);
  }
  for (int k = 0; star->is_uneven && k < star->reach; k++) {
    for (int axis = is_3d ? GP_Y : GP_Z; axis >= GP_Z; axis--) {
      TYPED(add_arm)(job, star->arms[k][axis], at, width, a);
    }
  }
  for (int k = 0; !star->is_uneven && k < star->reach; k++) {
    TYPED(add_arms_at)(job, star->arms[k], at, width, is_3d, false, a);
  }
}

// Tests, which are predicted, cost half as much here as a switch's indirect jump.
GP_SPECIALIZED void TYPED(run_tap_op)(gp_stencil_code code, VECTOR weight, const REAL *cells,
                                      int width, VECTOR *a) {
  if (code == GP_STENCIL_SET) {
    cells = TYPED(not_before_here)(cells);
    EACH(i, width) {
      a[i] = weight * TYPED(gp_load)(cells + i * LANES);
    }
  } else if (code == GP_STENCIL_MULTIPLY) {
    TYPED(multiply)(a, width, cells);
  } else {
    EACH(i, width) {
      a[i] = TYPED(gp_multiply_add)(a[i], weight, TYPED(gp_load)(cells + i * LANES));
    }
  }
}

GP_SPECIALIZED void TYPED(run_weight_op)(gp_stencil_code code, VECTOR weight, int width,
                                         VECTOR *a) {
  if (code == GP_STENCIL_SCALE) {
    EACH(i, width) {
      a[i] *= weight;
    }
  } else if (code == GP_STENCIL_OFFSET) {
    EACH(i, width) {
      a[i] += weight;
    }
  } else {
    EACH(i, width) {
      a[i] = weight;
    }
  }
}

// Runs the ops on `width` vectors that start `at` cells after each place.
GP_SPECIALIZED void TYPED(compute_block)(const gp_stencil_sums *job, int64_t at, int width,
                                         REAL (*temporaries)[BLOCK * LANES]) {
  VECTOR a[BLOCK] = {0};
  const int first = (int)job->star->op_count;
  if (first > 0 && job->star->is_3d) {
    TYPED(sum_star)(job, at, width, true, a);
  } else if (first > 0) {
    TYPED(sum_star)(job, at, width, false, a);
  }
  void *const *place = job->places + first;
  const gp_stencil_op *end = job->ops + job->op_count;
  for (const gp_stencil_op *op = job->ops + first; op < end; op++, place++) {
    const gp_stencil_code code = op->code;
    const VECTOR weight = TYPED(gp_splat)(op->TYPED(weight));
    REAL *cells = (REAL *)*place + at;
    if (__builtin_expect(code == GP_STENCIL_ADD, 1)) {
      TYPED(add_scaled)(a, width, weight, cells);
    } else if (code <= GP_STENCIL_SCALE_ADD) {
      TYPED(run_tap_op)(code, weight, cells, width, a);
    } else if (code <= GP_STENCIL_SCALE) {
      TYPED(run_weight_op)(code, weight, width, a);
    } else if (code == GP_STENCIL_STORE) {
      TYPED(store)(a, width, job->streams, cells);
    } else if (code == GP_STENCIL_KEEP) {
      TYPED(store)(a, width, false, temporaries[op->slot]);
    } else if (code == GP_STENCIL_ADD_TEMPORARY) {
      TYPED(add_scaled)(a, width, weight, temporaries[op->slot]);
    } else {
      TYPED(multiply)(a, width, temporaries[op->slot]);
    }
  }
}

static void TYPED(compute_sums)(const gp_stencil_sums *given) {
  _Alignas(VECTOR) REAL temporaries[GP_STENCIL_TEMPORARIES][BLOCK * LANES];
  const gp_stencil_sums job = *given;
  const char *ahead = job.ahead;
  int64_t at = 0;
  for (; at + BLOCK * LANES <= job.count; at += BLOCK * LANES) {
    for (int64_t line = 0; line < BLOCK * job.ahead_step; line += GP_STENCIL_LINE) {
      __builtin_prefetch(ahead + line, 0, 2);
    }
    ahead += BLOCK * job.ahead_step;
    TYPED(compute_block)(&job, at, BLOCK, temporaries);
  }
  for (; at + 2 * LANES <= job.count; at += 2 * LANES) {
    TYPED(compute_block)(&job, at, 2, temporaries);
  }
  for (; at < job.count; at += LANES) {
    TYPED(compute_block)(&job, gp_min(at, job.count - LANES), 1, temporaries);
  }
}
