// PLY, as text and in both byte orders. Elements and properties may come in any order.
#include "base/integer.h"
#include "geometry/files/mesh_files.h"

#include <assert.h>
#include <stdlib.h>

static const gp_number_type types[] = {
    {"char", 1, false, true},    {"int8", 1, false, true},    {"uchar", 1, false, false},
    {"uint8", 1, false, false},  {"short", 2, false, true},   {"int16", 2, false, true},
    {"ushort", 2, false, false}, {"uint16", 2, false, false}, {"int", 4, false, true},
    {"int32", 4, false, true},   {"uint", 4, false, false},   {"uint32", 4, false, false},
    {"int64", 8, false, true},   {"uint64", 8, false, false}, {"float", 4, true, true},
    {"float32", 4, true, true},  {"double", 8, true, true},   {"float64", 8, true, true},
    {NULL, 0, false, false}};

typedef enum role { ROLE_X, ROLE_Y, ROLE_Z, ROLE_CORNERS, ROLE_NONE } role;
typedef enum element_kind { VERTICES, FACES, STRIPS, OTHERS } element_kind;

typedef struct property {
  gp_number_type type, count_type; // A list has a count type.
  role role;
} property;

typedef struct element {
  element_kind kind;
  int64_t count;
  int64_t first_property, property_count;
  unsigned roles;     // A bit for each that it has.
  bool has_late_role; // Whether one follows a property that has none.
} element;

typedef struct ply_reader {
  gp_scanner *scanner;
  gp_triangles *triangles;
  bool is_text;
  GP_LIST(element) elements;
  GP_LIST(property) properties;
  gp_corner_list corners;
} ply_reader;

static gp_status read_format(ply_reader *reader) {
  gp_text word;
  GP_TRY(gp_scan_word(reader->scanner, "the format", &word));
  reader->is_text = gp_text_is(word, "ascii");
  reader->scanner->big_endian = gp_text_is(word, "binary_big_endian");
  if (!reader->is_text && !reader->scanner->big_endian &&
      !gp_text_is(word, "binary_little_endian")) {
    return gp_scan_fail(reader->scanner, "unknown format %s", gp_text_quote(word).text);
  }
  return GP_OK;
}

static gp_status declare_element(ply_reader *reader) {
  gp_text name;
  GP_TRY(gp_scan_word(reader->scanner, "an element's name", &name));
  element added = {.kind = gp_text_is(name, "vertex")      ? VERTICES
                           : gp_text_is(name, "face")      ? FACES
                           : gp_text_is(name, "tristrips") ? STRIPS
                                                           : OTHERS,
                   .first_property = reader->properties.count};
  const char *items = added.kind == VERTICES ? "vertices" : added.kind == FACES ? "faces" : "items";
  GP_TRY(gp_scan_count(reader->scanner, items, 1, &added.count));
  return GP_LIST_ADD(reader->elements, added);
}

static role role_of(element_kind kind, bool is_list, gp_text name) {
  static const char *const axes[] = {"x", "y", "z"};
  for (int axis = 0; axis < 3; axis++) {
    if (kind == VERTICES && !is_list && gp_text_is(name, axes[axis])) {
      return (role)axis;
    }
  }
  const bool names_corners = gp_text_is(name, "vertex_indices") || gp_text_is(name, "vertex_index");
  return (kind == FACES || kind == STRIPS) && is_list && names_corners ? ROLE_CORNERS : ROLE_NONE;
}

static gp_status declare_property(ply_reader *reader) {
  if (reader->elements.count == 0) {
    return gp_scan_fail(reader->scanner, "a property comes before any element");
  }
  element *owner = &reader->elements.items[reader->elements.count - 1];
  property added = {0};
  if (gp_scan_accept(reader->scanner, "list")) {
    GP_TRY(gp_scan_number_type(reader->scanner, types, &added.count_type));
  }
  GP_TRY(gp_scan_number_type(reader->scanner, types, &added.type));
  gp_text name;
  GP_TRY(gp_scan_word(reader->scanner, "a property's name", &name));
  added.role = role_of(owner->kind, added.count_type.name != NULL, name);
  owner->has_late_role |= added.role != ROLE_NONE && (owner->roles & 1U << ROLE_NONE);
  owner->roles |= 1U << added.role;
  owner->property_count++;
  return GP_LIST_ADD(reader->properties, added);
}

// Binary data may begin with a byte that looks like a line's end, so take just the header's kind.
static void pass_header_end(gp_scanner *scanner, bool ends_in_lone_return) {
  if (ends_in_lone_return && *scanner->at == '\r') {
    scanner->at++;
  } else {
    gp_scan_line(scanner);
  }
}

static gp_status read_header(ply_reader *reader) {
  gp_scanner *scanner = reader->scanner;
  GP_TRY(gp_scan_begin_text(scanner));
  GP_TRY(gp_scan_expect(scanner, "ply"));
  const bool ends_in_lone_return = scanner->at[0] == '\r' && scanner->at[1] != '\n';
  bool has_format = false;
  while (!gp_scan_accept(scanner, "end_header")) {
    gp_text keyword;
    GP_TRY(gp_scan_word(scanner, "\"end_header\"", &keyword));
    if (gp_text_is(keyword, "format")) {
      GP_TRY(read_format(reader));
      has_format = true;
    } else if (gp_text_is(keyword, "element")) {
      GP_TRY(declare_element(reader));
    } else if (gp_text_is(keyword, "property")) {
      GP_TRY(declare_property(reader));
    } else if (!gp_text_begins(keyword, "comment") && !gp_text_is(keyword, "obj_info") &&
               reader->elements.count > 0) { // Before them it can't be a misspelt property.
      return gp_scan_fail(scanner, "unknown keyword %s in the header", gp_text_quote(keyword).text);
    }
    gp_scan_line(scanner);
  }
  if (!has_format) {
    return gp_scan_fail(scanner, "the header has no \"format\" line");
  }
  for (int64_t i = 0; i < reader->elements.count; i++) {
    const element *declared = &reader->elements.items[i];
    if (declared->kind == VERTICES && (declared->roles & 7) != 7) {
      return gp_scan_fail(scanner, "the vertices need the properties x, y and z");
    }
    if ((declared->kind == FACES || declared->kind == STRIPS) && declared->count > 0 &&
        !(declared->roles & 1U << ROLE_CORNERS)) {
      return gp_scan_fail(scanner, "the faces need the list property vertex_indices");
    }
  }
  pass_header_end(scanner, ends_in_lone_return);
  return GP_OK;
}

// In a list of strips, -1 ends one.
static gp_status read_corners(ply_reader *reader, gp_number_type type, int64_t count,
                              bool are_strips) {
  gp_corner_list *corners = &reader->corners;
  corners->count = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t index;
    GP_TRY(gp_scan_typed_integer(reader->scanner, reader->is_text, type, "a vertex index", &index));
    if (are_strips && index == -1) {
      GP_TRY(gp_add_strip(reader->triangles, corners->items, corners->count));
      corners->count = 0;
    } else {
      GP_TRY(gp_add_corner(reader->scanner, corners, index, reader->triangles->vertices.count));
    }
  }
  return are_strips ? gp_add_strip(reader->triangles, corners->items, corners->count)
                    : gp_add_face(reader->triangles, corners->items, corners->count);
}

static gp_status read_item(ply_reader *reader, const element *of, bool keeps) {
  gp_scanner *scanner = reader->scanner;
  double at[3] = {0, 0, 0};
  for (int64_t i = 0; i < of->property_count; i++) {
    assert(reader->properties.items != NULL);
    const property *next = &reader->properties.items[of->first_property + i];
    int64_t count = 1;
    if (next->count_type.name != NULL) {
      GP_TRY(gp_scan_typed_integer(scanner, reader->is_text, next->count_type, "a list's length",
                                   &count));
      GP_TRY(gp_scan_check_count(scanner, "list items", count, 1));
    }
    if (!keeps || next->role == ROLE_NONE) {
      GP_TRY(gp_scan_skip_typed(scanner, reader->is_text, next->type, count));
    } else if (next->role == ROLE_CORNERS) {
      GP_TRY(read_corners(reader, next->type, count, of->kind == STRIPS));
    } else {
      GP_TRY(gp_scan_typed_real(scanner, reader->is_text, next->type, "a coordinate",
                                &at[next->role]));
    }
  }
  if (reader->is_text && !gp_scan_at_line_end(scanner)) {
    // Some programs write more than they declare, which can't have moved the first values.
    if (of->has_late_role) {
      return gp_scan_fail(scanner, "the line's values don't match the header's properties");
    }
    gp_scan_line(scanner);
  }
  return keeps && of->kind == VERTICES ? gp_triangles_add_vertex(reader->triangles, at) : GP_OK;
}

static gp_status read_elements(ply_reader *reader, bool keeps_vertices, bool keeps_faces) {
  for (int64_t i = 0; i < reader->elements.count; i++) {
    const element *next = &reader->elements.items[i];
    for (int64_t item = 0; item < next->count && next->property_count > 0; item++) {
      GP_TRY(read_item(reader, next, next->kind == VERTICES ? keeps_vertices : keeps_faces));
    }
  }
  if (reader->is_text && !gp_scan_at_end(reader->scanner)) {
    reader->scanner->field = reader->scanner->at;
    return gp_scan_fail(reader->scanner, "the file has more lines than its header counts");
  }
  return GP_OK;
}

static gp_status read_body(ply_reader *reader) {
  if (reader->elements.count > 0 && reader->elements.items[0].kind == VERTICES) {
    return read_elements(reader, true, true);
  }
  const gp_scanner start = *reader->scanner;
  GP_TRY(read_elements(reader, true, false));
  *reader->scanner = start;
  return read_elements(reader, false, true);
}

static gp_status read_ply(gp_scanner *scanner, gp_triangles *triangles) {
  ply_reader reader = {.scanner = scanner, .triangles = triangles};
  gp_status status = read_header(&reader);
  if (status == GP_OK) {
    status = read_body(&reader);
  }
  free(reader.elements.items);
  free(reader.properties.items);
  free(reader.corners.items);
  return status;
}

static void write_text(FILE *file, const gp_triangles *triangles) {
  for (int64_t i = 0; i < triangles->vertices.count; i++) {
    const double *at = triangles->vertices.items[i].at;
    fprintf(file, "%.17g %.17g %.17g\n", at[0], at[1], at[2]);
  }
  for (int64_t i = 0; i < triangles->faces.count; i++) {
    const int32_t *corners = triangles->faces.items[i].corners;
    fprintf(file, "3 %d %d %d\n", corners[0], corners[1], corners[2]);
  }
}

static void write_binary(FILE *file, const gp_triangles *triangles) {
  enum { AT_ONCE = 256 };
  char records[AT_ONCE * sizeof(gp_vertex)];
  for (int64_t first = 0; first < triangles->vertices.count; first += AT_ONCE) {
    char *next = records;
    for (int64_t i = first; i < gp_min(first + AT_ONCE, triangles->vertices.count); i++) {
      for (int axis = 0; axis < 3; axis++) {
        uint64_t bits;
        memcpy(&bits, &triangles->vertices.items[i].at[axis], sizeof bits);
        next = gp_put_little_endian(next, bits, 8);
      }
    }
    fwrite(records, 1, (size_t)(next - records), file);
  }
  for (int64_t first = 0; first < triangles->faces.count; first += AT_ONCE) {
    char *next = records;
    for (int64_t i = first; i < gp_min(first + AT_ONCE, triangles->faces.count); i++) {
      *next++ = 3;
      for (int corner = 0; corner < 3; corner++) {
        next = gp_put_little_endian(next, (uint64_t)triangles->faces.items[i].corners[corner], 4);
      }
    }
    fwrite(records, 1, (size_t)(next - records), file);
  }
}

static void write_ply(FILE *file, const gp_triangles *triangles, bool as_text) {
  fprintf(file,
          "ply\nformat %s 1.0\nelement vertex %lld\n"
          "property double x\nproperty double y\nproperty double z\n"
          "element face %lld\nproperty list uchar int vertex_indices\nend_header\n",
          as_text ? "ascii" : "binary_little_endian", (long long)triangles->vertices.count,
          (long long)triangles->faces.count);
  (as_text ? write_text : write_binary)(file, triangles);
}

const gp_mesh_format gp_ply_format = {"ply", read_ply, write_ply};
