#include "jit/hot.h"

#include "base/alloc.h"
#include "jit/background.h"
#include "platform/lock.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_CODES = 2048, // Each stays loaded for good, since any number of programs may share it.
  MAX_STEPS = 8192,
  EAGERNESS = 16,         // Compiling in the background costs the program this much less.
  REPLAYS = 1000,         // How often captured work is taken to run.
  LARGE_ON_GPU = 1 << 20, // Work on this many points that comes twice is taken to go on.
};

// Rough figures, in picoseconds. What a step saves at each point is for one core or multiprocessor.
// A GPU's interpreter also keeps each step waiting for the last, however few the points are.
typedef struct economy {
  double saved_per_point, saved_per_call, compile, compile_per_step;
  double look_up; // In the disk cache.
} economy;

static const economy on_host = {100, 0, 6e10, 1e9, 1e8}, on_gpu = {500, 3e5, 1.5e11, 5e9, 0};

// What it is worth doing to get the code.
typedef enum effort { NOTHING, LOOK_UP, COMPILE_IN_BACKGROUND, COMPILE } effort;

typedef enum readiness { UNTRIED, READY, FAILED } readiness;

typedef struct gp_generated {
  gp_code code;
  const void *entry;
  _Atomic readiness on[GP_MAX_DEVICES];
  struct gp_generated *next;
} gp_generated;

// Guards the list and the codes. Only eager work waits for it: meanwhile, the rest interprets.
static pthread_mutex_t compiling = PTHREAD_MUTEX_INITIALIZER;
static gp_generated *codes;
static int code_count;

static _Atomic int64_t uses;
static char last_problem[GP_MESSAGE_SIZE]; // Under the runtime's lock.

// Compiling once the interpreter has lost as much time as it takes never costs over twice the best.
static effort worthy_effort(const gp_context *context, const gp_device *device, gp_hot *hot,
                            const gp_hot_work *work) {
  if (gp_settings.generate == GP_GENERATE_ON) {
    return COMPILE;
  }
  if (gp_device_is_emulated(device)) {
    return NOTHING;
  }
  if (work->is_eager) {
    return COMPILE;
  }
  const economy *costs = gp_device_is_host(device) ? &on_host : &on_gpu;
  const double cost = costs->compile + costs->compile_per_step * (double)work->steps;
  const double per_step = costs->saved_per_call + costs->saved_per_point * (double)work->points /
                                                      device->info.multiprocessors;
  double saved = per_step * (double)work->steps * (context->capture != NULL ? REPLAYS : 1);
  if (costs == &on_gpu && work->points >= LARGE_ON_GPU) {
    saved = fmax(saved, cost / 2);
  }
  if (saved < cost) {
    saved += (double)atomic_fetch_add(&hot->saved_picoseconds, (int64_t)saved);
  }
  if (saved >= cost) {
    return COMPILE;
  }
  if (costs == &on_host && saved >= cost / EAGERNESS) {
    return context->capture != NULL ? COMPILE
                                    : COMPILE_IN_BACKGROUND; // A capture keeps its kernels.
  }
  return saved >= costs->look_up ? LOOK_UP : NOTHING;
}

static gp_status write_text(const gp_device *device, const gp_hot_work *work, char **text) {
  size_t size;
  FILE *file = open_memstream(text, &size);
  if (file == NULL) {
    return gp_fail(GP_ERROR_MEMORY, "out of host memory");
  }
  fputs(GP_CODE_PREAMBLE, file);
  if (!gp_device_is_host(device)) {
    fputs("#define GP_ON_GPU 1\n", file); // For the debug device too.
  }
  const bool write_failed = work->write(file, work->data) != GP_OK || ferror(file) != 0;
  if (fclose(file) != 0 || write_failed || *text == NULL) {
    return gp_fail(GP_ERROR_MEMORY, "out of host memory");
  }
  return GP_OK;
}

// Takes the text, unless it fails.
static gp_status create(char *text, const gp_kernel *interpreter, gp_generated **result) {
  gp_generated *made;
  GP_TRY(GP_ALLOC(made, 1));
  if (gp_code_init(&made->code, interpreter->name, text, interpreter->module) != GP_OK) {
    free(made);
    return GP_ERROR_MEMORY;
  }
  made->code.kernel.symbol = "gp_generated";
  made->code.kernel.args_size = interpreter->args_size;
  made->code.kernel.max_block_threads = interpreter->max_block_threads;
  *result = made;
  return GP_OK;
}

static gp_generated *search(const char *text) {
  gp_generated *made = codes;
  while (made != NULL && strcmp(gp_code_text(&made->code), text) != 0) {
    made = made->next;
  }
  return made;
}

// Gives the listed code with the work's text. New code joins the list if it may be compiled, or if
// the disk cache has it; otherwise the result is NULL.
static gp_status find_or_add(gp_device *device, const gp_hot_work *work, bool may_compile,
                             gp_generated **result) {
  char *text = NULL;
  gp_generated *made = NULL;
  gp_status status = write_text(device, work, &text);
  *result = status == GP_OK ? search(text) : NULL;
  if (status == GP_OK && *result == NULL) {
    status = code_count < MAX_CODES ? create(text, work->interpreter, &made)
                                    : gp_fail(GP_ERROR_UNAVAILABLE,
                                              "a process generates at most %d programs", MAX_CODES);
  }
  if (made == NULL) {
    free(text);
  } else if (may_compile || gp_code_is_cached(&made->code, device)) {
    made->next = codes;
    *result = codes = made;
    code_count++;
  } else {
    gp_code_release(&made->code);
    free(made);
  }
  return status;
}

static gp_status make_ready(gp_generated *made, gp_device *device) {
  if (made->on[device->index] != UNTRIED) {
    return GP_OK;
  }
  gp_status status = GP_OK;
  if (!gp_device_is_host(device)) {
    status = gp_code_load(&made->code, device);
  } else if (made->entry == NULL) {
    gp_background_wait(&made->code);
    status = gp_code_entry(&made->code, GP_FORM_HOST, &made->entry);
  }
  made->on[device->index] = status == GP_OK ? READY : FAILED;
  return status;
}

// Whether the code can be had with that effort. If not, this may start to compile it.
static bool is_in_reach(gp_generated *made, gp_device *device, gp_hot *hot, effort worth) {
  if (worth == COMPILE || made->on[device->index] != UNTRIED) {
    return true;
  }
  if (gp_background_is_compiling(&made->code)) {
    hot->is_in_background = true;
    hot->has_tried_cache = false;
    return false;
  }
  if (gp_code_is_cached(&made->code, device)) {
    return true;
  }
  if (worth == COMPILE_IN_BACKGROUND && !atomic_exchange(&hot->is_in_background, true)) {
    hot->has_tried_cache = !gp_background_start(&made->code);
  }
  return false;
}

static void generate(gp_device *device, gp_hot *hot, const gp_hot_work *work, effort worth) {
  gp_generated *made = hot->code;
  gp_status status = GP_OK;
  hot->has_tried_cache = true;
  if (made == NULL) {
    status = find_or_add(device, work, worth > LOOK_UP, &made);
    hot->code = made;
    hot->is_hopeless = status != GP_OK;
  }
  if (made != NULL && is_in_reach(made, device, hot, worth)) {
    status = make_ready(made, device);
  }
  if (status != GP_OK) {
    gp_lock();
    snprintf(last_problem, sizeof last_problem, "%s", gp_message());
    gp_unlock();
  }
}

// Whether that effort could change anything now.
static bool is_due(const gp_hot *hot, effort worth) {
  if (worth == NOTHING || worth == COMPILE) {
    return worth == COMPILE;
  }
  if (hot->is_in_background) {
    return !hot->has_tried_cache && !gp_background_is_compiling(&hot->code->code);
  }
  return worth == COMPILE_IN_BACKGROUND || !hot->has_tried_cache;
}

static readiness readiness_of(const gp_hot *hot, const gp_device *device) {
  const gp_generated *made = hot->code;
  return made != NULL ? made->on[device->index] : hot->is_hopeless ? FAILED : UNTRIED;
}

static const gp_generated *find(const gp_context *context, gp_device *device, gp_hot *hot,
                                const gp_hot_work *work) {
  if (context->shuns_compiler || !gp_may_generate(work->points) || work->steps > MAX_STEPS) {
    return NULL;
  }
  if (readiness_of(hot, device) == UNTRIED) {
    const effort worth = worthy_effort(context, device, hot, work);
    if (is_due(hot, worth) &&
        (work->is_eager ? pthread_mutex_lock : pthread_mutex_trylock)(&compiling) == 0) {
      generate(device, hot, work, worth);
      pthread_mutex_unlock(&compiling);
    }
  }
  if (readiness_of(hot, device) != READY) {
    return NULL;
  }
  // Threads may lose each other's counts, where a locked addition would wait for earlier stores.
  atomic_store_explicit(&uses, uses + 1, memory_order_relaxed);
  return hot->code;
}

const void *gp_hot_entry(const gp_context *context, gp_device *device, gp_hot *hot,
                         const gp_hot_work *work) {
  const gp_generated *made = find(context, device, hot, work);
  return made != NULL ? made->entry : NULL;
}

const gp_kernel *gp_hot_kernel(const gp_context *context, gp_device *device, gp_hot *hot,
                               const gp_hot_work *work) {
  const gp_generated *made = find(context, device, hot, work);
  return made != NULL ? &made->code.kernel : work->interpreter;
}

int64_t gp_generation_report(char problem[GP_MESSAGE_SIZE]) {
  gp_lock();
  memcpy(problem, last_problem, sizeof last_problem);
  gp_unlock();
  return uses;
}
