#include "io/table_layout.h"

#include "base/integer.h"
#include "base/list.h"

#include <stdlib.h>

// The sample ends after this many lines with numbers, or after a few that fill this many bytes.
enum { SAMPLE_ROWS = 40, FEW_ROWS = 3, SAMPLE_BYTES = 1 << 16, MOST_LINES = 10000 };

static const char delimiters[] = "\t;,| "; // The earlier wins a tie.
enum { DELIMITERS = sizeof delimiters - 1 };

// What a line holds, when it is cut at a delimiter.
typedef struct line {
  const char *start, *end;
  bool is_comment;
  int64_t cells;
  int64_t margin, extent; // The first cell that isn't empty, and the one after the last.
  int64_t numbers, texts;
  int64_t near_numbers; // Texts such as 1,234.5 or a date.
  int64_t with_digits;  // Texts such as "ca. 5".
  int64_t repeats;      // Texts that are the same as the one before.
  int64_t points, commas;
  int64_t groupings;   // Numbers such as 1,234, whose comma may part the thousands.
  bool begins_in_text; // Its first cell that isn't empty is a text.
  bool is_counting;    // It is ",0,1,2", as pandas heads columns that have no names.
} line;

typedef GP_LIST(line) line_list;

static bool may_group_thousands(gp_text number) {
  const size_t sign = number.start[0] == '-' || number.start[0] == '+';
  return number.length >= sign + 5 && number.length <= sign + 7 && number.start[sign] != '0' &&
         number.start[number.length - 4] == ',';
}

static bool has_digit(gp_text text) {
  size_t i = 0;
  while (i < text.length && (text.start[i] < '0' || text.start[i] > '9')) {
    i++;
  }
  return i < text.length;
}

static void count_cell(gp_text text, gp_text before, line *found) {
  const bool has_comma = gp_text_has(text, ',');
  double value;
  const bool is_number =
      text.start[text.length - 1] != ',' && gp_cell_to_real(text, has_comma ? ',' : '.', &value);
  if (found->extent == 0) {
    found->margin = found->cells;
    found->begins_in_text = !is_number;
    found->is_counting = found->cells == 1;
  }
  found->extent = found->cells + 1;
  found->is_counting &= is_number && value == (double)(found->cells - 1) && !gp_text_has(text, '.');
  if (is_number) {
    found->numbers++;
    found->points += gp_text_has(text, '.');
    found->commas += has_comma;
    found->groupings += has_comma && may_group_thousands(text);
  } else {
    found->texts++;
    found->near_numbers += gp_text_is_like_number(text);
    found->with_digits += has_digit(text);
    found->repeats +=
        text.length == before.length && memcmp(text.start, before.start, text.length) == 0;
  }
}

// A comment's cells begin after its mark, since NumPy and gnuplot put the names there.
static line read_line(gp_scanner file, char delimiter) {
  line found = {.is_comment = gp_is_comment_line(&file)};
  if (found.is_comment) {
    const gp_text text = gp_scan_line(&file);
    found.end = file.at;
    file.at = text.start + (text.start[1] != delimiter || delimiter == ' ');
  }
  found.start = file.at;
  gp_text before = {file.at, 0};
  for (gp_cell cell = {0}; !cell.is_last; found.cells++, before = cell.text) {
    cell = gp_scan_cell(&file, delimiter);
    if (cell.text.length > 0) {
      count_cell(cell.text, before, &found);
    }
  }
  found.end = found.is_comment ? found.end : file.at;
  return found;
}

static bool is_sample_full(int rows, int64_t bytes) {
  return rows == SAMPLE_ROWS || (rows >= FEW_ROWS && bytes > SAMPLE_BYTES);
}

// The delimiter that leaves the least share of text in the next line, and then the most cells. It
// is -1 if none finds a number.
static int best_delimiter(gp_scanner *file, line *chosen) {
  const gp_scanner start = *file;
  const gp_text text = gp_scan_line(file);
  int best = -1;
  line of_best = {.cells = 1, .texts = 2};
  for (int k = 0; k < DELIMITERS && !gp_is_comment_line(&start); k++) {
    const line cut =
        k == 0 || gp_text_has(text, delimiters[k]) ? read_line(start, delimiters[k]) : (line){0};
    const double lead = (double)of_best.texts * (double)cut.cells - //
                        (double)cut.texts * (double)of_best.cells;
    if (cut.numbers > 0 && (lead > 0 || (lead == 0 && cut.cells > of_best.cells))) {
      best = k;
      of_best = cut;
    }
  }
  *chosen = of_best;
  return best;
}

// Each line with a number has a vote. Later lines win a tie, since titles come first.
static char vote_on_delimiter(gp_scanner file) {
  const char *start = file.at;
  int votes[DELIMITERS] = {0}, winner = 0, rows = 0;
  bool is_cut[DELIMITERS] = {false}, has_commas = false;
  for (int lines = 0; lines < MOST_LINES && file.at < file.end; lines++) {
    line cut;
    const int vote = best_delimiter(&file, &cut);
    if (vote >= 0) {
      is_cut[vote] |= cut.cells > 1;
      has_commas |= delimiters[vote] == ',' && cut.texts == 0;
      winner = ++votes[vote] >= votes[winner] ? vote : winner;
      if (is_sample_full(++rows, file.at - start)) {
        break;
      }
    }
  }
  // Short rows must not turn "1,2" into one number.
  return (char)(has_commas && !is_cut[winner] ? ',' : delimiters[winner]);
}

// Leaves out blank lines.
static gp_status read_sample(gp_scanner file, char delimiter, line_list *sample) {
  const char *start = file.at;
  for (int rows = 0; file.at < file.end && sample->count < MOST_LINES &&
                     !is_sample_full(rows, file.at - start);) {
    const line found = read_line(file, delimiter);
    file.at = found.end;
    if (found.extent > 0) {
      GP_TRY(GP_LIST_ADD(*sample, found));
      rows += found.numbers > 0 && !found.is_comment;
    }
  }
  return GP_OK;
}

static bool is_as_wide(const line *a, const line *b) {
  return a->cells >= b->extent && b->cells >= a->extent;
}

// The earliest of the lines with numbers that have the fewest texts, or -1.
static int64_t plainest_row(line_list sample) {
  int64_t best = -1;
  for (int64_t i = 0; i < sample.count; i++) {
    const line *row = &sample.items[i];
    const bool is_names = best < 0 && row->is_counting && row->extent > 2 && i + 1 < sample.count &&
                          row[1].margin == 0;
    if (!row->is_comment && !is_names && row->numbers > 0 &&
        (best < 0 || row->texts < sample.items[best].texts)) {
      best = i;
    }
  }
  return best;
}

// A spoiled row at the top counts as one, so that it is reported and not lost as a title.
static int64_t first_row(line_list sample, int64_t plainest) {
  int64_t first = plainest;
  for (int64_t i = plainest - 1; i >= 0; i--) {
    const line *above = &sample.items[i];
    if (above->is_comment) {
      continue;
    }
    if (above->is_counting || above->numbers + above->near_numbers == 0 ||
        (above->begins_in_text && !is_as_wide(above, &sample.items[plainest]))) {
      break;
    }
    first = i;
  }
  return first;
}

static int64_t distinct_cells(const line *names) {
  return names->numbers + names->texts - names->repeats;
}

// The fullest of the lines just above the rows that are as wide. Units may follow it, and names of
// groups may come before it. A comment counts only if it is the last line. -1 if there is none.
static int64_t names_row(line_list sample, int64_t first) {
  const line *row = &sample.items[first];
  int64_t best = -1;
  for (int64_t i = first - 1; i >= 0; i--) {
    const line *above = &sample.items[i];
    if (above->is_comment) {
      continue;
    }
    const bool is_title = above->extent == 1 && row->extent > 1;
    if (is_title || !is_as_wide(above, row) ||
        (best >= 0 && above->numbers + above->near_numbers > 0)) {
      break;
    }
    // With one column or with spaces, a title is easily as wide as the table.
    const bool adjoins = best >= 0 && above->end == above[1].start && row->cells > 1;
    if (best < 0 || distinct_cells(above) + adjoins > distinct_cells(&sample.items[best])) {
      best = i;
    }
  }
  const bool is_commented = first > 0 && row[-1].is_comment && row[-1].numbers == 0 &&
                            row[-1].cells > 1 && is_as_wide(&row[-1], row);
  return best < 0 && is_commented ? first - 1 : best;
}

static gp_scanner at_line(gp_scanner file, const line *which) {
  file.at = file.field = which->start;
  return file;
}

// The line just above the rows may show that they aren't what they seem.
static gp_status check_line_above(gp_scanner file, line_list sample, int64_t first, int64_t names,
                                  gp_table_hints hints, char delimiter) {
  const line *row = &sample.items[first];
  if (first == 0 || row[-1].is_comment || hints.header != GP_HEADER_UNKNOWN) {
    return GP_OK;
  }
  const line *above = row - 1;
  gp_scanner place = at_line(file, above);
  const gp_quoted text = gp_text_quote(gp_scan_line(&place));
  const bool follows_names = first > 1 && !above[-1].is_comment && is_as_wide(&above[-1], row) &&
                             above[-1].end == above->start;
  if (follows_names && names >= 0 &&
      (row->cells == 1 || (names < first - 1 && above->with_digits == above->texts))) {
    return gp_scan_fail(&place,
                        "%s may be names, units or a spoiled row; mend it, or pass skip to start "
                        "at the names or the numbers",
                        text.text);
  }
  if (names < 0 && delimiter != ' ' && above->extent > 1) {
    return gp_scan_fail(&place,
                        "this line has %lld names, but the next row has %lld cells; if it is a "
                        "title, pass header = false",
                        (long long)above->extent, (long long)row->cells);
  }
  bool has_points = false;
  for (int64_t i = first; i < sample.count; i++) {
    has_points |= sample.items[i].points > 0;
  }
  if (names < 0 && hints.dialect.delimiter == 0 && hints.dialect.point == 0 && delimiter == ',' &&
      above->cells == 1 && row->cells == 2 && row->numbers == 2 && !has_points) {
    return gp_scan_fail(&place,
                        "%s heads either two columns, or one with decimal commas; pass "
                        "delimiter = \",\" or decimal = \",\"",
                        text.text);
  }
  return GP_OK;
}

static gp_status find_point(gp_scanner file, line_list sample, int64_t first,
                            gp_table_dialect *dialect) {
  int64_t points = 0, commas = 0, groupings = 0;
  for (int64_t i = first; i < sample.count; i++) {
    const line *row = &sample.items[i];
    if (!row->is_comment) {
      file = commas == 0 ? at_line(file, row) : file;
      points += row->points;
      commas += row->commas;
      groupings += row->groupings;
    }
  }
  if (dialect->delimiter == ';' && points == 0) { // Decimal commas are why people use semicolons.
    const gp_text rest = {file.at, (size_t)gp_scan_bytes_left(&file)};
    dialect->point = commas > 0 || (gp_text_has(rest, ',') && !gp_text_has(rest, '.')) ? ',' : '.';
    return GP_OK;
  }
  dialect->point = commas > groupings ? ',' : '.';
  if (commas > 0 && commas == groupings && points == 0) {
    return gp_scan_fail(&file, "a comma before three digits may be a decimal mark or part the "
                               "thousands; pass decimal = \",\", or save the numbers without "
                               "thousands separators");
  }
  return GP_OK;
}

// Leaves out the columns at either side that have neither a name nor a value.
static void find_columns(line_list sample, int64_t first, int64_t names, gp_table_layout *layout) {
  int64_t margin = INT64_MAX, extent = 0;
  for (int64_t i = 0; i < sample.count; i++) {
    if (i == names || (i >= first && !sample.items[i].is_comment)) {
      margin = gp_min(margin, sample.items[i].margin);
      extent = gp_max(extent, sample.items[i].extent);
    }
  }
  const line *model = &sample.items[names >= 0 ? names : first];
  layout->margin = margin;
  layout->columns = gp_min(extent, model->cells) - margin;
}

static int64_t next_uncommented(line_list sample, int64_t i) {
  while (i < sample.count && sample.items[i].is_comment) {
    i++;
  }
  return i;
}

static gp_status judge_sample(gp_scanner file, line_list sample, gp_table_hints hints,
                              gp_table_layout *layout) {
  int64_t first = plainest_row(sample), names = -1;
  if (hints.header == GP_HEADER_FIRST) {
    names = next_uncommented(sample, 0);
    first = next_uncommented(sample, names + 1);
  } else if (first >= 0) {
    first = first_row(sample, first);
    names = hints.header == GP_HEADER_NONE ? -1 : names_row(sample, first);
  }
  if (first < 0 || first >= sample.count) {
    file = sample.count > 0 ? at_line(file, &sample.items[sample.count - 1]) : file;
    const gp_quoted text = gp_text_quote(gp_scan_line(&file));
    return gp_scan_fail(&file, "there is no row of plain numbers up to this line, which is %s",
                        text.text);
  }
  GP_TRY(check_line_above(file, sample, first, names, hints, layout->dialect.delimiter));
  layout->names = names >= 0 ? sample.items[names].start : NULL;
  layout->rows = sample.items[first].start;
  find_columns(sample, first, names, layout);
  return layout->dialect.point != 0 ? GP_OK : find_point(file, sample, first, &layout->dialect);
}

gp_status gp_find_table_layout(const gp_scanner *file, gp_table_hints hints,
                               gp_table_layout *layout) {
  gp_scanner text = *file;
  GP_TRY(gp_scan_begin_text(&text));
  for (int64_t i = 0; i < hints.skipped_lines && text.at < text.end; i++) {
    gp_scan_line(&text);
  }
  gp_scanner ahead = text;
  const gp_text top = gp_scan_line(&ahead);
  if (gp_text_begins(top, "sep=") && top.length <= strlen("sep=;")) { // As Excel takes it.
    const char named = top.start[strlen("sep=")];
    const bool is_taken = hints.dialect.delimiter == 0 && memchr(delimiters, named, DELIMITERS);
    hints.dialect.delimiter = (char)(is_taken ? named : hints.dialect.delimiter);
    text = ahead;
  }
  *layout = (gp_table_layout){.dialect = hints.dialect};
  if (hints.dialect.delimiter == 0) {
    const char winner = vote_on_delimiter(text);
    layout->dialect.delimiter = (char)(winner == hints.dialect.point ? ';' : winner);
  }
  line_list sample = {0};
  gp_status status = read_sample(text, layout->dialect.delimiter, &sample);
  status = status == GP_OK ? judge_sample(text, sample, hints, layout) : status;
  free(sample.items);
  return status;
}
