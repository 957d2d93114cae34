// Perlin's gradient noise, and the hashes of Fidget's .vm files.
#ifndef GP_GEOMETRY_NOISE_H
#define GP_GEOMETRY_NOISE_H

#include "geometry/kernels/real.h"

// Bounds on the noise and on each of its partial derivatives. The weighted distance to a cell's
// corners is at most a half along each axis, and the fade's slope is at most 15/8.
#define NOISE_BOUND ((real)1.5)
#define NOISE_SLOPE_BOUND ((real)6.7)

// The PCG hash.
PORTABLE unsigned hash_bits(unsigned value) {
  const unsigned state = value * 747796405U + 2891336453U;
  const unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737U;
  return word >> 22 ^ word;
}

typedef union float_bits {
  float number;
  unsigned bits;
} float_bits;

PORTABLE unsigned bits_of(real value) {
  float_bits both;
  both.number = (float)value;
  return both.bits;
}

PORTABLE real from_bits(unsigned bits) {
  float_bits both;
  both.bits = bits;
  return both.number;
}

PORTABLE real hash_to_unit(real a) {
  return from_bits(hash_bits(bits_of(a)) >> 9 | 0x3f800000U) - 1;
}

PORTABLE real hash_pair(real a, real b) {
  return from_bits(hash_bits(bits_of(a) + hash_bits(bits_of(b))));
}

// Towards the middle of one of a cube's twelve edges.
PORTABLE vec3 lattice_slope(unsigned hash) {
  const real first = hash & 1 ? -1 : 1, second = hash & 2 ? -1 : 1;
  const unsigned zero = (hash >> 2) % 3;
  return make_vec3(zero == 0 ? 0 : first,
                   zero == 1   ? 0
                   : zero == 0 ? first
                               : second,
                   zero == 2 ? 0 : second);
}

// One coordinate: its cell, and the weight of the cell's far end with its derivative.
typedef struct noise_axis {
  unsigned cell;
  real offset, fade, slope;
} noise_axis;

PORTABLE noise_axis locate_in_lattice(real coordinate) {
  const real cell = LIBM(floor)(coordinate), t = coordinate - cell;
  const real fade = t * t * t * (t * (t * 6 - 15) + 10), slope = 30 * t * t * (1 - t) * (1 - t);
  const noise_axis axis = {LIBM(fabs)(cell) < (real)1e18 ? (unsigned)(gp_index)cell : 0U, t, fade,
                           slope};
  return axis;
}

// Zero at whole coordinates.
PORTABLE real noise(unsigned seed, vec3 point, vec3 *gradient) {
  const noise_axis x = locate_in_lattice(point.x), y = locate_in_lattice(point.y);
  const noise_axis z = locate_in_lattice(point.z);
  real sum = 0;
  *gradient = make_vec3(0, 0, 0);
  GP_NO_UNROLL
  for (unsigned corner = 0; corner < 8; corner++) {
    const unsigned i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
    const vec3 slope = lattice_slope(
        hash_bits(x.cell + i + hash_bits(y.cell + j + hash_bits(z.cell + k + hash_bits(seed)))));
    const real height =
        dot(slope, make_vec3(x.offset - (real)i, y.offset - (real)j, z.offset - (real)k));
    const vec3 w =
        make_vec3(i ? x.fade : 1 - x.fade, j ? y.fade : 1 - y.fade, k ? z.fade : 1 - z.fade);
    const real weight = w.x * w.y * w.z;
    const vec3 weight_gradient =
        make_vec3((i ? x.slope : -x.slope) * w.y * w.z, (j ? y.slope : -y.slope) * w.x * w.z,
                  (k ? z.slope : -z.slope) * w.x * w.y);
    sum += weight * height;
    *gradient = plus(*gradient, plus(times(weight, slope), times(height, weight_gradient)));
  }
  return sum;
}

#endif
