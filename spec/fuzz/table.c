// Feeds the readers of delimited text and of Matrix Market files. Seed it with small files of both.
#include "io/table.h"
#include "linalg/matrix_market.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static gp_context *context;
  static gp_device *host;
  gp_scanner file;
  if ((context == NULL && (gp_context_create(&context) != GP_OK ||
                           gp_device_get(gp_backend_named("cpu"), 0, &host) != GP_OK)) ||
      gp_scanner_open_blank("input", size, &file) != GP_OK) {
    abort();
  }
  memcpy(file.data, bytes, size);
  gp_table_layout layout;
  gp_array matrix = {0};
  gp_sparse sparse = {0};
  if (gp_matrix_market_read(context, file, host, GP_F64, &sparse, &matrix) != GP_OK &&
      gp_find_table_layout(&file, (gp_table_hints){0}, &layout) == GP_OK) {
    const gp_table_selection all = {NULL, layout.columns, size % 2 ? GP_F64 : GP_I32};
    gp_table_read(context, &file, &layout, all, host, &matrix);
  }
  gp_sparse_release(&sparse);
  gp_array_release(&matrix);
  gp_scanner_close(&file);
  return 0;
}
