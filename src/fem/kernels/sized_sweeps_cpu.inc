// The table of sweeps for POINTS points along an axis.
// Needs POINTS, which it undefines, and the functions of sweeps_cpu.inc. Defines sweeps_<POINTS>.
#define SIZED(name) GP_PASTE(name##_, POINTS)

#if POINTS == 5 || POINTS == 7
#define NODES ((POINTS + 1) / 2)
#define INTERPOLATION from_half
#include "fem/kernels/sized_interpolation_cpu.inc"
#endif

#if POINTS > 2 // Two points are always the nodes themselves.
#define NODES (POINTS - 1)
#define INTERPOLATION from_fewer
#include "fem/kernels/sized_interpolation_cpu.inc"

static void SIZED(weigh_columns)(sweep_state *state, const value *factors, value *points) {
  weigh_columns(POINTS, false, state, factors, points);
}

static void SIZED(weigh_by_determinant)(sweep_state *state, const value *thirds, value *planes,
                                        value *points) {
  weigh_by_determinant(POINTS, state, thirds, planes, points);
}
#endif

static void SIZED(differentiate_planes)(sweep_state *state, int planes, const value *values,
                                        value *x, value *y) {
  differentiate_planes(POINTS, state, planes, values, x, y);
}

static void SIZED(integrate_planes)(sweep_state *state, int planes, const value *x, const value *y,
                                    value *values, bool keeps_values) {
  integrate_planes(POINTS, state, planes, x, y, values, keeps_values);
}

static void SIZED(differentiate_columns)(sweep_state *state, const value *values, value *z) {
  sweep(state, GP_DERIVATIVE, values, along_z(POINTS, POINTS), z, along_z(POINTS, POINTS), 0);
}

static void SIZED(integrate_columns)(sweep_state *state, const value *z, value *values) {
  const line_set columns = along_z(POINTS, POINTS);
  sweep(state, GP_DERIVATIVE_TRANSPOSED, z, columns, values, columns, 1);
}

static const sweeps SIZED(sweeps) = {
#if POINTS == 5 || POINTS == 7
    .from_half = &SIZED(from_half),
#endif
#if POINTS > 2
    .from_fewer = &SIZED(from_fewer),
    .weigh_columns = SIZED(weigh_columns),
    .weigh_by_determinant = SIZED(weigh_by_determinant),
#endif
    .differentiate_planes = SIZED(differentiate_planes),
    .integrate_planes = SIZED(integrate_planes),
    .differentiate_columns = SIZED(differentiate_columns),
    .integrate_columns = SIZED(integrate_columns),
};

#undef SIZED
#undef POINTS
