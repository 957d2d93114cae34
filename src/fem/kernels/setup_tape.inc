// What comes before and after a set-up tape, for one batch. See gp_setup_tape.
// Needs point_results.inc. Defines tape_input, tape_output, prepare_tape_inputs and
// use_tape_outputs.

SPECIALIZED value *extra_array(const batch_work *work, int number) {
  return work->inverse + (GP_POINT_WORK_ARRAYS + number) * work->size;
}

SPECIALIZED value *geometry_input(const batch_work *work, int number) {
  return number < GP_INPUT_VOLUME ? work->inverse + number * work->size
                                  : extra_array(work, number - GP_INPUT_VOLUME);
}

SPECIALIZED const value *tape_input(const batch_work *work, int number) {
  if (number < GP_GEOMETRY_INPUTS) {
    return geometry_input(work, number);
  }
  return (const value *)work->args->tape.inputs +
         batch_in_array(work, number - GP_GEOMETRY_INPUTS) * work->args->point_stride;
}

SPECIALIZED value *tape_output(const batch_work *work, int number) {
  return work->args->tape.task == GP_STORE_AT_POINTS
             ? output_scalar(work, number)
             : extra_array(work, GP_GEOMETRY_INPUTS - GP_INPUT_VOLUME + number);
}

GP_DEVICE static void prepare_tape_inputs(const batch_work *work) {
  gather_geometry(work);
  map_batch(work);
  for (int coordinate = 0; coordinate < work->dim; coordinate++) {
    map_coordinate(work, coordinate, NO_DERIVATIVE, geometry_input(work, GP_INPUT_X + coordinate));
  }
  EACH(point, work->point_count) {
    geometry_input(work, GP_INPUT_VOLUME)[point] = work->measure[point] / weight_at(work, point);
    geometry_input(work, GP_INPUT_WEIGHT)[point] = splat(weight_at(work, point));
    for (int j = 0; j < work->dim && has_normals(work); j++) {
      geometry_input(work, GP_INPUT_NORMAL + j)[point] = normal_at(work, point, j);
    }
  }
  SYNC();
}

GP_DEVICE static void store_tape_factors(const batch_work *work) {
  const int of_cell = work->args->tape.cell_factors, count = work->point_count;
  EACH(output, of_cell) {
    write_factor(work, output, tape_output(work, output)[0]);
  }
  for (int output = of_cell; output < work->args->tape.program.output_count; output++) {
    EACH(point, count) {
      write_factor(work, of_cell + (output - of_cell) * count + point,
                   tape_output(work, output)[point]);
    }
  }
}

GP_DEVICE static void integrate_outputs(batch_work *work, int component, value *sums) {
  const gp_setup_tape *tape = &work->args->tape;
  const int terms = gp_term_count(work->dim, tape->terms);
  EACH(node, work->node_count) {
    sums[node] = splat(0);
  }
  for (int a = 0; a < terms; a++) {
    const int axis = gp_term_axis(work->dim, tape->terms, a);
    for (int b = 0; tape->task == GP_INTEGRATE_SQUARES && b <= a; b++) {
      work->at_points = tape_output(work, (component * terms * (terms + 1) + a * (a + 1)) / 2 + b);
      add_squares(work, axis, gp_term_axis(work->dim, tape->terms, b), sums);
    }
    if (tape->task == GP_INTEGRATE_FLUXES) {
      contract_basis(work->dim, work->args->rule, axis, 1, tape_output(work, component * terms + a),
                     work->gradient, work->spare, work->size);
      EACH(node, work->node_count) {
        sums[node] += work->gradient[node];
      }
      SYNC();
    }
  }
}

GP_DEVICE static void use_tape_outputs(batch_work *work) {
  const gp_point_args *args = work->args;
  SYNC();
  for (int component = 0; gp_task_scatters(args) && component < args->table.components;
       component++) {
    integrate_outputs(work, component, work->slots + component * work->node_count);
  }
  switch (args->tape.task) {
  case GP_STORE_AT_POINTS:
    pad_output(work);
    break;
  case GP_STORE_FACTORS:
    store_tape_factors(work);
    break;
  case GP_INTEGRATE_FLUXES:
    scatter(&args->table, &args->access, work->batch, work->slots, 0, (real *)args->out);
    break;
  case GP_INTEGRATE_SQUARES:
    scatter_diagonal(work);
    break;
  }
  SYNC();
}
