#include "array/gather.h"

#include "array/copy.h"
#include "array/cumsum.h"
#include "array/kernels/gather_kernels.h"
#include "array/kernels/loop.h"
#include "array/sort.h"
#include "array/view.h"
#include "base/alloc.h"
#include "base/integer.h"
#include "runtime/capture.h"

#include <inttypes.h>
#include <stdio.h>

// One gather or scatter, and the arrays that it must release.
typedef struct job {
  gp_context *context;
  const gp_array *array;
  int axis;
  gp_shape list_shape;
  gp_array given, has_bad;
  gp_array indices; // A vector of i64 on the array's device, all in range. None for walk_vector.
  gp_array list, order;
} job;

static gp_status finish_job(job *work, gp_status status) {
  gp_array *held[] = {&work->given, &work->has_bad, &work->indices, &work->list, &work->order};
  for (size_t i = 0; i < GP_COUNT_OF(held); i++) {
    gp_array_release(held[i]);
  }
  return status;
}

static gp_status refuse_first_bad(const job *work) {
  gp_array host;
  GP_TRY(gp_array_stage_on_host(work->context, &work->given, &host));
  const void *indices = gp_array_data(&host);
  const int64_t extent = work->array->shape.extents[work->axis];
  int64_t place = 0;
  while (place < host.size - 1 && gp_checked_index(indices, place, extent, host.dtype) != 0) {
    place++;
  }
  char text[32];
  const double value = gp_load_real(indices, place, host.dtype);
  if (gp_dtype_is_float(host.dtype)) {
    snprintf(text, sizeof text, "%.17g", isnan(value) ? NAN : value);
  } else {
    snprintf(text, sizeof text, "%" PRId64, gp_load_integer(indices, place, host.dtype));
  }
  gp_array_release(&host);
  return gp_fail(GP_ERROR_ARGUMENT,
                 "index %s, at position %" PRId64 " of the indices, is %s for axis %d of an array "
                 "of shape %s%s",
                 text, place + 1, value == floor(value) ? "out of range" : "not an integer",
                 work->axis + 1, gp_shape_describe(&work->array->shape).text,
                 value == 0 ? "; indices count from 1, and x:select takes a mask" : "");
}

static gp_status create_flag(job *work) {
  return gp_array_create_from(work->context, gp_array_device(work->array), GP_I64,
                              gp_vector_shape(1), &(int64_t){0}, &work->has_bad);
}

static gp_status check_flag(const job *work) {
  int64_t has_bad;
  GP_TRY(gp_array_read(work->context, &work->has_bad, 0, 1, &has_bad));
  return has_bad ? refuse_first_bad(work) : GP_OK;
}

static gp_status check_indices(job *work) {
  const gp_array *given = &work->given;
  gp_device *device = gp_array_device(given);
  const bool widens = given->dtype != GP_I64;
  if (widens) {
    GP_TRY(gp_array_create(work->context, device, GP_I64, given->shape, &work->indices));
  } else {
    work->indices = gp_array_retain(given);
  }
  GP_TRY(create_flag(work));
  const gp_check_indices_args args = {.indices = gp_array_data(given),
                                      .widened = widens ? gp_array_data(&work->indices) : NULL,
                                      .has_bad = gp_array_data(&work->has_bad),
                                      .count = given->size,
                                      .extent = work->array->shape.extents[work->axis],
                                      .dtype = given->dtype};
  const gp_access accesses[] = {gp_writes(work->has_bad.buffer), gp_reads(given->buffer),
                                gp_writes(widens ? work->indices.buffer : NULL)};
  const gp_launch launch = {.kernel = &GP_BEST(gp_gather_cpu)->check_indices,
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = gp_array_bytes(given)};
  GP_TRY(gp_run_loop(work->context, device, launch, &gp_check_indices, given->size));
  return check_flag(work);
}

// Whether one kernel on the host can check and use the indices as they are given.
static bool is_on_vector(const job *work) {
  const gp_array *array = work->array;
  const gp_dtype dtype = work->given.dtype;
  return gp_device_is_host(gp_array_device(array)) && array->shape.axes == 1 &&
         array->is_contiguous && gp_dtype_parts(array->dtype) == 1 && work->given.size > 0 &&
         (dtype == GP_I32 || dtype == GP_I64 || dtype == GP_F64);
}

static gp_status walk_vector(job *work, const gp_array *list, bool gathers, bool adds) {
  GP_TRY(gp_check_host_may_read(work->context));
  GP_TRY(create_flag(work));
  const gp_array *given = &work->given, *array = work->array;
  const gp_vector_gather_args args = {{.indices = gp_array_data(given),
                                       .has_bad = gp_array_data(&work->has_bad),
                                       .count = given->size,
                                       .extent = array->size,
                                       .dtype = given->dtype},
                                      gp_array_data(array),
                                      gp_array_data(list),
                                      list->strides[0],
                                      gp_dtype_stored_as(array->dtype),
                                      adds};
  const gp_access accesses[] = {gp_writes(gathers ? list->buffer : array->buffer),
                                gp_reads(gathers ? array->buffer : list->buffer),
                                gp_reads(given->buffer), gp_writes(work->has_bad.buffer)};
  const gp_gather_kernels *host = GP_BEST(gp_gather_cpu);
  GP_TRY(gp_run(work->context, gp_array_device(array),
                &(gp_launch){.kernel = gathers ? &host->gather_vector : &host->scatter_vector,
                             GP_ARGS(args),
                             GP_ACCESSES(accesses),
                             .bytes_moved = 2 * gp_array_bytes(list) + gp_array_bytes(given)}));
  return check_flag(work);
}

// Sets the list's shape and the indices. They won't overlap `output`, which may be NULL.
static gp_status begin_job(job *work, const gp_array *indices, const gp_array *output) {
  const gp_shape *shape = &work->array->shape;
  gp_shape *list = &work->list_shape;
  if (shape->axes - 1 + indices->shape.axes > GP_MAX_AXES) {
    return gp_fail(GP_ERROR_ARGUMENT, "indices of shape %s into the shape %s need over %d axes",
                   gp_shape_describe(&indices->shape).text, gp_shape_describe(shape).text,
                   GP_MAX_AXES);
  }
  for (int axis = 0; axis < shape->axes; axis++) {
    if (axis != work->axis) {
      list->extents[list->axes++] = shape->extents[axis];
    }
    for (int k = 0; axis == work->axis && k < indices->shape.axes; k++) {
      list->extents[list->axes++] = indices->shape.extents[k];
    }
  }
  gp_device *device = gp_array_device(work->array);
  GP_TRY(gp_array_device(indices) == device
             ? gp_array_stage_input(work->context, indices, output, &work->given)
             : gp_array_copy_to(work->context, indices, device, &work->given));
  work->given = gp_view_flat(&work->given);
  return is_on_vector(work) ? GP_OK : check_indices(work);
}

// The list's shape with the axes of the indices as one.
static gp_shape walk_shape(const job *work) {
  gp_shape shape = work->array->shape;
  shape.extents[work->axis] = (work->indices.buffer != NULL ? &work->indices : &work->given)->size;
  return shape;
}

// `whole_list` has the walk's shape. Complex arrays take a walk for each part.
static gp_gather_args plan_walk(const job *work, const gp_array *whole_list, int part) {
  const gp_array array = gp_view_part(work->array, part), of_list = gp_view_part(whole_list, part);
  const gp_array *list = &of_list;
  enum { ARRAY, LIST, INDEX, VIEWS };
  gp_array views[VIEWS] = {*list, *list, *list};
  for (int axis = 0; axis < list->shape.axes; axis++) {
    views[ARRAY].strides[axis] = axis == work->axis ? 0 : array.strides[axis];
    views[INDEX].strides[axis] = axis == work->axis;
  }
  gp_views_merge_axes(views, VIEWS);
  gp_gather_args args = {.array = gp_array_data(&array),
                         .list = gp_array_data(list),
                         .indices = gp_array_data(&work->indices),
                         .count = list->size,
                         .index_count = work->indices.size,
                         .extent = array.shape.extents[work->axis],
                         .array_stride = array.strides[work->axis],
                         .list_stride = list->strides[work->axis],
                         .dtype = list->dtype,
                         .axes = views->shape.axes};
  for (int axis = 0; axis < args.axes; axis++) {
    args.extents[axis] = views->shape.extents[axis];
    args.array_strides[axis] = views[ARRAY].strides[axis];
    args.list_strides[axis] = views[LIST].strides[axis];
    args.index_strides[axis] = views[INDEX].strides[axis];
  }
  return args;
}

static gp_status walk(job *work, const gp_array *list, bool gathers, bool adds) {
  if (work->indices.buffer == NULL) {
    return walk_vector(work, list, gathers, adds);
  }
  const gp_gather_kernels *host = GP_BEST(gp_gather_cpu);
  gp_gather_args args;
  const gp_access accesses[] = {gp_writes(gathers ? list->buffer : work->array->buffer),
                                gp_reads(gathers ? work->array->buffer : list->buffer),
                                gp_reads(work->indices.buffer), gp_reads(work->order.buffer)};
  const gp_launch launch = {.kernel = gathers ? &host->gather : &host->scatter,
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved =
                                2 * gp_array_bytes(list) + gp_array_bytes(&work->indices)};
  for (int part = 0; part < gp_dtype_parts(list->dtype); part++) {
    args = plan_walk(work, list, part);
    args.adds = adds;
    args.order = gp_buffer_data(work->order.buffer);
    GP_TRY(gp_run_loop(work->context, gp_array_device(work->array), launch,
                       gathers ? &gp_gather : &gp_scatter, list->size));
  }
  return GP_OK;
}

static gp_status gather(job *work, const gp_array *indices, gp_array *result) {
  GP_TRY(begin_job(work, indices, NULL));
  gp_device *device = gp_array_device(work->array);
  GP_TRY(gp_array_create(work->context, device, work->array->dtype, work->list_shape, &work->list));
  gp_array list;
  GP_TRY(gp_view_reshape(&work->list, walk_shape(work), &list));
  GP_TRY(walk(work, &list, true, false));
  *result = gp_array_retain(&work->list);
  return GP_OK;
}

gp_status gp_array_gather(gp_context *context, const gp_array *array, int axis,
                          const gp_array *indices, gp_array *result) {
  job work = {.context = context, .array = array, .axis = axis};
  return finish_job(&work, gather(&work, indices, result));
}

// Gives the values in the walk's shape, through a copy if they overlap the array or no view will
// do.
static gp_status stage_values(job *work, const gp_array *values, gp_array *list) {
  gp_array repeated;
  GP_TRY(gp_view_broadcast(values, &work->list_shape, &repeated));
  if (!gp_arrays_overlap(values, work->array) &&
      gp_view_reshape(&repeated, walk_shape(work), list) == GP_OK) {
    return GP_OK;
  }
  GP_TRY(gp_array_copy_to(work->context, &repeated, gp_array_device(values), &work->list));
  return gp_view_reshape(&work->list, walk_shape(work), list);
}

static gp_status scatter(job *work, const gp_array *values, bool adds) {
  gp_array list;
  GP_TRY(stage_values(work, values, &list));
  if (!gp_device_is_host(gp_array_device(work->array))) {
    const gp_sort_options options = {.gives_order = true};
    GP_TRY(gp_array_sort(work->context, &work->indices, options, &work->order));
  }
  return walk(work, &list, false, adds);
}

gp_status gp_array_scatter(gp_context *context, const gp_array *array, int axis,
                           const gp_array *indices, const gp_array *values, bool adds) {
  if (values->dtype != array->dtype || gp_array_device(values) != gp_array_device(array)) {
    return gp_array_check_alike("scatter", array, values);
  }
  job work = {.context = context, .array = array, .axis = axis};
  const gp_status status = begin_job(&work, indices, array);
  return finish_job(&work, status == GP_OK ? scatter(&work, values, adds) : status);
}

gp_status gp_array_add_at(gp_context *context, const gp_array *vector, const gp_array *indices,
                          const gp_array *values) {
  job work = {.context = context,
              .array = vector,
              .list_shape = indices->shape,
              .indices = gp_array_retain(indices)};
  return finish_job(&work, scatter(&work, values, true));
}

static gp_status find_marks(gp_context *context, const gp_array *flags, const gp_array *counts,
                            const gp_array *positions) {
  const gp_marks_args args = {gp_array_data(flags), gp_array_data(counts),
                              gp_buffer_data(positions->buffer), flags->size, positions->size};
  const gp_access accesses[] = {gp_writes(positions->buffer), gp_writes(counts->buffer),
                                gp_reads(flags->buffer)};
  const gp_launch launch = {.kernel = &GP_BEST(gp_gather_cpu)->find_marks,
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = flags->size + gp_array_bytes(positions)};
  return gp_run_loop(context, gp_array_device(flags), launch, &gp_find_marks, flags->size);
}

static gp_status list_marks(gp_context *context, const gp_array *flags, gp_array *counts,
                            gp_array *positions) {
  gp_device *device = gp_array_device(flags);
  if (gp_device_is_host(device)) {
    const gp_shape segments = gp_vector_shape(gp_groups(flags->size, GP_MARKS_SEGMENT));
    GP_TRY(gp_array_create(context, device, GP_I64, segments, counts));
    GP_TRY(find_marks(context, flags, counts, &(const gp_array){0}));
  } else {
    GP_TRY(gp_array_cumsum(context, flags, 0, counts));
  }
  int64_t total = 0;
  if (counts->size > 0) {
    GP_TRY(gp_array_read(context, counts, counts->size - 1, 1, &total));
  }
  GP_TRY(gp_array_create(context, device, GP_I64, gp_vector_shape(total), positions));
  return gp_array_keep_if_ok(positions,
                             total > 0 ? find_marks(context, flags, counts, positions) : GP_OK);
}

gp_status gp_array_nonzero(gp_context *context, const gp_array *mask, gp_array *positions) {
  gp_array flags, counts = {0};
  GP_TRY(gp_array_stage_input(context, mask, NULL, &flags));
  flags = gp_view_flat(&flags);
  const gp_status status = list_marks(context, &flags, &counts, positions);
  gp_array_release(&flags);
  gp_array_release(&counts);
  return status;
}
