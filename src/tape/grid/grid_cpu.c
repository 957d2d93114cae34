// Interpolation and deposit on the CPU.
#include "base/integer.h"
#include "platform/chunks.h"
#include "portable/vector.h"
#include "tape/grid/grid_kernels.h"

enum {
  BATCH = 128, // The points whose corners are worked out, in vectors, before any is touched.
  GROUP = 4,
  FEWEST_PER_SLOW_GROUP = 16, // Points.
  MAX_PAIRS = 1 << (GP_MAX_GRID_AXES - 1),
};

#define SHIFTER 0x1.8p52 // Adding it puts a whole number in the low bits.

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
  const double whole = floor(index);
  *low = (int64_t)(gp_bits_of_real(whole + SHIFTER) - gp_bits_of_real(SHIFTER + 1));
  *share = index - whole;
}

// If it `assumes_inside`, it gives whether that was so.
GP_ELEMENTAL bool find_corners_as(const gp_node_grid *grid, const double *const *indices,
                                  const double *weights, int count, corners *restrict found,
                                  bool assumes_inside, bool has_weights, int axes,
                                  bool is_periodic) {
  if (axes < 1 || axes > GP_MAX_GRID_AXES) {
    __builtin_unreachable(); // For the analyser.
  }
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

GP_ELEMENTAL void find_cells(const gp_node_grid *grid, const void *const *indices, int first,
                             int count, cells *restrict found, int axes) {
  const double extents[] = {grid->extents[0], grid->extents[1], grid->extents[2]};
  const double *lists[] = {(const double *)indices[0] + first,
                           (const double *)indices[axes > 1] + first,
                           (const double *)indices[axes - 1] + first};
  double origin = 0; // Indices count from 1.
  gp_bits lasts[GP_MAX_GRID_AXES];
  for (int axis = 0; axis < axes; axis++) {
    lasts[axis] = (gp_bits)grid->extents[axis] - 2;
    origin = origin * extents[axis] + 1;
  }
  for (int i = 0; i < count; i++) {
    double node = 0;
    gp_bits outside = 0;
    GP_ALWAYS_UNROLL
    for (int axis = 0; axis < axes; axis++) {
      const double index = lists[axis][i];
      int64_t low;
      bracket_inside(index, &low, &found->shares[axis][i]);
      outside |= (gp_bits)low | (lasts[axis] - (gp_bits)low);
      node = axis > 0 ? node * extents[axis] + floor(index) : floor(index);
    }
    const gp_bits number = gp_bits_of_real(node + SHIFTER) - gp_bits_of_real(origin + SHIFTER);
    found->nodes[i] = (int64_t)(number | (outside & 1ULL << 63));
  }
}

GP_ELEMENTAL bool are_all_in_cells(const cells *found, int first, int count) {
  int64_t all = 0;
  GP_ALWAYS_UNROLL
  for (int i = 0; i < count; i++) {
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a block has whole groups.
    all |= found->nodes[first + i];
  }
  return all >= 0;
}

// It may be wider than the instruction set's vectors, so none is passed.
typedef double group __attribute__((vector_size(GROUP * sizeof(double)), aligned(8), may_alias));

// Turns `sides[0]` from the weights of GROUP points into those of a pair's first corner, and sets
// `sides[1]` to the second's. Gives how far the pair is from the cell's first node.
GP_ELEMENTAL int64_t weigh_pair(const int64_t *steps, const cells *found, int i, int pair,
                                group sides[2], int axes) {
  int64_t offset = 0;
  GP_ALWAYS_UNROLL
  for (int axis = 0; axis < axes - 1; axis++) {
    const group along = *(const group *)&found->shares[axis][i];
    if (gp_is_high_side(2 * pair, axis, axes)) {
      sides[0] *= along;
      offset += steps[axis];
    } else {
      sides[0] *= 1 - along;
    }
  }
  const group share = *(const group *)&found->shares[axes - 1][i];
  sides[1] = sides[0] * share;
  sides[0] *= 1 - share;
  return offset;
}

// The values at the first corners of GROUP points' pairs, and those at the second.
GP_ELEMENTAL void load_sides(const void *row, const int64_t *nodes, group sides[2],
                             gp_dtype dtype) {
  const two_doubles a = load_next_two(row, nodes[0], dtype),
                    b = load_next_two(row, nodes[1], dtype),
                    c = load_next_two(row, nodes[2], dtype),
                    d = load_next_two(row, nodes[3], dtype);
#ifdef __AVX2__ // Or gcc would load each lane by itself.
  const group even = _mm256_set_m128d(c, a), odd = _mm256_set_m128d(d, b);
  sides[0] = _mm256_unpacklo_pd(even, odd);
  sides[1] = _mm256_unpackhi_pd(even, odd);
#else
  sides[0] = (group){a[0], b[0], c[0], d[0]};
  sides[1] = (group){a[1], b[1], c[1], d[1]};
#endif
}

// The arithmetic of interpolate_anywhere, across GROUP points.
GP_ELEMENTAL void interpolate_group(const void *data, const int64_t *steps, const cells *found,
                                    int i, double *values, gp_dtype dtype, int axes) {
  group lows = {-0.0, -0.0, -0.0, -0.0}, highs = lows;
  const int pairs = 1 << (axes - 1);
  GP_ALWAYS_UNROLL
  for (int pair = 0; pair < pairs; pair++) {
    group weights[2] = {{1, 1, 1, 1}}, nodes[2];
    const void *row = (const char *)data +
                      weigh_pair(steps, found, i, pair, weights, axes) * gp_element_size(dtype);
    load_sides(row, found->nodes + i, nodes, dtype);
    lows += weights[0] * nodes[0];
    highs += weights[1] * nodes[1];
  }
  *(group *)&values[i] = lows + highs;
}

// How many points from `i` to take the slow way, which costs less for many at once.
GP_ELEMENTAL int slow_run(int *slow_groups, int i, int count, int size) {
  return ++*slow_groups > 2 + i / FEWEST_PER_SLOW_GROUP ? count - i : (int)gp_min(size, count - i);
}

GP_ELEMENTAL void find_steps(const gp_node_grid *grid, int axes, int64_t steps[2]) {
  steps[0] = (int64_t)grid->extents[1] * (axes > 2 ? grid->extents[2] : 1);
  steps[1] = grid->extents[2];
}

GP_ELEMENTAL void interpolate_batch(const gp_node_grid *grid, const void *const *indices,
                                    double *values, int first, int count, gp_dtype dtype,
                                    int axes) {
  cells found;
  find_cells(grid, indices, first, count, &found, axes);
  const void *data = grid->data;
  int64_t steps[2];
  find_steps(grid, axes, steps);
  for (int i = 0, slow_groups = 0; i < count;) {
    for (; i < count && are_all_in_cells(&found, i, GROUP); i += GROUP) {
      interpolate_group(data, steps, &found, i, values + first, dtype, axes);
    }
    if (i < count) {
      const int run = slow_run(&slow_groups, i, count, GROUP);
      interpolate_slowly(grid, indices, values, first + i, run);
      i += run;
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
GP_ELEMENTAL void deposit_anywhere(const gp_node_grid *grid, double *copies,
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

__attribute__((noinline)) static void deposit_slowly(const gp_node_grid *grid, double *copies,
                                                     const void *const *indices,
                                                     const double *weights, int first, int count) {
  WITH_KIND(grid, deposit_anywhere, grid, copies, indices, weights, first, count);
}

GP_ELEMENTAL void pair_up(const group sides[2], two_doubles pairs[GROUP]) {
  GP_ALWAYS_UNROLL
  for (int k = 0; k < 2; k++) {
#ifdef __AVX2__ // gcc's own shuffles would all cross the vector's halves, which is slow.
    const group both =
        k == 0 ? _mm256_unpacklo_pd(sides[0], sides[1]) : _mm256_unpackhi_pd(sides[0], sides[1]);
    pairs[k] = _mm256_castpd256_pd128(both);
    pairs[k + 2] = _mm256_extractf128_pd(both, 1);
#else
    pairs[k] = (two_doubles){sides[0][k], sides[1][k]};
    pairs[k + 2] = (two_doubles){sides[0][k + 2], sides[1][k + 2]};
#endif
  }
}

// The adds of deposit_anywhere for GROUP points, the first of which has the copy at `sums`.
GP_ELEMENTAL void deposit_group(double *sums, int64_t pitch, const int64_t *steps,
                                const cells *found, int i, const double *weights, int axes) {
  const int pairs = 1 << (axes - 1);
  two_doubles shares[MAX_PAIRS][GROUP];
  int64_t offsets[MAX_PAIRS];
  GP_ALWAYS_UNROLL
  for (int pair = 0; pair < pairs; pair++) {
    group sides[2] = {*(const group *)&weights[i]};
    offsets[pair] = weigh_pair(steps, found, i, pair, sides, axes);
    pair_up(sides, shares[pair]);
  }
  GP_ALWAYS_UNROLL
  for (int k = 0; k < GROUP; k++) {
    double *cell = sums + k * pitch + found->nodes[i + k];
    GP_ALWAYS_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
      *(two_doubles *)(cell + offsets[pair]) += shares[pair][k];
    }
  }
}

GP_ELEMENTAL void deposit_batch(const gp_node_grid *grid, double *copies,
                                const void *const *indices, const double *weights, int first,
                                int count, int axes) {
  const int whole = count / GP_GRID_COPIES * GP_GRID_COPIES;
  cells found;
  find_cells(grid, indices, first, whole, &found, axes);
  const int64_t pitch = grid->copies > 1 ? grid->size : 0;
  int64_t steps[2];
  find_steps(grid, axes, steps);
  for (int i = 0, slow_groups = 0; i < count;) {
    for (; i < whole && are_all_in_cells(&found, i, GP_GRID_COPIES); i += GP_GRID_COPIES) {
      GP_ALWAYS_UNROLL
      for (int copy = 0; copy < GP_GRID_COPIES; copy += GROUP) {
        deposit_group(copies + copy * pitch, pitch, steps, &found, i + copy, weights + first, axes);
      }
    }
    if (i < count) {
      const int run = slow_run(&slow_groups, i, count, GP_GRID_COPIES);
      deposit_slowly(grid, copies, indices, weights, first + i, run);
      i += run;
    }
  }
}

static void deposit(const gp_node_grid *grid, double *copies, void *const *lists,
                    const double *weights, int count) {
  const void *const *indices = (const void *const *)lists;
  for (int first = 0; first < count; first += BATCH) {
    const int size = (int)gp_min(BATCH, count - first);
    grid->axes == 1   ? deposit_batch(grid, copies, indices, weights, first, size, 1)
    : grid->axes == 2 ? deposit_batch(grid, copies, indices, weights, first, size, 2)
                      : deposit_batch(grid, copies, indices, weights, first, size, 3);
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
