#include "mesh/cut/moments.h"

#include "base/integer.h"
#include "mesh/cut/moment_batch.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST = GP_MAX_AXIS_POINTS };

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

typedef struct sum {
  const gp_moment_rules *rules;
  double *moments;
  gp_moment_batch batch;
} sum;

static void start(sum *s, const gp_moment_rules *rules, int integrated_axes, double *moments) {
  s->rules = rules;
  s->moments = moments;
  s->batch.count = 0;
  s->batch.integrated_axes = integrated_axes;
}

static void flush(sum *s) {
  if (s->batch.count > 0) {
    GP_BEST(gp_moments_cpu)->add(&s->batch, s->rules->dim, s->rules->count, s->moments);
  }
}

static inline void add_point(sum *s, double weight, const double *at, const double *from) {
  const int i = s->batch.count++;
  s->batch.weights[i] = weight;
  for (int axis = 0; axis < 3; axis++) {
    s->batch.at[axis][i] = at[axis];
    s->batch.from[axis][i] = from[axis];
  }
  if (s->batch.count == GP_MOMENT_BATCH) {
    flush(s);
  }
}

static void add_box(sum *s, const gp_piece *box) {
  const double *low = box->corners[0], *size = box->corners[1];
  add_point(s, 1, (double[]){low[0] + size[0], low[1] + size[1], low[2] + size[2]}, low);
}

static void add_column(sum *s, const gp_cubature *rule, const gp_piece *top) {
  const double(*corners)[3] = top->corners, base[3] = {top->base, 0, 0};
  const double section = (corners[1][1] - corners[0][1]) * (corners[2][2] - corners[0][2]) -
                         (corners[1][2] - corners[0][2]) * (corners[2][1] - corners[0][1]);
  for (int k = 0; k < rule->count && fabs(section) > 1e-17; k++) {
    double at[3];
    for (int axis = 0; axis < 3; axis++) {
      at[axis] = corners[0][axis] + rule->at[k][0] * (corners[1][axis] - corners[0][axis]) +
                 rule->at[k][1] * (corners[2][axis] - corners[0][axis]);
    }
    add_point(s, rule->weights[k] * section, at, base);
  }
}

// What a facet sweeps as it is lifted, by two Gauss points along the way.
static void add_sliver(sum *s, const gp_cubature *rule, const gp_piece *facet) {
  for (int k = 0; k < 2 * rule->count; k++) {
    const gp_facet_point point =
        gp_facet_at(facet, rule->at[k / 2], 0.5 + (k % 2 - 0.5) * 0.5773502691896258);
    add_point(s, rule->weights[k / 2] / 2 * gp_dot3(point.lift, point.normal), point.at, point.at);
  }
}

void gp_add_solid_moments(const gp_moment_rules *rules, const gp_cell_cut *cut, double *moments) {
  sum boxes, columns, slivers;
  start(&boxes, rules, 3, moments);
  start(&columns, rules, 1, moments);
  start(&slivers, rules, 0, moments);
  for (int64_t i = 0; i < cut->pieces.count; i++) {
    const gp_piece *piece = &cut->pieces.items[i];
    if (piece->kind == GP_BOX_PIECE) {
      add_box(&boxes, piece);
    } else if (piece->kind == GP_TRIANGLE_PIECE) {
      const gp_cubature *rule = rule_for(rules, piece);
      if (!isnan(piece->base)) {
        add_column(&columns, rule, piece);
      }
      if (piece->is_curved) {
        add_sliver(&slivers, rule, piece);
      }
    }
  }
  flush(&boxes);
  flush(&columns);
  flush(&slivers);
}

void gp_add_face_moments(const gp_moment_rules *rules, const gp_mesh *mesh, int64_t cell,
                         const gp_cut_face *face, double *moments) {
  const gp_cell_box box = gp_box_of_cell(mesh, cell);
  const gp_piece *facets = mesh->cuts->cells[cell].pieces.items + face->first;
  sum points;
  start(&points, rules, 0, moments);
  for (const gp_piece *facet = facets; facet < facets + face->count; facet++) {
    const gp_cubature *rule = rule_for(rules, facet);
    for (int k = 0; k < rule->count; k++) {
      const gp_facet_point point = gp_facet_at(facet, rule->at[k], 1);
      double normal[3];
      const double area = gp_facet_measure(&box, facet, &point, normal);
      add_point(&points, rule->weights[k] * area / gp_box_volume(&box), point.at, point.at);
    }
  }
  flush(&points);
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
  double weights[MOST][MOST] = {{0}};
  for (int point = 0; point < count; point++) {
    const double t = 2 * points->at[point] - 1;
    double last = 0, value = 1; // Legendre's recurrence.
    for (int k = 0; k < count; k++) {
      const double next = ((2 * k + 1) * t * value - k * last) / (k + 1);
      weights[point][k] = (2 * k + 1) * value;
      last = value;
      value = next;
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
