#include "geometry/cut/lift.h"

#include "base/integer.h"
#include "base/key_map.h"
#include "base/list.h"

#include <stdlib.h>

enum { NEWTON_STEPS = 4 };

// In cells.
static const double negligible = 1e-9, longest_lift = 0.2;

typedef struct node {
  vec3 start, at;
  bool is_settled;
} node;

typedef struct lifting {
  gp_cutter *cutter;
  int walls;
  gp_key_map numbers;
  GP_LIST(node) nodes;
} lifting;

static vec3 node_of(const gp_piece *piece, int k) {
  return times(0.5,
               plus(load_vec3(piece->corners[k % 3]), load_vec3(piece->corners[(k + k / 3) % 3])));
}

static uint64_t key_of(vec3 at) {
  const double steps = 1 << 20;
  return (uint64_t)(at.x * steps + 0.5) << 42 | (uint64_t)(at.y * steps + 0.5) << 21 |
         (uint64_t)(at.z * steps + 0.5);
}

// A node on a side stays there, unless the surface nearly runs along that. Both cells then choose
// alike, and each keeps what is its own.
static vec3 direction_for(const lifting *job, vec3 start, vec3 gradient) {
  double free[3], kept[3];
  for (int axis = 0; axis < 3; axis++) {
    const double x = gp_component(start, axis);
    const bool is_on_side = fabs(x - 0.5) > 0.5 - 1e-12;
    const bool is_on_wall = is_on_side && (job->walls >> (2 * axis + (x > 0.5)) & 1);
    free[axis] = is_on_wall ? 0 : gp_component(gradient, axis);
    kept[axis] = is_on_side ? 0 : free[axis];
  }
  return load_vec3(magnitude(load_vec3(kept)) > 0.4 * magnitude(gradient) ? kept : free);
}

static void take_step(const lifting *job, node **nodes, int count) {
  vec3 points[GP_LEAF_MAX_POINTS], gradients[GP_LEAF_MAX_POINTS];
  double values[GP_LEAF_MAX_POINTS];
  for (int i = 0; i < count; i++) {
    points[i] = nodes[i]->at;
  }
  gp_cell_field(job->cutter, points, count, values, gradients);
  for (int i = 0; i < count; i++) {
    node *own = nodes[i];
    const vec3 direction = direction_for(job, own->start, gradients[i]);
    const vec3 step = times(values[i] / dot(direction, gradients[i]), direction);
    own->at = minus(own->at, step);
    own->is_settled = magnitude(step) < 5e-3; // The next would be below its square.
    if (!(magnitude(minus(own->at, own->start)) < longest_lift)) {
      *own = (node){own->start, own->start, true};
    }
  }
}

static void project_nodes(const lifting *job) {
  for (int step = 0; step < NEWTON_STEPS; step++) {
    node *batch[GP_LEAF_MAX_POINTS];
    int count = 0;
    for (int64_t i = 0; i < job->nodes.count; i++) {
      batch[count] = &job->nodes.items[i];
      count += !batch[count]->is_settled;
      if (count == GP_LEAF_MAX_POINTS || (count > 0 && i + 1 == job->nodes.count)) {
        take_step(job, batch, count);
        count = 0;
      }
    }
  }
}

static gp_status list_nodes(lifting *job, const gp_piece *pieces, int64_t count) {
  for (int64_t k = 0; k < 6 * count; k++) {
    if (pieces[k / 6].is_curved) {
      const vec3 at = node_of(&pieces[k / 6], (int)(k % 6));
      int32_t number;
      GP_TRY(gp_key_map_intern(&job->numbers, key_of(at), job->nodes.count, &number));
      GP_TRY(number == job->nodes.count ? GP_LIST_ADD(job->nodes, (node){at, at, false}) : GP_OK);
    }
  }
  return GP_OK;
}

static void set_lifts(const lifting *job, gp_piece *piece) {
  const bool follows = piece->is_curved || piece->tags != 0 || piece->kind == GP_FLOOR_PIECE;
  piece->is_curved = false;
  for (int k = 0; k < 6 && follows && job->nodes.count > 0; k++) {
    const int32_t number = gp_key_map_find(&job->numbers, key_of(node_of(piece, k)));
    const node *own = &job->nodes.items[gp_max(number, 0)];
    const vec3 lift = minus(own->at, own->start);
    for (int axis = 0; axis < 3 && number >= 0 && magnitude(lift) > negligible; axis++) {
      piece->lifts[k][axis] = (float)gp_component(lift, axis);
      piece->is_curved = true;
    }
  }
}

gp_status gp_lift_facets(gp_cutter *cutter, int walls, gp_piece *pieces, int64_t count) {
  lifting job = {.cutter = cutter, .walls = walls};
  const gp_status status = cutter->error > negligible ? list_nodes(&job, pieces, count) : GP_OK;
  if (status == GP_OK) {
    project_nodes(&job);
    for (int64_t i = 0; i < count; i++) {
      set_lifts(&job, &pieces[i]);
    }
  }
  gp_key_map_free(&job.numbers);
  free(job.nodes.items);
  return status;
}
