#include "stencil/fusion/gpu_group.h"

#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_LENGTH = 32,
  MAX_REGISTERS = 155,
  TEN_STEPS_BYTES = 2, // That a card moves in the time of ten steps at one cell.
};

static const double clear_gain = 0.9;

typedef struct builder {
  const gp_capture *capture;
  const gp_gpu_command *commands;
  gp_gpu_group group; // With every array that has been written among its outputs.
  int64_t size, cells;
  int next_slot, op_count;
  double cost; // Of the commands by themselves.
  unsigned char stage_of[GP_MARCH_SLOTS];
} builder;

static int64_t cells_of(const gp_stencil_axis *axes) {
  return axes[GP_Z].extent * axes[GP_Y].extent * axes[GP_X].extent;
}

static bool suits_grid(const builder *at, const gp_gpu_command *command) {
  const gp_march *march = &at->group.march;
  if (command->is_copy) {
    return cells_of(command->axes) == at->cells * at->size &&
           ((uintptr_t)command->inputs->field.data | (uintptr_t)command->outputs->field.data) %
                   (uintptr_t)at->size ==
               0;
  }
  bool is_same = command->axis_count == march->axis_count;
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    is_same &= command->axes[axis].extent == march->axes[axis].extent;
  }
  const bool is_flat = !command->is_stencil && command->axis_count == 1;
  return command->dtype == march->dtype &&
         (is_same || (is_flat && cells_of(command->axes) == at->cells));
}

static gp_command_array on_grid(const builder *at, const gp_gpu_command *command,
                                gp_command_array array) {
  gp_index *strides = array.field.strides, next = strides[GP_X];
  for (int axis = GP_X; axis >= GP_Z; axis--) {
    const gp_index extent = at->group.march.axes[axis].extent;
    strides[axis] = extent == 1 ? 0 : command->axis_count == 1 ? next : strides[axis];
    next *= extent;
  }
  return array;
}

// The addresses of its lowest cell, and after its highest.
static void span_of(const builder *at, const gp_stencil_field *field, int64_t span[2]) {
  span[0] = (int64_t)(uintptr_t)field->data;
  span[1] = span[0] + at->size;
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    span[field->strides[axis] > 0] +=
        (at->group.march.axes[axis].extent - 1) * field->strides[axis] * at->size;
  }
}

enum { ABSENT = -1, OVERLAPS = -2 };

static int find_array(const builder *at, const gp_command_array *list, int count,
                      const gp_command_array *array) {
  int place = ABSENT;
  int64_t own[2], other[2];
  span_of(at, &array->field, own);
  for (int k = 0; k < count && place != OVERLAPS; k++) {
    span_of(at, &list[k].field, other);
    if (own[0] < other[1] && other[0] < own[1]) {
      place = memcmp(&list[k].field, &array->field, sizeof array->field) == 0 ? k : OVERLAPS;
    }
  }
  return place;
}

// The slot with the array's contents so far, or a negative number.
static int slot_to_read(builder *at, gp_command_array array) {
  gp_gpu_group *group = &at->group;
  const int written = find_array(at, group->outputs, group->march.output_count, &array);
  if (written != ABSENT) {
    return written >= 0 ? group->march.outputs[written] : OVERLAPS;
  }
  const int field = find_array(at, group->fields, group->field_count, &array);
  if (field >= 0 || group->field_count == GP_STENCIL_MAX_FIELDS) {
    return field;
  }
  group->fields[group->field_count] = array;
  return group->field_count++;
}

static bool note_write(builder *at, gp_command_array array, int slot) {
  gp_gpu_group *group = &at->group;
  int place = find_array(at, group->outputs, group->march.output_count, &array);
  if (place == ABSENT && group->march.output_count < GP_STENCIL_MAX_FIELDS) {
    place = group->march.output_count++;
  }
  if (place < 0 || find_array(at, group->fields, group->field_count, &array) == OVERLAPS) {
    return false;
  }
  group->outputs[place] = array;
  group->march.outputs[place] = (unsigned char)slot;
  return true;
}

// The stages share their boundaries, along the axes on which they read neighbours.
static bool join_edges(gp_march *march, const gp_gpu_command *command) {
  bool agrees = true;
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    const bool is_set = gp_stencil_reach(&march->axes[axis]) > 0;
    for (int side = GP_LOW; side <= GP_HIGH && gp_stencil_reach(&command->axes[axis]) > 0; side++) {
      gp_stencil_edge *own = &march->axes[axis].edges[side];
      const gp_stencil_edge *given = &command->axes[axis].edges[side];
      agrees &= !is_set || (own->mode == given->mode && own->value == given->value &&
                            signbit(own->value) == signbit(given->value));
      *own = (gp_stencil_edge){given->mode, (int)gp_max(own->reach, given->reach), given->value};
    }
  }
  return agrees;
}

static bool add_stage(builder *at, const gp_gpu_command *command, const unsigned char *sources) {
  gp_march *march = &at->group.march;
  at->op_count += command->stage.op_count;
  if (march->stage_count == GP_STENCIL_MAX_STAGES || at->op_count > GP_MARCH_MAX_TAPS ||
      at->next_slot + command->output_count > GP_MARCH_SLOTS || !join_edges(march, command)) {
    return false;
  }
  gp_march_stage *stage = &march->stages[march->stage_count];
  *stage = command->stage;
  stage->first_number = march->number_count;
  march->number_count += command->number_count;
  memcpy(stage->sources, sources, (size_t)command->input_count);
  for (int k = 0; k < command->output_count; k++) {
    at->stage_of[at->next_slot] = (unsigned char)march->stage_count;
    stage->targets[k] = (unsigned char)at->next_slot++;
  }
  march->stage_count++;
  return true;
}

static bool add_command(builder *at, const gp_gpu_command *command) {
  const gp_march *march = &at->group.march;
  unsigned char sources[GP_STENCIL_MAX_FIELDS] = {0};
  bool fits = command->can_join && suits_grid(at, command);
  for (int k = 0; fits && k < command->input_count; k++) {
    const int slot = slot_to_read(at, on_grid(at, command, command->inputs[k]));
    sources[k] = (unsigned char)slot;
    fits = slot >= 0;
  }
  fits = fits && (command->is_copy || add_stage(at, command, sources));
  for (int k = 0; fits && k < command->output_count; k++) {
    fits =
        command->outputs[k].buffer == NULL ||
        note_write(at, on_grid(at, command, command->outputs[k]),
                   command->is_copy ? *sources : march->stages[march->stage_count - 1].targets[k]);
  }
  at->cost += GP_LAUNCH_BYTES + (double)command->bytes_moved;
  at->group.length++;
  return fits;
}

// A tile doesn't have the cells that a reflection would take.
static bool suits_values(const gp_stencil_edge *edge) {
  return edge->mode != GP_EDGE_REFLECT && edge->mode != GP_EDGE_MIRROR && edge->mode != GP_EDGE_ODD;
}

// Widens what the op reads. Gives false if a value can't be read so. `shared` gets a bit for a
// field that is read beyond the thread's own cell.
static bool follow_op(const builder *at, gp_march *march, const gp_march_stage *stage,
                      const gp_stencil_op *op, uint32_t *shared) {
  const int slot = stage->sources[op->slot];
  bool suits = true;
  for (int i = 0; i < 6; i++) {
    const int axis = i / 2, side = i % 2;
    const int distance = (int)gp_max(side == GP_LOW ? -op->offset[axis] : op->offset[axis], 0);
    const int margin = stage->margins[axis][side], needed = margin + distance;
    gp_stencil_edge *edge = &march->axes[axis].edges[side];
    edge->reach = (int)gp_max(edge->reach, margin + gp_max(distance, stage->bands[axis][side]));
    if (slot < GP_MARCH_FIRST_VALUE) {
      *shared |= (uint32_t)(needed > 0) << slot;
    } else {
      int *wanted = &march->stages[at->stage_of[slot]].margins[axis][side];
      *wanted = (int)gp_max(*wanted, needed);
      suits &= distance == 0 || suits_values(edge);
    }
  }
  return suits;
}

static bool find_margins(const builder *at, gp_gpu_group *group, uint32_t *shared) {
  gp_march *march = &group->march;
  bool suits = true;
  for (int number = march->stage_count - 1; number >= 0; number--) {
    const gp_march_stage *stage = &march->stages[number];
    gp_widen_margins(group->margins, stage->margins);
    for (const gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
      suits &= !gp_march_reads(stage, op) || follow_op(at, march, stage, op, shared);
    }
  }
  return suits;
}

// Whether any command outside the group uses the buffer, among those that can't move, or among all.
static bool is_used_outside(const builder *at, const gp_buffer *buffer, bool counts_all) {
  bool is_used = false;
  for (int i = 0; i < gp_capture_describe(at->capture).operations && !is_used; i++) {
    is_used = (i < at->group.first || i >= at->group.first + at->group.length) &&
              (counts_all || !at->commands[i].can_move) && gp_capture_uses(at->capture, i, buffer);
  }
  return is_used;
}

static int64_t bytes_of(const builder *at, const gp_stencil_field *field) {
  int64_t bytes = at->size;
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    bytes *= field->strides[axis] != 0 ? at->group.march.axes[axis].extent : 1;
  }
  return bytes;
}

static bool fills_buffer(const builder *at, const gp_command_array *array) {
  return bytes_of(at, &array->field) == (int64_t)array->buffer->used_bytes &&
         array->buffer->memory.kind == GP_MEMORY_DEVICE;
}

// Leaves out the temporaries that only the group can see, and finds the outputs that alternate.
static bool choose_outputs(const builder *at, gp_gpu_group *group, uint32_t shared) {
  const int written = group->march.output_count;
  group->march.output_count = 0;
  for (int k = 0; k < written; k++) {
    const gp_command_array array = group->outputs[k];
    const int field = find_array(at, group->fields, group->field_count, &array);
    if (field == ABSENT && array.buffer->references == 1 &&
        !is_used_outside(at, array.buffer, true)) {
      continue;
    }
    if (field >= 0 && shared >> field & 1) {
      if (!fills_buffer(at, &array) || is_used_outside(at, array.buffer, false)) {
        return false;
      }
      group->alternating |= 1U << group->march.output_count;
    }
    group->march.outputs[group->march.output_count] = group->march.outputs[k];
    group->outputs[group->march.output_count++] = array;
  }
  return group->march.output_count > 0;
}

// Threads in the margins read and compute too.
static double saving_of(const builder *at, const gp_gpu_group *group) {
  gp_march_args args;
  gp_launch_shape shape;
  int registers;
  memcpy(args.step.axes, group->march.axes, sizeof args.step.axes);
  gp_march_batch(&group->march, &registers);
  if (registers > MAX_REGISTERS ||
      !gp_march_cut_generated(gp_capture_describe(at->capture).device, group->march.axis_count,
                              group->margins, &args, &shape)) {
    return 0;
  }
  const double arithmetic =
      (double)at->cells * gp_march_steps(&group->march) * TEN_STEPS_BYTES / 10;
  double cost = arithmetic;
  for (int k = 0; k < group->field_count; k++) {
    cost += (double)bytes_of(at, &group->fields[k].field);
  }
  for (int axis = GP_Y; axis <= GP_X; axis++) {
    const double threads = shape.block[GP_X - axis];
    cost *= threads / (threads - group->margins[axis][GP_LOW] - group->margins[axis][GP_HIGH]);
  }
  cost += GP_LAUNCH_BYTES + (double)(group->march.output_count * at->cells * at->size);
  return cost < clear_gain * (at->cost + arithmetic) ? at->cost + arithmetic - cost : 0;
}

// The grid is that of the first command with the most axes, among those that have as many cells.
static void choose_grid(builder *at, const gp_gpu_command *first, const gp_gpu_command *end) {
  const gp_gpu_command *model = first;
  for (const gp_gpu_command *next = first; next < end && next->can_join; next++) {
    if (!next->is_copy && cells_of(next->axes) != cells_of(first->axes)) {
      break;
    }
    model = next->axis_count > model->axis_count ? next : model;
  }
  gp_march *march = &at->group.march;
  *march =
      (gp_march){.dtype = first->dtype, .axis_count = model->axis_count, .values_have_edges = true};
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    march->axes[axis].extent = model->axes[axis].extent;
  }
  at->size = (int64_t)gp_dtype_size(first->dtype);
  at->cells = cells_of(model->axes);
}

void gp_gpu_group_find(const gp_capture *capture, const gp_gpu_command *commands, int first,
                       gp_gpu_group *best) {
  best->saving = 0;
  if (!commands[first].can_join || commands[first].is_copy) {
    return;
  }
  const int64_t end = gp_min(first + MAX_LENGTH, gp_capture_describe(capture).operations);
  builder at = {capture, commands, .group.first = first, .next_slot = GP_MARCH_FIRST_VALUE};
  choose_grid(&at, &commands[first], &commands[end]);
  for (int next = first; next < end && add_command(&at, &commands[next]); next++) {
    gp_gpu_group group = at.group;
    uint32_t shared = 0;
    if (next > first && find_margins(&at, &group, &shared) && choose_outputs(&at, &group, shared)) {
      group.saving = saving_of(&at, &group);
      *best = group.saving > best->saving ? group : *best;
    }
  }
}
