// Copies of rows. Needs what rows_cpu.inc does. Defines TYPED(copy) and the other moves.

static void TYPED(fill_row)(REAL *to, REAL value, int64_t count) {
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    TYPED(gp_store)(to + i, TYPED(gp_splat)(value));
  }
  for (; i < count; i++) {
    to[i] = value;
  }
}

// At least a vector.
static inline void TYPED(copy_row)(REAL *to, const REAL *from, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count - LANES; i += LANES) {
    TYPED(gp_store)(to + i, TYPED(gp_load)(from + i));
  }
  TYPED(gp_store)(to + count - LANES, TYPED(gp_load)(from + count - LANES));
}

static void TYPED(copy)(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                        int64_t count) {
  REAL *target = to;
  const REAL *source = from;
  if (count < LANES || to_stride != 1 || (from_stride != 1 && from_stride != 0)) {
    for (int64_t i = 0; i < count; i++) {
      target[i * to_stride] = source[i * from_stride];
    }
  } else if (from_stride == 0) {
    TYPED(fill_row)(target, *source, count);
  } else {
    TYPED(copy_row)(target, source, count);
  }
}

static void TYPED(copy_columns)(char *const *to, char *const *from, int64_t from_stride,
                                int64_t rows, int64_t begin, int64_t end) {
  for (int64_t x = begin; x < end; x++) {
    for (int64_t row = 0; row < rows; row++) {
      ((REAL *)to[row])[x] = ((const REAL *)from[row])[x * from_stride];
    }
  }
}

// Only whole cache lines bypass the caches.
static void TYPED(stream)(void *to, const void *from, int64_t count) {
  enum { LINE = GP_STENCIL_LINE / sizeof(REAL) };
  REAL *target = to;
  const REAL *source = from;
  int64_t i = 0;
  for (; i < count && (uintptr_t)(target + i) % GP_STENCIL_LINE != 0; i++) {
    target[i] = source[i];
  }
  for (const int64_t end = i + (count - i) / LINE * LINE; i < end; i += LANES) {
    gp_store_streaming(target + i, source + i);
  }
  for (; i < count; i++) {
    target[i] = source[i];
  }
}

static void TYPED(derive)(void *to, const void *from, const gp_stencil_source *source,
                          int64_t count) {
  REAL *target = to;
  const REAL *cells = from;
  const REAL constant = (REAL)source->constant, sign = (REAL)source->sign;
  if (source->sign == 0) {
    TYPED(fill_row)(target, constant, count);
    return;
  }
  int64_t i = 0;
  for (; i + LANES <= count; i += LANES) {
    TYPED(gp_store)(target + i, constant + sign * TYPED(gp_load)(cells + i));
  }
  for (; i < count; i++) {
    target[i] = constant + sign * cells[i];
  }
}

static inline void TYPED(fill_ghosts)(REAL *to, const REAL *row, const gp_stencil_axis *axis,
                                      int64_t begin, int64_t end) {
  for (int64_t x = begin; x < end; x++) {
    const gp_stencil_source source = gp_stencil_resolve(axis, x);
    const REAL constant = (REAL)source.constant;
    to[x] = source.sign == 0 ? constant : constant + (REAL)source.sign * row[source.index];
  }
}

static void TYPED(pad)(void *to, const void *row, const gp_stencil_axis *axis, int64_t begin,
                       int64_t end) {
  TYPED(fill_ghosts)(to, row, axis, begin, gp_min(end, 0));
  TYPED(fill_ghosts)(to, row, axis, gp_max(begin, axis->extent), end);
  const int64_t first = gp_max(begin, 0);
  TYPED(copy)
  ((REAL *)to + first, 1, (const REAL *)row + first, 1, gp_min(end, axis->extent) - first);
}
