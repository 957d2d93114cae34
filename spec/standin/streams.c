// Streams that run their work only when somebody waits for it, and events.
#include "standin.h"

typedef struct standin_stream {
  standin_object object;
  gp_queue *queue;
  void *capture;
} standin_stream;

typedef struct standin_event {
  standin_object object;
  bool is_timed;
  gp_marker *marker; // Of the last recording. Before the first, an event counts as complete.
} standin_event;

static int fault_of(const standin_object *object) {
  return standin.devices[object->device].fault;
}

// These stand-ins capture only launches and copies.
static standin_stream *find_idle(void *handle) {
  standin_stream *stream = standin_find(STANDIN_STREAM, handle);
  STANDIN_REQUIRE(stream->capture == NULL, "the stream is being captured");
  return stream;
}

void **standin_capture_of(void *handle) {
  return &((standin_stream *)standin_find_on_current(STANDIN_STREAM, handle))->capture;
}

int standin_create_stream(void **result, bool is_non_blocking) {
  STANDIN_REQUIRE(is_non_blocking, "a blocking stream waits for the host program's default one");
  standin_stream *stream = standin_create(STANDIN_STREAM, sizeof *stream);
  STANDIN_REQUIRE(gp_queue_create(&stream->queue) == GP_OK, "out of host memory");
  *result = stream;
  return 0;
}

int standin_destroy_stream(void *handle) {
  standin_stream *stream = find_idle(handle);
  gp_queue_destroy(stream->queue);
  standin_destroy(stream);
  return 0;
}

void standin_drain(void *stream) {
  while (gp_queue_step(((standin_stream *)stream)->queue)) {
  }
}

int standin_synchronize_stream(void *handle) {
  standin_stream *stream = find_idle(handle);
  standin_drain(stream);
  return fault_of(&stream->object);
}

// Each query runs one piece of work, so that a loop that polls comes to an end.
int standin_query_stream(void *handle) {
  const standin_stream *stream = find_idle(handle);
  return gp_queue_step(stream->queue) ? STANDIN_NOT_READY : fault_of(&stream->object);
}

void standin_push(void *handle, gp_deferred *work) {
  standin_find_on_current(STANDIN_STREAM, handle);
  gp_queue_push(find_idle(handle)->queue, work);
}

int standin_create_event(void **result, bool is_timed) {
  standin_event *event = standin_create(STANDIN_EVENT, sizeof *event);
  event->is_timed = is_timed;
  *result = event;
  return 0;
}

int standin_destroy_event(void *handle) {
  standin_event *event = standin_find(STANDIN_EVENT, handle);
  gp_marker_release(event->marker);
  standin_destroy(event);
  return 0;
}

int standin_record_event(void *event_handle, void *stream_handle) {
  standin_event *event = standin_find(STANDIN_EVENT, event_handle);
  const standin_stream *stream = find_idle(stream_handle);
  STANDIN_REQUIRE(event->object.device == stream->object.device,
                  "the event and the stream belong to different devices");
  gp_marker_release(event->marker);
  STANDIN_REQUIRE(gp_queue_mark(stream->queue, &event->marker) == GP_OK, "out of host memory");
  return 0;
}

int standin_wait_event(void *stream_handle, void *event_handle, unsigned flags) {
  const standin_event *event = standin_find(STANDIN_EVENT, event_handle);
  const standin_stream *stream = find_idle(stream_handle);
  STANDIN_REQUIRE(flags == 0, "the flags must be 0");
  if (event->marker != NULL) {
    STANDIN_REQUIRE(gp_queue_await(stream->queue, event->marker) == GP_OK, "out of host memory");
  }
  return 0;
}

static bool is_complete(const standin_event *event) {
  return event->marker == NULL || event->marker->queue == NULL;
}

int standin_synchronize_event(void *handle) {
  const standin_event *event = standin_find(STANDIN_EVENT, handle);
  if (!is_complete(event)) {
    gp_marker_reach(event->marker);
  }
  return fault_of(&event->object);
}

int standin_query_event(void *handle) {
  const standin_event *event = standin_find(STANDIN_EVENT, handle);
  if (is_complete(event)) {
    return fault_of(&event->object);
  }
  gp_queue_step(event->marker->queue);
  return STANDIN_NOT_READY;
}

static double time_of(void *handle) {
  const standin_event *event = standin_find_on_current(STANDIN_EVENT, handle);
  STANDIN_REQUIRE(event->is_timed, "the event was created without timing");
  STANDIN_REQUIRE(event->marker != NULL && is_complete(event), "the event hasn't happened");
  return event->marker->time;
}

int standin_get_milliseconds(float *milliseconds, void *earlier, void *later) {
  *milliseconds = (float)(1e3 * (time_of(later) - time_of(earlier)));
  return 0;
}
