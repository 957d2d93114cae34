// Prints a PNG file's height and width on a line, and then its pixels as RGBA bytes.
#include <png.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  png_image image = {.version = PNG_IMAGE_VERSION};
  if (count != 2 || !png_image_begin_read_from_file(&image, arguments[1])) {
    return EXIT_FAILURE;
  }
  image.format = PNG_FORMAT_RGBA;
  const size_t bytes = 4 * (size_t)image.width * image.height;
  void *pixels = malloc(bytes);
  const int has_read = png_image_finish_read(&image, NULL, pixels, 0, NULL);
  if (has_read) {
    printf("%u %u\n", image.height, image.width);
    fwrite(pixels, 1, bytes, stdout);
  }
  free(pixels);
  return has_read ? EXIT_SUCCESS : EXIT_FAILURE;
}
