#include "platform/pages.h"

#include "base/alloc.h"
#include "platform/parallel.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
  POPULATE_WRITE = 23,     // Linux 5.14's advice, which older headers lack and kernels refuse.
  LEAD = 2 * GP_HUGE_PAGE, // What is left to the writer, so that the two don't fetch one page.
};

static void *fetch_pages(void *data) {
  const gp_page_fetch *fetch = data;
  madvise(fetch->first, fetch->bytes, POPULATE_WRITE);
  return NULL;
}

void gp_page_fetch_begin(gp_page_fetch *fetch, void *block, size_t bytes) {
  gp_prefer_huge_pages(block, bytes);
  if (bytes < (size_t)4 * LEAD || gp_thread_count() < 2) {
    return;
  }
  const size_t skipped = LEAD - (uintptr_t)block % GP_HUGE_PAGE;
  *fetch = (gp_page_fetch){.first = (char *)block + skipped, .bytes = bytes - skipped};
  fetch->is_running = pthread_create(&fetch->thread, NULL, fetch_pages, fetch) == 0;
}

void gp_page_fetch_end(gp_page_fetch *fetch) {
  if (fetch->is_running) {
    pthread_join(fetch->thread, NULL);
  }
}
