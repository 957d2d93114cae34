#include "io/png.h"

#ifdef GP_HAVE_PNG

#include "base/alloc.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { BEST_COMPRESSION = 1032 }; // Of deflate.

static void on_error(png_structp png, const char *message) {
  const gp_scanner *file = png_get_error_ptr(png);
  gp_set_message("%s: the PNG file is damaged: %s", file->path, message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {
  (void)png, (void)message;
}

static void take_bytes(png_structp png, png_bytep to, size_t count) {
  gp_scanner *file = png_get_io_ptr(png);
  if ((int64_t)count > gp_scan_bytes_left(file)) {
    png_error(png, "it is truncated");
  }
  memcpy(to, file->at, count);
  file->at += count;
}

static void convert_to(png_structp png, png_infop info, int channels) {
  const int type = png_get_color_type(png, info);
  const bool has_color = (type & PNG_COLOR_MASK_COLOR) != 0;
  const bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) || png_get_valid(png, info, PNG_INFO_tRNS);
  const png_uint_16 full = png_get_bit_depth(png, info) == 16 ? UINT16_MAX : UINT8_MAX;
  png_set_gamma_fixed(png, PNG_FP_1, PNG_FP_1); // The samples are data, and are mixed as they are.
  if (channels >= 3 && !has_color) {
    png_set_gray_to_rgb(png);
  } else if (channels < 3 && has_color) {
    png_set_rgb_to_gray_fixed(png, PNG_ERROR_ACTION_NONE, 29900, 58700);
  }
  if (channels % 2 == 0 && !has_alpha) {
    png_set_add_alpha(png, full, PNG_FILLER_AFTER);
  } else if (channels % 2 == 1 && has_alpha) {
    const png_color_16 white = {0, full, full, full, full};
    png_set_background_fixed(png, &white, PNG_BACKGROUND_GAMMA_SCREEN, 0, PNG_FP_1);
  }
}

static gp_status decode(png_structp png, png_infop info, int64_t file_bytes, int channels,
                        gp_picture *picture, bool *is_deep) {
  if (setjmp(png_jmpbuf(png))) {
    return GP_ERROR_FILE;
  }
  png_read_info(png, info);
  picture->width = png_get_image_width(png, info);
  picture->height = png_get_image_height(png, info);
  GP_TRY(gp_check_png(picture->width, picture->height));
  if ((int64_t)png_get_rowbytes(png, info) * picture->height > BEST_COMPRESSION * file_bytes) {
    png_error(png, "it is too short for its size");
  }
  png_set_expand(png);
  if (channels != 0) {
    convert_to(png, info, channels);
  }
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  picture->channels = png_get_channels(png, info);
  *is_deep = png_get_bit_depth(png, info) == 16;
  const int64_t row_bytes = (int64_t)png_get_rowbytes(png, info);
  GP_TRY(GP_ALLOC(picture->pixels, row_bytes * picture->height));
  for (int64_t row = 0; row < passes * picture->height; row++) {
    png_read_row(png, picture->pixels + row % picture->height * row_bytes, NULL);
  }
  png_read_end(png, NULL);
  return GP_OK;
}

gp_status gp_read_png(gp_scanner file, int channels, gp_picture *picture, bool *is_deep) {
  *picture = (gp_picture){0};
  const int64_t bytes = gp_scan_bytes_left(&file);
  if (bytes < 8 || png_sig_cmp((png_const_bytep)file.at, 0, 8) != 0) {
    return gp_fail(GP_ERROR_FILE, "%s: this is not a PNG file: it begins with %s", file.path,
                   gp_text_quote((gp_text){file.at, bytes < 12 ? (size_t)bytes : 12}).text);
  }
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &file, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, &file, take_bytes);
  const gp_status status = info != NULL ? decode(png, info, bytes, channels, picture, is_deep)
                                        : gp_fail(GP_ERROR_MEMORY, "libpng ran out of memory");
  png_destroy_read_struct(&png, &info, NULL);
  if (status != GP_OK) {
    free(picture->pixels);
  }
  return status;
}

#else

gp_status gp_read_png(gp_scanner file, int channels, gp_picture *picture, bool *is_deep) {
  (void)file, (void)channels, (void)picture, (void)is_deep;
  return gp_check_png(1, 1);
}

#endif
