// A batch's map at the points of a rule, for the set-up kernels.
// Needs contract.inc. Defines batch_work, divide_work, map_batch, what reads the map at a point,
// and write_factor.

typedef struct batch_work {
  const gp_point_args *args;
  gp_index batch;
  int dim, point_count, node_count, size;
  value *inverse; // 9 arrays, in 2-D too: the derivative of reference axis a by physical axis j is
                  // 3a + j.
  value *measure; // The Jacobian's determinant, or its like on a face, times the weight.
  value *spare;   // 2 arrays, for contractions.
  value *at_points;
  value *slots;    // 3 arrays.
  value *gradient; // 3 arrays.
  value *nodes;    // 3 arrays: each coordinate of the nodes of the cell's map.
} batch_work;

SPECIALIZED batch_work divide_work(const gp_point_args *args, gp_index batch, value *memory) {
  const int size = args->work.array_size;
  const batch_work work = {args,
                           batch,
                           args->table.dim,
                           args->rule->point_count,
                           args->table.cell_nodes,
                           size,
                           memory,
                           memory + 9 * size,
                           memory + 10 * size,
                           memory + 12 * size,
                           memory + 13 * size,
                           memory + 16 * size,
                           memory + 19 * size};
  return work;
}

SPECIALIZED value magnitude(value number) {
  for (int lane = 0; lane < LANES; lane++) {
    lanes_of(&number)[lane] = fabs(lanes_of(&number)[lane]);
  }
  return number;
}

SPECIALIZED value root(value number) {
  for (int lane = 0; lane < LANES; lane++) {
    lanes_of(&number)[lane] = sqrt(lanes_of(&number)[lane]);
  }
  return number;
}

SPECIALIZED value *geometry_nodes(const batch_work *work, int coordinate) {
  return work->nodes + coordinate * work->size;
}

SPECIALIZED void gather_geometry(const batch_work *work) {
  const int count = work->args->rule->map_node_count;
  const int *cell_nodes = work->args->cell_nodes + work->batch * LANES * count;
  EACH(node, count) {
    value coordinates[3];
    UNROLLED
    for (int lane = 0; lane < LANES; lane++) {
      const double *point =
          work->args->nodes + (gp_index)cell_nodes[lane * count + node] * work->dim;
      lanes_of(&coordinates[0])[lane] = point[0];
      lanes_of(&coordinates[1])[lane] = point[1];
      lanes_of(&coordinates[2])[lane] = point[work->dim - 1];
    }
    UNROLLED
    for (int coordinate = 0; coordinate < 3; coordinate++) {
      geometry_nodes(work, coordinate)[node] = coordinates[coordinate];
    }
  }
  SYNC();
}

// One coordinate at the points, or its derivative along a reference axis.
SPECIALIZED void map_coordinate(const batch_work *work, int coordinate, int derivative,
                                value *out) {
  const gp_rule *rule = work->args->rule;
  if (rule->is_dense) {
    contract_dense(rule, &rule->map[1 + derivative], 0, geometry_nodes(work, coordinate), out);
    return;
  }
  const gp_axis_rule *axes = rule->axes;
  contract(work->dim, &axes[0].map[derivative == 0], &axes[1].map[derivative == 1],
           &axes[2].map[derivative == 2], 0, geometry_nodes(work, coordinate), out, work->spare,
           work->size);
}

SPECIALIZED value inverse_at(const batch_work *work, int point, int reference, int physical) {
  return work->inverse[(3 * reference + physical) * work->size + point];
}

// The dot product of two rows of the inverse Jacobian.
SPECIALIZED value metric_at(const batch_work *work, int point, int a, int b) {
  value sum = splat(0);
  UNROLLED
  for (int j = 0; j < 3; j++) {
    sum += inverse_at(work, point, a, j) * inverse_at(work, point, b, j);
  }
  return sum;
}

SPECIALIZED value density_at(const batch_work *work, int scalar, int point) {
  const gp_index array = work->batch * work->args->density_scalars + scalar;
  return load(work->args->densities + (array * work->point_count + point) * LANES);
}

SPECIALIZED int has_normals(const batch_work *work) {
  return work->args->rule->face_axis != GP_NO_FACE || work->args->density_scalars > 1;
}

// The reference coordinate across a face falls towards the outside.
SPECIALIZED value normal_at(const batch_work *work, int point, int physical) {
  if (work->args->density_scalars > 1) {
    return density_at(work, 1 + physical, point);
  }
  const int across = work->args->rule->face_axis;
  return -1 / root(metric_at(work, point, across, across)) *
         inverse_at(work, point, across, physical);
}

SPECIALIZED double weight_at(const batch_work *work, int point) {
  return work->args->rule->weights[point];
}

// Takes the Jacobian at a point, whose rows are physical axes. Stores the measure there and, if
// `inverts`, the inverse. A cell that was mirrored to bring a face to the low side has a negative
// determinant.
SPECIALIZED void finish_point(const batch_work *work, int point, value m[3][3], int inverts) {
  value adjugate[9];
  UNROLLED
  for (int i = 0; i < 9; i++) {
    const int r1 = (i + 1) % 3;
    const int r2 = (i + 2) % 3;
    const int c1 = (i / 3 + 1) % 3;
    const int c2 = (i / 3 + 2) % 3;
    adjugate[i] = m[r1][c1] * m[r2][c2] - m[r1][c2] * m[r2][c1];
  }
  const value determinant = m[0][0] * adjugate[0] + m[0][1] * adjugate[3] + m[0][2] * adjugate[6];
  work->measure[point] = magnitude(determinant) * weight_at(work, point);
  if (inverts) {
    const value reciprocal = 1 / determinant;
    UNROLLED
    for (int i = 0; i < 9; i++) {
      work->inverse[i * work->size + point] = adjugate[i] * reciprocal;
    }
  }
}

// The common case needs no contractions: a derivative is a weighted mean of four edges.
SPECIALIZED void map_trilinear(const batch_work *work, int inverts) {
  const gp_axis_rule *axes = work->args->rule->axes;
  const int side = axes[0].map[0].rows;
  EACH(row, work->point_count / side) {
    const double y = axes[1].map[0].entries[2 * (row % side) + 1];
    const double z = axes[2].map[0].entries[2 * (row / side) + 1];
    value start[3][3]; // The Jacobian at x = 0, and how it changes with x.
    value slope[3][3];
    UNROLLED
    for (int i = 0; i < 3; i++) {
      const value *c = geometry_nodes(work, i);
      const value near = (1 - y) * (c[1] - c[0]) + y * (c[3] - c[2]);
      const value far = (1 - y) * (c[5] - c[4]) + y * (c[7] - c[6]);
      start[i][0] = (1 - z) * near + z * far;
      start[i][1] = (1 - z) * (c[2] - c[0]) + z * (c[6] - c[4]);
      start[i][2] = (1 - y) * (c[4] - c[0]) + y * (c[6] - c[2]);
      slope[i][1] = (1 - z) * (c[3] - c[1]) + z * (c[7] - c[5]) - start[i][1];
      slope[i][2] = far - near;
    }
    for (int along = 0; along < side; along++) {
      const double x = axes[0].map[0].entries[2 * along + 1];
      value m[3][3];
      UNROLLED
      for (int i = 0; i < 3; i++) {
        m[i][0] = start[i][0];
        m[i][1] = start[i][1] + x * slope[i][1];
        m[i][2] = start[i][2] + x * slope[i][2];
      }
      finish_point(work, row * side + along, m, inverts);
    }
  }
}

SPECIALIZED void map_straight_simplex(const batch_work *work, int inverts) {
  value m[3][3];
  UNROLLED
  for (int i = 0; i < 9; i++) {
    const value *corners = geometry_nodes(work, i / 3);
    const int is_present = i / 3 < work->dim && i % 3 < work->dim;
    m[i / 3][i % 3] = is_present ? corners[1 + i % 3] - corners[0] : splat(i == 8);
  }
  EACH(point, work->point_count) {
    finish_point(work, point, m, inverts);
  }
}

SPECIALIZED void map_curved(const batch_work *work, int inverts) {
  for (int coordinate = 0; coordinate < work->dim; coordinate++) {
    for (int axis = 0; axis < work->dim; axis++) {
      map_coordinate(work, coordinate, axis, work->inverse + (3 * coordinate + axis) * work->size);
    }
  }
  EACH(point, work->point_count) {
    value m[3][3];
    UNROLLED
    for (int i = 0; i < 9; i++) {
      const int is_present = i / 3 < work->dim && i % 3 < work->dim;
      m[i / 3][i % 3] = is_present ? work->inverse[i * work->size + point] : splat(i == 8);
    }
    finish_point(work, point, m, inverts);
  }
}

// Fills `measure`, and `inverse` for the tasks that need it.
GP_DEVICE static void map_batch(const batch_work *shared) {
  const batch_work own = *shared; // The compiler can tell that no store changes this one.
  const batch_work *work = &own;
  const gp_rule *rule = work->args->rule;
  const gp_point_task task = work->args->task;
  const int on_face = rule->face_axis != GP_NO_FACE;
  const int inverts = on_face || (task != GP_WRITE_WEIGHTS && task != GP_ADD_INTEGRALS);
  if (work->dim == 3 && rule->map_node_count == 8) {
    map_trilinear(work, inverts);
  } else if (rule->map_node_count == work->dim + 1) {
    map_straight_simplex(work, inverts);
  } else {
    map_curved(work, inverts);
  }
  SYNC();
  EACH(point, on_face ? work->point_count : 0) {
    work->measure[point] *= root(metric_at(work, point, rule->face_axis, rule->face_axis));
  }
  EACH(point, work->args->density_scalars > 0 ? work->point_count : 0) {
    work->measure[point] *= density_at(work, 0, point);
  }
  SYNC();
}

// A batch's place among those of an array at points.
SPECIALIZED gp_index batch_in_array(const batch_work *work, int scalar) {
  return scalar * work->args->batch_count + work->args->first_batch + work->batch;
}

// One of a coefficient's scalars at a point, times the measure there.
SPECIALIZED value weighted(const batch_work *work, int term, int scalar, int point) {
  const gp_coefficient *coefficient = &work->args->coefficients[term];
  if (coefficient->values == 0) {
    return coefficient->constant * work->measure[point];
  }
  const gp_index batch = batch_in_array(work, scalar);
  const gp_index at = coefficient->at_points ? batch * work->args->point_stride + point : batch;
  return load(coefficient->values + at * LANES) * work->measure[point];
}

// A batch of floats is two batches of doubles on a CPU.
SPECIALIZED void write_factor(const batch_work *work, int place, value factor) {
  const gp_point_args *args = work->args;
  const int size = args->layout.batch_stride, halves = LANES > 1 && args->writes_f32 ? 2 : 1;
  const gp_index at = LANES == 1 && args->layout.is_interleaved
                          ? gp_interleaved_place((int)work->batch, size, place)
                          : (halves == 2 ? work->batch / 2 : work->batch) * size + place;
  if (!args->writes_f32) {
    ((value *)args->out)[at] = factor;
    return;
  }
  float *out = (float *)args->out + (at * halves + work->batch % halves) * LANES;
  for (int lane = 0; lane < LANES; lane++) {
    out[lane] = (float)lanes_of(&factor)[lane];
  }
}
