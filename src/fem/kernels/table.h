// How kernels find a cell's degrees of freedom (DoFs).
//
// A kernel works on a batch of cells at a time: one on a GPU, and one for each lane of a vector on
// a CPU. It copies their values into slots, component by component, each in lexicographic order.
#ifndef GP_FEM_KERNELS_TABLE_H
#define GP_FEM_KERNELS_TABLE_H

#include "fem/kernels/limits.h"

// An entry of a table is a DoF's index and these flags.
#define GP_ENTRY_INDEX 0x3fffffffU
#define GP_ENTRY_DIRICHLET 0x40000000U
#define GP_ENTRY_ABSENT 0xffffffffU

// On a CPU, a batch's entries are grouped in runs: an entry for each lane, then their slots, as
// 16-bit offsets that count lanes. Each entry stands for as many consecutive DoFs as there are
// slots. The kinds come in this order.
typedef enum gp_run_kind {
  GP_QUAD,
  GP_PAIR,
  GP_SINGLE,
  GP_FLAGGED, // A single with flags or absent entries.
  GP_RUN_KINDS
} gp_run_kind;

GP_DEVICE GP_INLINE int gp_run_width(gp_run_kind kind) {
  return kind == GP_QUAD ? 4 : kind == GP_PAIR ? 2 : 1;
}

// In entries.
GP_DEVICE GP_INLINE int gp_run_size(gp_run_kind kind, int lanes) {
  return lanes + (gp_run_width(kind) + 1) / 2;
}

// A batch's prefetches are a DoF in each cache line that it is the first in its chunk to use, other
// than its fresh ones.
typedef struct gp_batch_runs {
  gp_index start, prefetches_start; // Among the entries.
  unsigned short counts[GP_RUN_KINDS], prefetches;
  unsigned fresh_begin, fresh_end; // The DoFs that no earlier batch has, if sums can start there.
} gp_batch_runs;

// The chunks of cells that CPU threads take. A chunk waits for its predecessors, which share DoFs
// with it, so that sums are always formed in one order.
typedef struct gp_chunk_graph {
  int count;
  const int *cell_starts; // count + 1 of these and of the next.
  const int *predecessor_starts;
  const int *predecessors;
} gp_chunk_graph;

enum { GP_NO_FACE = -1 }; // Where the axis across a face is expected.

typedef struct gp_cell_table {
  int dim, components;
  int cell_nodes;
  int axis_nodes;              // 0 unless the cells are tensor products.
  const unsigned *entries;     // On a GPU, one for each slot: see gp_cell_place.
  const unsigned short *masks; // One for each cell, or NULL if nothing hangs.
  const gp_axis_matrix *lower_half;

  const gp_batch_runs *batches; // These two are for a CPU.
  gp_chunk_graph chunks;

  // The rest is for a GPU. Its cells run in any order, so where they share DoFs, each writes the
  // results on its boundary here, and a second launch adds those up: see gp_sum_args.
  void *boundary_results; // A cell has them by component and gp_result_place. Or NULL.
  int on_faces;
  gp_index cell_count;
} gp_cell_table;

// On a GPU, neighbouring threads take neighbouring cells unless those are tensor products. So such
// cells' entries, factors and results are interleaved, in groups of this many cells.
enum { GP_INTERLEAVED = 32 };

// Where a cell has number k of its `size`.
GP_DEVICE GP_INLINE gp_index gp_interleaved_place(int cell, int size, int k) {
  const int lane = cell & (GP_INTERLEAVED - 1);
  return (gp_index)(cell - lane) * size + (k * GP_INTERLEAVED + lane);
}

GP_DEVICE GP_INLINE gp_index gp_cell_place(int axis_nodes, gp_index cell, int size, int k) {
  return axis_nodes == 0 ? gp_interleaved_place((int)cell, size, k) : cell * size + k;
}

// How a kernel treats the global vectors.
typedef struct gp_vector_access {
  int constrained;  // Dirichlet DoFs read as zero, and get no sums.
  int copies_fixed; // With `constrained`: y becomes x on Dirichlet DoFs.
  int overwrites;   // The sums start from zero, not from y.
  int atomic;       // Cells run in any order. Not with `overwrites`.
} gp_vector_access;

GP_DEVICE GP_INLINE int gp_tensor_size(int dim, int side) {
  return dim == 3 ? side * side * side : side * side;
}

GP_DEVICE GP_INLINE int gp_boundary_size(int dim, int side) {
  return gp_tensor_size(dim, side) - gp_tensor_size(dim, side - 2);
}

// The number of node (i, j) of plane k among the nodes on a cell's boundary, or -1 if it is inside.
// In 2-D, j is 0. The first and last planes come first, and then the ring of each other one.
GP_DEVICE GP_INLINE int gp_boundary_place(int dim, int side, int i, int j, int k) {
  const int plane = dim == 3 ? side * side : side, last = side - 1;
  if (k == 0 || k == last) {
    return (k == 0 ? 0 : plane) + i + j * side;
  }
  const int start = 2 * plane + (k - 1) * (dim == 3 ? 4 * last : 2);
  if (dim == 3 && (j == 0 || j == last)) {
    return start + (j == 0 ? 0 : side) + i;
  }
  return i > 0 && i < last ? -1 : start + (dim == 3 ? 2 * (side + j - 1) : 0) + (i > 0);
}

// Only tensor products have enough nodes inside to be worth leaving out of those results. Two faces
// of one cell both reach its inside.
GP_DEVICE GP_INLINE int gp_keeps_all_results(const gp_cell_table *table) {
  return table->axis_nodes == 0 || table->on_faces;
}

// The place of a cell's node among its boundary results, or -1.
GP_DEVICE GP_INLINE int gp_result_place(const gp_cell_table *table, int node) {
  const int side = table->axis_nodes, plane = table->dim == 3 ? side * side : side;
  return gp_keeps_all_results(table)
             ? node
             : gp_boundary_place(table->dim, side, node % side, node % plane / side, node / plane);
}

GP_DEVICE GP_INLINE int gp_result_count(const gp_cell_table *table) {
  return gp_keeps_all_results(table) ? table->cell_nodes
                                     : gp_boundary_size(table->dim, table->axis_nodes);
}

#endif
