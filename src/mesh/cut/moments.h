// Quadrature on cut cells, at the points of a whole one.
//
// The integrals of Legendre's polynomials over the solid, or over a face, give the polynomial that
// is nearest to its indicator: the density. Gauss weights times that density integrate exactly what
// the points can interpolate. Some of them are negative.
#ifndef GP_MESH_CUT_MOMENTS_H
#define GP_MESH_CUT_MOMENTS_H

#include "mesh/cell/cubature.h"
#include "mesh/cell/lagrange.h"
#include "mesh/cut/cuts.h"

enum { GP_FACET_RULES = 4 };

// For polynomials with `count` terms along each axis. A cell has count^dim moments, x fastest.
typedef struct gp_moment_rules {
  int dim, count;
  gp_cubature facets[GP_FACET_RULES]; // For ever smaller ones.
} gp_moment_rules;

// Free it.
gp_status gp_moment_rules_create(int dim, int count, gp_moment_rules **rules);

// These add to the moments. Both are for each unit of the cell's volume.
void gp_add_solid_moments(const gp_moment_rules *rules, const gp_cell_cut *cut, double *moments);
void gp_add_face_moments(const gp_moment_rules *rules, const gp_mesh *mesh, int64_t cell,
                         const gp_cut_face *face, double *moments);

// Those of the solid in each cut cell, one after another. The mesh keeps them.
gp_status gp_solid_moments(const gp_mesh *mesh, int count, const double **moments);

// The density at a grid of points, which replaces as many moments.
void gp_moments_to_density(int dim, const gp_points *points, double *values);

#endif
