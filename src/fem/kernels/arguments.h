// The arguments and names of the finite element kernels.
#ifndef GP_FEM_KERNELS_ARGUMENTS_H
#define GP_FEM_KERNELS_ARGUMENTS_H

#include "fem/kernels/table.h"
#include "fem/kernels/tapes.h"
#include "solver/cg_kernels.h"
#include "solver/cycle_kernels.h"

// Factors: an operator's geometry, quadrature weights and coefficients, ready for its kernel.

typedef enum gp_stiffness {
  GP_NO_STIFFNESS,
  GP_DIFFUSION,  // The factors are a symmetric matrix: xx, yy, xy, zz, xz, yz.
  GP_ELASTICITY, // The inverse Jacobian, then weights for grad u, its transpose and its trace.
} gp_stiffness;

typedef enum gp_factor_form {
  GP_FACTORS_AT_POINTS,
  GP_FACTORS_OF_CELLS, // Affine cells: one set of factors, without the quadrature weights.
  // Diffusion on a CPU: seven coefficients of each coordinate's map, the inverse length of each
  // line along x, and then one factor at each point: see trilinear_cpu.inc.
  GP_FACTORS_TRILINEAR,
  // Mass on a CPU: a trilinear cell's determinant is quadratic along z, so three planes of it give
  // it everywhere.
  GP_FACTORS_DETERMINANT,
  GP_FACTORS_OF_TAPE, // See gp_linear_tape.
  // Order 1: the lower triangle of the cell's matrix, row by row. A CPU leaves out the diagonal if
  // there is no mass, since each row then sums to zero. For a mass alone it keeps the 3^dim entries
  // that differ.
  GP_FACTORS_MATRIX,
  GP_FACTORS_DIFFUSION_MATRIX,
  GP_FACTORS_MASS_MATRIX,
} gp_factor_form;

enum { GP_TRILINEAR_COEFFICIENTS = 21 };

GP_DEVICE GP_INLINE int gp_is_matrix(gp_factor_form form) {
  return form >= GP_FACTORS_MATRIX;
}

// Where a matrix keeps an entry of its lower triangle.
GP_DEVICE GP_INLINE int gp_matrix_place(gp_factor_form form, int row, int column) {
  if (form == GP_FACTORS_MASS_MATRIX) {
    return (row & 1) + (column & 1) + 3 * ((row & 2) + (column & 2)) / 2 +
           9 * (row / 4 + column / 4);
  }
  return row * (form == GP_FACTORS_MATRIX ? row + 1 : row - 1) / 2 + column;
}

// Distances count batch-wide values.
typedef struct gp_factor_layout {
  gp_factor_form form;
  gp_stiffness stiffness;
  int mass_factor; // It follows the stiffness's factors. -1 if there is no mass.
  int batch_stride, points_start, point_stride, scalar_stride;
  int is_interleaved; // See GP_INTERLEAVED.
} gp_factor_layout;

// The tuned kernels

// A matrix that is symmetric or antisymmetric about its centre, folded into two of a quarter the
// size, which act on the sums and the differences of mirrored values.
enum {
  GP_FOLDED_SIDE = (GP_MAX_APPLY_POINTS + 1) / 2,
  GP_FOLDED_ODD = GP_FOLDED_SIDE * GP_FOLDED_SIDE, // Where the second one starts.
  GP_FOLDED_SIZE = 2 * GP_FOLDED_ODD,
};

typedef enum gp_folded_matrix {
  GP_TO_POINTS,
  GP_FROM_POINTS,
  GP_DERIVATIVE, // From the points to the points.
  GP_DERIVATIVE_TRANSPOSED,
  GP_FROM_THIRDS, // From the ends and the middle to the points, times their weights.
  GP_FOLDED_MATRICES
} gp_folded_matrix;

// The offsets of a gp_apply_args's constants.
enum {
  GP_POINT_WEIGHTS = GP_FOLDED_MATRICES * GP_FOLDED_SIZE,
  GP_POINT_PLACES = GP_POINT_WEIGHTS + GP_MAX_APPLY_POINTS,
  GP_APPLY_CONSTANTS = GP_POINT_PLACES + GP_MAX_APPLY_POINTS,
};

// On a GPU they may instead be the matrix to Bernstein's coefficients. Larger cells would spill
// registers.
enum { GP_GPU_BERNSTEIN_NODES = 20 };

typedef struct gp_apply_args {
  gp_cell_table table;
  gp_vector_access access;
  const void *x;
  void *y;
  const void *factors;
  const unsigned
      *fine_entries; // For an embedding on a GPU, whose points are the finer space's nodes.
  gp_factor_layout layout;
  int axis_points; // For tensor products: the nodes, one more, or if cut 2 order + 1.
  // For other cells: a gp_dense_matrix from the nodes to each point's derivatives and value, as far
  // as the form has them, and then the points' weights. Or, with no points, the one from the nodes
  // to Bernstein's coefficients. A GPU's first kind has columns of zeros to fill its last tile.
  const void *dense;
  int dense_points, order;
  gp_linear_tape tape; // On a CPU, for tensor products with GP_FACTORS_OF_TAPE.
  // On a CPU, if its p is set, which is then x: a step to take on each DoF just before its first
  // use.
  gp_cg_args direction;
  union {
    double f64[GP_APPLY_CONSTANTS], room[GP_GPU_BERNSTEIN_NODES * GP_GPU_BERNSTEIN_NODES];
    float f32[GP_APPLY_CONSTANTS];
  } constants;
} gp_apply_args;

// On a GPU, a tile of threads takes one component of a cell, and keeps dim - 1 arrays of values in
// shared memory. An odd row length avoids bank conflicts; the largest tiles have no room for it.
GP_DEVICE GP_INLINE int gp_tile_row(int axis_points) {
  return axis_points == GP_MAX_APPLY_POINTS ? axis_points : axis_points | 1;
}

GP_DEVICE GP_INLINE int gp_tile_array_size(int dim, int axis_points) {
  return gp_tile_row(axis_points) * axis_points * (dim == 3 ? axis_points : 1);
}

// A block's axes are the threads of a tile, the components and the cells.
enum { GP_APPLY_THREADS = 256 }; // The most in a block, unless one cell needs more.

// For other cells: see bernstein_gpu.inc and dense_gpu.inc.
enum {
  GP_BERNSTEIN_THREADS = 192,
  GP_DENSE_THREADS = 128,
  GP_DENSE_TILE_NODES = 4,
  GP_DENSE_TILE_COLUMNS = 3,
};

// The general kernels, whose sizes are not compiled in

// Points in the unit cell, as a product of axes, with the polynomials' values there.
typedef struct gp_axis_rule {
  gp_axis_matrix basis[2]; // Values, then derivatives.
  gp_axis_matrix map[2];   // The same for the geometry's nodes.
  // Entry by entry: values times values, values times derivatives, derivatives times derivatives.
  gp_axis_matrix basis_products[3];
} gp_axis_rule;

// A matrix is kept column by column, and then again row by row, so that it and its transpose are
// both read with their outputs side by side.
typedef struct gp_dense_matrix {
  int rows, columns;
  int start; // Among the numbers that follow the rule.
} gp_dense_matrix;

enum { GP_DENSE_SLAB = 32 }; // The points that a CPU's operator takes at a time.

// At each point of that kernel.
GP_DEVICE GP_INLINE int gp_dense_terms(int dim, const gp_factor_layout *layout) {
  return (layout->stiffness != GP_NO_STIFFNESS ? dim : 0) + (layout->mass_factor >= 0);
}

// Its work space, in values: the slots, their results and a slab.
GP_DEVICE GP_INLINE int gp_dense_work_size(const gp_cell_table *table) {
  return table->components * (2 * table->cell_nodes + (table->dim + 1) * GP_DENSE_SLAB);
}

typedef struct gp_rule {
  int point_count, map_node_count;
  int face_axis; // Unless GP_NO_FACE, the points are on its low side, and weights measure that
                 // side.
  int is_dense;
  gp_dense_matrix basis[4], map[4]; // If so: values, and then derivatives. Otherwise `axes`.
  gp_axis_rule axes[3];
  double weights[GP_MAX_AXIS_POINTS * GP_MAX_AXIS_POINTS * GP_MAX_AXIS_POINTS];
  // At order 1, by point and corner: the function's three derivatives, and then its value.
  double corner_basis[27][8][4];
} gp_rule;

// A number, or an array with a value for each cell or for each point.
typedef struct gp_coefficient {
  const double *values;
  double constant;
  int at_points;
} gp_coefficient;

// The form is the integral of
//   mass u.v + diffusion grad u : grad v + lambda div u div v + 2 mu eps(u) : eps(v).
typedef enum gp_term { GP_MASS, GP_DIFFUSIVITY, GP_LAMBDA, GP_MU, GP_TERMS } gp_term;

// What a set-up kernel writes. Arrays at points have the shape {scalars, batches, points, lanes}.
typedef enum gp_point_task {
  GP_WRITE_COORDINATES,       // dim scalars.
  GP_WRITE_WEIGHTS,           // One scalar: the quadrature weight times the Jacobian's measure.
  GP_WRITE_INVERSE_JACOBIANS, // dim x dim scalars: the reference axis, then the physical one.
  GP_WRITE_NORMALS,           // dim scalars.
  GP_WRITE_VALUES,            // Of the vector `in`: a scalar for each component.
  GP_WRITE_GRADIENTS,         // Likewise: components x dim scalars.
  GP_WRITE_FACTORS,
  GP_ADD_INTEGRALS, // Of coefficients[0], which has a scalar for each component, times the basis.
  GP_ADD_DIAGONAL,  // Leaves out cells with hanging nodes.
  GP_RUN_TAPE,      // A kernel of its own does this.
} gp_point_task;

// Each batch in flight has this many arrays of `array_size` values to work in.
enum { GP_POINT_WORK_ARRAYS = 22, GP_TRANSFER_WORK_ARRAYS = 6 };

typedef struct gp_work_space {
  void *memory; // For the set-up kernel on a GPU: enough for every block.
  int array_size;
} gp_work_space;

typedef struct gp_point_args {
  gp_cell_table table;
  gp_vector_access access;
  gp_work_space work;
  gp_point_task task;
  const gp_rule *rule;
  const double *nodes;   // Of the geometry: dim coordinates each.
  const int *cell_nodes; // By cell, in lexicographic order.
  // Of a cut block: a factor of each point's measure, and on faces its normal after those.
  const double *densities;
  int density_scalars;
  // Arrays at points are for a whole set, whose blocks may have more points than this one.
  gp_index batch_count, first_batch;
  int point_stride, output_scalars;
  gp_coefficient coefficients[GP_TERMS];
  const double *in;
  void *out;
  gp_factor_layout layout;
  int writes_f32; // Factors only.
  gp_setup_tape tape;
} gp_point_args;

GP_DEVICE GP_INLINE int gp_task_scatters(const gp_point_args *args) {
  return args->task == GP_RUN_TAPE ? args->tape.task >= GP_INTEGRATE_FLUXES
                                   : args->task >= GP_ADD_INTEGRALS;
}

// A tape also needs arrays for the rest of the geometry, and for its outputs.
GP_DEVICE GP_INLINE int gp_point_work_arrays(const gp_point_args *args) {
  const int for_tape = GP_GEOMETRY_INPUTS - GP_INPUT_VOLUME + args->tape.program.output_count;
  return GP_POINT_WORK_ARRAYS + (args->task == GP_RUN_TAPE ? for_tape : 0);
}

// A linear tape between any two spaces, on any cells or faces.
typedef struct gp_linear_args {
  gp_cell_table table; // Of y.
  gp_cell_table source;
  gp_vector_access access;
  gp_work_space work;
  // The trial function's, and then the test function's. Tensor products have no matrices.
  const gp_rule *rules[2];
  const void *matrices[2];
  int bernstein_orders[2]; // On a CPU, unless 0: see gp_upload_term_matrix.
  int takes_coefficients;  // Whether the tape runs on Bernstein's, in place of the points.
  gp_linear_tape tape;
  gp_scalar *spills; // On a GPU.
  const void *factors;
  const void *x;
  void *y;
} gp_linear_args;

// The slots, two spare arrays and one for sums, and then the terms of both functions.
enum { GP_LINEAR_WORK_ARRAYS = GP_MAX_COMPONENTS + 3 + 2 * 4 * GP_MAX_COMPONENTS };

// y += (the rule's basis) x, from one table to another; or the transpose. With factors it is a
// face's mass operator instead, which goes to the points and back.
typedef struct gp_transfer_args {
  gp_cell_table table; // Of y.
  gp_cell_table source;
  gp_vector_access access;
  gp_work_space work;
  const gp_rule *rule;
  int transposed;
  const void *factors;
  const void *x;
  void *y;
} gp_transfer_args;

// On a GPU, adds up the cells' boundary results for each DoF, in the order of the cells.
typedef struct gp_sum_args {
  gp_index count;
  const unsigned *dofs;   // NULL for all of them, in order.
  const unsigned *starts; // Each one's first source, with GP_START_DIRICHLET; and then their end.
  const unsigned
      *sources; // Places in `results`. A DoF inside a cell has none, and is in y already.
  const void *results;
  gp_vector_access access;
  const void *x;
  void *y;
  gp_relaxation relaxation; // For the kernel that takes the sums as its product, in place of y.
} gp_sum_args;

#define GP_START_DIRICHLET 0x80000000U

enum {
  GP_SUM_THREADS = 256,
  GP_SUM_BATCH = 4,                              // The DoFs of a thread,
  GP_SUM_LOADS = 2 * GP_SUM_BATCH,               // and the results that it loads at once.
  GP_SUM_STAGED = GP_SUM_LOADS * GP_SUM_THREADS, // Values in shared memory.
};

#ifndef GP_ON_GPU
#include "platform/isa.h"

typedef struct gp_apply_kernels {
  // By axis_points.
  const gp_kernel *in_2d[GP_MAX_APPLY_POINTS + 1];
  const gp_kernel *scalar[GP_MAX_APPLY_POINTS + 1], *elastic[GP_MAX_APPLY_POINTS + 1]; // In 3-D.
  const gp_kernel *embed[GP_MAX_APPLY_POINTS + 1];
  const gp_kernel *cut[2][GP_MAX_CUT_ORDER - 1]; // By dim - 2 and order - 2.
} gp_apply_kernels;

typedef struct gp_dense_kernels {
  const gp_kernel *apply, *transfer;
  const gp_kernel *bernstein[2][GP_MAX_BERNSTEIN_ORDER]; // By dim - 2 and order - 1.
} gp_dense_kernels;

GP_DECLARE_PER_ISA(int, gp_cell_lanes_f64);
GP_DECLARE_PER_ISA(gp_kernel, gp_apply_f32_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_apply_f64_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_dense_f32_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_dense_f64_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_points_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_transfer_f32_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_transfer_f64_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_setup_tape_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_linear_tape_f32_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_linear_tape_f64_cpu);
extern const gp_kernel gp_fem_setup_tape, gp_fem_linear_tape_f32, gp_fem_linear_tape_f64;
extern const gp_apply_kernels gp_apply_f32_gpu, gp_apply_f64_gpu;
extern const gp_dense_kernels gp_dense_f32_gpu, gp_dense_f64_gpu;
extern const gp_kernel gp_fem_points, gp_fem_transfer_f32, gp_fem_transfer_f64;
extern const gp_kernel gp_fem_sum_f32, gp_fem_sum_f64, gp_fem_sum_and_relax_f32,
    gp_fem_sum_and_relax_f64;
#endif

#endif
