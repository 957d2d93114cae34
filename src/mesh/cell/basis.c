#include "mesh/cell/basis.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

// Of all the bases together. Only the pages that are used take memory.
enum { POOL_SIZE = 1 << 19 };

// Barycentric coordinates, from `count` whole ones: a weighted mean of the node's likes on each
// side.
// NOLINTNEXTLINE(misc-no-recursion): at most 4 deep.
static void place_in_simplex(int count, const int *indices, double *place) {
  int order = 0;
  for (int i = 0; i < count; i++) {
    order += indices[i];
    place[i] = count == 1;
  }
  if (count == 1 || order == 0) {
    return;
  }
  const gp_points axis = gp_lobatto_points(order + 1);
  double total = 0;
  for (int left_out = 0; left_out < count; left_out++) {
    int side_indices[3];
    double on_side[3];
    for (int i = 0; i < count - 1; i++) {
      side_indices[i] = indices[i + (i >= left_out)];
    }
    place_in_simplex(count - 1, side_indices, on_side);
    const double weight = axis.at[order - indices[left_out]];
    for (int i = 0; i < count - 1; i++) {
      place[i + (i >= left_out)] += weight * on_side[i];
    }
    total += weight;
  }
  for (int i = 0; i < count; i++) {
    place[i] /= total;
  }
}

static void simplex_node(int dim, int order, const int *point, double *node) {
  const int indices[4] = {order - point[0] - point[1] - (dim == 3 ? point[2] : 0), point[0],
                          point[1], point[2]};
  double place[4];
  place_in_simplex(dim + 1, indices, place);
  memcpy(node, place + 1, (size_t)dim * sizeof *node);
}

// Adds a share of the node in a layer's border that lies `along` an axis, at an end of the other.
static void add_border_node(int order, int layer, int axis, int along, int end, double share,
                            double *node) {
  double on_face[2];
  simplex_node(2, order, (int[]){along, layer, 0}, on_face);
  node[axis] += share * on_face[0];
  node[1 - axis] += share * end * (1 - on_face[1]);
  node[2] += share * on_face[1];
}

// Each layer is a Coons patch between its nodes on the four triangles.
static void pyramid_node(int order, const int *point, double *node) {
  const int layer = point[2], width = order - layer;
  if (width == 0) {
    node[2] = 1;
    return;
  }
  const gp_points axis = gp_lobatto_points(width + 1);
  for (int end = 0; end < 2; end++) {
    const double shares[2] = {axis.at[end ? point[0] : width - point[0]],
                              axis.at[end ? point[1] : width - point[1]]};
    add_border_node(order, layer, 0, point[0], end, shares[1], node);
    add_border_node(order, layer, 1, point[1], end, shares[0], node);
    add_border_node(order, layer, 0, 0, end, -shares[1] * axis.at[width - point[0]], node);
    add_border_node(order, layer, 0, width, end, -shares[1] * axis.at[point[0]], node);
  }
}

static void place_node(const gp_basis *basis, gp_spacing spacing, int number, double *node) {
  const gp_lattice *lattice = basis->lattice;
  const uint8_t *at = lattice->points[number];
  const int point[3] = {at[0], at[1], at[2]};
  const bool is_product = spacing == GP_EQUAL_SPACING || gp_is_tensor(lattice->kind);
  if (!is_product && lattice->kind == GP_PYRAMID) {
    pyramid_node(lattice->order, point, node);
    return;
  }
  for (int axis = 0; axis < 3; axis++) {
    node[axis] = basis->axis.at[point[axis]];
  }
  if (!is_product) {
    simplex_node(lattice->kind == GP_TETRAHEDRON ? 3 : 2, lattice->order, point, node);
  }
}

static void swap(double *a, double *b) {
  const double kept = *a;
  *a = *b;
  *b = kept;
}

// Gauss and Jordan's method, with partial pivoting.
void gp_invert_small(int size, double *matrix) {
  int pivots[GP_MAX_CELL_NODES];
  for (int k = 0; k < size; k++) {
    double *row = matrix + k * size;
    pivots[k] = k;
    for (int i = k; i < size; i++) {
      pivots[k] = fabs(matrix[i * size + k]) > fabs(matrix[pivots[k] * size + k]) ? i : pivots[k];
    }
    for (int j = 0; j < size; j++) {
      swap(&row[j], &matrix[pivots[k] * size + j]);
    }
    const double pivot = row[k];
    row[k] = 1;
    for (int j = 0; j < size; j++) {
      row[j] /= pivot;
    }
    for (double *other = matrix; other < matrix + size * size; other += size) {
      const double factor = other == row ? 0 : other[k];
      other[k] -= factor;
      for (int j = 0; j < size; j++) {
        other[j] -= factor * row[j];
      }
    }
  }
  for (int k = size - 1; k >= 0; k--) {
    for (int i = 0; i < size; i++) {
      swap(&matrix[i * size + k], &matrix[i * size + pivots[k]]);
    }
  }
}

// A prism's functions are those of its first layer's triangle, times polynomials across the layers.
static int modal_count(const gp_lattice *lattice) {
  return lattice->count / (lattice->kind == GP_PRISM ? lattice->order + 1 : 1);
}

static void evaluate_modes(const gp_lattice *lattice, const double *point, gp_jet *modes) {
  gp_evaluate_modes(lattice->kind == GP_PRISM ? GP_TRIANGLE : lattice->kind, lattice->order, point,
                    modes);
}

// Gives the end of the memory that it has taken.
static double *fill(gp_basis *basis, gp_spacing spacing, double *memory) {
  const gp_lattice *lattice = basis->lattice;
  basis->count = lattice->count;
  basis->is_equally_spaced = spacing == GP_EQUAL_SPACING || lattice->order <= 2;
  basis->axis = spacing == GP_EQUAL_SPACING ? gp_equally_spaced_points(lattice->order + 1)
                                            : gp_lobatto_points(lattice->order + 1);
  basis->nodes = (const double(*)[3])memory;
  for (int node = 0; node < basis->count; node++, memory += 3) {
    place_node(basis, spacing, node, memory);
  }
  if (gp_is_tensor(lattice->kind)) {
    return memory;
  }
  const int count = modal_count(lattice);
  for (int node = 0; node < count; node++) {
    gp_jet modes[GP_MAX_CELL_NODES];
    evaluate_modes(lattice, basis->nodes[node], modes);
    for (int mode = 0; mode < count; mode++) {
      memory[node * count + mode] = modes[mode].value;
    }
  }
  gp_invert_small(count, memory);
  basis->coefficients = memory;
  return memory + count * count;
}

const gp_basis *gp_basis_of(gp_cell_kind kind, int order, gp_spacing spacing) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static gp_basis bases[2][GP_CELL_KINDS][GP_MAX_ORDER];
  static _Atomic bool is_filled[2][GP_CELL_KINDS][GP_MAX_ORDER];
  static double pool[POOL_SIZE], *unused = pool;
  gp_basis *basis = &bases[spacing][kind][order - 1];
  if (!is_filled[spacing][kind][order - 1]) {
    pthread_mutex_lock(&mutex);
    if (basis->lattice == NULL) {
      basis->lattice = gp_lattice_of(kind, order);
      unused = fill(basis, spacing, unused);
      is_filled[spacing][kind][order - 1] = true;
    }
    pthread_mutex_unlock(&mutex);
  }
  return basis;
}

static void evaluate_from_modes(const gp_basis *basis, const double *point, gp_jet *functions) {
  const int count = modal_count(basis->lattice);
  gp_jet modes[GP_MAX_CELL_NODES];
  evaluate_modes(basis->lattice, point, modes);
  for (int node = 0; node < count; node++) {
    gp_jet sum = {0};
    for (int mode = 0; mode < count; mode++) {
      const double coefficient = basis->coefficients[mode * count + node];
      sum.value += coefficient * modes[mode].value;
      for (int axis = 0; axis < 3; axis++) {
        sum.gradient[axis] += coefficient * modes[mode].gradient[axis];
      }
    }
    functions[node] = sum;
  }
}

// On equally spaced nodes a simplex's functions are products, with a factor for each barycentric
// coordinate that vanishes on the layers of nodes below. That is much quicker than the modes.
static void evaluate_products(const gp_lattice *lattice, const double *point, gp_jet *functions) {
  const int order = lattice->order;
  const double z = lattice->kind == GP_TETRAHEDRON ? point[2] : 0;
  const double barycentric[4] = {point[0], point[1], z, 1 - point[0] - point[1] - z};
  double values[GP_MAX_ORDER + 1][4] = {{1, 1, 1, 1}}, slopes[GP_MAX_ORDER + 1][4] = {{0}};
  for (int layer = 0; layer < order; layer++) {
    const double scale = 1.0 / (layer + 1);
    for (int k = 0; k < 4; k++) {
      const double factor = order * barycentric[k] - layer;
      values[layer + 1][k] = values[layer][k] * factor * scale;
      slopes[layer + 1][k] = (slopes[layer][k] * factor + values[layer][k] * order) * scale;
    }
  }
  for (int node = 0, count = modal_count(lattice); node < count; node++) {
    const int i = lattice->points[node][0], j = lattice->points[node][1];
    const int k = lattice->points[node][2], l = order - i - j - k;
    const double low = values[i][0] * values[j][1], high = values[k][2] * values[l][3];
    const double falling = low * values[k][2] * slopes[l][3];
    functions[node] = (gp_jet){
        low * high,
        {slopes[i][0] * values[j][1] * high - falling, values[i][0] * slopes[j][1] * high - falling,
         lattice->kind == GP_TETRAHEDRON ? low * slopes[k][2] * values[l][3] - falling : 0}};
  }
}

void gp_basis_evaluate(const gp_basis *basis, const double *point, gp_jet *functions) {
  const gp_cell_kind kind = basis->lattice->kind;
  int count = 1, first_axis = 0;
  functions[0] = (gp_jet){1, {0}};
  if (!gp_is_tensor(kind)) {
    if (basis->is_equally_spaced && kind != GP_PYRAMID) {
      evaluate_products(basis->lattice, point, functions);
    } else {
      evaluate_from_modes(basis, point, functions);
    }
    count = modal_count(basis->lattice);
    first_axis = kind == GP_PRISM ? 2 : 3;
  }
  for (int axis = first_axis; axis < gp_reference_cells[kind].dim; axis++) {
    double values[GP_MAX_AXIS_POINTS], slopes[GP_MAX_AXIS_POINTS];
    gp_lagrange(&basis->axis, point[axis], values, slopes);
    for (int layer = basis->axis.count - 1; layer >= 0; layer--) {
      gp_jet across = {values[layer], {0}};
      across.gradient[axis] = slopes[layer];
      for (int node = 0; node < count; node++) {
        functions[layer * count + node] = gp_jet_product(functions[node], across);
      }
    }
    count *= basis->axis.count;
  }
}

void gp_basis_values(const gp_basis *basis, const double *point, double *values) {
  if (!gp_is_tensor(basis->lattice->kind)) {
    gp_jet functions[GP_MAX_CELL_NODES];
    gp_basis_evaluate(basis, point, functions);
    for (int node = 0; node < basis->count; node++) {
      values[node] = functions[node].value;
    }
    return;
  }
  values[0] = 1;
  for (int axis = 0, count = 1; count < basis->count; axis++, count *= basis->axis.count) {
    double along[GP_MAX_AXIS_POINTS];
    gp_lagrange(&basis->axis, point[axis], along, NULL);
    for (int layer = basis->axis.count - 1; layer >= 0; layer--) {
      for (int node = 0; node < count; node++) {
        values[layer * count + node] = values[node] * along[layer];
      }
    }
  }
}

void gp_basis_weights(const gp_basis *basis, const double *point, double *weights) {
  gp_basis_values(basis, point, weights);
  for (int node = 0; node < basis->count; node++) {
    weights[node] = fabs(weights[node]) > 2e-14 ? weights[node] : 0;
  }
}

void gp_mix_points(int dim, int count, const double *weights, const double *points, double *mean) {
  int heaviest = 0;
  for (int i = 1; i < count; i++) {
    heaviest = weights[i] > weights[heaviest] ? i : heaviest;
  }
  for (int axis = 0; axis < dim; axis++) {
    const double origin = points[heaviest * dim + axis];
    double offset = 0;
    for (int i = 0; i < count; i++) {
      offset += weights[i] * (points[i * dim + axis] - origin);
    }
    mean[axis] = origin + offset;
  }
}
