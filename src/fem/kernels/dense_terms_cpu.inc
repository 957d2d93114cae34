// Between a batch's slots and the terms at its points, for cells that aren't tensor products.
// On simplices derivatives are taken in Bernstein's basis, which halves the dense products.
// Needs dense_columns_cpu.inc and orbits_cpu.inc. Defines dense_side, describe_side, dense_to_terms
// and dense_to_slots.

SPECIALIZED void to_derivatives(int dim, int order, const real *matrix, const value *slots,
                                value *restrict out) {
  value coefficients[MAX_COEFFICIENTS], derivatives[3][MAX_DERIVED];
  change_basis(dim, order, 0, matrix, slots, coefficients);
  differentiate(dim, order, coefficients, derivatives);
  const int size = simplex_size(dim, order - 1);
  UNROLLED
  for (int axis = 0; axis < dim; axis++) {
    EACH_INDEX(i, j, k, dim, order - 1) {
      out[axis * size + index_of(order - 1, i, j, k)] =
          derivatives[axis][index_of(order - 1, i, j, k)];
    }
  }
}

// `fluxes` are coefficients if `has_coefficients`, and otherwise integrals against their functions.
SPECIALIZED void from_fluxes(int dim, int order, bool has_coefficients, const real *matrix,
                             const value *fluxes, value *restrict slots) {
  value sums[MAX_COEFFICIENTS];
  EACH_INDEX(i, j, k, dim, order) {
    sums[index_of(order, i, j, k)] = -splat(0);
  }
  UNROLLED
  for (int axis = 0; axis < dim; axis++) {
    integrate_flux(dim, order, axis, has_coefficients, fluxes + axis * simplex_size(dim, order - 1),
                   sums);
  }
  change_basis(dim, order, 1, matrix, sums, slots);
}

typedef void bernstein_step(const real *matrix, const value *in, value *out);

typedef struct bernstein_steps {
  bernstein_step *to_derivatives, *from_integrals, *from_coefficients;
} bernstein_steps;

#define DEFINE_STEPS(dim, order)                                                                   \
  static void to_derivatives_##dim##order(const real *matrix, const value *in, value *out) {       \
    to_derivatives(dim, order, matrix, in, out);                                                   \
  }                                                                                                \
  static void from_integrals_##dim##order(const real *matrix, const value *in, value *out) {       \
    from_fluxes(dim, order, false, matrix, in, out);                                               \
  }                                                                                                \
  static void from_coefficients_##dim##order(const real *matrix, const value *in, value *out) {    \
    from_fluxes(dim, order, true, matrix, in, out);                                                \
  }
#define STEPS(sizes)                                                                               \
  { to_derivatives_##sizes, from_integrals_##sizes, from_coefficients_##sizes }

// clang-format off
DEFINE_STEPS(2, 2) DEFINE_STEPS(2, 3) DEFINE_STEPS(2, 4)
DEFINE_STEPS(3, 2) DEFINE_STEPS(3, 3) DEFINE_STEPS(3, 4)

static const bernstein_steps steps_by_size[2][GP_MAX_BERNSTEIN_ORDER - 1] = {
    {STEPS(22), STEPS(23), STEPS(24)}, {STEPS(32), STEPS(33), STEPS(34)}};
// clang-format on

// The trial or the test function.
typedef struct dense_side {
  const bernstein_steps *steps; // Or NULL.
  const real *matrix, *of_derivatives, *of_values;
  int dim, components, nodes, derived, points, rows;
  bool has_value, takes_coefficients, has_orbits;
  orbits orbits;
} dense_side;

static dense_side describe_side(const gp_linear_args *args, bool is_test) {
  const gp_cell_table *table = is_test ? &args->table : &args->source;
  const gp_terms terms = is_test ? args->tape.test : args->tape.trial;
  const int dim = table->dim, order = args->bernstein_orders[is_test], nodes = table->cell_nodes;
  const int derived = simplex_size(dim, order - 1);
  const int points = args->takes_coefficients ? derived : args->rules[0]->point_count;
  dense_side side = {.matrix = args->matrices[is_test],
                     .dim = dim,
                     .components = table->components,
                     .nodes = nodes,
                     .derived = derived,
                     .points = points,
                     .rows = gp_term_count(dim, terms) * points,
                     .has_value = terms.has_value,
                     .takes_coefficients = args->takes_coefficients};
  if (order > 0) {
    side.steps = &steps_by_size[dim - 2][order - 2];
    side.of_derivatives = side.matrix + 2 * nodes * nodes + is_test * points * derived;
    side.of_values =
        side.matrix + 2 * (nodes * nodes + points * derived) + is_test * points * nodes;
  }
  side.has_orbits = dim == 3 && order == 3 && points == ORBIT_POINTS;
  if (side.has_orbits) {
    side.orbits = find_orbits(side.matrix + 2 * nodes * nodes);
  }
  return side;
}

// Between the derivatives' coefficients and their values at the points.
SPECIALIZED void multiply_derivatives(const dense_side *side, bool is_back, const value *in,
                                      value *out, stream *ahead) {
  enum { LINES_FOR_AXIS = 5 * GP_VECTOR_BYTES / 32 }; // Enough for 12 factors at a point.
  const int inputs = is_back ? side->points : side->derived;
  if (!side->has_orbits) {
    multiply_columns(side->dim, side->of_derivatives, inputs, side->points + side->derived - inputs,
                     in, out, ahead);
    return;
  }
  for (int axis = 0; axis < 3; axis++) {
    request_lines(ahead, LINES_FOR_AXIS);
    if (is_back) {
      from_orbits(&side->orbits, in + axis * ORBIT_POINTS, out + axis * QUADRATICS);
    } else {
      to_orbits(&side->orbits, in + axis * QUADRATICS, out + axis * ORBIT_POINTS);
    }
  }
}

SPECIALIZED void dense_to_terms(const dense_side *side, const value *slots, value *terms,
                                stream *ahead) {
  if (side->steps == NULL) {
    multiply_columns(side->components, side->matrix, side->nodes, side->rows, slots, terms, ahead);
    return;
  }
  for (int k = 0; k < side->components; k++, slots += side->nodes, terms += side->rows) {
    if (side->takes_coefficients) {
      side->steps->to_derivatives(side->matrix, slots, terms);
      continue;
    }
    value derivatives[3 * MAX_DERIVED];
    side->steps->to_derivatives(side->matrix, slots, derivatives);
    multiply_derivatives(side, false, derivatives, terms, ahead);
    if (side->has_value) {
      multiply_columns(1, side->of_values, side->nodes, side->points, slots,
                       terms + side->dim * side->points, ahead);
    }
  }
}

SPECIALIZED void dense_to_slots(const dense_side *side, const value *terms, value *slots,
                                stream *ahead) {
  if (side->steps == NULL) {
    multiply_columns(side->components, side->matrix + side->rows * side->nodes, side->rows,
                     side->nodes, terms, slots, ahead);
    return;
  }
  for (int k = 0; k < side->components; k++, slots += side->nodes, terms += side->rows) {
    if (side->takes_coefficients) {
      side->steps->from_coefficients(side->matrix, terms, slots);
      continue;
    }
    value integrals[3 * MAX_DERIVED];
    multiply_derivatives(side, true, terms, integrals, ahead);
    side->steps->from_integrals(side->matrix, integrals, slots);
    if (side->has_value) {
      multiply_columns(1, side->of_values, side->points, side->nodes,
                       terms + side->dim * side->points, integrals, ahead);
      EACH(node, side->nodes) {
        slots[node] += integrals[node];
      }
    }
  }
}
