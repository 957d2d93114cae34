#include "fem/space/choice.h"

#include "base/alloc.h"
#include "base/sorting.h"
#include "fem/kernels/hanging.h"

#include <stdlib.h>
#include <string.h>

int64_t gp_find_tag(const int32_t *tags, int64_t count, int32_t tag) {
  const int32_t *found = bsearch(&tag, tags, (size_t)count, sizeof tag, gp_compare_int32);
  return found != NULL ? found - tags : -1;
}

static gp_status choose_boundary(const gp_topology *topology, uint8_t *chosen) {
  uint8_t *uses;
  GP_TRY(gp_topology_count_side_uses(topology, &uses));
  for (int64_t cell = 0; cell < topology->cell_count; cell++) {
    int bits = 0;
    for (int side = 0; side < gp_reference_of(topology, cell)->side_count; side++) {
      bits |= (uses[gp_face_entity(topology, cell, side)] == 1) << side;
    }
    chosen[cell] = (uint8_t)bits;
  }
  free(uses);
  return GP_OK;
}

static bool face_hangs(const gp_mesh *mesh, const gp_tagged_face *face) {
  const int mask = gp_constraint_mask(mesh, face->cell);
  const int axis = face->side / 2;
  return gp_mask_hanging_face(mask, axis) && gp_mask_upper_child(mask, axis) == face->side % 2;
}

// An interior face that is tagged from both sides counts once: whole faces come first, and then the
// hanging parts of those that weren't taken.
static gp_status choose_tagged(const gp_mesh *mesh, const gp_choice *choice, uint8_t *chosen) {
  bool *is_taken;
  GP_TRY(GP_ALLOC(is_taken, mesh->topology->entity_count));
  for (int takes_parts = 0; takes_parts < 2; takes_parts++) {
    for (int64_t i = 0; i < mesh->tagged_face_count; i++) {
      const gp_tagged_face *face = &mesh->tagged_faces[i];
      bool *taken = &is_taken[gp_face_entity(mesh->topology, face->cell, face->side)];
      if (!*taken && face_hangs(mesh, face) == takes_parts &&
          gp_find_tag(choice->tags, choice->tag_count, face->tag) >= 0) {
        chosen[face->cell] |= 1 << face->side;
        *taken = !takes_parts;
      }
    }
  }
  free(is_taken);
  return GP_OK;
}

gp_status gp_choose(const gp_mesh *mesh, const gp_choice *choice, uint8_t **chosen) {
  uint8_t *bits;
  GP_TRY(GP_ALLOC(bits, mesh->cell_count));
  gp_status status = GP_OK;
  if (choice->kind == GP_ALL_CELLS) {
    memset(bits, 1 << GP_WHOLE_CELL, (size_t)mesh->cell_count);
  } else if (choice->kind == GP_TAGGED_CELLS) {
    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
      bits[cell] = (gp_find_tag(choice->tags, choice->tag_count, mesh->cell_tags[cell]) >= 0)
                   << GP_WHOLE_CELL;
    }
  } else if (choice->kind == GP_TAGGED_FACES || mesh->cuts != NULL) { // That has no such sides.
    status = choose_tagged(mesh, choice, bits);
  } else {
    status = choose_boundary(mesh->topology, bits);
  }
  if (status != GP_OK) {
    free(bits);
    return status;
  }
  for (int64_t cell = 0; choice->only_hanging && cell < mesh->cell_count; cell++) {
    bits[cell] = gp_constraint_mask(mesh, cell) != 0 ? bits[cell] : 0;
  }
  for (int64_t cell = 0; choice->only_flagged != NULL && cell < mesh->cell_count; cell++) {
    bits[cell] = choice->only_flagged[cell] ? bits[cell] : 0;
  }
  *chosen = bits;
  return GP_OK;
}
