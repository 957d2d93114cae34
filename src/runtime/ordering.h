// Submits work so that it sees its buffers as it would if all streams were one.
#ifndef GP_RUNTIME_ORDERING_H
#define GP_RUNTIME_ORDERING_H

#include "runtime/buffer.h"
#include "runtime/stream.h"

// Runs a kernel on the device's current stream.
gp_status gp_run(gp_context *context, gp_device *device, const gp_launch *launch);

// Whether work can run on this thread and now, with no more bookkeeping. If so, it counts as begun.
bool gp_may_run_here(gp_context *context, const gp_device *device, const gp_access *accesses,
                     int count);

// Work that isn't a launch, such as a copy or a call of a vendor's library.
typedef struct gp_work {
  const char *name; // For profiles, as bytes_moved is.
  int64_t bytes_moved;
  const gp_access *accesses;
  int access_count;
  gp_queue_function *queue;
  const void *data; // For `queue`.
  size_t data_size; // If not 0, a copy of `data` can be queued again, on any stream of the device.
  bool suits_graph; // It only calls the back end, which can record that in a graph.
} gp_work;

// Calls `queue` once the device's current stream is set to wait for conflicting work.
gp_status gp_submit(gp_context *context, gp_device *device, const gp_work *work);

// Orders the embedding program's work on one of its streams as if it wrote the buffer now.
gp_status gp_note_outside_use(gp_stream *stream, gp_buffer *buffer);

// Blocks until the host could make this access.
gp_status gp_wait_on_host(gp_access access);

// For the pool. The first needs the runtime lock. The second leaves failures to be reported later.
bool gp_is_in_use(gp_buffer *buffer, const gp_stream *ignored);
void gp_wait_until_unused(gp_buffer *buffer);

#endif
