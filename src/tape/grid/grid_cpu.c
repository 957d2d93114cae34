// Interpolation and deposit on the CPU.
#include "base/integer.h"
#include "platform/chunks.h"
#include "tape/grid/grid_kernels.h"

enum {
  BATCH = 128, // The points whose corners are worked out, in vectors, before any is touched.
  GROUP = 4,
  MAX_PAIRS = 1 << (GP_MAX_GRID_AXES - 1),
};

// Calls `body(..., axes, is_periodic)` with both as constants.
#define WITH_AXES(axes, is_periodic, body, ...)                                                    \
  ((axes) == 1   ? body(__VA_ARGS__, 1, is_periodic)                                               \
   : (axes) == 2 ? body(__VA_ARGS__, 2, is_periodic)                                               \
                 : body(__VA_ARGS__, 3, is_periodic))
#define WITH_KIND(grid, ...)                                                                       \
  ((grid)->is_periodic ? WITH_AXES((grid)->axes, true, __VA_ARGS__)                                \
                       : WITH_AXES((grid)->axes, false, __VA_ARGS__))

static bool are_inside(const double *indices, int extent, int count) {
  int64_t outside = 0;
  for (int i = 0; i < count; i++) {
    outside |= gp_is_inside(indices[i], extent) ? 0 : 1;
  }
  return outside == 0;
}

// The corners of a batch of points' cells. They come in pairs along the last axis.
typedef struct corners {
  // The first node of each pair, or its complement if the second isn't the next one in memory.
  int64_t nodes[MAX_PAIRS][BATCH];
  double weights[MAX_PAIRS][2 * BATCH];
} corners;

typedef double two_doubles __attribute__((vector_size(16), aligned(8), may_alias));

// What gp_bracket_of gives for an index inside the grid. For any other, `low` is out of range.
GP_ELEMENTAL void bracket_inside(double index, int64_t *low, double *share) {
  const double shifter = 0x1.8p52; // Adding it puts a whole number in the low bits.
  const double whole = floor(index);
  *low = (int64_t)(gp_bits_of_real(whole + shifter) - gp_bits_of_real(shifter + 1));
  *share = index - whole;
}

// If it `assumes_inside`, it gives whether that was so.
GP_ELEMENTAL bool find_corners_as(const gp_node_grid *grid, const double *const *indices,
                                  const double *weights, int count, corners *restrict found,
                                  bool assumes_inside, bool has_weights, int axes,
                                  bool is_periodic) {
  const int64_t extents[] = {grid->extents[0], grid->extents[1], grid->extents[2]};
  gp_bits outside = 0;
  for (int i = 0; i < count; i++) {
    int64_t lows[GP_MAX_GRID_AXES];
    double shares[GP_MAX_GRID_AXES];
    GP_ALWAYS_UNROLL
    for (int axis = 0; axis < axes; axis++) {
      if (assumes_inside) {
        bracket_inside(indices[axis][i], &lows[axis], &shares[axis]);
        outside |= (gp_bits)lows[axis] |
                   ((gp_bits)(extents[axis] - 2 + is_periodic) - (gp_bits)lows[axis]);
      } else {
        const gp_bracket bracket = gp_bracket_of(indices[axis][i], (int)extents[axis], is_periodic);
        lows[axis] = bracket.low;
        shares[axis] = bracket.share;
      }
    }
    const int pairs = 1 << (axes - 1);
    GP_ALWAYS_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
      gp_bits row = 0;
      double weight = has_weights ? weights[i] : 1;
      GP_ALWAYS_UNROLL
      for (int axis = 0; axis < axes - 1; axis++) {
        const gp_bits low = (gp_bits)lows[axis];
        const gp_bits high = lows[axis] < extents[axis] - 1 ? low + 1 : is_periodic ? 0 : low;
        const bool is_high = gp_is_high_side(2 * pair, axis, axes);
        row = (gp_bits)(unsigned)(row + (is_high ? high : low)) * (unsigned)extents[axis + 1];
        weight *= is_high ? shares[axis] : 1 - shares[axis];
      }
      const int64_t node = (int64_t)(row + (gp_bits)lows[axes - 1]);
      found->nodes[pair][i] = lows[axes - 1] < extents[axes - 1] - 1 ? node : ~node;
      found->weights[pair][2 * i] = weight * (1 - shares[axes - 1]);
      found->weights[pair][2 * i + 1] = weight * shares[axes - 1];
    }
  }
  return outside >> 63 == 0;
}

GP_ELEMENTAL void find_corners(const gp_node_grid *grid, const void *const *indices,
                               const double *weights, int first, int count, corners *found,
                               bool has_weights, int axes, bool is_periodic) {
  const double *lists[] = {(const double *)indices[0] + first,
                           (const double *)indices[axes > 1] + first,
                           (const double *)indices[axes - 1] + first};
  if (!find_corners_as(grid, lists, weights, count, found, true, has_weights, axes, is_periodic)) {
    find_corners_as(grid, lists, weights, count, found, false, has_weights, axes, is_periodic);
  }
}

// From the last node of a row to the one that follows it.
GP_ELEMENTAL int64_t step_from_last(const gp_node_grid *grid, int axes, bool is_periodic) {
  return is_periodic ? 1 - grid->extents[axes - 1] : 0;
}

GP_ELEMENTAL two_doubles load_next_two(const void *data, int64_t node, gp_dtype dtype) {
  return dtype == GP_F64
             ? *(const two_doubles *)((const double *)data + node)
             : (two_doubles){gp_load_real(data, node, dtype), gp_load_real(data, node + 1, dtype)};
}

GP_ELEMENTAL two_doubles load_pair(const void *data, int64_t node, int64_t step, gp_dtype dtype) {
  if (__builtin_expect(node < 0, false)) {
    return (two_doubles){gp_load_real(data, ~node, dtype), gp_load_real(data, ~node + step, dtype)};
  }
  return load_next_two(data, node, dtype);
}

GP_ELEMENTAL void interpolate_anywhere(const gp_node_grid *grid, const void *const *indices,
                                       double *restrict values, int first, int count,
                                       gp_dtype dtype, int axes, bool is_periodic) {
  corners found;
  find_corners(grid, indices, NULL, first, count, &found, false, axes, is_periodic);
  const void *data = grid->data;
  const int64_t step = step_from_last(grid, axes, is_periodic);
  const int reads = 1 << axes;
#pragma GCC unroll 2
  for (int64_t i = 0; i < count; i += 2) { // A block has an even number of points.
    two_doubles sums[2] = {{-0.0, -0.0}, {-0.0, -0.0}};
    GP_ALWAYS_UNROLL
    for (int k = 0; k < reads; k++) {
      const int64_t point = i + k % 2;
      sums[k % 2] += *(const two_doubles *)&found.weights[k / 2][2 * point] *
                     load_pair(data, found.nodes[k / 2][point], step, dtype);
    }
    *(two_doubles *)&values[first + i] =
        (two_doubles){sums[0][0], sums[1][0]} + (two_doubles){sums[0][1], sums[1][1]};
  }
}

__attribute__((noinline)) static void interpolate_slowly(const gp_node_grid *grid,
                                                         const void *const *indices, double *values,
                                                         int first, int count) {
  if (grid->is_single) {
    WITH_KIND(grid, interpolate_anywhere, grid, indices, values, first, count, GP_F32);
  } else {
    WITH_KIND(grid, interpolate_anywhere, grid, indices, values, first, count, GP_F64);
  }
}

// The cells of a batch of points, where all their corners follow from the first.
typedef struct cells {
  int64_t nodes[BATCH]; // Negative for any other point.
  double shares[GP_MAX_GRID_AXES][BATCH];
} cells;

// Gives the number of those others.
GP_ELEMENTAL int64_t find_cells(const gp_node_grid *grid, const void *const *indices, int first,
                                int count, cells *restrict found, int axes) {
  const double shifter = 0x1.8p52;
  const double extents[] = {grid->extents[0], grid->extents[1], grid->extents[2]};
  const double *lists[] = {(const double *)indices[0] + first,
                           (const double *)indices[axes > 1] + first,
                           (const double *)indices[axes - 1] + first};
  double origin = 0; // Indices count from 1.
  for (int axis = 0; axis < axes; axis++) {
    origin = origin * extents[axis] + 1;
  }
  int64_t others = 0;
  for (int i = 0; i < count; i++) {
    double node = 0;
    int64_t is_other = 0;
    GP_ALWAYS_UNROLL
    for (int axis = 0; axis < axes; axis++) {
      const double index = lists[axis][i], whole = floor(index);
      is_other |= ((index >= 1) & (index < extents[axis])) ? 0 : -1;
      node = axis > 0 ? node * extents[axis] + whole : whole;
      found->shares[axis][i] = index - whole;
    }
    found->nodes[i] =
        (int64_t)(gp_bits_of_real(node + shifter) - gp_bits_of_real(origin + shifter)) | is_other;
    others -= is_other;
  }
  return others;
}

// The arithmetic of interpolate_anywhere, across GROUP points. Its vectors may be wider than the
// instruction set's, so none is passed.
GP_ELEMENTAL void interpolate_group(const void *data, const int64_t *steps, const cells *found,
                                    int i, double *values, gp_dtype dtype, int axes) {
  typedef double group __attribute__((vector_size(GROUP * sizeof(double)), aligned(8), may_alias));
  const group share = *(const group *)&found->shares[axes - 1][i];
  const int pairs = 1 << (axes - 1);
  group lows = {-0.0, -0.0, -0.0, -0.0}, highs = lows;
  GP_ALWAYS_UNROLL
  for (int pair = 0; pair < pairs; pair++) {
    group weight = {1, 1, 1, 1};
    int64_t offset = 0;
    GP_ALWAYS_UNROLL
    for (int axis = 0; axis < axes - 1; axis++) {
      const group along = *(const group *)&found->shares[axis][i];
      if (gp_is_high_side(2 * pair, axis, axes)) {
        weight *= along;
        offset += steps[axis];
      } else {
        weight *= 1 - along;
      }
    }
    const void *row = (const char *)data + offset * gp_element_size(dtype);
    const two_doubles a = load_next_two(row, found->nodes[i], dtype),
                      b = load_next_two(row, found->nodes[i + 1], dtype),
                      c = load_next_two(row, found->nodes[i + 2], dtype),
                      d = load_next_two(row, found->nodes[i + 3], dtype);
    lows += weight * (1 - share) * (group){a[0], b[0], c[0], d[0]};
    highs += weight * share * (group){a[1], b[1], c[1], d[1]};
  }
  *(group *)&values[i] = lows + highs;
}

GP_ELEMENTAL void interpolate_batch(const gp_node_grid *grid, const void *const *indices,
                                    double *values, int first, int count, gp_dtype dtype,
                                    int axes) {
  cells found;
  if (find_cells(grid, indices, first, count, &found, axes) > count / 16 + 1) {
    interpolate_slowly(grid, indices, values, first, count);
    return;
  }
  const void *data = grid->data;
  const int64_t steps[] = {(int64_t)grid->extents[1] * (axes > 2 ? grid->extents[2] : 1),
                           grid->extents[2]};
  for (int i = 0; i < count; i += GROUP) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a block has whole groups.
    if ((found.nodes[i] | found.nodes[i + 1] | found.nodes[i + 2] | found.nodes[i + 3]) < 0) {
      interpolate_slowly(grid, indices, values, first + i, GROUP);
    } else {
      interpolate_group(data, steps, &found, i, values + first, dtype, axes);
    }
  }
}

GP_ELEMENTAL void interpolate_as(const gp_node_grid *grid, const void *const *indices,
                                 double *values, int first, int count, int axes) {
  grid->is_single ? interpolate_batch(grid, indices, values, first, count, GP_F32, axes)
                  : interpolate_batch(grid, indices, values, first, count, GP_F64, axes);
}

static void interpolate(const gp_node_grid *grid, const void *const *indices, double *values,
                        int count) {
  for (int first = 0; first < count; first += BATCH) {
    const int size = (int)gp_min(BATCH, count - first);
    grid->axes == 1   ? interpolate_as(grid, indices, values, first, size, 1)
    : grid->axes == 2 ? interpolate_as(grid, indices, values, first, size, 2)
                      : interpolate_as(grid, indices, values, first, size, 3);
  }
}

GP_ELEMENTAL void add_point(double *sums, const corners *found, int64_t i, int64_t step, int axes) {
  const int pairs = 1 << (axes - 1);
  GP_ALWAYS_UNROLL
  for (int pair = 0; pair < pairs; pair++) {
    const int64_t node = found->nodes[pair][i];
    if (__builtin_expect(node < 0, false)) {
      sums[~node] += found->weights[pair][2 * i];
      sums[~node + step] += found->weights[pair][2 * i + 1];
    } else {
      *(two_doubles *)(sums + node) += *(const two_doubles *)&found->weights[pair][2 * i];
    }
  }
}

// Neighbouring points take turns among the copies, since an add must wait for the last one to the
// same place.
GP_ELEMENTAL void deposit_batch(const gp_node_grid *grid, double *copies,
                                const void *const *indices, const double *weights, int first,
                                int count, int axes, bool is_periodic) {
  corners found;
  find_corners(grid, indices, weights + first, first, count, &found, true, axes, is_periodic);
  const int64_t step = step_from_last(grid, axes, is_periodic);
  const int64_t pitch = grid->copies > 1 ? grid->size : 0;
  int64_t i = 0;
  for (; i + GP_GRID_COPIES <= count; i += GP_GRID_COPIES) {
    GP_ALWAYS_UNROLL
    for (int copy = 0; copy < GP_GRID_COPIES; copy++) {
      add_point(copies + copy * pitch, &found, i + copy, step, axes);
    }
  }
  for (; i < count; i++) {
    add_point(copies, &found, i, step, axes);
  }
}

static void deposit(const gp_node_grid *grid, double *copies, void *const *indices,
                    const double *weights, int count) {
  for (int first = 0; first < count; first += BATCH) {
    WITH_KIND(grid, deposit_batch, grid, copies, (const void *const *)indices, weights, first,
              (int)gp_min(BATCH, count - first));
  }
}

const gp_grid_loops GP_ISA_NAME(gp_grid_cpu) = {are_inside, interpolate, deposit};

static void list_range(const void *data, int64_t begin, int64_t end) {
  for (int64_t point = begin; point < end; point++) {
    gp_list_corners_of(data, point);
  }
}

static gp_status list_corners(const void *data, int threads) {
  gp_chunked_for(threads, ((const gp_corners_args *)data)->points.count, list_range, data);
  return GP_OK;
}

static void add_range(const void *data, int64_t begin, int64_t end) {
  const gp_partial_grids_args args =
      *(const gp_partial_grids_args *)data; // No store can alias a copy.
  const gp_dtype dtype = args.grid.is_single ? GP_F32 : GP_F64;
  for (int64_t first = begin; first < end; first += BATCH) {
    const int count = (int)gp_min(BATCH, end - first);
    double sums[BATCH] = {0};
    for (int64_t partial = 0; partial < args.count; partial++) {
      for (int i = 0; i < count; i++) {
        sums[i] += args.partials[partial * args.pitch + first + i];
      }
    }
    for (int i = 0; i < count; i++) {
      gp_store_real(args.grid.data, first + i, dtype,
                    gp_load_real(args.grid.data, first + i, dtype) + sums[i]);
    }
  }
}

static gp_status add_partial_grids(const void *data, int threads) {
  gp_chunked_for(threads, ((const gp_partial_grids_args *)data)->grid.size, add_range, data);
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_list_corners_cpu) = {.name = "gp_list_corners",
                                                    .run_host = list_corners};
const gp_kernel GP_ISA_NAME(gp_add_partial_grids_cpu) = {.name = "gp_add_partial_grids",
                                                         .run_host = add_partial_grids};
