// Times a context's work, kernel by kernel, without making the host wait for each launch.
#ifndef GP_RUNTIME_PROFILE_H
#define GP_RUNTIME_PROFILE_H

#include "runtime/stream.h"

typedef struct gp_profile gp_profile;

typedef struct gp_profile_row {
  char name[96];
  gp_device *device;
  int64_t calls, bytes;
  double seconds;
} gp_profile_row;

gp_status gp_profile_create(gp_profile **profile);
void gp_profile_destroy(gp_profile *profile);

// Calls `queue`, and adds the time that the stream spends on its work to the row `name`.
gp_status gp_profile_time(gp_profile *profile, const char *name, int64_t bytes, gp_stream *stream,
                          gp_queue_function *queue, const void *work);

// Waits for the timed work. The rows last until the profile is next used.
gp_status gp_profile_rows(gp_profile *profile, const gp_profile_row **rows, int *count);

#endif
