// The steps for one size.
// Needs SIZE, the nodes and the points along an axis, which it undefines. Defines steps_<n>_<q>.

static void SIZED(planes_to_points)(sweep_state *state, int planes, value *nodes, value *points) {
  planes_to_points((cell_size){SIZE}, state, planes, nodes, points);
}

static void SIZED(planes_from_points)(sweep_state *state, int planes, value *points, value *nodes) {
  planes_from_points((cell_size){SIZE}, state, planes, points, nodes);
}

static void SIZED(weigh_columns)(sweep_state *state, gp_factor_form form, const value *factors,
                                 const real *weights, value *values) {
  const cell_size size = {SIZE};
  if (form == GP_FACTORS_DETERMINANT) {
    weigh_columns(size, GP_FACTORS_DETERMINANT, state, factors, weights, values);
  } else if (form == GP_FACTORS_OF_CELLS) {
    weigh_columns(size, GP_FACTORS_OF_CELLS, state, factors, weights, values);
  } else {
    weigh_columns(size, GP_FACTORS_AT_POINTS, state, factors, weights, values);
  }
}

static void SIZED(differentiate_columns)(sweep_state *state, value *values, value *dz) {
  differentiate_columns((cell_size){SIZE}, state, values, dz);
}

static void SIZED(integrate_columns)(sweep_state *state, value *dz, value *values) {
  integrate_columns((cell_size){SIZE}, state, dz, values);
}

static void SIZED(differentiate_planes)(sweep_state *state, int points, value *values, value *dx,
                                        value *dy) {
  const cell_size size = {SIZE};
  for (int at = 0; at < points; at += size.q * size.q) {
    take_turn(size, state);
    differentiate_plane(size, state, (line_scales){0}, values + at, dx + at, dy + at);
  }
}

static void SIZED(integrate_planes)(sweep_state *state, int points, value *dx, value *dy,
                                    value *values, bool keeps_values) {
  const cell_size size = {SIZE};
  for (int at = 0; at < points; at += size.q * size.q) {
    take_turn(size, state);
    integrate_plane(size, state, (line_scales){0}, dx + at, dy + at, values + at, keeps_values);
  }
}

static void SIZED(diffuse_trilinear)(sweep_state *state, const trilinear_batch *batch) {
  diffuse_trilinear((cell_size){SIZE}, state, *batch);
}

static const sized_steps SIZED(steps) = {
    ON_SIZE(INTERPOLATES) ? SIZED(planes_to_points) : NULL,
    ON_SIZE(INTERPOLATES) ? SIZED(planes_from_points) : NULL,
    ON_SIZE(INTERPOLATES) ? SIZED(weigh_columns) : NULL,
    SIZED(differentiate_columns),
    SIZED(integrate_columns),
    SIZED(differentiate_planes),
    SIZED(integrate_planes),
    ON_SIZE(MAY_BE_TRILINEAR) ? SIZED(diffuse_trilinear) : NULL,
};

#undef SIZE
