// What the name of an element type says about its shape.
#include "fem/mesh/read/abaqus/reader.h"
#include "runtime/alloc.h"

#include <string.h>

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

gp_status gp_inp_find_shape(gp_inp_reader *r, gp_text type, gp_element_shape *shape) {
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
