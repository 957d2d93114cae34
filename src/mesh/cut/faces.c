// Sorts a cut cell's facets into faces, and fits their normals.
#include "mesh/cut/cuts.h"

#include <math.h>
#include <stdlib.h>

static const double least_alignment = 0.9; // The cosine between a facet and its face's largest.
static const double speck = 1e-9;          // Of a cell's side, in area: its normal is noise.
static const double least_spread = 1e-4;   // A smaller face's normal is taken as constant.

typedef struct member {
  gp_piece piece;
  double area, normal[3];
  int32_t number, face;
} member;

static int by_area(const void *first, const void *second) {
  const member *a = first, *b = second;
  return a->area != b->area ? (a->area < b->area) - (a->area > b->area) : a->number - b->number;
}

static int by_face(const void *first, const void *second) {
  const member *a = first, *b = second;
  return a->face != b->face ? (a->face > b->face) - (a->face < b->face) : a->number - b->number;
}

// While they are sorted, a face has the normal of its largest facet.
static gp_status choose_face(gp_cell_cut *cut, double side_area, member *facet) {
  double best = facet->area > speck * side_area ? least_alignment : -2;
  facet->face = -1;
  for (int32_t k = 0; k < cut->faces.count; k++) {
    const gp_cut_face *face = &cut->faces.items[k];
    const double alignment = gp_dot3(face->normal, facet->normal);
    if (face->tags == facet->piece.tags && alignment > best) {
      best = alignment;
      facet->face = k;
    }
  }
  if (facet->face < 0 && facet->area > speck * side_area) {
    if (cut->faces.count > UINT8_MAX) {
      return gp_fail(GP_ERROR_ARGUMENT, "too many tags meet in one cell; use more cells");
    }
    gp_cut_face face = {.tags = facet->piece.tags};
    memcpy(face.normal, facet->normal, sizeof face.normal);
    facet->face = (int32_t)cut->faces.count;
    return GP_LIST_ADD(cut->faces, face);
  }
  return GP_OK;
}

// By least squares, so that the error has no mean and no first moments.
static void fit_normal(const gp_cell_box *box, const gp_piece *facets, gp_cut_face *face) {
  static const double places[3][2] = {{1.0 / 6, 1.0 / 6}, {2.0 / 3, 1.0 / 6}, {1.0 / 6, 2.0 / 3}};
  double area = 0, centre[3] = {0}, mean[3] = {0}, spread[3][3] = {{0}}, turn[3][3] = {{0}};
  for (int k = 0; k < 3 * face->count; k++) {
    const gp_facet_point point = gp_facet_at(&facets[k / 3], places[k % 3], 1);
    double normal[3];
    const double weight = gp_facet_measure(box, &facets[k / 3], &point, normal) / 6;
    area += weight;
    for (int i = 0; i < 3; i++) {
      centre[i] += weight * point.at[i];
      mean[i] += weight * normal[i];
      for (int j = 0; j < 3; j++) {
        spread[i][j] += weight * point.at[i] * point.at[j];
        turn[i][j] += weight * normal[i] * point.at[j];
      }
    }
  }
  face->area = area;
  for (int i = 0; i < 3 && area > 0; i++) {
    face->centre[i] = centre[i] / area;
    face->normal[i] = mean[i] / area;
    for (int j = 0; j < 3; j++) {
      spread[i][j] = (spread[i][j] - centre[i] * centre[j] / area) / area + (i == j) * least_spread;
      turn[i][j] = (turn[i][j] - mean[i] * centre[j] / area) / area;
    }
  }
  for (int j = 0; j < 3 && area > 0; j++) {
    double cofactors[3];
    gp_cross3(spread[(j + 1) % 3], spread[(j + 2) % 3], cofactors);
    for (int i = 0; i < 3; i++) {
      face->slopes[i][j] = gp_dot3(turn[i], cofactors) / gp_dot3(spread[j], cofactors);
    }
  }
}

static gp_status group(const gp_cell_box *box, gp_cell_cut *cut, member *members) {
  const int32_t count = (int32_t)cut->pieces.count;
  for (int32_t i = 0; i < count; i++) {
    member *own = &members[i];
    *own = (member){.piece = cut->pieces.items[i], .number = i, .face = -1};
    if (own->piece.tags != 0) {
      const gp_facet_point flat = gp_facet_at(&own->piece, gp_lift_places[0], 0);
      own->area = gp_facet_measure(box, &own->piece, &flat, own->normal) / 2;
    }
  }
  qsort(members, (size_t)count, sizeof *members, by_area);
  for (int32_t i = 0; i < count; i++) {
    GP_TRY(members[i].piece.tags != 0 ? choose_face(cut, box->size[1] * box->size[2], &members[i])
                                      : GP_OK);
  }
  qsort(members, (size_t)count, sizeof *members, by_face);
  for (int32_t i = count - 1; i >= 0; i--) {
    cut->pieces.items[i] = members[i].piece;
    if (members[i].face >= 0) {
      cut->faces.items[members[i].face].first = i;
      cut->faces.items[members[i].face].count++;
    }
  }
  int64_t kept = 0;
  for (int64_t k = 0; k < cut->faces.count; k++) {
    gp_cut_face face = cut->faces.items[k];
    fit_normal(box, cut->pieces.items + face.first, &face);
    cut->faces.items[kept] = face;
    kept += face.area > 0;
  }
  cut->faces.count = kept;
  return GP_OK;
}

gp_status gp_group_faces(const gp_mesh *mesh, int64_t cell) {
  gp_cell_cut *cut = &mesh->cuts->cells[cell];
  cut->faces.count = 0;
  if (cut->pieces.count == 0) {
    return GP_OK;
  }
  const gp_cell_box box = gp_box_of_cell(mesh, cell);
  member *members;
  GP_TRY(GP_ALLOC(members, cut->pieces.count));
  const gp_status status = group(&box, cut, members);
  free(members);
  return status;
}
