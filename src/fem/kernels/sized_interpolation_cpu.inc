// The sweeps between NODES nodes and POINTS points along an axis.
// Needs POINTS, and NODES and INTERPOLATION, which it undefines. Defines <INTERPOLATION>_<POINTS>.
#define NAMED(name) GP_PASTE(GP_PASTE(name##_, INTERPOLATION), POINTS)

static void NAMED(planes_to_points)(sweep_state *state, int planes, const value *nodes,
                                    value *points) {
  planes_to_points(NODES, POINTS, state, planes, nodes, points);
}

static void NAMED(planes_from_points)(sweep_state *state, int planes, value *points, value *nodes) {
  planes_from_points(NODES, POINTS, state, planes, points, nodes);
}

static void NAMED(columns_to_points)(sweep_state *state, value *points) {
  sweep(state, GP_TO_POINTS, points, along_z(NODES, POINTS), points, along_z(POINTS, POINTS), 0);
}

static void NAMED(columns_from_points)(sweep_state *state, value *points) {
  sweep(state, GP_FROM_POINTS, points, along_z(POINTS, POINTS), points, along_z(NODES, POINTS), 0);
}

static const interpolation GP_PASTE(GP_PASTE(INTERPOLATION, _), POINTS) = {
    NAMED(planes_to_points), NAMED(planes_from_points), NAMED(columns_to_points),
    NAMED(columns_from_points)};

#undef NAMED
#undef NODES
#undef INTERPOLATION
