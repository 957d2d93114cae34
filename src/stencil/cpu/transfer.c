// Moves the rows of a tile that no kernel reads or writes where they are.
#include "stencil/cpu/tile.h"

#define EACH_ROW(block, z, y)                                                                      \
  for (int64_t z = (block)->along[GP_Z].begin; z < (block)->along[GP_Z].end; z++)                  \
    for (int64_t y = (block)->along[GP_Y].begin; y < (block)->along[GP_Y].end; y++)

// `offset` is in cells.
static char *cell_in(const gp_sweep *sweep, const gp_stencil_field *array, int64_t offset,
                     int64_t z, int64_t y, int64_t x) {
  const int64_t *strides = array->strides;
  const int64_t cell = offset + z * strides[GP_Z] + y * strides[GP_Y] + x * strides[GP_X];
  return (char *)array->data + cell * sweep->kernels->cell_bytes;
}

// Piece by piece, since a row may wrap around.
static void load_field(const gp_tile *tile, int level, int field, const gp_block *block) {
  const gp_sweep *sweep = tile->sweep;
  const gp_stencil_field *array = &sweep->fields[field];
  const gp_stencil_axis *axes = sweep->axes;
  const gp_interval cells = block->along[GP_X];
  EACH_ROW(block, z, y) {
    for (int64_t x = cells.begin, count; x < cells.end; x += count) {
      const int64_t image = gp_image_of(x, axes[GP_X].extent);
      count = gp_min(cells.end - x, axes[GP_X].extent - image);
      const char *from =
          cell_in(sweep, array, level * sweep->step_strides[field],
                  gp_image_of(z, axes[GP_Z].extent), gp_image_of(y, axes[GP_Y].extent), image);
      sweep->kernels->copy(gp_tile_cell(tile, level, field, gp_tile_entry(tile, z, y), x), 1, from,
                           array->strides[GP_X], count);
    }
  }
}

void gp_tile_load(const gp_tile *tile, int level, const gp_block *block) {
  for (int field = 0; field < tile->sweep->field_count; field++) {
    if ((tile->loaded >> field & 1) &&
        (level == 0 || tile->sweep->roles[field] == GP_ROLE_SERIES)) {
      load_field(tile, level, field, block);
    }
  }
}

// From a field at an earlier level to an output.
static void copy_block(const gp_tile *tile, int level, int output, int from_level, int field,
                       gp_interval planes, gp_interval rows, gp_interval cells) {
  const gp_stencil_row_kernels *kernels = tile->sweep->kernels;
  const int64_t count = gp_interval_size(cells), stride = !(tile->sweep->splats >> field & 1);
  const bool streams =
      stride == 1 && level == tile->tiling->depth && tile->tiling->streams && tile->stored == 0;
  for (int64_t z = planes.begin; z < planes.end && count > 0; z++) {
    for (int64_t y = rows.begin; y < rows.end; y++) {
      const int64_t entry = gp_tile_entry(tile, z, y);
      char *to = gp_tile_cell(tile, level, output, entry, cells.begin);
      const char *from = gp_tile_cell(tile, from_level, field, entry, cells.begin * stride);
      if (to != from && streams) {
        kernels->stream(to, from, count);
      } else if (to != from) {
        kernels->copy(to, 1, from, stride, count);
      }
    }
  }
}

// The cells of `all` on one side of `inner`.
static gp_interval beside(gp_interval all, gp_interval inner, int side) {
  return side == GP_LOW ? (gp_interval){all.begin, inner.begin} : (gp_interval){inner.end, all.end};
}

void gp_tile_copy_unchanged(const gp_tile *tile, int level, const gp_block *block,
                            const gp_block *free, int written) {
  const gp_sweep *sweep = tile->sweep;
  const gp_interval *all = block->along, planes = free->along[GP_Z], rows = free->along[GP_Y];
  const bool is_last = level == tile->tiling->depth;
  const bool needs_fixed_rows = (gp_interval_size(planes) < gp_interval_size(all[GP_Z]) ||
                                 gp_interval_size(rows) < gp_interval_size(all[GP_Y])) &&
                                !(is_last && sweep->has_fixed_rows_already && tile->stored == 0);
  for (int k = 0; k < sweep->output_count; k++) {
    const gp_sweep_role role = sweep->roles[k];
    if (role == GP_ROLE_TRAILING ? !is_last : role == GP_ROLE_COMPUTED && !needs_fixed_rows) {
      continue;
    }
    const int kept = role == GP_ROLE_TRAILING ? 0 : level - 1; // The level with its fixed cells.
    const gp_interval cells = gp_free_cells(sweep, block, GP_X);
    if (role != GP_ROLE_COMPUTED && k != written) {
      copy_block(tile, level, k, level - 1, sweep->copies[k], planes, rows, cells);
    }
    for (int side = GP_LOW; side <= GP_HIGH; side++) {
      if (role != GP_ROLE_COMPUTED) {
        copy_block(tile, level, k, kept, k, planes, rows, beside(all[GP_X], cells, side));
      }
      if (needs_fixed_rows) {
        copy_block(tile, level, k, kept, k, beside(all[GP_Z], planes, side), all[GP_Y], all[GP_X]);
        copy_block(tile, level, k, kept, k, planes, beside(all[GP_Y], rows, side), all[GP_X]);
      }
    }
  }
}

// `offset` is the cell of the array at which the grid starts.
static void store_rows(const gp_tile *tile, int level, int output, const gp_block *block,
                       const gp_stencil_field *array, int64_t offset, bool streams) {
  const gp_stencil_row_kernels *kernels = tile->sweep->kernels;
  const gp_interval cells = block->along[GP_X];
  EACH_ROW(block, z, y) {
    char *to = cell_in(tile->sweep, array, offset, z, y, cells.begin);
    const char *from = gp_tile_cell(tile, level, output, gp_tile_entry(tile, z, y), cells.begin);
    if (streams && array->strides[GP_X] == 1) {
      kernels->stream(to, from, gp_interval_size(cells));
    } else {
      kernels->copy(to, array->strides[GP_X], from, 1, gp_interval_size(cells));
    }
  }
}

void gp_tile_store(const gp_tile *tile, int level, const gp_block *block) {
  const gp_sweep *sweep = tile->sweep;
  const gp_block own = gp_tile_own_part(tile, block);
  if (sweep->history.data != NULL) {
    store_rows(tile, level, sweep->record.output, &own, &sweep->history,
               (level - 1) * sweep->record.step_stride, sweep->streams_history);
  }
  for (int output = 0; output < sweep->output_count && level == tile->tiling->depth; output++) {
    const gp_stencil_field *array = &sweep->outputs[output];
    const int64_t skipped = sweep->skipped[GP_Z][GP_LOW] * array->strides[GP_Z] +
                            sweep->skipped[GP_Y][GP_LOW] * array->strides[GP_Y];
    const bool is_there = level == 1 && sweep->roles[output] == GP_ROLE_COPIED &&
                          array->data == sweep->fields[sweep->copies[output]].data;
    if ((tile->stored >> output & 1) && !is_there) {
      store_rows(tile, level, output, &own, array, -skipped, tile->tiling->streams);
    }
  }
}

// The levels and stages share the fields among them, and the parts of each row, so that memory is
// always busy.
void gp_tile_look_ahead(const gp_tile *tile, int level, const gp_sweep_stage *stage,
                        const gp_block *block, gp_stencil_rows *job) {
  const gp_sweep *sweep = tile->sweep;
  const gp_tiling *tiling = tile->tiling;
  const int turns = tiling->depth * sweep->stage_count,
            groups = (int)gp_min(tiling->fetched_count, turns);
  const int turn = level * sweep->stage_count - 1 - (int)(stage - sweep->stages);
  if (groups == 0 || turn >= turns / groups * groups) {
    return;
  }
  const int parts = turns / groups, cell_bytes = sweep->kernels->cell_bytes;
  const gp_stencil_field *array = &sweep->fields[tiling->fetched[turn % groups]];
  const bool has_halo = sweep->has_halo >> tiling->fetched[turn % groups] & 1;
  const gp_interval rows = gp_tile_span(tile, 0, GP_Y), cells = gp_tile_span(tile, 0, GP_X);
  // What the first step will read a batch later.
  int64_t z = block->along[GP_Z].begin + (int64_t)(level - 1 + has_halo) * tile->reach[GP_Z] -
              stage->margins[GP_Z][GP_HIGH];
  int64_t y =
      block->along[GP_Y].begin + (int64_t)(level - 1) * tile->reach[GP_Y] + tiling->batch[GP_Y];
  if (y >= rows.end) {
    z += tiling->batch[GP_Z];
    y = gp_max(y - gp_max(gp_interval_size(rows), tiling->batch[GP_Y]) -
                   (int64_t)(level - 1) * tile->reach[GP_Y],
               rows.begin);
  }
  const int64_t x = gp_max(cells.begin, 0) + turn / groups * gp_interval_size(cells) / parts;
  job->ahead = cell_in(sweep, array, 0, gp_image_of(z, sweep->axes[GP_Z].extent),
                       gp_image_of(y, sweep->axes[GP_Y].extent), x);
  job->ahead_plane = array->strides[GP_Z] * cell_bytes;
  job->ahead_pitch = array->strides[tile->plane == 1 ? GP_Z : GP_Y] * cell_bytes;
  job->ahead_step = gp_groups((int64_t)sweep->kernels->lanes * cell_bytes, parts);
}
