// An order for the rows of a chain of launches, and of its repeats, that keeps them in the caches.
//
// The arrays are cut into bands. Each thread moves down its share of those, and each launch follows
// the one before as closely as their footprints allow. Bands that need another thread's work wait
// for the next phase, whose shares lie across the seams. No cell is computed twice.
#ifndef GP_STENCIL_FUSION_WAVEFRONT_H
#define GP_STENCIL_FUSION_WAVEFRONT_H

#include "base/list.h"
#include "stencil/fusion/divisible.h"

enum { GP_WAVEFRONT_PHASES = 3 };

typedef struct gp_piece {
  int share; // Its phase times the threads, plus its thread.
  int turn, repeat, launch;
  int64_t begin, end; // Rows.
} gp_piece;

typedef struct gp_wavefront {
  int threads;
  int repeats;              // 0 if no order pays. Leaving out the last ones is in order too.
  GP_LIST(gp_piece) pieces; // In order.
  int64_t *starts;          // The first piece of each share, and then their number.
} gp_wavefront;

// The result starts as zeros, and needs releasing even if this fails.
gp_status gp_wavefront_plan(const gp_divisible *chain, int length, int threads, bool may_repeat,
                            gp_wavefront *result);
// Takes the rows of the first `repeats`, but not the launches' last steps. Each thread has
// `thread_bytes` of the scratch memory.
gp_status gp_wavefront_run(const gp_wavefront *front, const gp_divisible *chain, int repeats,
                           char *scratch, size_t thread_bytes);
void gp_wavefront_release(gp_wavefront *front);

#endif
