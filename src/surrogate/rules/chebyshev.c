// A level with n intervals has its nodes at cos(pi j / n), so a cosine transform gives the series.
// It is written here since surrogates must work without FFTW.
#include "surrogate/rules/chebyshev.h"

#include "surrogate/basis.h"

#include <complex.h>
#include <string.h>

// Alpert and Rokhlin's Gamma(z + 1/2) / Gamma(z + 1), at z = k / 2.
static void tabulate_ratios(int count, double *ratios) {
  long double ratio[2] = {sqrtl(GP_PI), 2 / sqrtl(GP_PI)};
  for (int k = 0; k < count; k++) {
    ratios[k] = (double)ratio[k % 2];
    ratio[k % 2] *= (k + 1.0L) / (k + 2);
  }
}

gp_status gp_chebyshev_create(gp_scratch *scratch, int top_level, gp_chebyshev *work) {
  const int n = work->capacity = 1 << top_level;
  GP_TRY_SCRATCH(scratch, work->line, 9 * (n + 1));
  GP_TRY_SCRATCH(scratch, work->turns, 3 * n);
  work->series = work->line + n + 1;
  work->terms = work->series + n + 1;
  work->diagonal = work->terms + n + 1;
  work->by_difference = work->diagonal + n + 1;
  work->by_sum = work->by_difference + n + 1;
  work->waves = work->turns + n;
  double *ratios = work->by_sum + n + 1;
  tabulate_ratios(2 * n + 1, ratios);
  for (int k = 0; k <= n; k++) {
    work->diagonal[k] = k > 0 ? sqrt(GP_PI) / (2 * ratios[2 * k]) : 1;
    work->by_difference[k] = k > 0 ? ratios[2 * k - 2] / (2 * k) : 0;
    work->by_sum[k] = k > 0 ? ratios[2 * k - 1] / (2 * k + 1) : 0;
  }
  for (int k = 0; k < n; k++) {
    work->turns[k] = cos(GP_PI * k / n) - sin(GP_PI * k / n) * (double complex)I;
  }
  return GP_OK;
}

// Replaces x[0] to x[n] by the sums of x[j] cos(pi j k / n), with the end terms halved.
static void cosine_transform(const gp_chebyshev *work, int n, double *x) {
  double complex *waves = work->waves;
  for (int j = 0, reversed = 0; j < 2 * n; j++) {
    waves[reversed] = x[j <= n ? j : 2 * n - j] / 2;
    for (int bit = n; bit > 0 && !((reversed ^= bit) & bit); bit /= 2) {
    }
  }
  for (int half = 1; half <= n; half *= 2) {
    const int stride = work->capacity / half;
    for (double complex *low = waves; low < waves + 2 * n; low += 2 * half) {
      for (int k = 0; k < half; k++) {
        const double complex turned = work->turns[k * stride] * low[half + k];
        low[half + k] = low[k] - turned;
        low[k] += turned;
      }
    }
  }
  for (int k = 0; k <= n; k++) {
    x[k] = creal(waves[k]);
  }
}

// The j of a node.
static int place_of(int n, int index) {
  if (index < 3) {
    return index == 0 ? n / 2 : index == 1 ? n : 0;
  }
  const int added = 1 << (31 - __builtin_clz((unsigned)index - 1));
  return n - (2 * (index - added) - 1) * (n / (2 * added));
}

// Leaves the series through the line's entries from `first` to n, and zeros before them, in
// `terms`.
static void interpolate(const gp_chebyshev *work, int first, int n) {
  for (int i = 0; i <= n; i++) {
    work->terms[place_of(n, i)] = i >= first ? 2 * work->line[i] / n : 0;
  }
  cosine_transform(work, n, work->terms);
  work->terms[0] /= 2;
  work->terms[n] /= 2;
}

void gp_chebyshev_surpluses(const gp_chebyshev *work, int length) {
  for (int n = length - 1; n >= GP_COARSE_NODES; n /= 2) {
    interpolate(work, 0, n / 2);
    work->terms[0] *= 2;
    memset(work->terms + n / 2 + 1, 0, (size_t)n / 2 * sizeof *work->terms);
    cosine_transform(work, n, work->terms);
    for (int i = n / 2 + 1; i <= n; i++) {
      work->line[i] -= work->terms[place_of(n, i)];
    }
  }
}

void gp_chebyshev_expand(const gp_chebyshev *work, int length) {
  double *series = work->series;
  memset(series, 0, (size_t)length * sizeof *series);
  for (int n = length - 1; n >= GP_COARSE_NODES; n /= 2) {
    interpolate(work, n / 2 + 1, n);
    for (int k = 0; k <= n; k++) {
      series[k] += work->terms[k];
    }
  }
  for (int k = 0; k < length; k++) {
    work->terms[k] = k * series[k];
  }
  for (int k = 0; k < length; k++) {
    double sum = 0;
    for (int m = (length - 1 - k) / 2; m > 0; m--) {
      sum += work->by_difference[m] * work->by_sum[k + m] * work->terms[k + 2 * m];
    }
    work->line[k] = (work->diagonal[k] * series[k] - (k + 0.5) * sum) / sqrt(2 * k + 1);
  }
}
