// The registry of open devices. They are shared by every Lua state, and their records never move.
#ifndef GP_RUNTIME_DEVICE_H
#define GP_RUNTIME_DEVICE_H

#include "backends/backend.h"
#include "runtime/pool.h"

enum { GP_MAX_DEVICES = 64 };

typedef struct gp_stream gp_stream;

typedef struct gp_device {
  const gp_backend *backend;
  int id;         // Among the back end's devices.
  int index;      // Among all open devices, for per-device tables.
  char label[24]; // As users write it: "omp", "cuda:0".
  void *native;
  gp_device_info info;
  gp_stream *default_stream;
  gp_stream *streams; // All that were ever made, the default one included.
  gp_pool pool;
} gp_device;

// NULL if there is no such back end.
const gp_backend *gp_backend_named(const char *name);

// Opens the device on first use. Fails with the reason why it can't be used.
gp_status gp_device_get(const gp_backend *backend, int id, gp_device **device);

// Every device's index is below this.
int gp_devices_opened(void);

// Waits for all of the device's streams.
gp_status gp_device_synchronize(gp_device *device);

static inline bool gp_device_is_host(const gp_device *device) {
  return device->backend->is_host;
}

#endif
