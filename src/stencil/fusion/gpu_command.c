#include "stencil/fusion/gpu_command.h"

#include "array/kernels/blas_kernels.h"
#include "array/kernels/copy_kernels.h"
#include "base/integer.h"
#include "runtime/transfer.h"
#include "tape/map/map_kernels.h"

#include <stdlib.h>
#include <string.h>

typedef enum kind { OTHER, STEP, PROBE, MAP, REDUCTION, STRIDED_COPY, SCALE, AXPY } kind;

// Whether it is that kernel, or code that was generated in its place.
static bool stands_for(const gp_kernel *kernel, const gp_kernel *original) {
  return kernel == original ||
         (kernel->symbol != NULL && strcmp(kernel->symbol, "gp_generated") == 0 &&
          strcmp(kernel->name, original->name) == 0);
}

static kind kind_in(const gp_kernel *kernel, gp_dtype dtype) {
  const bool is_f32 = dtype == GP_F32;
  const gp_stencil_gpu_kernels *stencils = is_f32 ? &gp_stencil_gpu_f32 : &gp_stencil_gpu_f64;
  const gp_kernel *const *blas = is_f32 ? gp_blas_gpu.f32 : gp_blas_gpu.f64;
  bool is_step = stands_for(kernel, stencils->general) || stands_for(kernel, stencils->tape);
  for (int size = 0; size < GP_STAR_SIZES; size++) {
    is_step |= kernel == stencils->stars[size];
  }
  return is_step                                                    ? STEP
         : kernel == stencils->inject || kernel == stencils->record ? PROBE
         : kernel == blas[GP_BLAS_SCALE]                            ? SCALE
         : kernel == blas[GP_BLAS_AXPY]                             ? AXPY
                                                                    : OTHER;
}

static kind kind_of(const gp_launch *launch) {
  const gp_kernel *kernel = launch->kernel;
  const bool reduces = stands_for(kernel, &gp_reduce_elements);
  if (reduces || stands_for(kernel, &gp_map_elements) || kernel == &gp_map_instruction_f32 ||
      kernel == &gp_map_instruction_f64) {
    return ((const gp_map_args *)launch->args)->grid_count > 0 ? OTHER : reduces ? REDUCTION : MAP;
  }
  return kernel == &gp_copy_strided || kernel == &gp_copy_transposed ? STRIDED_COPY
         : kind_in(kernel, GP_F32) != OTHER                          ? kind_in(kernel, GP_F32)
                                                                     : kind_in(kernel, GP_F64);
}

static bool holds(const gp_memory *memory, const void *address) {
  return memory != NULL && (uintptr_t)address - (uintptr_t)memory->data < memory->bytes;
}

static gp_buffer *buffer_with(const gp_launch *launch, const void *address) {
  for (int i = 0; i < launch->access_count; i++) {
    if (holds(launch->accesses[i].memory, address)) {
      return (gp_buffer *)launch->accesses[i].memory;
    }
  }
  return NULL;
}

typedef struct reader {
  gp_context *context;
  const gp_launch *launch;
  gp_gpu_command *command;
} reader;

// Programs and weights never change in their buffers.
static gp_status read_back(const reader *at, const void *address, void *data, size_t bytes) {
  if (bytes == 0) {
    return GP_OK;
  }
  gp_buffer *buffer = buffer_with(at->launch, address);
  return gp_buffer_read(at->context, buffer, (uintptr_t)address - (uintptr_t)buffer->memory.data,
                        data, bytes);
}

static int count_scalars(const gp_program *tape) {
  int count = 0;
  for (int i = 0; i < 3 * tape->length; i++) {
    const gp_operand operand = tape->instructions[i / 3].operands[i % 3];
    if (GP_OPERAND_KIND(operand) == GP_OPERAND_SCALAR) {
      count = (int)gp_max(count, GP_OPERAND_NUMBER(operand) + 1);
    }
  }
  return count;
}

// Leaves room for the scalars, after the constants.
static gp_status read_tape(const reader *at, const gp_program *program) {
  gp_gpu_command *command = at->command;
  const size_t before_dtypes = (uintptr_t)program->dtypes - (uintptr_t)program->instructions;
  const size_t bytes = before_dtypes + (size_t)(program->input_count + program->output_count);
  unsigned char *copy;
  GP_TRY(GP_ALLOC(copy, bytes));
  command->tape = *program;
  command->tape.instructions = (const gp_instruction *)copy;
  command->tape.dtypes = copy + before_dtypes;
  GP_TRY(read_back(at, program->instructions, copy, bytes));
  const int constants = (int)((const gp_scalar *)program->dtypes - program->constants);
  command->stage.tape = &command->tape;
  command->stage.constant_count = constants;
  command->number_count = constants + count_scalars(&command->tape);
  GP_TRY(GP_ALLOC(command->numbers, command->number_count));
  memcpy(command->numbers, command->tape.instructions + program->length,
         (size_t)constants * sizeof(gp_scalar));
  return GP_OK;
}

static size_t scalar_bytes(const gp_gpu_command *command) {
  return (size_t)(command->number_count - command->stage.constant_count) * sizeof(gp_scalar);
}

static gp_status create_ops(gp_gpu_command *command, int count, gp_stencil_op **ops) {
  GP_TRY(GP_ALLOC(*ops, count));
  command->stage.ops = *ops;
  command->stage.op_count = count;
  return GP_OK;
}

static gp_status take_weights(gp_gpu_command *command) {
  command->number_count = command->stage.op_count;
  GP_TRY(GP_ALLOC(command->numbers, command->number_count));
  for (int i = 0; i < command->number_count; i++) {
    command->numbers[i] = gp_weight_of(&command->stage.ops[i], command->dtype);
  }
  return GP_OK;
}

// Lent memory may be that of another buffer too.
static void add_array(const reader *at, gp_stencil_field field, bool is_output) {
  gp_gpu_command *command = at->command;
  gp_buffer *buffer = buffer_with(at->launch, field.data);
  command->can_join &= buffer != NULL ? buffer->loan == NULL : is_output && field.data == NULL;
  *(is_output ? &command->outputs[command->output_count++]
              : &command->inputs[command->input_count++]) = (gp_command_array){buffer, field};
}

static gp_status describe_step(const reader *at) {
  const gp_march_args *args = at->launch->args;
  const gp_stencil_step *step = &args->step;
  gp_gpu_command *command = at->command;
  command->can_join = !args->has_stages;
  command->is_stencil = true;
  command->axis_count = args->axis_count;
  memcpy(command->axes, step->axes, sizeof step->axes);
  for (int i = 0; i < 6; i++) {
    command->stage.bands[i / 2][i % 2] = gp_stencil_band(&step->axes[i / 2], i % 2);
  }
  for (int k = 0; k < step->field_count; k++) {
    add_array(at, step->fields[k], false);
  }
  for (int k = 0; k < step->output_count; k++) {
    add_array(at, step->outputs[k], true);
  }
  gp_stencil_op *ops;
  GP_TRY(create_ops(command, step->op_count, &ops));
  GP_TRY(read_back(at, step->ops, ops, (size_t)step->op_count * sizeof *ops));
  command->stage.star_ops = args->star_ops;
  if (step->tape.output_count == 0) {
    return take_weights(command);
  }
  GP_TRY(read_tape(at, &step->tape));
  return read_back(at, step->scalars, command->numbers + command->stage.constant_count,
                   scalar_bytes(command));
}

static void set_extents(gp_gpu_command *command, int axes, const gp_index *extents) {
  command->axis_count = axes;
  for (int place = GP_Z; place <= GP_X; place++) {
    command->axes[place].extent = 1;
  }
  for (int axis = 0; axis < axes; axis++) {
    command->axes[gp_stencil_place_of(axes, axis)].extent = extents[axis];
  }
}

static gp_status describe_map(const reader *at) {
  const gp_map_args *args = at->launch->args;
  gp_gpu_command *command = at->command;
  const int inputs = args->program.input_count, count = inputs + args->program.output_count;
  if (args->fault != NULL || args->many_scalars != NULL || args->noise.first_input < inputs ||
      args->axes < 1 || args->axes > 3) {
    return GP_OK;
  }
  gp_stencil_op *ops;
  GP_TRY(create_ops(command, count, &ops));
  GP_TRY(read_tape(at, &args->program));
  memcpy(command->numbers + command->stage.constant_count, args->scalars, scalar_bytes(command));
  command->stage.is_formula = true;
  command->dtype = command->tape.dtypes[inputs];
  command->can_join = gp_dtype_is_float(command->dtype);
  set_extents(command, args->axes, args->extents);
  for (int k = 0; k < count; k++) {
    gp_stencil_field field = {.data = args->arrays[k].data};
    for (int axis = 0; axis < args->axes; axis++) {
      field.strides[gp_stencil_place_of(args->axes, axis)] = args->arrays[k].strides[axis];
    }
    add_array(at, field, k >= inputs);
    command->can_join &= command->tape.dtypes[k] == command->dtype;
    ops[k].code = k < inputs ? GP_STENCIL_SET : GP_STENCIL_STORE;
    ops[k].slot = (unsigned char)(k < inputs ? k : k - inputs);
  }
  return GP_OK;
}

static gp_stencil_op weighted(gp_stencil_code code, int slot, double weight, gp_dtype dtype) {
  gp_stencil_op op = {.code = (unsigned char)code, .slot = (unsigned char)slot};
  if (dtype == GP_F32) {
    op.weight_f32 = (float)weight;
  } else {
    op.weight_f64 = weight;
  }
  return op;
}

static gp_status describe_update(const reader *at, bool adds) {
  const gp_update_args *args = at->launch->args;
  gp_gpu_command *command = at->command;
  gp_stencil_op *ops;
  GP_TRY(create_ops(command, 2 + adds, &ops));
  command->can_join = true;
  set_extents(command, 1, &args->count);
  add_array(at, (gp_stencil_field){args->y, {0, 0, 1}}, false);
  add_array(at, command->inputs->field, true);
  *ops++ = weighted(GP_STENCIL_SET, 0, adds ? 1 : args->factor, command->dtype);
  if (adds) {
    add_array(at, (gp_stencil_field){(void *)args->x, {0, 0, 1}}, false);
    *ops++ = weighted(GP_STENCIL_ADD, 1, args->factor, command->dtype);
  }
  *ops = weighted(GP_STENCIL_STORE, 0, 1, command->dtype);
  return take_weights(command);
}

static void describe_copy(const gp_transfer *copy, const gp_device *device,
                          gp_gpu_command *command) {
  gp_buffer *to = (gp_buffer *)copy->to.memory, *from = (gp_buffer *)copy->from.memory;
  command->can_move = command->is_copy = true;
  command->can_join =
      to->device == device && from->device == device && to->loan == NULL && from->loan == NULL;
  command->bytes_moved = 2 * (int64_t)copy->bytes;
  command->input_count = command->output_count = 1;
  *command->inputs = (gp_command_array){from, {gp_span_data(copy->from), {0, 0, 1}}};
  *command->outputs = (gp_command_array){to, {gp_span_data(copy->to), {0, 0, 1}}};
  set_extents(command, 1, &(gp_index){(gp_index)copy->bytes});
}

gp_status gp_gpu_command_describe(gp_context *context, const gp_capture *capture, int64_t command,
                                  gp_gpu_command *result) {
  const gp_launch *launch = gp_capture_launch_at(capture, command);
  const gp_transfer *copy = gp_capture_copy_at(capture, command);
  if (copy != NULL) {
    describe_copy(copy, gp_capture_describe(capture).device, result);
  }
  const kind found = launch != NULL ? kind_of(launch) : OTHER;
  if (found == OTHER) {
    return GP_OK;
  }
  result->can_move = true;
  result->bytes_moved = launch->bytes_moved;
  result->dtype = kind_in(launch->kernel, GP_F32) != OTHER ? GP_F32 : GP_F64;
  const reader at = {context, launch, result};
  return found == STEP                     ? describe_step(&at)
         : found == MAP                    ? describe_map(&at)
         : found == SCALE || found == AXPY ? describe_update(&at, found == AXPY)
                                           : GP_OK;
}

void gp_gpu_command_release(gp_gpu_command *command) {
  free((void *)command->stage.ops);
  free((void *)command->tape.instructions);
  free(command->numbers);
}

static gp_buffer *current_buffer(const gp_alternations *all, const gp_memory *memory) {
  for (const gp_alternating *own = all->items; own < all->items + all->count; own++) {
    if (own->is_away && &own->home->memory == memory) {
      return own->spare;
    }
  }
  return (gp_buffer *)memory;
}

// `pointer` is a member of some arguments, with an address.
static void move(const gp_alternations *all, void *pointer) {
  char *address;
  memcpy(&address, pointer, sizeof address);
  for (const gp_alternating *own = all->items; own < all->items + all->count; own++) {
    if (own->is_away && holds(&own->home->memory, address)) {
      address = (char *)gp_buffer_data(own->spare) + (address - (char *)gp_buffer_data(own->home));
      memcpy(pointer, &address, sizeof address);
      return;
    }
  }
}

gp_command_array gp_current_array(const gp_alternations *all, gp_command_array array) {
  move(all, &array.field.data);
  array.buffer = current_buffer(all, (const gp_memory *)array.buffer);
  return array;
}

static void move_arguments(const gp_alternations *all, kind found, void *args) {
  if (found == STEP) {
    for (int k = 0; k < GP_STENCIL_MAX_FIELDS; k++) {
      move(all, &((gp_march_args *)args)->step.fields[k].data);
      move(all, &((gp_march_args *)args)->step.outputs[k].data);
    }
  } else if (found == PROBE) {
    move(all, &((gp_probe_args *)args)->field.data);
    move(all, &((gp_probe_args *)args)->series.table);
  } else if (found == MAP || found == REDUCTION) {
    for (int k = 0; k < GP_MAX_MAP_ARRAYS; k++) {
      move(all, &((gp_map_args *)args)->arrays[k].data);
    }
    move(all, &((gp_map_args *)args)->reduction.result);
  } else if (found == STRIDED_COPY) {
    move(all, &((gp_copy_args *)args)->to);
    move(all, &((gp_copy_args *)args)->from);
  } else if (found != OTHER) {
    move(all, &((gp_update_args *)args)->y);
    move(all, &((gp_update_args *)args)->x);
  }
}

gp_status gp_gpu_command_run(gp_context *context, const gp_capture *capture, int64_t command,
                             const gp_alternations *all) {
  const gp_transfer *copy = gp_capture_copy_at(capture, command);
  if (copy != NULL) {
    return gp_buffer_copy(context, current_buffer(all, copy->to.memory), copy->to.offset,
                          current_buffer(all, copy->from.memory), copy->from.offset, copy->bytes);
  }
  const gp_launch *recorded = gp_capture_launch_at(capture, command);
  if (recorded == NULL) {
    return gp_capture_run_command(context, capture, command);
  }
  gp_launch *launch = gp_launch_clone(recorded);
  if (launch == NULL) {
    return GP_ERROR_MEMORY;
  }
  move_arguments(all, kind_of(launch), (void *)launch->args);
  for (int i = 0; i < launch->access_count; i++) {
    gp_access *access = (gp_access *)&launch->accesses[i];
    access->memory = (gp_memory *)current_buffer(all, access->memory);
  }
  const gp_status status = gp_run(context, gp_capture_describe(capture).device, launch);
  free(launch);
  return status;
}
