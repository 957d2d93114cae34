#include "fem/mesh/cell_map.h"

#include "runtime/integer.h"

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

static void map_axis(const gp_axis_map *map, int64_t inner, int64_t outer, const double *in,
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

void gp_map_points(int dim, const gp_axis_map *map, double *points, double *scratch) {
  for (int axis = 0; axis < dim; axis++) {
    const int64_t inner = dim * gp_power(map->rows, axis);
    const int64_t outer = gp_power(map->columns, dim - 1 - axis);
    map_axis(map, inner, outer, points, scratch);
    memcpy(points, scratch, (size_t)(inner * map->rows * outer) * sizeof(double));
  }
}

void gp_mesh_cell_points(const gp_mesh *mesh, int64_t cell, double *points) {
  const int count = gp_mesh_nodes_per_cell(mesh);
  for (int i = 0; i < count; i++) {
    const double *node = mesh->nodes + (int64_t)mesh->cell_nodes[cell * count + i] * mesh->dim;
    for (int axis = 0; axis < mesh->dim; axis++) {
      *points++ = node[axis];
    }
  }
}

void gp_mesh_centre(const gp_mesh *mesh, int64_t cell, int side, double *centre) {
  double points[3 * GP_MAX_CELL_NODES];
  double scratch[3 * GP_MAX_CELL_NODES];
  const gp_axis_map map = gp_interpolation_map(3, mesh->geometry_order + 1, NULL);
  gp_mesh_cell_points(mesh, cell, points);
  gp_map_points(mesh->dim, &map, points, scratch);
  const int64_t entity = side < 0 ? gp_power(3, mesh->dim) / 2 : gp_side_entity(mesh->dim, side);
  memcpy(centre, points + entity * mesh->dim, (size_t)mesh->dim * sizeof(double));
}
