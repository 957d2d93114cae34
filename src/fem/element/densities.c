#include "fem/element/densities.h"

#include "mesh/cut/moments.h"
#include "platform/parallel.h"

#include <stdlib.h>

typedef struct job {
  const gp_cell_block *block;
  gp_points points;
  int count, size; // Of the moments along an axis, and of a cell's points.
  gp_moment_rules *rules;
  const double *solid_moments;
  int32_t *ranks; // Among the cut cells.
  double *values;
} job;

static void write_normals(const job *j, const gp_cut_face *face, double *out) {
  const int dim = j->block->space->mesh->dim;
  for (int point = 0; point < j->size; point++) {
    double offset[3] = {0, 0, 0};
    for (int axis = 0, rest = point; axis < dim; axis++, rest /= j->points.count) {
      offset[axis] = j->points.at[rest % j->points.count] - face->centre[axis];
    }
    for (int axis = 0; axis < dim; axis++) {
      out[(axis * j->size + point) * j->block->lanes] =
          face->normal[axis] + gp_dot3(face->slopes[axis], offset);
    }
  }
}

static void fill_batches(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const job *j = data;
  const gp_cell_block *block = j->block;
  const gp_mesh *mesh = block->space->mesh;
  const int lanes = block->lanes, moment_count = (int)gp_power(j->count, mesh->dim);
  for (int64_t i = begin * lanes; i < end * lanes; i++) {
    const gp_position at = block->positions[i];
    double *out = j->values + i / lanes * lanes * gp_density_scalars(block) * j->size + i % lanes;
    double density[GP_MAX_CUBATURE_POINTS];
    if (block->on_faces) {
      const gp_cut_face *face = &mesh->cuts->cells[at.cell].faces.items[at.cut_face];
      memset(density, 0, (size_t)moment_count * sizeof *density);
      if (!at.is_padding) {
        gp_add_face_moments(j->rules, mesh, at.cell, face, density);
      }
      write_normals(j, face, out + j->size * lanes);
    } else {
      memcpy(density, j->solid_moments + (int64_t)j->ranks[at.cell] * moment_count,
             (size_t)moment_count * sizeof *density);
    }
    if (j->count > 1) {
      gp_moments_to_density(mesh->dim, &j->points, density);
    }
    for (int point = 0; point < j->size; point++) {
      out[point * lanes] = density[point % moment_count];
    }
  }
}

static gp_status fill(gp_context *context, job *j, gp_buffer **buffer) {
  const gp_cell_block *block = j->block;
  const gp_mesh *mesh = block->space->mesh;
  if (block->on_faces) {
    GP_TRY(gp_moment_rules_create(mesh->dim, j->count, &j->rules));
  } else {
    GP_TRY(gp_solid_moments(mesh, j->count, &j->solid_moments));
    GP_TRY(GP_ALLOC(j->ranks, mesh->cell_count));
    for (int32_t cell = 1; cell < mesh->cell_count; cell++) {
      j->ranks[cell] = j->ranks[cell - 1] + gp_is_cut(mesh, cell - 1);
    }
  }
  const int64_t total = block->count * gp_density_scalars(block) * j->size;
  GP_TRY(GP_ALLOC(j->values, total));
  gp_parallel_tasks(gp_host_threads_for(block->count, 64), block->count / block->lanes,
                    fill_batches, j);
  return gp_buffer_create_from(context, block->device, j->values, (size_t)total * sizeof(double),
                               buffer);
}

gp_status gp_prepare_densities(gp_context *context, gp_cell_block *block, gp_quadrature quadrature,
                               gp_buffer **densities) {
  job j = {block, gp_axis_points(block, quadrature), .size = gp_point_count(block, quadrature)};
  j.count = gp_is_gauss(quadrature) ? j.points.count : 1;
  gp_buffer **kept = &block->densities[j.count];
  const gp_status status = *kept == NULL ? fill(context, &j, kept) : GP_OK;
  free(j.rules);
  free(j.ranks);
  free(j.values);
  *densities = *kept;
  return status;
}
