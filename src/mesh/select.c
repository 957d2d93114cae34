#include "mesh/select.h"

#include "mesh/cell_map.h"
#include "mesh/cut/cuts.h"
#include "mesh/entities.h"

#include <stdlib.h>
#include <string.h>

// `numbers` gets each member's number in the part, from 1, or 0.
static gp_status select_members(const gp_forest *whole, const uint8_t *kept, int32_t *numbers,
                                gp_forest **part) {
  int64_t cell_count = 0;
  for (int32_t cell = 0; cell < whole->cell_count; cell++) {
    cell_count += kept[cell] != 0;
    for (int32_t member = cell; kept[cell] && member >= 0; member = whole->parents[member]) {
      numbers[member] = 1;
    }
  }
  int32_t count = 0;
  for (int64_t member = 0; member < whole->member_count; member++) {
    numbers[member] = numbers[member] != 0 ? ++count : 0;
  }
  const int dim = whole->dim;
  GP_TRY(gp_forest_allocate(dim, cell_count, count, whole->vertex_count, part));
  GP_TRY(whole->kinds != NULL ? GP_ALLOC((*part)->kinds, count) : GP_OK);
  for (int64_t member = 0; member < whole->member_count; member++) {
    const int64_t to = numbers[member] - 1;
    if (to >= 0) {
      memcpy((*part)->corners + (to << dim), whole->corners + (member << dim),
             sizeof(int32_t) << dim);
      (*part)->parents[to] = whole->parents[member] < 0 ? -1 : numbers[whole->parents[member]] - 1;
      (*part)->child_numbers[to] = whole->child_numbers[member];
      if (whole->kinds != NULL) {
        (*part)->kinds[to] = whole->kinds[member];
      }
    }
  }
  return GP_OK;
}

static gp_status copy_cells(const gp_mesh *mesh, const int32_t *numbers, gp_mesh *part) {
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    if (numbers[cell] != 0) {
      double points[3 * GP_MAX_CELL_NODES];
      gp_mesh_cell_points(mesh, cell, points);
      gp_mesh_set_cell_points(part, numbers[cell] - 1, points);
      part->cell_tags[numbers[cell] - 1] = mesh->cell_tags[cell];
    }
  }
  for (int64_t i = 0; i < mesh->tagged_face_count; i++) {
    gp_tagged_face face = mesh->tagged_faces[i];
    face.cell = numbers[face.cell] - 1;
    GP_TRY(face.cell >= 0 ? gp_mesh_tag_face(part, face) : GP_OK);
  }
  for (int64_t i = 0; i < mesh->tagged_entity_count; i++) {
    gp_tagged_entity tagged = mesh->tagged_entities[i];
    tagged.cell = numbers[tagged.cell] - 1;
    GP_TRY(tagged.cell >= 0 ? gp_mesh_tag_entity(part, tagged) : GP_OK);
  }
  GP_TRY(gp_cuts_copy(mesh, numbers, part));
  return gp_mesh_copy_groups(mesh, part);
}

gp_status gp_mesh_select(const gp_mesh *mesh, const uint8_t *kept, gp_mesh **part) {
  int32_t *numbers;
  GP_TRY(GP_ALLOC(numbers, mesh->forest->member_count));
  gp_forest *forest = NULL;
  gp_status status = select_members(mesh->forest, kept, numbers, &forest);
  status = status == GP_OK ? gp_mesh_create(forest, mesh->geometry_order, part) : status;
  status = status == GP_OK ? copy_cells(mesh, numbers, *part) : status;
  gp_forest_release(forest);
  free(numbers);
  return status;
}
