// How generated code gets a vector of a tap: by a load, by a shift, or at a row's end by shuffles.
#include "stencil/cpu/generate_taps.h"

#include "array/kernels/element.h"

#include <inttypes.h>

enum { MAX_LANES = GP_STENCIL_LINE / sizeof(float) };

static bool has_ghosts(const writer *at, int slot) {
  return slot < at->stencil->field_count ? !is_splat(at, slot) : is_periodic(at->stencil);
}

static gp_stencil_axis axis_of(const writer *at, int slot) {
  const gp_stencil *stencil = at->stencil;
  const gp_stencil_edge *edges =
      slot < stencil->field_count ? stencil->ends[slot][GP_X] : stencil->axes[GP_X].edges;
  return (gp_stencil_axis){at->variant.length, {edges[GP_LOW], edges[GP_HIGH]}};
}

static bool is_inside(const writer *at, int64_t x) {
  return x >= 0 && x + at->lanes <= at->variant.length;
}

bool gp_is_at_row_end(const writer *at, int64_t x) {
  bool is_special = gives_outputs(at) &&
                    (x + at->lanes > at->end || is_fixed(at, x) || is_fixed(at, x + at->lanes - 1));
  for (const gp_stencil_op *op = at->stage->ops; op < at->stage->ops + at->stage->op_count; op++) {
    is_special |= gp_stencil_reads_tap(op) && has_ghosts(at, op->slot) &&
                  !is_inside(at, x + op->offset[GP_X]);
  }
  for (const window *own = at->windows; own < at->windows + at->window_count; own++) {
    is_special |=
        has_ghosts(at, own->slot) && !(is_inside(at, x - own->has_side[GP_LOW] * at->lanes) &&
                                       is_inside(at, x + own->has_side[GP_HIGH] * at->lanes));
  }
  return is_special;
}

// Places in the far half of the row count from its end.
void gp_write_row_index(const writer *at, int64_t x) {
  const bool is_far = 2 * x >= at->variant.length;
  fprintf(at->text, "(%s%+" PRId64 ")", is_far ? "n" : "", is_far ? x - at->variant.length : x);
}

static void write_list(const writer *at, const int *numbers) {
  for (int lane = 0; lane < at->lanes; lane++) {
    fprintf(at->text, ", %d", numbers[lane]);
  }
  fputs(")", at->text);
}

// The lanes' constants, or their signs.
static void write_vector(const writer *at, const gp_stencil_source *sources, bool of_signs) {
  for (int lane = 0; lane < at->lanes; lane++) {
    fprintf(at->text, "%sREAL_OF(%lluULL)", lane == 0 ? "((vector){" : ", ",
            gp_bits_of_real(of_signs ? sources[lane].sign : sources[lane].constant));
  }
  fputs("})", at->text);
}

static int64_t load_near(const writer *at, int64_t x) {
  return gp_max(gp_min(x, at->variant.length - at->lanes), 0);
}

// Finds two whole vectors of the row that hold the lanes' cells, and where in them each is.
static bool find_loads(const writer *at, const gp_stencil_source *sources, int64_t *loads,
                       int *picks) {
  int64_t lowest = INT64_MAX;
  for (int lane = 0; lane < at->lanes; lane++) {
    const int64_t place = sources[lane].index - loads[0];
    picks[lane] = sources[lane].sign == 0           ? lane
                  : place >= 0 && place < at->lanes ? (int)place
                                                    : -1;
    lowest = picks[lane] < 0 ? gp_min(lowest, sources[lane].index) : lowest;
  }
  loads[1] = lowest < INT64_MAX ? load_near(at, lowest) : loads[0];
  bool fits = at->variant.length >= at->lanes;
  for (int lane = 0; lane < at->lanes; lane++) {
    if (picks[lane] < 0) {
      fits &= sources[lane].index - loads[1] < at->lanes;
      picks[lane] = at->lanes + (int)(sources[lane].index - loads[1]);
    }
  }
  return fits;
}

static void write_cells(const writer *at, const char *row, const gp_stencil_source *sources,
                        int64_t x) {
  int64_t loads[2] = {load_near(at, x)};
  int picks[MAX_LANES];
  const bool fits = find_loads(at, sources, loads, picks);
  for (int i = 0; i < (fits ? 2 : at->lanes); i++) {
    fputs(i > 0 ? ", " : fits ? "SHUFFLE(" : "((vector){", at->text);
    fprintf(at->text, fits ? "load(%s + " : "*(%s + ", row);
    gp_write_row_index(at, fits ? loads[i] : sources[i].sign != 0 ? sources[i].index : loads[0]);
    fputs(")", at->text);
  }
  if (fits) {
    write_list(at, picks);
  } else {
    fputs("})", at->text);
  }
}

// The value of the row `dx` from each lane of the vector at `x`, which is at an end.
static void write_tap_at_end(const writer *at, const char *row, int slot, int64_t x, int dx) {
  const gp_stencil_axis axis = axis_of(at, slot);
  gp_stencil_source sources[MAX_LANES];
  int picks[MAX_LANES];
  bool has_constants = false, has_signs = false;
  for (int lane = 0; lane < at->lanes; lane++) {
    const bool is_needed = x + lane >= at->first && x + lane < at->end;
    sources[lane] = is_needed ? gp_stencil_resolve(&axis, x + lane + dx)
                              : (gp_stencil_source){load_near(at, x + dx), 1, -0.0};
    picks[lane] = sources[lane].sign == 0 ? at->lanes + lane : lane;
    has_constants |= sources[lane].sign == 0;
    has_signs |= sources[lane].sign < 0 || (sources[lane].sign > 0 && sources[lane].constant != 0);
  }
  fputs(has_constants ? "SHUFFLE(" : "", at->text);
  fputs(has_signs ? "multiply_add(" : "", at->text);
  write_cells(at, row, sources, x + dx);
  if (has_signs) {
    fputs(", ", at->text);
    write_vector(at, sources, true);
    fputs(", ", at->text);
    write_vector(at, sources, false);
    fputs(")", at->text);
  }
  if (has_constants) {
    fputs(", ", at->text);
    write_vector(at, sources, false);
    write_list(at, picks);
  }
}

// Only the widest vectors have one instruction for such a shift. With half as wide ones, it takes
// several taps to pay for the second.
void gp_find_windows(writer *at) {
  const gp_stencil_op *ops = at->stage->ops, *end = ops + at->stage->op_count;
  const size_t bytes = at->lanes * gp_dtype_size(at->stencil->dtype);
  const int least_taps = bytes == GP_STENCIL_LINE ? 2 : 4;
  const bool can_shift = 2 * bytes >= GP_STENCIL_LINE && !at->variant.skips_fixed &&
                         gp_stencil_reach(&at->stencil->axes[GP_X]) <= at->lanes;
  for (int line = 0; can_shift && line < at->stage->line_count && at->window_count < MAX_WINDOWS;
       line++) {
    window found = {.line = line};
    uint64_t offsets = 0; // A bit for each. Equal taps share a load.
    for (const gp_stencil_op *op = ops; op < end; op++) {
      if (gp_stencil_reads_tap(op) && op->line == line) {
        found.slot = op->slot;
        found.has_side[GP_LOW] |= op->offset[GP_X] < 0;
        found.has_side[GP_HIGH] |= op->offset[GP_X] > 0;
        offsets |= UINT64_C(1) << (op->offset[GP_X] + at->lanes);
      }
    }
    if (__builtin_popcountll(offsets) >= least_taps &&
        (found.has_side[GP_LOW] || found.has_side[GP_HIGH])) {
      at->windows[at->window_count++] = found;
    }
  }
}

// The vectors of a window are b, c and d, by its line. The last of them is loaded in each turn.
void gp_write_windows(const writer *at, window_part part) {
  for (const window *own = at->windows; own < at->windows + at->window_count; own++) {
    const int first = -own->has_side[GP_LOW], last = own->has_side[GP_HIGH];
    for (int k = first; k <= last; k++) {
      if (part == END_OF_TURN && k < last) {
        fprintf(at->text, "      %c%d = %c%d;\n", 'c' + k, own->line, 'd' + k, own->line);
      } else if (part == (k < last ? BEFORE_LOOP : START_OF_TURN)) {
        fprintf(at->text, "      vector %c%d = load(p%d + x%+d);\n", 'c' + k, own->line, own->line,
                k * at->lanes);
      }
    }
  }
}

static bool write_shifted_tap(const writer *at, const gp_stencil_op *op) {
  const window *own = at->windows, *end = own + at->window_count;
  while (own < end && own->line != op->line) {
    own++;
  }
  const int dx = (int)op->offset[GP_X], side = dx < 0 ? -1 : 0;
  int picks[MAX_LANES];
  for (int lane = 0; lane < at->lanes; lane++) {
    picks[lane] = lane + dx - side * at->lanes;
  }
  if (own < end) {
    fprintf(at->text, "SHUFFLE(%c%d, %c%d", 'c' + side, op->line, 'c' + side + (dx != 0), op->line);
    write_list(at, picks);
  }
  return own < end;
}

// `x` is NULL in the loop.
static void write_tap(const writer *at, char letter, int number, int slot, int dx,
                      const int64_t *x) {
  char row[16];
  snprintf(row, sizeof row, "%c%d", letter, number);
  if (is_splat(at, slot)) {
    fprintf(at->text, "%s_splat", row);
  } else if (x == NULL || !has_ghosts(at, slot) || is_inside(at, *x + dx)) {
    fprintf(at->text, "load(%s + x%+d)", row, dx);
  } else {
    write_tap_at_end(at, row, slot, *x, dx);
  }
}

void gp_write_fixed_lanes(const writer *at, int op, int64_t x) {
  int picks[MAX_LANES];
  bool has_any = false;
  for (int lane = 0; lane < at->lanes; lane++) {
    picks[lane] = is_fixed(at, x + lane) ? at->lanes + lane : lane;
    has_any |= picks[lane] != lane && x + lane < at->end;
  }
  if (has_any) {
    fprintf(at->text, "      r%d = SHUFFLE(r%d, ", op, op);
    write_tap(at, 'f', op, at->stage->ops[op].slot, 0, &x);
    write_list(at, picks);
    fputs(";\n", at->text);
  }
}

void gp_write_tap(const writer *at, const gp_stencil_op *op, const int64_t *x) {
  if (x != NULL || !write_shifted_tap(at, op)) {
    write_tap(at, 'p', op->line, op->slot, op->offset[GP_X], x);
  }
}
