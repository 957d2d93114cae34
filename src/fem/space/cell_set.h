// Cells of a space, or faces of its cells, laid out for one device's kernels.
//
// On a CPU the positions follow the partition's chunks, each padded to a whole number of batches
// with copies of a cell that have no DoFs. On a GPU they follow the partition too, with no padding.
// A face is its cell, turned so that the face is the low side of the last axis.
#ifndef GP_FEM_SPACE_CELL_SET_H
#define GP_FEM_SPACE_CELL_SET_H

#include "array/array.h"
#include "fem/kernels/table.h"
#include "fem/space/space.h"

typedef enum gp_numbering {
  GP_SHARED_DOFS,  // The space's.
  GP_OWNED_DOFS,   // Likewise, but each is in one slot only, and nothing hangs.
  GP_PRIVATE_DOFS, // Every slot has its own: position * slots + slot. None is fixed.
} gp_numbering;

typedef struct gp_cell_set_options {
  gp_choice choice;
  gp_numbering numbering;   // Shared or owned. Private DoFs come from gp_cell_set_private_copy.
  const gp_space *order_of; // Another space on the mesh, to have its sets' positions. Or NULL.
  int omitted_roles;        // Where the space's cells have roles.
} gp_cell_set_options;

typedef struct gp_position {
  int32_t cell;
  uint8_t side; // Or GP_WHOLE_CELL.
  bool is_padding;
} gp_position;

typedef struct gp_table_buffers {
  gp_buffer *entries, *batches;
} gp_table_buffers;

// The lists of a gp_sum_args.
typedef struct gp_sum_lists {
  int64_t count;
  gp_buffer *dofs, *starts, *sources;
} gp_sum_lists;

typedef struct gp_cell_set {
  _Atomic int references;
  gp_space *space;
  gp_device *device;
  gp_numbering numbering;
  bool on_faces;
  bool can_overwrite; // Whether its kernels reach every DoF, and can start each one's sum.
  int lanes;          // Of arrays at points: the doubles in a batch.
  int slots;          // In a cell.
  int64_t dof_count;

  int64_t count;
  gp_position *positions;
  int group_count; // Of chunks.
  int *group_starts;

  gp_buffer *chunks; // A gp_chunk_graph's three lists, on a CPU.
  gp_buffer *masks, *lower_half;
  // The rest is made on demand.
  gp_buffer *nodes, *cell_nodes; // The geometry: see gp_point_args.
  gp_table_buffers tables[2];    // For f32 and f64. A GPU has only the second.
  gp_sum_lists sums;             // Made with a GPU's table, where DoFs are shared.
} gp_cell_set;

gp_status gp_cell_set_create(gp_context *context, gp_device *device, gp_space *space,
                             const gp_cell_set_options *options, gp_cell_set **set);
// The same positions, with GP_PRIVATE_DOFS.
gp_status gp_cell_set_private_copy(const gp_cell_set *set, gp_cell_set **copy);
gp_cell_set *gp_cell_set_retain(gp_cell_set *set);
// Safe with NULL.
void gp_cell_set_release(gp_cell_set *set);

gp_status gp_cell_set_prepare_geometry(gp_context *context, gp_cell_set *set);
gp_status gp_cell_set_prepare_table(gp_context *context, gp_cell_set *set, gp_dtype dtype);

enum { GP_TABLE_ACCESSES = 5 };

// A prepared table, for all the positions. Also writes GP_TABLE_ACCESSES accesses for its launch.
gp_cell_table gp_cell_set_table(const gp_cell_set *set, gp_dtype dtype, gp_access *accesses);

// Cells in a batch.
static inline int gp_cell_set_lanes(const gp_cell_set *set, gp_dtype dtype) {
  return set->lanes > 1 && dtype == GP_F32 ? 2 * set->lanes : set->lanes;
}

// The space's DoF in each slot of a position, with GP_ENTRY_DIRICHLET.
void gp_cell_set_dofs(const gp_cell_set *set, int64_t position, unsigned *entries);

// For the files of this folder

// Fills `sums` from a GPU's entries.
gp_status gp_list_sums(gp_context *context, gp_cell_set *set, const unsigned *entries);
// Fills `positions` and the groups.
gp_status gp_arrange_positions(gp_cell_set *set, const gp_partition *partition,
                               const uint8_t *chosen);
// Which of a cell's nodes, `side` to an axis, is node `local` of the position.
int gp_turned_node(int dim, gp_position position, int side, int local);
int gp_turned_mask(const gp_mesh *mesh, gp_position position);

#endif
