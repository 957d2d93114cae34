// What passes between gpuport and a kernel that it has compiled for the host at run time.
#ifndef GP_PORTABLE_HOST_ENTRY_H
#define GP_PORTABLE_HOST_ENTRY_H

#include <stddef.h>

typedef struct gp_emulated_thread {
  int thread[3], block[3], block_size[3], grid_size[3];
  int warp_size;
  void *shared_memory;
} gp_emulated_thread;

typedef enum gp_touch { GP_TOUCH_READ, GP_TOUCH_WRITE, GP_TOUCH_ATOMIC, GP_TOUCH_KINDS } gp_touch;

typedef struct gp_host_services {
  void (*barrier)(int line);
  double (*shuffle_xor)(double value, int mask);
  // For checked code. The first comes before each access and call, and the second doesn't return.
  void (*touch)(const void *address, size_t bytes, gp_touch kind);
  void (*stop)(const char *problem, int line);
} gp_host_services;

typedef struct gp_address_range {
  const char *begin, *end;
} gp_address_range;

// The library exports one, as `gp_entry`.
typedef struct gp_host_entry {
  // Says where the calling thread's later runs find their numbers.
  void (*attach)(const gp_emulated_thread *thread, const gp_host_services *services);
  void (*run)(const void *args); // One GPU thread, or with GP_AS_LOOPS a whole block.
  unsigned args_size, max_block_threads;
  gp_address_range library, shared; // Of checked code: all of its data, and its GP_SHARED data.
} gp_host_entry;

#endif
