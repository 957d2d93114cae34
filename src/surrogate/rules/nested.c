// The transforms of nested rules. Each is triangular in one dimension, so on a lower set it can be
// applied to the lines of points along one dimension after another.
#include "base/integer.h"
#include "platform/interrupt.h"
#include "surrogate/quadrature.h"
#include "surrogate/rules/chebyshev.h"
#include "surrogate/transforms.h"

#include <stdlib.h>

// The function of node i is 1 there, and 0 at the other nodes of its own and the earlier levels.
typedef struct hierarchy {
  const gp_rule *rule;
  int32_t size;
  double *nodes;
  long double *scales; // Of polynomials. Products over thousands of nodes overflow a double.
  double *row;         // The functions at one place.
} hierarchy;

typedef struct line {
  int32_t length;
  int64_t *members;
} line;

typedef struct transform {
  const gp_table *table;
  hierarchy functions;
  gp_quadrature quadrature;
  gp_chebyshev fine; // For the levels beyond those functions.
  line *lines;       // Along the present dimension, longest first, without those of a single point.
  int64_t line_count;
  int64_t *next, *members;
} transform;

static gp_status create_hierarchy(gp_scratch *scratch, const gp_rule *rule, int top, hierarchy *h) {
  *h = (hierarchy){.rule = rule, .size = gp_rule_size(rule, top)};
  GP_TRY_SCRATCH(scratch, h->nodes, h->size);
  GP_TRY_SCRATCH(scratch, h->scales, h->size);
  GP_TRY_SCRATCH(scratch, h->row, h->size);
  GP_TRY(gp_rule_nodes(rule, top, h->nodes));
  for (int level = 0; level <= top && rule->basis != GP_BASIS_FOURIER; level++) {
    const int32_t size = gp_rule_size(rule, level);
    for (int32_t i = gp_rule_size(rule, level - 1); i < size; i++) {
      long double product = 1;
      for (int32_t k = 0; k < size; k++) {
        product *= k != i ? 2 * ((long double)h->nodes[i] - h->nodes[k]) : 1;
      }
      h->scales[i] = 1 / product;
    }
  }
  return GP_OK;
}

static void evaluate_polynomials(const hierarchy *h, double t, int32_t count) {
  long double product = 1;
  int32_t hit = -1; // A node at t, if there is one so far.
  for (int level = 0, first = 0; first < count; level++) {
    const int32_t size = gp_rule_size(h->rule, level);
    for (int32_t i = first; i < size; i++) {
      hit = t == h->nodes[i] ? i : hit;
      product *= 2 * ((long double)t - h->nodes[i]);
    }
    for (int32_t i = first; i < size; i++) {
      h->row[i] = hit >= 0
                      ? i == hit
                      : (double)(product * h->scales[i] / (2 * ((long double)t - h->nodes[i])));
    }
    first = size;
  }
}

static void evaluate_dirichlet_kernels(const hierarchy *h, double t, int32_t count) {
  for (int32_t i = 0, size = 1; i < count; i++) {
    size *= i < size ? 1 : 3;
    const double offset = t - h->nodes[i];
    const double angle = GP_PI * (offset - rint(offset));
    h->row[i] = angle == 0 ? 1 : sin(size * angle) / (size * sin(angle));
  }
}

// The first `count` functions, which are those of whole levels.
static const double *evaluate(const hierarchy *h, double t, int32_t count) {
  if (h->rule->basis == GP_BASIS_FOURIER) {
    evaluate_dirichlet_kernels(h, t, count);
  } else {
    evaluate_polynomials(h, t, count);
  }
  h->row[0] = 1;
  return h->row;
}

static gp_status create_transform(gp_scratch *scratch, const gp_rule *rule, const gp_table *table,
                                  bool needs_all_functions, transform *work) {
  const int64_t count = table->set->count;
  *work = (transform){.table = table};
  GP_TRY_SCRATCH(scratch, work->lines, count / 2);
  GP_TRY_SCRATCH(scratch, work->next, count);
  GP_TRY_SCRATCH(scratch, work->members, count);
  int top = gp_rule_level_of(rule, gp_index_set_max(table->set));
  if (rule->nodes == GP_NODES_CLENSHAW_CURTIS && top > GP_COARSE_LEVEL && !needs_all_functions) {
    GP_TRY(gp_chebyshev_create(scratch, top, &work->fine));
    top = GP_COARSE_LEVEL;
  }
  GP_TRY(create_hierarchy(scratch, rule, top, &work->functions));
  return gp_quadrature_create(scratch, rule->basis, work->functions.size, &work->quadrature);
}

static int longest_first(const void *a, const void *b) {
  return ((const line *)b)->length - ((const line *)a)->length;
}

static void find_lines(transform *work, int dim) {
  const gp_index_set *points = work->table->set;
  memset(work->next, 0, (size_t)points->count * sizeof *work->next); // Point 0 follows none.
  for (int64_t i = 0; i < points->count; i++) {
    const int32_t entry = gp_index_at(points, i)[dim];
    if (entry > 0) {
      work->next[gp_index_set_find_changed(points, i, dim, entry - 1)] = i;
    }
  }
  int64_t *members = work->members;
  work->line_count = 0;
  for (int64_t head = 0; head < points->count; head++) {
    if (work->next[head] != 0 && gp_index_at(points, head)[dim] == 0) {
      line *found = &work->lines[work->line_count++];
      *found = (line){.length = 1, .members = members};
      *members++ = head;
      for (int64_t i = work->next[head]; i != 0; i = work->next[i]) {
        *members++ = i;
        found->length++;
      }
    }
  }
  qsort(work->lines, (size_t)work->line_count, sizeof *work->lines, longest_first);
}

// Takes from node i of each line what the coarser levels give there, or does the transpose.
static void eliminate(const transform *work, int32_t i, bool transposed) {
  const gp_rule *rule = work->functions.rule;
  const int32_t coarser = gp_rule_size(rule, gp_rule_level_of(rule, i) - 1);
  const double *row = evaluate(&work->functions, work->functions.nodes[i], coarser);
  for (int64_t n = 0; n < work->line_count && work->lines[n].length > i; n++) {
    const int64_t *members = work->lines[n].members;
    for (int32_t k = 0; k < coarser; k++) {
      gp_table_add(work->table, members[transposed ? k : i], -row[k], members[transposed ? i : k]);
    }
  }
}

// Does a step for each output of each long line, from one table to the work's.
static gp_status transform_fine_levels(const transform *work, const gp_table *from,
                                       void (*step)(const gp_chebyshev *, int length)) {
  const line *own = work->lines, *end = own + work->line_count;
  for (; own < end && own->length > work->functions.size; own++) {
    for (int64_t output = 0; output < from->width; output++) {
      GP_TRY(gp_check_interrupt());
      for (int32_t i = 0; i < own->length; i++) {
        work->fine.line[i] = gp_table_row(from, own->members[i])[output];
      }
      step(&work->fine, own->length);
      for (int32_t i = 0; i < own->length; i++) {
        double *result = gp_table_row(work->table, own->members[i]) + output;
        *result = work->fine.line[i] + (from == work->table ? 0 : *result);
      }
    }
  }
  return GP_OK;
}

static gp_status eliminate_all(transform *work, bool transposed) {
  for (int dim = 0; dim < work->table->set->dims; dim++) {
    find_lines(work, dim);
    GP_TRY(transform_fine_levels(work, work->table, gp_chebyshev_surpluses));
    const int32_t longest =
        work->line_count > 0 ? (int32_t)gp_min(work->lines[0].length, work->functions.size) : 0;
    for (int32_t i = 1; i < longest; i++) {
      GP_TRY(gp_check_interrupt());
      eliminate(work, transposed ? longest - i : i, transposed);
    }
  }
  return GP_OK;
}

static gp_status find_surpluses(gp_scratch *scratch, const gp_rule *rule, const gp_table *table) {
  transform work;
  GP_TRY(create_transform(scratch, rule, table, false, &work));
  return eliminate_all(&work, false);
}

// Adds the projection of functions `first` to `end - 1`, which only reaches coefficients below
// `end`.
static gp_status project_band(transform *work, const line *lines, int64_t count, int32_t first,
                              int32_t end, const gp_table *old, double *value) {
  const int64_t width = old->width;
  gp_quadrature_resize(&work->quadrature, end);
  for (int node = 0; node < end; node++) {
    GP_TRY(gp_check_interrupt());
    const double *functions = evaluate(&work->functions, work->quadrature.nodes[node], end);
    const double *projection = gp_quadrature_projection(&work->quadrature, node);
    for (int64_t n = 0; n < count; n++) {
      memset(value, 0, (size_t)width * sizeof *value);
      for (int32_t i = first; i < end; i++) {
        gp_row_add(value, functions[i], gp_table_row(old, lines[n].members[i]), width);
      }
      for (int32_t k = 0; k < end; k++) {
        gp_row_add(gp_table_row(work->table, lines[n].members[k]), projection[k], value, width);
      }
    }
  }
  return GP_OK;
}

// Projects lines of one length, in bands that double, so that the large coarse surpluses leave no
// rounding in the fine coefficients. Function 0 is 1 in both bases.
static gp_status project_lines(transform *work, const line *lines, int64_t count,
                               const gp_table *old, double *value) {
  const gp_rule *rule = work->functions.rule;
  const int32_t length = lines[0].length;
  for (int64_t n = 0; n < count; n++) {
    for (int32_t i = 1; i < length; i++) {
      double *row = gp_table_row(work->table, lines[n].members[i]);
      memcpy(gp_table_row(old, lines[n].members[i]), row, (size_t)old->width * sizeof *row);
      memset(row, 0, (size_t)old->width * sizeof *row);
    }
  }
  for (int32_t level = 1, first = 1; first < gp_min(length, work->functions.size); level++) {
    const int32_t end = gp_rule_size(rule, level);
    if (end >= 2 * first - 1 || end == length) {
      GP_TRY(project_band(work, lines, count, first, end, old, value));
      first = end;
    }
  }
  return GP_OK;
}

static gp_status expand(gp_scratch *scratch, const gp_rule *rule, const gp_table *table) {
  transform work;
  gp_table old = *table;
  double *value;
  GP_TRY(create_transform(scratch, rule, table, false, &work));
  GP_TRY_SCRATCH(scratch, old.data, table->set->count * table->width);
  GP_TRY_SCRATCH(scratch, value, table->width);
  for (int dim = 0; dim < table->set->dims; dim++) {
    find_lines(&work, dim);
    for (int64_t first = 0, end = 0; first < work.line_count; first = end) {
      while (end < work.line_count && work.lines[end].length == work.lines[first].length) {
        end++;
      }
      GP_TRY(project_lines(&work, work.lines + first, end - first, &old, value));
    }
    GP_TRY(transform_fine_levels(&work, &old, gp_chebyshev_expand));
  }
  return GP_OK;
}

static gp_status find_weights(gp_scratch *scratch, const gp_rule *rule, const gp_table *weights) {
  transform work;
  GP_TRY(create_transform(scratch, rule, weights, true, &work));
  const int32_t size = work.functions.size;
  double *means;
  GP_TRY_SCRATCH(scratch, means, size);
  gp_quadrature_resize(&work.quadrature, size);
  for (int node = 0; node < size; node++) {
    const double *functions = evaluate(&work.functions, work.quadrature.nodes[node], size);
    gp_row_add(means, work.quadrature.weights[node], functions, size);
  }
  means[0] = 1;
  for (int64_t i = 0; i < weights->set->count; i++) {
    weights->data[i] = 1;
    for (int dim = 0; dim < weights->set->dims; dim++) {
      weights->data[i] *= means[gp_index_at(weights->set, i)[dim]];
    }
  }
  return eliminate_all(&work, true);
}

gp_status gp_nested_surpluses(const gp_rule *rule, const gp_table *table) {
  gp_scratch scratch = {0};
  return gp_scratch_release(&scratch, find_surpluses(&scratch, rule, table));
}

gp_status gp_nested_expand(const gp_rule *rule, const gp_table *table) {
  gp_scratch scratch = {0};
  return gp_scratch_release(&scratch, expand(&scratch, rule, table));
}

gp_status gp_nested_weights(const gp_rule *rule, const gp_table *weights) {
  gp_scratch scratch = {0};
  return gp_scratch_release(&scratch, find_weights(&scratch, rule, weights));
}
