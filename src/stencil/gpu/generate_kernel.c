// The generated kernel of a hot stencil on a GPU.
#include "stencil/gpu/generate_kernel.h"

#include "base/alloc.h"
#include "stencil/gpu/march.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_OUTPUT = GP_MARCH_FIRST_VALUE + GP_STENCIL_MAX_VALUES };

typedef struct source {
  const gp_stencil *stencil;
  int star_ops;
} source;

static int numbers_in(const gp_stencil_stage *stage) {
  return stage->tape != NULL ? stage->tape->constant_count + stage->tape->scalar_count
                             : stage->op_count;
}

static void add_stage(const gp_stencil *stencil, const gp_stencil_stage *own, gp_march *march) {
  gp_march_stage *stage = &march->stages[march->stage_count++];
  stage->ops = own->ops;
  stage->op_count = own->op_count;
  stage->tape = own->tape != NULL ? &own->tape->program : NULL;
  stage->constant_count = own->tape != NULL ? own->tape->constant_count : 0;
  stage->first_number = march->number_count;
  march->number_count += numbers_in(own);
  memcpy(stage->margins, own->margins, sizeof own->margins);
  for (int slot = 0; slot < stencil->field_count + stencil->value_count; slot++) {
    const int value = slot - stencil->field_count;
    stage->sources[slot] = stage->targets[slot] =
        (unsigned char)(value < 0 ? slot : GP_MARCH_FIRST_VALUE + value);
  }
}

static void describe(const source *from, gp_march *march) {
  const gp_stencil *stencil = from->stencil;
  *march = (gp_march){.dtype = stencil->dtype,
                      .axis_count = stencil->axis_count,
                      .output_count = stencil->output_count};
  memcpy(march->axes, stencil->axes, sizeof march->axes);
  for (int i = stencil->stage_count - 1; i >= 0; i--) {
    add_stage(stencil, &stencil->stages[i], march);
  }
  gp_march_stage *last = &march->stages[march->stage_count - 1];
  last->star_ops = from->star_ops;
  for (int k = 0; k < stencil->output_count; k++) {
    march->outputs[k] = last->targets[k] = (unsigned char)(FIRST_OUTPUT + k);
  }
  for (int i = 0; i < 6; i++) {
    last->bands[i / 2][i % 2] = gp_stencil_band(&stencil->axes[i / 2], i % 2);
  }
}

static gp_status write_source(FILE *text, const void *data) {
  gp_march march;
  describe(data, &march);
  return gp_march_write(text, &march);
}

// With no room for a batch, a star is faster on its precompiled kernel, which shares cells.
static bool is_better_precompiled(const source *from) {
  if (from->star_ops == 0 || from->stencil->axis_count < 3 ||
      gp_settings.generate == GP_GENERATE_ON) {
    return false;
  }
  gp_march march;
  describe(from, &march);
  return gp_march_batch(&march, &(int){0}) == 1;
}

static void copy_numbers(const gp_stencil *stencil, gp_scalar *numbers) {
  for (int number = stencil->stage_count - 1; number >= 0; number--) {
    const gp_stencil_stage *stage = &stencil->stages[number];
    const gp_tape *tape = stage->tape;
    for (int i = 0; i < numbers_in(stage); i++) {
      *numbers++ = tape == NULL               ? gp_weight_of(&stage->ops[i], stencil->dtype)
                   : i < tape->constant_count ? tape->program.constants[i]
                                              : stage->scalars[i - tape->constant_count];
    }
  }
}

static gp_status pass_numbers(const gp_pass *pass, int count, gp_march_args *args) {
  gp_stencil *stencil = pass->stencil;
  if (count <= GP_MARCH_NUMBERS) {
    copy_numbers(stencil, args->numbers);
    return GP_OK;
  }
  gp_status status = GP_OK;
  if (stencil->number_buffer == NULL || stencil->number_buffer->device != pass->device) {
    gp_scalar *numbers;
    GP_TRY(GP_ALLOC(numbers, count));
    copy_numbers(stencil, numbers);
    gp_buffer_release(stencil->number_buffer);
    stencil->number_buffer = NULL;
    status = gp_buffer_create_from(pass->context, pass->device, numbers,
                                   (size_t)count * sizeof *numbers, &stencil->number_buffer);
    free(numbers);
  }
  args->many_numbers = gp_buffer_data(stencil->number_buffer);
  return status;
}

gp_status gp_stencil_use_generated_kernel(const gp_pass *pass, gp_march_args *args,
                                          gp_launch *launch) {
  gp_stencil *stencil = pass->stencil;
  int ops = 0, steps = 0, numbers = 0, margins[3][2] = {{0}};
  for (const gp_stencil_stage *stage = stencil->stages;
       stage < stencil->stages + stencil->stage_count; stage++) {
    ops += stage->op_count;
    steps += stage->op_count + (stage->tape != NULL ? stage->tape->program.length : 0);
    numbers += numbers_in(stage);
    gp_widen_margins(margins, stage->margins);
  }
  const source from = {stencil, args->star_ops};
  const gp_kernel *interpreter = launch->kernel;
  if (ops <= GP_MARCH_MAX_TAPS &&
      gp_march_cut_generated(pass->device, stencil->axis_count, margins, args, &launch->shape) &&
      !is_better_precompiled(&from)) {
    const gp_hot_work work = {gp_pass_updates(pass), steps, write_source, &from,
                              .interpreter = interpreter};
    launch->kernel = gp_hot_kernel(pass->context, pass->device, &stencil->hot_kernel, &work);
  }
  return launch->kernel != interpreter ? pass_numbers(pass, numbers, args) : GP_OK;
}
