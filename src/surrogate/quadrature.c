#include "surrogate/quadrature.h"

enum { MAX_NEWTON_STEPS = 50 };

// An off-diagonal entry of the polynomials' Jacobi matrix.
static double coupling(gp_basis basis, int k) {
  return basis == GP_BASIS_HERMITE ? sqrt(0.5 * k) : k / sqrt(fabs(4.0 * k * k - 1));
}

void gp_recurrence_steps(gp_basis basis, int count, gp_recurrence *steps) {
  for (int k = 0; k < count; k++) {
    const double next = coupling(basis, k + 1);
    steps[k] = (gp_recurrence){1 / next, coupling(basis, k) / next};
  }
}

gp_status gp_quadrature_create(gp_scratch *scratch, gp_basis basis, int capacity,
                               gp_quadrature *quadrature) {
  *quadrature = (gp_quadrature){.basis = basis};
  GP_TRY_SCRATCH(scratch, quadrature->nodes, capacity);
  GP_TRY_SCRATCH(scratch, quadrature->weights, capacity);
  GP_TRY_SCRATCH(scratch, quadrature->row, capacity + 1);
  GP_TRY_SCRATCH(scratch, quadrature->slopes, capacity);
  GP_TRY_SCRATCH(scratch, quadrature->steps, capacity);
  gp_recurrence_steps(basis, capacity, quadrature->steps);
  return GP_OK;
}

// Puts functions 0 to `last` in the row.
static void evaluate(gp_quadrature *quadrature, double t, int last, double *slopes) {
  const gp_basis_rows rows = {quadrature->row + 1, slopes, 1, 1, last};
  quadrature->row[0] = 1;
  if (quadrature->basis == GP_BASIS_FOURIER) {
    gp_fourier_rows(&t, 1, rows);
  } else {
    gp_polynomial_rows(quadrature->steps, &t, 1, rows);
  }
}

// Tricomi's estimate of the k-th largest root, counting from 1.
static double estimate_root(gp_basis basis, int size, int k) {
  const double phase = GP_PI * (4 * k - 1) / (2 * size + 1);
  if (basis == GP_BASIS_LEGENDRE) {
    return cos(phase / 2);
  }
  double angle = GP_PI; // Solves angle - sin(angle) = phase, from above.
  for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
    angle -= (angle - sin(angle) - phase) / (1 - cos(angle));
  }
  return sqrt(2 * size + 1) * cos(angle / 2);
}

static double polish_root(gp_quadrature *quadrature, double t) {
  const int size = quadrature->size;
  for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
    evaluate(quadrature, t, size, quadrature->slopes);
    const double change = quadrature->row[size] / quadrature->slopes[size - 1];
    t -= change;
    if (fabs(change) < 1e-13) {
      break;
    }
  }
  return t;
}

static double christoffel_weight(gp_quadrature *quadrature, double t) {
  evaluate(quadrature, t, quadrature->size - 1, NULL);
  double squares = 0;
  for (int k = 0; k < quadrature->size; k++) {
    squares += quadrature->row[k] * quadrature->row[k];
  }
  return 1 / squares;
}

void gp_quadrature_resize(gp_quadrature *quadrature, int size) {
  if (size == quadrature->size) {
    return;
  }
  quadrature->size = size;
  if (quadrature->basis == GP_BASIS_FOURIER) {
    for (int k = 0; k < size; k++) {
      quadrature->nodes[k] = (double)k / size;
      quadrature->weights[k] = 1.0 / size;
    }
    return;
  }
  for (int left = 0, right = size - 1; left <= right; left++, right--) {
    const double root =
        left < right ? polish_root(quadrature, estimate_root(quadrature->basis, size, left + 1))
                     : 0;
    quadrature->nodes[left] = -root;
    quadrature->nodes[right] = root;
    quadrature->weights[left] = quadrature->weights[right] = christoffel_weight(quadrature, root);
  }
}

const double *gp_quadrature_projection(gp_quadrature *quadrature, int node) {
  evaluate(quadrature, quadrature->nodes[node], quadrature->size - 1, NULL);
  for (int k = 0; k < quadrature->size; k++) {
    quadrature->row[k] *= quadrature->weights[node];
  }
  return quadrature->row;
}
