#include "platform/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPEN_FLAGS = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE };

static const struct {
  const char *variables[2];
  const char *usual_root, *subfolder;
} toolkits[] = {
    [GP_TOOLKIT_CUDA] = {{"CUDA_HOME", "CUDA_PATH"}, "/usr/local/cuda", "lib64"},
    [GP_TOOLKIT_ROCM] = {{"ROCM_PATH", "HIP_PATH"}, "/opt/rocm", "lib"},
};

static const char *nonempty_variable(const char *name) {
  const char *value = name != NULL ? secure_getenv(name) : NULL;
  return value != NULL && *value != '\0' ? value : NULL;
}

// Leaves in `complaint` why a library that exists can't be loaded, such as a missing dependency.
static void *open_first(const char *folder, const char *const *names, int flags, char *complaint) {
  for (; *names != NULL; names++) {
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s%s", folder, *names);
    void *library = dlopen(path, flags);
    if (library != NULL) {
      return library;
    }
    const char *reason = dlerror();
    if (reason != NULL && strstr(reason, *names) == NULL) {
      snprintf(complaint, GP_MESSAGE_SIZE, "%s can't be loaded: %s", *names, reason);
    }
  }
  return NULL;
}

static void *open_in_toolkit(gp_library_search search, char *complaint) {
  const char *roots[] = {nonempty_variable(toolkits[search.toolkit].variables[0]),
                         nonempty_variable(toolkits[search.toolkit].variables[1]),
                         toolkits[search.toolkit].usual_root};
  void *library = NULL;
  for (size_t i = 0; i < sizeof roots / sizeof roots[0] && library == NULL; i++) {
    if (roots[i] != NULL) {
      char folder[PATH_MAX];
      snprintf(folder, sizeof folder, "%s/%s/", roots[i], toolkits[search.toolkit].subfolder);
      library = open_first(folder, search.names, OPEN_FLAGS, complaint);
    }
  }
  return library;
}

static gp_status not_found(const char *const *names) {
  gp_set_message("%s", names[0]);
  for (names++; *names != NULL; names++) {
    gp_set_message("%s%s%s", gp_message(), names[1] != NULL ? ", " : " or ", *names);
  }
  return gp_fail(GP_ERROR_UNAVAILABLE, "%s not found", gp_message());
}

gp_status gp_library_open(gp_library_search search, void **library) {
  const char *chosen = nonempty_variable(search.variable);
  if (chosen != NULL) {
    *library = dlopen(chosen, OPEN_FLAGS);
    return *library != NULL ? GP_OK
                            : gp_fail(GP_ERROR_UNAVAILABLE, "%s: %s", search.variable, dlerror());
  }

  char complaint[GP_MESSAGE_SIZE] = "";
  *library = open_first("", search.names, OPEN_FLAGS | RTLD_NOLOAD, complaint);
  if (*library == NULL) {
    *library = open_first("", search.names, OPEN_FLAGS, complaint);
  }
  if (*library == NULL) {
    *library = open_in_toolkit(search, complaint);
  }
  if (*library != NULL) {
    return GP_OK;
  }
  return *complaint != '\0' ? gp_fail(GP_ERROR_UNAVAILABLE, "%s", complaint)
                            : not_found(search.names);
}

gp_library_search gp_library_for_driver(gp_library_search search, const int *majors,
                                        int driver_major) {
  for (; majors != NULL && driver_major > 0 && search.names[1] != NULL && *majors > driver_major;
       majors++) {
    search.names++;
  }
  return search;
}

gp_status gp_library_resolve(void *library, const gp_symbol *symbols, void *table) {
  for (; symbols->name != NULL; symbols++) {
    void *function = dlsym(library, symbols->name);
    if (function == NULL) {
      return gp_fail(GP_ERROR_UNAVAILABLE, "%s", dlerror());
    }
    memcpy((char *)table + symbols->offset, &function, sizeof function);
  }
  return GP_OK;
}

gp_status gp_lazy_library_open(gp_lazy_library *library, int driver_major) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; // Loading is too slow for gp_lock.
  pthread_mutex_lock(&mutex);
  if (!library->was_tried) {
    library->was_tried = true;
    library->status = gp_library_open(
        gp_library_for_driver(library->search, library->driver_majors, driver_major),
        &library->handle);
    if (library->status == GP_OK) {
      library->status = gp_library_resolve(library->handle, library->symbols, library->table);
      library->get_threads = dlsym(library->handle, "openblas_get_num_threads");
      library->set_threads = dlsym(library->handle, "openblas_set_num_threads");
    }
    snprintf(library->message, sizeof library->message, "%s", gp_message());
  }
  pthread_mutex_unlock(&mutex);
  return library->status == GP_OK ? GP_OK
                                  : gp_fail(library->status, "%s is missing (%s): %s",
                                            library->name, library->message, library->advice);
}
