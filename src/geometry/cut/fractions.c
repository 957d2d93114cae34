#include "geometry/cut/fractions.h"

#include "array/copy.h"
#include "geometry/cut/leaf.h"
#include "geometry/cut/team.h"

#include <stdlib.h>

enum { OUTSIDE, INSIDE, NEAR }; // What intervals say of a cell.

// Integrals over a cell that may be cut, in coordinates from 0 to 1. Only the area has units.
typedef struct moments {
  gp_index number;
  double volume, area, sides[GP_CELL_SIDES];
  vec3 of_volume, of_area;
  double error; // As in gp_cutter.
} moments;

typedef struct worker {
  vec3 side_areas;
  moments present;
  GP_LIST(moments) found;
  bool has_failed;
  char padding[64];
} worker;

typedef struct survey {
  gp_cell_grid grid; // With a layer round it, which tells whether the solid ends at its sides.
  int axes;
  vec3 side_areas;
  double rounding; // Of a fraction.
  uint8_t *states;
  gp_cutting_team team;
  worker *workers;
  moments *near; // In order.
  int64_t near_count;
} survey;

static void add_volume(moments *sums, double volume, vec3 centroid) {
  sums->volume += volume;
  sums->of_volume = plus(sums->of_volume, times(volume, centroid));
}

static void add_area(moments *sums, double area, vec3 centroid) {
  sums->area += area;
  sums->of_area = plus(sums->of_area, times(area, centroid));
}

static void add_box(void *data, vec3 low, vec3 size) {
  moments *sums = &((worker *)data)->present;
  const double volume = size.x * size.y * size.z;
  add_volume(sums, volume, plus(low, times(0.5, size)));
  for (int side = 0; side < GP_CELL_SIDES; side++) {
    const int end = side % 2;
    const double length = gp_component(size, side / 2);
    if (gp_component(low, side / 2) + end * length == end) {
      sums->sides[side] += volume / length;
    }
  }
}

// The middles of a triangle's edges integrate a quadratic.
static void add_column(moments *sums, const vec3 at[3], double section, double base) {
  for (int i = 0; i < 3; i++) {
    const vec3 top = times(0.5, plus(at[i], at[(i + 1) % 3]));
    add_volume(sums, section / 3 * (top.x - base), make_vec3((top.x + base) / 2, top.y, top.z));
  }
}

static void add_triangle(void *data, const vec3 at[3], int side, double base) {
  worker *own = data;
  const vec3 shadows = times(0.5, cross(minus(at[1], at[0]), minus(at[2], at[0])));
  if (!isnan(base)) {
    add_column(&own->present, at, shadows.x, base);
  }
  if (side == GP_ON_SURFACE) {
    const vec3 scale = own->side_areas;
    const vec3 area = make_vec3(shadows.x * scale.x, shadows.y * scale.y, shadows.z * scale.z);
    add_area(&own->present, magnitude(area), times(1.0 / 3, plus(at[0], plus(at[1], at[2]))));
  } else if (side < GP_CELL_SIDES) {
    own->present.sides[side] += fabs(gp_component(shadows, side / 2));
  }
}

static void fill_tile(void *data, int thread, const gp_tile *tile, bool is_inside) {
  (void)thread;
  const survey *job = data;
  gp_fill_tile(&job->grid, tile, is_inside ? INSIDE : OUTSIDE, job->states);
}

static void measure_cell(void *data, int thread, const gp_tile *tile, const gp_program *program) {
  survey *job = data;
  worker *own = &job->workers[thread];
  const int *cell = tile->first;
  own->present = (moments){.number = gp_cell_number(&job->grid, cell[0], cell[1], cell[2])};
  const gp_cut_sink sink = {add_box, add_triangle, own};
  gp_team_cut_cell(&job->team, thread, cell, program, &sink);
  own->present.error = job->team.cutters[thread].error;
  job->states[own->present.number] = NEAR;
  own->has_failed = own->has_failed || GP_LIST_ADD(own->found, own->present) != GP_OK;
}

static bool has_given_up(void *data, const gp_tile *tile) {
  (void)tile;
  return ((survey *)data)->team.is_too_thin;
}

static int by_number(const void *a, const void *b) {
  const gp_index first = ((const moments *)a)->number, second = ((const moments *)b)->number;
  return (first > second) - (first < second);
}

static gp_status gather(survey *job) {
  int64_t count = 0;
  for (int i = 0; i < job->team.values.count; i++) {
    if (job->workers[i].has_failed) {
      return gp_fail(GP_ERROR_MEMORY, "out of memory for the cut cells");
    }
    count += job->workers[i].found.count;
  }
  GP_TRY(GP_ALLOC(job->near, count));
  for (int i = 0; i < job->team.values.count; i++) {
    for (int64_t k = 0; k < job->workers[i].found.count; k++) {
      job->near[job->near_count++] = job->workers[i].found.items[k];
    }
  }
  qsort(job->near, (size_t)count, sizeof *job->near, by_number);
  return GP_OK;
}

static gp_status measure_cells(survey *job, const gp_sdf *sdf) {
  GP_TRY(GP_ALLOC(job->states, gp_cell_number(&job->grid, job->grid.cells[0], 0, 0)));
  GP_TRY(gp_cutting_team_create(sdf, &job->grid, job->axes, &job->team));
  GP_TRY(GP_ALLOC(job->workers, job->team.values.count));
  for (int i = 0; i < job->team.values.count; i++) {
    job->workers[i].side_areas = job->side_areas;
  }
  for (int axis = 0; axis < job->axes; axis++) {
    const double inset = gp_cutter_inset(&job->grid, job->axes) / job->grid.step[axis];
    job->rounding = fmax(job->rounding, fmin(8 * inset, 1e-3));
  }
  GP_TRY(
      gp_visit_cells(&job->team, &(gp_tile_visitor){fill_tile, measure_cell, has_given_up, job}));
  return gather(job);
}

static double snapped(const survey *job, double fraction) {
  return fraction < job->rounding ? 0 : fraction > 1 - job->rounding ? 1 : fraction;
}

// A face is open where there is solid on both sides of it. What only this cell has there is
// surface that lies on the face, unless the two cells' errors explain it. `cursor` only moves on.
static double open_face(const survey *job, moments *cell, int side, const moments **cursor) {
  const int axis = side / 2;
  const gp_index stride = gp_cell_number(&job->grid, axis == 0, axis == 1, axis == 2);
  const gp_index neighbour = cell->number + (side % 2 ? stride : -stride);
  double open = job->states[neighbour] == INSIDE, error = cell->error;
  if (job->states[neighbour] == NEAR) {
    while ((*cursor)->number < neighbour) {
      ++*cursor;
    }
    open = snapped(job, fmin(cell->sides[side], (*cursor)->sides[side ^ 1]));
    error += (*cursor)->error;
  }
  const double closed = cell->sides[side] - open;
  if (closed > job->rounding + error && cell->volume > 0) {
    const vec3 mean = times(1 / cell->volume, cell->of_volume);
    double middle[3] = {mean.x, mean.y, mean.z};
    middle[axis] = side % 2;
    add_area(cell, closed * gp_component(job->side_areas, axis), load_vec3(middle));
  }
  return open;
}

static void store_centroid(vec3 moment, double measure, double *centroid) {
  for (int axis = 0; axis < 3; axis++) {
    centroid[axis] = measure > 0 ? clamp(gp_component(moment, axis) / measure, 0, 1) - 0.5 : 0;
  }
}

// The normal comes from the faces, so the cell is closed to rounding. False if it isn't cut.
static bool fill_row(const survey *job, moments sums, const moments **cursors, gp_cut_row *row) {
  bool is_cut = false;
  double flux[3] = {0, 0, 0};
  for (int side = 0; side < 2 * job->axes; side++) {
    row->sides[side] = open_face(job, &sums, side, &cursors[side]);
    is_cut = is_cut || row->sides[side] != (sums.volume > 0.5);
  }
  for (int low = 0; low < 2 * job->axes; low += 2) {
    flux[low / 2] =
        gp_component(job->side_areas, low / 2) * (row->sides[low] - row->sides[low + 1]);
  }
  row->volume = clamp(sums.volume, 0, 1);
  row->area = fmax(sums.area, magnitude(load_vec3(flux)));
  for (int axis = 0; axis < 3 && row->area > 0; axis++) {
    row->normal[axis] = flux[axis] / row->area;
  }
  store_centroid(sums.of_volume, sums.volume, row->centroid);
  store_centroid(sums.of_area, sums.area, row->surface_centroid);
  return is_cut || row->area > 0;
}

// False for a cell of the layer round the grid.
static bool locate(const survey *job, gp_index number, double cell[3]) {
  bool is_within = true;
  for (int axis = job->axes - 1; axis >= 0; axis--) {
    const int cells = job->grid.cells[axis], index = (int)(number % cells);
    is_within = is_within && index > 0 && index < cells - 1;
    cell[axis] = index;
    number /= cells;
  }
  return is_within;
}

static int64_t list_rows(const survey *job, gp_cut_row *rows) {
  const moments *cursors[GP_CELL_SIDES], *end = job->near + job->near_count;
  for (int side = 0; side < GP_CELL_SIDES; side++) {
    cursors[side] = job->near;
  }
  int64_t count = 0;
  for (const moments *cell = job->near; cell < end; cell++) {
    gp_cut_row *row = &rows[count];
    *row = (gp_cut_row){0};
    count += locate(job, cell->number, row->cell) && fill_row(job, *cell, cursors, row);
  }
  for (const moments *cell = job->near; cell < end; cell++) {
    job->states[cell->number] = cell->volume > 0.5 ? INSIDE : OUTSIDE;
  }
  return count;
}

static gp_status make_arrays(gp_context *context, const survey *job, gp_device *device,
                             gp_array *whole, gp_array *rows) {
  gp_cut_row *listed;
  GP_TRY(GP_ALLOC(listed, job->near_count));
  const gp_shape shape = {2, {list_rows(job, listed), sizeof(gp_cut_row) / sizeof(double)}};
  const gp_status status = gp_array_create_from(context, device, GP_F64, shape, listed, rows);
  free(listed);
  GP_TRY(status);
  const int *cells = job->grid.cells;
  const gp_shape padded = {job->axes, {cells[0], cells[1], job->axes == 3 ? cells[2] : 0}};
  return gp_array_keep_if_ok(
      rows, gp_array_create_from(context, device, GP_BOOL, padded, job->states, whole));
}

gp_status gp_sdf_fractions(gp_context *context, const gp_sdf *sdf, const gp_cell_grid *grid,
                           int axes, gp_device *device, gp_array *whole, gp_array *rows) {
  const double *step = grid->step, depth = axes == 3 ? step[2] : 1;
  survey job = {.grid = *grid,
                .axes = axes,
                .side_areas = {step[1] * depth, step[0] * depth, step[0] * step[1]}};
  for (int axis = 0; axis < axes; axis++) {
    job.grid.first[axis]--;
    job.grid.cells[axis] += 2;
  }
  gp_status status = measure_cells(&job, sdf);
  status = status == GP_OK ? make_arrays(context, &job, device, whole, rows) : status;
  for (int i = 0; i < job.team.values.count && job.workers != NULL; i++) {
    free(job.workers[i].found.items);
  }
  gp_cutting_team_release(&job.team);
  free(job.workers);
  free(job.states);
  free(job.near);
  return status;
}
