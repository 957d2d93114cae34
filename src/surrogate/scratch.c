#include "surrogate/scratch.h"

#include <stdlib.h>

void *gp_scratch_alloc(gp_scratch *scratch, size_t count, size_t item_size) {
  void **blocks = gp_realloc(scratch->blocks, scratch->count + 1, sizeof *blocks);
  if (blocks == NULL) {
    return NULL;
  }
  scratch->blocks = blocks;
  return blocks[scratch->count++] = gp_alloc(count, item_size);
}

gp_status gp_scratch_release(gp_scratch *scratch, gp_status status) {
  for (size_t i = 0; i < scratch->count; i++) {
    free(scratch->blocks[i]);
  }
  free(scratch->blocks);
  *scratch = (gp_scratch){0};
  return status;
}
