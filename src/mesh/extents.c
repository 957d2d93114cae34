#include "mesh/extents.h"

#include "base/alloc.h"
#include "base/sorting.h"
#include "mesh/cell/cubature.h"
#include "mesh/cell_map.h"
#include "platform/interrupt.h"

#include <math.h>
#include <stdlib.h>

// A kind's rule, and its functions at each point.
typedef struct table {
  gp_cubature rule;
  gp_jet functions[];
} table;

typedef struct survey {
  const gp_mesh *mesh;
  table *tables[GP_CELL_KINDS];
} survey;

static gp_status make_table(const gp_mesh *mesh, gp_cell_kind kind, table **made) {
  const gp_basis *basis = gp_basis_of(kind, mesh->geometry_order, GP_EQUAL_SPACING);
  gp_cubature rule;
  gp_make_cubature(kind, mesh->geometry_order * 2 + 1, &rule);
  *made = gp_alloc(1, sizeof(table) + (size_t)(rule.count * basis->count) * sizeof(gp_jet));
  if (*made == NULL) {
    return GP_ERROR_MEMORY;
  }
  (*made)->rule = rule;
  for (int i = 0; i < rule.count; i++) {
    gp_basis_evaluate(basis, rule.at[i], (*made)->functions + i * basis->count);
  }
  return GP_OK;
}

// Of what the first `dim` tangents span.
static double span(int dim, double tangents[3][3]) {
  const double *a = tangents[0], *b = tangents[1], *c = tangents[2];
  const double normal[3] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                            a[0] * b[1] - a[1] * b[0]};
  const double *side = dim == 1 ? a : normal;
  return dim == 3 ? normal[0] * c[0] + normal[1] * c[1] + normal[2] * c[2]
                  : sqrt(side[0] * side[0] + side[1] * side[1] + side[2] * side[2]);
}

static void integrate(const table *t, int dim, int count, double (*nodes)[3], gp_extent *extent) {
  for (int i = 0; i < t->rule.count; i++) {
    double point[3] = {0}, tangents[3][3] = {{0}};
    for (int node = 0; node < count; node++) {
      const gp_jet *function = &t->functions[i * count + node];
      for (int axis = 0; axis < 3; axis++) {
        point[axis] += function->value * nodes[node][axis];
        for (int along = 0; along < dim; along++) {
          tangents[along][axis] += function->gradient[along] * nodes[node][axis];
        }
      }
    }
    const double weight = t->rule.weights[i] * span(dim, tangents);
    extent->measure += weight;
    for (int axis = 0; axis < 3; axis++) {
      extent->moment[axis] += weight * point[axis];
    }
  }
}

// The cell's node that is at a point of a side's own lattice.
static int node_of_side(const gp_lattice *cell, int side, const uint8_t *on_side) {
  const double order = cell->order;
  double at[3];
  gp_side_point(cell->kind, side, (double[]){on_side[0] / order, on_side[1] / order, 0}, at);
  return gp_lattice_node(cell, (int[]){(int)lround(at[0] * order), (int)lround(at[1] * order),
                                       (int)lround(at[2] * order)});
}

// The side -1 stands for the whole cell.
static gp_status add(survey *s, gp_tagged_face part, gp_extent *extent) {
  const gp_mesh *mesh = s->mesh;
  const gp_lattice *cell = gp_mesh_lattice(mesh, part.cell);
  const gp_cell_kind kind = part.side < 0 ? cell->kind : gp_side_of(cell->kind, part.side)->kind;
  GP_TRY(s->tables[kind] == NULL ? make_table(mesh, kind, &s->tables[kind]) : GP_OK);
  const gp_lattice *own = gp_lattice_of(kind, mesh->geometry_order);
  double points[3 * GP_MAX_CELL_NODES], nodes[GP_MAX_CELL_NODES][3];
  gp_mesh_cell_points(mesh, part.cell, points);
  for (int i = 0; i < own->count; i++) {
    const int node = part.side < 0 ? i : node_of_side(cell, part.side, own->points[i]);
    for (int axis = 0; axis < 3; axis++) {
      nodes[i][axis] = axis < mesh->dim ? points[node * mesh->dim + axis] : 0;
      extent->min[axis] = fmin(extent->min[axis], nodes[i][axis]);
      extent->max[axis] = fmax(extent->max[axis], nodes[i][axis]);
    }
  }
  integrate(s->tables[kind], gp_reference_cells[kind].dim, own->count, nodes, extent);
  return gp_check_interrupt();
}

gp_status gp_mesh_extents(const gp_mesh *mesh, bool of_faces, int64_t count, gp_extent *extents) {
  for (int64_t i = 0; i < count; i++) {
    extents[i] = (gp_extent){.tag = extents[i].tag,
                             .min = {INFINITY, INFINITY, INFINITY},
                             .max = {-INFINITY, -INFINITY, -INFINITY}};
  }
  if (mesh->cuts != NULL) {
    return gp_add_cut_extents(mesh, of_faces, count, extents);
  }
  survey s = {.mesh = mesh};
  gp_status status = GP_OK;
  const int64_t part_count = of_faces ? mesh->tagged_face_count : mesh->cell_count;
  for (int64_t i = 0; i < part_count && status == GP_OK; i++) {
    const gp_tagged_face part =
        of_faces ? mesh->tagged_faces[i] : (gp_tagged_face){(int32_t)i, -1, mesh->cell_tags[i]};
    gp_extent *extent =
        bsearch(&part.tag, extents, (size_t)count, sizeof *extents, gp_compare_int32);
    status = extent != NULL ? add(&s, part, extent) : GP_OK;
  }
  for (int kind = 0; kind < GP_CELL_KINDS; kind++) {
    free(s.tables[kind]);
  }
  return status;
}
