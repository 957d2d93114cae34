#include "runtime/stream.h"

#include "runtime/alloc.h"
#include "runtime/lock.h"

#include <stdlib.h>

struct gp_event {
  gp_stream *stream;
  uint64_t ticket; // The stream's last one when the event was recorded.
  void *native;
};

static gp_status open_natives(gp_stream *stream, bool is_default) {
  const gp_device *device = stream->device;
  GP_TRY(device->backend->create_stream(device->native, is_default, &stream->native));
  const gp_status status = device->backend->create_event(device->native, false, &stream->fence);
  if (status != GP_OK) {
    device->backend->destroy_stream(stream->native);
  }
  return status;
}

static gp_status create_stream(gp_device *device, bool is_default, gp_stream **result) {
  gp_stream *stream;
  GP_TRY(GP_ALLOC(stream, 1));
  stream->device = device;
  stream->runs_inline = is_default && gp_device_is_host(device);
  const gp_status status = open_natives(stream, is_default);
  if (status != GP_OK) {
    free(stream);
    return status;
  }
  stream->next = device->streams;
  device->streams = stream;
  *result = stream;
  return GP_OK;
}

gp_status gp_stream_create_default(gp_device *device) {
  return create_stream(device, true, &device->default_stream);
}

static gp_status reuse_or_create(gp_device *device, gp_stream **result) {
  for (gp_stream *stream = device->streams; stream != NULL; stream = stream->next) {
    if (stream->is_spare) {
      stream->is_spare = false;
      *result = stream;
      return GP_OK;
    }
  }
  return create_stream(device, false, result);
}

gp_status gp_stream_acquire(gp_device *device, gp_stream **stream) {
  gp_lock();
  const gp_status status = reuse_or_create(device, stream);
  gp_unlock();
  return status;
}

void gp_stream_release(gp_stream *stream) {
  gp_lock();
  stream->is_spare = stream != stream->device->default_stream;
  gp_unlock();
}

static void note_completed(gp_stream *stream, uint64_t ticket) {
  uint64_t known = stream->completed;
  while (known < ticket && !atomic_compare_exchange_weak(&stream->completed, &known, ticket)) {
  }
}

gp_status gp_stream_synchronize(gp_stream *stream) {
  const uint64_t ticket = stream->submitted;
  GP_TRY(stream->device->backend->synchronize_stream(stream->native));
  note_completed(stream, ticket);
  return GP_OK;
}

gp_status gp_stream_ready(gp_stream *stream, bool *ready) {
  const uint64_t ticket = stream->submitted;
  GP_TRY(stream->device->backend->query_stream(stream->native, ready));
  if (*ready) {
    note_completed(stream, ticket);
  }
  return GP_OK;
}

gp_status gp_stream_wait(gp_stream *stream, gp_event *event) {
  if (stream->runs_inline || stream->device != event->stream->device) {
    return gp_event_synchronize(event);
  }
  return stream->device->backend->wait_event(stream->native, event->native);
}

gp_status gp_event_record(gp_stream *stream, gp_event **result) {
  const gp_device *device = stream->device;
  gp_event *event;
  GP_TRY(GP_ALLOC(event, 1));
  event->stream = stream;
  event->ticket = stream->submitted;

  gp_status status = device->backend->create_event(device->native, true, &event->native);
  if (status != GP_OK) {
    free(event);
    return status;
  }
  status = device->backend->record_event(event->native, stream->native);
  if (status != GP_OK) {
    gp_event_destroy(event);
    return status;
  }
  *result = event;
  return GP_OK;
}

void gp_event_destroy(gp_event *event) {
  gp_event_device(event)->backend->destroy_event(event->native);
  free(event);
}

gp_device *gp_event_device(const gp_event *event) {
  return event->stream->device;
}

gp_status gp_event_synchronize(gp_event *event) {
  GP_TRY(gp_event_device(event)->backend->synchronize_event(event->native));
  note_completed(event->stream, event->ticket);
  return GP_OK;
}

gp_status gp_event_ready(gp_event *event, bool *ready) {
  return gp_event_device(event)->backend->query_event(event->native, ready);
}

gp_status gp_event_seconds(gp_event *earlier, gp_event *later, double *seconds) {
  const gp_device *device = gp_event_device(later);
  if (gp_event_device(earlier) != device) {
    return gp_fail(GP_ERROR_ARGUMENT, "can't time between events on %s and on %s",
                   gp_event_device(earlier)->label, device->label);
  }
  GP_TRY(gp_event_synchronize(earlier));
  GP_TRY(gp_event_synchronize(later));
  return device->backend->event_seconds(earlier->native, later->native, seconds);
}
