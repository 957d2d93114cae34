// Streams and events.
//
// Each piece of work on a stream gets the next ticket, so "has it finished?" is a comparison and
// costs no driver call. Streams are recycled but never freed: a stale pointer to one stays valid.
#ifndef GP_RUNTIME_STREAM_H
#define GP_RUNTIME_STREAM_H

#include "runtime/device.h"

#include <stdatomic.h>

struct gp_stream {
  gp_device *device;
  _Atomic(void *) native; // NULL from when its device closes until it is used again.
  void *fence;            // The event through which other streams wait for this one.
  bool runs_inline;       // Work is done when its launch returns, and gets no ticket.
  bool is_spare;
  bool is_borrowed;           // Its work goes to a stream of the embedding program.
  int sharers;                // References beyond the first.
  _Atomic uint64_t submitted; // The last ticket given out.
  _Atomic uint64_t completed; // The last ticket known to have finished.
  _Atomic bool has_failure;   // Whether gp_stream_drain met one that is yet to be reported.
  char failure[GP_MESSAGE_SIZE];
  gp_stream *next;
};

typedef struct gp_event gp_event;

// Hands a piece of work to the stream's back end.
typedef gp_status gp_queue_function(gp_stream *stream, const void *work);

// For the registry, which holds the runtime lock. Finishing waits for all work and ignores
// failures.
gp_status gp_streams_open(gp_device *device);
void gp_streams_finish(gp_device *device);
void gp_streams_close(gp_device *device);

// Streams and events hold their device. The default stream needs only gp_device_hold.
gp_status gp_stream_acquire(gp_device *device, gp_stream **stream);
// The stream whose work goes to a CUstream or hipStream_t. Its last release waits for that work.
gp_status gp_stream_borrow(gp_device *device, void *vendor_stream, gp_stream **stream);
// Another reference to a stream that is in use.
gp_stream *gp_stream_share(gp_stream *stream);
// Queued work still completes.
void gp_stream_release(gp_stream *stream);

gp_status gp_stream_synchronize(gp_stream *stream);
// Waits like that, for a caller that can't report a failure. The next one that can will.
void gp_stream_drain(gp_stream *stream);
// Reports such a failure, once.
gp_status gp_stream_check(gp_stream *stream);
gp_status gp_stream_ready(gp_stream *stream, bool *ready);
// Makes later work on `stream` wait for the event, which may belong to any device.
gp_status gp_stream_wait(gp_stream *stream, gp_event *event);

gp_status gp_event_record(gp_stream *stream, gp_event **event);
void gp_event_destroy(gp_event *event);
gp_device *gp_event_device(const gp_event *event);
gp_status gp_event_synchronize(gp_event *event);
gp_status gp_event_ready(gp_event *event, bool *ready);
// Waits for both.
gp_status gp_event_seconds(gp_event *earlier, gp_event *later, double *seconds);

#endif
