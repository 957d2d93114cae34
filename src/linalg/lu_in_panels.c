// Each step takes a factored panel of columns out of all that lie to its right. The thread that
// updates the next panel factors it at once, while the others update the rest.
#include "linalg/lu_in_panels.h"

#include "array/kernels/element.h"
#include "base/integer.h"
#include "platform/parallel.h"

enum { NARROW_PANEL = 64, WIDE_PANEL = 128, WIDE_FROM = 1536 };

typedef struct factoring {
  const gp_routine_call *call;
  int width; // Of a panel.
  int first; // The first column of the panel that this step takes out.
  double minus_one[2];
} factoring;

static void *entry_at(const gp_routine_call *call, int row, int column) {
  const int64_t place = (int64_t)column * call->a.leading + row;
  return (char *)call->a.data + place * (int64_t)gp_dtype_size(call->dtype);
}

static int width_at(const factoring *work, int column) {
  return (int)gp_min(work->width, work->call->m - column);
}

static void factor_panel(const factoring *work, int first) {
  const gp_routine_call *call = work->call;
  const int rows = call->m - first, width = width_at(work, first);
  int *pivots = (int *)call->vector + first, info;
  gp_lapack.getrf[call->dtype](&rows, &width, entry_at(call, first, first), &call->a.leading,
                               pivots, &info);
  for (int k = 0; k < width; k++) {
    pivots[k] += first;
  }
  if (*call->info == 0 && info > 0) {
    *call->info = first + info;
  }
}

// Applies the pivots from `begin` to `end - 1` to the panel that starts at `column`.
static void swap_rows(const factoring *work, int column, int begin, int end) {
  const gp_routine_call *call = work->call;
  gp_lapack.laswp[call->dtype](&(int){width_at(work, column)}, entry_at(call, 0, column),
                               &call->a.leading, &(int){begin + 1}, &end, call->vector, &(int){1});
}

static void update_panel(void *data, int64_t panel, int64_t end, int thread) {
  (void)end, (void)thread;
  const factoring *work = data;
  const gp_routine_call *call = work->call;
  const int first = work->first, below = first + work->width, rows = call->m - below;
  const int column = below + (int)panel * work->width, columns = width_at(work, column);
  const int *leading = &call->a.leading;
  const void *one = gp_one(call->dtype);
  void *top = entry_at(call, first, column);
  swap_rows(work, column, first, below);
  gp_lapack.trsm[call->dtype]("L", "L", "N", "U", &work->width, &columns, one,
                              entry_at(call, first, first), leading, top, leading, 1, 1, 1, 1);
  gp_lapack.gemm[call->dtype]("N", "N", &rows, &columns, &work->width, work->minus_one,
                              entry_at(call, below, first), leading, top, leading, one,
                              entry_at(call, below, column), leading, 1, 1);
  if (panel == 0) {
    factor_panel(work, column);
  }
}

static void apply_later_pivots(void *data, int64_t panel, int64_t end, int thread) {
  (void)end, (void)thread;
  const factoring *work = data;
  const int column = (int)panel * work->width;
  swap_rows(work, column, column + work->width, work->call->m);
}

void gp_factor_lu_in_panels(const gp_routine_call *call, int threads) {
  factoring work = {.call = call, .width = call->m < WIDE_FROM ? NARROW_PANEL : WIDE_PANEL};
  gp_store_real(work.minus_one, 0, gp_dtype_of_part(call->dtype), -1);
  const int64_t panels = gp_groups(call->m, work.width);
  *call->info = 0;
  factor_panel(&work, 0);
  for (int64_t left = panels - 1; left > 0; left--, work.first += work.width) {
    gp_parallel_tasks(threads, left, update_panel, &work);
  }
  gp_parallel_tasks(threads, panels - 1, apply_later_pivots, &work);
}
