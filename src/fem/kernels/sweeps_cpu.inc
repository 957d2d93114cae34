// The contractions of the CPU's operator kernel, for sizes that are known when it is compiled. A
// 2-D cell is a single plane.
// Needs line.inc and prefetch_cpu.inc. Defines cell_size, sweep_state and the steps between the
// nodes, the values at the points and their derivatives.

typedef struct cell_size {
  int n, q; // The nodes and the points along an axis.
} cell_size;

typedef struct sweep_state {
  value constants[GP_APPLY_CONSTANTS];
  requests wanted;
  const value *next_factors; // For the physics that asks for them itself.
} sweep_state;

// Unrolling longer lines would overflow the processor's cache of decoded instructions.
enum { LONGEST_UNROLLED_LINE = 4 };

#if defined(__AVX512F__) || defined(__aarch64__)
enum { REGISTERS = 32 };
#else
enum { REGISTERS = 16 };
#endif

// Compilers would otherwise load values long before their use, or keep a sweep's results for the
// next one, only to spill them.
SPECIALIZED const value *load_here(const value *constants) {
  __asm__ volatile("" : "+r"(constants) : : "memory");
  return constants;
}

// On a plane's way to the points and back.
SPECIALIZED int turns_in_plane(int q) {
  return q <= LONGEST_UNROLLED_LINE ? 2 : 4;
}

// How often a hexahedron's steps take a turn at requests, at the least. A mass has the fewest.
SPECIALIZED int fewest_turns(cell_size size) {
  return size.n < size.q ? turns_in_plane(size.q) * size.n + size.q : 4 * size.q;
}

// A cell brings (n - 1)^3 DoFs of its own, and more at the edge of its chunk.
SPECIALIZED int lines_in_turn(cell_size size) {
  const int dofs = LANES * (size.n - 1) * (size.n - 1) * (size.n - 1) * 5 / 4;
  return 1 + dofs / LINE_DOFS / fewest_turns(size);
}

SPECIALIZED void take_turn(cell_size size, sweep_state *state) {
  request_factors(&state->wanted);
  request_share(&state->wanted, lines_in_turn(size));
}

SPECIALIZED line_matrix matrix_for(cell_size size, const value *constants, gp_folded_matrix which) {
  line_matrix matrix = find_matrix(constants, which);
  matrix.skips_input = size.n < size.q && which == GP_DERIVATIVE;
  matrix.skips_output = size.n < size.q && which == GP_DERIVATIVE_TRANSPOSED;
  return matrix;
}

// Keeps its first entries in that many spare registers.
SPECIALIZED line_matrix hold_matrix(line_matrix matrix, int inputs, int outputs, int spare,
                                    value *held) {
  const int entries = inputs * ((outputs + 1) / 2);
  const int unused = matrix.has_unit_diagonal || matrix.skips_input ? 1 + spare / inputs : 0;
  const int count = spare <= 0 ? 0 : entries < spare + unused ? entries : spare + unused;
#pragma GCC unroll 32
  for (int number = 0; number < count; number++) {
    held[number] = matrix_entry(matrix, inputs, number);
  }
  matrix.held = held;
  matrix.held_count = count;
  return matrix;
}

typedef struct line_set {
  value *first;
  int distance; // From line to line.
  int length, stride;
} line_set;

// A factor for each line of a sweep.
typedef struct line_scales {
  bool are_used;
  const value *by_line;
} line_scales;

typedef struct sweep_job {
  gp_folded_matrix which;
  int count;
  line_set from, to;
  bool adds;
  line_scales scales;
} sweep_job;

SPECIALIZED void sweep_line(line_matrix matrix, sweep_job job, int number) {
  const value *in = job.from.first + number * job.from.distance;
  value line[GP_MAX_APPLY_POINTS];
  UNROLLED
  for (int i = 0; i < job.from.length; i++) {
    line[i] = in[i * job.from.stride];
    line[i] = job.scales.are_used ? line[i] * job.scales.by_line[number] : line[i];
  }
  multiply_line(matrix, job.from.length, line, 1, job.to.length,
                job.to.first + number * job.to.distance, job.to.stride, job.adds);
}

SPECIALIZED void sweep(cell_size size, sweep_state *state, sweep_job job) {
  value held[REGISTERS];
  line_matrix matrix =
      hold_matrix(matrix_for(size, load_here(state->constants), job.which), job.from.length,
                  job.to.length, REGISTERS - job.from.length - 3, held);
  const int unrolled = size.q <= LONGEST_UNROLLED_LINE ? job.count : 1;
  ROLLED
  for (int first = 0; first < job.count; first += unrolled) {
    matrix.entries = load_here(matrix.entries);
    UNROLLED
    for (int i = 0; i < unrolled; i++) {
      sweep_line(matrix, job, first + i);
    }
  }
}

SPECIALIZED line_set along_x(value *plane, int length) {
  return (line_set){plane, length, length, 1};
}

SPECIALIZED line_set along_y(value *plane, int length, int q) {
  return (line_set){plane, 1, length, q};
}

SPECIALIZED line_set along_z(value *row, int length, int q) {
  return (line_set){row, 1, length, q * q};
}

SPECIALIZED line_set backwards(line_set lines, int count) {
  lines.first += (count - 1) * lines.distance;
  lines.distance = -lines.distance;
  return lines;
}

// The planes of nodes become planes of points and back. The points may start where the nodes do, or
// later, which halves what the first-level cache must hold. A short plane stays in registers.

SPECIALIZED void planes_to_points(cell_size size, sweep_state *state, int planes, value *nodes,
                                  value *points) {
  const int n = size.n, q = size.q;
  const bool is_short = q <= LONGEST_UNROLLED_LINE;
  ROLLED
  for (int plane = planes - 1; plane >= 0; plane--) {
    value in_registers[LONGEST_UNROLLED_LINE * LONGEST_UNROLLED_LINE];
    value *out = points + plane * q * q, *rows = is_short ? in_registers : out;
    take_turn(size, state);
    sweep(size, state,
          (sweep_job){GP_TO_POINTS, n, backwards(along_x(nodes + plane * n * n, n), n),
                      .to = backwards(along_x(rows, q), n)});
    if (is_short) {
      sweep(size, state,
            (sweep_job){GP_TO_POINTS, q, along_y(rows, n, q), .to = along_y(out, q, q)});
    }
  }
  ROLLED
  for (int plane = planes - 1; plane >= 0 && !is_short; plane--) {
    value *out = points + plane * q * q;
    take_turn(size, state);
    sweep(size, state, (sweep_job){GP_TO_POINTS, q, along_y(out, n, q), .to = along_y(out, q, q)});
  }
}

SPECIALIZED void planes_from_points(cell_size size, sweep_state *state, int planes, value *points,
                                    value *nodes) {
  const int n = size.n, q = size.q;
  const bool is_short = q <= LONGEST_UNROLLED_LINE;
  ROLLED
  for (int plane = 0; plane < planes && !is_short; plane++) {
    value *in = points + plane * q * q;
    take_turn(size, state);
    sweep(size, state, (sweep_job){GP_FROM_POINTS, q, along_y(in, q, q), .to = along_y(in, n, q)});
  }
  ROLLED
  for (int plane = 0; plane < planes; plane++) {
    value in_registers[LONGEST_UNROLLED_LINE * LONGEST_UNROLLED_LINE];
    value *in = points + plane * q * q, *rows = is_short ? in_registers : in;
    take_turn(size, state);
    if (is_short) {
      sweep(size, state,
            (sweep_job){GP_FROM_POINTS, q, along_y(in, q, q), .to = along_y(rows, n, q)});
    }
    sweep(
        size, state,
        (sweep_job){GP_FROM_POINTS, n, along_x(rows, q), .to = along_x(nodes + plane * n * n, n)});
  }
}

// The steps along z take a column through all its products in registers.

// Each gets half of the registers that a column leaves free.
SPECIALIZED line_matrix hold_for_columns(cell_size size, const value *constants,
                                         gp_folded_matrix which, value *held) {
  const int inputs = which == GP_TO_POINTS ? size.n : size.q;
  const int outputs = which == GP_FROM_POINTS ? size.n : size.q;
  return hold_matrix(matrix_for(size, constants, which), inputs, outputs,
                     (REGISTERS - size.q - 7) / 2, held);
}

// Interpolates the values too, if there are more points than nodes.
SPECIALIZED void differentiate_columns(cell_size size, sweep_state *state, value *values,
                                       value *dz) {
  const int n = size.n, q = size.q;
  ROLLED
  for (int row = 0; row < q * q; row += q) {
    take_turn(size, state);
    if (n == q) {
      sweep(size, state,
            (sweep_job){GP_DERIVATIVE, q, along_z(values + row, q, q),
                        .to = along_z(dz + row, q, q)});
      continue;
    }
    value held[2][REGISTERS];
    const value *constants = load_here(state->constants);
    const line_matrix to_points = hold_for_columns(size, constants, GP_TO_POINTS, held[0]);
    const line_matrix derivative = hold_for_columns(size, constants, GP_DERIVATIVE, held[1]);
    ROLLED
    for (int at = row; at < row + q; at++) {
      value column[GP_MAX_APPLY_POINTS];
      multiply_line(to_points, n, values + at, q * q, q, column, 1, 0);
      store_line(q, column, values + at, q * q);
      multiply_line(derivative, q, column, 1, q, dz + at, q * q, 0);
    }
  }
}

SPECIALIZED void integrate_columns(cell_size size, sweep_state *state, value *dz, value *values) {
  const int n = size.n, q = size.q;
  ROLLED
  for (int row = 0; row < q * q; row += q) {
    take_turn(size, state);
    if (n == q) {
      sweep(size, state,
            (sweep_job){GP_DERIVATIVE_TRANSPOSED, q, along_z(dz + row, q, q),
                        along_z(values + row, q, q), .adds = true});
      continue;
    }
    value held[2][REGISTERS];
    const value *constants = load_here(state->constants);
    const line_matrix derivative =
        hold_for_columns(size, constants, GP_DERIVATIVE_TRANSPOSED, held[0]);
    const line_matrix from_points = hold_for_columns(size, constants, GP_FROM_POINTS, held[1]);
    ROLLED
    for (int at = row; at < row + q; at++) {
      value column[GP_MAX_APPLY_POINTS];
      load_line(q, values + at, q * q, column);
      multiply_line(derivative, q, dz + at, q * q, q, column, 1, 1);
      multiply_line(from_points, q, column, 1, n, values + at, q * q, 0);
    }
  }
}

// The whole of a mass operator's work along z. The factors are in the `form`, and `weights` are
// those of the points.
SPECIALIZED void weigh_columns(cell_size size, gp_factor_form form, sweep_state *state,
                               const value *factors, const real *weights, value *values) {
  const int n = size.n, q = size.q;
  ROLLED
  for (int row = 0; row < q * q; row += q) {
    take_turn(size, state);
    if (form == GP_FACTORS_DETERMINANT) {
      request_values(state->next_factors + 3 * row, 3 * q);
    }
    value held[2][REGISTERS];
    const value *constants = load_here(state->constants);
    const line_matrix to_points = hold_for_columns(size, constants, GP_TO_POINTS, held[0]);
    const line_matrix from_points = hold_for_columns(size, constants, GP_FROM_POINTS, held[1]);
    ROLLED
    for (int at = row; at < row + q; at++) {
      value column[GP_MAX_APPLY_POINTS], masses[GP_MAX_APPLY_POINTS];
      multiply_line(to_points, n, values + at, q * q, q, column, 1, 0);
      if (form == GP_FACTORS_DETERMINANT) {
        multiply_line(find_matrix(constants, GP_FROM_THIRDS), 3, factors + at, q * q, q, masses, 1,
                      0);
      }
      UNROLLED
      for (int k = 0; k < q; k++) {
        const int point = at + k * q * q;
        column[k] *= form == GP_FACTORS_DETERMINANT ? masses[k]
                     : form == GP_FACTORS_OF_CELLS  ? weights[point] * *factors
                                                    : factors[point];
      }
      multiply_line(from_points, q, column, 1, n, values + at, q * q, 0);
    }
  }
}

// A plane's derivatives along x and y, and their transposes, which add to the values or replace
// them.

SPECIALIZED void differentiate_plane(cell_size size, sweep_state *state, line_scales scales,
                                     value *values, value *dx, value *dy) {
  const int q = size.q;
  sweep(size, state, (sweep_job){GP_DERIVATIVE, q, along_y(values, q, q), .to = along_y(dy, q, q)});
  sweep(size, state,
        (sweep_job){GP_DERIVATIVE, q, along_x(values, q), along_x(dx, q), .scales = scales});
}

SPECIALIZED void integrate_plane(cell_size size, sweep_state *state, line_scales scales, value *dx,
                                 value *dy, value *values, bool keeps_values) {
  const int q = size.q;
  sweep_job rows = {GP_DERIVATIVE_TRANSPOSED, q, along_x(dx, q), along_x(values, q),
                    .scales = scales};
  if (keeps_values) {
    rows.adds = true;
    sweep(size, state, rows);
  } else {
    sweep(size, state, rows);
  }
  sweep(size, state,
        (sweep_job){GP_DERIVATIVE_TRANSPOSED, q, along_y(dy, q, q), along_y(values, q, q),
                    .adds = true});
}

// Multiplies values by the mass factors, which start at `mass`.
static void weigh(const value *mass, int point_stride, const real *weights, int count,
                  value *restrict values) {
  if (point_stride == 0) {
    for (int point = 0; point < count; point++) {
      values[point] *= weights[point] * *mass;
    }
  } else {
    for (int point = 0; point < count; point++) {
      values[point] *= mass[point * point_stride];
    }
  }
}
