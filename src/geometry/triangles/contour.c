// The samples, with a layer of outside ones round them, are the corners of a lattice of cubes. Each
// sheet of surface in a cube gets a vertex, and each crossed edge a polygon through the four cubes
// round it.
//
// A cube's corner has a bit for each axis. Its edge is 8 * axis + the corner at the low end.
#include "geometry/triangles/contour.h"

#include "geometry/kernels/real.h"
#include "geometry/triangles/crossings.h"
#include "geometry/triangles/unfold.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <stdlib.h>

enum { EDGE_NAMES = 24, NO_SHEET = -1, CUBE_GRAIN = 512 };

// For one pattern of inside corners.
typedef struct cube_case {
  int sheet_count;
  int sheet_of_edge[EDGE_NAMES];
  bool is_passed_twice[3][2]; // By axis and side.
} cube_case;

// A cube that the surface passes through. It owns the three edges from its corner 0.
typedef struct cube {
  int32_t at[3];
  int32_t first_crossing, first_vertex;
  uint8_t pattern;
  uint8_t split_faces; // A bit for each axis whose high face has two vertices of its own.
} cube;

// Which of 64 cubes along z the surface passes through, and the number of the first of those.
typedef struct cube_word {
  uint64_t bits;
  int32_t first;
} cube_word;

typedef struct contour {
  const gp_contour_source *source;
  gp_triangles *triangles;
  cube_case cases[256];
  GP_LIST(cube) cubes;
  GP_LIST(gp_crossing) crossings;
  cube_word *words; // By x, y and z.
  int64_t column_words;
} contour;

static bool has_bit(int bits, int bit) {
  return bits >> bit & 1;
}

static int edge_between(int a, int b) {
  return 8 * __builtin_ctz((unsigned)(a ^ b)) + (a & b);
}

// The corners of a face, in order round it.
static void face_ring(int axis, int side, int *ring) {
  const int u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3, base = side << axis;
  ring[0] = base, ring[1] = base | u, ring[2] = base | u | v, ring[3] = base | v;
}

// Joins the edges at the two ends of each run of outside corners. That depends on the face alone,
// so the cubes on both sides of it agree.
static void join_across_face(int pattern, const int *ring, int *labels) {
  for (int start = 0; start < 4; start++) {
    if (has_bit(pattern, ring[start]) && !has_bit(pattern, ring[(start + 1) % 4])) {
      int end = start + 1;
      while (!has_bit(pattern, ring[(end + 1) % 4])) {
        end++;
      }
      const int kept = labels[edge_between(ring[start], ring[(start + 1) % 4])];
      const int dropped = labels[edge_between(ring[end % 4], ring[(end + 1) % 4])];
      for (int edge = 0; edge < EDGE_NAMES; edge++) {
        labels[edge] = labels[edge] == dropped ? kept : labels[edge];
      }
    }
  }
}

static bool is_crossed(int pattern, int edge) {
  const int axis = edge / 8, corner = edge % 8;
  return !has_bit(corner, axis) && has_bit(pattern, corner) != has_bit(pattern, corner | 1 << axis);
}

static cube_case make_case(int pattern) {
  int labels[EDGE_NAMES], sheets[EDGE_NAMES];
  cube_case made = {0};
  for (int edge = 0; edge < EDGE_NAMES; edge++) {
    labels[edge] = edge;
    sheets[edge] = NO_SHEET;
  }
  for (int face = 0; face < 6; face++) {
    int ring[4];
    face_ring(face / 2, face % 2, ring);
    join_across_face(pattern, ring, labels);
  }
  for (int edge = 0; edge < EDGE_NAMES; edge++) {
    if (is_crossed(pattern, edge) && sheets[labels[edge]] == NO_SHEET) {
      sheets[labels[edge]] = made.sheet_count++;
    }
    made.sheet_of_edge[edge] = sheets[labels[edge]];
  }
  return made;
}

// Whether one sheet passes twice through a face.
static bool passes_twice(const cube_case *of, int axis, int side) {
  int ring[4];
  face_ring(axis, side, ring);
  const int sheet = of->sheet_of_edge[edge_between(ring[3], ring[0])];
  for (int i = 0; i < 3; i++) {
    if (of->sheet_of_edge[edge_between(ring[i], ring[i + 1])] != sheet) {
      return false;
    }
  }
  return sheet != NO_SHEET;
}

static double spacing(const gp_contour_source *source, int axis) {
  return (source->box.high[axis] - source->box.low[axis]) / (double)source->cells[axis];
}

// Lattice point 1 is the centre of the first cell.
static double lattice_coordinate(const gp_contour_source *source, int axis, int64_t index) {
  return source->box.low[axis] + ((double)index - 0.5) * spacing(source, axis);
}

static gp_status add_cube(contour *c, cube added) {
  if (c->crossings.count > GP_MAX_FACES / 2) {
    return gp_fail(GP_ERROR_ARGUMENT, "the surface has over %d triangles; use fewer cells",
                   GP_MAX_FACES);
  }
  added.first_crossing = (int32_t)c->crossings.count;
  for (int axis = 0; axis < 3; axis++) {
    if (is_crossed(added.pattern, 8 * axis)) {
      const bool rises = has_bit(added.pattern, 0);
      gp_crossing crossing = {.step = (rises ? 1 : -1) * spacing(c->source, axis), .axis = axis};
      for (int i = 0; i < 3; i++) {
        crossing.at[i] = lattice_coordinate(c->source, i, added.at[i] + (i == axis && !rises));
      }
      GP_TRY(GP_LIST_ADD(c->crossings, crossing));
    }
  }
  return GP_LIST_ADD(c->cubes, added);
}

static cube_word *word_at(const contour *c, const int32_t *at) {
  return &c->words[(at[0] * (c->source->cells[1] + 1) + at[1]) * c->column_words + at[2] / 64];
}

// `faces` has room for the pattern of each face across the column. The first and last stay 0.
static gp_status scan_column(contour *c, int32_t x, int32_t y, uint8_t *restrict faces) {
  const int64_t *cells = c->source->cells, length = cells[2];
  memset(faces + 1, 0, (size_t)length);
  for (int corner = 0; corner < 4; corner++) {
    const int64_t i = x + corner % 2 - 1, j = y + corner / 2 - 1;
    if (i >= 0 && i < cells[0] && j >= 0 && j < cells[1]) {
      const uint8_t *line = c->source->inside + (i * cells[1] + j) * length,
                    bit = (uint8_t)(1 << corner);
#pragma omp simd
      for (int64_t z = 0; z < length; z++) {
        faces[z + 1] |= line[z] != 0 ? bit : 0;
      }
    }
  }
  for (int32_t z = 0; z <= length; z++) {
    const uint8_t pattern = (uint8_t)(faces[z] | faces[z + 1] << 4);
    if (pattern != 0 && pattern != 255) {
      const cube added = {.at = {x, y, z}, .pattern = pattern};
      cube_word *word = word_at(c, added.at);
      word->first = word->bits == 0 ? (int32_t)c->cubes.count : word->first;
      word->bits |= (uint64_t)1 << z % 64;
      GP_TRY(add_cube(c, added));
    }
  }
  return GP_OK;
}

static gp_status find_cubes(contour *c) {
  const int64_t *cells = c->source->cells;
  c->column_words = cells[2] / 64 + 1;
  GP_TRY(GP_ALLOC(c->words, (cells[0] + 1) * (cells[1] + 1) * c->column_words));
  uint8_t *faces;
  GP_TRY(GP_ALLOC(faces, cells[2] + 2));
  gp_status status = GP_OK;
  for (int32_t x = 0; x <= cells[0] && status == GP_OK; x++) {
    for (int32_t y = 0; y <= cells[1] && status == GP_OK; y++) {
      status = scan_column(c, x, y, faces);
    }
    status = status == GP_OK ? gp_check_interrupt() : status;
  }
  free(faces);
  return status;
}

// The cube one step of `direction` along each of the `axes`. The surface must pass through it.
static const cube *neighbour(const contour *c, const cube *from, int axes, int direction) {
  const int32_t at[3] = {from->at[0] + direction * has_bit(axes, 0),
                         from->at[1] + direction * has_bit(axes, 1),
                         from->at[2] + direction * has_bit(axes, 2)};
  const cube_word *word = word_at(c, at);
  return &c->cubes.items[word->first +
                         __builtin_popcountll(word->bits & (((uint64_t)1 << at[2] % 64) - 1))];
}

static const gp_crossing *crossing_on(const contour *c, const cube *of, int edge) {
  const cube *owner = neighbour(c, of, edge % 8, 1);
  const gp_crossing *crossing = &c->crossings.items[owner->first_crossing];
  while (crossing->axis != edge / 8) {
    crossing++;
  }
  return crossing;
}

static gp_vertex sheet_vertex(const contour *c, const cube *of, int sheet) {
  const cube_case *sheets = &c->cases[of->pattern];
  const gp_crossing *crossings[12];
  int count = 0;
  for (int edge = 0; edge < EDGE_NAMES; edge++) {
    if (sheets->sheet_of_edge[edge] == sheet) {
      crossings[count++] = crossing_on(c, of, edge);
    }
  }
  gp_bounds room;
  for (int axis = 0; axis < 3; axis++) {
    room.low[axis] = lattice_coordinate(c->source, axis, of->at[axis]);
    room.high[axis] = lattice_coordinate(c->source, axis, of->at[axis] + 1);
  }
  // Two sheets' fitted vertices could meet.
  return sheets->sheet_count == 1 ? gp_fit_crossings(crossings, count, &room)
                                  : gp_mean_of_crossings(crossings, count);
}

static void place_sheet_vertices(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const contour *c = data;
  for (const cube *of = c->cubes.items + begin; of < c->cubes.items + end; of++) {
    for (int sheet = 0; sheet < c->cases[of->pattern].sheet_count; sheet++) {
      gp_vertex *vertex = &c->triangles->vertices.items[of->first_vertex + sheet];
      *vertex = sheet_vertex(c, of, sheet);
    }
  }
}

// Where a face's two passages join the same two vertices, four triangles would share an edge. So
// each passage gets a vertex on the face, in the order of the outside corners that they go round.
static gp_status split_face(contour *c, cube *of, int axis) {
  int ring[4];
  face_ring(axis, 1, ring);
  of->split_faces |= (uint8_t)(1 << axis);
  for (int i = has_bit(of->pattern, ring[0]); i < 4; i += 2) {
    const gp_crossing *ends[2] = {crossing_on(c, of, edge_between(ring[i], ring[(i + 1) % 4])),
                                  crossing_on(c, of, edge_between(ring[i], ring[(i + 3) % 4]))};
    const gp_vertex vertex = gp_mean_of_crossings(ends, 2);
    GP_TRY(gp_triangles_add_vertex(c->triangles, vertex.at));
  }
  return GP_OK;
}

// Those of its sheets get their places later.
static gp_status add_vertices(contour *c, cube *of) {
  const cube_case *sheets = &c->cases[of->pattern];
  of->first_vertex = (int32_t)c->triangles->vertices.count;
  for (int sheet = 0; sheet < sheets->sheet_count; sheet++) {
    GP_TRY(gp_triangles_add_vertex(c->triangles, (const double[3]){0}));
  }
  for (int axis = 0; axis < 3; axis++) {
    if (sheets->is_passed_twice[axis][1] &&
        c->cases[neighbour(c, of, 1 << axis, 1)->pattern].is_passed_twice[axis][0]) {
      GP_TRY(split_face(c, of, axis));
    }
  }
  return GP_OK;
}

// The vertex on a split face for the passage that ends at `edge`.
static int32_t passage_vertex(const contour *c, const cube *of, int axis, int edge) {
  const int outside = has_bit(of->pattern, edge % 8) ? edge % 8 | 1 << edge / 8 : edge % 8;
  const int earlier_faces = __builtin_popcount(of->split_faces & ((1U << axis) - 1));
  return of->first_vertex + c->cases[of->pattern].sheet_count + 2 * earlier_faces +
         has_bit(outside, (axis + 2) % 3);
}

// How well a triangle faces the way the surface does.
static double agreement(const contour *c, const gp_crossing *crossing, const int32_t *quad,
                        int first) {
  const gp_vertex *vertices = c->triangles->vertices.items;
  const vec3 origin = load_vec3(vertices[quad[first]].at);
  return dot(load_vec3(crossing->normal),
             unit(cross(minus(load_vec3(vertices[quad[(first + 1) % 4]].at), origin),
                        minus(load_vec3(vertices[quad[(first + 2) % 4]].at), origin))));
}

static gp_status add_ring(contour *c, const gp_crossing *crossing, const int32_t *ring, int count) {
  if (count == 4) {
    const int first = fmin(agreement(c, crossing, ring, 1), agreement(c, crossing, ring, 3)) >
                      fmin(agreement(c, crossing, ring, 0), agreement(c, crossing, ring, 2));
    const int32_t halves[] = {ring[first], ring[first + 1], ring[first + 2], ring[(first + 3) % 4],
                              ring[first]};
    GP_TRY(gp_triangles_add_polygon(c->triangles, halves, 3));
    return gp_triangles_add_polygon(c->triangles, halves + 2, 3);
  }
  const int32_t hub = (int32_t)c->triangles->vertices.count;
  GP_TRY(gp_triangles_add_vertex(c->triangles, crossing->at));
  for (int i = 0; i < count; i++) {
    GP_TRY(gp_triangles_add_polygon(c->triangles,
                                    (const int32_t[]){hub, ring[i], ring[(i + 1) % count]}, 3));
  }
  return GP_OK;
}

// The polygon round one of a cube's own edges.
static gp_status add_polygon(contour *c, const cube *owner, int axis) {
  int corners[4]; // The edge's corner in each cube round it, anticlockwise seen from outside.
  face_ring(axis, 0, corners);
  const int turn = has_bit(owner->pattern, 0) ? 1 : 3;
  int32_t ring[8];
  int count = 0;
  for (int i = 0; i < 4; i++) {
    const int corner = corners[i * turn % 4], next = corners[(i + 1) * turn % 4];
    const cube *around = neighbour(c, owner, corner, -1);
    ring[count++] =
        around->first_vertex + c->cases[around->pattern].sheet_of_edge[8 * axis + corner];
    const cube *lower = (corner | next) == corner ? around : neighbour(c, owner, next, -1);
    const int across = __builtin_ctz((unsigned)(corner ^ next));
    if (has_bit(lower->split_faces, across)) {
      ring[count++] = passage_vertex(c, lower, across, 8 * axis + (corner | next));
    }
  }
  return add_ring(c, crossing_on(c, owner, 8 * axis), ring, count);
}

static gp_status extract(contour *c) {
  for (int pattern = 0; pattern < 256; pattern++) {
    cube_case *made = &c->cases[pattern];
    *made = make_case(pattern);
    for (int face = 0; face < 6; face++) {
      made->is_passed_twice[face / 2][face % 2] = passes_twice(made, face / 2, face % 2);
    }
  }
  GP_TRY(find_cubes(c));
  GP_TRY(gp_locate_crossings(c->source, c->crossings.items, c->crossings.count));
  for (int64_t i = 0; i < c->cubes.count; i++) {
    GP_TRY(add_vertices(c, &c->cubes.items[i]));
  }
  gp_parallel_for(gp_host_threads_for(c->cubes.count, CUBE_GRAIN), c->cubes.count,
                  place_sheet_vertices, c);
  for (int64_t i = 0; i < c->cubes.count; i++) {
    GP_TRY(i % CUBE_GRAIN == 0 ? gp_check_interrupt() : GP_OK);
    for (int axis = 0; axis < 3; axis++) {
      if (is_crossed(c->cubes.items[i].pattern, 8 * axis)) {
        GP_TRY(add_polygon(c, &c->cubes.items[i], axis));
      }
    }
  }
  return gp_unfold(c->source, c->triangles);
}

gp_status gp_contour(const gp_contour_source *source, gp_triangles *triangles) {
  *triangles = (gp_triangles){0};
  contour c = {.source = source, .triangles = triangles};
  const gp_status status = extract(&c);
  free(c.cubes.items);
  free(c.crossings.items);
  free(c.words);
  if (status != GP_OK) {
    gp_triangles_release(triangles);
  }
  return status;
}
