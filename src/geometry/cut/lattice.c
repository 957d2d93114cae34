// Marching tetrahedra: each of a leaf's eight cubes is six tetrahedra round its diagonal.
#include "geometry/cut/leaf.h"

enum { BISECTIONS = 16 };

static const int strides[3] = {9, 3, 1};

typedef struct lattice {
  const gp_leaf *leaf;
  const double *values;
  vec3 nodes[GP_LEAF_NODES];
  bool is_rough;
  double shares[GP_LEAF_NODES][GP_LEAF_NODES]; // If rough: of the way from inside to outside.
} lattice;

static bool is_inside(const lattice *of, int node) {
  return of->values[node] < 0;
}

static vec3 between(const lattice *of, int from, int to, double share) {
  return plus(of->nodes[from], times(share, minus(of->nodes[to], of->nodes[from])));
}

static vec3 crossing(const lattice *of, int in, int out) {
  const double *values = of->values;
  return between(of, in, out,
                 of->is_rough ? of->shares[in][out] : values[in] / (values[in] - values[out]));
}

// An edge goes up by one node along some of the axes.
static bool is_edge(const lattice *of, int low, int high) {
  const vec3 step = minus(of->nodes[high], of->nodes[low]);
  return fmin(step.x, fmin(step.y, step.z)) >= 0 && fmax(step.x, fmax(step.y, step.z)) == 0.5;
}

static void bisect_edges(lattice *of) {
  int ins[GP_LEAF_MAX_POINTS], outs[GP_LEAF_MAX_POINTS], count = 0;
  for (int low = 0; low < GP_LEAF_NODES; low++) {
    for (int high = low + 1; high < GP_LEAF_NODES; high++) {
      if (is_inside(of, low) != is_inside(of, high) && is_edge(of, low, high)) {
        ins[count] = is_inside(of, low) ? low : high;
        outs[count] = low + high - ins[count];
        of->shares[ins[count]][outs[count]] = 0.5;
        count++;
      }
    }
  }
  for (int step = 0; step < BISECTIONS && count > 0; step++) {
    vec3 points[GP_LEAF_MAX_POINTS];
    double values[GP_LEAF_MAX_POINTS];
    for (int i = 0; i < count; i++) {
      points[i] = crossing(of, ins[i], outs[i]);
    }
    gp_leaf_values(of->leaf, points, count, values);
    const double move = ldexp(0.25, -step);
    for (int i = 0; i < count; i++) {
      of->shares[ins[i]][outs[i]] += values[i] < 0 ? move : -move;
    }
  }
}

static void cut_tetrahedron(const lattice *of, const int corners[4]) {
  int in[4], out[4], ins = 0, outs = 0;
  for (int i = 0; i < 4; i++) {
    *(is_inside(of, corners[i]) ? &in[ins++] : &out[outs++]) = corners[i];
  }
  if (ins == 0 || outs == 0) {
    return;
  }
  vec3 cut[4];
  const int count = ins == 2 ? 4 : 3;
  for (int i = 0; i < count; i++) {
    cut[i] = ins == 2 ? crossing(of, in[i / 2], out[(i + 1) / 2 % 2])
                      : crossing(of, in[i % ins], out[i % outs]);
  }
  gp_leaf_add_polygon(of->leaf, cut, count, GP_ON_SURFACE,
                      minus(of->nodes[out[0]], of->nodes[in[0]]), of->nodes[corners[0]].x);
}

static void cut_triangle(const lattice *of, const int corners[3], int side, bool is_outer) {
  vec3 kept[4];
  int count = 0;
  for (int i = 0; i < 3; i++) {
    const int from = corners[i], to = corners[(i + 1) % 3];
    if (is_inside(of, from)) {
      kept[count++] = of->nodes[from];
    }
    if (is_inside(of, from) != is_inside(of, to)) {
      kept[count++] = is_inside(of, from) ? crossing(of, from, to) : crossing(of, to, from);
    }
  }
  gp_leaf_add_polygon(of->leaf, kept, count, is_outer ? side : GP_WITHIN_SOLID,
                      gp_side_normal(side), side == 1 ? of->nodes[corners[0]].x - 0.5 : NAN);
}

static int corner_of_cube(int corner) {
  return (corner >> 2) * strides[0] + (corner >> 1 & 1) * strides[1] + (corner & 1);
}

static void cut_cube(const lattice *of, int first) {
  int inside = 0;
  for (int corner = 0; corner < 8; corner++) {
    inside += is_inside(of, first + corner_of_cube(corner));
  }
  if (inside == 8) {
    gp_leaf_add_box(of->leaf, of->nodes[first], make_vec3(0.5, 0.5, 0.5));
  }
  // Each tetrahedron is a path along the three axes, with a face on a low side and on a high one.
  for (int order = 0; order < 6 && inside % 8 != 0; order++) {
    const int a = order / 2, b = (a + 1 + order % 2) % 3, last = first + corner_of_cube(7);
    const int path[] = {first, first + strides[a], first + strides[a] + strides[b], last};
    cut_tetrahedron(of, path);
    if (gp_component(of->nodes[first], 3 - a - b) == 0) {
      cut_triangle(of, path, 2 * (3 - a - b), true);
    }
    const bool is_outer = gp_component(of->nodes[last], a) == 1;
    if (is_outer || a == 0) {
      cut_triangle(of, path + 1, 2 * a + 1, is_outer);
    }
  }
}

void gp_cut_by_lattice(const gp_leaf *leaf, const double *values, bool is_rough) {
  lattice of; // Only the shares that are read get set.
  of.leaf = leaf;
  of.values = values;
  of.is_rough = is_rough;
  for (int node = 0; node < GP_LEAF_NODES; node++) {
    of.nodes[node] = gp_leaf_node(node);
  }
  if (is_rough) {
    bisect_edges(&of);
  }
  for (int cube = 0; cube < 8; cube++) {
    cut_cube(&of, corner_of_cube(cube));
  }
}
