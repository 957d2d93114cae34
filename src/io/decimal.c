#include "io/decimal.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef unsigned __int128 uint128;

enum { MOST_POWER = 342, MOST_EXACT_POWER = 22, WORD_DIGITS = 19 };

// 10^k is `fraction` times 2^(exponent - 64), or less than a unit of `fraction` more.
typedef struct power {
  uint64_t fraction;
  int exponent;
} power;

static power powers[2 * MOST_POWER + 1];
static uint64_t whole_powers[WORD_DIGITS + 1];
static double exact_powers[MOST_EXACT_POWER + 1];

// The lower 64 bits take up the errors of the steps.
__attribute__((constructor)) static void make_powers(void) {
  for (int direction = -1; direction <= 1; direction += 2) {
    uint128 fraction = (uint128)1 << 127;
    for (int k = 0, exponent = 1; k <= MOST_POWER; k++) {
      powers[MOST_POWER + direction * k] = (power){(uint64_t)(fraction >> 64), exponent};
      fraction = direction < 0 ? fraction / 10 : (fraction >> 4) * 10;
      const int zeros = __builtin_clzll((uint64_t)(fraction >> 64));
      fraction <<= zeros;
      exponent += (direction < 0 ? 0 : 4) - zeros;
    }
  }
  for (int k = 0; k <= WORD_DIGITS; k++) {
    whole_powers[k] = k == 0 ? 1 : 10 * whole_powers[k - 1];
  }
  for (int k = 0; k <= MOST_EXACT_POWER; k++) {
    exact_powers[k] = k == 0 ? 1 : 10 * exact_powers[k - 1];
  }
}

// digits * 10^k, unless that is too near halfway between two doubles to tell, or isn't a normal
// one. `is_cut` says that more digits followed.
static inline bool compose(uint64_t digits, int64_t k, bool is_cut, double *value) {
  if (digits <= UINT64_C(1) << DBL_MANT_DIG && k >= -MOST_EXACT_POWER && k <= MOST_EXACT_POWER) {
    const double exact = (double)(int64_t)digits;
    *value = k < 0 ? exact / exact_powers[-k] : exact * exact_powers[k];
    return true;
  }
  if (digits == 0 || k < -MOST_POWER || k > MOST_POWER) {
    return false;
  }
  const power scale = powers[MOST_POWER + k];
  const int zeros = __builtin_clzll(digits);
  const uint64_t product = (uint64_t)((uint128)(digits << zeros) * scale.fraction >> 64);
  const int shift = (int)(~product >> 63);
  const uint64_t fraction = product << shift; // Too small by under 5, or under 24 if cut.
  const uint64_t half = 1 << 10, rest = fraction % (2 * half);
  const int exponent = 64 + scale.exponent - zeros - shift;
  if (half - rest <= (is_cut ? 32U : 8U) || exponent < DBL_MIN_EXP || exponent > DBL_MAX_EXP) {
    return false;
  }
  const uint64_t bits =
      ((uint64_t)(exponent - DBL_MIN_EXP) << 52) + (fraction >> 11) + (rest > half);
  memcpy(value, &bits, sizeof *value);
  return true;
}

static inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

// `digits` wraps if there are too many.
static inline const char *read_digits(const char *at, const char *end, uint64_t *digits) {
  for (; at < end && is_digit(*at); at++) {
    *digits = 10 * *digits + (uint64_t)(*at - '0');
  }
  return at;
}

// Takes them eight at a time, and joins neighbours into twos, fours and eights.
static inline const char *read_many_digits(const char *at, const char *end, uint64_t *digits) {
  const uint64_t each = 0x0101010101010101;
  for (; __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && end - at >= 8; at += 8) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word -= '0' * each;
    if (((word | (word + (0x80 - 10) * each)) & 0x80 * each) != 0) {
      break;
    }
    word = (10 * word + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (100 * word + (word >> 16)) & 0x0000FFFF0000FFFF;
    *digits = 100000000 * *digits + (uint32_t)(10000 * word + (word >> 32));
  }
  return read_digits(at, end, digits);
}

// Keeps the leading digits that fit in a word, and gives how many others there are.
static int64_t cut_digits(const char *at, const char *end, uint64_t *digits) {
  int64_t others = 0;
  for (*digits = 0; at < end; at++) {
    if (is_digit(*at) && *digits < whole_powers[WORD_DIGITS - 1]) {
      *digits = 10 * *digits + (uint64_t)(*at - '0');
    } else {
      others += is_digit(*at);
    }
  }
  return others;
}

static inline int sign_length(const char *at, const char *end) {
  return at < end && ((*at == '-') | (*at == '+'));
}

const char *gp_read_decimal(const char *at, const char *end, char point, double *value) {
  const uint64_t is_negative = at < end && *at == '-';
  const char *first = at + sign_length(at, end);
  uint64_t digits = 0;
  at = read_digits(first, end, &digits);
  int64_t count = at - first, k = 0;
  if (at < end && *at == point) {
    const char *decimals = at + 1;
    at = read_many_digits(decimals, end, &digits);
    k = decimals - at;
    count -= k;
  }
  const int64_t cut = count > WORD_DIGITS ? cut_digits(first, at, &digits) : 0;
  if (at < end && ((*at | ' ') == 'e' || (*at | ' ') == 'd')) {
    const char *sign = at + 1, *start = sign + sign_length(sign, end);
    uint64_t exponent = 0;
    at = read_digits(start, end, &exponent);
    if (at == start || at - start > 4) {
      return NULL;
    }
    k += *sign == '-' ? -(int64_t)exponent : (int64_t)exponent;
  }
  double magnitude;
  if (count == 0 || !compose(digits, k + cut, cut > 0, &magnitude)) {
    return NULL;
  }
  uint64_t bits; // A branch on the sign would be mispredicted.
  memcpy(&bits, &magnitude, sizeof bits);
  bits |= is_negative << 63;
  memcpy(value, &bits, sizeof *value);
  return at;
}

// Writes backwards from `end`, and gives the start.
static char *put_digits(char *end, uint64_t digits) {
  for (; digits >= 100; digits /= 100) {
    const unsigned pair = (unsigned)(digits % 100);
    *--end = (char)('0' + pair % 10);
    *--end = (char)('0' + pair / 10);
  }
  do {
    *--end = (char)('0' + digits % 10);
    digits /= 10;
  } while (digits > 0);
  return end;
}

static char *put(char *to, const char *text, int64_t length) {
  return mempcpy(to, text, (size_t)length);
}

char *gp_write_integer(char *to, int64_t value) {
  char room[GP_DECIMAL_BYTES], *end = room + sizeof room;
  const char *start = put_digits(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
  return put(put(to, "-", value < 0), start, end - start);
}

// Finds digits and k so that digits * 10^k stands for a positive number.
static uint64_t decompose(double value, bool is_single, int most_digits, int *k) {
  int exponent;
  const uint64_t fraction = (uint64_t)(int64_t)(frexp(value, &exponent) * 0x1p63) << 1;
  const int scaling = GP_DOUBLE_DIGITS - (int)floor((exponent - 1) * (M_LN2 / M_LN10));
  const power scale = powers[MOST_POWER + scaling];
  const uint64_t scaled = // It has 18 or 19 digits.
      (uint64_t)((uint128)fraction * scale.fraction >> (128 - exponent - scale.exponent));
  const int length = WORD_DIGITS - (scaled < whole_powers[WORD_DIGITS - 1]);
  const int enough = is_single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
  const int most = most_digits < enough ? most_digits : enough;
  const int least = is_single ? FLT_DIG : DBL_DIG;
  for (int count = least < most ? least : most;; count++) {
    const uint64_t unit = whole_powers[length - count], digits = (scaled + unit / 2) / unit;
    double back;
    *k = length - count - scaling;
    if (count == most ||
        (compose(digits, *k, false, &back) && (is_single ? (float)back : back) == value)) {
      return digits;
    }
  }
}

char *gp_write_decimal(char *to, double value, bool is_single, int most_digits) {
  static const char zeros[] = "0000000000000000";
  if (isnan(value)) {
    return put(to, "nan", 3);
  }
  to = put(to, "-", signbit(value) != 0);
  if (value == 0 || isinf(value)) {
    return value == 0 ? put(to, "0", 1) : put(to, "inf", 3);
  }
  int k;
  char room[GP_DECIMAL_BYTES], *end = room + sizeof room;
  const char *start = put_digits(end, decompose(fabs(value), is_single, most_digits, &k));
  const int64_t whole = end - start + k; // The digits before the point.
  while (end > start && end[-1] == '0') {
    end--;
  }
  const int64_t count = end - start;
  if (whole < -3 || whole > DBL_DIG) {
    to = put(put(put(to, start, 1), ".", count > 1), start + 1, count - 1);
    return gp_write_integer(put(to, "e", 1), whole - 1);
  }
  if (whole <= 0) {
    return put(put(put(to, "0.", 2), zeros, -whole), start, count);
  }
  return count <= whole ? put(put(to, start, count), zeros, whole - count)
                        : put(put(put(to, start, whole), ".", 1), start + whole, count - whole);
}
