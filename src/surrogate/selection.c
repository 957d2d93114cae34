// Chooses a grid's tensors.
#include "surrogate/scratch.h"
#include "surrogate/tensors.h"

// Walks the chosen tensors in order. Entry d of `cost` and `points` covers the dimensions before d.
typedef struct selector {
  const gp_rule *rule;
  int dims;
  bool multiplies; // Whether the dimensions' costs multiply, rather than add.
  double budget;
  double *costs;        // For each dimension, of levels 0 to one past the rule's highest.
  double *level_points; // How many more nodes each level has than the one before.
  int32_t *levels;
  double *cost, *points;
} selector;

static int64_t exactness(const gp_rule *rule, gp_measure measure, int level) {
  return measure == GP_MEASURE_LEVEL
             ? level
             : gp_rule_exactness(rule, level, measure == GP_MEASURE_QUADRATURE);
}

static double level_cost(const gp_rule *rule, const gp_selection *selection, double least_weight,
                         int dim, int level) {
  if (selection->limits[dim] >= 0 && level > selection->limits[dim]) {
    return INFINITY;
  }
  // The first degree that the level before misses.
  const double degree = level > 0 ? 1 + (double)exactness(rule, selection->measure, level - 1) : 0;
  const double weight = selection->weights[dim];
  switch (selection->contour) {
  case GP_CONTOUR_TOTAL:
    return weight * degree;
  case GP_CONTOUR_CURVED:
    return weight * degree + selection->curved_weights[dim] * log1p(degree);
  case GP_CONTOUR_HYPERBOLIC:
    return pow(1 + degree, weight / least_weight);
  default:
    return degree <= weight * (double)selection->depth ? 0 : INFINITY;
  }
}

static gp_status prepare(gp_scratch *scratch, const gp_selection *selection, selector *walk) {
  const gp_rule *rule = walk->rule;
  const int level_count = rule->max_level + 2;
  GP_TRY_SCRATCH(scratch, walk->costs, walk->dims * level_count);
  GP_TRY_SCRATCH(scratch, walk->level_points, level_count);
  GP_TRY_SCRATCH(scratch, walk->levels, walk->dims);
  GP_TRY_SCRATCH(scratch, walk->cost, walk->dims + 1);
  GP_TRY_SCRATCH(scratch, walk->points, walk->dims + 1);

  double least_weight = INFINITY;
  for (int dim = 0; dim < walk->dims; dim++) {
    least_weight = fmin(least_weight, selection->weights[dim]);
  }
  walk->multiplies = selection->contour == GP_CONTOUR_HYPERBOLIC;
  walk->budget = (double)selection->depth * (walk->multiplies ? 1 : least_weight);
  for (int dim = 0; dim < walk->dims; dim++) {
    for (int level = 0; level < level_count; level++) {
      walk->costs[dim * level_count + level] =
          level_cost(rule, selection, least_weight, dim, level);
    }
  }
  for (int level = 0; level <= rule->max_level; level++) {
    walk->level_points[level] = gp_rule_size(rule, level) - gp_rule_size(rule, level - 1);
  }
  return GP_OK;
}

// Sets the levels from `dim` on to 0.
static void restart_from(selector *walk, int dim) {
  for (; dim < walk->dims; dim++) {
    walk->levels[dim] = 0;
    walk->cost[dim + 1] = walk->cost[dim];
    walk->points[dim + 1] = walk->points[dim];
  }
}

// The dimension whose level went up, or -1 after the last tensor.
static int advance(selector *walk) {
  for (int dim = walk->dims - 1; dim >= 0; dim--) {
    const int level = walk->levels[dim] + 1;
    const double own = walk->costs[dim * (walk->rule->max_level + 2) + level];
    const double cost = walk->multiplies ? walk->cost[dim] * own : walk->cost[dim] + own;
    if (cost <= walk->budget) {
      walk->levels[dim] = level;
      walk->cost[dim + 1] = cost;
      walk->points[dim + 1] = walk->points[dim] * walk->level_points[level];
      restart_from(walk, dim + 1);
      return dim;
    }
  }
  return -1;
}

// The points of the present tensor if no other lies above it, and else 0.
static double points_if_outermost(const selector *walk) {
  const double cost = walk->cost[walk->dims];
  double points = 1;
  for (int dim = 0; dim < walk->dims; dim++) {
    const double *own = &walk->costs[dim * (walk->rule->max_level + 2) + walk->levels[dim]];
    if ((walk->multiplies ? cost / own[0] * own[1] : cost - own[0] + own[1]) <= walk->budget) {
      return 0;
    }
    points *= gp_rule_size(walk->rule, walk->levels[dim]);
  }
  return points;
}

// Only checks the grid's size if `tensors` is NULL.
static gp_status visit_all(selector *walk, gp_index_set *tensors) {
  walk->cost[0] = walk->multiplies ? 1 : 0;
  walk->points[0] = 1;
  restart_from(walk, 0);
  double points = 0;
  double gauss_points = 0; // Gauss tensors share hardly any, and the outermost ones are all active.
  for (int raised = 0; raised >= 0; raised = advance(walk)) {
    if (walk->levels[raised] > walk->rule->max_level) {
      return gp_fail(GP_ERROR_ARGUMENT,
                     "the grid is too large: dimension %d needs a level above %d, the highest of "
                     "the rule %s",
                     raised + 1, walk->rule->max_level, walk->rule->name);
    }
    points += walk->points[walk->dims];
    gauss_points += gp_rule_is_nested(walk->rule) ? 0 : points_if_outermost(walk);
    GP_TRY(gp_check_point_count(fmax(points, gauss_points), walk->dims));
    if (tensors != NULL) {
      GP_TRY(gp_index_set_append(tensors, walk->levels));
    }
  }
  return GP_OK;
}

static gp_status select_with(gp_scratch *scratch, const gp_rule *rule,
                             const gp_selection *selection, gp_index_set *tensors) {
  selector walk = {.rule = rule, .dims = tensors->dims};
  GP_TRY(prepare(scratch, selection, &walk));
  GP_TRY(visit_all(&walk, NULL));
  return visit_all(&walk, tensors);
}

gp_status gp_tensors_select(const gp_rule *rule, const gp_selection *selection,
                            gp_index_set *tensors) {
  gp_scratch scratch = {0};
  return gp_scratch_release(&scratch, select_with(&scratch, rule, selection, tensors));
}
