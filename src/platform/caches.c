#include "platform/caches.h"

#include "base/integer.h"

#include <unistd.h>

// A larger figure is that of several caches, of which a core sees one.
enum { LARGEST_LAST_CACHE = 32 << 20 };

int64_t gp_first_cache = 32 << 10, gp_second_cache = 512 << 10, gp_last_cache = 16 << 20;

__attribute__((constructor)) static void read_sizes(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
  const int64_t second = sysconf(_SC_LEVEL2_CACHE_SIZE), last = sysconf(_SC_LEVEL3_CACHE_SIZE);
  const int64_t first = sysconf(_SC_LEVEL1_DCACHE_SIZE);
  gp_first_cache = first > 0 ? first : gp_first_cache;
  gp_second_cache = second > 0 ? second : gp_second_cache;
  gp_last_cache =
      gp_max(last > 0 ? gp_min(last, LARGEST_LAST_CACHE) : gp_last_cache, gp_second_cache);
#endif
}
