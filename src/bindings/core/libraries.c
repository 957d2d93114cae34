// Tells `gpuport info` which optional libraries and programs there are.
#include "bindings/core/binding.h"
#include "bindings/core/open.h"
#include "io/zip_archive.h"
#include "linalg/routines.h"
#include "linalg/sparse_lu.h"
#include "picture/canvas.h"
#include "platform/process.h"
#include "transform/fft.h"

static const char *const built_in[] = {
#ifdef GP_HAVE_OPENMP
    "OpenMP",
#endif
#ifdef GP_HAVE_LIBMVEC
    "libmvec",
#endif
#ifdef GP_HAVE_PNG
    "libpng",
#endif
#ifdef GP_HAVE_EXPAT
    "expat",
#endif
#ifdef GP_HAVE_ZLIB
    "zlib",
#endif
#ifdef GP_HAVE_JANSSON
    "Jansson",
#endif
#ifdef GP_HAVE_METIS
    "METIS",
#endif
#ifdef GP_HAVE_DLPACK
    "DLPack",
#endif
    NULL};

// built_in_libraries() gives the set of their names.
static int built_in_libraries(lua_State *L) {
  lua_newtable(L);
  for (const char *const *name = built_in; *name != NULL; name++) {
    lua_pushboolean(L, true);
    lua_setfield(L, -2, *name);
  }
  return 1;
}

enum { PRODUCTS, FACTORS, TRANSFORMS, SPARSE, TEXT, ARCHIVES, MESHER };

static gp_status open_for(int job, gp_device *device) {
  const char *name;
  gp_path program;
  switch (job) {
  case PRODUCTS:
  case FACTORS:
    return gp_routine_library(device, job == PRODUCTS ? GP_GEMM : GP_GETRF, &name);
  case TRANSFORMS:
    GP_TRY(gp_open_fft_library(device, GP_F32));
    return gp_open_fft_library(device, GP_F64);
  case SPARSE:
    return gp_sparse_lu_library();
  case TEXT:
    return gp_canvas_library();
  case ARCHIVES:
    return gp_check_zip("an archive");
  default:
    return gp_find_program("gmsh", &program)
               ? GP_OK
               : gp_fail(GP_ERROR_UNAVAILABLE, "it isn't on the PATH: install gmsh");
  }
}

// open_library(job, device) raises if what does that job is missing.
static int open_library(lua_State *L) {
  static const char *const jobs[] = {"products", "factors",  "transforms", "sparse",
                                     "text",     "archives", "mesher",     NULL};
  GP_LUA_CALL(L, open_for(luaL_checkoption(L, 1, NULL, jobs), gp_lua_check_device(L, 2)));
  return 0;
}

void gp_lua_open_libraries(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"built_in_libraries", built_in_libraries}, {"open_library", open_library}, {NULL, NULL}};
  gp_lua_add_functions(L, functions);
}
