// What a picture shows of a space: the boundary faces in 3-D, and the cells in 2-D. A process has
// those of its own cells. Cut cells show their pieces.
#ifndef GP_FEM_RESULT_SURFACE_H
#define GP_FEM_RESULT_SURFACE_H

#include "fem/result/field.h"

typedef struct gp_surface_face {
  int32_t cell;
  int32_t side;  // Or GP_WHOLE_CELL.
  int32_t piece; // In place of that, one of a cut cell's, from 1.
} gp_surface_face;

typedef struct gp_surface {
  gp_space *space;
  int64_t count;
  gp_surface_face *faces;
  double widest; // The greatest distance between two corners of a face.
} gp_surface;

// `surface` starts as all zeros, and stays so after a failure.
gp_status gp_find_surface(gp_space *space, gp_surface *surface);
void gp_release_surface(gp_surface *surface);

// A field of 2 or 3 columns stands for its magnitude, here and below.
typedef struct gp_field_range {
  double low, high; // Of the finite values at nodes.
  bool is_finite;   // Whether all are.
} gp_field_range;

gp_status gp_find_field_range(gp_context *context, const gp_space *space, const gp_field *field,
                              gp_field_range *range);

typedef struct gp_surface_view {
  const gp_field *field, *displacement; // Either may be NULL.
  double low, high;                     // The field's values that become 0 and 1.
  double scale;                         // Of the displacement.
  double origin[3], axes[3][3];         // A point p goes to axes (p - origin).
  int divisions;                        // Of each edge.
} gp_surface_view;

// Writes a grid of (divisions + 1)^2 points for each face: three coordinates and the field. A
// triangle's last row is all one point. The columns, rows and outward normal are right-handed.
gp_status gp_sample_surface(gp_context *context, const gp_surface *surface,
                            const gp_surface_view *view, float (*points)[4]);

#endif
