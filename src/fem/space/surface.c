#include "fem/space/surface.h"

#include "base/integer.h"
#include "base/list.h"
#include "base/products.h"
#include "mesh/cell/cubature.h"
#include "mesh/cell_map.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_FACE_NODES = (GP_MAX_ORDER + 1) * (GP_MAX_ORDER + 1), NEWTON_STEPS = 12, GRAIN = 256 };

static const double reach = 0.1;        // Of a face's size.
static const double coincidence = 1e-5; // A function's value this near 1 is at its node.
// Stands in for the integral of a function that has none, as at a quadratic triangle's corners.
static const double least_share = 1e-6;

typedef struct face {
  int32_t cell, side;
  double centre[3], radius, shortest_edge;
  double height; // Of the centre, along a direction that no face is likely to be across.
} face;

typedef struct surface {
  const gp_space *space;
  GP_LIST(face) faces;
  int width; // The most nodes that a face has.
  gp_cubature rule;
  gp_rows *rows;
  const double *points; // To project.
  double largest_radius;
} surface;

// A face as a cell of its own kind.
typedef struct patch {
  const gp_basis *shape, *field;
  double points[MAX_FACE_NODES][3];
  double sense; // Of the product of its tangents: 1 if outward.
} patch;

typedef struct frame {
  double point[3], tangents[2][3];
  double normal[3]; // Its length is the ratio of areas.
} frame;

static double distance(const double *a, const double *b) {
  const double step[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return sqrt(gp_dot3(step, step));
}

static double height_of(const double *point) {
  return gp_dot3(point, (const double[]){0.7548777, 0.5698403, 0.3247180});
}

// The cell's node that is one of a side's.
static int cell_node(gp_cell_kind kind, int side, const gp_lattice *own, int node) {
  double on_side[3], place[3];
  int point[3];
  for (int axis = 0; axis < 3; axis++) {
    on_side[axis] = (double)own->points[node][axis] / own->order;
  }
  gp_side_point(kind, side, on_side, place);
  for (int axis = 0; axis < 3; axis++) {
    point[axis] = (int)(place[axis] * own->order + 0.5);
  }
  return gp_lattice_node(gp_lattice_of(kind, own->order), point);
}

static void load_patch(const gp_space *space, const face *f, patch *p) {
  const gp_mesh *mesh = space->mesh;
  const gp_cell_kind kind = gp_kind_of(mesh->topology, f->cell),
                     own = gp_side_of(kind, f->side)->kind;
  p->shape = gp_basis_of(own, mesh->geometry_order, GP_EQUAL_SPACING);
  p->field = gp_basis_of(own, space->order, space->spacing);
  p->sense = gp_side_faces_out(kind, f->side) ? 1 : -1;
  const int32_t *nodes = mesh->cell_nodes + (int64_t)f->cell * mesh->node_stride;
  for (int i = 0; i < p->shape->count; i++) {
    const int64_t node = nodes[cell_node(kind, f->side, p->shape->lattice, i)];
    for (int axis = 0; axis < 3; axis++) {
      p->points[i][axis] = axis < mesh->dim ? mesh->nodes[node * mesh->dim + axis] : 0;
    }
  }
}

static frame frame_at(const patch *p, const double *place) {
  gp_jet functions[MAX_FACE_NODES];
  gp_basis_evaluate(p->shape, place, functions);
  const bool is_line = p->shape->lattice->kind == GP_LINE;
  frame f = {.tangents[1][2] = is_line ? -1 : 0};
  for (int axis = 0; axis < 3; axis++) {
    for (int i = 1; i < p->shape->count; i++) {
      const double offset = p->points[i][axis] - p->points[0][axis];
      f.point[axis] += offset * functions[i].value;
      f.tangents[0][axis] += offset * functions[i].gradient[0];
      f.tangents[1][axis] += is_line ? 0 : offset * functions[i].gradient[1];
    }
    f.point[axis] += p->points[0][axis];
  }
  for (int axis = 0; axis < 3; axis++) {
    const int j = (axis + 1) % 3, k = (axis + 2) % 3;
    f.normal[axis] =
        p->sense * (f.tangents[0][j] * f.tangents[1][k] - f.tangents[0][k] * f.tangents[1][j]);
  }
  return f;
}

static void measure_face(const gp_space *space, face *f) {
  patch p = {0};
  load_patch(space, f, &p);
  const gp_lattice *lattice = p.shape->lattice;
  const gp_reference_cell *own = &gp_reference_cells[lattice->kind];
  memcpy(f->centre, frame_at(&p, own->centre).point, sizeof f->centre);
  f->height = height_of(f->centre);
  f->shortest_edge = INFINITY;
  for (int i = 0; i < lattice->count; i++) {
    f->radius = fmax(f->radius, distance(p.points[i], f->centre));
  }
  for (int i = 1; i < own->corner_count; i++) {
    for (int j = 0; j < i; j++) {
      f->shortest_edge = fmin(f->shortest_edge, distance(p.points[lattice->corner_nodes[i]],
                                                         p.points[lattice->corner_nodes[j]]));
    }
  }
}

static gp_status list_faces(surface *s, const gp_choice *choice) {
  uint8_t *sides;
  GP_TRY(gp_choose(s->space->mesh, choice, &sides));
  gp_status status = GP_OK;
  for (int32_t cell = 0; cell < s->space->mesh->cell_count; cell++) {
    for (int side = 0; side < GP_MAX_SIDES && sides[cell] >> side != 0 && status == GP_OK; side++) {
      if ((sides[cell] >> side & 1) && gp_space_owns(s->space, cell)) {
        face f = {.cell = cell, .side = side};
        measure_face(s->space, &f);
        status = GP_LIST_ADD(s->faces, f);
      }
    }
  }
  free(sides);
  s->width = (int)gp_power(s->space->order + 1, s->space->mesh->dim - 1);
  return status;
}

// Writes the nodes that a face gathers, from 1, and turns weights of its own nodes into theirs.
static void gather(const surface *s, const face *f, const patch *p, double *nodes,
                   double *weights) {
  const gp_cell_kind kind = gp_kind_of(s->space->mesh->topology, f->cell);
  int32_t numbers[GP_MAX_CELL_NODES];
  int locals[MAX_FACE_NODES];
  nodes[0] = 1; // Spare places repeat the first node.
  double in_cell[GP_MAX_CELL_NODES];
  memset(in_cell, 0, (size_t)gp_space_cell_nodes(s->space, f->cell, numbers) * sizeof *in_cell);
  for (int i = 0; i < p->field->count; i++) {
    locals[i] = cell_node(kind, f->side, p->field->lattice, i);
    in_cell[locals[i]] = weights[i];
    nodes[i] = numbers[locals[i]] + 1;
  }
  gp_space_resolve(s->space, f->cell, true, 1, in_cell);
  for (int i = 0; i < s->width; i++) {
    weights[i] = i < p->field->count ? in_cell[locals[i]] : 0;
    nodes[i] = i < p->field->count ? nodes[i] : nodes[0];
  }
}

// A quadratic triangle's integrals lean towards its middle, and an order below the geometry's sees
// only chords. There a node takes the normal at its own place.
static gp_status add_normals(surface *s, const face *f) {
  patch p;
  load_patch(s->space, f, &p);
  const gp_lattice *lattice = p.field->lattice;
  gp_make_cubature(lattice->kind, lattice->order + 2 * p.shape->lattice->order, &s->rule);
  double sums[3][MAX_FACE_NODES] = {{0}}, values[MAX_FACE_NODES], nodes[MAX_FACE_NODES], area = 0;
  for (int q = 0; q < s->rule.count; q++) {
    const frame at = frame_at(&p, s->rule.at[q]);
    gp_basis_weights(p.field, s->rule.at[q], values);
    area += s->rule.weights[q] * sqrt(gp_dot3(at.normal, at.normal));
    for (int k = 0; k < 3 * lattice->count; k++) {
      sums[k % 3][k / 3] += s->rule.weights[q] * values[k / 3] * at.normal[k % 3];
    }
  }
  for (int axis = 0; axis < 3; axis++) {
    gather(s, f, &p, nodes, sums[axis]);
  }
  const bool is_pointwise =
      lattice->kind == GP_TRIANGLE || lattice->order < p.shape->lattice->order;
  GP_TRY(GP_RESERVE(s->rows->values, s->rows->size, 5 * lattice->count));
  for (int i = 0; i < lattice->count; i++, s->rows->size += 5) {
    const frame at = frame_at(&p, p.field->nodes[i]);
    const double sum[3] = {sums[0][i], sums[1][i], sums[2][i]};
    const double weight = sqrt(gp_dot3(sum, sum)), least = least_share * area;
    const double *normal = is_pointwise || weight < least ? at.normal : sum;
    const double length = copysign(sqrt(gp_dot3(normal, normal)), gp_dot3(normal, at.normal));
    const double row[] = {nodes[i], copysign(fmax(weight, least), length), normal[0] / length,
                          normal[1] / length, normal[2] / length};
    memcpy(s->rows->values + s->rows->size, row, sizeof row);
  }
  return GP_OK;
}

// The other side's functions have kinks anywhere, so the rule needs many points.
static void make_fine_rule(const gp_lattice *lattice, gp_cubature *rule) {
  if (lattice->kind != GP_LINE) {
    gp_make_cubature(lattice->kind, 2 * lattice->order + 11, rule);
    return;
  }
  enum { PIECES = 64 };
  const gp_points gauss = gp_gauss_points(lattice->order + 1);
  rule->count = PIECES * gauss.count;
  for (int q = 0; q < rule->count; q++) {
    const int piece = q / gauss.count;
    rule->at[q][0] = (piece + gauss.at[q % gauss.count]) / PIECES;
    rule->at[q][1] = rule->at[q][2] = 0;
    rule->weights[q] = gauss.weights[q % gauss.count] / PIECES;
  }
}

// The weights are those of a dual mortar basis (Wohlmuth, SIAM J. Numer. Anal. 38, 2000).
static gp_status add_samples(surface *s, const face *f) {
  patch p;
  load_patch(s->space, f, &p);
  const int count = p.field->count, width = s->rows->width;
  make_fine_rule(p.field->lattice, &s->rule);
  GP_TRY(GP_RESERVE(s->rows->values, s->rows->size, (int64_t)s->rule.count * width));
  double *first = s->rows->values + s->rows->size, *mass;
  GP_TRY(GP_ALLOC(mass, count * count));
  double shares[MAX_FACE_NODES] = {0}, nodes[MAX_FACE_NODES], values[MAX_FACE_NODES] = {0},
         area = 0;
  gather(s, f, &p, nodes, values);
  for (int q = 0; q < s->rule.count; q++) {
    const frame at = frame_at(&p, s->rule.at[q]);
    const double weight = s->rule.weights[q] * sqrt(gp_dot3(at.normal, at.normal));
    double *row = first + q * width;
    memcpy(row, at.point, sizeof at.point);
    memcpy(row + 3, nodes, (size_t)s->width * sizeof *nodes);
    gp_basis_weights(p.field, s->rule.at[q], values);
    area += weight;
    for (int i = 0; i < count; i++) {
      shares[i] += row[3 + s->width + i] = weight * values[i];
      for (int j = 0; j < count; j++) {
        mass[i * count + j] += weight * values[i] * values[j];
      }
    }
  }
  gp_invert_small(count, mass);
  const gp_cell_kind kind = gp_kind_of(s->space->mesh->topology, f->cell);
  for (int i = 0; i < count; i++) { // What is gathered in place of a hanging node lies elsewhere.
    const bool hangs =
        gp_space_node_hangs(s->space, f->cell, cell_node(kind, f->side, p.field->lattice, i));
    shares[i] = hangs ? 0 : fmax(fabs(shares[i]), least_share * area);
  }
  for (int q = 0; q < s->rule.count; q++, s->rows->size += width) {
    double *weights = first + q * width + 3 + s->width;
    memcpy(values, weights, (size_t)count * sizeof *values);
    memset(weights, 0, (size_t)s->width * sizeof *weights);
    for (int k = 0; k < count * count; k++) {
      weights[k / count] += shares[k / count] * mass[k] * values[k % count];
    }
  }
  free(mass);
  return gp_check_interrupt();
}

// Gauss and Newton's method. Gives the distance, as gp_surface_project has it.
static double find_foot(const face *f, const patch *p, const double *point, double *place) {
  const gp_cell_kind kind = p->shape->lattice->kind;
  memcpy(place, gp_reference_cells[kind].centre, 3 * sizeof *place);
  for (int step = 0;; step++) {
    const frame at = frame_at(p, place);
    const double *s = at.tangents[0], *t = at.tangents[1], before[2] = {place[0], place[1]};
    const double gap[3] = {point[0] - at.point[0], point[1] - at.point[1], point[2] - at.point[2]};
    const double square = gp_dot3(at.normal, at.normal);
    place[0] += (gp_dot3(t, t) * gp_dot3(s, gap) - gp_dot3(s, t) * gp_dot3(t, gap)) / square;
    place[1] += (gp_dot3(s, s) * gp_dot3(t, gap) - gp_dot3(s, t) * gp_dot3(s, gap)) / square;
    gp_clamp_to_cell(kind, place);
    if (fabs(place[0] - before[0]) + fabs(place[1] - before[1]) < 1e-9 || step == NEWTON_STEPS) {
      const double across = gp_dot3(gap, at.normal) * gp_dot3(gap, at.normal) / square;
      if (!(gp_dot3(gap, gap) - across <= pow(reach * f->shortest_edge, 2))) {
        return INFINITY;
      }
      return across <= pow(2 * reach * f->radius, 2) ? sqrt(gp_dot3(gap, gap)) : DBL_MAX;
    }
  }
}

static int by_height(const void *first, const void *second) {
  const face *a = first, *b = second;
  return a->height != b->height ? (a->height > b->height) - (a->height < b->height)
                                : (a->cell - b->cell) * GP_MAX_SIDES + a->side - b->side;
}

static int64_t first_above(const surface *s, double height) {
  int64_t low = 0;
  for (int64_t high = s->faces.count; low < high;) {
    const int64_t middle = (low + high) / 2;
    if (s->faces.items[middle].height < height) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

typedef struct foot {
  const face *face;
  double distance, place[3];
} foot;

// Tells whether the search is over, since the point is on the best face.
static bool try_face(const surface *s, const face *f, const double *point, foot *best) {
  const double step[3] = {point[0] - f->centre[0], point[1] - f->centre[1],
                          point[2] - f->centre[2]};
  const double radius = (1 + 3 * reach) * f->radius;
  if (gp_dot3(step, step) > radius * radius) {
    return false;
  }
  patch p;
  foot found = {.face = f};
  load_patch(s->space, f, &p);
  found.distance = find_foot(f, &p, point, found.place);
  *best = found.distance < best->distance ? found : *best;
  return found.distance < 1e-10 * f->radius;
}

static void write_foot(const surface *s, const foot *best, double *row) {
  double *nodes = row + 1, *weights = nodes + s->width;
  row[0] = best->distance;
  for (int i = 0; i < s->width; i++) {
    nodes[i] = 1;
  }
  if (best->face == NULL || best->distance == DBL_MAX) {
    return;
  }
  patch p;
  load_patch(s->space, best->face, &p);
  gp_basis_weights(p.field, best->place, weights);
  double stray = 0; // From whole numbers.
  for (int i = 0; i < p.field->count; i++) {
    stray += fabs(weights[i] - round(weights[i]));
  }
  for (int i = 0; i < p.field->count && stray < coincidence; i++) {
    weights[i] = round(weights[i]);
  }
  gather(s, best->face, &p, nodes, weights);
}

// Points come in runs on one face. A run ends with its chunk, so that threads change nothing.
static void project_chunks(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const surface *s = data;
  const int64_t count = s->rows->size / s->rows->width;
  const face *last = NULL;
  for (int64_t i = begin * GRAIN; i < gp_min(end * GRAIN, count); i++) {
    const double *point = s->points + 3 * i;
    const double height = height_of(point), window = (1 + 3 * reach) * s->largest_radius;
    foot best = {.distance = INFINITY};
    bool is_done = last != NULL && i % GRAIN != 0 && try_face(s, last, point, &best);
    for (int64_t k = first_above(s, height - window);
         !is_done && k < s->faces.count && s->faces.items[k].height <= height + window; k++) {
      is_done = try_face(s, &s->faces.items[k], point, &best);
    }
    write_foot(s, &best, s->rows->values + i * s->rows->width);
    last = best.face;
  }
}

static gp_status project(surface *s, int64_t count) {
  s->rows->width = 1 + 2 * s->width;
  s->rows->size = count * s->rows->width;
  GP_TRY(GP_ALLOC(s->rows->values, s->rows->size));
  for (int64_t i = 0; i < s->faces.count; i++) {
    s->largest_radius = fmax(s->largest_radius, s->faces.items[i].radius);
  }
  if (s->faces.count > 0) {
    qsort(s->faces.items, (size_t)s->faces.count, sizeof(face), by_height);
  }
  const int64_t chunks = (count + GRAIN - 1) / GRAIN;
  gp_parallel_for(gp_host_threads_for(chunks, 1), chunks, project_chunks, s);
  return GP_OK;
}

typedef enum task { NORMALS, SAMPLES, PROJECTION } task;

static gp_status run(surface *s, const gp_choice *faces, task what, int64_t count) {
  GP_TRY(list_faces(s, faces));
  if (what == PROJECTION) {
    return project(s, count);
  }
  s->rows->width = what == NORMALS ? 5 : 3 + 2 * s->width;
  for (int64_t i = 0; i < s->faces.count; i++) {
    GP_TRY((what == NORMALS ? add_normals : add_samples)(s, &s->faces.items[i]));
  }
  return GP_OK;
}

static gp_status survey(const gp_space *space, const gp_choice *faces, task what, int64_t count,
                        const double *points, gp_rows *rows) {
  surface *s;
  GP_TRY(GP_ALLOC(s, 1));
  s->space = space;
  s->rows = rows;
  s->points = points;
  const gp_status status = run(s, faces, what, count);
  free(s->faces.items);
  free(s);
  return status;
}

gp_status gp_surface_normals(const gp_space *space, const gp_choice *faces, gp_rows *rows) {
  return survey(space, faces, NORMALS, 0, NULL, rows);
}

gp_status gp_surface_samples(const gp_space *space, const gp_choice *faces, gp_rows *rows) {
  return survey(space, faces, SAMPLES, 0, NULL, rows);
}

gp_status gp_surface_project(const gp_space *space, const gp_choice *faces, int64_t count,
                             const double *points, gp_rows *rows) {
  return survey(space, faces, PROJECTION, count, points, rows);
}
