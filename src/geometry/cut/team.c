#include "geometry/cut/team.h"

#include "base/alloc.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

gp_status gp_cutting_team_create(const gp_sdf *sdf, const gp_cell_grid *grid, int axes,
                                 gp_cutting_team *team) {
  if (sdf->dtype != GP_F64) {
    return gp_fail(GP_ERROR_ARGUMENT, "cut cells are found in f64");
  }
  const gp_sdf_block *block;
  GP_TRY(gp_sdf_on_host(sdf, &block));
  // Cutting a cell takes as long as a value at very many.
  const bool is_small = gp_cell_number(grid, grid->cells[0], 0, 0) < 512;
  const int threads = is_small ? 1 : gp_sdf_host_threads(sdf);
  const gp_program value = gp_routine_program(block, &block->value);
  const gp_program gradient = gp_routine_program(block, &block->gradient);
  team->grid = grid;
  GP_TRY(gp_sdf_workers_create(block, &value, threads, &team->values));
  GP_TRY(gp_sdf_workers_create(block, &gradient, threads, &team->gradients));
  GP_TRY(GP_ALLOC(team->cutters, threads));
  for (int i = 0; i < threads; i++) {
    GP_TRY(gp_cutter_create(block, grid, axes, &team->values.items[i], &team->gradients.items[i],
                            &team->cutters[i]));
  }
  return GP_OK;
}

void gp_cutting_team_release(gp_cutting_team *team) {
  for (int i = 0; i < team->values.count && team->cutters != NULL; i++) {
    gp_cutter_release(&team->cutters[i]);
  }
  gp_sdf_workers_release(&team->values);
  gp_sdf_workers_release(&team->gradients);
  free(team->cutters);
}

gp_status gp_visit_cells(gp_cutting_team *team, const gp_tile_visitor *visitor) {
  gp_tiling tiling = gp_tiling_of(team->grid, 0);
  tiling.reach = 0.5;
  GP_TRY(gp_prune(&team->values, &tiling, visitor));
  return gp_check_thickness(team);
}

gp_status gp_check_thickness(const gp_cutting_team *team) {
  const double *place = team->thin_place;
  return !team->is_too_thin
             ? GP_OK
             : gp_fail(GP_ERROR_ARGUMENT,
                       "the shape has a wall or a gap near (%g, %g, %g) that is too thin for cells "
                       "of this size; use more cells",
                       place[0], place[1], place[2]);
}

void gp_team_cut_cell(gp_cutting_team *team, gp_cutter *cutter, const gp_leaf_box *halved) {
  if (!gp_cut_cell(cutter, halved) && !atomic_exchange(&team->is_too_thin, true)) {
    for (int axis = 0; axis < 3; axis++) {
      const double centre = cutter->frame.origin[axis] + cutter->frame.extent[axis] / 2;
      team->thin_place[axis] = fabs(centre) < 8 * cutter->inset ? 0 : centre;
    }
  }
}

void gp_fill_tile(const gp_cell_grid *grid, const gp_tile *tile, uint8_t value, uint8_t *bytes) {
  for (int i = 0; i < tile->size[0] && value != 0; i++) {
    for (int j = 0; j < tile->size[1]; j++) {
      const gp_index row =
          gp_cell_number(grid, tile->first[0] + i, tile->first[1] + j, tile->first[2]);
      memset(bytes + row, value, (size_t)tile->size[2]);
    }
  }
}
