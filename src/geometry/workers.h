// What each host thread needs in order to run a field's programs.
#ifndef GP_GEOMETRY_WORKERS_H
#define GP_GEOMETRY_WORKERS_H

#include "geometry/field_kernels.h"
#include "runtime/parallel.h"
#include "tape/block.h"

typedef struct gp_field_worker {
  gp_block_runner blocks; // Its family_data serves for intervals too.
  char padding[64];       // Keeps neighbours off its cache line.
} gp_field_worker;

typedef struct gp_field_workers {
  const gp_field_block *block;
  gp_field_worker *items;
  int count;
} gp_field_workers;

// For `program` and those shortened from it. Release them even if this fails.
gp_status gp_field_workers_create(const gp_field_block *block, const gp_program *program, int count,
                                  gp_field_workers *workers);
void gp_field_workers_release(gp_field_workers *workers);

// Roughly what a point costs, and how much of that pays for waking a thread.
static inline int64_t gp_field_cost(const gp_field_block *block, const gp_program *program) {
  return 4 + program->length + (block->part_count > 0 ? 500 : 0);
}

enum { GP_FIELD_GRAIN = 100 * 1000 };

#endif
