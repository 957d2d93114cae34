// Lets the debug device see each access of a user's kernel. The kernel is compiled with the thread
// sanitizer's instrumentation, and a little of the undefined behaviour one's, but with neither's
// library: the functions that it calls are these.
#ifndef GP_PORTABLE_HOST_CHECKS_H
#define GP_PORTABLE_HOST_CHECKS_H

#ifdef __clang__
#define GP_UNCHECKED __attribute__((used, noinline, disable_sanitizer_instrumentation))
#else
#define GP_UNCHECKED __attribute__((used, noinline, no_sanitize("thread")))
#endif

#define GP_HOOK(symbol, parameters)                                                                \
  GP_UNCHECKED void gp_hook_##symbol parameters __asm__("__" #symbol);                             \
  void gp_hook_##symbol parameters

#define GP_ACCESS_HOOK(symbol, bytes, kind)                                                        \
  GP_HOOK(symbol, (void *address)) {                                                               \
    gp_services->touch(address, bytes, kind);                                                      \
  }

#define GP_ACCESS_HOOKS(bytes)                                                                     \
  GP_ACCESS_HOOK(tsan_read##bytes, bytes, GP_TOUCH_READ)                                           \
  GP_ACCESS_HOOK(tsan_write##bytes, bytes, GP_TOUCH_WRITE)                                         \
  GP_ACCESS_HOOK(tsan_unaligned_read##bytes, bytes, GP_TOUCH_READ)                                 \
  GP_ACCESS_HOOK(tsan_unaligned_write##bytes, bytes, GP_TOUCH_WRITE)

GP_ACCESS_HOOKS(1)
GP_ACCESS_HOOKS(2)
GP_ACCESS_HOOKS(4)
GP_ACCESS_HOOKS(8)
GP_ACCESS_HOOKS(16)

GP_HOOK(tsan_read_range, (void *address, size_t bytes)) {
  gp_services->touch(address, bytes, GP_TOUCH_READ);
}

GP_HOOK(tsan_write_range, (void *address, size_t bytes)) {
  gp_services->touch(address, bytes, GP_TOUCH_WRITE);
}

GP_HOOK(tsan_func_entry, (void *caller)) {
  gp_services->touch(caller, 0, GP_TOUCH_READ);
}

GP_HOOK(tsan_func_exit, (void)) {}

GP_HOOK(tsan_init, (void)) {}

// The start of what the undefined behaviour sanitizer says of a place in the source.
typedef struct gp_source_place {
  const char *file;
  unsigned line;
} gp_source_place;

GP_HOOK(ubsan_handle_out_of_bounds, (void *place, void *index)) {
  gp_services->stop("indexed an array outside its declared size", ((gp_source_place *)place)->line);
}

GP_HOOK(ubsan_handle_divrem_overflow, (void *place, void *a, void *b)) {
  gp_services->stop("divided an integer by zero", ((gp_source_place *)place)->line);
}

// Compilers turn copies of structs into calls of these.
#define GP_OWN_ROUTINE __attribute__((used, visibility("hidden"))) void *

GP_OWN_ROUTINE memmove(void *to, const void *from, size_t bytes) {
  for (size_t done = 0; done < bytes; done++) {
    const size_t i = (size_t)to < (size_t)from ? done : bytes - 1 - done;
    ((volatile char *)to)[i] = ((const volatile char *)from)[i];
  }
  return to;
}

GP_OWN_ROUTINE memcpy(void *to, const void *from, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) {
    ((volatile char *)to)[i] = ((const volatile char *)from)[i];
  }
  return to;
}

GP_OWN_ROUTINE memset(void *to, int value, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) {
    ((volatile char *)to)[i] = (char)value;
  }
  return to;
}

// Later versions of clang call them by these names.
extern __typeof__(memmove) __tsan_memmove __attribute__((alias("memmove")));
extern __typeof__(memcpy) __tsan_memcpy __attribute__((alias("memcpy")));
extern __typeof__(memset) __tsan_memset __attribute__((alias("memset")));

GP_UNCHECKED static void gp_copy_atomically(void *to, const void *from, const void *target,
                                            size_t bytes) {
  gp_services->touch(target, bytes, GP_TOUCH_ATOMIC);
  for (size_t i = 0; i < bytes; i++) {
    ((volatile char *)to)[i] = ((const volatile char *)from)[i];
  }
}

// Fibers switch only at barriers and shuffles, so nothing comes between the two copies.
#define GP_ATOMIC_UPDATE(target, value, update)                                                    \
  __extension__({                                                                                  \
    __typeof__(*(target)) *const gp_target = (target);                                             \
    __typeof__(*(target)) gp_given = (value), gp_old, gp_next;                                     \
    gp_copy_atomically(&gp_old, gp_target, gp_target, sizeof gp_old);                              \
    gp_next = (update);                                                                            \
    gp_copy_atomically(gp_target, &gp_next, gp_target, sizeof gp_next);                            \
    gp_old;                                                                                        \
  })

// The linker defines these. The array makes sure that the section exists.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));
extern const char __start_gp_shared[] __attribute__((visibility("hidden")));
extern const char __stop_gp_shared[] __attribute__((visibility("hidden")));
GP_SHARED __attribute__((used)) char gp_no_shared_data[0];

#define GP_CHECKED_RANGES                                                                          \
  .library = {__ehdr_start, _end}, .shared = {__start_gp_shared, __stop_gp_shared}

#endif
