#include "fem/space/cell_block.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "fem/kernels/arguments.h"
#include "mesh/cell_map.h"
#include "platform/parallel.h"

#include <stdlib.h>
#include <string.h>

static gp_status upload_chunks(gp_context *context, gp_cell_block *block,
                               const gp_partition *partition) {
  const size_t starts = (size_t)(block->group_count + 1) * sizeof(int);
  const size_t links = (size_t)partition->predecessor_starts[block->group_count] * sizeof(int);
  GP_TRY(gp_buffer_create(context, block->device, 2 * starts + links, &block->chunks));
  GP_TRY(gp_buffer_write(context, block->chunks, 0, block->group_starts, starts));
  GP_TRY(gp_buffer_write(context, block->chunks, starts, partition->predecessor_starts, starts));
  return gp_buffer_write(context, block->chunks, 2 * starts, partition->predecessors, links);
}

static gp_status upload_lower_half(gp_context *context, gp_cell_block *block) {
  const gp_axis_matrix *matrix = &block->space->lower_half;
  return gp_buffer_create_from(context, block->device, matrix, sizeof *matrix, &block->lower_half);
}

static gp_status upload_masks(gp_context *context, gp_cell_block *block) {
  const gp_space *space = block->space;
  GP_TRY(upload_lower_half(context, block));
  unsigned short *masks;
  GP_TRY(GP_ALLOC(masks, block->count));
  for (int64_t i = 0; i < block->count; i++) {
    masks[i] = (unsigned short)gp_turned_mask(space->mesh, block->positions[i]);
  }
  const gp_status status = gp_buffer_create_from(
      context, block->device, masks, (size_t)block->count * sizeof *masks, &block->masks);
  free(masks);
  return status;
}

static gp_status number_privately(gp_cell_block *block) {
  block->numbering = GP_PRIVATE_DOFS;
  block->can_overwrite = true;
  block->dof_count = block->count * block->slots;
  if (block->dof_count >= GP_ENTRY_INDEX) {
    return gp_fail(GP_ERROR_ARGUMENT, "%lld cells with %d DoFs each are too many to take apart",
                   (long long)block->count, block->slots);
  }
  return GP_OK;
}

static gp_status allocate(gp_device *device, gp_space *space, gp_cell_block_shape shape,
                          gp_cell_block **block) {
  const gp_lattice *lattice = gp_lattice_of(shape.kind, space->order);
  const bool needs_only_corners = shape.is_affine && !gp_is_tensor(shape.kind);
  GP_TRY(GP_ALLOC(*block, 1));
  **block = (gp_cell_block){.references = 1,
                            .space = gp_space_retain(space),
                            .device = device,
                            .shape = shape,
                            .on_faces = shape.face_axis != GP_NO_FACE || shape.cut_tags != 0,
                            .map_order = needs_only_corners ? 1 : space->mesh->geometry_order,
                            .lanes = gp_device_is_host(device) ? *GP_BEST(gp_cell_lanes_f64) : 1,
                            .cell_nodes = lattice->count,
                            .slots = space->components * lattice->count,
                            .dof_count = space->dof_count};
  return gp_turn_nodes(*block, space->order, &(*block)->turned_nodes);
}

gp_status gp_cell_block_create(gp_context *context, gp_device *device, gp_space *space,
                               gp_cell_block_shape shape, gp_numbering numbering,
                               const gp_partition *partition, const uint8_t *chosen,
                               gp_cell_block **block) {
  GP_TRY(allocate(device, space, shape, block));
  (*block)->numbering = numbering;
  GP_TRY(gp_arrange_positions(*block, partition, chosen));
  if (gp_device_is_host(device)) {
    GP_TRY(upload_chunks(context, *block, partition));
  }
  if (space->mesh->topology->constraint_masks != NULL && numbering != GP_OWNED_DOFS) {
    GP_TRY(upload_masks(context, *block));
  }
  return GP_OK;
}

static gp_buffer *share(gp_buffer *buffer) {
  return buffer != NULL ? gp_buffer_retain(buffer) : NULL;
}

gp_status gp_cell_block_copy(gp_context *context, const gp_cell_block *block, gp_space *space,
                             gp_cell_block **copy) {
  GP_TRY(allocate(block->device, space, block->shape, copy));
  gp_cell_block *to = *copy;
  to->point_choice = block->point_choice;
  gp_space_retain(to->point_choice.space);
  to->first = block->first;
  to->count = block->count;
  to->group_count = block->group_count;
  to->chunks = share(block->chunks);
  to->masks = share(block->masks);
  GP_TRY(GP_ALLOC(to->positions, to->count));
  GP_TRY(GP_ALLOC(to->group_starts, to->group_count + 1));
  memcpy(to->positions, block->positions, (size_t)to->count * sizeof(gp_position));
  memcpy(to->group_starts, block->group_starts, (size_t)(to->group_count + 1) * sizeof(int));
  return to->masks == NULL ? GP_OK : upload_lower_half(context, to);
}

// With no DoFs in common, its chunks needn't wait for one another.
static gp_status divide_evenly(gp_context *context, gp_cell_block *block) {
  enum { CHUNKS = 16 };
  const int64_t size = gp_round_up(gp_groups(block->count, CHUNKS), GP_MAX_LANES);
  int no_predecessors[CHUNKS + 1] = {0};
  block->group_count = CHUNKS;
  GP_TRY(GP_ALLOC(block->group_starts, CHUNKS + 1));
  for (int chunk = 1; chunk <= CHUNKS; chunk++) {
    block->group_starts[chunk] = (int)gp_min(chunk * size, block->count);
  }
  const gp_partition apart = {.predecessor_starts = no_predecessors,
                              .predecessors = no_predecessors};
  return gp_device_is_host(block->device) ? upload_chunks(context, block, &apart) : GP_OK;
}

gp_status gp_cell_block_private_copy(gp_context *context, const gp_cell_block *block, int64_t first,
                                     int64_t count, gp_cell_block **copy) {
  GP_TRY(allocate(block->device, block->space, block->shape, copy));
  gp_cell_block *to = *copy;
  to->count = count;
  GP_TRY(number_privately(to));
  GP_TRY(GP_ALLOC(to->positions, count));
  for (int64_t i = 0; i < count; i++) {
    to->positions[i] = block->positions[first + i];
    to->positions[i].is_padding = false;
  }
  GP_TRY(divide_evenly(context, to));
  return block->masks != NULL ? upload_masks(context, to) : GP_OK;
}

gp_cell_block *gp_cell_block_retain(gp_cell_block *block) {
  block->references++;
  return block;
}

void gp_cell_block_release(gp_cell_block *block) {
  if (block == NULL || --block->references > 0) {
    return;
  }
  gp_buffer *buffers[] = {block->chunks,
                          block->masks,
                          block->lower_half,
                          block->points,
                          block->map_nodes,
                          block->tables[0].entries,
                          block->tables[0].batches,
                          block->tables[1].entries,
                          block->tables[1].batches,
                          block->sums.dofs,
                          block->sums.starts,
                          block->sums.sources};
  for (size_t i = 0; i < GP_COUNT_OF(buffers); i++) {
    gp_buffer_release(buffers[i]);
  }
  for (size_t i = 0; i < GP_COUNT_OF(block->densities); i++) {
    gp_buffer_release(block->densities[i]);
  }
  gp_space_release(block->point_choice.space);
  gp_space_release(block->space);
  free(block->positions);
  free(block->turned_nodes);
  free(block->group_starts);
  free(block);
}

typedef struct geometry {
  const gp_cell_block *block;
  const gp_lattice *lattice; // Of the block's map.
  int16_t *turned_nodes;
  int32_t *cell_nodes;
  double *own_nodes; // Where the block is so small that copies of its cells' nodes take less room.
} geometry;

static void list_cell_nodes(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const geometry *job = data;
  const gp_mesh *mesh = job->block->space->mesh;
  const int count = job->lattice->count, dim = mesh->dim;
  const bool has_all_nodes = job->block->map_order == mesh->geometry_order;
  const int16_t *corners = gp_lattice_of(job->lattice->kind, mesh->geometry_order)->corner_nodes;
  for (int64_t i = begin; i < end; i++) {
    const gp_position at = job->block->positions[i];
    const int32_t *nodes = mesh->cell_nodes + (int64_t)at.cell * mesh->node_stride;
    __builtin_prefetch(mesh->cell_nodes +
                       (int64_t)gp_cell_ahead(job->block, i) * mesh->node_stride);
    for (int local = 0; local < count; local++) {
      const int64_t slot = i * count + local;
      const int own =
          job->turned_nodes != NULL ? job->turned_nodes[at.turn * count + local] : local;
      const int64_t node = nodes[has_all_nodes ? own : corners[own]];
      job->cell_nodes[slot] = (int32_t)(job->own_nodes != NULL ? slot : node);
      if (job->own_nodes != NULL) {
        memcpy(job->own_nodes + slot * dim, mesh->nodes + node * dim, (size_t)dim * sizeof(double));
      }
    }
  }
}

static gp_status upload_geometry(gp_context *context, gp_cell_block *block, geometry *job) {
  const gp_mesh *mesh = block->space->mesh;
  const int64_t slots = block->count * job->lattice->count;
  GP_TRY(gp_turn_nodes(block, block->map_order, &job->turned_nodes));
  GP_TRY(GP_ALLOC(job->cell_nodes, slots));
  if (slots < mesh->node_count) {
    GP_TRY(GP_ALLOC(job->own_nodes, slots * mesh->dim));
  }
  gp_parallel_for(gp_host_threads_for(block->count, GP_CELL_GRAIN), block->count, list_cell_nodes,
                  job);
  if (block->points == NULL) {
    const size_t bytes = (size_t)(gp_min(slots, mesh->node_count) * mesh->dim) * sizeof(double);
    GP_TRY(gp_buffer_create_from(context, block->device,
                                 job->own_nodes != NULL ? job->own_nodes : mesh->nodes, bytes,
                                 &block->points));
  }
  return gp_buffer_create_from(context, block->device, job->cell_nodes,
                               (size_t)slots * sizeof(int32_t), &block->map_nodes);
}

gp_status gp_cell_block_prepare_geometry(gp_context *context, gp_cell_block *block) {
  geometry job = {.block = block, .lattice = gp_lattice_of(block->shape.kind, block->map_order)};
  const gp_status status = block->map_nodes == NULL ? upload_geometry(context, block, &job) : GP_OK;
  free(job.turned_nodes);
  free(job.cell_nodes);
  free(job.own_nodes);
  return status;
}
