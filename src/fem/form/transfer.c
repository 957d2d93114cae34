#include "fem/form/transfer.h"

#include "array/view.h"
#include "fem/element/apply_constants.h"

static const gp_kernel *kernel_for(const gp_device *device, gp_dtype dtype) {
  if (gp_device_is_host(device)) {
    return dtype == GP_F32 ? GP_BEST(gp_transfer_f32_cpu) : GP_BEST(gp_transfer_f64_cpu);
  }
  return dtype == GP_F32 ? &gp_fem_transfer_f32 : &gp_fem_transfer_f64;
}

gp_status gp_run_transfer(gp_context *context, const gp_transfer_launch *transfer,
                          const gp_cell_output *output, const gp_array *x) {
  const gp_cell_block *target = transfer->target;
  const gp_array *y = output->y;
  const int size = transfer->rule.array_size;
  enum { OWN_ACCESSES = 4 };
  gp_access accesses[OWN_ACCESSES + 2 * GP_TABLE_ACCESSES] = {
      gp_writes(y->buffer), gp_reads(x->buffer), gp_reads(transfer->rule.buffer),
      gp_reads(transfer->factors)};
  gp_access *table_accesses = accesses + OWN_ACCESSES;
  gp_transfer_args args = {
      .table = gp_cell_block_table(target, y->dtype, table_accesses),
      .source = gp_cell_block_table(transfer->source, y->dtype, table_accesses + GP_TABLE_ACCESSES),
      .access = output->access,
      .work = {.array_size = size},
      .rule = gp_buffer_data(transfer->rule.buffer),
      .transposed = transfer->transposed,
      .factors = gp_buffer_data(transfer->factors),
      .x = gp_array_data(x),
      .y = gp_array_data(y)};
  const gp_kernel *kernel = kernel_for(target->device, y->dtype);
  gp_cell_launch grid = {.threads = {gp_work_threads(size), 1, 1},
                         .cells_in_block = 1,
                         .shared_bytes =
                             gp_dtype_size(y->dtype) * GP_TRANSFER_WORK_ARRAYS * (size_t)size};
  if (gp_is_dense(target) && !target->on_faces && !gp_device_is_host(target->device)) {
    kernel = gp_dense_gpu_kernels(y->dtype)->transfer;
    grid = gp_dense_grid(size, target->space->components, y->dtype);
  }
  const int64_t slots = target->count * (target->slots + transfer->source->slots);
  const gp_launch launch = {.kernel = kernel,
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = slots * (int64_t)gp_dtype_size(y->dtype)};
  return gp_run_on_cells(context, target, launch, &args.table, grid, output);
}

static gp_status build(gp_context *context, gp_device *device, gp_dtype dtype, gp_space *coarse,
                       gp_space *fine, gp_embedding *embedding) {
  if (coarse->components != fine->components || !gp_dtype_is_float(dtype)) {
    return gp_fail(GP_ERROR_ARGUMENT, "an embedding needs equal components and a float dtype");
  }
  embedding->dtype = dtype;
  const gp_cell_set_options coarse_options = {.order_of = fine};
  const gp_cell_set_options fine_options = {.numbering = GP_OWNED_DOFS};
  GP_TRY(gp_cell_set_create(context, device, coarse, &coarse_options, &embedding->coarse));
  GP_TRY(gp_cell_set_create(context, device, fine, &fine_options, &embedding->fine));
  GP_TRY(gp_cell_set_prepare_tables(context, embedding->coarse, dtype));
  GP_TRY(gp_cell_set_prepare_tables(context, embedding->fine, dtype));
  gp_set_embedding_constants(coarse, fine, dtype, &embedding->args);
  embedding->args.axis_points = fine->order + 1;
  for (int i = 0; i < embedding->coarse->block_count; i++) {
    GP_TRY(gp_rule_create(context, embedding->coarse->blocks[i], GP_LOBATTO, dtype,
                          &embedding->rules[i]));
  }
  return GP_OK;
}

gp_status gp_embedding_create(gp_context *context, gp_device *device, gp_dtype dtype,
                              gp_space *coarse, gp_space *fine, gp_embedding *embedding) {
  const gp_status status = build(context, device, dtype, coarse, fine, embedding);
  if (status != GP_OK) {
    gp_embedding_release(embedding);
  }
  return status;
}

void gp_embedding_release(gp_embedding *embedding) {
  gp_cell_set_release(embedding->coarse);
  gp_cell_set_release(embedding->fine);
  for (int i = 0; i < GP_MAX_BLOCKS; i++) {
    gp_buffer_release(embedding->rules[i].buffer);
  }
  *embedding = (gp_embedding){0};
}

static bool has_tuned_kernel(const gp_cell_block *coarse, const gp_cell_block *fine) {
  return !gp_device_is_host(fine->device) && fine->shape.kind == GP_HEXAHEDRON &&
         coarse->space->order == fine->space->order / 2;
}

static gp_status run_tuned_kernel(gp_context *context, const gp_embedding *embedding,
                                  const gp_transfer_launch *transfer, const gp_cell_output *output,
                                  const gp_array *x) {
  const gp_array *y = output->y;
  gp_access accesses[2 + 2 * GP_TABLE_ACCESSES] = {gp_writes(y->buffer), gp_reads(x->buffer)};
  const gp_cell_block *coarse = transfer->transposed ? transfer->target : transfer->source;
  const gp_cell_block *fine = transfer->transposed ? transfer->source : transfer->target;
  gp_apply_args args = embedding->args;
  args.table = gp_cell_block_table(coarse, y->dtype, accesses + 2);
  args.fine_entries = gp_cell_block_table(fine, y->dtype, accesses + 2 + GP_TABLE_ACCESSES).entries;
  args.access = output->access;
  args.x = gp_array_data(x);
  args.y = gp_array_data(y);
  const gp_apply_kernels *kernels = y->dtype == GP_F32 ? &gp_apply_f32_gpu : &gp_apply_f64_gpu;
  const gp_launch launch = {.kernel = kernels->embed[args.axis_points],
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = gp_array_bytes(x) + gp_array_bytes(y)};
  return gp_run_on_cells(context, transfer->target, launch, &args.table,
                         gp_tile_grid(&args, y->dtype, args.table.dim - 1), output);
}

gp_status gp_embedding_apply(gp_context *context, const gp_embedding *embedding, bool transposed,
                             const gp_array *y, const gp_array *x) {
  const gp_cell_set *source = transposed ? embedding->fine : embedding->coarse;
  const gp_cell_set *target = transposed ? embedding->coarse : embedding->fine;
  GP_TRY(gp_check_dofs(source->blocks[0], embedding->dtype, x, "the input"));
  GP_TRY(gp_check_dofs(target->blocks[0], embedding->dtype, y, "the output"));
  if (!x->is_contiguous || !y->is_contiguous || gp_arrays_overlap(x, y)) {
    return gp_fail(GP_ERROR_ARGUMENT, "a transfer's arrays must be contiguous and apart");
  }
  gp_cell_output output = {.access = {.constrained = true, .overwrites = transposed}, .y = y};
  gp_status status = gp_open_output(context, target->blocks[0], &output);
  for (int i = 0; status == GP_OK && i < target->block_count; i++) {
    const gp_transfer_launch transfer = {.source = source->blocks[i],
                                         .target = target->blocks[i],
                                         .rule = embedding->rules[i],
                                         .transposed = transposed};
    status = has_tuned_kernel(embedding->coarse->blocks[i], embedding->fine->blocks[i])
                 ? run_tuned_kernel(context, embedding, &transfer, &output, x)
                 : gp_run_transfer(context, &transfer, &output, x);
  }
  return gp_close_output(context, target->blocks[0], &output, status);
}
