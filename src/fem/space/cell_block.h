// Cells of one kind, or like faces of them, laid out for one device's kernels.
//
// On a CPU the positions follow the partition's chunks, each padded to a whole number of batches
// with copies of a cell that have no DoFs. On a GPU they follow the partition too, with no padding.
// A face is its cell, turned so that the face is the low side of an axis. A simplex is turned so
// that its vertices ascend, which gives all the cells of a batch the same runs of consecutive DoFs.
#ifndef GP_FEM_SPACE_CELL_BLOCK_H
#define GP_FEM_SPACE_CELL_BLOCK_H

#include "array/array.h"
#include "base/integer.h"
#include "fem/kernels/table.h"
#include "fem/space/space.h"

typedef enum gp_numbering {
  GP_SHARED_DOFS,  // The space's.
  GP_OWNED_DOFS,   // Likewise, but each is in one slot only, and nothing hangs.
  GP_PRIVATE_DOFS, // Every slot has its own: position * slots + slot. None is fixed.
} gp_numbering;

// What the members of a block have in common.
typedef struct gp_cell_block_shape {
  gp_cell_kind kind;
  int face_axis; // Or GP_NO_FACE.
  bool is_affine;
  bool is_cut;       // Whether they are cut cells, or faces within cells: see mesh/cut/moments.h.
  uint64_t cut_tags; // Unless 0 they are faces: those that have any of these.
} gp_cell_block_shape;

// Which quadrature points a block has, whatever the order of its own space.
typedef struct gp_point_choice {
  gp_space *space;   // They are those of this one, which the block retains.
  int degree;        // Unless 0, Gauss rules have this degree instead,
  int affine_degree; // and unless 0, they have this one on affine simplices.
} gp_point_choice;

typedef struct gp_position {
  int32_t cell;
  uint8_t side; // Or GP_WHOLE_CELL.
  uint8_t turn;
  uint8_t cut_face;
  bool is_padding;
} gp_position;

typedef struct gp_table_buffers {
  gp_buffer *entries, *batches;
} gp_table_buffers;

// The lists of a gp_sum_args, for all the blocks of a set.
typedef struct gp_sum_lists {
  int64_t count, result_count;
  gp_buffer *dofs, *starts, *sources;
} gp_sum_lists;

typedef struct gp_cell_block {
  _Atomic int references;
  gp_space *space;
  gp_device *device;
  gp_numbering numbering;
  gp_cell_block_shape shape;
  gp_point_choice point_choice;
  bool on_faces;
  int map_order;         // That of its geometry, which may be less than the mesh's.
  bool can_overwrite;    // Whether its set's kernels reach every DoF, and can start each sum.
  int lanes;             // Of arrays at points: the doubles in a batch.
  int cell_nodes, slots; // In a cell.
  int64_t dof_count;

  int64_t first, count; // Among the positions of its set.
  gp_position *positions;
  int16_t *turned_nodes; // What gp_turn_nodes gives.
  int group_count;       // Of chunks.
  int *group_starts;

  gp_buffer *chunks; // A gp_chunk_graph's three lists, on a CPU.
  gp_buffer *masks, *lower_half;
  // The rest is made on demand.
  gp_buffer *points, *map_nodes;                // The geometry: see gp_point_args.
  gp_buffer *densities[GP_MAX_AXIS_POINTS + 1]; // If it is cut: see gp_prepare_densities.
  gp_table_buffers tables[2];                   // For f32 and f64. A GPU has only the second.
  gp_sum_lists sums;    // On a GPU, where DoFs are shared, a set's first block has these.
  int64_t first_result; // And each block has its place among their results.
} gp_cell_block;

// `chosen` is as gp_choose gives it. On failure the caller releases the block.
gp_status gp_cell_block_create(gp_context *context, gp_device *device, gp_space *space,
                               gp_cell_block_shape shape, gp_numbering numbering,
                               const gp_partition *partition, const uint8_t *chosen,
                               gp_cell_block **block);
// The same positions and points, for another space on the mesh. Likewise.
gp_status gp_cell_block_copy(gp_context *context, const gp_cell_block *block, gp_space *space,
                             gp_cell_block **copy);
// Whole batches of its positions, with GP_PRIVATE_DOFS even for padding. Likewise.
gp_status gp_cell_block_private_copy(gp_context *context, const gp_cell_block *block, int64_t first,
                                     int64_t count, gp_cell_block **copy);
gp_cell_block *gp_cell_block_retain(gp_cell_block *block);
// Safe with NULL.
void gp_cell_block_release(gp_cell_block *block);

gp_status gp_cell_block_prepare_geometry(gp_context *context, gp_cell_block *block);
// `is_taken` is NULL unless DoFs are owned. Then it flags those that earlier blocks have.
gp_status gp_cell_block_prepare_table(gp_context *context, gp_cell_block *block, gp_dtype dtype,
                                      bool *is_taken);

enum { GP_TABLE_ACCESSES = 5 };

// A prepared table, for all the positions. Also writes GP_TABLE_ACCESSES accesses for its launch.
gp_cell_table gp_cell_block_table(const gp_cell_block *block, gp_dtype dtype, gp_access *accesses);

// Whether its points are on cells' sides. Those of a cut face fill its cell.
static inline bool gp_is_on_sides(const gp_cell_block *block) {
  return block->shape.face_axis != GP_NO_FACE;
}

// Whether its kernels use dense matrices, and not sum factorisation.
static inline bool gp_is_dense(const gp_cell_block *block) {
  return !gp_is_tensor(block->shape.kind);
}

// As a gp_cell_table has it.
static inline int gp_axis_nodes(const gp_cell_block *block) {
  return gp_is_dense(block) ? 0 : block->space->order + 1;
}

// The cell to prefetch in a loop over positions.
static inline int32_t gp_cell_ahead(const gp_cell_block *block, int64_t position) {
  return block->positions[gp_place_ahead(position, block->count)].cell;
}

// The cells that its entries, factors and results have room for: see GP_INTERLEAVED.
static inline int64_t gp_cell_room(const gp_cell_block *block) {
  const bool is_interleaved = gp_is_dense(block) && !gp_device_is_host(block->device);
  return is_interleaved ? gp_round_up(block->count, GP_INTERLEAVED) : block->count;
}

// Cells in a batch.
static inline int gp_cell_block_lanes(const gp_cell_block *block, gp_dtype dtype) {
  return block->lanes > 1 && dtype == GP_F32 ? 2 * block->lanes : block->lanes;
}

// The space's DoF in each slot of a position, with GP_ENTRY_DIRICHLET.
void gp_cell_block_dofs(const gp_cell_block *block, int64_t position, unsigned *entries);

// For the files of this folder

// Fills `sums` and `first_result` of a set's blocks.
gp_status gp_list_sums(gp_context *context, gp_cell_block *const *blocks, int block_count);
// Fills `positions` and the groups.
gp_status gp_arrange_positions(gp_cell_block *block, const gp_partition *partition,
                               const uint8_t *chosen);
// The axis to whose low side a face is turned, or GP_NO_FACE for GP_WHOLE_CELL.
int gp_turned_face_axis(gp_cell_kind kind, int side);
// Gives, for each turn and each node of the turned cell, the cell's own node. Free it. It is NULL
// if the block turns nothing.
gp_status gp_turn_nodes(const gp_cell_block *block, int order, int16_t **own_nodes);
int gp_turned_mask(const gp_mesh *mesh, gp_position position);

#endif
