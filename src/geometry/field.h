// A compiled shape: one block of memory (kernels/layout.h) with its programs, numbers and parts.
// Create it, add the parts that its graph refers to by number, and finish it.
#ifndef GP_GEOMETRY_FIELD_H
#define GP_GEOMETRY_FIELD_H

#include "code/hot.h"
#include "geometry/triangles/mesh.h"
#include "runtime/buffer.h"
#include "tape/graph.h"

typedef struct gp_field_part {
  gp_index offset;
  int op; // GP_FIELD_MESH or GP_FIELD_UNION.
} gp_field_part;

typedef struct gp_field {
  gp_device *device;
  gp_dtype dtype;
  gp_field_block header;
  int64_t number_count;
  GP_LIST(gp_field_part) parts;
  GP_LIST(char) bytes; // The block. Once finished, it is kept only for a GPU, to prune with.
  gp_buffer *buffer;   // The block on the device. NULL until finished.
  gp_hot hot[2];       // Of its value and its gradient.
} gp_field;

// `numbers` are those that primitives and GP_FIELD_NUMBER refer to.
gp_status gp_field_create(gp_device *device, gp_dtype dtype, const double *numbers, int64_t count,
                          gp_field **field);
void gp_field_destroy(gp_field *field);

// The family_ops of a field's graphs. Their inputs are x, y and z, and they have one output.
const gp_family_op *gp_field_ops(gp_dtype dtype);

gp_status gp_field_add_mesh(gp_field *field, const gp_triangle_mesh *mesh);

// A member of a union is a primitive's record, or any graph that refers to no union.
gp_status gp_field_primitive_member(const gp_field *field, int64_t record, gp_member *member);
gp_status gp_field_graph_member(gp_field *field, const gp_graph *graph, gp_member *member);
// See gp_union.
gp_status gp_field_add_union(gp_field *field, const gp_member *members, const gp_bounds *boxes,
                             int64_t count, double slope, double lipschitz);

gp_status gp_field_finish(gp_context *context, gp_field *field, const gp_graph *graph);

// Changes `count` numbers, from the one at `first`. Work that is already queued sees the old ones.
gp_status gp_field_set_numbers(gp_context *context, gp_field *field, int64_t first, int64_t count,
                               const double *numbers);

// A finished field's block, for the host to read now.
gp_status gp_field_on_host(const gp_field *field, const gp_field_block **block);

#endif
