// A field's values at the anchors of an immersed set's points: see mesh/cut/anchors.h.
#ifndef GP_FEM_ELEMENT_AT_ANCHORS_H
#define GP_FEM_ELEMENT_AT_ANCHORS_H

#include "fem/space/cell_set.h"

// Both arrays are at the Gauss points. Each of the scalars is a polynomial in each cell.
void gp_interpolate_to_anchors(const gp_cell_set *set, const double *anchors, int64_t scalars,
                               double *values);

#endif
