// Canvases and the rasteriser, which are private to lua/gpuport/picture.
#include "bindings/picture.h"

#include "array/copy.h"
#include "base/alloc.h"
#include "bindings/core/closed.h"
#include "bindings/core/interrupt.h"
#include "bindings/core/open.h"
#include "io/image.h"
#include "picture/canvas.h"
#include "picture/curve.h"
#include "picture/raster.h"

#include <stdlib.h>

enum { MAX_LINE_WIDTH = 64 };

static void release_canvas(void *payload) {
  gp_canvas_release(payload);
}

static const gp_lua_class canvas_class = {
    .name = "Canvas",
    .description = "a canvas",
    .payload_size = sizeof(gp_canvas),
    .release = release_canvas,
};

// What a call holds while Lua may raise.
typedef struct scratch {
  void *self;
  gp_picture picture;
  char *bytes;
  gp_coordinates coordinates;
} scratch;

static void release_scratch(void *payload) {
  scratch *held = payload;
  free(held->picture.pixels);
  free(held->bytes);
  free(held->coordinates.items);
  *held = (scratch){0};
}

static const gp_lua_class scratch_class = {
    .name = "PictureScratch",
    .description = "a picture's memory",
    .payload_size = sizeof(scratch),
    .release = release_scratch,
};

static scratch *new_scratch(lua_State *L) {
  scratch *held = gp_lua_new(L, &scratch_class);
  held->self = held;
  lua_toclose(L, -1);
  return held;
}

gp_picture *gp_lua_new_picture(lua_State *L) {
  return &new_scratch(L)->picture;
}

int gp_lua_finish_png(lua_State *L, int path) {
  scratch *held = gp_lua_check(L, lua_gettop(L), &scratch_class, "the picture");
  if (!lua_isnil(L, path)) {
    GP_LUA_CALL(L, gp_write_png(gp_lua_check_path(L, path), held->picture));
    return 0;
  }
  size_t size;
  GP_LUA_CALL(L, gp_encode_png(held->picture, &held->bytes, &size));
  lua_pushlstring(L, held->bytes, size);
  return 1;
}

const uint8_t *gp_lua_check_palette(lua_State *L, int index) {
  luaL_argcheck(L, lua_type(L, index) == LUA_TSTRING && lua_rawlen(L, index) == GP_PALETTE_BYTES,
                index, "not a palette");
  return (const uint8_t *)lua_tostring(L, index);
}

static gp_canvas *check_canvas(lua_State *L) {
  return gp_lua_check(L, 1, &canvas_class, "the canvas");
}

static int check_side(lua_State *L, int index, const char *what) {
  return (int)gp_lua_check_in_range(L, index, what, 1, GP_MAX_CANVAS_SIDE);
}

static int check_place(lua_State *L, int index) {
  return (int)gp_lua_check_in_range(L, index, "a place", -GP_MAX_CANVAS_SIDE, GP_MAX_CANVAS_SIDE);
}

static uint32_t check_color(lua_State *L, int index) {
  return (uint32_t)gp_lua_check_in_range(L, index, "a colour", 0, 0xFFFFFF);
}

// canvas(width, height)
static int create(lua_State *L) {
  const int width = check_side(L, 1, "the width of a picture with labels");
  const int height = check_side(L, 2, "the height of a picture with labels");
  gp_canvas *canvas = gp_lua_new(L, &canvas_class);
  GP_LUA_CALL(L, gp_canvas_create(width, height, canvas));
  gp_lua_account(L, -1, (int64_t)width * height * (int64_t)sizeof *canvas->pixels);
  return 1;
}

// Of a list of x and y in turn. Pushes the memory.
static const double *check_points(lua_State *L, int index, int64_t *count) {
  luaL_checktype(L, index, LUA_TTABLE);
  *count = (int64_t)lua_rawlen(L, index) / 2;
  double *points = lua_newuserdatauv(L, 2 * (size_t)*count * sizeof *points, 0);
  for (int64_t i = 0; i < 2 * *count; i++) {
    lua_rawgeti(L, index, i + 1);
    points[i] = gp_lua_check_number(L, -1, "a coordinate");
    lua_pop(L, 1);
  }
  return points;
}

// canvas_line(canvas, points, width, color, is_round, dash, gap)
static int line(lua_State *L) {
  const gp_pen pen = {gp_lua_check_number(L, 3, "the width"),
                      check_color(L, 4),
                      lua_toboolean(L, 5),
                      {gp_lua_check_number(L, 6, "a dash"), gp_lua_check_number(L, 7, "a gap")}};
  int64_t count;
  const double *points = check_points(L, 2, &count);
  gp_canvas *canvas = check_canvas(L);
  GP_LUA_LONG_CALL(L, gp_canvas_line(canvas, points, count, pen));
  return 0;
}

// canvas_marks(canvas, points, corners, color)
static int marks(lua_State *L) {
  const uint32_t color = check_color(L, 4);
  int64_t count, corner_count;
  const double *points = check_points(L, 2, &count), *corners = check_points(L, 3, &corner_count);
  gp_canvas *canvas = check_canvas(L);
  GP_LUA_LONG_CALL(L, gp_canvas_marks(canvas, points, count, corners, corner_count, color));
  return 0;
}

static gp_status place_curve(gp_context *context, const gp_array *pairs, gp_curve curve,
                             bool is_line, gp_coordinates *coordinates) {
  gp_array host;
  GP_TRY(gp_array_stage_on_host(context, pairs, &host));
  curve.count = host.size / 2;
  curve.values[0] = gp_array_data(&host);
  curve.values[1] = curve.values[0] + curve.count;
  const gp_status status = (is_line ? gp_curve_line : gp_curve_points)(&curve, coordinates);
  gp_array_release(&host);
  return status;
}

// curve(2 x n array of f64, is_line, then for x and for y: low, high, start, end) gives points.
static int curve(lua_State *L) {
  gp_curve frame = {0};
  for (int axis = 0, index = 3; axis < 2; axis++, index += 4) {
    frame.low[axis] = gp_lua_check_number(L, index, "a limit");
    frame.high[axis] = gp_lua_check_number(L, index + 1, "a limit");
    frame.start[axis] = check_place(L, index + 2);
    frame.end[axis] = check_place(L, index + 3);
  }
  gp_coordinates *found = &new_scratch(L)->coordinates;
  const gp_array *pairs = gp_lua_check_array(L, 1, "the curve");
  luaL_argcheck(L, pairs->dtype == GP_F64 && pairs->size > 0, 1, "not a curve");
  GP_LUA_CALL(L, place_curve(gp_lua_context(L), pairs, frame, lua_toboolean(L, 2), found));
  lua_newtable(L);
  for (int64_t i = 0; i < found->count; i++) {
    lua_pushnumber(L, found->items[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

// canvas_text(canvas, text, x, y, size, angle, color)
static int text(lua_State *L) {
  const char *words = gp_lua_check_string(L, 2, "the text");
  const double x = gp_lua_check_number(L, 3, "x"), y = gp_lua_check_number(L, 4, "y");
  const double size = gp_lua_check_number(L, 5, "the size");
  const double angle = gp_lua_check_number(L, 6, "the angle");
  GP_LUA_CALL(L, gp_canvas_text(check_canvas(L), words, x, y, size, angle, check_color(L, 7)));
  return 0;
}

// canvas_text_width(canvas, text, size)
static int text_width(lua_State *L) {
  const char *words = gp_lua_check_string(L, 2, "the text");
  const double size = gp_lua_check_number(L, 3, "the size");
  double width;
  GP_LUA_CALL(L, gp_canvas_text_width(check_canvas(L), words, size, &width));
  lua_pushnumber(L, width);
  return 1;
}

// canvas_image(canvas, array, low, high, palette, left, top, width, height)
static int image(lua_State *L) {
  gp_canvas *canvas = check_canvas(L);
  const gp_array *array = gp_lua_check_array(L, 2, "what is drawn");
  const gp_image_style style = {gp_lua_check_number(L, 3, "min"), gp_lua_check_number(L, 4, "max"),
                                gp_lua_check_palette(L, 5), 1};
  const int left = check_place(L, 6), top = check_place(L, 7);
  const int width = check_side(L, 8, "the width"), height = check_side(L, 9, "the height");
  gp_picture picture;
  GP_LUA_CALL(L, gp_array_paint(gp_lua_context(L), array, &style, &picture));
  gp_canvas_picture(canvas, picture, left, top, width, height);
  free(picture.pixels);
  return 0;
}

// canvas_save(canvas, path or nil)
static int save(lua_State *L) {
  lua_settop(L, 2);
  gp_picture *picture = gp_lua_new_picture(L);
  GP_LUA_CALL(L, gp_canvas_copy(check_canvas(L), picture));
  return gp_lua_finish_png(L, 2);
}

// save_animation(path, list of PNG files' bytes, seconds for each, plays or 0)
static int save_animation(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  luaL_argcheck(L, lua_istable(L, 2) && lua_rawlen(L, 2) > 0, 2, "no frames");
  gp_png_animation animation = {.count = (int64_t)lua_rawlen(L, 2),
                                .seconds_per_frame = gp_lua_check_number(L, 3, "the seconds"),
                                .plays = (int)gp_lua_check_in_range(L, 4, "plays", 0, INT32_MAX)};
  gp_text *frames = lua_newuserdatauv(L, (size_t)animation.count * sizeof *frames, 0);
  for (int64_t i = 0; i < animation.count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, 2, i + 1) == LUA_TSTRING, 2, "not frames");
    frames[i].start = lua_tolstring(L, -1, &frames[i].length);
    lua_pop(L, 1);
  }
  animation.frames = frames;
  GP_LUA_CALL(L, gp_write_png_animation(path, animation));
  return 0;
}

static gp_status make_pixels(gp_context *context, const gp_array *patches, gp_scene scene,
                             gp_array *image) {
  uint8_t *pixels = NULL;
  gp_array host;
  GP_TRY(gp_array_stage_on_host(context, patches, &host));
  scene.points = gp_array_data(&host);
  const gp_shape shape = {3, {scene.height, scene.width, 3}};
  gp_status status = GP_ALLOC(pixels, (int64_t)3 * scene.width * scene.height);
  status = status == GP_OK ? gp_rasterise(&scene, pixels) : status;
  if (status == GP_OK) {
    status = gp_array_create_from(context, host.buffer->device, GP_U8, shape, pixels, image);
  }
  free(pixels);
  gp_array_release(&host);
  return status;
}

static double check_line_width(lua_State *L, int index) {
  const double width = gp_lua_check_number(L, index, "a line's width");
  luaL_argcheck(L, width >= 0 && width <= MAX_LINE_WIDTH, index, "not a line's width");
  return width;
}

// rasterise(patches, width, height, left, top, pixel, palette, is_shaded, edge_width, patch_width):
// an array of height x width x 3. The patches are patches x side x side x 4.
static int rasterise(lua_State *L) {
  const gp_array *patches = gp_lua_check_array(L, 1, "the patches");
  const int64_t *extents = patches->shape.extents;
  luaL_argcheck(L,
                patches->dtype == GP_F32 && patches->shape.axes == 4 && extents[0] < INT32_MAX &&
                    extents[1] >= 2 && extents[1] <= GP_MAX_PATCH_DIVISIONS + 1 &&
                    extents[2] == extents[1] && extents[3] == 4,
                1, "not patches");
  const gp_scene scene = {.patch_count = extents[0],
                          .divisions = (int)extents[1] - 1,
                          .width = check_side(L, 2, "the width"),
                          .height = check_side(L, 3, "the height"),
                          .left = gp_lua_check_number(L, 4, "the left side"),
                          .top = gp_lua_check_number(L, 5, "the top"),
                          .pixel = gp_lua_check_number(L, 6, "a pixel's side"),
                          .palette = gp_lua_check_palette(L, 7),
                          .is_shaded = lua_toboolean(L, 8),
                          .edge_width = check_line_width(L, 9),
                          .patch_width = check_line_width(L, 10)};
  gp_context *context = gp_lua_context(L);
  gp_array *pixels = gp_lua_new_array(L);
  GP_LUA_LONG_CALL(L, make_pixels(context, patches, scene, pixels));
  return 1;
}

void gp_lua_open_pictures(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"canvas", create},
      {"canvas_line", line},
      {"canvas_text", text},
      {"canvas_text_width", text_width},
      {"canvas_image", image},
      {"canvas_save", save},
      {"canvas_marks", marks},
      {"curve", curve},
      {"save_animation", save_animation},
      {"rasterise", rasterise},
      {NULL, NULL},
  };
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &canvas_class);
  gp_lua_add_class(L, &scratch_class);
}
