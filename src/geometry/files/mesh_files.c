#include "geometry/files/mesh_files.h"

#include "io/output_file.h"

const gp_mesh_format *gp_mesh_format_named(const char *extension) {
  static const gp_mesh_format *const formats[] = {
      &gp_stl_format, &gp_ply_format, &gp_obj_format,     &gp_off_format,
      &gp_3mf_format, &gp_glb_format, &gp_polydata_format};
  for (size_t i = 0; i < GP_COUNT_OF(formats); i++) {
    if (strcmp(formats[i]->extension, extension) == 0) {
      return formats[i];
    }
  }
  return NULL;
}

gp_status gp_triangles_read(gp_scanner *scanner, const gp_mesh_format *format,
                            gp_triangles *triangles) {
  *triangles = (gp_triangles){0};
  gp_status status = gp_blame_file(scanner, format->read(scanner, triangles));
  if (status == GP_OK && triangles->faces.count == 0) {
    status = gp_scan_fail(scanner, "the file has no faces, so it describes no solid");
  }
  if (status != GP_OK) {
    gp_triangles_release(triangles);
  }
  return status;
}

typedef struct save_job {
  const gp_triangles *triangles;
  const gp_mesh_format *format;
  bool as_text;
} save_job;

static gp_status write_triangles(FILE *file, void *data) {
  const save_job *job = data;
  job->format->write(file, job->triangles, job->as_text);
  return GP_OK;
}

gp_status gp_triangles_save(const gp_triangles *triangles, const char *path,
                            const gp_mesh_format *format, bool as_text) {
  if (format->write == NULL) {
    return gp_fail(GP_ERROR_ARGUMENT, "can't write .%s files", format->extension);
  }
  return gp_write_file(path, write_triangles, &(save_job){triangles, format, as_text});
}

gp_status gp_check_corner(const gp_scanner *scanner, int64_t index, int64_t vertex_count) {
  if (index < 0 || index >= vertex_count || index >= GP_MAX_VERTICES) {
    return gp_scan_fail(scanner, "the vertex index %lld is out of range: there are %lld vertices",
                        (long long)index, (long long)vertex_count);
  }
  return GP_OK;
}

gp_status gp_add_corner(const gp_scanner *scanner, gp_corner_list *corners, int64_t index,
                        int64_t vertex_count) {
  GP_TRY(gp_check_corner(scanner, index, vertex_count));
  return GP_LIST_ADD(*corners, (int32_t)index);
}

gp_status gp_add_face(gp_triangles *triangles, const int32_t *corners, int64_t count) {
  return count < 3 ? GP_OK : gp_triangles_add_polygon(triangles, corners, count);
}

gp_status gp_add_strip(gp_triangles *triangles, const int32_t *corners, int64_t count) {
  for (int64_t i = 0; i + 2 < count; i++) {
    const int32_t face[3] = {corners[i + i % 2], corners[i + 1 - i % 2], corners[i + 2]};
    if (face[0] != face[1] && face[1] != face[2] && face[2] != face[0]) { // Else it joins strips.
      GP_TRY(gp_triangles_add_polygon(triangles, face, 3));
    }
  }
  return GP_OK;
}
