// The source of a march. stencil_generated.inc and stage_generated.inc explain the macros.
#include "array/kernels/element.h"
#include "base/integer.h"
#include "stencil/gpu/march.h"
#include "tape/generate/generate.h"

enum {
  // What a thread takes at once is limited by its registers, and by the time that compiling takes.
  MAX_BATCH = 4,
  MAX_UNROLLED_STEPS = 512,
  MAX_SENT = 8, // The values that a thread leaves in shared memory at once, times its batch.
};

static const int most_registers[] = {155, 100, 80}; // For 2, 3 and 4 blocks. A few may spill.

// The taps of one slot that differ only along z. Those count from the outputs' plane.
typedef struct line {
  int slot, dy, dx, low, high;
} line;

typedef struct layout {
  const gp_march *march;
  int margins[3][2];
  int sent; // The most values of one stage that other threads read.
  int line_count;
  line lines[GP_MARCH_MAX_TAPS + GP_MARCH_SLOTS];
} layout;

int gp_march_steps(const gp_march *march) {
  int steps = 0;
  for (const gp_march_stage *stage = march->stages; stage < march->stages + march->stage_count;
       stage++) {
    steps += stage->op_count + (stage->tape != NULL ? stage->tape->length : 0);
  }
  return steps;
}

// A stage works this many planes ahead of the outputs.
static int lead_of(const gp_march_stage *stage) {
  return stage->margins[GP_Z][GP_HIGH];
}

static line tap_of(const gp_march_stage *stage, const gp_stencil_op *op) {
  const int dz = lead_of(stage) + op->offset[GP_Z];
  return (line){stage->sources[op->slot], op->offset[GP_Y], op->offset[GP_X], dz, dz};
}

// The number of the tap's line, or the count of the lines if it has none.
static int line_of(const layout *at, line tap) {
  int n = 0;
  while (n < at->line_count && !(at->lines[n].slot == tap.slot && at->lines[n].dy == tap.dy &&
                                 at->lines[n].dx == tap.dx)) {
    n++;
  }
  return n;
}

static void add_tap(layout *at, line tap) {
  const int n = line_of(at, tap);
  if (n == at->line_count) {
    at->lines[at->line_count++] = tap;
  }
  at->lines[n].low = (int)gp_min(at->lines[n].low, tap.low);
  at->lines[n].high = (int)gp_max(at->lines[n].high, tap.high);
}

static bool is_sent(const layout *at, int slot) {
  bool is_read_across = false;
  for (const line *own = at->lines; own < at->lines + at->line_count; own++) {
    is_read_across |= own->slot == slot && (own->dy != 0 || own->dx != 0);
  }
  return is_read_across;
}

// A value's lines start at the plane that has just been computed.
static void note_results(layout *at, const gp_march_stage *stage) {
  int sent = 0;
  for (const gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
    if (op->code == GP_STENCIL_STORE) {
      sent += is_sent(at, stage->targets[op->slot]);
      for (line *own = at->lines; own < at->lines + at->line_count; own++) {
        own->high = own->slot == stage->targets[op->slot] ? lead_of(stage) : own->high;
      }
    }
  }
  at->sent = (int)gp_min(gp_max(at->sent, sent), MAX_SENT);
}

static void lay_out(const gp_march *march, layout *at) {
  *at = (layout){.march = march};
  const gp_march_stage *end = march->stages + march->stage_count;
  for (const gp_march_stage *stage = march->stages; stage < end; stage++) {
    gp_widen_margins(at->margins, stage->margins);
    for (const gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
      if (gp_march_reads(stage, op)) {
        line tap = tap_of(stage, op);
        if (march->values_have_edges && tap.slot >= GP_MARCH_FIRST_VALUE) {
          tap.low =
              (int)gp_min(tap.low, lead_of(stage)); // The edge's cell stands for those beyond.
        }
        add_tap(at, tap);
      }
    }
  }
  for (int k = 0; k < march->output_count; k++) {
    add_tap(at, (line){.slot = march->outputs[k]});
  }
  for (const gp_march_stage *stage = march->stages; stage < end; stage++) {
    note_results(at, stage);
  }
}

// About how many registers a thread needs: its queues, its pointers, and a few more.
static int registers_for(const layout *at, int batch) {
  int values = at->sent * batch, pointers = 0;
  for (const line *own = at->lines; own < at->lines + at->line_count; own++) {
    const bool is_field = own->slot < GP_MARCH_FIRST_VALUE;
    values += own->high - own->low + (is_field || own->dy != 0 || own->dx != 0 ? batch : 0);
    pointers += is_field;
  }
  return values * (int)gp_dtype_size(at->march->dtype) / 4 + 2 * pointers +
         10 * at->march->output_count + 10;
}

// The largest batch that leaves room for two blocks on a multiprocessor.
static int batch_for(const layout *at, int *registers) {
  const int steps = gp_march_steps(at->march);
  int batch = at->march->axis_count > 1 ? MAX_BATCH : 1;
  while (batch > 1 && (registers_for(at, batch) > most_registers[0] ||
                       batch * steps > MAX_UNROLLED_STEPS || batch * at->sent > MAX_SENT)) {
    batch /= 2;
  }
  *registers = registers_for(at, batch) + steps / 8; // For a long body's own values.
  return batch;
}

int gp_march_batch(const gp_march *march, int *registers) {
  layout at;
  lay_out(march, &at);
  return batch_for(&at, registers);
}

static void write_sizes(FILE *text, const layout *at) {
  const gp_march *march = at->march;
  const bool is_single = march->dtype == GP_F32;
  const char *dtype = gp_dtype_name(march->dtype);
  int registers, blocks = 1;
  const int batch = batch_for(at, &registers);
  while (blocks < 4 && registers <= most_registers[blocks - 1]) {
    blocks++;
  }
  fprintf(text,
          "#define REAL %s\n#define MULTIPLY_ADD %s\n#define TAPE_TYPE %s\n"
          "#define TYPED(name) name##_%s\n#define AXES %d\n#define NUMBERS %s\n",
          is_single ? "float" : "double", is_single ? "fmaf" : "fma", dtype, dtype,
          march->axis_count, march->number_count > GP_MARCH_NUMBERS ? "many_numbers" : "numbers");
  fprintf(text,
          "#define BATCH %d\n#define BLOCKS %d\n#define TILES %d\n#define SENT %d\n"
          "#define OUTPUT_COUNT %d\n#define SLOTS %d\n#define VALUES_HAVE_EDGES %d\n",
          batch, blocks, gp_march_tiles_in_block(march->axis_count), at->sent, march->output_count,
          GP_MARCH_SLOTS, march->values_have_edges);
  fputs("#define EACH_EDGE(X)", text);
  for (int i = 0; i < 6; i++) {
    const gp_stencil_edge *edge = &march->axes[i / 2].edges[i % 2];
    fprintf(text, " X(%d, %d, %d, %d, %lluULL, %d)", i / 2, i % 2, edge->mode, edge->reach,
            gp_bits_of_real(edge->value), at->margins[i / 2][i % 2]);
  }
}

static void write_lines(FILE *text, const layout *at, const char *macro, bool are_fields) {
  fprintf(text, "\n#define %s(X)", macro);
  for (int n = 0; n < at->line_count; n++) {
    const line *own = &at->lines[n];
    if ((own->slot < GP_MARCH_FIRST_VALUE) == are_fields) {
      fprintf(text, " X(%d, %d, %d, %d, %d, %d)", n, own->slot, own->dy, own->dx, own->low,
              own->high);
    }
  }
}

static void write_cell(FILE *text, const layout *at, line tap) {
  const int n = line_of(at, tap);
  fprintf(text, "CELL(%d, %d)", n, tap.low - at->lines[n].low);
}

static void write_computing(FILE *text, const layout *at, const gp_march_stage *stage) {
  const int(*bands)[2] = stage->bands;
  fprintf(text, " \\\n  COMPUTE(stage_%d, %d, IS_HELD(%d, %d, %d, %d, %d, %d, %d),",
          (int)(stage - at->march->stages), stage->margins[GP_Z][GP_LOW] + lead_of(stage),
          lead_of(stage), bands[0][0], bands[0][1], bands[1][0], bands[1][1], bands[2][0],
          bands[2][1]);
  for (int i = 0; i < stage->op_count; i++) {
    if (gp_stencil_reads_tap(&stage->ops[i])) {
      fprintf(text, " TAP(%d, ", i);
      write_cell(text, at, tap_of(stage, &stage->ops[i]));
      fputc(')', text);
    }
  }
  fputc(',', text);
  for (int i = 0, result = 0; i < stage->op_count; i++) {
    if (stage->ops[i].code == GP_STENCIL_STORE) {
      fprintf(text, " RESULT(%d, %d, ", result++, stage->targets[stage->ops[i].slot]);
      gp_march_reads(stage, &stage->ops[i]) ? write_cell(text, at, tap_of(stage, &stage->ops[i]))
                                            : (void)fputc('0', text);
      fputc(')', text);
    }
  }
  fputc(')', text);
}

// The lines of these slots get their new cells. Those of other threads' columns meet first.
static void write_passing(FILE *text, const layout *at, const int *slots, int count, bool meets) {
  for (int k = 0; meets && k < count; k++) {
    fprintf(text, " SEND(%d, %d)", slots[k], k);
  }
  fputs(meets ? " MEET" : "", text);
  for (int k = 0; k < count; k++) {
    for (int n = 0; n < at->line_count; n++) {
      const line *own = &at->lines[n];
      if (own->slot == slots[k]) {
        fprintf(text, " PUSH(%d, %d, %d, %s(%d, %d))", n, own->low, own->high,
                own->dy != 0 || own->dx != 0 ? "RECEIVED" : "KEPT", n,
                own->dy != 0 || own->dx != 0 ? k : own->slot);
      }
    }
  }
}

static void write_step(FILE *text, const layout *at, const gp_march_stage *stage) {
  write_computing(text, at, stage);
  int sent[MAX_SENT], count = 0;
  for (const gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
    const int slot = op->code == GP_STENCIL_STORE ? stage->targets[op->slot] : -1;
    if (is_sent(at, slot)) {
      sent[count++] = slot;
    } else {
      write_passing(text, at, &slot, 1, false);
    }
    if (count == MAX_SENT || (count > 0 && op + 1 == stage->ops + stage->op_count)) {
      write_passing(text, at, sent, count, true);
      count = 0;
    }
  }
}

// A star's taps go in the order of star_gpu.inc, for the same bits.
static void write_ops(FILE *text, const gp_march_stage *stage) {
  fputs("#define EACH_OP(X)", text);
  for (int offset = -GP_STENCIL_MAX_REACH; offset <= GP_STENCIL_MAX_REACH; offset++) {
    for (int axis = GP_Z; axis <= GP_X; axis++) {
      for (int i = 0; i < stage->star_ops; i++) {
        if (gp_star_axis(&stage->ops[i]) == axis && stage->ops[i].offset[axis] == offset) {
          fprintf(text, " X(%d, %d, 0)", i, GP_STENCIL_ADD);
        }
      }
    }
  }
  for (int i = stage->star_ops, result = 0; i < stage->op_count; i++) {
    const gp_stencil_op *op = &stage->ops[i];
    const int slot = op->code == GP_STENCIL_STORE ? result++ : op->slot;
    fprintf(text, " X(%d, %d, %d)", i, op->code, gp_stencil_reads_tap(op) ? 0 : slot);
  }
  fputc('\n', text);
}

static gp_status write_stage(FILE *text, const gp_march_stage *stage, int number) {
  fprintf(text,
          "#define STAGE stage_%d\n#define OP_COUNT %d\n#define FIRST_NUMBER %d\n"
          "#define CONSTANTS %d\n#define IS_FORMULA %d\n",
          number, stage->op_count, stage->first_number, stage->constant_count, stage->is_formula);
  if (stage->tape != NULL) {
    return gp_write_thread_steps(text, stage->tape);
  }
  write_ops(text, stage);
  return GP_OK;
}

gp_status gp_march_write(FILE *text, const void *data) {
  const gp_march *march = data;
  layout at;
  lay_out(march, &at);
  write_sizes(text, &at);
  write_lines(text, &at, "EACH_FIELD_LINE", true);
  write_lines(text, &at, "EACH_VALUE_LINE", false);
  fputs("\n#define STAGES", text);
  for (int i = 0; i < march->stage_count; i++) {
    write_step(text, &at, &march->stages[i]);
  }
  fputs("\n#define EACH_OUTPUT(X)", text);
  for (int k = 0; k < march->output_count; k++) {
    fprintf(text, " X(%d, ", k);
    write_cell(text, &at, (line){.slot = march->outputs[k]});
    fputc(')', text);
  }
  fputc('\n', text);
  for (int i = 0; i < march->stage_count; i++) {
    GP_TRY(write_stage(text, &march->stages[i], i));
    fprintf(text, "#include \"stencil/gpu/%s_generated.inc\"\n",
            i + 1 < march->stage_count ? "stage" : "stencil");
  }
  return GP_OK;
}
