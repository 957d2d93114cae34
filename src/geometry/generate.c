#include "geometry/generate.h"

#include "tape/generate.h"

#include <string.h>

static bool write_operation(const void *data, const gp_instruction *step, char *text) {
  const gp_field_block *block = data;
  switch (step->op) {
  case GP_FIELD_PRIMITIVE: {
    const double kind = step->dtype == GP_F32
                            ? GP_PART(float, block, block->numbers)[step->payload]
                            : GP_PART(double, block, block->numbers)[step->payload];
    snprintf(text, GP_EXPRESSION_SIZE, "primitive_distance(%d, numbers + %u, make_vec3(a, b, c))",
             (int)kind, step->payload);
    return true;
  }
  case GP_FIELD_SMOOTH_MIN:
    snprintf(text, GP_EXPRESSION_SIZE, "smooth_min(a, b, c)");
    return true;
  case GP_FIELD_NUMBER:
    snprintf(text, GP_EXPRESSION_SIZE, "numbers[%u]", step->payload);
    return true;
  default:
    return false;
  }
}

// False where there is nothing to do.
static bool find_program(const gp_field *field, const gp_points_args *args,
                         const gp_field_block **block, gp_program *program) {
  if (!gp_may_generate(args->count)) {
    return false;
  }
  *block = field->bytes.items != NULL ? (const gp_field_block *)field->bytes.items : args->block;
  *program = gp_routine_program(*block, args->gradients ? &(*block)->gradient : &(*block)->value);
  return true;
}

// It is atomic, and no part of the field's value.
static gp_hot *hot_of(const gp_field *field, const gp_points_args *args) {
  return (gp_hot *)&field->hot[args->gradients];
}

const void *gp_field_generate_block(const gp_context *context, const gp_field *field,
                                    const gp_points_args *args) {
  const gp_field_block *block;
  gp_program program;
  // The interpreter's loops over primitives are at least as fast, so this never pays by itself.
  if (gp_settings.generate != GP_GENERATE_ON || !find_program(field, args, &block, &program)) {
    return NULL;
  }
  static const char prelude[] = "#define GP_SINGLE_PRECISION\n"
                                "#include \"geometry/kernels/primitives.h\"\n";
  const gp_family_source family = {
      .files = gp_field_gpu_f64.lean->module,
      .prelude = field->dtype == GP_F32 ? prelude : strchr(prelude, '\n'),
      // The family's data start with the block.
      .setup = "  const gp_field_block *block = *(gp_field_block **)frame->family_data;\n"
               "  const real *numbers = GP_PART(real, block, block->numbers);",
      .write = write_operation,
      .data = block};
  return gp_generate_block(context, field->device, hot_of(field, args), &program, args->count,
                           &family);
}

const gp_kernel *gp_field_generate_kernel(const gp_context *context, const gp_field *field,
                                          const gp_points_args *args, const gp_kernel *lean) {
  const gp_field_block *block;
  gp_program program;
  if (args->count == 0 || !find_program(field, args, &block, &program)) {
    return lean;
  }
  return gp_generate_kernel(
      context, field->device, hot_of(field, args), &program, args->count,
      (gp_interpreting_kernel){lean, "geometry/field_kernels.h", "gp_gpu_field_args"});
}
