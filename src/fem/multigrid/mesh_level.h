// The assembled multigrid levels that have a mesh: that of order 1, and those of its history.
#ifndef GP_FEM_MULTIGRID_MESH_LEVEL_H
#define GP_FEM_MULTIGRID_MESH_LEVEL_H

#include "fem/form/operator.h"
#include "solver/algebraic/level.h"

// Starts as all zeros. Release it after a failure too.
typedef struct gp_mesh_level {
  gp_level level;
  gp_space *space; // Of order 1, or NULL below the meshes.
} gp_mesh_level;

// Gives a level that is empty, or from gp_mesh_level_below, a multiple of an operator of order 1 as
// its matrix. Its Dirichlet rows and columns become zero.
gp_status gp_mesh_level_assemble(gp_context *context, const gp_operator *op, double factor,
                                 bool rotates, gp_mesh_level *top);
// Likewise gives a level that has just been assembled its advection.
gp_status gp_mesh_level_advect(gp_context *context, const gp_operator *op, double factor,
                               gp_mesh_level *top);
// Undoes a refinement. Leaves `coarse` empty if there is none, or aggregation would do better.
gp_status gp_mesh_level_coarsen(const gp_mesh_level *fine, gp_mesh_level *coarse);
// Likewise for a space with no matrix. `coarse` gets none either, but Dirichlet DoFs wherever its
// fields would reach the fine ones.
gp_status gp_mesh_level_below(int threads, const gp_space *fine, gp_mesh_level *coarse);
// The same nodes with P' A P as their matrix, where P gives all the DoFs from the independent ones.
gp_status gp_mesh_level_restrain(const gp_mesh_level *free_level, const gp_csr *expansion,
                                 const gp_periods *periods, gp_mesh_level *restrained);
// gp_level_aggregate, for which a level with a mesh first gets its frames.
gp_status gp_mesh_level_aggregate(gp_mesh_level *fine, double largest, gp_mesh_level *coarse);
void gp_mesh_level_release(gp_mesh_level *level);

#endif
