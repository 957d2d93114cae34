#include "stencil/fusion/divisible.h"

#include "array/kernels/blas_kernels.h"
#include "array/kernels/copy_kernels.h"
#include "base/alloc.h"
#include "stencil/cpu/tile.h"
#include "tape/map/map_kernels.h"

#include <stdlib.h>
#include <string.h>

enum { TINY_BYTES = 256, MANY_ROWS = 16 };

_Static_assert(GP_MAX_FOOTPRINTS >= 2 * GP_STENCIL_MAX_FIELDS, "a footprint for each array");

typedef struct describer {
  const gp_launch *launch;
  gp_divisible *work;
  int axes;
  const gp_index *extents;
  bool has_failed;
} describer;

static size_t place_in_args(const describer *at, const void *member) {
  return (size_t)((const char *)member - (const char *)at->work->args);
}

// Lent memory may be that of another buffer too.
static const gp_memory *memory_with(const gp_launch *launch, uintptr_t address) {
  for (int i = 0; i < launch->access_count; i++) {
    const gp_memory *memory = launch->accesses[i].memory;
    if (memory != NULL && address - (uintptr_t)memory->data < memory->bytes) {
      return ((const gp_buffer *)memory)->loan == NULL ? memory : NULL;
    }
  }
  return NULL;
}

// `pointer` is the member of the arguments with the array's address.
static void add_array(describer *at, const void *pointer, const gp_index *strides, int64_t size,
                      int reach, bool writes) {
  uintptr_t address;
  memcpy(&address, pointer, sizeof address);
  gp_footprint print = {.memory = memory_with(at->launch, address),
                        .width = size,
                        .pitch = at->extents[0] > 1 ? strides[0] * size : 0,
                        .reach = reach,
                        .writes = writes,
                        .pointer = place_in_args(at, pointer)};
  print.first = print.memory != NULL ? (int64_t)(address - (uintptr_t)print.memory->data) : 0;
  for (int axis = 1; axis < at->axes; axis++) {
    const int64_t span = (at->extents[axis] - 1) * strides[axis] * size;
    print.first += gp_min(span, 0);
    print.width += llabs(span);
  }
  const bool is_transposed = print.pitch != 0 && print.width > 2 * llabs(print.pitch);
  at->has_failed |= print.memory == NULL || is_transposed;
  at->work->footprints[at->work->footprint_count++] = print;
}

static void set_shape(describer *at, const gp_index *count, int axes, const gp_index *extents) {
  at->axes = axes;
  at->extents = extents;
  at->has_failed |= *count == 0 || axes == 0;
  at->work->rows = gp_max(extents[0], 1);
  at->work->row_cells = *count / at->work->rows;
  at->work->count_at = place_in_args(at, count);
  at->work->rows_at = place_in_args(at, extents);
}

static void describe_arrays(describer *at, int count, int reach) {
  gp_map_args *args = at->work->args;
  const gp_program *program = &args->program;
  at->has_failed |= args->fault != NULL || args->grid_count > 0;
  set_shape(at, &args->count, args->axes, args->extents);
  for (int k = 0; !at->has_failed && k < count; k++) {
    gp_map_array *array = &args->arrays[k];
    array->is_streamed = false;
    if (k < args->noise.first_input || k >= program->input_count) {
      add_array(at, &array->data, array->strides, (int64_t)gp_dtype_size(program->dtypes[k]), reach,
                k >= program->input_count);
    }
  }
}

static void describe_map(describer *at) {
  const gp_program *program = &((const gp_map_args *)at->work->args)->program;
  describe_arrays(at, program->input_count + program->output_count, 0);
}

// Rows take the parts that end in them, so the sums are those of a whole launch.
static void describe_reduction(describer *at) {
  const gp_map_args *args = at->work->args;
  const gp_reduction_plan *plan = &args->reduction;
  if (plan->results == 1 && plan->parts > 1 && plan->part_length < INT32_MAX &&
      !plan->is_by_columns) {
    const int64_t row_cells = args->count / args->extents[0];
    describe_arrays(at, args->program.input_count, (int)gp_groups(plan->part_length, row_cells));
    at->work->finishes = at->work->is_reduction = !at->has_failed && at->work->footprint_count > 0;
  }
}

static void describe_copy(describer *at) {
  const gp_copy_args *args = at->work->args;
  set_shape(at, &args->count, args->axes, args->extents);
  add_array(at, &args->to, args->to_strides, args->size, 0, true);
  if (args->from != NULL) {
    add_array(at, &args->from, args->from_strides, args->size, 0, false);
  }
}

// The bytes of an element, or 0 for a kernel that isn't axpy or scale.
static int64_t update_size(const gp_kernel *kernel) {
  const gp_blas_kernels *all = GP_BEST(gp_blas_cpu);
  return kernel == all->f32[GP_BLAS_SCALE] || kernel == all->f32[GP_BLAS_AXPY]   ? 4
         : kernel == all->f64[GP_BLAS_SCALE] || kernel == all->f64[GP_BLAS_AXPY] ? 8
                                                                                 : 0;
}

static void describe_update(describer *at) {
  const gp_update_args *args = at->work->args;
  set_shape(at, &args->count, 1, &args->count);
  add_array(at, &args->y, &(gp_index){1}, update_size(at->launch->kernel), 0, true);
  add_array(at, &args->x, &(gp_index){1}, update_size(at->launch->kernel), 0, false);
}

static void describe_sweep(describer *at) {
  gp_divisible *work = at->work;
  gp_sweep *sweep = work->args;
  const gp_index extents[] = {sweep->axes[GP_Z].extent, sweep->axes[GP_Y].extent,
                              sweep->axes[GP_X].extent};
  at->has_failed = sweep->tiling.depth > 1 || extents[GP_Z] == 1 || sweep->history.data != NULL ||
                   sweep->inject.count + sweep->record.count > 0 ||
                   gp_sweep_extent(sweep, GP_Z) < extents[GP_Z] ||
                   gp_sweep_extent(sweep, GP_Y) < extents[GP_Y];
  if (at->has_failed) {
    return;
  }
  gp_sweep_plan(sweep, 1, 1);
  sweep->tiling.streams = false;
  const int reach = gp_stencil_reach(&sweep->axes[GP_Z]);
  at->axes = 3;
  at->extents = extents;
  work->rows = extents[GP_Z];
  work->row_cells = extents[GP_Y] * extents[GP_X];
  work->scratch_bytes = sweep->tiling.thread_bytes;
  work->least_rows = sweep->stage_count > 1 ? 8 * reach : 1; // Stages compute their margins again.
  work->is_stencil = true;
  work->is_periodic = gp_sweep_wraps(sweep, &sweep->tiling, GP_Z);
  // Fields that go through rings are loaded with their margins.
  const uint32_t read_around = gp_sweep_wraps(sweep, &sweep->tiling, GP_X)
                                   ? UINT32_MAX
                                   : sweep->has_halo | gp_sweep_strided_fields(sweep);
  const int size = sweep->kernels->cell_bytes;
  for (int k = 0; k < sweep->output_count; k++) {
    add_array(at, &sweep->outputs[k].data, sweep->outputs[k].strides, size, 0, true);
  }
  for (int k = 0; k < sweep->field_count; k++) {
    add_array(at, &sweep->fields[k].data, sweep->fields[k].strides, size,
              read_around >> k & 1 ? reach : 0, false);
  }
  at->extents = NULL;
}

// Such as the one that counts the replays of random numbers.
static bool is_tiny(const gp_launch *launch) {
  bool is_so = true;
  for (int i = 0; i < launch->access_count; i++) {
    const gp_buffer *buffer = (const gp_buffer *)launch->accesses[i].memory;
    is_so &= buffer == NULL || (buffer->used_bytes <= TINY_BYTES && buffer->loan == NULL);
  }
  return is_so;
}

gp_status gp_divisible_describe(const gp_launch *launch, gp_divisible *result) {
  const gp_kernel *kernel = launch != NULL ? launch->kernel : NULL;
  void (*describe)(describer *) = kernel == &gp_sweep_kernel               ? describe_sweep
                                  : kernel == GP_BEST(gp_map_cpu)          ? describe_map
                                  : kernel == GP_BEST(gp_reduce_cpu)       ? describe_reduction
                                  : kernel == GP_BEST(gp_copy_strided_cpu) ? describe_copy
                                  : update_size(kernel) > 0                ? describe_update
                                                                           : NULL;
  result->launch = launch;
  result->rows = 1;
  if (launch == NULL || describe == NULL) {
    result->finishes =
        launch != NULL && kernel->run_host != NULL && kernel->owner == NULL && is_tiny(launch);
    return GP_OK;
  }
  result->args = gp_alloc(1, launch->args_size);
  if (result->args == NULL) {
    return GP_ERROR_MEMORY;
  }
  memcpy(result->args, launch->args, launch->args_size);
  result->args_size = launch->args_size;
  describer at = {.launch = launch, .work = result};
  describe(&at);
  result->footprint_count = at.has_failed ? 0 : result->footprint_count;
  return GP_OK;
}

static int64_t parts_before(const gp_divisible *work, int64_t row) {
  const gp_reduction_plan *plan = &((const gp_map_args *)work->args)->reduction;
  return row == work->rows ? plan->parts : row * work->row_cells / plan->part_length;
}

gp_status gp_divisible_run(const gp_divisible *work, int64_t begin, int64_t end, char *scratch) {
  if (work->finishes) {
    const int64_t first = work->is_reduction ? parts_before(work, begin) : 0;
    const int64_t last = work->is_reduction ? parts_before(work, end) : 0;
    return first < last ? GP_BEST(gp_reduce_steps_cpu)->reduce_parts(work->args, first, last)
                        : GP_OK;
  }
  if (work->is_stencil) {
    gp_sweep_planes(work->args, begin, end, scratch);
    return GP_OK;
  }
  gp_map_args largest;
  char *args = memcpy(&largest, work->args, work->args_size);
  memcpy(args + work->rows_at, &(gp_index){end - begin}, sizeof(gp_index));
  memcpy(args + work->count_at, &(gp_index){(end - begin) * work->row_cells}, sizeof(gp_index));
  for (int k = 0; k < work->footprint_count; k++) {
    char *address;
    memcpy(&address, args + work->footprints[k].pointer, sizeof address);
    address += begin * work->footprints[k].pitch;
    memcpy(args + work->footprints[k].pointer, &address, sizeof address);
  }
  const gp_kernel *kernel = work->launch->kernel;
  if (kernel == GP_BEST(gp_map_cpu) && largest.noise.first_input < largest.program.input_count) {
    largest.noise.origin += begin * largest.arrays[largest.noise.first_input].strides[0];
  }
  return kernel->run_host(args, 1);
}

gp_status gp_divisible_finish(const gp_divisible *work) {
  if (work->is_reduction) {
    return GP_BEST(gp_reduce_steps_cpu)->finish(&((const gp_map_args *)work->args)->reduction);
  }
  return work->finishes ? work->launch->kernel->run_host(work->launch->args, 1) : GP_OK;
}

bool gp_divisible_awaits(const gp_divisible *later, const gp_divisible *work) {
  bool awaits = false;
  for (int i = 0; work->finishes && i < work->launch->access_count; i++) {
    const gp_access own = work->launch->accesses[i];
    for (int k = 0; own.memory != NULL && k < later->launch->access_count; k++) {
      const gp_access other = later->launch->accesses[k];
      awaits |= own.memory == other.memory && (own.writes || (other.writes && !work->is_reduction));
    }
  }
  return awaits;
}

bool gp_divisible_shares_row(const gp_divisible *later, const gp_divisible *work) {
  bool shares = false;
  for (int i = 0; later->rows >= MANY_ROWS && i < later->footprint_count; i++) {
    for (int k = 0; later->footprints[i].pitch == 0 && k < work->footprint_count; k++) {
      shares |=
          work->footprints[k].writes && work->footprints[k].memory == later->footprints[i].memory;
    }
  }
  return shares;
}
