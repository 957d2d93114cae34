// The loops of a stage as source. The vectors at the ends of a row are written out, each with its
// ghosts, fixed cells and length built in, so the loop between them has no tests.
#include "tape/generate/generate.h"
#include "stencil/cpu/generate_taps.h"

#include <inttypes.h>

enum { ROW_OVERHEAD = 64, MANY_STREAMS = 12, MANY_STEPS = 256, SHORT_ROW_VECTORS = 10 };

// Whether no later tap reads the same plane of the slot further on.
static bool leads_plane(const gp_stencil_stage *stage, const gp_stencil_op *tap) {
  for (const gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
    const int lead = op->offset[GP_Y] - tap->offset[GP_Y];
    if (gp_stencil_reads_tap(op) && op->slot == tap->slot &&
        op->offset[GP_Z] == tap->offset[GP_Z] && (lead > 0 || (lead == 0 && op > tap))) {
      return false;
    }
  }
  return true;
}

static bool is_stream(const writer *at, const gp_stencil_op *op) {
  if (op->code == GP_STENCIL_STORE) {
    return gives_outputs(at);
  }
  return gp_stencil_reads_tap(op) && op->slot < at->stencil->field_count &&
         !is_splat(at, op->slot) && leads_plane(at->stage, op);
}

// Processors follow only so many streams by themselves, and are late for far targets of ragged
// rows.
static void write_prefetches(const writer *at) {
  const gp_stencil_stage *stage = at->stage;
  int streams = 0;
  for (int i = 0; i < stage->op_count; i++) {
    streams += is_stream(at, &stage->ops[i]);
  }
  const bool are_many = streams >= MANY_STREAMS;
  if (!are_many && (at->variant.length % at->lanes == 0 || !gives_outputs(at))) {
    return;
  }
  fprintf(at->text, "      if (%s && STARTS_LINE(x)) {", are_many ? "is_far" : "!is_cached");
  for (int stores = !are_many; stores < 2; stores++) {
    fputs(stores ? " if (!streams) {" : "", at->text);
    for (int i = 0; i < stage->op_count; i++) {
      const gp_stencil_op *op = &stage->ops[i];
      if (is_stream(at, op) && stores == (op->code == GP_STENCIL_STORE)) {
        fprintf(at->text, " PREFETCH(%c%d + x);", stores ? 'q' : 'p', stores ? i : op->line);
      }
    }
  }
  fputs(" } }\n", at->text);
}

// All loads come before the stores, since a target may be a source.
static void write_step(const writer *at, const int64_t *x) {
  const gp_stencil_stage *stage = at->stage;
  for (int i = 0; i < stage->op_count; i++) {
    const gp_stencil_op *op = &stage->ops[i];
    if (gp_stencil_reads_tap(op)) {
      fprintf(at->text, "#undef TAP%d\n#define TAP%d ", i, i);
      gp_write_tap(at, op, x);
      fputs("\n", at->text);
    }
  }
  write_prefetches(at);
  fputs("      BODY\n", at->text);
  for (int i = 0; i < stage->op_count && x != NULL; i++) {
    if (stage->ops[i].code == GP_STENCIL_STORE) {
      gp_write_fixed_lanes(at, i, *x);
    }
  }
  const int64_t count = x != NULL && gives_outputs(at) ? at->end - *x : at->lanes;
  for (int streams = count >= at->lanes && gives_outputs(at); streams >= 0; streams--) {
    fputs(streams ? "      if (streams) {" : "      {", at->text);
    for (int i = 0; i < stage->op_count; i++) {
      if (stage->ops[i].code == GP_STENCIL_STORE && count < at->lanes) {
        fprintf(at->text, " store_first(q%d + x, r%d, %" PRId64 ");", i, i, count);
      } else if (stage->ops[i].code == GP_STENCIL_STORE) {
        fprintf(at->text, " %s(q%d + x, r%d);", streams ? "stream" : "store", i, i);
      }
    }
    fputs(streams ? " } else\n" : " }\n", at->text);
  }
}

static void write_ends(const writer *at, int64_t first, int64_t end) {
  for (int64_t x = first; x < end; x += at->lanes) {
    fputs("    x = ", at->text);
    gp_write_row_index(at, x);
    fputs(";\n    if (has_ends && x >= begin && x < end) {\n", at->text);
    write_step(at, &x);
    fputs("    }\n", at->text);
  }
}

// With `in_row`, the pointer to the row, and else to its entry in the table.
static void write_pointer(const writer *at, char letter, int number, const gp_stencil_op *op,
                          bool in_row) {
  if (!in_row) {
    fprintf(at->text,
            "  char *const *%c%d_rows = job->%s[%d] + job->first + %d * job->plane + %d;\n", letter,
            number, letter == 'q' ? "targets" : "sources", op->slot, op->offset[GP_Z],
            op->offset[GP_Y]);
    return;
  }
  fprintf(at->text, "    real *%c%d = (real *)%c%d_rows[row];\n", letter, number, letter, number);
  if (letter == 'q') {
    fprintf(at->text, "    places |= (gp_index)q%d;\n", number);
  } else if (is_splat(at, op->slot)) {
    fprintf(at->text, "    const vector %c%d_splat = splat(*%c%d);\n", letter, number, letter,
            number);
  }
}

static void write_pointers(const writer *at, bool in_row) {
  const bool has_fixed = is_fixed(at, 0) || is_fixed(at, at->variant.length - 1);
  int lines = 0;
  for (int i = 0; i < at->stage->op_count; i++) {
    const gp_stencil_op *op = &at->stage->ops[i];
    if (gp_stencil_reads_tap(op) && op->line == lines) {
      write_pointer(at, 'p', lines++, op, in_row);
    } else if (op->code == GP_STENCIL_STORE) {
      write_pointer(at, 'q', i, op, in_row);
      if (has_fixed) {
        write_pointer(at, 'f', i, op, in_row);
      }
    }
  }
}

// Whether a short row has a vector less if its vectors start after the fixed cells.
static bool skips_fixed_cells(const gp_stencil *stencil, int64_t length, int lanes) {
  const gp_stencil_axis *axis = &stencil->axes[GP_X];
  const int64_t free = length - gp_stencil_band(axis, GP_LOW) - gp_stencil_band(axis, GP_HIGH);
  return length < SHORT_ROW_VECTORS * lanes && free > 0 &&
         gp_groups(free, lanes) < gp_groups(length, lanes);
}

static void write_fixed_cells(const writer *at) {
  for (int i = 0; i < at->stage->op_count; i++) {
    const gp_stencil_op *op = &at->stage->ops[i];
    for (int64_t x = 0; x < at->variant.length && op->code == GP_STENCIL_STORE; x++) {
      if (is_fixed(at, x)) {
        fprintf(at->text, "    q%d[%" PRId64 "] = f%d[%" PRId64 "];\n", i, x, i,
                is_splat(at, op->slot) ? 0 : x);
      }
    }
  }
}

static int steps_of(const gp_stencil_stage *stage) {
  return stage->op_count + (stage->tape != NULL ? stage->tape->program.length : 0);
}

static gp_status write_stage(writer at, int number) {
  at.stage = &at.stencil->stages[number];
  gp_find_windows(&at);
  const int *margins = is_periodic(at.stencil) ? (const int[]){0, 0} : at.stage->margins[GP_X];
  at.first = -margins[GP_LOW];
  at.end = at.variant.length + margins[GP_HIGH];
  const bool skips_fixed = number == 0 && at.variant.skips_fixed;
  if (skips_fixed) {
    at.first = gp_stencil_band(&at.stencil->axes[GP_X], GP_LOW);
    at.end -= gp_stencil_band(&at.stencil->axes[GP_X], GP_HIGH);
  }
  const int64_t first = skips_fixed ? at.first : at.first & -(int64_t)at.lanes;
  const int64_t end = first + gp_round_up(at.end - first, at.lanes);
  int64_t loop_first = first, loop_end = end;
  while (loop_first < end && gp_is_at_row_end(&at, loop_first)) {
    loop_first += at.lanes;
  }
  while (loop_end > loop_first && gp_is_at_row_end(&at, loop_end - at.lanes)) {
    loop_end -= at.lanes;
  }
  fputs("#undef BODY\n#define BODY ", at.text);
  GP_TRY(gp_write_stage_body(at.text, at.stage, is_f32(&at)));
  fprintf(at.text, "\n%s void stage_%d(const gp_stencil_rows *job) {\n  ROWS_PROLOGUE(",
          steps_of(at.stage) >= MANY_STEPS ? "FEW_REGISTERS static" : "static", number);
  gp_write_row_index(&at, loop_first);
  fputs(", ", at.text);
  gp_write_row_index(&at, loop_end);
  fputs(")\n", at.text);
  gp_write_stage_weights(at.text, at.stage);
  write_pointers(&at, false);
  fputs("  for (gp_index y = 0, z = 0; y < rows; z = z + 1 < planes ? z + 1 : 0, y += z == 0) {\n"
        "    gp_index x, places = is_cached, row = z * plane + y;\n",
        at.text);
  write_pointers(&at, true);
  fprintf(at.text,
          "    const int streams = %s;\n    const char *ahead = first_ahead + z * ahead_plane + y "
          "* ahead_pitch;\n",
          skips_fixed || number > 0 || at.variant.is_near || at.variant.length % at.lanes != 0
              ? "0"
              : "places % sizeof(vector) == 0");
  write_ends(&at, first, loop_first);
  fputs("    if ((x = loop_begin) < loop_end) {\n", at.text);
  gp_write_windows(&at, BEFORE_LOOP);
  fputs("    do {\n", at.text);
  fputs(at.variant.is_near ? "" : "      __builtin_prefetch(ahead += ahead_step, 0, 2);\n",
        at.text);
  gp_write_windows(&at, START_OF_TURN);
  write_step(&at, NULL);
  gp_write_windows(&at, END_OF_TURN);
  fprintf(at.text, "    } while ((x += %d) < loop_end); }\n", at.lanes);
  write_ends(&at, loop_end, end);
  if (skips_fixed) {
    write_fixed_cells(&at);
  }
  fputs("  }\n}\n", at.text);
  return GP_OK;
}

typedef struct source {
  const gp_stencil *stencil;
  gp_row_variant variant;
  int lanes;
} source;

static gp_status write_source(FILE *text, const void *data) {
  const source *from = data;
  const writer at = {text, from->stencil, .variant = from->variant, .lanes = from->lanes};
  fprintf(text, "#define GP_WHOLE_VECTORS\n#define IS_NEAR %d\n", at.variant.is_near);
  gp_write_host_prelude(text);
  fprintf(text,
          "typedef %s real;\n#define TYPED(name) name##_%s\n#define INTRINSIC_TYPE %s\n"
          "#define VECTOR_BITS %d\n#include \"stencil/cpu/generated_rows.h\"\n",
          is_f32(&at) ? "float" : "double", gp_dtype_name(at.stencil->dtype),
          is_f32(&at) ? "ps" : "pd", 8 * at.lanes * (int)gp_dtype_size(at.stencil->dtype));
  for (int i = 0; i < at.stencil->stage_count; i++) {
    if (at.stencil->stages[i].can_be_written) {
      GP_TRY(write_stage(at, i));
    } else {
      fprintf(text, "#define stage_%d 0\n", i);
    }
  }
  fputs("__attribute__((visibility(\"default\"))) gp_row_kernel *const gp_entry[] = {", text);
  for (int i = 0; i < at.stencil->stage_count; i++) {
    fprintf(text, "stage_%d, ", i);
  }
  fputs("};\n", text);
  return GP_OK;
}

// The ends of longer rows differ only by how far the last vector is filled.
static gp_row_variant variant_of(const gp_stencil *stencil, const gp_sweep *sweep) {
  const int64_t lanes = sweep->kernels->lanes, extent = sweep->axes[GP_X].extent;
  const int64_t reach = gp_stencil_reach(&sweep->axes[GP_X]);
  const int64_t least = (5 * lanes + 6 * reach - 1) & -lanes;
  const bool skips_fixed = skips_fixed_cells(stencil, extent, (int)lanes);
  const int64_t length = extent < least || skips_fixed ? extent : least + (extent & (lanes - 1));
  uint64_t form = 0;
  for (int i = 0; i < stencil->stage_count; i++) {
    form = gp_mix_form(form, stencil->stages[i].weight_form);
  }
  const bool is_near =
      !gp_sweep_is_far(sweep, true) && !gp_sweep_is_far(sweep, false) && !sweep->tiling.streams;
  return (gp_row_variant){length, sweep->splats, skips_fixed, is_near, form};
}

static bool are_equal(gp_row_variant a, gp_row_variant b) {
  return a.length == b.length && a.splats == b.splats && a.skips_fixed == b.skips_fixed &&
         a.is_near == b.is_near && a.weight_form == b.weight_form;
}

static gp_hot *hot_of(gp_stencil *stencil, gp_row_variant variant) {
  int place = 0;
  while (place < GP_STENCIL_VARIANTS && !are_equal(stencil->on_host[place].variant, variant)) {
    place++;
  }
  if (place == GP_STENCIL_VARIANTS) {
    place = stencil->next_variant;
    stencil->next_variant = (place + 1) % GP_STENCIL_VARIANTS;
    stencil->on_host[place].variant = variant;
    stencil->on_host[place].hot = (gp_hot){0};
  }
  return &stencil->on_host[place].hot;
}

void gp_sweep_use_generated_code(const gp_context *context, gp_device *device, gp_stencil *stencil,
                                 int64_t cells, gp_sweep *sweep) {
  static const gp_kernel interpreter = {.name = "a stencil"};
  int64_t steps = 0;
  for (int i = 0; i < stencil->stage_count; i++) {
    gp_stencil_stage *stage = &stencil->stages[i];
    if (stage->can_be_written) {
      steps += steps_of(stage);
    } else if (stage->tape != NULL) {
      sweep->stages[i].tape.generated = gp_generate_block(context, device, &stage->tape->on_host,
                                                          &stage->tape->program, cells, NULL);
    }
  }
  const source at = {stencil, variant_of(stencil, sweep), sweep->kernels->lanes};
  // Each row costs the interpreter about as much as so many cells.
  const int64_t rows = sweep->axes[GP_Z].extent * sweep->axes[GP_Y].extent * sweep->tiling.depth;
  const int64_t points = cells + rows * ROW_OVERHEAD;
  gp_row_kernel *const *kernels =
      steps > 0
          ? gp_hot_entry(context, device, hot_of(stencil, at.variant),
                         &(gp_hot_work){points, steps, write_source, &at, &interpreter, false})
          : NULL;
  for (int i = 0; i < stencil->stage_count; i++) {
    sweep->stages[i].generated = kernels != NULL ? kernels[i] : NULL;
  }
}
