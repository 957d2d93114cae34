// Diffusion in trilinear cells, whose geometry is computed again from their corners.
//
// The flux is a stored scale times the adjugate of the metric, the matrix of the dot products of
// the Jacobian's columns. Column x is constant along x and linear along y and z, and so on, so
// each product is either constant along one axis and kept in a table, or linear along one.

typedef struct triple {
  value x, y, z;
} triple;

// start + t * slope
typedef struct ramp {
  triple start, slope;
} ramp;

// Column z, which is the same in every plane.
typedef struct cell_tables {
  ramp along_y[GP_MAX_APPLY_POINTS]; // By x.
  ramp along_x[GP_MAX_APPLY_POINTS]; // By y.
  value zz[GP_MAX_APPLY_POINTS * GP_MAX_APPLY_POINTS];
} cell_tables;

// A plane's products at one x. The second is linear along y.
typedef struct plane_entry {
  value yy, yz_start, yz_slope;
} plane_entry;

// Coefficient m of the map, in the numbering of write_trilinear.
SPECIALIZED triple coefficient(const value *map, int m) {
  return (triple){map[3 * m - 3], map[3 * m - 2], map[3 * m - 1]};
}

SPECIALIZED triple along(triple start, value t, triple slope) {
  return (triple){start.x + t * slope.x, start.y + t * slope.y, start.z + t * slope.z};
}

SPECIALIZED value dot(triple a, triple b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

static void tabulate_cell(const slab *slab, cell_tables *restrict tables) {
  const int q = slab->axis_points;
  const value *map = slab->factors;
  for (int j = 0; j < q; j++) {
    const value t = slab->places[j];
    const ramp row = {along(coefficient(map, 4), t, coefficient(map, 6)),
                      along(coefficient(map, 5), t, coefficient(map, 7))};
    tables->along_x[j] = row;
    tables->along_y[j] = (ramp){along(coefficient(map, 4), t, coefficient(map, 5)),
                                along(coefficient(map, 6), t, coefficient(map, 7))};
    const value constant = dot(row.start, row.start);
    const value linear = 2 * dot(row.start, row.slope);
    const value quadratic = dot(row.slope, row.slope);
    for (int i = 0; i < q; i++) {
      tables->zz[j * q + i] = constant + slab->places[i] * (linear + slab->places[i] * quadratic);
    }
  }
}

SPECIALIZED void diffuse_trilinear_plane(const slab *slab, int component, int plane) {
  const int q = slab->axis_points;
  const cell_tables *tables = slab->tables;
  const value *map = slab->factors;
  const value *places = slab->places;
  const int stride = slab->point_stride;
  const value *scale = slab->point_factors + plane * q * q * stride;
  const value *squares = tables->zz;
  value *restrict dx = slab->derivatives[component][0] + plane * q * q;
  value *restrict dy = slab->derivatives[component][1] + plane * q * q;
  value *restrict dz = slab->derivatives[component][2] + plane * q * q;

  const value height = places[slab->first_plane + plane];
  const triple twist = along(coefficient(map, 3), height, coefficient(map, 7));
  const triple x_start = along(coefficient(map, 1), height, coefficient(map, 5));
  const triple y_start = along(coefficient(map, 2), height, coefficient(map, 6));
  plane_entry entries[GP_MAX_APPLY_POINTS];
  for (int i = 0; i < q; i++) {
    const triple y_column = along(y_start, places[i], twist);
    entries[i] = (plane_entry){dot(y_column, y_column), dot(y_column, tables->along_y[i].start),
                               dot(y_column, tables->along_y[i].slope)};
  }
  for (int j = 0; j < q; j++, dx += q, dy += q, dz += q, squares += q) {
    const value row = places[j];
    const triple x_column = along(x_start, row, twist);
    const value xx = dot(x_column, x_column);
    const value xy_start = dot(x_column, y_start);
    const value xy_slope = dot(x_column, twist);
    const value xz_start = dot(x_column, tables->along_x[j].start);
    const value xz_slope = dot(x_column, tables->along_x[j].slope);
    for (int i = 0; i < q; i++, scale += stride) {
      const value yy = entries[i].yy;
      const value zz = squares[i];
      const value xy = xy_start + places[i] * xy_slope;
      const value xz = xz_start + places[i] * xz_slope;
      const value yz = entries[i].yz_start + row * entries[i].yz_slope;
      const value x = *scale * dx[i];
      const value y = *scale * dy[i];
      const value z = *scale * dz[i];
      const value across_z = xz * yz - xy * zz;
      const value across_y = xy * yz - xz * yy;
      const value across_x = xy * xz - yz * xx;
      dx[i] = (yy * zz - yz * yz) * x + across_z * y + across_y * z;
      dy[i] = across_z * x + (xx * zz - xz * xz) * y + across_x * z;
      dz[i] = across_y * x + across_x * y + (xx * yy - xy * xy) * z;
    }
  }
}

static void diffuse_trilinear(const slab *slab, int components) {
  if (slab->first_plane == 0) {
    tabulate_cell(slab, slab->tables);
  }
  for (int component = 0; component < components; component++) {
    for (int plane = 0; plane < slab->planes; plane++) {
      diffuse_trilinear_plane(slab, component, plane);
    }
  }
}
