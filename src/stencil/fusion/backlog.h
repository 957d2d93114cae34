// Steps of large stencils that wait for the next, so that they share one pass over memory, as they
// would in a capture. The bits are the same. A step waits only if another followed it the last
// time, and only if nobody but the caller can reach its arrays. So the caller must settle the
// backlog before it lets anything else use an array, or read the clock.
#ifndef GP_STENCIL_FUSION_BACKLOG_H
#define GP_STENCIL_FUSION_BACKLOG_H

#include "array/array.h"

struct gp_stencil;

// Starts as zeros.
typedef struct gp_backlog {
  bool is_open; // Whether there is anything to settle.
  struct gp_backlog_state *state;
} gp_backlog;

// As gp_stencil_apply. Each array is a script's first array or one of its views.
gp_status gp_backlog_apply(gp_context *context, gp_backlog *backlog, struct gp_stencil *stencil,
                           const gp_array *outputs, const gp_array *fields);
// Takes the steps that wait. That can't fail.
void gp_backlog_close(gp_backlog *backlog);
void gp_backlog_release(gp_backlog *backlog);

static inline void gp_backlog_settle(gp_backlog *backlog) {
  if (backlog->is_open) {
    gp_backlog_close(backlog);
  }
}

#endif
