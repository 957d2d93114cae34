#include "geometry/evaluate/gpu_launch.h"

#include "base/integer.h"
#include "geometry/evaluate/generate.h"
#include "portable/block_sum.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"
#include "tape/compile/tape.h"

static bool has_union(const gp_sdf *sdf) {
  bool has = false;
  for (int64_t i = 0; i < sdf->hierarchies.count; i++) {
    has |= sdf->hierarchies.items[i].op == GP_SDF_UNION;
  }
  return has;
}

gp_status gp_sdf_spills_create(gp_context *context, const gp_sdf *sdf, int registers,
                               int block_threads, int64_t *blocks, gp_sdf_spills *spills) {
  const gp_program outer = {.register_count = registers};
  const gp_program member = {.register_count = sdf->header.member_registers};
  const int64_t limit = gp_min(gp_program_thread_limit(&outer), gp_program_thread_limit(&member));
  *blocks = gp_min(gp_min(*blocks, limit / block_threads), 1 << 20);
  const int64_t threads = *blocks * block_threads;
  GP_TRY(gp_program_create_spills(context, sdf->device, &outer, threads, &spills->outer));
  return gp_program_create_spills(context, sdf->device, &member, threads, &spills->members);
}

void gp_sdf_spills_release(const gp_sdf_spills *spills) {
  gp_buffer_release(spills->outer);
  gp_buffer_release(spills->members);
}

gp_status gp_sdf_run_on_gpu(gp_context *context, const gp_sdf *sdf, int64_t blocks,
                            gp_gpu_sdf_args args, const gp_access *used, int64_t bytes_moved) {
  const gp_sdf_block *header = &sdf->header;
  const gp_routine *routine = args.points.gradients ? &header->gradient : &header->value;
  gp_sdf_spills spills = {0};
  gp_status status =
      gp_sdf_spills_create(context, sdf, routine->register_count, GP_SDF_THREADS, &blocks, &spills);
  if (status == GP_OK) {
    args.block = gp_buffer_data(sdf->buffer);
    args.spills = gp_buffer_data(spills.outer);
    args.member_spills = gp_buffer_data(spills.members);
    const gp_access accesses[] = {used[0],
                                  used[1],
                                  used[2],
                                  gp_reads(sdf->buffer),
                                  gp_writes(spills.outer),
                                  gp_writes(spills.members)};
    const gp_gpu_sdf_kernels *kernels = sdf->dtype == GP_F32 ? &gp_sdf_gpu_f32 : &gp_sdf_gpu_f64;
    const gp_kernel *kernel =
        header->hierarchy_count > 0
            ? has_union(sdf) ? kernels->full : kernels->meshes
            : gp_sdf_generate_kernel(context, sdf, &args.points, kernels->lean);
    status =
        gp_run(context, sdf->device,
               &(gp_launch){.kernel = kernel,
                            .shape = gp_shape_of_blocks(blocks, GP_SDF_THREADS, GP_BLOCK_SUM_BYTES),
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = bytes_moved});
  }
  gp_sdf_spills_release(&spills);
  return status;
}
