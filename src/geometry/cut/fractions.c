#include "geometry/cut/fractions.h"

#include "array/copy.h"
#include "geometry/cut/cell.h"
#include "geometry/cut/survey.h"

#include <stdlib.h>

static double snapped(const gp_survey *job, double fraction) {
  return fraction < job->rounding ? 0 : fraction > 1 - job->rounding ? 1 : fraction;
}

// A face is open where there is solid on both sides of it. What only this cell has there is
// surface that lies on the face, unless the two cells' errors explain it. `cursor` only moves on.
static double open_face(const gp_survey *job, gp_near_cell *near, int side,
                        const gp_near_cell **cursor) {
  gp_cut_sums *cell = &near->sums;
  const int axis = side / 2;
  const gp_index stride = gp_cell_number(&job->grid, axis == 0, axis == 1, axis == 2);
  const gp_index neighbour = near->number + (side % 2 ? stride : -stride);
  double open = job->states[neighbour] == GP_CELL_INSIDE, error = cell->error;
  if (job->states[neighbour] == GP_CELL_NEAR) {
    while ((*cursor)->number < neighbour) {
      ++*cursor;
    }
    open = snapped(job, fmin(cell->sides[side], (*cursor)->sums.sides[side ^ 1]));
    error += (*cursor)->sums.error;
  }
  const double closed = cell->sides[side] - open;
  if (closed > job->rounding + error && cell->volume > 0) {
    const vec3 mean = times(1 / cell->volume, cell->of_volume);
    double middle[3] = {mean.x, mean.y, mean.z};
    middle[axis] = side % 2;
    gp_sum_area(cell, closed * gp_component(job->side_areas, axis), load_vec3(middle));
  }
  return open;
}

static void store_centroid(vec3 moment, double measure, double *centroid) {
  for (int axis = 0; axis < 3; axis++) {
    centroid[axis] = measure > 0 ? clamp(gp_component(moment, axis) / measure, 0, 1) - 0.5 : 0;
  }
}

// The normal comes from the faces, so the cell is closed to rounding. False if it isn't cut.
static bool fill_row(const gp_survey *job, gp_near_cell near, const gp_near_cell **cursors,
                     gp_cut_row *row) {
  const gp_cut_sums *sums = &near.sums;
  bool is_cut = false;
  double flux[3] = {0, 0, 0};
  for (int side = 0; side < 2 * job->axes; side++) {
    row->sides[side] = open_face(job, &near, side, &cursors[side]);
    is_cut = is_cut || row->sides[side] != (sums->volume > 0.5);
  }
  for (int low = 0; low < 2 * job->axes; low += 2) {
    flux[low / 2] =
        gp_component(job->side_areas, low / 2) * (row->sides[low] - row->sides[low + 1]);
  }
  row->volume = clamp(sums->volume, 0, 1);
  row->area = fmax(sums->area, magnitude(load_vec3(flux)));
  for (int axis = 0; axis < 3 && row->area > 0; axis++) {
    row->normal[axis] = flux[axis] / row->area;
  }
  store_centroid(sums->of_volume, sums->volume, row->centroid);
  store_centroid(sums->of_area, sums->area, row->surface_centroid);
  return is_cut || row->area > 0;
}

// False for a cell of the layer round the grid.
static bool locate(const gp_survey *job, gp_index number, double cell[3]) {
  bool is_within = true;
  for (int axis = job->axes - 1; axis >= 0; axis--) {
    const int cells = job->grid.cells[axis], index = (int)(number % cells);
    is_within = is_within && index > 0 && index < cells - 1;
    cell[axis] = index;
    number /= cells;
  }
  return is_within;
}

static int64_t list_rows(const gp_survey *job, gp_cut_row *rows) {
  const gp_near_cell *cursors[GP_CELL_SIDES], *end = job->near + job->near_count;
  for (int side = 0; side < GP_CELL_SIDES; side++) {
    cursors[side] = job->near;
  }
  int64_t count = 0;
  for (const gp_near_cell *cell = job->near; cell < end; cell++) {
    gp_cut_row *row = &rows[count];
    *row = (gp_cut_row){0};
    count += locate(job, cell->number, row->cell) && fill_row(job, *cell, cursors, row);
  }
  for (const gp_near_cell *cell = job->near; cell < end; cell++) {
    job->states[cell->number] = cell->sums.volume > 0.5 ? GP_CELL_INSIDE : GP_CELL_OUTSIDE;
  }
  return count;
}

static gp_status make_arrays(gp_context *context, const gp_survey *job, gp_device *device,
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

// That tells whether the solid ends at its sides.
static gp_cell_grid with_layer(gp_cell_grid grid, int axes) {
  for (int axis = 0; axis < axes; axis++) {
    grid.first[axis]--;
    grid.cells[axis] += 2;
  }
  return grid;
}

gp_status gp_sdf_fractions(gp_context *context, const gp_sdf *sdf, const gp_cell_grid *whole_grid,
                           const gp_cell_grid *block, int axes, gp_array *whole, gp_array *rows) {
  const double *step = block->step, depth = axes == 3 ? step[2] : 1;
  const gp_cell_grid all = with_layer(*whole_grid, axes);
  gp_survey job = {.grid = with_layer(*block, axes),
                   .axes = axes,
                   .inset = gp_cutter_inset(&all, axes),
                   .side_areas = {step[1] * depth, step[0] * depth, step[0] * step[1]}};
  for (int axis = 0; axis < axes; axis++) {
    job.rounding = fmax(job.rounding, fmin(8 * job.inset / step[axis], 1e-3));
  }
  gp_status status = gp_survey_cells(context, sdf, &job);
  status = status == GP_OK ? make_arrays(context, &job, sdf->device, whole, rows) : status;
  free(job.states);
  free(job.near);
  return status;
}
