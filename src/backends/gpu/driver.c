#include "backends/gpu/driver.h"

#include <stdlib.h>
#include <string.h>

static _Atomic unsigned this_process = 1;
static _Atomic bool is_exiting;

static void note_fork(void) {
  this_process++;
}

static void watch_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

static void note_exit(void) {
  is_exiting = true;
}

bool gp_driver_is_usable(const gp_driver *driver) {
  const unsigned process = driver->process;
  return !is_exiting && (process == this_process || process == 0);
}

gp_status gp_driver_check_usable(const gp_driver *driver) {
  if (gp_driver_is_usable(driver)) {
    return GP_OK;
  }
  const char *name = driver->vendor->backend_name;
  if (is_exiting) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s can't be used while the process exits", name);
  }
  return gp_fail(GP_ERROR_UNAVAILABLE,
                 "%s can't be used in a forked child, since the parent had started the driver: "
                 "fork before the first use of a GPU, or run a new program",
                 name);
}

void gp_driver_explain(const gp_driver *driver, gp_result result) {
  const char *name = NULL, *description = NULL;
  driver->vendor->explain(result, &name, &description);
  if (name == NULL || description == NULL) {
    gp_set_message("error %d", result);
  } else if (strcmp(name, description) == 0) {
    gp_set_message("%s", name);
  } else {
    gp_set_message("%s (%s)", description, name);
  }
}

static gp_status check_start(const gp_driver *driver, gp_result result) {
  const gp_vendor *vendor = driver->vendor;
  if (result == 0) {
    return GP_OK;
  }
  gp_driver_explain(driver, result);
  if (result == GP_RESULT_NO_DEVICE) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s finds no %s GPU: %s", vendor->platform,
                   vendor->company, gp_message());
  }
  return gp_fail(GP_ERROR_UNAVAILABLE,
                 "%s doesn't start; check that this machine has an %s GPU "
                 "and its driver: %s",
                 vendor->platform, vendor->company, gp_message());
}

static gp_status load(gp_driver *driver, void **library) {
  GP_TRY(gp_library_open(driver->vendor->library, library));
  GP_TRY(gp_library_resolve(*library, driver->vendor->symbols, &driver->calls));
  return driver->vendor->resolve_own_calls(*library);
}

static bool find_graphs(gp_driver *driver, void *library) {
  const int *oldest = driver->vendor->oldest_with_graphs;
  return (driver->major != oldest[0] ? driver->major > oldest[0] : driver->minor >= oldest[1]) &&
         gp_library_resolve(library, driver->vendor->graph_symbols, &driver->calls) == GP_OK;
}

static gp_status start(gp_driver *driver) {
  const gp_vendor *vendor = driver->vendor;
  void *library;
  if (load(driver, &library) != GP_OK) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s; install %s", gp_message(), vendor->what_to_install);
  }
  int version;
  GP_TRY(check_start(driver, driver->calls.init(0)));
  GP_TRY(check_start(driver, driver->calls.get_version(&version)));
  driver->major = version / vendor->version_units[0];
  driver->minor = version % vendor->version_units[0] / vendor->version_units[1];
  if (driver->major < vendor->oldest_major) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s %d.%d is too old; install %s", vendor->platform,
                   driver->major, driver->minor, vendor->what_to_install);
  }
  driver->has_graphs = find_graphs(driver, library);
  // Exit handlers run in reverse, so this one comes before the driver's own. A host that closes its
  // Lua state later than that must not reach what is left of the driver.
  atexit(note_exit);
  return GP_OK;
}

static gp_status start_once(gp_driver *driver) {
  static pthread_once_t watching = PTHREAD_ONCE_INIT;
  pthread_once(&watching, watch_forks);
  GP_TRY(gp_driver_check_usable(driver));

  gp_status status = GP_OK;
  pthread_mutex_lock(&driver->starting);
  if (!driver->is_started) {
    driver->process = this_process;
    status = start(driver);
    driver->is_started = status == GP_OK;
    driver->process = driver->is_started ? this_process : 0;
  }
  pthread_mutex_unlock(&driver->starting);
  return status;
}

gp_status gp_driver_count_devices(gp_driver *driver, int *count) {
  GP_TRY(start_once(driver));
  GP_TRY(check_start(driver, driver->calls.count_devices(count)));
  return check_start(driver, *count > 0 ? 0 : GP_RESULT_NO_DEVICE);
}
