#include "stencil/fusion/gpu_copies.h"

#include "array/kernels/copy_kernels.h"
#include "runtime/launch_shape.h"
#include "runtime/transfer.h"

_Static_assert(sizeof(gp_copy_list_args) <= 4096, "a GPU takes 4 KB of arguments");

enum { SMALL_COUNT = 4096 }; // One block copies these in about the time of a launch.

typedef struct small_copy {
  gp_copy_args args;
  gp_buffer *to, *from; // The second is NULL for a fill.
} small_copy;

// Lent memory may be that of another buffer too.
static bool is_own(const gp_buffer *buffer, const gp_device *device) {
  return buffer == NULL || (buffer->device == device && buffer->loan == NULL);
}

static bool read_copy(const gp_capture *capture, int command, small_copy *copy) {
  const gp_launch *launch = gp_capture_launch_at(capture, command);
  const gp_transfer *whole = gp_capture_copy_at(capture, command);
  if (launch != NULL && launch->kernel == &gp_copy_strided) {
    *copy =
        (small_copy){*(const gp_copy_args *)launch->args, (gp_buffer *)launch->accesses[0].memory,
                     (gp_buffer *)launch->accesses[1].memory};
  } else if (whole != NULL) {
    char *to = gp_span_data(whole->to), *from = gp_span_data(whole->from);
    const uintptr_t bits = (uintptr_t)to | (uintptr_t)from | whole->bytes;
    const int size = bits % 8 == 0 ? 8 : bits % 4 == 0 ? 4 : 1;
    const gp_index count = (gp_index)whole->bytes / size;
    *copy = (small_copy){{to, from, 0, count, size, 1, {count}, {1}, {1}},
                         (gp_buffer *)whole->to.memory,
                         (gp_buffer *)whole->from.memory};
  } else {
    return false;
  }
  const gp_device *device = gp_capture_describe(capture).device;
  return copy->args.count <= SMALL_COUNT && is_own(copy->to, device) && is_own(copy->from, device);
}

int gp_count_small_copies(const gp_capture *capture, int first, int end) {
  small_copy copy;
  int count = 0;
  while (count < GP_LISTED_COPIES && first + count < end &&
         read_copy(capture, first + count, &copy)) {
    count++;
  }
  return count;
}

static bool must_keep_order(const small_copy *a, const small_copy *b) {
  return a->to == b->to || a->to == b->from || a->from == b->to;
}

gp_status gp_run_small_copies(gp_context *context, const gp_capture *capture, int first, int count,
                              const gp_alternations *all) {
  small_copy copies[GP_LISTED_COPIES] = {0};
  gp_copy_list_args args = {.count = count};
  gp_access accesses[2 * GP_LISTED_COPIES];
  for (int i = 0; i < count; i++) {
    small_copy *own = &copies[i];
    read_copy(capture, first + i, own);
    const gp_command_array to = gp_current_array(
                               all, (gp_command_array){own->to, {.data = own->args.to}}),
                           from = gp_current_array(
                               all,
                               (gp_command_array){own->from, {.data = (void *)own->args.from}});
    args.copies[i] = own->args;
    args.copies[i].to = to.field.data;
    args.copies[i].from = from.field.data;
    accesses[2 * i] = gp_writes(to.buffer);
    accesses[2 * i + 1] = gp_reads(from.buffer);
    args.blocks[i] = i;
    for (int earlier = 0; earlier < i; earlier++) {
      const int joined = must_keep_order(&copies[earlier], own) ? args.blocks[earlier] : i;
      for (int k = 0; k < i; k++) {
        args.blocks[k] = args.blocks[k] == joined ? i : args.blocks[k];
      }
    }
  }
  return gp_run(context, gp_capture_describe(capture).device,
                &(gp_launch){&gp_copy_list, gp_shape_of_blocks(count, GP_COPY_THREADS, 0),
                             GP_ARGS(args), .accesses = accesses, .access_count = 2 * count});
}
