#include "platform/interrupt.h"
#include "surrogate/rules/local_rule.h"
#include "surrogate/scratch.h"
#include "surrogate/variances.h"

#include <stdlib.h>

// Local functions aren't orthogonal. Writing each as its mean plus the rest separates the parts,
// and two rests have the product mean(f g) - mean(f) mean(g). Only overlapping functions give the
// first term. The second is gathered on an extra index, MEANS, whose product with itself is -1.
enum { MEANS = -1 };
enum { KEPT_LINEAGES = 1024, FEW_PAIRS = 256 };

// A function's ancestors, with its mean products with them as their values.
typedef struct lineage {
  int32_t entry; // 0 if there is none yet.
  gp_ancestors ancestors;
} lineage;

typedef struct overlaps {
  const gp_rule *rule;
  gp_table terms;
  const gp_variances *sums;
  lineage *lineages;
} overlaps;

// It lasts until the next call.
static const gp_ancestors *ancestors_of(const overlaps *work, int32_t entry) {
  lineage *kept = &work->lineages[entry % KEPT_LINEAGES];
  if (kept->entry != entry) {
    *kept = (lineage){entry, gp_local_ancestors(work->rule, entry)};
    for (int k = 0; k < kept->ancestors.count; k++) {
      kept->ancestors.values[k] =
          gp_local_mean_product(work->rule, entry, kept->ancestors.indices[k]);
    }
  }
  return &kept->ancestors;
}

// Lists the terms that vary along a dimension, with 0 there. `is_listed` is for those in the set.
static gp_status list_constant_terms(const gp_index_set *terms, int dim, bool *is_listed,
                                     gp_index_set *list) {
  int32_t index[GP_SURROGATE_MAX_DIMS];
  for (int64_t i = 0, near = 0; i < terms->count; i++) {
    if (gp_index_at(terms, i)[dim] > 0) {
      gp_index_get(terms, i, index);
      index[dim] = 0;
      const int64_t found = gp_index_set_find_near(terms, index, &near);
      GP_TRY(found >= 0 && is_listed[found] ? GP_OK : gp_index_set_append(list, index));
      is_listed[found >= 0 ? found : terms->count] = true;
    }
  }
  gp_index_set_sort(list);
  return GP_OK;
}

static gp_status add_mean_terms(gp_index_set *terms, gp_index_set *added) {
  for (int dim = 0; dim < terms->dims; dim++) {
    GP_TRY(gp_check_interrupt());
    added->count = 0;
    bool *is_listed;
    GP_TRY(GP_ALLOC(is_listed, terms->count + 1));
    const gp_status status = list_constant_terms(terms, dim, is_listed, added);
    free(is_listed);
    GP_TRY(status);
    GP_TRY(gp_index_set_merge(terms, added));
    for (int64_t i = 0; i < added->count; i++) {
      added->indices[i * added->dims + dim] = MEANS;
    }
    GP_TRY(gp_index_set_merge(terms, added));
  }
  return GP_OK;
}

static void separate_means(const gp_rule *rule, const gp_table *surpluses, const gp_table *terms) {
  const gp_index_set *set = terms->set;
  for (int64_t i = 0, near = 0; i < surpluses->set->count; i++) {
    const int64_t place = gp_index_set_find_near(set, gp_index_at(surpluses->set, i), &near);
    gp_row_add(gp_table_row(terms, place), 1, gp_table_row(surpluses, i), terms->width);
  }
  int32_t index[GP_SURROGATE_MAX_DIMS];
  for (int dim = 0; dim < set->dims; dim++) {
    for (int64_t i = 0, near[2] = {0}; i < set->count; i++) {
      const int32_t entry = gp_index_at(set, i)[dim];
      if (entry > 0) {
        gp_index_get(set, i, index);
        for (index[dim] = MEANS; index[dim] <= 0; index[dim]++) {
          gp_table_add(terms, gp_index_set_find_near(set, index, &near[-index[dim]]),
                       gp_local_mean(rule, entry), i);
        }
      }
    }
  }
}

// Terms that agree in the dimensions before the present one.
typedef struct part {
  const gp_table *table;
  gp_index_range range;
} part;

static part narrow(part whole, int dim, int32_t entry) {
  return (part){whole.table, gp_index_set_narrow(whole.table->set, whole.range, dim, entry)};
}

static bool is_empty(part terms) {
  return terms.range.begin == terms.range.end;
}

// Removes the terms that share the first one's entry from `rest`, and gives them.
static part take_first(part *rest, int dim, int32_t *entry) {
  *entry = gp_index_at(rest->table->set, rest->range.begin)[dim];
  const part first = narrow(*rest, dim, *entry);
  rest->range.begin = first.range.end;
  return first;
}

// Pairs the functions of `fine` along one dimension with their ancestors in `coarse`.
typedef struct pairing {
  part fine, coarse;
  int dim;
  double own, others; // The weights of a pair of the same function, and of the rest.
} pairing;

// Moves each fine term onto its ancestors, weighted by their mean product. Those that land together
// then share one product with the coarse terms. It lists the indices until `moved` has its data.
static gp_status move_to_ancestors(const overlaps *work, const pairing *pairs,
                                   gp_index_set *indices, const gp_table *moved) {
  int32_t index[GP_SURROGATE_MAX_DIMS];
  for (part rest = pairs->fine; !is_empty(rest);) {
    int32_t entry;
    const part terms = take_first(&rest, pairs->dim, &entry);
    const gp_ancestors *ancestors = ancestors_of(work, entry);
    for (int k = 1; k < ancestors->count; k++) {
      const int32_t ancestor = ancestors->indices[k];
      const double weight = (ancestor == entry ? pairs->own : pairs->others) * ancestors->values[k];
      if (weight == 0 || is_empty(narrow(pairs->coarse, pairs->dim, ancestor))) {
        continue;
      }
      for (int64_t i = terms.range.begin, near = 0; i < terms.range.end; i++) {
        gp_index_get(terms.table->set, i, index);
        index[pairs->dim] = ancestor;
        if (moved->data == NULL) {
          GP_TRY(gp_index_set_append(indices, index));
        } else {
          gp_row_add(gp_table_row(moved, gp_index_set_find_near(indices, index, &near)), weight,
                     gp_table_row(terms.table, i), moved->width);
        }
      }
    }
  }
  return GP_OK;
}

static gp_status add_products(const overlaps *work, part a, part b, int dim, double factor);

// NOLINTNEXTLINE(misc-no-recursion): once for each dimension.
static gp_status add_moved(const overlaps *work, const pairing *pairs, gp_index_set *indices,
                           gp_table *moved) {
  GP_TRY(move_to_ancestors(work, pairs, indices, moved));
  gp_index_set_sort(indices);
  GP_TRY(GP_ALLOC(moved->data, indices->count * moved->width));
  GP_TRY(move_to_ancestors(work, pairs, indices, moved));
  for (part rest = {moved, {0, indices->count}}; !is_empty(rest);) {
    int32_t entry;
    const part terms = take_first(&rest, pairs->dim, &entry);
    GP_TRY(add_products(work, terms, narrow(pairs->coarse, pairs->dim, entry), pairs->dim + 1, 1));
  }
  return GP_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
static gp_status add_pairs(const overlaps *work, const pairing *pairs) {
  GP_TRY(gp_check_interrupt());
  gp_index_set indices = {.dims = work->sums->dims};
  gp_table moved = {&indices, work->sums->outputs, NULL};
  const gp_status status = add_moved(work, pairs, &indices, &moved);
  gp_index_set_release(&indices);
  free(moved.data);
  return status;
}

static double product_along(const overlaps *work, int32_t a, int32_t b) {
  if (a <= 0 || b <= 0) {
    return a != b ? 0 : a == MEANS ? -1 : 1;
  }
  const gp_ancestors *ancestors = ancestors_of(work, a > b ? a : b);
  for (int k = 1; k < ancestors->count; k++) {
    if (ancestors->indices[k] == (a > b ? b : a)) {
      return ancestors->values[k];
    }
  }
  return 0;
}

static void add_pair_by_pair(const overlaps *work, part a, part b, int first_dim, double factor) {
  for (int64_t i = a.range.begin; i < a.range.end; i++) {
    for (int64_t j = b.range.begin; j < b.range.end; j++) {
      const int32_t *one = gp_index_at(a.table->set, i), *other = gp_index_at(b.table->set, j);
      double product = factor;
      for (int dim = first_dim; dim < work->sums->dims && product != 0; dim++) {
        product *= product_along(work, one[dim], other[dim]);
      }
      if (product != 0) {
        gp_add_variance(work->sums, one, product, gp_table_row(a.table, i),
                        gp_table_row(b.table, j));
      }
    }
  }
}

// Adds the products of the terms of two parts, whose earlier dimensions give `factor`.
// NOLINTNEXTLINE(misc-no-recursion)
static gp_status add_products(const overlaps *work, part a, part b, int dim, double factor) {
  if ((a.range.end - a.range.begin) * (b.range.end - b.range.begin) <= FEW_PAIRS) {
    add_pair_by_pair(work, a, b, dim, factor);
    return GP_OK;
  }
  for (int32_t entry = MEANS; entry <= 0; entry++) {
    const part a_terms = narrow(a, dim, entry);
    const part b_terms = narrow(b, dim, entry);
    GP_TRY(add_products(work, a_terms, b_terms, dim + 1, entry == MEANS ? -factor : factor));
    a.range.begin = a_terms.range.end;
    b.range.begin = b_terms.range.end;
  }
  if (is_empty(a) || is_empty(b)) {
    return GP_OK;
  }
  if (a.table == b.table && a.range.begin == b.range.begin) {
    return add_pairs(work, &(pairing){a, b, dim, factor, 2 * factor});
  }
  GP_TRY(add_pairs(work, &(pairing){a, b, dim, factor, factor}));
  return add_pairs(work, &(pairing){b, a, dim, 0, factor});
}

static gp_status add_overlaps(gp_scratch *scratch, const gp_rule *rule, const gp_table *surpluses,
                              gp_index_set *terms, gp_index_set *spare, const gp_variances *sums) {
  overlaps work = {rule, {terms, surpluses->width, NULL}, sums, NULL};
  GP_TRY_SCRATCH(scratch, work.lineages, KEPT_LINEAGES);
  GP_TRY(gp_index_set_merge(terms, surpluses->set));
  GP_TRY(add_mean_terms(terms, spare));
  GP_TRY_SCRATCH(scratch, work.terms.data, terms->count * surpluses->width);
  separate_means(rule, surpluses, &work.terms);
  const part all = {&work.terms, {0, terms->count}};
  return add_products(&work, all, all, 0, 1);
}

gp_status gp_add_local_variances(const gp_variances *sums, const gp_rule *rule,
                                 const gp_table *surpluses) {
  gp_index_set terms = {.dims = sums->dims};
  gp_index_set spare = terms;
  gp_scratch scratch = {0};
  const gp_status status = add_overlaps(&scratch, rule, surpluses, &terms, &spare, sums);
  gp_index_set_release(&terms);
  gp_index_set_release(&spare);
  return gp_scratch_release(&scratch, status);
}
