// Writes a space's mesh and fields as a VTK unstructured grid.
#ifndef GP_FEM_RESULT_VTU_H
#define GP_FEM_RESULT_VTU_H

#include "fem/result/field.h"

enum { GP_MAX_VTU_FIELDS = 64, GP_MAX_VTU_WIDTH = 9 };

// The file's FieldData has what a viewer doesn't need, but reading a field back exactly does. Files
// of version 0.1.0 have none. This array has the space's order, and 1 if the file is of high order.
#define GP_VTU_ORDER "order"
// The field's name follows each of these. The last three are only there when they are needed.
#define GP_VTU_SHAPE "shape of "          // The number of the field's axes, then a row's extents.
#define GP_VTU_NODAL "nodal values of "   // For each point, what its cell gathers at that node.
#define GP_VTU_MERGED "merged values of " // Likewise, from the one row between materials.
#define GP_VTU_MATERIALS "materials of "  // For each of the file's cells.
// An immersed mesh shows its solid. Then the FieldData also has the grid of all its cells: the
// name of each of its four arrays follows the first of these, and that of each field the second.
#define GP_VTU_GRID "grid "
#define GP_VTU_GRID_FIELD "grid field "

// With `high_order` the cells are VTK's Lagrange cells, and otherwise linear ones between the
// nodes. Each carries its cell's tag.
gp_status gp_save_vtu(gp_context *context, const gp_space *space, const gp_field *fields,
                      int field_count, bool high_order, const char *path);

#endif
