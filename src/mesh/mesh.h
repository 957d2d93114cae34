// Meshes of any kinds of cell of one dimension. They live on the host and never change once made.
#ifndef GP_MESH_MESH_H
#define GP_MESH_MESH_H

#include "mesh/forest.h"

#include <stdbool.h>

enum {
  GP_MAX_GEOMETRY_ORDER = GP_MAX_ORDER,
  GP_MAX_CELLS = 1 << 26, // So that the entities of all cells can be counted in 32 bits.
};

// A cell's side that carries a tag. One may carry several. An interior face is
// listed from one of its two sides, which may be the coarse or the fine one if it hangs.
// Users never see negative tags: those are the two sides of each of a file's periodic seams, which
// are -1 and -2, -3 and -4, and so on. Those of its ties follow GP_TIE_TAGS likewise.
enum { GP_TIE_TAGS = -1000 };

typedef struct gp_tagged_face {
  int32_t cell;
  int32_t side;
  int32_t tag;
} gp_tagged_face;

// Each kind has its own numbers.
typedef enum gp_tag_kind { GP_CELL_TAG, GP_FACE_TAG, GP_EDGE_TAG, GP_POINT_TAG } gp_tag_kind;

// An edge or a point, which one of the cells around it lists. Among the edges are also the interior
// faces and the cells that a set of nodes spans. A point is in the middle of its entity, which is a
// vertex unless a set of nodes has a lone one between corners.
typedef struct gp_tagged_entity {
  int32_t cell;
  int32_t tag;
  uint8_t entity; // Of the reference cell.
  uint8_t kind;   // Of the tag.
} gp_tagged_entity;

// Cells that are in several groups have a negative tag: -1 stands for the mesh's first overlap.
typedef struct gp_tag_overlap {
  int32_t earlier; // A group, or an earlier overlap.
  int32_t added;   // A group.
} gp_tag_overlap;

typedef struct gp_tag_name {
  gp_tag_kind kind;
  int32_t tag;
  char *text;
} gp_tag_name;

// What a file says that the mesh can't. lua/gpuport/mesh/facts.lua has them in this order.
typedef enum gp_file_fact {
  GP_AXISYMMETRY = 1 << 0,
  GP_PLANE_STRESS = 1 << 1,
  GP_PERIODIC_LINKS = 1 << 2,
  GP_CONSTRAINTS = 1 << 3,
  GP_OTHER_ELEMENTS = 1 << 4,
  GP_HANGING_NODES = 1 << 5,
  GP_COINCIDENT_NODES = 1 << 6,
  GP_PLANE_STRAIN = 1 << 7,
  GP_TIES = 1 << 8,        // Whose faces have their tags.
  GP_STAIRCASE = 1 << 9,   // Of voxels, in place of a shape's curved or slanted surface.
  GP_IMMERSED = 1 << 10,   // It has cuts.
  GP_FLAT_FACES = 1 << 11, // In place of an STL file's curved surface.
} gp_file_fact;

// Which other files a mesh's file may name.
typedef enum gp_include_reach {
  GP_INCLUDE_NOTHING,
  GP_INCLUDE_WITHIN_FOLDER,
  GP_INCLUDE_ANYWHERE
} gp_include_reach;

typedef struct gp_load_options {
  unsigned ignored_facts;
  bool merges_nodes; // Those that coincide.
  gp_include_reach includes;
} gp_load_options;

typedef struct gp_search_tree gp_search_tree;
typedef struct gp_cuts gp_cuts;

typedef struct gp_mesh {
  _Atomic int references;
  int dim;
  int64_t cell_count;
  gp_topology *topology;
  gp_forest *forest;

  // Each cell is the image of its reference cell under the Lagrange functions of its
  // nodes, which are equally spaced there. Its Jacobian's determinant is positive. These nodes are
  // the cell's own even where it hangs, so geometry needs no constraints.
  int geometry_order;
  int64_t node_count;
  double *nodes;              // `dim` coordinates each.
  int node_stride;            // The most nodes that a cell has.
  int32_t *cell_nodes;        // Room for that many for each cell, in the order of its lattice.
  struct gp_mesh *node_owner; // The mesh whose nodes and cell_nodes these are, or NULL.

  int32_t *cell_tags; // 0 for none.
  int64_t tagged_face_count;
  gp_tagged_face *tagged_faces;
  int64_t tagged_entity_count;
  gp_tagged_entity *tagged_entities;
  int64_t overlap_count;
  gp_tag_overlap *overlaps;
  int64_t name_count;
  gp_tag_name *names;
  unsigned facts;
  gp_cuts *cuts; // NULL unless a solid is immersed in it. Its faces are then those of the cuts.
  gp_search_tree *_Atomic search_tree; // NULL until a point is looked for.
} gp_mesh;

gp_mesh *gp_mesh_retain(gp_mesh *mesh);
// Safe with NULL.
void gp_mesh_release(gp_mesh *mesh);

static inline const gp_lattice *gp_mesh_lattice(const gp_mesh *mesh, int64_t cell) {
  return gp_lattice_of(gp_kind_of(mesh->topology, cell), mesh->geometry_order);
}

static inline const double *gp_mesh_corner(const gp_mesh *mesh, int64_t cell, int corner) {
  const int node = gp_mesh_lattice(mesh, cell)->corner_nodes[corner];
  return mesh->nodes + (int64_t)mesh->cell_nodes[cell * mesh->node_stride + node] * mesh->dim;
}

static inline bool gp_mesh_has(const gp_mesh *mesh, gp_cell_kind kind) {
  return mesh->topology->kind_bits >> kind & 1;
}

// The kind that has the most nodes.
static inline gp_cell_kind gp_mesh_largest_kind(const gp_mesh *mesh) {
  return 31 - __builtin_clz(mesh->topology->kind_bits);
}

// Whether all its cells are quadrilaterals or hexahedra.
static inline bool gp_mesh_is_tensor(const gp_mesh *mesh) {
  return mesh->topology->kinds == NULL;
}

int64_t gp_mesh_bytes(const gp_mesh *mesh);
// The first group that a cell is in, or 0.
int32_t gp_mesh_first_tag(const gp_mesh *mesh, int64_t cell);
// Of the nodes.
void gp_mesh_bounds(const gp_mesh *mesh, double *min, double *max);

// Numbers the parts whose cells are joined through faces. Gives each cell's, to be freed.
gp_status gp_mesh_find_pieces(const gp_mesh *mesh, int32_t **pieces, int64_t *count);
// Likewise, where a shared node is enough.
gp_status gp_mesh_find_loose_pieces(const gp_mesh *mesh, int32_t **pieces, int64_t *count);

// Making meshes. Pass a pointer to NULL. On failure these may leave an unfinished mesh there, for
// the caller to release.

// Reads a Gmsh, MFEM, VTK, UCD or Abaqus file, which it knows by its contents.
gp_status gp_mesh_load(const char *path, gp_load_options options, gp_mesh **mesh);
// The copy's nodes and tags may be changed until it is shared.
gp_status gp_mesh_copy(const gp_mesh *mesh, gp_mesh **copy);
// Likewise, but only its tags may be changed, since it has the same nodes.
gp_status gp_mesh_copy_tags(const gp_mesh *mesh, gp_mesh **copy);

// Splits every cell, `levels` times. In a mesh of tensor products, child k of cell c becomes cell
// c * 2^dim + k each time. It lies at its parent's corner k and has its axes and tags.
gp_status gp_mesh_refine(const gp_mesh *mesh, int levels, gp_mesh **refined);
// Splits the cells whose flag is set, and the others that 2:1 balance across faces and edges then
// requires, whose flags it may set. Among simplices it is conformity that requires them.
// Children take their parent's place in the order of cells.
gp_status gp_mesh_refine_cells(const gp_mesh *mesh, bool *splits, gp_mesh **refined);

enum { GP_CELL_UNCHANGED = 255 };

// The next level of a multigrid hierarchy.
typedef struct gp_coarsening {
  gp_mesh *mesh;          // NULL if there is none.
  int32_t *coarse_cells;  // For each fine cell, the coarse one that it is or lies in.
  uint8_t *child_numbers; // Which child of that it is, with the same axes, or GP_CELL_UNCHANGED.
} gp_coarsening;

// Merges every complete family of cells, as far as balance allows. A merged cell interpolates its
// children's geometry, has the cell tag of the first, and has on each side every tag that they have
// there. There is no coarser mesh if nothing merges, or if a warp would leave a cell inverted.
// Release the result even on failure.
gp_status gp_mesh_coarsen(const gp_mesh *mesh, gp_coarsening *coarsening);
void gp_coarsening_release(gp_coarsening *coarsening);

// The steps of those

// Fails if such a mesh is past the limits or wouldn't fit in memory.
gp_status gp_mesh_check_size(gp_cell_kind largest, int geometry_order, double cell_count);
// A mesh of the forest's cells, with no tags and all its nodes at the origin.
gp_status gp_mesh_create(gp_forest *forest, int geometry_order, gp_mesh **mesh);
// After nodes have moved, puts the hanging ones back on their coarser neighbours.
gp_status gp_mesh_close_gaps(gp_mesh *mesh);

gp_status gp_mesh_tag_face(gp_mesh *mesh, gp_tagged_face face);
// Sorts the tagged faces and drops repeats.
void gp_mesh_tidy_faces(gp_mesh *mesh);
gp_status gp_mesh_add_name(gp_mesh *mesh, gp_tag_kind kind, int32_t tag, const char *text);
// Copies the names, overlaps and facts.
gp_status gp_mesh_copy_groups(const gp_mesh *from, gp_mesh *to);

#endif
