// The even-odd product along one line, with sizes that are known when it is compiled.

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

// out = matrix * in, or out += that. They may be the same line. `matrices` are the constants of a
// gp_apply_args.
SPECIALIZED void multiply_line(const value *matrices, gp_folded_matrix which, int inputs,
                               const value *in, int in_stride, int outputs, value *out,
                               int out_stride, int adds) {
  const value *matrix = matrices + which * GP_FOLDED_SIZE;
  const int is_symmetric = which == GP_TO_POINTS || which == GP_FROM_POINTS;
  value sums[GP_FOLDED_SIDE];
  value differences[GP_FOLDED_SIDE];
  UNROLLED
  for (int i = 0; i < inputs / 2; i++) {
    const value low = in[i * in_stride];
    const value high = in[(inputs - 1 - i) * in_stride];
    sums[i] = low + high;
    differences[i] = low - high;
  }
  if (inputs % 2 == 1) {
    sums[inputs / 2] = in[inputs / 2 * in_stride];
  }
  UNROLLED
  for (int row = 0; row < (outputs + 1) / 2; row++) {
    const value *weights = matrix + row * GP_FOLDED_SIDE;
    const value even = row_product((inputs + 1) / 2, weights, sums);
    const value odd = row_product(inputs / 2, weights + GP_FOLDED_ODD, differences);
    value *low = out + row * out_stride;
    value *high = out + (outputs - 1 - row) * out_stride;
    if (2 * row + 1 == outputs) {
      const value middle = is_symmetric ? even : odd;
      *low = adds ? *low + middle : middle;
    } else {
      const value mirrored = is_symmetric ? even - odd : odd - even;
      *low = adds ? *low + (even + odd) : even + odd;
      *high = adds ? *high + mirrored : mirrored;
    }
  }
}
