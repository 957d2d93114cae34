#include "fem/multigrid/mesh_level.h"

#include "base/alloc.h"
#include "fem/form/assemble.h"
#include "fem/multigrid/thin_cells.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CORNERS = 8 };

static const double stretch_limit = 3; // Of a cell's longest axis to its shortest.

static gp_status place_nodes(const gp_space *space, gp_level *level) {
  const gp_mesh *mesh = space->mesh;
  free(level->frames);
  GP_TRY(GP_ALLOC(level->frames, space->node_count));
  bool *is_placed; // For each entity.
  GP_TRY(GP_ALLOC(is_placed, mesh->topology->entity_count));
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    for (int corner = 0; corner < gp_reference_of(mesh->topology, cell)->corner_count; corner++) {
      const int32_t vertex = gp_corner_entity(mesh->topology, cell, corner);
      if (!is_placed[vertex] && !gp_space_node_hangs(space, cell, corner)) {
        is_placed[vertex] = true;
        memcpy(level->frames[space->first_nodes[vertex]].centre, gp_mesh_corner(mesh, cell, corner),
               (size_t)mesh->dim * sizeof(double));
      }
    }
  }
  free(is_placed);
  return GP_OK;
}

gp_status gp_mesh_level_assemble(gp_context *context, const gp_operator *op, double factor,
                                 bool rotates, gp_mesh_level *top) {
  const gp_cell_block *set = op->integral_count > 0 ? op->integrals[0].block : NULL;
  if (set == NULL || set->space->order != 1 ||
      (rotates && set->space->components != set->space->mesh->dim)) {
    return gp_fail(GP_ERROR_ARGUMENT, "this operator can't be a multigrid level");
  }
  const gp_space *space = set->space;
  gp_level *level = &top->level;
  if (top->space != NULL && top->space != space) {
    return gp_fail(GP_ERROR_ARGUMENT, "the operator is not of the level's space");
  }
  top->space = top->space != NULL ? top->space : gp_space_retain(set->space);
  gp_level_release_matrix(level);
  level->threads = gp_assembly_threads(op);
  level->components = space->components;
  level->rotations = rotates ? space->components * (space->components - 1) / 2 : 0;
  const gp_assembly_options options = {.constrained = true, .factor = factor, .is_unsorted = true};
  GP_TRY(gp_operator_assemble_blocks(context, op, options, &level->matrix));
  return gp_level_finish(level);
}

gp_status gp_mesh_level_advect(gp_context *context, const gp_operator *op, double factor,
                               gp_mesh_level *top) {
  if (op->integral_count == 0 || op->integrals[0].block->space != top->space) {
    return gp_fail(GP_ERROR_ARGUMENT, "the operator is not of the level's space");
  }
  gp_blocks_release(&top->level.advection);
  const gp_assembly_options options = {.constrained = true, .factor = factor, .is_unsorted = true};
  return gp_operator_assemble_blocks(context, op, options, &top->level.advection);
}

typedef struct interpolation {
  const gp_space *fine, *coarse;
  const double *inverse_diagonal; // The fine level's, or NULL if it has no matrix.
  gp_coarsening coarsening;
  int32_t *homes; // For each fine node: cell * MAX_CORNERS + corner, where it doesn't hang.
} interpolation;

static gp_status find_homes(interpolation *p) {
  const gp_space *space = p->fine;
  GP_TRY(GP_ALLOC(p->homes, space->node_count));
  for (int32_t cell = 0; cell < space->mesh->cell_count; cell++) {
    int32_t nodes[MAX_CORNERS];
    gp_space_cell_nodes(space, cell, nodes);
    for (int corner = 0; corner < 1 << space->mesh->dim; corner++) {
      if (!gp_space_node_hangs(space, cell, corner)) {
        p->homes[nodes[corner]] = cell * MAX_CORNERS + corner;
      }
    }
  }
  return GP_OK;
}

static void interpolation_row(const void *data, int64_t node, gp_row_sum *sum) {
  const interpolation *p = data;
  const int dim = p->coarse->mesh->dim;
  const int side = p->coarse->components;
  const int32_t cell = p->homes[node] / MAX_CORNERS;
  const int corner = p->homes[node] % MAX_CORNERS;
  const int child = p->coarsening.child_numbers[cell];
  double weights[MAX_CORNERS];
  gp_weigh_parent_corners(dim, child == GP_CELL_UNCHANGED ? corner : child, corner, weights);
  int32_t nodes[MAX_CORNERS];
  gp_space_cell_nodes(p->coarse, p->coarsening.coarse_cells[cell], nodes);
  gp_space_resolve(p->coarse, p->coarsening.coarse_cells[cell], true, 1, weights);
  const double *inverses = p->inverse_diagonal;
  for (int k = 0; k < 1 << dim; k++) {
    for (int component = 0; component < side && weights[k] != 0; component++) {
      gp_row_block(sum, nodes[k])[component * side + component] +=
          inverses == NULL || inverses[node * side + component] > 0 ? weights[k] : 0;
    }
  }
}

static gp_status interpolate(int threads, interpolation *p, gp_mesh_level *coarse) {
  const gp_space *space = p->fine;
  GP_TRY(gp_mesh_coarsen(space->mesh, &p->coarsening));
  // Levels that shrink slowly would add up to more work than aggregation.
  if (p->coarsening.mesh == NULL || 2 * p->coarsening.mesh->cell_count > space->mesh->cell_count) {
    return GP_OK;
  }
  GP_TRY(gp_space_create(p->coarsening.mesh, 1, space->components, &coarse->space));
  p->coarse = coarse->space;
  GP_TRY(find_homes(p));
  gp_level *level = &coarse->level;
  level->prolongator = (gp_blocks){.rows = space->node_count,
                                   .columns = coarse->space->node_count,
                                   .height = space->components,
                                   .width = space->components};
  return gp_blocks_build(threads, interpolation_row, p, &level->prolongator);
}

// Stretched cells must coarsen along their short axes only, as aggregates do.
static bool suits_history(const gp_mesh *mesh) {
  int64_t stretched = 0;
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    stretched += gp_cell_stretch(mesh, cell) > stretch_limit;
  }
  return 4 * stretched < mesh->cell_count;
}

// Gives the level its space and its prolongator, or leaves it empty.
static gp_status unrefine(int threads, const gp_space *fine, const double *inverse_diagonal,
                          gp_mesh_level *coarse) {
  interpolation p = {.fine = fine, .inverse_diagonal = inverse_diagonal};
  const bool is_worth_trying = fine != NULL && fine->order == 1 && gp_mesh_is_tensor(fine->mesh) &&
                               suits_history(fine->mesh);
  const gp_status status = is_worth_trying ? interpolate(threads, &p, coarse) : GP_OK;
  gp_coarsening_release(&p.coarsening);
  free(p.homes);
  return status;
}

gp_status gp_mesh_level_coarsen(const gp_mesh_level *fine, gp_mesh_level *coarse) {
  GP_TRY(unrefine(fine->level.threads, fine->space, fine->level.inverse_diagonal, coarse));
  return coarse->space != NULL ? gp_level_project(&fine->level, &coarse->level) : GP_OK;
}

gp_status gp_mesh_level_below(int threads, const gp_space *fine, gp_mesh_level *coarse) {
  GP_TRY(unrefine(threads, fine, NULL, coarse));
  if (coarse->space == NULL) {
    return GP_OK;
  }
  const gp_blocks *p = &coarse->level.prolongator;
  for (int64_t node = 0; node < p->rows; node++) {
    for (int64_t i = p->starts[node]; fine->fixed[node] != 0 && i < p->starts[node + 1]; i++) {
      coarse->space->fixed[p->indices[i]] |= fine->fixed[node];
    }
  }
  return gp_blocks_transpose(p, &coarse->level.restrictor);
}

gp_status gp_mesh_level_restrain(const gp_mesh_level *free_level, const gp_csr *expansion,
                                 const gp_periods *periods, gp_mesh_level *restrained) {
  const gp_level *from = &free_level->level;
  if (free_level->space == NULL) {
    return gp_fail(GP_ERROR_ARGUMENT, "only a level with a mesh can be restrained");
  }
  gp_level *level = &restrained->level;
  restrained->space = gp_space_retain(free_level->space);
  GP_TRY(gp_blocks_like(&from->matrix, expansion, &level->prolongator));
  GP_TRY(gp_level_project(from, level));
  level->periods = *periods;
  return GP_OK;
}

gp_status gp_mesh_level_aggregate(gp_mesh_level *fine, double largest, gp_mesh_level *coarse) {
  if (fine->space != NULL) {
    GP_TRY(place_nodes(fine->space, &fine->level));
  }
  return gp_level_aggregate(&fine->level, largest, &coarse->level);
}

void gp_mesh_level_release(gp_mesh_level *level) {
  gp_level_release(&level->level);
  gp_space_release(level->space);
  level->space = NULL;
}
