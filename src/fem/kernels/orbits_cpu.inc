// From a quadratic's coefficients in Bernstein's basis to a tetrahedron's 14 points, and back. The
// rule's symmetry leaves 54 operations of 140. Its orbits are two with a point towards each corner,
// and one towards each edge, in the order of mesh/cell/cubature.c.
// Needs bernstein.inc. Defines ORBIT_POINTS, orbits, find_orbits, to_orbits and from_orbits.

enum { ORBIT_POINTS = 14, QUADRATICS = 10 };

// With the coefficients as a symmetric matrix by corners, what multiplies the sum of them all, and
// the row's sum, the diagonal entry and the entry between the corners that a point leans to.
typedef struct orbits {
  real total[3], row[3], corner[3], edge;
} orbits;

SPECIALIZED int between(int a, int b) {
  return index_of(2, (a == 3) + (b == 3), (a == 2) + (b == 2), (a == 1) + (b == 1));
}

#define EACH_EDGE(a, b)                                                                            \
  UNROLLED for (int b = 1; (b) < 4; (b)++) UNROLLED for (int a = 0; (a) < (b); (a)++)

SPECIALIZED int point_towards(int a, int b) {
  return 8 + b * (b - 1) / 2 + a;
}

// `matrix` has each function's values at the points.
static orbits find_orbits(const real *matrix) {
  orbits found;
  for (int orbit = 0; orbit < 3; orbit++) {
    const real *first = matrix + 4 * orbit;
    const real total = found.total[orbit] = first[ORBIT_POINTS * between(3, 3)];
    found.row[orbit] = first[ORBIT_POINTS * between(0, 3)] - 2 * total;
    found.corner[orbit] = first[ORBIT_POINTS * between(0, 0)] - total - found.row[orbit];
  }
  found.edge = matrix[ORBIT_POINTS * between(0, 1) + 8] - 2 * (found.total[2] + found.row[2]);
  return found;
}

SPECIALIZED void to_orbits(const orbits *by, const value *restrict in, value *restrict out) {
  value rows[4], halves[4];
  UNROLLED
  for (int a = 0; a < 4; a++) {
    rows[a] = (in[between(a, 0)] + in[between(a, 1)]) + (in[between(a, 2)] + in[between(a, 3)]);
  }
  const value total = (rows[0] + rows[1]) + (rows[2] + rows[3]);
  UNROLLED
  for (int orbit = 0; orbit < 3; orbit++) {
    const value base = (orbit < 2 ? by->total[orbit] : by->total[orbit] / 2) * total;
    UNROLLED
    for (int a = 0; a < 4; a++) {
      (orbit < 2 ? out + 4 * orbit : halves)[a] =
          base + by->row[orbit] * rows[a] + by->corner[orbit] * in[between(a, a)];
    }
  }
  EACH_EDGE(a, b) {
    out[point_towards(a, b)] = halves[a] + halves[b] + by->edge * in[between(a, b)];
  }
}

SPECIALIZED void from_orbits(const orbits *by, const value *restrict in, value *restrict out) {
  value halves[4] = {-splat(0), -splat(0), -splat(0), -splat(0)}, rows[4], total = -splat(0);
  EACH_EDGE(a, b) {
    halves[a] += in[point_towards(a, b)];
    halves[b] += in[point_towards(a, b)];
  }
  UNROLLED
  for (int orbit = 0; orbit < 3; orbit++) {
    const value *own = orbit < 2 ? in + 4 * orbit : halves;
    total += (orbit < 2 ? by->total[orbit] : by->total[orbit] / 2) *
             ((own[0] + own[1]) + (own[2] + own[3]));
  }
  UNROLLED
  for (int a = 0; a < 4; a++) {
    rows[a] = total + by->row[0] * in[a] + by->row[1] * in[4 + a] + by->row[2] * halves[a];
    out[between(a, a)] =
        rows[a] + by->corner[0] * in[a] + by->corner[1] * in[4 + a] + by->corner[2] * halves[a];
  }
  EACH_EDGE(a, b) {
    out[between(a, b)] = rows[a] + rows[b] + by->edge * in[point_towards(a, b)];
  }
}
