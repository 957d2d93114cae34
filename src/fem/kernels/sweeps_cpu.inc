// The contractions of the CPU's operator kernel, compiled for each size. With q points along an
// axis, a plane has q x q values. A 2-D cell is a single plane.
// Needs line.inc and prefetch_cpu.inc. Defines sweep_state, and sweeps_by_points from a copy of
// sized_sweeps_cpu.inc for each size.

typedef struct sweep_state {
  const value *matrices;
  requests wanted;
} sweep_state;

// Unrolling longer lines would overflow the processor's cache of decoded instructions.
enum { LONGEST_UNROLLED_LINE = 4 };

#if defined(__AVX512F__) || defined(__aarch64__)
enum { REGISTERS = 32 };
#else
enum { REGISTERS = 16 };
#endif

// Fills the registers that a line's own values and partial sums leave free.
SPECIALIZED line_matrix hold_matrix(const value *constants, gp_folded_matrix which, int inputs,
                                    int outputs, value *held) {
  line_matrix matrix = find_matrix(constants, which);
  const int entries = inputs * ((outputs + 1) / 2);
  const int spare = REGISTERS - inputs - 3;
  const int free = spare + (matrix.has_unit_diagonal ? 1 + spare / inputs : 0); // Ones take none.
  const int count = entries < free ? entries : free;
#pragma GCC unroll 32
  for (int number = 0; number < count; number++) {
    held[number] = matrix_entry(matrix, inputs, number);
  }
  matrix.held = held;
  matrix.held_count = count;
  return matrix;
}

typedef struct line_set {
  int count, group; // The count is a multiple of the group.
  int distance;     // From line to line.
  int length, stride;
} line_set;

SPECIALIZED void keep_progress(sweep_state *state, const requests *wanted) {
  state->wanted.factors = wanted->factors;
  state->wanted.prefetch = wanted->prefetch;
}

SPECIALIZED void sweep(sweep_state *state, gp_folded_matrix which, const value *in, line_set from,
                       value *out, line_set to, int adds) {
  value held[REGISTERS];
  const line_matrix matrix = hold_matrix(state->matrices, which, from.length, to.length, held);
  requests wanted = state->wanted; // In registers.
  const bool is_short = from.length <= LONGEST_UNROLLED_LINE && to.length <= LONGEST_UNROLLED_LINE;
  const int unrolled = is_short ? from.group : 1;
#pragma GCC unroll 1
  for (int group = 0; group < from.count; group += from.group) {
    request_share(&wanted);
#pragma GCC unroll 1
    for (int first = group; first < group + from.group; first += unrolled) {
      UNROLLED
      for (int i = 0; i < unrolled; i++) {
        multiply_line(matrix, from.length, in + (first + i) * from.distance, from.stride, to.length,
                      out + (first + i) * to.distance, to.stride, adds);
      }
    }
  }
  keep_progress(state, &wanted);
}

SPECIALIZED line_set along_x(int length, int rows, int planes) {
  return (line_set){rows * planes, rows, length, length, 1};
}

SPECIALIZED line_set along_y(int length, int q) {
  return (line_set){q, q, 1, length, q};
}

SPECIALIZED line_set along_z(int length, int q) {
  return (line_set){q * q, q, 1, length, q * q};
}

// From n nodes a side to q points and back: the planes first, and then the columns in place.

SPECIALIZED void planes_to_points(int n, int q, sweep_state *state, int planes, const value *nodes,
                                  value *points) {
  for (int plane = 0; plane < planes; plane++, nodes += n * n, points += q * q) {
    sweep(state, GP_TO_POINTS, nodes, along_x(n, n, 1), points, along_x(q, n, 1), 0);
    sweep(state, GP_TO_POINTS, points, along_y(n, q), points, along_y(q, q), 0);
  }
}

SPECIALIZED void planes_from_points(int n, int q, sweep_state *state, int planes, value *points,
                                    value *nodes) {
  for (int plane = 0; plane < planes; plane++, nodes += n * n, points += q * q) {
    sweep(state, GP_FROM_POINTS, points, along_y(q, q), points, along_y(n, q), 0);
    sweep(state, GP_FROM_POINTS, points, along_x(q, n, 1), nodes, along_x(n, n, 1), 0);
  }
}

// Derivatives at the points, and their transposes, which add to the values.

SPECIALIZED void differentiate_planes(int q, sweep_state *state, int planes, const value *values,
                                      value *x, value *y) {
  sweep(state, GP_DERIVATIVE, values, along_x(q, q, planes), x, along_x(q, q, planes), 0);
  for (int start = 0; start < planes * q * q; start += q * q) {
    sweep(state, GP_DERIVATIVE, values + start, along_y(q, q), y + start, along_y(q, q), 0);
  }
}

SPECIALIZED void integrate_planes(int q, sweep_state *state, int planes, const value *x,
                                  const value *y, value *values, bool keeps_values) {
  const line_set rows = along_x(q, q, planes);
  if (keeps_values) {
    sweep(state, GP_DERIVATIVE_TRANSPOSED, x, rows, values, rows, 1);
  } else {
    sweep(state, GP_DERIVATIVE_TRANSPOSED, x, rows, values, rows, 0);
  }
  for (int start = 0; start < planes * q * q; start += q * q) {
    sweep(state, GP_DERIVATIVE_TRANSPOSED, y + start, along_y(q, q), values + start, along_y(q, q),
          1);
  }
}

// The whole of a mass operator's work along z, with the column in registers. The factors are at
// the points or, with `has_thirds`, in three planes.
SPECIALIZED void weigh_column(int q, bool has_thirds, const value *matrices, const value *factors,
                              value *points) {
  value column[GP_MAX_APPLY_POINTS];
  multiply_line(find_matrix(matrices, GP_TO_POINTS), q - 1, points, q * q, q, column, 1, 0);
  value masses[GP_MAX_APPLY_POINTS];
  if (has_thirds) {
    multiply_line(find_matrix(matrices, GP_FROM_THIRDS), 3, factors, q * q, q, masses, 1, 0);
  }
  UNROLLED
  for (int k = 0; k < q; k++) {
    column[k] *= has_thirds ? masses[k] : factors[k * q * q];
  }
  multiply_line(find_matrix(matrices, GP_FROM_POINTS), q, column, 1, q - 1, points, q * q, 0);
}

SPECIALIZED void weigh_columns(int q, bool has_thirds, sweep_state *state, const value *factors,
                               value *points) {
  const value *matrices = state->matrices;
  requests wanted = state->wanted; // In registers.
#pragma GCC unroll 1
  for (int group = 0; group < q * q; group += q) {
    request_share(&wanted);
#pragma GCC unroll 1
    for (int line = group; line < group + q; line++) {
      weigh_column(q, has_thirds, matrices, factors + line, points + line);
    }
  }
  keep_progress(state, &wanted);
}

SPECIALIZED void weigh_by_determinant(int q, sweep_state *state, const value *thirds, value *planes,
                                      value *points) {
  for (int plane = 0; plane < 3; plane++) {
    value *out = planes + plane * q * q;
    sweep(state, GP_FROM_THIRDS, thirds + 9 * plane, along_x(3, 3, 1), out, along_x(q, 3, 1), 0);
    sweep(state, GP_FROM_THIRDS, out, along_y(3, q), out, along_y(q, q), 0);
  }
  weigh_columns(q, true, state, planes, points);
}

typedef struct interpolation {
  void (*planes_to_points)(sweep_state *, int planes, const value *nodes, value *points);
  void (*planes_from_points)(sweep_state *, int planes, value *points, value *nodes);
  void (*columns_to_points)(sweep_state *, value *points);
  void (*columns_from_points)(sweep_state *, value *points);
} interpolation;

typedef struct sweeps {
  const interpolation *from_fewer, *from_half; // From q - 1 nodes, and in a cut cell (q + 1) / 2.
  void (*weigh_columns)(sweep_state *, const value *factors, value *points);
  void (*weigh_by_determinant)(sweep_state *, const value *thirds, value *planes, value *points);
  void (*differentiate_planes)(sweep_state *, int planes, const value *values, value *x, value *y);
  void (*integrate_planes)(sweep_state *, int planes, const value *x, const value *y, value *values,
                           bool keeps_values);
  void (*differentiate_columns)(sweep_state *, const value *values, value *z);
  void (*integrate_columns)(sweep_state *, const value *z, value *values);
} sweeps;

#define POINTS 2
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 3
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 4
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 5
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 6
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 7
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 8
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 9
#include "fem/kernels/sized_sweeps_cpu.inc"
#define POINTS 10
#include "fem/kernels/sized_sweeps_cpu.inc"

static const sweeps *const sweeps_by_points[GP_MAX_APPLY_POINTS + 1] = {
    NULL,      NULL,      &sweeps_2, &sweeps_3, &sweeps_4,  &sweeps_5,
    &sweeps_6, &sweeps_7, &sweeps_8, &sweeps_9, &sweeps_10,
};
