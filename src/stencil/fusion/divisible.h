// Host launches that can run a few rows at a time: a stencil's step, a formula, a copy, axpy and a
// reduction to one number. A row is a slice along the first axis. A launch's rows don't depend on
// each other.
#ifndef GP_STENCIL_FUSION_DIVISIBLE_H
#define GP_STENCIL_FUSION_DIVISIBLE_H

#include "runtime/launch.h"

enum { GP_MAX_FOOTPRINTS = 64 };

// What each row touches of one array, in bytes from the start of its memory.
typedef struct gp_footprint {
  const gp_memory *memory;
  int64_t first, width; // Of row 0.
  int64_t pitch;
  int reach; // The rows on each side whose bytes it touches too.
  bool writes;
  size_t pointer; // Where the arguments have the array's address.
} gp_footprint;

typedef struct gp_divisible {
  const gp_launch *launch; // A capture's, or the backlog's.
  void *args;              // Its own copy, which leaves results in the caches.
  size_t args_size;
  size_t count_at, rows_at; // Where those have the number of cells and of rows.
  size_t scratch_bytes;
  int64_t rows, row_cells;
  int least_rows; // That are worth taking at once.
  bool is_stencil, is_periodic;
  // Whether it has a last step that needs all the rows. A launch that is tiny has nothing else.
  bool finishes, is_reduction;
  int footprint_count; // 0 for a launch that has no rows.
  gp_footprint footprints[GP_MAX_FOOTPRINTS];
} gp_divisible;

// `launch` may be NULL. The result starts as zeros. Free its `args`.
gp_status gp_divisible_describe(const gp_launch *launch, gp_divisible *result);
// On the calling thread.
gp_status gp_divisible_run(const gp_divisible *work, int64_t begin, int64_t end, char *scratch);
gp_status gp_divisible_finish(const gp_divisible *work);
// Whether `later` uses what the last step of `work` writes, or writes what that reads.
bool gp_divisible_awaits(const gp_divisible *later, const gp_divisible *work);
// Whether all the rows of `later` read one row that `work` writes.
bool gp_divisible_shares_row(const gp_divisible *later, const gp_divisible *work);

#endif
