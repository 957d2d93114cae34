#include "linalg/routines.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "platform/lock.h"
#include "runtime/ordering.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

const char *const gp_routine_names[GP_ROUTINE_COUNT + 1] = {
    "gemm", "getrf", "getrs", "geqrf", "ormqr", "orgqr", "trsm", "gesvd", "potrf", "syevd", "geev"};

static const float floats[2][2] = {{0}, {1}};
static const double doubles[2][2] = {{0}, {1}};

const void *gp_zero(gp_dtype dtype) {
  return gp_dtype_of_part(dtype) == GP_F32 ? (const void *)floats[0] : doubles[0];
}

const void *gp_one(gp_dtype dtype) {
  return gp_dtype_of_part(dtype) == GP_F32 ? (const void *)floats[1] : doubles[1];
}

static void *advanced(void *data, int64_t bytes) {
  return data != NULL ? (char *)data + bytes : NULL;
}

gp_routine_call gp_part_of_batch(const gp_routine_call *call, int64_t first, int64_t count) {
  gp_routine_call part = *call;
  part.a.data = advanced(call->a.data, first * call->a.step);
  part.b.data = advanced(call->b.data, first * call->b.step);
  part.c.data = advanced(call->c.data, first * call->c.step);
  part.vector = advanced(call->vector, first * call->vector_step);
  part.info = advanced(call->info, first * (int64_t)sizeof *call->info);
  part.count = count;
  return part;
}

gp_status gp_vendor_status(const gp_lazy_library *library, const char *action, int result,
                           int out_of_memory) {
  if (result == out_of_memory) {
    return gp_fail(GP_ERROR_MEMORY, "%s ran out of memory in its %s", library->name, action);
  }
  return result == 0 ? GP_OK
                     : gp_fail(GP_ERROR_DEVICE, "%s failed with status %d in its %s", library->name,
                               result, action);
}

static const gp_vendor_libraries *vendor_of(const gp_device *device) {
  const char *name = device->backend->name;
  return strcmp(name, "cuda") == 0  ? &gp_cuda_libraries
         : strcmp(name, "hip") == 0 ? &gp_hip_libraries
                                    : NULL;
}

// A handle has a workspace that two streams must not share, so each stream gets its own. The
// runtime's lock guards a device's list of them.
typedef struct stream_handles {
  const gp_stream *stream;
  gp_handles handles;
  struct stream_handles *next;
} stream_handles;

typedef struct device_handles {
  const gp_vendor_libraries *vendor;
  stream_handles *first;
  // Of the BLAS, and of the solver. One that has failed to start isn't asked again.
  bool has_started[2];
  char refusals[2][GP_MESSAGE_SIZE];
} device_handles;

static gp_status create_list(gp_device *device, void **data) {
  device_handles *list;
  GP_TRY(GP_ALLOC(list, 1));
  list->vendor = vendor_of(device);
  *data = list;
  return GP_OK;
}

static gp_status destroy_handles(void *vendor_stream, const void *data) {
  (void)vendor_stream;
  const device_handles *list = data;
  for (const stream_handles *entry = list->first; entry != NULL; entry = entry->next) {
    list->vendor->destroy(&entry->handles);
  }
  return GP_OK;
}

static void destroy_list(gp_device *device, void *data) {
  device_handles *list = data;
  device->backend->with_vendor_stream(device->default_stream->native, destroy_handles, list);
  while (list->first != NULL) {
    stream_handles *entry = list->first;
    list->first = entry->next;
    free(entry);
  }
  free(list);
}

static gp_status find_handles(device_handles *list, const gp_stream *stream, gp_handles **handles) {
  stream_handles *entry = list->first;
  while (entry != NULL && entry->stream != stream) {
    entry = entry->next;
  }
  if (entry == NULL) {
    GP_TRY(GP_ALLOC(entry, 1));
    *entry = (stream_handles){.stream = stream, .next = list->first};
    list->first = entry;
  }
  *handles = &entry->handles;
  return GP_OK;
}

typedef struct vendor_job {
  device_handles *list;
  const gp_stream *stream;
  gp_routine_call call;
  int *work_size; // If this isn't NULL, the job only asks for it.
  bool only_starts;
} vendor_job;

static gp_status call_vendor(void *vendor_stream, const void *data) {
  const vendor_job *job = data;
  const gp_vendor_libraries *vendor = job->list->vendor;
  gp_handles *handles;
  GP_TRY(find_handles(job->list, job->stream, &handles));
  GP_TRY(vendor->prepare(handles, job->call.routine, vendor_stream));
  if (job->only_starts) {
    return GP_OK;
  }
  if (job->work_size != NULL) {
    return vendor->work_size(handles, &job->call, job->work_size);
  }
  const int64_t most = job->call.routine == GP_GEMM ? INT_MAX : 1;
  for (int64_t first = 0; first < job->call.count; first += most) {
    const gp_routine_call part =
        gp_part_of_batch(&job->call, first, gp_min(most, job->call.count - first));
    GP_TRY(vendor->run(handles, &part));
  }
  return GP_OK;
}

static gp_status queue_job(gp_stream *stream, const void *data) {
  vendor_job job = *(const vendor_job *)data;
  job.stream = stream; // A replay may be on another.
  return stream->device->backend->with_vendor_stream(stream->native, call_vendor, &job);
}

static gp_status find_list(gp_device *device, device_handles **list) {
  static const gp_attachment_type handle_list = {create_list, destroy_list};
  return gp_device_attachment(device, &handle_list, (void **)list);
}

// Under the runtime's lock.
static gp_status start_once(gp_device *device, device_handles *list, gp_routine routine) {
  const bool is_solver = routine != GP_GEMM;
  char *refusal = list->refusals[is_solver];
  if (!list->has_started[is_solver] && *refusal == '\0') {
    const vendor_job job = {
        .list = list, .call.routine = is_solver ? GP_GETRF : GP_GEMM, .only_starts = true};
    const gp_status status = queue_job(device->default_stream, &job);
    if (status == GP_ERROR_MEMORY) {
      return status;
    }
    list->has_started[is_solver] = status == GP_OK;
    snprintf(refusal, GP_MESSAGE_SIZE, "%s", status == GP_OK ? "" : gp_message());
  }
  return *refusal == '\0'
             ? GP_OK
             : gp_fail(GP_ERROR_UNAVAILABLE,
                       "%s: it may be too new for the driver, or too old for the card", refusal);
}

// OpenBLAS maps 128 MiB for each thread and for the caller. Where it can't, it tries for ever.
static gp_status check_address_space(const gp_lazy_library *library) {
  static _Atomic bool has_fitted;
  if (has_fitted) {
    return GP_OK;
  }
  const size_t bytes = ((size_t)get_nprocs() + 2) * (200 << 20);
  void *room =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) {
    return gp_fail(
        GP_ERROR_UNAVAILABLE,
        "%s needs about %zu MB of address space, which this process may not have; raise ulimit -v",
        library->name, bytes >> 20);
  }
  munmap(room, bytes);
  has_fitted = true;
  return GP_OK;
}

gp_status gp_open_with_blas(gp_lazy_library *library) {
  GP_TRY(check_address_space(library));
  return gp_lazy_library_open(library, 0);
}

gp_status gp_routine_library(gp_device *device, gp_routine routine, const char **name) {
  const gp_vendor_libraries *vendor = vendor_of(device);
  if (routine == GP_GEEV && !gp_device_is_host(device)) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "geev runs only on the host, not on %s", device->label);
  }
  if (vendor == NULL && !gp_device_is_host(device)) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s has no library of linear algebra", device->label);
  }
  gp_lazy_library *library = routine == GP_GEMM ? &gp_host_blas : &gp_host_lapack;
  if (vendor != NULL) {
    GP_TRY(gp_lazy_library_open(vendor->blas, device->info.driver_major));
    library = routine == GP_GEMM ? vendor->blas : vendor->solver;
  }
  *name = library->name;
  if (vendor == NULL) {
    return gp_open_with_blas(library);
  }
  GP_TRY(gp_lazy_library_open(library, device->info.driver_major));
  device_handles *list;
  GP_TRY(find_list(device, &list));
  gp_lock();
  const gp_status status = start_once(device, list, routine);
  gp_unlock();
  return status;
}

static gp_status create_workspace(gp_context *context, gp_stream *stream, vendor_job *job,
                                  gp_buffer **workspace) {
  vendor_job query = *job;
  query.work_size = &job->call.work_size;
  gp_lock();
  const gp_status status = queue_job(stream, &query);
  gp_unlock();
  GP_TRY(status);
  const size_t bytes = (size_t)job->call.work_size * gp_dtype_size(job->call.dtype);
  GP_TRY(gp_buffer_create(context, stream->device, bytes, workspace));
  job->call.work = gp_buffer_data(*workspace);
  return GP_OK;
}

static int64_t bytes_moved(const gp_routine_call *call) {
  const int64_t elements = (int64_t)call->m * call->n + ((int64_t)call->m + call->n) * call->k;
  return call->count * elements * (int64_t)gp_dtype_size(call->dtype);
}

static gp_status run_on_gpu(gp_context *context, gp_device *device, const gp_routine_call *call,
                            const gp_access *accesses) {
  device_handles *list;
  GP_TRY(find_list(device, &list));
  gp_stream *stream = gp_current_stream(context, device);
  vendor_job job = {.list = list, .stream = stream, .call = *call};
  gp_buffer *workspace = NULL;
  if (call->routine != GP_GEMM) {
    GP_TRY(create_workspace(context, stream, &job, &workspace));
  }
  gp_access all[GP_ROUTINE_ACCESSES + 1] = {gp_writes(workspace)};
  memcpy(all + 1, accesses, GP_ROUTINE_ACCESSES * sizeof *all);
  const gp_status status = gp_submit(context, device,
                                     &(gp_work){.name = gp_routine_names[call->routine],
                                                .bytes_moved = bytes_moved(call),
                                                GP_ACCESSES(all),
                                                .queue = queue_job,
                                                .data = &job,
                                                .data_size = sizeof job});
  gp_buffer_release(workspace);
  return status;
}

gp_status gp_run_routine(gp_context *context, gp_device *device, const gp_routine_call *call,
                         const gp_access accesses[GP_ROUTINE_ACCESSES]) {
  static const gp_kernel blas = {.name = "gemm", .run_host = gp_run_routine_on_host};
  static const gp_kernel lapack = {.name = "lapack", .run_host = gp_run_routine_on_host};
  const char *library;
  GP_TRY(gp_routine_library(device, call->routine, &library));
  if (!gp_device_is_host(device)) {
    return run_on_gpu(context, device, call, accesses);
  }
  return gp_run(context, device,
                &(gp_launch){.kernel = call->routine == GP_GEMM ? &blas : &lapack,
                             GP_ARGS(*call),
                             .accesses = accesses,
                             .access_count = GP_ROUTINE_ACCESSES,
                             .bytes_moved = bytes_moved(call)});
}
