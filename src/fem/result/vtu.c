#include "fem/result/vtu.h"

#include "base/alloc.h"
#include "fem/result/vtu_cells.h"
#include "fem/result/vtu_solid.h"
#include "io/output_file.h"
#include "io/vtk_xml.h"

#include <stdlib.h>
#include <string.h>

enum { GRID_ARRAYS = 5 }; // Points, connectivity, offsets, types and tags.
enum { MAX_ARRAYS = 2 * GRID_ARRAYS + 1 + 6 * GP_MAX_VTU_FIELDS };

typedef struct grid {
  const gp_space *space;
  bool high_order;
  int dim;
  int stride;         // The most nodes that a cell has.
  gp_vtu_form *forms; // By kind.
  int64_t cell_count, point_count, piece_count, connection_count;
  int32_t *cells;  // Those that are written: all but ghosts.
  int64_t *points; // Of each cell's nodes. One that hangs or jumps is a point of its own.
  gp_host_field fields[GP_MAX_VTU_FIELDS];
  bool *jumps;                     // Whether each node is between materials.
  gp_vtk_array arrays[MAX_ARRAYS]; // They own their names and data.
  int array_count;
  int first_at_points, first_for_loading;
} grid;

static gp_status add_named_array(grid *g, const char *prefix, gp_vtk_array array, void **data) {
  char *name;
  const size_t size = strlen(prefix) + strlen(array.name) + 1;
  GP_TRY(GP_ALLOC(name, size));
  snprintf(name, size, "%s%s", prefix, array.name);
  *data = gp_alloc((size_t)(array.tuples * array.components), gp_dtype_size(array.dtype));
  array.name = name;
  array.data = *data;
  g->arrays[g->array_count++] = array;
  return *data != NULL ? GP_OK : GP_ERROR_MEMORY;
}

static gp_status add_array(grid *g, gp_vtk_array array, void **data) {
  return add_named_array(g, "", array, data);
}

// Of a cell, by its place among those that are written.
static const gp_vtu_form *form_of(const grid *g, int64_t cell) {
  return &g->forms[gp_kind_of(g->space->mesh->topology, g->cells[cell])];
}

static int node_count_of(const grid *g, int64_t cell) {
  return form_of(g, cell)->values.to->count;
}

static gp_status list_cells(grid *g) {
  GP_TRY(GP_ALLOC(g->cells, g->space->mesh->cell_count));
  for (int32_t cell = 0; cell < g->space->mesh->cell_count; cell++) {
    if (gp_space_owns(g->space, cell)) {
      g->cells[g->cell_count] = cell;
      const gp_vtu_pieces *pieces = &form_of(g, g->cell_count++)->pieces;
      g->piece_count += pieces->count;
      g->connection_count += pieces->ends[pieces->count - 1];
    }
  }
  return GP_OK;
}

static gp_status drop_unused_points(grid *g) {
  int64_t *numbers; // The new ones, plus 1.
  GP_TRY(GP_ALLOC(numbers, g->point_count));
  g->point_count = 0;
  for (int64_t cell = 0; cell < g->cell_count; cell++) {
    for (int local = 0; local < node_count_of(g, cell); local++) {
      int64_t *point = &g->points[cell * g->stride + local], *number = &numbers[*point];
      *number = *number != 0 ? *number : ++g->point_count;
      *point = *number - 1;
    }
  }
  free(numbers);
  return GP_OK;
}

static gp_status find_jumps(grid *g, const int32_t *materials) {
  int32_t *seen;
  GP_TRY(GP_ALLOC(seen, g->space->node_count));
  for (int64_t cell = 0; cell < g->cell_count; cell++) {
    const int32_t material = materials[g->cells[cell]];
    int32_t nodes[GP_MAX_CELL_NODES];
    gp_space_cell_nodes(g->space, g->cells[cell], nodes);
    for (int local = 0, count = node_count_of(g, cell); local < count; local++) {
      g->jumps[nodes[local]] |= seen[nodes[local]] != 0 && seen[nodes[local]] != material;
      seen[nodes[local]] = material;
    }
  }
  free(seen);
  return GP_OK;
}

static gp_status number_points(grid *g) {
  const gp_space *space = g->space;
  GP_TRY(GP_ALLOC(g->points, g->cell_count * g->stride));
  g->point_count = space->node_count;
  bool has_unused = g->cell_count < space->mesh->cell_count;
  for (int64_t cell = 0; cell < g->cell_count; cell++) {
    int32_t nodes[GP_MAX_CELL_NODES];
    gp_space_cell_nodes(space, g->cells[cell], nodes);
    for (int local = 0, count = node_count_of(g, cell); local < count; local++) {
      has_unused |= g->jumps[nodes[local]];
      g->points[cell * g->stride + local] =
          gp_space_node_hangs(space, g->cells[cell], local) || g->jumps[nodes[local]]
              ? g->point_count++
              : nodes[local];
    }
  }
  return has_unused ? drop_unused_points(g) : GP_OK;
}

static gp_status add_coordinates(grid *g) {
  const gp_mesh *mesh = g->space->mesh;
  void *data;
  GP_TRY(add_array(g, (gp_vtk_array){"Points", GP_F64, 3, g->point_count, NULL}, &data));
  for (int64_t cell = 0; cell < g->cell_count; cell++) {
    double points[3 * GP_MAX_CELL_NODES];
    gp_mesh_cell_points(mesh, g->cells[cell], points);
    gp_resample(&form_of(g, cell)->geometry, g->dim, points);
    for (int local = 0, count = node_count_of(g, cell); local < count; local++) {
      memcpy((double *)data + 3 * g->points[cell * g->stride + local], points + local * g->dim,
             (size_t)g->dim * sizeof(double));
    }
  }
  return GP_OK;
}

static gp_status add_cells(grid *g) {
  const int64_t count = g->piece_count;
  void *data[4];
  GP_TRY(
      add_array(g, (gp_vtk_array){"connectivity", GP_I64, 1, g->connection_count, NULL}, &data[0]));
  GP_TRY(add_array(g, (gp_vtk_array){"offsets", GP_I64, 1, count, NULL}, &data[1]));
  GP_TRY(add_array(g, (gp_vtk_array){"types", GP_U8, 1, count, NULL}, &data[2]));
  GP_TRY(add_array(g, (gp_vtk_array){"tag", GP_I32, 1, count, NULL}, &data[3]));
  int64_t *connectivity = data[0];
  int64_t *offsets = data[1];
  uint8_t *types = data[2];
  int32_t *tags = data[3];
  for (int64_t cell = 0, start = 0; cell < g->cell_count; cell++) {
    const gp_vtu_pieces *pieces = &form_of(g, cell)->pieces;
    for (int i = 0; i < pieces->count; i++) {
      *offsets++ = start + pieces->ends[i];
      *types++ = pieces->types[i];
      *tags++ = gp_mesh_first_tag(g->space->mesh, g->cells[cell]);
    }
    for (int i = 0; i < pieces->ends[pieces->count - 1]; i++) {
      connectivity[start++] = g->points[cell * g->stride + pieces->nodes[i]];
    }
  }
  return GP_OK;
}

// With `is_gathered`, each point gets the value of a node, even if that is somewhere else.
static void spread_to_points(const grid *g, const gp_host_field *field, bool is_gathered,
                             int components, double *out) {
  for (int64_t cell = 0; cell < g->cell_count; cell++) {
    int32_t nodes[GP_MAX_CELL_NODES];
    const int count = gp_space_cell_nodes(g->space, g->cells[cell], nodes);
    for (int column = 0; column < field->width; column++) {
      double values[GP_MAX_CELL_NODES];
      gp_gather_column(field, g->cells[cell], count, nodes, column, values);
      if (!is_gathered) {
        gp_space_resolve(g->space, g->cells[cell], false, 1, values);
        gp_resample(&form_of(g, cell)->values, 1, values);
      }
      for (int local = 0; local < count; local++) {
        out[g->points[cell * g->stride + local] * components + column] = values[local];
      }
    }
  }
}

// Gives each of the file's cells a copy of its cell's row.
static void spread_to_pieces(const grid *g, const void *rows, size_t row_size, size_t stride,
                             char *out) {
  for (int64_t cell = 0; cell < g->cell_count; cell++) {
    for (int i = 0; i < form_of(g, cell)->pieces.count; i++, out += stride) {
      memcpy(out, (const char *)rows + (size_t)g->cells[cell] * row_size, row_size);
    }
  }
}

static gp_status add_field(grid *g, const char *name, const gp_host_field *field) {
  const int components = field->width == 2 ? 3 : field->width; // ParaView's vectors have three.
  const int64_t tuples = !field->is_by_cell ? g->point_count : g->piece_count;
  void *data;
  GP_TRY(add_array(g, (gp_vtk_array){name, GP_F64, components, tuples, NULL}, &data));
  if (field->is_by_cell) {
    spread_to_pieces(g, field->rows, (size_t)field->width * sizeof(double),
                     (size_t)components * sizeof(double), data);
  } else {
    spread_to_points(g, field, false, components, data);
  }
  return GP_OK;
}

static gp_status add_gathered(grid *g, const char *prefix, const char *name,
                              const gp_host_field *field) {
  void *data;
  GP_TRY(add_named_array(g, prefix,
                         (gp_vtk_array){name, GP_F64, field->width, g->point_count, NULL}, &data));
  spread_to_points(g, field, true, field->width, data);
  return GP_OK;
}

static gp_status add_for_loading(grid *g, const gp_field *given, const gp_host_field *field) {
  const gp_shape *shape = &given->values->shape;
  void *data;
  GP_TRY(add_named_array(g, GP_VTU_SHAPE, (gp_vtk_array){given->name, GP_I64, 1, shape->axes, NULL},
                         &data));
  for (int axis = 0; axis < shape->axes; axis++) {
    ((int64_t *)data)[axis] = axis == 0 ? shape->axes : shape->extents[axis];
  }
  // A material may meet a node only through cells that hang on it.
  const bool hides_nodes = field->materials != NULL && g->space->mesh->topology->constraint_masks;
  if (!field->is_by_cell && (hides_nodes || (g->high_order && g->space->order > 2))) {
    GP_TRY(add_gathered(g, GP_VTU_NODAL, given->name, field));
  }
  if (field->materials != NULL) {
    gp_host_field merged = *field;
    merged.materials = NULL;
    GP_TRY(add_gathered(g, GP_VTU_MERGED, given->name, &merged));
    GP_TRY(add_named_array(g, GP_VTU_MATERIALS,
                           (gp_vtk_array){given->name, GP_I32, 1, g->piece_count, NULL}, &data));
    spread_to_pieces(g, field->materials, sizeof(int32_t), sizeof(int32_t), data);
  }
  return GP_OK;
}

static gp_status write_grid(FILE *file, void *data) {
  const grid *g = data;
  const int at_points = g->first_at_points, for_loading = g->first_for_loading;
  int64_t offset = 0;
  gp_vtk_begin(file, "UnstructuredGrid");
  fprintf(file, "<UnstructuredGrid>\n<Piece NumberOfPoints=\"%lld\" NumberOfCells=\"%lld\">\n",
          (long long)g->arrays[0].tuples, (long long)g->arrays[3].tuples);
  gp_vtk_declare(file, "Points", g->arrays, 1, &offset);
  gp_vtk_declare(file, "Cells", g->arrays + 1, 3, &offset);
  gp_vtk_declare(file, "CellData", g->arrays + 4, at_points - 4, &offset);
  gp_vtk_declare(file, "PointData", g->arrays + at_points, for_loading - at_points, &offset);
  fputs("</Piece>\n", file);
  gp_vtk_declare(file, "FieldData", g->arrays + for_loading, g->array_count - for_loading, &offset);
  fputs("</UnstructuredGrid>\n", file);
  gp_vtk_end(file, g->arrays, g->array_count);
  return GP_OK;
}

static gp_status add_fields(grid *g, const gp_field *fields, int count) {
  for (int at_nodes = 0; at_nodes < 2; at_nodes++) {
    g->first_at_points = g->array_count;
    for (int i = 0; i < count; i++) {
      GP_TRY(fields[i].is_by_cell != at_nodes ? add_field(g, fields[i].name, &g->fields[i])
                                              : GP_OK);
    }
  }
  g->first_for_loading = g->array_count;
  void *data;
  GP_TRY(add_array(g, (gp_vtk_array){GP_VTU_ORDER, GP_I32, 1, 2, NULL}, &data));
  memcpy(data, (int32_t[]){g->space->order, g->high_order}, 2 * sizeof(int32_t));
  for (int i = 0; i < count; i++) {
    GP_TRY(add_for_loading(g, &fields[i], &g->fields[i]));
  }
  return GP_OK;
}

// The arrays that a viewer shows move to the end, and those of the solid take their places.
static gp_status show_solid(grid *g) {
  gp_vtk_array *moved = g->arrays + g->array_count;
  for (int i = 0; i < g->first_for_loading; i++) {
    gp_vtk_array empty = g->arrays[i];
    empty.tuples = 0;
    void *data;
    GP_TRY(add_named_array(g, i < 4 ? GP_VTU_GRID : GP_VTU_GRID_FIELD, empty, &data));
    free(data);
    moved[i].data = g->arrays[i].data;
    moved[i].tuples = g->arrays[i].tuples;
    g->arrays[i].data = NULL;
  }
  const gp_vtu_background background = {.space = g->space,
                                        .form = form_of(g, 0),
                                        .cell_count = g->cell_count,
                                        .cells = g->cells,
                                        .points = g->points,
                                        .arrays = moved,
                                        .first_at_points = g->first_at_points,
                                        .array_count = g->first_for_loading};
  return gp_show_solid(&background, g->arrays);
}

static gp_status fill(gp_context *context, grid *g, const gp_field *fields, int field_count) {
  for (int i = 0; i < field_count; i++) {
    GP_TRY(gp_stage_field(context, g->space, &fields[i], GP_MAX_VTU_WIDTH, &g->fields[i]));
  }
  GP_TRY(gp_make_vtu_forms(g->space, g->high_order, &g->forms));
  GP_TRY(list_cells(g));
  GP_TRY(GP_ALLOC(g->jumps, g->space->node_count));
  for (int i = 0; i < field_count; i++) {
    GP_TRY(g->fields[i].materials != NULL ? find_jumps(g, g->fields[i].materials) : GP_OK);
  }
  GP_TRY(number_points(g));
  GP_TRY(add_coordinates(g));
  GP_TRY(add_cells(g));
  GP_TRY(add_fields(g, fields, field_count));
  return g->space->mesh->cuts != NULL ? show_solid(g) : GP_OK;
}

gp_status gp_save_vtu(gp_context *context, const gp_space *space, const gp_field *fields,
                      int field_count, bool high_order, const char *path) {
  grid g = {.space = space,
            .high_order = high_order,
            .dim = space->mesh->dim,
            .stride = gp_space_nodes_per_cell(space)};
  gp_status status = fill(context, &g, fields, field_count);
  if (status == GP_OK) {
    status = gp_write_file(path, write_grid, &g);
  }
  for (int i = 0; i < g.array_count; i++) {
    free((void *)g.arrays[i].name);
    free((void *)g.arrays[i].data);
  }
  for (int i = 0; i < field_count; i++) {
    gp_release_field(&g.fields[i]);
  }
  gp_free_vtu_forms(g.forms);
  free(g.jumps);
  free(g.cells);
  free(g.points);
  return status;
}
