#include "backends/gpu/markers.h"

#include <dlfcn.h>

void *gp_markers_function(gp_markers *markers, const char *name) {
  if (!markers->has_searched) { // Threads that search at once find the same.
    void *library;
    markers->handle = gp_library_open(markers->library, &library) == GP_OK ? library : NULL;
    markers->has_searched = true;
  }
  return markers->handle != NULL ? dlsym(markers->handle, name) : NULL;
}

void gp_markers_push(gp_markers *markers, const char *name) {
  int (*push)(const char *) = gp_markers_function(markers, markers->push_name);
  if (push != NULL) {
    push(name);
  }
}

void gp_markers_pop(gp_markers *markers) {
  int (*pop)(void) = gp_markers_function(markers, markers->pop_name);
  if (pop != NULL) {
    pop();
  }
}
