// What the bindings of arrays' files share.
#ifndef GP_BINDINGS_ARRAY_FILES_H
#define GP_BINDINGS_ARRAY_FILES_H

#include "bindings/core/binding.h"

typedef gp_array *gp_lua_array_check(lua_State *L, int index, const char *what);

// Pushes the arrays of a list that isn't empty, so that they are seen to stay alive, and gives them
// in scratch memory. Call it after anything else that allocates.
const gp_array *gp_lua_push_arrays(lua_State *L, int list, gp_lua_array_check *check,
                                   int64_t *count);

void gp_lua_open_tables(lua_State *L);
void gp_lua_open_archives(lua_State *L);

#endif
