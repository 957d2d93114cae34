// Defines gp_generated, the kernel of a gp_march. march_source.c writes what it needs:
//
//   REAL, TAPE_TYPE, TYPED and MULTIPLY_ADD   as stencil_gpu.c defines them
//   BATCH     the cells along z that a thread works on at once
//   BLOCKS    how many a multiprocessor should have room for
//   TILES     how many a block takes
//   SENT      the most values that a thread leaves for others at once
//   NUMBERS   the member of the arguments that has those
//   AXES, SLOTS, OUTPUT_COUNT and VALUES_HAVE_EDGES
//   EACH_EDGE(X)         X(axis, side, mode, reach, the bits of the value, the widest margin)
//   EACH_FIELD_LINE(X)   X(number, slot, dy, dx, lowest dz, highest dz), for the lines along z that
//   EACH_VALUE_LINE(X)   are read
//   STAGES               the statements of one step along z, in the macros of `advance`
//   EACH_OUTPUT(X)       X(output, its cell of a line)
//
// It has included stage_generated.inc for each stage but the last, whose macros it leaves.
//
// A thread marches along z, and keeps a queue of registers for each line, so it loads or computes
// each of a line's cells once. Fields of other columns come through the caches, and values through
// shared memory. For those, tiles overlap by the margins, where threads compute but store nothing.
// Every axis is longer than the reach, so one fold resolves any place.
#include "stencil/gpu/stage_generated.inc"

// A gp_stencil_source in terms that vanish where the axis has no constant or odd edge.
typedef struct source {
  gp_index index;
  bool is_constant, is_negated;
  REAL constant;
} source;

GP_DEVICE GP_INLINE source resolve(const gp_stencil_axis *axis, gp_index index, bool may_be_low,
                                   bool may_be_high) {
  source found = {index, false, false, (REAL)axis->edges[may_be_low ? GP_LOW : GP_HIGH].value};
  GP_UNROLL
  for (int side = GP_LOW; side <= GP_HIGH; side++) {
    const gp_stencil_edge *edge = &axis->edges[side];
    const bool is_beyond =
        side == GP_LOW ? may_be_low && index < 0 : may_be_high && index >= axis->extent;
    if (edge->mode == GP_EDGE_CONSTANT) {
      found.is_constant |= is_beyond;
      found.constant = is_beyond ? (REAL)edge->value : found.constant;
      found.index = !is_beyond ? found.index : side == GP_LOW ? 0 : axis->extent - 1;
    } else {
      found.is_negated |= is_beyond && edge->mode == GP_EDGE_ODD;
      found.index = is_beyond ? gp_stencil_fold(axis, side, index) : found.index;
    }
  }
  return found;
}

// A line along z, with the boundaries in y and x worked out. Its distances are in bytes.
typedef struct line {
  const char *data;
  source in_plane;
  gp_index stride;
  int thread; // That computes it, if it is a value's.
} line;

typedef struct march {
  gp_stencil_axis axes[3]; // With what is known of them now.
  int margins[3][2];
  column own;
  int turn; // Shared memory has two halves, so that one barrier is enough for each meeting.
#define DECLARE_LINE(n, slot, dy, dx, low, high)                                                   \
  line line_##n;                                                                                   \
  REAL queue_##n[(high) - (low) + BATCH];
  EACH_FIELD_LINE(DECLARE_LINE)
  EACH_VALUE_LINE(DECLARE_LINE)
} march;

GP_DEVICE GP_INLINE int overlap(const march *m, int axis) {
  return m->margins[axis][GP_LOW] + m->margins[axis][GP_HIGH];
}

GP_DEVICE GP_INLINE gp_index clamp(gp_index index, gp_index low, gp_index high) {
  return index < low ? low : index > high ? high : index;
}

// What is computed from places beyond the reach is never used.
GP_DEVICE GP_INLINE source resolve_across(const march *m, int axis, gp_index own, int distance) {
  const gp_stencil_axis *along = &m->axes[axis];
  if (SENT == 0 || !gp_stencil_has_axis(AXES, axis)) {
    return resolve(along, own + distance, 0 > distance, distance > 0);
  }
  const int low = along->edges[GP_LOW].reach, high = along->edges[GP_HIGH].reach;
  return resolve(along, clamp(own + distance, -low, along->extent - 1 + high), low > 0, high > 0);
}

GP_DEVICE GP_INLINE source combine(source y, source x) {
  const source both = {0, x.is_constant || y.is_constant, x.is_negated != y.is_negated,
                       x.is_constant  ? x.constant
                       : x.is_negated ? -y.constant
                                      : y.constant};
  return both;
}

GP_DEVICE GP_INLINE line find_line(const march *m, const gp_stencil_field *field, int dy, int dx) {
  const source y = resolve_across(m, GP_Y, m->own.y, dy), x = resolve_across(m, GP_X, m->own.x, dx);
  const line found = {
      (const char *)((const REAL *)field->data + cell_of(field, 0, y.index, x.index)),
      combine(y, x), field->strides[GP_Z] * (gp_index)sizeof(REAL), 0};
  return found;
}

// Around a periodic axis, the cell beyond the edge is computed in its own place.
GP_DEVICE GP_INLINE bool has_edges(const march *m, int axis) {
  return VALUES_HAVE_EDGES && m->axes[axis].edges[GP_LOW].mode != GP_EDGE_PERIODIC;
}

GP_DEVICE GP_INLINE line find_value_line(const march *m, int dy, int dx) {
  const source y = resolve(&m->axes[GP_Y], m->own.y + dy, has_edges(m, GP_Y) && 0 > dy,
                           has_edges(m, GP_Y) && dy > 0);
  const source x = resolve(&m->axes[GP_X], m->own.x + dx, has_edges(m, GP_X) && 0 > dx,
                           has_edges(m, GP_X) && dx > 0);
  const gp_index thread =
      thread_in_block() + (y.index - m->own.y) * gp_block_size_x() + (x.index - m->own.x);
  const line found = {0, combine(y, x), 0,
                      (int)clamp(thread, 0, gp_block_size_x() * gp_block_size_y() - 1)};
  return found;
}

GP_DEVICE GP_INLINE REAL value_from(source from, REAL cell) {
  return from.is_constant ? from.constant : from.is_negated ? -cell : cell;
}

// Reads `count` cells from `z`. Unless `is_inside`, they may be beyond the ends of that axis.
GP_DEVICE GP_INLINE void read_line(const march *m, const line *from, gp_index z, int count,
                                   bool is_inside, REAL *values) {
  const gp_stencil_axis *along = &m->axes[GP_Z];
  const gp_index lowest = -along->edges[GP_LOW].reach;
  GP_UNROLL
  for (int i = 0; i < count; i++) {
    const bool is_early = !is_inside && overlap(m, GP_Z) > 0 && z + i < lowest;
    const source plane = resolve(along, is_early ? lowest : z + i, !is_inside, !is_inside);
    const REAL cell = *(const REAL *)(from->data + plane.index * from->stride);
    values[i] = value_from(from->in_plane, value_from(plane, cell));
  }
}

// Ends a queue with a value's cell in plane `z`. Its edges are constant, or repeat their cells.
GP_DEVICE GP_INLINE void push_near_end(const march *m, const line *to, gp_index z, REAL cell,
                                       int last, REAL *queue) {
  const gp_stencil_axis *along = &m->axes[GP_Z];
  const source plane = resolve(along, z, true, true);
  queue[last] = z >= along->extent && !plane.is_constant
                    ? queue[last > 0 ? last - 1 : 0]
                    : value_from(to->in_plane, value_from(plane, cell));
  GP_UNROLL
  for (int i = 0; i < last; i++) {
    queue[i] = z == 0 && along->edges[GP_LOW].mode != GP_EDGE_CONSTANT ? queue[last] : queue[i];
  }
}

GP_DEVICE GP_INLINE bool is_in_band(const march *m, int axis, gp_index index, int low, int high) {
  return (low > 0 && index < low) || (high > 0 && index >= m->axes[axis].extent - high);
}

GP_DEVICE GP_INLINE void store_cell(const gp_stencil_field *output, const column *own, gp_index z,
                                    REAL value) {
  if (OUTPUT_COUNT == 1 || output->data) {
    ((REAL *)output->data)[cell_of(output, z, own->y, own->x)] = value;
  }
}

#define EACH_CELL GP_UNROLL for (int i = 0; i < batch; i++)
#define CELL(n, place) m->queue_##n[(place) + i]
#define IS_HELD(lead, z_low, z_high, y_low, y_high, x_low, x_high)                                 \
  (is_in_band(m, GP_Y, m->own.y, y_low, y_high) || is_in_band(m, GP_X, m->own.x, x_low, x_high) || \
   (!is_inside && is_in_band(m, GP_Z, z + i + (lead), z_low, z_high)))
#define TAP(op, value) cell.taps[op] = value;
#define RESULT(number, slot, held) values[slot][i] = is_held ? held : cell.results[number];
// A stage starts `early` steps before the outputs do.
#define COMPUTE(stage, early, holds, taps, results)                                                \
  if (is_inside || (early) == overlap(m, GP_Z) || z >= m->own.z - (early)) {                       \
    EACH_CELL {                                                                                    \
      stage##_cell cell;                                                                           \
      const bool is_held = holds;                                                                  \
      taps stage(args, &cell);                                                                     \
      results                                                                                      \
    }                                                                                              \
  }
#define SHARED(half, place, thread)                                                                \
  shared[(((half)*SENT + (place)) * BATCH + i) * GP_STENCIL_THREADS + (thread)]
#define SEND(slot, place)                                                                          \
  EACH_CELL {                                                                                      \
    SHARED(m->turn, place, thread_in_block()) = values[slot][i];                                   \
  }
#define MEET                                                                                       \
  gp_barrier();                                                                                    \
  m->turn ^= 1;
#define RECEIVED(n, place) &m->line_##n, SHARED(m->turn ^ 1, place, m->line_##n.thread)
#define KEPT(n, slot) &m->line_##n, values[slot][i]
#define PUSH(n, low, high, line_and_cell)                                                          \
  EACH_CELL {                                                                                      \
    push(m, line_and_cell, z + (high), is_inside, (high) - (low) + i, m->queue_##n);               \
  }

GP_DEVICE GP_INLINE void push(const march *m, const line *to, REAL cell, gp_index z, bool is_inside,
                              int last, REAL *queue) {
  if (!is_inside && overlap(m, GP_Z) > 0 && has_edges(m, GP_Z)) {
    push_near_end(m, to, z, cell, last, queue);
  } else {
    queue[last] = value_from(to->in_plane, cell);
  }
}

// Computes `batch` cells from `z`, which is 1 unless they are inside. All their loads are issued
// before any is needed, and before any output is stored.
GP_DEVICE GP_INLINE void advance(const gp_march_args *args, march *m, REAL *shared, gp_index z,
                                 int batch, bool is_inside) {
#define FILL_QUEUE(n, field, dy, dx, low, high)                                                    \
  read_line(m, &m->line_##n, z + (high), batch,                                                    \
            is_inside || ((high) == 0 && overlap(m, GP_Z) == 0), m->queue_##n + (high) - (low));
  EACH_FIELD_LINE(FILL_QUEUE)
  REAL values[SLOTS][BATCH] = {{0}};
  STAGES
#define STORE_OUTPUT(k, value) store_cell(&args->step.outputs[k], &m->own, z + i, value);
  EACH_CELL {
    if ((SENT == 0 || m->own.is_inside) && (overlap(m, GP_Z) == 0 || z + i >= m->own.z)) {
      EACH_OUTPUT(STORE_OUTPUT)
    }
  }
#define SHIFT_QUEUE(n, slot, dy, dx, low, high)                                                    \
  GP_UNROLL for (int i = 0; i < (high) - (low); i++) {                                             \
    m->queue_##n[i] = m->queue_##n[i + batch];                                                     \
  }
  EACH_FIELD_LINE(SHIFT_QUEUE)
  EACH_VALUE_LINE(SHIFT_QUEUE)
}

GP_DEVICE GP_INLINE bool owns(const march *m, int axis, int thread, int threads, gp_index index) {
  return thread >= m->margins[axis][GP_LOW] && thread < threads - m->margins[axis][GP_HIGH] &&
         index < m->axes[axis].extent;
}

GP_DEVICE GP_INLINE void march_through(const gp_march_args *args, march *m, REAL *shared,
                                       gp_index tile) {
  m->own = column_in_tiles(args, m->axes, AXES, tile, overlap(m, GP_Y), overlap(m, GP_X));
  m->own.y -= m->margins[GP_Y][GP_LOW];
  m->own.x -= m->margins[GP_X][GP_LOW];
  if (SENT > 0) {
    m->own.is_inside = owns(m, GP_Y, gp_thread_y(), gp_block_size_y(), m->own.y) &&
                       owns(m, GP_X, gp_thread_x(), gp_block_size_x(), m->own.x);
  } else if (!m->own.is_inside) {
    return;
  }
  const gp_index start = m->own.z - overlap(m, GP_Z);
#define START_FIELD_LINE(n, field, dy, dx, low, high)                                              \
  m->line_##n = find_line(m, &args->step.fields[field], dy, dx);                                   \
  read_line(m, &m->line_##n, start + (low), (high) - (low), false, m->queue_##n);
  EACH_FIELD_LINE(START_FIELD_LINE)
#define START_VALUE_LINE(n, slot, dy, dx, low, high)                                               \
  m->line_##n = find_value_line(m, dy, dx);                                                        \
  GP_UNROLL for (int i = 0; i <= (high) - (low); i++) {                                            \
    m->queue_##n[i] = 0;                                                                           \
  }
  EACH_VALUE_LINE(START_VALUE_LINE)

  const gp_stencil_axis *along = &m->axes[GP_Z];
  const gp_index inside_end = along->extent - along->edges[GP_HIGH].reach;
  const gp_index batches_end = inside_end < m->own.z_end ? inside_end : m->own.z_end;
  GP_NO_UNROLL
  for (gp_index z = start; z < m->own.z_end;) {
    if (BATCH > 1 && z >= along->edges[GP_LOW].reach && z + BATCH <= batches_end) {
      advance(args, m, shared, z, BATCH, true);
      z += BATCH;
    } else {
      advance(args, m, shared, z++, 1, false);
    }
  }
}

GP_DEFINE_BOUNDED_KERNEL(gp_generated, gp_march_args, GP_STENCIL_THREADS, BLOCKS) {
#if SENT > 0
  GP_SHARED REAL shared[2 * SENT * BATCH * GP_STENCIL_THREADS];
#else
  REAL *shared = 0;
#endif
  march m;
  m.turn = 0;
#define SET_EDGE(axis, side, its_mode, its_reach, bits, margin)                                    \
  m.axes[axis].extent = gp_stencil_has_axis(AXES, axis) ? args->step.axes[axis].extent : 1;        \
  m.axes[axis].edges[side].mode = its_mode;                                                        \
  m.axes[axis].edges[side].reach = its_reach;                                                      \
  m.axes[axis].edges[side].value = gp_real_of_bits(bits);                                          \
  m.margins[axis][side] = margin;
  EACH_EDGE(SET_EDGE)
  GP_NO_UNROLL
  for (int i = 0; i < TILES; i++) {
    const gp_index tile = (gp_index)gp_block_x() * TILES + i;
    if (TILES == 1 || tile < tile_count(args)) {
      march_through(args, &m, shared, tile);
    }
  }
}
