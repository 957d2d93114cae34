#include "runtime/capture.h"

#include "base/list.h"
#include "runtime/transfer.h"

#include <search.h>
#include <stdlib.h>

// A buffer that the capture keeps alive.
typedef struct kept_buffer {
  gp_buffer *buffer;
  gp_buffer *original; // Its contents before the recording, until they are put back.
  bool is_used;        // By a recorded command.
  bool is_written;
} kept_buffer;

typedef enum command_kind { LAUNCH, WORK, UPLOAD } command_kind;

typedef struct command {
  command_kind kind;
  gp_launch *record;        // Of WORK, only the accesses and the arguments, which are its data.
  const char *name;         // Of WORK.
  gp_queue_function *queue; // Of WORK.
  bool suits_graph;         // Of WORK.
  // An upload becomes a copy from a buffer of its own, since the host's data won't last.
  gp_buffer *source;
  kept_buffer *target;
  size_t offset, bytes;
  bool is_first_use;
} command;

struct gp_capture {
  gp_device *device;
  uint64_t last_old_serial;
  bool run_counts;
  gp_buffer *scratch;
  command *commands;
  int64_t command_count;
  kept_buffer **kept;
  int64_t kept_count;
  void *kept_tree;     // The same, to search.
  gp_access *accesses; // The same again, for ordering a replay.
  void *graph;
};

static int by_buffer(const void *a, const void *b) {
  const uintptr_t left = (uintptr_t)((const kept_buffer *)a)->buffer;
  const uintptr_t right = (uintptr_t)((const kept_buffer *)b)->buffer;
  return (left > right) - (left < right);
}

static gp_status keep(gp_capture *capture, gp_buffer *buffer, kept_buffer **result) {
  kept_buffer *const *found =
      tfind(&(kept_buffer){.buffer = buffer}, &capture->kept_tree, by_buffer);
  if (found != NULL) {
    *result = *found;
    return GP_OK;
  }
  kept_buffer *kept;
  GP_TRY(GP_ALLOC(kept, 1));
  kept->buffer = buffer;
  if (gp_make_room(&capture->kept, capture->kept_count, 1, sizeof(void *)) != GP_OK ||
      tsearch(kept, &capture->kept_tree, by_buffer) == NULL) {
    free(kept);
    return gp_fail(GP_ERROR_MEMORY, "out of host memory");
  }
  gp_buffer_retain(buffer);
  *result = capture->kept[capture->kept_count++] = kept;
  return GP_OK;
}

static bool is_new(const gp_context *context, const gp_capture *capture, const gp_buffer *buffer) {
  return buffer->owner == context && buffer->serial > capture->last_old_serial;
}

static gp_status save_original(gp_context *context, kept_buffer *kept) {
  gp_buffer *buffer = kept->buffer, *original;
  GP_TRY(gp_buffer_create(context, buffer->device, buffer->memory.bytes, &original));
  const gp_status status = gp_buffer_copy(context, original, 0, buffer, 0, buffer->memory.bytes);
  if (status != GP_OK) {
    gp_buffer_release(original);
    return status;
  }
  kept->original = original;
  return GP_OK;
}

static gp_status prepare_access(gp_context *context, gp_capture *capture, gp_access access,
                                kept_buffer **kept) {
  GP_TRY(keep(capture, (gp_buffer *)access.memory, kept));
  const bool needs_saving = access.writes && !capture->run_counts && (*kept)->original == NULL &&
                            !is_new(context, capture, (*kept)->buffer);
  return needs_saving ? save_original(context, *kept) : GP_OK;
}

static gp_status check_device(const gp_capture *capture, const gp_device *device) {
  if (device != capture->device) {
    return gp_fail(GP_ERROR_ARGUMENT, "a capture on %s can't record work on %s",
                   capture->device->label, device->label);
  }
  return GP_OK;
}

static gp_status run_command(gp_context *context, gp_device *device, const command *step) {
  const gp_launch *record = step->record;
  switch (step->kind) {
  case LAUNCH:
    return gp_run(context, device, record);
  case WORK:
    return gp_submit(context, device,
                     &(gp_work){step->name, record->bytes_moved, record->accesses,
                                record->access_count, step->queue, record->args, record->args_size,
                                step->suits_graph});
  default:
    return gp_buffer_copy(context, step->target->buffer, step->offset, step->source, 0,
                          step->bytes);
  }
}

static gp_status prepare_and_run(gp_context *context, gp_capture *capture, const command *step) {
  GP_TRY(GP_RESERVE(capture->commands, capture->command_count, 1));
  for (int i = 0; i < step->record->access_count; i++) {
    const gp_access access = step->record->accesses[i];
    kept_buffer *kept;
    if (access.memory != NULL) {
      GP_TRY(prepare_access(context, capture, access, &kept));
      kept->is_used = true;
      kept->is_written |= access.writes;
    }
  }
  return run_command(context, capture->device, step);
}

// The context has no capture meanwhile, so that what this does itself isn't recorded.
static gp_status record(gp_context *context, gp_device *device, command step,
                        const gp_launch *launch) {
  gp_capture *capture = context->capture;
  GP_TRY(check_device(capture, device));
  step.record = gp_launch_clone(launch);
  if (step.record == NULL) {
    return GP_ERROR_MEMORY;
  }
  context->capture = NULL;
  const gp_status status = prepare_and_run(context, capture, &step);
  context->capture = capture;
  if (status != GP_OK) {
    free(step.record);
    return status;
  }
  if (launch->kernel != NULL && launch->kernel->owner != NULL) {
    launch->kernel->owner->references++;
  }
  capture->commands[capture->command_count++] = step;
  return GP_OK;
}

gp_status gp_capture_launch(gp_context *context, gp_device *device, const gp_launch *launch) {
  return record(context, device, (command){.kind = LAUNCH}, launch);
}

gp_status gp_capture_work(gp_context *context, gp_device *device, const gp_work *work) {
  if (work->data_size == 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "a capture can't record %s", work->name);
  }
  return record(
      context, device,
      (command){
          .kind = WORK, .name = work->name, .queue = work->queue, .suits_graph = work->suits_graph},
      &(gp_launch){.args = work->data,
                   .args_size = work->data_size,
                   .accesses = work->accesses,
                   .access_count = work->access_count,
                   .bytes_moved = work->bytes_moved});
}

static gp_status record_upload(gp_context *context, gp_capture *capture, gp_buffer *buffer,
                               size_t offset, const void *data, size_t bytes) {
  if (buffer->device != capture->device && is_new(context, capture, buffer)) {
    return gp_buffer_write(context, buffer, offset, data, bytes); // A constant, somewhere else.
  }
  GP_TRY(check_device(capture, buffer->device));
  command step = {.kind = UPLOAD, .offset = offset, .bytes = bytes};
  GP_TRY(GP_RESERVE(capture->commands, capture->command_count, 1));
  GP_TRY(prepare_access(context, capture, gp_writes(buffer), &step.target));
  GP_TRY(gp_buffer_create_from(context, capture->device, data, bytes, &step.source));
  const gp_status status = run_command(context, capture->device, &step);
  if (status != GP_OK) {
    gp_buffer_release(step.source);
    return status;
  }
  step.is_first_use = is_new(context, capture, buffer) && !step.target->is_used;
  step.target->is_written |= !step.is_first_use;
  capture->commands[capture->command_count++] = step;
  return GP_OK;
}

gp_status gp_capture_upload(gp_context *context, gp_buffer *buffer, size_t offset, const void *data,
                            size_t bytes) {
  gp_capture *capture = context->capture;
  context->capture = NULL;
  const gp_status status = record_upload(context, capture, buffer, offset, data, bytes);
  context->capture = capture;
  return status;
}

gp_status gp_create_scratch(gp_context *context, gp_device *device, size_t bytes,
                            gp_buffer **scratch) {
  gp_capture *capture = context->capture;
  if (capture == NULL || capture->device != device) {
    return gp_buffer_create(context, device, bytes, scratch);
  }
  if (capture->scratch == NULL || capture->scratch->memory.bytes < bytes) {
    gp_buffer *larger;
    GP_TRY(gp_buffer_create(context, device, bytes, &larger));
    gp_buffer_release(capture->scratch);
    capture->scratch = larger;
  }
  *scratch = gp_buffer_retain(capture->scratch);
  return GP_OK;
}

gp_status gp_capture_begin(gp_context *context, gp_device *device, bool run_counts) {
  if (context->capture != NULL) {
    return gp_fail(GP_ERROR_ARGUMENT, "a capture can't begin inside another");
  }
  gp_capture *capture;
  GP_TRY(GP_ALLOC(capture, 1));
  gp_device_hold(device); // It is open, so this can't fail.
  capture->device = device;
  capture->run_counts = run_counts;
  capture->last_old_serial = context->buffers_made;
  context->capture = capture;
  return GP_OK;
}

static gp_status restore_originals(gp_context *context, const gp_capture *capture) {
  gp_status status = GP_OK;
  for (int64_t i = capture->kept_count - 1; i >= 0; i--) { // Backwards, since lent ones may alias.
    kept_buffer *kept = capture->kept[i];
    if (kept->original != NULL) {
      const gp_status copied =
          gp_buffer_copy(context, kept->buffer, 0, kept->original, 0, kept->buffer->memory.bytes);
      status = status == GP_OK ? copied : status;
      gp_buffer_release(kept->original);
      kept->original = NULL;
    }
  }
  return status;
}

// A new buffer that nothing else writes, such as a tape's program, needs its upload only once.
static void drop_constant_uploads(gp_capture *capture) {
  int64_t count = 0;
  for (int64_t i = 0; i < capture->command_count; i++) {
    const command *step = &capture->commands[i];
    if (step->is_first_use && !step->target->is_written) {
      gp_buffer_release(step->source);
    } else {
      capture->commands[count++] = *step;
    }
  }
  capture->command_count = count;
}

static gp_status list_accesses(gp_capture *capture) {
  for (int64_t i = 0; i < capture->command_count; i++) {
    kept_buffer *kept;
    if (capture->commands[i].kind == UPLOAD) {
      GP_TRY(keep(capture, capture->commands[i].source, &kept));
    }
  }
  GP_TRY(GP_ALLOC(capture->accesses, capture->kept_count));
  for (int64_t i = 0; i < capture->kept_count; i++) {
    const kept_buffer *kept = capture->kept[i];
    capture->accesses[i] = (gp_access){&kept->buffer->memory, kept->is_written};
  }
  return GP_OK;
}

static gp_status queue_command(gp_stream *stream, const command *step) {
  const gp_backend *backend = stream->device->backend;
  switch (step->kind) {
  case LAUNCH:
    return backend->launch(stream->native, step->record);
  case WORK:
    return step->queue(stream, step->record->args);
  default:
    return backend->copy(stream->native, (gp_span){&step->target->buffer->memory, step->offset},
                         (gp_span){&step->source->memory, 0}, step->bytes);
  }
}

gp_status gp_capture_queue(const gp_capture *capture, gp_stream *stream, int64_t first,
                           int64_t count) {
  for (int64_t i = first; i < first + count; i++) {
    GP_TRY(queue_command(stream, &capture->commands[i]));
  }
  return GP_OK;
}

static gp_status queue_replay(gp_stream *stream, const void *work) {
  const gp_capture *capture = work;
  if (capture->graph != NULL) {
    return stream->device->backend->launch_graph(stream->native, capture->graph);
  }
  return gp_capture_queue(capture, stream, 0, capture->command_count);
}

static gp_status record_graph(void *native, const void *work) {
  const gp_capture *capture = work;
  return queue_replay(&(gp_stream){.device = capture->device, .native = native}, capture);
}

// A vendor's library keeps handles and workspaces for each stream, so its calls stay in a list.
static bool suits_graph(const gp_capture *capture) {
  bool suits = capture->device->backend->create_graph != NULL && capture->command_count > 0;
  for (int64_t i = 0; suits && i < capture->command_count; i++) {
    suits = capture->commands[i].kind != WORK || capture->commands[i].suits_graph;
  }
  return suits;
}

static gp_status complete(gp_capture *capture) {
  drop_constant_uploads(capture);
  GP_TRY(list_accesses(capture));
  if (!suits_graph(capture)) {
    return GP_OK;
  }
  const gp_device *device = capture->device;
  void *graph;
  const gp_status status =
      device->backend->create_graph(device->native, record_graph, capture, &graph);
  capture->graph = status == GP_OK ? graph : NULL;
  return status == GP_ERROR_UNAVAILABLE ? GP_OK : status;
}

gp_status gp_capture_end(gp_context *context, gp_capture **result) {
  gp_capture *capture = context->capture;
  context->capture = NULL;
  gp_status status = restore_originals(context, capture);
  if (status == GP_OK && result != NULL) {
    status = complete(capture);
  }
  if (status == GP_OK && result != NULL) {
    *result = capture;
  } else {
    gp_capture_destroy(capture);
  }
  return status;
}

void gp_capture_destroy(gp_capture *capture) {
  gp_device *device = capture->device;
  if (capture->graph != NULL) {
    gp_device_drain(device);
    device->backend->destroy_graph(device->native, capture->graph);
  }
  for (int64_t i = 0; i < capture->command_count; i++) {
    const command *step = &capture->commands[i];
    gp_owner_release(step->kind == LAUNCH ? step->record->kernel->owner : NULL);
    gp_buffer_release(step->source);
    free(step->record);
  }
  for (int64_t i = 0; i < capture->kept_count; i++) {
    gp_buffer_release(capture->kept[i]->buffer);
  }
  gp_buffer_release(capture->scratch);
  tdestroy(capture->kept_tree, free);
  free(capture->kept);
  free(capture->commands);
  free(capture->accesses);
  free(capture);
  gp_device_drop(device);
}

gp_status gp_capture_replay(gp_context *context, const gp_capture *capture) {
  if (context->capture != NULL || context->profile != NULL) { // Both want to see each command.
    for (int64_t i = 0; i < capture->command_count; i++) {
      GP_TRY(run_command(context, capture->device, &capture->commands[i]));
    }
    return GP_OK;
  }
  return gp_capture_submit(context, capture, queue_replay, capture);
}

const gp_launch *gp_capture_launch_at(const gp_capture *capture, int64_t command) {
  return capture->commands[command].kind == LAUNCH ? capture->commands[command].record : NULL;
}

const gp_transfer *gp_capture_copy_at(const gp_capture *capture, int64_t command) {
  const struct command *step = &capture->commands[command];
  return step->kind == WORK && step->queue == gp_queue_copy ? step->record->args : NULL;
}

bool gp_capture_uses(const gp_capture *capture, int64_t command, const gp_buffer *buffer) {
  const struct command *step = &capture->commands[command];
  if (step->kind == UPLOAD) {
    return step->target->buffer == buffer;
  }
  bool uses = false;
  for (int i = 0; i < step->record->access_count; i++) {
    uses |= step->record->accesses[i].memory == &buffer->memory;
  }
  return uses;
}

gp_status gp_capture_run_command(gp_context *context, const gp_capture *capture, int64_t command) {
  return run_command(context, capture->device, &capture->commands[command]);
}

gp_status gp_capture_submit(gp_context *context, const gp_capture *capture,
                            gp_queue_function *queue, const void *data) {
  return gp_submit(context, capture->device,
                   &(gp_work){.name = "replay",
                              .accesses = capture->accesses,
                              .access_count = (int)capture->kept_count,
                              .queue = queue,
                              .data = data});
}

gp_capture_facts gp_capture_describe(const gp_capture *capture) {
  return (gp_capture_facts){capture->device, capture->command_count, capture->graph != NULL};
}
