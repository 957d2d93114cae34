#include "stencil/fusion/backlog.h"

#include "base/alloc.h"
#include "platform/caches.h"
#include "runtime/ordering.h"
#include "stencil/fusion/wavefront.h"
#include "stencil/pass.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 6, MAX_HABITS = 16 };

// An order for a chain's rows, which takes a tenth of their time to find.
typedef struct order {
  GP_LIST(int64_t) facts; // All that it depends on.
  gp_wavefront front;
} order;

// What came after a stencil's last step. Stencils are only compared, since they may have gone.
typedef struct habit {
  uintptr_t stencil, follower; // The follower is 0 if it was anything else.
  bool is_futile;              // Whether waiting for that one has gained nothing.
  order order;                 // Of the last chain that began with the stencil.
} habit;

typedef struct gp_backlog_state {
  habit habits[MAX_HABITS];
  int next_habit;
  uintptr_t last; // The stencil of the last step, while the backlog is open.
  gp_device *device;
  int count;
  uintptr_t stencils[MAX_STEPS];
  gp_launch *launches[MAX_STEPS];
  gp_divisible chain[MAX_STEPS];
} gp_backlog_state;

static void release_order(order *known) {
  free(known->facts.items);
  gp_wavefront_release(&known->front);
}

static habit *habit_of(gp_backlog_state *state, uintptr_t stencil) {
  for (habit *known = state->habits; known < state->habits + MAX_HABITS; known++) {
    if (known->stencil == stencil) {
      return known;
    }
  }
  state->next_habit = (state->next_habit + 1) % MAX_HABITS;
  release_order(&state->habits[state->next_habit].order);
  state->habits[state->next_habit] = (habit){.stencil = stencil};
  return &state->habits[state->next_habit];
}

static void note_step(gp_backlog_state *state, uintptr_t stencil) {
  habit *before = state->last != 0 ? habit_of(state, state->last) : NULL;
  if (before != NULL && before->follower != stencil) {
    before->follower = stencil;
    before->is_futile = false;
  }
  state->last = stencil;
}

static bool is_waiting(const gp_backlog_state *state, uintptr_t stencil) {
  bool is_so = false;
  for (int i = 0; i < state->count; i++) {
    is_so |= state->stencils[i] == stencil;
  }
  return is_so;
}

// A launch counts as one of the script's views of each buffer, and so leaves it private.
static void hold_buffers(const gp_launch *launch, bool holds) {
  for (int i = 0; i < launch->access_count; i++) {
    gp_buffer *buffer = (gp_buffer *)launch->accesses[i].memory;
    if (buffer != NULL) {
      buffer->views += holds ? 1 : -1;
      holds ? (void)gp_buffer_retain(buffer) : gp_buffer_release(buffer);
    }
  }
}

static bool is_private(const gp_context *context, const gp_array *arrays, int count) {
  bool is_so = true;
  for (int k = 0; k < count; k++) {
    is_so &= gp_buffer_is_private(context, arrays[k].buffer);
  }
  return is_so;
}

// Whether one of the first footprints of the chain, up to `end` of its last step, has that memory.
static bool has_touched(const gp_divisible *chain, const gp_divisible *last,
                        const gp_footprint *end, bool as_writer) {
  for (const gp_divisible *work = chain; work <= last; work++) {
    const gp_footprint *print = work->footprints;
    for (; print < work->footprints + work->footprint_count && print != end; print++) {
      if (print->memory == end->memory && print->first == end->first &&
          (print->writes || !as_writer)) {
        return true;
      }
    }
  }
  return false;
}

// In one pass, each array is read once, even if it is only to be written, and is written once. A
// step by itself streams its results past the caches, unless it is in place.
static bool saves_traffic(const gp_backlog_state *state) {
  int64_t apart = 0, together = 0;
  for (const gp_divisible *work = state->chain; work < state->chain + state->count; work++) {
    const bool is_in_place = ((const gp_sweep *)work->args)->is_in_place;
    for (int k = 0; k < work->footprint_count; k++) {
      const gp_footprint *print = &work->footprints[k];
      const int64_t bytes = print->pitch != 0 ? work->rows * print->width : 0;
      apart += bytes * (is_in_place ? print->writes + !has_touched(work, work, print, false) : 1);
      together += bytes * (!has_touched(state->chain, work, print, false) +
                           (print->writes && !has_touched(state->chain, work, print, true)));
    }
  }
  return 10 * together <= 9 * apart;
}

// Arrays may take each other's parts, so a memory is known by where the chain first has it.
static int64_t first_use(const gp_divisible *chain, const gp_memory *memory) {
  for (int64_t i = 0;; i++) {
    for (int k = 0; k < chain[i].footprint_count; k++) {
      if (chain[i].footprints[k].memory == memory) {
        return i * GP_MAX_FOOTPRINTS + k;
      }
    }
  }
}

static gp_status add_facts(order *result, const int64_t *facts, size_t count) {
  for (size_t i = 0; i < count; i++) {
    GP_TRY(GP_LIST_ADD(result->facts, facts[i]));
  }
  return GP_OK;
}

static gp_status list_facts(const gp_backlog_state *state, int threads, order *result) {
  for (const gp_divisible *work = state->chain; work < state->chain + state->count; work++) {
    const int64_t own[] = {threads,          work->rows,        work->row_cells,
                           work->least_rows, work->is_periodic, work->footprint_count};
    GP_TRY(add_facts(result, own, GP_COUNT_OF(own)));
    for (int k = 0; k < work->footprint_count; k++) {
      const gp_footprint *print = &work->footprints[k];
      const int64_t more[] = {first_use(state->chain, print->memory),
                              print->first,
                              print->width,
                              print->pitch,
                              print->reach,
                              print->writes};
      GP_TRY(add_facts(result, more, GP_COUNT_OF(more)));
    }
  }
  return GP_OK;
}

// NULL if there is none that pays.
static const gp_wavefront *find_order(gp_backlog_state *state, int threads) {
  order *known = &habit_of(state, state->stencils[0])->order, wanted = {0};
  bool is_found = list_facts(state, threads, &wanted) == GP_OK;
  const size_t bytes = (size_t)wanted.facts.count * sizeof(int64_t);
  if (is_found && (wanted.facts.count != known->facts.count ||
                   memcmp(wanted.facts.items, known->facts.items, bytes) != 0)) {
    is_found =
        gp_wavefront_plan(state->chain, state->count, threads, false, &wanted.front) == GP_OK;
    if (is_found) {
      const order older = *known;
      *known = wanted;
      wanted = older;
    }
  }
  release_order(&wanted);
  return is_found && known->front.repeats > 0 ? &known->front : NULL;
}

// False if it has done nothing.
static bool run_together(gp_backlog_state *state) {
  size_t thread_bytes = 0;
  bool can = true;
  for (int i = 0; can && i < state->count; i++) {
    gp_divisible *work = &state->chain[i];
    can = gp_divisible_describe(state->launches[i], work) == GP_OK && work->footprint_count > 0;
    thread_bytes = work->scratch_bytes > thread_bytes ? work->scratch_bytes : thread_bytes;
  }
  thread_bytes = (thread_bytes / GP_CACHE_LINE + 1) * GP_CACHE_LINE;
  const int threads = state->device->info.multiprocessors;
  const gp_wavefront *front = can && saves_traffic(state) ? find_order(state, threads) : NULL;
  char *scratch =
      front != NULL ? aligned_alloc(GP_CACHE_LINE, (size_t)threads * thread_bytes) : NULL;
  if (scratch == NULL) {
    return false;
  }
  (void)gp_wavefront_run(front, state->chain, 1, scratch, thread_bytes); // Sweeps don't fail.
  free(scratch);
  return true;
}

static void take_steps(gp_backlog_state *state) {
  const bool has_fused = state->count > 1 && run_together(state);
  for (int i = 0; i < state->count; i++) {
    const gp_device *device = state->device;
    if (!has_fused) {
      (void)device->backend->launch(device->default_stream->native, state->launches[i]);
      habit_of(state, state->stencils[i])->is_futile |= i + 1 < state->count;
    }
    hold_buffers(state->launches[i], false);
    free(state->launches[i]);
    free(state->chain[i].args);
    memset(&state->chain[i], 0, sizeof *state->chain);
  }
  state->count = 0;
}

void gp_backlog_close(gp_backlog *backlog) {
  backlog->is_open = false;
  take_steps(backlog->state);
  note_step(backlog->state, 0);
}

void gp_backlog_release(gp_backlog *backlog) {
  gp_backlog_settle(backlog);
  for (int i = 0; backlog->state != NULL && i < MAX_HABITS; i++) {
    release_order(&backlog->state->habits[i].order);
  }
  free(backlog->state);
  backlog->state = NULL;
}

// Gives a copy of the step's launch that holds its buffers, or NULL if it has to run now.
static gp_status prepare(gp_pass *pass, const gp_array *outputs, gp_launch **result) {
  for (int k = 0; k < pass->stencil->output_count; k++) {
    GP_TRY(gp_pass_check_output(pass, &outputs[k], "the output"));
  }
  if (!gp_pass_writes_directly(pass, outputs)) {
    return GP_OK;
  }
  GP_TRY(gp_pass_reserve(pass, 1));
  gp_access accesses[GP_PASS_MAX_ACCESSES];
  const gp_launch launch = gp_pass_launch_on_host(pass, accesses);
  gp_launch *copy = gp_launch_clone(&launch);
  if (copy != NULL && gp_may_run_here(pass->context, pass->device, accesses, launch.access_count)) {
    hold_buffers(*result = copy, true);
  } else {
    free(copy);
  }
  gp_buffer_release(pass->scratch);
  return GP_OK;
}

// Arrays that the last cache holds have little to gain.
static bool may_wait(const gp_context *context, const gp_stencil *stencil, const gp_array *outputs,
                     const gp_array *fields) {
  int64_t bytes = 0;
  for (int k = 0; stencil->axis_count > 1 && k < stencil->field_count; k++) {
    bytes += gp_array_bytes(&fields[k]);
  }
  return bytes > 0 && bytes + stencil->output_count * gp_array_bytes(outputs) > gp_last_cache &&
         gp_device_is_host(gp_array_device(outputs)) &&
         is_private(context, outputs, stencil->output_count) &&
         is_private(context, fields, stencil->field_count);
}

static gp_status add_step(gp_context *context, gp_backlog *backlog, gp_stencil *stencil,
                          const gp_array *outputs, const gp_array *fields, gp_launch **launch) {
  if (backlog->state == NULL) {
    GP_TRY(GP_ALLOC(backlog->state, 1));
  }
  gp_pass pass;
  GP_TRY(gp_pass_begin(context, stencil, fields, &pass));
  GP_TRY(prepare(&pass, outputs, launch));
  if (*launch == NULL) {
    return GP_OK;
  }
  gp_backlog_state *state = backlog->state;
  const uintptr_t name = (uintptr_t)stencil;
  if (state->device != pass.device || is_waiting(state, name)) {
    take_steps(state);
  }
  note_step(state, name);
  backlog->is_open = true;
  state->device = pass.device;
  state->stencils[state->count] = name;
  state->launches[state->count++] = *launch;
  // A loop's last stencil doesn't wait for its first, so a step of the loop leaves nothing undone.
  const habit *usual = habit_of(state, name);
  if (usual->follower == 0 || usual->is_futile || is_waiting(state, usual->follower) ||
      state->count == MAX_STEPS) {
    take_steps(state);
  }
  return GP_OK;
}

gp_status gp_backlog_apply(gp_context *context, gp_backlog *backlog, gp_stencil *stencil,
                           const gp_array *outputs, const gp_array *fields) {
  gp_launch *launch = NULL;
  if (may_wait(context, stencil, outputs, fields)) {
    GP_TRY(add_step(context, backlog, stencil, outputs, fields, &launch));
  }
  if (launch != NULL) {
    return GP_OK;
  }
  gp_backlog_settle(backlog);
  return gp_stencil_apply(context, stencil, outputs, fields);
}
