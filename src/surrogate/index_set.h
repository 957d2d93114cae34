// Sets of multi-indices, in lexicographic order: the order of Tasmanian's points.
#ifndef GP_SURROGATE_INDEX_SET_H
#define GP_SURROGATE_INDEX_SET_H

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
  GP_SURROGATE_MAX_DIMS = 1000,
  GP_SURROGATE_MAX_POINTS = 10000000,
  GP_SURROGATE_MAX_COORDINATES = 100000000, // Points times dimensions.
};

// `(gp_index_set){.dims = d}` is an empty one.
typedef struct gp_index_set {
  int dims;
  int64_t count;
  int32_t *indices;
} gp_index_set;

// Positions `begin` to `end - 1` of a set.
typedef struct gp_index_range {
  int64_t begin, end;
} gp_index_range;

static inline const int32_t *gp_index_at(const gp_index_set *set, int64_t position) {
  return set->indices + position * set->dims;
}

// Copies a member, to be changed.
static inline void gp_index_get(const gp_index_set *set, int64_t position, int32_t *index) {
  memcpy(index, gp_index_at(set, position), (size_t)set->dims * sizeof *index);
}

int gp_index_compare(const int32_t *a, const int32_t *b, int dims);

// Fails if a grid can't have that many points.
gp_status gp_check_point_count(double count, int dims);

// Adds a copy of `index`, which must lie outside the set's memory. Sort the set before searching.
gp_status gp_index_set_append(gp_index_set *set, const int32_t *index);
// Also drops duplicates.
void gp_index_set_sort(gp_index_set *set);
// Adds the members of `other`. Both are sorted, and so is the result.
gp_status gp_index_set_merge(gp_index_set *set, const gp_index_set *other);
void gp_index_set_release(gp_index_set *set);

// The position of `index`, or -1.
int64_t gp_index_set_find(const gp_index_set *set, const int32_t *index);
// The same, and quicker if it is close to `near`, which moves on to just after it.
int64_t gp_index_set_find_near(const gp_index_set *set, const int32_t *index, int64_t *near);
// The position of a member with one entry replaced, or -1.
int64_t gp_index_set_find_changed(const gp_index_set *set, int64_t position, int dim,
                                  int32_t entry);
// The part of `range` that has `entry` in `dim`. Its members must agree in the earlier dimensions.
gp_index_range gp_index_set_narrow(const gp_index_set *set, gp_index_range range, int dim,
                                   int32_t entry);

// Whether lowering any entry of a member gives another member.
bool gp_index_set_is_lower(const gp_index_set *set);
bool gp_index_set_includes(const gp_index_set *set, const gp_index_set *part);
// The largest entry in a dimension, or in all of them. It is 0 for an empty set.
int32_t gp_index_set_max_in(const gp_index_set *set, int dim);
int32_t gp_index_set_max(const gp_index_set *set);

#endif
