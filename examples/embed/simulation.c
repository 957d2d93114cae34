// Heat conduction in a plate. The program owns the grid and the time loop, and a Lua input file
// gives the geometry, the source term and the reports. It compiles as C and as C++.
//
// Usage: simulation input.lua
#include <gpuport.h>

#ifdef __cplusplus
#include <lua.hpp>
#else
#include <lauxlib.h>
#include <lualib.h>
#endif
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 64, CELLS = SIDE * SIDE, STEPS = 400, STEPS_A_REPORT = 100 };

static const double spacing = 2.0 / SIDE;
static double points[CELLS][2], distance[CELLS], heating[CELLS], change[CELLS], temperature[CELLS];

static void check(bool succeeded, const char *message) {
  if (!succeeded) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
  }
}

static void check_gpuport(gpuport_status status) {
  check(status == GPUPORT_OK, gpuport_message());
}

static void check_lua(lua_State *L, int status) {
  check(status == LUA_OK, status == LUA_OK ? "" : lua_tostring(L, -1));
}

static gpuport_array matrix(void *data, int64_t rows, int64_t columns) {
  gpuport_array array = gpuport_vector(data, GPUPORT_F64, rows);
  array.axes = 2;
  array.shape[1] = columns;
  return array;
}

// The input file gets no io, os, require or files.
static lua_State *read_input(const char *path) {
  lua_State *L = luaL_newstate();
  luaL_requiref(L, LUA_GNAME, luaopen_base, true);
  luaL_requiref(L, LUA_STRLIBNAME, luaopen_string, true);
  luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, true);
  lua_settop(L, 0);
  check_gpuport(gpuport_open(L, GPUPORT_CLOSE_ALL));
  lua_setglobal(L, "gp");
  check_lua(L, luaL_dostring(L, "dofile, loadfile, load = nil"));
  check_lua(L, luaL_dofile(L, path));
  return L;
}

static gpuport_kernel *get_kernel(lua_State *L, const char *name, const gpuport_array *inputs,
                                  int count) {
  gpuport_kernel *kernel = NULL;
  lua_getglobal(L, name);
  check_gpuport(gpuport_get_kernel(L, -1, inputs, count, &kernel));
  lua_pop(L, 1);
  return kernel;
}

static void make_grid(lua_State *L) {
  for (int cell = 0; cell < CELLS; cell++) {
    const int row = cell / SIDE, column = cell % SIDE;
    points[cell][0] = -1 + (row + 0.5) * spacing;
    points[cell][1] = -1 + (column + 0.5) * spacing;
  }
  const gpuport_array input = matrix(points, CELLS, 2);
  const gpuport_array output = gpuport_vector(distance, GPUPORT_F64, CELLS);
  gpuport_kernel *geometry = get_kernel(L, "geometry", &input, 1);
  check_gpuport(gpuport_evaluate(geometry, &output, 1, &input, 1));
  gpuport_release_kernel(geometry);
}

// Cells outside the plate, and on the grid's rim, stay at zero.
static void conduct(double time_step) {
  const double *u = temperature;
  for (int row = 1; row < SIDE - 1; row++) {
    for (int cell = row * SIDE + 1; cell < (row + 1) * SIDE - 1; cell++) {
      const double around = u[cell - SIDE] + u[cell + SIDE] + u[cell - 1] + u[cell + 1];
      const double rate = (around - 4 * u[cell]) / (spacing * spacing) + heating[cell];
      change[cell] = distance[cell] < 0 ? time_step * rate : 0;
    }
  }
  for (int cell = 0; cell < CELLS; cell++) {
    temperature[cell] += change[cell];
  }
}

// The script sees the program's own memory, can't change it, and can't keep it.
static void report(lua_State *L, int step) {
  gpuport_array lent = matrix(temperature, SIDE, SIDE);
  lent.read_only = true;
  lua_getglobal(L, "report");
  lua_pushinteger(L, step);
  check_gpuport(gpuport_lend(L, &lent, NULL, NULL));
  check_lua(L, lua_pcall(L, 2, 0, 0));
  check_gpuport(gpuport_take_back(&lent));
}

int main(int count, char **words) {
  check(count == 2, "usage: simulation input.lua");
  lua_State *L = read_input(words[1]);
  make_grid(L);

  gpuport_array inputs[] = {gpuport_vector(&points[0][0], GPUPORT_F64, CELLS),
                            gpuport_vector(&points[0][1], GPUPORT_F64, CELLS), gpuport_number(0)};
  inputs[0].strides[0] = inputs[1].strides[0] = 2;
  const gpuport_array output = gpuport_vector(heating, GPUPORT_F64, CELLS);
  gpuport_kernel *source = get_kernel(L, "source", inputs, 3);

  const double time_step = 0.2 * spacing * spacing;
  for (int step = 1; step <= STEPS; step++) {
    inputs[2] = gpuport_number((step - 1) * time_step);
    check_gpuport(gpuport_evaluate(source, &output, 1, inputs, 3));
    conduct(time_step);
    if (step % STEPS_A_REPORT == 0) {
      report(L, step);
    }
  }
  gpuport_release_kernel(source);
  lua_close(L);
  return EXIT_SUCCESS;
}
