#include "runtime/device.h"

#include "runtime/lock.h"
#include "runtime/stream.h"

#include <stdio.h>
#include <string.h>

static gp_device devices[GP_MAX_DEVICES];
static _Atomic int device_count;

const gp_backend *gp_backend_named(const char *name) {
  for (const gp_backend *const *backend = gp_backends; *backend != NULL; backend++) {
    if (strcmp((*backend)->name, name) == 0) {
      return *backend;
    }
  }
  return NULL;
}

static gp_status open_device(const gp_backend *backend, int id, gp_device *device) {
  int count;
  GP_TRY(backend->count_devices(&count));
  if (id < 0 || id >= count) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s has %d device%s, numbered from 0", backend->name,
                   count, count == 1 ? "" : "s");
  }

  *device = (gp_device){.backend = backend, .id = id, .index = (int)(device - devices)};
  if (backend->is_host) {
    snprintf(device->label, sizeof device->label, "%s", backend->name);
  } else {
    snprintf(device->label, sizeof device->label, "%s:%d", backend->name, id);
  }
  GP_TRY(backend->open_device(id, &device->native, &device->info));
  const gp_status status = gp_stream_create_default(device);
  if (status != GP_OK) {
    backend->close_device(device->native);
  }
  return status;
}

static gp_status find_or_open(const gp_backend *backend, int id, gp_device **device) {
  for (int i = 0; i < device_count; i++) {
    if (devices[i].backend == backend && devices[i].id == id) {
      *device = &devices[i];
      return GP_OK;
    }
  }
  if (device_count == GP_MAX_DEVICES) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "at most %d devices can be open", GP_MAX_DEVICES);
  }
  GP_TRY(open_device(backend, id, &devices[device_count]));
  *device = &devices[device_count++];
  return GP_OK;
}

gp_status gp_device_get(const gp_backend *backend, int id, gp_device **device) {
  gp_lock();
  const gp_status status = find_or_open(backend, id, device);
  gp_unlock();
  return status;
}

int gp_devices_opened(void) {
  return device_count;
}

gp_status gp_device_synchronize(gp_device *device) {
  gp_lock();
  gp_stream *newest = device->streams;
  gp_unlock();
  for (gp_stream *stream = newest; stream != NULL; stream = stream->next) {
    GP_TRY(gp_stream_synchronize(stream));
  }
  return GP_OK;
}
