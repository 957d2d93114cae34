// Goes between the spectrum of a real line and that of its pairs as complex numbers, either way.
// Element k and its opposite, half - k, make each other. Needs REAL, LANES and TYPED.

// Lane i is lane i ^ mask.
GP_SPECIALIZED TYPED(gp_vector) TYPED(exchange)(TYPED(gp_vector) from, int mask) {
  TYPED(gp_vector) to = from;
  GP_UNROLLED
  for (int lane = 0; lane < LANES; lane++) {
    to[lane] = from[lane ^ mask];
  }
  return to;
}

// `place` and `opposite` are the first numbers of two whole vectors.
GP_SPECIALIZED void TYPED(fold_vectors)(REAL *to, const REAL *from, int place, int opposite,
                                        const REAL *turns, int turn_reals, REAL scale) {
  TYPED(gp_vector) conjugation = {0};
  GP_UNROLLED
  for (int lane = 0; lane < LANES; lane++) {
    conjugation[lane] = lane % 2 == 0 ? 1 : -1;
  }
  const TYPED(gp_vector)
      a = scale * TYPED(gp_load)(from + place),
      b = scale * conjugation * TYPED(exchange)(TYPED(gp_load)(from + opposite), LANES - 2);
  const TYPED(gp_vector) even = a + b, difference = a - b;
  const TYPED(gp_vector) odd =
      difference * TYPED(gp_load)(turns + place) +
      TYPED(exchange)(difference, 1) * TYPED(gp_load)(turns + turn_reals + place);
  TYPED(gp_store)(to + opposite, TYPED(exchange)((even - odd) * conjugation, LANES - 2));
  TYPED(gp_store)(to + place, even + odd);
}

// `to` may be `from`.
static void TYPED(fold)(const gp_host_pass *host, void *to_line, const void *from_line,
                        double given_scale) {
  REAL *to = to_line;
  const REAL *from = from_line, *turns = host->turns, scale = (REAL)given_scale;
  const int length = host->pass.fft.length, turn_reals = gp_turn_reals(&host->pass.fft);
  const bool gives_spectrum = host->pass.fft.kind == GP_FFT_FROM_REAL;
  const REAL first = gives_spectrum ? from[0] : scale * from[0],
             second = gives_spectrum ? from[1] : scale * from[length];
  int place = 2;
  for (; place + LANES <= turn_reals; place += LANES) {
    TYPED(fold_vectors)(to, from, place, length + 2 - place - LANES, turns, turn_reals, scale);
  }
  for (; place < turn_reals; place += 2) {
    const int opposite = length - place;
    const REAL a[] = {scale * from[place], scale * from[place + 1]},
               b[] = {scale * from[opposite], -scale * from[opposite + 1]};
    for (int part = 0; part < 2; part++) {
      const REAL odd = (a[part] - b[part]) * turns[place] +
                       (a[1 - part] - b[1 - part]) * turns[turn_reals + place + part];
      const REAL even = a[part] + b[part];
      to[opposite + part] = part == 0 ? even - odd : -(even - odd);
      to[place + part] = even + odd;
    }
  }
  to[0] = first + second;
  if (gives_spectrum) {
    to[length] = first - second;
    to[1] = to[length + 1] = 0;
  } else {
    to[1] = first - second;
  }
}
