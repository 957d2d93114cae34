// Parts, their instances, and where their nodes lie in the model.
#include "base/integer.h"
#include "base/products.h"
#include "mesh/read/abaqus/reader.h"
#include "platform/interrupt.h"

#include <math.h>
#include <stdlib.h>

typedef struct part {
  gp_inp_scope scope;
  int64_t bytes;
  bool is_used;
} part;

typedef struct lister {
  gp_inp_reader *r;
  GP_LIST(part) parts;
  gp_key_map parts_by_name;
} lister;

static bool is_border(const gp_inp_reader *r) {
  return gp_inp_is(r, "*PART") || gp_inp_is(r, "*INSTANCE") || gp_inp_is(r, "*ASSEMBLY") ||
         gp_inp_is(r, "*ENDPART") || gp_inp_is(r, "*ENDINSTANCE") || gp_inp_is(r, "*ENDASSEMBLY");
}

// From the reader's block. Gives about how many bytes of text it has.
static int64_t find_range(gp_inp_reader *r, gp_inp_range *range) {
  int64_t bytes = 0;
  *range = (gp_inp_range){r->block, r->block};
  do {
    const char *start = r->scanner->at;
    while (gp_inp_is_at_data(r->scanner)) {
      gp_scan_line(r->scanner);
    }
    bytes += r->scanner->at - start + (int64_t)(r->keyword_line.length + sizeof(gp_inp_block));
    gp_inp_enter(r, gp_min(++range->end, r->blocks.count - 1));
  } while (range->end < r->blocks.count && !is_border(r));
  return bytes;
}

static gp_status read_name(gp_inp_reader *r, gp_key_map *names, int64_t next, gp_text *name) {
  int32_t index;
  GP_TRY(gp_inp_need_parameter(r, "NAME", name));
  GP_TRY(gp_key_map_intern(names, gp_inp_name_key(0, *name), next, &index));
  return index == next
             ? GP_OK
             : gp_scan_fail(r->scanner, "the name %s is used twice", gp_text_quote(*name).text);
}

static gp_status add_part(lister *l) {
  part p = {0};
  GP_TRY(read_name(l->r, &l->parts_by_name, l->parts.count, &p.scope.part_name));
  p.bytes = find_range(l->r, &p.scope.part);
  return GP_LIST_ADD(l->parts, p);
}

static gp_status add_instance(lister *l) {
  gp_inp_reader *r = l->r;
  const int64_t block = r->block;
  gp_text name;
  GP_TRY(gp_inp_need_parameter(r, "PART", &name));
  const int32_t index = gp_key_map_find(&l->parts_by_name, gp_inp_name_key(0, name));
  if (index < 0 || index >= l->parts.count) {
    return gp_scan_fail(r->scanner, "the part %s isn't in the file", gp_text_quote(name).text);
  }
  part *p = &l->parts.items[index];
  GP_TRY(gp_inp_repeat(r, p->is_used ? p->bytes : 0));
  p->is_used = true;
  gp_inp_scope scope = p->scope;
  scope.id_bits = r->scopes.count << 32;
  GP_TRY(read_name(r, &r->scopes_by_name, r->scopes.count, &scope.name));
  for (int line = 0; line < 2 && gp_inp_has_data(r); line++) {
    GP_TRY(gp_inp_parse_reals(r->scanner, gp_scan_line(r->scanner), "an instance's placement",
                              line == 0 ? 3 : 7, scope.placement + 3 * line));
  }
  gp_inp_enter(r, block);
  find_range(r, &scope.instance);
  return GP_LIST_ADD(r->scopes, scope);
}

static gp_status list_each(lister *l, const char *keyword, gp_status (*add)(lister *)) {
  for (int64_t block = 0; block < l->r->blocks.count; block++) {
    gp_inp_enter(l->r, block);
    GP_TRY(gp_inp_is(l->r, keyword) ? add(l) : GP_OK);
  }
  return GP_OK;
}

// With no instances, each part stands for itself. A lone one shares its ids with the model.
static gp_status list_scopes(lister *l) {
  gp_inp_reader *r = l->r;
  GP_TRY(GP_LIST_ADD(r->scopes, (gp_inp_scope){0}));
  GP_TRY(list_each(l, "*PART", add_part));
  GP_TRY(list_each(l, "*INSTANCE", add_instance));
  for (int64_t i = r->scopes.count > 1 ? l->parts.count : 0; i < l->parts.count; i++) {
    gp_inp_scope scope = l->parts.items[i].scope;
    int32_t unused;
    scope.name = scope.part_name;
    scope.id_bits = l->parts.count > 1 ? r->scopes.count << 32 : 0;
    GP_TRY(gp_key_map_intern(&r->scopes_by_name, gp_inp_name_key(0, scope.name), r->scopes.count,
                             &unused));
    GP_TRY(GP_LIST_ADD(r->scopes, scope));
  }
  return GP_OK;
}

gp_status gp_inp_list_scopes(gp_inp_reader *r) {
  lister l = {.r = r};
  const gp_status status = list_scopes(&l);
  free(l.parts.items);
  gp_key_map_free(&l.parts_by_name);
  return status;
}

static gp_status visit_range(gp_inp_reader *r, gp_inp_range range,
                             gp_status (*visit)(gp_inp_reader *)) {
  for (int64_t block = range.begin; block < range.end; block++) {
    gp_inp_enter(r, block);
    GP_TRY(r->keyword_line.length > 0 ? visit(r) : GP_OK);
  }
  return gp_check_interrupt();
}

gp_status gp_inp_visit(gp_inp_reader *r, gp_status (*visit)(gp_inp_reader *)) {
  int32_t next = 1;
  bool is_inside = false;
  for (int64_t block = 0; block < r->blocks.count; block++) {
    gp_inp_enter(r, block);
    is_inside = is_border(r) ? gp_inp_is(r, "*PART") || gp_inp_is(r, "*INSTANCE") : is_inside;
    GP_TRY(is_inside ? GP_OK : visit_range(r, (gp_inp_range){block, block + 1}, visit));
    const gp_inp_scope *scope = &r->scopes.items[next];
    if (next < r->scopes.count &&
        block == (scope->instance.end > 0 ? scope->instance : scope->part).begin) {
      r->scope = next++;
      r->has_system = false;
      GP_TRY(visit_range(r, scope->part, visit));
      GP_TRY(visit_range(r, scope->instance, visit));
      r->scope = 0;
      r->has_system = false;
    }
  }
  return GP_OK;
}

static bool normalise(double *v) {
  const double length = hypot(hypot(v[0], v[1]), v[2]);
  for (int i = 0; i < 3 && length > 0; i++) {
    v[i] /= length;
  }
  return length > 0;
}

// Its data is an origin and a point on the x axis, and then a point in the xy plane. Without the
// last, z is kept. Without both, the axes are.
gp_status gp_inp_read_system(gp_inp_reader *r) {
  double points[9] = {0};
  int line = 0;
  for (; line < 2 && gp_inp_has_data(r); line++) {
    gp_text text = gp_scan_line(r->scanner);
    GP_TRY(gp_inp_parse_reals(r->scanner, text, "a coordinate", 6 - 3 * line, points + 6 * line));
    for (int i = 0; i < 3; i++) {
      gp_inp_take_until(&text, ',');
    }
    if (line == 0 && gp_inp_take_until(&text, ',').length == 0) {
      memcpy(points + 3, (double[]){points[0] + 1 + fabs(points[0]), points[1], points[2]},
             3 * sizeof *points);
    }
  }
  double *x = r->system[1], *y = r->system[2], *z = r->system[3];
  for (int i = 0; i < 3; i++) {
    r->system[0][i] = points[i];
    x[i] = line == 2 || i < 2 ? points[3 + i] - points[i] : 0;
    y[i] = points[6 + i] - points[i];
    z[i] = i == 2;
  }
  if (line == 2) {
    gp_cross3(x, y, z);
  }
  r->has_system = line > 0;
  if (r->has_system && !(normalise(x) && normalise(z))) {
    return gp_scan_fail(r->scanner, "the points of a *SYSTEM are in one line");
  }
  gp_cross3(z, x, y);
  return GP_OK;
}

// An instance is shifted and then turned, by Rodrigues' formula.
void gp_inp_place(const gp_inp_reader *r, double *point) {
  const double *placement = r->scopes.items[r->scope].placement;
  const double *a = placement + 3, *b = placement + 6, angle = placement[9] * M_PI / 180;
  const double given[3] = {point[0], point[1], point[2]};
  double axis[3], v[3], across[3];
  for (int i = 0; i < 3; i++) {
    if (r->has_system) {
      point[i] = r->system[0][i] + given[0] * r->system[1][i] + given[1] * r->system[2][i] +
                 given[2] * r->system[3][i];
    }
    point[i] += placement[i];
    axis[i] = b[i] - a[i];
    v[i] = point[i] - a[i];
  }
  if (angle == 0 || !normalise(axis)) {
    return;
  }
  gp_cross3(axis, v, across);
  const double along = axis[0] * v[0] + axis[1] * v[1] + axis[2] * v[2];
  for (int i = 0; i < 3; i++) {
    point[i] =
        a[i] + v[i] * cos(angle) + across[i] * sin(angle) + axis[i] * along * (1 - cos(angle));
  }
}
