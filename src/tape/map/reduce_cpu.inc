// The inner loops of the CPU's reductions, of values of type ELEMENT into totals of type TOTAL.
// Needs those, FOLD, FIELD (of a gp_scalar) and TYPED, and undefines them. Defines TYPED(loops).

#define VECTOR TYPED(vector)
#define WIDTH ((int)(GP_VECTOR_BYTES / sizeof(ELEMENT)))
#define IS_REAL ((ELEMENT)0.5 != 0)
typedef ELEMENT VECTOR __attribute__((vector_size(GP_VECTOR_BYTES), aligned(1), may_alias));
typedef __typeof__(_Generic((ELEMENT)0, float : 0.0F, default : 0.0)) TYPED(real);
// The same bits, for sums that only floats need.
typedef TYPED(real) TYPED(reals) __attribute__((vector_size(GP_VECTOR_BYTES)));

GP_ELEMENTAL bool TYPED(is_nan)(ELEMENT value) {
  return IS_REAL && isunordered((TYPED(real))value, (TYPED(real))value);
}

GP_ELEMENTAL TOTAL TYPED(fold_in_turn)(int op, TOTAL total, const ELEMENT *values, int count) {
  for (int i = 0; i < count; i++) {
    total = FOLD(op, total, values[i]);
  }
  return total;
}

// A min or a max stays in the narrow type, of which a vector holds more.
GP_ELEMENTAL ELEMENT TYPED(pick)(int op, ELEMENT a, ELEMENT b) {
  const ELEMENT extreme = op == GP_OP_MIN ? (a < b ? a : b) : (a > b ? a : b);
  return TYPED(is_nan)(a) ? a : extreme;
}

GP_ELEMENTAL ELEMENT TYPED(pick_four)(int op, const ELEMENT *values, int64_t stride) {
  return TYPED(pick)(op, TYPED(pick)(op, values[0], values[stride]),
                     TYPED(pick)(op, values[2 * stride], values[3 * stride]));
}

GP_ELEMENTAL TOTAL TYPED(fold_four)(int op, const ELEMENT *values, int64_t stride) {
  if (picks(op)) {
    return TYPED(pick_four)(op, values, stride);
  }
  const ELEMENT a = values[0], b = values[stride], c = values[2 * stride], d = values[3 * stride];
  return FOLD(op, FOLD(op, a, b), FOLD(op, c, d));
}

// A sum or a product. Its lanes don't depend on the instruction set.
GP_ELEMENTAL TOTAL TYPED(accumulate)(int op, const ELEMENT *values, int count) {
  const int64_t section = section_of(count, LANES);
  TOTAL lanes[LANES];
  for (int lane = 0; lane < LANES; lane++) {
    lanes[lane] = op == GP_OP_MUL;
  }
  for (const ELEMENT *at = values; at < values + section; at += LANES) {
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
      lanes[lane] = FOLD(op, lanes[lane],
                         FOLD(op, TYPED(fold_four)(op, at + lane, section),
                              TYPED(fold_four)(op, at + lane + 4 * section, section)));
    }
  }
  int done = SECTIONS * (int)section;
  for (; done + LANES <= count; done += LANES) {
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
      lanes[lane] = FOLD(op, lanes[lane], values[done + lane]);
    }
  }
  const TOTAL evens = FOLD(op, FOLD(op, lanes[0], lanes[4]), FOLD(op, lanes[2], lanes[6]));
  const TOTAL odds = FOLD(op, FOLD(op, lanes[1], lanes[5]), FOLD(op, lanes[3], lanes[7]));
  return TYPED(fold_in_turn)(op, FOLD(op, evens, odds), values + done, count - done);
}

GP_ELEMENTAL gp_vector_bytes TYPED(nans_of)(VECTOR values) {
  const TYPED(reals) reals = IS_REAL ? (TYPED(reals))values : (TYPED(reals)){0};
  return (gp_vector_bytes)(reals != reals); // NOLINT(misc-redundant-expression): true of NaN.
}

// It may lose a NaN.
GP_ELEMENTAL VECTOR TYPED(pick_lanes)(int op, VECTOR a, VECTOR b) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  if (IS_REAL && sizeof(ELEMENT) == 4) {
    return (VECTOR)(op == GP_OP_MIN ? _mm256_min_ps((__m256)a, (__m256)b)
                                    : _mm256_max_ps((__m256)a, (__m256)b));
  }
  if (IS_REAL) {
    return (VECTOR)(op == GP_OP_MIN ? _mm256_min_pd((__m256d)a, (__m256d)b)
                                    : _mm256_max_pd((__m256d)a, (__m256d)b));
  }
#endif
  const gp_vector_bytes keeps_a = (gp_vector_bytes)(op == GP_OP_MIN ? a < b : a > b);
  return (VECTOR)((keeps_a & (gp_vector_bytes)a) | (~keeps_a & (gp_vector_bytes)b));
}

// A sum taken alongside shows whether a NaN may have been lost.
GP_ELEMENTAL TOTAL TYPED(extreme)(int op, const ELEMENT *values, int count) {
  if (count < WIDTH) {
    return TYPED(fold_in_turn)(op, values[0], values, count);
  }
  const int64_t section = section_of(count, WIDTH);
  VECTOR best = *(const VECTOR *)(values + count - WIDTH);
  TYPED(reals) sum = (TYPED(reals))best;
  for (const ELEMENT *at = values; at < values + section; at += WIDTH) {
    VECTOR bests[SECTIONS];
    TYPED(reals) sums[SECTIONS];
    GP_ALWAYS_UNROLL
    for (int k = 0; k < SECTIONS; k++) {
      bests[k] = *(const VECTOR *)(at + k * section);
      sums[k] = (TYPED(reals))bests[k];
    }
    GP_ALWAYS_UNROLL
    for (int k = SECTIONS - 1; k > 0; k--) {
      bests[(k - 1) / 2] = TYPED(pick_lanes)(op, bests[(k - 1) / 2], bests[k]);
      sums[(k - 1) / 2] += sums[k];
    }
    best = TYPED(pick_lanes)(op, best, bests[0]);
    sum += sums[0];
  }
  for (int i = SECTIONS * (int)section; i + WIDTH < count; i += WIDTH) {
    best = TYPED(pick_lanes)(op, best, *(const VECTOR *)(values + i));
    sum += (TYPED(reals)) * (const VECTOR *)(values + i);
  }
  if (gp_byte_bits(TYPED(nans_of)((VECTOR)sum)) != 0) {
    return TYPED(fold_in_turn)(op, values[0], values, count);
  }
  ELEMENT found = best[0];
  GP_ALWAYS_UNROLL
  for (int lane = 1; lane < WIDTH; lane++) {
    found = (op == GP_OP_MIN ? found < best[lane] : found > best[lane]) ? found : best[lane];
  }
  return found;
}

GP_ELEMENTAL TOTAL TYPED(fold_run)(int op, const ELEMENT *values, int count) {
  return picks(op)                                 ? TYPED(extreme)(op, values, count)
         : op == GP_OP_ADD && sizeof(ELEMENT) == 1 ? (TOTAL)sum_bytes(values, count)
                                                   : TYPED(accumulate)(op, values, count);
}

// The first place of a value that is among them.
GP_ELEMENTAL int TYPED(find)(const void *data, int count, gp_scalar wanted) {
  const ELEMENT *values = data, value = (ELEMENT)wanted.FIELD;
  int place = 0;
  for (; place + WIDTH <= count && !TYPED(is_nan)(value); place += WIDTH) {
    const uint64_t bits =
        gp_byte_bits((gp_vector_bytes)(*(const VECTOR *)(values + place) == value));
    if (bits != 0) {
      return place + __builtin_ctzll(bits) / (int)sizeof(ELEMENT);
    }
  }
  while (place < count - 1 && values[place] != value && !TYPED(is_nan)(values[place])) {
    place++;
  }
  return place;
}

GP_ELEMENTAL void TYPED(fold_rows_by)(int op, const ELEMENT *values, int rows, int length,
                                      gp_scalar *totals, gp_index *indices) {
  for (int row = 0; row < rows; row++) {
    totals[row].FIELD = TYPED(fold_run)(op, values + (int64_t)row * length, length);
  }
  for (int row = 0; picks(op) && indices != NULL && row < rows; row++) {
    indices[row] = TYPED(find)(values + (int64_t)row * length, length, totals[row]);
  }
}

static void TYPED(fold_rows)(int op, const void *values, int rows, int length, gp_scalar *totals,
                             gp_index *indices) {
  WITH_OP(op, TYPED(fold_rows_by), values, rows, length, totals, indices);
}

// The extremes of SECTIONS rows and of `best`. A NaN's lane gets all its bits, which is a NaN too.
GP_ELEMENTAL VECTOR TYPED(pick_rows)(int op, VECTOR best, const ELEMENT *values, int64_t stride) {
  gp_vector_bytes nans = TYPED(nans_of)(best);
  GP_ALWAYS_UNROLL
  for (int row = 0; row < SECTIONS; row += 2) {
    const VECTOR a = *(const VECTOR *)(values + row * stride),
                 b = *(const VECTOR *)(values + (row + 1) * stride);
    nans |= TYPED(nans_of)(a) | TYPED(nans_of)(b);
    best = TYPED(pick_lanes)(op, best, TYPED(pick_lanes)(op, a, b));
  }
  return (VECTOR)((gp_vector_bytes)best | nans);
}

// For at least a vector of columns. The last vector may overlap the one before. Gives the rows
// done.
GP_ELEMENTAL int TYPED(pick_columns)(int op, rectangle part, TOTAL *totals) {
  ELEMENT bests[GP_MAX_BLOCK];
  const ELEMENT *values = part.values;
  memcpy(bests, values, (size_t)part.columns * sizeof *bests);
  int row = 0;
  for (; row + SECTIONS <= part.rows; row += SECTIONS, values += SECTIONS * part.stride) {
    for (int next = 0; next < part.columns; next += WIDTH) {
      const int64_t k = gp_min(next, part.columns - WIDTH);
      *(VECTOR *)(bests + k) =
          TYPED(pick_rows)(op, *(VECTOR *)(bests + k), values + k, part.stride);
    }
  }
#pragma omp simd
  for (int k = 0; k < part.columns; k++) {
    totals[k] = FOLD(op, totals[k], bests[k]);
  }
  return row;
}

GP_ELEMENTAL void TYPED(fold_columns_by)(int op, rectangle part, TOTAL *totals) {
  const bool is_wide = picks(op) && part.rows >= SECTIONS && part.columns >= WIDTH;
  const int done = is_wide ? TYPED(pick_columns)(op, part, totals) : 0;
  const ELEMENT *values = (const ELEMENT *)part.values + done * part.stride;
  part.rows -= done;
  for (; part.rows >= 4; part.rows -= 4, values += 4 * part.stride) {
#pragma omp simd
    for (int k = 0; k < part.columns; k++) {
      totals[k] = FOLD(op, totals[k], TYPED(fold_four)(op, values + k, part.stride));
    }
  }
  for (; part.rows > 0; part.rows--, values += part.stride) {
#pragma omp simd
    for (int k = 0; k < part.columns; k++) {
      totals[k] = FOLD(op, totals[k], values[k]);
    }
  }
}

GP_ELEMENTAL void TYPED(search_columns)(int op, rectangle part, TOTAL *totals, gp_index *indices) {
  const ELEMENT *values = part.values;
  for (int64_t row = part.index; row < part.index + part.rows; row++, values += part.stride) {
#pragma omp simd
    for (int k = 0; k < part.columns; k++) {
      const TOTAL best = totals[k], value = values[k];
      const bool stays =
          (op == GP_OP_MIN ? best <= value : best >= value) | (IS_REAL && isnan((double)best));
      const gp_index index = indices[k];
      totals[k] = stays ? best : value;
      indices[k] = stays ? index : row;
    }
  }
}

static void TYPED(fold_columns)(int op, rectangle part, gp_scalar *totals, gp_index *indices) {
  if (indices == NULL) {
    WITH_OP(op, TYPED(fold_columns_by), part, &totals->FIELD);
  } else if (op == GP_OP_MIN) {
    TYPED(search_columns)(GP_OP_MIN, part, &totals->FIELD, indices);
  } else {
    TYPED(search_columns)(GP_OP_MAX, part, &totals->FIELD, indices);
  }
}

static const typed_loops TYPED(loops) = {TYPED(fold_rows), TYPED(fold_columns), TYPED(find)};

#undef VECTOR
#undef WIDTH
#undef IS_REAL
#undef ELEMENT
#undef TOTAL
#undef FOLD
#undef FIELD
#undef TYPED
