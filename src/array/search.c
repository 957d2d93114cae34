#include "array/search.h"

#include "array/copy.h"
#include "array/kernels/loop.h"
#include "array/kernels/search_kernels.h"
#include "base/integer.h"

enum { SORTED, VALUES, HEIGHTS, DISORDER, RESULTS, PARTS };

static gp_status search(gp_context *context, const gp_lookup *lookup, bool checks_order,
                        gp_array *parts) {
  const gp_array *inputs[] = {lookup->sorted, lookup->values, lookup->heights};
  const bool interpolates = lookup->heights != NULL;
  for (int part = SORTED; part <= (interpolates ? HEIGHTS : VALUES); part++) {
    if (inputs[part]->dtype != lookup->sorted->dtype ||
        gp_array_device(inputs[part]) != gp_array_device(lookup->sorted)) {
      return gp_array_check_alike(interpolates ? "interp" : "searchsorted", lookup->sorted,
                                  inputs[part]);
    }
    GP_TRY(gp_array_stage_input(context, inputs[part], NULL, &parts[part]));
  }
  gp_device *device = gp_array_device(lookup->sorted);
  int64_t disorder = 0;
  GP_TRY(gp_array_create_from(context, device, GP_I64, (gp_shape){0}, &disorder, &parts[DISORDER]));
  GP_TRY(gp_array_create(context, device, interpolates ? GP_F64 : GP_I64, lookup->values->shape,
                         &parts[RESULTS]));
  const gp_search_args args = {.sorted = gp_array_data(&parts[SORTED]),
                               .values = gp_array_data(&parts[VALUES]),
                               .results = gp_array_data(&parts[RESULTS]),
                               .heights = interpolates ? gp_array_data(&parts[HEIGHTS]) : NULL,
                               .disorder = gp_array_data(&parts[DISORDER]),
                               .length = parts[SORTED].size,
                               .count = parts[VALUES].size,
                               .left = lookup->left,
                               .right = lookup->right,
                               .dtype = parts[SORTED].dtype,
                               .passes_equals = lookup->passes_equals,
                               .checks_order = checks_order};
  gp_access accesses[PARTS];
  for (int part = 0; part < PARTS; part++) {
    accesses[part] = part < DISORDER ? gp_reads(parts[part].buffer) : gp_writes(parts[part].buffer);
  }
  const gp_launch launch = {.kernel = GP_BEST(gp_search_cpu),
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = gp_array_bytes(&parts[SORTED]) +
                                           gp_array_bytes(&parts[VALUES]) +
                                           gp_array_bytes(&parts[RESULTS])};
  GP_TRY(gp_run_loop(context, device, launch, &gp_search, gp_max(args.length, args.count)));
  GP_TRY(gp_array_read(context, &parts[DISORDER], 0, 1, &disorder));
  if (disorder != 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s",
                   interpolates
                       ? "the knots must rise; sort both lists by knots:argsort(), and drop repeats"
                       : "the vector isn't sorted; search x:sorted()");
  }
  return GP_OK;
}

gp_status gp_array_search(gp_context *context, const gp_lookup *lookup, gp_array *result) {
  gp_array parts[PARTS] = {0};
  // The order of memory that only this script can write needs checking once.
  const bool remembers = lookup->heights == NULL && gp_array_can_move(context, lookup->sorted);
  gp_buffer *buffer = lookup->sorted->buffer;
  const gp_status status = search(context, lookup, !(remembers && buffer->is_known_sorted), parts);
  if (status == GP_OK) {
    *result = gp_array_retain(&parts[RESULTS]);
  }
  for (int part = 0; part < PARTS; part++) {
    gp_array_release(&parts[part]);
  }
  if (remembers && status == GP_OK) {
    buffer->is_known_sorted = true;
  }
  return status;
}
