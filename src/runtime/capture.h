// Records a device's work, to replay it with nothing in between.
//
// Work also runs while it is recorded, so whatever is set up on first use holds good values. The
// buffers that were there before get their old contents back at the end, unless that run counts.
#ifndef GP_RUNTIME_CAPTURE_H
#define GP_RUNTIME_CAPTURE_H

#include "runtime/ordering.h"

typedef struct gp_capture gp_capture;

gp_status gp_capture_begin(gp_context *context, gp_device *device, bool run_counts);
// Ends the recording and restores the buffers, even if it fails. NULL discards what was recorded.
gp_status gp_capture_end(gp_context *context, gp_capture **capture);
void gp_capture_destroy(gp_capture *capture);

// On the device's current stream.
gp_status gp_capture_replay(gp_context *context, const gp_capture *capture);

// For replays in another order. The first gives NULL for a command that isn't a launch. The second
// calls `queue` once all the capture's buffers are ready, and the third is for that to call.
const gp_launch *gp_capture_launch_at(const gp_capture *capture, int64_t command);
gp_status gp_capture_submit(gp_context *context, const gp_capture *capture,
                            gp_queue_function *queue, const void *data);
gp_status gp_capture_queue(const gp_capture *capture, gp_stream *stream, int64_t first,
                           int64_t count);
// For making another capture of it. The first gives NULL for a command that isn't a copy.
const struct gp_transfer *gp_capture_copy_at(const gp_capture *capture, int64_t command);
bool gp_capture_uses(const gp_capture *capture, int64_t command, const gp_buffer *buffer);
gp_status gp_capture_run_command(gp_context *context, const gp_capture *capture, int64_t command);

typedef struct gp_capture_facts {
  gp_device *device;
  int64_t operations;
  bool is_graph;
} gp_capture_facts;

gp_capture_facts gp_capture_describe(const gp_capture *capture);

// Whatever shows a buffer's contents to the host asks this first.
static inline gp_status gp_check_host_may_read(const gp_context *context) {
  if (context->capture != NULL) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "this needs a result on the host, which a capture can't replay; keep the "
                   "result in an array, or do this outside the capture");
  }
  return GP_OK;
}

// A buffer that carries values from one launch to the next, and is then released. The work in a
// capture, which keeps all its buffers, shares one.
gp_status gp_create_scratch(gp_context *context, gp_device *device, size_t bytes,
                            gp_buffer **scratch);

// What gp_run, gp_submit and gp_buffer_write do while the context has a capture.
gp_status gp_capture_launch(gp_context *context, gp_device *device, const gp_launch *launch);
gp_status gp_capture_work(gp_context *context, gp_device *device, const gp_work *work);
gp_status gp_capture_upload(gp_context *context, gp_buffer *buffer, size_t offset, const void *data,
                            size_t bytes);

#endif
