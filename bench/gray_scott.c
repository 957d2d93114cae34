// The baseline of the Gray-Scott benchmark: a plain OpenMP loop, one sweep of the grid per step.
// Usage: gray_scott SIDE STEPS. It prints its rate in GLUP/s and the final sum of v.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { REPEATS = 3, HUGE_PAGE = 2 << 20, STAGGER = 168 };

static const double spread_u = 0.16, spread_v = 0.08, feed = 0.04, removal = 0.06;

// A square inside a halo of one cell. Rows start on a cache line, and are an odd number of lines.
typedef struct {
  long side, pitch;
  double *u, *v, *next_u, *next_v;
} grid;

static double *new_field(const grid *g, long number) {
  const size_t cells = (size_t)((g->side + 3) * g->pitch + number * STAGGER);
  const size_t bytes = (cells * sizeof(double) / HUGE_PAGE + 1) * HUGE_PAGE;
  double *block = aligned_alloc(HUGE_PAGE, bytes);
  if (block == NULL) {
    abort();
  }
  madvise(block, bytes, MADV_HUGEPAGE);
  return block + number * STAGGER + g->pitch + 8;
}

static void wrap_halo(const grid *g, double *field) {
  for (long i = 0; i < g->side; i++) {
    field[i - g->pitch] = field[i + (g->side - 1) * g->pitch];
    field[i + g->side * g->pitch] = field[i];
    field[i * g->pitch - 1] = field[i * g->pitch + g->side - 1];
    field[i * g->pitch + g->side] = field[i * g->pitch];
  }
}

static void update_row(double *restrict next_u, double *restrict next_v, const double *restrict u,
                       const double *restrict v, long side, long pitch) {
#pragma omp simd
  for (long x = 0; x < side; x++) {
    const double laplacian_u = u[x - 1] + u[x + 1] + u[x - pitch] + u[x + pitch] - 4 * u[x];
    const double laplacian_v = v[x - 1] + v[x + 1] + v[x - pitch] + v[x + pitch] - 4 * v[x];
    const double reaction = u[x] * v[x] * v[x];
    next_u[x] = u[x] + spread_u * laplacian_u - reaction + feed * (1 - u[x]);
    next_v[x] = v[x] + spread_v * laplacian_v + reaction - (feed + removal) * v[x];
  }
}

static void step(grid *g) {
  wrap_halo(g, g->u);
  wrap_halo(g, g->v);
#pragma omp parallel for schedule(static)
  for (long y = 0; y < g->side; y++) {
    const long row = y * g->pitch;
    update_row(g->next_u + row, g->next_v + row, g->u + row, g->v + row, g->side, g->pitch);
  }
  *g = (grid){g->side, g->pitch, g->next_u, g->next_v, g->u, g->v};
}

static double profile(long i) {
  return 1 + (double)(7 * i % 13) / 13;
}

static void set_initial_state(const grid *g) {
#pragma omp parallel for schedule(static)
  for (long y = 0; y < g->side; y++) {
    for (long x = 0; x < g->side; x++) {
      g->u[y * g->pitch + x] = 0.5 * profile(x);
      g->v[y * g->pitch + x] = 0.2 * profile(y);
    }
  }
}

int main(int count, char **arguments) {
  if (count != 3) {
    return EXIT_FAILURE;
  }
  const long side = strtol(arguments[1], NULL, 10);
  const long steps = strtol(arguments[2], NULL, 10);
  grid g = {.side = side, .pitch = 8 * ((side + 16) / 8 | 1)};
  g = (grid){side, g.pitch, new_field(&g, 0), new_field(&g, 1), new_field(&g, 2), new_field(&g, 3)};
  double best = 0;
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    set_initial_state(&g);
    const double start = omp_get_wtime();
    for (long i = 0; i < steps; i++) {
      step(&g);
    }
    const double rate = 1e-9 * (double)(side * side * steps) / (omp_get_wtime() - start);
    best = rate > best ? rate : best;
  }
  double sum = 0;
  for (long cell = 0; cell < side * side; cell++) {
    sum += g.v[cell / side * g.pitch + cell % side];
  }
  printf("%.6g %.17g\n", best, sum);
  return EXIT_SUCCESS;
}
