#include "mesh/cut/piece.h"

#include <math.h>

const double gp_lift_places[6][2] = {{0, 0}, {1, 0}, {0, 1}, {0.5, 0}, {0.5, 0.5}, {0, 0.5}};
const int gp_facet_quarters[4][3] = {{0, 3, 5}, {3, 1, 4}, {5, 4, 2}, {3, 4, 5}};

gp_facet_point gp_facet_at(const gp_piece *piece, const double *place, double share) {
  const double u = place[0], v = place[1], w = 1 - u - v;
  const double values[6] = {w * (2 * w - 1), u * (2 * u - 1), v * (2 * v - 1),
                            4 * w * u,       4 * u * v,       4 * v * w};
  const double slopes[2][6] = {{1 - 4 * w, 4 * u - 1, 0, 4 * (w - u), 4 * v, -4 * v},
                               {1 - 4 * w, 0, 4 * v - 1, -4 * u, 4 * u, 4 * (w - v)}};
  gp_facet_point point = {0};
  double tangents[2][3];
  for (int axis = 0; axis < 3; axis++) {
    const double origin = piece->corners[0][axis];
    tangents[0][axis] = piece->corners[1][axis] - origin;
    tangents[1][axis] = piece->corners[2][axis] - origin;
    point.at[axis] = origin + u * tangents[0][axis] + v * tangents[1][axis];
    for (int node = 0; node < 6 && piece->is_curved; node++) {
      const double lift = piece->lifts[node][axis];
      point.lift[axis] += values[node] * lift;
      tangents[0][axis] += share * slopes[0][node] * lift;
      tangents[1][axis] += share * slopes[1][node] * lift;
    }
    point.at[axis] += share * point.lift[axis];
  }
  gp_cross3(tangents[0], tangents[1], point.normal);
  return point;
}

// The share of an edge at which it is nearest, from its products with itself and with the point.
static double share_of_edge(double square, double product) {
  return product <= 0 ? 0 : product >= square ? 1 : product / square;
}

void gp_facet_place_near(const gp_piece *piece, const double *point, double *place) {
  double a[3], b[3], p[3];
  for (int axis = 0; axis < 3; axis++) {
    a[axis] = piece->corners[1][axis] - piece->corners[0][axis];
    b[axis] = piece->corners[2][axis] - piece->corners[0][axis];
    p[axis] = point[axis] - piece->corners[0][axis];
  }
  const double aa = gp_dot3(a, a), ab = gp_dot3(a, b), bb = gp_dot3(b, b);
  const double ap = gp_dot3(a, p), bp = gp_dot3(b, p), determinant = aa * bb - ab * ab;
  const double across = share_of_edge(aa - 2 * ab + bb, bp - ap + aa - ab);
  const double candidates[4][2] = {
      {share_of_edge(aa, ap), 0},
      {0, share_of_edge(bb, bp)},
      {1 - across, across},
      {(bb * ap - ab * bp) / determinant, (aa * bp - ab * ap) / determinant}};
  double least = INFINITY;
  for (int k = 0; k < 4; k++) {
    const double u = candidates[k][0], v = candidates[k][1];
    const double gap = u * (u * aa + 2 * v * ab - 2 * ap) + v * (v * bb - 2 * bp);
    if (k == 0 || (gap < least && (k < 3 || (u > 0 && v > 0 && u + v < 1)))) {
      least = gap;
      place[0] = u;
      place[1] = v;
    }
  }
}

gp_piece gp_facet_part(const gp_piece *piece, const double *a, const double *b, const double *c) {
  gp_piece part = *piece;
  for (int node = 0; node < 6; node++) {
    const double u = gp_lift_places[node][0], v = gp_lift_places[node][1];
    const double place[2] = {a[0] + u * (b[0] - a[0]) + v * (c[0] - a[0]),
                             a[1] + u * (b[1] - a[1]) + v * (c[1] - a[1])};
    const gp_facet_point point = gp_facet_at(piece, place, 0);
    for (int axis = 0; axis < 3; axis++) {
      part.lifts[node][axis] = (float)point.lift[axis];
      if (node < 3) {
        part.corners[node][axis] = point.at[axis];
      }
    }
  }
  return part;
}

double gp_facet_size(const gp_piece *piece) {
  double size = 0;
  for (int k = 0; k < 9; k++) {
    size = fmax(size, fabs(piece->corners[k / 3][k % 3] - piece->corners[(k / 3 + 1) % 3][k % 3]));
  }
  return size;
}
