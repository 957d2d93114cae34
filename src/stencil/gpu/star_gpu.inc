// The GPU kernels for stars, whose taps lie on the axes, for one type, REAL.
// Needs REAL, TYPED and MULTIPLY_ADD, after general_gpu.inc. Defines a kernel for each reach.
//
// A thread keeps its column's neighbours along z in a queue of registers, so it loads each cell
// once. The block shares a batch of planes, with their halos, through shared memory. `reach` is a
// constant in each kernel, so every loop over it unrolls and the queue is never indexed.

// A place in the plane that a thread loads, with the boundaries in y and x worked out.
typedef struct TYPED(plane_source) {
  const REAL *cell; // In plane 0. NULL for a constant.
  REAL factor;      // The sign, or the constant.
  int place;        // In shared memory. Negative if there is nothing to load.
} TYPED(plane_source);

// The source of the cell in `row` and `place` of the tile, which may be in its halo.
GP_DEVICE GP_INLINE TYPED(plane_source)
    TYPED(source_at)(const gp_march_args *args, const column *own, int reach, int row, int place) {
  const gp_stencil_field *field = &args->step.fields[args->star_field];
  const gp_stencil_source found = resolve_in_plane(&args->step, field, own->y - gp_thread_y() + row,
                                                   own->x - gp_thread_x() + place);
  const TYPED(plane_source)
      source = {found.sign == 0 ? 0 : (const REAL *)field->data + found.index,
                found.sign == 0 ? (REAL)found.constant : (REAL)found.sign,
                (row + halo_rows(reach)) * GP_STAR_PITCH(reach) + place + reach};
  return source;
}

// The halo's cells are numbered through the rows above and below the tile, then the sides.
GP_DEVICE GP_INLINE TYPED(plane_source)
    TYPED(halo_source)(const gp_march_args *args, const column *own, int reach, int number) {
  const int width = gp_block_size_x();
  const int height = gp_block_size_y();
  const int in_rows = 2 * halo_rows(reach) * width;
  int row = number / GP_STENCIL_TILE_WIDTH - reach;
  int place = number % GP_STENCIL_TILE_WIDTH;
  if (number < in_rows) {
    row += row < 0 ? 0 : height;
  } else {
    row = (number - in_rows) / (2 * reach);
    place = (number - in_rows) % (2 * reach) - reach;
    place += place < 0 ? 0 : width;
    if (row >= height) {
      const TYPED(plane_source) none = {0, 0, -1};
      return none;
    }
  }
  return TYPED(source_at)(args, own, reach, row, place);
}

// Reads a thread's own column, from plane `z`.
GP_DEVICE GP_INLINE void TYPED(read_column)(const gp_march_args *args, const REAL *column_start,
                                            gp_index z, int count, REAL *values) {
  const gp_index stride = args->step.fields[args->star_field].strides[GP_Z];
  if (z >= 0 && z + count <= args->step.axes[GP_Z].extent) {
    GP_UNROLL
    for (int i = 0; i < count; i++) {
      values[i] = column_start ? column_start[(z + i) * stride] : 1;
    }
    return;
  }
  GP_UNROLL
  for (int i = 0; i < count; i++) {
    const gp_stencil_source plane = plane_at(args, z + i);
    values[i] = column_start ? TYPED(read_plane)(&plane, column_start, stride) : 1;
  }
}

// A halo is of use only in the planes of the grid.
GP_DEVICE GP_INLINE void TYPED(read_halo)(const gp_march_args *args, const REAL *column_start,
                                          gp_index z, int count, REAL *values) {
  const gp_index stride = args->step.fields[args->star_field].strides[GP_Z];
  GP_UNROLL
  for (int i = 0; i < count; i++) {
    const int is_read = column_start && z + i < args->step.axes[GP_Z].extent;
    values[i] = is_read ? column_start[(z + i) * stride] : 1;
  }
}

GP_DEVICE GP_INLINE void TYPED(share)(const TYPED(plane_source) * source, const REAL *values,
                                      int reach) {
  REAL *first = (REAL *)gp_shared_memory() + source->place;
  GP_UNROLL
  for (int i = 0; i < GP_STAR_BATCH(reach); i++) {
    first[i * GP_STAR_PLANE(reach)] = source->factor * values[i];
  }
}

// Adds the taps at `offset` along one axis, if the star has them. They are `step` apart in `taps`.
GP_DEVICE GP_INLINE void TYPED(add_taps)(const gp_march_args *args, int axis, int offset,
                                         const REAL *taps, int step, int batch, REAL *a) {
  const int place = offset + GP_STENCIL_MAX_REACH;
  if (args->star_masks[axis] >> place & 1) {
    GP_UNROLL
    for (int i = 0; i < batch; i++) {
      a[i] = MULTIPLY_ADD(args->TYPED(star_weights)[axis][place], taps[i * step], a[i]);
    }
  }
}

GP_DEVICE GP_INLINE void TYPED(sum_star)(const gp_march_args *args, const REAL *queue, int place,
                                         int reach, REAL *a) {
  const int batch = GP_STAR_BATCH(reach);
  const int pitch = GP_STAR_PITCH(reach);
  const int plane = GP_STAR_PLANE(reach);
  const REAL *centre = (const REAL *)gp_shared_memory() + place;
  GP_UNROLL
  for (int offset = -reach; offset <= reach; offset++) {
    TYPED(add_taps)(args, GP_Z, offset, queue + reach + offset, 1, batch, a);
    if (offset != 0) {
      TYPED(add_taps)(args, GP_Y, offset, centre + offset * pitch, plane, batch, a);
      TYPED(add_taps)(args, GP_X, offset, centre + offset, plane, batch, a);
    }
  }
}

// The ops after the star, which read only the cells themselves and use one temporary at most.
GP_DEVICE GP_INLINE void TYPED(finish_cells)(const gp_march_args *args, const column *own,
                                             gp_index z, const REAL *centres, int batch, REAL *a) {
  const gp_stencil_step *step = &args->step;
  REAL temporary[MAX_BATCH] = {0};
  for (int number = args->star_ops; number < step->op_count; number++) {
    const gp_stencil_op op = step->ops[number];
    if (op.code == GP_STENCIL_STORE) {
      TYPED(store)(step, op.slot, own, z, batch, a);
      continue;
    }
    if (op.code == GP_STENCIL_KEEP) {
      TYPED(copy_batch)(temporary, a, batch);
      continue;
    }
    REAL operands[MAX_BATCH];
    GP_UNROLL
    for (int i = 0; i < batch; i++) {
      operands[i] = gp_stencil_reads_tap(&op) ? centres[i] : temporary[i];
    }
    if (gp_stencil_reads_tap(&op) && op.slot != args->star_field) {
      const gp_stencil_field *field = &step->fields[op.slot];
      const REAL *first = (const REAL *)field->data + cell_of(field, z, own->y, own->x);
      GP_UNROLL
      for (int i = 0; i < batch; i++) {
        operands[i] = z + i < own->z_end ? first[i * field->strides[GP_Z]] : 0;
      }
    }
    TYPED(accumulate)(&op, operands, batch, a);
  }
}

GP_DEVICE GP_INLINE void TYPED(march_star)(const gp_march_args *args, const column *own,
                                           int reach) {
  const int batch = GP_STAR_BATCH(reach);
  const int halo_cells = reach <= 2 ? 1 : reach / 4 + 1;
  const TYPED(plane_source) centre =
      TYPED(source_at)(args, own, reach, gp_thread_y(), gp_thread_x());
  TYPED(plane_source) halos[MAX_HALO_CELLS];
  GP_UNROLL
  for (int h = 0; h < halo_cells; h++) {
    halos[h] = TYPED(halo_source)(args, own, reach, thread_in_block() + h * GP_STENCIL_THREADS);
  }

  REAL queue[2 * GP_STENCIL_MAX_REACH + MAX_BATCH];
  TYPED(read_column)(args, centre.cell, own->z - reach, 2 * reach, queue);
  for (gp_index z = own->z; z < own->z_end; z += batch) {
    // All of the batch's loads are issued before the barrier, and before any is needed.
    REAL halo_values[MAX_HALO_CELLS][MAX_BATCH];
    TYPED(read_column)(args, centre.cell, z + reach, batch, queue + 2 * reach);
    GP_UNROLL
    for (int h = 0; h < halo_cells; h++) {
      TYPED(read_halo)(args, halos[h].cell, z, batch, halo_values[h]);
    }
    gp_barrier();
    TYPED(share)(&centre, queue + reach, reach);
    GP_UNROLL
    for (int h = 0; h < halo_cells; h++) {
      if (halos[h].place >= 0) {
        TYPED(share)(&halos[h], halo_values[h], reach);
      }
    }
    gp_barrier();
    if (own->is_inside) {
      REAL a[MAX_BATCH] = {0};
      TYPED(sum_star)(args, queue, centre.place, reach, a);
      TYPED(finish_cells)(args, own, z, queue + reach, batch, a);
    }
    TYPED(copy_batch)(queue, queue + batch, 2 * reach);
  }
}

GP_DEVICE GP_INLINE void TYPED(run_star)(const gp_march_args *args, int reach) {
  for (gp_index tile = gp_block_x(); tile < tile_count(args); tile += gp_grid_size_x()) {
    const column own = column_of(args, tile);
    TYPED(march_star)(args, &own, reach);
  }
}

GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_star_1), gp_march_args, GP_STENCIL_THREADS, 3) {
  TYPED(run_star)(args, 1);
}

GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_star_2), gp_march_args, GP_STENCIL_THREADS, 3) {
  TYPED(run_star)(args, 2);
}

GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_star_4), gp_march_args, GP_STENCIL_THREADS, 3) {
  TYPED(run_star)(args, 4);
}

GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_star_8), gp_march_args, GP_STENCIL_THREADS, 2) {
  TYPED(run_star)(args, 8);
}
