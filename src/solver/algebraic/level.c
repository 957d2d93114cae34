#include "solver/algebraic/level.h"

#include "base/alloc.h"
#include "solver/algebraic/cholesky.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void gp_level_release_matrix(gp_level *level) {
  gp_blocks_release(&level->matrix);
  gp_blocks_release(&level->advection);
  free(level->magnitudes);
  free(level->inverse_diagonal);
  level->magnitudes = level->inverse_diagonal = NULL;
}

void gp_level_release(gp_level *level) {
  gp_level_release_matrix(level);
  gp_blocks_release(&level->prolongator);
  gp_blocks_release(&level->restrictor);
  free(level->frames);
  *level = (gp_level){0};
}

static gp_status fail_as_indefinite(void) {
  return gp_fail(GP_ERROR_ARGUMENT,
                 "the operator is indefinite: u . A u is negative for a smooth field u");
}

static double largest_entry(const double *block, int size) {
  double largest = 0;
  for (int k = 0; block != NULL && k < size; k++) {
    largest = fabs(block[k]) > largest ? fabs(block[k]) : largest;
  }
  return largest;
}

static gp_status invert_diagonal(gp_level *level) {
  const int side = level->matrix.height;
  GP_TRY(GP_ALLOC(level->inverse_diagonal, level->matrix.rows * side));
  for (int64_t node = 0; node < level->matrix.rows; node++) {
    const double *block = gp_find_block(&level->matrix, node, node);
    for (int k = 0; block != NULL && k < side; k++) {
      const double entry = block[k * side + k];
      if (entry < -GP_SIGNIFICANT_ENERGY * level->magnitudes[node]) {
        return fail_as_indefinite();
      }
      if (entry > GP_NEGLIGIBLE_ENERGY * level->magnitudes[node]) {
        level->inverse_diagonal[node * side + k] = 1 / entry;
      }
    }
  }
  return GP_OK;
}

gp_status gp_level_finish(gp_level *level) {
  const gp_blocks *matrix = &level->matrix;
  GP_TRY(GP_ALLOC(level->magnitudes, matrix->rows));
  for (int64_t node = 0; node < matrix->rows; node++) {
    level->magnitudes[node] =
        largest_entry(gp_find_block(matrix, node, node), matrix->height * matrix->width);
  }
  return invert_diagonal(level);
}

static gp_status restrict_magnitudes(const gp_level *fine, gp_level *coarse) {
  const gp_blocks *r = &coarse->restrictor;
  GP_TRY(GP_ALLOC(coarse->magnitudes, r->rows));
  for (int64_t node = 0; node < r->rows; node++) {
    for (int64_t i = r->starts[node]; i < r->starts[node + 1]; i++) {
      const double weight = largest_entry(gp_block(r, i), r->height * r->width);
      coarse->magnitudes[node] += weight * weight * fine->magnitudes[r->indices[i]];
    }
  }
  return GP_OK;
}

gp_status gp_level_project(const gp_level *fine, gp_level *coarse) {
  coarse->threads = fine->threads;
  coarse->components = fine->components;
  coarse->rotations = fine->rotations;
  coarse->periods = fine->periods;
  GP_TRY(gp_blocks_transpose(&coarse->prolongator, &coarse->restrictor));
  GP_TRY(gp_blocks_triple_product(fine->threads, &coarse->restrictor, &fine->matrix,
                                  &coarse->prolongator, &coarse->matrix));
  if (fine->advection.starts != NULL) {
    GP_TRY(gp_blocks_triple_product(fine->threads, &coarse->restrictor, &fine->advection,
                                    &coarse->prolongator, &coarse->advection));
  }
  GP_TRY(restrict_magnitudes(fine, coarse));
  return invert_diagonal(coarse);
}

// Advection

typedef struct advected_level {
  const gp_level *level;
  gp_blocks reverse; // The advection's transpose, if it upwinds.
} advected_level;

static void add_row(const gp_blocks *matrix, int64_t node, gp_row_sum *sum) {
  for (int64_t i = matrix->starts[node]; i < matrix->starts[node + 1]; i++) {
    double *block = gp_row_block(sum, matrix->indices[i]);
    for (int k = 0; k < sum->block_size; k++) {
      block[k] += gp_block(matrix, i)[k];
    }
  }
}

static double entry_of(const double *block, int place) {
  return block != NULL ? block[place] : 0;
}

// Two nodes get the diffusion that their skew coupling has in excess of their own.
static void advected_row(const void *data, int64_t node, gp_row_sum *sum) {
  const advected_level *a = data;
  const gp_blocks *advection = &a->level->advection;
  const int side = advection->height;
  add_row(&a->level->matrix, node, sum);
  add_row(advection, node, sum);
  for (int64_t i = 0; i < sum->count && a->reverse.starts != NULL; i++) {
    const int32_t other = sum->columns[i];
    const double *out = gp_find_block(advection, node, other);
    const double *back = gp_find_block(&a->reverse, node, other);
    const double *diffusion = gp_find_block(&a->level->matrix, node, other);
    for (int k = 0; k < side * side && other != node; k += side + 1) {
      const double skew = fabs(entry_of(out, k) - entry_of(back, k)) / 2;
      const double lack = fmax(skew + fmin(entry_of(diffusion, k), 0), 0);
      gp_row_block(sum, other)[k] -= lack;
      gp_row_block(sum, (int32_t)node)[k] += lack;
    }
  }
}

gp_status gp_level_add_advection(const gp_level *level, bool upwinds, gp_level *sum) {
  const gp_blocks *matrix = &level->matrix;
  if (level->advection.starts == NULL) {
    return gp_fail(GP_ERROR_ARGUMENT, "the level has no advection");
  }
  advected_level a = {.level = level};
  sum->is_unsymmetric = true;
  sum->matrix = (gp_blocks){.rows = matrix->rows,
                            .columns = matrix->columns,
                            .height = matrix->height,
                            .width = matrix->width};
  gp_status status = upwinds ? gp_blocks_transpose(&level->advection, &a.reverse) : GP_OK;
  status =
      status == GP_OK ? gp_blocks_build(level->threads, advected_row, &a, &sum->matrix) : status;
  gp_blocks_release(&a.reverse);
  GP_TRY(status);
  GP_TRY(GP_ALLOC(sum->magnitudes, matrix->rows));
  GP_TRY(GP_ALLOC(sum->inverse_diagonal, matrix->rows * matrix->height));
  for (int64_t i = 0; i < matrix->rows * matrix->height; i++) {
    const int64_t node = i / matrix->height;
    const int place = (int)(i % matrix->height) * (matrix->height + 1);
    const double entry = entry_of(gp_find_block(&sum->matrix, node, node), place);
    const double own = level->inverse_diagonal[i]; // Inflow can make the sum's entry negative.
    sum->inverse_diagonal[i] = own * entry > 1 ? 1 / entry : own;
    sum->magnitudes[node] = level->magnitudes[node];
  }
  return GP_OK;
}

void gp_rigid_shift(int components, int rotations, const gp_frame *from, const gp_frame *to,
                    int height, double *block) {
  const int width = components + rotations;
  memset(block, 0, sizeof *block * (size_t)(height * width));
  for (int k = 0; k < height; k++) {
    block[k * width + k] = k < components ? 1 : to->radius / from->radius;
  }
  for (int k = 0; k < rotations; k++) {
    const int first = k; // The rotation turns this axis towards the next.
    const int second = (k + 1) % components;
    block[first * width + components + k] =
        (from->centre[second] - to->centre[second]) / from->radius;
    block[second * width + components + k] =
        (to->centre[first] - from->centre[first]) / from->radius;
  }
}

// The direct solve

typedef struct dense_level {
  int size;
  int32_t *places; // Of each unknown among those that take part, or -1.
  double *scales;  // Of each place.
  double *entries;
  int *order, *steps; // The place of each pivot, and the other way round.
  int rank;
  int side;
} dense_level;

static gp_status make_dense(const gp_level *level, dense_level *d) {
  const gp_blocks *matrix = &level->matrix;
  const int side = d->side = matrix->height;
  GP_TRY(GP_ALLOC(d->places, matrix->rows * side));
  GP_TRY(GP_ALLOC(d->scales, matrix->rows * side));
  for (int64_t i = 0; i < matrix->rows * side; i++) {
    d->places[i] = level->inverse_diagonal[i] > 0 ? d->size++ : -1;
    if (d->places[i] >= 0) {
      d->scales[d->places[i]] = 1 / sqrt(level->magnitudes[i / side]);
    }
  }
  GP_TRY(GP_ALLOC(d->entries, (int64_t)d->size * d->size));
  for (int64_t node = 0; node < matrix->rows; node++) {
    for (int64_t i = matrix->starts[node]; i < matrix->starts[node + 1]; i++) {
      for (int k = 0; k < side * side; k++) {
        const int64_t row = d->places[node * side + k / side];
        const int64_t column = d->places[(int64_t)matrix->indices[i] * side + k % side];
        if (row >= 0 && column >= 0) {
          d->entries[row * d->size + column] =
              gp_block(matrix, i)[k] * d->scales[row] * d->scales[column];
        }
      }
    }
  }
  return GP_OK;
}

static void inverse_factor_row(const void *data, int64_t node, gp_row_sum *sum) {
  const dense_level *d = data;
  for (int k = 0; k < d->side; k++) {
    const int place = d->places[node * d->side + k];
    for (int step = place >= 0 ? d->steps[place] : d->rank; step < d->rank; step++) {
      gp_row_block(sum, step)[k] =
          d->scales[place] * d->entries[(int64_t)step * d->size + d->steps[place]];
    }
  }
}

// By Gauss and Jordan. An unknown that depends on the earlier ones gets zeros.
static void invert_in_place(int size, double *entries) {
  for (int k = 0; k < size; k++) {
    double *pivot_row = entries + (int64_t)k * size;
    const double inverse = fabs(pivot_row[k]) > GP_SIGNIFICANT_ENERGY ? 1 / pivot_row[k] : 0;
    pivot_row[k] = 1;
    for (int j = 0; j < size; j++) {
      pivot_row[j] *= inverse;
    }
    for (int i = 0; i < size; i++) {
      double *row = entries + (int64_t)i * size;
      const double factor = row[k];
      if (i != k && factor != 0) {
        row[k] = 0;
#pragma omp simd
        for (int j = 0; j < size; j++) {
          row[j] -= factor * pivot_row[j];
        }
      }
    }
  }
}

static void inverse_row(const void *data, int64_t node, gp_row_sum *sum) {
  const dense_level *d = data;
  for (int k = 0; k < d->side; k++) {
    const int place = d->places[node * d->side + k];
    for (int other = 0; other < d->size && place >= 0; other++) {
      gp_row_block(sum, other)[k] = d->scales[place] * d->entries[(int64_t)place * d->size + other];
    }
  }
}

static void scaling_row(const void *data, int64_t node, gp_row_sum *sum) {
  const dense_level *d = data;
  for (int k = 0; k < d->side; k++) {
    const int place = d->places[node * d->side + k];
    if (place >= 0) {
      gp_row_block(sum, place)[k] = d->scales[place];
    }
  }
}

static gp_status invert_unsymmetric(const gp_level *fine, dense_level *d, gp_level *last) {
  invert_in_place(d->size, d->entries);
  gp_blocks scaling = {
      .rows = fine->matrix.rows, .columns = d->size, .height = d->side, .width = 1};
  last->prolongator = scaling;
  gp_status status = gp_blocks_build(1, scaling_row, d, &scaling);
  status = status == GP_OK ? gp_blocks_transpose(&scaling, &last->restrictor) : status;
  gp_blocks_release(&scaling);
  return status == GP_OK ? gp_blocks_build(1, inverse_row, d, &last->prolongator) : status;
}

static gp_status invert(const gp_level *fine, dense_level *d, gp_level *last) {
  GP_TRY(make_dense(fine, d));
  if (fine->is_unsymmetric) {
    return invert_unsymmetric(fine, d, last);
  }
  GP_TRY(GP_ALLOC(d->order, d->size));
  GP_TRY(GP_ALLOC(d->steps, d->size));
  d->rank = gp_pivoted_cholesky(d->size, GP_NEGLIGIBLE_ENERGY, d->entries, d->order);
  for (int step = 0; step < d->size; step++) {
    d->steps[d->order[step]] = step;
    if (step >= d->rank && d->entries[(int64_t)step * d->size + step] < -GP_SIGNIFICANT_ENERGY) {
      return fail_as_indefinite();
    }
  }
  gp_invert_lower_triangle(d->rank, d->size, d->entries);
  last->prolongator =
      (gp_blocks){.rows = fine->matrix.rows, .columns = d->rank, .height = d->side, .width = 1};
  GP_TRY(gp_blocks_build(1, inverse_factor_row, d, &last->prolongator));
  return gp_blocks_transpose(&last->prolongator, &last->restrictor);
}

gp_status gp_level_invert(const gp_level *fine, gp_level *last) {
  dense_level d = {0};
  const gp_status status = invert(fine, &d, last);
  free(d.places);
  free(d.scales);
  free(d.entries);
  free(d.order);
  free(d.steps);
  return status;
}
