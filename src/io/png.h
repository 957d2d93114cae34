// Reads and writes PNG files.
#ifndef GP_IO_PNG_H
#define GP_IO_PNG_H

#include "io/scanner.h"

// 8-bit sRGB pixels, row by row from the top, with no padding.
typedef struct gp_picture {
  int64_t width, height;
  int channels; // 3 for red, green and blue, or 4 with opacity.
  uint8_t *pixels;
} gp_picture;

// Fails if gp_write_png would refuse this size, or if libpng is missing. Ask before drawing.
gp_status gp_check_png(int64_t width, int64_t height);

gp_status gp_write_png(const char *path, gp_picture picture);
// The bytes of that file, in a block for free().
gp_status gp_encode_png(gp_picture picture, char **bytes, size_t *size);

typedef struct gp_png_animation {
  const gp_text *frames;    // From gp_encode_png, of one size and with the same channels.
  int64_t count;            // At least 1.
  double seconds_per_frame; // At most 600.
  int plays;                // 0 is for ever.
} gp_png_animation;

gp_status gp_write_png_animation(const char *path, gp_png_animation animation);

// Gives the file's own channels, or else that many: gray or colour, and then opacity if the number
// is even. Without opacity the picture lies on white. A deep picture has two bytes for each sample.
// The caller frees the pixels.
gp_status gp_read_png(gp_scanner file, int channels, gp_picture *picture, bool *is_deep);

#endif
