// Turns derivatives into fluxes at the points of a slab: a few planes of a batch.

typedef struct slab {
  int axis_points, first_plane, planes;
  int point_count;
  const value *factors;       // The batch's,
  const value *point_factors; // and those of the slab's first point.
  int point_stride;
  const real *weights;                      // The points' quadrature weights.
  const value *places;                      // Of the points along an axis.
  value *derivatives[GP_MAX_COMPONENTS][3]; // By component and axis.
  struct cell_tables *tables;               // Kept from slab to slab.
  requests *wanted;
} slab;

typedef void physics_function(const slab *slab, int components);

SPECIALIZED void diffuse(int dim, bool is_affine, const slab *slab, int component) {
  value *restrict dx = slab->derivatives[component][0];
  value *restrict dy = slab->derivatives[component][1];
  value *restrict dz = slab->derivatives[component][2];
  const value *restrict g = slab->point_factors;
  const int stride = is_affine ? 0 : slab->point_stride;
  for (int point = 0, count = slab->point_count; point < count; point++, g += stride) {
    const real weight = is_affine ? slab->weights[point] : 1;
    const value x = weight * dx[point];
    const value y = weight * dy[point];
    if (dim == 2) {
      dx[point] = g[0] * x + g[2] * y;
      dy[point] = g[2] * x + g[1] * y;
    } else {
      const value z = weight * dz[point];
      dx[point] = g[0] * x + g[2] * y + g[4] * z;
      dy[point] = g[2] * x + g[1] * y + g[5] * z;
      dz[point] = g[4] * x + g[5] * y + g[3] * z;
    }
  }
}

SPECIALIZED void strain_point(int dim, const slab *slab, int point, const value *fields,
                              real weight) {
  value gradient[3][3];
  value divergence = splat(0);
  UNROLLED
  for (int i = 0; i < dim; i++) {
    UNROLLED
    for (int j = 0; j < dim; j++) {
      gradient[i][j] = slab->derivatives[i][0][point] * fields[j];
      UNROLLED
      for (int a = 1; a < dim; a++) {
        gradient[i][j] += slab->derivatives[i][a][point] * fields[a * dim + j];
      }
    }
    divergence += gradient[i][i];
  }
  const value direct = weight * fields[dim * dim];
  const value mu = weight * fields[dim * dim + 1];
  const value pressure = weight * fields[dim * dim + 2] * divergence;
  UNROLLED
  for (int i = 0; i < dim; i++) {
    value stress[3];
    UNROLLED
    for (int j = 0; j < dim; j++) {
      stress[j] = direct * gradient[i][j] + mu * gradient[j][i];
    }
    stress[i] += pressure;
    UNROLLED
    for (int a = 0; a < dim; a++) {
      slab->derivatives[i][a][point] = row_product(dim, fields + a * dim, stress);
    }
  }
}

SPECIALIZED void strain(int dim, const slab *slab) {
  for (int point = 0; point < slab->point_count; point++) {
    const real weight = slab->point_stride == 0 ? slab->weights[point] : 1;
    strain_point(dim, slab, point, slab->point_factors + point * slab->point_stride, weight);
  }
}

#include "fem/kernels/trilinear_cpu.inc"

SPECIALIZED void diffuse_components(int dim, const slab *slab, int components) {
  for (int component = 0; component < components; component++) {
    if (slab->point_stride == 0) {
      diffuse(dim, true, slab, component);
    } else {
      diffuse(dim, false, slab, component);
    }
  }
}

static void diffuse_2d(const slab *slab, int components) {
  diffuse_components(2, slab, components);
}

static void diffuse_3d(const slab *slab, int components) {
  diffuse_components(3, slab, components);
}

static void strain_components(const slab *slab, int components) {
  if (components == 2) {
    strain(2, slab);
  } else {
    strain(3, slab);
  }
}

static physics_function *choose_physics(int dim, const gp_factor_layout *layout) {
  if (layout->stiffness == GP_ELASTICITY) {
    return strain_components;
  }
  if (layout->form == GP_FACTORS_TRILINEAR) {
    return diffuse_trilinear;
  }
  return dim == 2 ? diffuse_2d : diffuse_3d;
}

// Multiplies values by the mass factors, which start at `mass`.
static void weigh(const value *mass, int point_stride, const real *weights, int count,
                  value *restrict values) {
  if (point_stride == 0) {
    for (int point = 0; point < count; point++) {
      values[point] *= weights[point] * *mass;
    }
  } else {
    for (int point = 0; point < count; point++) {
      values[point] *= mass[point * point_stride];
    }
  }
}
