// Delimited text, for lua/gpuport/array/csv.lua.
#include "bindings/array/array.h"
#include "bindings/array/files.h"
#include "bindings/core/closed.h"
#include "bindings/core/interrupt.h"
#include "io/decimal.h"
#include "io/table.h"

typedef struct open_table {
  gp_scanner file;
  gp_table_layout layout;
} open_table;

static void release_table(void *payload) {
  gp_scanner_close(&((open_table *)payload)->file);
}

static const gp_lua_class table_class = {
    .name = "TableFile",
    .description = "a table's file",
    .payload_size = sizeof(open_table),
    .release = release_table,
};

// Each is a string of one character, or nil.
static gp_table_dialect check_dialect(lua_State *L, int index) {
  return (gp_table_dialect){*luaL_optstring(L, index, ""), *luaL_optstring(L, index + 1, "")};
}

static gp_status open_file(const char *path, gp_table_hints hints, open_table *table) {
  gp_status status = gp_scanner_open(path, &table->file);
  status = status == GP_OK ? gp_find_table_layout(&table->file, hints, &table->layout) : status;
  if (status != GP_OK) {
    gp_scanner_close(&table->file);
  }
  return status;
}

static void push_names(lua_State *L, const open_table *table) {
  gp_scanner file = table->file;
  file.at = table->layout.names;
  lua_newtable(L);
  gp_cell cell = {0};
  for (int64_t column = 1 - table->layout.margin; column <= table->layout.columns; column++) {
    cell = gp_scan_cell(&file, table->layout.dialect.delimiter);
    if (column > 0) {
      const char *name = lua_pushlstring(L, cell.text.start, cell.text.length);
      luaL_gsub(L, name, "\"\"", cell.is_quoted ? "\"" : "\"\"");
      lua_rawseti(L, -3, column);
      lua_pop(L, 1);
    }
  }
}

// open_table(path, delimiter, decimal, header, skip) gives the file, the number of its columns, and
// their names if it has any.
static int find_layout(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  const gp_table_hints hints = {check_dialect(L, 2),
                                lua_isnil(L, 4)       ? GP_HEADER_UNKNOWN
                                : lua_toboolean(L, 4) ? GP_HEADER_FIRST
                                                      : GP_HEADER_NONE,
                                gp_lua_check_in_range(L, 5, "skip", 0, INT32_MAX)};
  open_table *table = gp_lua_new(L, &table_class);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1); // The scanner points to the path.
  GP_LUA_CALL(L, open_file(path, hints, table));
  lua_pushinteger(L, table->layout.columns);
  if (table->layout.names == NULL) {
    return 2;
  }
  push_names(L, table);
  return 3;
}

static const open_table *check_table(lua_State *L) {
  return gp_lua_check(L, 1, &table_class, "the file");
}

// read_table(file, device, dtype, list of different columns or nil)
static int read_rows(lua_State *L) {
  const int64_t columns = check_table(L)->layout.columns;
  gp_device *device = gp_lua_check_device(L, 2);
  gp_table_selection selection = {.count = columns, .dtype = gp_lua_check_any_dtype(L, 3)};
  if (lua_istable(L, 4)) {
    int64_t *places = lua_newuserdatauv(L, (size_t)columns * sizeof *places, 0);
    for (int64_t column = 0; column < columns; column++) {
      places[column] = -1;
    }
    selection.places = places;
    selection.count = (int64_t)lua_rawlen(L, 4);
    for (int64_t i = 0; i < selection.count || i == 0; i++) {
      lua_rawgeti(L, 4, i + 1);
      const int64_t column = gp_lua_check_in_range(L, -1, "a column", 1, columns);
      if (places[column - 1] >= 0) {
        gp_lua_raise(L, "column %lld is asked for twice", (long long)column);
      }
      places[column - 1] = i;
      lua_pop(L, 1);
    }
  }
  gp_array *matrix = gp_lua_new_array(L);
  const open_table *table = check_table(L);
  gp_context *context = gp_lua_context(L);
  GP_LUA_LONG_CALL(L,
                   gp_table_read(context, &table->file, &table->layout, selection, device, matrix));
  return 1;
}

// save_table(path, list of arrays, heading, delimiter, decimal, digits)
static int save(lua_State *L) {
  const char *path = gp_lua_check_path(L, 1);
  const gp_table_style style = {gp_lua_check_string(L, 3, "the names"), check_dialect(L, 4),
                                (int)gp_lua_check_in_range(L, 6, "digits", 1, GP_DOUBLE_DIGITS)};
  int64_t count;
  const gp_array *blocks = gp_lua_push_arrays(L, 2, gp_lua_check_array, &count);
  gp_context *context = gp_lua_context(L);
  GP_LUA_LONG_CALL(L, gp_table_save(context, blocks, count, &style, path));
  return 0;
}

void gp_lua_open_tables(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open_table", find_layout}, {"read_table", read_rows}, {"save_table", save}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
  gp_lua_add_class(L, &table_class);
}
