// Has another thread fetch the pages of a new block, ahead of one that writes it from the front.
#ifndef GP_PLATFORM_PAGES_H
#define GP_PLATFORM_PAGES_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct gp_page_fetch {
  char *first;
  size_t bytes;
  pthread_t thread;
  bool is_running;
} gp_page_fetch;

// The block's contents don't change. It must last until the fetch has ended.
void gp_page_fetch_begin(gp_page_fetch *fetch, void *block, size_t bytes);
// Safe with a fetch that is all zeros.
void gp_page_fetch_end(gp_page_fetch *fetch);

#endif
