// Preload this to make MPI seem aware of the stand-in CUDA driver, whose memory the host can reach.
// It aborts on a call that breaks a rule of Open MPI's manual for CUDA buffers, and at the end
// prints how many messages were in each kind of memory.
#include "../standin/inspect.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PENDING = 1024 };

static MPI_Request pending[MAX_PENDING]; // The unfinished messages in device memory.
static int pending_count;
static long in_device_memory, in_host_memory;

static void require(int condition, const char *rule) {
  if (!condition) {
    fprintf(stderr, "GPU-aware MPI: %s\n", rule);
    abort();
  }
}

static standin_report inspect(const void *address) {
  static standin_report (*ask)(const void *);
  if (ask == NULL) {
    void *driver = dlopen(getenv("GPUPORT_CUDA_LIBRARY"), RTLD_NOW);
    require(driver != NULL, "GPUPORT_CUDA_LIBRARY must name the stand-in");
    ask = dlsym(driver, "standin_inspect");
  }
  return ask(address);
}

int MPIX_Query_cuda_support(void) {
  return 1;
}

// Gives whether the buffer is in device memory.
static int check_message(const void *buffer, int count) {
  const standin_report report = inspect(buffer);
  require(report.pending == 0, "MPI knows no streams, but queued work still uses the buffer");
  require(report.owner < 0 || report.owner == report.current, "the buffer's device isn't current");
  in_device_memory += report.owner >= 0;
  in_host_memory += report.owner < 0 && count > 0;
  return report.owner >= 0;
}

static int remember(int code, int is_on_device, const MPI_Request *request) {
  if (is_on_device) {
    require(pending_count < MAX_PENDING, "too many messages are under way");
    pending[pending_count++] = *request;
  }
  return code;
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request *request) {
  const int is_on_device = check_message(buffer, count);
  return remember(PMPI_Isend(buffer, count, type, rank, tag, comm, request), is_on_device, request);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request *request) {
  const int is_on_device = check_message(buffer, count);
  int size;
  PMPI_Type_size(type, &size);
  if (is_on_device) { // Whatever reads it too early gets NaN.
    memset(buffer, 0xff, (size_t)count * (size_t)size);
  }
  return remember(PMPI_Irecv(buffer, count, type, rank, tag, comm, request), is_on_device, request);
}

int MPI_Test(MPI_Request *request, int *is_done, MPI_Status *status) {
  require(pending_count == 0 || inspect(NULL).current >= 0,
          "any test may move a device's messages on, but no device is current");
  MPI_Request tested = *request;
  const int code = PMPI_Test(request, is_done, status);
  for (int i = 0; *request == MPI_REQUEST_NULL && i < pending_count; i++) {
    if (pending[i] == tested) {
      pending[i] = pending[--pending_count];
      break;
    }
  }
  return code;
}

static void require_host_memory(const void *buffer) {
  require(inspect(buffer).owner < 0, "files and collectives that don't block need host memory");
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request *request) {
  require_host_memory(buffer);
  return PMPI_Ibcast(buffer, count, type, root, comm, request);
}

int MPI_Iallreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation,
                   MPI_Comm comm, MPI_Request *request) {
  require_host_memory(to);
  return PMPI_Iallreduce(from, to, count, type, operation, comm, request);
}

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *buffer, int count,
                      MPI_Datatype type, MPI_Status *status) {
  require_host_memory(buffer);
  return PMPI_File_write_at(file, offset, buffer, count, type, status);
}

int MPI_Finalize(void) {
  require(in_device_memory == 0 || inspect(NULL).contexts > 0,
          "the context went before MPI_Finalize");
  printf("<%ld messages in device memory, %ld in host memory>\n", in_device_memory, in_host_memory);
  return PMPI_Finalize();
}
