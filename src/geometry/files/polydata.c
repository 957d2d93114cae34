// Legacy VTK polydata, as text or binary, with the cell lists of versions before 5 and after.
#include "geometry/files/mesh_files.h"

#include <stdlib.h>

static const gp_number_type types[] = {{"int", 4, false, true}, // First: old cell lists use it.
                                       {"unsigned_int", 4, false, false},
                                       {"char", 1, false, true},
                                       {"signed_char", 1, false, true},
                                       {"unsigned_char", 1, false, false},
                                       {"short", 2, false, true},
                                       {"unsigned_short", 2, false, false},
                                       {"long", 8, false, true},
                                       {"unsigned_long", 8, false, false},
                                       {"vtkidtype", 4, false, true},
                                       {"vtktypeint32", 4, false, true},
                                       {"vtktypeint64", 8, false, true},
                                       {"vtktypeuint64", 8, false, false},
                                       {"float", 4, true, true},
                                       {"double", 8, true, true},
                                       {NULL, 0, false, false}};

typedef gp_status cell_adder(gp_triangles *triangles, const int32_t *corners, int64_t count);

typedef struct vtk_reader {
  gp_scanner *scanner;
  gp_triangles *triangles;
  bool is_text;
  gp_corner_list corners;
  GP_LIST(int64_t) offsets;
} vtk_reader;

// Binary data starts on the next line.
static void begin_data(const vtk_reader *reader) {
  if (!reader->is_text) {
    gp_scan_line(reader->scanner);
  }
}

static gp_status begin_typed_data(const vtk_reader *reader, gp_number_type *type) {
  GP_TRY(gp_scan_number_type(reader->scanner, types, type));
  begin_data(reader);
  return GP_OK;
}

// It may follow any array, and ends with an empty line.
static void skip_metadata(gp_scanner *scanner) {
  if (gp_scan_accept(scanner, "metadata")) {
    gp_scan_line(scanner);
    while (gp_scan_line(scanner).length > 0) {
    }
  }
}

// A binary string's first two bits tell how many bytes its length takes.
static gp_status skip_string(const vtk_reader *reader) {
  if (reader->is_text) {
    gp_scan_line(reader->scanner);
    return GP_OK;
  }
  int64_t first, byte;
  GP_TRY(gp_scan_binary_integer(reader->scanner, "a string's length", 1, false, &first));
  int64_t length = first & 63;
  for (int i = 1; i < 8 >> (first >> 6); i++) {
    GP_TRY(gp_scan_binary_integer(reader->scanner, "a string's length", 1, false, &byte));
    length = length << 8 | byte;
  }
  const char *bytes;
  return gp_scan_bytes(reader->scanner, "a string", length, &bytes);
}

static gp_status skip_field_array(const vtk_reader *reader) {
  gp_scanner *scanner = reader->scanner;
  gp_text name;
  GP_TRY(gp_scan_word(scanner, "an array's name", &name));
  if (gp_text_is(name, "null_array")) {
    return GP_OK;
  }
  int64_t components, tuples;
  GP_TRY(gp_scan_integer(scanner, "the number of components", 0, INT32_MAX, &components));
  GP_TRY(gp_scan_integer(scanner, "the number of tuples", 0, INT32_MAX, &tuples));
  GP_TRY(gp_scan_check_count(scanner, "values", components * tuples, 1));
  if (gp_scan_accept(scanner, "string")) {
    gp_scan_line(scanner);
    for (int64_t i = 0; i < components * tuples; i++) {
      GP_TRY(skip_string(reader));
    }
    return GP_OK;
  }
  gp_number_type type;
  GP_TRY(begin_typed_data(reader, &type));
  return gp_scan_skip_typed(scanner, reader->is_text, type, components * tuples);
}

static gp_status skip_field(const vtk_reader *reader) {
  gp_text name;
  int64_t count;
  GP_TRY(gp_scan_word(reader->scanner, "the field's name", &name));
  GP_TRY(gp_scan_count(reader->scanner, "arrays", 2, &count));
  for (int64_t i = 0; i < count; i++) {
    GP_TRY(skip_field_array(reader));
    skip_metadata(reader->scanner);
  }
  return GP_OK;
}

static gp_status read_points(const vtk_reader *reader) {
  int64_t count;
  gp_number_type type;
  if (reader->triangles->vertices.count > 0) {
    return gp_scan_fail(reader->scanner, "the file has a second POINTS section");
  }
  GP_TRY(gp_scan_count(reader->scanner, "points", 3, &count));
  GP_TRY(begin_typed_data(reader, &type));
  for (int64_t i = 0; i < count; i++) {
    double at[3];
    for (int axis = 0; axis < 3; axis++) {
      GP_TRY(gp_scan_typed_real(reader->scanner, reader->is_text, type, "a coordinate", &at[axis]));
    }
    GP_TRY(gp_triangles_add_vertex(reader->triangles, at));
  }
  return GP_OK;
}

// `add` is NULL for points and lines, which bound nothing.
static gp_status read_cell(vtk_reader *reader, gp_number_type type, int64_t count,
                           cell_adder *add) {
  reader->corners.count = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t index;
    GP_TRY(gp_scan_typed_integer(reader->scanner, reader->is_text, type, "a vertex index", &index));
    GP_TRY(
        gp_add_corner(reader->scanner, &reader->corners, index, reader->triangles->vertices.count));
  }
  return add != NULL ? add(reader->triangles, reader->corners.items, count) : GP_OK;
}

static gp_status read_counted_cells(vtk_reader *reader, int64_t cells, int64_t size,
                                    cell_adder *add) {
  begin_data(reader);
  for (int64_t cell = 0; cell < cells; cell++) {
    int64_t count;
    GP_TRY(
        gp_scan_typed_integer(reader->scanner, reader->is_text, types[0], "a cell's size", &count));
    if (count < 0 || count >= size) {
      return gp_scan_fail(reader->scanner, "a cell of %lld points doesn't fit its section's size",
                          (long long)count);
    }
    size -= count + 1;
    GP_TRY(read_cell(reader, types[0], count, add));
  }
  return size == 0
             ? GP_OK
             : gp_scan_fail(reader->scanner, "the section's size counts %lld numbers too many",
                            (long long)size);
}

static gp_status read_offset_cells(vtk_reader *reader, int64_t offsets, int64_t size,
                                   cell_adder *add) {
  gp_number_type type;
  GP_TRY(begin_typed_data(reader, &type));
  reader->offsets.count = 0;
  for (int64_t i = 0, last = 0; i < offsets; i++) {
    int64_t offset;
    GP_TRY(gp_scan_typed_integer(reader->scanner, reader->is_text, type, "an offset", &offset));
    if (offset < last || (i == 0 && offset != 0) || (i == offsets - 1 && offset != size)) {
      return gp_scan_fail(reader->scanner, "the offsets must rise from 0 to %lld, but one is %lld",
                          (long long)size, (long long)offset);
    }
    GP_TRY(GP_LIST_ADD(reader->offsets, offset));
    last = offset;
  }
  skip_metadata(reader->scanner);
  GP_TRY(gp_scan_expect(reader->scanner, "connectivity"));
  GP_TRY(begin_typed_data(reader, &type));
  for (int64_t i = 1; i < offsets; i++) {
    GP_TRY(read_cell(reader, type, reader->offsets.items[i] - reader->offsets.items[i - 1], add));
  }
  return GP_OK;
}

static gp_status read_cells(vtk_reader *reader, cell_adder *add) {
  int64_t count, size;
  GP_TRY(gp_scan_count(reader->scanner, "cells", 1, &count));
  GP_TRY(gp_scan_count(reader->scanner, "indices", 1, &size));
  const gp_scanner before = *reader->scanner;
  if (gp_scan_accept(reader->scanner, "offsets")) {
    return read_offset_cells(reader, count, size, add);
  }
  *reader->scanner = before;
  return read_counted_cells(reader, count, size, add);
}

static gp_status read_section(vtk_reader *reader, gp_text keyword) {
  if (gp_text_is(keyword, "points")) {
    return read_points(reader);
  }
  if (gp_text_is(keyword, "polygons")) {
    return read_cells(reader, gp_triangles_add_polygon);
  }
  if (gp_text_is(keyword, "triangle_strips")) {
    return read_cells(reader, gp_add_strip);
  }
  if (gp_text_is(keyword, "vertices") || gp_text_is(keyword, "lines")) {
    return read_cells(reader, NULL);
  }
  if (gp_text_is(keyword, "field")) {
    return skip_field(reader);
  }
  return gp_scan_fail(reader->scanner, "unknown section %s", gp_text_quote(keyword).text);
}

static gp_status read_header(vtk_reader *reader) {
  gp_scanner *scanner = reader->scanner;
  GP_TRY(gp_scan_begin_text(scanner));
  if (!gp_text_begins(gp_scan_peek(scanner), "#")) {
    return gp_scan_fail(scanner, "a legacy VTK file begins with \"# vtk DataFile Version\"");
  }
  gp_scan_line(scanner);
  gp_scan_line(scanner); // The title.
  reader->is_text = !gp_scan_accept(scanner, "binary");
  GP_TRY(reader->is_text ? gp_scan_expect(scanner, "ascii") : GP_OK);
  GP_TRY(gp_scan_expect(scanner, "dataset"));
  gp_text kind;
  GP_TRY(gp_scan_word(scanner, "the kind of dataset", &kind));
  if (!gp_text_is(kind, "polydata")) {
    return gp_scan_fail(scanner, "a surface must be POLYDATA, but the dataset is %s",
                        gp_text_quote(kind).text);
  }
  scanner->big_endian = true;
  return GP_OK;
}

static gp_status read_sections(vtk_reader *reader) {
  while (!gp_scan_at_end(reader->scanner)) {
    gp_text keyword;
    GP_TRY(gp_scan_word(reader->scanner, "a section", &keyword));
    if (gp_text_is(keyword, "point_data") || gp_text_is(keyword, "cell_data")) {
      break;
    }
    GP_TRY(read_section(reader, keyword));
    skip_metadata(reader->scanner);
  }
  return GP_OK;
}

static gp_status read_polydata(gp_scanner *scanner, gp_triangles *triangles) {
  vtk_reader reader = {.scanner = scanner, .triangles = triangles};
  GP_TRY(read_header(&reader));
  const gp_status status = read_sections(&reader);
  free(reader.corners.items);
  free(reader.offsets.items);
  return status;
}

const gp_mesh_format gp_polydata_format = {"vtk", read_polydata, NULL};
