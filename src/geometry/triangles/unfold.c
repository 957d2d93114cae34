// Where a crease runs through cubes that have no sample on one of its sides, their vertices can
// come out of order, and a face between them folds over. One of its corners then slides towards a
// neighbour. The slide that sweeps the least volume is along the crease, so that stays sharp.
#include "geometry/triangles/unfold.h"

#include "base/integer.h"
#include "geometry/kernels/real.h"
#include "platform/interrupt.h"

#include <stdlib.h>

enum { ROUNDS = 4, BATCH = 1 << 12 };

// More folds than this come from a grid that is too coarse for the shape, and would take long.
enum { MOST_REPAIRS = 1024, FACES_PER_FURTHER_REPAIR = 256 };

// Of the way to a neighbour. None brings two vertices together.
static const double slide_shares[] = {0.1, 0.3, 0.6, 0.9};

// The cosine between two normals at a vertex, above which the surface is smooth there.
static const double smooth_cosine = 0.8;

typedef struct slide {
  int32_t vertex;
  gp_vertex to;
  double swept;
} slide;

typedef struct unfolder {
  const gp_contour_source *source;
  gp_triangles *triangles;
  int32_t *star_starts, *stars; // The faces round each vertex.
  bool *is_creased;             // By vertex.
  GP_LIST(int32_t) suspects;    // Faces.
  GP_LIST(slide) slides;
  // Triangles that are being judged.
  GP_LIST(gp_vertex) centres;
  GP_LIST(vec3) normals;
  GP_LIST(double) gradients;
} unfolder;

static inline vec3 corner_of(const unfolder *u, int32_t face, int corner) {
  return load_vec3(gp_corner(u->triangles, face, corner));
}

static inline vec3 normal_of(const unfolder *u, int32_t face) {
  const vec3 origin = corner_of(u, face, 0);
  return cross(minus(corner_of(u, face, 1), origin), minus(corner_of(u, face, 2), origin));
}

static gp_status list_stars(unfolder *u) {
  const gp_triangles *mesh = u->triangles;
  GP_TRY(GP_ALLOC(u->star_starts, mesh->vertices.count + 1));
  GP_TRY(GP_ALLOC(u->stars, 3 * mesh->faces.count));
  for (int64_t i = 0; i < 3 * mesh->faces.count; i++) {
    u->star_starts[mesh->faces.items[i / 3].corners[i % 3]]++;
  }
  for (int64_t vertex = 0; vertex < mesh->vertices.count; vertex++) {
    u->star_starts[vertex + 1] += u->star_starts[vertex];
  }
  for (int64_t i = 0; i < 3 * mesh->faces.count; i++) {
    u->stars[--u->star_starts[mesh->faces.items[i / 3].corners[i % 3]]] = (int32_t)(i / 3);
  }
  return GP_OK;
}

static gp_status mark_creases(unfolder *u) {
  const gp_triangles *mesh = u->triangles;
  vec3 *first_normals;
  GP_TRY(GP_ALLOC(u->is_creased, mesh->vertices.count));
  GP_TRY(GP_ALLOC(first_normals, mesh->vertices.count));
  for (int32_t face = 0; face < mesh->faces.count; face++) {
    const vec3 normal = unit(normal_of(u, face));
    for (int k = 0; k < 3; k++) {
      const int32_t vertex = mesh->faces.items[face].corners[k];
      vec3 *first = &first_normals[vertex];
      *first = dot(*first, *first) > 0 ? *first : normal;
      u->is_creased[vertex] |= dot(*first, normal) < smooth_cosine;
    }
  }
  free(first_normals);
  return GP_OK;
}

// Judging

static gp_status submit(unfolder *u, int32_t face) {
  const vec3 centre = times(
      1.0 / 3, plus(plus(corner_of(u, face, 0), corner_of(u, face, 1)), corner_of(u, face, 2)));
  GP_TRY(GP_LIST_ADD(u->centres, (gp_vertex){{centre.x, centre.y, centre.z}}));
  return GP_LIST_ADD(u->normals, normal_of(u, face));
}

static gp_status submit_star(unfolder *u, int32_t vertex) {
  for (int32_t i = u->star_starts[vertex]; i < u->star_starts[vertex + 1]; i++) {
    GP_TRY(submit(u, u->stars[i]));
  }
  return GP_OK;
}

// Afterwards is_folded knows the submitted triangles by their order, until more are submitted.
static gp_status judge(unfolder *u) {
  const int64_t count = u->centres.count;
  u->centres.count = u->normals.count = 0;
  GP_TRY(gp_check_interrupt());
  GP_TRY(GP_RESERVE(u->gradients.items, 0, 3 * count));
  return u->source->probe(u->source->data, u->centres.items, count, true, u->gradients.items);
}

// Beyond the outermost samples a face may belong to the box, of which the gradient knows nothing.
static bool is_folded(const unfolder *u, int64_t number) {
  const gp_bounds *box = &u->source->box;
  if (!(dot(u->normals.items[number], load_vec3(&u->gradients.items[3 * number])) < 0)) {
    return false;
  }
  for (int axis = 0; axis < 3; axis++) {
    const double margin = (box->high[axis] - box->low[axis]) / (double)u->source->cells[axis] / 2;
    const double at = u->centres.items[number].at[axis];
    if (at < box->low[axis] + margin || at > box->high[axis] - margin) {
      return false;
    }
  }
  return true;
}

// In the star of a vertex, which was submitted at `*next`. Passes over it.
static int count_folds(const unfolder *u, int32_t vertex, int64_t *next) {
  int folds = 0;
  for (int32_t i = u->star_starts[vertex]; i < u->star_starts[vertex + 1]; i++) {
    folds += is_folded(u, (*next)++);
  }
  return folds;
}

static gp_status keep_folded_suspects(unfolder *u) {
  int64_t kept = 0;
  for (int64_t first = 0; first < u->suspects.count; first += BATCH) {
    const int64_t count = gp_min(BATCH, u->suspects.count - first);
    for (int64_t i = 0; i < count; i++) {
      GP_TRY(submit(u, u->suspects.items[first + i]));
    }
    GP_TRY(judge(u));
    for (int64_t i = 0; i < count; i++) {
      u->suspects.items[kept] = u->suspects.items[first + i];
      kept += is_folded(u, i);
    }
  }
  u->suspects.count = kept;
  return GP_OK;
}

// Repairing

static gp_status submit_slide(unfolder *u, int32_t vertex, vec3 step) {
  gp_vertex *moved = &u->triangles->vertices.items[vertex];
  const gp_vertex from = *moved;
  slide tried = {vertex, {{from.at[0] + step.x, from.at[1] + step.y, from.at[2] + step.z}}, 0};
  for (int32_t i = u->star_starts[vertex]; i < u->star_starts[vertex + 1]; i++) {
    tried.swept += fabs(dot(normal_of(u, u->stars[i]), step));
  }
  GP_TRY(GP_LIST_ADD(u->slides, tried));
  *moved = tried.to;
  const gp_status status = submit_star(u, vertex);
  *moved = from;
  return status;
}

// Its star as it is, and after each slide.
static gp_status submit_slides(unfolder *u, int32_t vertex) {
  const gp_triangles *mesh = u->triangles;
  GP_TRY(submit_star(u, vertex));
  for (int32_t i = u->star_starts[vertex]; i < u->star_starts[vertex + 1]; i++) {
    const int32_t *corners = mesh->faces.items[u->stars[i]].corners;
    const int next = corners[0] == vertex ? 1 : corners[1] == vertex ? 2 : 0;
    const vec3 edge = minus(load_vec3(mesh->vertices.items[corners[next]].at),
                            load_vec3(mesh->vertices.items[vertex].at));
    for (size_t k = 0; k < GP_COUNT_OF(slide_shares); k++) {
      GP_TRY(submit_slide(u, vertex, times(slide_shares[k], edge)));
    }
  }
  return GP_OK;
}

// Makes the gentlest slide of a face's corner that leaves fewer folds, if there is one.
static gp_status repair(unfolder *u, int32_t face, bool *has_moved) {
  const int32_t *corners = u->triangles->faces.items[face].corners;
  u->slides.count = 0;
  GP_TRY(submit(u, face));
  for (int k = 0; k < 3; k++) {
    GP_TRY(submit_slides(u, corners[k]));
  }
  GP_TRY(judge(u));
  const slide *best = NULL;
  for (int64_t i = 0, next = 1, folds = 0; i < u->slides.count; i++) {
    const slide *tried = &u->slides.items[i];
    if (i == 0 || tried->vertex != tried[-1].vertex) {
      folds = count_folds(u, tried->vertex, &next);
    }
    if (count_folds(u, tried->vertex, &next) < folds &&
        (best == NULL || tried->swept < best->swept)) {
      best = tried;
    }
  }
  if (best != NULL && is_folded(u, 0)) {
    u->triangles->vertices.items[best->vertex] = best->to;
    *has_moved = true;
  }
  return GP_OK;
}

static gp_status unfold(unfolder *u) {
  const gp_triangles *mesh = u->triangles;
  GP_TRY(mark_creases(u));
  int64_t repairs_left = MOST_REPAIRS + mesh->faces.count / FACES_PER_FURTHER_REPAIR;
  bool has_moved = true;
  for (int round = 0; round < ROUNDS && has_moved && repairs_left > 0; round++) {
    u->suspects.count = 0;
    for (int32_t face = 0; face < mesh->faces.count; face++) {
      const int32_t *corners = mesh->faces.items[face].corners;
      if (u->is_creased[corners[0]] || u->is_creased[corners[1]] || u->is_creased[corners[2]]) {
        GP_TRY(GP_LIST_ADD(u->suspects, face));
      }
    }
    GP_TRY(keep_folded_suspects(u));
    GP_TRY(u->suspects.count > 0 && u->stars == NULL ? list_stars(u) : GP_OK);
    has_moved = false;
    for (int64_t i = 0; i < u->suspects.count && repairs_left > 0; i++, repairs_left--) {
      GP_TRY(repair(u, u->suspects.items[i], &has_moved));
    }
  }
  return GP_OK;
}

gp_status gp_unfold(const gp_contour_source *source, gp_triangles *triangles) {
  unfolder u = {.source = source, .triangles = triangles};
  const gp_status status = unfold(&u);
  free(u.star_starts);
  free(u.stars);
  free(u.is_creased);
  free(u.suspects.items);
  free(u.slides.items);
  free(u.centres.items);
  free(u.normals.items);
  free(u.gradients.items);
  return status;
}
