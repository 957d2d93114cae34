// What happens around every call: the lock, failures on request, and the checks on handles.
#include "standin.h"

#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

standin_state standin;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const char *current_call = "a queued operation";
static int late_failure;
static bool is_initialized, is_forked, is_shut_down;
static void *objects; // A search tree.

static const char *const kind_names[] = {"allocation", "stream",   "event",
                                         "module",     "function", "graph"};

void standin_abort(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "stand-in driver: %s: ", current_call);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  abort();
}

static int requested_failure(const char *call) {
  if (standin.calls_until_failure == 0 || --standin.calls_until_failure > 0) {
    return 0;
  }
  standin.failed_call = call;
  return standin.failure;
}

int standin_begin(const char *call, standin_needs needs) {
  STANDIN_REQUIRE(!is_forked, "%s was called in a forked child", call);
  pthread_mutex_lock(&mutex);
  current_call = call;
  STANDIN_REQUIRE(!is_shut_down, "the driver has shut down");
  STANDIN_REQUIRE(is_initialized || needs == NEEDS_NOTHING, "the driver isn't initialised");
  if (needs == NEEDS_CONTEXT || needs == RELEASES_IN_CONTEXT) {
    const int device = standin_this_vendor.current_device();
    STANDIN_REQUIRE(device >= 0, "no context is current");
    if (standin.devices[device].fault != 0) {
      return standin.devices[device].fault;
    }
  }
  const int failure = requested_failure(call);
  if (needs == RELEASES_IN_DRIVER || needs == RELEASES_IN_CONTEXT) {
    late_failure = failure;
    return 0;
  }
  return failure;
}

static void drain_if_stream(const void *node, VISIT visit, int depth) {
  (void)depth;
  standin_object *object = *(standin_object *const *)node;
  if ((visit == leaf || visit == postorder) && object->kind == STANDIN_STREAM) {
    standin_drain(object);
  }
}

int standin_end(int result) {
  result = result != 0 ? result : late_failure;
  if (result == STANDIN_ILLEGAL_ADDRESS || result == STANDIN_LAUNCH_FAILED) {
    twalk(objects, drain_if_stream); // A dead context's work no longer needs anything.
  }
  late_failure = 0;
  pthread_mutex_unlock(&mutex);
  return result;
}

static void note_fork(void) {
  is_forked = true;
}

static void shut_down(void) {
  is_shut_down = true;
}

int standin_init(unsigned flags) {
  STANDIN_REQUIRE(flags == 0, "the flags must be 0");
  if (standin_device_count() == 0) {
    return STANDIN_NO_DEVICE;
  }
  if (!is_initialized) {
    is_initialized = true;
    pthread_atfork(NULL, NULL, note_fork);
    atexit(shut_down);
  }
  return 0;
}

const char *standin_setting(const char *name, const char *usual) {
  char variable[64];
  snprintf(variable, sizeof variable, "STANDIN_%s_%s", standin_this_vendor.name, name);
  const char *value = getenv(variable);
  return value != NULL ? value : usual;
}

int standin_version(int usual) {
  const char *version = standin_setting("VERSION", NULL);
  return version != NULL ? (int)strtol(version, NULL, 10) : usual;
}

int standin_device_count(void) {
  return standin_setting("NO_DEVICES", NULL) != NULL ? 0 : STANDIN_DEVICES;
}

int standin_check_device(int id) {
  STANDIN_REQUIRE(id >= 0 && id < STANDIN_DEVICES, "there is no device %d", id);
  return id;
}

int standin_get_name(char *name, int size, int id) {
  snprintf(name, (size_t)size, "%s stand-in %d", standin_this_vendor.name,
           standin_check_device(id));
  return 0;
}

int standin_get_bus_id(char *bus_id, int size, int id) {
  snprintf(bus_id, (size_t)size, "0000:%02x:00.0", standin_check_device(id) + 1);
  return 0;
}

int standin_log(const char *format, ...) {
  const size_t length = strlen(standin.log);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(standin.log + length, sizeof standin.log - length, format, arguments);
  va_end(arguments);
  return 0;
}

static int by_address(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void *standin_create(standin_kind kind, size_t size) {
  standin_object *object = calloc(1, size);
  STANDIN_REQUIRE(object != NULL && tsearch(object, &objects, by_address), "out of host memory");
  const int device = standin_this_vendor.current_device();
  *object = (standin_object){kind, device, standin.devices[device].generation, 0};
  standin.live[kind]++;
  return object;
}

void *standin_find(standin_kind kind, const void *handle) {
  standin_object *const *found = tfind(handle, &objects, by_address);
  STANDIN_REQUIRE(found != NULL && (*found)->kind == kind, "%p is no live %s", handle,
                  kind_names[kind]);
  STANDIN_REQUIRE((*found)->generation == standin.devices[(*found)->device].generation,
                  "the %s's context has been released", kind_names[kind]);
  return *found;
}

void *standin_find_on_current(standin_kind kind, const void *handle) {
  standin_object *object = standin_find(kind, handle);
  STANDIN_REQUIRE(object->device == standin_this_vendor.current_device(),
                  "the %s belongs to device %d, which isn't current", kind_names[kind],
                  object->device);
  return object;
}

void standin_destroy(void *handle) {
  standin_object *object = handle;
  STANDIN_REQUIRE(object->pending == 0, "queued work still needs the %s", kind_names[object->kind]);
  standin.live[object->kind]--;
  tdelete(object, &objects, by_address);
  free(object);
}
