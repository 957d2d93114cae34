#include "stencil/fusion/gpu_replay.h"

#include "jit/code.h"
#include "stencil/fusion/gpu_copies.h"
#include "stencil/fusion/gpu_group.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_OPERATIONS = 512,
  WORTHY_REPLAYS = 64, // Planning waits for the card a few times for each command.
};

static const double compiling_bytes = 1e12; // That a card moves while one kernel is compiled.

typedef struct fused_kernel {
  gp_gpu_group group;
  const gp_kernel *kernel;
  gp_buffer *numbers; // Where the arguments have no room for them.
} fused_kernel;

typedef struct planner {
  gp_context *context;
  const gp_capture *original;
  gp_device *device;
  int command_count;
  gp_gpu_command *commands;
  GP_LIST(fused_kernel) kernels;
  gp_alternations alternations;
  bool lists_copies;
  bool lacks_spare; // The replays go on unfused. Any other failure may be that of earlier work.
} planner;

static gp_status find_groups(planner *at, int64_t *due) {
  const int count = (int)gp_capture_describe(at->original).operations;
  GP_TRY(GP_ALLOC(at->commands, count));
  at->command_count = count;
  for (int i = 0; i < count; i++) {
    GP_TRY(gp_gpu_command_describe(at->context, at->original, i, &at->commands[i]));
  }
  double saving = 0;
  for (int first = 0; first < count;) {
    fused_kernel next = {0};
    gp_gpu_group_find(at->original, at->commands, first, &next.group);
    GP_TRY(next.group.saving > 0 ? GP_LIST_ADD(at->kernels, next) : GP_OK);
    const int copies =
        next.group.saving > 0 ? 0 : gp_count_small_copies(at->original, first, count);
    at->lists_copies |= copies > 1;
    first += next.group.saving > 0 ? next.group.length : copies > 1 ? copies : 1;
    saving += next.group.saving + (copies > 1 ? (copies - 1) * GP_LAUNCH_BYTES : 0);
  }
  *due = saving == 0 ? INT64_MAX
         : gp_settings.generate == GP_GENERATE_ON
             ? 1
             : 1 + (int64_t)(compiling_bytes * (double)at->kernels.count / saving);
  return GP_OK;
}

static void copy_numbers(const planner *at, const gp_gpu_group *group, gp_scalar *numbers) {
  for (int i = group->first; i < group->first + group->length; i++) {
    for (int k = 0; k < at->commands[i].number_count; k++) {
      *numbers++ = at->commands[i].numbers[k];
    }
  }
}

static gp_alternating *alternating_of(const planner *at, const gp_buffer *home) {
  for (int i = 0; i < at->alternations.count; i++) {
    if (at->alternations.items[i].home == home) {
      return &at->alternations.items[i];
    }
  }
  return NULL;
}

static gp_status allocate(planner *at, fused_kernel *fused) {
  const gp_gpu_group *group = &fused->group;
  for (int k = 0; k < group->march.output_count; k++) {
    gp_buffer *home = group->outputs[k].buffer;
    if (group->alternating >> k & 1 && alternating_of(at, home) == NULL) {
      GP_TRY(GP_LIST_ADD(at->alternations, (gp_alternating){.home = home}));
      const gp_status status =
          gp_buffer_create(at->context, at->device, home->used_bytes,
                           &at->alternations.items[at->alternations.count - 1].spare);
      at->lacks_spare = status == GP_ERROR_MEMORY;
      GP_TRY(status);
    }
  }
  if (group->march.number_count <= GP_MARCH_NUMBERS) {
    return GP_OK;
  }
  gp_scalar *numbers;
  GP_TRY(GP_ALLOC(numbers, group->march.number_count));
  copy_numbers(at, group, numbers);
  const gp_status status =
      gp_buffer_create_from(at->context, at->device, numbers,
                            (size_t)group->march.number_count * sizeof *numbers, &fused->numbers);
  free(numbers);
  return status;
}

static bool compile(const planner *at, fused_kernel *fused) {
  const gp_march *march = &fused->group.march;
  const gp_kernel *model =
      (march->dtype == GP_F32 ? &gp_stencil_gpu_f32 : &gp_stencil_gpu_f64)->general;
  const gp_hot_work work = {INT32_MAX, gp_march_steps(march), gp_march_write,
                            march,     .interpreter = model,  .is_eager = true};
  fused->kernel = gp_hot_kernel(at->context, at->device, &(gp_hot){0}, &work);
  return fused->kernel != model;
}

static gp_status run_group(const planner *at, const fused_kernel *fused) {
  const gp_gpu_group *group = &fused->group;
  gp_march_args args = {.many_numbers = gp_buffer_data(fused->numbers)};
  gp_access accesses[2 * GP_STENCIL_MAX_FIELDS + 1] = {gp_reads(fused->numbers)};
  gp_launch launch = {fused->kernel, GP_ARGS(args), .accesses = accesses, .access_count = 1};
  memcpy(args.step.axes, group->march.axes, sizeof args.step.axes);
  gp_march_cut_generated(at->device, group->march.axis_count, group->margins, &args, &launch.shape);
  if (fused->numbers == NULL) {
    copy_numbers(at, group, args.numbers);
  }
  for (int k = 0; k < group->field_count; k++) {
    const gp_command_array array = gp_current_array(&at->alternations, group->fields[k]);
    args.step.fields[k] = array.field;
    accesses[launch.access_count++] = gp_reads(array.buffer);
  }
  for (int k = 0; k < group->march.output_count; k++) {
    if (group->alternating >> k & 1) {
      alternating_of(at, group->outputs[k].buffer)->is_away ^= true;
    }
    const gp_command_array array = gp_current_array(&at->alternations, group->outputs[k]);
    args.step.outputs[k] = array.field;
    accesses[launch.access_count++] = gp_writes(array.buffer);
  }
  return gp_run(at->context, at->device, &launch);
}

static gp_status run_once(const planner *at) {
  const fused_kernel *next = at->kernels.items, *end = next + at->kernels.count;
  for (int i = 0; i < at->command_count;) {
    const int copies = gp_count_small_copies(at->original, i, at->command_count);
    if (next < end && next->group.first == i) {
      GP_TRY(run_group(at, next));
      i += next++->group.length;
    } else if (copies > 1) {
      GP_TRY(gp_run_small_copies(at->context, at->original, i, copies, &at->alternations));
      i += copies;
    } else {
      GP_TRY(gp_gpu_command_run(at->context, at->original, i++, &at->alternations));
    }
  }
  return GP_OK;
}

// After two replays, all that alternates is home again.
static gp_status record(const planner *at, gp_gpu_fusion *fusion) {
  const int repeats = at->alternations.count > 0 ? 2 : 1;
  GP_TRY(gp_capture_begin(at->context, at->device, false));
  gp_status status = GP_OK;
  for (int i = 0; i < repeats && status == GP_OK; i++) {
    status = run_once(at);
  }
  gp_capture *made;
  const gp_status ended = gp_capture_end(at->context, status == GP_OK ? &made : NULL);
  if (status != GP_OK || ended != GP_OK) {
    return status == GP_OK ? ended : status;
  }
  if (fusion->capture != NULL) {
    gp_capture_destroy(fusion->capture);
  }
  *fusion = (gp_gpu_fusion){fusion->due, made, repeats};
  return GP_OK;
}

static gp_status plan(planner *at, int64_t replays, gp_gpu_fusion *fusion) {
  GP_TRY(find_groups(at, &fusion->due));
  if (replays < fusion->due) {
    at->kernels.count = 0; // The copies need no compiler.
    return at->lists_copies && fusion->capture == NULL ? record(at, fusion) : GP_OK;
  }
  fusion->due = INT64_MAX;
  for (int i = 0; i < at->kernels.count; i++) {
    if (!compile(at, &at->kernels.items[i])) {
      return GP_OK;
    }
    GP_TRY(allocate(at, &at->kernels.items[i]));
  }
  return record(at, fusion);
}

gp_status gp_gpu_fuse_if_due(gp_context *context, const gp_capture *original, int64_t replays,
                             gp_gpu_fusion *fusion) {
  const gp_capture_facts facts = gp_capture_describe(original);
  const bool is_worthy = gp_settings.generate == GP_GENERATE_ON ||
                         (gp_may_generate(INT32_MAX) && !gp_device_is_emulated(facts.device) &&
                          replays >= WORTHY_REPLAYS);
  if (!is_worthy || context->shuns_compiler || replays < fusion->due ||
      facts.operations > MAX_OPERATIONS) {
    return GP_OK;
  }
  planner at = {.context = context, .original = original, .device = facts.device};
  const gp_status status = plan(&at, replays, fusion);
  for (int i = 0; i < at.command_count; i++) {
    gp_gpu_command_release(&at.commands[i]);
  }
  for (int i = 0; i < at.kernels.count; i++) {
    gp_buffer_release(at.kernels.items[i].numbers);
  }
  for (int i = 0; i < at.alternations.count; i++) {
    gp_buffer_release(at.alternations.items[i].spare);
  }
  free(at.commands);
  free(at.kernels.items);
  free(at.alternations.items);
  return at.lacks_spare ? GP_OK : status;
}
