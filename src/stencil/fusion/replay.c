#include "stencil/fusion/replay.h"

#include "base/integer.h"
#include "platform/isa.h"
#include "stencil/fusion/wavefront.h"

#include <stdlib.h>

enum {
  WORTHY_REPLAYS = 8, // Planning takes about as long as a few.
  MAX_OPERATIONS = 4096,
  MAX_CHAIN = 128,
};

// Commands that follow each other. One that can't be divided is a chain by itself.
typedef struct chain {
  int first, length;
  gp_wavefront front;
} chain;

typedef struct gp_fusion {
  int threads;
  int command_count;
  gp_divisible *commands;
  GP_LIST(chain) chains;
  int repeats; // The replays that it can take at once, or 0 if nothing is fused.
  gp_buffer *scratch;
  size_t thread_bytes;
} gp_fusion;

static void destroy(gp_fusion *fusion) {
  if (fusion == NULL) {
    return;
  }
  for (int i = 0; i < fusion->command_count; i++) {
    free(fusion->commands[i].args);
  }
  for (int i = 0; i < fusion->chains.count; i++) {
    gp_wavefront_release(&fusion->chains.items[i].front);
  }
  gp_buffer_release(fusion->scratch);
  free(fusion->chains.items);
  free(fusion->commands);
  free(fusion);
}

// Threads would wait for the one that writes a row which they all read.
static bool can_follow(const gp_fusion *fusion, const gp_divisible *first,
                       const gp_divisible *next) {
  bool can = next->footprint_count > 0 || (next->finishes && next > first);
  for (const gp_divisible *work = first; can && work < next; work++) {
    can = !gp_divisible_awaits(next, work) &&
          (fusion->threads == 1 || !gp_divisible_shares_row(next, work));
  }
  return can;
}

static gp_status add_chain(gp_fusion *fusion, int first, int *end) {
  const gp_divisible *commands = &fusion->commands[first];
  const int left = (int)gp_min(fusion->command_count - first, MAX_CHAIN);
  int length = 0;
  bool finishes = false;
  while (length < left && can_follow(fusion, commands, &commands[length])) {
    finishes |= commands[length++].finishes;
  }
  *end = first + (int)gp_max(length, 1);
  GP_TRY(GP_LIST_ADD(fusion->chains, (chain){first, .length = *end - first}));
  gp_wavefront *front = &fusion->chains.items[fusion->chains.count - 1].front;
  if (length > 0) {
    GP_TRY(gp_wavefront_plan(commands, length, fusion->threads,
                             length == fusion->command_count && !finishes, front));
  }
  fusion->repeats = (int)gp_max(fusion->repeats, front->repeats);
  return GP_OK;
}

static gp_status plan(gp_context *context, const gp_capture *capture, gp_fusion *fusion) {
  const gp_capture_facts facts = gp_capture_describe(capture);
  GP_TRY(GP_ALLOC(fusion->commands, facts.operations));
  fusion->command_count = (int)facts.operations;
  for (int i = 0; i < fusion->command_count; i++) {
    GP_TRY(gp_divisible_describe(gp_capture_launch_at(capture, i), &fusion->commands[i]));
    const size_t bytes = fusion->commands[i].scratch_bytes;
    fusion->thread_bytes = bytes > fusion->thread_bytes ? bytes : fusion->thread_bytes;
  }
  for (int first = 0; first < fusion->command_count;) {
    GP_TRY(add_chain(fusion, first, &first));
  }
  fusion->thread_bytes += GP_CACHE_LINE;
  return fusion->repeats > 0
             ? gp_buffer_create(context, facts.device,
                                (size_t)fusion->threads * fusion->thread_bytes, &fusion->scratch)
             : GP_OK;
}

static gp_status plan_if_due(gp_context *context, gp_replayer *replayer, int64_t times) {
  const gp_capture_facts facts = gp_capture_describe(replayer->capture);
  const int threads = facts.device->info.multiprocessors;
  if (replayer->fusion != NULL || times < WORTHY_REPLAYS - replayer->replays ||
      facts.operations > MAX_OPERATIONS) {
    return GP_OK;
  }
  gp_fusion *fusion;
  GP_TRY(GP_ALLOC(fusion, 1));
  fusion->threads = threads;
  const gp_status status = plan(context, replayer->capture, fusion);
  if (status != GP_OK) {
    destroy(fusion);
    return status;
  }
  replayer->fusion = fusion;
  return GP_OK;
}

typedef struct job {
  const gp_replayer *replayer;
  int repeats;
} job;

static gp_status run_chain(const gp_fusion *fusion, const chain *own, int repeats) {
  const gp_divisible *commands = fusion->commands + own->first;
  GP_TRY(gp_wavefront_run(&own->front, commands, repeats, gp_buffer_data(fusion->scratch),
                          fusion->thread_bytes));
  for (int i = 0; i < own->length; i++) {
    GP_TRY(gp_divisible_finish(&commands[i]));
  }
  return GP_OK;
}

static gp_status run_fused(gp_stream *stream, const void *data) {
  const job *given = data;
  const gp_fusion *fusion = given->replayer->fusion;
  for (int i = 0; i < fusion->chains.count; i++) {
    const chain *next = &fusion->chains.items[i];
    GP_TRY(next->front.repeats > 0
               ? run_chain(fusion, next, given->repeats)
               : gp_capture_queue(given->replayer->capture, stream, next->first, next->length));
  }
  return GP_OK;
}

static gp_status replay_on_gpu(gp_context *context, gp_replayer *replayer, int64_t times,
                               int64_t *taken) {
  gp_gpu_fusion *fusion = &replayer->on_gpu;
  const bool may_fuse = context->capture == NULL && context->profile == NULL;
  if (may_fuse && times >= WORTHY_REPLAYS - replayer->replays) {
    const int64_t replays = replayer->replays + gp_min(times, INT32_MAX);
    GP_TRY(gp_gpu_fuse_if_due(context, replayer->capture, replays, fusion));
  }
  const bool fuses = may_fuse && fusion->capture != NULL && times >= fusion->repeats;
  *taken = fuses ? fusion->repeats : 1;
  replayer->replays += *taken;
  return gp_capture_replay(context, fuses ? fusion->capture : replayer->capture);
}

gp_status gp_replay(gp_context *context, gp_replayer *replayer, int64_t times, int64_t *taken) {
  const gp_device *device = gp_capture_describe(replayer->capture).device;
  if (!gp_device_is_host(device)) {
    return replay_on_gpu(context, replayer, times, taken);
  }
  const bool may_fuse = gp_current_stream(context, device)->runs_inline &&
                        context->capture == NULL && context->profile == NULL;
  GP_TRY(may_fuse ? plan_if_due(context, replayer, times) : GP_OK);
  const bool fuses = may_fuse && gp_replayer_fuses(replayer);
  *taken = fuses ? gp_min(times, replayer->fusion->repeats) : 1;
  replayer->replays += *taken;
  return fuses ? gp_capture_submit(context, replayer->capture, run_fused,
                                   &(job){replayer, .repeats = (int)*taken})
               : gp_capture_replay(context, replayer->capture);
}

bool gp_replayer_fuses(const gp_replayer *replayer) {
  return replayer->on_gpu.capture != NULL ||
         (replayer->fusion != NULL && replayer->fusion->repeats > 0);
}

void gp_replayer_release(gp_replayer *replayer) {
  destroy(replayer->fusion);
  if (replayer->on_gpu.capture != NULL) {
    gp_capture_destroy(replayer->on_gpu.capture);
  }
  if (replayer->capture != NULL) {
    gp_capture_destroy(replayer->capture);
  }
}
