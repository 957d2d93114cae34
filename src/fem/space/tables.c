// Builds a set's table of DoFs, in the CPU's or the GPU's form of kernels/table.h.
#include "fem/space/cell_set.h"
#include "runtime/alloc.h"
#include "runtime/integer.h"

#include <stdlib.h>
#include <string.h>

typedef struct builder {
  const gp_cell_set *set;
  int lanes;
  bool *seen;        // By DoF. NULL where it doesn't matter.
  unsigned *entries; // The table.
  int64_t entry_count;
  gp_batch_items *batches;
  unsigned *lane_entries; // One batch's: lanes x slots.
  unsigned *grouped;      // Its singles, and from the middle on its flagged items.
  int slot_order[GP_MAX_CELL_DOFS];
} builder;

void gp_cell_set_dofs(const gp_cell_set *set, int64_t position, unsigned *entries) {
  const gp_space *space = set->space;
  const gp_position at = set->positions[position];
  const int count = set->slots / space->components;
  int32_t nodes[GP_MAX_CELL_NODES];
  gp_space_cell_nodes(space, at.cell, nodes);
  for (int local = 0; local < count; local++) {
    const int32_t node =
        nodes[set->on_faces ? gp_turned_node(space->mesh->dim, at, space->order + 1, local)
                            : local];
    for (int component = 0; component < space->components; component++) {
      const unsigned flag = space->fixed[node] >> component & 1 ? GP_ENTRY_DIRICHLET : 0;
      entries[component * count + local] = (unsigned)(node * space->components + component) | flag;
    }
  }
}

static void keep_owned(builder *b, int32_t cell, unsigned *entries) {
  const int nodes = gp_space_nodes_per_cell(b->set->space);
  const bool has_mask = gp_constraint_mask(b->set->space->mesh, cell) != 0;
  for (int slot = 0; slot < b->set->slots; slot++) {
    bool *seen = &b->seen[entries[slot] & GP_ENTRY_INDEX];
    if (*seen || (has_mask && gp_space_node_hangs(b->set->space, cell, slot % nodes))) {
      entries[slot] = GP_ENTRY_ABSENT;
    } else {
      *seen = true;
    }
  }
}

// Call it for the positions in order.
static void read_entries(builder *b, int64_t position, unsigned *entries) {
  const gp_cell_set *set = b->set;
  if (set->positions[position].is_padding) {
    memset(entries, 0xff, (size_t)set->slots * sizeof *entries);
  } else if (set->numbering == GP_PRIVATE_DOFS) {
    for (int slot = 0; slot < set->slots; slot++) {
      entries[slot] = (unsigned)(position * set->slots + slot);
    }
  } else {
    gp_cell_set_dofs(set, position, entries);
    if (set->numbering == GP_OWNED_DOFS) {
      keep_owned(b, set->positions[position].cell, entries);
    }
  }
}

static gp_status build_for_gpu(builder *b) {
  const gp_cell_set *set = b->set;
  b->entry_count = set->count * set->slots;
  GP_TRY(GP_ALLOC(b->entries, b->entry_count));
  for (int64_t position = 0; position < set->count; position++) {
    unsigned *entries = b->entries + position * set->slots;
    read_entries(b, position, entries);
    for (int slot = 0; set->numbering != GP_OWNED_DOFS && slot < set->slots; slot++) {
      bool *seen = &b->seen[entries[slot] & GP_ENTRY_INDEX];
      entries[slot] |= *seen ? 0 : GP_ENTRY_FIRST;
      *seen = true;
    }
  }
  return GP_OK;
}

// Entity by entity, which is the order in which DoFs are likely to be consecutive.
static void order_slots(builder *b) {
  const gp_space *space = b->set->space;
  const int side = space->order + 1;
  const int nodes = gp_space_nodes_per_cell(space);
  int count = 0;
  for (int entity = 0; entity < 27; entity++) {
    for (int local = 0; local < nodes; local++) {
      int owner = 0;
      for (int rest = local, weight = 1; rest > 0; rest /= side, weight *= 3) {
        owner += weight * ((rest % side > 0) + (rest % side == space->order));
      }
      for (int component = 0; owner == entity && component < space->components; component++) {
        b->slot_order[count++] = component * nodes + local;
      }
    }
  }
}

// Writes the item of a slot, and gives its entries' bits together.
static unsigned write_item(const builder *b, int slot, unsigned *item) {
  unsigned bits = 0;
  for (int lane = 0; lane < b->lanes; lane++) {
    item[lane] = b->lane_entries[lane * b->set->slots + slot];
    bits |= item[lane];
  }
  item[b->lanes] = (unsigned)slot;
  return bits;
}

static bool follows(const builder *b, const unsigned *item, int slot) {
  bool all = true;
  for (int lane = 0; lane < b->lanes; lane++) {
    all &= b->lane_entries[lane * b->set->slots + slot] == item[lane] + 1;
  }
  return all;
}

static void group_items(builder *b, gp_batch_items *items) {
  const int slots = b->set->slots;
  const int size = b->lanes + 1;
  const size_t item_bytes = (size_t)size * sizeof(unsigned);
  unsigned *singles = b->grouped;
  unsigned *flagged = b->grouped + slots * size;
  unsigned *item = b->entries + items->start;
  for (int i = 0; i < slots; i++) {
    if (write_item(b, b->slot_order[i], item) > GP_ENTRY_INDEX) {
      memcpy(flagged + items->flagged++ * size, item, item_bytes);
    } else if (i + 1 < slots && follows(b, item, b->slot_order[i + 1])) {
      item[b->lanes] |= (unsigned)b->slot_order[++i] << 16;
      item += size;
      items->pairs++;
    } else {
      memcpy(singles + items->singles++ * size, item, item_bytes);
    }
  }
  memcpy(item, singles, (size_t)items->singles * item_bytes);
  memcpy(item + items->singles * size, flagged, (size_t)items->flagged * item_bytes);
  b->entry_count += (items->pairs + items->singles + items->flagged) * size;
}

static gp_status build_for_cpu(builder *b) {
  const gp_cell_set *set = b->set;
  const int64_t batch_count = set->count / b->lanes;
  GP_TRY(GP_ALLOC(b->entries, batch_count * set->slots * (b->lanes + 1)));
  GP_TRY(GP_ALLOC(b->batches, batch_count));
  GP_TRY(GP_ALLOC(b->lane_entries, set->slots * b->lanes));
  GP_TRY(GP_ALLOC(b->grouped, 2 * set->slots * (b->lanes + 1)));
  order_slots(b);
  unsigned dofs_so_far = 0;
  for (int64_t batch = 0; batch < batch_count; batch++) {
    gp_batch_items *items = &b->batches[batch];
    *items = (gp_batch_items){.start = b->entry_count, .fresh_begin = dofs_so_far};
    for (int lane = 0; lane < b->lanes; lane++) {
      read_entries(b, batch * b->lanes + lane, b->lane_entries + lane * set->slots);
    }
    for (int i = 0; i < b->lanes * set->slots; i++) {
      const unsigned end = (b->lane_entries[i] + 1) & GP_ENTRY_INDEX; // 0 if absent.
      dofs_so_far = end > dofs_so_far ? end : dofs_so_far;
    }
    items->fresh_end = dofs_so_far;
    group_items(b, items);
  }
  return GP_OK;
}

static int table_number(const gp_cell_set *set, gp_dtype dtype) {
  return dtype == GP_F64 || !gp_device_is_host(set->device);
}

static gp_status build(gp_context *context, builder *b, gp_table_buffers *table) {
  const gp_cell_set *set = b->set;
  const bool is_host = gp_device_is_host(set->device);
  if (!is_host || set->numbering == GP_OWNED_DOFS) {
    GP_TRY(GP_ALLOC(b->seen, set->dof_count));
  }
  GP_TRY(is_host ? build_for_cpu(b) : build_for_gpu(b));
  if (is_host && table->batches == NULL) {
    const size_t bytes = (size_t)(set->count / b->lanes) * sizeof(gp_batch_items);
    GP_TRY(gp_buffer_create_from(context, set->device, b->batches, bytes, &table->batches));
  }
  return gp_buffer_create_from(context, set->device, b->entries,
                               (size_t)b->entry_count * sizeof(unsigned), &table->entries);
}

gp_status gp_cell_set_prepare_table(gp_context *context, gp_cell_set *set, gp_dtype dtype) {
  gp_table_buffers *table = &set->tables[table_number(set, dtype)];
  if (table->entries != NULL) {
    return GP_OK;
  }
  builder b = {.set = set, .lanes = gp_cell_set_lanes(set, dtype)};
  const gp_status status = build(context, &b, table);
  free(b.seen);
  free(b.entries);
  free(b.batches);
  free(b.lane_entries);
  free(b.grouped);
  return status;
}

gp_cell_table gp_cell_set_table(const gp_cell_set *set, gp_dtype dtype, gp_access *accesses) {
  const gp_table_buffers *buffers = &set->tables[table_number(set, dtype)];
  gp_buffer *used[GP_TABLE_ACCESSES] = {buffers->entries, buffers->batches, set->chunks, set->masks,
                                        set->lower_half};
  for (int i = 0; i < GP_TABLE_ACCESSES; i++) {
    accesses[i] = gp_reads(used[i]);
  }
  gp_cell_table table = {.dim = set->space->mesh->dim,
                         .axis_nodes = set->space->order + 1,
                         .components = set->space->components,
                         .entries = gp_buffer_data(buffers->entries),
                         .masks = gp_buffer_data(set->masks),
                         .lower_half = gp_buffer_data(set->lower_half),
                         .batches = gp_buffer_data(buffers->batches),
                         .cell_count = set->count};
  if (set->chunks != NULL) {
    const int *lists = gp_buffer_data(set->chunks);
    const int starts = set->group_count + 1;
    table.chunks = (gp_chunk_graph){set->group_count, lists, lists + starts, lists + 2 * starts};
  }
  return table;
}
