#include "io/npz.h"

#include "array/copy.h"
#include "base/alloc.h"
#include "io/npy.h"
#include "io/npy_header.h"

#include <stdlib.h>

typedef struct reader {
  gp_context *context;
  gp_device *device;
  gp_array *array;
} reader;

static gp_status read_array(FILE *file, int64_t bytes, void *data) {
  const reader *to = data;
  return gp_npy_read(to->context, file, bytes, to->device, to->array);
}

gp_status gp_npz_read(gp_context *context, gp_zip_archive *archive, int64_t member,
                      gp_device *device, gp_array *array) {
  *array = (gp_array){0};
  return gp_array_keep_if_ok(
      array, gp_zip_stream(archive, member, read_array, &(reader){context, device, array}));
}

typedef struct staged {
  gp_array host;
  gp_npy_prefix prefix;
} staged;

gp_status gp_npz_save(gp_context *context, const char *const *names, const gp_array *arrays,
                      int64_t count, bool compresses, const char *path) {
  staged *parts = NULL;
  gp_zip_member *members = NULL;
  gp_status status = GP_ALLOC(parts, count);
  status = status == GP_OK ? GP_ALLOC(members, count) : status;
  int64_t ready = 0;
  for (; status == GP_OK && ready < count; ready += status == GP_OK) {
    staged *part = &parts[ready];
    status = gp_array_stage_on_host(context, &arrays[ready], &part->host);
    if (status == GP_OK) {
      part->prefix = gp_npy_prefix_of(part->host.dtype, &part->host.shape);
      members[ready] =
          (gp_zip_member){names[ready],
                          {part->prefix.bytes, part->prefix.length},
                          {gp_array_data(&part->host), (size_t)gp_array_bytes(&part->host)}};
    }
  }
  status = status == GP_OK ? gp_zip_save(members, count, compresses, path) : status;
  while (ready > 0) {
    gp_array_release(&parts[--ready].host);
  }
  free(parts);
  free(members);
  return status;
}
