// Decimal numbers to and from doubles, in any locale, several times as fast as strtod and printf.
#ifndef GP_IO_DECIMAL_H
#define GP_IO_DECIMAL_H

#include <stdbool.h>
#include <stdint.h>

// Reads a number such as -1.5e3 or 1D-3, correctly rounded, and gives its end. It gives NULL if
// there is none, and for the few that only strtod can round: gp_text_to_real takes those too.
const char *gp_read_decimal(const char *at, const char *end, char point, double *value);

enum { GP_DECIMAL_BYTES = 32, GP_DOUBLE_DIGITS = 17 };

// These write at most GP_DECIMAL_BYTES with no final zero, and give the end. A real gets the digits
// that it needs to be read back the same, as a float if `is_single`, but no more than
// `most_digits`.
char *gp_write_decimal(char *to, double value, bool is_single, int most_digits);
char *gp_write_integer(char *to, int64_t value);

#endif
