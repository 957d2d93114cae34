#include "mesh/search_tree.h"

#include "base/alloc.h"
#include "mesh/bernstein.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A branch is followed by its two subtrees.
typedef struct node {
  float min[3], max[3]; // From the tree's origin.
  int32_t end;          // The node after its subtree.
  int32_t cell;         // -1 for a branch.
} node;

// The inverse of a cell's map, linearised at its centre. It takes no point of the cell more than
// `slack` outside the reference cell, which rules out most cells whose boxes hold a point.
typedef struct chart {
  double centre[3];
  float inverse[3][3];
  float slack;
} chart;

// One block of memory.
struct gp_search_tree {
  const gp_topology *topology;
  double origin[3];
  node *nodes;
  chart charts[];
};

static void guess_place(const chart *c, gp_cell_kind kind, const double *offset, double *place) {
  for (int axis = 0; axis < 3; axis++) {
    const float *row = c->inverse[axis];
    place[axis] = gp_reference_cells[kind].centre[axis] + row[0] * offset[0] + row[1] * offset[1] +
                  row[2] * offset[2];
  }
}

static float float_below(double x) {
  return (float)(x - 2 * FLT_EPSILON * fabs(x) - FLT_MIN);
}

typedef struct builder {
  gp_search_tree *tree;
  gp_bernstein bernstein;
  node *leaves;
} builder;

static void bound_cell(const builder *b, int32_t cell) {
  const gp_mesh *mesh = b->bernstein.mesh;
  const gp_cell_kind kind = gp_kind_of(mesh->topology, cell);
  const int dim = mesh->dim;
  const double *first = gp_mesh_corner(mesh, cell, 0);
  double points[3 * GP_MAX_CELL_NODES];
  gp_linearisation middle;
  gp_mesh_cell_offsets(mesh, cell, points);
  gp_linearise(gp_mesh_basis(mesh, cell), points, gp_reference_cells[kind].centre, &middle);
  chart *c = &b->tree->charts[cell];
  for (int axis = 0; axis < dim; axis++) {
    c->centre[axis] = first[axis] + middle.image[axis];
    for (int j = 0; j < dim; j++) {
      c->inverse[axis][j] = (float)middle.inverse[axis][j];
    }
  }

  const int count = gp_control_points(&b->bernstein, cell, points);
  double depth = 0, min[3] = {0}, max[3] = {0}, size = 0;
  for (int i = 0; i < count; i++) {
    double offset[3] = {0}, place[3];
    for (int axis = 0; axis < dim; axis++) {
      const double x = points[i * dim + axis];
      offset[axis] = x - middle.image[axis];
      min[axis] = x < min[axis] ? x : min[axis];
      max[axis] = x > max[axis] ? x : max[axis];
      size = fabs(x) > size ? fabs(x) : size;
    }
    guess_place(c, kind, offset, place);
    const double own = gp_reference_depth(kind, place);
    depth = own >= depth ? depth : own;
  }
  c->slack = (float)(-1.001 * depth + 100 * GP_PLACE_TOLERANCE + 3 * gp_blur(dim, first, &middle));

  node *leaf = &b->leaves[cell];
  leaf->cell = cell;
  for (int axis = 0; axis < dim; axis++) {
    const double margin = 10 * GP_PLACE_TOLERANCE * size + 16 * DBL_EPSILON * fabs(first[axis]);
    const double shift = first[axis] - b->tree->origin[axis];
    leaf->min[axis] = float_below(shift + min[axis] - margin);
    leaf->max[axis] = -float_below(-(shift + max[axis] + margin));
  }
}

static void bound_cells(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  for (int64_t cell = begin; cell < end && (cell % GP_CELL_GRAIN != 0 || !gp_is_interrupted());
       cell++) {
    bound_cell(data, (int32_t)cell);
  }
}

static float twice_centre(const node *leaf, int axis) {
  return leaf->min[axis] + leaf->max[axis];
}

// Cuts the longest side of the box around the leaves' centres. Gives how many are below the cut.
static int32_t part_leaves(node *leaves, int32_t count) {
  float min[3] = {INFINITY, INFINITY, INFINITY}, max[3] = {-INFINITY, -INFINITY, -INFINITY};
  for (int32_t i = 0; i < count; i++) {
    for (int axis = 0; axis < 3; axis++) {
      const float centre = twice_centre(&leaves[i], axis);
      min[axis] = centre < min[axis] ? centre : min[axis];
      max[axis] = centre > max[axis] ? centre : max[axis];
    }
  }
  int longest = max[1] - min[1] > max[0] - min[0];
  longest = max[2] - min[2] > max[longest] - min[longest] ? 2 : longest;
  const float cut = (min[longest] + max[longest]) / 2;
  int32_t below = 0;
  for (int32_t i = 0; i < count; i++) {
    const node leaf = leaves[i];
    leaves[i] = leaves[below];
    leaves[below] = leaf;
    below += twice_centre(&leaf, longest) < cut;
  }
  return below > 0 && below < count ? below : count / 2;
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves a range of floats, or else the count.
static void grow(node *leaves, int32_t count, int32_t first, node *nodes) {
  node *top = &nodes[first];
  *top = leaves[0];
  top->end = first + 2 * count - 1;
  if (count == 1) {
    return;
  }
  const int32_t below = part_leaves(leaves, count);
  grow(leaves, below, first + 1, nodes);
  grow(leaves + below, count - below, first + 2 * below, nodes);
  const node *low = top + 1, *high = top + 2 * below;
  top->cell = -1;
  for (int axis = 0; axis < 3; axis++) {
    top->min[axis] = low->min[axis] < high->min[axis] ? low->min[axis] : high->min[axis];
    top->max[axis] = low->max[axis] > high->max[axis] ? low->max[axis] : high->max[axis];
  }
}

static gp_status build(const gp_mesh *mesh, builder *b) {
  const int64_t count = mesh->cell_count;
  b->tree = gp_alloc(1, sizeof *b->tree + (size_t)count * (sizeof(chart) + 2 * sizeof(node)));
  if (b->tree == NULL) {
    return GP_ERROR_MEMORY;
  }
  b->tree->topology = mesh->topology;
  b->tree->nodes = (node *)(b->tree->charts + count);
  if (count == 0) {
    return GP_OK;
  }
  memcpy(b->tree->origin, mesh->nodes, (size_t)mesh->dim * sizeof *mesh->nodes);
  GP_TRY(GP_ALLOC(b->leaves, count));
  GP_TRY(gp_make_bernstein(mesh, &b->bernstein));
  gp_parallel_for(gp_host_threads_for(count, GP_CELL_GRAIN), count, bound_cells, b);
  GP_TRY(gp_check_interrupt());
  grow(b->leaves, (int32_t)count, 0, b->tree->nodes);
  return GP_OK;
}

gp_status gp_mesh_search_tree(gp_mesh *mesh, const gp_search_tree **tree) {
  gp_status status = GP_OK;
  if (mesh->search_tree == NULL) {
    builder b = {0};
    gp_search_tree *none = NULL;
    status = build(mesh, &b);
    if (status != GP_OK || !atomic_compare_exchange_strong(&mesh->search_tree, &none, b.tree)) {
      free(b.tree);
    }
    gp_bernstein_release(&b.bernstein);
    free(b.leaves);
  }
  *tree = mesh->search_tree;
  return status;
}

static bool may_hold(const gp_search_tree *tree, int32_t cell, const double *point, double *guess) {
  const chart *c = &tree->charts[cell];
  const gp_cell_kind kind = gp_kind_of(tree->topology, cell);
  double offset[3] = {0};
  for (int axis = 0; axis < tree->topology->dim; axis++) {
    offset[axis] = point[axis] - c->centre[axis];
  }
  guess_place(c, kind, offset, guess);
  return !(gp_reference_depth(kind, guess) < -c->slack); // A chart may have overflowed.
}

bool gp_next_candidate(const gp_search_tree *tree, const double *point, gp_candidate *candidate) {
  if (candidate->position < 0) {
    candidate->position = 0;
    if (may_hold(tree, (int32_t)candidate->cell, point, candidate->guess)) {
      return true;
    }
  }
  float at[3] = {0};
  for (int axis = 0; axis < tree->topology->dim; axis++) {
    at[axis] = (float)(point[axis] - tree->origin[axis]);
  }
  for (int64_t i = candidate->position, end = 2 * tree->topology->cell_count - 1; i < end;) {
    const node *n = &tree->nodes[i];
    bool is_within = true;
    for (int axis = 0; axis < 3; axis++) {
      is_within &= (at[axis] >= n->min[axis]) & (at[axis] <= n->max[axis]);
    }
    i = is_within ? i + 1 : n->end;
    if (is_within && n->cell >= 0 && may_hold(tree, n->cell, point, candidate->guess)) {
      candidate->position = i;
      candidate->cell = n->cell;
      return true;
    }
  }
  return false;
}
