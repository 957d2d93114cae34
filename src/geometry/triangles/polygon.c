// Splits polygons into triangles, by cutting off ears.
#include "geometry/kernels/real.h"
#include "geometry/triangles/triangles.h"

#include <stdlib.h>

// About a second's work. Text outlines of a few thousand corners need a twentieth of it.
static const int64_t max_tests = 400 * 1000 * 1000;

// A corner in the polygon's plane, in a ring that runs anticlockwise.
typedef struct corner {
  double x, y;
  int32_t vertex;
  int previous, next;
  bool is_cut;
} corner;

typedef struct polygon {
  corner *corners;
  int *dents; // The corners that weren't convex at first. Only these can lie within an ear.
  int dent_count;
} polygon;

static gp_status add_face(gp_triangles *triangles, int32_t a, int32_t b, int32_t c) {
  if (triangles->faces.count == GP_MAX_FACES) {
    return gp_fail(GP_ERROR_ARGUMENT, "a mesh may have at most %d triangles", GP_MAX_FACES);
  }
  return GP_LIST_ADD(triangles->faces, (gp_face){{a, b, c}});
}

static double turn(const corner *a, const corner *b, const corner *c) {
  return difference_of_products(b->x - a->x, c->y - a->y, b->y - a->y, c->x - a->x);
}

static bool coincide(const corner *a, const corner *b) {
  return a->x == b->x && a->y == b->y;
}

// Looks along the axis that shows the most area.
static void flatten(const gp_vertex *vertices, const int32_t *indices, int count, polygon *flat) {
  const vec3 origin = load_vec3(vertices[indices[0]].at);
  vec3 sum = {0, 0, 0};
  for (int i = 2; i < count; i++) {
    sum = plus(sum, cross(minus(load_vec3(vertices[indices[i - 1]].at), origin),
                          minus(load_vec3(vertices[indices[i]].at), origin)));
  }
  const double normal[3] = {sum.x, sum.y, sum.z};
  int axis = fabs(normal[1]) > fabs(normal[0]);
  axis = fabs(normal[2]) > fabs(normal[axis]) ? 2 : axis;
  corner *corners = flat->corners;
  for (int i = 0; i < count; i++) {
    const double *at = vertices[indices[i]].at;
    corners[i] = (corner){.x = at[(axis + 1) % 3] * sign_of(normal[axis]),
                          .y = at[(axis + 2) % 3],
                          .vertex = indices[i],
                          .previous = (i + count - 1) % count,
                          .next = (i + 1) % count};
  }
  for (int i = 0; i < count; i++) {
    if (turn(&corners[corners[i].previous], &corners[i], &corners[corners[i].next]) <= 0) {
      flat->dents[flat->dent_count++] = i;
    }
  }
}

static bool is_ear(const polygon *flat, const corner *b, int64_t *tests) {
  const corner *a = &flat->corners[b->previous], *c = &flat->corners[b->next];
  const double area = turn(a, b, c);
  if (area <= 0) {
    return area == 0 && (coincide(a, b) || coincide(b, c) || coincide(a, c));
  }
  for (int i = 0; i < flat->dent_count; i++, ++*tests) {
    const corner *p = &flat->corners[flat->dents[i]];
    if (!p->is_cut && turn(c, a, p) >= 0 && turn(a, b, p) >= 0 && turn(b, c, p) >= 0 &&
        !coincide(p, a) && !coincide(p, b) && !coincide(p, c)) {
      return false;
    }
  }
  return true;
}

static gp_status cut_ears(gp_triangles *triangles, const polygon *flat, int count) {
  corner *corners = flat->corners;
  corner *tip = &corners[1];
  int64_t tests = 0;
  for (int left = count; left >= 3; left--) {
    // A polygon that crosses itself may have no ear. Any cut keeps its outline, and so its sign.
    for (int tried = 0; tried < left && !is_ear(flat, tip, &tests); tried++) {
      tip = &corners[tip->next];
      if (++tests > max_tests) {
        return gp_fail(GP_ERROR_ARGUMENT, "a face of %d corners is too intricate; triangulate it",
                       count);
      }
    }
    corner *before = &corners[tip->previous], *after = &corners[tip->next];
    GP_TRY(add_face(triangles, before->vertex, tip->vertex, after->vertex));
    before->next = tip->next;
    after->previous = tip->previous;
    tip->is_cut = true;
    tip = &corners[after->next]; // Skipping one avoids fans of long, thin triangles.
  }
  return GP_OK;
}

gp_status gp_triangles_add_polygon(gp_triangles *triangles, const int32_t *corners, int64_t count) {
  if (count == 3) {
    return add_face(triangles, corners[0], corners[1], corners[2]);
  }
  if (count < 3 || count > GP_MAX_POLYGON_CORNERS) {
    return gp_fail(GP_ERROR_ARGUMENT, "a face needs 3 to %d corners, but has %lld",
                   GP_MAX_POLYGON_CORNERS, (long long)count);
  }
  polygon flat = {0};
  gp_status status = GP_ALLOC(flat.corners, count);
  if (status == GP_OK) {
    status = GP_ALLOC(flat.dents, count);
  }
  if (status == GP_OK) {
    flatten(triangles->vertices.items, corners, (int)count, &flat);
    status = cut_ears(triangles, &flat, (int)count);
  }
  free(flat.corners);
  free(flat.dents);
  return status;
}
