// Gives pieces of an immersed mesh's surface a tag.
#ifndef GP_MESH_CUT_TAGGING_H
#define GP_MESH_CUT_TAGGING_H

#include "mesh/cut/cuts.h"

// It may leave by a long jump.
typedef bool gp_surface_test(void *data, const double *point, const double *normal);

// Splits facets along the edge of what the test chooses. The mesh must not be shared yet. Gives how
// many facets were chosen.
gp_status gp_tag_surface(gp_mesh *mesh, int32_t tag, gp_surface_test *test, void *data,
                         int64_t *count);

#endif
