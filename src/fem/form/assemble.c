#include "fem/form/assemble.h"

#include "array/copy.h"
#include "array/kernels/element.h"
#include "base/alloc.h"
#include "fem/form/columns.h"
#include "platform/parallel.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { ABSENT = -1, GRAIN = 8192, ROW_RUN = 32 };

// The nodes of an integral's cells, and where among them each occurs.
typedef struct incidence {
  const gp_cell_block *block;
  const gp_assembly_options *options;
  int32_t *nodes;  // Positions x a cell's nodes. Those that take no part are ABSENT.
  int16_t *rings;  // With labels: for each of those, the next in its cell that has the same one.
  int64_t *starts; // Of each node's uses.
  int32_t *uses;   // Places in `nodes`.
} incidence;

static bool takes_part(const gp_space *space, const gp_assembly_options *options, int64_t node) {
  return !(options->constrained && space->fixed[node] == (1 << space->components) - 1) &&
         (options->labels == NULL || options->labels[node] >= 0);
}

// Sixteen bits that look random.
static inline unsigned scramble(int32_t number) {
  return (uint32_t)((uint64_t)number * 2654435761U) >> 16;
}

static void link_rings(const int32_t *labels, int count, const int32_t *nodes, int16_t *rings) {
  enum { TABLE = 2048 };
  static_assert(TABLE > 2 * GP_MAX_CELL_NODES, "the table must stay sparse");
  const unsigned mask = (4U << (31 - __builtin_clz((unsigned)count))) - 1;
  int16_t firsts[TABLE];
  memset(firsts, ABSENT, (mask + 1) * sizeof *firsts);
  for (int local = 0; local < count; local++) {
    if (nodes[local] == ABSENT) {
      continue;
    }
    const int32_t label = labels[nodes[local]];
    unsigned at = scramble(label) & mask;
    while (firsts[at] != ABSENT && labels[nodes[firsts[at]]] != label) {
      at = (at + 1) & mask;
    }
    firsts[at] = (int16_t)(firsts[at] == ABSENT ? local : firsts[at]);
    rings[local] = (int16_t)(firsts[at] == local ? local : rings[firsts[at]]);
    rings[firsts[at]] = (int16_t)local;
  }
}

static void list_nodes(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const incidence *in = data;
  const gp_cell_block *block = in->block;
  const int count = block->cell_nodes;
  for (int64_t position = begin; position < end; position++) {
    unsigned dofs[GP_MAX_COMPONENTS * GP_MAX_CELL_NODES];
    gp_cell_block_dofs(block, position, dofs);
    for (int local = 0; local < count; local++) {
      const int32_t node = (int32_t)((dofs[local] & GP_ENTRY_INDEX) / block->space->components);
      const bool is_present =
          !block->positions[position].is_padding && takes_part(block->space, in->options, node);
      in->nodes[position * count + local] = is_present ? node : ABSENT;
    }
    if (in->rings != NULL) {
      link_rings(in->options->labels, count, in->nodes + position * count,
                 in->rings + position * count);
    }
  }
}

static gp_status find_nodes(int threads, incidence *in) {
  const int64_t count = in->block->count * in->block->cell_nodes;
  if (count > INT32_MAX) {
    return gp_fail(GP_ERROR_ARGUMENT, "%lld cells with %d nodes each are too many to assemble",
                   (long long)in->block->count, in->block->cell_nodes);
  }
  GP_TRY(GP_ALLOC(in->nodes, count));
  GP_TRY(in->options->labels != NULL ? GP_ALLOC(in->rings, count) : GP_OK);
  gp_parallel_for(gp_threads_for(threads, count, GRAIN), in->block->count, list_nodes, in);
  return GP_OK;
}

// The diagonal

typedef struct diagonal_sums {
  incidence in;
  double *sums;
} diagonal_sums;

static void add_to_diagonal(void *data, const gp_columns *columns) {
  const diagonal_sums *d = data;
  const gp_cell_block *block = d->in.block;
  const int side = block->space->components;
  for (int64_t i = 0; i < columns->count; i++) {
    const int64_t node = d->in.nodes[(columns->first + i) * block->cell_nodes + columns->local];
    for (int k = 0; k < side && node != ABSENT; k++) {
      const int64_t at = i * block->slots + k * block->cell_nodes + columns->local;
      d->sums[node * side + k] += gp_load_real(columns->entries[k], at, columns->dtype);
    }
  }
}

gp_status gp_diagonal_by_columns(gp_context *context, const gp_operator *op, gp_array *diagonal) {
  if (op->integral_count == 0 || gp_integral_source(op->integrals) != op->integrals->block) {
    return gp_fail(GP_ERROR_ARGUMENT, "the operator has no diagonal");
  }
  const gp_cell_block *first = op->integrals->block;
  diagonal_sums d = {0};
  gp_status status = GP_ALLOC(d.sums, first->space->dof_count);
  for (int i = 0; status == GP_OK && i < op->integral_count; i++) {
    d.in = (incidence){.block = op->integrals[i].block, .options = &(gp_assembly_options){0}};
    status = find_nodes(1, &d.in);
    if (status == GP_OK) {
      status = gp_visit_columns(context, &op->integrals[i], op->dtype, add_to_diagonal, &d);
    }
    free(d.in.nodes);
  }
  if (status == GP_OK) {
    const gp_shape shape = gp_vector_shape(first->space->dof_count);
    status = gp_array_create_from(context, first->device, GP_F64, shape, d.sums, diagonal);
  }
  free(d.sums);
  return status;
}

// The matrix. What is built is its transpose: a column is added as a row, whose entries lie
// together.

typedef struct assembly {
  const gp_operator *op;
  const gp_space *space, *source; // Of y and of x.
  gp_assembly_options options;
  int threads;
  incidence *incidences, *sources; // One for each integral. They are the same for a square matrix.
  gp_csr ghost_penalty;
  gp_blocks *matrix;
  int32_t *places; // For each thread, where each column is in the row that it has in hand.
  // What is being added.
  const incidence *in, *in_source;
  const gp_columns *columns;
  int adding_threads;
} assembly;

static gp_status find_uses(incidence *in) {
  const gp_cell_block *block = in->block;
  const int64_t count = block->count * block->cell_nodes;
  GP_TRY(GP_ALLOC(in->starts, block->space->node_count + 2));
  GP_TRY(GP_ALLOC(in->uses, count));
  // Counted two places on, so that filling leaves each node's start in its own place.
  for (int64_t i = 0; i < count; i++) {
    in->starts[in->nodes[i] + 2] += in->nodes[i] != ABSENT;
  }
  for (int64_t node = 0; node < block->space->node_count; node++) {
    in->starts[node + 2] += in->starts[node + 1];
  }
  for (int32_t i = 0; i < count; i++) {
    if (in->nodes[i] != ABSENT) {
      in->uses[in->starts[in->nodes[i] + 1]++] = i;
    }
  }
  return GP_OK;
}

static void pattern_row(const void *data, int64_t node, gp_row_sum *shared) {
  const assembly *a = data;
  gp_row_sum sum = *shared; // Copies, which stores can't change.
  if (a->options.fixed_diagonal != 0 && a->sources == a->incidences) {
    gp_row_block(&sum, (int32_t)node);
  }
  for (int k = 0; k < a->op->integral_count; k++) {
    const incidence in = a->incidences[k], source = a->sources[k];
    const int count = in.block->cell_nodes, source_count = source.block->cell_nodes;
    for (int64_t i = source.starts[node]; i < source.starts[node + 1]; i++) {
      const int own = source.uses[i] % source_count, start = source.uses[i] / source_count * count;
      if (in.rings != NULL) {
        int local = own;
        do {
          gp_row_block(&sum, in.nodes[start + local]);
        } while ((local = in.rings[start + local]) != own);
        continue;
      }
      for (int local = 0; local < count; local++) {
        if (in.nodes[start + local] != ABSENT) {
          gp_row_block(&sum, in.nodes[start + local]);
        }
      }
    }
  }
  const gp_csr *ghost = &a->ghost_penalty;
  for (int64_t i = 0; ghost->rows > 0 && i < ghost->row_starts[node + 1] - ghost->row_starts[node];
       i++) {
    gp_row_block(&sum, (int32_t)ghost->column_indices[ghost->row_starts[node] + i]);
  }
  shared->count = sum.count;
}

// Each row belongs to one thread, which makes the order of its sums that of the columns.
static inline __attribute__((always_inline)) void add_rows(const assembly *a, int thread,
                                                           int height, int side, gp_dtype dtype) {
  const incidence in = *a->in;
  const gp_columns columns = *a->columns;
  const gp_blocks matrix = *a->matrix;
  const int64_t count = in.block->cell_nodes;
  const int32_t *sources = a->in_source->nodes + columns.local;
  const int64_t source_count = a->in_source->block->cell_nodes;
  const unsigned threads = (unsigned)a->adding_threads;
  const double factor = a->options.factor;
  int32_t *places = a->places + thread * matrix.columns;
  for (int64_t i = 0; i < columns.count; i++) {
    const int64_t start = (columns.first + i) * count;
    const int32_t row = sources[(columns.first + i) * source_count];
    if (row == ABSENT || scramble(row / ROW_RUN) * threads >> 16 != (unsigned)thread) {
      continue;
    }
    const int32_t *indices = matrix.indices + matrix.starts[row];
    const int32_t length = (int32_t)(matrix.starts[row + 1] - matrix.starts[row]);
    for (int32_t place = 0; place < length; place++) {
      places[indices[place]] = place;
    }
    double *values = matrix.values + matrix.starts[row] * height * side;
    int local = in.rings != NULL ? columns.local : 0;
    const int end = in.rings != NULL ? columns.local : (int)count;
    do {
      const int32_t node = in.nodes[start + local];
#pragma GCC unroll 9
      for (int k = 0; k < height * side; k++) {
        const int64_t at = (i * side + k % side) * count + local;
        if (node != ABSENT) {
          values[(int64_t)places[node] * height * side + k] +=
              factor * gp_load_real(columns.entries[k / side], at, dtype);
        }
      }
      local = in.rings != NULL ? in.rings[start + local] : local + 1;
    } while (local != end);
  }
}

static void add_shares(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const assembly *a = data;
  const int height = a->source->components, side = a->space->components;
  for (int share = (int)begin; share < end; share++) {
    if (a->op->dtype == GP_F64 && side == 1 && height == 1) {
      add_rows(a, share, 1, 1, GP_F64);
    } else if (a->op->dtype == GP_F64 && side == 3 && height == 3) {
      add_rows(a, share, 3, 3, GP_F64);
    } else {
      add_rows(a, share, height, side, a->op->dtype);
    }
  }
}

static void add_columns(void *data, const gp_columns *columns) {
  assembly *a = data;
  a->columns = columns;
  a->adding_threads = gp_threads_for(a->threads, columns->count * a->in->block->slots, GRAIN);
  gp_parallel_for(a->adding_threads, a->adding_threads, add_shares, a);
}

// Zeros the row and the column of a node's Dirichlet components.
static void constrain(const assembly *a, int32_t node) {
  const gp_blocks *matrix = a->matrix;
  const int side = matrix->height;
  for (int64_t i = matrix->starts[node]; i < matrix->starts[node + 1]; i++) {
    double *block = gp_block(matrix, i);
    double *mirror = gp_find_block(matrix, matrix->indices[i], node);
    for (int k = 0; k < side * side; k++) {
      if (a->space->fixed[node] >> k / side & 1) {
        mirror[k % side * side + k / side] = 0;
        block[k] = mirror == block && k % side == k / side ? a->options.fixed_diagonal : 0;
      }
    }
  }
}

// The same for a node of the source, where that is another space.
static void constrain_coupling(const assembly *a, int32_t node) {
  const gp_blocks *matrix = a->matrix;
  for (int64_t i = matrix->starts[node]; i < matrix->starts[node + 1]; i++) {
    for (int k = 0; k < matrix->height * matrix->width; k++) {
      const int fixed = a->source->fixed[node] >> k / matrix->width |
                        a->space->fixed[matrix->indices[i]] >> k % matrix->width;
      gp_block(matrix, i)[k] *= !(fixed & 1);
    }
  }
}

static void add_ghost_penalty(const assembly *a) {
  const gp_csr *ghost = &a->ghost_penalty;
  const int side = a->matrix->height;
  for (int64_t node = 0; node < ghost->rows; node++) {
    for (int64_t i = ghost->row_starts[node]; i < ghost->row_starts[node + 1]; i++) {
      double *block = gp_find_block(a->matrix, node, ghost->column_indices[i]);
      for (int k = 0; k < side; k++) {
        block[k * side + k] += a->options.factor * ghost->values[i];
      }
    }
  }
}

static gp_status fill(gp_context *context, assembly *a) {
  const bool is_square = a->sources == a->incidences;
  for (int i = 0; i < a->op->integral_count; i++) {
    const gp_integral *integral = &a->op->integrals[i];
    a->incidences[i] = (incidence){.block = integral->block, .options = &a->options};
    a->sources[i] = (incidence){.block = gp_integral_source(integral), .options = &a->options};
    GP_TRY(find_nodes(a->threads, &a->incidences[i]));
    GP_TRY(is_square ? GP_OK : find_nodes(a->threads, &a->sources[i]));
    GP_TRY(find_uses(&a->sources[i]));
  }
  if (a->op->ghost_penalty.rows > 0) {
    GP_TRY(gp_sparse_read(context, &a->op->ghost_penalty, &a->ghost_penalty));
  }
  gp_blocks *matrix = a->matrix;
  const int64_t nodes = a->source->node_count;
  *matrix = (gp_blocks){
      .rows = nodes, .columns = a->space->node_count, .is_unsorted = a->options.is_unsorted};
  GP_TRY(gp_blocks_build(a->threads, pattern_row, a, matrix));
  matrix->height = a->source->components;
  matrix->width = a->space->components;
  free(matrix->values);
  GP_TRY(GP_ALLOC(matrix->values, matrix->starts[nodes] * matrix->height * matrix->width));
  GP_TRY(GP_ALLOC(a->places, a->threads * matrix->columns));
  for (int i = 0; i < a->op->integral_count; i++) {
    a->in = &a->incidences[i];
    a->in_source = &a->sources[i];
    GP_TRY(gp_visit_columns(context, &a->op->integrals[i], a->op->dtype, add_columns, a));
  }
  add_ghost_penalty(a);
  for (int32_t node = 0; node < nodes && a->options.constrained; node++) {
    if (a->op->couples) {
      constrain_coupling(a, node);
    } else if (a->space->fixed[node] != 0) {
      constrain(a, node);
    }
  }
  return GP_OK;
}

int gp_assembly_threads(const gp_operator *op) {
  return op->integrals[0].block->device->info.multiprocessors > 1 ? gp_thread_count() : 1;
}

static gp_status assemble_transpose(gp_context *context, const gp_operator *op,
                                    gp_assembly_options options, gp_blocks *matrix) {
  assembly a = {.op = op,
                .space = op->integrals[0].block->space,
                .source = gp_integral_source(op->integrals)->space,
                .options = options,
                .threads = gp_assembly_threads(op),
                .matrix = matrix};
  GP_TRY(GP_ALLOC(a.incidences, 2 * op->integral_count));
  a.sources = a.incidences +
              (gp_integral_source(op->integrals) == op->integrals->block ? 0 : op->integral_count);
  const gp_status status = fill(context, &a);
  for (const incidence *in = a.incidences; in < a.sources + op->integral_count; in++) {
    free(in->nodes);
    free(in->rings);
    free(in->starts);
    free(in->uses);
  }
  free(a.incidences);
  free(a.places);
  gp_csr_release(&a.ghost_penalty);
  return status;
}

gp_status gp_operator_assemble_blocks(gp_context *context, const gp_operator *op,
                                      gp_assembly_options options, gp_blocks *matrix) {
  if (op->integral_count == 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "the operator has no integrals");
  }
  bool is_symmetric = true;
  for (int i = 0; i < op->integral_count; i++) {
    is_symmetric &= op->integrals[i].tape == NULL;
  }
  if (is_symmetric || options.is_symmetric) {
    return assemble_transpose(context, op, options, matrix);
  }
  gp_blocks transpose = {0};
  gp_status status = assemble_transpose(context, op, options, &transpose);
  if (status == GP_OK) {
    status = gp_blocks_transpose(&transpose, matrix);
  }
  gp_blocks_release(&transpose);
  return status;
}

// Larger blocks lose theirs as they are expanded.
static void drop_scalar_zeros(gp_blocks *matrix) {
  int64_t kept = 0;
  for (int64_t row = 0, i = 0; matrix->height * matrix->width == 1 && row < matrix->rows; row++) {
    for (const int64_t end = matrix->starts[row + 1]; i < end; i++) {
      matrix->indices[kept] = matrix->indices[i];
      matrix->values[kept] = matrix->values[i];
      kept += matrix->values[i] != 0;
    }
    matrix->starts[row + 1] = kept;
  }
}

gp_status gp_operator_assemble(gp_context *context, const gp_operator *op, bool constrained,
                               gp_device *device, gp_sparse *matrix) {
  const gp_assembly_options options = {
      .constrained = constrained, .factor = 1, .fixed_diagonal = 1};
  gp_blocks blocks = {0};
  gp_status status = gp_operator_assemble_blocks(context, op, options, &blocks);
  if (status == GP_OK) {
    drop_scalar_zeros(&blocks);
    status = gp_blocks_upload(context, device, op->dtype, &blocks, matrix);
  }
  gp_blocks_release(&blocks);
  return status;
}
