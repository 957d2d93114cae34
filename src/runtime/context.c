#include "runtime/context.h"

#include "runtime/alloc.h"

#include <stdlib.h>

gp_status gp_context_create(gp_context **context) {
  GP_TRY(GP_ALLOC(*context, 1));
  (*context)->references = 1;
  return GP_OK;
}

void gp_context_release(gp_context *context) {
  if (--context->references == 0) {
    free(context);
  }
}
