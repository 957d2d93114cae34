// The GPU kernel for any sum of products, and sources and receivers, for one type, REAL.
// Needs REAL, TYPED and MULTIPLY_ADD. Defines those kernels.
//
// A thread works on a batch of cells along z at once: it decodes each op once for all of them, and
// has as many loads in flight. Neighbours in y and x come from the caches.

#include "stencil/gpu/accumulate_gpu.inc"

// The value that `plane` stands for, in the column that starts at `first`.
GP_DEVICE GP_INLINE REAL TYPED(read_plane)(const gp_stencil_source *plane, const REAL *first,
                                           gp_index stride) {
  return plane->sign == 0 ? (REAL)plane->constant
                          : (REAL)plane->sign * first[plane->index * stride];
}

// The value at any place within reach of the grid.
static GP_DEVICE GP_NOINLINE REAL TYPED(read_outside)(const gp_stencil_step *step, int slot,
                                                      gp_index z, gp_index y, gp_index x) {
  const gp_stencil_field *field = &step->fields[slot];
  if (slot >= step->field_count) { // A value, which has its margins.
    return ((const REAL *)field->data)[cell_of(field, z, y, x)];
  }
  const gp_stencil_source in_plane = resolve_in_plane(step, field, y, x);
  if (in_plane.sign == 0) {
    return (REAL)in_plane.constant;
  }
  const REAL *first = (const REAL *)field->data + in_plane.index;
  const gp_stencil_source plane = resolve_nearby(&step->axes[GP_Z], z);
  return (REAL)in_plane.sign * TYPED(read_plane)(&plane, first, field->strides[GP_Z]);
}

// Reads `batch` cells along z, from the tap of the cell (z, own->y, own->x).
GP_DEVICE GP_INLINE void TYPED(read_taps)(const gp_stencil_step *step, const gp_stencil_op *op,
                                          const column *own, gp_index z, int batch, REAL *taps) {
  const gp_stencil_axis *axes = step->axes;
  const gp_stencil_field *field = &step->fields[op->slot];
  const gp_index y = own->y + op->offset[GP_Y];
  const gp_index x = own->x + op->offset[GP_X];
  z += op->offset[GP_Z];
  if (z >= 0 && z + batch <= axes[GP_Z].extent && y >= 0 && y < axes[GP_Y].extent && x >= 0 &&
      x < axes[GP_X].extent) {
    const REAL *first = (const REAL *)field->data + cell_of(field, z, y, x);
    GP_UNROLL
    for (int i = 0; i < batch; i++) {
      taps[i] = first[i * field->strides[GP_Z]];
    }
    return;
  }
  GP_UNROLL
  for (int i = 0; i < batch; i++) {
    const int is_wanted = z + i - op->offset[GP_Z] < own->z_end;
    taps[i] = is_wanted ? TYPED(read_outside)(step, op->slot, z + i, y, x) : 0;
  }
}

// Where a boundary is fixed, the output takes the value of the field with its number instead.
GP_DEVICE GP_INLINE void TYPED(store)(const gp_stencil_step *step, int slot, const column *own,
                                      gp_index z, int batch, const REAL *values) {
  const gp_stencil_field *output = &step->outputs[slot];
  const gp_stencil_field *field = &step->fields[slot];
  const gp_stencil_axis *axis = &step->axes[GP_Z];
  if (!output->data) {
    return;
  }
  REAL *first = (REAL *)output->data + cell_of(output, z, own->y, own->x);
  if (!own->is_fixed && z >= gp_stencil_band(axis, GP_LOW) &&
      z + batch <= axis->extent - gp_stencil_band(axis, GP_HIGH)) {
    GP_UNROLL
    for (int i = 0; i < batch; i++) {
      first[i * output->strides[GP_Z]] = values[i];
    }
    return;
  }
  GP_UNROLL
  for (int i = 0; i < batch; i++) {
    if (z + i < own->z_end) {
      const int is_fixed = own->is_fixed || gp_stencil_is_fixed(axis, z + i);
      first[i * output->strides[GP_Z]] =
          is_fixed ? ((const REAL *)field->data)[cell_of(field, z + i, own->y, own->x)] : values[i];
    }
  }
}

GP_DEVICE GP_INLINE void TYPED(copy_batch)(REAL *to, const REAL *from, int batch) {
  GP_UNROLL
  for (int i = 0; i < batch; i++) {
    to[i] = from[i];
  }
}

GP_DEVICE GP_INLINE void TYPED(run_ops)(const gp_stencil_step *step, const column *own,
                                        gp_index z) {
  REAL temporaries[GP_STENCIL_TEMPORARIES][GENERAL_BATCH];
  REAL operands[GENERAL_BATCH] = {0};
  REAL a[GENERAL_BATCH] = {0};
  for (int i = 0; i < step->op_count; i++) {
    const gp_stencil_op op = step->ops[i];
    if (op.code == GP_STENCIL_STORE) {
      TYPED(store)(step, op.slot, own, z, GENERAL_BATCH, a);
    } else if (op.code == GP_STENCIL_KEEP) {
      TYPED(copy_batch)(temporaries[op.slot], a, GENERAL_BATCH);
    } else {
      if (gp_stencil_reads_tap(&op)) {
        TYPED(read_taps)(step, &op, own, z, GENERAL_BATCH, operands);
      } else if (op.code > GP_STENCIL_KEEP) {
        TYPED(copy_batch)(operands, temporaries[op.slot], GENERAL_BATCH);
      }
      TYPED(accumulate)(&op, operands, GENERAL_BATCH, a);
    }
  }
}

GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_stencil), gp_march_args, GP_STENCIL_THREADS, 3) {
  for (gp_index tile = gp_block_x(); tile < tile_count(args); tile += gp_grid_size_x()) {
    const column own = column_of_stage(args, tile);
    for (gp_index z = own.z; z < own.z_end && own.is_inside; z += GENERAL_BATCH) {
      TYPED(run_ops)(&args->step, &own, z);
    }
  }
}

// The first of the points in a cell adds them all, in order, so the sum is reproducible.
GP_DEFINE_KERNEL(TYPED(gp_inject), gp_probe_args, GP_STENCIL_THREADS) {
  const gp_stencil_series *series = &args->series;
  const gp_stencil_point *points = series->points;
  GP_FOR (first, series->count) {
    if (first == 0 || points[first - 1].cell != points[first].cell) {
      REAL *cell = (REAL *)args->field.data + cell_of_point(args, first);
      for (gp_index i = first; i < series->count && points[i].cell == points[first].cell; i++) {
        *cell += ((const REAL *)series->table)[points[i].column * series->column_stride];
      }
    }
  }
}

GP_DEFINE_KERNEL(TYPED(gp_record), gp_probe_args, GP_STENCIL_THREADS) {
  const gp_stencil_series *series = &args->series;
  GP_FOR (i, series->count) {
    ((REAL *)series->table)[series->points[i].column * series->column_stride] =
        ((const REAL *)args->field.data)[cell_of_point(args, i)];
  }
}
