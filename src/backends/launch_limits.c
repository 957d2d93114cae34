#include "backends/launch_limits.h"

// HIP counts the threads along an axis in 32 bits.
static bool fits(const gp_device_info *info, const uint32_t grid[3], const uint32_t block[3]) {
  for (int axis = 0; axis < 3; axis++) {
    const uint64_t threads = (uint64_t)grid[axis] * block[axis];
    if (threads == 0 || threads > UINT32_MAX || grid[axis] > (uint32_t)info->max_grid[axis] ||
        block[axis] > (uint32_t)info->max_block[axis]) {
      return false;
    }
  }
  return block[0] * block[1] * block[2] <= (uint32_t)info->max_threads_per_block;
}

gp_status gp_check_launch(const gp_device_info *info, const gp_launch *launch) {
  const gp_kernel *kernel = launch->kernel;
  const uint32_t *grid = launch->shape.grid;
  const uint32_t *block = launch->shape.block;
  if (launch->args_size != kernel->args_size) {
    return gp_fail(GP_ERROR_DEVICE, "kernel %s takes %u bytes of arguments, but got %zu",
                   kernel->name, kernel->args_size, launch->args_size);
  }
  if (!fits(info, grid, block) || block[0] * block[1] * block[2] > kernel->max_block_threads) {
    return gp_fail(GP_ERROR_DEVICE,
                   "kernel %s can't run %u x %u x %u blocks of %u x %u x %u threads", kernel->name,
                   grid[0], grid[1], grid[2], block[0], block[1], block[2]);
  }
  if (launch->shape.shared_bytes > (uint32_t)info->shared_memory_per_block) {
    return gp_fail(GP_ERROR_DEVICE, "kernel %s asks for %u bytes of shared memory; the limit is %d",
                   kernel->name, launch->shape.shared_bytes, info->shared_memory_per_block);
  }
  return GP_OK;
}
