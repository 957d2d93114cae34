#include "geometry/evaluate/at_points.h"

#include "array/copy.h"
#include "base/integer.h"
#include "geometry/evaluate/generate.h"
#include "geometry/evaluate/gpu_launch.h"
#include "runtime/ordering.h"

#include <stdlib.h>

// `accesses` has those of the points, the results and the SDF.
static gp_status launch_on_host(gp_context *context, const gp_sdf *sdf, gp_points_args args,
                                const gp_access accesses[3], int64_t bytes) {
  args.generated = gp_sdf_generate_block(context, sdf, &args);
  return gp_run(context, sdf->device,
                &(gp_launch){.kernel = gp_sdf_interpreter_for(sdf->dtype)->points,
                             GP_ARGS(args),
                             .accesses = accesses,
                             .access_count = 3,
                             .bytes_moved = bytes});
}

static gp_status launch_points(gp_context *context, const gp_sdf *sdf, const gp_array *points,
                               bool gradients, const gp_array *results) {
  const int columns = (int)points->shape.extents[points->shape.axes - 1];
  gp_points_args args = {gp_buffer_data(sdf->buffer),
                         gp_array_data(points),
                         gp_array_data(results),
                         points->size / columns,
                         columns,
                         gradients,
                         NULL};
  const gp_access accesses[] = {gp_reads(points->buffer), gp_writes(results->buffer),
                                gp_reads(sdf->buffer)};
  const int64_t bytes = gp_array_bytes(points) + gp_array_bytes(results);
  if (!gp_device_is_host(sdf->device)) {
    return gp_sdf_run_on_gpu(context, sdf, gp_groups(args.count, GP_SDF_THREADS),
                             (gp_gpu_sdf_args){.points = args},
                             (gp_access[3]){accesses[0], accesses[1]}, bytes);
  }
  return launch_on_host(context, sdf, args, accesses, bytes);
}

gp_status gp_sdf_results_shape(const gp_array *points, bool gradients, gp_shape *shape) {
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

static gp_status check_array(const gp_sdf *sdf, const char *what, const gp_array *array) {
  if (gp_array_device(array) != sdf->device || array->dtype != sdf->dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "the tape is %s on %s, but %s %s on %s",
                   gp_dtype_name(sdf->dtype), sdf->device->label, what, gp_dtype_name(array->dtype),
                   gp_array_device(array)->label);
  }
  return GP_OK;
}

gp_status gp_sdf_at_points(gp_context *context, const gp_sdf *sdf, const gp_array *points,
                           bool gradients, const gp_array *results) {
  gp_shape shape;
  GP_TRY(gp_sdf_results_shape(points, gradients, &shape));
  GP_TRY(check_array(sdf, "the points are", points));
  GP_TRY(check_array(sdf, "the output is", results));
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
  status = status == GP_OK ? launch_points(context, sdf, &input, gradients, &output) : status;
  gp_array_release(&input);
  return gp_array_finish_output(context, results, &output, status);
}

static gp_status probe_reals(const gp_sdf_probe *probe, const void *points, int64_t count,
                             bool gradients, void *results) {
  const gp_sdf *sdf = probe->sdf;
  const gp_access accesses[] = {gp_reads(NULL), gp_reads(NULL), gp_reads(sdf->buffer)};
  // A launch that has ended when it returns needs no buffers.
  if (count > 0 && points != results && gp_device_is_host(sdf->device) &&
      gp_may_run_here(probe->context, sdf->device, accesses, 3)) {
    const gp_points_args args = {
        gp_buffer_data(sdf->buffer), points, results, count, 3, gradients, NULL};
    return launch_on_host(probe->context, sdf, args, accesses, 0);
  }
  const gp_shape rows = {2, {count, 3}};
  gp_array input = {0}, output = {0};
  gp_status status =
      gp_array_create_from(probe->context, sdf->device, sdf->dtype, rows, points, &input);
  if (status == GP_OK) {
    status = gp_array_create(probe->context, sdf->device, sdf->dtype,
                             gradients ? rows : gp_vector_shape(count), &output);
  }
  status =
      status == GP_OK ? launch_points(probe->context, sdf, &input, gradients, &output) : status;
  status = status == GP_OK ? gp_array_read_all(probe->context, &output, results) : status;
  gp_array_release(&input);
  gp_array_release(&output);
  return status;
}

gp_status gp_probe_sdf(void *probe, const gp_vertex *points, int64_t count, bool gradients,
                       double *results) {
  if (((const gp_sdf_probe *)probe)->sdf->dtype == GP_F64) {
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
