// Sums products of Legendre's polynomials over a batch of points, a vector of them at a time.
#include "mesh/cut/moment_batch.h"
#include "portable/vector.h"

enum { MOST = GP_MAX_AXIS_POINTS, VECTORS = GP_MOMENT_BATCH / GP_LANES_F64 };

// On [0, 1].
GP_SPECIALIZED void legendre(int count, gp_vector_f64 x, gp_vector_f64 *values) {
  const gp_vector_f64 t = 2 * x - 1;
  values[0] = gp_splat_f64(1);
  values[1] = t;
  for (int k = 2; k < count; k++) {
    values[k] = (2 - 1.0 / k) * t * values[k - 1] - (1 - 1.0 / k) * values[k - 2];
  }
}

GP_SPECIALIZED void integrals(int count, gp_vector_f64 low, gp_vector_f64 high,
                              gp_vector_f64 *values) {
  gp_vector_f64 lows[MOST + 1], highs[MOST + 1];
  legendre(count + 1, low, lows);
  legendre(count + 1, high, highs);
  values[0] = high - low;
  for (int k = 1; k < count; k++) {
    values[k] = (highs[k + 1] - highs[k - 1] - (lows[k + 1] - lows[k - 1])) * (0.5 / (2 * k + 1));
  }
}

GP_SPECIALIZED void add_sized(const gp_moment_batch *batch, int dim, int count, double *moments) {
  const int vectors = (batch->count + GP_LANES_F64 - 1) / GP_LANES_F64;
  gp_vector_f64 factors[VECTORS][3][MOST + 1];
  for (int v = 0; v < vectors; v++) {
    for (int axis = 0; axis < 3; axis++) {
      const gp_vector_f64 at = gp_load_f64(batch->at[axis] + v * GP_LANES_F64);
      if (axis < batch->integrated_axes) {
        integrals(count, gp_load_f64(batch->from[axis] + v * GP_LANES_F64), at, factors[v][axis]);
      } else {
        legendre(count, at, factors[v][axis]);
      }
    }
    for (int k = 0; k < count; k++) {
      factors[v][1][k] *= gp_load_f64(batch->weights + v * GP_LANES_F64);
    }
  }
  for (int line = 0; line < (dim == 3 ? count : 1) * count; line++) {
    gp_vector_f64 sums[MOST];
    for (int k = 0; k < count; k++) {
      sums[k] = gp_splat_f64(0);
    }
    for (int v = 0; v < vectors; v++) {
      const gp_vector_f64 across = factors[v][1][line % count] * factors[v][2][line / count];
      GP_UNROLLED
      for (int k = 0; k < count; k++) {
        sums[k] = gp_multiply_add_f64(across, factors[v][0][k], sums[k]);
      }
    }
    for (int k = 0; k < count; k++) {
      moments[line * count + k] += gp_lane_sum(sums[k]);
    }
  }
}

static void add(gp_moment_batch *batch, int dim, int count, double *moments) {
  for (int i = batch->count; i % GP_LANES_F64 != 0; i++) {
    batch->weights[i] = 0;
    for (int axis = 0; axis < 3; axis++) {
      batch->at[axis][i] = batch->from[axis][i] = 0;
    }
  }
  switch (count) {
  case 3:
    add_sized(batch, dim, 3, moments);
    break;
  case 5:
    add_sized(batch, dim, 5, moments);
    break;
  case 7:
    add_sized(batch, dim, 7, moments);
    break;
  default:
    add_sized(batch, dim, count, moments);
  }
  batch->count = 0;
}

const gp_moment_adder GP_ISA_NAME(gp_moments_cpu) = {add};
