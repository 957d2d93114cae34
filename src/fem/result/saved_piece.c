#include "fem/result/saved_piece.h"

#include "fem/result/vtu.h"
#include "fem/result/vtu_field.h"
#include "io/vtu_outline.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_LAGRANGE_TYPE = 68 };

typedef struct reader {
  gp_scanner scanner;
  gp_vtu_outline outline;
  const char *name;
} reader;

static const char *name_of(const reader *r, const gp_vtu_array *array) {
  return r->outline.names.items + array->whole_name;
}

static const gp_vtu_array *find(const reader *r, gp_vtu_role role, const char *prefix,
                                const char *name) {
  const size_t length = strlen(prefix);
  for (int64_t i = 0; i < r->outline.arrays.count; i++) {
    const gp_vtu_array *array = &r->outline.arrays.items[i];
    if (array->role == role && strncmp(name_of(r, array), prefix, length) == 0 &&
        strcmp(name_of(r, array) + length, name) == 0) {
      return array;
    }
  }
  return NULL;
}

// An array that viewers show, or its counterpart for the grid of an immersed mesh.
static const gp_vtu_array *find_shown(const reader *r, gp_vtu_role role, const char *name) {
  const bool is_field = role == GP_VTU_POINT_DATA || role == GP_VTU_CELL_DATA;
  const gp_vtu_array *shown = find(r, role, "", name);
  const gp_vtu_array *of_grid =
      find(r, GP_VTU_FIELD_DATA, is_field ? GP_VTU_GRID_FIELD : GP_VTU_GRID, name);
  return shown != NULL && of_grid != NULL ? of_grid : shown;
}

// A field's values may be NaN or infinite, which the scanner refuses.
static gp_status scan_numbers(gp_scanner *from, const gp_vtu_array *array, int64_t count,
                              double **numbers) {
  GP_TRY(GP_ALLOC(*numbers, count));
  if (!array->is_text && array->type.is_real && array->type.size == sizeof(double) &&
      from->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)) {
    memcpy(*numbers, from->at, (size_t)count * sizeof(double));
    return GP_OK;
  }
  for (int64_t i = 0; i < count; i++) {
    GP_TRY(gp_scan_typed_real(from, array->is_text, array->type, "a number", *numbers + i));
  }
  return GP_OK;
}

// Does nothing with a NULL array. Each of its tuples has from `least` to `most` components.
static gp_status read_array(reader *r, const gp_vtu_array *array, int64_t tuples, int64_t least,
                            int64_t most, gp_saved_array *read) {
  if (array == NULL) {
    return GP_OK;
  }
  r->scanner.field = array->field;
  if (array->components < least || array->components > most) {
    return gp_scan_fail(&r->scanner, "the array %s can't have %lld components", name_of(r, array),
                        (long long)array->components);
  }
  read->components = array->components;
  const int64_t count = tuples * array->components;
  gp_scanner from;
  gp_status status = gp_vtu_open_array(&r->outline, array, name_of(r, array), count, &from);
  status = status == GP_OK ? scan_numbers(&from, array, count, &read->numbers) : status;
  gp_scanner_close(&from);
  return status == GP_ERROR_FILE ? gp_scan_fail(&r->scanner, "the array %s", gp_message()) : status;
}

static gp_status read_integers(reader *r, const gp_vtu_array *array, int64_t count, int64_t low,
                               int64_t high, gp_saved_array *read) {
  GP_TRY(read_array(r, array, count, 1, 1, read));
  for (int64_t i = 0; array != NULL && i < count; i++) {
    const double number = read->numbers[i];
    if (!(number >= (double)low && number <= (double)high && number == floor(number))) {
      return gp_scan_fail(&r->scanner, "the array %s must have integers from %lld to %lld, got %g",
                          name_of(r, array), (long long)low, (long long)high, number);
    }
  }
  return GP_OK;
}

// A short list from the field data, with zeros after it.
static gp_status read_facts(reader *r, const gp_vtu_array *array, int64_t *facts, int room) {
  gp_saved_array read = {0};
  const int count = array == NULL ? 0 : array->tuples < room ? (int)array->tuples : room;
  const gp_status status = read_integers(r, array, count, 0, GP_MAX_VTU_WIDTH, &read);
  for (int i = 0; i < room; i++) {
    facts[i] = status == GP_OK && i < count ? (int64_t)read.numbers[i] : 0;
  }
  free(read.numbers);
  return status;
}

static gp_status read_cells(reader *r, gp_saved_piece *piece) {
  const gp_vtu_array *points = find_shown(r, GP_VTU_POINTS, "Points");
  const gp_vtu_array *offsets = find_shown(r, GP_VTU_OFFSETS, "offsets");
  const gp_vtu_array *connectivity = find_shown(r, GP_VTU_CONNECTIVITY, "connectivity");
  const gp_vtu_array *types = find_shown(r, GP_VTU_TYPES, "types");
  if (r->outline.pieces.count != 1 || r->outline.pieces.items[0].cell_count == 0 ||
      points == NULL || offsets == NULL || connectivity == NULL || types == NULL) {
    return gp_fail(GP_ERROR_FILE, "%s isn't a file that V:save wrote, with one piece of cells",
                   r->scanner.path);
  }
  const bool is_immersed = types->role == GP_VTU_FIELD_DATA;
  const int64_t cells = is_immersed ? types->tuples : r->outline.pieces.items[0].cell_count;
  piece->cell_count = cells;
  piece->point_count = is_immersed ? points->tuples : r->outline.pieces.items[0].point_count;
  if (cells < 1 || cells > INT32_MAX || piece->point_count < 1 || piece->point_count > INT32_MAX) {
    return gp_scan_fail(&r->scanner, "the grid can't have so many cells or points, or none");
  }
  GP_TRY(read_array(r, points, piece->point_count, 3, 3, &piece->points));
  GP_TRY(read_integers(r, types, cells, 0, UINT8_MAX, &piece->types));
  GP_TRY(read_integers(r, offsets, cells, 1, cells * GP_MAX_CELL_NODES, &piece->offsets));
  const double *ends = piece->offsets.numbers;
  for (int64_t cell = 0; cell < cells; cell++) {
    piece->high_order |= piece->types.numbers[cell] >= FIRST_LAGRANGE_TYPE;
    if (cell > 0 && ends[cell] <= ends[cell - 1]) {
      return gp_scan_fail(&r->scanner, "the cells' offsets must rise");
    }
  }
  return read_integers(r, connectivity, (int64_t)ends[cells - 1], 0, piece->point_count - 1,
                       &piece->connectivity);
}

static gp_status fail_on_name(const reader *r) {
  gp_set_message("%s has no field \"%s\"; it has", r->scanner.path, r->name);
  int count = 0;
  for (int64_t i = 0; i < r->outline.arrays.count; i++) {
    const gp_vtu_array *array = &r->outline.arrays.items[i];
    if ((array->role == GP_VTU_POINT_DATA || array->role == GP_VTU_CELL_DATA) &&
        strcmp(name_of(r, array), "tag") != 0) {
      gp_set_message("%s%s \"%s\"", gp_message(), count++ > 0 ? "," : "", name_of(r, array));
    }
  }
  return gp_fail(GP_ERROR_ARGUMENT, "%s%s", gp_message(), count > 0 ? "" : " none");
}

static gp_status read_description(reader *r, gp_saved_piece *piece) {
  int64_t order[2];
  GP_TRY(read_facts(r, find(r, GP_VTU_FIELD_DATA, "", GP_VTU_ORDER), order, 2));
  piece->order = (int)order[0];
  piece->high_order |= order[1] != 0;
  int64_t *extents = piece->shape.extents;
  GP_TRY(read_facts(r, find(r, GP_VTU_FIELD_DATA, GP_VTU_SHAPE, r->name), extents, GP_MAX_AXES));
  piece->shape.axes = extents[0] < GP_MAX_AXES ? (int)extents[0] : GP_MAX_AXES;
  piece->width = piece->shape.axes > 0 ? 1 : (int)piece->values.components;
  for (int axis = 1; axis < piece->shape.axes; axis++) {
    piece->width *= (int)extents[axis];
  }
  return piece->width >= 1 && piece->width <= piece->values.components
             ? GP_OK
             : gp_scan_fail(&r->scanner, "the shape doesn't fit the field \"%s\"", r->name);
}

static gp_status read_field(reader *r, gp_saved_piece *piece) {
  const gp_vtu_array *values = find_shown(r, GP_VTU_POINT_DATA, r->name);
  piece->is_by_cell = values == NULL;
  values = values != NULL ? values : find_shown(r, GP_VTU_CELL_DATA, r->name);
  if (values == NULL) {
    return fail_on_name(r);
  }
  const int64_t tuples = piece->is_by_cell ? piece->cell_count : piece->point_count;
  GP_TRY(read_array(r, values, tuples, 1, GP_MAX_VTU_WIDTH, &piece->values));
  GP_TRY(read_description(r, piece));
  const int width = piece->width;
  if (piece->is_by_cell) {
    return GP_OK;
  }
  const gp_vtu_array *nodal = find(r, GP_VTU_FIELD_DATA, GP_VTU_NODAL, r->name);
  const gp_vtu_array *merged = find(r, GP_VTU_FIELD_DATA, GP_VTU_MERGED, r->name);
  const gp_vtu_array *materials = find(r, GP_VTU_FIELD_DATA, GP_VTU_MATERIALS, r->name);
  GP_TRY(read_array(r, nodal, tuples, width, width, &piece->nodal));
  GP_TRY(read_array(r, materials != NULL ? merged : NULL, tuples, width, width, &piece->merged));
  return read_integers(r, merged != NULL ? materials : NULL, piece->cell_count, 1,
                       GP_MAX_SAVED_MATERIALS, &piece->materials);
}

gp_status gp_read_saved_piece(const char *path, const char *name, gp_saved_piece *piece) {
  reader r = {.name = name};
  *piece = (gp_saved_piece){0};
  gp_status status = gp_scanner_open(path, &r.scanner);
  status = status == GP_OK ? gp_scan_begin_text(&r.scanner) : status;
  status = status == GP_OK ? gp_vtu_read_outline(&r.scanner, true, &r.outline) : status;
  status = status == GP_OK ? read_cells(&r, piece) : status;
  status = status == GP_OK ? read_field(&r, piece) : status;
  gp_vtu_release_outline(&r.outline);
  gp_scanner_close(&r.scanner);
  return status;
}

void gp_release_saved_piece(gp_saved_piece *piece) {
  const gp_saved_array arrays[] = {piece->points, piece->offsets,  piece->connectivity,
                                   piece->types,  piece->values,   piece->nodal,
                                   piece->merged, piece->materials};
  for (size_t i = 0; i < GP_COUNT_OF(arrays); i++) {
    free(arrays[i].numbers);
  }
}
