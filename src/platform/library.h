// Opens vendors' libraries at run time, so that one binary loads on every machine.
#ifndef GP_PLATFORM_LIBRARY_H
#define GP_PLATFORM_LIBRARY_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>

// Whose folders to try when the system's loader doesn't find a library.
typedef enum gp_toolkit { GP_TOOLKIT_NONE, GP_TOOLKIT_CUDA, GP_TOOLKIT_ROCM } gp_toolkit;

typedef struct gp_library_search {
  const char *variable;     // If this is set in the environment, only its file is tried. Optional.
  const char *const *names; // Best first, then NULL. One that the process has loaded wins.
  gp_toolkit toolkit;
} gp_library_search;

// Gives a handle for dlsym. The library stays loaded for good.
gp_status gp_library_open(gp_library_search search, void **library);

// A function, and where its pointer goes in a struct.
typedef struct gp_symbol {
  const char *name;
  size_t offset;
} gp_symbol;

// Fills the struct `table`. The symbols end with one whose name is NULL.
gp_status gp_library_resolve(void *library, const gp_symbol *symbols, void *table);

// Leaves out the names that are too new for a GPU's driver, which runs what toolkits up to its own
// major version have built. `majors` has the least that each name needs, newest first. With NULL,
// or a driver of 0, all are kept.
gp_library_search gp_library_for_driver(gp_library_search search, const int *majors,
                                        int driver_major);

// A library that is opened on first use. Its symbols fill `table`.
typedef struct gp_lazy_library {
  const char *name, *advice;
  gp_library_search search;
  const int *driver_majors; // For gp_library_for_driver.
  const gp_symbol *symbols;
  void *table;
  void *handle;
  int (*get_threads)(void); // OpenBLAS's two, if the library has them.
  void (*set_threads)(int);
  bool was_tried;
  gp_status status;
  char message[GP_MESSAGE_SIZE];
} gp_lazy_library;

gp_status gp_lazy_library_open(gp_lazy_library *library, int driver_major);

#endif
