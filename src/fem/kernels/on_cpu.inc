// What the kernel templates build on, on a CPU: a `value` holds one `real` for each cell of a
// batch, and one thread does all of a batch's work.
// Needs GP_FEM_F32 for single precision. Defines those types, their helpers, LANES, TYPED,
// SPECIALIZED, UNROLLED, ROLLED, EACH and SYNC.
#include "fem/kernels/arguments.h"
#include "fem/kernels/chunk_loop.h"
#include "portable/vector.h"

#ifdef GP_FEM_F32
typedef float real;
#define LANES GP_LANES_F32
#define TYPED(name) name##_f32
#else
typedef double real;
#define LANES GP_LANES_F64
#define TYPED(name) name##_f64
#endif

typedef TYPED(gp_vector) value;

#define SPECIALIZED GP_SPECIALIZED
#define UNROLLED GP_UNROLLED
#define ROLLED _Pragma("GCC unroll 1")
#define EACH(index, count) for (int index = 0, index##_end = (count); index < index##_end; index++)
#define SYNC() ((void)0)

static inline value splat(real number) {
  return TYPED(gp_splat)(number);
}

static inline value load(const real *from) {
  return TYPED(gp_load)(from);
}

// Stops x86 compilers from loading a value again for each use, where loads are what limits speed.
static inline value in_register(value vector) {
#ifdef __AVX2__
  __asm__("" : "+v"(vector));
#endif
  return vector;
}

static inline real *lanes_of(value *vector) {
  return (real *)vector;
}
