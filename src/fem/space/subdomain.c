#include "fem/space/subdomain.h"

#include "base/alloc.h"

#include <stdlib.h>

gp_status gp_mesh_find_subdomain(const gp_mesh *mesh, const int32_t *owners, int owner,
                                 uint8_t *kept) {
  bool *is_touched;
  GP_TRY(GP_ALLOC(is_touched, mesh->topology->entity_count));
  bool has_cells = false;
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    for (int corner = 0;
         owners[cell] == owner && corner < gp_reference_of(mesh->topology, cell)->corner_count;
         corner++) {
      has_cells = is_touched[gp_corner_entity(mesh->topology, cell, corner)] = true;
    }
  }
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    kept[cell] = !has_cells && cell == 0;
    for (int corner = 0; corner < gp_reference_of(mesh->topology, cell)->corner_count; corner++) {
      kept[cell] |= is_touched[gp_corner_entity(mesh->topology, cell, corner)];
    }
  }
  free(is_touched);
  return GP_OK;
}
