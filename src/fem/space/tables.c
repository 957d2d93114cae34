// Builds a block's table of DoFs, in the CPU's or the GPU's form of kernels/table.h.
#include "base/alloc.h"
#include "base/integer.h"
#include "fem/space/cell_block.h"
#include "platform/parallel.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(GP_MAX_CELL_DOFS *GP_MAX_LANES <= UINT16_MAX, "a slot's offset has 16 bits");

enum { F32_LINE_SHIFT = 4, F64_LINE_SHIFT = 3 }; // From a DoF to its cache line.

// Each thread has one, and builds the table of a run of chunks.
typedef struct builder {
  const gp_cell_block *block;
  int lanes;
  bool *seen;        // By DoF. NULL where it doesn't matter, and then there may be many threads.
  unsigned *entries; // Its part of the table. A GPU's threads share the whole.
  int64_t entry_count;
  gp_batch_runs *batches; // Shared. Its own count from the start of its `entries` and `prefetches`.
  int64_t first_batch, end_batch;
  unsigned *lane_entries; // One batch's: lanes x slots.
  unsigned *grouped;      // Its runs, kind by kind.
  int widest;             // Of the runs.
  unsigned *prefetches;
  int64_t prefetch_count;
  unsigned dofs_so_far; // The end of those in its batches.
  int line_shift;
  int *line_chunks; // For each line of a vector: 1 + the last chunk that used it.
  int slot_order[GP_MAX_CELL_DOFS];
  gp_status status;
} builder;

void gp_cell_block_dofs(const gp_cell_block *block, int64_t position, unsigned *entries) {
  const gp_space *space = block->space;
  const gp_position at = block->positions[position];
  const int count = block->cell_nodes;
  int32_t nodes[GP_MAX_CELL_NODES];
  gp_request_cell(space->mesh->topology, gp_cell_ahead(block, position));
  if (gp_is_dense(block)) { // Halfway there, the entities have come.
    const int64_t nearer = (position + gp_place_ahead(position, block->count)) / 2;
    const int32_t *entities =
        gp_cell_entities(space->mesh->topology, block->positions[nearer].cell);
    for (int k = 0; k < count && k < space->mesh->topology->entity_stride; k++) {
      __builtin_prefetch(space->first_nodes + entities[k]);
    }
  }
  gp_space_cell_nodes(space, at.cell, nodes);
  const int16_t *turned =
      block->turned_nodes != NULL ? block->turned_nodes + at.turn * count : NULL;
  if (space->components == 1) {
    for (int local = 0; local < count; local++) {
      const int32_t node = nodes[turned != NULL ? turned[local] : local];
      entries[local] = (unsigned)node | (space->fixed[node] & 1) * GP_ENTRY_DIRICHLET;
    }
    return;
  }
  for (int local = 0; local < count; local++) {
    const int32_t node = nodes[turned != NULL ? turned[local] : local];
    for (int component = 0; component < space->components; component++) {
      const unsigned flag = space->fixed[node] >> component & 1 ? GP_ENTRY_DIRICHLET : 0;
      entries[component * count + local] = (unsigned)(node * space->components + component) | flag;
    }
  }
}

static void keep_owned(builder *b, int32_t cell, unsigned *entries) {
  const int nodes = b->block->cell_nodes;
  const bool has_mask = gp_constraint_mask(b->block->space->mesh, cell) != 0;
  for (int slot = 0; slot < b->block->slots; slot++) {
    bool *seen = &b->seen[entries[slot] & GP_ENTRY_INDEX];
    if (*seen || (has_mask && gp_space_node_hangs(b->block->space, cell, slot % nodes))) {
      entries[slot] = GP_ENTRY_ABSENT;
    } else {
      *seen = true;
    }
  }
}

// Call it for the positions in order.
static void read_entries(builder *b, int64_t position, unsigned *entries) {
  const gp_cell_block *block = b->block;
  if (block->positions[position].is_padding) {
    memset(entries, 0xff, (size_t)block->slots * sizeof *entries);
  } else if (block->numbering == GP_PRIVATE_DOFS) {
    for (int slot = 0; slot < block->slots; slot++) {
      entries[slot] = (unsigned)(position * block->slots + slot);
    }
  } else {
    gp_cell_block_dofs(block, position, entries);
    if (block->numbering == GP_OWNED_DOFS) {
      keep_owned(b, block->positions[position].cell, entries);
    }
  }
}

static void build_for_gpu(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  builder *b = data;
  const int slots = b->block->slots, axis_nodes = gp_axis_nodes(b->block);
  for (int64_t position = begin; position < end; position++) {
    unsigned entries[GP_MAX_CELL_DOFS];
    read_entries(b, position, entries);
    for (int slot = 0; slot < slots; slot++) {
      b->entries[gp_cell_place(axis_nodes, position, slots, slot)] = entries[slot];
    }
  }
}

// Entity by entity, which is the order in which DoFs are likely to be consecutive.
static void order_slots(builder *b) {
  const gp_space *space = b->block->space;
  const gp_lattice *lattice = gp_lattice_of(b->block->shape.kind, space->order);
  int count = 0;
  int entities[GP_MAX_ENTITIES];
  gp_order_entities(lattice->kind, entities);
  for (int place = 0; place < gp_reference_cells[lattice->kind].entity_count; place++) {
    const int entity = space->order == 1 ? place : entities[place]; // Corners stay in slot order.
    for (int local = 0; local < lattice->count; local++) {
      for (int k = 0; lattice->entities[local] == entity && k < space->components; k++) {
        b->slot_order[count++] = k * lattice->count + local;
      }
    }
  }
}

// Whether each lane's DoF in one slot is `distance` past its DoF in another.
static bool follows(const builder *b, int slot, int distance, int later_slot) {
  bool all = true;
  for (int lane = 0; lane < b->lanes; lane++) {
    const unsigned *entries = b->lane_entries + lane * b->block->slots;
    all &= entries[later_slot] == entries[slot] + distance;
  }
  return all;
}

// Of the run that starts at this place in the order of the slots.
static gp_run_kind choose_kind(const builder *b, int place) {
  const int *slots = b->slot_order + place;
  for (int lane = 0; lane < b->lanes; lane++) {
    if (b->lane_entries[lane * b->block->slots + slots[0]] > GP_ENTRY_INDEX) {
      return GP_FLAGGED;
    }
  }
  const int widest = (int)gp_min(b->widest, b->block->slots - place);
  int width = 1;
  while (width < widest && follows(b, slots[0], width, slots[width])) {
    width++;
  }
  return width == 4 ? GP_QUAD : width > 1 ? GP_PAIR : GP_SINGLE;
}

static void write_run(const builder *b, int place, int width, unsigned *run) {
  for (int lane = 0; lane < b->lanes; lane++) {
    run[lane] = b->lane_entries[lane * b->block->slots + b->slot_order[place]];
  }
  uint16_t slots[4] = {0};
  for (int i = 0; i < width; i++) {
    slots[i] = (uint16_t)(b->slot_order[place + i] * b->lanes);
  }
  memcpy(run + b->lanes, slots, (size_t)gp_round_up(width, 2) * sizeof *slots);
}

static void group_runs(builder *b, gp_batch_runs *runs) {
  const int room = b->block->slots * gp_run_size(GP_SINGLE, b->lanes);
  for (int place = 0; place < b->block->slots;) {
    const gp_run_kind kind = choose_kind(b, place);
    const int at = runs->counts[kind]++ * gp_run_size(kind, b->lanes);
    write_run(b, place, gp_run_width(kind), b->grouped + kind * room + at);
    place += gp_run_width(kind);
  }
  runs->start = b->entry_count;
  for (gp_run_kind kind = 0; kind < GP_RUN_KINDS; kind++) {
    const int count = runs->counts[kind] * gp_run_size(kind, b->lanes);
    memcpy(b->entries + b->entry_count, b->grouped + kind * room, (size_t)count * sizeof(unsigned));
    b->entry_count += count;
  }
}

// Leaves in `fresh_end` the end of the batch's own DoFs.
static void note_new_dofs(builder *b, int chunk, gp_batch_runs *runs) {
  unsigned *prefetches = b->prefetches + b->prefetch_count, end = 0;
  const unsigned first_fresh = b->block->can_overwrite ? b->dofs_so_far : GP_ENTRY_INDEX;
  int count = 0;
  for (int i = 0; i < b->lanes * b->block->slots; i++) {
    const unsigned dof = b->lane_entries[i] & GP_ENTRY_INDEX;
    if (dof != GP_ENTRY_INDEX) {
      int *last_chunk = &b->line_chunks[dof >> b->line_shift];
      end = dof < end ? end : dof + 1;
      prefetches[count] = dof;
      count += *last_chunk != chunk + 1 && dof < first_fresh;
      *last_chunk = chunk + 1;
    }
  }
  b->dofs_so_far = (unsigned)gp_max(b->dofs_so_far, end);
  *runs = (gp_batch_runs){.prefetches_start = b->prefetch_count,
                          .prefetches = (unsigned short)count,
                          .fresh_end = b->block->can_overwrite ? end : 0};
  b->prefetch_count += count;
}

static gp_status build_chunks(builder *b, int first_chunk, int end_chunk) {
  const gp_cell_block *block = b->block;
  b->first_batch = block->group_starts[first_chunk] / b->lanes;
  b->end_batch = block->group_starts[end_chunk] / b->lanes;
  const int64_t slots = (b->end_batch - b->first_batch) * block->slots;
  // Only the pages that are used take memory.
  GP_TRY(GP_ALLOC(b->entries, slots * (2 * b->lanes + 1)));
  GP_TRY(GP_ALLOC(b->prefetches, slots * b->lanes + 1));
  GP_TRY(GP_ALLOC(b->line_chunks, (block->dof_count >> b->line_shift) + 1));
  GP_TRY(GP_ALLOC(b->lane_entries, block->slots * b->lanes));
  GP_TRY(GP_ALLOC(b->grouped, GP_RUN_KINDS * block->slots * (b->lanes + 1)));
  order_slots(b);
  // Runs of corners overlap from lane to lane, and a load that straddles two stores stalls.
  b->widest = block->space->order == 1 ? block->space->components : gp_run_width(GP_QUAD);
  for (int chunk = first_chunk; chunk < end_chunk; chunk++) {
    for (int first = block->group_starts[chunk]; first < block->group_starts[chunk + 1];
         first += b->lanes) {
      gp_batch_runs *runs = &b->batches[first / b->lanes];
      for (int lane = 0; lane < b->lanes; lane++) {
        read_entries(b, first + lane, b->lane_entries + lane * block->slots);
      }
      note_new_dofs(b, chunk, runs);
      group_runs(b, runs);
    }
  }
  return GP_OK;
}

static void build_for_cpu(void *data, int64_t begin, int64_t end, int thread) {
  builder *b = (builder *)data + thread;
  b->status = build_chunks(b, (int)begin, (int)end);
}

// The table is each builder's entries and then its prefetches. Gives their count.
static int64_t join_batches(const builder *builders, int count) {
  int64_t start = 0;
  unsigned dofs_so_far = 0;
  for (const builder *b = builders; b < builders + count; b++) {
    for (gp_batch_runs *runs = b->batches + b->first_batch; runs < b->batches + b->end_batch;
         runs++) {
      runs->start += start;
      runs->prefetches_start += start + b->entry_count;
      runs->fresh_begin = dofs_so_far;
      runs->fresh_end = dofs_so_far = (unsigned)gp_max(dofs_so_far, runs->fresh_end);
    }
    start += b->entry_count + b->prefetch_count;
  }
  return start;
}

static gp_status write_entries(gp_context *context, const builder *builders, int count,
                               gp_buffer *entries) {
  size_t at = 0;
  for (const builder *b = builders; b < builders + count; b++) {
    const size_t entry_bytes = (size_t)b->entry_count * sizeof(unsigned),
                 prefetch_bytes = (size_t)b->prefetch_count * sizeof(unsigned);
    GP_TRY(gp_buffer_write(context, entries, at, b->entries, entry_bytes));
    GP_TRY(gp_buffer_write(context, entries, at + entry_bytes, b->prefetches, prefetch_bytes));
    at += entry_bytes + prefetch_bytes;
  }
  return GP_OK;
}

static gp_status make_cpu_table(gp_context *context, builder *builders, int threads,
                                gp_table_buffers *table) {
  const gp_cell_block *block = builders->block;
  const int64_t batch_count = block->count / builders->lanes;
  GP_TRY(GP_ALLOC(builders->batches, batch_count));
  for (int thread = 1; thread < threads; thread++) {
    builders[thread] = builders[0];
  }
  gp_parallel_for(threads, block->group_count, build_for_cpu, builders);
  for (int thread = 0; thread < threads; thread++) {
    if (builders[thread].status != GP_OK) {
      return gp_fail(GP_ERROR_MEMORY, "out of host memory");
    }
  }
  const int64_t count = join_batches(builders, threads);
  gp_buffer_release(table->batches); // From an attempt with other threads that ran out of memory.
  table->batches = NULL;
  GP_TRY(gp_buffer_create_from(context, block->device, builders->batches,
                               (size_t)batch_count * sizeof(gp_batch_runs), &table->batches));
  gp_buffer *entries;
  GP_TRY(gp_buffer_create(context, block->device, (size_t)count * sizeof(unsigned), &entries));
  const gp_status status = write_entries(context, builders, threads, entries);
  table->entries = status == GP_OK ? gp_buffer_retain(entries) : NULL;
  gp_buffer_release(entries);
  return status;
}

static gp_status make_gpu_table(gp_context *context, gp_cell_block *block, builder *b, int threads,
                                gp_table_buffers *table) {
  const int64_t count = gp_cell_room(block) * block->slots;
  GP_TRY(GP_ALLOC(b->entries, count));
  gp_parallel_for(threads, block->count, build_for_gpu, b);
  return gp_buffer_create_from(context, block->device, b->entries, (size_t)count * sizeof(unsigned),
                               &table->entries);
}

static int table_number(const gp_cell_block *block, gp_dtype dtype) {
  return dtype == GP_F64 || !gp_device_is_host(block->device);
}

gp_status gp_cell_block_prepare_table(gp_context *context, gp_cell_block *block, gp_dtype dtype,
                                      bool *is_taken) {
  gp_table_buffers *table = &block->tables[table_number(block, dtype)];
  if (table->entries != NULL) {
    return GP_OK;
  }
  const int threads =
      is_taken != NULL ? 1 : gp_host_threads_for(block->count * block->slots, 8 * GP_CELL_GRAIN);
  builder *builders;
  GP_TRY(GP_ALLOC(builders, threads));
  builders->block = block;
  builders->lanes = gp_cell_block_lanes(block, dtype);
  builders->line_shift = dtype == GP_F32 ? F32_LINE_SHIFT : F64_LINE_SHIFT;
  builders->seen = is_taken;
  const gp_status status = gp_device_is_host(block->device)
                               ? make_cpu_table(context, builders, threads, table)
                               : make_gpu_table(context, block, builders, threads, table);
  free(builders->batches);
  for (builder *b = builders; b < builders + threads; b++) {
    free(b->entries);
    free(b->lane_entries);
    free(b->grouped);
    free(b->prefetches);
    free(b->line_chunks);
  }
  free(builders);
  return status;
}

gp_cell_table gp_cell_block_table(const gp_cell_block *block, gp_dtype dtype, gp_access *accesses) {
  const gp_table_buffers *buffers = &block->tables[table_number(block, dtype)];
  gp_buffer *used[GP_TABLE_ACCESSES] = {buffers->entries, buffers->batches, block->chunks,
                                        block->masks, block->lower_half};
  for (int i = 0; i < GP_TABLE_ACCESSES; i++) {
    accesses[i] = gp_reads(used[i]);
  }
  gp_cell_table table = {.dim = block->space->mesh->dim,
                         .axis_nodes = gp_axis_nodes(block),
                         .cell_nodes = block->cell_nodes,
                         .components = block->space->components,
                         .entries = gp_buffer_data(buffers->entries),
                         .masks = gp_buffer_data(block->masks),
                         .lower_half = gp_buffer_data(block->lower_half),
                         .batches = gp_buffer_data(buffers->batches),
                         .on_faces = block->on_faces,
                         .cell_count = block->count};
  if (block->chunks != NULL) {
    const int *lists = gp_buffer_data(block->chunks);
    const int starts = block->group_count + 1;
    table.chunks = (gp_chunk_graph){block->group_count, lists, lists + starts, lists + 2 * starts};
  }
  return table;
}
