// Vector loops for the usual values of the operations that have none for all: divisions with a
// rest, and casts that can fault. Each first checks its whole block, since `result` may be an
// operand. Needs the types and `conversions` of block_cpu.c. Defines run_quickly.

// Gives whether every value of a float or integer dtype lies strictly between two limits.
GP_ELEMENTAL bool are_between_as(const void *values, int count, double low, double high,
                                 gp_dtype dtype) {
  int64_t outside = 0;
#pragma omp simd reduction(| : outside)
  for (int i = 0; i < count; i++) {
    if (gp_element_is_real(dtype)) {
      const double value = gp_load_real(values, i, dtype);
      outside |= ((value > low) & (value < high)) ? 0 : 1;
    } else {
      const int64_t value = gp_load_integer(values, i, dtype);
      outside |= ((value > (int64_t)low) & (value < (int64_t)high)) ? 0 : 1;
    }
  }
  return outside == 0;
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

static bool run_quickly(const gp_instruction *instruction, void *result,
                        const void *const *operands, int count) {
  const int op = instruction->op;
  if (op == GP_OP_CAST || op == GP_OP_CAST_EXACT) {
    return cast_quickly(instruction, result, operands[0], count);
  }
  return (op == GP_OP_IDIV || op == GP_OP_MOD) &&
         divide_integers_quickly(op, instruction->dtype, result, operands[0], operands[1], count);
}
