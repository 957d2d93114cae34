// A few planes of a batch's points, which the physics takes at a time.
// Needs prefetch_cpu.inc. Defines plane_group.

typedef struct plane_group {
  int first_point, point_count;
  const value *factors;       // The batch's,
  const value *point_factors; // and those of the group's first point.
  int point_stride;
  const real *weights;                      // The points' quadrature weights.
  value *derivatives[GP_MAX_COMPONENTS][3]; // By component and axis.
  requests *wanted;
} plane_group;
