// The closed surface of the part of a solid that is in a box.
#ifndef GP_GEOMETRY_SURFACE_H
#define GP_GEOMETRY_SURFACE_H

#include "array/array.h"
#include "geometry/field.h"

gp_status gp_field_surface(gp_context *context, const gp_field *field, const gp_bounds *box,
                           const gp_shape *cells, gp_triangle_mesh **mesh);

#endif
