#include "runtime/buffer.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "runtime/capture.h"
#include "runtime/loan.h"
#include "runtime/ordering.h"
#include "runtime/profile.h"
#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

enum {
  STAGING_BYTES = 1 << 24,
  OVERHEAD = 768, // About what an array costs beside its elements: records, padding and userdata.
};

static int64_t footprint(const gp_buffer *buffer) {
  return (int64_t)buffer->memory.bytes + OVERHEAD;
}

gp_status gp_buffer_create_in(gp_context *context, gp_device *device, gp_device *allocator,
                              gp_memory_kind kind, size_t bytes, gp_buffer **result) {
  GP_TRY(gp_context_hold(context, device));
  GP_TRY(gp_context_hold(context, allocator));
  if (gp_device_is_host(allocator)) {
    kind = GP_MEMORY_DEVICE;
  } else if (kind == GP_MEMORY_MANAGED && !allocator->info.managed_memory) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s has no managed memory", allocator->label);
  }
  gp_buffer *buffer;
  GP_TRY(gp_pool_take(allocator, kind, bytes, gp_current_stream(context, allocator), &buffer));
  buffer->device = device;
  buffer->used_bytes = bytes;
  atomic_store_explicit(&buffer->references, 1, memory_order_relaxed); // It is nobody else's yet.
  buffer->views = 0;
  atomic_store_explicit(&buffer->has_lost_first_array, false, memory_order_relaxed);
  gp_forget_order(buffer);
  buffer->owner = context;
  buffer->serial = ++context->buffers_made;
  context->references++;
  context->held_bytes[device->index] += footprint(buffer);
  *result = buffer;
  return GP_OK;
}

gp_status gp_buffer_create(gp_context *context, gp_device *device, size_t bytes,
                           gp_buffer **buffer) {
  const bool managed = context->prefers_managed[device->index];
  return gp_buffer_create_in(context, device, device,
                             managed ? GP_MEMORY_MANAGED : GP_MEMORY_DEVICE, bytes, buffer);
}

gp_status gp_buffer_create_from(gp_context *context, gp_device *device, const void *data,
                                size_t bytes, gp_buffer **result) {
  gp_buffer *buffer;
  GP_TRY(gp_buffer_create(context, device, bytes, &buffer));
  const gp_status status = gp_buffer_write(context, buffer, 0, data, bytes);
  if (status != GP_OK) {
    gp_buffer_release(buffer);
    return status;
  }
  *result = buffer;
  return GP_OK;
}

gp_buffer *gp_buffer_retain(gp_buffer *buffer) {
  gp_forget_order(buffer);
  buffer->references++;
  return buffer;
}

void gp_buffer_set_annex(gp_buffer *buffer, gp_annex *annex) {
  if (buffer->annex != NULL) {
    buffer->annex->release(buffer->annex);
  }
  buffer->annex = annex;
}

void gp_buffer_release(gp_buffer *buffer) {
  if (buffer == NULL || --buffer->references > 0) {
    return;
  }
  gp_buffer_set_annex(buffer, NULL);
  if (buffer->loan != NULL) {
    gp_loan_destroy(buffer);
    return;
  }
  gp_context *owner = buffer->owner;
  owner->held_bytes[buffer->device->index] -= footprint(buffer);
  gp_pool_give(buffer);
  gp_context_release(owner); // Last, since it may close the device.
}

void gp_buffers_exchange_memory(gp_context *context, gp_buffer *a, gp_buffer *b) {
  const gp_memory first = a->memory;
  a->memory = b->memory;
  b->memory = first;
  gp_note_write(context, a);
  gp_note_write(context, b);
}

gp_status gp_buffer_advise(gp_buffer *buffer, gp_advice advice) {
  if (gp_device_is_host(buffer->device)) {
    return GP_OK;
  }
  if (buffer->memory.kind != GP_MEMORY_MANAGED) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "advice is for managed memory; make the array with {memory = \"managed\"}");
  }
  buffer->has_advice = true;
  return buffer->device->backend->advise(&buffer->memory, advice);
}

static gp_status queue_upload(gp_stream *stream, const void *work) {
  const gp_transfer *upload = work;
  return stream->device->backend->upload(stream->native, upload->to, upload->host_source,
                                         upload->bytes);
}

static gp_status run_download(gp_stream *stream, const void *work) {
  const gp_transfer *download = work;
  return stream->device->backend->download(stream->native, download->host_target, download->from,
                                           download->bytes);
}

gp_status gp_queue_copy(gp_stream *stream, const void *work) {
  const gp_transfer *copy = work;
  return stream->device->backend->copy(stream->native, copy->to, copy->from, copy->bytes);
}

gp_status gp_buffer_read(gp_context *context, gp_buffer *buffer, size_t offset, void *data,
                         size_t bytes) {
  if (bytes == 0) {
    return GP_OK;
  }
  GP_TRY(gp_check_host_may_read(context));
  GP_TRY(gp_wait_on_host(gp_reads(buffer)));
  const gp_span from = {&buffer->memory, offset};
  if (gp_device_is_host(buffer->device)) {
    memcpy(data, gp_span_data(from), bytes);
    return GP_OK;
  }
  // This waits, so unlike gp_submit it takes no lock and leaves no use.
  gp_stream *stream = gp_current_stream(context, buffer->device);
  const gp_transfer download = {.from = from, .host_target = data, .bytes = bytes};
  if (context->profile != NULL) {
    return gp_profile_time(context->profile, "download", (int64_t)bytes, stream, run_download,
                           &download);
  }
  return run_download(stream, &download);
}

gp_status gp_buffer_write(gp_context *context, gp_buffer *buffer, size_t offset, const void *data,
                          size_t bytes) {
  if (bytes == 0) {
    return GP_OK;
  }
  if (context->capture != NULL) {
    return gp_capture_upload(context, buffer, offset, data, bytes);
  }
  const gp_transfer upload = {.to = {&buffer->memory, offset}, .host_source = data, .bytes = bytes};
  const gp_access access = gp_writes(buffer);
  if (gp_device_is_host(buffer->device)) {
    GP_TRY(gp_wait_on_host(access));
    gp_note_write(context, buffer);
    memcpy(gp_span_data(upload.to), data, bytes);
    return GP_OK;
  }
  return gp_submit(
      context, buffer->device,
      &(gp_work){"upload", (int64_t)bytes, &access, 1, queue_upload, &upload, 0, false});
}

static gp_status copy_through_host(gp_context *context, gp_buffer *to, size_t to_offset,
                                   gp_buffer *from, size_t from_offset, size_t bytes) {
  char *staging;
  GP_TRY(GP_ALLOC(staging, gp_min((int64_t)bytes, STAGING_BYTES)));
  gp_status status = GP_OK;
  for (size_t done = 0; done < bytes && status == GP_OK; done += STAGING_BYTES) {
    const size_t piece = (size_t)gp_min((int64_t)(bytes - done), STAGING_BYTES);
    status = gp_buffer_read(context, from, from_offset + done, staging, piece);
    if (status == GP_OK) {
      status = gp_buffer_write(context, to, to_offset + done, staging, piece);
    }
  }
  free(staging);
  return status;
}

// The device that can queue a copy between the buffers, or NULL if the host has to take part.
static gp_device *copier(const gp_buffer *to, const gp_buffer *from) {
  const bool to_host = gp_device_is_host(to->device);
  if (to_host && gp_device_is_host(from->device)) {
    return to->device;
  }
  if (to->allocator->backend != from->allocator->backend) {
    return NULL;
  }
  return to_host ? from->device : to->device;
}

gp_status gp_buffer_copy(gp_context *context, gp_buffer *to, size_t to_offset, gp_buffer *from,
                         size_t from_offset, size_t bytes) {
  if (bytes == 0) {
    return GP_OK;
  }
  const gp_transfer copy = {
      .to = {&to->memory, to_offset}, .from = {&from->memory, from_offset}, .bytes = bytes};
  gp_device *device = copier(to, from);
  if (device != NULL) {
    const gp_access accesses[] = {gp_writes(to), gp_reads(from)};
    const int64_t moved = (to->device == from->device ? 2 : 1) * (int64_t)bytes;
    return gp_submit(
        context, device,
        &(gp_work){"copy", moved, accesses, 2, gp_queue_copy, &copy, sizeof copy, true});
  }
  GP_TRY(gp_check_host_may_read(context));
  if (gp_device_is_host(from->device)) {
    GP_TRY(gp_wait_on_host(gp_reads(from)));
    return gp_buffer_write(context, to, to_offset, gp_span_data(copy.from), bytes);
  }
  if (gp_device_is_host(to->device)) {
    GP_TRY(gp_wait_on_host(gp_writes(to)));
    gp_note_write(context, to);
    return gp_buffer_read(context, from, from_offset, gp_span_data(copy.to), bytes);
  }
  return copy_through_host(context, to, to_offset, from, from_offset, bytes);
}
