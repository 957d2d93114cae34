// STL. Stored normals are ignored: many programs leave them zero, or NaN.
#include "base/integer.h"
#include "geometry/files/mesh_files.h"
#include "geometry/kernels/real.h"

#include <stdlib.h>

enum { TITLE_BYTES = 80, HEADER_BYTES = 84, FACE_BYTES = 50 };

// A binary title may begin with "solid" too. But the count after it has a control character, as its
// top byte is below 9 for any count within the limit.
static bool is_binary(const gp_scanner *scanner) {
  const int64_t size = gp_scan_bytes_left(scanner);
  const bool is_utf16 = size >= 2 && (memcmp(scanner->at, "\xff\xfe", 2) == 0 ||
                                      memcmp(scanner->at, "\xfe\xff", 2) == 0);
  const bool is_gzip = size >= 3 && memcmp(scanner->at, "\x1f\x8b\x08", 3) == 0;
  for (int64_t i = 0; i < size && i < HEADER_BYTES + FACE_BYTES; i++) {
    if ((unsigned char)scanner->at[i] < '\t') {
      return !is_utf16 && !is_gzip; // The text reader names those.
    }
  }
  return false;
}

static gp_status read_binary_face(gp_scanner *scanner, gp_triangles *triangles) {
  const char *skipped;
  GP_TRY(gp_scan_bytes(scanner, "a normal", 12, &skipped));
  int32_t corners[3];
  for (int corner = 0; corner < 3; corner++) {
    double at[3];
    for (int axis = 0; axis < 3; axis++) {
      GP_TRY(gp_scan_binary_real(scanner, "a coordinate", 4, &at[axis]));
    }
    corners[corner] = (int32_t)triangles->vertices.count;
    GP_TRY(gp_triangles_add_vertex(triangles, at));
  }
  GP_TRY(gp_scan_bytes(scanner, "a triangle's attribute", 2, &skipped));
  return gp_triangles_add_polygon(triangles, corners, 3);
}

static gp_status read_binary(gp_scanner *scanner, gp_triangles *triangles) {
  const char *title;
  int64_t count;
  GP_TRY(gp_scan_bytes(scanner, "the header", TITLE_BYTES, &title));
  GP_TRY(gp_scan_binary_integer(scanner, "the number of triangles", 4, false, &count));
  GP_TRY(gp_scan_check_count(scanner, "triangles", count, FACE_BYTES));
  // Programs that stream leave the count too low, and others pad the file with one repeated byte.
  const int64_t room = gp_scan_bytes_left(scanner), extra = room - count * FACE_BYTES;
  const char *rest = scanner->end - extra;
  if (extra > 0 && extra % FACE_BYTES == 0 && memcmp(rest, rest + 1, (size_t)extra - 1) != 0) {
    count = room / FACE_BYTES;
  }
  for (int64_t face = 0; face < count; face++) {
    GP_TRY(read_binary_face(scanner, triangles));
  }
  return GP_OK;
}

static gp_status read_facet(gp_scanner *scanner, gp_triangles *triangles, gp_corner_list *corners) {
  GP_TRY(gp_scan_expect(scanner, "facet"));
  if (gp_scan_accept(scanner, "normal")) {
    for (int axis = 0; axis < 3 && !gp_text_is(gp_scan_peek(scanner), "outer"); axis++) {
      gp_text word;
      GP_TRY(gp_scan_word(scanner, "a normal", &word));
    }
  }
  GP_TRY(gp_scan_expect(scanner, "outer"));
  GP_TRY(gp_scan_expect(scanner, "loop"));
  corners->count = 0;
  while (gp_scan_accept(scanner, "vertex")) {
    double at[3];
    GP_TRY(gp_scan_reals(scanner, "a coordinate", 3, at));
    GP_TRY(GP_LIST_ADD(*corners, (int32_t)triangles->vertices.count));
    GP_TRY(gp_triangles_add_vertex(triangles, at));
  }
  GP_TRY(gp_scan_expect(scanner, "endloop"));
  GP_TRY(gp_triangles_add_polygon(triangles, corners->items, corners->count));
  return gp_scan_expect(scanner, "endfacet");
}

static gp_status read_solids(gp_scanner *scanner, gp_triangles *triangles,
                             gp_corner_list *corners) {
  GP_TRY(gp_scan_begin_text(scanner));
  do {
    GP_TRY(gp_scan_expect(scanner, "solid"));
    gp_scan_line(scanner);
    while (!gp_scan_accept(scanner, "endsolid") && !gp_scan_accept(scanner, "end")) {
      if (gp_scan_at_end(scanner)) {
        return gp_scan_fail(scanner, "the file ends before \"endsolid\"; it may be cut short");
      }
      GP_TRY(read_facet(scanner, triangles, corners));
    }
    gp_scan_line(scanner);
  } while (!gp_scan_at_end(scanner));
  return GP_OK;
}

static gp_status read_stl(gp_scanner *scanner, gp_triangles *triangles) {
  if (is_binary(scanner)) {
    return read_binary(scanner, triangles);
  }
  gp_corner_list corners = {0};
  const gp_status status = read_solids(scanner, triangles, &corners);
  free(corners.items);
  return status;
}

static vec3 unit_normal(const gp_triangles *triangles, int64_t face) {
  double normal[3];
  gp_face_normal(triangles, face, normal);
  return unit(load_vec3(normal));
}

static inline char *put_float(char *to, double value) {
  const float single = (float)value;
  uint32_t bits;
  memcpy(&bits, &single, sizeof bits);
  return gp_put_little_endian(to, bits, 4);
}

static inline char *put_floats(char *to, vec3 vector) {
  return put_float(put_float(put_float(to, vector.x), vector.y), vector.z);
}

static void write_binary(FILE *file, const gp_triangles *triangles) {
  enum { AT_ONCE = 128 };
  fprintf(file, "%-*s", TITLE_BYTES, "gpuport");
  char records[AT_ONCE * FACE_BYTES];
  gp_put_little_endian(records, (uint64_t)triangles->faces.count, 4);
  fwrite(records, 4, 1, file);
  for (int64_t first = 0; first < triangles->faces.count; first += AT_ONCE) {
    const int64_t count = gp_min(AT_ONCE, triangles->faces.count - first);
    char *next = records;
    for (int64_t face = first; face < first + count; face++) {
      const vec3 a = load_vec3(gp_corner(triangles, face, 0));
      const vec3 b = load_vec3(gp_corner(triangles, face, 1));
      const vec3 c = load_vec3(gp_corner(triangles, face, 2));
      next = put_floats(next, unit(cross(minus(b, a), minus(c, a))));
      next = gp_put_little_endian(put_floats(put_floats(put_floats(next, a), b), c), 0, 2);
    }
    fwrite(records, FACE_BYTES, (size_t)count, file);
  }
}

static void write_text(FILE *file, const gp_triangles *triangles) {
  fputs("solid gpuport\n", file);
  for (int64_t face = 0; face < triangles->faces.count; face++) {
    const vec3 normal = unit_normal(triangles, face);
    fprintf(file, "facet normal %.9g %.9g %.9g\n outer loop\n", normal.x, normal.y, normal.z);
    for (int corner = 0; corner < 3; corner++) {
      const double *at = gp_corner(triangles, face, corner);
      fprintf(file, "  vertex %.17g %.17g %.17g\n", at[0], at[1], at[2]);
    }
    fputs(" endloop\nendfacet\n", file);
  }
  fputs("endsolid gpuport\n", file);
}

static void write_stl(FILE *file, const gp_triangles *triangles, bool as_text) {
  (as_text ? write_text : write_binary)(file, triangles);
}

const gp_mesh_format gp_stl_format = {"stl", read_stl, write_stl};
