#include "fem/multigrid/rough_cells.h"

#include "base/alloc.h"
#include "fem/form/assemble.h"
#include "fem/space/subdomain.h"
#include "solver/algebraic/patches.h"

#include <stdlib.h>

// They are the subdomain that an owner of the rough cells would have.
static gp_status flag_around(const gp_mesh *mesh, const uint8_t *rough, uint8_t *around) {
  int32_t *owners;
  GP_TRY(GP_ALLOC(owners, mesh->cell_count));
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    owners[cell] = rough[cell] != 0;
  }
  const gp_status status = gp_mesh_find_subdomain(mesh, owners, 1, around);
  free(owners);
  return status;
}

gp_status gp_cells_around(gp_context *context, gp_device *device, gp_space *space,
                          const uint8_t *rough, gp_cell_set **set) {
  uint8_t *around;
  GP_TRY(GP_ALLOC(around, space->mesh->cell_count));
  gp_status status = flag_around(space->mesh, rough, around);
  if (status == GP_OK) {
    const gp_cell_set_options options = {.choice = {.only_flagged = around}};
    status = gp_cell_set_create(context, device, space, &options, set);
  }
  free(around);
  return status;
}

typedef struct workspace {
  gp_patches patches;
  gp_blocks matrix;
} workspace;

static gp_status list_patches(const gp_space *space, const uint8_t *rough, gp_patches *patches) {
  patches->size = gp_space_nodes_per_cell(space);
  for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
    patches->count += rough[cell] != 0;
  }
  GP_TRY(GP_ALLOC(patches->nodes, patches->count * patches->size));
  int32_t *nodes = patches->nodes;
  for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
    if (rough[cell]) {
      for (int local = gp_space_cell_nodes(space, cell, nodes); local < patches->size; local++) {
        nodes[local] = -1;
      }
      nodes += patches->size;
    }
  }
  return GP_OK;
}

static gp_status invert(gp_context *context, const gp_operator *op, const uint8_t *rough,
                        const double *more_diagonal, workspace *work, gp_blocks *inverse) {
  const gp_assembly_options options = {.constrained = true, .factor = 1, .is_symmetric = true};
  GP_TRY(gp_operator_assemble_blocks(context, op, options, &work->matrix));
  const int side = work->matrix.height;
  for (int32_t node = 0; more_diagonal != NULL && node < work->matrix.rows; node++) {
    double *block = (double *)gp_find_block(&work->matrix, node, node);
    for (int k = 0; block != NULL && k < side; k++) {
      block[k * side + k] += more_diagonal[(int64_t)node * side + k];
    }
  }
  GP_TRY(list_patches(op->integrals[0].block->space, rough, &work->patches));
  return gp_sum_patch_inverses(gp_assembly_threads(op), &work->matrix, &work->patches, inverse);
}

gp_status gp_invert_on_cells(gp_context *context, const gp_operator *op, const uint8_t *rough,
                             const double *more_diagonal, gp_blocks *inverse) {
  workspace work = {0};
  const gp_status status = invert(context, op, rough, more_diagonal, &work, inverse);
  free(work.patches.nodes);
  gp_blocks_release(&work.matrix);
  return status;
}
