// The steps of the CPU's operator kernel, compiled for each size: with the nodes as points, with
// Gauss's points, and with those of cut cells.
// Needs sweeps_cpu.inc and trilinear_cpu.inc. Defines sized_steps and steps_by_size.

// Those that a size never takes are NULL.
typedef struct sized_steps {
  void (*planes_to_points)(sweep_state *, int planes, value *nodes, value *points);
  void (*planes_from_points)(sweep_state *, int planes, value *points, value *nodes);
  void (*weigh_columns)(sweep_state *, gp_factor_form, const value *factors, const real *weights,
                        value *values);
  void (*differentiate_columns)(sweep_state *, value *values, value *dz);
  void (*integrate_columns)(sweep_state *, value *dz, value *values);
  void (*differentiate_planes)(sweep_state *, int points, value *values, value *dx, value *dy);
  void (*integrate_planes)(sweep_state *, int points, value *dx, value *dy, value *values,
                           bool keeps_values);
  void (*diffuse_trilinear)(sweep_state *, const trilinear_batch *);
} sized_steps;

// For sized_steps_cpu.inc.
#define CALL(macro, ...) macro(__VA_ARGS__)
#define JOIN(name, n, q) name##_##n##_##q
#define SIZED(name) CALL(JOIN, name, SIZE)
#define ON_SIZE(macro) CALL(macro, SIZE)
#define INTERPOLATES(n, q) ((n) < (q))
#define MAY_BE_TRILINEAR(n, q) ((n) > 2 && (q) <= (n) + 1)

#define SIZE 2, 2
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 3, 3
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 4, 4
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 5, 5
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 6, 6
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 7, 7
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 8, 8
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 9, 9
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 2, 3
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 3, 4
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 4, 5
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 5, 6
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 6, 7
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 7, 8
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 8, 9
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 9, 10
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 3, 5
#include "fem/kernels/sized_steps_cpu.inc"
#define SIZE 4, 7
#include "fem/kernels/sized_steps_cpu.inc"

static const sized_steps *const steps_by_size[GP_MAX_AXIS_NODES + 1][GP_MAX_APPLY_POINTS + 1] = {
    [2] = {[2] = &steps_2_2, [3] = &steps_2_3},
    [3] = {[3] = &steps_3_3, [4] = &steps_3_4, [5] = &steps_3_5},
    [4] = {[4] = &steps_4_4, [5] = &steps_4_5, [7] = &steps_4_7},
    [5] = {[5] = &steps_5_5, [6] = &steps_5_6},
    [6] = {[6] = &steps_6_6, [7] = &steps_6_7},
    [7] = {[7] = &steps_7_7, [8] = &steps_7_8},
    [8] = {[8] = &steps_8_8, [9] = &steps_8_9},
    [9] = {[9] = &steps_9_9, [10] = &steps_9_10},
};
