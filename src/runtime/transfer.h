// The data of the work that buffers' reads, writes and copies submit.
#ifndef GP_RUNTIME_TRANSFER_H
#define GP_RUNTIME_TRANSFER_H

#include "runtime/ordering.h"

typedef struct gp_transfer {
  gp_span to, from;
  const void *host_source;
  void *host_target;
  size_t bytes;
} gp_transfer;

// From one buffer to another.
gp_status gp_queue_copy(gp_stream *stream, const void *transfer);

#endif
