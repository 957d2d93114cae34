// What one user of the runtime (a Lua state) has chosen, and the devices and memory that it holds.
#ifndef GP_RUNTIME_CONTEXT_H
#define GP_RUNTIME_CONTEXT_H

#include "runtime/device.h"

#include <stdatomic.h>

// The current stream of each device, by the device's index. NULL stands for the default stream.
typedef struct gp_stream_choice {
  gp_stream *by_device[GP_MAX_DEVICES];
} gp_stream_choice;

// The tables are by the device's index.
typedef struct gp_context {
  struct gp_capture *capture;      // NULL unless work is being recorded.
  const gp_stream_choice *streams; // NULL while all are the default.
  struct gp_profile *profile;      // NULL unless work is being timed.
  uint64_t buffers_made;
  uint64_t oldest_written; // The least serial number of a buffer written since this was reset.
  bool shuns_compiler;     // The embedding program wants no code generated.
  gp_stream *adopted[GP_MAX_DEVICES]; // Its streams, in place of the default ones.
  bool holds[GP_MAX_DEVICES];
  bool prefers_managed[GP_MAX_DEVICES];
  _Atomic int64_t held_bytes[GP_MAX_DEVICES]; // In live buffers.
  _Atomic int64_t references;                 // Its user, and each of those buffers.
} gp_context;

gp_status gp_context_create(gp_context **context);
void gp_context_release(gp_context *context);

// Keeps the device open until the context is reset or gone.
static inline gp_status gp_context_hold(gp_context *context, gp_device *device) {
  if (!context->holds[device->index]) {
    GP_TRY(gp_device_hold(device));
    context->holds[device->index] = true;
  }
  return GP_OK;
}

// Waits for the work on its devices and empties their pools. Unless it still has buffers, it also
// lets go of the devices. All of that happens even if some work has failed.
gp_status gp_context_reset(gp_context *context);

// Takes over a reference to the stream, or with NULL goes back to the device's default stream.
void gp_context_adopt(gp_context *context, int device_index, gp_stream *stream);

static inline gp_stream *gp_default_stream(const gp_context *context, const gp_device *device) {
  gp_stream *adopted = context->adopted[device->index];
  return adopted != NULL ? adopted : device->default_stream;
}

static inline gp_stream *gp_current_stream(const gp_context *context, const gp_device *device) {
  gp_stream *chosen = context->streams != NULL ? context->streams->by_device[device->index] : NULL;
  return chosen != NULL ? chosen : gp_default_stream(context, device);
}

#endif
