#include "fem/element/at_anchors.h"

#include "fem/element/points.h"
#include "mesh/cell/lagrange.h"
#include "mesh/cut/cuts.h"
#include "platform/parallel.h"

typedef struct job {
  const gp_cell_set *set;
  const gp_cell_block *block;
  gp_points points;
  int stride;
  const double *anchors;
  int64_t scalars;
  double *values;
} job;

static double contract(int dim, int count, double factors[3][GP_MAX_AXIS_POINTS],
                       const double *values) {
  double sum = 0;
  for (int line = 0; line < (dim == 3 ? count : 1) * count; line++) {
    double along = 0;
    for (int k = 0; k < count; k++) {
      along += factors[0][k] * values[line * count + k];
    }
    sum += factors[1][line % count] * factors[2][line / count] * along;
  }
  return sum;
}

static void move_scalar(const job *j, int64_t position, double *values) {
  const gp_mesh *mesh = j->set->space->mesh;
  const gp_cell_box box = gp_box_of_cell(mesh, gp_position_at(j->set, position).cell);
  const int64_t lanes = j->set->lanes, count = j->points.count;
  const int64_t first = position / lanes * lanes * j->stride + position % lanes;
  double old[GP_MAX_CUBATURE_POINTS] = {0};
  for (int k = 0; k < j->stride; k++) {
    old[k] = values[first + k * lanes];
  }
  for (int k = 0; k < j->stride; k++) {
    double place[3], factors[3][GP_MAX_AXIS_POINTS] = {{1}, {1}, {1}};
    bool has_moved = false;
    for (int64_t axis = 0, rest = k; axis < mesh->dim; axis++, rest /= count) {
      const double anchor = j->anchors[axis * j->set->count * j->stride + first + k * lanes];
      place[axis] = (anchor - box.low[axis]) / box.size[axis];
      has_moved = has_moved || fabs(place[axis] - j->points.at[rest % count]) > 1e-9;
    }
    for (int axis = 0; axis < mesh->dim && has_moved; axis++) {
      gp_lagrange(&j->points, place[axis], factors[axis], NULL);
    }
    values[first + k * lanes] = has_moved ? contract(mesh->dim, (int)count, factors, old) : old[k];
  }
}

static void move_positions(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const job *j = data;
  for (int64_t i = begin * j->scalars; i < end * j->scalars; i++) {
    move_scalar(j, j->block->first + i / j->scalars,
                j->values + i % j->scalars * j->set->count * j->stride);
  }
}

void gp_interpolate_to_anchors(const gp_cell_set *set, const double *anchors, int64_t scalars,
                               double *values) {
  for (int i = 0; i < set->block_count; i++) {
    const gp_cell_block *block = set->blocks[i];
    job j = {
        set,     block, gp_axis_points(block, GP_GAUSS), gp_point_stride(set, GP_GAUSS), anchors,
        scalars, NULL};
    j.values = values;
    if (block->shape.is_cut) {
      gp_parallel_for(gp_host_threads_for(block->count, 64), block->count, move_positions, &j);
    }
  }
}
