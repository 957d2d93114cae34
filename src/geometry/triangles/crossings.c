#include "geometry/triangles/crossings.h"

#include "base/integer.h"
#include "geometry/kernels/real.h"

#include <stdlib.h>

enum { BATCH = 1 << 14, ROOT_STEPS = 8, FIT_SWEEPS = 32 };

// Of a cell. It keeps vertices apart, so that they stay distinct in a file of floats.
static const double margin = 1e-3;

// Fractions of the step that lie inside [0] and outside [1], with the SDF's values there.
typedef struct bracket {
  double ends[2], values[2];
  double trial;
  int last_moved;
} bracket;

typedef struct batch {
  const gp_contour_source *source;
  gp_crossing *crossings;
  int64_t count;
  bracket *brackets;
  gp_vertex *points;
  double *results;
} batch;

static gp_status probe_trials(const batch *b, bool gradients) {
  for (int64_t i = 0; i < b->count; i++) {
    const gp_crossing *crossing = &b->crossings[i];
    memcpy(b->points[i].at, crossing->at, sizeof crossing->at);
    b->points[i].at[crossing->axis] += b->brackets[i].trial * crossing->step;
  }
  return b->source->probe(b->source->data, b->points, b->count, gradients, b->results);
}

static gp_status probe_end(const batch *b, int end) {
  for (int64_t i = 0; i < b->count; i++) {
    b->brackets[i].trial = b->brackets[i].ends[end];
  }
  GP_TRY(probe_trials(b, false));
  for (int64_t i = 0; i < b->count; i++) {
    b->brackets[i].values[end] = b->results[i];
  }
  return GP_OK;
}

// Where the line through the ends is zero, or the middle if the values are of no use.
static double interpolate(const bracket *around) {
  const double share = around->values[0] / (around->values[0] - around->values[1]);
  const bool is_usable = isfinite(around->values[1]) && share >= 0 && share <= 1;
  return around->ends[0] + (is_usable ? share : 0.5) * (around->ends[1] - around->ends[0]);
}

// False position, with the Illinois rule. The first steps halve, for SDFs that are far from
// straight.
static gp_status narrow(const batch *b, bool halves) {
  for (int64_t i = 0; i < b->count; i++) {
    bracket *around = &b->brackets[i];
    around->trial = halves ? (around->ends[0] + around->ends[1]) / 2 : interpolate(around);
  }
  GP_TRY(probe_trials(b, false));
  for (int64_t i = 0; i < b->count; i++) {
    bracket *around = &b->brackets[i];
    const int moved = !(b->results[i] < 0);
    if (moved == around->last_moved) {
      around->values[!moved] /= 2;
    }
    around->ends[moved] = around->trial;
    around->values[moved] = b->results[i];
    around->last_moved = halves ? -1 : moved;
  }
  return GP_OK;
}

static bool leaves_box(const gp_contour_source *source, const gp_crossing *crossing) {
  const double outside = crossing->at[crossing->axis] + crossing->step;
  return outside < source->box.low[crossing->axis] || outside > source->box.high[crossing->axis];
}

// A solid that reaches the box's face, half a step from the last sample, ends there.
static bool is_cut_off(const batch *b, int64_t i) {
  return b->brackets[i].values[1] < 0 && leaves_box(b->source, &b->crossings[i]);
}

static void finish_crossing(const batch *b, int64_t i) {
  gp_crossing *crossing = &b->crossings[i];
  const double *gradient = &b->results[3 * i];
  const double size = magnitude(load_vec3(gradient));
  const bool has_normal = size > 0 && isfinite(size) && !is_cut_off(b, i);
  for (int axis = 0; axis < 3; axis++) {
    const double along_step = axis == crossing->axis ? sign_of(crossing->step) : 0;
    crossing->normal[axis] = has_normal ? gradient[axis] / size : along_step;
  }
  crossing->at[crossing->axis] += b->brackets[i].trial * crossing->step;
}

static gp_status locate_batch(const batch *b) {
  for (int64_t i = 0; i < b->count; i++) {
    const double reach = leaves_box(b->source, &b->crossings[i]) ? 0.5 : 1;
    b->brackets[i] = (bracket){.ends = {0, reach}, .last_moved = -1};
  }
  GP_TRY(probe_end(b, 0));
  GP_TRY(probe_end(b, 1));
  for (int step = 0; step < ROOT_STEPS; step++) {
    GP_TRY(narrow(b, step < 2));
  }
  for (int64_t i = 0; i < b->count; i++) {
    bracket *around = &b->brackets[i];
    around->trial = is_cut_off(b, i) ? 0.5 : clamp(interpolate(around), margin, 1 - margin);
  }
  GP_TRY(probe_trials(b, true));
  for (int64_t i = 0; i < b->count; i++) {
    finish_crossing(b, i);
  }
  return GP_OK;
}

gp_status gp_locate_crossings(const gp_contour_source *source, gp_crossing *crossings,
                              int64_t count) {
  batch b = {.source = source};
  const int64_t room = gp_min(count, BATCH);
  gp_status status = GP_ALLOC(b.brackets, room);
  status = status == GP_OK ? GP_ALLOC(b.points, room) : status;
  status = status == GP_OK ? GP_ALLOC(b.results, 3 * room) : status;
  for (int64_t first = 0; first < count && status == GP_OK; first += BATCH) {
    b.crossings = crossings + first;
    b.count = gp_min(count - first, BATCH);
    status = locate_batch(&b);
  }
  free(b.brackets);
  free(b.points);
  free(b.results);
  return status;
}

gp_vertex gp_mean_of_crossings(const gp_crossing *const *crossings, int count) {
  vec3 sum = {0, 0, 0};
  for (int i = 0; i < count; i++) {
    sum = plus(sum, load_vec3(crossings[i]->at));
  }
  return (gp_vertex){{sum.x / count, sum.y / count, sum.z / count}};
}

// Solves a symmetric system by its adjugate.
static vec3 solve(const vec3 *rows, vec3 right) {
  const vec3 first = cross(rows[1], rows[2]);
  return times(1 / dot(rows[0], first),
               make_vec3(dot(first, right), dot(cross(rows[2], rows[0]), right),
                         dot(cross(rows[0], rows[1]), right)));
}

// Least squares, with a weak spring to the mean for the directions that the planes leave free.
gp_vertex gp_fit_crossings(const gp_crossing *const *crossings, int count, const gp_bounds *cube) {
  const double spring = 2e-3;
  gp_vertex fitted = gp_mean_of_crossings(crossings, count);
  vec3 rows[3] = {{spring, 0, 0}, {0, spring, 0}, {0, 0, spring}}, right = {0, 0, 0};
  for (int i = 0; i < count; i++) {
    const vec3 normal = load_vec3(crossings[i]->normal);
    const double height = dot(normal, minus(load_vec3(crossings[i]->at), load_vec3(fitted.at)));
    right = plus(right, times(height, normal));
    for (int axis = 0; axis < 3; axis++) {
      rows[axis] = plus(rows[axis], times(crossings[i]->normal[axis], normal));
    }
  }
  // A second solve moves the spring's anchor to the first answer, which takes away its bias.
  const vec3 best = solve(rows, plus(right, times(spring, solve(rows, right))));
  double shift[3] = {best.x, best.y, best.z}, low[3], high[3];
  bool is_settled = true;
  for (int axis = 0; axis < 3; axis++) {
    const double inset = margin * (cube->high[axis] - cube->low[axis]);
    low[axis] = cube->low[axis] + inset - fitted.at[axis];
    high[axis] = cube->high[axis] - inset - fitted.at[axis];
    is_settled = is_settled && shift[axis] >= low[axis] && shift[axis] <= high[axis];
    shift[axis] = clamp(shift[axis], low[axis], high[axis]);
  }
  const double wanted[3] = {right.x, right.y, right.z};
  const double inverses[3] = {1 / rows[0].x, 1 / rows[1].y, 1 / rows[2].z};
  for (int sweep = 0; !is_settled && sweep < FIT_SWEEPS; sweep++) { // Projected Gauss-Seidel.
    is_settled = true;
    for (int axis = 0; axis < 3; axis++) {
      const double before = shift[axis],
                   residual = wanted[axis] - dot(rows[axis], load_vec3(shift));
      shift[axis] = clamp(before + residual * inverses[axis], low[axis], high[axis]);
      is_settled &= fabs(shift[axis] - before) < 1e-6 * (high[axis] - low[axis]);
    }
  }
  for (int axis = 0; axis < 3; axis++) {
    fitted.at[axis] += shift[axis];
  }
  return fitted;
}
