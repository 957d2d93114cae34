#include "fem/space/partition.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "fem/kernels/limits.h"
#include "fem/space/bisection.h"

#include <stdlib.h>
#include <string.h>

enum {
  // More chunks keep more threads busy, but the DoFs between them are read from memory twice.
  WANTED_CHUNKS = 128,
  MAX_CHUNKS = 4096,
  MIN_CHUNK_NODES = 2048,
  MAX_CHUNK_NODES = 65536, // So that a chunk's parts of both vectors fit the second-level cache.
};

// Pieces are the chunks in the order of the bisection.
typedef struct pieces {
  const gp_mesh *mesh;
  int32_t *cells;
  int64_t size; // A power of two.
  int count;
  bool *touch; // count x count
  int *order;  // The piece of each chunk.
} pieces;

// One of the pieces at a vertex.
typedef struct link {
  int32_t piece;
  int32_t next; // Links count from 1, and 0 ends a list.
} link;

static int64_t chunk_size_for(const gp_mesh *mesh, int order) {
  const int64_t nodes = gp_topology_most_nodes(mesh->topology, order);
  int64_t size = GP_MAX_LANES;
  while (size * nodes < MIN_CHUNK_NODES || size * MAX_CHUNKS < mesh->cell_count ||
         (2 * size * WANTED_CHUNKS <= mesh->cell_count && 2 * size * nodes <= MAX_CHUNK_NODES)) {
    size *= 2;
  }
  return size;
}

static void link_vertices(pieces *p, int32_t *heads, link *links) {
  int32_t link_count = 0;
  const int shift = __builtin_ctzll((uint64_t)p->size);
  for (int64_t i = 0; i < p->mesh->cell_count; i++) {
    const int piece = (int)(i >> shift);
    gp_request_cell(p->mesh->topology, p->cells[gp_place_ahead(i, p->mesh->cell_count)]);
    const gp_reference_cell *reference = gp_reference_of(p->mesh->topology, p->cells[i]);
    const int32_t *entities = gp_cell_entities(p->mesh->topology, p->cells[i]);
    for (int corner = 0, corners = reference->corner_count; corner < corners; corner++) {
      int32_t *head = &heads[entities[reference->corner_entities[corner]]];
      if (*head != 0 && links[*head].piece == piece) {
        continue;
      }
      for (int32_t other = *head; other != 0; other = links[other].next) {
        p->touch[piece * p->count + links[other].piece] = true;
        p->touch[links[other].piece * p->count + piece] = true;
      }
      links[++link_count] = (link){piece, *head};
      *head = link_count;
    }
  }
}

static gp_status find_touching(pieces *p) {
  int32_t *heads = NULL;
  link *links = NULL;
  gp_status status = GP_ALLOC(heads, p->mesh->topology->entity_count);
  if (status == GP_OK) { // Few are used, so they aren't zeroed.
    links = gp_realloc(NULL, (size_t)(p->mesh->cell_count << p->mesh->dim) + 1, sizeof *links);
    status = links != NULL ? GP_OK : GP_ERROR_MEMORY;
  }
  if (status == GP_OK) {
    link_vertices(p, heads, links);
  }
  free(heads);
  free(links);
  return status;
}

// Colour by colour: each pass takes the pieces that touch none taken in that pass.
static void order_by_colour(pieces *p) {
  bool is_taken[MAX_CHUNKS] = {false};
  for (int taken = 0; taken < p->count;) {
    const int colour_start = taken;
    for (int piece = 0; piece < p->count; piece++) {
      bool is_free = !is_taken[piece];
      for (int i = colour_start; is_free && i < taken; i++) {
        is_free = !p->touch[piece * p->count + p->order[i]];
      }
      if (is_free) {
        is_taken[piece] = true;
        p->order[taken++] = piece;
      }
    }
  }
}

static gp_status write_chunks(const pieces *p, gp_partition *partition) {
  int64_t touching = 0;
  for (int64_t i = 0; i < (int64_t)p->count * p->count; i++) {
    touching += p->touch[i];
  }
  partition->chunk_count = p->count;
  GP_TRY(GP_ALLOC(partition->cells, p->mesh->cell_count));
  GP_TRY(GP_ALLOC(partition->cell_starts, p->count + 1));
  GP_TRY(GP_ALLOC(partition->predecessor_starts, p->count + 1));
  GP_TRY(GP_ALLOC(partition->predecessors, touching / 2));

  int predecessor_count = 0;
  for (int chunk = 0; chunk < p->count; chunk++) {
    const int piece = p->order[chunk];
    const int size = (int)gp_min(p->size, p->mesh->cell_count - piece * p->size);
    memcpy(partition->cells + partition->cell_starts[chunk], p->cells + piece * p->size,
           (size_t)size * sizeof(int32_t));
    partition->cell_starts[chunk + 1] = partition->cell_starts[chunk] + size;
    for (int earlier = 0; earlier < chunk; earlier++) {
      if (p->touch[piece * p->count + p->order[earlier]]) {
        partition->predecessors[predecessor_count++] = earlier;
      }
    }
    partition->predecessor_starts[chunk + 1] = predecessor_count;
  }
  return GP_OK;
}

static gp_status build(pieces *p, gp_partition *partition) {
  GP_TRY(GP_ALLOC(p->cells, p->mesh->cell_count));
  GP_TRY(GP_ALLOC(p->touch, (int64_t)p->count * p->count));
  GP_TRY(GP_ALLOC(p->order, p->count));
  GP_TRY(gp_order_by_bisection(p->mesh, p->size, p->cells));
  GP_TRY(find_touching(p));
  order_by_colour(p);
  return write_chunks(p, partition);
}

gp_status gp_partition_create(const gp_mesh *mesh, int order, gp_partition *partition) {
  pieces p = {.mesh = mesh, .size = chunk_size_for(mesh, order)};
  p.count = (int)gp_groups(mesh->cell_count, p.size);
  const gp_status status = build(&p, partition);
  free(p.cells);
  free(p.touch);
  free(p.order);
  return status;
}

void gp_partition_release(gp_partition *partition) {
  free(partition->cells);
  free(partition->cell_starts);
  free(partition->predecessor_starts);
  free(partition->predecessors);
}
