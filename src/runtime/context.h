// What one user of the runtime (a Lua state) has chosen, and how much memory it holds.
#ifndef GP_RUNTIME_CONTEXT_H
#define GP_RUNTIME_CONTEXT_H

#include "runtime/device.h"

#include <stdatomic.h>

// The current stream of each device, by the device's index. NULL stands for the default stream.
typedef struct gp_stream_choice {
  gp_stream *by_device[GP_MAX_DEVICES];
} gp_stream_choice;

typedef struct gp_context {
  const gp_stream_choice *streams;            // NULL while all are the default.
  _Atomic int64_t held_bytes[GP_MAX_DEVICES]; // In live buffers, by the device's index.
  _Atomic int64_t references;                 // Its user, and each of those buffers.
} gp_context;

gp_status gp_context_create(gp_context **context);
void gp_context_release(gp_context *context);

static inline gp_stream *gp_current_stream(const gp_context *context, const gp_device *device) {
  gp_stream *chosen = context->streams != NULL ? context->streams->by_device[device->index] : NULL;
  return chosen != NULL ? chosen : device->default_stream;
}

#endif
