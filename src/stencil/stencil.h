// Stencils: a body that has been compiled for one dtype, and its boundaries.
#ifndef GP_STENCIL_STENCIL_H
#define GP_STENCIL_STENCIL_H

#include "array/array.h"
#include "stencil/cpu/star.h"
#include "tape/compile/tape.h"

enum {
  GP_STENCIL_MAX_STAGES = 12,
  GP_STENCIL_MAX_VALUES = 64,
  GP_STENCIL_VARIANTS = 16, // Of generated code that a stencil keeps track of.
};

// The first stage gives the outputs. There may be more, each of which gives values that
// one earlier stage reads at several offsets. A value's slot follows those of the fields.
typedef struct gp_stencil_stage {
  gp_stencil_op *ops;
  int op_count, line_count;
  int margins[3][2];                    // How far beyond the outputs' cells its values are needed.
  gp_tape *tape;                        // NULL if the ops are the body.
  gp_scalar *scalars;                   // The tape's, then the arguments that they come from.
  gp_buffer *op_buffer, *scalar_buffer; // Copies on the device that ran them last, or NULL.
  gp_star star;
  uint64_t weight_form; // A hash of what generated code knows of the weights.
  bool can_be_written;  // As generated code for the CPU.
} gp_stencil_stage;

// What is built into the CPU's generated code, besides the stencil.
typedef struct gp_row_variant {
  int64_t length;       // Stands for all the rows whose ends take the same code.
  uint32_t splats;      // A bit for each field that has one value in a row.
  bool skips_fixed;     // Whether the vectors start after a row's fixed cells.
  bool is_near;         // Whether no row is worth streaming or prefetching.
  uint64_t weight_form; // Of all the stages.
} gp_row_variant;

static inline uint64_t gp_mix_form(uint64_t form, uint64_t more) {
  form = (form ^ more) * 0x9E3779B97F4A7C15U;
  return form ^ form >> 32;
}

typedef gp_stencil_edge gp_stencil_ends[3][2];

typedef struct gp_stencil {
  gp_dtype dtype;
  int axis_count;
  gp_stencil_axis axes[3]; // Without extents.
  gp_stencil_ends *ends;   // Of each field. They may differ from the axes' only on the CPU.
  gp_buffer *ends_buffer;
  int field_count, output_count, value_count, stage_count;
  gp_stencil_stage stages[GP_STENCIL_MAX_STAGES];
  bool has_halo[GP_STENCIL_MAX_FIELDS], has_halo_along_x[GP_STENCIL_MAX_FIELDS];
  int copies[GP_STENCIL_MAX_FIELDS];     // The field that an output just copies, or -1.
  bool is_stored[GP_STENCIL_MAX_FIELDS]; // On the CPU, the ops may leave out such an output.
  gp_hot hot_kernel;                     // For GPUs.
  gp_buffer *number_buffer;              // For that, if its arguments have no room for the weights.
  struct {
    gp_row_variant variant;
    gp_hot hot;
  } on_host[GP_STENCIL_VARIANTS];
  int next_variant;
  struct gp_host_plan *last_plan; // Or NULL. See host_pass.c.
  struct gp_sweep *last_line;     // Or NULL. See line.c.
  uint64_t weighings;             // How often the weights have been set.
} gp_stencil;

// Where an axis of the arrays is among z, y and x.
static inline int gp_stencil_place_of(int axis_count, int axis) {
  return axis == axis_count - 1 ? GP_X : axis;
}

// A stencil with zeroed edges and ends. Fill those in, add the stages, and call
// gp_stencil_complete.
gp_status gp_stencil_create(gp_dtype dtype, int axis_count, int field_count, int output_count,
                            gp_stencil **stencil);
// The stage's ops and margins are zeros, for the caller to fill in.
gp_status gp_stencil_add_stage(gp_stencil *stencil, int op_count);
// Makes the graph the last stage's body. Its inputs are the ops' taps and, where `inputs` says so,
// scalars.
gp_status gp_stencil_use_tape(gp_stencil *stencil, const gp_graph *graph,
                              const gp_input_type *inputs);
// Checks the ops and edges.
gp_status gp_stencil_complete(gp_stencil *stencil);
void gp_stencil_destroy(gp_stencil *stencil);

// Each stage has one for each op, or else for each of its tape's scalar inputs.
int gp_stencil_weight_count(const gp_stencil *stencil);
// Work that is already queued keeps the old weights.
gp_status gp_stencil_set_weights(gp_stencil *stencil, const double *weights);

// The shape of the field that the others broadcast to. Fails if there is none to suit the stencil.
gp_status gp_stencil_grid(const gp_stencil *stencil, const gp_array *fields, gp_shape *grid);

// One step. Outputs may overlap fields.
gp_status gp_stencil_apply(gp_context *context, gp_stencil *stencil, const gp_array *outputs,
                           const gp_array *fields);

// Cells of a grid, sorted and on a device.
typedef struct gp_stencil_points {
  gp_buffer *sorted;
  int64_t count;
  gp_shape grid;
} gp_stencil_points;

// `cells` is i64, with a row for each point, and counts from 1. The points go to `field`'s device.
gp_status gp_stencil_points_create(gp_context *context, const gp_array *cells,
                                   const gp_array *field, gp_stencil_points *points);

// Values that go into an output after each step, or come out of it.
typedef struct gp_stencil_probe {
  const gp_stencil_points *points; // NULL if there are none, or if the whole output is recorded.
  int output;
  gp_array table; // Steps x points, or steps x the grid's shape. With neither, it has no buffer.
} gp_stencil_probe;

typedef struct gp_stencil_run {
  int64_t first_step, steps; // The first is the row of the probes' tables to start at.
  gp_stencil_probe inject, record;
  // The elements by which a field moves on in its buffer with each step, from step 0.
  int64_t step_strides[GP_STENCIL_MAX_FIELDS];
  bool is_checked; // Whether earlier steps had these fields and probes, which have rows enough.
} gp_stencil_run;

// Each step's outputs replace the first fields, with the same bits as gp_stencil_apply gives.
gp_status gp_stencil_iterate(gp_context *context, gp_stencil *stencil, const gp_array *fields,
                             const gp_stencil_run *run);

// Takes the run's steps in one pass, and leaves the fields as they are. The outputs lie apart from
// them and from each other, and get only the box of the grid that starts at `corner`, from 0.
// Receivers outside that box may be left out.
gp_status gp_stencil_advance(gp_context *context, gp_stencil *stencil, const gp_array *outputs,
                             const int64_t corner[3], const gp_array *fields,
                             const gp_stencil_run *run);
// The most steps that are worth taking in one pass over these fields.
gp_status gp_stencil_best_depth(gp_context *context, gp_stencil *stencil, const gp_array *fields,
                                int *depth);

#endif
