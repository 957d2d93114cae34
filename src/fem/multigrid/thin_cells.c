#include "fem/multigrid/thin_cells.h"

#include "base/alloc.h"
#include "base/disjoint_sets.h"
#include "base/products.h"
#include "fem/form/assemble.h"
#include "fem/space/nodes.h"
#include "platform/parallel.h"
#include "solver/algebraic/fronts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIRECTIONS = 6, SURVEY_SHARES = 64 };

// Nodes are joined along edges that are this much shorter than their cell's longest.
static const double least_ratio = 3;
// A simplex is a sliver if even its shortest edge is this many times that ratio to its thickness.
static const double sliver_factor = 2;
// The clusters' entries, cell by cell, may be this many, and beyond that as many as of four planes.
static const double free_entries = 1 << 22, planes_of_entries = 4;

// The directions of a kind's edges. Of parallel ones, the first stands for all.
typedef struct directions {
  int count;
  uint8_t corners[MAX_DIRECTIONS][2];
} directions;

static const directions edge_directions[GP_CELL_KINDS] = {
    [GP_TRIANGLE] = {3, {{0, 1}, {0, 2}, {1, 2}}},
    [GP_QUADRILATERAL] = {2, {{0, 1}, {0, 2}}},
    [GP_TETRAHEDRON] = {6, {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}}},
    [GP_PYRAMID] = {6, {{0, 1}, {0, 2}, {0, 4}, {1, 4}, {2, 4}, {3, 4}}},
    [GP_PRISM] = {4, {{0, 1}, {0, 2}, {0, 3}, {1, 2}}},
    [GP_HEXAHEDRON] = {3, {{0, 1}, {0, 2}, {0, 4}}},
};

// Lengths are squared.
typedef struct cell_shape {
  double lengths[MAX_DIRECTIONS];
  double longest, shortest, thickness;
} cell_shape;

// The square of the least height, from the edges at the first corner.
static double simplex_thickness(int dim, double (*edges)[3]) {
  const double *axes[] = {edges[0], edges[1], dim == 3 ? edges[2] : (const double[]){0, 0, 1}};
  double normal[3], opposite[3] = {0}, widest = 0, volume = 0;
  for (int side = 0; side < dim; side++) {
    const double *a = axes[(side + 1) % 3], *b = axes[(side + 2) % 3];
    for (int k = 0; k < 3; k++) {
      normal[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
      opposite[k] += normal[k];
    }
    widest = gp_dot3(normal, normal) > widest ? gp_dot3(normal, normal) : widest;
    volume = gp_dot3(normal, axes[side]);
  }
  return volume * volume / fmax(widest, gp_dot3(opposite, opposite));
}

static cell_shape measure(const gp_mesh *mesh, int64_t cell) {
  const gp_lattice *lattice = gp_mesh_lattice(mesh, cell);
  const directions *d = &edge_directions[lattice->kind];
  const int32_t *nodes = mesh->cell_nodes + cell * mesh->node_stride;
  const int64_t dim = mesh->dim;
  cell_shape shape = {.shortest = INFINITY};
  double edges[MAX_DIRECTIONS][3] = {0};
  for (int k = 0; k < d->count; k++) {
    const double *from = mesh->nodes + nodes[lattice->corner_nodes[d->corners[k][0]]] * dim;
    const double *to = mesh->nodes + nodes[lattice->corner_nodes[d->corners[k][1]]] * dim;
    for (int axis = 0; axis < dim; axis++) {
      edges[k][axis] = to[axis] - from[axis];
    }
    const double length = shape.lengths[k] = gp_dot3(edges[k], edges[k]);
    shape.longest = length > shape.longest ? length : shape.longest;
    shape.shortest = length < shape.shortest ? length : shape.shortest;
  }
  shape.thickness =
      gp_is_simplex(lattice->kind) ? simplex_thickness(mesh->dim, edges) : shape.shortest;
  return shape;
}

double gp_cell_length(const gp_mesh *mesh, int64_t cell) {
  return sqrt(measure(mesh, cell).longest);
}

double gp_cell_stretch(const gp_mesh *mesh, int64_t cell) {
  const cell_shape shape = measure(mesh, cell);
  return sqrt(shape.longest / shape.thickness);
}

typedef struct survey {
  const gp_mesh *mesh;
  double ratio;
  gp_stretches shares[SURVEY_SHARES];
} survey;

static void survey_shares(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  survey *s = data;
  const gp_mesh *mesh = s->mesh;
  const double limit = s->ratio * s->ratio;
  double square = 1;
  int64_t thin = 0, short_edged = 0;
  for (int64_t cell = mesh->cell_count * begin / SURVEY_SHARES;
       cell < mesh->cell_count * end / SURVEY_SHARES; cell++) {
    const int32_t *ahead =
        mesh->cell_nodes + gp_place_ahead(cell, mesh->cell_count) * mesh->node_stride;
    for (int k = 0; k < 4 && k < mesh->node_stride; k++) {
      __builtin_prefetch(mesh->nodes + (int64_t)ahead[k] * mesh->dim);
    }
    const cell_shape shape = measure(mesh, cell);
    square = shape.longest > square * shape.thickness ? shape.longest / shape.thickness : square;
    thin += shape.longest > limit * shape.thickness;
    short_edged +=
        shape.longest > limit * shape.shortest && gp_is_simplex(gp_kind_of(mesh->topology, cell));
  }
  s->shares[begin] = (gp_stretches){sqrt(square), thin, short_edged};
}

gp_stretches gp_survey_stretches(const gp_mesh *mesh, double ratio) {
  survey s = {.mesh = mesh, .ratio = ratio};
  const int threads = gp_host_threads_for(mesh->cell_count, GP_CELL_GRAIN);
  gp_parallel_tasks(threads, SURVEY_SHARES, survey_shares, &s);
  gp_stretches all = {0};
  for (const gp_stretches *share = s.shares; share < s.shares + SURVEY_SHARES; share++) {
    all = (gp_stretches){fmax(all.greatest, share->greatest), all.thin + share->thin,
                         all.short_edged + share->short_edged};
  }
  return all;
}

static bool is_free(const gp_space *space, int64_t node) {
  return space->fixed[node] != (1 << space->components) - 1 &&
         (space->is_owned == NULL || space->is_owned[node]);
}

// A node whose link is negative is in no cluster so far.
static void join(const gp_node_clusters *c, int32_t a, int32_t b) {
  if (a != b && is_free(c->space, a) && is_free(c->space, b)) {
    c->labels[a] = c->labels[a] < 0 ? a : c->labels[a];
    c->labels[b] = c->labels[b] < 0 ? b : c->labels[b];
    gp_join_sets(c->labels, a, b);
  }
}

static void join_along(const gp_node_clusters *c, const gp_lattice *lattice, const int32_t *nodes,
                       const uint8_t *ends) {
  const uint8_t(*corners)[3] = gp_reference_cells[lattice->kind].corners;
  for (int local = 0; local < lattice->count; local++) {
    int point[3];
    bool is_inside = true;
    for (int axis = 0; axis < 3; axis++) {
      point[axis] = lattice->points[local][axis] + corners[ends[1]][axis] - corners[ends[0]][axis];
      is_inside &= point[axis] >= 0 && point[axis] <= lattice->order;
    }
    const int next = is_inside ? gp_lattice_node(lattice, point) : -1;
    if (next >= 0) {
      join(c, nodes[local], nodes[next]);
    }
  }
}

static void join_in_cell(const gp_node_clusters *c, int64_t cell, double ratio) {
  const cell_shape shape = measure(c->space->mesh, cell);
  const double limit = shape.longest / (ratio * ratio);
  if (!(shape.thickness < limit)) {
    return;
  }
  const double sliver_ratio = sliver_factor * ratio;
  const bool is_sliver = shape.shortest > sliver_ratio * sliver_ratio * shape.thickness;
  const gp_cell_kind kind = gp_kind_of(c->space->mesh->topology, cell);
  int32_t nodes[GP_MAX_CELL_NODES];
  gp_space_cell_nodes(c->space, cell, nodes);
  for (int k = 0; k < edge_directions[kind].count; k++) {
    if (is_sliver || shape.lengths[k] < limit) {
      join_along(c, gp_lattice_of(kind, c->space->order), nodes, edge_directions[kind].corners[k]);
    }
  }
}

// Flags the cells, and gives the pairs of their nodes that share a cluster. `sizes` stays all zero.
static double count_pairs(const gp_node_clusters *c, int32_t *sizes) {
  double pairs = 0;
  for (int64_t cell = 0; cell < c->space->mesh->cell_count; cell++) {
    int32_t nodes[GP_MAX_CELL_NODES];
    const int count = gp_space_cell_nodes(c->space, cell, nodes);
    int own_pairs = 0;
    for (int local = 0; local < count; local++) {
      own_pairs += c->labels[nodes[local]] >= 0 ? 2 * sizes[c->labels[nodes[local]]]++ + 1 : 0;
    }
    for (int local = 0; local < count; local++) {
      if (c->labels[nodes[local]] >= 0) {
        sizes[c->labels[nodes[local]]] = 0;
      }
    }
    c->cells[cell] = own_pairs > 0;
    pairs += own_pairs;
  }
  return pairs;
}

static void join_all(gp_node_clusters *c) {
  for (int64_t node = 0; node < c->space->node_count; node++) {
    c->labels[node] = is_free(c->space, node) ? 0 : -1;
    c->count |= is_free(c->space, node);
  }
  memset(c->cells, 1, (size_t)c->space->mesh->cell_count);
}

gp_status gp_find_clusters(gp_space *space, bool is_whole, gp_node_clusters *c) {
  c->is_whole = is_whole;
  c->space = gp_space_retain(space);
  GP_TRY(GP_ALLOC(c->labels, space->node_count));
  GP_TRY(GP_ALLOC(c->cells, space->mesh->cell_count));
  if (is_whole) {
    join_all(c);
    return GP_OK;
  }
  int32_t *sizes;
  GP_TRY(GP_ALLOC(sizes, space->node_count));
  const double plane = (space->order + 1) * (space->order + 1);
  const double most_pairs = free_entries / (space->components * space->components) +
                            planes_of_entries * plane * (double)space->node_count;
  double ratio = least_ratio;
  do {
    for (int64_t node = 0; node < space->node_count; node++) {
      c->labels[node] = -1;
    }
    for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
      join_in_cell(c, cell, ratio);
    }
    c->count = gp_number_sets(c->labels, space->node_count);
    ratio *= 2;
  } while (c->count > 0 && count_pairs(c, sizes) > most_pairs);
  free(sizes);
  return GP_OK;
}

void gp_node_clusters_release(gp_node_clusters *clusters) {
  gp_space_release(clusters->space);
  free(clusters->labels);
  free(clusters->cells);
  *clusters = (gp_node_clusters){0};
}

static void keep_within_clusters(const int32_t *labels, gp_blocks *matrix) {
  const size_t bytes = sizeof(double) * (size_t)(matrix->height * matrix->width);
  int64_t kept = 0;
  for (int64_t node = 0, i = 0; node < matrix->rows; node++) {
    for (; i < matrix->starts[node + 1]; i++) {
      if (labels[node] >= 0 && labels[matrix->indices[i]] == labels[node]) {
        memmove(gp_block(matrix, kept), gp_block(matrix, i), bytes);
        matrix->indices[kept++] = matrix->indices[i];
      }
    }
    matrix->starts[node + 1] = kept;
  }
}

static gp_status restrain(gp_context *context, int threads, const gp_sparse *expansion,
                          const int32_t *labels, gp_blocks *matrix) {
  gp_csr csr = {0};
  gp_blocks whole = *matrix, p = {0}, r = {0};
  *matrix = (gp_blocks){0};
  gp_status status = gp_sparse_read(context, expansion, &csr);
  status = status == GP_OK ? gp_blocks_like(&whole, &csr, &p) : status;
  status = status == GP_OK ? gp_blocks_transpose(&p, &r) : status;
  status = status == GP_OK ? gp_blocks_triple_product(threads, &r, &whole, &p, matrix) : status;
  if (status == GP_OK) {
    keep_within_clusters(labels, matrix);
  }
  gp_csr_release(&csr);
  gp_blocks_release(&whole);
  gp_blocks_release(&p);
  gp_blocks_release(&r);
  return status;
}

gp_status gp_factor_on_clusters(gp_context *context, const gp_operator *op, double factor,
                                const gp_sparse *expansion, const gp_node_clusters *clusters,
                                gp_device *device, gp_dtype dtype, gp_clusters *factors) {
  const gp_space *space = clusters->space;
  if (op->integral_count == 0 || op->integrals[0].block->space != space) {
    return gp_fail(GP_ERROR_ARGUMENT, "the operator is not of the clusters' space");
  }
  double *coordinates;
  GP_TRY(GP_ALLOC(coordinates, space->node_count * space->mesh->dim));
  gp_blocks matrix = {0};
  const gp_assembly_options options = {
      .constrained = true, .factor = factor, .labels = clusters->labels, .is_unsorted = true};
  gp_status status = gp_operator_assemble_blocks(context, op, options, &matrix);
  if (status == GP_OK && expansion != NULL) {
    status = restrain(context, gp_assembly_threads(op), expansion, clusters->labels, &matrix);
  }
  if (status == GP_OK) {
    status = gp_space_node_coordinates(space, coordinates);
  }
  if (status == GP_OK) {
    const gp_clustered_matrix clustered = {.matrix = &matrix,
                                           .labels = clusters->labels,
                                           .count = clusters->count,
                                           .dim = space->mesh->dim,
                                           .coordinates = coordinates,
                                           .threads = gp_assembly_threads(op),
                                           .may_cut = !clusters->is_whole};
    status = gp_factor_clusters(context, &clustered, device, dtype, factors);
  }
  gp_blocks_release(&matrix);
  free(coordinates);
  return status;
}
