#include "runtime/parallel.h"

#include "runtime/integer.h"
#include "runtime/settings.h"

#include <stdatomic.h>

#ifdef _OPENMP
#include <omp.h>
#endif

int gp_thread_count(void) {
#ifdef _OPENMP
  const int chosen = (int)gp_settings.threads;
  return chosen > 0 ? chosen : omp_get_max_threads();
#else
  return 1;
#endif
}

// The first item of a thread's share.
static inline int64_t share_start(int64_t count, int thread, int threads) {
  return count / threads * thread + gp_min(thread, count % threads);
}

void gp_parallel_for(int threads, int64_t count, gp_range_function *function, void *data) {
#ifdef _OPENMP
  if (threads > 1 && count > 1) {
#pragma omp parallel num_threads((int)gp_min(threads, count))
    {
      const int thread = omp_get_thread_num();
      const int team = omp_get_num_threads();
      function(data, share_start(count, thread, team), share_start(count, thread + 1, team),
               thread);
    }
    return;
  }
#else
  (void)threads;
#endif
  if (count > 0) {
    function(data, 0, count, 0);
  }
}

typedef struct task_list {
  gp_range_function *function;
  void *data;
  int64_t count;
  _Atomic int64_t next;
} task_list;

static void take_tasks(void *data, int64_t begin, int64_t end, int thread) {
  (void)begin, (void)end;
  task_list *tasks = data;
  for (int64_t task = tasks->next++; task < tasks->count; task = tasks->next++) {
    tasks->function(tasks->data, task, task + 1, thread);
  }
}

void gp_parallel_tasks(int threads, int64_t count, gp_range_function *function, void *data) {
  task_list tasks = {function, data, count, 0};
  gp_parallel_for(threads, gp_min(threads, count), take_tasks, &tasks);
}
