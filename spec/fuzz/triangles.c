// Feeds each reader of triangle meshes, and queries what they accept. Seed it with the files of
// spec/geometry/files, and the model in pyramid.3mf.
#include "geometry/files/mesh_files.h"
#include "geometry/kernels/mesh_distance.h"
#include "geometry/triangles/mesh.h"

#include <stdlib.h>

static void query(const gp_triangle_mesh *mesh) {
  gp_mesh_sdf *sdf = malloc(gp_mesh_sdf_bytes(mesh, GP_F64));
  if (sdf != NULL && gp_mesh_sdf_build(mesh, GP_F64, 1, sdf) == GP_OK) {
    const vec3 centre = times(0.5, plus(load_vec3(sdf->low), load_vec3(sdf->high)));
    mesh_memory memory = no_mesh_memory();
    if (!isfinite(mesh_distance(sdf, centre, &memory))) {
      abort();
    }
  }
  free(sdf);
}

static void try_format(const gp_mesh_format *format, const uint8_t *bytes, size_t size) {
  gp_scanner scanner;
  gp_triangles triangles;
  gp_triangle_mesh *mesh = NULL;
  if (gp_scanner_open_bytes("input", bytes, size, &scanner) == GP_OK &&
      gp_triangles_read(&scanner, format, &triangles) == GP_OK &&
      gp_triangle_mesh_create(&triangles, false, &mesh) == GP_OK) {
    query(mesh);
  }
  gp_triangle_mesh_destroy(mesh);
  gp_scanner_close(&scanner);
}

static void put_number(FILE *file, uint64_t number, int size) {
  char bytes[sizeof number];
  fwrite(bytes, 1, (size_t)(gp_put_little_endian(bytes, number, size) - bytes), file);
}

static void put_member(FILE *file, FILE *directory, const char *name, const void *data,
                       size_t size) {
  uint32_t checksum = UINT32_MAX;
  for (size_t bit = 0; bit < 8 * size; bit++) {
    checksum ^= bit % 8 == 0 ? ((const uint8_t *)data)[bit / 8] : 0;
    checksum = checksum >> 1 ^ (checksum & 1) * 0xedb88320;
  }
  const uint64_t offset = (uint64_t)ftell(file), facts[] = {~checksum, size, size, strlen(name)};
  fwrite("PK\3\4\24\0\0\0\0\0\0\0\0\0", 1, 14, file);
  fwrite("PK\1\2\24\0\24\0\0\0\0\0\0\0\0\0", 1, 16, directory);
  for (size_t i = 0; i < GP_COUNT_OF(facts); i++) {
    put_number(file, facts[i], 4);
    put_number(directory, facts[i], 4);
  }
  put_number(directory, 0, 6);
  put_number(directory, offset << 32, 8);
  fputs(name, file);
  fputs(name, directory);
  fwrite(data, 1, size, file);
}

// An archive's checksums would keep every change from its model.
static void try_as_3mf_model(const uint8_t *bytes, size_t size) {
  static const char relationships[] =
      "<Relationships><Relationship Target='m' Type='/3dmodel'/></Relationships>";
  char *archive, *listing;
  size_t archive_size, listing_size;
  FILE *file = open_memstream(&archive, &archive_size);
  FILE *directory = open_memstream(&listing, &listing_size);
  put_member(file, directory, "_rels/.rels", relationships, strlen(relationships));
  put_member(file, directory, "m", bytes, size);
  fclose(directory);
  const uint64_t offset = (uint64_t)ftell(file);
  fwrite(listing, 1, listing_size, file);
  fwrite("PK\5\6\0\0\0\0\2\0\2\0", 1, 12, file);
  put_number(file, listing_size, 4);
  put_number(file, offset, 6);
  fclose(file);
  try_format(&gp_3mf_format, (const uint8_t *)archive, archive_size);
  free(archive);
  free(listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  gp_limit_host_memory(4 << 20); // A few bytes may rightly place millions of triangles.
  try_as_3mf_model(bytes, size);
  try_format(&gp_stl_format, bytes, size);
  try_format(&gp_ply_format, bytes, size);
  try_format(&gp_obj_format, bytes, size);
  try_format(&gp_off_format, bytes, size);
  try_format(&gp_3mf_format, bytes, size);
  try_format(&gp_glb_format, bytes, size);
  try_format(&gp_polydata_format, bytes, size);
  return 0;
}
