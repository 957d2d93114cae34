#include "surrogate/grouping.h"

#include <stdlib.h>

typedef struct term {
  const int *rows; // Of its factors, ascending. The constant term has row 0.
  int64_t source;
  int count;
} term;

typedef struct branch {
  const term *terms;
  int count;
} branch;

// The rows that stand for slopes in the present sum.
typedef struct substitution {
  int first, end, shift;
} substitution;

static int leaf_of(const term *t) {
  return t->rows[t->count - 1];
}

static int compare_terms(const void *left, const void *right) {
  const term *a = left;
  const term *b = right;
  return a->count != b->count ? a->count - b->count : gp_index_compare(a->rows, b->rows, a->count);
}

static bool share_branch(const term *a, const term *b) {
  return a->count == b->count && gp_index_compare(a->rows, b->rows, a->count - 1) == 0;
}

// Zero for branches of one group. The deepest terms are the smallest, so they are added first.
static int compare_shapes(const branch *a, const branch *b) {
  if (a->terms->count != b->terms->count) {
    return b->terms->count - a->terms->count;
  }
  int order = a->count - b->count;
  for (int i = 0; i < a->count && order == 0; i++) {
    order = leaf_of(&a->terms[i]) - leaf_of(&b->terms[i]);
  }
  return order;
}

static int compare_branches(const void *left, const void *right) {
  const branch *a = left;
  const branch *b = right;
  const int order = compare_shapes(a, b);
  return order != 0 ? order : (a->terms > b->terms) - (a->terms < b->terms);
}

static void add_row(gp_grouping *grouping, substitution slopes, int row) {
  const bool is_slope = row >= slopes.first && row < slopes.end;
  grouping->rows[grouping->row_count++] = is_slope ? row + slopes.shift : row;
}

static void start_group(gp_grouping *grouping, substitution slopes, const branch *first) {
  grouping->groups[grouping->group_count++] = (gp_term_group){.first_term = grouping->term_count,
                                                              .rows = grouping->row_count,
                                                              .depth = first->terms->count - 1,
                                                              .leaves = first->count};
  for (int i = 0; i < first->count; i++) {
    add_row(grouping, slopes, leaf_of(&first->terms[i]));
  }
}

// `terms` are sorted, and `branches` has room for as many.
static void add_sum(gp_grouping *grouping, substitution slopes, const term *terms, int64_t count,
                    branch *branches) {
  int64_t branch_count = 0;
  for (int64_t i = 0; i < count; i++) {
    if (i == 0 || !share_branch(&terms[i - 1], &terms[i])) {
      branches[branch_count++] = (branch){&terms[i], 0};
    }
    branches[branch_count - 1].count++;
  }
  qsort(branches, (size_t)branch_count, sizeof *branches, compare_branches);
  for (int64_t n = 0; n < branch_count; n++) {
    const branch *next = &branches[n];
    if (n == 0 || compare_shapes(next - 1, next) != 0) {
      start_group(grouping, slopes, next);
    }
    grouping->groups[grouping->group_count - 1].branches++;
    for (int k = 0; k < next->terms->count - 1; k++) {
      add_row(grouping, slopes, next->terms->rows[k]);
    }
    for (int i = 0; i < next->count; i++) {
      grouping->sources[grouping->term_count++] = next->terms[i].source;
    }
  }
}

static gp_status list_terms(gp_scratch *scratch, const gp_index_set *set,
                            const gp_surrogate_axis *axes, term *terms) {
  static const int constant_row = 0;
  int64_t factors = 0;
  for (int64_t i = 0; i < set->count * set->dims; i++) {
    factors += set->indices[i] > 0;
  }
  int *rows;
  GP_TRY_SCRATCH(scratch, rows, factors);
  for (int64_t i = 0; i < set->count; i++) {
    int count = 0;
    for (int dim = 0; dim < set->dims; dim++) {
      const int32_t entry = gp_index_at(set, i)[dim];
      if (entry > 0) {
        rows[count++] = axes[dim].first_row + entry - 1;
      }
    }
    terms[i] = count > 0 ? (term){rows, i, count} : (term){&constant_row, i, 1};
    rows += count;
  }
  qsort(terms, (size_t)set->count, sizeof *terms, compare_terms);
  return GP_OK;
}

// Room for the worst case, where no two terms share anything.
static gp_status make_room(gp_scratch *scratch, const term *terms, int64_t count, int sums,
                           bool of_slopes, gp_grouping *grouping) {
  int64_t term_count = 0;
  int64_t row_count = 0;
  for (int64_t i = 0; i < count; i++) {
    const int64_t uses = of_slopes ? terms[i].count : 1;
    term_count += uses;
    row_count += uses * terms[i].count;
  }
  *grouping = (gp_grouping){0};
  GP_TRY_SCRATCH(scratch, grouping->sum_starts, sums + 1);
  GP_TRY_SCRATCH(scratch, grouping->groups, term_count);
  GP_TRY_SCRATCH(scratch, grouping->sources, term_count);
  GP_TRY_SCRATCH(scratch, grouping->rows, row_count);
  return GP_OK;
}

gp_status gp_group_terms(gp_scratch *scratch, const gp_index_set *set,
                         const gp_surrogate_axis *axes, int slope_rows, gp_grouping *grouping) {
  const int sums = slope_rows > 0 ? set->dims : 1;
  term *terms, *chosen;
  branch *branches;
  GP_TRY_SCRATCH(scratch, terms, set->count);
  GP_TRY_SCRATCH(scratch, chosen, set->count);
  GP_TRY_SCRATCH(scratch, branches, set->count);
  GP_TRY(list_terms(scratch, set, axes, terms));
  GP_TRY(make_room(scratch, terms, set->count, sums, slope_rows > 0, grouping));
  for (int sum = 0; sum < sums; sum++) {
    int64_t count = 0;
    for (int64_t i = 0; i < set->count; i++) {
      if (slope_rows == 0 || gp_index_at(set, terms[i].source)[sum] > 0) {
        chosen[count++] = terms[i];
      }
    }
    const int first = axes[sum].first_row;
    add_sum(grouping, (substitution){first, first + axes[sum].rows, slope_rows}, chosen, count,
            branches);
    grouping->sum_starts[sum + 1] = grouping->group_count;
  }
  return GP_OK;
}
