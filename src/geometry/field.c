#include "geometry/field.h"

#include "geometry/field_kernels.h"
#include "runtime/integer.h"
#include "runtime/ordering.h"
#include "runtime/parallel.h"
#include "tape/interval.h"
#include "tape/tape.h"

#include <stdlib.h>

// Lengthens the block by `size` bytes of zeros, which start at `offset`.
static gp_status extend(gp_field *field, size_t size, int64_t alignment, gp_index *offset) {
  *offset = gp_round_up(field->bytes.count, alignment);
  const int64_t extra = *offset + (int64_t)size - field->bytes.count;
  GP_TRY(GP_LIST_RESERVE(field->bytes, extra));
  memset(field->bytes.items + field->bytes.count, 0, (size_t)extra);
  field->bytes.count += extra;
  return GP_OK;
}

static void *place(const gp_field *field, gp_index offset) {
  return field->bytes.items + offset;
}

static gp_status append(gp_field *field, const void *data, size_t size, gp_index *offset) {
  GP_TRY(extend(field, size, sizeof(gp_scalar), offset));
  if (size > 0) {
    memcpy(place(field, *offset), data, size);
  }
  return GP_OK;
}

static void convert(gp_dtype dtype, const double *numbers, int64_t count, void *reals) {
  for (int64_t i = 0; i < count; i++) {
    if (dtype == GP_F32) {
      ((float *)reals)[i] = (float)numbers[i];
    } else {
      ((double *)reals)[i] = numbers[i];
    }
  }
}

gp_status gp_field_create(gp_device *device, gp_dtype dtype, const double *numbers, int64_t count,
                          gp_field **field) {
  if (!gp_dtype_is_float(dtype)) {
    return gp_fail(GP_ERROR_ARGUMENT, "a shape compiles to f32 or f64, not %s",
                   gp_dtype_name(dtype));
  }
  gp_field *made;
  GP_TRY(GP_ALLOC(made, 1));
  *made = (gp_field){.device = device, .dtype = dtype, .number_count = count};
  memset(made->header.dtypes, dtype, sizeof made->header.dtypes);
  gp_index start;
  if (extend(made, sizeof made->header, GP_CACHE_LINE, &start) != GP_OK ||
      extend(made, (size_t)count * gp_dtype_size(dtype), GP_CACHE_LINE, &made->header.numbers) !=
          GP_OK) {
    gp_field_destroy(made);
    return GP_ERROR_MEMORY;
  }
  convert(dtype, numbers, count, place(made, made->header.numbers));
  *field = made;
  return GP_OK;
}

void gp_field_destroy(gp_field *field) {
  if (field != NULL) {
    gp_buffer_release(field->buffer);
    free(field->parts.items);
    free(field->bytes.items);
    free(field);
  }
}

const gp_family_op *gp_field_ops(gp_dtype dtype) {
  return gp_field_interpreter_for(dtype)->ops;
}

// Building is the host's work, whatever the device. Only `cpu` promises to use one core.
static int build_threads(const gp_field *field) {
  return strcmp(field->device->backend->name, "cpu") == 0 ? 1 : gp_thread_count();
}

gp_status gp_field_add_mesh(gp_field *field, const gp_triangle_mesh *mesh) {
  if (mesh->triangles.faces.count == 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "the mesh has no triangles, so it describes no solid");
  }
  gp_field_part part = {.op = GP_FIELD_MESH};
  GP_TRY(extend(field, gp_mesh_field_bytes(mesh, field->dtype), GP_CACHE_LINE, &part.offset));
  GP_TRY(gp_mesh_field_build(mesh, field->dtype, build_threads(field), place(field, part.offset)));
  return GP_LIST_ADD(field->parts, part);
}

static bool has_numbers(const gp_field *field, int64_t first, int64_t count) {
  return first >= 0 && first <= GP_MAX_PAYLOAD && count >= 0 &&
         count <= field->number_count - first;
}

static bool is_sound(const gp_field *field, const gp_node *node, bool is_member) {
  const int64_t payload = node->value.integer;
  switch (node->op) {
  case GP_FIELD_PRIMITIVE:
    return has_numbers(field, payload, GP_RECORD_LENGTH);
  case GP_FIELD_NUMBER:
    return has_numbers(field, payload, 1);
  case GP_FIELD_NOISE:
    return payload >= 0 && payload <= GP_MAX_PAYLOAD;
  case GP_FIELD_MESH:
  case GP_FIELD_UNION:
    return payload >= 0 && payload < field->parts.count &&
           field->parts.items[payload].op == node->op && !(is_member && node->op == GP_FIELD_UNION);
  default:
    return node->op != GP_FIELD_SLOPE;
  }
}

static gp_status check_graph(const gp_field *field, const gp_graph *graph, bool is_member) {
  bool is_valid = graph->input_count <= 3 && graph->output_count == 1;
  for (int i = 0; i < graph->node_count && is_valid; i++) {
    is_valid = is_sound(field, &graph->nodes[i], is_member);
  }
  return is_valid ? GP_OK : gp_fail(GP_ERROR_ARGUMENT, "the shape's graph is malformed");
}

static gp_status add_routine(gp_field *field, const gp_graph *graph, gp_routine *routine) {
  const gp_signature signature = {.input_count = 3, .is_real = true, .real = field->dtype};
  gp_tape *tape;
  GP_TRY(gp_tape_compile(graph, &signature, &tape));
  const gp_program *program = &tape->program;
  *routine = (gp_routine){.length = program->length,
                          .register_count = program->register_count,
                          .output_count = program->output_count};
  gp_status status =
      append(field, program->instructions, (size_t)program->length * sizeof(gp_instruction),
             &routine->instructions);
  if (status == GP_OK) {
    status = append(field, program->constants, (size_t)tape->constant_count * sizeof(gp_scalar),
                    &routine->constants);
  }
  gp_tape_destroy(tape);
  return status;
}

static gp_status add_gradient(gp_field *field, const gp_graph *graph, gp_routine *routine) {
  gp_graph of_xyz = *graph, derived = {0};
  of_xyz.input_count = 3;
  gp_status status = gp_graph_differentiate(&of_xyz, (const int[]){0, 1, 2}, 3, &derived);
  if (status == GP_OK) {
    gp_graph slopes = derived; // Without the first output, which is the value.
    slopes.outputs++;
    slopes.output_count--;
    status = add_routine(field, &slopes, routine);
  }
  gp_graph_release(&derived);
  return status;
}

// Marks each min and max whose result reaches the output only through others, and through negation.
static gp_status add_sign_routine(gp_field *field) {
  gp_routine *sign = &field->header.sign;
  *sign = field->header.value;
  const size_t size = (size_t)sign->length * sizeof(gp_instruction);
  GP_TRY(extend(field, size, sizeof(gp_scalar), &sign->instructions));
  gp_instruction *steps = place(field, sign->instructions);
  memcpy(steps, place(field, field->header.value.instructions), size);

  bool *needs_value; // By register, going backwards.
  GP_TRY(GP_ALLOC(needs_value, sign->register_count));
  for (int i = sign->length - 1; i >= 0; i--) {
    gp_instruction *step = &steps[i];
    const bool chooses = step->op == GP_OP_MIN || step->op == GP_OP_MAX;
    bool is_sign_only = chooses || step->op == GP_OP_NEG || step->op == GP_OP_COPY;
    if (GP_OPERAND_KIND(step->result) == GP_OPERAND_REGISTER) {
      is_sign_only = is_sign_only && !needs_value[GP_OPERAND_NUMBER(step->result)];
      needs_value[GP_OPERAND_NUMBER(step->result)] = false;
    }
    step->payload = chooses && is_sign_only ? GP_SIGN_ONLY : step->payload;
    for (int k = 0; k < 3; k++) {
      if (GP_OPERAND_KIND(step->operands[k]) == GP_OPERAND_REGISTER && !is_sign_only) {
        needs_value[GP_OPERAND_NUMBER(step->operands[k])] = true;
      }
    }
  }
  free(needs_value);
  return GP_OK;
}

gp_status gp_field_primitive_member(const gp_field *field, int64_t record, gp_member *member) {
  if (!has_numbers(field, record, GP_RECORD_LENGTH)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the shape has no record at %lld", (long long)record);
  }
  *member = (gp_member){.record = (int)record};
  return GP_OK;
}

gp_status gp_field_graph_member(gp_field *field, const gp_graph *graph, gp_member *member) {
  member->record = -1;
  GP_TRY(check_graph(field, graph, true));
  GP_TRY(add_routine(field, graph, &member->value));
  GP_TRY(add_gradient(field, graph, &member->gradient));
  const int64_t registers = gp_max(member->value.register_count, member->gradient.register_count);
  field->header.member_registers = (int)gp_max(field->header.member_registers, registers);
  return GP_OK;
}

static gp_status check_boxes(const gp_bounds *boxes, int64_t count) {
  bool are_valid = count > 0 && count <= GP_TREE_MAX_ITEMS;
  for (int64_t i = 0; i < 3 * count && are_valid; i++) {
    const double low = boxes[i / 3].low[i % 3], high = boxes[i / 3].high[i % 3];
    are_valid = -GP_MAX_COORDINATE <= low && low <= high && high <= GP_MAX_COORDINATE;
  }
  return are_valid ? GP_OK : gp_fail(GP_ERROR_ARGUMENT, "the union's bounds are malformed");
}

gp_status gp_field_add_union(gp_field *field, const gp_member *members, const gp_bounds *boxes,
                             int64_t count, double slope, double lipschitz) {
  GP_TRY(check_boxes(boxes, count));
  const gp_tree tree = gp_tree_plan((int)count);
  gp_field_part part = {.op = GP_FIELD_UNION};
  gp_index boxes_at, members_at;
  GP_TRY(extend(field, sizeof(gp_union), GP_CACHE_LINE, &part.offset));
  GP_TRY(extend(field, (size_t)tree.node_count * sizeof(gp_node_boxes), GP_CACHE_LINE, &boxes_at));
  GP_TRY(extend(field, (size_t)count * sizeof(gp_member), GP_CACHE_LINE, &members_at));
  gp_union *made = place(field, part.offset);
  *made = (gp_union){tree, members_at - part.offset, slope, lipschitz};

  int *order;
  GP_TRY(GP_ALLOC(order, count));
  const gp_status status =
      gp_tree_build(&made->tree, place(field, boxes_at), boxes, order, build_threads(field));
  for (int64_t i = 0; i < count; i++) {
    ((gp_member *)place(field, members_at))[i] = members[order[i]];
  }
  free(order);
  return status == GP_OK ? GP_LIST_ADD(field->parts, part) : status;
}

gp_status gp_field_finish(gp_context *context, gp_field *field, const gp_graph *graph) {
  gp_field_block *header = &field->header;
  GP_TRY(check_graph(field, graph, false));
  GP_TRY(add_routine(field, graph, &header->value));
  GP_TRY(add_sign_routine(field));
  GP_TRY(add_gradient(field, graph, &header->gradient));
  header->part_count = (int)field->parts.count;
  GP_TRY(
      extend(field, (size_t)header->part_count * sizeof(gp_index), GP_CACHE_LINE, &header->parts));
  for (int i = 0; i < header->part_count; i++) {
    ((gp_index *)place(field, header->parts))[i] = field->parts.items[i].offset;
  }
  memcpy(field->bytes.items, header, sizeof *header);
  GP_TRY(gp_buffer_create_from(context, field->device, field->bytes.items,
                               (size_t)field->bytes.count, &field->buffer));
  if (gp_device_is_host(field->device)) {
    free(field->bytes.items);
    memset(&field->bytes, 0, sizeof field->bytes);
  }
  return GP_OK;
}

gp_status gp_field_set_numbers(gp_context *context, gp_field *field, int64_t first, int64_t count,
                               const double *numbers) {
  if (!has_numbers(field, first, count)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the shape has no number at %lld", (long long)first);
  }
  const size_t size = (size_t)count * gp_dtype_size(field->dtype);
  const gp_index offset = field->header.numbers + first * (gp_index)gp_dtype_size(field->dtype);
  char *reals;
  GP_TRY(GP_ALLOC(reals, size));
  convert(field->dtype, numbers, count, reals);
  const gp_status status = gp_buffer_write(context, field->buffer, (size_t)offset, reals, size);
  if (status == GP_OK && field->bytes.items != NULL) {
    memcpy(place(field, offset), reals, size);
  }
  free(reals);
  return status;
}

gp_status gp_field_on_host(const gp_field *field, const gp_field_block **block) {
  if (field->bytes.items != NULL) {
    *block = place(field, 0);
    return GP_OK;
  }
  *block = gp_buffer_data(field->buffer);
  return gp_wait_on_host(gp_reads(field->buffer));
}
