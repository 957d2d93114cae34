// On a grid, what depends on one coordinate is computed along that axis of a tile alone. That pays
// for functions such as the sines of a lattice.
// Needs cpu_blocks.inc. Defines is_costly, has_costly_lines and run_by_lines.
#include "tape/run/block_memory.h"

enum { LEAF_SHIFT = 8, LEAF_CELLS = 1 << LEAF_SHIFT, MOST_LINE_REGISTERS = 64 };
enum { ALL_AXES = 7, LINE_CELLS = GP_BLOCK_UNIT };

// A bit for each axis that an operand varies along. `of_registers` has those of the registers.
static int axes_of(const uint8_t *of_registers, gp_operand operand) {
  const unsigned kind = GP_OPERAND_KIND(operand), number = GP_OPERAND_NUMBER(operand);
  return kind == GP_OPERAND_REGISTER ? of_registers[number]
         : kind == GP_OPERAND_INPUT  ? 1 << number
                                     : 0;
}

static int axes_of_step(const uint8_t *of_registers, const gp_instruction *step) {
  const int axes = axes_of(of_registers, step->operands[0]) |
                   axes_of(of_registers, step->operands[1]) |
                   axes_of(of_registers, step->operands[2]);
  const bool is_plain = step->op < GP_OP_FAMILY && gp_dtype_size(step->dtype) == sizeof(real) &&
                        GP_OPERAND_KIND(step->result) == GP_OPERAND_REGISTER;
  return is_plain && (axes == 1 || axes == 2 || axes == 4) ? axes : ALL_AXES;
}

enum { COSTLY_STEPS = 8 }; // What such a step is worth in simple ones.

static bool is_costly(const gp_instruction *step) {
  return (step->op >= GP_OP_CBRT && step->op <= GP_OP_ERFC) || step->op == GP_OP_POW;
}

static bool has_costly_lines(const gp_block_runner *runner, const gp_program *program,
                             const int *shifts) {
  if (program->register_count > MOST_LINE_REGISTERS || runner->block_size < LEAF_CELLS ||
      shifts[0] + shifts[1] + shifts[2] < LEAF_SHIFT ||
      1 << gp_max(shifts[0], gp_max(shifts[1], shifts[2])) > LINE_CELLS) {
    return false;
  }
  uint8_t axes[MOST_LINE_REGISTERS] = {0};
  for (const gp_instruction *step = program->instructions;
       step < program->instructions + program->length; step++) {
    const int own = axes_of_step(axes, step);
    if (own != ALL_AXES && is_costly(step)) {
      return true;
    }
    if (GP_OPERAND_KIND(step->result) == GP_OPERAND_REGISTER) {
      axes[GP_OPERAND_NUMBER(step->result)] = (uint8_t)own;
    }
  }
  return false;
}

// Fills a whole tile from the line at its start.
static void spread_line(const int *shifts, int axis, void *memory) {
  enum { RUN = 8 }; // The usual tile is 4 x 8 x 8.
  real line[LINE_CELLS], *cells = memory;
  EACH_LANE(i, LINE_CELLS) {
    line[i] = cells[i];
  }
  const int shift = axis == 0 ? shifts[1] + shifts[2] : axis == 1 ? shifts[2] : 0;
  const int mask = (1 << shifts[axis]) - 1;
  if (1 << shift >= RUN) {
    for (int first = 0; first < LEAF_CELLS; first += RUN) {
      const real value = line[first >> shift & mask];
      EACH_LANE(i, RUN) {
        cells[first + i] = value;
      }
    }
  } else if (shift == 0 && mask + 1 >= RUN) {
    for (int first = 0; first < LEAF_CELLS; first += RUN) {
      EACH_LANE(i, RUN) {
        cells[first + i] = line[(first & mask) + i];
      }
    }
  } else {
    for (int i = 0; i < LEAF_CELLS; i++) {
      cells[i] = line[i >> shift & mask];
    }
  }
}

// `lines` and `tile` are the coordinates, along each axis and in every cell. Those of the tile are
// filled in here, if they are needed.
static void run_by_lines(gp_block_runner *runner, const int *shifts, real lines[3][LINE_CELLS],
                         real tile[3][LEAF_CELLS], real *values) {
  const gp_program whole = runner->program;
  const size_t register_bytes = gp_block_layout_of(runner).register_bytes;
  uint8_t axes[MOST_LINE_REGISTERS] = {0};
  for (int first = 0, end = 0, filled = 0; first < whole.length; first = end) {
    const bool is_line = axes_of_step(axes, &whole.instructions[first]) != ALL_AXES;
    for (; end < whole.length; end++) {
      const gp_instruction *step = &whole.instructions[end];
      const int own = axes_of_step(axes, step);
      if ((own != ALL_AXES) != is_line) {
        break;
      }
      for (int k = 0; k < 3 && !is_line; k++) {
        const unsigned number = GP_OPERAND_NUMBER(step->operands[k]);
        const int along = axes_of(axes, step->operands[k]);
        if (GP_OPERAND_KIND(step->operands[k]) == GP_OPERAND_INPUT && !(filled & along)) {
          memcpy(tile[number], lines[number], sizeof lines[number]);
          spread_line(shifts, (int)number, tile[number]);
          filled |= along;
        } else if (GP_OPERAND_KIND(step->operands[k]) == GP_OPERAND_REGISTER && along != ALL_AXES) {
          spread_line(shifts, along / 2,
                      (char *)runner->memory + (GP_SPARE_BLOCKS + number) * register_bytes);
          axes[number] = ALL_AXES;
        }
      }
      if (GP_OPERAND_KIND(step->result) == GP_OPERAND_REGISTER) {
        axes[GP_OPERAND_NUMBER(step->result)] = (uint8_t)own;
      }
    }
    runner->program.instructions = whole.instructions + first;
    runner->program.length = end - first;
    const void *inputs[2][3] = {{tile[0], tile[1], tile[2]}, {lines[0], lines[1], lines[2]}};
    gp_block_run(runner, inputs[is_line], (void *[]){values}, is_line ? LINE_CELLS : LEAF_CELLS);
  }
}
