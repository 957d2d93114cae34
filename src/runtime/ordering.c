#include "runtime/ordering.h"

#include "platform/lock.h"
#include "platform/parallel.h"
#include "runtime/capture.h"
#include "runtime/loan.h"
#include "runtime/profile.h"

static gp_buffer *buffer_of(gp_access access) {
  return (gp_buffer *)access.memory;
}

static bool needs_checking(gp_access access) {
  return access.memory != NULL &&
         (buffer_of(access)->use_count > 0 || access.memory->kind == GP_MEMORY_PINNED ||
          buffer_of(access)->loan != NULL);
}

// A forked child lacks the pages that its parent's GPU pinned. Such a GPU fails every call there.
static gp_status check_mapped(const gp_buffer *buffer) {
  if (buffer->memory.kind == GP_MEMORY_PINNED && gp_is_forked_child()) {
    size_t bytes;
    return buffer->allocator->backend->free_memory(buffer->allocator->native, &bytes);
  }
  return GP_OK;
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

bool gp_is_in_use(gp_buffer *buffer, const gp_stream *ignored) {
  if (buffer->use_count > 0) {
    forget_finished_uses(buffer);
  }
  return buffer->use_count > (buffer->uses[0].stream == ignored ? 1 : 0);
}

// Lists the streams with conflicting work, but for those of `spared_device`. It holds their
// devices, which may be another Lua state's.
static int hold_busy_streams(gp_access access, const gp_device *spared_device, gp_stream **busy) {
  gp_buffer *buffer = buffer_of(access);
  int count = 0;
  gp_lock();
  forget_finished_uses(buffer);
  for (int i = 0; i < buffer->use_count; i++) {
    const gp_buffer_use *use = &buffer->uses[i];
    if (use->stream->device != spared_device && conflicts(use, access.writes)) {
      gp_device_hold(use->stream->device); // It has work, so it is open.
      busy[count++] = use->stream;
    }
  }
  gp_unlock();
  return count;
}

static gp_status block_on_conflicts(gp_access access, const gp_device *spared_device) {
  GP_TRY(check_mapped(buffer_of(access)));
  if (buffer_of(access)->loan != NULL) {
    GP_TRY(gp_loan_check(buffer_of(access)->loan, access.writes));
  }
  if (buffer_of(access)->use_count == 0) {
    return GP_OK;
  }
  gp_stream *busy[GP_MAX_BUFFER_USES];
  const int count = hold_busy_streams(access, spared_device, busy);
  gp_status status = GP_OK;
  for (int i = 0; i < count; i++) {
    status = status == GP_OK ? gp_stream_synchronize(busy[i]) : status;
    gp_device_drop(busy[i]->device);
  }
  return status;
}

gp_status gp_wait_on_host(gp_access access) {
  return needs_checking(access) ? block_on_conflicts(access, NULL) : GP_OK;
}

void gp_wait_until_unused(gp_buffer *buffer) {
  gp_stream *busy[GP_MAX_BUFFER_USES];
  const int count = hold_busy_streams(gp_writes(buffer), NULL, busy);
  for (int i = 0; i < count; i++) {
    gp_stream_drain(busy[i]);
    gp_device_drop(busy[i]->device);
  }
}

// Makes later work on `stream` wait for all that `earlier` holds now.
static gp_status follow(gp_stream *stream, gp_stream *earlier) {
  if (earlier->device != stream->device) {
    return gp_stream_synchronize(earlier);
  }
  const gp_backend *backend = stream->device->backend;
  GP_TRY(gp_stream_check(earlier));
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

static gp_status queue(const gp_context *context, gp_stream *stream, const gp_work *work) {
  if (context->profile != NULL) {
    return gp_profile_time(context->profile, work->name, work->bytes_moved, stream, work->queue,
                           work->data);
  }
  return work->queue(stream, work->data);
}

static gp_status queue_in_order(const gp_context *context, gp_stream *stream, const gp_work *work) {
  for (int i = 0; i < work->access_count; i++) {
    if (work->accesses[i].memory != NULL) {
      GP_TRY(follow_conflicts(stream, work->accesses[i]));
    }
  }
  // Work that fails may have been queued in part, so its uses count all the same.
  const gp_status status = queue(context, stream, work);
  const uint64_t ticket = ++stream->submitted;
  for (int i = 0; i < work->access_count; i++) {
    if (work->accesses[i].memory != NULL) {
      record_use(stream, ticket, work->accesses[i]);
    }
  }
  return status;
}

static void note_writes(gp_context *context, const gp_access *accesses, int count) {
  for (int i = 0; i < count; i++) {
    if (accesses[i].writes && accesses[i].memory != NULL) {
      gp_note_write(context, buffer_of(accesses[i]));
    }
  }
}

gp_status gp_submit(gp_context *context, gp_device *device, const gp_work *work) {
  if (context->capture != NULL) {
    return gp_capture_work(context, device, work);
  }
  gp_stream *stream = gp_current_stream(context, device);
  note_writes(context, work->accesses, work->access_count);
  // Waits that block the host come first, outside the lock.
  const gp_device *spared_device = stream->runs_inline ? NULL : device;
  for (int i = 0; i < work->access_count; i++) {
    if (needs_checking(work->accesses[i])) {
      GP_TRY(block_on_conflicts(work->accesses[i], spared_device));
    }
  }
  if (stream->runs_inline) {
    return queue(context, stream, work);
  }
  gp_lock();
  const gp_status status = queue_in_order(context, stream, work);
  gp_unlock();
  return status;
}

static gp_status queue_nothing(gp_stream *stream, const void *work) {
  (void)stream, (void)work;
  return GP_OK;
}

gp_status gp_note_outside_use(gp_stream *stream, gp_buffer *buffer) {
  static const gp_context unprofiled;
  const gp_access access = gp_writes(buffer);
  const gp_work work = {.accesses = &access, .access_count = 1, .queue = queue_nothing};
  gp_lock();
  const gp_status status = queue_in_order(&unprofiled, stream, &work);
  gp_unlock();
  return status;
}

static gp_status queue_launch(gp_stream *stream, const void *launch) {
  return stream->device->backend->launch(stream->native, launch);
}

bool gp_may_run_here(gp_context *context, const gp_device *device, const gp_access *accesses,
                     int count) {
  bool may = gp_current_stream(context, device)->runs_inline && context->profile == NULL &&
             context->capture == NULL;
  for (int i = 0; i < count; i++) {
    may &= !needs_checking(accesses[i]);
  }
  if (may) {
    note_writes(context, accesses, count);
  }
  return may;
}

gp_status gp_run(gp_context *context, gp_device *device, const gp_launch *launch) {
  if (context->capture != NULL) {
    return gp_capture_launch(context, device, launch);
  }
  if (gp_may_run_here(context, device, launch->accesses, launch->access_count)) {
    return queue_launch(device->default_stream, launch);
  }
  if (device->backend->prepare != NULL) {
    GP_TRY(device->backend->prepare(device->native, launch->kernel));
  }
  return gp_submit(context, device,
                   &(gp_work){launch->kernel->name, launch->bytes_moved, launch->accesses,
                              launch->access_count, queue_launch, launch, 0, true});
}
