#include "io/table_cells.h"

#include "io/decimal.h"

#include <math.h>
#include <string.h>

enum { LONGEST_CELL = 400 };

static bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

static const char *skip_padding(const char *at, char delimiter) {
  while (is_blank(*at) && (*at != delimiter || delimiter == ' ')) {
    at++;
  }
  return at;
}

static bool ends_row(const gp_scanner *scanner, const char *at) {
  return at == scanner->end || *at == '\n' || *at == '\r';
}

static bool ends_cell(const gp_scanner *scanner, const char *at, char delimiter) {
  return ends_row(scanner, at) || *at == delimiter || (delimiter == ' ' && *at == '\t');
}

// The quote that closes a cell. If there is none, the first one is only a character.
static const char *closing_quote(const gp_scanner *scanner, const char *opening, char delimiter) {
  const char *quote = opening - 1;
  do {
    quote = memchr(quote + 2, '"', (size_t)(scanner->end - quote - 2));
  } while (quote != NULL && quote[1] == '"');
  return quote != NULL &&
                 ends_cell(scanner,
                           delimiter == ' ' ? quote + 1 : skip_padding(quote + 1, delimiter),
                           delimiter)
             ? quote
             : NULL;
}

static bool is_spreadsheet_error(gp_text text) {
  static const char *const errors[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
                                       "#NAME?", "#NULL!",  "#SPILL!", NULL};
  const char *const *error = errors;
  while (*error != NULL && !gp_text_begins(text, *error)) {
    error++;
  }
  return *error != NULL;
}

static bool begins_remark(const gp_scanner *scanner, const char *at) {
  return *at == '#' && !is_spreadsheet_error((gp_text){at, (size_t)(scanner->end - at)});
}

bool gp_is_comment_line(const gp_scanner *scanner) {
  const char *at = skip_padding(scanner->at, ' ');
  return *at == '%' || begins_remark(scanner, at);
}

gp_cell gp_scan_cell(gp_scanner *scanner, char delimiter) {
  const char *start = skip_padding(scanner->at, delimiter);
  const char *quote = *start == '"' ? closing_quote(scanner, start, delimiter) : NULL;
  const char *end = quote != NULL ? quote : start;
  bool has_remark = false; // As in "1, 2  # the first".
  while (!ends_cell(scanner, end, delimiter) && !has_remark) {
    has_remark = *end == ' ' && end[1] == '#' && is_blank(end[2]) &&
                 gp_text_is_like_number((gp_text){end - (end > start), end > start});
    end++;
  }
  gp_cell cell = {.is_quoted = quote != NULL};
  cell.text = gp_text_trim(quote != NULL ? (gp_text){start + 1, (size_t)(quote - start - 1)}
                                         : (gp_text){start, (size_t)(end - start)});
  scanner->at = delimiter == ' ' ? skip_padding(end, ' ') : end;
  cell.is_last = has_remark || ends_row(scanner, scanner->at) ||
                 (delimiter == ' ' && begins_remark(scanner, scanner->at));
  if (cell.is_last) {
    gp_scan_line(scanner);
  } else {
    scanner->at += delimiter != ' ';
  }
  scanner->field = start;
  return cell;
}

static bool word_to_real(gp_text cell, double *value) {
  static const struct {
    const char *word;
    double value;
  } words[] = {{"", NAN},     {"NA", NAN},   {"N/A", NAN}, {"#N/A", NAN},
               {"null", NAN}, {"None", NAN}, {"true", 1},  {"false", 0}};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    if (gp_text_is(cell, words[i].word)) {
      *value = words[i].value;
      return true;
    }
  }
  return false;
}

// Fortran leaves out the letter before an exponent of three digits, as in 0.125-103. A range such
// as 0.5-100 has fewer decimals.
static bool lacks_exponent_letter(gp_text text) {
  const size_t sign = text.length - 4;
  const char *point = memchr(text.start, '.', text.length);
  return point != NULL && text.length >= 8 && point + 3 < text.start + sign &&
         (text.start[sign] == '-' || text.start[sign] == '+') && text.start[sign - 1] <= '9' &&
         text.start[sign + 1] > '0';
}

bool gp_cell_to_real(gp_text cell, char point, double *value) {
  static const char minus_sign[] = "\xE2\x88\x92";
  const char *end = cell.start + cell.length;
  if (gp_read_decimal(cell.start, end, point, value) == end || word_to_real(cell, value)) {
    return true;
  }
  if (cell.length > LONGEST_CELL || (point != '.' && gp_text_has(cell, '.'))) {
    return false;
  }
  char plain[LONGEST_CELL + 1];
  size_t length = 0;
  for (const char *c = cell.start; c < end; length++) {
    const bool is_minus = gp_text_begins((gp_text){c, (size_t)(end - c)}, minus_sign);
    plain[length] = (char)(is_minus ? '-' : *c == point ? '.' : *c);
    c += is_minus ? sizeof minus_sign - 1 : 1;
  }
  if (lacks_exponent_letter((gp_text){plain, length})) {
    memmove(plain + length - 3, plain + length - 4, 4);
    plain[length++ - 4] = 'e';
  }
  return gp_text_to_real((gp_text){plain, length}, value);
}

bool gp_text_is_like_number(gp_text text) {
  bool has_digit = false;
  for (size_t i = 0; i < text.length; i++) {
    const char letter = (char)(text.start[i] | ' ');
    const bool may_begin_word = letter == 'e' || text.start[i] == '\'' || text.start[i] & 0x80;
    if (may_begin_word ? !has_digit : letter >= 'a' && letter <= 'z') {
      return false;
    }
    has_digit |= text.start[i] >= '0' && text.start[i] <= '9';
  }
  return has_digit;
}

const char *gp_explain_cell(gp_text cell, char point) {
  double value;
  if (is_spreadsheet_error(cell)) {
    return "a spreadsheet's error; mend or empty that cell";
  }
  if (gp_cell_to_real(cell, point == '.' ? ',' : '.', &value)) {
    return point == '.' ? "but the decimal mark is a point; pass decimal = \",\" if it is a comma, "
                          "or save the numbers without thousands separators"
                        : "but the decimal mark is a comma; pass decimal = \".\" if it is a point, "
                          "or save the numbers without thousands separators";
  }
  return gp_text_is_like_number(cell)
             ? "which isn't a plain number; save it without thousands separators, brackets or "
               "units, or leave out its column with the option columns"
             : "which isn't a number; the option columns chooses others, and header = true or skip "
               "passes over lines at the top";
}
