// Defines the CPU's mix of a batch of lines for one type. Needs REAL, LANES and TYPED, and
// undefines them.

typedef REAL TYPED(quad) __attribute__((vector_size(4 * sizeof(REAL))));

// Four numbers that are neighbours in the output: where their terms are, and their weights.
typedef struct TYPED(group) {
  gp_index first[4], second[4];
  REAL first_weights[4], second_weights[4];
  bool has_second;
} TYPED(group);

GP_SPECIALIZED void TYPED(set_lane)(const gp_mix *mix, gp_index k, gp_index start, int lane,
                                    TYPED(group) * g) {
  const gp_mix_term term = mix->terms[k];
  g->first[lane] = start + gp_place_in_line(&mix->from, term.first);
  g->second[lane] = start + gp_place_in_line(&mix->from, term.second);
  g->first_weights[lane] = (REAL)(mix->scale * term.first_weight);
  g->second_weights[lane] = (REAL)(mix->scale * term.second_weight);
  g->has_second |= term.first != term.second;
}

GP_SPECIALIZED void TYPED(repeat)(const TYPED(group) * g, int count, REAL *to, gp_index to_gap,
                                  const REAL *from, gp_index from_gap) {
  const gp_index *a = g->first, *b = g->second;
  const REAL *u = g->first_weights, *v = g->second_weights;
  const TYPED(quad) u_vector = {u[0], u[1], u[2], u[3]}, v_vector = {v[0], v[1], v[2], v[3]};
  for (int j = 0; j < count; j++, to += to_gap, from += from_gap) {
    TYPED(quad)
    sum = u_vector * (TYPED(quad)){from[a[0]], from[a[1]], from[a[2]], from[a[3]]};
    if (g->has_second) {
      sum += v_vector * (TYPED(quad)){from[b[0]], from[b[1]], from[b[2]], from[b[3]]};
    }
    memcpy(to, &sum, sizeof sum);
  }
}

static void TYPED(mix_terms)(const batch *b) {
  const gp_mix mix = *b->mix; // No store can change these copies.
  const gp_index to_gap = b->to_gap, from_gap = b->from_gap;
  const int lines = b->lines;
  REAL *const to = (REAL *)b->to;
  const REAL *const from = (const REAL *)b->from;
  gp_index k = 0;
  for (; has_no_gaps(&mix.to) && k + 4 <= mix.count; k += 4) {
    TYPED(group) g;
    g.has_second = false;
    GP_UNROLLED
    for (int lane = 0; lane < 4; lane++) {
      TYPED(set_lane)(&mix, k + lane, 0, lane, &g);
    }
    TYPED(repeat)(&g, lines, to + k, to_gap, from, from_gap);
  }
  const int grouped = to_gap == 1 ? lines / 4 * 4 : 0;
  for (; k < mix.count; k++) {
    REAL *target = to + gp_place_in_line(&mix.to, k);
    TYPED(group) g;
    g.has_second = false;
    GP_UNROLLED
    for (int lane = 0; lane < 4; lane++) {
      TYPED(set_lane)(&mix, k, lane * from_gap, lane, &g);
    }
    TYPED(repeat)(&g, grouped / 4, target, 4, from, 4 * from_gap);
    for (int j = grouped; j < lines; j++) {
      const REAL *line = from + j * from_gap;
      const REAL first = g.first_weights[0] * line[g.first[0]];
      target[j * to_gap] = g.has_second ? first + g.second_weights[0] * line[g.second[0]] : first;
    }
  }
}

GP_SPECIALIZED void TYPED(copy_across)(const batch *b, int width) {
  const gp_index to_gap = b->to_gap, from_gap = b->from_gap, count = b->mix->count / width;
  const gp_index to_step = b->mix->to.step, from_step = b->mix->from.step;
  const REAL scale = (REAL)b->mix->scale;
  const int lines = b->lines;
  // Processors don't foresee a walk down the columns of a large array.
  const bool is_writing = to_gap == width;
  const int ahead_reals =
      count > 4 * AHEAD && (is_writing || from_gap == width) ? (lines + 1) * width : 0;
  for (gp_index k = 0; k < count; k++) {
    REAL *restrict to = (REAL *)b->to + k * to_step;
    const REAL *restrict from = (const REAL *)b->from + k * from_step;
    for (int j = 0; j < ahead_reals; j += 64 / sizeof(REAL)) {
      __builtin_prefetch((is_writing ? to + AHEAD * to_step : from + AHEAD * from_step) + j);
    }
    GP_UNROLLED
    for (int j = 0; j < lines; j++) {
      REAL element[2];
      for (int part = 0; part < width; part++) {
        element[part] = scale * from[j * from_gap + part];
      }
      memcpy(to + j * to_gap, element, (size_t)width * sizeof(REAL));
    }
  }
}

static void TYPED(copy_along)(const batch *b) {
  const REAL scale = (REAL)b->mix->scale;
  const gp_index count = b->mix->count;
  for (int j = 0; j < b->lines; j++) {
    REAL *restrict to = (REAL *)b->to + j * b->to_gap;
    const REAL *restrict from = (const REAL *)b->from + j * b->from_gap;
    gp_index k = 0;
    for (; k + LANES <= count; k += LANES) {
      TYPED(gp_store)(to + k, scale * TYPED(gp_load)(from + k));
    }
    for (; k < count; k++) {
      to[k] = scale * from[k];
    }
  }
}

// Only the FFT's input has anything to clear, and its lines have no gaps.
static void TYPED(clear)(const batch *b) {
  const gp_mix *mix = b->mix;
  for (int j = 0; j < b->lines; j++) {
    REAL *line = (REAL *)b->to + j * b->to_gap;
    memset(line + mix->count, 0, (size_t)(mix->to.reals - mix->count) * sizeof(REAL));
    if (mix->hermitian_length > 0) {
      line[1] = line[mix->hermitian_length % 2 == 0 ? mix->hermitian_length + 1 : 1] = 0;
    }
  }
}

static void TYPED(mix)(const batch *b) {
  const gp_mix *mix = b->mix;
  if (mix->terms != NULL) {
    TYPED(mix_terms)(b);
  } else if (has_no_gaps(&mix->to) && has_no_gaps(&mix->from)) {
    TYPED(copy_along)(b);
  } else if (mix->to.width == 2) {
    TYPED(copy_across)(b, 2);
  } else {
    TYPED(copy_across)(b, 1);
  }
  if (mix->count < mix->to.reals || mix->hermitian_length > 0) {
    TYPED(clear)(b);
  }
}

#undef REAL
#undef LANES
#undef TYPED
