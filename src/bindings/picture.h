// What the bindings that draw share.
#ifndef GP_BINDINGS_PICTURE_H
#define GP_BINDINGS_PICTURE_H

#include "bindings/core/binding.h"
#include "io/png.h"

// A string of GP_PALETTE_BYTES.
const uint8_t *gp_lua_check_palette(lua_State *L, int index);

// Pushes an object that frees a picture's pixels, and gives its empty picture.
gp_picture *gp_lua_new_picture(lua_State *L);
// Writes that picture, from the top of the stack, to the path at an index. If that is nil, it
// pushes the file's bytes. Gives the number of results.
int gp_lua_finish_png(lua_State *L, int path);

#endif
