#include "mesh/topology.h"

#include "base/alloc.h"
#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

bool gp_entity_hangs(int dim, int mask, int entity) {
  int at_corner = 0; // The axes along which it lies at the end that the parent shares.
  for (int axis = 0; axis < dim; axis++, entity /= 3) {
    at_corner |= (entity % 3 == 2 * (mask >> axis & 1)) << axis;
  }
  bool hangs = (mask & GP_HANGING_FACE * at_corner) != 0;
  for (int axis = 0; axis < dim; axis++) {
    hangs |= (mask & GP_HANGING_EDGE << axis) != 0 && (at_corner | 1 << axis) == 7;
  }
  return hangs;
}

// Each edge and face is listed at one of its vertices. Unlike a hash table, these short lists stay
// in cache as the cells go by. Links hold an entity plus 1, or 0 for none.
typedef struct vertex_record {
  int32_t cell_count;
  int32_t links[4]; // To its own entity, its edges, its triangles and its quadrilaterals.
} vertex_record;

typedef struct entity_record {
  int32_t link;
  int32_t key;         // Its vertices, combined by exclusive or.
  uint32_t first_view; // 32 * cell + entity, in the first cell that has it.
} entity_record;

typedef struct builder {
  gp_topology *topology;
  const int32_t *corners;
  vertex_record *vertices;
  entity_record *entities;
} builder;

static inline const gp_reference_entity *entity_in(const builder *b, uint32_t view) {
  return &gp_reference_of(b->topology, view / 32)->entities[view % 32];
}

static inline void get_vertices(const builder *b, uint32_t view, int count, int32_t *vertices) {
  const int32_t *corners = b->corners + ((int64_t)(view / 32) << b->topology->dim);
  const uint8_t *own = entity_in(b, view)->corners;
  for (int i = 0; i < count; i++) {
    vertices[i] = corners[own[i]];
  }
}

// The vertex with the fewest cells lists an entity, so that the hub of a fan gets no long list.
static inline int listing_corner(const builder *b, int count, const int32_t *vertices) {
  int64_t least = INT64_MAX;
  for (int i = 0; i < count; i++) {
    const int64_t cell_count = b->vertices[vertices[i]].cell_count;
    least = gp_min(least, cell_count << 33 | (int64_t)vertices[i] << 2 | i);
  }
  return (int)(least & 3);
}

// The orientation of one view of an entity against its first, or -1 if they show different ones.
static inline int orientation_of(int count, const int32_t *seen, const int32_t *first) {
  if (count == 3) { // orient_by_vertices sees to triangles.
    int common = 0;
    for (int i = 0; i < 3; i++) {
      common += (seen[i] == first[0]) | (seen[i] == first[1]) | (seen[i] == first[2]);
    }
    return common == 3 ? 0 : -1;
  }
  for (int origin = 0; origin < count; origin++) {
    if (seen[origin] != first[0] || seen[origin ^ (count - 1)] != first[count - 1]) {
      continue;
    }
    if (count == 2 || (seen[origin ^ 1] == first[1] && seen[origin ^ 2] == first[2])) {
      return origin;
    }
    if (seen[origin ^ 1] == first[2] && seen[origin ^ 2] == first[1]) {
      return origin | GP_SWAP_AXES;
    }
  }
  return -1;
}

// Finds the edge or face of `count` vertices that a cell sees. If it is new, this adds it or gives
// -1.
__attribute__((always_inline)) static inline int32_t
find_shared(builder *b, uint32_t view, int count, bool adds, uint8_t *orientation) {
  int32_t seen[4];
  get_vertices(b, view, count, seen);
  const int corner = listing_corner(b, count, seen);
  const int32_t key = seen[0] ^ seen[1] ^ (count > 2 ? seen[2] : 0) ^ (count > 3 ? seen[3] : 0);
  int32_t *head = &b->vertices[seen[corner]].links[count - 1];

  for (int32_t link = *head; link != 0; link = b->entities[link - 1].link) {
    if (b->entities[link - 1].key == key) {
      int32_t first[4];
      get_vertices(b, b->entities[link - 1].first_view, count, first);
      const int found = orientation_of(count, seen, first);
      if (found >= 0) {
        *orientation = (uint8_t)found;
        return link - 1;
      }
    }
  }
  if (!adds) {
    return -1;
  }
  const int32_t entity = (int32_t)b->topology->entity_count++;
  b->entities[entity] = (entity_record){*head, key, view};
  *head = entity + 1;
  return entity;
}

static int32_t find_entity(builder *b, uint32_t view, uint8_t *orientation) {
  const gp_cell_kind kind = entity_in(b, view)->kind;
  if (gp_reference_cells[kind].dim == b->topology->dim) {
    return (int32_t)b->topology->entity_count++;
  }
  if (kind != GP_VERTEX) {
    return kind == GP_LINE       ? find_shared(b, view, 2, true, orientation)
           : kind == GP_TRIANGLE ? find_shared(b, view, 3, true, orientation)
                                 : find_shared(b, view, 4, true, orientation);
  }
  int32_t vertex;
  get_vertices(b, view, 1, &vertex);
  int32_t *link = &b->vertices[vertex].links[0];
  if (*link == 0) {
    *link = (int32_t)++b->topology->entity_count;
  }
  return *link - 1;
}

// Most cells lie in rows, with their neighbours' axes, and then have the same view of all that is
// on the side that they share. Gives a bit for each entity that it has copied from an earlier one.
__attribute__((always_inline)) static inline uint32_t copy_from_neighbours(builder *b, int dim,
                                                                           int32_t cell) {
  const int per_cell = dim == 3 ? 27 : 9;
  int32_t *entities = b->topology->cell_entities;
  uint8_t *orientations = b->topology->orientations;
  uint32_t copied = 0;
#pragma GCC unroll 3
  for (int axis = 0, step = 1; axis < dim; axis++, step *= 3) {
    const int low = per_cell / 2 - step;
    uint8_t orientation = 0;
    const int32_t side = find_shared(b, 32U * cell + low, 2 * dim - 2, false, &orientation);
    const uint32_t view = side >= 0 ? b->entities[side].first_view : 0;
    if (side < 0 || orientation != 0 || (int)(view % 32) != low + 2 * step) {
      continue;
    }
    const int64_t to = (int64_t)cell * per_cell, from = (int64_t)(view / 32) * per_cell + 2 * step;
#pragma GCC unroll 27
    for (int entity = 0; entity < per_cell; entity++) {
      if (entity / step % 3 == 0) {
        entities[to + entity] = entities[from + entity];
        orientations[to + entity] = orientations[from + entity];
        copied |= 1U << entity;
      }
    }
  }
  return copied;
}

// A simplex whose corners are sorted then has the same view of its entities as they have.
static void orient_by_vertices(gp_topology *topology, int64_t cell) {
  const gp_reference_cell *reference = gp_reference_of(topology, cell);
  uint8_t *orientations = topology->orientations + cell * topology->entity_stride;
  int32_t vertices[GP_MAX_CORNERS] = {0};
  for (int corner = 0; corner < reference->corner_count; corner++) {
    vertices[corner] = gp_corner_entity(topology, cell, corner);
  }
  for (int entity = 0; entity < reference->entity_count; entity++) {
    const uint8_t *corners = reference->entities[entity].corners;
    const int32_t a = vertices[corners[0]], b = vertices[corners[1]], c = vertices[corners[2]];
    if (reference->entities[entity].kind == GP_LINE) {
      orientations[entity] = a > b ? GP_REVERSE_FIRST : 0;
    } else if (reference->entities[entity].kind == GP_TRIANGLE && topology->dim == 3) {
      orientations[entity] = (uint8_t)gp_triangle_orientation((a > b) + (a > c), b, c);
    }
  }
}

static gp_status note_kinds(gp_topology *topology, const uint8_t *kinds) {
  const unsigned tensor_bit = 1U << gp_tensor_kind(topology->dim);
  topology->kind_bits = kinds == NULL || topology->cell_count == 0 ? tensor_bit : 0;
  for (int64_t cell = 0; kinds != NULL && cell < topology->cell_count; cell++) {
    topology->kind_bits |= 1U << kinds[cell];
  }
  for (int kind = 0; kind < GP_CELL_KINDS; kind++) {
    const int count = topology->kind_bits >> kind & 1 ? gp_reference_cells[kind].entity_count : 0;
    topology->entity_stride = (int)gp_max(topology->entity_stride, count);
  }
  if (kinds != NULL && topology->kind_bits != tensor_bit) {
    GP_TRY(GP_ALLOC(topology->kinds, topology->cell_count));
    memcpy(topology->kinds, kinds, (size_t)topology->cell_count);
  }
  return GP_OK;
}

static void connect_cell(builder *b, int32_t cell) {
  gp_topology *topology = b->topology;
  uint32_t left = (1U << gp_reference_of(topology, cell)->entity_count) - 1;
  if (topology->kinds == NULL) {
    left ^=
        topology->dim == 3 ? copy_from_neighbours(b, 3, cell) : copy_from_neighbours(b, 2, cell);
  }
  for (; left != 0; left &= left - 1) {
    const int entity = __builtin_ctz(left);
    const int64_t at = (int64_t)cell * topology->entity_stride + entity;
    topology->cell_entities[at] = find_entity(b, 32U * cell + entity, &topology->orientations[at]);
  }
  if (topology->kinds != NULL) {
    orient_by_vertices(topology, cell);
  }
}

static gp_status build(builder *b, const uint8_t *kinds, int64_t vertex_count) {
  gp_topology *topology = b->topology;
  GP_TRY(note_kinds(topology, kinds));
  const int64_t views = topology->cell_count * topology->entity_stride;
  GP_TRY(GP_ALLOC(topology->cell_entities, views));
  GP_TRY(GP_ALLOC(topology->orientations, views));
  GP_TRY(GP_ALLOC(b->entities, views));
  GP_TRY(GP_ALLOC(b->vertices, vertex_count));
  for (int64_t cell = 0; cell < topology->cell_count; cell++) {
    for (int corner = gp_reference_of(topology, cell)->corner_count - 1; corner >= 0; corner--) {
      b->vertices[b->corners[(cell << topology->dim) + corner]].cell_count++;
    }
  }
  for (int32_t cell = 0; cell < topology->cell_count; cell++) {
    connect_cell(b, cell);
  }
  return GP_OK;
}

gp_status gp_topology_create(int dim, int64_t cell_count, const uint8_t *kinds,
                             const int32_t *corners, int64_t vertex_count, gp_topology **topology) {
  builder b = {.corners = corners};
  GP_TRY(GP_ALLOC(b.topology, 1));
  *b.topology = (gp_topology){.references = 1, .dim = dim, .cell_count = cell_count};
  const gp_status status = build(&b, kinds, vertex_count);
  free(b.vertices);
  free(b.entities);
  if (status != GP_OK) {
    gp_topology_release(b.topology);
    return status;
  }
  *topology = b.topology;
  return GP_OK;
}

gp_topology *gp_topology_retain(gp_topology *topology) {
  topology->references++;
  return topology;
}

void gp_topology_release(gp_topology *topology) {
  if (topology != NULL && --topology->references == 0) {
    free(topology->kinds);
    free(topology->cell_entities);
    free(topology->orientations);
    free(topology->constraint_masks);
    free(topology);
  }
}

gp_status gp_topology_count_side_uses(const gp_topology *topology, uint8_t **uses) {
  GP_TRY(GP_ALLOC(*uses, topology->entity_count));
  uint8_t *restrict counts = *uses;
  for (int64_t cell = 0; cell < topology->cell_count; cell++) {
    const gp_reference_cell *reference = gp_reference_of(topology, cell);
    const int32_t *entities = gp_cell_entities(topology, cell);
    for (int side = 0; side < reference->side_count; side++) {
      counts[entities[reference->sides[side].entity]]++;
    }
  }
  return GP_OK;
}

gp_status gp_topology_side_roles(const gp_topology *topology, uint8_t *roles) {
  enum { BEGUN_WHOLE = 0x40, BEGUN_HANGING = 0x80 }; // These replace the count of uses.
  uint8_t *uses;
  GP_TRY(gp_topology_count_side_uses(topology, &uses));
  const int dim = topology->dim;
  for (int64_t cell = 0; cell < topology->cell_count; cell++) {
    const int mask = gp_topology_mask(topology, cell);
    const gp_reference_cell *reference = gp_reference_of(topology, cell);
    const int32_t *entities = gp_cell_entities(topology, cell);
    const int side_count = reference->side_count;
    for (int side = 0; side < side_count; side++) {
      const int entity = reference->sides[side].entity;
      const bool hangs = mask != 0 && gp_entity_hangs(dim, mask, entity);
      const uint8_t use = uses[entities[entity]];
      // With no branches, which would be as good as random.
      const bool begins = (use != 1) & ((use < BEGUN_WHOLE) | ((use == BEGUN_HANGING) & hangs));
      roles[side] = use == 1 ? GP_SIDE_BOUNDARY : begins ? GP_SIDE_FIRST : GP_SIDE_SECOND;
      uses[entities[entity]] = !begins ? use : hangs ? BEGUN_HANGING : BEGUN_WHOLE;
    }
    for (int side = side_count; side < 2 * dim; side++) {
      roles[side] = GP_SIDE_ABSENT;
    }
    roles += 2 * dim;
  }
  free(uses);
  return GP_OK;
}
