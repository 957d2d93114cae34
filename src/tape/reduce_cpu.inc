// The inner loops of the CPU's reductions for one type, TYPE.

#define WITH_OP(op, body, ...)                                                                     \
  ((op) == GP_OP_ADD   ? body(GP_OP_ADD, __VA_ARGS__)                                              \
   : (op) == GP_OP_MUL ? body(GP_OP_MUL, __VA_ARGS__)                                              \
   : (op) == GP_OP_MIN ? body(GP_OP_MIN, __VA_ARGS__)                                              \
                       : body(GP_OP_MAX, __VA_ARGS__))

GP_ELEMENTAL void TYPED(fold_each)(int op, TYPE *totals, const TYPE *values, int count) {
#pragma omp simd
  for (int k = 0; k < count; k++) {
    totals[k] = TYPED(gp_fold)(op, totals[k], values[k]);
  }
}

GP_ELEMENTAL TYPE TYPED(fold_run_by)(int op, TYPE total, const TYPE *values, int count) {
  int i = 0;
  if (count >= LANES) {
    TYPE lanes[LANES];
    __builtin_memcpy(lanes, values, sizeof lanes);
    for (i = LANES; i + LANES <= count; i += LANES) {
      TYPED(fold_each)(op, lanes, values + i, LANES);
    }
    TYPED(fold_each)(op, lanes, lanes + 8, 8);
    TYPED(fold_each)(op, lanes, lanes + 4, 4);
    TYPED(fold_each)(op, lanes, lanes + 2, 2);
    total = TYPED(gp_fold)(op, total, TYPED(gp_fold)(op, lanes[0], lanes[1]));
  }
  for (; i < count; i++) {
    total = TYPED(gp_fold)(op, total, values[i]);
  }
  return total;
}

static TYPE TYPED(fold_run)(int op, TYPE total, const TYPE *values, int count) {
  return WITH_OP(op, TYPED(fold_run_by), total, values, count);
}

GP_ELEMENTAL void TYPED(fold_rows_by)(int op, TYPE *totals, const TYPE *values, int rows,
                                      int count) {
  for (int row = 0; row < rows; row++) {
    TYPED(fold_each)(op, totals, values + row * count, count);
  }
}

static void TYPED(fold_rows)(int op, TYPE *totals, const TYPE *values, int rows, int count) {
  WITH_OP(op, TYPED(fold_rows_by), totals, values, rows, count);
}

#undef WITH_OP
#undef TYPE
#undef TYPED
