// Puts the chosen cells or faces in a device's order, and turns them.
#include "base/alloc.h"
#include "fem/space/cell_block.h"
#include "mesh/cut/cuts.h"

#include <string.h>

static bool sorts_corners(const gp_cell_block *block) {
  return !block->on_faces && gp_is_simplex(block->shape.kind);
}

// A simplex's turn is the Lehmer code of its vertices: digit k counts the earlier ones that are
// greater than vertex k.
static uint8_t turn_of(const gp_cell_block *block, gp_position at) {
  if (!sorts_corners(block)) {
    return at.side;
  }
  const gp_topology *topology = block->space->mesh->topology;
  const int32_t *vertices = gp_cell_entities(topology, at.cell);
  int turn = 0;
  for (int k = topology->dim; k > 0; k--) {
    turn *= k + 1;
    for (int earlier = 0; earlier < k; earlier++) {
      turn += vertices[earlier] > vertices[k];
    }
  }
  return (uint8_t)turn;
}

static void sort_corners(int dim, int turn, uint8_t *corners) {
  for (int k = 0; k <= dim; turn /= ++k) {
    const int place = k - turn % (k + 1);
    memmove(corners + place + 1, corners + place, (size_t)(k - place));
    corners[place] = (uint8_t)k;
  }
}

// Gives the number of positions. With NULL it only counts them.
static int list_cut_faces(const gp_cell_block *block, int32_t cell, gp_position *positions) {
  const gp_cell_cut *cut = &block->space->mesh->cuts->cells[cell];
  int listed = 0;
  for (int face = 0; face < cut->faces.count; face++) {
    const bool is_chosen = (cut->faces.items[face].tags & block->shape.cut_tags) != 0;
    if (is_chosen && positions != NULL) {
      positions[listed] = (gp_position){cell, GP_WHOLE_CELL, .cut_face = (uint8_t)face};
    }
    listed += is_chosen;
  }
  return listed;
}

// Likewise.
static int list_positions(const gp_cell_block *block, const int32_t *cells, int count,
                          const uint8_t *chosen, gp_position *positions) {
  int listed = 0;
  for (int i = 0; i < count; i++) {
    if (block->shape.cut_tags != 0 && chosen[cells[i]] != 0) {
      listed += list_cut_faces(block, cells[i], positions != NULL ? positions + listed : NULL);
      continue;
    }
    for (unsigned sides = chosen[cells[i]]; sides != 0; sides &= sides - 1, listed++) {
      if (positions != NULL) {
        positions[listed] = (gp_position){.cell = cells[i], .side = (uint8_t)__builtin_ctz(sides)};
      }
    }
  }
  return listed;
}

gp_status gp_arrange_positions(gp_cell_block *block, const gp_partition *partition,
                               const uint8_t *chosen) {
  const int count =
      list_positions(block, partition->cells, (int)block->space->mesh->cell_count, chosen, NULL);
  const int padded = gp_device_is_host(block->device) ? 2 * block->lanes : 1;
  block->group_count = partition->chunk_count;
  GP_TRY(GP_ALLOC(block->group_starts, block->group_count + 1));
  GP_TRY(GP_ALLOC(block->positions, count + block->group_count * GP_MAX_LANES));
  int end = 0;
  for (int chunk = 0; chunk < block->group_count; chunk++) {
    const int *starts = partition->cell_starts + chunk;
    end += list_positions(block, partition->cells + starts[0], starts[1] - starts[0], chosen,
                          block->positions + end);
    for (; end % padded != 0; end++) {
      block->positions[end] = block->positions[end - 1];
      block->positions[end].is_padding = true;
    }
    block->group_starts[chunk + 1] = end;
  }
  block->count = end;
  for (gp_position *at = block->positions; at < block->positions + end; at++) {
    gp_request_cell(block->space->mesh->topology, gp_cell_ahead(block, at - block->positions));
    at->turn = turn_of(block, *at);
  }
  return GP_OK;
}

// The cell's axis that becomes `axis` of a face's position.
static int turned_axis(int dim, int side, int axis) {
  return axis == dim - 1 ? side / 2 : axis + (axis >= side / 2);
}

int gp_turned_face_axis(gp_cell_kind kind, int side) {
  if (side == GP_WHOLE_CELL) {
    return GP_NO_FACE;
  }
  // Of the sides at the first corner, only a pyramid's and a prism's differ.
  const bool is_like_base = gp_side_of(kind, side)->kind == gp_side_of(kind, 0)->kind;
  return is_like_base ? gp_reference_cells[kind].dim - 1 : 1;
}

// The far end of the edge that leaves a side at its first corner.
static uint8_t corner_off_side(const gp_lattice *lattice, int side) {
  const gp_reference_cell *cell = &gp_reference_cells[lattice->kind];
  const int origin = gp_side_of(lattice->kind, side)->corners[0];
  for (const gp_reference_entity *edge = cell->entities;; edge++) {
    for (int end = 0; edge->kind == GP_LINE && end < 2; end++) {
      const uint8_t far = edge->corners[1 - end];
      if (edge->corners[end] == origin &&
          !(lattice->sides[lattice->corner_nodes[far]] >> side & 1)) {
        return far;
      }
    }
  }
}

static void turn_to_side(const gp_lattice *lattice, int side, uint8_t *corners) {
  const uint8_t *on_side = gp_side_of(lattice->kind, side)->corners;
  const int face_axis = gp_turned_face_axis(lattice->kind, side);
  corners[0] = on_side[0];
  for (int axis = 0; axis < gp_reference_cells[lattice->kind].dim; axis++) {
    corners[gp_axis_corner(lattice->kind, axis)] =
        axis == face_axis ? corner_off_side(lattice, side) : on_side[axis + (axis < face_axis)];
  }
}

gp_status gp_turn_nodes(const gp_cell_block *block, int order, int16_t **own_nodes) {
  if (!gp_is_on_sides(block) && !sorts_corners(block)) {
    return GP_OK;
  }
  const gp_lattice *lattice = gp_lattice_of(block->shape.kind, order);
  const gp_reference_cell *cell = &gp_reference_cells[lattice->kind];
  const int turns = block->on_faces ? cell->side_count : cell->dim == 3 ? 24 : 6;
  GP_TRY(GP_ALLOC(*own_nodes, turns * lattice->count));
  for (int turn = 0; turn < turns; turn++) {
    uint8_t corners[GP_MAX_CORNERS] = {0};
    if (block->on_faces) {
      turn_to_side(lattice, turn, corners);
    } else {
      sort_corners(cell->dim, turn, corners);
    }
    gp_lattice_turn(lattice, corners, *own_nodes + turn * lattice->count);
  }
  return GP_OK;
}

int gp_turned_mask(const gp_mesh *mesh, gp_position position) {
  const int mask = gp_constraint_mask(mesh, position.cell);
  if (mask == 0 || position.side == GP_WHOLE_CELL) {
    return mask;
  }
  const int axis_bits = GP_UPPER_CHILD | GP_HANGING_FACE | GP_HANGING_EDGE;
  int turned = 0;
  for (int axis = 0; axis < mesh->dim; axis++) {
    turned |= (mask >> turned_axis(mesh->dim, position.side, axis) & axis_bits) << axis;
  }
  return turned ^ (position.side % 2) * (GP_UPPER_CHILD << (mesh->dim - 1));
}
