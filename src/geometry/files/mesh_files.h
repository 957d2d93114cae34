// STL, PLY, OBJ, OFF, 3MF, GLB and legacy VTK files.
#ifndef GP_GEOMETRY_MESH_FILES_H
#define GP_GEOMETRY_MESH_FILES_H

#include "geometry/triangles/triangles.h"
#include "io/typed_numbers.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

typedef struct gp_mesh_format {
  const char *extension; // In lower case, with no dot.
  // Adds to `triangles`, which the caller releases whatever happens.
  gp_status (*read)(gp_scanner *scanner, gp_triangles *triangles);
  void (*write)(FILE *file, const gp_triangles *triangles, bool as_text); // Or NULL.
} gp_mesh_format;

extern const gp_mesh_format gp_stl_format, gp_ply_format, gp_obj_format, gp_off_format,
    gp_3mf_format, gp_glb_format, gp_polydata_format;

// NULL if there is none.
const gp_mesh_format *gp_mesh_format_named(const char *extension);

// Refuses a file with no faces. On failure nothing is left to release.
gp_status gp_triangles_read(gp_scanner *scanner, const gp_mesh_format *format,
                            gp_triangles *triangles);
gp_status gp_triangles_save(const gp_triangles *triangles, const char *path,
                            const gp_mesh_format *format, bool as_text);

// For the formats

// Puts the place in the file before the message of a failure that the file caused.
static inline gp_status gp_blame_file(const gp_scanner *scanner, gp_status status) {
  return status == GP_ERROR_ARGUMENT ? gp_scan_fail(scanner, "%s", gp_message()) : status;
}

typedef GP_LIST(int32_t) gp_corner_list;

// These refuse an index, counted from 0, that isn't below `vertex_count`.
gp_status gp_check_corner(const gp_scanner *scanner, int64_t index, int64_t vertex_count);
gp_status gp_add_corner(const gp_scanner *scanner, gp_corner_list *corners, int64_t index,
                        int64_t vertex_count);
// Adds a polygon, unless it has too few corners to have an area.
gp_status gp_add_face(gp_triangles *triangles, const int32_t *corners, int64_t count);
// Adds the triangles of a strip.
gp_status gp_add_strip(gp_triangles *triangles, const int32_t *corners, int64_t count);

// Writes the low `size` bytes, the least significant first.
// Gives the place after them.
static inline char *gp_put_little_endian(char *to, uint64_t bits, int size) {
  bits = htole64(bits);
  memcpy(to, &bits, (size_t)size);
  return to + size;
}

#endif
