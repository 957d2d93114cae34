// Vector loops for the usual values of the operations that have none for all: divisions with a
// rest, shifts, and casts that can fault. Each first checks its whole block, since `result` may be
// an operand. Needs the types and `conversions` of block_cpu.c. Defines run_quickly, run_by_uniform
// and compare_into_bytes.

// Gives whether every value lies strictly between two limits. Each dtype is compared, and gives its
// flags, at its own width.
GP_ELEMENTAL bool are_between_as(const void *values, int count, double low, double high,
                                 gp_dtype dtype) {
  const int32_t least = (int32_t)fmax(low + 1, INT32_MIN),
                most = (int32_t)fmin(high - 1, INT32_MAX);
  int64_t wide = 0;
  int32_t narrow = 0;
  if (gp_element_size(dtype) == 8) {
#pragma omp simd reduction(| : wide)
    for (int i = 0; i < count; i++) {
      const double real = ((const type_f64 *)values)[i];
      const int64_t whole = ((const type_i64 *)values)[i];
      wide |= (dtype == GP_F64 ? (real > low) & (real < high)
                               : (whole > (int64_t)low) & (whole < (int64_t)high))
                  ? 0
                  : -1;
    }
  } else {
#pragma omp simd reduction(| : narrow)
    for (int i = 0; i < count; i++) {
      const float real = dtype == GP_F32 ? ((const type_f32 *)values)[i] : 0;
      const int32_t whole = dtype == GP_F32 ? 0 : (int32_t)gp_load_integer(values, i, dtype);
      narrow |= (dtype == GP_F32 ? (real > (float)low) & (real < (float)high)
                                 : (whole >= least) & (whole <= most))
                    ? 0
                    : -1;
    }
  }
  return wide == 0 && narrow == 0;
}

static bool are_between(const void *values, gp_dtype dtype, int count, double low, double high) {
  return GP_WITH_DTYPE(dtype, are_between_as, values, count, low, high);
}

GP_ELEMENTAL bool are_whole_as(const void *values, int count, gp_dtype dtype) {
  int64_t fractions = 0;
#pragma omp simd reduction(| : fractions)
  for (int i = 0; i < count; i++) {
    const double value = gp_load_real(values, i, dtype);
    fractions |= value != rint(value) ? 1 : 0;
  }
  return fractions == 0;
}

static bool are_whole(const void *values, gp_dtype dtype, int count) {
  return dtype == GP_F64   ? are_whole_as(values, count, GP_F64)
         : dtype == GP_F32 ? are_whole_as(values, count, GP_F32)
                           : true;
}

static bool cast_quickly(const gp_instruction *instruction, void *result, const void *values,
                         int count) {
  const gp_dtype dtype = instruction->dtype, from = instruction->from;
  const double high = dtype == GP_I64 ? 0x1p62 : dtype == GP_I32 ? 0x1p31 : 256;
  if ((instruction->op == GP_OP_CAST_EXACT && !are_whole(values, from, count)) ||
      !are_between(values, from, count, dtype == GP_U8 ? -1 : -high, high)) {
    return false;
  }
  conversions[dtype][from](result, values, values, values, count);
  return true;
}

// Adding this to a whole number under 2^51 puts it in the low bits, which every instruction set can
// do.
#define SHIFTER 0x1.8p52

GP_ELEMENTAL void divide_integers_as(int op, void *result, const void *as, const void *bs,
                                     int count, gp_dtype dtype) {
  const gp_bits shifter = gp_bits_of_real(SHIFTER);
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const double a = gp_real_of_bits((gp_bits)gp_load_integer(as, i, dtype) + shifter) - SHIFTER;
    const double b = gp_real_of_bits((gp_bits)gp_load_integer(bs, i, dtype) + shifter) - SHIFTER;
    const double quotient = floor(a / b), wanted = op == GP_OP_IDIV ? quotient : a - quotient * b;
    gp_store_bits(result, i, gp_element_size(dtype), gp_bits_of_real(wanted + SHIFTER) - shifter);
  }
}

// Doubles divide integers this small exactly.
static bool divide_integers_quickly(int op, gp_dtype dtype, void *result, const void *as,
                                    const void *bs, int count) {
  if (dtype == GP_U8 || !are_between(as, dtype, count, -0x1p50, 0x1p50) ||
      !are_between(bs, dtype, count, 0, 0x1p50)) {
    return false;
  }
  if (dtype == GP_I64) {
    divide_integers_as(op, result, as, bs, count, GP_I64);
  } else {
    divide_integers_as(op, result, as, bs, count, GP_I32);
  }
  return true;
}

// Half more than a is too far from a multiple of b for the rounding of the inverse to matter.
GP_ELEMENTAL void divide_by_uniform(int op, void *result, const void *as, double b, int count,
                                    gp_dtype dtype) {
  const gp_bits shifter = gp_bits_of_real(SHIFTER);
  const double inverse = 1 / b;
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const double a = dtype == GP_I32 ? ((const type_i32 *)as)[i]
                                     : gp_real_of_bits(gp_load_bits(as, i, 8) + shifter) - SHIFTER;
    const double quotient = floor((a + 0.5) * inverse);
    if (dtype == GP_I32) {
      const uint32_t whole = (uint32_t)(int32_t)quotient;
      gp_store_bits(result, i, 4,
                    op == GP_OP_IDIV ? whole
                                     : (uint32_t)gp_load_bits(as, i, 4) - whole * (uint32_t)b);
    } else {
      const double wanted = op == GP_OP_IDIV ? quotient : a - quotient * b;
      gp_store_bits(result, i, 8, gp_bits_of_real(wanted + SHIFTER) - shifter);
    }
  }
}

GP_ELEMENTAL void shift_by_uniform(void *result, const void *as, int left, int right, int count,
                                   int size) {
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const gp_bits a = gp_load_bits(as, i, size);
    gp_store_bits(result, i, size, size == 8 ? a << left >> right : (uint32_t)a << left >> right);
  }
}

// For integers whose second operand is one number.
static bool run_by_uniform(const gp_instruction *instruction, void *result, const void *as,
                           const gp_scalar *uniform, int count) {
  const int op = instruction->op;
  const gp_dtype dtype = instruction->dtype;
  const int64_t b = uniform->integer;
  if ((op == GP_OP_SHL || op == GP_OP_SHR) && b >= 0 && b < (dtype == GP_I64 ? 64 : 32)) {
    GP_WITH_SIZE(gp_element_size(dtype), shift_by_uniform, result, as, op == GP_OP_SHL ? (int)b : 0,
                 op == GP_OP_SHR ? (int)b : 0, count);
    return true;
  }
  if ((op != GP_OP_IDIV && op != GP_OP_MOD) || b <= 0 || b > INT32_MAX ||
      !(dtype == GP_I32 || (dtype == GP_I64 && are_between(as, dtype, count, -0x1p49, 0x1p49)))) {
    return false;
  }
  dtype == GP_I32
      ? (op == GP_OP_IDIV ? divide_by_uniform(GP_OP_IDIV, result, as, (double)b, count, GP_I32)
                          : divide_by_uniform(GP_OP_MOD, result, as, (double)b, count, GP_I32))
      : (op == GP_OP_IDIV ? divide_by_uniform(GP_OP_IDIV, result, as, (double)b, count, GP_I64)
                          : divide_by_uniform(GP_OP_MOD, result, as, (double)b, count, GP_I64));
  return true;
}

enum { COMPARED_RUN = 2 * GP_BLOCK_UNIT };

// Of at least one run of points. The last may overlap the one before. A uniform operand is one run.
GP_ELEMENTAL void compare_as(int op, uint8_t *mask, const void *const *operands, int uniform,
                             int count, gp_dtype dtype) {
  enum { AHEAD = 2048 };
  const int size = gp_element_size(dtype);
  const int64_t a_step = uniform & 1 ? 0 : size, b_step = uniform & 2 ? 0 : size;
  const char *const all_as = operands[0], *const all_bs = operands[1];
  for (int run = 0; run < count; run += COMPARED_RUN) {
    const int64_t first = gp_min(run, count - COMPARED_RUN);
    const char *as = all_as + first * a_step, *bs = all_bs + first * b_step;
    GP_ALWAYS_UNROLL
    for (int byte = 0; byte < COMPARED_RUN * size; byte += GP_CACHE_LINE) {
      __builtin_prefetch(as + AHEAD + byte);
      __builtin_prefetch(bs + AHEAD + byte);
    }
#pragma omp simd
    for (int64_t i = 0; i < COMPARED_RUN; i++) {
      const double a = gp_load_real(as, i, dtype), b = gp_load_real(bs, i, dtype);
      mask[first + i] = op == GP_OP_LT   ? a < b
                        : op == GP_OP_LE ? a <= b
                        : op == GP_OP_EQ ? a == b
                                         : a != b;
    }
  }
}

GP_ELEMENTAL void compare_by(int op, const gp_instruction *test, uint8_t *mask,
                             const void *const *operands, int count) {
  test->dtype == GP_F32 ? compare_as(op, mask, operands, test->uniform, count, GP_F32)
                        : compare_as(op, mask, operands, test->uniform, count, GP_F64);
}

static void compare_into_bytes(const gp_instruction *test, uint8_t *mask,
                               const void *const *operands, int count) {
  test->op == GP_OP_LT   ? compare_by(GP_OP_LT, test, mask, operands, count)
  : test->op == GP_OP_LE ? compare_by(GP_OP_LE, test, mask, operands, count)
  : test->op == GP_OP_EQ ? compare_by(GP_OP_EQ, test, mask, operands, count)
                         : compare_by(GP_OP_NE, test, mask, operands, count);
}

static bool run_quickly(const gp_instruction *instruction, void *result,
                        const void *const *operands, int count) {
  const int op = instruction->op;
  if (op == GP_OP_CAST || op == GP_OP_CAST_EXACT) {
    return cast_quickly(instruction, result, operands[0], count);
  }
  return (op == GP_OP_IDIV || op == GP_OP_MOD) &&
         divide_integers_quickly(op, instruction->dtype, result, operands[0], operands[1], count);
}
