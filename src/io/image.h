// Arrays as pictures.
#ifndef GP_IO_IMAGE_H
#define GP_IO_IMAGE_H

#include "array/array.h"
#include "io/png.h"

enum { GP_PALETTE_COLORS = 256, GP_PALETTE_BYTES = 3 * GP_PALETTE_COLORS };

typedef struct gp_image_style {
  double low, high;       // The values at the ends of the scale.
  const uint8_t *palette; // Red, green and blue of each colour.
  int64_t zoom;           // The side of an element, in pixels.
} gp_image_style;

// A matrix goes through the palette, and an array of shape {rows, columns, 3 or 4} gives the
// channels themselves. NaN is transparent. The caller frees the pixels.
gp_status gp_array_paint(gp_context *context, const gp_array *array, const gp_image_style *style,
                         gp_picture *picture);

// A matrix for one channel, else {rows, columns, channels}. It is u8, or i32 for 16 bits.
gp_status gp_array_load_png(gp_context *context, const char *path, int channels, gp_device *device,
                            gp_array *array);

// Of the finite values in a part of an array. All three are NaN if it has none.
typedef struct gp_summary {
  double low, high, mean;
} gp_summary;

// Cuts a matrix evenly into `rows` by `columns` parts, no more than it has, and summarises each.
// Any other array counts as one row.
gp_status gp_array_summarize(gp_context *context, const gp_array *array, int64_t rows,
                             int64_t columns, gp_summary *parts);

#endif
