// The instructions that move values: to and from memory, between lanes, and into and out of words.
#include "machine.h"

#include <string.h>

static char *space_start(const ptx_warp *warp, ptx_space space, uint32_t lane) {
  return space == PTX_SHARED
             ? warp->block->shared
             : warp->local + (size_t)lane * (size_t)warp->block->kernel->local_bytes;
}

// Where the bytes at a lane's address are. After a fault, that is somewhere harmless.
static inline char *locate(ptx_warp *warp, const ptx_instruction *step, uint32_t lane,
                           size_t bytes) {
  static _Alignas(16) char nowhere[32];
  ptx_block *block = warp->block;
  const uint64_t address = ptx_operand(warp, step, 0)[lane] + (uint64_t)step->offset;
  if ((address & (bytes - 1)) != 0) {
    block->fault = "an address is misaligned";
    return nowhere;
  }
  if (step->space == PTX_GLOBAL) {
    block->global_bytes += (int64_t)bytes;
    return (char *)address; // NOLINT(performance-no-int-to-ptr): the stand-in fences its memory.
  }
  const bool is_parameter = step->space == PTX_LOCAL && (uint32_t)address >= PTX_PARAMETERS;
  const size_t offset = (uint32_t)address - (is_parameter ? PTX_PARAMETERS : 0);
  const size_t size = is_parameter                ? block->args_size
                      : step->space == PTX_SHARED ? block->shared_bytes
                                                  : (size_t)block->kernel->local_bytes;
  if (offset + bytes > size) {
    block->fault = step->space == PTX_SHARED
                       ? "an address is outside shared memory"
                       : "an address is outside local memory or the parameters";
    return nowhere;
  }
  return (is_parameter ? (char *)block->args : space_start(warp, step->space, lane)) + offset;
}

static inline uint64_t read_value(ptx_type type, const char *from) {
  uint64_t bits = 0;
  (void)(type.bits == 64   ? memcpy(&bits, from, 8)
         : type.bits == 32 ? memcpy(&bits, from, 4)
                           : memcpy(&bits, from, (size_t)type.bits / 8));
  return (uint64_t)ptx_integer(type, bits);
}

static inline void write_value(ptx_type type, char *to, uint64_t bits) {
  (void)(type.bits == 64   ? memcpy(to, &bits, 8)
         : type.bits == 32 ? memcpy(to, &bits, 4)
                           : memcpy(to, &bits, (size_t)type.bits / 8));
}

static void load(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  const size_t size = (size_t)step->type.bits / 8;
  PTX_EACH_LANE(lane, lanes) {
    const char *from = locate(warp, step, lane, size * (size_t)step->width);
    for (int k = 0; k < step->width; k++) {
      ptx_operand(warp, step, 1 + k)[lane] = read_value(step->type, from + (size_t)k * size);
    }
  }
}

static void store(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  const size_t size = (size_t)step->type.bits / 8;
  PTX_EACH_LANE(lane, lanes) {
    char *to = locate(warp, step, lane, size * (size_t)step->width);
    for (int k = 0; k < step->width; k++) {
      write_value(step->type, to + (size_t)k * size, ptx_operand(warp, step, 1 + k)[lane]);
    }
  }
}

// The lanes take turns, each with the arithmetic instruction of that name on what is in memory.
static void update(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes, const char *name) {
  ptx_operation *operate = ptx_find_arithmetic(name, step->type);
  ptx_instruction inner = *step;
  inner.operands[0] = inner.operands[1] = PTX_SINK;
  uint64_t *held = warp->registers[PTX_SINK];
  PTX_EACH_LANE(lane, lanes) {
    char *place = locate(warp, step, lane, (size_t)step->type.bits / 8);
    const uint64_t old = held[lane] = read_value(step->type, place),
                   given = ptx_operand(warp, step, 2)[lane];
    if (operate != NULL) {
      operate(warp, &inner, 1U << lane);
    } else if (strcmp(name, "exch") == 0) {
      held[lane] = given;
    } else if (ptx_integer(step->type, old) == ptx_integer(step->type, given)) {
      held[lane] = ptx_operand(warp, step, 3)[lane];
    }
    write_value(step->type, place, held[lane]);
    ptx_operand(warp, step, 1)[lane] = old;
  }
}

#define ATOMICS(X) X(add) X(min) X(max) X(and) X(or) X(xor) X(exch) X(cas)
#define DEFINE_ATOMIC(name)                                                                        \
  static void update_##name(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {         \
    update(warp, step, lanes, #name);                                                              \
  }
ATOMICS(DEFINE_ATOMIC)

static void make_generic(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  PTX_EACH_LANE(lane, lanes) {
    const uint64_t address = ptx_operand(warp, step, 1)[lane];
    ptx_operand(warp, step, 0)[lane] =
        step->space == PTX_GLOBAL ? address
        : (uint32_t)address >= PTX_PARAMETERS
            ? (uintptr_t)warp->block->args + (uint32_t)address - PTX_PARAMETERS
            : (uintptr_t)space_start(warp, step->space, lane) + (uint32_t)address;
  }
}

static void make_specific(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  PTX_EACH_LANE(lane, lanes) {
    const uintptr_t start =
        step->space == PTX_GLOBAL ? 0 : (uintptr_t)space_start(warp, step->space, lane);
    ptx_operand(warp, step, 0)[lane] = ptx_operand(warp, step, 1)[lane] - start;
  }
}

// The operands are the result, its predicate, the value and the lanes' difference in bits.
static void shuffle_butterfly(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  ptx_register values;
  memcpy(values, ptx_operand(warp, step, 2), sizeof values);
  PTX_EACH_LANE(lane, lanes) {
    const uint32_t other = lane ^ (ptx_operand(warp, step, 3)[lane] & (LANES - 1));
    if (!(lanes >> other & 1)) {
      warp->block->fault = "a shuffle reads a lane that takes no part";
    }
    ptx_operand(warp, step, 0)[lane] = values[other];
    ptx_operand(warp, step, 1)[lane] = 1;
  }
}

static void pack(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  const ptx_type part = {'b', step->type.bits / step->width};
  PTX_EACH_LANE(lane, lanes) {
    uint64_t word = 0;
    for (int k = 0; k < step->width; k++) {
      word |= (uint64_t)ptx_integer(part, ptx_operand(warp, step, 1 + k)[lane]) << k * part.bits;
    }
    ptx_operand(warp, step, 0)[lane] = word;
  }
}

static void unpack(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  PTX_EACH_LANE(lane, lanes) {
    const uint64_t word = ptx_operand(warp, step, step->width)[lane];
    for (int k = 0; k < step->width; k++) {
      ptx_operand(warp, step, k)[lane] = word >> k * (step->type.bits / step->width);
    }
  }
}

// Copies `offset` bytes of local memory, for a call. The operands hold the two addresses.
static void pass(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  PTX_EACH_LANE(lane, lanes) {
    char *start = space_start(warp, PTX_LOCAL, lane);
    memcpy(start + ptx_operand(warp, step, 0)[lane], start + ptx_operand(warp, step, 1)[lane],
           (size_t)step->offset);
  }
}

static void trap(ptx_warp *warp, const ptx_instruction *step, uint32_t lanes) {
  (void)step, (void)lanes;
  warp->block->fault = "it reached a trap";
}

ptx_operation *ptx_find_movement(const char *name) {
#define ATOMIC_ENTRY(name) {"atom." #name, update_##name},
  static const struct {
    const char *name;
    ptx_operation *run;
  } entries[] = {{"ld", load},
                 {"st", store},
                 {"cvta", make_generic},
                 {"cvta.to", make_specific},
                 {"shfl.bfly", shuffle_butterfly},
                 {"pack", pack},
                 {"unpack", unpack},
                 {"pass", pass},
                 {"trap", trap},
                 ATOMICS(ATOMIC_ENTRY)};
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
    if (strcmp(entries[i].name, name) == 0) {
      return entries[i].run;
    }
  }
  return NULL;
}
