// The contractions of the CPU's operator kernel, compiled for each size. With q points along an
// axis, a plane has q x q values. A 2-D cell is a single plane.
#include "fem/kernels/line.inc"

// Factors and vectors are read in short stages of a batch, which on their own would wait for
// memory. So each line of a contraction asks for its share of what comes next.
typedef struct sweep_state {
  const value *matrices;
  const char *factors;
  ptrdiff_t step; // Through the factors, for each group of lines.
  const unsigned *hint, *hints_end;
  const real *x, *y;
} sweep_state;

SPECIALIZED void take_hint(sweep_state *state) {
  const unsigned dof = *state->hint++;
  __builtin_prefetch(state->x + dof);
  __builtin_prefetch(state->y + dof);
}

// Short lines go a plane's worth at a time, or the requests would cost as much as they do.
SPECIALIZED int lines_in_a_group(int q) {
  return q <= 4 ? q : 1;
}

// For each group of lines.
SPECIALIZED void prefetch(sweep_state *state, int q) {
  __builtin_prefetch(state->factors);
  if (state->step > 64) { // Enough for six factors a point.
    UNROLLED
    for (int offset = 64; offset < lines_in_a_group(q) * q * GP_VECTOR_BYTES; offset += 64) {
      __builtin_prefetch(state->factors + offset);
    }
  }
  state->factors += state->step;
  if (state->hint < state->hints_end) {
    take_hint(state);
  }
}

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
  const int free = REGISTERS - inputs - 3;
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

SPECIALIZED void sweep(sweep_state *state, gp_folded_matrix which, const value *in, line_set from,
                       value *out, line_set to, int adds) {
  value held[REGISTERS];
  const line_matrix matrix = hold_matrix(state->matrices, which, from.length, to.length, held);
  sweep_state local = *state; // In registers.
  const int q = from.length > to.length ? from.length : to.length;
  const int group = lines_in_a_group(q) > 1 ? from.group : 1;
#pragma GCC unroll 1
  for (int first = 0; first < from.count; first += group) {
    prefetch(&local, q);
    UNROLLED
    for (int i = 0; i < group; i++) {
      multiply_line(matrix, from.length, in + (first + i) * from.distance, from.stride, to.length,
                    out + (first + i) * to.distance, to.stride, adds);
    }
  }
  state->factors = local.factors;
  state->hint = local.hint;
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

// From q - 1 nodes a side to q points and back: the planes first, and then the columns in place.

SPECIALIZED void planes_to_points(int q, sweep_state *state, int planes, const value *nodes,
                                  value *points) {
  const int n = q - 1;
  for (int plane = 0; plane < planes; plane++, nodes += n * n, points += q * q) {
    sweep(state, GP_TO_POINTS, nodes, along_x(n, n, 1), points, along_x(q, n, 1), 0);
    sweep(state, GP_TO_POINTS, points, along_y(n, q), points, along_y(q, q), 0);
  }
}

SPECIALIZED void planes_from_points(int q, sweep_state *state, int planes, value *points,
                                    value *nodes) {
  const int n = q - 1;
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

// The whole of a mass operator's work along z, with each column in registers. The factors are at
// the points or, with `has_thirds`, in three planes.
SPECIALIZED void weigh_columns(int q, bool has_thirds, sweep_state *state, const value *factors,
                               value *points) {
  const line_matrix forward = find_matrix(state->matrices, GP_TO_POINTS);
  const line_matrix backward = find_matrix(state->matrices, GP_FROM_POINTS);
  sweep_state local = *state; // In registers.
#pragma GCC unroll 1
  for (int line = 0; line < q * q; line++) {
    if (line % lines_in_a_group(q) == 0) {
      prefetch(&local, q);
    }
    value column[GP_MAX_APPLY_POINTS];
    multiply_line(forward, q - 1, points + line, q * q, q, column, 1, 0);
    value masses[GP_MAX_APPLY_POINTS];
    if (has_thirds) {
      multiply_line(find_matrix(local.matrices, GP_FROM_THIRDS), 3, factors + line, q * q, q,
                    masses, 1, 0);
    }
    UNROLLED
    for (int k = 0; k < q; k++) {
      column[k] *= has_thirds ? masses[k] : factors[line + k * q * q];
    }
    multiply_line(backward, q, column, 1, q - 1, points + line, q * q, 0);
  }
  state->factors = local.factors;
  state->hint = local.hint;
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

typedef struct sweeps {
  void (*planes_to_points)(sweep_state *, int planes, const value *nodes, value *points);
  void (*planes_from_points)(sweep_state *, int planes, value *points, value *nodes);
  void (*columns_to_points)(sweep_state *, value *points);
  void (*columns_from_points)(sweep_state *, value *points);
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
