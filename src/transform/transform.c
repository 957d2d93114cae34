#include "transform/transform.h"

#include "array/copy.h"
#include "array/view.h"
#include "base/integer.h"
#include "platform/parallel.h"
#include "runtime/capture.h"
#include "runtime/launch_shape.h"
#include "transform/pass.h"

#include <limits.h>

enum { CACHE_LINE = 64, BATCH_BYTES = 256 << 10, MAX_BATCH = 16, GRAIN = 8192, SHORT_LINE = 128 };
enum { OUTPUT, INPUT, PACK_TERMS, UNPACK_TERMS, TURNS, SCRATCH, ACCESSES };

static bool suits(const gp_recipe *recipe, const gp_array *array, int axis, bool is_output) {
  const gp_fft_side side = recipe->length > 0 ? (gp_fft_side){1, (int)recipe->length, 0, 0}
                                              : gp_fft_side_of(&recipe->fft, is_output);
  const bool is_resized = !is_output && recipe->length == 0 && recipe->fft.kind == GP_FFT_TO_REAL;
  return gp_array_device(array) == recipe->device && gp_dtype_parts(array->dtype) == side.width &&
         gp_dtype_of_part(array->dtype) == recipe->fft.real &&
         (is_resized || array->shape.extents[axis] == side.count);
}

static gp_status check(const gp_recipe *recipe, const gp_array *out, const gp_array *in, int axis) {
  gp_shape shape = in->shape;
  shape.extents[axis] = out->shape.extents[axis];
  if (!gp_shape_equal(&shape, &out->shape) || !suits(recipe, in, axis, false) ||
      !suits(recipe, out, axis, true)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the transform is for other arrays than %s and %s",
                   gp_shape_describe(&in->shape).text, gp_shape_describe(&out->shape).text);
  }
  return GP_OK;
}

// `starts` has the first element of each line.
static gp_lines lines_of(const gp_array *array, int axis, const gp_array *starts) {
  const int width = gp_dtype_parts(array->dtype);
  gp_lines lines = {.data = gp_array_data(starts),
                    .width = width,
                    .reals = array->shape.extents[axis] * width,
                    .step = array->strides[axis] * width};
  for (int k = 0; k < starts->shape.axes; k++) {
    lines.strides[k] = starts->strides[k] * width;
  }
  return lines;
}

static gp_lines side_of(const gp_fft *fft, bool is_output) {
  const gp_fft_side side = gp_fft_side_of(fft, is_output);
  return (gp_lines){
      .width = side.width, .reals = (gp_index)side.count * side.width, .step = side.width};
}

static gp_mix mix_of(gp_lines to, gp_lines from, gp_terms terms, double scale) {
  return (gp_mix){.to = to,
                  .from = from,
                  .terms = gp_buffer_data(terms.buffer),
                  .count = terms.buffer != NULL ? terms.count : gp_min(to.reals, from.reals),
                  .scale = scale};
}

static gp_pass describe(const gp_recipe *recipe, const gp_array *out, const gp_array *in, int axis,
                        double scale) {
  gp_array starts[] = {gp_view_slice(out, axis, 0, 1, 1), gp_view_slice(in, axis, 0, 1, 1)};
  gp_views_sort_axes(starts, 2);
  gp_views_merge_axes(starts, 2);
  const gp_fft *fft = &recipe->fft;
  gp_pass pass = {
      .fft = *fft,
      .grid = {.axes = starts[0].shape.axes, .lines = starts[0].size},
      .pack = mix_of(side_of(fft, false), lines_of(in, axis, &starts[1]), recipe->pack, scale),
      .unpack = mix_of(lines_of(out, axis, &starts[0]), side_of(fft, true), recipe->unpack, 1)};
  for (int k = 0; k < pass.grid.axes; k++) {
    pass.grid.extents[k] = starts[0].shape.extents[k];
  }
  pass.pack.hermitian_length = fft->kind == GP_FFT_TO_REAL ? fft->length : 0;
  return pass;
}

static int64_t bytes_of(const gp_pass *pass, const gp_lines *lines) {
  return pass->grid.lines * lines->reals * (int64_t)gp_dtype_size(pass->fft.real);
}

static void lay_out(const gp_line_grid *grid, bool is_interleaved, gp_lines *lines) {
  lines->step = is_interleaved ? grid->lines * lines->width : lines->width;
  gp_index stride = is_interleaved ? lines->width : lines->reals;
  for (int axis = grid->axes - 1; axis >= 0; axis--) {
    lines->strides[axis] = stride;
    stride *= grid->extents[axis];
  }
}

// For a library that takes all the lines at once, with no gaps.
static void join_lines(gp_pass *pass) {
  const gp_lines *out = &pass->unpack.to;
  pass->fft.lines = (int)pass->grid.lines;
  pass->fft.is_interleaved =
      pass->grid.lines > 1 && out->strides[pass->grid.axes - 1] == out->width;
  lay_out(&pass->grid, pass->fft.is_interleaved, &pass->pack.to);
  lay_out(&pass->grid, pass->fft.is_interleaved, &pass->unpack.from);
}

static bool can_skip(const gp_pass *pass, const gp_mix *mix, const gp_lines *array) {
  return gp_mix_is_copy(mix) && pass->grid.axes == 1 && mix->to.step == mix->from.step &&
         (pass->grid.lines == 1 || mix->to.strides[0] == mix->from.strides[0]) &&
         (uintptr_t)array->data % (2 * gp_dtype_size(pass->fft.real)) == 0;
}

// FFTW has straight-line code for short columns, which beats copying them, unless the rows' length
// puts them all in a few sets of the cache.
static bool suits_one_call(gp_pass *pass) {
  if (pass->fft.length > SHORT_LINE || pass->grid.lines > SHORT_LINE || pass->grid.lines % 8 == 0) {
    return false;
  }
  join_lines(pass);
  return pass->fft.is_interleaved && can_skip(pass, &pass->pack, &pass->pack.from) &&
         can_skip(pass, &pass->unpack, &pass->unpack.to);
}

static gp_status run_on_host(gp_context *context, gp_device *device, const gp_pass *pass,
                             gp_access *accesses) {
  const int64_t size = (int64_t)gp_dtype_size(pass->fft.real);
  const int64_t longest = gp_max(pass->pack.to.reals, pass->unpack.from.reals);
  // With an odd number of cache lines, the lines of a batch don't compete for one set of the cache.
  const int64_t pitch_bytes = (((longest * size + CACHE_LINE - 1) / CACHE_LINE) | 1) * CACHE_LINE;
  const int64_t row_lines = pass->grid.extents[pass->grid.axes - 1];
  const int64_t batch = gp_min(gp_min(MAX_BATCH, row_lines), BATCH_BYTES / pitch_bytes + 1);
  const int threads = gp_host_threads_for(pass->grid.lines * longest, GRAIN);
  gp_host_pass host = {*pass, (int)batch, pitch_bytes / size,
                       .threads = (int)gp_min(threads, (pass->grid.lines + batch - 1) / batch),
                       .turns = gp_buffer_data((gp_buffer *)accesses[TURNS].memory)};
  gp_buffer *scratch;
  GP_TRY(gp_create_scratch(context, device, (size_t)(pitch_bytes * batch * host.threads * 2),
                           &scratch));
  host.scratch = gp_buffer_data(scratch);
  accesses[SCRATCH] = gp_writes(scratch);
  const gp_status status = gp_run(context, device,
                                  &(gp_launch){.kernel = GP_BEST(gp_transform_cpu),
                                               GP_ARGS(host),
                                               .accesses = accesses,
                                               .access_count = ACCESSES,
                                               .bytes_moved = bytes_of(pass, &pass->pack.from) +
                                                              bytes_of(pass, &pass->unpack.to)});
  gp_buffer_release(scratch);
  return status;
}

static gp_status run_mix(gp_context *context, gp_device *device, const gp_pass *pass,
                         const gp_mix *mix, const gp_access accesses[3]) {
  const gp_mix_args args = {*mix, pass->grid, pass->fft.real, pass->fft.is_interleaved};
  const int64_t elements = pass->grid.lines * mix->to.reals / mix->to.width;
  return gp_run(context, device,
                &(gp_launch){.kernel = gp_mix_gpu,
                             .shape = gp_shape_for_loop(device, gp_mix_gpu, elements),
                             GP_ARGS(args),
                             .accesses = accesses,
                             .access_count = 3,
                             .bytes_moved = bytes_of(pass, &mix->to) + bytes_of(pass, &mix->from)});
}

// Each of the FFT's sides is in its buffer, or if that is NULL, in the array.
static gp_status launch_steps(gp_context *context, gp_device *device, gp_pass *pass,
                              const gp_access *accesses, gp_buffer *packed, gp_buffer *result) {
  pass->pack.to.data = packed != NULL ? gp_buffer_data(packed) : pass->pack.from.data;
  pass->unpack.from.data = result != NULL ? gp_buffer_data(result) : pass->unpack.to.data;
  if (packed != NULL) {
    GP_TRY(run_mix(context, device, pass, &pass->pack,
                   (gp_access[]){gp_writes(packed), accesses[INPUT], accesses[PACK_TERMS]}));
  }
  GP_TRY(gp_run_fft(context, device,
                    &(gp_fft_call){pass->fft, pass->unpack.from.data, pass->pack.to.data},
                    result != NULL ? result : (gp_buffer *)accesses[OUTPUT].memory,
                    packed != NULL ? packed : (gp_buffer *)accesses[INPUT].memory));
  return result == NULL
             ? GP_OK
             : run_mix(context, device, pass, &pass->unpack,
                       (gp_access[]){accesses[OUTPUT], gp_reads(result), accesses[UNPACK_TERMS]});
}

static gp_status run_on_gpu(gp_context *context, gp_device *device, gp_pass *pass,
                            const gp_access *accesses) {
  const gp_lines *in = &pass->pack.from, *out = &pass->unpack.to;
  if (pass->grid.lines > INT_MAX / pass->fft.length) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a GPU transforms fewer than 2^31 elements at once; transform it in slices");
  }
  join_lines(pass);
  const bool packs = !can_skip(pass, &pass->pack, in) || !gp_fft_keeps_input(device, &pass->fft);
  const bool unpacks = !can_skip(pass, &pass->unpack, out) || (!packs && in->data == out->data);
  gp_buffer *packed = NULL, *result = NULL;
  gp_status status = GP_OK;
  if (packs) {
    status = gp_create_scratch(context, device, (size_t)bytes_of(pass, &pass->pack.to), &packed);
  }
  if (unpacks && status == GP_OK) {
    status = gp_buffer_create(context, device, (size_t)bytes_of(pass, &pass->unpack.from), &result);
  }
  if (status == GP_OK) {
    status = launch_steps(context, device, pass, accesses, packed, result);
  }
  gp_buffer_release(packed);
  gp_buffer_release(result);
  return status;
}

static gp_status run(gp_context *context, const gp_recipe *recipe, const gp_array *out,
                     const gp_array *in, int axis, double scale) {
  gp_pass pass = describe(recipe, out, in, axis, scale);
  gp_access accesses[ACCESSES] = {[OUTPUT] = gp_writes(out->buffer),
                                  [INPUT] = gp_reads(in->buffer),
                                  [PACK_TERMS] = gp_reads(recipe->pack.buffer),
                                  [UNPACK_TERMS] = gp_reads(recipe->unpack.buffer),
                                  [TURNS] = gp_reads(recipe->turns)};
  if (!gp_device_is_host(recipe->device)) {
    return run_on_gpu(context, recipe->device, &pass, accesses);
  }
  gp_pass joined = pass;
  if (!suits_one_call(&joined)) {
    return run_on_host(context, recipe->device, &pass, accesses);
  }
  const gp_fft_call call = {joined.fft, pass.unpack.to.data, pass.pack.from.data};
  return gp_run_fft(context, recipe->device, &call, out->buffer, in->buffer);
}

gp_status gp_transform(gp_context *context, const gp_recipe *recipe, const gp_array *out,
                       const gp_array *in, int axis, double scale) {
  GP_TRY(check(recipe, out, in, axis));
  if (out->size == 0 || in->size == 0) {
    return out->size == 0 ? GP_OK : gp_array_set_all(context, out, &(double){0});
  }
  if (!gp_arrays_overlap(out, in) || (out->dtype == in->dtype && gp_arrays_coincide(out, in))) {
    return run(context, recipe, out, in, axis, scale);
  }
  gp_array copy;
  GP_TRY(gp_array_copy_to(context, in, recipe->device, &copy));
  const gp_status status = run(context, recipe, out, &copy, axis, scale);
  gp_array_release(&copy);
  return status;
}
