#include "mesh/cut/moments.h"

#include "base/integer.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST = GP_MAX_AXIS_POINTS };

#define SIZED static inline __attribute__((always_inline))

gp_status gp_moment_rules_create(int dim, int count, gp_moment_rules **rules) {
  GP_TRY(GP_ALLOC(*rules, 1));
  (*rules)->dim = dim;
  (*rules)->count = count;
  const int exact = dim * (count - 1) + 1, most[GP_FACET_RULES] = {exact, count + 4, count, 2};
  for (int k = 0; k < GP_FACET_RULES; k++) {
    gp_make_cubature(GP_TRIANGLE, (int)gp_max(gp_min(exact, most[k]), 2), &(*rules)->facets[k]);
  }
  return GP_OK;
}

// Across a small facet a polynomial has few terms that matter.
static const gp_cubature *rule_for(const gp_moment_rules *rules, const gp_piece *facet) {
  const double size = gp_facet_size(facet);
  return &rules->facets[(size < 0.51) + (size < 0.13) + (size < 0.02)];
}

// On [0, 1].
SIZED void legendre(int count, double x, double *values) {
  const double t = 2 * x - 1;
  values[0] = 1;
  values[1] = t;
  for (int k = 2; k < count; k++) {
    values[k] = (2 - 1.0 / k) * t * values[k - 1] - (1 - 1.0 / k) * values[k - 2];
  }
}

SIZED void antiderivatives(int count, double x, double *values) {
  double higher[MOST + 1];
  legendre(count + 1, x, higher);
  values[0] = x;
  for (int k = 1; k < count; k++) {
    values[k] = (higher[k + 1] - higher[k - 1]) * (0.5 / (2 * k + 1));
  }
}

SIZED void add_product(int dim, int count, double weight, const double *x, const double *y,
                       const double *z, double *restrict moments) {
  double plane[MOST * MOST];
  for (int b = 0; b < count; b++) {
    for (int a = 0; a < count; a++) {
      plane[b * count + a] = weight * y[b] * x[a];
    }
  }
  for (int c = 0; c < (dim == 3 ? count : 1); c++) {
    for (int k = 0; k < count * count; k++) {
      // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `count` is positive.
      moments[c * count * count + k] += z[c] * plane[k];
    }
  }
}

SIZED void add_point(int dim, int count, double weight, const double *at, double *moments) {
  double values[3][MOST + 1];
  for (int axis = 0; axis < 3; axis++) {
    legendre(count, at[axis], values[axis]);
  }
  add_product(dim, count, weight, values[0], values[1], values[2], moments);
}

SIZED void integrals(int count, double low, double high, double *values) {
  double lower[MOST];
  antiderivatives(count, low, lower);
  antiderivatives(count, high, values);
  for (int k = 0; k < count; k++) {
    values[k] -= lower[k];
  }
}

SIZED void add_box(int dim, int count, const gp_piece *box, double *moments) {
  double values[3][MOST];
  for (int axis = 0; axis < 3; axis++) {
    const double low = box->corners[0][axis];
    integrals(count, low, low + box->corners[1][axis], values[axis]);
  }
  add_product(dim, count, 1, values[0], values[1], values[2], moments);
}

SIZED void add_column(int dim, int count, const gp_cubature *rule, const gp_piece *top,
                      double *moments) {
  gp_piece flat = *top;
  flat.is_curved = false;
  const double section = gp_facet_at(&flat, gp_lift_places[0], 0).normal[0];
  for (int k = 0; k < rule->count && fabs(section) > 1e-17; k++) {
    const gp_facet_point point = gp_facet_at(&flat, rule->at[k], 0);
    double x[MOST], y[MOST + 1], z[MOST + 1];
    integrals(count, top->base, point.at[0], x);
    legendre(count, point.at[1], y);
    legendre(count, point.at[2], z);
    add_product(dim, count, rule->weights[k] * section, x, y, z, moments);
  }
}

// What a facet sweeps as it is lifted, by two Gauss points along the way.
SIZED void add_sliver(int dim, int count, const gp_cubature *rule, const gp_piece *facet,
                      double *moments) {
  for (int k = 0; k < 2 * rule->count; k++) {
    const gp_facet_point point =
        gp_facet_at(facet, rule->at[k / 2], 0.5 + (k % 2 - 0.5) * 0.5773502691896258);
    const double weight = rule->weights[k / 2] / 2 * gp_dot3(point.lift, point.normal);
    add_point(dim, count, weight, point.at, moments);
  }
}

SIZED void add_pieces(const gp_moment_rules *rules, int count, const gp_cell_cut *cut,
                      double *moments) {
  for (int64_t i = 0; i < cut->pieces.count; i++) {
    const gp_piece *piece = &cut->pieces.items[i];
    if (piece->kind == GP_BOX_PIECE) {
      add_box(rules->dim, count, piece, moments);
    } else if (piece->kind == GP_TRIANGLE_PIECE) {
      const gp_cubature *rule = rule_for(rules, piece);
      if (!isnan(piece->base)) {
        add_column(rules->dim, count, rule, piece, moments);
      }
      if (piece->is_curved) {
        add_sliver(rules->dim, count, rule, piece, moments);
      }
    }
  }
}

void gp_add_solid_moments(const gp_moment_rules *rules, const gp_cell_cut *cut, double *moments) {
  switch (rules->count) {
  case 3:
    add_pieces(rules, 3, cut, moments);
    break;
  case 5:
    add_pieces(rules, 5, cut, moments);
    break;
  default:
    add_pieces(rules, rules->count, cut, moments);
  }
}

void gp_add_face_moments(const gp_moment_rules *rules, const gp_mesh *mesh, int64_t cell,
                         const gp_cut_face *face, double *moments) {
  const gp_cell_box box = gp_box_of_cell(mesh, cell);
  const gp_piece *facets = mesh->cuts->cells[cell].pieces.items + face->first;
  for (const gp_piece *facet = facets; facet < facets + face->count; facet++) {
    const gp_cubature *rule = rule_for(rules, facet);
    for (int k = 0; k < rule->count; k++) {
      const gp_facet_point point = gp_facet_at(facet, rule->at[k], 1);
      double normal[3];
      const double area = gp_facet_measure(&box, facet, &point, normal);
      add_point(rules->dim, rules->count, rule->weights[k] * area / gp_box_volume(&box), point.at,
                moments);
    }
  }
}

typedef struct job {
  const gp_mesh *mesh;
  gp_moment_rules *rules;
  int32_t *cells; // The cut ones.
  double *moments;
} job;

static void find_moments(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const job *j = data;
  const int64_t size = gp_power(j->rules->count, j->mesh->dim);
  for (int64_t k = begin; k < end && !gp_is_interrupted(); k++) {
    gp_add_solid_moments(j->rules, &j->mesh->cuts->cells[j->cells[k]], j->moments + k * size);
  }
}

static gp_status find_all_moments(int count, job *j) {
  const gp_mesh *mesh = j->mesh;
  GP_TRY(gp_moment_rules_create(mesh->dim, count, &j->rules));
  GP_TRY(GP_ALLOC(j->cells, mesh->cell_count));
  int64_t cut_count = 0;
  for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
    j->cells[cut_count] = cell;
    cut_count += gp_is_cut(mesh, cell);
  }
  GP_TRY(GP_ALLOC(j->moments, cut_count * gp_power(count, mesh->dim)));
  gp_parallel_tasks(gp_host_threads_for(cut_count, 8), cut_count, find_moments, j);
  return gp_check_interrupt();
}

gp_status gp_solid_moments(const gp_mesh *mesh, int count, const double **moments) {
  double *_Atomic *kept = &mesh->cuts->moments[count];
  gp_status status = GP_OK;
  if (*kept == NULL) {
    job j = {.mesh = mesh};
    double *none = NULL;
    status = find_all_moments(count, &j);
    if (status != GP_OK || !atomic_compare_exchange_strong(kept, &none, j.moments)) {
      free(j.moments);
    }
    free(j.rules);
    free(j.cells);
  }
  *moments = *kept;
  return status;
}

void gp_moments_to_density(int dim, const gp_points *points, double *values) {
  const int count = points->count, size = (int)gp_power(count, dim);
  double weights[MOST][MOST + 1];
  for (int point = 0; point < count; point++) {
    legendre(count, points->at[point], weights[point]);
    for (int k = 0; k < count; k++) {
      weights[point][k] *= 2 * k + 1;
    }
  }
  for (int stride = 1; stride < size; stride *= count) {
    for (int line = 0; line < size / count; line++) {
      double *first = values + line / stride * stride * count + line % stride, sums[MOST] = {0};
      for (int point = 0; point < count; point++) {
        for (int k = 0; k < count; k++) {
          sums[point] += weights[point][k] * first[k * stride];
        }
      }
      for (int point = 0; point < count; point++) {
        first[point * stride] = sums[point];
      }
    }
  }
}
