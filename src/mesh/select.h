// A mesh of some of another's cells.
#ifndef GP_MESH_SELECT_H
#define GP_MESH_SELECT_H

#include "mesh/mesh.h"

// The flagged cells, with their tags, cuts, history and vertices. Release it after a failure too.
gp_status gp_mesh_select(const gp_mesh *mesh, const uint8_t *kept, gp_mesh **part);

#endif
