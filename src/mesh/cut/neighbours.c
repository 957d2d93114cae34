#include "mesh/cut/neighbours.h"

#include <math.h>
#include <stdlib.h>

static const double root_excess = 0.5;  // A root's worth must be this times the cell's fraction.
static const double hollow_reach = 0.6; // Of a cell.

typedef struct stars {
  int64_t *starts; // For each vertex.
  int32_t *cells;
  int32_t *seen; // The cell, from 1, whose neighbour each one last was.
} stars;

typedef void pair_function(void *data, const gp_mesh *mesh, int32_t cell, int32_t neighbour);

static gp_status find_stars(const gp_mesh *mesh, stars *s) {
  const gp_topology *topology = mesh->topology;
  const int dim = mesh->dim;
  const int64_t corners = mesh->cell_count << dim;
  GP_TRY(GP_ALLOC(s->starts, topology->entity_count + 2));
  GP_TRY(GP_ALLOC(s->cells, corners));
  for (int64_t k = 0; k < corners; k++) {
    s->starts[gp_corner_entity(topology, k >> dim, (int)(k % (1 << dim))) + 2]++;
  }
  for (int64_t vertex = 0; vertex < topology->entity_count; vertex++) {
    s->starts[vertex + 2] += s->starts[vertex + 1];
  }
  for (int64_t k = 0; k < corners; k++) {
    const int32_t vertex = gp_corner_entity(topology, k >> dim, (int)(k % (1 << dim)));
    s->cells[s->starts[vertex + 1]++] = (int32_t)(k >> dim);
  }
  return GP_ALLOC(s->seen, mesh->cell_count);
}

// Visits each cell that has pieces, with each that it touches and with itself.
static gp_status each_pair(const gp_mesh *mesh, pair_function *visit, void *data) {
  stars s = {0};
  const gp_status status = find_stars(mesh, &s);
  for (int32_t cell = 0; cell < mesh->cell_count && status == GP_OK; cell++) {
    for (int corner = 0; corner < 1 << mesh->dim && mesh->cuts->cells[cell].pieces.count > 0;
         corner++) {
      const int32_t vertex = gp_corner_entity(mesh->topology, cell, corner);
      for (int64_t k = s.starts[vertex]; k < s.starts[vertex + 1]; k++) {
        if (s.seen[s.cells[k]] != cell + 1) {
          s.seen[s.cells[k]] = cell + 1;
          visit(data, mesh, cell, s.cells[k]);
        }
      }
    }
  }
  free(s.starts);
  free(s.cells);
  free(s.seen);
  return status;
}

// False if the facet doesn't lie in the other box.
static bool move_facet(const gp_cell_box *from, const gp_cell_box *to, gp_piece *facet) {
  bool fits = true;
  for (int k = 0; k < 9; k++) {
    const int axis = k % 3;
    double *x = &facet->corners[k / 3][axis];
    *x = (from->low[axis] - to->low[axis] + *x * from->size[axis]) / to->size[axis];
    fits = fits && *x > -4 * GP_FILM && *x < 1 + 4 * GP_FILM;
  }
  for (int k = 0; k < 18; k++) {
    facet->lifts[k / 3][k % 3] *= (float)(from->size[k % 3] / to->size[k % 3]);
  }
  facet->base = NAN;
  facet->is_borrowed = true;
  return fits;
}

static gp_status hand_over(const gp_mesh *mesh, int32_t cell, int32_t neighbour) {
  gp_cell_cut *own = &mesh->cuts->cells[cell], *other = &mesh->cuts->cells[neighbour];
  if (own->fraction > GP_FILM || other->fraction <= GP_FILM) {
    return GP_OK;
  }
  const gp_cell_box from = gp_box_of_cell(mesh, cell), to = gp_box_of_cell(mesh, neighbour);
  int64_t kept = 0;
  for (int64_t i = 0; i < own->pieces.count; i++) {
    gp_piece facet = own->pieces.items[i];
    if (facet.tags != 0 && move_facet(&from, &to, &facet)) {
      GP_TRY(GP_LIST_ADD(other->pieces, facet));
      own->pieces.items[i].tags = 0;
      other->faces.count = 0;
    }
    kept += own->pieces.items[i].tags != 0;
  }
  own->fraction = kept > 0 ? own->fraction : 0;
  return GP_OK;
}

static void absorb(void *data, const gp_mesh *mesh, int32_t cell, int32_t neighbour) {
  gp_status *status = data;
  *status = *status == GP_OK ? hand_over(mesh, cell, neighbour) : *status;
}

gp_status gp_absorb_films(gp_mesh *mesh) {
  gp_status status = GP_OK;
  GP_TRY(each_pair(mesh, absorb, &status));
  return status;
}

// The further its polynomials must reach, the less a root is worth.
static void consider_root(void *data, const gp_mesh *mesh, int32_t cell, int32_t neighbour) {
  double *worths = data;
  gp_cell_cut *own = &mesh->cuts->cells[cell];
  const gp_cell_box box = gp_box_of_cell(mesh, cell), root = gp_box_of_cell(mesh, neighbour);
  double worth = mesh->cuts->cells[neighbour].fraction;
  if (worth <= own->fraction) {
    return;
  }
  for (int axis = 0; axis < mesh->dim; axis++) {
    const double below = root.low[axis] - box.low[axis];
    const double above = box.size[axis] - root.size[axis] - below;
    worth /= 1 + 2 * fmax(fmax(below, above), 0) / root.size[axis];
  }
  if (worth > fmax(root_excess * own->fraction, (1 + 1e-6) * worths[cell])) {
    worths[cell] = worth;
    own->root = neighbour;
  }
}

gp_status gp_choose_roots(gp_mesh *mesh) {
  double *worths;
  GP_TRY(GP_ALLOC(worths, mesh->cell_count));
  const gp_status status = each_pair(mesh, consider_root, worths);
  free(worths);
  return status;
}

typedef struct gap_search {
  double cosine, width;
  bool *flags;
  bool *are_sure; // Cutting may leave specks that face the wrong way, so those alone don't count.
  double place[3];
} gap_search;

static void compare_faces(void *data, const gp_mesh *mesh, int32_t cell, int32_t neighbour) {
  gap_search *search = data;
  const gp_cell_cut *own = &mesh->cuts->cells[cell], *other = &mesh->cuts->cells[neighbour];
  const gp_cell_box near = gp_box_of_cell(mesh, cell), far = gp_box_of_cell(mesh, neighbour);
  for (int64_t k = 0; k < own->faces.count * other->faces.count && !search->are_sure[cell]; k++) {
    const gp_cut_face *a = &own->faces.items[k / other->faces.count];
    const gp_cut_face *b = &other->faces.items[k % other->faces.count];
    double start[3], step[3];
    for (int axis = 0; axis < 3; axis++) {
      start[axis] = near.low[axis] + a->centre[axis] * near.size[axis];
      step[axis] = far.low[axis] + b->centre[axis] * far.size[axis] - start[axis];
    }
    const double width = fmin(gp_dot3(step, a->normal), -gp_dot3(step, b->normal));
    const double area = fmin(a->area, b->area) / (near.size[1] * near.size[2]);
    if (gp_dot3(a->normal, b->normal) < search->cosine && area > 1e-4 &&
        width > fmax(search->width, 1e-8 * near.size[0])) {
      search->are_sure[cell] = area > (width > 1e-3 * near.size[0] ? 0.02 : 0.3);
      search->flags[cell] |= search->are_sure[cell] || search->are_sure[neighbour];
      for (int axis = 0; axis < 3 && search->are_sure[cell]; axis++) {
        search->place[axis] = start[axis] + a->normal[axis] * width / 2;
      }
    }
  }
}

gp_status gp_find_gaps(const gp_mesh *mesh, double cosine, double width, bool *flags,
                       double *place) {
  gap_search search = {.cosine = cosine, .width = width};
  search.flags = flags;
  GP_TRY(GP_ALLOC(search.are_sure, mesh->cell_count));
  gp_status status = each_pair(mesh, compare_faces, &search);
  status = status == GP_OK ? each_pair(mesh, compare_faces, &search) : status; // For neighbours.
  free(search.are_sure);
  memcpy(place, search.place, sizeof search.place);
  return status;
}

// The greater of a face's two curvatures, where it is hollow. A small face's is mostly noise.
static double hollow_curvature(const gp_cell_box *box, const gp_cut_face *face) {
  double trace = 0, squares = 0;
  for (int i = 0; i < 3; i++) {
    trace += face->slopes[i][i] / box->size[i];
    for (int j = 0; j < 3; j++) {
      squares += face->slopes[i][j] / box->size[j] * face->slopes[j][i] / box->size[i];
    }
  }
  const bool is_large = face->area > 0.2 * box->size[1] * box->size[2];
  return is_large ? (sqrt(fmax(2 * squares - trace * trace, 0)) - trace) / 2 : 0;
}

// Whether a face is just two flat ones. Finer cells would only resolve the stress at their crease,
// which the hole that they stand for doesn't have.
static bool is_one_crease(const gp_cell_box *box, const gp_piece *facets, const gp_cut_face *face) {
  static const double places[2][2] = {{0.6, 0.2}, {0.2, 0.5}};
  enum { MOST = 8 };
  double normals[MOST][3], areas[MOST] = {0}, first = 0, second = 0;
  for (int k = 0, count = 0; k < 2 * face->count; k++) {
    const gp_facet_point point = gp_facet_at(&facets[k / 2], places[k % 2], 1);
    double normal[3];
    const double area = gp_facet_measure(box, &facets[k / 2], &point, normal) / 4;
    int match = 0;
    while (match < count && gp_dot3(normals[match], normal) < 1 - 1e-7) {
      match++;
    }
    if (match == count && count < MOST && area > 0.002 * face->area) {
      memcpy(normals[count++], normal, sizeof normal);
    }
    if (match < count) {
      areas[match] += area;
    }
  }
  for (int k = 0; k < MOST; k++) {
    second = fmax(second, fmin(first, areas[k]));
    first = fmax(first, areas[k]);
  }
  return first + second > 0.9 * face->area;
}

typedef struct hollow_search {
  double *turns;
  int32_t cell; // That of the curvatures.
  double curvatures[UINT8_MAX + 1];
} hollow_search;

static void note_turn(void *data, const gp_mesh *mesh, int32_t cell, int32_t neighbour) {
  hollow_search *search = data;
  const gp_cell_cut *cut = &mesh->cuts->cells[cell];
  const gp_cell_box box = gp_box_of_cell(mesh, cell), other = gp_box_of_cell(mesh, neighbour);
  const double width = pow(gp_box_volume(&other), 1.0 / mesh->dim);
  for (int64_t k = 0; k < cut->faces.count; k++) {
    const gp_cut_face *face = &cut->faces.items[k];
    if (search->cell != cell) {
      const double curvature = hollow_curvature(&box, face);
      const bool counts = curvature * box.size[0] > 1e-3 &&
                          !is_one_crease(&box, cut->pieces.items + face->first, face);
      search->curvatures[k] = counts ? curvature : 0;
    }
    double gap = 0;
    for (int axis = 0; axis < mesh->dim; axis++) {
      const double offset = box.low[axis] + face->centre[axis] * box.size[axis] - other.low[axis];
      gap = hypot(gap, fmax(fmax(-offset, offset - other.size[axis]), 0));
    }
    if (gap < hollow_reach * width) {
      search->turns[neighbour] = fmax(search->turns[neighbour], width * search->curvatures[k]);
    }
  }
  search->cell = cell;
}

gp_status gp_find_hollows(const gp_mesh *mesh, double *turns) {
  memset(turns, 0, (size_t)mesh->cell_count * sizeof *turns);
  return each_pair(mesh, note_turn, &(hollow_search){.turns = turns, .cell = -1});
}
