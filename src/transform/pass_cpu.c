// Every line has the same plan, so its bits depend on neither the batches nor the threads.
#include "base/integer.h"
#include "platform/parallel.h"
#include "portable/vector.h"
#include "transform/fftw.h"
#include "transform/pass.h"

enum { AHEAD = 16 }; // Elements of a line.

typedef struct batch {
  const gp_mix *mix;
  int lines;
  char *to, *from;
  gp_index to_gap, from_gap; // Between the lines.
} batch;

static bool has_no_gaps(const gp_lines *lines) {
  return lines->step == lines->width;
}

#define REAL float
#define LANES GP_LANES_F32
#define TYPED(name) name##_f32
#include "transform/fold_cpu.inc"
#include "transform/pass_cpu.inc"

#define REAL double
#define LANES GP_LANES_F64
#define TYPED(name) name##_f64
#include "transform/fold_cpu.inc"
#include "transform/pass_cpu.inc"

typedef struct job {
  const gp_host_pass *host;
  gp_fftw_plan *plan;
  gp_index size;        // Of a real number.
  gp_index row_batches; // Along the grid's last axis.
} job;

static char *scratch_of(const job *j, int thread, bool is_output) {
  return j->host->scratch + (2 * thread + is_output) * j->size * j->host->batch * j->host->pitch;
}

static bool can_skip(const job *j, const batch *b, const gp_lines *lines, const char *first,
                     gp_index gap) {
  const gp_dtype real = j->host->pass.fft.real;
  return gp_mix_is_copy(b->mix) && has_no_gaps(lines) && gp_fftw_is_aligned(real, first) &&
         (b->lines == 1 || gp_fftw_is_aligned(real, first + gap * j->size));
}

static void fold(const job *j, char *to, const char *from, double scale) {
  const gp_host_pass *host = j->host;
  (host->pass.fft.real == GP_F32 ? fold_f32 : fold_f64)(host, to, from, scale);
}

static void transform_line(const job *j, char *to, char *from) {
  gp_fftw_execute(j->plan, to, from);
  if (j->host->turns != NULL && j->host->pass.fft.kind == GP_FFT_FROM_REAL) {
    fold(j, to, to, 0.5);
  }
}

// Folding a whole spectrum can also do the work of its mix.
static void pack_for_folded(const job *j, const batch *b, void (*mix)(const batch *)) {
  const bool is_plain =
      b->mix->terms == NULL && has_no_gaps(&b->mix->from) && b->mix->count == b->mix->to.reals;
  if (!is_plain) {
    mix(b);
  }
  for (int line = 0; line < b->lines; line++) {
    char *to = b->to + line * b->to_gap * j->size;
    fold(j, to, is_plain ? b->from + line * b->from_gap * j->size : to,
         is_plain ? b->mix->scale : 1);
  }
}

static void run_batch(const job *j, gp_index first_line, int lines, int thread) {
  const gp_pass *pass = &j->host->pass;
  const gp_lines *in = &pass->pack.from, *out = &pass->unpack.to;
  const int last = pass->grid.axes - 1;
  batch pack = {.mix = &pass->pack,
                .lines = lines,
                .to = scratch_of(j, thread, false),
                .from = (char *)in->data + gp_line_start(&pass->grid, in, first_line) * j->size,
                .to_gap = j->host->pitch,
                .from_gap = in->strides[last]};
  batch unpack = {.mix = &pass->unpack,
                  .lines = lines,
                  .to = (char *)out->data + gp_line_start(&pass->grid, out, first_line) * j->size,
                  .from = scratch_of(j, thread, true),
                  .to_gap = out->strides[last],
                  .from_gap = j->host->pitch};
  void (*const mix)(const batch *) = pass->fft.real == GP_F32 ? mix_f32 : mix_f64;
  if (j->host->turns != NULL && pass->fft.kind == GP_FFT_TO_REAL) {
    pack_for_folded(j, &pack, mix);
  } else if (can_skip(j, &pack, in, pack.from, pack.from_gap)) {
    pack.to = pack.from;
    pack.to_gap = pack.from_gap;
  } else {
    mix(&pack);
  }
  if (pack.to != unpack.to && can_skip(j, &unpack, out, unpack.to, unpack.to_gap)) {
    unpack.from = unpack.to;
    unpack.from_gap = unpack.to_gap;
  }
  for (int line = 0; line < lines; line++) {
    transform_line(j, unpack.from + line * unpack.from_gap * j->size,
                   pack.to + line * pack.to_gap * j->size);
  }
  if (unpack.from != unpack.to) {
    mix(&unpack);
  }
}

static void run_batches(void *data, int64_t begin, int64_t end, int thread) {
  const job *j = data;
  const gp_line_grid *grid = &j->host->pass.grid;
  const gp_index row_lines = grid->extents[grid->axes - 1];
  for (int64_t i = begin; i < end; i++) {
    const gp_index first = i % j->row_batches * j->host->batch;
    run_batch(j, i / j->row_batches * row_lines + first,
              (int)gp_min(j->host->batch, row_lines - first), thread);
  }
}

static gp_status run(const void *args, int threads) {
  const gp_host_pass *host = args;
  const gp_line_grid *grid = &host->pass.grid;
  const gp_index row_lines = grid->extents[grid->axes - 1];
  job j = {.host = host,
           .size = (gp_index)gp_dtype_size(host->pass.fft.real),
           .row_batches = (row_lines + host->batch - 1) / host->batch};
  gp_fft fft = host->pass.fft;
  if (host->turns != NULL) {
    fft.kind = fft.kind == GP_FFT_FROM_REAL ? GP_FFT_FORWARD : GP_FFT_BACKWARD;
    fft.length /= 2;
  }
  GP_TRY(gp_fftw_acquire(&(gp_fft_call){fft, scratch_of(&j, 0, true), scratch_of(&j, 0, false)},
                         &j.plan));
  gp_parallel_for((int)gp_min(threads, host->threads), grid->lines / row_lines * j.row_batches,
                  run_batches, &j);
  gp_fftw_release(j.plan);
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_transform_cpu) = {.name = "gp_transform", .run_host = run};
