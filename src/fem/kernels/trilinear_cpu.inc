// Diffusion in trilinear cells, whose geometry is computed again from their corners.
// Needs sweeps_cpu.inc. Defines trilinear_batch and diffuse_trilinear.
//
// The flux is a stored scale times the adjugate of the metric, the matrix of the dot products of
// the Jacobian's columns. Column x is constant along x, so each line along x takes one step of the
// metric's Cholesky factorisation for all its points, which leaves them a 2 x 2 adjugate. The
// stored scale includes the square of column x, whose inverse length is stored too. The sweeps
// along x multiply by that on the way here and back, since their multipliers have time to spare.

typedef struct triple {
  value x, y, z;
} triple;

// In a plane of the unit cube with the axes s and t, the columns for those axes are
// first + t * twist and second + s * twist.
typedef struct plane_columns {
  triple first, second, twist;
} plane_columns;

// What gives their product anywhere in the plane.
typedef struct plane_products {
  value first_second, first_twist, second_twist, twist_twist;
} plane_products;

// What gives the square of one of them: its squares at both ends, and that of the twist.
typedef struct squares {
  value low, high, change;
} squares;

// start + s * slope
typedef struct ramp {
  value start, slope;
} ramp;

// What every plane of a cell needs.
typedef struct cell_tables {
  plane_products xz[GP_MAX_APPLY_POINTS]; // By y.
  plane_products yz[GP_MAX_APPLY_POINTS]; // By x, as is the next.
  squares yy[GP_MAX_APPLY_POINTS];
  value zz[GP_MAX_APPLY_POINTS * GP_MAX_APPLY_POINTS];
} cell_tables;

// A plane's products at one x. The second is linear along y.
typedef struct y_products {
  value yy;
  ramp yz;
} y_products;

// A line's column of the Cholesky factor: the products xy and xz over the length of column x.
typedef struct line_factor {
  ramp y, z;
} line_factor;

enum { X = 1, Y = 2, Z = 4 }; // The bits of a coefficient's number, as in write_trilinear.

// Coefficient m of the map, in the plane where the axis `across` is at `place`.
SPECIALIZED triple in_plane(const value *map, int m, int across, value place) {
  const value *start = map + 3 * (m - 1);
  const value *slope = start + 3 * across;
  return (triple){start[0] + place * slope[0], start[1] + place * slope[1],
                  start[2] + place * slope[2]};
}

SPECIALIZED value dot(triple a, triple b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

SPECIALIZED plane_columns columns_in_plane(const value *map, int s, int t, value place) {
  const int across = X + Y + Z - s - t;
  return (plane_columns){in_plane(map, s, across, place), in_plane(map, t, across, place),
                         in_plane(map, s + t, across, place)};
}

SPECIALIZED plane_products find_products(plane_columns in) {
  return (plane_products){dot(in.first, in.second), dot(in.first, in.twist),
                          dot(in.second, in.twist), dot(in.twist, in.twist)};
}

SPECIALIZED ramp product_along_line(const plane_products *plane, value t, value factor) {
  return (ramp){factor * (plane->first_second + t * plane->second_twist),
                factor * (plane->first_twist + t * plane->twist_twist)};
}

SPECIALIZED squares find_squares(triple low, triple change) {
  const triple high = {low.x + change.x, low.y + change.y, low.z + change.z};
  return (squares){dot(low, low), dot(high, high), dot(change, change)};
}

// Horner's rule would lose the narrow end of a tapered cell to cancellation.
SPECIALIZED value square_at(const squares *known, value t) {
  return (1 - t) * (known->low - t * known->change) + t * known->high;
}

SPECIALIZED void tabulate_cell(int q, const value *constants, const value *factors,
                               cell_tables *restrict tables) {
  ROLLED
  for (int j = 0; j < q; j++) {
    const value *places = load_here(constants) + GP_POINT_PLACES, *map = load_here(factors);
    const plane_columns xz = columns_in_plane(map, X, Z, places[j]);
    const squares zz = find_squares(xz.second, xz.twist);
    tables->xz[j] = find_products(xz);
    UNROLLED
    for (int i = 0; i < q; i++) {
      tables->zz[j * q + i] = square_at(&zz, places[i]);
    }
    const plane_columns yz = columns_in_plane(load_here(map), Y, Z, places[j]);
    tables->yz[j] = find_products(yz);
    tables->yy[j] = find_squares(yz.first, yz.twist);
  }
}

typedef struct plane_tables {
  line_factor lines[GP_MAX_APPLY_POINTS]; // By y.
  y_products by_x[GP_MAX_APPLY_POINTS];
} plane_tables;

// Of column x, for each line of a plane.
SPECIALIZED line_scales inverse_lengths(int q, const value *factors, int plane) {
  return (line_scales){true, factors + GP_TRILINEAR_COEFFICIENTS + plane * q};
}

SPECIALIZED void tabulate_plane(int q, const value *places, const value *factors,
                                const cell_tables *cell, int plane, plane_tables *restrict tables) {
  const value height = places[plane];
  const plane_products xy = find_products(columns_in_plane(load_here(factors), X, Y, height));
  ROLLED
  for (int i = 0; i < q; i++) {
    const value inverse = inverse_lengths(q, factors, plane).by_line[i];
    tables->lines[i] = (line_factor){product_along_line(&xy, places[i], inverse),
                                     product_along_line(&cell->xz[i], height, inverse)};
    tables->by_x[i] = (y_products){square_at(&cell->yy[i], height),
                                   product_along_line(&cell->yz[i], height, splat(1))};
  }
}

// Meanwhile it asks for as many factors as it has points, from `wanted` on.
SPECIALIZED void diffuse_plane(int q, const value *all_places, const value *zz,
                               const plane_tables *tables, const value *scales, const value *wanted,
                               value *restrict dx, value *restrict dy, value *restrict dz) {
  ROLLED
  for (int row = 0; row < q; row++) {
    request_values(wanted + row * q, q);
    const value *places = load_here(all_places);
    const y_products *by_x = (const y_products *)load_here(&tables->by_x->yy);
    const line_factor line = tables->lines[row];
    const value row_place = places[row];
    UNROLLED
    for (int i = 0; i < q; i++) {
      const int at = row * q + i;
      const value a = line.y.start + places[i] * line.y.slope;
      const value b = line.z.start + places[i] * line.z.slope;
      const value rest_yy = by_x[i].yy - a * a;
      const value rest_zz = zz[at] - b * b;
      const value rest_yz = by_x[i].yz.start + row_place * by_x[i].yz.slope - a * b;
      const value y = scales[at] * (dy[at] - a * dx[at]);
      const value z = scales[at] * (dz[at] - b * dx[at]);
      const value flux_y = rest_zz * y - rest_yz * z;
      const value flux_z = rest_yy * z - rest_yz * y;
      const value determinant = rest_yy * rest_zz - rest_yz * rest_yz;
      dx[at] = determinant * (scales[at] * dx[at]) - a * flux_y - b * flux_z;
      dy[at] = flux_y;
      dz[at] = flux_z;
    }
  }
}

// The values and dz have one component after another. A mass's factors follow the scales.
typedef struct trilinear_batch {
  const value *factors;
  int components;
  bool has_mass;
  value *values, *dz;
  value *dx, *dy; // For a plane.
} trilinear_batch;

// The steps within each plane: from the values and their derivatives along z to their shares of the
// integrals.
SPECIALIZED void diffuse_trilinear(cell_size size, sweep_state *state, trilinear_batch batch) {
  const int q = size.q, points = q * q * q;
  const value *places = state->constants + GP_POINT_PLACES;
  const value *scales = batch.factors + GP_TRILINEAR_COEFFICIENTS + q * q;
  const value *next_scales = state->next_factors + (scales - batch.factors);
  request_values(state->next_factors, GP_TRILINEAR_COEFFICIENTS);
  cell_tables cell;
  tabulate_cell(q, state->constants, batch.factors, &cell);
  ROLLED
  for (int plane = 0; plane < q; plane++) {
    const int first = plane * q * q;
    const line_scales inverses = inverse_lengths(q, batch.factors, plane);
    plane_tables tables;
    request_values(inverse_lengths(q, state->next_factors, plane).by_line, q);
    tabulate_plane(q, places, batch.factors, &cell, plane, &tables);
    for (int start = first; start < batch.components * points; start += points) {
      value *dx = batch.dx, *dy = batch.dy;
      request_share(&state->wanted, lines_in_turn(size));
      differentiate_plane(size, state, inverses, batch.values + start, dx, dy);
      diffuse_plane(q, places, cell.zz, &tables, scales + first, next_scales + first, dx, dy,
                    batch.dz + start);
      if (batch.has_mass) {
        request_values(next_scales + points + first, q * q);
        weigh(scales + points + first, 1, NULL, q * q, batch.values + start);
      }
      request_share(&state->wanted, lines_in_turn(size));
      integrate_plane(size, state, inverses, dx, dy, batch.values + start, batch.has_mass);
    }
  }
}
