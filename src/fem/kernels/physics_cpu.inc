// Turns derivatives into fluxes at the points of a plane group.
// Needs plane_group_cpu.inc and point_physics.inc. Defines choose_physics.

typedef void physics_function(const plane_group *group, int components);

SPECIALIZED void diffuse(int dim, bool is_affine, const plane_group *group, int component) {
  value *restrict dx = group->derivatives[component][0];
  value *restrict dy = group->derivatives[component][1];
  value *restrict dz = group->derivatives[component][2];
  const value *restrict g = group->point_factors;
  const int stride = is_affine ? 0 : group->point_stride;
  for (int point = 0, count = group->point_count; point < count; point++, g += stride) {
    value gradient[3] = {dx[point], dy[point], dim == 3 ? dz[point] : splat(0)};
    diffuse_point(dim, g, 1, is_affine ? group->weights[point] : 1, gradient);
    dx[point] = gradient[0];
    dy[point] = gradient[1];
    if (dim == 3) {
      dz[point] = gradient[2];
    }
  }
}

SPECIALIZED void strain(int dim, const plane_group *group) {
  for (int point = 0; point < group->point_count; point++) {
    if (group->point_stride > 0) {
      request_factors(group->wanted);
    }
    value derivatives[3][3];
    UNROLLED
    for (int i = 0; i < dim * dim; i++) {
      derivatives[i / dim][i % dim] = group->derivatives[i / dim][i % dim][point];
    }
    strain_point(dim, group->point_factors + point * group->point_stride, 1,
                 group->point_stride == 0 ? group->weights[point] : 1, derivatives);
    UNROLLED
    for (int i = 0; i < dim * dim; i++) {
      group->derivatives[i / dim][i % dim][point] = derivatives[i / dim][i % dim];
    }
  }
}

SPECIALIZED void diffuse_components(int dim, const plane_group *group, int components) {
  for (int component = 0; component < components; component++) {
    if (group->point_stride == 0) {
      diffuse(dim, true, group, component);
    } else {
      diffuse(dim, false, group, component);
    }
  }
}

static void diffuse_2d(const plane_group *group, int components) {
  diffuse_components(2, group, components);
}

static void diffuse_3d(const plane_group *group, int components) {
  diffuse_components(3, group, components);
}

static void strain_components(const plane_group *group, int components) {
  if (components == 2) {
    strain(2, group);
  } else {
    strain(3, group);
  }
}

static physics_function *choose_physics(int dim, const gp_factor_layout *layout) {
  if (layout->stiffness == GP_ELASTICITY) {
    return strain_components;
  }
  return dim == 2 ? diffuse_2d : diffuse_3d;
}
