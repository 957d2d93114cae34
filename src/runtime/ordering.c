#include "runtime/ordering.h"

#include "runtime/lock.h"
#include "runtime/stream.h"

static gp_buffer *buffer_of(gp_access access) {
  return (gp_buffer *)access.memory;
}

static bool has_uses(gp_access access) {
  return access.memory != NULL && buffer_of(access)->use_count > 0;
}

// Whether unfinished work has to come before the access. Reads don't conflict with each other.
static bool conflicts(const gp_buffer_use *use, bool writes) {
  return (writes ? use->last_access : use->last_write) > use->stream->completed;
}

static void forget_finished_uses(gp_buffer *buffer) {
  int kept = 0;
  for (int i = 0; i < buffer->use_count; i++) {
    if (conflicts(&buffer->uses[i], true)) {
      buffer->uses[kept++] = buffer->uses[i];
    }
  }
  buffer->use_count = kept;
}

// Blocks until conflicting work has finished, but for that on `spared_device`.
static gp_status block_on_conflicts(gp_access access, const gp_device *spared_device) {
  gp_buffer *buffer = buffer_of(access);
  gp_stream *busy[GP_MAX_BUFFER_USES];
  int busy_count = 0;

  gp_lock();
  forget_finished_uses(buffer);
  for (int i = 0; i < buffer->use_count; i++) {
    const gp_buffer_use *use = &buffer->uses[i];
    if (use->stream->device != spared_device && conflicts(use, access.writes)) {
      busy[busy_count++] = use->stream;
    }
  }
  gp_unlock();

  for (int i = 0; i < busy_count; i++) {
    GP_TRY(gp_stream_synchronize(busy[i]));
  }
  return GP_OK;
}

gp_status gp_wait_on_host(gp_access access) {
  return has_uses(access) ? block_on_conflicts(access, NULL) : GP_OK;
}

// Makes later work on `stream` wait for all that `earlier` holds now.
static gp_status follow(gp_stream *stream, gp_stream *earlier) {
  if (earlier->device != stream->device) {
    return gp_stream_synchronize(earlier);
  }
  const gp_backend *backend = stream->device->backend;
  GP_TRY(backend->record_event(earlier->fence, earlier->native));
  return backend->wait_event(stream->native, earlier->fence);
}

static gp_buffer_use *use_by(gp_buffer *buffer, const gp_stream *stream) {
  for (int i = 0; i < buffer->use_count; i++) {
    if (buffer->uses[i].stream == stream) {
      return &buffer->uses[i];
    }
  }
  return NULL;
}

// A read that finds no room for its use is ordered like a write, which replaces all the others.
static bool is_exclusive(gp_access access, const gp_stream *stream) {
  gp_buffer *buffer = buffer_of(access);
  return access.writes ||
         (buffer->use_count == GP_MAX_BUFFER_USES && use_by(buffer, stream) == NULL);
}

static gp_status follow_conflicts(gp_stream *stream, gp_access access) {
  const gp_buffer *buffer = buffer_of(access);
  const bool exclusive = is_exclusive(access, stream);
  for (int i = 0; i < buffer->use_count; i++) {
    const gp_buffer_use *use = &buffer->uses[i];
    if (use->stream != stream && conflicts(use, exclusive)) {
      GP_TRY(follow(stream, use->stream));
    }
  }
  return GP_OK;
}

static void record_use(gp_stream *stream, uint64_t ticket, gp_access access) {
  gp_buffer *buffer = buffer_of(access);
  if (is_exclusive(access, stream)) {
    buffer->uses[0] = (gp_buffer_use){stream, ticket, ticket};
    buffer->use_count = 1;
    return;
  }
  gp_buffer_use *use = use_by(buffer, stream);
  if (use != NULL) {
    use->last_access = ticket;
  } else {
    buffer->uses[buffer->use_count] = (gp_buffer_use){stream, ticket, 0};
    buffer->use_count++;
  }
}

static gp_status queue_in_order(gp_stream *stream, const gp_access *accesses, int access_count,
                                gp_status (*queue)(gp_stream *, const void *), const void *work) {
  for (int i = 0; i < access_count; i++) {
    if (accesses[i].memory != NULL) {
      GP_TRY(follow_conflicts(stream, accesses[i]));
    }
  }
  GP_TRY(queue(stream, work));
  const uint64_t ticket = ++stream->submitted;
  for (int i = 0; i < access_count; i++) {
    if (accesses[i].memory != NULL) {
      record_use(stream, ticket, accesses[i]);
    }
  }
  return GP_OK;
}

gp_status gp_submit(gp_stream *stream, const gp_access *accesses, int access_count,
                    gp_status (*queue)(gp_stream *stream, const void *work), const void *work) {
  // Waits that block the host come first, outside the lock.
  const gp_device *spared_device = stream->runs_inline ? NULL : stream->device;
  for (int i = 0; i < access_count; i++) {
    if (has_uses(accesses[i])) {
      GP_TRY(block_on_conflicts(accesses[i], spared_device));
    }
  }
  if (stream->runs_inline) {
    return queue(stream, work);
  }
  gp_lock();
  const gp_status status = queue_in_order(stream, accesses, access_count, queue, work);
  gp_unlock();
  return status;
}

static gp_status queue_launch(gp_stream *stream, const void *launch) {
  return stream->device->backend->launch(stream->native, launch);
}

gp_status gp_run(gp_context *context, gp_device *device, const gp_launch *launch) {
  return gp_submit(gp_current_stream(context, device), launch->accesses, launch->access_count,
                   queue_launch, launch);
}
