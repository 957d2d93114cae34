// The sizes of the processor's data caches, as it reports them.
#ifndef GP_PLATFORM_CACHES_H
#define GP_PLATFORM_CACHES_H

#include <stdint.h>

// Bytes of a core's own first and second caches, and of the last cache that it shares.
extern int64_t gp_first_cache, gp_second_cache, gp_last_cache;

#endif
