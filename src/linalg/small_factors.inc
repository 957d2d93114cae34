// LU and Cholesky factors of one small matrix of order n. Needs ROOM, the largest order; RUN, how
// many elements of a row are worked on at once; EACH, which starts a loop over a row or a column;
// and SIZED, which makes names. Needs small_matrix.h.

typedef struct SIZED(factors) {
  double upper[ROOM][ROOM]; // What is left of the diagonal is undefined.
  double lower[ROOM][ROOM]; // Row k has the multipliers of step k.
  double row_scales[ROOM], column_scales[ROOM], inverse_pivots[ROOM];
  int origins[ROOM]; // The row of the matrix that each has come from.
  double squares, sign;
} SIZED(factors);

// Rounds the range outwards to whole runs.
GP_ELEMENTAL void SIZED(subtract)(double *__restrict__ to, const double *__restrict__ from,
                                  double factor, int first, int n) {
  EACH(int run = first / RUN * RUN; run < n; run += RUN) {
    GP_ALWAYS_UNROLL
    for (int j = 0; j < RUN; j++) {
      to[run + j] -= factor * from[run + j];
    }
  }
}

GP_ELEMENTAL void SIZED(clear_ends)(double matrix[ROOM][ROOM], int n) {
  EACH(int i = 0; i < n; i++) {
    EACH(int j = n; j % RUN != 0; j++) {
      matrix[i][j] = 0;
    }
  }
}

// Scales the rows, and then the columns, to a size near 1.
GP_ELEMENTAL void SIZED(load_scaled)(const gp_small_args *args, gp_index matrix, int n,
                                     SIZED(factors) * lu) {
  double largest[ROOM], squares[ROOM];
  EACH(int j = 0; j < n; j++) {
    largest[j] = squares[j] = 0;
  }
  EACH(int i = 0; i < n; i++) {
    double most = 0;
    EACH(int j = 0; j < n; j++) {
      lu->upper[i][j] = load_entry(args, &args->a, matrix, i, j);
      most = larger(most, fabs(lu->upper[i][j]));
    }
    lu->origins[i] = i;
    lu->row_scales[i] = inverse_binade(most);
    EACH(int j = 0; j < n; j++) {
      lu->upper[i][j] *= lu->row_scales[i];
      largest[j] = larger(largest[j], fabs(lu->upper[i][j]));
    }
  }
  EACH(int j = 0; j < n; j++) {
    lu->column_scales[j] = inverse_binade(largest[j]);
  }
  EACH(int i = 0; i < n; i++) {
    EACH(int j = 0; j < n; j++) {
      lu->upper[i][j] *= lu->column_scales[j];
      squares[j] += lu->upper[i][j] * lu->upper[i][j];
    }
  }
  lu->squares = 0;
  EACH(int j = 0; j < n; j++) {
    lu->squares += squares[j];
  }
  SIZED(clear_ends)(lu->upper, n);
}

GP_ELEMENTAL void SIZED(swap_rows)(SIZED(factors) * lu, int k, int i, int n) {
  EACH(int j = 0; j < k; j++) {
    swap(&lu->lower[j][k], &lu->lower[j][i]);
  }
  EACH(int j = k; j < n; j++) {
    swap(&lu->upper[k][j], &lu->upper[i][j]);
  }
  swap(&lu->row_scales[k], &lu->row_scales[i]);
  const int origin = lu->origins[k];
  lu->origins[k] = lu->origins[i];
  lu->origins[i] = origin;
  lu->sign = -lu->sign;
}

GP_ELEMENTAL void SIZED(factor)(const gp_small_args *args, gp_index matrix, int n,
                                SIZED(factors) * lu) {
  SIZED(load_scaled)(args, matrix, n, lu);
  lu->sign = 1;
  EACH(int k = 0; k < n; k++) {
    int best = k;
    double most = fabs(lu->upper[k][k]);
    EACH(int i = k + 1; i < n; i++) {
      best = fabs(lu->upper[i][k]) > most ? i : best;
      most = larger(most, fabs(lu->upper[i][k]));
    }
    // An index that is known once the loop is unrolled lets the matrix stay in registers.
    EACH(int i = RUN == 1 ? k + 1 : best; i < n && (RUN == 1 || i == best); i++) {
      if (i == best && i != k) {
        SIZED(swap_rows)(lu, k, i, n);
      }
    }
    lu->inverse_pivots[k] = 1 / lu->upper[k][k];
    EACH(int i = k + 1; i < n; i++) {
      // Dividing makes equal rows cancel exactly.
      lu->lower[k][i] = most > 0 ? lu->upper[i][k] / lu->upper[k][k] : 0;
      SIZED(subtract)(lu->upper[i], lu->upper[k], lu->lower[k][i], k + 1, n);
    }
  }
}

// x becomes the solution of L U x = x.
GP_ELEMENTAL void SIZED(substitute)(const SIZED(factors) * lu, int n, double *x) {
  EACH(int k = 0; k < n; k++) {
    const double known = x[k];
    EACH(int i = k + 1; i < n; i++) {
      x[i] -= lu->lower[k][i] * known;
    }
  }
  EACH(int k = n - 1; k >= 0; k--) {
    const double known = x[k] / lu->upper[k][k];
    x[k] = known;
    EACH(int i = 0; i < k; i++) {
      x[i] -= lu->upper[i][k] * known;
    }
  }
}

// The square of the condition number, by a step of inverse iteration. The first solve is with the
// transpose, and chooses the signs of its right-hand side that make the solution grow.
GP_ELEMENTAL double SIZED(squared_condition)(const SIZED(factors) * lu, int n) {
  double x[ROOM] = {0}, before = 0, after = 0;
  EACH(int k = 0; k < n; k++) {
    const double known = (x[k] + copysign(1.0, x[k])) * lu->inverse_pivots[k];
    x[k] = known;
    EACH(int j = k + 1; j < n; j++) {
      x[j] -= lu->upper[k][j] * known;
    }
  }
  EACH(int k = n - 1; k >= 0; k--) {
    const double known = x[k];
    before += known * known;
    EACH(int i = 0; i < k; i++) {
      x[i] -= lu->lower[i][k] * known;
    }
  }
  SIZED(substitute)(lu, n, x);
  EACH(int i = 0; i < n; i++) {
    after += x[i] * x[i];
  }
  return lu->squares * after / before;
}

GP_ELEMENTAL void SIZED(solve)(const gp_small_args *args, gp_index matrix, int n) {
  SIZED(factors) lu;
  SIZED(factor)(args, matrix, n, &lu);
  args->doubts[matrix] = !(SIZED(squared_condition)(&lu, n) <= args->limit * args->limit);
  for (int column = 0; column < args->columns; column++) {
    double x[ROOM];
    EACH(int i = 0; i < n; i++) {
      const int row = lu.origins[i];
      const double given =
          args->b.data ? load_entry(args, &args->b, matrix, row, column) : row == column;
      x[i] = given * lu.row_scales[i];
    }
    SIZED(substitute)(&lu, n, x);
    EACH(int i = 0; i < n; i++) {
      store_entry(args, matrix, i, column, x[i] * lu.column_scales[i]);
    }
  }
}

GP_ELEMENTAL void SIZED(determinant)(const gp_small_args *args, gp_index matrix, int n) {
  if (n == 3 && expand_by_cofactors(args, matrix)) {
    args->doubts[matrix] = 0;
    return;
  }
  SIZED(factors) lu;
  SIZED(factor)(args, matrix, n, &lu);
  double product = lu.sign;
  int exponent = 0;
  bool is_zero = false;
  EACH(int i = 0; i < n; i++) {
    product *= lu.upper[i][i];
    is_zero |= lu.upper[i][i] == 0;
    exponent -= exponent_of(lu.row_scales[i]) + exponent_of(lu.column_scales[i]);
  }
  args->doubts[matrix] = lu.squares - lu.squares != 0 || !(is_zero || fabs(product) > 1e-200);
  store_entry(args, matrix, 0, 0, is_zero ? 0 : ldexp(product, exponent));
}

GP_ELEMENTAL void SIZED(cholesky)(const gp_small_args *args, gp_index matrix, int n) {
  double upper[ROOM][ROOM], most = 0, asymmetry = 0, sum = 0;
  EACH(int i = 0; i < n; i++) {
    EACH(int j = 0; j <= i; j++) {
      const double entry = load_entry(args, &args->a, matrix, i, j);
      const double difference = fabs(entry - load_entry(args, &args->a, matrix, j, i));
      upper[i][j] = upper[j][i] = entry;
      asymmetry = larger(asymmetry, difference);
      sum += difference;
    }
    most = larger(most, upper[i][i]);
  }
  SIZED(clear_ends)(upper, n);
  bool is_fit = asymmetry <= args->limit * most && sum == sum;
  EACH(int k = 0; k < n; k++) {
    is_fit &= upper[k][k] > 0;
    const double root = sqrt(upper[k][k]), inverse = 1 / root;
    store_entry(args, matrix, k, k, root);
    EACH(int i = k + 1; i < n; i++) {
      upper[k][i] *= inverse;
      store_entry(args, matrix, i, k, upper[k][i]);
      store_entry(args, matrix, k, i, 0);
    }
    EACH(int i = k + 1; i < n; i++) {
      SIZED(subtract)(upper[i], upper[k], upper[k][i], i, n);
    }
  }
  args->doubts[matrix] = !is_fit;
}
