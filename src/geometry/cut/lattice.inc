// Marching tetrahedra: each of a leaf's eight cubes is six tetrahedra round its diagonal.
// Needs pieces.inc. Defines cut_by_lattice.

enum { BISECTIONS = 16 };

typedef struct lattice {
  const gp_leaf *leaf;
  const double *values;
  bool is_rough;
} lattice;

PORTABLE int stride_of(int axis) {
  return axis == 0 ? 9 : axis == 1 ? 3 : 1;
}

PORTABLE int corner_of_cube(int corner) {
  return (corner >> 2) * 9 + (corner >> 1 & 1) * 3 + (corner & 1);
}

GP_DEVICE static bool is_inside(const lattice *of, int node) {
  return of->values[node] < 0;
}

// On a rough field: how far an edge's crossing is on the way from inside to outside.
PORTABLE float *share_of(const lattice *of, int a, int b) {
  const int step = a < b ? b - a : a - b;
  return &of->leaf->cutter->room->shares[a < b ? a : b][step / 9 * 4 + step / 3 % 3 * 2 + step % 3];
}

GP_DEVICE static vec3 crossing(const lattice *of, int in, int out) {
  const double *values = of->values;
  const double share =
      of->is_rough ? *share_of(of, in, out) : values[in] / (values[in] - values[out]);
  return plus(leaf_node(in), times(share, minus(leaf_node(out), leaf_node(in))));
}

// An edge goes up by one node along some of the axes.
GP_DEVICE static bool is_edge(int low, int high) {
  const vec3 step = minus(leaf_node(high), leaf_node(low));
  return fmin(step.x, fmin(step.y, step.z)) >= 0 && fmax(step.x, fmax(step.y, step.z)) == 0.5;
}

GP_DEVICE static GP_NOINLINE void bisect_edges(const lattice *of) {
  gp_leaf_room *room = of->leaf->cutter->room;
  unsigned char ins[GP_LEAF_MAX_POINTS], outs[GP_LEAF_MAX_POINTS];
  int count = 0;
  for (int low = 0; low < GP_LEAF_NODES; low++) {
    for (int high = low + 1; high < GP_LEAF_NODES; high++) {
      if (is_inside(of, low) != is_inside(of, high) && is_edge(low, high)) {
        ins[count] = (unsigned char)(is_inside(of, low) ? low : high);
        outs[count] = (unsigned char)(low + high - ins[count]);
        *share_of(of, low, high) = 0.5F;
        count++;
      }
    }
  }
  for (int step = 0; step < BISECTIONS && count > 0; step++) {
    for (int i = 0; i < count; i++) {
      room->points[i] = crossing(of, ins[i], outs[i]);
    }
    find_signs(of->leaf, room->points, count, room->values);
    const float move = 0.25F / (float)(1 << step);
    for (int i = 0; i < count; i++) {
      *share_of(of, ins[i], outs[i]) += room->values[i] < 0 ? move : -move;
    }
  }
}

GP_DEVICE static void cut_tetrahedron(const lattice *of, const int corners[4]) {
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
  add_polygon(of->leaf, cut, count, GP_ON_SURFACE, minus(leaf_node(out[0]), leaf_node(in[0])),
              leaf_node(corners[0]).x);
}

GP_DEVICE static void cut_triangle(const lattice *of, const int corners[3], int side,
                                   bool is_outer) {
  vec3 kept[4];
  int count = 0;
  for (int i = 0; i < 3; i++) {
    const int from = corners[i], to = corners[(i + 1) % 3];
    if (is_inside(of, from)) {
      kept[count++] = leaf_node(from);
    }
    if (is_inside(of, from) != is_inside(of, to)) {
      kept[count++] = is_inside(of, from) ? crossing(of, from, to) : crossing(of, to, from);
    }
  }
  add_polygon(of->leaf, kept, count, is_outer ? side : GP_WITHIN_SOLID, side_normal(side),
              side == 1 ? leaf_node(corners[0]).x - 0.5 : NO_BASE);
}

GP_DEVICE static void cut_cube(const lattice *of, int first) {
  int inside = 0;
  for (int corner = 0; corner < 8; corner++) {
    inside += is_inside(of, first + corner_of_cube(corner));
  }
  if (inside == 8) {
    add_box(of->leaf, leaf_node(first), make_vec3(0.5, 0.5, 0.5));
  }
  // Each tetrahedron is a path along the three axes, with a face on a low side and on a high one.
  for (int order = 0; order < 6 && inside % 8 != 0; order++) {
    const int a = order / 2, b = (a + 1 + order % 2) % 3, last = first + corner_of_cube(7);
    const int path[] = {first, first + stride_of(a), first + stride_of(a) + stride_of(b), last};
    cut_tetrahedron(of, path);
    if (gp_component(leaf_node(first), 3 - a - b) == 0) {
      cut_triangle(of, path, 2 * (3 - a - b), true);
    }
    const bool is_outer = gp_component(leaf_node(last), a) == 1;
    if (is_outer || a == 0) {
      cut_triangle(of, path + 1, 2 * a + 1, is_outer);
    }
  }
}

// It goes by the nodes' values. On a rough field it finds crossings by bisection.
GP_DEVICE static GP_NOINLINE void cut_by_lattice(const gp_leaf *leaf, bool is_rough) {
  const lattice of = {leaf, leaf->cutter->room->samples, is_rough};
  if (is_rough) {
    bisect_edges(&of);
  }
  for (int cube = 0; cube < 8; cube++) {
    cut_cube(&of, corner_of_cube(cube));
  }
}
