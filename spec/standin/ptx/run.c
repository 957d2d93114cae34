// Schedules a launch's blocks, warps and lanes.
//
// Of a warp's lanes, those that are furthest back in the program run first, so lanes that have
// parted meet again. Each warp runs until all its lanes wait at a barrier or have ended.
#include "machine.h"

#include "../standin.h"

#include <fenv.h>
#include <limits.h>
#include <stdlib.h>

// The lanes that run together, and where the first of the others is.
typedef struct group {
  uint32_t lanes;
  int place, next_place;
} group;

static group choose_group(const ptx_warp *warp) {
  group chosen = {0, INT_MAX, INT_MAX};
  PTX_EACH_LANE(lane, warp->live & ~warp->at_barrier & ~warp->at_shuffle) {
    const int place = warp->places[lane];
    if (place < chosen.place) {
      chosen = (group){1U << lane, place, chosen.place};
    } else if (place == chosen.place) {
      chosen.lanes |= 1U << lane;
    } else if (place < chosen.next_place) {
      chosen.next_place = place;
    }
  }
  return chosen;
}

static void move_lanes(ptx_warp *warp, uint32_t lanes, int place) {
  PTX_EACH_LANE(lane, lanes) {
    warp->places[lane] = place;
  }
}

static uint32_t guarded_lanes(const ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  if (step->guard < 0) {
    return lanes;
  }
  uint32_t passing = 0;
  for (int lane = 0; lane < LANES; lane++) {
    passing |= (uint32_t)(warp->registers[step->guard][lane] & 1) << lane;
  }
  return lanes & (step->is_guard_negated ? ~passing : passing);
}

static void operate(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  if (step->rounding != FE_TONEAREST) {
    fesetround(step->rounding);
  }
  step->run(warp, step, lanes);
  if (step->rounding != FE_TONEAREST) {
    fesetround(FE_TONEAREST);
  }
}

// Takes some lanes out of their group at the instruction `place`.
static void divert(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes, int place) {
  if (step->flow == PTX_JUMP) {
    move_lanes(warp, lanes, (int)step->offset);
  } else if (step->flow == PTX_RETURN) {
    PTX_EACH_LANE(lane, lanes) {
      warp->places[lane] = (int)ptx_operand(warp, step, 0)[lane];
    }
  } else if (step->flow == PTX_EXIT) {
    warp->live &= ~lanes;
  } else if (step->flow == PTX_BARRIER) {
    warp->at_barrier |= lanes;
  } else {
    move_lanes(warp, lanes, place);
    warp->at_shuffle |= lanes;
  }
}

// Until the group parts, stops or catches up with other lanes. Gives its instructions.
static int64_t run_group(ptx_warp *warp, group now) {
  const ptx_instruction *program = warp->block->kernel->instructions;
  int64_t count = 0;
  while (now.place < now.next_place) {
    const ptx_instruction *step = &program[now.place++];
    const uint32_t lanes = guarded_lanes(warp, step, now.lanes);
    count += step->is_counted;
    if (lanes != 0 && step->flow == PTX_NEXT) {
      operate(warp, step, lanes);
    } else if (lanes == now.lanes && step->flow == PTX_JUMP && warp->block->fault == NULL) {
      now.place = (int)step->offset;
    } else if (lanes != 0) {
      move_lanes(warp, now.lanes, now.place);
      divert(warp, step, lanes, now.place - 1);
      return count * __builtin_popcount(now.lanes);
    }
  }
  move_lanes(warp, now.lanes, now.place);
  return count * __builtin_popcount(now.lanes);
}

static void shuffle(ptx_warp *warp) {
  const int place = warp->places[__builtin_ctz(warp->at_shuffle)];
  PTX_EACH_LANE(lane, warp->live) {
    if (!(warp->at_shuffle >> lane & 1) || warp->places[lane] != place) {
      warp->block->fault = "only a part of a warp reaches a shuffle";
    }
  }
  operate(warp, &warp->block->kernel->instructions[place], warp->at_shuffle);
  move_lanes(warp, warp->at_shuffle, place + 1);
  warp->at_shuffle = 0;
}

static void run_warp(ptx_warp *warp, int64_t *instructions) {
  warp->at_barrier = 0;
  while (warp->live != warp->at_barrier && warp->block->fault == NULL) {
    const group next = choose_group(warp);
    if (next.lanes != 0) {
      *instructions += run_group(warp, next);
    } else {
      shuffle(warp);
    }
  }
}

static void fill(ptx_warp *warp, int number, uint64_t value) {
  for (int lane = 0; lane < LANES; lane++) {
    warp->registers[number][lane] = value;
  }
}

static void create_warp(ptx_block *block, const gp_launch_shape *shape, int number,
                        ptx_warp *warp) {
  const ptx_kernel *kernel = block->kernel;
  *warp = (ptx_warp){.block = block,
                     .registers = malloc((size_t)kernel->register_count * sizeof(ptx_register)),
                     .local = malloc(LANES * (size_t)kernel->local_bytes + 1)};
  STANDIN_REQUIRE(warp->registers != NULL && warp->local != NULL, "out of host memory");
  fill(warp, PTX_ZERO, 0);
  fill(warp, PTX_DYNAMIC_SHARED, (uint64_t)kernel->shared_bytes);
  for (int64_t i = 0; i < kernel->constant_count; i++) {
    fill(warp, kernel->constants[i].number, kernel->constants[i].value);
  }
  for (int axis = 0; axis < 3; axis++) {
    fill(warp, PTX_BLOCK_SIZE + axis, shape->block[axis]);
    fill(warp, PTX_GRID_SIZE + axis, shape->grid[axis]);
  }
  for (int lane = 0; lane < LANES; lane++) {
    warp->registers[PTX_LANE][lane] = (uint64_t)lane;
    for (int axis = 0, rest = number * LANES + lane; axis < 3; rest /= (int)shape->block[axis++]) {
      warp->registers[PTX_THREAD + axis][lane] = (uint32_t)rest % shape->block[axis];
    }
  }
}

// The warps go forwards and backwards by turns, so that a missing barrier shows either way.
static void run_block(ptx_warp *warps, int threads, const gp_launch_shape *shape, uint64_t number,
                      int64_t *instructions) {
  ptx_block *block = warps->block;
  const int count = (threads + LANES - 1) / LANES;
  memset(block->shared, 0xff, block->shared_bytes);
  for (int w = 0; w < count; w++) {
    warps[w].live = threads - w * LANES >= LANES ? UINT32_MAX : (1U << threads % LANES) - 1;
    move_lanes(&warps[w], UINT32_MAX, block->kernel->entry);
    for (uint64_t axis = 0, rest = number; axis < 3; rest /= shape->grid[axis++]) {
      fill(&warps[w], PTX_BLOCK + (int)axis, rest % shape->grid[axis]);
    }
  }
  for (uint32_t live = 1; live != 0 && block->fault == NULL;) {
    live = 0;
    for (int w = 0; w < count; w++) {
      ptx_warp *warp = &warps[number % 2 == 0 ? count - 1 - w : w];
      run_warp(warp, instructions);
      live |= warp->live;
    }
  }
}

const char *ptx_run(const ptx_kernel *kernel, gp_launch_shape shape, const void *args,
                    size_t args_size, int64_t *instructions, int64_t *global_bytes) {
  enum { MAX_WARPS = 1024 / LANES };
  const size_t shared_bytes = (size_t)kernel->shared_bytes + shape.shared_bytes;
  ptx_block block = {kernel, malloc(shared_bytes + 1), args, shared_bytes, args_size, NULL, 0};
  STANDIN_REQUIRE(block.shared != NULL, "out of host memory");
  const int threads = (int)(shape.block[0] * shape.block[1] * shape.block[2]);
  ptx_warp warps[MAX_WARPS] = {{.block = &block}};
  for (int w = 0; w * LANES < threads; w++) {
    create_warp(&block, &shape, w, &warps[w]);
  }
  // Backwards, since a kernel that needs an order most likely needs the other.
  for (uint64_t left = (uint64_t)shape.grid[0] * shape.grid[1] * shape.grid[2];
       left > 0 && block.fault == NULL; left--) {
    run_block(warps, threads, &shape, left - 1, instructions);
  }
  for (int w = 0; w < MAX_WARPS; w++) {
    free(warps[w].registers);
    free(warps[w].local);
  }
  free(block.shared);
  *global_bytes += block.global_bytes;
  return block.fault;
}
