// All bits set is NaN as a float and as a double, and -1 as an index.
#ifndef GP_BACKENDS_DEBUG_POISON_H
#define GP_BACKENDS_DEBUG_POISON_H

#include <stdbool.h>
#include <string.h>

static inline void gp_poison(void *data, size_t bytes) {
  memset(data, 0xff, bytes);
}

static inline bool gp_is_poisoned(const void *data, size_t bytes) {
  const unsigned char *first = data;
  return bytes == 0 || (*first == 0xff && memcmp(first, first + 1, bytes - 1) == 0);
}

#endif
