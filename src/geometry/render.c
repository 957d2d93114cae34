// A solid is found as the first inside cell along each ray, which needs no true distances.
#include "geometry/render.h"

#include "base/integer.h"
#include "geometry/evaluate/at_points.h"
#include "geometry/evaluate/on_grid.h"
#include "geometry/kernels/real.h"
#include "io/png.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <stdlib.h>

enum {
  SAMPLES = 2, // Along each side of a pixel.
  BAND_RAYS = 1 << 17,
  PLOT_BAND_ROWS = 256, // Of pixels.
  MAX_DEPTH_CELLS = 2048,
  SHADOW_PROBES = 24,
};

typedef struct canvas {
  gp_sdf_probe probe;
  const gp_view *view;
  gp_shape rays; // Rows, columns, and for a solid the cells along each.
  gp_cell_grid grid;
  vec3 color, background; // In linear light, where samples can be averaged.
  uint8_t *pixels;
} canvas;

static vec3 to_linear(const double *color) {
  return make_vec3(pow(color[0], 2.2), pow(color[1], 2.2), pow(color[2], 2.2));
}

static vec3 blend(vec3 from, vec3 to, double share) {
  return plus(from, times(share, minus(to, from)));
}

static void set_pixel(const canvas *c, int64_t pixel, vec3 color) {
  const double channels[3] = {color.x, color.y, color.z};
  for (int k = 0; k < 3; k++) {
    c->pixels[3 * pixel + k] = (uint8_t)(255 * pow(fmin(fmax(channels[k], 0), 1), 1 / 2.2) + 0.5);
  }
}

// Sample k of a pixel.
static int64_t ray_of(const canvas *c, int64_t pixel, int k) {
  const int64_t row = pixel / c->view->width, column = pixel % c->view->width;
  return (row * SAMPLES + k / SAMPLES) * c->rays.extents[1] + column * SAMPLES + k % SAMPLES;
}

static double value_at(const canvas *c, const void *values, int64_t index) {
  return c->probe.sdf->dtype == GP_F32 ? ((const float *)values)[index]
                                       : ((const double *)values)[index];
}

// Every other band between contours is a little darker.
static vec3 plot_color(const canvas *c, double value) {
  const double band = c->view->contour_step > 0 ? floor(fabs(value) / c->view->contour_step) : 0;
  return times(fmod(band, 2) == 1 ? 0.85 : 1, value < 0 ? c->color : c->background);
}

static gp_status plot_band(const canvas *c, int64_t first_row, int64_t rows) {
  gp_cell_grid grid = c->grid;
  GP_TRY(gp_cell_grid_narrow(&grid, 0, SAMPLES * first_row, SAMPLES * rows));
  void *values;
  const gp_status status =
      gp_sdf_read_grid(c->probe.context, c->probe.sdf, &grid, GP_GRID_SAMPLE, &values);
  for (int64_t pixel = 0; status == GP_OK && pixel < rows * c->view->width; pixel++) {
    vec3 sum = {0, 0, 0};
    for (int k = 0; k < SAMPLES * SAMPLES; k++) {
      sum = plus(sum, plot_color(c, value_at(c, values, ray_of(c, pixel, k))));
    }
    set_pixel(c, first_row * c->view->width + pixel, times(1.0 / (SAMPLES * SAMPLES), sum));
  }
  free(values);
  return status;
}

static gp_status plot(const canvas *c) {
  for (int64_t row = 0; row < c->view->height; row += PLOT_BAND_ROWS) {
    GP_TRY(plot_band(c, row, gp_min(PLOT_BAND_ROWS, c->view->height - row)));
  }
  return GP_OK;
}

// The rows of rays that are being shaded.
typedef struct band {
  const canvas *canvas;
  int *depths;          // Of the whole picture.
  const int32_t *faces; // Likewise, for a mesh.
  int64_t first_ray, count;
  gp_vertex *hits;
  double *gradients;
  int64_t *first_hits;          // Of each row.
  int probes[SHADOW_PROBES][2]; // Offsets in rows and columns, in a spiral.
} band;

// The share of the sky that nearby parts leave open, judged from the depths round a ray.
static double openness(const canvas *c, const band *b, int64_t own_row, int64_t own_column,
                       vec3 hit, vec3 normal) {
  const int64_t columns = c->rays.extents[1];
  const double reach = 0.08 * (double)gp_max(c->rays.extents[0], columns) * c->grid.step[0];
  double hidden = 0;
  for (int k = 0; k < SHADOW_PROBES; k++) {
    // Each of a pixel's samples turns the spiral another quarter.
    const int down = b->probes[k][own_column % 2], right = b->probes[k][1 - own_column % 2];
    const int flip = own_row % 2 == 0 ? 1 : -1;
    const int64_t row = own_row + flip * down, column = own_column + flip * right;
    if (row >= 0 && row < c->rays.extents[0] && column >= 0 && column < columns &&
        b->depths[row * columns + column] < c->grid.cells[2]) {
      const vec3 other = {gp_cell_centre(&c->grid, 0, (double)row),
                          gp_cell_centre(&c->grid, 1, (double)column),
                          gp_cell_centre(&c->grid, 2, b->depths[row * columns + column])};
      const vec3 towards = minus(other, hit);
      // Depths are known to a cell, so less than that doesn't count as a rise.
      const double height = dot(towards, normal) - c->grid.step[2];
      if (height > 0) {
        hidden += greater(height / magnitude(towards) - 0.05, 0) /
                  (1 + dot(towards, towards) / (reach * reach));
      }
    }
  }
  return greater(1 - 2.2 * hidden / SHADOW_PROBES, 0.15);
}

// A key light from the upper left, a weak one from the right, and the sky.
static vec3 shade(const canvas *c, vec3 normal, double open) {
  const vec3 key = unit(make_vec3(-0.65, -0.5, -0.6)), fill = unit(make_vec3(0.1, 0.8, -0.5));
  const double lit = 0.8 * greater(dot(normal, key), 0) + 0.2 * greater(dot(normal, fill), 0);
  const double sky = 0.2 - 0.08 * normal.x;
  const double gloss = greater(dot(normal, unit(plus(key, make_vec3(0, 0, -1)))), 0);
  return blend(times((lit + sky) * open, c->color), make_vec3(1, 1, 1),
               0.2 * __builtin_powi(gloss, 40) * open);
}

// An SDF with no slope there faces the viewer.
static vec3 normal_from(const double *gradient) {
  const double size = magnitude(load_vec3(gradient));
  return size > 0 && isfinite(size) ? times(1 / size, load_vec3(gradient)) : make_vec3(0, 0, -1);
}

static void shade_rows(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const band *b = data;
  const canvas *c = b->canvas;
  const int64_t columns = c->rays.extents[1], first_row = b->first_ray / columns;
  for (int64_t pixel = begin * c->view->width; pixel < end * c->view->width; pixel++) {
    const int64_t top = pixel / c->view->width * SAMPLES, left = pixel % c->view->width * SAMPLES;
    vec3 sum = {0, 0, 0};
    for (int k = 0; k < SAMPLES * SAMPLES; k++) {
      const int64_t row = first_row + top + k / SAMPLES, column = left + k % SAMPLES;
      vec3 color = c->background;
      if (b->depths[row * columns + column] < c->grid.cells[2]) {
        const int64_t hit = b->first_hits[row - first_row]++;
        const vec3 normal = normal_from(&b->gradients[3 * hit]);
        color = shade(c, normal, openness(c, b, row, column, load_vec3(b->hits[hit].at), normal));
      }
      sum = plus(sum, color);
    }
    set_pixel(c, b->first_ray / (SAMPLES * SAMPLES) + pixel, times(1.0 / (SAMPLES * SAMPLES), sum));
  }
}

static vec3 turned(const gp_view *view, const double *vector) {
  const vec3 own = load_vec3(vector);
  return make_vec3(dot(load_vec3(view->axes), own), dot(load_vec3(view->axes + 3), own),
                   dot(load_vec3(view->axes + 6), own));
}

// Towards the viewer.
static gp_vertex face_normal(const gp_view *view, int32_t face) {
  double normal[3];
  gp_face_normal(view->triangles, face, normal);
  const vec3 seen = turned(view, normal), facing = times(seen.z > 0 ? -1 : 1, seen);
  return (gp_vertex){{facing.x, facing.y, facing.z}};
}

static gp_status shade_band(const canvas *c, band *b) {
  GP_TRY(gp_check_interrupt());
  const int64_t columns = c->rays.extents[1], rows = b->count / columns;
  int64_t count = 0;
  for (int64_t row = 0, first_row = b->first_ray / columns, ray = b->first_ray; row < rows; row++) {
    b->first_hits[row] = count;
    for (int64_t column = 0; column < columns; column++, ray++) {
      if (b->depths[ray] < c->grid.cells[2]) {
        if (b->faces != NULL) {
          memcpy(&b->gradients[3 * count], face_normal(c->view, b->faces[ray]).at,
                 sizeof(gp_vertex));
        }
        b->hits[count++] = (gp_vertex){{gp_cell_centre(&c->grid, 0, (double)(first_row + row)),
                                        gp_cell_centre(&c->grid, 1, (double)column),
                                        gp_cell_centre(&c->grid, 2, b->depths[ray] - 0.5)}};
      }
    }
  }
  gp_sdf_probe probe = c->probe;
  if (count > 0 && b->faces == NULL) {
    GP_TRY(gp_probe_sdf(&probe, b->hits, count, true, b->gradients));
  }
  gp_parallel_tasks(gp_host_threads_for(count, 1024), rows / SAMPLES, shade_rows, b);
  return GP_OK;
}

// Twice the signed area of a side and a point. The two faces of a side get exact opposites.
static double side_area(vec3 a, vec3 b, double x, double y) {
  return (a.x - x) * (b.y - y) - (a.y - y) * (b.x - x);
}

static void draw_face(const canvas *c, int32_t face, float *nearest, int32_t *faces) {
  const gp_cell_grid *grid = &c->grid;
  vec3 at[3]; // In cells, whose centres are whole numbers.
  double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
  for (int k = 0; k < 3; k++) {
    const vec3 seen =
        minus(turned(c->view, gp_corner(c->view->triangles, face, k)), load_vec3(grid->low));
    at[k] = make_vec3(seen.x / grid->step[0] - 0.5, seen.y / grid->step[1] - 0.5,
                      seen.z / grid->step[2] - 0.5);
    low[0] = lesser(low[0], at[k].x), low[1] = lesser(low[1], at[k].y);
    high[0] = greater(high[0], at[k].x), high[1] = greater(high[1], at[k].y);
  }
  for (int axis = 0; axis < 2; axis++) {
    low[axis] = ceil(clamp(low[axis], 0, grid->cells[axis]));
    high[axis] = floor(clamp(high[axis], -1, grid->cells[axis] - 1));
  }
  for (int row = (int)low[0]; row <= (int)high[0]; row++) {
    for (int column = (int)low[1]; column <= (int)high[1]; column++) {
      const double u = side_area(at[1], at[2], row, column),
                   v = side_area(at[2], at[0], row, column);
      const double w = side_area(at[0], at[1], row, column);
      if ((lesser(u, lesser(v, w)) >= 0) != (greater(u, greater(v, w)) <= 0)) {
        const float depth = (float)((u * at[0].z + v * at[1].z + w * at[2].z) / (u + v + w));
        const int64_t ray = (int64_t)row * grid->cells[1] + column;
        faces[ray] = depth < nearest[ray] ? face : faces[ray];
        nearest[ray] = depth < nearest[ray] ? depth : nearest[ray];
      }
    }
  }
}

// Far quicker than a distance for each cell along each ray. The faces follow the depths in memory.
static gp_status draw_mesh(const canvas *c, int64_t rays, band *b) {
  float *nearest;
  GP_TRY(GP_ALLOC(b->depths, 2 * rays));
  GP_TRY(GP_ALLOC(nearest, rays));
  for (int64_t ray = 0; ray < rays; ray++) {
    nearest[ray] = (float)c->grid.cells[2];
  }
  gp_status status = GP_OK;
  for (int32_t face = 0; face < c->view->triangles->faces.count && status == GP_OK; face++) {
    draw_face(c, face, nearest, b->depths + rays);
    status = face % 64 == 0 ? gp_check_interrupt() : GP_OK;
  }
  for (int64_t ray = 0; ray < rays; ray++) {
    b->depths[ray] = (int)ceilf(nearest[ray]);
  }
  b->faces = b->depths + rays;
  free(nearest);
  return status;
}

static gp_status find_depths(const canvas *c, int64_t rays, band *b) {
  if (c->view->triangles != NULL) {
    return draw_mesh(c, rays, b);
  }
  void *depths;
  const gp_status status =
      gp_sdf_read_grid(c->probe.context, c->probe.sdf, &c->grid, GP_GRID_DEPTH, &depths);
  b->depths = depths;
  return status;
}

static gp_status draw_solid(const canvas *c) {
  const int64_t columns = c->rays.extents[1], total = c->rays.extents[0] * columns;
  const int64_t room = gp_round_up(gp_min(BAND_RAYS, total), SAMPLES * columns);
  band b = {.canvas = c};
  for (int k = 0; k < SHADOW_PROBES; k++) {
    const double golden_angle = 2.39996, share = (k + 1.0) / SHADOW_PROBES;
    const double radius = 3 + 0.05 * share * share * (double)gp_max(c->rays.extents[0], columns);
    b.probes[k][0] = (int)lround(radius * cos(k * golden_angle));
    b.probes[k][1] = (int)lround(radius * sin(k * golden_angle));
  }
  gp_status status = find_depths(c, total, &b);
  status = status == GP_OK ? GP_ALLOC(b.hits, room) : status;
  status = status == GP_OK ? GP_ALLOC(b.gradients, 3 * room) : status;
  status = status == GP_OK ? GP_ALLOC(b.first_hits, room / columns) : status;
  for (; status == GP_OK && b.first_ray < total; b.first_ray += room) {
    b.count = gp_min(room, total - b.first_ray);
    status = shade_band(c, &b);
  }
  free(b.depths);
  free(b.hits);
  free(b.gradients);
  free(b.first_hits);
  return status;
}

gp_status gp_sdf_render(gp_context *context, const gp_sdf *sdf, const gp_view *view,
                        const char *path) {
  if (gp_min(view->width, view->height) < 1 ||
      gp_max(view->width, view->height) > GP_MAX_RENDER_PIXELS) {
    return gp_fail(GP_ERROR_ARGUMENT, "a picture has 1 to %d pixels a side, not %lld by %lld",
                   GP_MAX_RENDER_PIXELS, (long long)view->width, (long long)view->height);
  }
  GP_TRY(gp_check_png(view->width, view->height));
  const gp_bounds *box = &view->box;
  const int64_t rows = SAMPLES * view->height;
  const double layers =
      (double)view->height * (box->high[2] - box->low[2]) / (box->high[0] - box->low[0]);
  canvas c = {.probe = {context, sdf},
              .view = view,
              .rays = {view->is_plot ? 2 : 3,
                       {rows, SAMPLES * view->width,
                        (int64_t)fmin(fmax(ceil(layers), 16), MAX_DEPTH_CELLS)}},
              .color = to_linear(view->color),
              .background = to_linear(view->background)};
  GP_TRY(gp_cell_grid_of(box, &c.rays, &c.grid));
  GP_TRY(GP_ALLOC(c.pixels, 3 * view->width * view->height));
  gp_status status = view->is_plot ? plot(&c) : draw_solid(&c);
  if (status == GP_OK) {
    status = gp_write_png(path, (gp_picture){view->width, view->height, 3, c.pixels});
  }
  free(c.pixels);
  return status;
}
