// Memory that is NaN when fresh and fenced on both sides, and copies that run late.
#include "standin.h"

#include "backends/debug/fenced.h"
#include "inspect.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct standin_allocation {
  standin_object object;
  gp_memory_kind kind;
  gp_memory memory; // Never protected, since a driver isn't told which memory a kernel uses.
};

typedef struct copy_work {
  gp_deferred work;
  void *to;
  const void *from;
  size_t bytes;
  standin_allocation *held[2];
  int device;
} copy_work;

static void *allocations; // A search tree of gp_memory.

static int by_range(const void *a, const void *b) {
  const gp_memory *left = a, *right = b;
  const uintptr_t left_start = (uintptr_t)left->data, right_start = (uintptr_t)right->data;
  if (left_start < right_start) {
    return right_start - left_start >= left->bytes ? -1 : 0;
  }
  return left_start - right_start >= right->bytes ? 1 : 0;
}

static standin_allocation *allocation_at(const void *address) {
  const gp_memory key = {.data = (void *)address, .bytes = 1};
  char *const *found = tfind(&key, &allocations, by_range);
  return found == NULL
             ? NULL
             : standin_find(STANDIN_ALLOCATION, *found - offsetof(standin_allocation, memory));
}

static void check_range(const standin_allocation *allocation, const void *start, size_t bytes) {
  const size_t offset = (size_t)((const char *)start - (const char *)allocation->memory.data);
  STANDIN_REQUIRE(bytes <= allocation->memory.bytes - offset,
                  "%zu bytes at offset %zu overrun an allocation of %zu", bytes, offset,
                  allocation->memory.bytes);
}

static standin_device *current_device(void) {
  return &standin.devices[standin_this_vendor.current_device()];
}

int standin_get_memory_info(size_t *free_bytes, size_t *total_bytes) {
  *free_bytes = STANDIN_MEMORY - current_device()->occupied;
  *total_bytes = STANDIN_MEMORY;
  return 0;
}

int standin_allocate(void **data, size_t bytes, gp_memory_kind kind) {
  STANDIN_REQUIRE(bytes > 0, "the size must not be 0");
  const size_t device_bytes = kind == GP_MEMORY_DEVICE ? bytes : 0;
  gp_memory memory = {.bytes = bytes, .kind = GP_MEMORY_PINNED};
  if (bytes > STANDIN_MEMORY || device_bytes > STANDIN_MEMORY - current_device()->occupied ||
      gp_fenced_allocate(&memory) != GP_OK) {
    return STANDIN_OUT_OF_MEMORY;
  }
  standin_allocation *allocation = standin_create(STANDIN_ALLOCATION, sizeof *allocation);
  allocation->kind = kind;
  allocation->memory = memory;
  STANDIN_REQUIRE(tsearch(&allocation->memory, &allocations, by_range), "out of host memory");
  current_device()->occupied += device_bytes;
  *data = memory.data;
  return 0;
}

int standin_free(void *data, bool is_pinned) {
  standin_allocation *allocation = allocation_at(data);
  STANDIN_REQUIRE(allocation != NULL && allocation->memory.data == data,
                  "%p starts no live allocation", data);
  STANDIN_REQUIRE(is_pinned == (allocation->kind == GP_MEMORY_PINNED),
                  "this kind of memory is freed by another function");
  if (allocation->kind == GP_MEMORY_DEVICE) {
    standin.devices[allocation->object.device].occupied -= allocation->memory.bytes;
  }
  tdelete(&allocation->memory, &allocations, by_range);
  gp_fenced_release(&allocation->memory);
  standin_destroy(allocation);
  return 0;
}

int standin_advise(const void *data, size_t bytes, int advice, int device) {
  const standin_allocation *allocation = allocation_at(data);
  STANDIN_REQUIRE(allocation != NULL && allocation->kind == GP_MEMORY_MANAGED,
                  "advice is for managed memory");
  check_range(allocation, data, bytes);
  if (device != STANDIN_HOST) {
    standin_check_device(device);
  }
  return standin_log("advice %d for device %d\n", advice, device);
}

int standin_enable_peer(int peer, unsigned flags) {
  STANDIN_REQUIRE(flags == 0, "the flags must be 0");
  STANDIN_REQUIRE(standin_check_device(peer) != standin_this_vendor.current_device(),
                  "a device isn't its own peer");
  if (current_device()->reaches_peer) {
    return STANDIN_PEER_ALREADY_ENABLED;
  }
  current_device()->reaches_peer = true;
  return standin_log("access to peer %d\n", peer);
}

standin_report standin_inspect(const void *address) {
  const standin_allocation *allocation = allocation_at(address);
  const bool is_on_device = allocation != NULL && allocation->kind == GP_MEMORY_DEVICE;
  return (standin_report){.owner = is_on_device ? allocation->object.device : -1,
                          .pending = allocation != NULL ? allocation->object.pending : 0,
                          .current = standin_this_vendor.current_device(),
                          .contexts =
                              standin.devices[0].references + standin.devices[1].references};
}

standin_allocation *standin_hold(const void *address) {
  standin_allocation *allocation = allocation_at(address);
  if (allocation != NULL) {
    allocation->object.pending++;
  }
  return allocation;
}

// Stricter than a card with access to its peer, since not every pair of cards has that.
bool standin_is_reachable(const standin_allocation *allocation, int device) {
  return allocation->kind != GP_MEMORY_DEVICE || allocation->object.device == device;
}

bool standin_let_go(standin_allocation *allocation) {
  allocation->object.pending--;
  gp_fenced_open(&allocation->memory, true);
  return gp_fenced_close(&allocation->memory);
}

static gp_status run_copy(gp_deferred *work) {
  const copy_work *copy = (copy_work *)work;
  if (standin.devices[copy->device].fault == 0) {
    memcpy(copy->to, copy->from, copy->bytes);
  }
  for (int side = 0; side < 2; side++) {
    if (copy->held[side] != NULL) {
      standin_let_go(copy->held[side]);
    }
  }
  return GP_OK;
}

// Even pageable memory is read and written late, since CUDA only says that it might not be.
int standin_copy(void *to, const void *from, size_t bytes, void *stream) {
  if (*standin_capture_of(stream) != NULL) {
    STANDIN_REQUIRE(allocation_at(to) != NULL && allocation_at(from) != NULL,
                    "a graph would read or write pageable memory at each launch");
    return standin_capture(stream, &(standin_node){.to = to, .from = from, .bytes = bytes});
  }
  copy_work *copy = calloc(1, sizeof *copy);
  STANDIN_REQUIRE(copy != NULL, "out of host memory");
  *copy = (copy_work){{.run = run_copy},
                      to,
                      from,
                      bytes,
                      {standin_hold(to), standin_hold(from)},
                      standin_this_vendor.current_device()};
  STANDIN_REQUIRE(copy->held[0] != NULL || copy->held[1] != NULL, "neither side is the driver's");
  standin.counts.copies_to_host += copy->held[0] == NULL || copy->held[0]->kind == GP_MEMORY_PINNED;
  if (copy->held[0] != NULL && copy->held[1] != NULL) {
    standin.counts.copies_on_device++;
    standin.counts.global_bytes += 2 * (int64_t)bytes;
  }
  for (int side = 0; side < 2; side++) {
    if (copy->held[side] != NULL) {
      check_range(copy->held[side], side == 0 ? to : from, bytes);
    }
  }
  standin_push(stream, &copy->work);
  return 0;
}
