// Sources and receivers on the CPU: cells of a tile's rows, and rows of their tables.
#include "stencil/cpu/tile.h"

static int64_t first_point_from(const gp_stencil_series *series, int64_t cell) {
  gp_interval candidates = {0, series->count};
  if (cell <= series->points->cell) {
    return 0;
  }
  while (candidates.begin < candidates.end) {
    const int64_t middle = candidates.begin + gp_interval_size(candidates) / 2;
    if (series->points[middle].cell < cell) {
      candidates.begin = middle + 1;
    } else {
      candidates.end = middle;
    }
  }
  return candidates.begin;
}

// Whether there may be points in these planes.
static bool has_points(const gp_sweep *sweep, const gp_stencil_series *series, gp_interval planes) {
  const int64_t cells = sweep->axes[GP_Y].extent * sweep->axes[GP_X].extent;
  if (planes.begin < 0 || planes.end > sweep->axes[GP_Z].extent) {
    return true;
  }
  const int64_t first = first_point_from(series, planes.begin * cells);
  return first < series->count && series->points[first].cell < planes.end * cells;
}

// `cells` holds `count` cells of the grid, from `first_cell` on.
static void probe_cells(const gp_sweep *sweep, const gp_stencil_series *series, int level,
                        void *cells, int64_t first_cell, int64_t count) {
  const gp_stencil_point *point = series->points + first_point_from(series, first_cell);
  const gp_stencil_point *end = series->points + series->count;
  const int64_t row = (level - 1) * series->step_stride, stride = series->column_stride;
  const bool adds = series == &sweep->inject, is_f32 = sweep->kernels->cell_bytes == sizeof(float);
  void *table = series->table;
  for (; point < end && point->cell < first_cell + count; point++) {
    const int64_t x = point->cell - first_cell, entry = row + point->column * stride;
    if (adds && is_f32) {
      ((float *)cells)[x] += ((float *)table)[entry];
    } else if (adds) {
      ((double *)cells)[x] += ((double *)table)[entry];
    } else if (is_f32) {
      ((float *)table)[entry] = ((float *)cells)[x];
    } else {
      ((double *)table)[entry] = ((double *)cells)[x];
    }
  }
}

// Acts on each point of the block, and on each of its periodic images there.
static void probe_block(const gp_tile *tile, const gp_stencil_series *series, int level,
                        const gp_block *block) {
  const gp_stencil_axis *axes = tile->sweep->axes;
  const gp_interval *along = block->along;
  const int64_t height = axes[GP_Y].extent, width = axes[GP_X].extent;
  if (series->count == 0 || !has_points(tile->sweep, series, along[GP_Z])) {
    return;
  }
  for (int64_t z = along[GP_Z].begin; z < along[GP_Z].end; z++) {
    for (int64_t y = along[GP_Y].begin; y < along[GP_Y].end; y++) {
      const int64_t row = gp_image_of(z, axes[GP_Z].extent) * height + gp_image_of(y, height);
      for (int64_t x = along[GP_X].begin, count; x < along[GP_X].end; x += count) {
        const int64_t image = gp_image_of(x, width);
        count = gp_min(along[GP_X].end - x, width - image);
        char *cells = gp_tile_cell(tile, level, series->output, gp_tile_entry(tile, z, y), x);
        probe_cells(tile->sweep, series, level, cells, row * width + image, count);
      }
    }
  }
}

void gp_tile_probe(const gp_tile *tile, int level, const gp_block *block) {
  probe_block(tile, &tile->sweep->inject, level, block);
  if (tile->sweep->record.count > 0) {
    const gp_block own = gp_tile_own_part(tile, block);
    probe_block(tile, &tile->sweep->record, level, &own);
  }
}

void gp_probe_line(const gp_sweep *sweep, char *const *outputs) {
  const gp_stencil_series *both[] = {&sweep->inject, &sweep->record};
  for (int k = 0; k < 2; k++) {
    if (both[k]->count > 0) {
      probe_cells(sweep, both[k], 1, outputs[both[k]->output], 0, sweep->axes[GP_X].extent);
    }
  }
}
