#include "stencil/fusion/wavefront.h"

#include "base/integer.h"
#include "platform/caches.h"
#include "platform/parallel.h"

#include <stdlib.h>

enum {
  MIN_BANDS = 16,
  MAX_BANDS = 2048,
  BAND_CELLS = 128,     // At least.
  MAX_GRAINS = 1 << 14, // Of a buffer.
  MAX_ITEMS = 1 << 19,  // Bands of all launches and repeats, which planning takes its time for.
  MAX_REPEATS = 32,
  PIECE_CELLS = 4096, // That pay for a call, or for waking a thread.
};

// The work of this phase that something has to follow.
enum { NOBODY = -1, WAITS = -2 };
typedef struct mark {
  int thread; // WAITS if it is on several threads, or left for a later phase.
  int turn;   // The last.
} mark;

// A buffer that the chain writes, in grains of about a band.
typedef struct ledger {
  const gp_memory *memory;
  int64_t grain, count;
  mark *written, *touched;
} ledger;

typedef struct planner {
  const gp_divisible *chain;
  int length;
  gp_wavefront *front;
  int64_t widest; // The most bytes that one launch's rows span.
  int64_t bands;
  int64_t slab; // The bands that a launch takes in one turn.
  GP_LIST(ledger) ledgers;
  int (*ledger_of)[GP_MAX_FOOTPRINTS]; // By launch. -1 for a buffer that is only read.
  mark *marks;                         // Of one launch's bands.
  bool *is_done;                       // By repeat, launch and band.
} planner;

static mark join(mark a, mark b) {
  const int thread = a.thread == NOBODY                           ? b.thread
                     : b.thread == NOBODY || a.thread == b.thread ? a.thread
                                                                  : WAITS;
  return (mark){thread, a.turn > b.turn ? a.turn : b.turn};
}

static int64_t span_of(const gp_divisible *work) {
  int64_t span = 0;
  for (const gp_footprint *f = work->footprints; f < work->footprints + work->footprint_count;
       f++) {
    span = f->writes || work->is_reduction ? gp_max(span, work->rows * llabs(f->pitch)) : span;
  }
  return span;
}

// A source or a row of ghosts is one band, which goes with the work that it follows.
static int64_t bands_of(const planner *at, const gp_divisible *work) {
  return 16 * span_of(work) < at->widest ? 1 : at->bands;
}

static int find_ledger(const planner *at, const gp_memory *memory) {
  int place = (int)at->ledgers.count - 1;
  while (place >= 0 && at->ledgers.items[place].memory != memory) {
    place--;
  }
  return place;
}

static gp_status open_ledgers(planner *at) {
  GP_TRY(GP_ALLOC(at->ledger_of, at->length));
  for (const gp_divisible *work = at->chain; work < at->chain + at->length; work++) {
    for (int k = 0; k < work->footprint_count; k++) {
      const gp_memory *memory = work->footprints[k].memory;
      if (work->footprints[k].writes && find_ledger(at, memory) < 0) {
        GP_TRY(GP_LIST_ADD(at->ledgers, (ledger){memory, .grain = (int64_t)memory->bytes}));
      }
    }
  }
  for (int i = 0; i < at->length; i++) {
    const gp_divisible *work = &at->chain[i];
    const int64_t bands = gp_min(bands_of(at, work), work->rows);
    for (int k = 0; k < work->footprint_count; k++) {
      const gp_footprint *print = &work->footprints[k];
      const int place = at->ledger_of[i][k] = find_ledger(at, print->memory);
      if (place >= 0 && bands > 1 && print->pitch != 0) {
        int64_t *grain = &at->ledgers.items[place].grain;
        *grain = gp_min(*grain, llabs(print->pitch) * (work->rows / bands));
      }
    }
  }
  for (ledger *own = at->ledgers.items; own < at->ledgers.items + at->ledgers.count; own++) {
    own->grain = gp_max(own->grain, gp_groups((int64_t)own->memory->bytes, MAX_GRAINS));
    own->count = gp_groups((int64_t)own->memory->bytes, own->grain);
    GP_TRY(GP_ALLOC(own->written, 2 * own->count));
    own->touched = own->written + own->count;
  }
  return GP_OK;
}

// Joins what these rows must follow into `own`, or else notes `own` for the work that follows them.
static void visit_rows(const ledger *book, const gp_footprint *print, int64_t begin, int64_t end,
                       mark *own, bool notes) {
  const int64_t a = begin * print->pitch, b = (end - 1) * print->pitch;
  const int64_t last = (print->first + gp_max(a, b) + print->width - 1) / book->grain;
  for (int64_t i = (print->first + gp_min(a, b)) / book->grain; i <= last; i++) {
    if (notes) {
      book->touched[i] = join(book->touched[i], *own);
      book->written[i] = print->writes ? join(book->written[i], *own) : book->written[i];
    } else {
      *own = join(*own, print->writes ? book->touched[i] : book->written[i]);
    }
  }
}

static void visit(const planner *at, int launch, const gp_piece *band, mark *own, bool notes) {
  const gp_divisible *work = &at->chain[launch];
  const int64_t rows = work->rows;
  for (int k = 0; k < work->footprint_count; k++) {
    if (at->ledger_of[launch][k] < 0) {
      continue;
    }
    const ledger *book = &at->ledgers.items[at->ledger_of[launch][k]];
    const gp_footprint *print = &work->footprints[k];
    const int64_t begin = band->begin - print->reach, end = band->end + print->reach;
    visit_rows(book, print, gp_max(begin, 0), gp_min(end, rows), own, notes);
    if (work->is_periodic && begin < 0) {
      visit_rows(book, print, gp_max(rows + begin, 0), rows, own, notes);
    }
    if (work->is_periodic && end > rows) {
      visit_rows(book, print, 0, gp_min(end - rows, rows), own, notes);
    }
  }
}

// Where a band would go if it had nothing to follow. The last phase takes all that is left.
static mark home_of(const planner *at, int phase, int64_t band) {
  const int64_t threads = phase < GP_WAVEFRONT_PHASES - 1 ? at->front->threads : 1;
  const int64_t place = (band + (phase == 1 ? at->bands / (2 * threads) : 0)) % at->bands;
  const int64_t thread = place * threads / at->bands;
  return (mark){(int)thread, (int)(place - gp_groups(thread * at->bands, threads))};
}

static gp_status add_piece(gp_wavefront *front, gp_piece piece) {
  gp_piece *last = front->pieces.count > 0 ? &front->pieces.items[front->pieces.count - 1] : NULL;
  if (last != NULL && last->share == piece.share && last->turn == piece.turn &&
      last->repeat == piece.repeat && last->launch == piece.launch && last->end == piece.begin) {
    last->end = piece.end;
    return GP_OK;
  }
  return GP_LIST_ADD(front->pieces, piece);
}

// All the bands are placed before any is noted, since they don't follow each other.
static gp_status place_launch(const planner *at, int phase, int repeat, int launch) {
  const int64_t rows = at->chain[launch].rows, bands = bands_of(at, &at->chain[launch]);
  bool *is_done = at->is_done + ((int64_t)repeat * at->length + launch) * at->bands;
  for (int notes = 0; notes < 2; notes++) {
    for (int64_t band = 0; band < bands; band++) {
      if (is_done[band]) {
        continue;
      }
      gp_piece piece = {.begin = rows * band / bands, .end = rows * (band + 1) / bands};
      mark *own = &at->marks[band];
      is_done[band] = piece.begin == piece.end;
      if (!notes) {
        *own = bands > 1 ? home_of(at, phase, band) : (mark){NOBODY, 0};
      }
      if (!is_done[band]) {
        visit(at, launch, &piece, own, notes);
      }
      own->thread = own->thread == NOBODY ? 0 : own->thread;
      if (notes && own->thread != WAITS) {
        piece.share = phase * at->front->threads + own->thread;
        piece.turn = own->turn / (int)at->slab;
        piece.repeat = repeat;
        piece.launch = launch;
        GP_TRY(add_piece(at->front, piece));
        is_done[band] = true;
      }
    }
  }
  return GP_OK;
}

static gp_status place_all(const planner *at) {
  at->front->pieces.count = 0;
  memset(at->is_done, 0, (size_t)(at->front->repeats * at->length * at->bands));
  for (int phase = 0; phase < GP_WAVEFRONT_PHASES; phase++) {
    for (const ledger *own = at->ledgers.items; own < at->ledgers.items + at->ledgers.count;
         own++) {
      for (int64_t i = 0; i < 2 * own->count; i++) {
        own->written[i] = (mark){NOBODY, 0};
      }
    }
    for (int i = 0; i < at->front->repeats * at->length; i++) {
      GP_TRY(place_launch(at, phase, i / at->length, i % at->length));
    }
  }
  return GP_OK;
}

static int in_order(const void *left, const void *right) {
  const gp_piece *a = left, *b = right;
  return a->share != b->share     ? a->share - b->share
         : a->turn != b->turn     ? a->turn - b->turn
         : a->repeat != b->repeat ? a->repeat - b->repeat
         : a->launch != b->launch ? a->launch - b->launch
                                  : (a->begin > b->begin) - (a->begin < b->begin);
}

// Sorts the pieces, and gives whether the threads would wait little for each other.
static bool share_out(const planner *at) {
  gp_wavefront *front = at->front;
  const gp_piece *pieces = front->pieces.items;
  qsort(front->pieces.items, (size_t)front->pieces.count, sizeof *pieces, in_order);
  int64_t next = 0, total = 0, longest[GP_WAVEFRONT_PHASES] = {0};
  for (int share = 0; share < GP_WAVEFRONT_PHASES * front->threads; share++) {
    int64_t cells = 0;
    for (; next < front->pieces.count && pieces[next].share == share; next++) {
      cells += (pieces[next].end - pieces[next].begin) * at->chain[pieces[next].launch].row_cells;
    }
    front->starts[share + 1] = next;
    longest[share / front->threads] = gp_max(longest[share / front->threads], cells);
    total += cells;
  }
  return 4 * (longest[0] + longest[1] + longest[2]) * front->threads <= 5 * total;
}

// The bands are a stencil's rows where there is one.
static void choose_bands(planner *at, int threads) {
  int64_t cells = 1, rows = 0;
  for (const gp_divisible *work = at->chain; work < at->chain + at->length; work++) {
    at->widest = gp_max(at->widest, span_of(work));
    cells = gp_max(cells, work->rows * work->row_cells);
    rows = work->is_stencil ? gp_max(rows, work->rows) : rows;
  }
  const int64_t most = gp_max(gp_min(cells / BAND_CELLS, MAX_BANDS), 1);
  at->bands = rows > 0 ? gp_groups(rows, gp_groups(rows, most)) : most;
  at->slab = gp_groups(PIECE_CELLS * at->bands, cells);
  at->front->threads = gp_threads_for(threads, cells, PIECE_CELLS);
}

// The second cache takes a slab, and the last one all the bands between the first launch and the
// last. Seams take about as many of a thread's bands.
static int64_t choose_repeats(planner *at) {
  int64_t bytes = 0, lag = 0;
  for (int i = 0; i < at->length; i++) {
    const gp_divisible *work = &at->chain[i];
    int reach = 0;
    for (int k = 0; k < work->footprint_count; k++) {
      reach = at->ledger_of[i][k] >= 0 ? (int)gp_max(reach, work->footprints[k].reach) : reach;
    }
    lag += gp_groups(reach * at->bands, work->rows);
    at->slab = gp_max(at->slab, work->least_rows * at->bands / work->rows);
  }
  for (int i = 0; i < at->ledgers.count; i++) {
    bytes += (int64_t)at->ledgers.items[i].memory->bytes;
  }
  const int64_t threads = at->front->threads, band_bytes = gp_groups(bytes, at->bands) + 1;
  if (threads == 1 && bytes <= gp_second_cache / 2) {
    return 0;
  }
  at->slab = gp_max(at->slab, gp_second_cache / 2 / band_bytes);
  const int64_t room = gp_min(gp_last_cache / (2 * threads) / band_bytes - at->slab,
                              threads > 1 ? at->bands / (8 * threads) : at->bands);
  return gp_min(gp_max(gp_min(room / gp_max(lag, 1), MAX_REPEATS), 1),
                MAX_ITEMS / (at->length * at->bands));
}

static gp_status plan(planner *at, int threads, bool may_repeat) {
  gp_wavefront *front = at->front;
  choose_bands(at, threads);
  if (at->bands < MIN_BANDS) {
    return GP_OK;
  }
  GP_TRY(open_ledgers(at));
  const int most = (int)gp_min(choose_repeats(at), may_repeat ? MAX_REPEATS : 1);
  GP_TRY(GP_ALLOC(at->marks, at->bands));
  GP_TRY(GP_ALLOC(at->is_done, most * at->length * at->bands));
  GP_TRY(GP_ALLOC(front->starts, GP_WAVEFRONT_PHASES * front->threads + 1));
  for (front->repeats = most; front->repeats * at->length > 1; front->repeats /= 2) {
    GP_TRY(place_all(at));
    if (share_out(at)) {
      return GP_OK;
    }
  }
  front->repeats = 0;
  return GP_OK;
}

gp_status gp_wavefront_plan(const gp_divisible *chain, int length, int threads, bool may_repeat,
                            gp_wavefront *result) {
  planner at = {.chain = chain, .length = length, .front = result};
  const gp_status status = plan(&at, threads, may_repeat);
  for (int i = 0; i < at.ledgers.count; i++) {
    free(at.ledgers.items[i].written);
  }
  free(at.ledgers.items);
  free(at.ledger_of);
  free(at.marks);
  free(at.is_done);
  return status;
}

typedef struct phase_job {
  const gp_wavefront *front;
  const gp_divisible *chain;
  int repeats;
  char *scratch;
  size_t thread_bytes;
  const int64_t *starts; // Of the phase's shares.
  _Atomic bool has_failed;
} phase_job;

static void run_shares(void *data, int64_t begin, int64_t end, int thread) {
  phase_job *job = data;
  char *scratch = job->scratch + (size_t)thread * job->thread_bytes;
  for (int64_t i = job->starts[begin]; i < job->starts[end]; i++) {
    const gp_piece *piece = &job->front->pieces.items[i];
    if (piece->repeat < job->repeats &&
        gp_divisible_run(&job->chain[piece->launch], piece->begin, piece->end, scratch) != GP_OK) {
      job->has_failed = true;
    }
  }
}

gp_status gp_wavefront_run(const gp_wavefront *front, const gp_divisible *chain, int repeats,
                           char *scratch, size_t thread_bytes) {
  phase_job job = {front, chain, repeats, scratch, thread_bytes, NULL, false};
  for (int phase = 0; phase < GP_WAVEFRONT_PHASES; phase++) {
    job.starts = front->starts + phase * front->threads;
    int busy = 0;
    for (int thread = 0; thread < front->threads; thread++) {
      busy += job.starts[thread] < job.starts[thread + 1];
    }
    gp_parallel_for(busy > 1 ? gp_thread_count() : 1, front->threads, run_shares, &job);
  }
  return job.has_failed ? gp_fail(GP_ERROR_DEVICE, "out of memory for a formula's registers")
                        : GP_OK;
}

void gp_wavefront_release(gp_wavefront *front) {
  free(front->pieces.items);
  free(front->starts);
}
