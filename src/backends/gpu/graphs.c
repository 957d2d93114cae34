// Graphs, made by capturing a stream that nothing else uses.
#include "backends/gpu/gpu.h"

// In this mode a capture forbids nothing to the program's other threads, or to this one.
enum { CAPTURE_RELAXED = 2 };

// The capture ends even if the recording fails, since a stream can't be destroyed before that.
static gp_status capture(gp_gpu_stream *stream, gp_graph_recorder record, const void *work,
                         void **graph) {
  gp_gpu *gpu = stream->gpu;
  GP_TRY(gp_gpu_check(gpu, gpu->calls->begin_capture(stream->handle, CAPTURE_RELAXED),
                      "begin a graph"));
  const gp_status status = record(stream, work);
  const gp_result result = gpu->calls->end_capture(stream->handle, graph);
  return status != GP_OK ? status : gp_gpu_check(gpu, result, "end a graph");
}

static gp_status instantiate(gp_gpu_stream *stream, gp_graph_recorder record, const void *work,
                             void **executable) {
  gp_gpu *gpu = stream->gpu;
  gp_gpu_visit visit;
  GP_TRY(gp_gpu_enter(gpu, &visit));
  void *graph = NULL;
  gp_status status = capture(stream, record, work, &graph);
  if (status == GP_OK) {
    status = gp_gpu_check(gpu, gpu->calls->instantiate_graph(executable, graph, 0),
                          "instantiate a graph");
  }
  if (graph != NULL) {
    gpu->calls->destroy_graph(graph);
  }
  gp_gpu_leave_quietly(visit);
  return status;
}

gp_status gp_gpu_create_graph(void *device, gp_graph_recorder record, const void *work,
                              void **graph) {
  const gp_gpu *gpu = device;
  if (!gpu->driver->has_graphs) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s is too old for graphs", gpu->info.driver);
  }
  void *stream;
  GP_TRY(gp_gpu_create_stream(device, false, &stream));
  const gp_status status = instantiate(stream, record, work, graph);
  gp_gpu_destroy_stream(stream);
  return status;
}

gp_status gp_gpu_launch_graph(void *handle, void *graph) {
  const gp_gpu_stream *stream = handle;
  gp_gpu_visit visit;
  GP_TRY(gp_gpu_enter(stream->gpu, &visit));
  const gp_result result = stream->gpu->calls->launch_executable(graph, stream->handle);
  return gp_gpu_leave(visit, result, "launch a graph");
}

void gp_gpu_destroy_graph(void *device, void *graph) {
  gp_gpu *gpu = device;
  gp_gpu_visit visit;
  if (gp_gpu_enter_quietly(gpu, &visit)) {
    gpu->calls->destroy_executable(graph);
    gp_gpu_leave_quietly(visit);
  }
}
