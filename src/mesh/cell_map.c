#include "mesh/cell_map.h"

#include "base/alloc.h"
#include "base/integer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

gp_axis_map gp_interpolation_map(int rows, int columns, const double *points) {
  double from[GP_MAX_MAP_COLUMNS];
  for (int column = 0; column < columns; column++) {
    from[column] = points != NULL ? points[column] : (double)column / (columns - 1);
  }
  gp_axis_map map = {.rows = rows, .columns = columns};
  for (int row = 0; row < rows; row++) {
    const double t = (double)row / (rows - 1);
    for (int column = 0; column < columns; column++) {
      double weight = 1;
      for (int other = 0; other < columns; other++) {
        weight *= other == column ? 1 : (t - from[other]) / (from[column] - from[other]);
      }
      map.weights[row][column] = weight;
    }
  }
  return map;
}

void gp_map_axis(const gp_axis_map *map, int64_t inner, int64_t outer, const double *in,
                 double *out) {
  for (int64_t block = 0; block < outer; block++, in += map->columns * inner) {
    for (int row = 0; row < map->rows; row++) {
      for (int64_t i = 0; i < inner; i++) {
        double sum = 0;
        for (int column = 0; column < map->columns; column++) {
          sum += map->weights[row][column] * in[column * inner + i];
        }
        *out++ = sum;
      }
    }
  }
}

static void map_grid(int dim, int width, const gp_axis_map *map, double *points, double *scratch) {
  for (int axis = 0; axis < dim; axis++) {
    const int64_t inner = width * gp_power(map->rows, axis);
    const int64_t outer = gp_power(map->columns, dim - 1 - axis);
    gp_map_axis(map, inner, outer, points, scratch);
    memcpy(points, scratch, (size_t)(inner * map->rows * outer) * sizeof(double));
  }
}

void gp_map_points(int dim, const gp_axis_map *map, double *points, double *scratch) {
  map_grid(dim, dim, map, points, scratch);
}

gp_status gp_make_resampling(const gp_basis *from, const gp_basis *to, gp_resampling *resampling) {
  *resampling = (gp_resampling){from, to, {to->axis.count, from->axis.count, {{0}}}, NULL};
  if (gp_is_tensor(from->lattice->kind)) {
    for (int row = 0; row < to->axis.count; row++) {
      gp_lagrange(&from->axis, to->axis.at[row], resampling->along_axis.weights[row], NULL);
    }
    return GP_OK;
  }
  GP_TRY(GP_ALLOC(resampling->weights, to->count * from->count));
  for (int node = 0; node < to->count; node++) {
    gp_basis_weights(from, to->nodes[node], resampling->weights + node * from->count);
  }
  return GP_OK;
}

void gp_resample(const gp_resampling *resampling, int width, double *values) {
  const gp_basis *from = resampling->from, *to = resampling->to;
  double scratch[3 * GP_MAX_CELL_NODES];
  if (from->lattice == to->lattice && from->is_equally_spaced == to->is_equally_spaced) {
    return;
  }
  if (resampling->weights == NULL) {
    map_grid(gp_reference_cells[from->lattice->kind].dim, width, &resampling->along_axis, values,
             scratch);
    return;
  }
  memcpy(scratch, values, (size_t)(from->count * width) * sizeof *values);
  for (int node = 0; node < to->count; node++) {
    gp_mix_points(width, from->count, resampling->weights + node * from->count, scratch,
                  values + node * width);
  }
}

int gp_mesh_cell_points(const gp_mesh *mesh, int64_t cell, double *points) {
  const int count = gp_mesh_lattice(mesh, cell)->count;
  const int32_t *nodes = mesh->cell_nodes + cell * mesh->node_stride;
  for (int i = 0; i < count && mesh->dim == 2; i++) {
    memcpy(points + 2 * i, mesh->nodes + (int64_t)2 * nodes[i], 2 * sizeof *points);
  }
  for (int i = 0; i < count && mesh->dim == 3; i++) {
    memcpy(points + 3 * i, mesh->nodes + (int64_t)3 * nodes[i], 3 * sizeof *points);
  }
  return count;
}

int gp_mesh_cell_offsets(const gp_mesh *mesh, int64_t cell, double *offsets) {
  const int count = gp_mesh_cell_points(mesh, cell, offsets);
  for (int node = count - 1; node >= 0; node--) {
    for (int axis = 0; axis < mesh->dim; axis++) {
      offsets[node * mesh->dim + axis] -= offsets[axis];
    }
  }
  return count;
}

void gp_mesh_set_cell_points(gp_mesh *mesh, int64_t cell, const double *points) {
  const int count = gp_mesh_lattice(mesh, cell)->count;
  for (int i = 0; i < count; i++) {
    double *node =
        mesh->nodes + (int64_t)mesh->cell_nodes[cell * mesh->node_stride + i] * mesh->dim;
    for (int axis = 0; axis < mesh->dim; axis++) {
      node[axis] = *points++;
    }
  }
}

void gp_mesh_map_point(const gp_mesh *mesh, int64_t cell, const double *reference, double *point) {
  double weights[GP_MAX_CELL_NODES];
  double points[3 * GP_MAX_CELL_NODES];
  gp_basis_weights(gp_mesh_basis(mesh, cell), reference, weights);
  gp_mix_points(mesh->dim, gp_mesh_cell_points(mesh, cell, points), weights, points, point);
}

void gp_mesh_centre(const gp_mesh *mesh, int64_t cell, int side, double *centre) {
  const gp_cell_kind kind = gp_kind_of(mesh->topology, cell);
  double on_side[3];
  if (side >= 0) {
    gp_side_point(kind, side, gp_reference_cells[gp_side_of(kind, side)->kind].centre, on_side);
  }
  gp_mesh_map_point(mesh, cell, side >= 0 ? on_side : gp_reference_cells[kind].centre, centre);
}

// One coordinate of a hexahedron of order 1, whose corners' are 3 apart.
static gp_jet trilinear_jet(const double *corners, const double *at) {
  double value[4], along_x[4];
  for (int line = 0; line < 4; line++) {
    along_x[line] = corners[6 * line + 3] - corners[6 * line];
    value[line] = corners[6 * line] + at[0] * along_x[line];
  }
  gp_jet planes[2];
  for (int k = 0; k < 2; k++) {
    const double along_y = value[2 * k + 1] - value[2 * k];
    planes[k] = (gp_jet){value[2 * k] + at[1] * along_y,
                         {along_x[2 * k] + at[1] * (along_x[2 * k + 1] - along_x[2 * k]), along_y}};
  }
  const double *low = planes[0].gradient, *high = planes[1].gradient;
  const double along_z = planes[1].value - planes[0].value;
  return (gp_jet){
      planes[0].value + at[2] * along_z,
      {low[0] + at[2] * (high[0] - low[0]), low[1] + at[2] * (high[1] - low[1]), along_z}};
}

static void find_jets(const gp_basis *basis, const double *offsets, const double *reference,
                      gp_jet *rows) {
  if (basis->lattice->kind == GP_HEXAHEDRON && basis->count == 8) {
    for (int j = 0; j < 3; j++) {
      rows[j] = trilinear_jet(offsets + j, reference);
    }
    return;
  }
  const int dim = gp_reference_cells[basis->lattice->kind].dim;
  gp_jet functions[GP_MAX_CELL_NODES];
  gp_basis_evaluate(basis, reference, functions);
  for (int j = 0; j < dim; j++) {
    gp_jet sum = {0};
    for (int node = 1; node < basis->count; node++) {
      const double x = offsets[node * dim + j];
      const gp_jet *f = &functions[node];
      sum = (gp_jet){sum.value + x * f->value,
                     {sum.gradient[0] + x * f->gradient[0], sum.gradient[1] + x * f->gradient[1],
                      sum.gradient[2] + x * f->gradient[2]}};
    }
    rows[j] = sum;
  }
}

void gp_linearise(const gp_basis *basis, const double *offsets, const double *reference,
                  gp_linearisation *map) {
  gp_jet rows[3] = {[2] = {0, {0, 0, 1}}};
  find_jets(basis, offsets, reference, rows);
  for (int j = 0; j < 3; j++) {
    const double *a = rows[(j + 1) % 3].gradient, *b = rows[(j + 2) % 3].gradient;
    const double *own = rows[j].gradient;
    const double normal[3] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                              a[0] * b[1] - a[1] * b[0]};
    const double determinant = normal[0] * own[0] + normal[1] * own[1] + normal[2] * own[2];
    map->image[j] = rows[j].value;
    for (int axis = 0; axis < 3; axis++) {
      map->slopes[j][axis] = own[axis];
      map->inverse[axis][j] = normal[axis] / determinant;
    }
  }
}

double gp_blur(int dim, const double *point, const gp_linearisation *map) {
  double magnitude = 0, stretch = 0;
  for (int axis = 0; axis < dim; axis++) {
    magnitude += fabs(point[axis]);
    for (int j = 0; j < dim; j++) {
      stretch += fabs(map->inverse[axis][j]);
    }
  }
  return fmin(8 * DBL_EPSILON * magnitude * stretch, 0.01);
}

void gp_point_bounds(int dim, int64_t count, const double *points, double *min, double *max) {
  for (int axis = 0; axis < dim; axis++) {
    min[axis] = INFINITY;
    max[axis] = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
      min[axis] = fmin(min[axis], points[i * dim + axis]);
      max[axis] = fmax(max[axis], points[i * dim + axis]);
    }
  }
}

gp_point_text gp_point_describe(int dim, const double *point) {
  gp_point_text described;
  if (dim == 2) {
    snprintf(described.text, sizeof described.text, "(%g, %g)", point[0], point[1]);
  } else {
    snprintf(described.text, sizeof described.text, "(%g, %g, %g)", point[0], point[1], point[2]);
  }
  return described;
}
