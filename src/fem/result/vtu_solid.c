#include "fem/result/vtu_solid.h"

#include "base/list.h"
#include "mesh/cut/cuts.h"

#include <stdlib.h>

enum { VTK_TRIANGLE = 5, FIRST_OF_CELLS = 4 };

static const double widest_facet = 0.6; // Of a cell. A wider one would hide the field's curve.

// A point of the background, or else a place in one of its cells.
typedef struct point {
  int64_t source, cell;
  double place[3];
} point;

typedef struct solid {
  const gp_vtu_background *all;
  int64_t *numbers; // For each of the background's points, from 1.
  GP_LIST(point) points;
  GP_LIST(int64_t) connectivity, offsets, sources; // The last are the background's cells.
  GP_LIST(uint8_t) types;
} solid;

static gp_status end_cell(solid *s, uint8_t type, int64_t source) {
  GP_TRY(GP_LIST_ADD(s->offsets, s->connectivity.count));
  GP_TRY(GP_LIST_ADD(s->types, type));
  return GP_LIST_ADD(s->sources, source);
}

static gp_status add_whole_cell(solid *s, int64_t cell) {
  const gp_vtu_pieces *pieces = &s->all->form->pieces;
  const int64_t *points = s->all->points + cell * s->all->form->values.to->count;
  for (int piece = 0, i = 0; piece < pieces->count; piece++) {
    for (; i < pieces->ends[piece]; i++) {
      const point own = {.source = points[pieces->nodes[i]]};
      if (s->numbers[own.source] == 0) {
        GP_TRY(GP_LIST_ADD(s->points, own));
        s->numbers[own.source] = s->points.count;
      }
      GP_TRY(GP_LIST_ADD(s->connectivity, s->numbers[own.source] - 1));
    }
    GP_TRY(end_cell(s, pieces->types[piece], cell * pieces->count + piece));
  }
  return GP_OK;
}

static bool are_one(const double *a, const double *b) {
  return fabs(a[0] - b[0]) + fabs(a[1] - b[1]) + fabs(a[2] - b[2]) < 1e-9;
}

// It shares the points from `first` on, which are its cell's.
static gp_status add_triangle(solid *s, int64_t cell, int64_t first, const gp_piece *piece,
                              const int *corners) {
  for (int k = 0; k < 3; k++) {
    point own = {.source = -1, .cell = cell};
    memcpy(own.place, gp_facet_at(piece, gp_lift_places[corners[k]], 1).at, sizeof own.place);
    int64_t number = s->points.count - 1;
    while (number >= first && !are_one(s->points.items[number].place, own.place)) {
      number--;
    }
    GP_TRY(number < first ? GP_LIST_ADD(s->points, own) : GP_OK);
    GP_TRY(GP_LIST_ADD(s->connectivity, number < first ? s->points.count - 1 : number));
  }
  return end_cell(s, VTK_TRIANGLE, cell * s->all->form->pieces.count);
}

static gp_status add_cut_cell(solid *s, int64_t cell) {
  static const int whole[3] = {0, 1, 2};
  const gp_mesh *mesh = s->all->space->mesh;
  const gp_cell_cut *cut = &mesh->cuts->cells[s->all->cells[cell]];
  const int64_t first = s->points.count;
  for (int64_t i = 0; i < cut->pieces.count; i++) {
    const gp_piece *piece = &cut->pieces.items[i];
    const bool is_split = s->all->space->order > 1 && gp_facet_size(piece) > widest_facet;
    for (int k = 0; gp_is_drawn(mesh, s->all->cells[cell], piece) && k < (is_split ? 4 : 1); k++) {
      GP_TRY(add_triangle(s, cell, first, piece, is_split ? gp_facet_quarters[k] : whole));
    }
  }
  return GP_OK;
}

static size_t row_size(const gp_vtk_array *array) {
  return (size_t)array->components * gp_dtype_size(array->dtype);
}

static void copy_row(const gp_vtk_array *from, int64_t source, gp_vtk_array *to, int64_t row) {
  const size_t size = row_size(from);
  memcpy((char *)to->data + (size_t)row * size, (const char *)from->data + (size_t)source * size,
         size);
}

static void fill_point(const solid *s, int64_t number, gp_vtk_array *arrays) {
  const gp_vtu_background *all = s->all;
  const point *own = &s->points.items[number];
  const gp_basis *basis = all->form->values.to;
  double weights[GP_MAX_CELL_NODES];
  if (own->source < 0) {
    gp_basis_weights(basis, own->place, weights);
  }
  for (int k = 0; k < all->array_count; k = k == 0 ? all->first_at_points : k + 1) {
    if (own->source >= 0) {
      copy_row(&all->arrays[k], own->source, &arrays[k], number);
      continue;
    }
    const int width = arrays[k].components;
    double *row = (double *)arrays[k].data + number * width;
    for (int i = 0; i < basis->count * width; i++) {
      const int64_t source = all->points[own->cell * basis->count + i / width];
      row[i % width] +=
          weights[i / width] * ((const double *)all->arrays[k].data)[source * width + i % width];
    }
  }
}

static gp_status fill(solid *s, gp_vtk_array *arrays) {
  const gp_vtu_background *all = s->all;
  GP_TRY(GP_ALLOC(s->numbers, all->arrays[0].tuples));
  for (int64_t cell = 0; cell < all->cell_count; cell++) {
    GP_TRY(
        (gp_is_cut(all->space->mesh, all->cells[cell]) ? add_cut_cell : add_whole_cell)(s, cell));
  }
  const void *lists[FIRST_OF_CELLS] = {NULL, s->connectivity.items, s->offsets.items,
                                       s->types.items};
  for (int k = 0; k < all->array_count; k++) {
    arrays[k].tuples = k == 0 || k >= all->first_at_points ? s->points.count
                       : k == 1                            ? s->connectivity.count
                                                           : s->types.count;
    void *data = gp_alloc((size_t)arrays[k].tuples, row_size(&arrays[k]));
    arrays[k].data = data;
    if (data == NULL) {
      return GP_ERROR_MEMORY;
    }
    if (k < FIRST_OF_CELLS && lists[k] != NULL) {
      memcpy(data, lists[k], (size_t)arrays[k].tuples * row_size(&arrays[k]));
    }
  }
  for (int64_t cell = 0; cell < s->sources.count; cell++) {
    for (int k = FIRST_OF_CELLS; k < all->first_at_points; k++) {
      copy_row(&all->arrays[k], s->sources.items[cell], &arrays[k], cell);
    }
  }
  for (int64_t number = 0; number < s->points.count; number++) {
    fill_point(s, number, arrays);
  }
  return GP_OK;
}

gp_status gp_show_solid(const gp_vtu_background *background, gp_vtk_array *arrays) {
  solid s = {.all = background};
  const gp_status status = fill(&s, arrays);
  free(s.numbers);
  free(s.points.items);
  free(s.connectivity.items);
  free(s.offsets.items);
  free(s.sources.items);
  free(s.types.items);
  return status;
}
