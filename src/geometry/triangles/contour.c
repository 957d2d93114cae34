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

#include <pthread.h>
#include <stdlib.h>

enum { EDGE_NAMES = 24, NO_SHEET = -1, NO_VERTEX = -1, CUBE_GRAIN = 512 };

// For one pattern of inside corners.
typedef struct cube_case {
  int sheet_count;
  int sheet_of_edge[EDGE_NAMES];
  unsigned edges_of_sheet[4]; // A bit for each.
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
  GP_LIST(cube) cubes;
  GP_LIST(gp_crossing) crossings;
  cube_word *words; // By x, y and z.
  int64_t column_words;
  double spacings[3];
} contour;

static cube_case cases[256];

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
    if (made.sheet_of_edge[edge] != NO_SHEET) {
      made.edges_of_sheet[made.sheet_of_edge[edge]] |= 1U << edge;
    }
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

// Lattice point 1 is the centre of the first cell.
static double lattice_coordinate(const contour *c, int axis, int64_t index) {
  return c->source->box.low[axis] + ((double)index - 0.5) * c->spacings[axis];
}

// It writes straight into the lists, since copying a new struct would stall.
static gp_status add_cube(contour *c, const int32_t *at, uint8_t pattern) {
  if (c->crossings.count + 3 > GP_MAX_FACES / 2) {
    return gp_fail(GP_ERROR_ARGUMENT, "the surface has over %d triangles; use fewer cells",
                   GP_MAX_FACES);
  }
  GP_TRY(GP_RESERVE(c->cubes.items, c->cubes.count, 1));
  c->cubes.items[c->cubes.count++] = (cube){.at = {at[0], at[1], at[2]},
                                            .first_crossing = (int32_t)c->crossings.count,
                                            .pattern = pattern};
  const bool rises = has_bit(pattern, 0);
#pragma GCC unroll 3
  for (int axis = 0; axis < 3; axis++) {
    if (is_crossed(pattern, 8 * axis)) {
      GP_TRY(GP_RESERVE(c->crossings.items, c->crossings.count, 1));
      gp_crossing *crossing = &c->crossings.items[c->crossings.count++];
      crossing->step = (rises ? 1 : -1) * c->spacings[axis];
      crossing->axis = axis;
#pragma GCC unroll 3
      for (int i = 0; i < 3; i++) {
        crossing->at[i] = lattice_coordinate(c, i, at[i] + (i == axis && !rises));
      }
    }
  }
  return GP_OK;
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
      const int32_t at[3] = {x, y, z};
      cube_word *word = word_at(c, at);
      word->first = word->bits == 0 ? (int32_t)c->cubes.count : word->first;
      word->bits |= (uint64_t)1 << z % 64;
      GP_TRY(add_cube(c, at, pattern));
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

// The compiler's built-in is a call, unless it may assume the instruction.
static int count_bits(uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555U;
  bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
  return (int)(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U >> 56);
}

// The cube one step of `direction` along each of the `axes`. The surface must pass through it.
static inline const cube *neighbour(const contour *c, const cube *from, int axes, int direction) {
  const int32_t at[3] = {from->at[0] + direction * has_bit(axes, 0),
                         from->at[1] + direction * has_bit(axes, 1),
                         from->at[2] + direction * has_bit(axes, 2)};
  const cube_word *word = word_at(c, at);
  return &c->cubes
              .items[word->first + count_bits(word->bits & (((uint64_t)1 << (at[2] & 63)) - 1))];
}

static const gp_crossing *crossing_on(const contour *c, const cube *of, int edge) {
  const cube *owner = neighbour(c, of, edge % 8, 1);
  const int earlier = ((edge >= 8) & is_crossed(owner->pattern, 0)) +
                      ((edge >= 16) & is_crossed(owner->pattern, 8));
  return &c->crossings.items[owner->first_crossing + earlier];
}

static gp_vertex sheet_vertex(const contour *c, const cube *of, int sheet) {
  const cube_case *sheets = &cases[of->pattern];
  const gp_crossing *crossings[12];
  int count = 0;
  for (unsigned edges = sheets->edges_of_sheet[sheet]; edges != 0; edges &= edges - 1) {
    crossings[count++] = crossing_on(c, of, __builtin_ctz(edges));
  }
  gp_bounds room;
  for (int axis = 0; axis < 3; axis++) {
    room.low[axis] = lattice_coordinate(c, axis, of->at[axis]);
    room.high[axis] = lattice_coordinate(c, axis, of->at[axis] + 1);
  }
  // Two sheets' fitted vertices could meet.
  return sheets->sheet_count == 1 ? gp_fit_crossings(crossings, count, &room)
                                  : gp_mean_of_crossings(crossings, count);
}

static void place_sheet_vertices(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const contour *c = data;
  for (const cube *of = c->cubes.items + begin; of < c->cubes.items + end; of++) {
    for (int sheet = 0; sheet < cases[of->pattern].sheet_count; sheet++) {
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
  const cube_case *sheets = &cases[of->pattern];
  of->first_vertex = (int32_t)c->triangles->vertices.count;
  for (int sheet = 0; sheet < sheets->sheet_count; sheet++) {
    GP_TRY(gp_triangles_add_vertex(c->triangles, (const double[3]){0}));
  }
  for (int axis = 0; axis < 3; axis++) {
    if (sheets->is_passed_twice[axis][1] &&
        cases[neighbour(c, of, 1 << axis, 1)->pattern].is_passed_twice[axis][0]) {
      GP_TRY(split_face(c, of, axis));
    }
  }
  return GP_OK;
}

// The vertex on a split face for the passage that ends at `edge`.
static int32_t passage_vertex(const cube *of, int axis, int edge) {
  const int outside = has_bit(of->pattern, edge % 8) ? edge % 8 | 1 << edge / 8 : edge % 8;
  const int earlier_faces = __builtin_popcount(of->split_faces & ((1U << axis) - 1));
  return of->first_vertex + cases[of->pattern].sheet_count + 2 * earlier_faces +
         has_bit(outside, (axis + 2) % 3);
}

// How well a triangle faces the way the surface does: the cosine, times its magnitude.
static double agreement(const gp_crossing *crossing, vec3 a, vec3 b) {
  const vec3 normal = cross(a, b);
  const double along = dot(load_vec3(crossing->normal), normal), square = dot(normal, normal);
  return square > 0 ? along * fabs(along) / square : 0;
}

static void split_quad(const contour *c, const gp_crossing *crossing, const int32_t *quad,
                       gp_face *halves) {
  const gp_vertex *vertices = c->triangles->vertices.items;
  vec3 sides[4];
  for (int i = 0; i < 4; i++) {
    sides[i] = minus(load_vec3(vertices[quad[(i + 1) & 3]].at), load_vec3(vertices[quad[i]].at));
  }
  double agreements[4];
  for (int i = 0; i < 4; i++) {
    agreements[i] = agreement(crossing, sides[i], sides[(i + 1) & 3]);
  }
  const int first = lesser(agreements[1], agreements[3]) > lesser(agreements[0], agreements[2]);
  halves[0] = (gp_face){{quad[first], quad[first + 1], quad[first + 2]}};
  halves[1] = (gp_face){{quad[first + 2], quad[(first + 3) & 3], quad[first]}};
}

// The polygon round one of a cube's own edges. Gives its number of corners.
static int find_ring(const contour *c, const cube *owner, int axis, int32_t ring[8]) {
  int corners[4]; // The edge's corner in each cube round it, anticlockwise seen from outside.
  face_ring(axis, 0, corners);
  const int turn = has_bit(owner->pattern, 0) ? 1 : 3;
  const cube *cubes[4];
  for (int i = 0; i < 4; i++) {
    cubes[i] = i == 0 ? owner : neighbour(c, owner, corners[i * turn & 3], -1);
  }
  int count = 0;
  for (int i = 0; i < 4; i++) {
    const int corner = corners[i * turn & 3], next = corners[(i + 1) * turn & 3];
    ring[count++] =
        cubes[i]->first_vertex + cases[cubes[i]->pattern].sheet_of_edge[8 * axis + corner];
    const cube *lower = cubes[(corner | next) == corner ? i : (i + 1) & 3];
    const int across = __builtin_ctz((unsigned)(corner ^ next));
    if (has_bit(lower->split_faces, across)) {
      ring[count++] = passage_vertex(lower, across, 8 * axis + (corner | next));
    }
  }
  return count;
}

// Each crossing has two places among the faces. A larger polygon leaves its cube's number there.
static void split_quads(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const contour *c = data;
  for (int64_t i = begin; i < end; i++) {
    const cube *owner = &c->cubes.items[i];
    const int64_t last = i + 1 < c->cubes.count ? owner[1].first_crossing : c->crossings.count;
    for (int64_t k = owner->first_crossing; k < last; k++) {
      gp_face *halves = &c->triangles->faces.items[2 * k];
      int32_t ring[8];
      if (find_ring(c, owner, c->crossings.items[k].axis, ring) == 4) {
        split_quad(c, &c->crossings.items[k], ring, halves);
      } else {
        *halves = (gp_face){{NO_VERTEX, (int32_t)i}};
      }
    }
  }
}

static gp_status add_fan(contour *c, int64_t crossing) {
  const cube *owner = &c->cubes.items[c->triangles->faces.items[2 * crossing].corners[1]];
  int32_t ring[8];
  const int count = find_ring(c, owner, c->crossings.items[crossing].axis, ring);
  const int32_t hub = (int32_t)c->triangles->vertices.count;
  GP_TRY(gp_triangles_add_vertex(c->triangles, c->crossings.items[crossing].at));
  for (int i = 0; i < count; i++) {
    const gp_face face = {{hub, ring[i], ring[i + 1 < count ? i + 1 : 0]}};
    if (i < 2) {
      c->triangles->faces.items[2 * crossing + i] = face;
    } else {
      GP_TRY(gp_triangles_add_polygon(c->triangles, face.corners, 3));
    }
  }
  return GP_OK;
}

static void make_cases(void) {
  for (int pattern = 0; pattern < 256; pattern++) {
    cube_case *made = &cases[pattern];
    *made = make_case(pattern);
    for (int face = 0; face < 6; face++) {
      made->is_passed_twice[face / 2][face % 2] = passes_twice(made, face / 2, face % 2);
    }
  }
}

static gp_status extract(contour *c) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_cases);
  GP_TRY(find_cubes(c));
  GP_TRY(gp_locate_crossings(c->source, c->crossings.items, c->crossings.count));
  for (int64_t i = 0; i < c->cubes.count; i++) {
    GP_TRY(add_vertices(c, &c->cubes.items[i]));
  }
  const int threads = gp_host_threads_for(c->cubes.count, CUBE_GRAIN);
  gp_parallel_for(threads, c->cubes.count, place_sheet_vertices, c);
  GP_TRY(gp_check_interrupt());
  GP_TRY(GP_RESERVE(c->triangles->faces.items, 0, 2 * c->crossings.count));
  c->triangles->faces.count = 2 * c->crossings.count;
  gp_parallel_for(threads, c->cubes.count, split_quads, c);
  GP_TRY(gp_check_interrupt());
  for (int64_t k = 0; k < c->crossings.count; k++) {
    GP_TRY(c->triangles->faces.items[2 * k].corners[0] == NO_VERTEX ? add_fan(c, k) : GP_OK);
  }
  return gp_unfold(c->source, c->triangles);
}

gp_status gp_contour(const gp_contour_source *source, gp_triangles *triangles) {
  *triangles = (gp_triangles){0};
  contour c = {.source = source, .triangles = triangles};
  for (int axis = 0; axis < 3; axis++) {
    c.spacings[axis] =
        (source->box.high[axis] - source->box.low[axis]) / (double)source->cells[axis];
  }
  const gp_status status = extract(&c);
  free(c.cubes.items);
  free(c.crossings.items);
  free(c.words);
  if (status != GP_OK) {
    gp_triangles_release(triangles);
  }
  return status;
}
