#include "io/image.h"

#include "array/copy.h"
#include "array/kernels/element.h"
#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

enum { RGB = 3, RGBA = 4 };

static bool has_nan(const gp_array *array) {
  for (int64_t i = 0; i < array->size; i++) {
    if (isnan(gp_load_real(gp_array_data(array), i, array->dtype))) {
      return true;
    }
  }
  return false;
}

// From 0 to 255. Halving keeps the differences finite.
static uint8_t level_of(double value, const gp_image_style *style) {
  const double fraction = value == style->low && value == style->high
                              ? 0.5
                              : (value / 2 - style->low / 2) / (style->high / 2 - style->low / 2);
  return fraction > 0 ? fraction < 1 ? (uint8_t)(fraction * GP_PALETTE_COLORS) : UINT8_MAX : 0;
}

static void color_of(const gp_array *array, int64_t cell, const gp_image_style *style,
                     uint8_t color[RGBA]) {
  const void *data = gp_array_data(array);
  if (array->shape.axes == 2) {
    const double value = gp_load_real(data, cell, array->dtype);
    memcpy(color, style->palette + RGB * level_of(value, style), RGB);
    color[RGB] = isnan(value) ? 0 : UINT8_MAX;
    return;
  }
  const int64_t channels = array->shape.extents[2];
  bool is_known = true;
  color[RGB] = UINT8_MAX;
  for (int channel = 0; channel < channels; channel++) {
    const double value = gp_load_real(data, channels * cell + channel, array->dtype);
    color[channel] = level_of(value, style);
    is_known &= !isnan(value);
  }
  color[RGB] = is_known ? color[RGB] : 0;
}

static void paint(const gp_array *array, const gp_image_style *style, const gp_picture *picture) {
  const int64_t columns = array->shape.extents[1];
  const size_t line_bytes = (size_t)(picture->width * picture->channels);
  uint8_t *pixel = picture->pixels;
  for (int64_t row = 0; row < array->shape.extents[0]; row++) {
    for (int64_t column = 0; column < columns; column++) {
      uint8_t color[RGBA];
      color_of(array, row * columns + column, style, color);
      for (int64_t copy = 0; copy < style->zoom; copy++, pixel += picture->channels) {
        memcpy(pixel, color, (size_t)picture->channels);
      }
    }
    for (int64_t copy = 1; copy < style->zoom; copy++, pixel += line_bytes) {
      memcpy(pixel, pixel - line_bytes, line_bytes);
    }
  }
}

gp_status gp_array_paint(gp_context *context, const gp_array *array, const gp_image_style *style,
                         gp_picture *picture) {
  const gp_shape *shape = &array->shape;
  const bool has_alpha = shape->axes == 3 && shape->extents[2] == RGBA;
  if (shape->axes != 2 && !has_alpha && (shape->axes != 3 || shape->extents[2] != RGB)) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a picture needs the shape {rows, columns} or {rows, columns, 3 or 4}, got %s; "
                   "see x:slice and x:reshape",
                   gp_shape_describe(shape).text);
  }
  GP_TRY(gp_check_png(shape->extents[1], shape->extents[0]));
  *picture = (gp_picture){.width = shape->extents[1] * style->zoom,
                          .height = shape->extents[0] * style->zoom};
  GP_TRY(gp_check_png(picture->width, picture->height));

  gp_array host;
  GP_TRY(gp_array_stage_on_host(context, array, &host));
  picture->channels = has_alpha || has_nan(&host) ? RGBA : RGB;
  const gp_status status =
      GP_ALLOC(picture->pixels, picture->width * picture->height * picture->channels);
  if (status == GP_OK) {
    paint(&host, style, picture);
  }
  gp_array_release(&host);
  return status;
}

// The samples of 16 bits have their high byte first.
static gp_status create_deep(gp_context *context, gp_device *device, gp_shape shape,
                             gp_picture picture, gp_array *array) {
  const int64_t count = picture.width * picture.height * picture.channels;
  int32_t *samples;
  GP_TRY(GP_ALLOC(samples, count));
  for (int64_t i = 0; i < count; i++) {
    samples[i] = picture.pixels[2 * i] << 8 | picture.pixels[2 * i + 1];
  }
  const gp_status status = gp_array_create_from(context, device, GP_I32, shape, samples, array);
  free(samples);
  return status;
}

gp_status gp_array_load_png(gp_context *context, const char *path, int channels, gp_device *device,
                            gp_array *array) {
  gp_scanner file;
  gp_picture picture;
  bool is_deep;
  gp_status status = gp_scanner_open(path, &file);
  status = status == GP_OK ? gp_read_png(file, channels, &picture, &is_deep) : status;
  gp_scanner_close(&file);
  GP_TRY(status);
  const gp_shape shape = picture.channels == 1
                             ? (gp_shape){2, {picture.height, picture.width}}
                             : (gp_shape){3, {picture.height, picture.width, picture.channels}};
  status = is_deep ? create_deep(context, device, shape, picture, array)
                   : gp_array_create_from(context, device, GP_U8, shape, picture.pixels, array);
  free(picture.pixels);
  return status;
}

// `height` rows of `width` elements, from element `first`, `pitch` apart.
static gp_summary summarize_part(const gp_array *array, int64_t first, int64_t height,
                                 int64_t width, int64_t pitch) {
  const void *data = gp_array_data(array);
  const double weight = 1 / (double)(height * width); // So that the sum can't overflow.
  gp_summary summary = {INFINITY, -INFINITY, 0};
  int64_t finite = 0;
  for (int64_t row = 0; row < height; row++) {
    for (int64_t column = 0; column < width; column++) {
      const double value = gp_load_real(data, first + row * pitch + column, array->dtype);
      if (isfinite(value)) {
        summary.low = value < summary.low ? value : summary.low;
        summary.high = value > summary.high ? value : summary.high;
        summary.mean += weight * value;
        finite++;
      }
    }
  }
  if (finite == 0) {
    return (gp_summary){NAN, NAN, NAN};
  }
  summary.mean /= weight * (double)finite;
  return summary;
}

gp_status gp_array_summarize(gp_context *context, const gp_array *array, int64_t rows,
                             int64_t columns, gp_summary *parts) {
  const bool is_matrix = array->shape.axes == 2;
  const int64_t height = is_matrix ? array->shape.extents[0] : 1;
  const int64_t width = is_matrix ? array->shape.extents[1] : array->size;
  gp_array host;
  GP_TRY(gp_array_stage_on_host(context, array, &host));
  for (int64_t row = 0; row < rows; row++) {
    const int64_t top = height * row / rows;
    const int64_t bottom = height * (row + 1) / rows;
    for (int64_t column = 0; column < columns; column++) {
      const int64_t left = width * column / columns;
      const int64_t right = width * (column + 1) / columns;
      *parts++ = summarize_part(&host, top * width + left, bottom - top, right - left, width);
    }
  }
  gp_array_release(&host);
  return GP_OK;
}
