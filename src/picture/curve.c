#include "picture/curve.h"

#include <math.h>
#include <stdlib.h>

static const double column_width = 0.25;
static const double slack = 1e-3; // So that rounding doesn't lose a point on the frame.
static const double farthest = 1e12;

typedef struct point {
  double at[2];
} point;

static bool place(const gp_curve *curve, int64_t i, point *pixel) {
  for (int axis = 0; axis < 2; axis++) {
    const double value = curve->values[axis][i], low = curve->low[axis];
    if (!isfinite(value)) {
      return false;
    }
    const double fraction = (value / 2 - low / 2) / (curve->high[axis] / 2 - low / 2);
    const double at = curve->start[axis] + fraction * (curve->end[axis] - curve->start[axis]);
    pixel->at[axis] = at < -farthest ? -farthest : at < farthest ? at : farthest;
  }
  return true;
}

typedef struct box {
  point least, most;
} box;

static box frame_of(const gp_curve *curve) {
  box frame;
  for (int axis = 0; axis < 2; axis++) {
    frame.least.at[axis] = fmin(curve->start[axis], curve->end[axis]) - slack;
    frame.most.at[axis] = fmax(curve->start[axis], curve->end[axis]) + slack;
  }
  return frame;
}

static bool is_inside(const box *frame, point p) {
  return p.at[0] >= frame->least.at[0] && p.at[0] <= frame->most.at[0] &&
         p.at[1] >= frame->least.at[1] && p.at[1] <= frame->most.at[1];
}

// Shortens a segment to its part in the frame, if it has one.
static bool clip(const box *frame, point *from, point *to) {
  double enter = 0, leave = 1;
  const point start = *from, step = {{to->at[0] - from->at[0], to->at[1] - from->at[1]}};
  for (int axis = 0; axis < 2; axis++) {
    const double before = frame->least.at[axis] - start.at[axis];
    const double after = frame->most.at[axis] - start.at[axis];
    if (step.at[axis] != 0) {
      enter = fmax(enter, fmin(before / step.at[axis], after / step.at[axis]));
      leave = fmin(leave, fmax(before / step.at[axis], after / step.at[axis]));
    } else if (before > 0 || after < 0) {
      return false;
    }
  }
  for (int axis = 0; axis < 2; axis++) {
    from->at[axis] = start.at[axis] + enter * step.at[axis];
    to->at[axis] = start.at[axis] + leave * step.at[axis];
  }
  return enter <= leave;
}

static gp_status add(gp_coordinates *list, point p) {
  GP_TRY(GP_LIST_ADD(*list, p.at[0]));
  return GP_LIST_ADD(*list, p.at[1]);
}

// The run of points in the latest column. Its first is in the line already.
typedef struct pen {
  gp_coordinates *line;
  bool is_down;
  int64_t run;
  point first, extremes[2], last; // The extreme that came later is the second.
} pen;

static gp_status end_run(const pen *now) {
  for (int k = 0; k < 2; k++) {
    const double y = now->extremes[k].at[1];
    GP_TRY(y != now->first.at[1] && y != now->last.at[1] ? add(now->line, now->extremes[k])
                                                         : GP_OK);
  }
  return now->run > 1 ? add(now->line, now->last) : GP_OK;
}

static gp_status draw_to(pen *now, point p) {
  if (!now->is_down || fabs(p.at[0] - now->first.at[0]) > column_width) {
    GP_TRY(now->is_down ? end_run(now) : GP_OK);
    *now = (pen){now->line, true, 1, p, {p, p}, p};
    return add(now->line, p);
  }
  const double early = now->extremes[0].at[1], late = now->extremes[1].at[1], y = p.at[1];
  if (early <= late ? y < early : y > early) {
    now->extremes[0] = now->extremes[1];
    now->extremes[1] = p;
  } else if (early <= late ? y > late : y < late) {
    now->extremes[1] = p;
  }
  now->last = p;
  now->run++;
  return GP_OK;
}

static gp_status lift(pen *now) {
  if (!now->is_down) {
    return GP_OK;
  }
  now->is_down = false;
  GP_TRY(end_run(now));
  const gp_coordinates *line = now->line;
  const bool is_alone = line->count == 2 || isnan(line->items[line->count - 3]);
  GP_TRY(is_alone ? add(now->line, now->first) : GP_OK); // It shows as a dot.
  return add(now->line, (point){{NAN, NAN}});
}

gp_status gp_curve_line(const gp_curve *curve, gp_coordinates *line) {
  const box frame = frame_of(curve);
  pen now = {.line = line};
  point before = {{0, 0}}, next;
  bool has_before = false;
  line->count = 0;
  for (int64_t i = 0; i < curve->count; i++) {
    const bool is_finite = place(curve, i, &next);
    if (!is_finite) {
      GP_TRY(lift(&now));
    } else if (now.is_down && is_inside(&frame, next)) {
      GP_TRY(draw_to(&now, next));
    } else {
      point from = has_before ? before : next, to = next;
      if (clip(&frame, &from, &to)) {
        GP_TRY(now.is_down ? GP_OK : draw_to(&now, from));
        GP_TRY(has_before ? draw_to(&now, to) : GP_OK);
      }
      GP_TRY(is_inside(&frame, next) ? GP_OK : lift(&now));
    }
    before = is_finite ? next : before;
    has_before = is_finite;
  }
  return lift(&now);
}

gp_status gp_curve_points(const gp_curve *curve, gp_coordinates *points) {
  const box frame = frame_of(curve);
  const int64_t width = (int64_t)(frame.most.at[0] - frame.least.at[0]) + 1;
  const int64_t height = (int64_t)(frame.most.at[1] - frame.least.at[1]) + 1;
  bool *is_taken;
  GP_TRY(GP_ALLOC(is_taken, width * height));
  gp_status status = GP_OK;
  points->count = 0;
  for (int64_t i = 0; i < curve->count && status == GP_OK; i++) {
    point p;
    if (place(curve, i, &p) && is_inside(&frame, p)) {
      const int64_t row = (int64_t)(p.at[1] - frame.least.at[1]);
      bool *pixel = &is_taken[row * width + (int64_t)(p.at[0] - frame.least.at[0])];
      status = *pixel ? GP_OK : add(points, p);
      *pixel = true;
    }
  }
  free(is_taken);
  return status;
}
