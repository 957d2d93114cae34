#include "io/scanner.h"

#include "base/alloc.h"
#include "io/decimal.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
  LONGEST_NUMBER = 400,       // %f of the largest double has 309 digits before its point.
  MOST_PIPED_BYTES = 1 << 30, // Of a stream, which might never end.
};

static void set_size(gp_scanner *scanner, size_t size) {
  scanner->data[size] = 0;
  scanner->at = scanner->field = scanner->data;
  scanner->end = scanner->data + size;
}

static gp_status cannot_read(const char *path) {
  return errno == ENOMEM ? gp_fail(GP_ERROR_MEMORY, "can't read %s: out of memory", path)
                         : gp_fail(GP_ERROR_FILE, "can't read %s: %s", path, strerror(errno));
}

static gp_status read_all(FILE *file, gp_scanner *scanner) {
  struct stat facts;
  if (fstat(fileno(file), &facts) != 0) {
    return cannot_read(scanner->path);
  }
  size_t size = 0;
  for (size_t room = (size_t)facts.st_size + 4096;; room *= 2) {
    char *data = gp_realloc(scanner->data, room + 1, 1);
    if (data == NULL) {
      return GP_ERROR_MEMORY;
    }
    scanner->data = data;
    gp_prefer_huge_pages(data, room);
    size += fread(data + size, 1, room - size, file);
    if (size < room) {
      set_size(scanner, size);
      return ferror(file) ? cannot_read(scanner->path) : GP_OK;
    }
    if (size >= MOST_PIPED_BYTES && !S_ISREG(facts.st_mode)) {
      return gp_fail(GP_ERROR_FILE, "%s is a stream of more than 1 GiB; save it as a file first",
                     scanner->path);
    }
  }
}

gp_status gp_scanner_open(const char *path, gp_scanner *scanner) {
  *scanner = (gp_scanner){.path = path};
  FILE *file = fopen(path, "rbe");
  if (file == NULL) {
    return cannot_read(path);
  }
  const gp_status status = read_all(file, scanner);
  fclose(file);
  return status;
}

gp_status gp_scanner_open_blank(const char *name, size_t size, gp_scanner *scanner) {
  *scanner = (gp_scanner){.path = name};
  GP_TRY(GP_ALLOC(scanner->data, size + 1));
  set_size(scanner, size);
  return GP_OK;
}

gp_status gp_scanner_open_bytes(const char *name, const void *bytes, size_t size,
                                gp_scanner *scanner) {
  GP_TRY(gp_scanner_open_blank(name, size, scanner));
  memcpy(scanner->data, bytes, size);
  return GP_OK;
}

void gp_scanner_close(gp_scanner *scanner) {
  free(scanner->data);
  *scanner = (gp_scanner){0};
}

static bool is_next(const gp_scanner *scanner, const char *bytes) {
  return strncmp(scanner->at, bytes, strlen(bytes)) == 0;
}

gp_status gp_scan_begin_text(gp_scanner *scanner) {
  if (is_next(scanner, "\xFF\xFE") || is_next(scanner, "\xFE\xFF")) {
    return gp_scan_fail(scanner, "the file is in UTF-16; save it as UTF-8 or ASCII");
  }
  if (is_next(scanner, "\x1F\x8B") || is_next(scanner, "PK\3\4")) {
    return gp_scan_fail(scanner, "the file is compressed; unpack it first");
  }
  if (is_next(scanner, "\xEF\xBB\xBF")) {
    scanner->at += 3;
  }
  gp_scanner ahead = *scanner;
  return gp_scan_at_end(&ahead) ? gp_scan_fail(scanner, "the file is empty") : GP_OK;
}

void gp_scan_set_message(const gp_scanner *scanner, const char *format, ...) {
  char cause[GP_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  if (scanner->field == NULL) {
    gp_set_message("%s: %s", scanner->path, cause);
    return;
  }
  if (scanner->is_binary) {
    gp_set_message("%s: at byte %td: %s", scanner->path, scanner->field - scanner->data, cause);
    return;
  }
  long long line = 1;
  for (const char *c = scanner->data; c < scanner->field; c++) {
    line += c[0] == '\n' || (c[0] == '\r' && c[1] != '\n');
  }
  gp_set_message("%s:%lld: %s", scanner->path, line, cause);
}

gp_quoted gp_text_quote(gp_text text) {
  enum { SHOWN = 48 };
  gp_quoted quoted = {"\""};
  size_t length = 1;
  for (size_t i = 0; i < text.length && length <= SHOWN; i++) {
    const unsigned char c = (unsigned char)text.start[i];
    const bool is_printable = c >= ' ' && c <= '~';
    length += (size_t)snprintf(quoted.text + length, 5, is_printable ? "%c" : "\\x%02X", c);
    if (length > SHOWN && i + 1 < text.length) {
      length += (size_t)snprintf(quoted.text + length, 4, "...");
    }
  }
  quoted.text[length] = '"';
  return quoted;
}

// The functions of <ctype.h> follow the locale.
static inline bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

static inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static inline int lower(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

gp_text gp_text_of(const char *string) {
  return (gp_text){string, strlen(string)};
}

bool gp_text_begins(gp_text text, const char *keyword) {
  for (size_t i = 0; keyword[i] != 0; i++) {
    if (i == text.length || lower(text.start[i]) != lower(keyword[i])) {
      return false;
    }
  }
  return true;
}

bool gp_text_is(gp_text text, const char *keyword) {
  return gp_text_begins(text, keyword) && text.length == strlen(keyword);
}

gp_text gp_text_trim(gp_text text) {
  while (text.length > 0 && is_space(text.start[0])) {
    text = (gp_text){text.start + 1, text.length - 1};
  }
  while (text.length > 0 && is_space(text.start[text.length - 1])) {
    text.length--;
  }
  return text;
}

static inline size_t sign_length(gp_text text) {
  return text.length > 0 && (text.start[0] == '-' || text.start[0] == '+');
}

bool gp_text_to_integer(gp_text text, int64_t *value) {
  const size_t first = sign_length(text);
  int64_t sum = 0;
  for (size_t i = first; i < text.length; i++) {
    if (!is_digit(text.start[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
        __builtin_add_overflow(sum, text.start[i] - '0', &sum)) {
      return false;
    }
  }
  *value = first == 1 && text.start[0] == '-' ? -sum : sum;
  return text.length > first;
}

static locale_t c_locale;

static void make_c_locale(void) {
  c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool gp_text_to_real(gp_text text, double *value) {
  if (text.length == 0 || text.length > LONGEST_NUMBER) {
    return false;
  }
  if (gp_read_decimal(text.start, text.start + text.length, '.', value) ==
      text.start + text.length) {
    return true;
  }
  char copy[LONGEST_NUMBER + 1];
  for (size_t i = 0; i < text.length; i++) {
    if (lower(text.start[i]) == 'x') {
      return false;
    }
    copy[i] = (char)(lower(text.start[i]) == 'd' ? 'e' : text.start[i]);
  }
  copy[text.length] = 0;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_c_locale);
  char *end;
  *value = strtod_l(copy, &end, c_locale);
  return end == copy + text.length;
}

static inline bool is_gap(const gp_scanner *scanner, char c) {
  return is_space(c) || (c == scanner->separator && c != 0);
}

static inline bool is_comment(const gp_scanner *scanner, char c) {
  return c == scanner->comment && c != 0;
}

static const char *find_line_end(const gp_scanner *scanner, const char *c) {
  while (c < scanner->end && !is_line_end(*c)) {
    c++;
  }
  return c;
}

bool gp_scan_at_line_end(gp_scanner *scanner) {
  const char *c = scanner->at;
  while (is_gap(scanner, *c) && !is_line_end(*c)) {
    c++;
  }
  scanner->at = is_comment(scanner, *c) ? find_line_end(scanner, c) : c;
  return scanner->at == scanner->end || is_line_end(*scanner->at);
}

bool gp_scan_at_end(gp_scanner *scanner) {
  while (gp_scan_at_line_end(scanner) && scanner->at < scanner->end) {
    scanner->at++;
  }
  return scanner->at == scanner->end;
}

gp_text gp_scan_line(gp_scanner *scanner) {
  const char *start = scanner->field = scanner->at;
  const char *end = find_line_end(scanner, start);
  scanner->at = end + (end < scanner->end) + (end[0] == '\r' && end[1] == '\n');
  return gp_text_trim((gp_text){start, (size_t)(end - start)});
}

gp_text gp_scan_peek(gp_scanner *scanner) {
  if (!gp_scan_at_end(scanner)) {
    scanner->field = scanner->at;
  }
  const char *c = scanner->at;
  while (c < scanner->end && !is_gap(scanner, *c) && !is_comment(scanner, *c)) {
    c++;
  }
  return (gp_text){scanner->at, (size_t)(c - scanner->at)};
}

static gp_status truncated(const gp_scanner *scanner, const char *what) {
  return gp_scan_fail(scanner, "the file is truncated: it ends where %s should be", what);
}

gp_status gp_scan_word(gp_scanner *scanner, const char *what, gp_text *word) {
  *word = gp_scan_peek(scanner);
  scanner->at += word->length;
  return word->length > 0 ? GP_OK : truncated(scanner, what);
}

bool gp_scan_accept(gp_scanner *scanner, const char *keyword) {
  const gp_text word = gp_scan_peek(scanner);
  const bool matches = gp_text_is(word, keyword);
  scanner->at += matches ? word.length : 0;
  return matches;
}

static gp_status unexpected(const gp_scanner *scanner, const char *what, gp_text word) {
  return gp_scan_fail(scanner, "expected %s, got %s%s", what, gp_text_quote(word).text,
                      scanner->at == scanner->end ? " and the end of the file; is it truncated?"
                                                  : "");
}

gp_status gp_scan_expect(gp_scanner *scanner, const char *keyword) {
  gp_text word;
  GP_TRY(gp_scan_word(scanner, keyword, &word));
  return gp_text_is(word, keyword) ? GP_OK : unexpected(scanner, keyword, word);
}

gp_status gp_scan_integer(gp_scanner *scanner, const char *what, int64_t low, int64_t high,
                          int64_t *value) {
  gp_text word;
  GP_TRY(gp_scan_word(scanner, what, &word));
  if (!gp_text_to_integer(word, value)) {
    return unexpected(scanner, what, word);
  }
  if (*value < low || *value > high) {
    return gp_scan_fail(scanner, "%s must be from %lld to %lld, got %lld", what, (long long)low,
                        (long long)high, (long long)*value);
  }
  return GP_OK;
}

gp_status gp_scan_real(gp_scanner *scanner, const char *what, double *value) {
  gp_text word;
  GP_TRY(gp_scan_word(scanner, what, &word));
  if (!gp_text_to_real(word, value)) {
    return unexpected(scanner, what, word);
  }
  if (!isfinite(*value)) {
    return gp_scan_fail(scanner, "%s must be finite, got %s", what, gp_text_quote(word).text);
  }
  return GP_OK;
}

gp_status gp_scan_reals(gp_scanner *scanner, const char *what, int64_t count, double *values) {
  for (int64_t i = 0; i < count; i++) {
    GP_TRY(gp_scan_real(scanner, what, &values[i]));
  }
  return GP_OK;
}

gp_status gp_scan_check_count(const gp_scanner *scanner, const char *items, int64_t count,
                              int64_t least_bytes) {
  if (count < 0) {
    return gp_scan_fail(scanner, "the number of %s is negative: %lld", items, (long long)count);
  }
  if (least_bytes > 0 && count > gp_scan_bytes_left(scanner) / least_bytes) {
    return gp_scan_fail(scanner,
                        "the file is truncated: %lld %s don't fit in the %lld bytes that are left",
                        (long long)count, items, (long long)gp_scan_bytes_left(scanner));
  }
  return GP_OK;
}

gp_status gp_scan_count(gp_scanner *scanner, const char *items, int64_t least_bytes,
                        int64_t *count) {
  char what[128];
  snprintf(what, sizeof what, "the number of %s", items);
  GP_TRY(gp_scan_integer(scanner, what, INT64_MIN, INT64_MAX, count));
  return gp_scan_check_count(scanner, items, *count, least_bytes);
}

gp_status gp_scan_bytes(gp_scanner *scanner, const char *what, int64_t size, const char **bytes) {
  scanner->is_binary = true;
  *bytes = scanner->field = scanner->at;
  if (size < 0 || size > gp_scan_bytes_left(scanner)) {
    return truncated(scanner, what);
  }
  scanner->at += size;
  return GP_OK;
}

static inline gp_status read_bits(gp_scanner *scanner, const char *what, int size, uint64_t *bits) {
  const char *bytes;
  GP_TRY(gp_scan_bytes(scanner, what, size, &bytes));
  *bits = 0;
  for (int i = 0; i < size; i++) {
    *bits = *bits << 8 | (unsigned char)bytes[scanner->big_endian ? i : size - 1 - i];
  }
  return GP_OK;
}

gp_status gp_scan_binary_integer(gp_scanner *scanner, const char *what, int size, bool is_signed,
                                 int64_t *value) {
  uint64_t bits;
  GP_TRY(read_bits(scanner, what, size, &bits));
  if (!is_signed && bits > INT64_MAX) {
    return gp_scan_fail(scanner, "%s is too large: %llu", what, (unsigned long long)bits);
  }
  const uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
  *value = (int64_t)((bits ^ sign) - sign);
  return GP_OK;
}

gp_status gp_scan_binary_real(gp_scanner *scanner, const char *what, int size, double *value) {
  uint64_t bits;
  GP_TRY(read_bits(scanner, what, size, &bits));
  if (size == sizeof(float)) {
    const uint32_t low_bits = (uint32_t)bits;
    float single;
    memcpy(&single, &low_bits, sizeof single);
    *value = single;
  } else {
    memcpy(value, &bits, sizeof *value);
  }
  return isfinite(*value) ? GP_OK
                          : gp_scan_fail(scanner, "%s must be finite, got %g", what, *value);
}
