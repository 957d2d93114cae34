// Submits work so that it sees its buffers as it would if all streams were one.
#ifndef GP_RUNTIME_ORDERING_H
#define GP_RUNTIME_ORDERING_H

#include "runtime/buffer.h"

// Runs a kernel on the device's current stream.
gp_status gp_run(gp_context *context, gp_device *device, const gp_launch *launch);

// Calls `queue` once `stream` is set to wait for conflicting work, then records the accesses.
gp_status gp_submit(gp_stream *stream, const gp_access *accesses, int access_count,
                    gp_status (*queue)(gp_stream *stream, const void *work), const void *work);

// Blocks until the host could make this access.
gp_status gp_wait_on_host(gp_access access);

#endif
