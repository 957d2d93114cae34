#include "runtime/output_file.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static gp_status cannot_write(const char *path) {
  return gp_fail(GP_ERROR_FILE, "can't write %s: %s", path, strerror(errno));
}

static gp_status write_and_close(FILE *file, const char *path,
                                 gp_status (*write)(FILE *file, void *data), void *data) {
  const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  const locale_t previous = uselocale(plain);
  const gp_status status = write(file, data);
  uselocale(previous);
  freelocale(plain);
  const bool write_failed = ferror(file) != 0;
  const bool close_failed = fclose(file) != 0;
  return status == GP_OK && (write_failed || close_failed) ? cannot_write(path) : status;
}

gp_status gp_write_file(const char *path, gp_status (*write)(FILE *file, void *data), void *data) {
  static _Atomic unsigned serial;

  // A rename would replace a pipe or a device, where the caller means to write into it.
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    FILE *file = fopen(path, "wbe");
    return file != NULL ? write_and_close(file, path, write, data) : cannot_write(path);
  }

  char resolved[PATH_MAX]; // So that a link stays, and its target is replaced.
  const char *target = exists && realpath(path, resolved) != NULL ? resolved : path;
  char temporary[PATH_MAX + 32];
  snprintf(temporary, sizeof temporary, "%s.%d-%u.tmp", target, (int)getpid(), serial++);
  FILE *file = fopen(temporary, "wbxe");
  if (file == NULL) {
    return cannot_write(path);
  }
  if (exists) {
    fchmod(fileno(file), old.st_mode & ACCESSPERMS);
  }

  gp_status status = write_and_close(file, path, write, data);
  if (status == GP_OK && rename(temporary, target) != 0) {
    status = cannot_write(path);
  }
  if (status != GP_OK) {
    unlink(temporary);
  }
  return status;
}
