#include "fem/space/anchors.h"

#include "base/alloc.h"
#include "mesh/cut/anchors.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <stdlib.h>

typedef struct job {
  const gp_cell_set *set;
  int points;
  double *coordinates;
} job;

static void anchor_position(const job *j, int64_t position) {
  const gp_mesh *mesh = j->set->space->mesh;
  const gp_cell_block *block = gp_block_at(j->set, position);
  const gp_position at = gp_position_at(j->set, position);
  const int64_t lanes = j->set->lanes, axis_stride = j->set->count * j->points;
  double *own = j->coordinates + position / lanes * lanes * j->points + position % lanes;
  for (int k = 0; k < j->points && block->shape.is_cut; k++, own += lanes) {
    double point[3];
    for (int axis = 0; axis < mesh->dim; axis++) {
      point[axis] = own[axis * axis_stride];
    }
    if (block->on_faces) {
      gp_anchor_on_face(mesh, at.cell, &mesh->cuts->cells[at.cell].faces.items[at.cut_face], point);
    } else {
      gp_anchor_in_solid(mesh, at.cell, true, point);
    }
    for (int axis = 0; axis < mesh->dim; axis++) {
      own[axis * axis_stride] = point[axis];
    }
  }
}

static void anchor_batches(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const job *j = data;
  for (int64_t i = begin * j->set->lanes; i < end * j->set->lanes && !gp_is_interrupted(); i++) {
    anchor_position(j, i);
  }
}

gp_status gp_anchor_points(const gp_cell_set *set, int points, double *coordinates) {
  job j = {.set = set, .points = points};
  j.coordinates = coordinates;
  gp_parallel_tasks(gp_host_threads_for(set->count, 64), set->count / set->lanes, anchor_batches,
                    &j);
  return gp_check_interrupt();
}

typedef struct offer {
  double anchor[3], nearness; // That is 0 until there is one.
} offer;

// The cell whose surface is nearest decides, since that may bulge into its neighbours.
gp_status gp_anchor_nodes(const gp_space *space, double *coordinates) {
  const gp_mesh *mesh = space->mesh;
  const size_t bytes = (size_t)mesh->dim * sizeof *coordinates;
  offer *offers;
  GP_TRY(GP_ALLOC(offers, space->node_count));
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    int32_t nodes[GP_MAX_CELL_NODES];
    for (int local = gp_is_cut(mesh, cell) ? gp_space_cell_nodes(space, cell, nodes) : 0;
         local-- > 0;) {
      const int64_t node = nodes[local];
      if (node < space->node_count && !gp_space_node_hangs(space, cell, local)) {
        offer own = {{0, 0, 0}, 0};
        memcpy(own.anchor, coordinates + node * mesh->dim, bytes);
        own.nearness = 1 / gp_anchor_in_solid(mesh, cell, false, own.anchor);
        offers[node] = own.nearness > offers[node].nearness ? own : offers[node];
      }
    }
  }
  for (int64_t node = 0; node < space->node_count; node++) {
    if (offers[node].nearness > 0) {
      memcpy(coordinates + node * mesh->dim, offers[node].anchor, bytes);
    }
  }
  free(offers);
  return GP_OK;
}
