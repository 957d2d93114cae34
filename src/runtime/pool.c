#include "runtime/pool.h"

#include "runtime/alloc.h"
#include "runtime/integer.h"
#include "runtime/lock.h"
#include "runtime/ordering.h"
#include "runtime/settings.h"

#include <stdlib.h>

enum {
  SMALLEST_BLOCK = 64,
  STEP_BITS = 4,         // log2 of GP_POOL_STEPS.
  PEAK_SLACK = 16 << 20, // Bytes by which pooled blocks may raise the peak.
};

static size_t pool_limit(const gp_device *device) {
  const int64_t limit = gp_settings.pool_limit;
  if (!device->backend->pools_memory) {
    return 0;
  }
  return limit < 0 ? device->info.total_memory / 4 : (size_t)limit;
}

// The distance between the size classes around `bytes`, as a power of two.
static int step_shift(size_t bytes) {
  return 63 - __builtin_clzll(bytes) - STEP_BITS;
}

static size_t round_to_class(size_t bytes) {
  if (bytes <= SMALLEST_BLOCK) {
    return SMALLEST_BLOCK;
  }
  return (size_t)gp_round_up((int64_t)bytes, INT64_C(1) << step_shift(bytes));
}

static gp_buffer **free_list(gp_pool *pool, size_t class_bytes) {
  const int shift = step_shift(class_bytes);
  return &pool->free_blocks[(size_t)shift * GP_POOL_STEPS + (class_bytes >> shift)];
}

static gp_buffer *pop(gp_pool *pool, gp_buffer **list) {
  gp_buffer *buffer = *list;
  *list = buffer->next_pooled;
  pool->pooled -= buffer->memory.bytes;
  return buffer;
}

static void destroy(gp_buffer *buffer) {
  // Each failed wait has consumed one stream's error, and a failed device runs nothing more.
  for (int tries = 0; tries <= GP_MAX_BUFFER_USES; tries++) {
    if (gp_wait_on_host(gp_writes(buffer)) == GP_OK) {
      break;
    }
  }
  buffer->device->backend->release(&buffer->memory);
  free(buffer);
}

void gp_pool_trim(gp_device *device, size_t keep) {
  gp_pool *pool = &device->pool;
  gp_buffer *doomed = NULL;
  gp_lock();
  for (int size_class = GP_POOL_CLASSES - 1; size_class >= 0 && pool->pooled > keep; size_class--) {
    while (pool->free_blocks[size_class] != NULL && pool->pooled > keep) {
      gp_buffer *buffer = pop(pool, &pool->free_blocks[size_class]);
      buffer->next_pooled = doomed;
      doomed = buffer;
    }
  }
  gp_unlock();

  while (doomed != NULL) {
    gp_buffer *next = doomed->next_pooled;
    destroy(doomed);
    doomed = next;
  }
}

static gp_status allocate(gp_device *device, size_t bytes, gp_buffer **result) {
  gp_buffer *buffer;
  GP_TRY(GP_ALLOC(buffer, 1));
  buffer->device = device;
  buffer->memory = (gp_memory){.bytes = bytes, .kind = GP_MEMORY_DEVICE, .device = device->native};

  gp_status status = device->backend->allocate(&buffer->memory);
  if (status == GP_ERROR_MEMORY) {
    gp_pool_trim(device, 0);
    status = device->backend->allocate(&buffer->memory);
  }
  if (status != GP_OK) {
    free(buffer);
    return status;
  }
  *result = buffer;
  return GP_OK;
}

static gp_status out_of_memory(gp_device *device, size_t bytes) {
  size_t in_use, pooled;
  gp_pool_usage(device, &in_use, &pooled);
  return gp_fail(GP_ERROR_MEMORY,
                 "out of memory on %s: can't allocate %.1f MB, with %.1f MB of %.1f MB in use",
                 device->label, 1e-6 * (double)bytes, 1e-6 * (double)in_use,
                 1e-6 * (double)device->info.total_memory);
}

static void count_in_use(gp_pool *pool, size_t bytes) {
  pool->in_use += bytes;
  if (pool->in_use > pool->peak_in_use) {
    pool->peak_in_use = pool->in_use;
  }
}

gp_status gp_pool_take(gp_device *device, size_t bytes, gp_buffer **buffer) {
  if (bytes > device->info.total_memory) {
    return out_of_memory(device, bytes);
  }
  gp_pool *pool = &device->pool;
  // A block that can't be pooled keeps its exact size, so that checkers see an overrun.
  const bool poolable = round_to_class(bytes) <= pool_limit(device);
  const size_t size = poolable ? round_to_class(bytes) : (size_t)gp_max((int64_t)bytes, 1);

  gp_lock();
  gp_buffer **list = poolable ? free_list(pool, size) : NULL;
  if (list != NULL && *list != NULL) {
    *buffer = pop(pool, list);
    count_in_use(pool, size);
    gp_unlock();
    return GP_OK;
  }
  const int64_t below_peak = (int64_t)(pool->peak_in_use - pool->in_use) - (int64_t)size;
  gp_unlock();

  // Blocks of other sizes make way, so that a pool never raises the peak by much.
  gp_pool_trim(device, (size_t)gp_max(below_peak, 0) + PEAK_SLACK);
  const gp_status status = allocate(device, size, buffer);
  if (status != GP_OK) {
    return status == GP_ERROR_MEMORY ? out_of_memory(device, bytes) : status;
  }
  gp_lock();
  count_in_use(pool, size);
  gp_unlock();
  return GP_OK;
}

void gp_pool_give(gp_buffer *buffer) {
  gp_pool *pool = &buffer->device->pool;
  const size_t size = buffer->memory.bytes;

  gp_lock();
  pool->in_use -= size;
  const bool keep =
      size == round_to_class(size) && pool->pooled + size <= pool_limit(buffer->device);
  if (keep) {
    gp_buffer **list = free_list(pool, size);
    buffer->next_pooled = *list;
    *list = buffer;
    pool->pooled += size;
  }
  gp_unlock();

  if (!keep) {
    destroy(buffer);
  }
}

void gp_pool_usage(gp_device *device, size_t *in_use, size_t *pooled) {
  gp_lock();
  *in_use = device->pool.in_use;
  *pooled = device->pool.pooled;
  gp_unlock();
}
