// Where each row of a tile is: in an array, in a ring, or beyond the grid.
#include "array/kernels/element.h"
#include "stencil/cpu/tile.h"

#include <string.h>

enum { MAX_CONSTANT_ROWS = 4 * GP_STENCIL_MAX_FIELDS };

// The same steps lay out a tile and, with no scratch memory, count its bytes.
typedef struct layout {
  gp_tile *tile;
  const gp_sweep *sweep;
  int64_t sizes[2];      // The most planes and rows of a table.
  gp_interval listed[2]; // This tile's.
  int constant_count;
  struct {
    double value;
    char *row;
  } constants[MAX_CONSTANT_ROWS];
} layout;

// An odd number of cache lines, so that neighbouring rows and planes fall in different cache sets.
static int64_t odd_lines(int64_t bytes) {
  return (gp_groups(bytes, GP_STENCIL_LINE) | 1) * GP_STENCIL_LINE;
}

static void *take(gp_tile *tile, int64_t bytes) {
  char *taken = tile->scratch != NULL ? tile->scratch + tile->used : NULL;
  tile->used += (size_t)odd_lines(bytes);
  return taken;
}

// Kernels stay inside a field's whole rows, so those need no room around them. And a row of a field
// with one value in each is just that value.
static bool is_bare(const gp_tile *tile, int field) {
  return field >= 0 && (tile->tiling->tile[GP_X] == tile->sweep->axes[GP_X].extent ||
                        (tile->sweep->splats >> field & 1));
}

static char *cell_zero(const gp_tile *tile, int field, char *row) {
  return is_bare(tile, field) ? row : row - tile->origin[GP_X] * tile->sweep->kernels->cell_bytes;
}

static char *constant_row(layout *at, double value) {
  int i = 0;
  while (i < at->constant_count &&
         gp_bits_of_real(at->constants[i].value) != gp_bits_of_real(value)) {
    i++;
  }
  if (i == at->constant_count) {
    const gp_stencil_row_kernels *kernels = at->sweep->kernels;
    char *row = take(at->tile, at->tile->row_bytes);
    if (row != NULL) {
      kernels->derive(row, NULL, &(gp_stencil_source){0, 0, value},
                      at->tile->row_bytes / kernels->cell_bytes);
    }
    at->constants[at->constant_count].value = value;
    at->constants[at->constant_count++].row = row;
  }
  return at->constants[i].row;
}

static void list_ghosts_along(layout *at, gp_row_table table, int field, int axis) {
  const gp_tile *tile = at->tile;
  const gp_stencil_axis along = gp_sweep_axis_of(at->sweep, field, axis);
  const int64_t step = axis == GP_Z ? tile->plane : 1, across = axis == GP_Z ? 1 : tile->plane;
  const int64_t count = gp_interval_size(at->listed[1 - axis]);
  const gp_interval ghosts[] = {{at->listed[axis].begin, tile->limits[axis].begin},
                                {tile->limits[axis].end, at->listed[axis].end}};
  for (int side = GP_LOW; side <= GP_HIGH; side++) {
    for (int64_t index = ghosts[side].begin; index < ghosts[side].end; index++) {
      const gp_stencil_source source = gp_stencil_resolve(&along, index);
      char **to = table + (index - tile->origin[axis]) * step;
      char *const *from = source.sign ? table + (source.index - tile->origin[axis]) * step : to;
      // A derived row gets its place when it is read.
      const bool is_constant = source.sign == 0 && !(tile->derived >> field & 1);
      char *row = is_constant ? cell_zero(tile, field, constant_row(at, source.constant)) : NULL;
      for (int64_t i = 0; i < count * across; i += across) {
        to[i] = is_constant ? row : from[i];
      }
    }
  }
}

// `field` is -1 for rows whose ghosts nobody reads.
static gp_row_table with_ghosts(layout *at, gp_row_table table, int field) {
  for (int axis = GP_Z; axis <= GP_Y && field >= 0; axis++) {
    if (table != NULL && at->tile->reach[axis] > 0) {
      list_ghosts_along(at, table, field, axis);
    }
    for (int side = GP_LOW; side <= GP_HIGH && table == NULL; side++) {
      const gp_stencil_edge *edge = &at->sweep->ends[field][axis][side];
      if (edge->mode == GP_EDGE_CONSTANT) {
        constant_row(at, edge->value);
      }
    }
  }
  return table;
}

static gp_row_table new_table(layout *at) {
  return take(at->tile, at->sizes[GP_Z] * at->sizes[GP_Y] * (int64_t)sizeof(char *));
}

// Lists `count` rows that are `bytes` apart, and start again after `period`.
static void list_rows(char **to, int64_t count, char *first, int64_t bytes, int64_t place,
                      int64_t period) {
  for (int64_t run; count > 0; count -= run, to += run, place = 0) {
    run = gp_min(count, period - place);
    char *row = first + place * bytes;
    for (int64_t i = 0; i < run; i++) {
      to[i] = row + i * bytes;
    }
  }
}

// `bytes` and `periods` are along z and y, and `starts` are the places of the table's first row.
static void list_planes(const layout *at, gp_row_table table, char *first, const int64_t *bytes,
                        const int64_t *starts, const int64_t *periods) {
  const int64_t planes = gp_interval_size(at->listed[GP_Z]);
  if (at->sweep->axes[GP_Y].extent == 1 && at->tile->plane == 1) {
    list_rows(table, planes, first, bytes[GP_Z], starts[GP_Z], periods[GP_Z]);
    return;
  }
  for (int64_t z = 0, place = starts[GP_Z]; z < planes; z++) {
    list_rows(table + z * at->tile->plane, gp_interval_size(at->listed[GP_Y]),
              first + place * bytes[GP_Z], bytes[GP_Y], starts[GP_Y], periods[GP_Y]);
    place = place + 1 < periods[GP_Z] ? place + 1 : 0;
  }
}

// `offset` is the cell of the array at which the grid starts.
static gp_row_table array_table(layout *at, const gp_stencil_field *array, int64_t offset,
                                int field) {
  gp_row_table table = new_table(at);
  if (table != NULL) {
    const int cell_bytes = at->sweep->kernels->cell_bytes;
    const int64_t periods[] = {at->sweep->axes[GP_Z].extent, at->sweep->axes[GP_Y].extent};
    const int64_t starts[] = {gp_image_of(at->listed[GP_Z].begin, periods[GP_Z]),
                              gp_image_of(at->listed[GP_Y].begin, periods[GP_Y])};
    const int64_t bytes[] = {array->strides[GP_Z] * cell_bytes, array->strides[GP_Y] * cell_bytes};
    list_planes(at, table, (char *)array->data + offset * cell_bytes, bytes, starts, periods);
  }
  return with_ghosts(at, table, field);
}

// Without sources, a fixed row stays as its array has it, and needs no copy.
static void share_fixed_rows(const layout *at, gp_row_table table, gp_row_table array) {
  const gp_block all = {{at->listed[GP_Z], at->listed[GP_Y]}};
  const gp_interval planes = gp_free_cells(at->sweep, &all, GP_Z),
                    rows = gp_free_cells(at->sweep, &all, GP_Y);
  const gp_interval fixed[] = {{all.along[GP_Y].begin, rows.begin},
                               {rows.end, all.along[GP_Y].end}};
  const bool has_fixed_rows = gp_interval_size(rows) < gp_interval_size(all.along[GP_Y]);
  for (int64_t z = all.along[GP_Z].begin; z < all.along[GP_Z].end; z++) {
    const bool is_free = gp_interval_has(planes, z);
    for (int side = GP_LOW; side <= (is_free ? GP_HIGH : GP_LOW) && (has_fixed_rows || !is_free);
         side++) {
      const gp_interval shared = is_free ? fixed[side] : all.along[GP_Y];
      const int64_t first = gp_tile_entry(at->tile, z, shared.begin);
      memcpy(table + first, array + first, (size_t)gp_interval_size(shared) * sizeof *table);
    }
  }
}

// `kept` is the planes that it holds besides a batch. `fixed_rows` is a table to take those from.
static gp_row_table ring_table(layout *at, int64_t kept, int field, gp_row_table fixed_rows) {
  gp_tile *tile = at->tile;
  const int64_t periods[] = {gp_min(kept + tile->tiling->batch[GP_Z], at->sizes[GP_Z]),
                             at->sizes[GP_Y]};
  const int64_t bare =
      gp_round_up(at->sweep->axes[GP_X].extent * at->sweep->kernels->cell_bytes, GP_STENCIL_LINE);
  const int64_t pitch = !is_bare(tile, field) ? tile->row_bytes
                        : bare % 512 == 0     ? odd_lines(bare)
                                              : bare;
  const int64_t bytes[] = {odd_lines(periods[GP_Y] * pitch), pitch};
  char *ring = take(tile, periods[GP_Z] * bytes[GP_Z]);
  gp_row_table table = new_table(at);
  if (table != NULL) {
    list_planes(at, table, cell_zero(tile, field, ring), bytes, (const int64_t[]){0, 0}, periods);
  }
  if (table != NULL && fixed_rows != NULL) {
    share_fixed_rows(at, table, fixed_rows);
  }
  return with_ghosts(at, table, field);
}

static gp_row_table get(const layout *at, int level, int slot) {
  return at->tile->tables != NULL ? gp_tile_tables(at->tile, level)[slot] : NULL;
}

static void set(const layout *at, int level, int slot, gp_row_table table) {
  if (at->tile->tables != NULL) {
    gp_tile_tables(at->tile, level)[slot] = table;
  }
}

// A level overwrites the ring of the last but one, whose cells no level reads any more, and which
// are still cached.
static gp_row_table table_of_field(layout *at, int level, int field) {
  const gp_sweep *sweep = at->sweep;
  const int64_t reach = at->tile->reach[GP_Z], depth = at->tile->tiling->depth;
  const bool is_loaded = at->tile->loaded >> field & 1;
  const gp_sweep_role role = sweep->roles[field];
  if (!is_loaded && (level == 0 || role == GP_ROLE_SERIES)) {
    return array_table(at, &sweep->fields[field], level * sweep->step_strides[field], field);
  }
  if (role == GP_ROLE_SERIES) {
    return ring_table(at, 2 * reach, field, NULL);
  }
  if (role == GP_ROLE_CONSTANT || role == GP_ROLE_TRAILING) {
    const int source = role == GP_ROLE_CONSTANT ? field : sweep->copies[field];
    return level == 0 ? ring_table(at, (depth + 1) * reach, field, NULL)
                      : get(at, level - 1, source);
  }
  if (level >= (is_loaded ? 2 : 3)) {
    return get(at, level - 2, field);
  }
  const int64_t later_steps = (depth - 1 - level) / 2 * 2;
  const bool shares = sweep->has_fixed_rows && !is_loaded && sweep->inject.count == 0;
  return ring_table(at, (later_steps + 2) * reach, field, shares ? get(at, 0, field) : NULL);
}

static gp_row_table table_of_value(layout *at, int level, int value) {
  const gp_sweep_stage *stage = &at->sweep->stages[at->sweep->value_stages[value]];
  const int kept = stage->margins[GP_Z][GP_LOW] + stage->margins[GP_Z][GP_HIGH];
  const bool is_kept = kept + stage->margins[GP_Y][GP_LOW] + stage->margins[GP_Y][GP_HIGH] > 0;
  return level > 0 && !is_kept ? get(at, 0, at->sweep->field_count + value)
                               : ring_table(at, kept, -1, NULL);
}

static gp_row_table table_of_output(layout *at, int output) {
  const gp_stencil_field *array = &at->sweep->outputs[output];
  const int64_t skipped = at->sweep->skipped[GP_Z][GP_LOW] * array->strides[GP_Z] +
                          at->sweep->skipped[GP_Y][GP_LOW] * array->strides[GP_Y];
  return at->tile->stored >> output & 1 ? ring_table(at, 0, -1, NULL)
                                        : array_table(at, array, -skipped, -1);
}

static int64_t most_derived_rows(const layout *at) {
  int64_t lines = 0;
  for (int i = 0; i < at->sweep->stage_count; i++) {
    lines = gp_max(lines, at->sweep->stages[i].line_count);
  }
  const int64_t reach = gp_max(at->tile->reach[GP_Z], at->tile->reach[GP_Y]);
  return at->tile->derived != 0
             ? lines * (at->tile->plane == 1 ? 4 * reach
                                             : at->sizes[GP_Y] * at->tile->tiling->batch[GP_Z])
             : 0;
}

static void lay_out(layout *at) {
  gp_tile *tile = at->tile;
  const gp_sweep *sweep = at->sweep;
  const int depth = tile->tiling->depth;
  tile->slots = (int)gp_max(sweep->field_count + sweep->value_count, sweep->output_count);
  tile->tables = take(tile, (int64_t)(depth + 1) * tile->slots * (int64_t)sizeof(gp_row_table));
  for (int level = 0; level < depth; level++) {
    for (int field = 0; field < sweep->field_count; field++) {
      set(at, level, field, table_of_field(at, level, field));
    }
    for (int value = 0; value < sweep->value_count; value++) {
      set(at, level, sweep->field_count + value, table_of_value(at, level, value));
    }
  }
  for (int output = 0; output < sweep->output_count; output++) {
    set(at, depth, output, table_of_output(at, output));
  }
  tile->ghost_rows = take(tile, most_derived_rows(at) * tile->row_bytes);
  tile->workspace = take(tile, tile->scratch == NULL ? (int64_t)gp_interpreter_bytes(sweep) : 0);
}

uint32_t gp_sweep_strided_fields(const gp_sweep *sweep) {
  uint32_t strided = 0;
  for (int field = 0; field < sweep->field_count && sweep->axes[GP_X].extent > 1; field++) {
    strided |= (uint32_t)(sweep->fields[field].strides[GP_X] != 1) << field;
  }
  return strided & ~sweep->splats;
}

static bool negates(const gp_stencil_edge *edges) {
  return edges[GP_LOW].mode == GP_EDGE_ODD || edges[GP_LOW].mode == GP_EDGE_WALL ||
         edges[GP_HIGH].mode == GP_EDGE_ODD || edges[GP_HIGH].mode == GP_EDGE_WALL;
}

// A tile that `crosses` a periodic end of x has all its rows in rings, where they go on.
static void choose_rings(gp_tile *tile, bool crosses) {
  const gp_sweep *sweep = tile->sweep;
  tile->loaded = crosses ? ~sweep->splats : gp_sweep_strided_fields(sweep) | tile->tiling->crowded;
  tile->stored = tile->derived = 0;
  for (int output = 0; output < sweep->output_count; output++) {
    const bool is_strided =
        sweep->outputs[output].strides[GP_X] != 1 && sweep->axes[GP_X].extent > 1;
    tile->stored |= (uint32_t)(crosses || is_strided) << output;
  }
  for (int field = 0; field < sweep->field_count; field++) {
    const bool derives = negates(sweep->ends[field][GP_Z]) || negates(sweep->ends[field][GP_Y]);
    tile->derived |= (uint32_t)derives << field;
  }
}

// The cells at each end of a ring's row that kernels may touch, as they work on whole vectors.
static int64_t slack_of(const gp_tile *tile) {
  const int line = GP_STENCIL_LINE / tile->sweep->kernels->cell_bytes;
  return line + gp_round_up(tile->reach[GP_X], line);
}

// The most cells along an axis that the tables or the rings of any tile have.
static int64_t most_listed(const gp_tile *tile, int axis) {
  const int64_t wanted =
      tile->tiling->tile[axis] + (int64_t)2 * tile->tiling->depth * tile->reach[axis];
  return gp_sweep_wraps(tile->sweep, tile->tiling, axis)
             ? wanted
             : gp_min(wanted, tile->sweep->axes[axis].extent + (int64_t)2 * tile->reach[axis]);
}

static void begin(layout *at, gp_tile *tile, const gp_sweep *sweep, const gp_tiling *tiling) {
  *tile = (gp_tile){.sweep = sweep, .tiling = tiling};
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    tile->reach[axis] = gp_stencil_reach(&sweep->axes[axis]);
  }
  at->tile = tile;
  at->sweep = sweep;
  at->constant_count = 0;
  at->sizes[GP_Z] = most_listed(tile, GP_Z);
  at->sizes[GP_Y] = tile->plane = most_listed(tile, GP_Y);
  const int64_t cells = most_listed(tile, GP_X) + 2 * slack_of(tile);
  tile->row_bytes = odd_lines(cells * sweep->kernels->cell_bytes + GP_STENCIL_LINE);
}

size_t gp_tile_bytes(const gp_sweep *sweep, const gp_tiling *tiling) {
  size_t most = 0;
  for (int crosses = 0; crosses <= gp_sweep_wraps(sweep, tiling, GP_X); crosses++) {
    layout at;
    gp_tile tile;
    begin(&at, &tile, sweep, tiling);
    choose_rings(&tile, crosses);
    lay_out(&at);
    most = tile.used > most ? tile.used : most;
  }
  return most;
}

// Gives the cells that the first step reads.
static gp_interval place_along(gp_tile *tile, int axis) {
  const gp_sweep *sweep = tile->sweep;
  const int64_t extent = sweep->axes[axis].extent;
  const int64_t begin = tile->own.along[axis].begin, end = tile->own.along[axis].end;
  const int64_t reach = tile->reach[axis], margin = tile->tiling->depth * reach;
  const gp_interval wanted = {begin - margin, end + margin};
  const bool wraps = gp_sweep_wraps(sweep, tile->tiling, axis);
  tile->limits[axis] = wraps ? wanted : (gp_interval){0, extent};
  return wraps ? wanted : gp_intersect(wanted, (gp_interval){-reach, extent + reach});
}

void gp_tile_open(gp_tile *tile, const gp_sweep *sweep, const gp_block *own, char *scratch) {
  layout at;
  begin(&at, tile, sweep, &sweep->tiling);
  tile->scratch = scratch;
  tile->own = *own;
  gp_interval read[3];
  for (int axis = GP_X; axis >= GP_Z; axis--) {
    read[axis] = place_along(tile, axis);
    tile->origin[axis] = read[axis].begin;
  }
  memcpy(at.listed, read, sizeof at.listed);
  const int64_t slack = slack_of(tile);
  const int64_t line = GP_STENCIL_LINE / sweep->kernels->cell_bytes;
  tile->origin[GP_X] = (read[GP_X].begin - slack) & -line;
  const bool is_near_end =
      read[GP_X].begin < slack || read[GP_X].end + slack > sweep->axes[GP_X].extent;
  choose_rings(tile, is_near_end && gp_sweep_wraps(sweep, &sweep->tiling, GP_X));
  lay_out(&at);
}

// The last axis is padded last, so its rule comes first.
static char *derive_row(const gp_tile *tile, gp_row_table table, int field, const int64_t *place,
                        char *room) {
  gp_stencil_source both = {0, 1, -0.0};
  int64_t inside[] = {place[GP_Z], place[GP_Y]};
  for (int axis = GP_Y; axis >= GP_Z && both.sign != 0; axis--) {
    if (!gp_interval_has(tile->limits[axis], place[axis])) {
      const gp_stencil_axis along = gp_sweep_axis_of(tile->sweep, field, axis);
      const gp_stencil_source source = gp_stencil_resolve(&along, place[axis]);
      both.constant += both.sign * source.constant;
      both.sign *= source.sign;
      inside[axis] = source.index;
    }
  }
  const gp_interval cells =
      tile->sweep->splats >> field & 1 ? (gp_interval){0, 1} : gp_tile_span(tile, 0, GP_X);
  const int64_t skipped = cells.begin * tile->sweep->kernels->cell_bytes;
  const char *from =
      both.sign ? table[gp_tile_entry(tile, inside[GP_Z], inside[GP_Y])] + skipped : NULL;
  char *row = cell_zero(tile, field, room);
  tile->sweep->kernels->derive(row + skipped, from, &both, gp_interval_size(cells));
  return row;
}

void gp_tile_derive_rows(const gp_tile *tile, int level, const gp_sweep_stage *stage,
                         const gp_block *block) {
  char *room = tile->ghost_rows;
  int lines = 0;
  for (const gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
    const bool starts_line = gp_stencil_reads_tap(op) && op->line == lines;
    lines += starts_line;
    if (!starts_line || op->slot >= tile->sweep->field_count || !(tile->derived >> op->slot & 1)) {
      continue;
    }
    gp_row_table table = gp_tile_tables(tile, level)[op->slot];
    for (int64_t z = block->along[GP_Z].begin; z < block->along[GP_Z].end; z++) {
      for (int64_t y = block->along[GP_Y].begin; y < block->along[GP_Y].end; y++) {
        const int64_t place[] = {z + op->offset[GP_Z], y + op->offset[GP_Y]};
        if (!gp_interval_has(tile->limits[GP_Z], place[GP_Z]) ||
            !gp_interval_has(tile->limits[GP_Y], place[GP_Y])) {
          table[gp_tile_entry(tile, place[GP_Z], place[GP_Y])] =
              derive_row(tile, table, op->slot, place, room);
          room += tile->row_bytes;
        }
      }
    }
  }
}
