// An operator on one batch of affine simplices, with sizes that are known when it is compiled.
// Needs point_physics.inc. Defines apply_bernstein.
//
// In Bernstein's basis a derivative is a difference of coefficients, and the mass matrix is a few
// sparse sums (Kirby, Numer. Math. 117, 2011). The change to that basis is sparse too: a
// coefficient depends only on the nodes of the edge or face that it lies in. So an order-3
// tetrahedron takes about 500 operations, where dense matrices take 1,800.

enum { MAX_COEFFICIENTS = 35, MAX_DERIVED = 20 }; // At GP_MAX_BERNSTEIN_ORDER, and one below.

// Over the lattice of a degree.
#if LANES == 1 // AMD's compiler unrolls nested loops slowly, or not at all.
#define EACH_INDEX(i, j, k, dim, degree)                                                           \
  UNROLLED for (int i##_at = 0, i = 0, j = 0, k = 0; i##_at < simplex_size(dim, degree);           \
                i##_at++, next_index(degree, &(i), &(j), &(k)))

SPECIALIZED void next_index(int degree, int *i, int *j, int *k) {
  const int ends_row = *i + *j + *k == degree, ends_plane = *j + *k == degree;
  *i = ends_row ? 0 : *i + 1;
  *j = ends_plane ? 0 : *j + ends_row;
  *k += ends_plane;
}
#else
#define EACH_INDEX(i, j, k, dim, degree)                                                           \
  UNROLLED for (int k = 0; k <= ((dim)-2) * (degree); k++)                                         \
      UNROLLED for (int j = 0; j <= (degree)-k; j++)                                               \
          UNROLLED for (int i = 0; i <= (degree)-k - j; i++)
#endif

SPECIALIZED int simplex_size(int dim, int degree) {
  return (degree + 1) * (degree + 2) / 2 * (dim == 3 ? degree + 3 : 3) / 3;
}

SPECIALIZED int index_of(int degree, int i, int j, int k) {
  return simplex_size(3, degree) - simplex_size(3, degree - k) + simplex_size(2, degree - k) -
         simplex_size(2, degree - k - j) + i;
}

// A bit for each corner of the entity that a node lies in.
SPECIALIZED int support_of(int degree, int i, int j, int k) {
  return (i + j + k < degree) | (i > 0) << 1 | (j > 0) << 2 | (k > 0) << 3;
}

// From the nodes to the coefficients, or the transpose. `matrix` is column by column.
SPECIALIZED void change_basis(int dim, int order, int transposed, const real *matrix,
                              const value *in, value *out) {
  const int size = simplex_size(dim, order);
  EACH_INDEX(i, j, k, dim, order) {
    const int to = index_of(order, i, j, k), own = support_of(order, i, j, k);
    value sum = (own & (own - 1)) == 0 ? in[to] : matrix[to * size + to] * in[to];
    EACH_INDEX(a, b, c, dim, order) {
      const int from = index_of(order, a, b, c), other = support_of(order, a, b, c);
      if (from != to && (own | other) == (transposed ? other : own)) {
        sum += matrix[transposed ? to * size + from : from * size + to] * in[from];
      }
    }
    out[to] = sum;
  }
}

SPECIALIZED real factorial(int n) {
  return (real)(n < 2 ? 1 : n == 2 ? 2 : n == 3 ? 6 : 24);
}

// The reference cell's mass matrix is this times the one of multiply_by_mass.
SPECIALIZED real mass_scale(int dim, int degree) {
  double divisor = 1;
  UNROLLED
  for (int n = 2; n <= 2 * degree + dim; n++) {
    divisor *= n;
  }
  return (real)(factorial(degree) * factorial(degree) / divisor);
}

// That matrix is (a + b)! / (a! b!) for multi-indices a and b, which Vandermonde's identity turns
// into a sum over the lower degrees. So sums go down through those, and come up again.
SPECIALIZED void multiply_by_mass(int dim, int degree, value *coefficients) {
  value lower[GP_MAX_BERNSTEIN_ORDER][MAX_DERIVED];
  UNROLLED
  for (int n = degree - 1; n >= 0; n--) {
    const value *above = n + 1 == degree ? coefficients : lower[n + 1];
    EACH_INDEX(i, j, k, dim, n) {
      value sum = (real)(n - i - j - k + 1) * above[index_of(n + 1, i, j, k)];
      sum += (real)(i + 1) * above[index_of(n + 1, i + 1, j, k)];
      sum += (real)(j + 1) * above[index_of(n + 1, i, j + 1, k)];
      lower[n][index_of(n, i, j, k)] =
          dim == 3 ? sum + (real)(k + 1) * above[index_of(n + 1, i, j, k + 1)] : sum;
    }
  }
  UNROLLED
  for (int n = 0; n <= degree; n++) {
    value *level = n == degree ? coefficients : lower[n];
    EACH_INDEX(i, j, k, dim, n) {
      const int counts[4] = {n - i - j - k, i, j, k};
      value sum = 1 / (factorial(degree - n) * factorial(degree - n)) * level[index_of(n, i, j, k)];
      UNROLLED
      for (int corner = 0; corner <= dim; corner++) {
        if (counts[corner] > 0) {
          sum += (real)counts[corner] *
                 lower[n - 1]
                      [index_of(n - 1, i - (corner == 1), j - (corner == 2), k - (corner == 3))];
        }
      }
      level[index_of(n, i, j, k)] = sum;
    }
  }
}

// But for a factor of the order.
SPECIALIZED void differentiate(int dim, int order, const value *coefficients,
                               value derivatives[3][MAX_DERIVED]) {
  EACH_INDEX(i, j, k, dim, order - 1) {
    UNROLLED
    for (int axis = 0; axis < dim; axis++) {
      derivatives[axis][index_of(order - 1, i, j, k)] =
          coefficients[index_of(order, i + (axis == 0), j + (axis == 1), k + (axis == 2))] -
          coefficients[index_of(order, i, j, k)];
    }
  }
}

// Adds one flux's integrals against each function's derivative. It is given by its coefficients, or
// else by its integrals against their functions.
SPECIALIZED void integrate_flux(int dim, int order, int axis, int has_coefficients,
                                const value *flux, value *sums) {
  value integrals[MAX_DERIVED];
  EACH_INDEX(i, j, k, dim, order - 1) {
    integrals[index_of(order - 1, i, j, k)] = flux[index_of(order - 1, i, j, k)];
  }
  if (has_coefficients) {
    multiply_by_mass(dim, order - 1, integrals);
  }
  EACH_INDEX(i, j, k, dim, order - 1) {
    const value integral = integrals[index_of(order - 1, i, j, k)];
    sums[index_of(order, i + (axis == 0), j + (axis == 1), k + (axis == 2))] += integral;
    sums[index_of(order, i, j, k)] -= integral;
  }
}

// Leaves the derivatives of one component and, if the form has a mass, that term in the slots.
SPECIALIZED void begin_component(int dim, int order, const real *matrix, const value *mass,
                                 value *slots, value derivatives[3][MAX_DERIVED]) {
  value coefficients[MAX_COEFFICIENTS];
  change_basis(dim, order, 0, matrix, slots, coefficients);
  differentiate(dim, order, coefficients, derivatives);
  if (mass != 0) {
    multiply_by_mass(dim, order, coefficients);
    EACH_INDEX(i, j, k, dim, order) {
      const int at = index_of(order, i, j, k);
      slots[at] = mass_scale(dim, order) * *mass * coefficients[at];
    }
  }
}

SPECIALIZED void end_component(int dim, int order, const real *matrix, int has_mass,
                               int has_stiffness, value fluxes[3][MAX_DERIVED], value *slots) {
  value sums[MAX_COEFFICIENTS];
  EACH_INDEX(i, j, k, dim, order) {
    sums[index_of(order, i, j, k)] = has_mass ? slots[index_of(order, i, j, k)] : -splat(0);
  }
  if (has_stiffness) {
    UNROLLED
    for (int axis = 0; axis < dim; axis++) {
      integrate_flux(dim, order, axis, 1, fluxes[axis], sums);
    }
  }
  change_basis(dim, order, 1, matrix, sums, slots);
}

// What differentiate and integrate_flux leave out.
SPECIALIZED real flux_scale(int dim, int order) {
  return (real)(order * order) * mass_scale(dim, order - 1);
}

SPECIALIZED void find_fluxes(int dim, int order, const gp_apply_args *args, const value *factors,
                             value derivatives[3][3][MAX_DERIVED]) {
  const real scale = flux_scale(dim, order);
  value at[3][3];
  if (args->layout.stiffness == GP_ELASTICITY) {
    for (int term = 0; term < simplex_size(dim, order - 1); term++) {
      UNROLLED
      for (int i = 0; i < dim * dim; i++) {
        at[i / dim][i % dim] = derivatives[i / dim][i % dim][term];
      }
      strain_point(dim, factors, 1, scale, at);
      UNROLLED
      for (int i = 0; i < dim * dim; i++) {
        derivatives[i / dim][i % dim][term] = at[i / dim][i % dim];
      }
    }
    return;
  }
  value scaled[6];
  UNROLLED
  for (int i = 0; i < dim * (dim + 1) / 2; i++) {
    scaled[i] = scale * factors[i];
  }
  for (int component = 0; component < args->table.components; component++) {
    for (int term = 0; term < simplex_size(dim, order - 1); term++) {
      UNROLLED
      for (int axis = 0; axis < dim; axis++) {
        at[0][axis] = derivatives[component][axis][term];
      }
      diffuse_point(dim, scaled, 1, 1, at[0]);
      UNROLLED
      for (int axis = 0; axis < dim; axis++) {
        derivatives[component][axis][term] = at[0][axis];
      }
    }
  }
}

// Replaces the slots.
SPECIALIZED void apply_bernstein(int dim, int order, const gp_apply_args *args,
                                 const value *factors, value *slots) {
  const int size = simplex_size(dim, order), components = args->table.components;
  const int has_stiffness = args->layout.stiffness != GP_NO_STIFFNESS;
  const value *mass = args->layout.mass_factor >= 0 ? factors + args->layout.mass_factor : 0;
  const real *matrix = (const real *)args->dense;
  value derivatives[GP_MAX_COMPONENTS][3][MAX_DERIVED];
  for (int component = 0; component < components; component++) {
    begin_component(dim, order, matrix, mass, slots + component * size, derivatives[component]);
  }
  if (has_stiffness) {
    find_fluxes(dim, order, args, factors, derivatives);
  }
  for (int component = 0; component < components; component++) {
    end_component(dim, order, matrix, mass != 0, has_stiffness, derivatives[component],
                  slots + component * size);
  }
}
