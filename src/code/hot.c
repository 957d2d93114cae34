#include "code/hot.h"

#include "code/code.h"
#include "runtime/alloc.h"
#include "runtime/lock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_CODES = 2048, // Each stays loaded for good, since any number of programs may share it.
  MAX_STEPS = 8192,
  REPLAYS = 1000, // How often captured work is taken to run.
};

// Rough figures, in picoseconds. What a step saves is for one core or multiprocessor.
typedef struct economy {
  double saved_per_step, compile, compile_per_step;
} economy;

static const economy on_host = {100, 6e10, 1e9}, on_gpu = {250, 5e11, 5e9};

typedef enum readiness { UNTRIED, READY, FAILED } readiness;

typedef struct gp_generated {
  gp_code code;
  const void *entry;
  _Atomic readiness on[GP_MAX_DEVICES];
  struct gp_generated *next;
} gp_generated;

// Guards the list and the codes. Nobody waits for it: meanwhile, they interpret.
static pthread_mutex_t compiling = PTHREAD_MUTEX_INITIALIZER;
static gp_generated *codes;
static int code_count;

static _Atomic int64_t uses;
static char last_problem[GP_MESSAGE_SIZE]; // Under the runtime's lock.

// Compiling once the interpreter has lost as much time as it takes never costs over twice the best.
static bool pays(const gp_context *context, const gp_device *device, gp_hot *hot,
                 const gp_hot_work *work) {
  if (gp_settings.generate == GP_GENERATE_ON) {
    return true;
  }
  if (gp_device_is_emulated(device)) {
    return false;
  }
  const economy *costs = gp_device_is_host(device) ? &on_host : &on_gpu;
  const double cost = costs->compile + costs->compile_per_step * (double)work->steps;
  const double saved = costs->saved_per_step * (double)work->points * (double)work->steps /
                       device->info.multiprocessors * (context->capture != NULL ? REPLAYS : 1);
  return saved >= cost ||
         saved + (double)atomic_fetch_add(&hot->saved_picoseconds, (int64_t)saved) >= cost;
}

static gp_status write_text(const gp_hot_work *work, char **text) {
  size_t size;
  FILE *file = open_memstream(text, &size);
  if (file == NULL) {
    return gp_fail(GP_ERROR_MEMORY, "out of host memory");
  }
  fputs(GP_CODE_PREAMBLE, file);
  const bool write_failed = work->write(file, work->data) != GP_OK || ferror(file) != 0;
  if (fclose(file) != 0 || write_failed || *text == NULL) {
    return gp_fail(GP_ERROR_MEMORY, "out of host memory");
  }
  return GP_OK;
}

// Takes the text, and leaves NULL, if it is new.
static gp_status find_or_add(char **text, const gp_kernel *interpreter, gp_generated **result) {
  for (*result = codes; *result != NULL; *result = (*result)->next) {
    if (strcmp(gp_code_text(&(*result)->code), *text) == 0) {
      return GP_OK;
    }
  }
  if (code_count == MAX_CODES) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "a process generates at most %d programs", MAX_CODES);
  }
  gp_generated *made;
  GP_TRY(GP_ALLOC(made, 1));
  if (gp_code_init(&made->code, interpreter->name, *text, interpreter->module) != GP_OK) {
    free(made);
    return GP_ERROR_MEMORY;
  }
  *text = NULL;
  made->code.kernel.symbol = "gp_generated";
  made->code.kernel.args_size = interpreter->args_size;
  made->code.kernel.max_block_threads = interpreter->max_block_threads;
  made->next = codes;
  *result = codes = made;
  code_count++;
  return GP_OK;
}

static gp_status make_ready(gp_generated *made, gp_device *device) {
  if (made->on[device->index] != UNTRIED) {
    return GP_OK;
  }
  gp_status status = GP_OK;
  if (!gp_device_is_host(device)) {
    status = gp_code_load(&made->code, device);
  } else if (made->entry == NULL) {
    status = gp_code_entry(&made->code, GP_FORM_HOST, &made->entry);
  }
  made->on[device->index] = status == GP_OK ? READY : FAILED;
  return status;
}

static void generate(gp_device *device, gp_hot *hot, const gp_hot_work *work) {
  gp_generated *made = hot->code;
  gp_status status = GP_OK;
  if (made == NULL) {
    char *text = NULL;
    status = write_text(work, &text);
    status = status == GP_OK ? find_or_add(&text, work->interpreter, &made) : status;
    free(text);
    hot->code = status == GP_OK ? made : NULL;
    hot->is_hopeless = status != GP_OK;
  }
  if (status != GP_OK || make_ready(made, device) != GP_OK) {
    gp_lock();
    snprintf(last_problem, sizeof last_problem, "%s", gp_message());
    gp_unlock();
  }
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
  if (readiness_of(hot, device) == UNTRIED && pays(context, device, hot, work) &&
      pthread_mutex_trylock(&compiling) == 0) {
    generate(device, hot, work);
    pthread_mutex_unlock(&compiling);
  }
  if (readiness_of(hot, device) != READY) {
    return NULL;
  }
  uses++;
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
