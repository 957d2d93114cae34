#include "fem/space/cell_set.h"

#include "base/alloc.h"
#include "mesh/cut/cuts.h"

#include <stdlib.h>

typedef struct sorting {
  gp_space *ordering;
  bool is_whole;     // Whether the choice is of all the cells.
  uint8_t *chosen;   // As gp_choose gives it.
  uint8_t *in_block; // Likewise, for one block.
} sorting;

static int key_of(const gp_space *space, int64_t cell, int side) {
  const gp_cell_kind kind = gp_kind_of(space->mesh->topology, cell);
  return 8 * (int)kind + 4 * gp_is_cut(space->mesh, cell) +
         2 * (gp_turned_face_axis(kind, side) == 1) + !space->is_affine[cell];
}

static gp_status add_block(gp_context *context, gp_cell_set *set, const sorting *s,
                           gp_cell_block_shape shape, const gp_cell_set_options *options) {
  gp_cell_block **block = &set->blocks[set->block_count++];
  GP_TRY(gp_cell_block_create(context, set->device, set->space, shape, options->numbering,
                              &s->ordering->partition, s->in_block, block));
  (*block)->point_choice =
      (gp_point_choice){gp_space_retain(s->ordering), options->degree, options->affine_degree};
  (*block)->first = set->count;
  set->count += (*block)->count;
  set->lanes = (*block)->lanes;
  return GP_OK;
}

// Moves the choices that are like the first one left, in `first_cell`, to a block of their own.
static gp_cell_block_shape take_block(const gp_space *space, sorting *s, int64_t first_cell) {
  const int first_side = __builtin_ctz(s->chosen[first_cell]);
  const int key = key_of(space, first_cell, first_side);
  for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
    s->in_block[cell] = 0;
    for (unsigned sides = s->chosen[cell]; sides != 0; sides &= sides - 1) {
      const int side = __builtin_ctz(sides);
      s->in_block[cell] |= (key_of(space, cell, side) == key) << side;
    }
    s->chosen[cell] ^= s->in_block[cell];
  }
  const gp_cell_kind kind = gp_kind_of(space->mesh->topology, first_cell);
  const bool is_cut = gp_is_cut(space->mesh, first_cell);
  return (gp_cell_block_shape){kind, gp_turned_face_axis(kind, first_side),
                               space->is_affine[first_cell] && !is_cut, .is_cut = is_cut};
}

// An immersed mesh's faces are one block.
static gp_status add_cut_faces(gp_context *context, gp_cell_set *set,
                               const gp_cell_set_options *options, const sorting *s) {
  const gp_choice *choice = &options->choice;
  gp_cell_block_shape shape = {gp_tensor_kind(set->space->mesh->dim), GP_NO_FACE, .is_cut = true,
                               .cut_tags = choice->kind == GP_BOUNDARY_FACES ? GP_ON_BOUNDARY : 0};
  for (int64_t i = 0; i < choice->tag_count; i++) {
    shape.cut_tags |= gp_cut_tag_bit(set->space->mesh->cuts, choice->tags[i]);
  }
  memcpy(s->in_block, s->chosen, (size_t)set->space->mesh->cell_count);
  memset(s->chosen, 0, (size_t)set->space->mesh->cell_count);
  return shape.cut_tags != 0 ? add_block(context, set, s, shape, options) : GP_OK;
}

static gp_status sort_into_blocks(gp_context *context, gp_cell_set *set,
                                  const gp_cell_set_options *options, sorting *s) {
  const gp_space *space = set->space;
  const gp_mesh *mesh = space->mesh;
  const bool has_cut_faces = mesh->cuts != NULL && options->choice.kind > GP_TAGGED_CELLS;
  gp_choice choice = options->choice;
  choice.kind = has_cut_faces ? GP_ALL_CELLS : choice.kind;
  GP_TRY(gp_choose(mesh, &choice, &s->chosen));
  GP_TRY(GP_ALLOC(s->in_block, mesh->cell_count));
  for (int64_t cell = 0; space->roles != NULL && cell < mesh->cell_count; cell++) {
    if (space->roles[cell] & options->omitted_roles) {
      s->chosen[cell] = s->is_whole = false;
    }
  }
  GP_TRY(has_cut_faces ? add_cut_faces(context, set, options, s) : GP_OK);
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    while (s->chosen[cell] != 0) {
      GP_TRY(add_block(context, set, s, take_block(space, s, cell), options));
    }
  }
  if (set->block_count == 0) {
    const gp_cell_kind kind = gp_tensor_kind(mesh->dim);
    const int side = options->choice.kind <= GP_TAGGED_CELLS ? GP_WHOLE_CELL : 0;
    const gp_cell_block_shape shape = {kind, gp_turned_face_axis(kind, side), .is_affine = false};
    GP_TRY(add_block(context, set, s, shape, options));
  }
  set->blocks[0]->can_overwrite = s->is_whole && (!gp_device_is_host(set->device) ||
                                                  (set->block_count == 1 && s->ordering == space));
  return GP_OK;
}

static gp_status keep_if_ok(gp_cell_set **set, gp_status status) {
  if (status != GP_OK) {
    gp_cell_set_release(*set);
    *set = NULL;
  }
  return status;
}

static gp_status fail_on_other_mesh(void) {
  return gp_fail(GP_ERROR_ARGUMENT, "the spaces are on different meshes");
}

gp_status gp_cell_set_create(gp_context *context, gp_device *device, gp_space *space,
                             const gp_cell_set_options *options, gp_cell_set **set) {
  const gp_choice *choice = &options->choice;
  sorting s = {.ordering = options->order_of != NULL ? options->order_of : space,
               .is_whole = choice->kind == GP_ALL_CELLS && !choice->only_hanging &&
                           choice->only_flagged == NULL};
  if (s.ordering->mesh != space->mesh) {
    return fail_on_other_mesh();
  }
  GP_TRY(GP_ALLOC(*set, 1));
  **set = (gp_cell_set){.space = gp_space_retain(space), .device = device};
  const gp_status status = sort_into_blocks(context, *set, options, &s);
  free(s.chosen);
  free(s.in_block);
  return keep_if_ok(set, status);
}

gp_status gp_cell_set_copy(gp_context *context, const gp_cell_set *set, gp_space *space,
                           gp_cell_set **copy) {
  if (space->mesh != set->space->mesh) {
    return fail_on_other_mesh();
  }
  GP_TRY(GP_ALLOC(*copy, 1));
  **copy = (gp_cell_set){gp_space_retain(space), set->device, set->lanes, set->count,
                         set->block_count,       {NULL}};
  gp_status status = GP_OK;
  for (int i = 0; status == GP_OK && i < set->block_count; i++) {
    status = gp_cell_block_copy(context, set->blocks[i], space, &(*copy)->blocks[i]);
  }
  return keep_if_ok(copy, status);
}

void gp_cell_set_release(gp_cell_set *set) {
  if (set != NULL) {
    for (int i = 0; i < set->block_count; i++) {
      gp_cell_block_release(set->blocks[i]);
    }
    gp_space_release(set->space);
    free(set);
  }
}

gp_status gp_cell_set_prepare_tables(gp_context *context, const gp_cell_set *set, gp_dtype dtype) {
  bool *is_taken = NULL;
  gp_status status = set->blocks[0]->numbering == GP_OWNED_DOFS
                         ? GP_ALLOC(is_taken, set->space->dof_count)
                         : GP_OK;
  for (int i = 0; status == GP_OK && i < set->block_count; i++) {
    status = gp_cell_block_prepare_table(context, set->blocks[i], dtype, is_taken);
  }
  free(is_taken);
  const gp_cell_block *first = set->blocks[0];
  const bool lacks_sums = !gp_device_is_host(set->device) && first->numbering == GP_SHARED_DOFS &&
                          first->sums.sources == NULL;
  return status == GP_OK && lacks_sums ? gp_list_sums(context, set->blocks, set->block_count)
                                       : status;
}
