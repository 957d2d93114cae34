// The header of a .npy file: a magic string, a version, and a Python dictionary.
#ifndef GP_IO_NPY_HEADER_H
#define GP_IO_NPY_HEADER_H

#include "array/array.h"

#include <stdio.h>

typedef struct gp_npy_header {
  char kind;       // NumPy's letter: b for bool, i, u or f.
  int size;        // Of an element in the file.
  bool is_swapped; // Whether the byte order differs from this machine's.
  bool is_fortran; // Whether the first axis varies fastest.
  gp_dtype dtype;  // What holds the values.
  gp_shape shape;
  int64_t bytes; // Of the whole header.
} gp_npy_header;

gp_status gp_npy_read_header(FILE *file, gp_npy_header *header);

// The bytes that come before an array's elements.
typedef struct gp_npy_prefix {
  char bytes[512];
  size_t length;
} gp_npy_prefix;

gp_npy_prefix gp_npy_prefix_of(gp_dtype dtype, const gp_shape *shape);

#endif
