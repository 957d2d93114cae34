// Compiles a source text through the run-time compilers and the cache, and prints the image.
//
//   compile-source ARCHITECTURE SOURCE HEADER [no-contraction]
//
// The source can include the second text as "folder/header.h".
#include "backends/gpu/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gp_embedded embed(const char *name, const char *text) {
  const unsigned char *data = (const unsigned char *)text;
  return (gp_embedded){name, data, data + strlen(text)};
}

int main(int count, char **arguments) {
  if (count < 4) {
    fputs("usage: compile-source ARCHITECTURE SOURCE HEADER [no-contraction]\n", stderr);
    return 2;
  }
  const gp_embedded sources[] = {embed("sample.c", arguments[2]),
                                 embed("folder/header.h", arguments[3])};
  const gp_module module = {
      .name = "sample", .sources = sources, .source_count = 2, .no_contraction = count > 4};
  const gp_compiler *compiler = strncmp(arguments[1], "gfx", 3) == 0 ? &gp_hiprtc : &gp_nvrtc;
  gp_bytes image;
  if (gp_compile(compiler, &module, (gp_target){arguments[1], 0}, &image) != GP_OK) {
    fprintf(stderr, "%s\n", gp_message());
    return 1;
  }
  fwrite(image.data, 1, image.size, stdout);
  free(image.data);
  return 0;
}
