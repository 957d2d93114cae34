#include "mesh/cut/piece.h"

#include <math.h>

const double gp_lift_places[6][2] = {{0, 0}, {1, 0}, {0, 1}, {0.5, 0}, {0.5, 0.5}, {0, 0.5}};
const int gp_facet_quarters[4][3] = {{0, 3, 5}, {3, 1, 4}, {5, 4, 2}, {3, 4, 5}};

gp_facet_point gp_facet_at(const gp_piece *piece, const double *place, double share) {
  const double u = place[0], v = place[1];
  gp_facet_point point;
  double along_u[3], along_v[3];
#pragma GCC unroll 3
  for (int axis = 0; axis < 3; axis++) {
    const double origin = piece->corners[0][axis];
    along_u[axis] = piece->corners[1][axis] - origin;
    along_v[axis] = piece->corners[2][axis] - origin;
    point.at[axis] = origin + u * along_u[axis] + v * along_v[axis];
    point.lift[axis] = 0;
  }
  if (piece->is_curved) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
      // A linear part, and a bulge on each edge.
      const double first = piece->lifts[0][axis], second = piece->lifts[1][axis];
      const double third = piece->lifts[2][axis], w = 1 - u - v;
      const double wu = 4.0 * piece->lifts[3][axis] - 2 * (first + second);
      const double uv = 4.0 * piece->lifts[4][axis] - 2 * (second + third);
      const double vw = 4.0 * piece->lifts[5][axis] - 2 * (third + first);
      point.lift[axis] = w * (first + u * wu) + u * (second + v * uv) + v * (third + w * vw);
      point.at[axis] += share * point.lift[axis];
      along_u[axis] += share * (second - first + (w - u) * wu + v * (uv - vw));
      along_v[axis] += share * (third - first + (w - v) * vw + u * (uv - wu));
    }
  }
  gp_cross3(along_u, along_v, point.normal);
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
#pragma GCC unroll 9
  for (int k = 0; k < 9; k++) {
    const double step = fabs(piece->corners[k / 3][k % 3] - piece->corners[(k / 3 + 1) % 3][k % 3]);
    size = step > size ? step : size;
  }
  return size;
}
