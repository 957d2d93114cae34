#include "fem/space/bisection.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "platform/parallel.h"

#include <math.h>
#include <stdlib.h>

typedef struct placed_cell {
  double centre[3]; // Of the corners, times 2^dim.
  int32_t cell;
} placed_cell;

typedef struct range {
  int64_t begin, end;
} range;

static bool comes_before(const placed_cell *a, const placed_cell *b, int axis) {
  return a->centre[axis] != b->centre[axis] ? a->centre[axis] < b->centre[axis] : a->cell < b->cell;
}

// One of about the wanted rank. Samples at scattered places stay good on regular meshes.
static placed_cell choose_pivot(const placed_cell *cells, int64_t count, int64_t rank, int axis,
                                uint64_t *random) {
  enum { MOST_SAMPLES = 31 };
  const placed_cell *sorted[MOST_SAMPLES];
  const int samples = (int)gp_min(1 + count / 32, MOST_SAMPLES);
  for (int i = 0; i < samples; i++) {
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    const placed_cell *sample = &cells[(int64_t)(*random >> 33) % count];
    int place = i;
    for (; place > 0 && comes_before(sample, sorted[place - 1], axis); place--) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = sample;
  }
  const int64_t own = rank * samples / count; // A step to the middle leaves the smaller side.
  return *sorted[own + (own < samples / 2) - (own > samples / 2)];
}

// Moves the cells that come before the one of rank `split` in front of it.
static void select_rank(placed_cell *cells, range part, int64_t split, int axis) {
  int64_t low = part.begin;
  int64_t high = part.end - 1;
  uint64_t random = 1;
  while (low < high) {
    const placed_cell pivot = choose_pivot(cells + low, high - low + 1, split - low, axis, &random);
    int64_t left = low;
    int64_t right = high;
    while (left <= right) {
      while (comes_before(&cells[left], &pivot, axis)) {
        left++;
      }
      while (comes_before(&pivot, &cells[right], axis)) {
        right--;
      }
      if (left <= right) {
        const placed_cell moved = cells[left];
        cells[left++] = cells[right];
        cells[right--] = moved;
      }
    }
    low = split > right ? left : low;
    high = split < left ? right : high;
  }
}

// Of equally long axes, the last.
static int longest_axis(const placed_cell *cells, range part) {
  double min[3] = {INFINITY, INFINITY, INFINITY}, max[3] = {-INFINITY, -INFINITY, -INFINITY};
  for (int64_t i = part.begin; i < part.end; i++) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
      min[axis] = cells[i].centre[axis] < min[axis] ? cells[i].centre[axis] : min[axis];
      max[axis] = cells[i].centre[axis] > max[axis] ? cells[i].centre[axis] : max[axis];
    }
  }
  int longest = 0;
  for (int axis = 1; axis < 3; axis++) {
    longest = max[axis] - min[axis] >= max[longest] - min[longest] ? axis : longest;
  }
  return longest;
}

typedef struct bisection {
  const gp_mesh *mesh;
  int64_t piece_size;
  placed_cell *placed;
  range *parts;
  int64_t part_count; // Of this round. Part i leaves its upper half at i + part_count.
} bisection;

static void place_cells(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const bisection *job = data;
  const gp_mesh *mesh = job->mesh;
  const int dim = mesh->dim;
  for (int64_t cell = begin; cell < end; cell++) {
    const int16_t *corners = gp_mesh_lattice(mesh, cell)->corner_nodes;
    const int count = gp_reference_of(mesh->topology, cell)->corner_count;
    placed_cell placed = {.cell = (int32_t)cell};
    for (int corner = 0; corner < count; corner++) {
      const double *point =
          mesh->nodes + (int64_t)mesh->cell_nodes[cell * mesh->node_stride + corners[corner]] * dim;
      placed.centre[0] += point[0];
      placed.centre[1] += point[1];
      placed.centre[2] += dim == 3 ? point[2] : 0;
    }
    for (int axis = 0; axis < dim && count != 1 << dim; axis++) {
      placed.centre[axis] *= (double)(1 << dim) / count;
    }
    job->placed[cell] = placed;
  }
}

static void halve_parts(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const bisection *job = data;
  for (range *part = job->parts + begin; part < job->parts + end; part++) {
    const int64_t pieces = gp_groups(part->end - part->begin, job->piece_size);
    const int64_t split = pieces > 1 ? part->begin + pieces / 2 * job->piece_size : part->end;
    if (pieces > 1) {
      select_rank(job->placed, *part, split, longest_axis(job->placed, *part));
    }
    part[job->part_count] = (range){split, part->end};
    part->end = split;
  }
}

// `pieces` is room for a number for each cell.
static void list_in_mesh_order(const bisection *job, int32_t *pieces, int32_t *cells) {
  const int64_t count = job->mesh->cell_count;
  for (int64_t first = 0, piece = 0; first < count; first += job->piece_size, piece++) {
    job->parts[piece].begin = first;
    for (int64_t i = first; i < gp_min(first + job->piece_size, count); i++) {
      pieces[job->placed[i].cell] = (int32_t)piece;
    }
  }
  for (int64_t cell = 0; cell < count; cell++) {
    cells[job->parts[pieces[cell]].begin++] = (int32_t)cell;
  }
}

static gp_status bisect(bisection *job, int32_t **pieces, int32_t *cells) {
  const int64_t count = job->mesh->cell_count, piece_count = gp_groups(count, job->piece_size);
  const int threads = gp_host_threads_for(count, GP_CELL_GRAIN);
  job->placed = gp_realloc(NULL, (size_t)count, sizeof *job->placed); // The threads fill it.
  GP_TRY(job->placed != NULL ? GP_OK : GP_ERROR_MEMORY);
  GP_TRY(GP_ALLOC(job->parts, 2 * piece_count));
  GP_TRY(GP_ALLOC(*pieces, count));
  gp_parallel_for(threads, count, place_cells, job);
  job->parts[0] = (range){0, count};
  for (job->part_count = 1; job->part_count < piece_count; job->part_count *= 2) {
    gp_parallel_tasks(threads, job->part_count, halve_parts, job);
  }
  list_in_mesh_order(job, *pieces, cells);
  return GP_OK;
}

gp_status gp_order_by_bisection(const gp_mesh *mesh, int64_t piece_size, int32_t *cells) {
  bisection job = {.mesh = mesh, .piece_size = piece_size};
  int32_t *pieces = NULL;
  const gp_status status = mesh->cell_count > 0 ? bisect(&job, &pieces, cells) : GP_OK;
  free(job.placed);
  free(job.parts);
  free(pieces);
  return status;
}
