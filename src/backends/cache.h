// Compiled code on disk, private to the user and shared by their processes. Any failure is a miss,
// so a cache that can't be used costs only time.
#ifndef GP_BACKENDS_CACHE_H
#define GP_BACKENDS_CACHE_H

#include "runtime/launch.h"

typedef struct gp_bytes {
  char *data;
  size_t size;
} gp_bytes;

// The key for what the compiler in the file `compiler` makes of a module. The options end with
// NULL. The caller frees its data.
gp_status gp_cache_key(const char *compiler, const char *const *options, const gp_module *module,
                       gp_bytes *key);

// The key holds everything that the value depends on, at any length. The caller frees the value's
// data, which a zero byte follows.
bool gp_cache_find(gp_bytes key, gp_bytes *value);

// The entries that were used longest ago make room.
void gp_cache_store(gp_bytes key, gp_bytes value);

#endif
