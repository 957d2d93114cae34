#include "io/png.h"

#ifdef GP_HAVE_PNG

#include "io/output_file.h"

#include <inttypes.h>
#include <png.h>
#include <stdlib.h>

enum { MAX_SIDE = 1000000, MAX_PIXELS = 1000000000 }; // libpng's own limits.

gp_status gp_check_png(int64_t width, int64_t height) {
  if (width < 1 || height < 1 || width > MAX_SIDE || height > MAX_SIDE ||
      width * height > MAX_PIXELS) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a PNG can't be %" PRId64 " by %" PRId64
                   " pixels: each side is from 1 to %d, and the area at most %d",
                   width, height, MAX_SIDE, MAX_PIXELS);
  }
  return GP_OK;
}

static gp_status encode(FILE *file, void *data) {
  const gp_picture *picture = data;
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)picture->width,
                     .height = (png_uint_32)picture->height,
                     .format = picture->channels == 4 ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
  // gp_write_file reports a failed write, with its cause.
  if (!png_image_write_to_stdio(&image, file, 0, picture->pixels, 0, NULL) && !ferror(file)) {
    return gp_fail(GP_ERROR_FILE, "libpng failed: %s", image.message);
  }
  return GP_OK;
}

gp_status gp_write_png(const char *path, gp_picture picture) {
  GP_TRY(gp_check_png(picture.width, picture.height));
  return gp_write_file(path, encode, &picture);
}

gp_status gp_encode_png(gp_picture picture, char **bytes, size_t *size) {
  GP_TRY(gp_check_png(picture.width, picture.height));
  *bytes = NULL;
  FILE *file = open_memstream(bytes, size);
  const bool is_encoded = file != NULL && encode(file, &picture) == GP_OK && !ferror(file);
  if (file == NULL || fclose(file) != 0 || !is_encoded) {
    free(*bytes);
    *bytes = NULL;
    return gp_fail(GP_ERROR_MEMORY, "out of memory for a PNG");
  }
  return GP_OK;
}

#else

gp_status gp_check_png(int64_t width, int64_t height) {
  (void)width, (void)height;
  return gp_fail(GP_ERROR_UNAVAILABLE,
                 "a PNG file needs libpng: install libpng-dev and build gpuport again");
}

gp_status gp_write_png(const char *path, gp_picture picture) {
  (void)path;
  return gp_check_png(picture.width, picture.height);
}

gp_status gp_encode_png(gp_picture picture, char **bytes, size_t *size) {
  (void)bytes, (void)size;
  return gp_check_png(picture.width, picture.height);
}

#endif
