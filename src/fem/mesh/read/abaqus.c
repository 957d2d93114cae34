// Abaqus input files of one part. Element sets, surfaces and node sets become groups, which are
// numbered in the order in which their names first appear. Keywords that don't affect the mesh are
// skipped.
#include "fem/mesh/read/formats.h"
#include "runtime/list.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_KEYWORD = 1024 }; // With its parameters. Abaqus allows 256 characters a line.

// One name may stand for a set of elements, a set of nodes and a surface. All get its tag.
typedef struct set {
  int64_t element_count;
  int32_t *elements;
  int64_t node_count;
  int32_t *nodes;
} set;

typedef struct reader {
  gp_draft *draft;
  gp_scanner *scanner;
  gp_text keyword_line;
  gp_text part;     // Its name.
  gp_text instance; // Likewise.
  bool is_in_part;  // Or in its instance.
  bool is_in_assembly;
  bool has_triangles;
  int64_t range_gaps;        // How many ids of generated ranges were missing.
  gp_key_map elements_by_id; // To the index in the draft plus 1, or 0 for one that is skipped.
  gp_key_map sets_by_name;
  int64_t set_count;
  set *sets; // A set's tag is its index plus 1.

  // The instance's shift, two points on the axis of its rotation, and the angle in degrees.
  double placement[10];
} reader;

// Lines

static bool is_comment(const gp_scanner *scanner) {
  return scanner->at[0] == '*' && scanner->at[1] == '*';
}

// Skips comments, and tells whether data comes before the next keyword.
static bool has_data(gp_scanner *scanner) {
  while (!gp_scan_at_end(scanner) && is_comment(scanner)) {
    gp_scan_line(scanner);
  }
  return scanner->at < scanner->end && scanner->at[0] != '*';
}

static void skip_data(gp_scanner *scanner) {
  while (has_data(scanner)) {
    gp_scan_line(scanner);
  }
}

static gp_text unquote(gp_text text) {
  text = gp_text_trim(text);
  if (text.length >= 2 && text.start[0] == '"' && text.start[text.length - 1] == '"') {
    return (gp_text){text.start + 1, text.length - 2};
  }
  return text;
}

// Takes what comes before a delimiter, outside quotes, off the front of `rest`.
static gp_text take_until(gp_text *rest, char delimiter) {
  size_t length = 0;
  for (bool is_quoted = false;
       length < rest->length && (is_quoted || rest->start[length] != delimiter); length++) {
    is_quoted ^= rest->start[length] == '"';
  }
  const gp_text taken = {rest->start, length};
  length += length < rest->length;
  *rest = (gp_text){rest->start + length, rest->length - length};
  return gp_text_trim(taken);
}

// A keyword line that ends in a comma goes on, but people also leave a stray one before the data.
static gp_text read_keyword_line(gp_scanner *scanner) {
  gp_text whole = gp_scan_line(scanner);
  while (whole.start[whole.length - 1] == ',') {
    gp_scanner ahead = *scanner;
    gp_scan_at_end(&ahead);
    const gp_text line = gp_scan_line(&ahead);
    if (memchr(line.start, '=', line.length) == NULL || line.start[0] == '*') {
      break;
    }
    *scanner = ahead;
    whole.length = (size_t)(line.start + line.length - whole.start);
  }
  return whole;
}

static bool find_parameter(const reader *r, const char *name, gp_text *value) {
  gp_text rest = r->keyword_line;
  take_until(&rest, ',');
  while (rest.length > 0) {
    gp_text parameter = take_until(&rest, ',');
    if (gp_text_is(take_until(&parameter, '='), name)) {
      *value = unquote(parameter);
      return true;
    }
  }
  return false;
}

static bool has_parameter(const reader *r, const char *name) {
  gp_text value;
  return find_parameter(r, name, &value);
}

static gp_status need_parameter(const reader *r, const char *name, gp_text *value) {
  return find_parameter(r, name, value) ? GP_OK
                                        : gp_scan_fail(r->scanner, "this keyword needs %s=", name);
}

// Sets

static uint64_t hash_name(uint64_t hash, gp_text name) {
  for (size_t i = 0; i < name.length; i++) {
    const unsigned char c = (unsigned char)name.start[i];
    hash = gp_scramble(hash + (c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c));
  }
  return hash;
}

// A part's sets are apart from the assembly's, which knows them as "instance.name".
static uint64_t set_key(bool is_of_part, gp_text name) {
  return hash_name(1 + is_of_part, name);
}

static gp_status open_set(reader *r, gp_text name, int32_t *index) {
  GP_TRY(gp_key_map_intern(&r->sets_by_name, set_key(r->is_in_part, name), r->set_count, index));
  if (*index < r->set_count) {
    return GP_OK;
  }
  GP_TRY(GP_APPEND(r->sets, r->set_count, (set){0}));
  const gp_text scope = r->is_in_part ? r->part : (gp_text){0};
  return gp_draft_add_name(r->draft, (gp_draft_name){-1, *index + 1, scope, name});
}

// The set that a parameter names, or -1 if there is none.
static gp_status open_optional_set(reader *r, const char *parameter, int32_t *index) {
  gp_text name;
  *index = -1;
  return find_parameter(r, parameter, &name) ? open_set(r, name, index) : GP_OK;
}

static gp_status add_to_set(reader *r, int32_t index, bool of_nodes, int32_t member) {
  if (index < 0) {
    return GP_OK;
  }
  set *s = &r->sets[index];
  if (of_nodes) {
    GP_TRY(GP_APPEND(s->nodes, s->node_count, member));
    return gp_draft_tag_node(r->draft, member, index + 1);
  }
  GP_TRY(GP_APPEND(s->elements, s->element_count, member));
  return gp_draft_tag_element(r->draft, member, index + 1);
}

// What to do with each node or element that a data line mentions.
typedef struct target {
  int32_t set;
  bool of_nodes;
  int face; // From 1, if it is a face of the element that joins the set. Otherwise 0.
} target;

static gp_status add_face(reader *r, target to, int32_t element) {
  static const int sides[2][6] = {{2, 1, 3, 0}, {4, 5, 2, 1, 3, 0}};
  const gp_draft_element cell = r->draft->elements[element];
  if (cell.dim < 2 || to.face > 2 * cell.dim) {
    return gp_scan_fail(r->scanner, "element %lld has no face S%d", (long long)cell.id, to.face);
  }
  int32_t cell_corners[8];
  int32_t corners[4];
  gp_draft_corners(r->draft, element, cell_corners);
  gp_side_corners(cell.dim, cell_corners, sides[cell.dim - 2][to.face - 1], corners);
  const gp_element_shape shape = gp_usual_shape(cell.dim - 1, 1 << (cell.dim - 1));
  int64_t ids[4];
  for (int i = 0; i < shape.node_count; i++) {
    ids[i] = r->draft->nodes[corners[gp_usual_corner(i)]].id;
  }
  int32_t face;
  GP_TRY(gp_draft_add_element(r->draft, cell.id, r->scanner->field, &shape, ids, &face));
  return gp_draft_tag_element(r->draft, face, to.set + 1);
}

static gp_status add_member(reader *r, target to, int32_t member) {
  return to.face > 0 ? add_face(r, to, member) : add_to_set(r, to.set, to.of_nodes, member);
}

// Ids that aren't in the file are an error, but for the gaps in a generated range.
static gp_status add_id(reader *r, target to, int64_t id, bool may_be_missing) {
  const int32_t found = to.of_nodes ? gp_draft_known_node(r->draft, id)
                                    : gp_key_map_find(&r->elements_by_id, (uint64_t)id);
  if (found < 0 && !may_be_missing) {
    return gp_scan_fail(r->scanner, "%s %lld isn't defined above this line",
                        to.of_nodes ? "node" : "element", (long long)id);
  }
  if (found < 0 && ++r->range_gaps > 1000 * r->draft->node_count + 10000000) {
    return gp_scan_fail(r->scanner, "the generated ranges have over 1000 gaps for each node");
  }
  const int32_t member = to.of_nodes ? found : found - 1;
  return member >= 0 ? add_member(r, to, member) : GP_OK;
}

// An entry is an id or the name of a set, either of which may follow the instance's name.
static gp_status add_entry(reader *r, target to, gp_text entry) {
  entry = unquote(entry);
  gp_text local = entry;
  const bool is_qualified =
      hash_name(1, unquote(take_until(&local, '.'))) == hash_name(1, r->instance) &&
      local.length > 0;
  local = is_qualified ? unquote(local) : entry;
  int64_t id;
  if (gp_text_to_integer(local, &id)) {
    // The assembly's own nodes, such as reference points, aren't the mesh's.
    const bool is_of_mesh =
        !r->is_in_assembly || r->is_in_part || is_qualified || has_parameter(r, "INSTANCE");
    return is_of_mesh ? add_id(r, to, id, false) : GP_OK;
  }
  const int32_t index =
      gp_key_map_find(&r->sets_by_name, set_key(r->is_in_part || is_qualified, local));
  if (index < 0) {
    return gp_scan_fail(r->scanner, "the set %s isn't defined above this line",
                        gp_text_quote(entry).text);
  }
  const set *from = &r->sets[index];
  const int64_t count = to.of_nodes ? from->node_count : from->element_count;
  for (int64_t i = 0; i < count; i++) {
    GP_TRY(add_member(r, to, to.of_nodes ? from->nodes[i] : from->elements[i]));
  }
  return GP_OK;
}

static gp_status read_range(reader *r, target to) {
  int64_t first;
  int64_t last;
  int64_t step = 1;
  GP_TRY(gp_scan_integer(r->scanner, "the first of a range", 0, INT32_MAX, &first));
  GP_TRY(gp_scan_integer(r->scanner, "the last of a range", first, INT32_MAX, &last));
  if (!gp_scan_at_line_end(r->scanner)) {
    GP_TRY(gp_scan_integer(r->scanner, "the step of a range", 1, INT32_MAX, &step));
  }
  for (int64_t id = first; id <= last; id += step) {
    GP_TRY(add_id(r, to, id, true));
  }
  return GP_OK;
}

static gp_status read_set(reader *r, bool of_nodes) {
  gp_text name;
  target to = {.of_nodes = of_nodes};
  GP_TRY(need_parameter(r, of_nodes ? "NSET" : "ELSET", &name));
  if (of_nodes && has_parameter(r, "ELSET")) {
    return gp_scan_fail(r->scanner, "a node set made from ELSET= isn't supported; list its nodes");
  }
  GP_TRY(open_set(r, name, &to.set));
  const bool is_generated = has_parameter(r, "GENERATE");
  while (has_data(r->scanner)) {
    if (is_generated) {
      GP_TRY(read_range(r, to));
      continue;
    }
    for (gp_text rest = gp_scan_line(r->scanner); rest.length > 0;) {
      const gp_text entry = take_until(&rest, ',');
      GP_TRY(entry.length > 0 ? add_entry(r, to, entry) : GP_OK);
    }
  }
  return GP_OK;
}

static gp_status read_surface(reader *r) {
  gp_text name;
  gp_text type = {0};
  target to = {0};
  GP_TRY(need_parameter(r, "NAME", &name));
  GP_TRY(open_set(r, name, &to.set));
  const bool of_elements = !find_parameter(r, "TYPE", &type) || gp_text_is(type, "ELEMENT");
  to.of_nodes = gp_text_is(type, "NODE");
  while ((of_elements || to.of_nodes) && has_data(r->scanner)) {
    gp_text rest = gp_scan_line(r->scanner);
    const gp_text entry = take_until(&rest, ',');
    const gp_text label = take_until(&rest, ',');
    const bool is_face =
        label.length == 2 && (gp_text_begins(label, "S") || gp_text_begins(label, "E"));
    to.face = is_face && of_elements ? label.start[1] - '0' : 0;
    if (of_elements && (to.face < 1 || to.face > 6) && !gp_text_is(label, "SPOS") &&
        !gp_text_is(label, "SNEG")) {
      return gp_scan_fail(r->scanner, "a surface needs a face from S1 to S6, got %s",
                          gp_text_quote(label).text);
    }
    GP_TRY(add_entry(r, to, entry));
  }
  return GP_OK;
}

// Nodes and elements

// Coordinates that are empty or left out are 0. A normal may follow them.
static gp_status read_nodes(reader *r) {
  int32_t index;
  GP_TRY(open_optional_set(r, "NSET", &index));
  while (has_data(r->scanner)) {
    gp_text rest = gp_scan_line(r->scanner);
    gp_text field = take_until(&rest, ',');
    int64_t id;
    double point[3] = {0};
    if (!gp_text_to_integer(field, &id)) {
      return gp_scan_fail(r->scanner, "expected a node's id and a comma, got %s",
                          gp_text_quote(field).text);
    }
    for (int axis = 0; axis < 3; axis++) {
      field = take_until(&rest, ',');
      if (field.length > 0 && !(gp_text_to_real(field, &point[axis]) && isfinite(point[axis]))) {
        return gp_scan_fail(r->scanner, "expected a node's coordinate, got %s",
                            gp_text_quote(field).text);
      }
    }
    GP_TRY(gp_draft_add_node(r->draft, id, point));
    GP_TRY(add_to_set(r, index, true, gp_draft_known_node(r->draft, id)));
  }
  return GP_OK;
}

// Beams, springs and the like, which fill no space.
static bool is_skipped(gp_text type) {
  static const char *const families[] = {"B2",   "B3",     "PIPE",    "ELBOW", "FRAME",   "RB",
                                         "DC1D", "SPRING", "DASHPOT", "MASS",  "ROTARYI", "HEATCAP",
                                         "CONN", "JOINT",  "GAP",     "DCOUP"};
  bool found = false;
  for (size_t i = 0; i < GP_COUNT_OF(families); i++) {
    found |= gp_text_begins(type, families[i]);
  }
  return found;
}

// A type is a family, the number of nodes, and letters for variants: C3D20R. Gives dimension 0 for
// an unknown family.
static void parse_type(gp_text type, int *dim, int *node_count) {
  static const struct {
    const char *name;
    int dim;
  } families[] = {{"C3D", 3},  {"DC3D", 3}, {"DCC3D", 3}, {"AC3D", 3}, {"EC3D", 3}, {"COH3D", 3},
                  {"SC", 3},   {"CPS", 2},  {"CPE", 2},   {"CPEG", 2}, {"CAX", 2},  {"DC2D", 2},
                  {"DCAX", 2}, {"AC2D", 2}, {"COH2D", 2}, {"S", 2},    {"DS", 2},   {"M3D", 2},
                  {"R3D", 2},  {"STRI", 2}, {"SFM3D", 2}, {"T2D", 1},  {"T3D", 1},  {"R2D", 1}};
  *dim = *node_count = 0;
  for (size_t i = 0; i < GP_COUNT_OF(families) && *node_count == 0; i++) {
    for (size_t at = strlen(families[i].name);
         gp_text_begins(type, families[i].name) && at < type.length && type.start[at] >= '0' &&
         type.start[at] <= '9' && *node_count < 100;
         at++) {
      *dim = families[i].dim;
      *node_count = 10 * *node_count + type.start[at] - '0';
    }
  }
}

static gp_status find_shape(reader *r, gp_text type, gp_element_shape *shape) {
  int dim;
  int count;
  parse_type(type, &dim, &count);
  if (dim == 0 && !is_skipped(type)) {
    return gp_scan_fail(r->scanner, "the element type %s isn't supported",
                        gp_text_quote(type).text);
  }
  if (dim == 3 && count != 8 && count != 20 && count != 27) {
    return gp_refuse_shape(r->scanner, count == 4 || count == 10   ? GP_TETRAHEDRA
                                       : count == 5 || count == 13 ? GP_PYRAMIDS
                                                                   : GP_PRISMS);
  }
  if (dim == 2 && count != 4 && count != 8 && count != 9) {
    r->has_triangles = true;
    gp_explain_other_shape(r->scanner, GP_TRIANGLES); // Stands unless solids are refused later.
    dim = 0;
  }
  if (dim == 0 || (dim == 1 && count != 2 && count != 3)) {
    *shape = (gp_element_shape){0};
    return GP_OK;
  }
  *shape = gp_usual_shape(dim, count);
  if (count == 3) {
    memcpy(shape->places, (const int16_t[]){0, 1, 2}, 3 * sizeof(int16_t));
  } else if (count == 27) {
    memcpy(shape->places + 20, (const int16_t[]){13, 4, 22, 10, 14, 16, 12}, 7 * sizeof(int16_t));
  }
  return GP_OK;
}

static gp_status read_element(reader *r, const gp_element_shape *shape, int32_t index) {
  int64_t id;
  int64_t node_ids[27];
  int32_t element = -1;
  GP_TRY(gp_scan_integer(r->scanner, "an element's id", 0, INT32_MAX, &id));
  const char *field = r->scanner->field;
  for (int i = 0; i < shape->node_count; i++) {
    has_data(r->scanner);
    GP_TRY(gp_scan_integer(r->scanner, "an element's node", 0, INT32_MAX, &node_ids[i]));
  }
  if (shape->dim == 0) {
    gp_scan_line(r->scanner);
  } else if (!gp_scan_at_line_end(r->scanner)) {
    return gp_scan_fail(r->scanner, "element %lld doesn't have the %d nodes of its type",
                        (long long)id, shape->node_count);
  } else {
    GP_TRY(gp_draft_add_element(r->draft, id, field, shape, node_ids, &element));
    GP_TRY(add_to_set(r, index, false, element));
  }
  int32_t stored;
  GP_TRY(gp_key_map_intern(&r->elements_by_id, (uint64_t)id, element + 1, &stored));
  if (stored != element + 1 && shape->dim > 0) {
    return gp_scan_fail(r->scanner, "element %lld is defined twice", (long long)id);
  }
  return GP_OK;
}

static gp_status read_elements(reader *r) {
  gp_text type;
  gp_element_shape shape;
  int32_t index;
  GP_TRY(need_parameter(r, "TYPE", &type));
  GP_TRY(find_shape(r, type, &shape));
  GP_TRY(open_optional_set(r, "ELSET", &index));
  while (has_data(r->scanner)) {
    GP_TRY(read_element(r, &shape, index));
  }
  return GP_OK;
}

// Parts

static gp_status enter_part(reader *r, gp_text *name) {
  if (name->start != NULL) {
    return gp_scan_fail(r->scanner, "an assembly of several parts or instances isn't supported; "
                                    "merge them, or write the file without parts");
  }
  r->is_in_part = true;
  return need_parameter(r, "NAME", name);
}

static gp_status read_instance(reader *r) {
  GP_TRY(enter_part(r, &r->instance));
  for (int i = 0; i < 10 && has_data(r->scanner); i++) {
    GP_TRY(gp_scan_real(r->scanner, "an instance's placement", &r->placement[i]));
  }
  return GP_OK;
}

// Shifts a point and then turns it, by Rodrigues' formula.
static void place_point(const double *placement, double *point) {
  const double *a = placement + 3;
  const double *b = placement + 6;
  const double length = hypot(hypot(b[0] - a[0], b[1] - a[1]), b[2] - a[2]);
  const double angle = placement[9] * M_PI / 180;
  double axis[3];
  double v[3];
  for (int i = 0; i < 3; i++) {
    point[i] += placement[i];
    axis[i] = length > 0 ? (b[i] - a[i]) / length : 0;
    v[i] = point[i] - a[i];
  }
  const double along = axis[0] * v[0] + axis[1] * v[1] + axis[2] * v[2];
  for (int i = 0; i < 3 && angle != 0 && length > 0; i++) {
    const double across = axis[(i + 1) % 3] * v[(i + 2) % 3] - axis[(i + 2) % 3] * v[(i + 1) % 3];
    point[i] = a[i] + v[i] * cos(angle) + across * sin(angle) + axis[i] * along * (1 - cos(angle));
  }
}

static gp_status check_supported(reader *r, gp_text keyword) {
  static const char *const generators[] = {"*INCLUDE", "*NGEN",  "*NFILL", "*NCOPY",
                                           "*NMAP",    "*ELGEN", "*ELCOPY"};
  gp_text system;
  gp_scanner ahead = *r->scanner;
  bool is_refused = gp_text_is(keyword, "*SYSTEM") && has_data(&ahead);
  for (size_t i = 0; i < GP_COUNT_OF(generators); i++) {
    is_refused |= gp_text_is(keyword, generators[i]);
  }
  if (gp_text_is(keyword, "*NODE") || gp_text_is(keyword, "*ELEMENT")) {
    is_refused = has_parameter(r, "INPUT") ||
                 (find_parameter(r, "SYSTEM", &system) && !gp_text_is(system, "R"));
  }
  if (is_refused) {
    return gp_scan_fail(r->scanner,
                        "%s isn't supported: this file must itself list every node and element, "
                        "in Cartesian coordinates",
                        gp_text_quote(r->keyword_line).text);
  }
  return GP_OK;
}

static gp_status read_keyword(reader *r) {
  gp_text rest = r->keyword_line = read_keyword_line(r->scanner);
  const gp_text keyword = take_until(&rest, ',');
  if (r->keyword_line.length > LONGEST_KEYWORD) {
    return gp_scan_fail(r->scanner, "a keyword line can have at most %d bytes", LONGEST_KEYWORD);
  }
  GP_TRY(check_supported(r, keyword));
  const bool is_of_mesh = !r->is_in_assembly || r->is_in_part;
  if (gp_text_is(keyword, "*NODE") && is_of_mesh) {
    return read_nodes(r);
  }
  if (gp_text_is(keyword, "*ELEMENT") && is_of_mesh) {
    return read_elements(r);
  }
  if (gp_text_is(keyword, "*NSET") || gp_text_is(keyword, "*ELSET")) {
    return read_set(r, gp_text_is(keyword, "*NSET"));
  }
  if (gp_text_is(keyword, "*SURFACE")) {
    return read_surface(r);
  }
  if (gp_text_is(keyword, "*PART")) {
    return enter_part(r, &r->part);
  }
  if (gp_text_is(keyword, "*INSTANCE")) {
    return read_instance(r);
  }
  r->is_in_assembly |= gp_text_is(keyword, "*ASSEMBLY");
  r->is_in_part &= !gp_text_is(keyword, "*END PART") && !gp_text_is(keyword, "*END INSTANCE");
  return GP_OK;
}

static gp_status read_keywords(reader *r) {
  for (skip_data(r->scanner); !gp_scan_at_end(r->scanner); skip_data(r->scanner)) {
    GP_TRY(read_keyword(r));
  }
  for (int64_t node = 0; node < r->draft->node_count; node++) {
    place_point(r->placement, r->draft->nodes[node].point);
  }
  return r->has_triangles ? GP_ERROR_FILE : GP_OK;
}

gp_status gp_read_abaqus(gp_draft *draft) {
  reader r = {.draft = draft, .scanner = draft->scanner};
  r.scanner->separator = ',';
  const gp_status status = read_keywords(&r);
  for (int64_t i = 0; i < r.set_count; i++) {
    free(r.sets[i].elements);
    free(r.sets[i].nodes);
  }
  free(r.sets);
  gp_key_map_free(&r.elements_by_id);
  gp_key_map_free(&r.sets_by_name);
  return status;
}
