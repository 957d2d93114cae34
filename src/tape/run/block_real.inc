// The block interpreter's loops for one float type. Unused operands count as uniform.
// Needs DEFINE_LOOP and loop_table, and TYPED and MATH, which it undefines. Defines TYPED(loops).

#define LOOP(name, uniform, expression)                                                            \
  DEFINE_LOOP(TYPED(name), TYPED(type), TYPED(type), uniform, expression)

#define UNARY(name, expression) LOOP(name##_0, 6, expression)
#define BINARY(name, expression)                                                                   \
  LOOP(name##_0, 4, expression) LOOP(name##_1, 5, expression) LOOP(name##_2, 6, expression)
#define TERNARY(name, expression)                                                                  \
  LOOP(name##_0, 0, expression)                                                                    \
  LOOP(name##_2, 2, expression) LOOP(name##_4, 4, expression) LOOP(name##_6, 6, expression)

#define VECTOR_FUNCTION(name, function)                                                            \
  __builtin_choose_expr(GP_OP_##name == GP_OP_TANH && sizeof(TYPED(type)) == sizeof(float),        \
                        gp_vector_tanh_f32, TYPED(vector_##function))

#define LIBRARY_UNARY(name, function)                                                              \
  TYPED(gp_vector)                                                                                 \
  TYPED(vector_##function)(TYPED(gp_vector)) GP_MVEC_SYMBOL(TYPED(GP_MVEC), "v", MATH(function));  \
  static void TYPED(name##_0)(void *result, const void *as, const void *bs, const void *cs,        \
                              int count) {                                                         \
    (void)bs, (void)cs;                                                                            \
    TYPED(call_unary)                                                                              \
    (GP_OP_##name, VECTOR_FUNCTION(name, function), MATH(function), result, as, count);            \
  }
#define LIBRARY_BINARY(name, function)                                                             \
  TYPED(gp_vector)                                                                                 \
  TYPED(vector_##function)                                                                         \
  (TYPED(gp_vector), TYPED(gp_vector)) GP_MVEC_SYMBOL(TYPED(GP_MVEC), "vv", MATH(function));       \
  static void TYPED(name##_0)(void *result, const void *as, const void *bs, const void *cs,        \
                              int count) {                                                         \
    (void)cs;                                                                                      \
    TYPED(call_binary)                                                                             \
    (GP_OP_##name, TYPED(vector_##function), MATH(function), result, as, bs, count);               \
  }

#define REAL TYPED(type)
#define VECTOR TYPED(gp_vector)

static inline VECTOR TYPED(make_exact)(int op, VECTOR a, VECTOR b, VECTOR result) {
  if (!gp_has_exact_points(op)) {
    return result;
  }
  typedef __typeof__(_Generic((REAL)0, float : 0U, default : 0ULL)) bits
      __attribute__((vector_size(sizeof a)));
  const bits suspects = (bits)GP_MAY_BE_EXACT((bits)(op == GP_OP_POW ? a : result), sizeof(REAL));
  const bits none = {0};
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the lanes are integers.
  if (memcmp(&suspects, &none, sizeof none) != 0) {
    for (size_t lane = 0; lane < sizeof(VECTOR) / sizeof(REAL); lane++) {
      result[lane] = TYPED(gp_exact)(op, a[lane], b[lane], result[lane]);
    }
  }
  return result;
}

__attribute__((noinline)) static void TYPED(call_unary)(int op, VECTOR (*vector)(VECTOR),
                                                        REAL (*scalar)(REAL), REAL *result,
                                                        const REAL *a, int count) {
  if (vector == NULL) {
    for (int i = 0; i < count; i++) {
      result[i] = TYPED(gp_exact)(op, a[i], 0, scalar(a[i]));
    }
    return;
  }
  for (size_t i = 0; i < (size_t)count; i += sizeof(VECTOR) / sizeof(REAL)) {
    const VECTOR x = TYPED(gp_load)(a + i);
    TYPED(gp_store)(result + i, TYPED(make_exact)(op, x, x, vector(x)));
  }
}

__attribute__((noinline)) static void TYPED(call_binary)(int op, VECTOR (*vector)(VECTOR, VECTOR),
                                                         REAL (*scalar)(REAL, REAL), REAL *result,
                                                         const REAL *a, const REAL *b, int count) {
  if (vector == NULL) {
    for (int i = 0; i < count; i++) {
      result[i] = TYPED(gp_exact)(op, a[i], b[i], scalar(a[i], b[i]));
    }
    return;
  }
  for (size_t i = 0; i < (size_t)count; i += sizeof(VECTOR) / sizeof(REAL)) {
    const VECTOR x = TYPED(gp_load)(a + i), y = TYPED(gp_load)(b + i);
    TYPED(gp_store)(result + i, TYPED(make_exact)(op, x, y, vector(x, y)));
  }
}

#define OWN_MODULO
#include "tape/operations/real_operations.inc"
#undef OWN_MODULO
LOOP(COPY_1, 7, a)

// One fused multiply-add gives what gp_modulo does, while the quotient is small enough to be whole.
// Where rounding has made that one too large, the rest is exact and has the wrong sign.
GP_ELEMENTAL bool TYPED(try_modulo)(REAL *restrict rests, const REAL *as, const REAL *bs, int count,
                                    int uniform) {
  const REAL limit = sizeof(REAL) == sizeof(float) ? 0x1p22F : 0x1p51F;
  __typeof__(_Generic((REAL)0, float : 0, default : 0LL)) is_hard = 0;
#pragma omp simd reduction(| : is_hard)
  for (int i = 0; i < count; i++) {
    const REAL a = as[uniform & 1 ? 0 : i], b = bs[uniform & 2 ? 0 : i];
    const REAL quotient = MATH(floor)(a / b), rest = MATH(fma)(-quotient, b, a);
    is_hard |= ((MATH(fabs)(quotient) < limit) & (MATH(fabs)(rest) < (REAL)INFINITY)) ? 0 : 1;
    const REAL lifted = MATH(copysign)(1, b) * rest < 0 ? rest + b : rest;
    rests[i] = rest == 0 ? MATH(copysign)(0, a) : lifted;
  }
  return is_hard == 0;
}

// What has just left a periodic box needs no division.
static bool TYPED(try_wrapping)(REAL *result, const REAL *as, REAL b, int count) {
  __typeof__(_Generic((REAL)0, float : 0, default : 0LL)) is_far = 0;
#pragma omp simd reduction(| : is_far)
  for (int i = 0; i < count; i++) {
    is_far |= ((as[i] > -b) & (as[i] < 2 * b)) ? 0 : 1;
  }
  if (is_far) {
    return false;
  }
#pragma omp simd
  for (int i = 0; i < count; i++) {
    const REAL a = as[i], raised = a < 0 ? a + b : a;
    result[i] = a >= b ? a - b : raised;
  }
  return true;
}

GP_ELEMENTAL void TYPED(modulo)(REAL *result, const REAL *as, const REAL *bs, int count,
                                int uniform) {
  if (uniform == 2 && TYPED(try_wrapping)(result, as, *bs, count)) {
    return;
  }
  for (int first = 0; first < count; first += MODULO_BATCH) {
    const int size = (int)gp_min(MODULO_BATCH, count - first) & -GP_BLOCK_UNIT;
    const REAL *a = as + (uniform & 1 ? 0 : first), *b = bs + (uniform & 2 ? 0 : first);
    REAL rests[MODULO_BATCH];
    if (SPLITS_FMA || !TYPED(try_modulo)(rests, a, b, size, uniform)) {
      for (int i = 0; i < size; i++) {
        rests[i] = MATH(gp_modulo)(a[uniform & 1 ? 0 : i], b[uniform & 2 ? 0 : i]);
      }
    }
    memcpy(result + first, rests, (size_t)size * sizeof(REAL));
  }
}

#define MODULO_LOOP(uniform)                                                                       \
  static void TYPED(MOD_##uniform)(void *result, const void *as, const void *bs, const void *cs,   \
                                   int count) {                                                    \
    (void)cs;                                                                                      \
    TYPED(modulo)(result, as, bs, count, uniform);                                                 \
  }
MODULO_LOOP(0)
MODULO_LOOP(1)
MODULO_LOOP(2)

static loop_table TYPED(loops) = {
#define UNARY(name, expression) [GP_OP_##name][0] = TYPED(name##_0),
#define BINARY(name, expression)                                                                   \
  [GP_OP_##name] = {TYPED(name##_0), TYPED(name##_1), TYPED(name##_2)},
#define TERNARY(name, expression)                                                                  \
  [GP_OP_##name] = {                                                                               \
      TYPED(name##_0), [2] = TYPED(name##_2), [4] = TYPED(name##_4), [6] = TYPED(name##_6)},
#define LIBRARY_UNARY UNARY
#define LIBRARY_BINARY UNARY
#include "tape/operations/real_operations.inc"
    [GP_OP_COPY][1] = TYPED(COPY_1),
};

static void (*const TYPED(vector_functions)[GP_OP_FAMILY])(void) = {
#define UNARY(name, expression)
#define BINARY UNARY
#define TERNARY UNARY
#define LIBRARY_UNARY(name, function)                                                              \
  [GP_OP_##name] = (void (*)(void))VECTOR_FUNCTION(name, function),
#define LIBRARY_BINARY UNARY
#include "tape/operations/real_operations.inc"
};

#undef VECTOR_FUNCTION
#undef MODULO_LOOP
#undef LOOP
#undef REAL
#undef VECTOR
#undef TYPED
#undef MATH
