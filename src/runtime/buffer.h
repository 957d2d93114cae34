// Counted device memory that remembers which streams use it.
#ifndef GP_RUNTIME_BUFFER_H
#define GP_RUNTIME_BUFFER_H

#include "runtime/context.h"

enum { GP_MAX_BUFFER_USES = 4 };

typedef struct gp_loan gp_loan;

// A stream's last work on a buffer, as tickets.
typedef struct gp_buffer_use {
  gp_stream *stream;
  uint64_t last_access;
  uint64_t last_write;
} gp_buffer_use;

// What a higher layer keeps for as long as a buffer lives.
typedef struct gp_annex {
  void (*release)(struct gp_annex *annex);
} gp_annex;

struct gp_buffer {
  gp_memory memory;     // First, so that a gp_access leads back to its buffer.
  gp_device *device;    // Where its kernels run.
  gp_device *allocator; // The same, unless this is host memory that a GPU has pinned.
  bool has_advice;
  gp_loan *loan; // NULL unless the memory is the embedding program's.
  gp_annex *annex;
  gp_context *owner;
  uint64_t serial;   // Among the buffers that its owner has made, from 1.
  size_t used_bytes; // Those that were asked for.
  _Atomic int64_t references;
  // How many of those are a script's views. The script's first array isn't one, and once it has
  // gone, whoever is left may be keeping the memory's address.
  int64_t views;
  _Atomic bool has_lost_first_array;
  // Whether a search has found all its elements in order. A write forgets that, and so does a new
  // holder other than a script's view, which might write unseen.
  _Atomic bool is_known_sorted;
  // Uses outlive a free: whoever gets the block from the pool next waits for them.
  _Atomic int use_count;
  gp_buffer_use uses[GP_MAX_BUFFER_USES];
  gp_buffer *next_pooled;
};

// The contents are undefined.
gp_status gp_buffer_create(gp_context *context, gp_device *device, size_t bytes,
                           gp_buffer **buffer);
// Like that, in memory of a kind. `allocator` is the device itself, or for pinned memory the GPU
// that pins it. A host allocator has only ordinary memory, which serves for every kind.
gp_status gp_buffer_create_in(gp_context *context, gp_device *device, gp_device *allocator,
                              gp_memory_kind kind, size_t bytes, gp_buffer **buffer);
// A new buffer with a copy of host data.
gp_status gp_buffer_create_from(gp_context *context, gp_device *device, const void *data,
                                size_t bytes, gp_buffer **buffer);
gp_buffer *gp_buffer_retain(gp_buffer *buffer);
// Safe while streams still use the buffer, and with NULL.
void gp_buffer_release(gp_buffer *buffer);
// Takes the annex over, and releases the one before.
void gp_buffer_set_annex(gp_buffer *buffer, gp_annex *annex);

// Copies to the host, after the work that writes the buffer.
gp_status gp_buffer_read(gp_context *context, gp_buffer *buffer, size_t offset, void *data,
                         size_t bytes);
// Copies from the host, after the work that uses the buffer. `data` may be reused on return.
gp_status gp_buffer_write(gp_context *context, gp_buffer *buffer, size_t offset, const void *data,
                          size_t bytes);
// Copies between buffers on any devices. The ranges must not overlap.
gp_status gp_buffer_copy(gp_context *context, gp_buffer *to, size_t to_offset, gp_buffer *from,
                         size_t from_offset, size_t bytes);

// For managed memory. On the host it does nothing.
gp_status gp_buffer_advise(gp_buffer *buffer, gp_advice advice);

// Whether this is host memory whose address nobody keeps: no capture, export or operator.
static inline bool gp_buffer_is_private(const gp_context *context, const gp_buffer *buffer) {
  return buffer->owner == context && buffer->loan == NULL && gp_device_is_host(buffer->allocator) &&
         buffer->references == buffer->views + !buffer->has_lost_first_array;
}

// Whether it is also idle, and still has its first array.
static inline bool gp_buffer_can_move(const gp_context *context, const gp_buffer *buffer) {
  return gp_buffer_is_private(context, buffer) && context->capture == NULL &&
         buffer->use_count == 0 && !buffer->has_lost_first_array;
}

// Takes the place of copies between two such buffers, of one size.
void gp_buffers_exchange_memory(gp_context *context, gp_buffer *a, gp_buffer *b);

// The address for kernels on the buffer's device. NULL gives NULL.
static inline void *gp_buffer_data(const gp_buffer *buffer) {
  return buffer != NULL ? buffer->memory.data : NULL;
}

static inline void gp_forget_order(gp_buffer *buffer) {
  if (buffer->is_known_sorted) {
    buffer->is_known_sorted = false;
  }
}

static inline void gp_note_write(gp_context *context, gp_buffer *buffer) {
  gp_forget_order(buffer);
  if (buffer->serial < context->oldest_written) {
    context->oldest_written = buffer->serial;
  }
}

// Two buffers can share memory if one of them is lent.
static inline bool gp_buffers_may_alias(const gp_buffer *a, const gp_buffer *b) {
  if (a == b || (a->loan == NULL && b->loan == NULL)) {
    return a == b;
  }
  const uintptr_t a_start = (uintptr_t)a->memory.data, b_start = (uintptr_t)b->memory.data;
  return a_start < b_start + b->memory.bytes && b_start < a_start + a->memory.bytes;
}

static inline gp_access gp_reads(gp_buffer *buffer) {
  return (gp_access){(gp_memory *)buffer, false};
}

// Also for a buffer that is both read and written.
static inline gp_access gp_writes(gp_buffer *buffer) {
  return (gp_access){(gp_memory *)buffer, true};
}

#endif
