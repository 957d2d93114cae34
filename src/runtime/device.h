// The registry of devices. They are shared by every Lua state, and their records never move. A
// device is open while anything holds it: a context, a stream or an event.
#ifndef GP_RUNTIME_DEVICE_H
#define GP_RUNTIME_DEVICE_H

#include "backends/backend.h"
#include "runtime/pool.h"

enum { GP_MAX_DEVICES = 64 };

typedef struct gp_stream gp_stream;
typedef struct gp_attachment gp_attachment;

typedef struct gp_device {
  const gp_backend *backend;
  int id;         // Among the back end's devices.
  int index;      // In the registry, for per-device tables.
  char label[24]; // As users write it: "omp", "cuda:0".
  void *native;   // NULL while it is closed.
  int holders;
  gp_device_info info;
  gp_stream *default_stream;
  gp_stream *streams; // All that were ever made, the default one included.
  gp_attachment *attachments;
  gp_pool pools[GP_MEMORY_KINDS];
} gp_device;

// NULL if there is no such back end.
const gp_backend *gp_backend_named(const char *name);

// Opens the device if need be. Fails with the reason why it can't be used.
gp_status gp_device_get(const gp_backend *backend, int id, gp_device **device);

// Every device's index is below this.
int gp_devices_opened(void);
gp_device *gp_device_at(int index);

// Opens the device again if it was closed.
gp_status gp_device_hold(gp_device *device);
// The last holder waits for the device's work and closes it.
void gp_device_drop(gp_device *device);

// Waits for all of the device's streams, and reports the first failure.
gp_status gp_device_synchronize(gp_device *device);
// Waits like that, and leaves failures to be reported later.
void gp_device_drain(gp_device *device);

// Something that lives as long as a device is open, such as a vendor library's handle.
typedef struct gp_attachment_type {
  gp_status (*create)(gp_device *device, void **data);
  void (*destroy)(gp_device *device, void *data); // Once no work is left.
} gp_attachment_type;

// The device's attachment of that type, made on first use.
gp_status gp_device_attachment(gp_device *device, const gp_attachment_type *type, void **data);

static inline bool gp_device_is_host(const gp_device *device) {
  return device->backend->is_host;
}

#endif
