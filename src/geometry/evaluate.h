// Evaluates a field on its device.
#ifndef GP_GEOMETRY_EVALUATE_H
#define GP_GEOMETRY_EVALUATE_H

#include "array/array.h"
#include "geometry/field.h"
#include "geometry/field_kernels.h"

// `points` has the shape {..., 3} or {..., 2}. The results have its shape without the last axis,
// or for gradients with 3 there. Both have the field's dtype and device.
gp_status gp_field_results_shape(const gp_array *points, bool gradients, gp_shape *shape);
gp_status gp_field_at_points(gp_context *context, const gp_field *field, const gp_array *points,
                             bool gradients, const gp_array *results);

// A grid of two axes lies in the plane z = 0.
gp_status gp_cell_grid_of(const gp_bounds *box, const gp_shape *cells, gp_cell_grid *grid);

// Makes the array of a task's results: of the shape `cells` to sample or for inside, a single i64
// for a count, and of the first two axes for depths, where a miss is the number of cells in z.
gp_status gp_field_on_grid(gp_context *context, const gp_field *field, const gp_bounds *box,
                           const gp_shape *cells, gp_grid_task task, gp_array *results);
// The same for the `block` cells that follow the first `skipped` along each axis.
gp_status gp_field_on_block(gp_context *context, const gp_field *field, const gp_bounds *box,
                            const gp_shape *cells, const gp_shape *skipped, const gp_shape *block,
                            gp_grid_task task, gp_array *results);

// The same, copied to host memory for the caller to free().
gp_status gp_field_read_grid(gp_context *context, const gp_field *field, const gp_bounds *box,
                             const gp_shape *cells, gp_grid_task task, void **results);

// The data of gp_probe_field, which serves as a gp_contour_source's probe.
typedef struct gp_field_probe {
  gp_context *context;
  const gp_field *field;
} gp_field_probe;

gp_status gp_probe_field(void *probe, const gp_vertex *points, int64_t count, bool gradients,
                         double *results);

// The closed surface of the part of the solid that is in the box.
gp_status gp_field_surface(gp_context *context, const gp_field *field, const gp_bounds *box,
                           const gp_shape *cells, gp_triangle_mesh **mesh);

#endif
