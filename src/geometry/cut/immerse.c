#include "geometry/cut/immerse.h"

#include "geometry/cut/lift.h"
#include "geometry/cut/team.h"
#include "mesh/cut/moments.h"
#include "mesh/cut/neighbours.h"
#include "mesh/select.h"
#include "mesh/voxels.h"

#include <stdlib.h>

// A cell that lacks no more than this is whole, and a facet this near to a plane is in it.
static const double rounding = 1e-8, in_plane = 1e-5;

typedef struct touch_search {
  gp_cell_grid grid;
  uint8_t *flags;
} touch_search;

static void flag_tile(void *data, int thread, const gp_tile *tile, bool is_inside) {
  (void)thread;
  const touch_search *search = data;
  gp_fill_tile(&search->grid, tile, is_inside, search->flags);
}

static void flag_leaf(void *data, int thread, const gp_tile *tile, const gp_program *program) {
  (void)program;
  flag_tile(data, thread, tile, true);
}

// The cutter sees no surface that lies exactly on a cell's side, so its grid is a little off.
static gp_cell_grid shifted_grid(const gp_immersion *immersion) {
  static const double shares[3] = {1, 1.3247, 1.7549};
  gp_cell_grid grid = immersion->grid;
  const double inset = gp_cutter_inset(&grid, immersion->axes);
  for (int axis = 0; axis < 3; axis++) {
    grid.low[axis] += axis < immersion->axes ? shares[axis] * 16 * inset : 0;
  }
  return grid;
}

gp_status gp_find_touched_cells(const gp_immersion *immersion, uint8_t *flags) {
  touch_search search = {.grid = shifted_grid(immersion)};
  search.flags = flags;
  gp_cutting_team team = {0};
  gp_status status = gp_cutting_team_create(immersion->sdf, &search.grid, immersion->axes, &team);
  if (status == GP_OK) {
    status = gp_visit_cells(&team, &(gp_tile_visitor){flag_tile, flag_leaf, NULL, &search});
  }
  gp_cutting_team_release(&team);
  return status;
}

typedef struct job {
  const gp_immersion *immersion;
  gp_cell_grid grid;
  gp_mesh *mesh; // A copy of the background.
  gp_cutting_team team;
  gp_moment_rules *volume_rules;
  int32_t *firsts, *nexts; // Lists of the mesh's cells, from 1, for each of the grid's.
  _Atomic bool is_out_of_memory;
} job;

typedef struct cell_job {
  job *whole;
  gp_cell_box box;
  gp_cell_cut *cut;
  int walls; // A bit for each of its sides that is the grid's.
} cell_job;

static void note(job *whole, gp_status status) {
  if (status != GP_OK) {
    whole->is_out_of_memory = true;
  }
}

static uint64_t tags_of(const cell_job *own, const gp_piece *facet, int side) {
  const gp_immersion *immersion = own->whole->immersion;
  const bool is_surface = side == GP_ON_SURFACE || (immersion->uncut_sides >> side & 1);
  uint64_t tags = GP_ON_BOUNDARY | (uint64_t)is_surface << GP_SURFACE_TAG;
  const gp_facet_point flat = gp_facet_at(facet, gp_lift_places[0], 0);
  for (int plane = 0; plane < 2 * immersion->axes; plane++) {
    const int axis = plane / 2;
    const double end = (plane % 2 ? immersion->part.high : immersion->part.low)[axis];
    const double place = (end - own->box.low[axis]) / own->box.size[axis];
    bool is_in_plane =
        flat.normal[axis] * flat.normal[axis] > 0.5 * gp_dot3(flat.normal, flat.normal);
    for (int corner = 0; corner < 3; corner++) {
      is_in_plane = is_in_plane && fabs(facet->corners[corner][axis] - place) < in_plane;
    }
    tags |= (uint64_t)is_in_plane << (plane + 1);
  }
  return tags;
}

static void add_triangle(void *data, const vec3 at[3], int side, double base) {
  const cell_job *own = data;
  gp_piece piece = {.base = base, .kind = GP_TRIANGLE_PIECE};
  for (int k = 0; k < 9; k++) {
    piece.corners[k / 3][k % 3] = gp_component(at[k / 3], k % 3);
  }
  if (side == GP_ON_SURFACE || (own->walls >> side & 1)) {
    piece.tags = tags_of(own, &piece, side);
  } else if (own->whole->immersion->axes == 2 && side == GP_CELL_SIDES - 1) {
    piece.kind = GP_FLOOR_PIECE;
  } else if (isnan(base)) {
    return;
  }
  piece.is_curved = side == GP_ON_SURFACE;
  note(own->whole, GP_LIST_ADD(own->cut->pieces, piece));
}

static void add_box(void *data, vec3 low, vec3 size) {
  const cell_job *own = data;
  const gp_piece box = {
      {{low.x, low.y, low.z}, {size.x, size.y, size.z}}, .base = NAN, .kind = GP_BOX_PIECE};
  note(own->whole, GP_LIST_ADD(own->cut->pieces, box));
  for (int side = 0; side < GP_CELL_SIDES; side++) {
    const int axis = side / 2, end = side % 2;
    if (box.corners[0][axis] + end * box.corners[1][axis] != end) {
      continue;
    }
    vec3 ring[5];
    for (int k = 0; k < 5; k++) {
      double at[3];
      const int turn = end ? k % 4 : 3 - k % 4, steps[3] = {end, (turn + 1) / 2 % 2, turn / 2};
      for (int a = 0; a < 3; a++) {
        const int along = (axis + a) % 3;
        at[along] = box.corners[0][along] + steps[a] * box.corners[1][along];
      }
      ring[k] = load_vec3(at);
    }
    add_triangle(data, ring, side, NAN);
    add_triangle(data, ring + 2, side, NAN);
  }
}

static bool lies_in(const gp_cell_box *inner, const gp_cell_box *outer) {
  bool is_within = true;
  for (int axis = 0; axis < 3; axis++) {
    const double offset = inner->low[axis] + inner->size[axis] / 2 - outer->low[axis];
    is_within = is_within && offset > 0 && offset < outer->size[axis];
  }
  return is_within;
}

// The faces hold too, unless it had borrowed facets.
static gp_status copy_own_pieces(const gp_cell_cut *from, gp_cell_cut *to) {
  GP_TRY(gp_cell_cut_copy(from, to));
  to->pieces.count = 0;
  for (int64_t i = 0; i < from->pieces.count; i++) {
    if (!from->pieces.items[i].is_borrowed) {
      to->pieces.items[to->pieces.count++] = from->pieces.items[i];
    }
  }
  to->faces.count = to->pieces.count == from->pieces.count ? to->faces.count : 0;
  return GP_OK;
}

// Refinement keeps the cells in order.
static gp_status copy_unsplit_cells(const gp_mesh *from, gp_mesh *to) {
  for (int64_t cell = 0, old = 0; cell < to->cell_count && old < from->cell_count; cell++) {
    const gp_cell_box box = gp_box_of_cell(to, cell), old_box = gp_box_of_cell(from, old);
    if (!lies_in(&box, &old_box)) {
      continue;
    }
    const gp_cell_cut *known = &from->cuts->cells[old++];
    if (box.size[0] > 0.75 * old_box.size[0] && known->fraction > GP_FILM) {
      GP_TRY(copy_own_pieces(known, &to->cuts->cells[cell]));
    }
  }
  return GP_OK;
}

// Without a program, the cell is known to be solid.
static void cut_cell(job *whole, int thread, int32_t cell, const gp_program *program) {
  cell_job own = {whole, gp_box_of_cell(whole->mesh, cell), &whole->mesh->cuts->cells[cell], 0};
  gp_cell_grid grid = whole->grid;
  int index[3] = {0, 0, 0};
  for (int axis = 0; axis < whole->immersion->axes; axis++) {
    const double parts = round(grid.step[axis] / own.box.size[axis]);
    grid.step[axis] /= parts;
    index[axis] = (int)lround((own.box.low[axis] - grid.low[axis]) / grid.step[axis]);
    own.walls |= ((index[axis] == 0) | (index[axis] + 1 == parts * grid.cells[axis]) << 1)
                 << 2 * axis;
  }
  gp_cell_cut *cut = own.cut;
  if (program != NULL) {
    gp_cutter *cutter = &whole->team.cutters[thread];
    cutter->grid = &grid;
    const gp_cut_sink sink = {add_box, add_triangle, &own, NULL};
    gp_enter_cell(cutter, index, program, &sink);
    gp_team_cut_cell(&whole->team, cutter, NULL);
    note(whole, gp_lift_facets(cutter, own.walls, cut->pieces.items, cut->pieces.count));
    cutter->grid = &whole->grid;
  } else if (own.walls != 0) {
    add_box(&own, make_vec3(0, 0, 0), make_vec3(1, 1, 1));
  }
  double volume = program == NULL && own.walls == 0;
  gp_add_solid_moments(whole->volume_rules, cut, &volume);
  bool has_boundary = false;
  for (int64_t i = 0; i < cut->pieces.count; i++) {
    has_boundary = has_boundary || cut->pieces.items[i].tags != 0;
  }
  cut->fraction = volume > 1 - rounding ? 1 : has_boundary ? fmax(volume, 1e-300) : volume > 0.5;
  if (!has_boundary) {
    free(cut->pieces.items);
    cut->pieces.items = NULL;
    cut->pieces.count = 0;
  }
}

static void cut_tile(void *data, int thread, const gp_tile *tile, const gp_program *program) {
  job *whole = data;
  const int *first = tile->first, *size = tile->size;
  for (int64_t k = 0; k < gp_tile_cells(tile); k++) {
    const gp_index number =
        gp_cell_number(&whole->grid, first[0] + (int)(k / size[2] / size[1]),
                       first[1] + (int)(k / size[2] % size[1]), first[2] + (int)(k % size[2]));
    for (int32_t cell = whole->firsts[number]; cell > 0; cell = whole->nexts[cell - 1]) {
      if (whole->mesh->cuts->cells[cell - 1].fraction == 0) {
        cut_cell(whole, thread, cell - 1, program);
      }
    }
  }
}

static void fill_tile(void *data, int thread, const gp_tile *tile, bool is_inside) {
  if (is_inside) {
    cut_tile(data, thread, tile, NULL);
  }
}

static bool has_given_up(void *data, const gp_tile *tile) {
  (void)tile;
  return ((job *)data)->team.is_too_thin;
}

static gp_status list_cells(job *whole) {
  const gp_cell_grid *grid = &whole->grid;
  GP_TRY(GP_ALLOC(whole->firsts, gp_cell_number(grid, grid->cells[0], 0, 0)));
  GP_TRY(GP_ALLOC(whole->nexts, whole->mesh->cell_count));
  for (int32_t cell = 0; cell < whole->mesh->cell_count; cell++) {
    const gp_cell_box box = gp_box_of_cell(whole->mesh, cell);
    int index[3] = {0, 0, 0};
    for (int axis = 0; axis < whole->mesh->dim; axis++) {
      const double place =
          (box.low[axis] + box.size[axis] / 2 - grid->low[axis]) / grid->step[axis];
      if (!(place > 0 && place < grid->cells[axis])) {
        return gp_fail(GP_ERROR_ARGUMENT, "the mesh's cells aren't those of the grid");
      }
      index[axis] = (int)place;
    }
    int32_t *first = &whole->firsts[gp_cell_number(grid, index[0], index[1], index[2])];
    whole->nexts[cell] = *first;
    *first = cell + 1;
  }
  return GP_OK;
}

static void group_faces(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  job *whole = data;
  for (int64_t cell = begin; cell < end; cell++) {
    gp_cell_cut *cut = &whole->mesh->cuts->cells[cell];
    if (cut->faces.count == 0) {
      cut->overhang = gp_cut_overhang(cut);
      note(whole, gp_group_faces(whole->mesh, cell));
    }
  }
}

static gp_status check_memory(const job *whole) {
  return whole->is_out_of_memory ? gp_fail(GP_ERROR_MEMORY, "out of memory for the cut cells")
                                 : GP_OK;
}

static gp_status cut_cells(job *whole) {
  gp_mesh *mesh = whole->mesh;
  mesh->tagged_face_count = 0;
  GP_TRY(gp_cuts_create(mesh->cell_count, &mesh->cuts));
  for (; mesh->cuts->tag_count <= GP_SURFACE_TAG; mesh->cuts->tag_count++) {
    mesh->cuts->tags[mesh->cuts->tag_count] = mesh->cuts->tag_count;
  }
  GP_TRY(list_cells(whole));
  const gp_mesh *coarser = whole->immersion->coarser;
  GP_TRY(coarser != NULL ? copy_unsplit_cells(coarser, mesh) : GP_OK);
  GP_TRY(gp_moment_rules_create(mesh->dim, 1, &whole->volume_rules));
  GP_TRY(gp_cutting_team_create(whole->immersion->sdf, &whole->grid, mesh->dim, &whole->team));
  GP_TRY(
      gp_visit_cells(&whole->team, &(gp_tile_visitor){fill_tile, cut_tile, has_given_up, whole}));
  GP_TRY(check_memory(whole));
  GP_TRY(gp_absorb_films(mesh));
  gp_parallel_tasks(gp_host_threads_for(mesh->cell_count, 256), mesh->cell_count, group_faces,
                    whole);
  return check_memory(whole);
}

static gp_status keep_solid_cells(const gp_mesh *all, uint8_t *kept, gp_mesh **mesh) {
  int64_t count = 0;
  for (int64_t cell = 0; cell < all->cell_count; cell++) {
    const gp_cell_cut *cut = &all->cuts->cells[cell];
    kept[cell] = cut->fraction > rounding || cut->faces.count > 0;
    count += kept[cell];
  }
  if (count == 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "the shape is empty, or outside the box");
  }
  GP_TRY(gp_mesh_select(all, kept, mesh));
  (*mesh)->facts |= GP_IMMERSED;
  return gp_choose_roots(*mesh);
}

gp_status gp_immerse(const gp_immersion *immersion, const gp_mesh *background, uint8_t *kept,
                     gp_mesh **mesh) {
  if (background->cuts != NULL || background->dim != immersion->axes ||
      !gp_mesh_is_tensor(background) ||
      (immersion->coarser != NULL && immersion->coarser->dim != background->dim)) {
    return gp_fail(GP_ERROR_ARGUMENT, "this mesh can't be cut");
  }
  job whole = {.immersion = immersion, .grid = shifted_grid(immersion)};
  gp_status status = gp_mesh_copy(background, &whole.mesh);
  status = status == GP_OK ? cut_cells(&whole) : status;
  status = status == GP_OK ? keep_solid_cells(whole.mesh, kept, mesh) : status;
  gp_cutting_team_release(&whole.team);
  gp_mesh_release(whole.mesh);
  free(whole.volume_rules);
  free(whole.firsts);
  free(whole.nexts);
  return status;
}
