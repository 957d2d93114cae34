// One process's subdomain whose cells each have an owner.
//
// A subdomain has the process's own cells and the ghosts: every other cell that shares a node with
// them. So all that depends on neighbours, such as hanging nodes and the boundary, is right on its
// own cells. The cells keep their order.
#ifndef GP_FEM_SPACE_SUBDOMAIN_H
#define GP_FEM_SPACE_SUBDOMAIN_H

#include "mesh/select.h"

// Sets a flag for each cell of the subdomain. A mesh can't be empty, so an owner of no cells gets
// the first one as a ghost.
gp_status gp_mesh_find_subdomain(const gp_mesh *mesh, const int32_t *owners, int owner,
                                 uint8_t *kept);

#endif
