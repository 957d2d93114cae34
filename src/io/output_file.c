#include "io/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static gp_status cannot_write(const char *path) {
  return gp_fail(GP_ERROR_FILE, "can't write %s: %s", path, strerror(errno));
}

static gp_status write_and_close(FILE *file, const char *path,
                                 gp_status (*write)(FILE *file, void *data), void *data) {
  char buffer[1 << 16]; // The default one takes a system call for each page.
  setvbuf(file, buffer, _IOFBF, sizeof buffer);
  const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  const locale_t previous = uselocale(plain);
  const gp_status status = write(file, data);
  uselocale(previous);
  freelocale(plain);
  const bool write_failed = ferror(file) != 0;
  const bool close_failed = fclose(file) != 0;
  return status == GP_OK && (write_failed || close_failed) ? cannot_write(path) : status;
}

// A file with no name vanishes if the process is killed. Some file systems, such as NFS, have none.
static int create_beside(const char *target, const char *temporary, bool *has_name) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s", target);
  const int unnamed = access("/proc/self/fd", F_OK) == 0
                          ? open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE)
                          : -1;
  *has_name = unnamed < 0;
  return *has_name ? open(temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE)
                   : unnamed;
}

// The last to let go of a replaced file waits while its blocks are freed, and for any of them that
// are still being written. A thread does that for a large file, if the disk has room to spare.
static _Atomic int old_files_held;

static int hold_if_large(const char *target, const struct stat *old) {
  enum { LARGE_BYTES = 4 << 20, MOST_HELD = 2, ROOM_FACTOR = 8 };
  struct statvfs disk;
  const bool is_worthwhile =
      old != NULL && old->st_size >= LARGE_BYTES && old_files_held < MOST_HELD &&
      statvfs(target, &disk) == 0 &&
      disk.f_bavail * disk.f_frsize / ROOM_FACTOR > (unsigned long long)old->st_size;
  return is_worthwhile ? open(target, O_PATH | O_CLOEXEC) : -1;
}

static void *close_held(void *descriptor) {
  close((int)(intptr_t)descriptor);
  old_files_held--;
  return NULL;
}

static void let_go(int held) {
  void *descriptor = (void *)(intptr_t)held; // NOLINT(performance-no-int-to-ptr)
  pthread_t thread;
  old_files_held++;
  if (pthread_create(&thread, NULL, close_held, descriptor) == 0) {
    pthread_detach(thread);
  } else {
    close_held(descriptor);
  }
}

// `old` is NULL for a new file.
static gp_status replace(const char *path, const char *target, const struct stat *old,
                         gp_status (*write)(FILE *file, void *data), void *data) {
  static _Atomic unsigned serial;
  char temporary[PATH_MAX + 32], own[32];
  snprintf(temporary, sizeof temporary, "%s.%d-%u.tmp", target, (int)getpid(), serial++);
  bool has_name;
  const int descriptor = create_beside(target, temporary, &has_name);
  if (descriptor < 0) {
    return cannot_write(path);
  }
  if (old != NULL) {
    fchmod(descriptor, old->st_mode & ACCESSPERMS);
  }
  snprintf(own, sizeof own, "/proc/self/fd/%d", descriptor);
  FILE *file = fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "wb");
  gp_status status = file != NULL ? write_and_close(file, path, write, data) : cannot_write(path);
  const int held = has_name ? -1 : hold_if_large(target, old); // NFS would keep it under a name.
  if (status == GP_OK &&
      ((!has_name && linkat(AT_FDCWD, own, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) != 0) ||
       rename(temporary, target) != 0)) {
    status = cannot_write(path);
  }
  if (status != GP_OK) {
    unlink(temporary);
  }
  close(descriptor);
  if (held >= 0) {
    let_go(held);
  }
  return status;
}

gp_status gp_write_file(const char *path, gp_status (*write)(FILE *file, void *data), void *data) {
  // A rename would replace a pipe, a device or a dangling link, where the caller means to write
  // through it.
  struct stat old;
  const bool exists = stat(path, &old) == 0;
  if (exists ? !S_ISREG(old.st_mode) : lstat(path, &old) == 0) {
    FILE *file = fopen(path, "wbe");
    return file != NULL ? write_and_close(file, path, write, data) : cannot_write(path);
  }
  if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) {
    return cannot_write(path);
  }
  char resolved[PATH_MAX]; // So that a link stays, and its target is replaced.
  const char *target = exists && realpath(path, resolved) != NULL ? resolved : path;
  return replace(path, target, exists ? &old : NULL, write, data);
}
