// The extents of an immersed mesh's groups, which are those of the solid.
#include "mesh/extents.h"

#include "base/sorting.h"
#include "mesh/cut/moments.h"

#include <math.h>
#include <stdlib.h>

static void include(const gp_cell_box *box, const double *place, gp_extent *extent) {
  for (int axis = 0; axis < 3; axis++) {
    const double x = box->low[axis] + place[axis] * box->size[axis];
    extent->min[axis] = fmin(extent->min[axis], x);
    extent->max[axis] = fmax(extent->max[axis], x);
  }
}

static void add_measure(const gp_cell_box *box, double measure, const double *centre,
                        gp_extent *extent) {
  extent->measure += measure;
  for (int axis = 0; axis < 3; axis++) {
    extent->moment[axis] += measure * (box->low[axis] + centre[axis] * box->size[axis]);
  }
}

static void include_face(const gp_cell_box *box, const gp_cell_cut *cut, const gp_cut_face *face,
                         gp_extent *extent) {
  for (int k = 0; k < 3 * face->count; k++) {
    include(box, gp_facet_at(&cut->pieces.items[face->first + k / 3], gp_lift_places[k % 3], 1).at,
            extent);
  }
}

void gp_cut_bounds(const gp_mesh *mesh, double *min, double *max) {
  gp_extent all = {.min = {INFINITY, INFINITY, INFINITY}, .max = {-INFINITY, -INFINITY, -INFINITY}};
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    const gp_cell_cut *cut = &mesh->cuts->cells[cell];
    const gp_cell_box box = gp_box_of_cell(mesh, cell);
    for (int64_t k = 0; k < cut->faces.count; k++) {
      include_face(&box, cut, &cut->faces.items[k], &all);
    }
  }
  const double scale = gp_tidy_scale(gp_box_of_cell(mesh, 0).size[0]);
  for (int axis = 0; axis < mesh->dim && axis < 3; axis++) {
    min[axis] = gp_tidy(all.min[axis], scale);
    max[axis] = gp_tidy(all.max[axis], scale);
  }
}

static gp_extent *find(int32_t tag, int64_t count, gp_extent *extents) {
  return bsearch(&tag, extents, (size_t)count, sizeof *extents, gp_compare_int32);
}

static void add_faces(const gp_mesh *mesh, int64_t count, gp_extent *extents) {
  for (gp_cut_tagging at = {0}; gp_next_cut_tagging(mesh, &at);) {
    gp_extent *extent = find(at.tag, count, extents);
    if (extent != NULL) {
      const gp_cell_cut *cut = &mesh->cuts->cells[at.cell];
      const gp_cut_face *face = &cut->faces.items[at.face];
      const gp_cell_box box = gp_box_of_cell(mesh, at.cell);
      add_measure(&box, face->area, face->centre, extent);
      include_face(&box, cut, face, extent);
    }
  }
}

// A cut cell has the moments of two polynomials along each axis.
static void add_solid(const gp_mesh *mesh, int64_t cell, const double *moments, gp_extent *extent) {
  const gp_cell_cut *cut = &mesh->cuts->cells[cell];
  const gp_cell_box box = gp_box_of_cell(mesh, cell);
  double centre[3] = {0.5, 0.5, 0.5};
  for (int axis = 0; axis < mesh->dim && moments != NULL && moments[0] > 0; axis++) {
    centre[axis] += moments[1 << axis] / moments[0] / 2;
  }
  add_measure(&box, cut->fraction * gp_box_volume(&box), centre, extent);
  for (int64_t k = 0; k < cut->faces.count; k++) {
    include_face(&box, cut, &cut->faces.items[k], extent);
  }
  if (moments == NULL) {
    include(&box, (double[]){0, 0, 0}, extent);
    include(&box, (double[]){1, 1, 1}, extent);
  }
}

gp_status gp_add_cut_extents(const gp_mesh *mesh, bool of_faces, int64_t count,
                             gp_extent *extents) {
  if (of_faces) {
    add_faces(mesh, count, extents);
    return GP_OK;
  }
  const double *moments;
  GP_TRY(gp_solid_moments(mesh, 2, &moments));
  for (int64_t cell = 0, rank = 0; cell < mesh->cell_count; rank += gp_is_cut(mesh, cell++)) {
    gp_extent *extent = find(mesh->cell_tags[cell], count, extents);
    if (extent != NULL) {
      add_solid(mesh, cell, gp_is_cut(mesh, cell) ? moments + (rank << mesh->dim) : NULL, extent);
    }
  }
  return GP_OK;
}

double gp_cut_volume(const gp_mesh *mesh) {
  double volume = 0;
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    const gp_cell_box box = gp_box_of_cell(mesh, cell);
    volume += mesh->cuts->cells[cell].fraction * gp_box_volume(&box);
  }
  return volume;
}
