// The even-odd product along one line, with sizes that are known when it is compiled.
// Needs on_cpu.inc or on_gpu.inc. Defines line_matrix, multiply_line and their helpers.

SPECIALIZED void load_line(int count, const value *from, int stride, value *line) {
  UNROLLED
  for (int i = 0; i < count; i++) {
    line[i] = from[i * stride];
  }
}

SPECIALIZED void store_line(int count, const value *line, value *to, int stride) {
  UNROLLED
  for (int i = 0; i < count; i++) {
    to[i * stride] = line[i];
  }
}

SPECIALIZED value row_product(int count, const value *row, const value *parts) {
  value sum = row[0] * parts[0];
  UNROLLED
  for (int i = 1; i < count; i++) {
    sum += row[i] * parts[i];
  }
  return sum;
}

// A folded matrix of a gp_apply_args. A loop over lines may keep its first entries, counted in the
// order of their use, in registers.
typedef struct line_matrix {
  const value *entries;
  int is_symmetric;
  int has_unit_diagonal; // In its half for the sums: see gp_point_scale.
  // Whether a derivative has a column of zeros, or its transpose a row: see leave_out_middle.
  int skips_input, skips_output;
  int held_count;
  const value *held;
} line_matrix;

SPECIALIZED line_matrix find_matrix(const value *constants, gp_folded_matrix which) {
  const line_matrix matrix = {constants + which * GP_FOLDED_SIZE,
                              which != GP_DERIVATIVE && which != GP_DERIVATIVE_TRANSPOSED,
                              which == GP_TO_POINTS || which == GP_FROM_POINTS,
                              0,
                              0,
                              0,
                              0};
  return matrix;
}

// Each row has `inputs` entries: those for the sums, and then those for the differences.
SPECIALIZED value matrix_entry(line_matrix matrix, int inputs, int number) {
  const int sums = (inputs + 1) / 2;
  const int column = number % inputs;
  const int at =
      number / inputs * GP_FOLDED_SIDE + (column < sums ? column : GP_FOLDED_ODD + column - sums);
  return number < matrix.held_count ? matrix.held[number] : matrix.entries[at];
}

SPECIALIZED value partial_product(line_matrix matrix, int inputs, int row, int begin, int end,
                                  const value *parts) {
  const int has_unit = matrix.has_unit_diagonal && begin == 0 && row < end;
  const int first = has_unit ? row : begin;
  value sum =
      has_unit ? parts[first] : matrix_entry(matrix, inputs, row * inputs + first) * parts[first];
  UNROLLED
  for (int i = begin; i < end; i++) {
    if (i != first) {
      sum += matrix_entry(matrix, inputs, row * inputs + i) * parts[i];
    }
  }
  // A lone product would be fused into both its uses, which takes two multiplications.
  return end - begin == 1 && !has_unit ? in_register(sum) : sum;
}

// out = matrix * in, or out += that. They may be the same line.
SPECIALIZED void multiply_line(line_matrix matrix, int inputs, const value *in, int in_stride,
                               int outputs, value *out, int out_stride, int adds) {
  const int sums = (inputs + 1) / 2;
  const int even_end = sums - (matrix.skips_input && inputs % 2 == 1);
  const int odd_end = inputs - (matrix.skips_input && inputs % 2 == 0);
  value parts[GP_MAX_APPLY_POINTS];
  UNROLLED
  for (int i = 0; i < inputs / 2; i++) {
    const value low = in_register(in[i * in_stride]);
    const value high = in_register(in[(inputs - 1 - i) * in_stride]);
    parts[i] = low + high;
    parts[sums + i] = low - high;
  }
  if (inputs % 2 == 1) {
    parts[inputs / 2] = in[inputs / 2 * in_stride];
  }
  UNROLLED
  for (int row = 0; row < (outputs + 1) / 2; row++) {
    const value even = partial_product(matrix, inputs, row, 0, even_end, parts);
    const value odd = partial_product(matrix, inputs, row, sums, odd_end, parts);
    const int is_skipped = matrix.skips_output && row == (outputs - 1) / 2;
    value *low = out + row * out_stride;
    value *high = out + (outputs - 1 - row) * out_stride;
    if (2 * row + 1 != outputs) {
      const value own = is_skipped ? odd : even + odd;
      const value mirrored = is_skipped ? odd : matrix.is_symmetric ? even - odd : odd - even;
      *low = adds ? *low + own : own;
      *high = adds ? *high + mirrored : mirrored;
    } else if (!is_skipped) {
      const value middle = matrix.is_symmetric ? even : odd;
      *low = adds ? *low + middle : middle;
    } else if (!adds) {
      *low = splat(0);
    }
  }
}
