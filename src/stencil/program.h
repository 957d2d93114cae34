// What one step of a stencil does, in the terms that the CPU and GPU kernels share.
//
// Kernels always see three axes, z, y and x. A plane has no y axis, and a line has only x.
#ifndef GP_STENCIL_PROGRAM_H
#define GP_STENCIL_PROGRAM_H

#include "tape/program.h"

enum { GP_Z, GP_Y, GP_X };
enum { GP_LOW, GP_HIGH };

GP_HOST_DEVICE GP_INLINE int gp_stencil_has_axis(int axis_count, int axis) {
  return axis == GP_X || axis < axis_count - 1;
}

enum {
  GP_STENCIL_MAX_REACH = 8,
  GP_STENCIL_MAX_FIELDS = 32, // And as many outputs.
  GP_STENCIL_TEMPORARIES = 8,
};

// Bodies made of sums and products run on a machine with one accumulator, `a`. A tap is the field
// `slot` at `offset` from the cell. The list of a body that runs on a tape has a SET for each of
// the tape's inputs and a STORE for each of its outputs.
typedef enum gp_stencil_code {
  GP_STENCIL_SET,                // a = weight * tap
  GP_STENCIL_ADD,                // a += weight * tap
  GP_STENCIL_MULTIPLY,           // a *= tap
  GP_STENCIL_SCALE_ADD,          // a = a * weight + tap
  GP_STENCIL_CONSTANT,           // a = weight
  GP_STENCIL_OFFSET,             // a += weight
  GP_STENCIL_SCALE,              // a *= weight
  GP_STENCIL_STORE,              // output `slot` = a
  GP_STENCIL_KEEP,               // temporary `slot` = a
  GP_STENCIL_ADD_TEMPORARY,      // a += weight * temporary
  GP_STENCIL_MULTIPLY_TEMPORARY, // a *= temporary
} gp_stencil_code;

typedef struct gp_stencil_op {
  unsigned char code, slot;
  signed char offset[3];
  unsigned short line; // Taps that differ only along x share one. They count from 0, in order.
  union {
    float weight_f32;
    double weight_f64;
  };
} gp_stencil_op;

GP_HOST_DEVICE GP_INLINE int gp_stencil_reads_tap(const gp_stencil_op *op) {
  return op->code <= GP_STENCIL_SCALE_ADD;
}

GP_HOST_DEVICE GP_INLINE int gp_stencil_is_centred(const gp_stencil_op *op) {
  return (op->offset[GP_Z] | op->offset[GP_Y] | op->offset[GP_X]) == 0;
}

typedef enum gp_edge_mode {
  GP_EDGE_FIXED,
  GP_EDGE_PERIODIC,
  GP_EDGE_NEAREST,
  GP_EDGE_REFLECT,
  GP_EDGE_MIRROR,
  GP_EDGE_ODD,
  GP_EDGE_CONSTANT,
  GP_EDGE_WALL, // Only on the CPU. Elsewhere the body itself works out what lies beyond.
} gp_edge_mode;

typedef struct gp_stencil_edge {
  int mode;
  int reach; // How far the body reads towards this edge.
  double value;
} gp_stencil_edge;

typedef struct gp_stencil_axis {
  gp_index extent;
  gp_stencil_edge edges[2];
} gp_stencil_axis;

typedef struct gp_stencil_field {
  void *data; // NULL for an output that isn't to be written.
  gp_index strides[3];
} gp_stencil_field;

typedef struct gp_stencil_step {
  gp_stencil_axis axes[3];
  const gp_stencil_op *ops;
  int op_count, field_count, output_count;
  gp_program tape; // All zeros if the ops are the body.
  const gp_scalar *scalars;
  gp_stencil_field fields[GP_STENCIL_MAX_FIELDS];
  gp_stencil_field outputs[GP_STENCIL_MAX_FIELDS];
} gp_stencil_step;

// A cell where values are injected or recorded. Lists of them are sorted by cell, then by column.
typedef struct gp_stencil_point {
  gp_index cell; // In row-major order.
  gp_index column;
} gp_stencil_point;

// Points in one output, and a table with a row for each step and a column for each point.
typedef struct gp_stencil_series {
  const gp_stencil_point *points;
  gp_index count;
  int output;
  void *table; // The row of the launch's first step.
  gp_index step_stride, column_stride;
} gp_stencil_series;

#endif
