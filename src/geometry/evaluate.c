#include "geometry/evaluate.h"

#include "array/copy.h"
#include "geometry/generate.h"
#include "geometry/tile_orders.h"
#include "geometry/triangles/contour.h"
#include "portable/block_sum.h"
#include "runtime/integer.h"
#include "runtime/ordering.h"
#include "runtime/shape.h"
#include "tape/tape.h"

#include <stdlib.h>

// Beyond this, a pruned grid could still take hours.
static const double max_cells = 0x1p40;

// Completes `args`. `used` has three accesses, besides the field's own.
static gp_status run_on_gpu(gp_context *context, const gp_field *field, int64_t blocks,
                            gp_gpu_field_args args, const gp_access *used, int64_t bytes_moved) {
  const gp_field_block *header = &field->header;
  const gp_routine *routine = args.points.gradients ? &header->gradient : &header->value;
  const gp_program outer = {.register_count = routine->register_count};
  const gp_program member = {.register_count = header->member_registers};
  const int64_t limit = gp_min(gp_program_thread_limit(&outer), gp_program_thread_limit(&member));
  blocks = gp_min(gp_min(blocks, limit / GP_FIELD_THREADS), 1 << 20);

  gp_buffer *spills = NULL, *member_spills = NULL;
  const int64_t threads = blocks * GP_FIELD_THREADS;
  gp_status status = gp_program_create_spills(context, field->device, &outer, threads, &spills);
  if (status == GP_OK) {
    status = gp_program_create_spills(context, field->device, &member, threads, &member_spills);
  }
  if (status == GP_OK) {
    args.block = gp_buffer_data(field->buffer);
    args.spills = gp_buffer_data(spills);
    args.member_spills = gp_buffer_data(member_spills);
    const gp_access accesses[] = {used[0],           used[1],
                                  used[2],           gp_reads(field->buffer),
                                  gp_writes(spills), gp_writes(member_spills)};
    const gp_gpu_field_kernels *kernels =
        field->dtype == GP_F32 ? &gp_field_gpu_f32 : &gp_field_gpu_f64;
    const gp_kernel *kernel =
        header->part_count > 0
            ? kernels->full
            : gp_field_generate_kernel(context, field, &args.points, kernels->lean);
    status = gp_run(
        context, field->device,
        &(gp_launch){.kernel = kernel,
                     .shape = gp_shape_of_blocks(blocks, GP_FIELD_THREADS, GP_BLOCK_SUM_BYTES),
                     GP_ARGS(args),
                     GP_ACCESSES(accesses),
                     .bytes_moved = bytes_moved});
  }
  gp_buffer_release(spills);
  gp_buffer_release(member_spills);
  return status;
}

static gp_status launch_points(gp_context *context, const gp_field *field, const gp_array *points,
                               bool gradients, const gp_array *results) {
  const int columns = (int)points->shape.extents[points->shape.axes - 1];
  gp_points_args args = {gp_buffer_data(field->buffer),
                         gp_array_data(points),
                         gp_array_data(results),
                         points->size / columns,
                         columns,
                         gradients,
                         NULL};
  const gp_access accesses[] = {gp_reads(points->buffer), gp_writes(results->buffer),
                                gp_reads(field->buffer)};
  const int64_t bytes = gp_array_bytes(points) + gp_array_bytes(results);
  if (!gp_device_is_host(field->device)) {
    return run_on_gpu(context, field, gp_groups(args.count, GP_FIELD_THREADS),
                      (gp_gpu_field_args){.points = args}, (gp_access[3]){accesses[0], accesses[1]},
                      bytes);
  }
  args.generated = gp_field_generate_block(context, field, &args);
  return gp_run(context, field->device,
                &(gp_launch){.kernel = gp_field_interpreter_for(field->dtype)->points,
                             GP_ARGS(args),
                             GP_ACCESSES(accesses),
                             .bytes_moved = bytes});
}

gp_status gp_field_results_shape(const gp_array *points, bool gradients, gp_shape *shape) {
  *shape = points->shape;
  const int64_t columns = shape->axes >= 2 ? shape->extents[shape->axes - 1] : 0;
  if (columns != 2 && columns != 3) {
    return gp_fail(GP_ERROR_ARGUMENT, "the points must have the shape {n, 3} or {n, 2}, got %s",
                   gp_shape_describe(shape).text);
  }
  shape->extents[shape->axes - 1] = gradients ? 3 : 0;
  shape->axes -= !gradients;
  return GP_OK;
}

static gp_status check_array(const gp_field *field, const char *what, const gp_array *array) {
  if (gp_array_device(array) != field->device || array->dtype != field->dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "the tape is %s on %s, but %s %s on %s",
                   gp_dtype_name(field->dtype), field->device->label, what,
                   gp_dtype_name(array->dtype), gp_array_device(array)->label);
  }
  return GP_OK;
}

gp_status gp_field_at_points(gp_context *context, const gp_field *field, const gp_array *points,
                             bool gradients, const gp_array *results) {
  gp_shape shape;
  GP_TRY(gp_field_results_shape(points, gradients, &shape));
  GP_TRY(check_array(field, "the points are", points));
  GP_TRY(check_array(field, "the output is", results));
  if (!gp_shape_equal(&shape, &results->shape)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the output must have the shape %s, got %s",
                   gp_shape_describe(&shape).text, gp_shape_describe(&results->shape).text);
  }
  if (results->size == 0) {
    return GP_OK;
  }
  gp_array input = {0}, output = {0};
  gp_status status = gp_array_stage_input(context, points, results, &input);
  status = status == GP_OK ? gp_array_stage_output(context, results, &output) : status;
  status = status == GP_OK ? launch_points(context, field, &input, gradients, &output) : status;
  gp_array_release(&input);
  return gp_array_finish_output(context, results, &output, status);
}

gp_status gp_cell_grid_of(const gp_bounds *box, const gp_shape *cells, gp_cell_grid *grid) {
  *grid = (gp_cell_grid){.cells = {1, 1, 1}};
  double count = 1;
  bool is_valid = cells->axes == 2 || cells->axes == 3;
  for (int axis = 0; axis < cells->axes && is_valid; axis++) {
    is_valid = cells->extents[axis] >= 1 && cells->extents[axis] <= GP_MAX_GRID_EXTENT;
    count *= (double)cells->extents[axis];
    grid->cells[axis] = (int)cells->extents[axis];
    grid->low[axis] = box->low[axis];
    grid->step[axis] = (box->high[axis] - box->low[axis]) / (double)cells->extents[axis];
  }
  if (!is_valid || count > max_cells) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a box has 1 to %d cells along each of 2 or 3 axes, and at most 2^40; got %s",
                   GP_MAX_GRID_EXTENT, gp_shape_describe(cells).text);
  }
  return GP_OK;
}

static gp_status launch_grid(gp_context *context, const gp_field *field, const gp_cell_grid *grid,
                             gp_grid_task task, const gp_array *results) {
  const gp_grid_args args = {gp_buffer_data(field->buffer), *grid, task, gp_array_data(results)};
  if (gp_device_is_host(field->device)) {
    const gp_access accesses[] = {gp_reads(field->buffer), gp_writes(results->buffer)};
    return gp_run(context, field->device,
                  &(gp_launch){.kernel = gp_field_interpreter_for(field->dtype)->grid,
                               GP_ARGS(args),
                               GP_ACCESSES(accesses),
                               .bytes_moved = gp_array_bytes(results)});
  }
  gp_tile_orders orders = {0};
  gp_status status = gp_tile_orders_create(context, field, grid, task, &orders);
  if (status == GP_OK && orders.count > 0) {
    const gp_gpu_field_args with_orders = {.grid = args,
                                           .orders = gp_buffer_data(orders.orders),
                                           .instructions = gp_buffer_data(orders.instructions),
                                           .order_count = orders.count};
    const gp_access used[] = {gp_reads(orders.orders), gp_reads(orders.instructions),
                              gp_writes(results->buffer)};
    status = run_on_gpu(context, field, orders.count, with_orders, used, gp_array_bytes(results));
  }
  gp_tile_orders_release(&orders);
  return status;
}

// With what they hold where the kernel writes nothing.
static gp_status create_results(gp_context *context, const gp_field *field, const gp_shape *cells,
                                const gp_cell_grid *grid, gp_grid_task task, gp_array *results) {
  const int64_t zero = 0;
  switch (task) {
  case GP_GRID_SAMPLE:
    return gp_array_create(context, field->device, field->dtype, *cells, results);
  case GP_GRID_INSIDE:
    GP_TRY(gp_array_create(context, field->device, GP_U8, *cells, results));
    return gp_device_is_host(field->device) ? GP_OK : gp_array_set_all(context, results, &zero);
  case GP_GRID_COUNT:
    GP_TRY(gp_array_create(context, field->device, GP_I64, gp_vector_shape(1), results));
    return gp_array_set_all(context, results, &zero);
  default:
    GP_TRY(gp_array_create(context, field->device, GP_I32,
                           (gp_shape){2, {grid->cells[0], grid->cells[1]}}, results));
    return gp_array_set_all(context, results, &grid->cells[2]);
  }
}

gp_status gp_field_on_block(gp_context *context, const gp_field *field, const gp_bounds *box,
                            const gp_shape *cells, const gp_shape *skipped, const gp_shape *block,
                            gp_grid_task task, gp_array *results) {
  gp_cell_grid grid;
  GP_TRY(gp_cell_grid_of(box, cells, &grid));
  for (int axis = 0; axis < cells->axes; axis++) {
    const int64_t first = skipped->extents[axis];
    const int64_t count = block->extents[axis];
    if (block->axes != cells->axes || first < 0 || count < 1 || count > grid.cells[axis] - first) {
      return gp_fail(GP_ERROR_ARGUMENT, "the block isn't within the box's cells");
    }
    grid.first[axis] = (int)first;
    grid.cells[axis] = (int)count;
  }
  *results = (gp_array){0};
  gp_status status = create_results(context, field, block, &grid, task, results);
  status = status == GP_OK ? launch_grid(context, field, &grid, task, results) : status;
  return gp_array_keep_if_ok(results, status);
}

gp_status gp_field_on_grid(gp_context *context, const gp_field *field, const gp_bounds *box,
                           const gp_shape *cells, gp_grid_task task, gp_array *results) {
  return gp_field_on_block(context, field, box, cells, &(gp_shape){0}, cells, task, results);
}

gp_status gp_field_read_grid(gp_context *context, const gp_field *field, const gp_bounds *box,
                             const gp_shape *cells, gp_grid_task task, void **results) {
  gp_array array;
  *results = NULL;
  GP_TRY(gp_field_on_grid(context, field, box, cells, task, &array));
  *results = gp_alloc((size_t)array.size, gp_dtype_size(array.dtype));
  const gp_status status =
      *results != NULL ? gp_array_read_all(context, &array, *results) : GP_ERROR_MEMORY;
  gp_array_release(&array);
  return status;
}

static gp_status probe_reals(const gp_field_probe *probe, const void *points, int64_t count,
                             bool gradients, void *results) {
  const gp_field *field = probe->field;
  const gp_shape rows = {2, {count, 3}};
  gp_array input = {0}, output = {0};
  gp_status status =
      gp_array_create_from(probe->context, field->device, field->dtype, rows, points, &input);
  if (status == GP_OK) {
    status = gp_array_create(probe->context, field->device, field->dtype,
                             gradients ? rows : gp_vector_shape(count), &output);
  }
  status =
      status == GP_OK ? launch_points(probe->context, field, &input, gradients, &output) : status;
  status = status == GP_OK ? gp_array_read_all(probe->context, &output, results) : status;
  gp_array_release(&input);
  gp_array_release(&output);
  return status;
}

gp_status gp_probe_field(void *probe, const gp_vertex *points, int64_t count, bool gradients,
                         double *results) {
  if (((const gp_field_probe *)probe)->field->dtype == GP_F64) {
    return probe_reals(probe, points, count, gradients, results);
  }
  float *floats;
  GP_TRY(GP_ALLOC(floats, 3 * count));
  for (int64_t i = 0; i < 3 * count; i++) {
    floats[i] = (float)points[i / 3].at[i % 3];
  }
  const gp_status status = probe_reals(probe, floats, count, gradients, floats);
  for (int64_t i = 0; i < (gradients ? 3 : 1) * count; i++) {
    results[i] = floats[i];
  }
  free(floats);
  return status;
}

gp_status gp_field_surface(gp_context *context, const gp_field *field, const gp_bounds *box,
                           const gp_shape *cells, gp_triangle_mesh **mesh) {
  if (cells->axes != 3) {
    return gp_fail(GP_ERROR_ARGUMENT, "a surface needs a box with three axes; extrude a 2-D shape");
  }
  void *inside;
  gp_triangles triangles;
  gp_status status = gp_field_read_grid(context, field, box, cells, GP_GRID_INSIDE, &inside);
  if (status == GP_OK) {
    const gp_contour_source source = {*box,
                                      {cells->extents[0], cells->extents[1], cells->extents[2]},
                                      inside,
                                      gp_probe_field,
                                      &(gp_field_probe){context, field}};
    status = gp_contour(&source, &triangles);
  }
  free(inside);
  return status == GP_OK ? gp_triangle_mesh_create(&triangles, mesh) : status;
}
