#include "surrogate/statistics.h"

#include "surrogate/local_rule.h"
#include "surrogate/scratch.h"

// The interpolant is a sum of uncorrelated parts, one for each set of inputs. Here their variances
// add up.
typedef struct variances {
  int dims;
  int64_t outputs;
  double *all;
  double *alone, *involved; // [outputs][dims], or NULL: the parts with only that input, or with it.
} variances;

// Adds factor * a * b to the part whose inputs are those where `index` isn't 0.
static void add_variance(const variances *sums, const int32_t *index, double factor,
                         const double *a, const double *b) {
  int inputs[GP_SURROGATE_MAX_DIMS];
  int count = 0;
  for (int dim = 0; dim < sums->dims; dim++) {
    if (index[dim] != 0) {
      inputs[count++] = dim;
    }
  }
  for (int64_t output = 0; output < sums->outputs && count > 0; output++) {
    const double share = factor * a[output] * b[output];
    sums->all[output] += share;
    for (int k = 0; k < count && sums->involved != NULL; k++) {
      sums->involved[output * sums->dims + inputs[k]] += share;
      sums->alone[output * sums->dims + inputs[k]] += count == 1 ? share : 0;
    }
  }
}

// Local functions aren't orthogonal. Writing each as its mean plus the rest separates the parts,
// and two rests have the product mean(f g) - mean(f) mean(g). Only overlapping functions give the
// first term. The second is gathered on an extra index, MEANS, whose product with itself is -1.
enum { MEANS = -1 };

typedef struct overlaps {
  const gp_rule *rule;
  gp_table terms;
  const variances *sums;
} overlaps;

static gp_status add_mean_terms(gp_index_set *terms, gp_index_set *added) {
  for (int dim = 0; dim < terms->dims; dim++) {
    added->count = 0;
    for (int64_t i = 0; i < terms->count; i++) {
      if (gp_index_at(terms, i)[dim] > 0) {
        int32_t index[GP_SURROGATE_MAX_DIMS];
        gp_index_get(terms, i, index);
        for (index[dim] = MEANS; index[dim] <= 0; index[dim]++) {
          GP_TRY(gp_index_set_append(added, index));
        }
      }
    }
    gp_index_set_sort(added);
    GP_TRY(gp_index_set_merge(terms, added));
  }
  return GP_OK;
}

static void separate_means(const gp_rule *rule, const gp_table *surpluses, const gp_table *terms) {
  const gp_index_set *set = terms->set;
  for (int64_t i = 0; i < surpluses->set->count; i++) {
    gp_row_add(gp_table_row(terms, gp_index_set_find(set, gp_index_at(surpluses->set, i))), 1,
               gp_table_row(surpluses, i), terms->width);
  }
  for (int dim = 0; dim < set->dims; dim++) {
    for (int64_t i = 0; i < set->count; i++) {
      const int32_t entry = gp_index_at(set, i)[dim];
      for (int32_t target = MEANS; target <= 0 && entry > 0; target++) {
        const int64_t found = gp_index_set_find_changed(set, i, dim, target);
        if (found >= 0) {
          gp_table_add(terms, found, gp_local_mean(rule, entry), i);
        }
      }
    }
  }
}

static void add_products(const overlaps *work, gp_index_range a, gp_index_range b, int dim,
                         double factor);

// Pairs each function of `fine` with its ancestors in `coarse`. `own` is the weight of the pair
// with the same function, and `others` that of the rest.
// NOLINTNEXTLINE(misc-no-recursion): once for each dimension.
static void pair_with_ancestors(const overlaps *work, gp_index_range fine, gp_index_range coarse,
                                int dim, double own, double others) {
  const gp_index_set *set = work->terms.set;
  while (fine.begin < fine.end) {
    const int32_t entry = gp_index_at(set, fine.begin)[dim];
    const gp_index_range part = gp_index_set_narrow(set, fine, dim, entry);
    fine.begin = part.end;
    if (entry <= 0) {
      add_products(work, part, gp_index_set_narrow(set, coarse, dim, entry), dim + 1,
                   entry == MEANS ? -own : own);
      continue;
    }
    const gp_ancestors ancestors = gp_local_ancestors(work->rule, entry);
    for (int k = 1; k < ancestors.count; k++) {
      const int32_t ancestor = ancestors.indices[k];
      const gp_index_range partners = gp_index_set_narrow(set, coarse, dim, ancestor);
      const double weight = ancestor == entry ? own : others;
      if (partners.begin < partners.end && weight != 0) {
        add_products(work, part, partners, dim + 1,
                     weight * gp_local_mean_product(work->rule, entry, ancestor));
      }
    }
  }
}

// Adds the products of the terms in two ranges, whose earlier dimensions give `factor`.
// NOLINTNEXTLINE(misc-no-recursion)
static void add_products(const overlaps *work, gp_index_range a, gp_index_range b, int dim,
                         double factor) {
  if (factor == 0 || b.begin == b.end) {
    return;
  }
  if (dim == work->sums->dims) {
    add_variance(work->sums, gp_index_at(work->terms.set, a.begin), factor,
                 gp_table_row(&work->terms, a.begin), gp_table_row(&work->terms, b.begin));
  } else if (a.begin == b.begin) {
    pair_with_ancestors(work, a, b, dim, factor, 2 * factor);
  } else {
    pair_with_ancestors(work, a, b, dim, factor, factor);
    pair_with_ancestors(work, b, a, dim, 0, factor);
  }
}

static gp_status add_overlaps(gp_scratch *scratch, const gp_surrogate *grid, gp_index_set *terms,
                              gp_index_set *spare, const variances *sums) {
  const gp_table surpluses = gp_surrogate_expansion(grid);
  overlaps work = {&grid->rule, {terms, grid->outputs, NULL}, sums};
  GP_TRY(gp_index_set_merge(terms, surpluses.set));
  GP_TRY(add_mean_terms(terms, spare));
  GP_TRY_SCRATCH(scratch, work.terms.data, terms->count * grid->outputs);
  separate_means(&grid->rule, &surpluses, &work.terms);
  const gp_index_range all = {0, terms->count};
  add_products(&work, all, all, 0, 1);
  return GP_OK;
}

static gp_status add_variances(gp_scratch *scratch, const gp_surrogate *grid,
                               const variances *sums) {
  if (grid->family == GP_FAMILY_LOCAL) {
    gp_index_set terms = {.dims = grid->dims};
    gp_index_set spare = terms;
    const gp_status status = add_overlaps(scratch, grid, &terms, &spare, sums);
    gp_index_set_release(&terms);
    gp_index_set_release(&spare);
    return status;
  }
  const gp_table expansion = gp_surrogate_expansion(grid);
  for (int64_t i = 1; i < expansion.set->count; i++) {
    const double *row = gp_table_row(&expansion, i);
    add_variance(sums, gp_index_at(expansion.set, i), 1, row, row);
  }
  return GP_OK;
}

static gp_status find_sobol_indices(gp_scratch *scratch, const gp_surrogate *grid,
                                    double *indices) {
  const int64_t count = grid->outputs * grid->dims;
  variances sums = {grid->dims, grid->outputs, NULL, indices, indices + count};
  GP_TRY_SCRATCH(scratch, sums.all, grid->outputs);
  GP_TRY(add_variances(scratch, grid, &sums));
  for (int64_t i = 0; i < 2 * count; i++) {
    const double variance = sums.all[i % count / grid->dims];
    indices[i] = variance > 0 ? indices[i] / variance : 0;
  }
  return GP_OK;
}

static void add_means(const gp_surrogate *grid, double factor, double *means) {
  const gp_table expansion = gp_surrogate_expansion(grid);
  if (grid->family != GP_FAMILY_LOCAL) {
    gp_row_add(means, factor, expansion.data, grid->outputs);
    return;
  }
  for (int64_t i = expansion.set->count - 1; i >= 0; i--) {
    const double mean = gp_local_point_mean(&grid->rule, gp_index_at(expansion.set, i), grid->dims);
    gp_row_add(means, factor * mean, gp_table_row(&expansion, i), grid->outputs);
  }
}

gp_status gp_surrogate_statistic(const gp_surrogate *grid, gp_statistic statistic, double *result) {
  static const char *const names[GP_STATISTIC_COUNT] = {"the integral", "the mean", "the variance",
                                                        "a Sobol index"};
  GP_TRY(gp_surrogate_check_fitted(grid, names[statistic]));
  gp_scratch scratch = {0};
  if (statistic == GP_SOBOL) {
    return gp_scratch_release(&scratch, find_sobol_indices(&scratch, grid, result));
  }
  if (statistic == GP_VARIANCE) {
    const variances sums = {grid->dims, grid->outputs, result, NULL, NULL};
    return gp_scratch_release(&scratch, add_variances(&scratch, grid, &sums));
  }
  add_means(grid, statistic == GP_INTEGRAL ? gp_surrogate_volume(grid) : 1, result);
  return GP_OK;
}
