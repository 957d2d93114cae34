#include "geometry/triangles/crossings.h"

#include "base/integer.h"
#include "geometry/kernels/real.h"
#include "platform/parallel.h"

#include <stdlib.h>

enum { BATCH = 1 << 14, GRAIN = 1024, HALVINGS = 2, ROOT_STEPS = 8, FIT_SWEEPS = 32 };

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
  int probes; // So far. The first two are at the ends.
} batch;

// Where the line through the ends is zero, or the middle if the values are of no use.
static double interpolate(const bracket *around) {
  const double share = around->values[0] / (around->values[0] - around->values[1]);
  const bool is_usable = (fabs(around->values[1]) < INFINITY) & (share >= 0) & (share <= 1);
  return around->ends[0] + (is_usable ? share : 0.5) * (around->ends[1] - around->ends[0]);
}

// False position, with the Illinois rule. The first steps halve, for SDFs that are far from
// straight.
static void narrow(bracket *around, double value, bool has_halved) {
  const int moved = !(value < 0);
  around->values[!moved] *= 1 - 0.5 * (moved == around->last_moved);
  around->ends[moved] = around->trial;
  around->values[moved] = value;
  around->last_moved = has_halved ? -1 : moved;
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

// Takes in the last probe's result, and gives the next trial.
static double next_trial(const batch *b, int64_t i, int steps) {
  bracket *around = &b->brackets[i];
  if (b->probes == 0) {
    const double reach = leaves_box(b->source, &b->crossings[i]) ? 0.5 : 1;
    *around = (bracket){.ends = {0, reach}, .last_moved = -1};
  } else if (steps <= 0) {
    around->values[b->probes - 1] = b->results[i];
  } else {
    narrow(around, b->results[i], steps <= HALVINGS);
  }
  return steps < 0            ? around->ends[b->probes]
         : steps < HALVINGS   ? (around->ends[0] + around->ends[1]) / 2
         : steps < ROOT_STEPS ? interpolate(around)
         : is_cut_off(b, i)   ? 0.5
                              : clamp(interpolate(around), margin, 1 - margin);
}

static void advance(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const batch b = *(const batch *)data;
  const int steps = b.probes - 2;
  for (int64_t i = begin; i < end && steps > ROOT_STEPS; i++) {
    finish_crossing(&b, i);
  }
  for (int64_t i = begin; i < end && steps <= ROOT_STEPS; i++) {
    const gp_crossing *crossing = &b.crossings[i];
    const double trial = b.brackets[i].trial = next_trial(&b, i, steps);
    if (b.probes == 0) {
      memcpy(b.points[i].at, crossing->at, sizeof crossing->at);
    }
    b.points[i].at[crossing->axis] = crossing->at[crossing->axis] + trial * crossing->step;
  }
}

// The last probe is of the gradients.
static gp_status locate_batch(batch *b) {
  const int threads = gp_host_threads_for(b->count, GRAIN), last = 2 + ROOT_STEPS;
  for (b->probes = 0; b->probes <= last; b->probes++) {
    gp_parallel_for(threads, b->count, advance, b);
    GP_TRY(b->source->probe(b->source->data, b->points, b->count, b->probes == last, b->results));
  }
  gp_parallel_for(threads, b->count, advance, b);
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

// Projected Gauss-Seidel. Each step waits for the one before, so as little as can be comes between.
static void settle_within(const vec3 *rows, vec3 right, const double *low, const double *high,
                          double *shift) {
  const vec3 by_x = times(1 / rows[0].x, make_vec3(right.x, rows[0].y, rows[0].z));
  const vec3 by_y = times(1 / rows[1].y, make_vec3(rows[1].x, right.y, rows[1].z));
  const vec3 by_z = times(1 / rows[2].z, make_vec3(rows[2].x, rows[2].y, right.z));
  const vec3 tolerance = times(1e-6, minus(load_vec3(high), load_vec3(low)));
  vec3 at = load_vec3(shift);
  bool is_settled = false;
  for (int sweep = 0; !is_settled && sweep < FIT_SWEEPS; sweep++) {
    const vec3 before = at;
    at.x = clamp(by_x.x - by_x.y * at.y - by_x.z * at.z, low[0], high[0]);
    at.y = clamp(by_y.y - by_y.z * at.z - by_y.x * at.x, low[1], high[1]);
    at.z = clamp(by_z.z - by_z.x * at.x - by_z.y * at.y, low[2], high[2]);
    is_settled = (fabs(at.x - before.x) < tolerance.x) & (fabs(at.y - before.y) < tolerance.y) &
                 (fabs(at.z - before.z) < tolerance.z);
  }
  shift[0] = at.x, shift[1] = at.y, shift[2] = at.z;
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
  if (!is_settled) {
    settle_within(rows, right, low, high, shift);
  }
  for (int axis = 0; axis < 3; axis++) {
    fitted.at[axis] += shift[axis];
  }
  return fitted;
}
