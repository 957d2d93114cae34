// Dot and cross products of three doubles.
#ifndef GP_BASE_PRODUCTS_H
#define GP_BASE_PRODUCTS_H

static inline double gp_dot3(const double *a, const double *b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void gp_cross3(const double *a, const double *b, double *product) {
  product[0] = a[1] * b[2] - a[2] * b[1];
  product[1] = a[2] * b[0] - a[0] * b[2];
  product[2] = a[0] * b[1] - a[1] * b[0];
}

#endif
