// Small dense matrices that may be only semi-definite. They are row-major, on the host.
#ifndef GP_SOLVER_ALGEBRAIC_CHOLESKY_H
#define GP_SOLVER_ALGEBRAIC_CHOLESKY_H

// Takes the largest pivot while one is above `tolerance`, and gives how many it took. Row i then
// stands for row order[i] of the matrix. The lower triangle holds the factor's columns, and beyond
// them the diagonal holds the pivots that were left.
int gp_pivoted_cholesky(int size, double tolerance, double *matrix, int *order);

// In place. Rows are `stride` apart.
void gp_invert_lower_triangle(int size, int stride, double *matrix);

// After those two: an entry of the matrix's inverse, in the pivots' order, with column <= row.
double gp_inverse_entry(int size, int stride, const double *inverted, int row, int column);

#endif
