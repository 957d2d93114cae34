// The host kernel for a list of points.
// Needs cpu_blocks.inc and cpu_lines.inc. Defines run_points.
#include "geometry/evaluate/point_order.h"
#include "geometry/evaluate/workers.h"
#include "platform/interrupt.h"

enum {
  POINTS_PER_RUN = 1024,
  POINTS_PER_TASK = 1 << 17, // At most. The more that are sorted together, the closer they lie.
  LEAST_SORTED = 256,
};

typedef struct points_job {
  const gp_points_args *args;
  gp_sdf_workers workers;
  int64_t task_size;
  bool sorts;
  int32_t *orders; // Room for each thread to sort a task's points.
} points_job;

// The usual case of run_rows, in which the compiler can move whole vectors.
static void run_plain_rows(gp_block_runner *runner, const real *rows, real *values, int count) {
  _Alignas(64) real at[3][POINTS_PER_RUN];
  EACH_LANE(i, count) {
    at[0][i] = rows[3 * i];
    at[1][i] = rows[3 * i + 1];
    at[2][i] = rows[3 * i + 2];
  }
  gp_block_run(runner, (const void *[]){at[0], at[1], at[2]}, (void *[]){values}, count);
}

// `order` lists the rows, counted from `first`. If it is NULL, they are those that follow.
static void run_rows(const gp_points_args *args, gp_block_runner *runner, int64_t first,
                     const int32_t *order, int count) {
  if (order == NULL && args->columns == 3 && !args->gradients) {
    run_plain_rows(runner, (const real *)args->points + 3 * first, (real *)args->results + first,
                   count);
    return;
  }
  real at[3][POINTS_PER_RUN], results[3][POINTS_PER_RUN];
  for (int i = 0; i < count; i++) {
    const real *row = (const real *)args->points + (first + (order ? order[i] : i)) * args->columns;
    at[0][i] = row[0];
    at[1][i] = row[1];
    at[2][i] = args->columns == 3 ? row[2] : 0;
  }
  gp_block_run(runner, (const void *[]){at[0], at[1], at[2]},
               (void *[]){results[0], results[1], results[2]}, count);
  const int outputs = args->gradients ? 3 : 1;
  for (int k = 0; k < outputs; k++) {
    for (int i = 0; i < count; i++) {
      ((real *)args->results)[(first + (order ? order[i] : i)) * outputs + k] = results[k][i];
    }
  }
}

static void run_points_task(void *data, int64_t task, int64_t end, int thread) {
  (void)end;
  const points_job *job = data;
  const gp_points_args *args = job->args;
  const int64_t first = task * job->task_size, count = gp_min(job->task_size, args->count - first);
  int32_t *order = NULL;
  if (job->sorts && !gp_is_interrupted()) {
    order = job->orders + thread * gp_point_order_room(job->task_size);
    gp_order_points((const real *)args->points + first * args->columns, REAL_DTYPE, args->columns,
                    (int)count, order);
  }
  for (int64_t done = 0; done < count && !gp_is_interrupted(); done += POINTS_PER_RUN) {
    run_rows(args, &job->workers.items[thread].blocks, order ? first : first + done,
             order ? order + done : NULL, (int)gp_min(POINTS_PER_RUN, count - done));
  }
}

static gp_status run_points(const void *data, int threads) {
  const gp_points_args *args = data;
  const gp_sdf_block *block = args->block;
  gp_program program =
      gp_routine_program(block, args->gradients ? &block->gradient : &block->value);
  program.generated = args->generated;
  int64_t cost = gp_sdf_cost(block, &program);
  for (int i = 0; i < program.length && args->count * cost < threads * (int64_t)GP_SDF_GRAIN; i++) {
    cost += is_costly(&program.instructions[i]) ? COSTLY_STEPS : 0;
  }
  threads = gp_threads_for(threads, args->count * cost, GP_SDF_GRAIN);

  // Hierarchies are much quicker for points that follow each other closely.
  points_job job = {.args = args,
                    .sorts = block->hierarchy_count > 0 && args->count >= LEAST_SORTED};
  const int64_t tasks = gp_round_up(gp_groups(args->count, POINTS_PER_TASK), threads);
  job.task_size = job.sorts ? gp_groups(args->count, tasks)
                            : gp_min(4 * POINTS_PER_RUN, gp_groups(args->count, threads));
  gp_status status = gp_sdf_workers_create(block, &program, threads, &job.workers);
  if (status == GP_OK && job.sorts) {
    status = GP_ALLOC(job.orders, threads * gp_point_order_room(job.task_size));
  }
  if (status == GP_OK) {
    gp_parallel_tasks(threads, gp_groups(args->count, job.task_size), run_points_task, &job);
    status = gp_check_interrupt();
  }
  free(job.orders);
  gp_sdf_workers_release(&job.workers);
  return status;
}
