#include "fem/result/surface.h"

#include "base/list.h"
#include "mesh/cell_map.h"
#include "mesh/cut/cuts.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_FACE_NODES = (GP_MAX_ORDER + 1) * (GP_MAX_ORDER + 1), POINT_GRAIN = 4096 };

static double width_of(const gp_mesh *mesh, gp_surface_face face) {
  static const uint8_t all[4] = {0, 1, 2, 3};
  const gp_cell_kind kind = gp_kind_of(mesh->topology, face.cell);
  const gp_reference_entity *side = mesh->dim == 3 ? gp_side_of(kind, face.side) : NULL;
  const uint8_t *corners = side != NULL ? side->corners : all;
  const double *points[4];
  double most = 0;
  for (int i = 0; i < gp_reference_cells[side != NULL ? side->kind : kind].corner_count; i++) {
    points[i] = gp_mesh_corner(mesh, face.cell, corners[i]);
    for (int j = 0; j < i; j++) {
      double sum = 0;
      for (int axis = 0; axis < mesh->dim; axis++) {
        sum += (points[i][axis] - points[j][axis]) * (points[i][axis] - points[j][axis]);
      }
      most = sum > most ? sum : most;
    }
  }
  return sqrt(most);
}

static gp_status list_pieces(int32_t cell, gp_surface *surface) {
  const gp_mesh *mesh = surface->space->mesh;
  const gp_cell_cut *cut = &mesh->cuts->cells[cell];
  for (int32_t i = 0; i < cut->pieces.count; i++) {
    if (gp_is_drawn(mesh, cell, &cut->pieces.items[i])) {
      const gp_surface_face face = {cell, .piece = i + 1};
      GP_TRY(GP_APPEND(surface->faces, surface->count, face));
      const double width =
          gp_facet_size(&cut->pieces.items[i]) * gp_box_of_cell(mesh, cell).size[0];
      surface->widest = fmax(surface->widest, width);
    }
  }
  return GP_OK;
}

static gp_status list_faces(const uint8_t *chosen, gp_surface *surface) {
  const gp_mesh *mesh = surface->space->mesh;
  for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
    const bool is_own = gp_space_owns(surface->space, cell);
    GP_TRY(is_own && mesh->cuts != NULL ? list_pieces(cell, surface) : GP_OK);
    unsigned sides = is_own && !gp_is_cut(mesh, cell) ? chosen[cell] : 0;
    for (; sides != 0; sides &= sides - 1) {
      const gp_surface_face face = {cell, __builtin_ctz(sides), 0};
      GP_TRY(GP_APPEND(surface->faces, surface->count, face));
      surface->widest = fmax(surface->widest, width_of(mesh, face));
    }
  }
  return GP_OK;
}

gp_status gp_find_surface(gp_space *space, gp_surface *surface) {
  const gp_choice choice = {.kind = space->mesh->dim == 3 ? GP_BOUNDARY_FACES : GP_ALL_CELLS};
  uint8_t *chosen;
  GP_TRY(gp_choose(space->mesh, &choice, &chosen));
  surface->space = gp_space_retain(space);
  const gp_status status = list_faces(chosen, surface);
  free(chosen);
  if (status != GP_OK) {
    gp_release_surface(surface);
  }
  return status;
}

void gp_release_surface(gp_surface *surface) {
  gp_space_release(surface->space);
  free(surface->faces);
  *surface = (gp_surface){0};
}

static double shown_value(int width, const double *row) {
  return width == 1 ? row[0] : sqrt(row[0] * row[0] + row[1] * row[1] + row[2] * row[2]);
}

static void widen(gp_field_range *range, const gp_host_field *field, int64_t cell, int32_t node) {
  double row[3] = {0};
  for (int column = 0; column < field->width; column++) {
    gp_gather_column(field, cell, 1, &node, column, &row[column]);
  }
  const double value = shown_value(field->width, row);
  if (isfinite(value)) {
    range->low = value < range->low ? value : range->low;
    range->high = value > range->high ? value : range->high;
  } else {
    range->is_finite = false;
  }
}

// Only cells tell which nodes are in a material.
static void find_range(const gp_space *space, const gp_host_field *field, gp_field_range *range) {
  if (!field->is_by_cell && field->materials == NULL) {
    for (int32_t node = 0; node < space->node_count; node++) {
      if (space->is_owned == NULL || space->is_owned[node]) {
        widen(range, field, 0, node);
      }
    }
    return;
  }
  for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
    int32_t nodes[GP_MAX_CELL_NODES];
    const int count = gp_space_owns(space, cell) ? gp_space_cell_nodes(space, cell, nodes) : 0;
    for (int local = 0; local < count; local++) {
      widen(range, field, cell, nodes[local]);
    }
  }
}

gp_status gp_find_field_range(gp_context *context, const gp_space *space, const gp_field *field,
                              gp_field_range *range) {
  gp_host_field host = {0};
  const gp_status status = gp_stage_field(context, space, field, 3, &host);
  *range = (gp_field_range){INFINITY, -INFINITY, true};
  if (status == GP_OK) {
    find_range(space, &host, range);
  }
  gp_release_field(&host);
  return status;
}

// The functions of one order on a face, at the points of its grid.
typedef struct face_basis {
  const gp_lattice *lattice;
  double *weights; // Points x functions.
} face_basis;

typedef struct sampler {
  const gp_surface *surface;
  const gp_surface_view *view;
  gp_host_field field, displacement;
  int point_count;                   // Of a face.
  face_basis geometry[2], values[2]; // For triangles and quadrilaterals.
  float (*points)[4];
} sampler;

static gp_status make_face_basis(const gp_basis *basis, int divisions, face_basis *face) {
  const int side = divisions + 1;
  face->lattice = basis->lattice;
  GP_TRY(GP_ALLOC(face->weights, side * side * basis->count));
  for (int i = 0; i < side * side; i++) {
    const int row = i / side;
    double point[3] = {(double)(i % side) / divisions, (double)row / divisions, 0};
    gp_collapse(basis->lattice->kind, point);
    gp_basis_weights(basis, point, face->weights + i * basis->count);
  }
  return GP_OK;
}

// The cell's node for each of a face's. Exchanging a face's axes turns it over.
static void list_face_nodes(gp_cell_kind kind, int side, const gp_lattice *face, int *locals) {
  const gp_lattice *cell = gp_lattice_of(kind, face->order);
  const int first = side != GP_WHOLE_CELL && !gp_side_faces_out(kind, side);
  for (int node = 0; node < face->count; node++) {
    locals[node] = node;
    if (side != GP_WHOLE_CELL) {
      const double order = face->order;
      const double on_side[3] = {face->points[node][first] / order,
                                 face->points[node][!first] / order};
      double point[3];
      gp_side_point(kind, side, on_side, point);
      locals[node] = gp_lattice_node(cell, (int[]){(int)(point[0] * order + 0.5),
                                                   (int)(point[1] * order + 0.5),
                                                   (int)(point[2] * order + 0.5)});
    }
  }
}

static void gather_on_face(const gp_space *space, const gp_host_field *field, int64_t cell,
                           int count, const int *locals, double (*rows)[3]) {
  int32_t nodes[GP_MAX_CELL_NODES];
  const int cell_nodes = field->width > 0 ? gp_space_cell_nodes(space, cell, nodes) : 0;
  memset(rows, 0, (size_t)count * sizeof *rows);
  for (int column = 0; column < field->width; column++) {
    double values[GP_MAX_CELL_NODES];
    gp_gather_column(field, cell, cell_nodes, nodes, column, values);
    gp_space_resolve(space, cell, false, 1, values);
    for (int node = 0; node < count; node++) {
      rows[node][column] = values[locals != NULL ? locals[node] : node];
    }
  }
}

static void add_interpolated(const face_basis *basis, int point, double factor, double (*rows)[3],
                             double *sum) {
  const int count = basis->lattice->count;
  for (int node = 0; node < count; node++) {
    const double weight = factor * basis->weights[point * count + node];
    for (int column = 0; column < 3; column++) {
      sum[column] += weight * rows[node][column];
    }
  }
}

static void project(const gp_surface_view *view, const double *place, double value, float *point) {
  for (int axis = 0; axis < 3; axis++) {
    const double *along = view->axes[axis];
    point[axis] = (float)(along[0] * place[0] + along[1] * place[1] + along[2] * place[2]);
  }
  const double span = view->high / 2 - view->low / 2; // Halving keeps it finite.
  const double fraction = span > 0 ? (value / 2 - view->low / 2) / span : 0.5;
  point[3] = isfinite(value) ? (float)fmax(fmin(fraction, 1e30), -1e30) : NAN;
}

static void sample_face(const sampler *s, gp_surface_face face, float (*points)[4]) {
  const gp_space *space = s->surface->space;
  const gp_mesh *mesh = space->mesh;
  const gp_cell_kind kind = gp_kind_of(mesh->topology, face.cell);
  const bool shape = (mesh->dim == 3 ? gp_side_of(kind, face.side)->kind : kind) != GP_TRIANGLE;
  const face_basis *geometry = &s->geometry[shape], *values = &s->values[shape];

  int locals[MAX_FACE_NODES];
  double places[MAX_FACE_NODES][3], moves[MAX_FACE_NODES][3], rows[MAX_FACE_NODES][3];
  const int32_t *mesh_nodes = mesh->cell_nodes + (int64_t)face.cell * mesh->node_stride;
  list_face_nodes(kind, face.side, geometry->lattice, locals);
  for (int node = 0; node < geometry->lattice->count; node++) {
    const double *place = mesh->nodes + (int64_t)mesh_nodes[locals[node]] * mesh->dim;
    for (int axis = 0; axis < 3; axis++) {
      places[node][axis] = axis < mesh->dim ? place[axis] - s->view->origin[axis] : 0;
    }
  }
  list_face_nodes(kind, face.side, values->lattice, locals);
  gather_on_face(space, &s->displacement, face.cell, values->lattice->count, locals, moves);
  gather_on_face(space, &s->field, face.cell, values->lattice->count, locals, rows);

  for (int point = 0; point < s->point_count; point++) {
    double place[3] = {0}, row[3] = {0};
    add_interpolated(geometry, point, 1, places, place);
    add_interpolated(values, point, s->view->scale, moves, place);
    add_interpolated(values, point, 1, rows, row);
    project(s->view, place, s->field.width > 0 ? shown_value(s->field.width, row) : NAN,
            points[point]);
  }
}

// The fields at all the nodes of the cell whose pieces are being sampled.
typedef struct cell_rows {
  int32_t cell;
  double moves[GP_MAX_CELL_NODES][3], rows[GP_MAX_CELL_NODES][3];
} cell_rows;

static void sample_piece(const sampler *s, gp_surface_face face, cell_rows *own,
                         float (*points)[4]) {
  const gp_space *space = s->surface->space;
  const gp_mesh *mesh = space->mesh;
  const gp_basis *basis =
      gp_basis_of(gp_kind_of(mesh->topology, face.cell), space->order, space->spacing);
  if (own->cell != face.cell) {
    own->cell = face.cell;
    gather_on_face(space, &s->displacement, face.cell, basis->count, NULL, own->moves);
    gather_on_face(space, &s->field, face.cell, basis->count, NULL, own->rows);
  }
  const gp_piece *piece = &mesh->cuts->cells[face.cell].pieces.items[face.piece - 1];
  const gp_cell_box box = gp_box_of_cell(mesh, face.cell);
  const int divisions = s->view->divisions;
  for (int point = 0; point < s->point_count; point++) {
    const int line = point / (divisions + 1);
    double on_piece[3] = {(double)(point % (divisions + 1)) / divisions, (double)line / divisions};
    gp_collapse(GP_TRIANGLE, on_piece);
    const gp_facet_point at = gp_facet_at(piece, on_piece, 1);
    double weights[GP_MAX_CELL_NODES], place[3] = {0}, row[3] = {0};
    gp_basis_weights(basis, at.at, weights);
    for (int axis = 0; axis < mesh->dim; axis++) {
      place[axis] = box.low[axis] + at.at[axis] * box.size[axis] - s->view->origin[axis];
    }
    const face_basis of_cell = {basis->lattice, weights};
    add_interpolated(&of_cell, 0, s->view->scale, own->moves, place);
    add_interpolated(&of_cell, 0, 1, own->rows, row);
    project(s->view, place, s->field.width > 0 ? shown_value(s->field.width, row) : NAN,
            points[point]);
  }
}

static void sample_faces(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const sampler *s = data;
  cell_rows own = {.cell = -1};
  for (int64_t i = begin; i < end && (i % GP_CELL_GRAIN != 0 || !gp_is_interrupted()); i++) {
    const gp_surface_face face = s->surface->faces[i];
    if (face.piece > 0) {
      sample_piece(s, face, &own, s->points + i * s->point_count);
    } else {
      sample_face(s, face, s->points + i * s->point_count);
    }
  }
}

static gp_status sample(gp_context *context, sampler *s) {
  const gp_space *space = s->surface->space;
  const gp_surface_view *view = s->view;
  GP_TRY(view->field != NULL ? gp_stage_field(context, space, view->field, 3, &s->field) : GP_OK);
  GP_TRY(view->displacement != NULL
             ? gp_stage_field(context, space, view->displacement, 3, &s->displacement)
             : GP_OK);
  for (int shape = 0; shape < 2; shape++) {
    const gp_cell_kind kind = GP_TRIANGLE + shape;
    GP_TRY(make_face_basis(gp_basis_of(kind, space->mesh->geometry_order, GP_EQUAL_SPACING),
                           view->divisions, &s->geometry[shape]));
    GP_TRY(make_face_basis(gp_basis_of(kind, space->order, space->spacing), view->divisions,
                           &s->values[shape]));
  }
  const int64_t count = s->surface->count;
  gp_parallel_for(gp_host_threads_for(count * s->point_count, POINT_GRAIN), count, sample_faces, s);
  return gp_check_interrupt();
}

gp_status gp_sample_surface(gp_context *context, const gp_surface *surface,
                            const gp_surface_view *view, float (*points)[4]) {
  const int side = view->divisions + 1;
  sampler s = {.surface = surface, .view = view, .point_count = side * side, .points = points};
  const gp_status status = sample(context, &s);
  for (int shape = 0; shape < 2; shape++) {
    free(s.geometry[shape].weights);
    free(s.values[shape].weights);
  }
  gp_release_field(&s.field);
  gp_release_field(&s.displacement);
  return status;
}
