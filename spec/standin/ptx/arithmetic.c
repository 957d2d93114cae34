// The instructions that compute. Each is an expression of its operands a, b, c and d.
#include "machine.h"

#include <math.h>
#include <string.h>

typedef unsigned __int128 wide;

// Integers

static uint64_t low_bits(__int128 count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static int highest_bit(uint64_t bits) {
  return bits == 0 ? -1 : 63 - __builtin_clzll(bits);
}

static uint64_t reversed(uint64_t bits, int count) {
  uint64_t result = 0;
  for (int i = 0; i < count; i++) {
    result = result << 1 | (bits >> i & 1);
  }
  return result;
}

static uint64_t inserted(uint64_t field, uint64_t into, unsigned place, unsigned length) {
  const uint64_t mask = place < 64 ? low_bits(length) << place : 0;
  return (into & ~mask) | (field << place % 64 & mask);
}

static uint64_t extracted(ptx_type type, __int128 from, unsigned place, unsigned length) {
  const ptx_type field = {type.kind, length < 64 ? (int)length : 64};
  return length == 0 ? 0
                     : (uint64_t)ptx_integer(field, (uint64_t)(from >> (place < 64 ? place : 64)));
}

static uint64_t permuted(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    const uint64_t byte = bytes >> 8 * (selectors & 7) & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

#define LOW_PRODUCT ((wide)a * (wide)b & low_bits(n))
#define HIGH_PRODUCT ((wide)a * (wide)b >> n & low_bits(n))
#define SHIFT ((uint32_t)bs[lane] < 64 ? (uint32_t)bs[lane] : 64)

// `n` is the type's width. Operands of another type are read from `bs`, `cs` and `ds`.
// clang-format off
#define COMPARISONS(X) X(eq, "setp.eq", a == b) X(ne, "setp.ne", a < b || a > b) X(lt, "setp.lt", a < b) \
  X(le, "setp.le", a <= b) X(gt, "setp.gt", a > b) X(ge, "setp.ge", a >= b)
#define INTEGER_OPERATIONS(X) COMPARISONS(X) \
  X(add, "add", a + b) X(sub, "sub", a - b) X(neg, "neg", -a) X(abs, "abs", a < 0 ? -a : a) \
  X(mul_lo, "mul.lo", (wide)a * (wide)b) X(mul_hi, "mul.hi", HIGH_PRODUCT) X(mul_wide, "mul.wide", (wide)a * (wide)b) \
  X(mad_lo, "mad.lo", (wide)a * (wide)b + (wide)c) X(mad_wide, "mad.wide", (wide)a * (wide)b + cs[lane]) \
  X(div, "div", b != 0 ? a / b : -1) X(rem, "rem", b != 0 ? a % b : -1) \
  X(min, "min", a < b ? a : b) X(max, "max", a > b ? a : b) \
  X(and, "and", a & b) X(or, "or", a | b) X(xor, "xor", a ^ b) X(not, "not", ~a) \
  X(shl, "shl", (wide)a << SHIFT) X(shr, "shr", a >> SHIFT) \
  X(shf_l, "shf.l.wrap", (b << 32 | a) << (c & 31) >> 32) X(shf_r, "shf.r.wrap", (b << 32 | a) >> (c & 31)) \
  X(popc, "popc", __builtin_popcountll((uint64_t)a)) X(clz, "clz", n - 1 - highest_bit((uint64_t)a)) \
  X(bfind, "bfind.shiftamt", a == 0 ? -1 : n - 1 - highest_bit((uint64_t)a)) \
  X(brev, "brev", reversed((uint64_t)a, n)) X(prmt, "prmt", permuted((uint64_t)(b << 32 | a), (uint64_t)c)) \
  X(bfi, "bfi", inserted((uint64_t)a, (uint64_t)b, (uint8_t)cs[lane], (uint8_t)ds[lane])) \
  X(bfe, "bfe", extracted(type, a, (uint8_t)bs[lane], (uint8_t)cs[lane]))
// These leave their carry or borrow in bit n.
#define CARRYING_OPERATIONS(X) \
  X(add_cc, "add.cc", a + b) X(addc, "addc", a + b + carry[lane]) \
  X(sub_cc, "sub.cc", a - b) X(subc, "subc", a - b - carry[lane]) \
  X(mad_lo_cc, "mad.lo.cc", LOW_PRODUCT + c) X(madc_lo, "madc.lo", LOW_PRODUCT + c + carry[lane]) \
  X(mad_hi_cc, "mad.hi.cc", HIGH_PRODUCT + c) X(madc_hi, "madc.hi", HIGH_PRODUCT + c + carry[lane])
#define REAL_COMPARISONS(X) COMPARISONS(X) X(equ, "setp.equ", !(a < b || a > b)) X(neu, "setp.neu", a != b) \
  X(ltu, "setp.ltu", !(a >= b)) X(leu, "setp.leu", !(a > b)) X(gtu, "setp.gtu", !(a <= b)) \
  X(geu, "setp.geu", !(a < b)) X(nan, "setp.nan", isunordered(a, b)) X(num, "setp.num", !isunordered(a, b))
#define REAL_OPERATIONS(X) \
  X(add, "add", a + b) X(sub, "sub", a - b) X(mul, "mul", a * b) X(div, "div", a / b) \
  X(fma, "fma", MATH(fma)(a, b, c)) X(neg, "neg", -a) X(abs, "abs", MATH(fabs)(a)) \
  X(min, "min", a == b && signbit(a) ? a : a == b ? b : MATH(fmin)(a, b)) \
  X(max, "max", a == b && signbit(a) ? b : a == b ? a : MATH(fmax)(a, b)) \
  X(copysign, "copysign", MATH(copysign)(b, a)) X(sqrt, "sqrt", MATH(sqrt)(a)) X(rcp, "rcp", 1 / a) \
  X(rsqrt, "rsqrt", 1 / sqrt((double)a)) X(ex2, "ex2", MATH(exp2)(a)) X(lg2, "lg2", MATH(log2)(a)) \
  X(sin, "sin", MATH(sin)(a)) X(cos, "cos", MATH(cos)(a)) X(tanh, "tanh", MATH(tanh)(a))
// clang-format on

// A whole warp has a loop of its own, which the compiler can vectorise.
#define DEFINE_OPERATION(function, statement)                                                      \
  static void function(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {              \
    uint64_t *results = ptx_operand(warp, step, 0);                                                \
    __attribute__((unused))                                                                        \
    uint64_t *as = ptx_operand(warp, step, 1),                                                     \
             *bs = ptx_operand(warp, step, 2), *cs = ptx_operand(warp, step, 3),                   \
             *ds = ptx_operand(warp, step, 4), *carry = warp->registers[PTX_CARRY];                \
    __attribute__((unused)) const ptx_type type = step->type;                                      \
    __attribute__((unused)) const int n = type.bits;                                               \
    if (lanes == UINT32_MAX) {                                                                     \
      for (int lane = 0; lane < LANES; lane++) {                                                   \
        statement                                                                                  \
      }                                                                                            \
    } else {                                                                                       \
      PTX_EACH_LANE(lane, lanes) {                                                                 \
        statement                                                                                  \
      }                                                                                            \
    }                                                                                              \
  }

#define READ(number, read)                                                                         \
  __attribute__((unused)) const number a = read(as[lane]), b = read(bs[lane]), c = read(cs[lane]);
#define AS_INTEGER(bits) ptx_integer(type, bits)

#define DEFINE_INTEGER(function, name, expression)                                                 \
  DEFINE_OPERATION(integer_##function,                                                             \
                   READ(__int128, AS_INTEGER) results[lane] = (uint64_t)(expression);)
#define DEFINE_CARRYING(function, name, expression)                                                \
  DEFINE_OPERATION(                                                                                \
      integer_##function, READ(__int128, AS_INTEGER) const wide sum = (wide)(expression);          \
      results[lane] = (uint64_t)sum; carry[lane] = step->sets_carry ? sum >> n & 1 : carry[lane];)
INTEGER_OPERATIONS(DEFINE_INTEGER)
CARRYING_OPERATIONS(DEFINE_CARRYING)

// Floats

typedef union real_bits {
  uint64_t bits;
  double f64;
  float f32;
} real_bits;

#define AS_f32(number) ((real_bits){.bits = (number)}.f32)
#define AS_f64(number) ((real_bits){.bits = (number)}.f64)
#define MATH(function) _Generic(a, float : function##f, default : function)

static inline uint64_t finish_f32(const ptx_instruction *step, float value) {
  if (step->saturates || step->flushes_to_zero) {
    value = step->saturates ? fminf(fmaxf(value, 0), 1) : value;
    value = step->flushes_to_zero && fabsf(value) < 0x1p-126F ? copysignf(0, value) : value;
  }
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// The two instructions on doubles that flush to zero give only the upper half of their result.
static inline uint64_t finish_f64(const ptx_instruction *step, double value) {
  const uint64_t bits = (real_bits){.f64 = value}.bits;
  return step->flushes_to_zero ? bits >> 32 << 32 : bits;
}

#define DEFINE_REAL(function, name, expression)                                                    \
  DEFINE_OPERATION(f32_##function,                                                                 \
                   READ(float, AS_f32) results[lane] = finish_f32(step, (float)(expression));)     \
  DEFINE_OPERATION(f64_##function,                                                                 \
                   READ(double, AS_f64) results[lane] = finish_f64(step, expression);)
#define DEFINE_REAL_COMPARISON(function, name, expression)                                         \
  DEFINE_OPERATION(f32_##function, READ(float, AS_f32) results[lane] = (expression);)              \
  DEFINE_OPERATION(f64_##function, READ(double, AS_f64) results[lane] = (expression);)
REAL_OPERATIONS(DEFINE_REAL)
REAL_COMPARISONS(DEFINE_REAL_COMPARISON)

// Any type

// A float that is out of an integer's range gives the nearest end, and NaN gives 0 or the sign bit.
static uint64_t to_integer(const ptx_instruction *step, double value) {
  const ptx_type type = step->type;
  const double end = ldexp(1, type.bits - (type.kind == 's')), least = type.kind == 's' ? -end : 0;
  if (isnan(value)) {
    return type.bits == 64 || step->source_type.bits == 64 ? UINT64_C(1) << (type.bits - 1) : 0;
  }
  return (uint64_t)(value >= end ? (__int128)end - 1 : (__int128)fmax(value, least));
}

static inline uint64_t converted(const ptx_instruction *step, uint64_t bits) {
  const ptx_type from = step->source_type, to = step->type;
  if (from.kind != 'f') {
    const __int128 whole = ptx_integer(from, bits);
    return to.kind != 'f'  ? (uint64_t)ptx_integer(to, (uint64_t)whole)
           : to.bits == 32 ? finish_f32(step, (float)whole)
                           : finish_f64(step, (double)whole);
  }
  double value = from.bits == 32 ? AS_f32(bits) : AS_f64(bits);
  value = step->rounds_to_integer ? nearbyint(value) : value;
  return to.kind != 'f'  ? to_integer(step, value)
         : to.bits == 32 ? finish_f32(step, (float)value)
                         : (real_bits){.f64 = value}.bits;
}

DEFINE_OPERATION(convert, results[lane] = converted(step, as[lane]);)
DEFINE_OPERATION(copy, results[lane] = as[lane];)
DEFINE_OPERATION(choose, results[lane] = cs[lane] & 1 ? as[lane] : bs[lane];)

typedef struct entry {
  const char *name;
  ptx_operation *on_integers, *on_f32, *on_f64;
} entry;

#define INTEGER_ENTRY(function, name, expression) {name, integer_##function, NULL, NULL},
#define REAL_ENTRY(function, name, expression) {name, NULL, f32_##function, f64_##function},

static const entry entries[] = {{"mov", copy, copy, copy},
                                {"selp", choose, choose, choose},
                                {"cvt", convert, convert, convert},
                                INTEGER_OPERATIONS(INTEGER_ENTRY) CARRYING_OPERATIONS(INTEGER_ENTRY)
                                    REAL_OPERATIONS(REAL_ENTRY) REAL_COMPARISONS(REAL_ENTRY)};

ptx_operation *ptx_find_arithmetic(const char *name, ptx_type type) {
  for (const entry *at = entries; at < entries + sizeof entries / sizeof *entries; at++) {
    ptx_operation *found = type.kind != 'f'  ? at->on_integers
                           : type.bits == 32 ? at->on_f32
                                             : at->on_f64;
    if (found != NULL && strcmp(at->name, name) == 0) {
      return found;
    }
  }
  return NULL;
}
