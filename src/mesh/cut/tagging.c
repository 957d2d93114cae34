#include "mesh/cut/tagging.h"

#include <math.h>

enum { BISECTIONS = 24 };

static const double sample_spacing = 0.26, straight_edge = 0.13; // Of a cell.
static const double inwards = 1e-3; // Of a facet. Its corners belong to the next face as much.

typedef struct tagger {
  gp_surface_test *test;
  void *data;
  uint64_t bit;
  double scale;
  gp_cell_box box;
  gp_cell_cut *cut;
  int64_t count;
} tagger;

static bool is_chosen(const tagger *t, const gp_piece *facet, double u, double v) {
  const double place[2] = {u + inwards * (1.0 / 3 - u), v + inwards * (1.0 / 3 - v)};
  const gp_facet_point point = gp_facet_at(facet, place, 1);
  double at[3], normal[3];
  gp_facet_measure(&t->box, facet, &point, normal);
  for (int axis = 0; axis < 3; axis++) {
    at[axis] = gp_tidy(t->box.low[axis] + point.at[axis] * t->box.size[axis], t->scale);
    normal[axis] = gp_tidy(normal[axis], 1e6);
  }
  return t->test(t->data, at, normal);
}

static gp_piece marked(tagger *t, gp_piece facet, bool is_marked) {
  facet.tags |= is_marked ? t->bit : 0;
  t->count += is_marked;
  return facet;
}

static void find_edge(const tagger *t, const gp_piece *facet, int from, int to, bool at_start,
                      double *place) {
  const double *a = gp_lift_places[from], *b = gp_lift_places[to];
  double share = 0.5;
  for (int step = 0; step < BISECTIONS; step++) {
    place[0] = a[0] + share * (b[0] - a[0]);
    place[1] = a[1] + share * (b[1] - a[1]);
    share += ldexp(is_chosen(t, facet, place[0], place[1]) == at_start ? 0.25 : -0.25, -step);
  }
}

// The corner `lone` differs from the other two.
static gp_status split_off(tagger *t, int64_t number, int lone, bool is_marked) {
  const gp_piece facet = t->cut->pieces.items[number];
  const int next = (lone + 1) % 3, last = (lone + 2) % 3;
  double a[2], b[2];
  find_edge(t, &facet, lone, next, is_marked, a);
  find_edge(t, &facet, lone, last, is_marked, b);
  const double(*corners)[2] = gp_lift_places;
  t->cut->pieces.items[number] = marked(t, gp_facet_part(&facet, corners[lone], a, b), is_marked);
  GP_TRY(GP_LIST_ADD(t->cut->pieces,
                     marked(t, gp_facet_part(&facet, a, corners[next], b), !is_marked)));
  return GP_LIST_ADD(t->cut->pieces,
                     marked(t, gp_facet_part(&facet, corners[next], corners[last], b), !is_marked));
}

// NOLINTNEXTLINE(misc-no-recursion): facets halve down to `straight_edge`.
static gp_status tag_facet(tagger *t, int64_t number) {
  const gp_piece facet = t->cut->pieces.items[number];
  const double size = gp_facet_size(&facet);
  const int steps = 1 + (int)(size / sample_spacing);
  bool corners[3] = {false};
  int chosen = 0;
  for (int i = 0; i <= steps; i++) {
    for (int j = 0; i + j <= steps; j++) {
      const bool is_in = is_chosen(t, &facet, (double)i / steps, (double)j / steps);
      chosen += is_in;
      if (i % steps == 0 && j % steps == 0) {
        corners[i / steps + 2 * (j / steps)] = is_in;
      }
    }
  }
  if (chosen % ((steps + 1) * (steps + 2) / 2) == 0) {
    t->cut->pieces.items[number] = marked(t, facet, chosen > 0);
    return GP_OK;
  }
  if (size < straight_edge) {
    const int lone = corners[1] == corners[2] ? 0 : corners[0] == corners[2] ? 1 : 2;
    return split_off(t, number, lone, corners[lone]);
  }
  for (int k = 0; k < 4; k++) {
    const int *at = gp_facet_quarters[k];
    const gp_piece part =
        gp_facet_part(&facet, gp_lift_places[at[0]], gp_lift_places[at[1]], gp_lift_places[at[2]]);
    GP_TRY(k > 0 ? GP_LIST_ADD(t->cut->pieces, part) : GP_OK);
    number = k > 0 ? t->cut->pieces.count - 1 : number;
    t->cut->pieces.items[number] = part;
    GP_TRY(tag_facet(t, number));
  }
  return GP_OK;
}

gp_status gp_tag_surface(gp_mesh *mesh, int32_t tag, gp_surface_test *test, void *data,
                         int64_t *count) {
  gp_cuts *cuts = mesh->cuts;
  if (gp_cut_tag_bit(cuts, tag) == 0) {
    if (cuts->tag_count == GP_MAX_CUT_TAGS) {
      return gp_fail(GP_ERROR_ARGUMENT, "an immersed mesh can have at most %d face tags",
                     GP_MAX_CUT_TAGS - 1);
    }
    cuts->tags[cuts->tag_count++] = tag;
  }
  tagger t = {.test = test, .data = data, .bit = gp_cut_tag_bit(cuts, tag)};
  t.scale = gp_tidy_scale(gp_box_of_cell(mesh, 0).size[0]);
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    t.box = gp_box_of_cell(mesh, cell);
    t.cut = &cuts->cells[cell];
    const int64_t before = t.count;
    for (int64_t k = 0; k < t.cut->faces.count; k++) {
      const gp_cut_face face = t.cut->faces.items[k];
      for (int64_t i = face.first; i < face.first + face.count; i++) {
        GP_TRY(tag_facet(&t, i));
      }
    }
    GP_TRY(t.count > before ? gp_group_faces(mesh, cell) : GP_OK);
  }
  *count = t.count;
  return GP_OK;
}
