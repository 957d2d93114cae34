#include "surrogate/index_set.h"

#include "base/integer.h"
#include "base/list.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t index_bytes(const gp_index_set *set) {
  return (size_t)set->dims * sizeof *set->indices;
}

static void put(gp_index_set *set, int64_t position, const int32_t *index) {
  memmove(set->indices + position * set->dims, index, index_bytes(set));
}

int gp_index_compare(const int32_t *a, const int32_t *b, int dims) {
  for (int dim = 0; dim < dims; dim++) {
    if (a[dim] != b[dim]) {
      return a[dim] < b[dim] ? -1 : 1;
    }
  }
  return 0;
}

gp_status gp_check_point_count(double count, int dims) {
  if (count > GP_SURROGATE_MAX_POINTS || count * dims > GP_SURROGATE_MAX_COORDINATES) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "the grid is too large: it needs more than %" PRId64
                   " points, the limit in %d dimensions",
                   gp_min(GP_SURROGATE_MAX_POINTS, GP_SURROGATE_MAX_COORDINATES / dims), dims);
  }
  return GP_OK;
}

static gp_status reserve(gp_index_set *set, int64_t count) {
  GP_TRY(gp_check_point_count((double)count, set->dims));
  return gp_make_room(&set->indices, set->count, count - set->count, index_bytes(set));
}

gp_status gp_index_set_append(gp_index_set *set, const int32_t *index) {
  GP_TRY(reserve(set, set->count + 1));
  put(set, set->count++, index);
  return GP_OK;
}

static int compare_members(const void *a, const void *b, void *dims) {
  return gp_index_compare(a, b, *(const int *)dims);
}

void gp_index_set_sort(gp_index_set *set) {
  if (set->count < 2) {
    return;
  }
  qsort_r(set->indices, (size_t)set->count, index_bytes(set), compare_members, &set->dims);
  int64_t kept = 1;
  for (int64_t i = 1; i < set->count; i++) {
    if (gp_index_compare(gp_index_at(set, kept - 1), gp_index_at(set, i), set->dims) != 0) {
      put(set, kept++, gp_index_at(set, i));
    }
  }
  set->count = kept;
}

// In place, from the back, once the number of new members is known.
gp_status gp_index_set_merge(gp_index_set *set, const gp_index_set *other) {
  int64_t total = set->count;
  for (int64_t i = 0, near = 0; i < other->count; i++) {
    total += gp_index_set_find_near(set, gp_index_at(other, i), &near) < 0;
  }
  GP_TRY(reserve(set, total));
  int64_t own = set->count - 1;
  for (int64_t theirs = other->count - 1, to = total - 1; to > own; to--) {
    const int32_t *offered = gp_index_at(other, theirs);
    const int order = own >= 0 ? gp_index_compare(gp_index_at(set, own), offered, set->dims) : -1;
    put(set, to, order >= 0 ? gp_index_at(set, own) : offered);
    own -= order >= 0;
    theirs -= order <= 0;
  }
  set->count = total;
  return GP_OK;
}

void gp_index_set_release(gp_index_set *set) {
  free(set->indices);
  *set = (gp_index_set){.dims = set->dims};
}

static int64_t find_between(const gp_index_set *set, const int32_t *index, int64_t low,
                            int64_t high) {
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    const int order = gp_index_compare(gp_index_at(set, middle), index, set->dims);
    if (order == 0) {
      return middle;
    }
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return -1;
}

int64_t gp_index_set_find(const gp_index_set *set, const int32_t *index) {
  return find_between(set, index, 0, set->count);
}

int64_t gp_index_set_find_near(const gp_index_set *set, const int32_t *index, int64_t *near) {
  int64_t low = gp_min(*near, set->count), high = low;
  for (int64_t step = 1;
       low > 0 && gp_index_compare(gp_index_at(set, low - 1), index, set->dims) >= 0; step *= 4) {
    high = low - 1;
    low = gp_max(low - step, 0);
  }
  for (int64_t step = 1;
       high < set->count && gp_index_compare(gp_index_at(set, high), index, set->dims) < 0;
       step *= 4) {
    low = high + 1;
    high = gp_min(high + step, set->count);
  }
  const int64_t found = find_between(set, index, low, gp_min(high + 1, set->count));
  *near = found >= 0 ? found + 1 : low;
  return found;
}

int64_t gp_index_set_find_changed(const gp_index_set *set, int64_t position, int dim,
                                  int32_t entry) {
  int32_t index[GP_SURROGATE_MAX_DIMS];
  gp_index_get(set, position, index);
  index[dim] = entry;
  return gp_index_set_find(set, index);
}

static int64_t first_above(const gp_index_set *set, gp_index_range range, int dim, int32_t entry) {
  while (range.begin < range.end) {
    const int64_t middle = (range.begin + range.end) / 2;
    if (gp_index_at(set, middle)[dim] <= entry) {
      range.begin = middle + 1;
    } else {
      range.end = middle;
    }
  }
  return range.begin;
}

gp_index_range gp_index_set_narrow(const gp_index_set *set, gp_index_range range, int dim,
                                   int32_t entry) {
  if (range.begin < range.end && gp_index_at(set, range.begin)[dim] < entry) {
    range.begin = first_above(set, range, dim, entry - 1);
  }
  if (range.begin < range.end && gp_index_at(set, range.end - 1)[dim] > entry) {
    range.end = first_above(set, range, dim, entry);
  }
  return range;
}

bool gp_index_set_is_lower(const gp_index_set *set) {
  for (int64_t i = 0; i < set->count; i++) {
    const int32_t *index = gp_index_at(set, i);
    for (int dim = 0; dim < set->dims; dim++) {
      if (index[dim] > 0 && gp_index_set_find_changed(set, i, dim, index[dim] - 1) < 0) {
        return false;
      }
    }
  }
  return true;
}

bool gp_index_set_includes(const gp_index_set *set, const gp_index_set *part) {
  for (int64_t i = 0; i < part->count; i++) {
    if (gp_index_set_find(set, gp_index_at(part, i)) < 0) {
      return false;
    }
  }
  return true;
}

int32_t gp_index_set_max_in(const gp_index_set *set, int dim) {
  int32_t largest = 0;
  for (int64_t i = 0; i < set->count; i++) {
    largest = (int32_t)gp_max(largest, gp_index_at(set, i)[dim]);
  }
  return largest;
}

int32_t gp_index_set_max(const gp_index_set *set) {
  int32_t largest = 0;
  for (int64_t i = 0; i < set->count * set->dims; i++) {
    largest = (int32_t)gp_max(largest, set->indices[i]);
  }
  return largest;
}
