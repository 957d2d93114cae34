#include "mesh/cut/cuts.h"

#include <math.h>
#include <stdlib.h>

gp_status gp_cuts_create(int64_t cell_count, gp_cuts **cuts) {
  GP_TRY(GP_ALLOC(*cuts, 1));
  GP_TRY(GP_ALLOC((*cuts)->cells, cell_count));
  (*cuts)->cell_count = cell_count;
  (*cuts)->tag_count = 1;
  for (int64_t cell = 0; cell < cell_count; cell++) {
    (*cuts)->cells[cell].root = -1;
  }
  return GP_OK;
}

gp_status gp_cell_cut_copy(const gp_cell_cut *from, gp_cell_cut *to) {
  to->fraction = from->fraction;
  to->overhang = from->overhang;
  GP_TRY(GP_RESERVE(to->pieces.items, 0, from->pieces.count));
  GP_TRY(GP_RESERVE(to->faces.items, 0, from->faces.count));
  for (; to->pieces.count < from->pieces.count; to->pieces.count++) {
    to->pieces.items[to->pieces.count] = from->pieces.items[to->pieces.count];
  }
  for (; to->faces.count < from->faces.count; to->faces.count++) {
    to->faces.items[to->faces.count] = from->faces.items[to->faces.count];
  }
  return GP_OK;
}

gp_status gp_cuts_copy(const gp_mesh *from, const int32_t *numbers, gp_mesh *to) {
  if (from->cuts == NULL) {
    return GP_OK;
  }
  GP_TRY(gp_cuts_create(to->cell_count, &to->cuts));
  to->cuts->tag_count = from->cuts->tag_count;
  memcpy(to->cuts->tags, from->cuts->tags, sizeof to->cuts->tags);
  for (int64_t cell = 0; cell < from->cell_count; cell++) {
    const gp_cell_cut *cut = &from->cuts->cells[cell];
    const int64_t number = numbers != NULL ? numbers[cell] - 1 : cell;
    if (number >= 0) {
      GP_TRY(gp_cell_cut_copy(cut, &to->cuts->cells[number]));
      to->cuts->cells[number].root =
          numbers != NULL && cut->root >= 0 ? numbers[cut->root] - 1 : cut->root;
    }
  }
  return GP_OK;
}

void gp_cuts_release(gp_cuts *cuts) {
  if (cuts == NULL) {
    return;
  }
  for (int64_t cell = 0; cell < cuts->cell_count; cell++) {
    free(cuts->cells[cell].pieces.items);
    free(cuts->cells[cell].faces.items);
  }
  for (int count = 0; count <= GP_MAX_AXIS_POINTS; count++) {
    free(cuts->moments[count]);
  }
  free(cuts->cells);
  free(cuts);
}

int64_t gp_cuts_bytes(const gp_cuts *cuts) {
  int64_t bytes = 0;
  for (int64_t cell = 0; cuts != NULL && cell < cuts->cell_count; cell++) {
    bytes +=
        (int64_t)sizeof(gp_cell_cut) + cuts->cells[cell].pieces.count * (int64_t)sizeof(gp_piece);
  }
  return bytes;
}

uint64_t gp_cut_tag_bit(const gp_cuts *cuts, int32_t tag) {
  for (int bit = 1; bit < cuts->tag_count; bit++) {
    if (cuts->tags[bit] == tag) {
      return UINT64_C(1) << bit;
    }
  }
  return 0;
}

bool gp_next_cut_tagging(const gp_mesh *mesh, gp_cut_tagging *at) {
  for (; mesh->cuts != NULL && at->cell < mesh->cell_count; at->cell++, at->face = 0) {
    const gp_cell_cut *cut = &mesh->cuts->cells[at->cell];
    for (; at->face < cut->faces.count; at->face++, at->bit = 0) {
      const uint64_t later = cut->faces.items[at->face].tags >> at->bit >> 1;
      if (later != 0) {
        at->bit += 1 + __builtin_ctzll(later);
        at->tag = mesh->cuts->tags[at->bit];
        return true;
      }
    }
  }
  return false;
}

gp_cell_box gp_box_of_cell(const gp_mesh *mesh, int64_t cell) {
  const double *low = gp_mesh_corner(mesh, cell, 0);
  const double *high = gp_mesh_corner(mesh, cell, (1 << mesh->dim) - 1);
  gp_cell_box box = {.size = {1, 1, 1}};
  for (int axis = 0; axis < mesh->dim; axis++) {
    box.low[axis] = low[axis];
    box.size[axis] = high[axis] - low[axis];
  }
  return box;
}

double gp_facet_measure(const gp_cell_box *box, const gp_piece *facet, const gp_facet_point *point,
                        double *normal) {
  const double volume = gp_box_volume(box);
  for (int axis = 0; axis < 3; axis++) {
    normal[axis] = point->normal[axis] * volume / box->size[axis];
  }
  const bool is_folded =
      facet->is_curved &&
      gp_dot3(point->normal, gp_facet_at(facet, gp_lift_places[0], 0).normal) < 0;
  const double area = (is_folded ? -1 : 1) * sqrt(gp_dot3(normal, normal));
  for (int axis = 0; axis < 3 && area != 0; axis++) {
    normal[axis] /= area;
  }
  return area;
}

// Twice the signed area that a point makes with each edge, seen along an axis.
static void find_shares(const gp_piece *piece, const double *point, int axis, double *shares) {
  const int y = (axis + 1) % 3, z = (axis + 2) % 3;
  for (int k = 0; k < 3; k++) {
    const double *a = piece->corners[(k + 1) % 3], *b = piece->corners[(k + 2) % 3];
    shares[k] = (a[y] - point[y]) * (b[z] - point[z]) - (a[z] - point[z]) * (b[y] - point[y]);
  }
}

// What a piece adds to the solid at a point: 1, 0 or -1.
static int count_at(const gp_piece *piece, const double *point) {
  if (piece->kind == GP_BOX_PIECE) {
    bool is_within = true;
    for (int axis = 0; axis < 3; axis++) {
      const double offset = point[axis] - piece->corners[0][axis];
      is_within = is_within && offset >= 0 && offset < piece->corners[1][axis];
    }
    return is_within;
  }
  double shares[3];
  find_shares(piece, point, 0, shares);
  const int sign = (shares[0] > 0 && shares[1] > 0 && shares[2] > 0) -
                   (shares[0] < 0 && shares[1] < 0 && shares[2] < 0);
  const double tops[3] = {piece->corners[0][0], piece->corners[1][0], piece->corners[2][0]};
  const double total = shares[0] + shares[1] + shares[2];
  return sign != 0 && point[0] >= piece->base && point[0] < gp_dot3(shares, tops) / total ? sign
                                                                                          : 0;
}

static gp_facet_point facet_point_near(const gp_piece *facet, const double *point, double share) {
  double place[2];
  gp_facet_place_near(facet, point, place);
  return gp_facet_at(facet, place, share);
}

// Of the curved facet, to first order.
static double distance_from(const gp_piece *facet, const double *point) {
  const gp_facet_point near = facet_point_near(facet, point, 0.5);
  double offset[3];
  for (int axis = 0; axis < 3; axis++) {
    offset[axis] = point[axis] - near.at[axis];
  }
  return sqrt(gp_dot3(offset, offset)) - sqrt(gp_dot3(near.lift, near.lift));
}

bool gp_cut_holds(const gp_mesh *mesh, int64_t cell, const double *place, double tolerance) {
  if (!gp_is_cut(mesh, cell)) {
    return true;
  }
  // Off the edges of the pieces.
  const double point[3] = {1.1e-7 + (1 - 3e-7) * place[0], 1.7e-7 + (1 - 5e-7) * place[1],
                           mesh->dim == 3 ? 2.9e-7 + (1 - 7e-7) * place[2] : 0.3183};
  const gp_cell_cut *cut = &mesh->cuts->cells[cell];
  int count = 0;
  for (int64_t i = 0; i < cut->pieces.count; i++) {
    count += count_at(&cut->pieces.items[i], point);
  }
  for (int64_t i = 0; i < cut->pieces.count && count <= 0 && tolerance > 0; i++) {
    const gp_piece *piece = &cut->pieces.items[i];
    count = piece->tags != 0 && distance_from(piece, point) <= tolerance;
  }
  return count > 0;
}

static double squared_gap(const gp_cell_box *box, int dim, const double *a, const double *b) {
  double sum = 0;
  for (int axis = 0; axis < dim; axis++) {
    sum += pow((a[axis] - b[axis]) * box->size[axis], 2);
  }
  return sum;
}

double gp_nearest_on_surface(const gp_mesh *mesh, int64_t cell, const double *place,
                             double *nearest) {
  const gp_cell_cut *cut = &mesh->cuts->cells[cell];
  const gp_cell_box box = gp_box_of_cell(mesh, cell);
  double least = INFINITY;
  for (int64_t k = 0; k < cut->faces.count; k++) {
    const gp_piece *facets = cut->pieces.items + cut->faces.items[k].first, *best = facets;
    double best_gap = INFINITY;
    for (int32_t i = 0; i < cut->faces.items[k].count; i++) {
      double centre[3];
      for (int axis = 0; axis < 3; axis++) {
        const double(*corners)[3] = facets[i].corners;
        centre[axis] = (corners[0][axis] + corners[1][axis] + corners[2][axis]) / 3;
      }
      const double gap = squared_gap(&box, mesh->dim, place, centre);
      best = gap < best_gap ? &facets[i] : best;
      best_gap = fmin(gap, best_gap);
    }
    const gp_facet_point near = facet_point_near(best, place, 1);
    const double gap = squared_gap(&box, mesh->dim, place, near.at);
    if (gap < least) {
      least = gap;
      memcpy(nearest, near.at, (size_t)mesh->dim * sizeof *nearest);
    }
  }
  return sqrt(least);
}

// An edge that touches a face of the cell dips beyond it between its nodes.
double gp_cut_overhang(const gp_cell_cut *cut) {
  enum { SAMPLES = 8 };
  double depth = 0;
  for (int64_t i = 0; i < cut->pieces.count; i++) {
    for (int k = 0; k < 3 * SAMPLES && cut->pieces.items[i].is_curved; k++) {
      double place[3] = {0};
      place[(k / SAMPLES + 1) % 3] = (double)(k % SAMPLES) / SAMPLES;
      place[k / SAMPLES] = 1 - place[(k / SAMPLES + 1) % 3];
      const gp_facet_point point = gp_facet_at(&cut->pieces.items[i], place, 1);
      for (int axis = 0; axis < 3 && gp_dot3(point.lift, point.normal) < 0; axis++) {
        depth = fmax(depth, fabs(point.at[axis] - 0.5) - 0.5);
      }
    }
  }
  return depth;
}
