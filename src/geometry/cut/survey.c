// The host's intervals find the undecided leaves. A GPU cuts those in rounds, and leaves to the
// next the children of those that must be halved.
#include "geometry/cut/survey.h"

#include "base/integer.h"
#include "geometry/cut/team.h"
#include "geometry/evaluate/gpu_launch.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"
#include "runtime/capture.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"

#include <stdlib.h>

enum {
  ROUND_LEAVES = 1 << 18,
  MOST_BLOCKS = 256,          // Each thread needs a gp_leaf_room.
  MAX_INSTRUCTIONS = 1 << 22, // In all. Further cells run the whole program.
};

// What a cell needs between rounds.
typedef struct open_cell {
  int index[3];
  int first_instruction, length; // Among its worker's.
  int thin_leaves;
} open_cell;

typedef struct open_leaf {
  gp_leaf_box box;
  int64_t cell; // Among its worker's.
} open_leaf;

typedef struct worker {
  vec3 side_areas;
  GP_LIST(gp_near_cell) found;
  int64_t present; // Among those.
  gp_status status;

  GP_LIST(open_cell) cells; // The rest is for a GPU.
  GP_LIST(gp_instruction) instructions;
  GP_LIST(open_leaf) leaves; // A stack, on which a cell's are together.
  int64_t first_instruction; // Among all the workers'.
  int64_t first_order, order_count;
  char padding[64];
} worker;

typedef struct job {
  gp_context *context;
  const gp_sdf *sdf;
  gp_survey *survey;
  gp_cutting_team team;
  worker *workers;
  int worker_count;
  gp_buffer *instructions;
  gp_leaf_order *orders; // These are a round's.
  int64_t *cells;
  gp_leaf_result *results;
} job;

static void note(worker *own, gp_status status) {
  own->status = own->status == GP_OK ? status : own->status;
}

static void add_box(void *data, vec3 low, vec3 size) {
  worker *own = data;
  gp_sum_box(&own->found.items[own->present].sums, low, size);
}

static void add_triangle(void *data, const vec3 at[3], int side, double base) {
  worker *own = data;
  gp_sum_triangle(&own->found.items[own->present].sums, own->side_areas, at, side, base);
}

static void add_leaf(void *data, const gp_leaf_box *box) {
  worker *own = data;
  note(own, GP_LIST_ADD(own->leaves, (open_leaf){*box, own->present}));
}

static void fill_tile(void *data, int thread, const gp_tile *tile, bool is_inside) {
  (void)thread;
  const gp_survey *survey = ((job *)data)->survey;
  gp_fill_tile(&survey->grid, tile, is_inside ? GP_CELL_INSIDE : GP_CELL_OUTSIDE, survey->states);
}

static gp_status keep_cell(const job *j, worker *own, const int *index, const gp_program *program) {
  open_cell cell = {{index[0], index[1], index[2]}, GP_WHOLE_ROUTINE, program->length, 0};
  const size_t bytes = (size_t)program->length * sizeof(gp_instruction);
  const int64_t end = own->instructions.count;
  if (end >= program->length &&
      memcmp(own->instructions.items + end - program->length, program->instructions, bytes) == 0) {
    cell.first_instruction = (int)end - program->length;
  } else if (end + program->length <= MAX_INSTRUCTIONS / j->worker_count) {
    GP_TRY(GP_RESERVE(own->instructions.items, end, program->length));
    memcpy(own->instructions.items + end, program->instructions, bytes);
    own->instructions.count += program->length;
    cell.first_instruction = (int)end;
  }
  return GP_LIST_ADD(own->cells, cell);
}

static void measure_cell(void *data, int thread, const gp_tile *tile, const gp_program *program) {
  job *j = data;
  worker *own = &j->workers[thread];
  gp_cutter *cutter = &j->team.cutters[thread];
  const int *cell = tile->first;
  const gp_index number = gp_cell_number(&j->survey->grid, cell[0], cell[1], cell[2]);
  const bool is_host = gp_device_is_host(j->sdf->device);
  own->present = own->found.count;
  note(own, GP_LIST_ADD(own->found, (gp_near_cell){.number = number}));
  note(own, is_host ? GP_OK : keep_cell(j, own, cell, program));
  if (own->status == GP_OK) {
    const gp_cut_sink sink = {add_box, add_triangle, own, is_host ? NULL : add_leaf};
    gp_enter_cell(cutter, cell, program, &sink);
    gp_team_cut_cell(&j->team, cutter, NULL);
    own->found.items[own->present].sums.error = cutter->error;
    j->survey->states[number] = GP_CELL_NEAR;
  }
}

static bool has_given_up(void *data, const gp_tile *tile) {
  (void)tile;
  return ((job *)data)->team.is_too_thin;
}

static gp_status check_workers(const job *j) {
  for (int i = 0; i < j->worker_count; i++) {
    if (j->workers[i].status != GP_OK) {
      return gp_fail(GP_ERROR_MEMORY, "out of memory for the cut cells");
    }
  }
  GP_TRY(gp_check_interrupt());
  return gp_check_thickness(&j->team);
}

static gp_status upload_instructions(job *j) {
  int64_t count = 0;
  for (int i = 0; i < j->worker_count; i++) {
    j->workers[i].first_instruction = count;
    count += j->workers[i].instructions.count;
  }
  const size_t size = sizeof(gp_instruction);
  GP_TRY(gp_buffer_create(j->context, j->sdf->device, (size_t)gp_max(count, 1) * size,
                          &j->instructions));
  for (const worker *own = j->workers; own < j->workers + j->worker_count; own++) {
    if (own->instructions.count > 0) {
      GP_TRY(gp_buffer_write(j->context, j->instructions, (size_t)own->first_instruction * size,
                             own->instructions.items, (size_t)own->instructions.count * size));
    }
  }
  return GP_OK;
}

// It takes whole cells, so their sums have one order, and the newest, so the stack stays low.
static int64_t plan_round(job *j) {
  int64_t count = 0;
  for (worker *own = j->workers; own < j->workers + j->worker_count; own++) {
    const open_leaf *leaves = own->leaves.items;
    int64_t first = gp_max(own->leaves.count - ROUND_LEAVES / j->worker_count, 0);
    while (first > 0 && leaves[first - 1].cell == leaves[first].cell) {
      first--;
    }
    own->first_order = count;
    own->order_count = own->leaves.count - first;
    count += own->order_count;
  }
  return count;
}

static void write_orders(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  job *j = data;
  for (int64_t number = begin; number < end; number++) {
    worker *own = &j->workers[number];
    gp_cutter *cutter = &j->team.cutters[number];
    own->leaves.count -= own->order_count;
    for (int64_t k = 0; k < own->order_count; k++) {
      const open_leaf *leaf = &own->leaves.items[own->leaves.count + k];
      const open_cell *cell = &own->cells.items[leaf->cell];
      const int64_t shift = cell->first_instruction >= 0 ? own->first_instruction : 0;
      gp_enter_cell(cutter, cell->index, NULL, NULL);
      j->orders[own->first_order + k] = (gp_leaf_order){
          cutter->frame, leaf->box, cell->first_instruction + (int)shift, cell->length};
      j->cells[own->first_order + k] = leaf->cell;
    }
  }
}

static void add_sums(gp_cut_sums *sums, const gp_cut_sums *more) {
  sums->volume += more->volume;
  sums->area += more->area;
  for (int side = 0; side < GP_CELL_SIDES; side++) {
    sums->sides[side] += more->sides[side];
  }
  sums->of_volume = plus(sums->of_volume, more->of_volume);
  sums->of_area = plus(sums->of_area, more->of_area);
  sums->error = fmax(sums->error, more->error);
}

static void halve(job *j, int64_t number, const gp_leaf_box *box, bool is_thin) {
  worker *own = &j->workers[number];
  gp_cutter *cutter = &j->team.cutters[number];
  open_cell *cell = &own->cells.items[own->present];
  gp_program program = gp_routine_program(cutter->block, &cutter->block->value);
  if (cell->first_instruction >= 0) {
    program.instructions = own->instructions.items + cell->first_instruction;
    program.length = cell->length;
  }
  const gp_cut_sink sink = {add_box, add_triangle, own, add_leaf};
  gp_enter_cell(cutter, cell->index, &program, &sink);
  cell->thin_leaves += is_thin;
  cutter->thin_leaves = cell->thin_leaves;
  gp_team_cut_cell(&j->team, cutter, box);
}

static void read_results(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  job *j = data;
  for (int64_t number = begin; number < end; number++) {
    worker *own = &j->workers[number];
    for (int64_t k = own->first_order; k < own->first_order + own->order_count; k++) {
      const gp_leaf_result *result = &j->results[k];
      own->present = j->cells[k];
      if (result->fate == GP_LEAF_IS_CUT) {
        add_sums(&own->found.items[own->present].sums, &result->sums);
      } else {
        halve(j, number, &j->orders[k].box, result->fate == GP_LEAF_IS_THIN);
      }
    }
  }
}

typedef struct round_buffers {
  gp_buffer *orders, *results, *rooms;
  gp_sdf_spills spills;
} round_buffers;

static gp_status launch(const job *j, int64_t count, round_buffers *b) {
  gp_device *device = j->sdf->device;
  const gp_sdf_block *header = &j->sdf->header;
  const size_t result_bytes = (size_t)count * sizeof *j->results;
  int64_t blocks = gp_min(gp_groups(count, GP_LEAF_THREADS), MOST_BLOCKS);
  const int registers = (int)gp_max(header->value.register_count, header->gradient.register_count);
  GP_TRY(gp_sdf_spills_create(j->context, j->sdf, registers, GP_LEAF_THREADS, &blocks, &b->spills));
  GP_TRY(gp_buffer_create_from(j->context, device, j->orders, (size_t)count * sizeof *j->orders,
                               &b->orders));
  GP_TRY(gp_buffer_create(j->context, device, result_bytes, &b->results));
  const size_t threads = (size_t)gp_min(blocks * GP_LEAF_THREADS, count);
  GP_TRY(gp_buffer_create(j->context, device, threads * sizeof(gp_leaf_room), &b->rooms));
  const gp_leaf_args args = {gp_buffer_data(j->sdf->buffer),
                             gp_buffer_data(b->orders),
                             gp_buffer_data(j->instructions),
                             gp_buffer_data(b->results),
                             count,
                             j->survey->side_areas,
                             gp_buffer_data(b->rooms),
                             gp_buffer_data(b->spills.outer),
                             gp_buffer_data(b->spills.members)};
  const gp_access accesses[] = {gp_reads(j->sdf->buffer),    gp_reads(b->orders),
                                gp_reads(j->instructions),   gp_writes(b->results),
                                gp_writes(b->rooms),         gp_writes(b->spills.outer),
                                gp_writes(b->spills.members)};
  GP_TRY(gp_run(j->context, device,
                &(gp_launch){.kernel = &gp_cut_leaves,
                             .shape = gp_shape_of_blocks(blocks, GP_LEAF_THREADS, 0),
                             GP_ARGS(args),
                             GP_ACCESSES(accesses),
                             .bytes_moved = (int64_t)result_bytes}));
  return gp_buffer_read(j->context, b->results, 0, j->results, result_bytes);
}

static gp_status run_round(job *j, int64_t count) {
  GP_TRY(GP_ALLOC(j->orders, count));
  GP_TRY(GP_ALLOC(j->cells, count));
  GP_TRY(GP_ALLOC(j->results, count));
  gp_parallel_tasks(j->worker_count, j->worker_count, write_orders, j);
  round_buffers buffers = {0};
  const gp_status status = launch(j, count, &buffers);
  gp_buffer_release(buffers.orders);
  gp_buffer_release(buffers.results);
  gp_buffer_release(buffers.rooms);
  gp_sdf_spills_release(&buffers.spills);
  GP_TRY(status);
  gp_parallel_tasks(j->worker_count, j->worker_count, read_results, j);
  return check_workers(j);
}

static gp_status run_rounds(job *j) {
  gp_status status = upload_instructions(j);
  for (int64_t count; status == GP_OK && (count = plan_round(j)) > 0;) {
    status = run_round(j, count);
    free(j->orders);
    free(j->cells);
    free(j->results);
    j->orders = NULL;
    j->cells = NULL;
    j->results = NULL;
  }
  return status;
}

static int by_number(const void *a, const void *b) {
  const gp_index first = ((const gp_near_cell *)a)->number;
  const gp_index second = ((const gp_near_cell *)b)->number;
  return (first > second) - (first < second);
}

static gp_status gather(const job *j) {
  gp_survey *survey = j->survey;
  int64_t count = 0;
  for (int i = 0; i < j->worker_count; i++) {
    count += j->workers[i].found.count;
  }
  GP_TRY(GP_ALLOC(survey->near, count));
  for (int i = 0; i < j->worker_count; i++) {
    for (int64_t k = 0; k < j->workers[i].found.count; k++) {
      survey->near[survey->near_count++] = j->workers[i].found.items[k];
    }
  }
  qsort(survey->near, (size_t)count, sizeof *survey->near, by_number);
  return GP_OK;
}

static gp_status run(job *j) {
  gp_survey *survey = j->survey;
  GP_TRY(gp_check_host_may_read(j->context));
  GP_TRY(GP_ALLOC(survey->states, gp_cell_number(&survey->grid, survey->grid.cells[0], 0, 0)));
  GP_TRY(gp_cutting_team_create(j->sdf, &survey->grid, survey->axes, &j->team));
  GP_TRY(GP_ALLOC(j->workers, j->team.values.count));
  for (; j->worker_count < j->team.values.count; j->worker_count++) {
    j->workers[j->worker_count].side_areas = survey->side_areas;
    j->team.cutters[j->worker_count].inset = survey->inset;
  }
  GP_TRY(gp_visit_cells(&j->team, &(gp_tile_visitor){fill_tile, measure_cell, has_given_up, j}));
  GP_TRY(check_workers(j));
  GP_TRY(gp_device_is_host(j->sdf->device) ? GP_OK : run_rounds(j));
  return gather(j);
}

gp_status gp_survey_cells(gp_context *context, const gp_sdf *sdf, gp_survey *survey) {
  job j = {.context = context, .sdf = sdf, .survey = survey};
  const gp_status status = run(&j);
  for (int i = 0; i < j.worker_count; i++) {
    free(j.workers[i].found.items);
    free(j.workers[i].cells.items);
    free(j.workers[i].instructions.items);
    free(j.workers[i].leaves.items);
  }
  gp_cutting_team_release(&j.team);
  gp_buffer_release(j.instructions);
  free(j.workers);
  return status;
}
