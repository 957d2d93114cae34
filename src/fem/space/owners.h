// Shares a mesh's cells among processes.
#ifndef GP_FEM_SPACE_OWNERS_H
#define GP_FEM_SPACE_OWNERS_H

#include "mesh/mesh.h"

// Gives each cell one of `count` owners. Bisection makes compact pieces of as many cells, but for
// the last. With METIS, which takes over unless that suits the mesh, they have about as many nodes
// and keep stacks of thin cells together. A cut cell goes with its root.
gp_status gp_mesh_choose_owners(const gp_mesh *mesh, int count, int32_t *owners);

#endif
