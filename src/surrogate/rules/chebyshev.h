// The fine levels of Clenshaw and Curtis's rule along one line, through Chebyshev's series.
#ifndef GP_SURROGATE_RULES_CHEBYSHEV_H
#define GP_SURROGATE_RULES_CHEBYSHEV_H

#include "surrogate/scratch.h"

// The levels up to this one are cheaper with their functions' values.
enum { GP_COARSE_LEVEL = 5, GP_COARSE_NODES = (1 << GP_COARSE_LEVEL) + 1 };

typedef struct gp_chebyshev {
  int capacity;           // The intervals of the highest level.
  double *line;           // By the nodes' indices. The functions below change it in place.
  double *series, *terms; // Work space.
  double _Complex *turns, *waves;
  double *by_difference, *by_sum, *diagonal; // Factors of the change to Legendre's series.
} gp_chebyshev;

gp_status gp_chebyshev_create(gp_scratch *scratch, int top_level, gp_chebyshev *work);

// Turns the values on the fine levels into surpluses.
void gp_chebyshev_surpluses(const gp_chebyshev *work, int length);
// Turns those into their coefficients in Legendre's orthonormal basis, which fill the whole line.
void gp_chebyshev_expand(const gp_chebyshev *work, int length);

#endif
