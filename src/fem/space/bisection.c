#include "fem/space/bisection.h"

#include "runtime/alloc.h"
#include "runtime/integer.h"
#include "runtime/sorting.h"

#include <stdlib.h>

enum { MAX_PENDING = 64 };

typedef struct placed_cell {
  double centre[3]; // Times the number of corners.
  int32_t cell;
} placed_cell;

typedef struct range {
  int64_t begin, end;
} range;

static bool comes_before(const placed_cell *a, const placed_cell *b, int axis) {
  return a->centre[axis] != b->centre[axis] ? a->centre[axis] < b->centre[axis] : a->cell < b->cell;
}

// Moves the cells that come before the one of rank `split` in front of it.
static void select_rank(placed_cell *cells, range part, int64_t split, int axis) {
  int64_t low = part.begin;
  int64_t high = part.end - 1;
  uint64_t random = 1; // Pivots at scattered places stay good on regular meshes.
  while (low < high) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    const placed_cell pivot = cells[low + (int64_t)(random >> 33) % (high - low + 1)];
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
  int longest = 0;
  double longest_extent = 0;
  for (int axis = 0; axis < 3; axis++) {
    double min = cells[part.begin].centre[axis];
    double max = min;
    for (int64_t i = part.begin; i < part.end; i++) {
      min = cells[i].centre[axis] < min ? cells[i].centre[axis] : min;
      max = cells[i].centre[axis] > max ? cells[i].centre[axis] : max;
    }
    if (max - min >= longest_extent) {
      longest = axis;
      longest_extent = max - min;
    }
  }
  return longest;
}

static void place_cells(const gp_mesh *mesh, placed_cell *placed) {
  const int nodes_per_cell = gp_mesh_nodes_per_cell(mesh);
  for (int corner = 0; corner < 1 << mesh->dim; corner++) {
    const int32_t *nodes =
        mesh->cell_nodes + gp_corner_node(mesh->dim, mesh->geometry_order, corner);
    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
      const double *point = mesh->nodes + (int64_t)nodes[cell * nodes_per_cell] * mesh->dim;
      placed[cell].cell = (int32_t)cell;
      for (int axis = 0; axis < mesh->dim; axis++) {
        placed[cell].centre[axis] += point[axis];
      }
    }
  }
}

gp_status gp_order_by_bisection(const gp_mesh *mesh, int64_t piece_size, int32_t *cells) {
  placed_cell *placed;
  GP_TRY(GP_ALLOC(placed, mesh->cell_count));
  place_cells(mesh, placed);

  range pending[MAX_PENDING] = {{0, mesh->cell_count}};
  for (int count = 1; count > 0;) {
    const range part = pending[--count];
    const int64_t size = part.end - part.begin;
    if (size > piece_size) {
      const int64_t split = part.begin + gp_groups(size, piece_size) / 2 * piece_size;
      select_rank(placed, part, split, longest_axis(placed, part));
      pending[count++] = (range){split, part.end};
      pending[count++] = (range){part.begin, split};
    }
  }
  for (int64_t i = 0; i < mesh->cell_count; i++) {
    cells[i] = placed[i].cell;
  }
  free(placed);
  for (int64_t first = 0; first < mesh->cell_count; first += piece_size) {
    const int64_t size = gp_min(piece_size, mesh->cell_count - first);
    qsort(cells + first, (size_t)size, sizeof *cells, gp_compare_int32);
  }
  return GP_OK;
}
