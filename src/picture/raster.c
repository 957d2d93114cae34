// Each tile of the picture is drawn by one thread, with several samples for a pixel. Lines are
// found between neighbouring samples, so hidden ones never appear, a curved surface gets its
// outline, and patches needn't know their neighbours.
#include "picture/raster.h"

#include "base/alloc.h"
#include "io/image.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 3, TILE_PIXELS = 96 }; // Along a side.
enum { MAX_PATCH_POINTS = (GP_MAX_PATCH_DIVISIONS + 1) * (GP_MAX_PATCH_DIVISIONS + 1) };
enum { NO_LINE, PATCH_LINE, EDGE_LINE };

// Lengths are in samples. A patch reaches this much further where nothing else is near, which
// closes the cracks where a curved patch meets two smaller ones.
static const float fringe = 0.5f, fringe_depth = 1;
static const float crease_cosine = 0.85f, least_step = 3;

typedef struct vector {
  float x, y, z; // To the right, down and away.
} vector;

typedef struct vertex {
  vector at, normal;
  float value;
} vertex;

typedef struct sample {
  int32_t patch; // From 1, or 0 for the background.
  float depth, value;
  vector normal;
} sample;

typedef struct box {
  int32_t left, top, right, bottom; // Of samples, all included.
} box;

typedef struct raster {
  const gp_scene *scene;
  int margin, side; // Of a tile's samples. Lines reach in from the margin.
  int tiles_across;
  box *boxes; // Of the patches.
  sample *samples;
  uint8_t *lines; // Like the samples, a tile's for each thread.
  uint8_t *pixels;
} raster;

typedef struct tile {
  int left, top, side;
  sample *samples;
  uint8_t *lines;
} tile;

static inline float least(float a, float b) {
  return a < b ? a : b;
}

static inline float most(float a, float b) {
  return a > b ? a : b;
}

static inline float dot(vector a, vector b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline vector sum_of(float s, vector a, float t, vector b) {
  return (vector){s * a.x + t * b.x, s * a.y + t * b.y, s * a.z + t * b.z};
}

static inline vector unit(vector v) {
  const float length = sqrtf(dot(v, v));
  return length > 0 ? (vector){v.x / length, v.y / length, v.z / length} : (vector){0, 0, -1};
}

// Samples are at whole coordinates.
static inline vector place_of(const gp_scene *scene, const float *point, int left, int top) {
  const double factor = SAMPLES / scene->pixel;
  return (vector){(float)((point[0] - scene->left) * factor - 0.5 - left),
                  (float)((scene->top - point[1]) * factor - 0.5 - top),
                  (float)(-point[2] * factor)};
}

// The samples within `reach` of these limits, in a square of that side.
static inline box box_around(float left, float top, float right, float bottom, float reach,
                             int side) {
  const float end = (float)side; // Casts round towards zero, so their operands are positive.
  return (box){side - (int32_t)least(most(end - left + reach, 0), end),
               side - (int32_t)least(most(end - top + reach, 0), end),
               (int32_t)least(most(right + reach + 1, 0), end) - 1,
               (int32_t)least(most(bottom + reach + 1, 0), end) - 1};
}

static int points_per_patch(const gp_scene *scene) {
  return (scene->divisions + 1) * (scene->divisions + 1);
}

static void find_boxes(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const raster *r = data;
  const int count = points_per_patch(r->scene);
  for (int64_t patch = begin; patch < end; patch++) {
    float left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
    for (int i = 0; i < count; i++) {
      const vector at = place_of(r->scene, r->scene->points[patch * count + i], 0, 0);
      left = least(at.x, left), right = most(at.x, right);
      top = least(at.y, top), bottom = most(at.y, bottom);
    }
    r->boxes[patch] = box_around(left, top, right, bottom, 1, 1 << 17);
  }
}

// Twice the area of a triangle that faces the viewer, from two corners and a point.
static inline float area_of(vector a, vector b, float x, float y) {
  return (b.x - x) * (a.y - y) - (a.x - x) * (b.y - y);
}

static inline void put(sample *s, int32_t patch, float depth, float u, const vertex *a, float v,
                       const vertex *b, float w, const vertex *c) {
  if (s->patch == 0 || depth < s->depth) {
    *s = (sample){patch, depth, u * a->value + v * b->value + w * c->value,
                  sum_of(1, sum_of(u, a->normal, v, b->normal), w, c->normal)};
  }
}

// Gives whether it faces the viewer.
static inline bool draw_triangle(const tile *t, int32_t patch, const vertex *a, const vertex *b,
                                 const vertex *c) {
  const vector p = a->at, q = b->at, r = c->at;
  if (!(area_of(p, q, r.x, r.y) > 0)) {
    return false;
  }
  const box box = box_around(least(p.x, least(q.x, r.x)), least(p.y, least(q.y, r.y)),
                             most(p.x, most(q.x, r.x)), most(p.y, most(q.y, r.y)), 0, t->side);
  for (int row = box.top; row <= box.bottom; row++) {
    for (int column = box.left; column <= box.right; column++) {
      const float x = (float)column, y = (float)row;
      float u = area_of(q, r, x, y), v = area_of(r, p, x, y), w = area_of(p, q, x, y);
      if (least(u, least(v, w)) >= 0 && u + v + w > 0) {
        const float share = 1 / (u + v + w);
        u *= share, v *= share, w *= share;
        put(&t->samples[row * t->side + column], patch, u * p.z + v * q.z + w * r.z, u, a, v, b, w,
            c);
      }
    }
  }
  return true;
}

static void draw_fringe(const tile *t, int32_t patch, const vertex *a, const vertex *b) {
  const vector p = a->at, q = b->at, along = sum_of(1, q, -1, p);
  const box box =
      box_around(least(p.x, q.x), least(p.y, q.y), most(p.x, q.x), most(p.y, q.y), fringe, t->side);
  const float inverse = 1 / (along.x * along.x + along.y * along.y + 1e-12f);
  for (int row = box.top; row <= box.bottom; row++) {
    for (int column = box.left; column <= box.right; column++) {
      const float x = (float)column - p.x, y = (float)row - p.y;
      const float v = least(most((x * along.x + y * along.y) * inverse, 0), 1);
      const float across = x - v * along.x, down = y - v * along.y;
      if (across * across + down * down <= fringe * fringe) {
        const float depth = p.z + v * along.z + fringe_depth;
        put(&t->samples[row * t->side + column], patch, depth, 1 - v, a, v, b, 0, b);
      }
    }
  }
}

// From those of the grid's squares. Extrapolating to the border makes smooth neighbours agree.
static void find_normals(int n, vertex *vertices) {
  vector normals[GP_MAX_PATCH_DIVISIONS][GP_MAX_PATCH_DIVISIONS];
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < n; i++) {
      const vertex *v = &vertices[j * (n + 1) + i];
      const vector a = sum_of(1, v[n + 2].at, -1, v[0].at), b = sum_of(1, v[n + 1].at, -1, v[1].at);
      normals[j][i] =
          unit((vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x});
    }
  }
  const int step = n > 1;
  for (int j = 0; j <= n; j++) {
    for (int i = 0; i <= n; i++) {
      const int row = j == 0 ? 0 : j - 1 - (j == n) * step;
      const int column = i == 0 ? 0 : i - 1 - (i == n) * step;
      const float s = (float)(i - column) - 0.5f, t = (float)(j - row) - 0.5f;
      const vector *lower = &normals[row][column], *upper = &normals[row + step][column];
      vertices[j * (n + 1) + i].normal = sum_of(1 - t, sum_of(1 - s, lower[0], s, lower[step]), t,
                                                sum_of(1 - s, upper[0], s, upper[step]));
    }
  }
}

static void draw_patch(const gp_scene *scene, const tile *t, int64_t patch) {
  const int n = scene->divisions, count = points_per_patch(scene);
  const int32_t number = (int32_t)patch + 1;
  vertex vertices[MAX_PATCH_POINTS];
  for (int i = 0; i < count; i++) {
    const float *point = scene->points[patch * count + i];
    vertices[i].at = place_of(scene, point, t->left, t->top);
    vertices[i].value = point[3];
  }
  find_normals(n, vertices);
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < n; i++) {
      const vertex *v = &vertices[j * (n + 1) + i];
      const vertex *right = v + 1, *above = v + n + 1, *opposite = v + n + 2;
      const bool is_seen = draw_triangle(t, number, v, right, above);
      if (draw_triangle(t, number, right, opposite, above) || is_seen) {
        const bool is_border[4] = {j == 0, i == n - 1, j == n - 1, i == 0};
        const vertex *corners[5] = {v, right, opposite, above, v};
        for (int side = 0; side < 4; side++) {
          if (is_border[side]) {
            draw_fringe(t, number, corners[side], corners[side + 1]);
          }
        }
      }
    }
  }
}

// `b` is some samples to the right of `a`, or below it.
static inline int line_between(const sample *a, const sample *b, bool is_below, int distance) {
  if (a->patch == 0 || b->patch == 0) {
    return a->patch != b->patch ? EDGE_LINE : NO_LINE;
  }
  // At a step, each is off the other's plane. At a slight crease, it is so on the same side.
  const vector apart = {(float)(distance * !is_below), (float)(distance * is_below),
                        b->depth - a->depth};
  const float off_a = dot(a->normal, apart), off_b = dot(b->normal, apart);
  const bool is_step = least(off_a, off_b) > least_step || most(off_a, off_b) < -least_step;
  if (is_step || dot(a->normal, b->normal) < crease_cosine) {
    return EDGE_LINE;
  }
  return a->patch != b->patch ? PATCH_LINE : NO_LINE;
}

// Within a smooth surface, a break of a sample or two is a crack or a folded sliver. Near an
// outline that can't be told.
static void mend_specks(const tile *t, bool is_below) {
  const int step = is_below ? t->side : 1;
  for (int row = 0; row + 3 < t->side; row++) {
    for (int column = 0; column + 3 < t->side; column++) {
      sample *s = &t->samples[row * t->side + column], *next = s + step;
      if (fabsf(s->normal.z) > 0.3f && line_between(s, next, is_below, 1) == EDGE_LINE &&
          (next->patch == 0 || next->depth > s->depth - 2 * least_step) &&
          (line_between(s, next + step, is_below, 2) != EDGE_LINE ||
           line_between(s, next + 2 * step, is_below, 3) != EDGE_LINE)) {
        *next = *s;
        next->depth -= (is_below ? s->normal.y : s->normal.x) / s->normal.z;
      }
    }
  }
}

// Marks the samples within a round pen.
static void stamp(const tile *t, float x, float y, float radius, uint8_t line) {
  const box box = box_around(x, y, x, y, radius, t->side);
  for (int row = box.top; row <= box.bottom; row++) {
    for (int column = box.left; column <= box.right; column++) {
      const float across = (float)column - x, down = (float)row - y;
      uint8_t *mark = &t->lines[row * t->side + column];
      *mark = across * across + down * down <= radius * radius && line > *mark ? line : *mark;
    }
  }
}

static void find_lines(const gp_scene *scene, const tile *t) {
  const float radii[] = {[PATCH_LINE] = (float)scene->patch_width * SAMPLES / 2,
                         [EDGE_LINE] = (float)scene->edge_width * SAMPLES / 2};
  for (int row = 0; row + 1 < t->side; row++) {
    for (int column = 0; column + 1 < t->side; column++) {
      const sample *s = &t->samples[row * t->side + column];
      for (int is_below = 0; is_below < 2; is_below++) {
        int line = line_between(s, s + (is_below ? t->side : 1), is_below, 1);
        line = line == EDGE_LINE && radii[line] == 0 ? PATCH_LINE : line;
        if (radii[line] > 0) {
          stamp(t, (float)column + (is_below ? 0 : 0.5f), (float)row + (is_below ? 0.5f : 0),
                radii[line], (uint8_t)line);
        }
      }
    }
  }
}

// Adds a sample's colour. The light is mild, so that colours can still be read from the scale.
static inline void add_color(const gp_scene *scene, const sample *s, int line, float *sum) {
  static const uint8_t white[3] = {255, 255, 255}, grey[3] = {204, 210, 218};
  static const vector light = {-0.25f, -0.45f, -0.857f};
  const uint8_t *color = s->patch == 0 ? white : grey;
  if (s->patch != 0 && !isnan(s->value)) {
    color = scene->palette +
            3 * (int)least(most(s->value * GP_PALETTE_COLORS, 0), GP_PALETTE_COLORS - 1);
  }
  float factor = 1, sheen = 0;
  if (s->patch != 0 && scene->is_shaded) {
    const float facing = most(dot(s->normal, light), 0), squared = facing * facing;
    factor = 1 - (color == grey ? 0.42f : 0.3f) * (1 - facing);
    sheen = 0.1f * squared * squared;
  }
  const float opacity = line == EDGE_LINE ? 0.9f : line == PATCH_LINE ? 0.5f : 0, ink = 16;
  for (int channel = 0; channel < 3; channel++) {
    const float shaded = factor * (float)color[channel];
    const float lit = shaded + sheen * (255 - shaded);
    sum[channel] += lit + opacity * (ink - lit);
  }
}

static void write_pixels(const raster *r, const tile *t, int left, int top) {
  const gp_scene *scene = r->scene;
  for (int y = 0; y < TILE_PIXELS && top + y < scene->height; y++) {
    for (int x = 0; x < TILE_PIXELS && left + x < scene->width; x++) {
      const int first = (r->margin + SAMPLES * y) * t->side + r->margin + SAMPLES * x;
      float sum[3] = {0};
      for (int i = 0; i < SAMPLES * SAMPLES; i++) {
        const int place = first + i / SAMPLES * t->side + i % SAMPLES;
        add_color(scene, &t->samples[place], t->lines[place], sum);
      }
      uint8_t *pixel = r->pixels + 3 * ((int64_t)(top + y) * scene->width + left + x);
      for (int channel = 0; channel < 3; channel++) {
        pixel[channel] = (uint8_t)least(sum[channel] / (SAMPLES * SAMPLES) + 0.5f, 255);
      }
    }
  }
}

static void draw_tiles(void *data, int64_t begin, int64_t end, int thread) {
  const raster *r = data;
  const size_t count = (size_t)r->side * (size_t)r->side;
  for (int64_t number = begin; number < end && !gp_is_interrupted(); number++) {
    const int left = (int)(number % r->tiles_across) * TILE_PIXELS;
    const int top = (int)(number / r->tiles_across) * TILE_PIXELS;
    const tile t = {SAMPLES * left - r->margin, SAMPLES * top - r->margin, r->side,
                    memset(r->samples + (size_t)thread * count, 0, count * sizeof(sample)),
                    memset(r->lines + (size_t)thread * count, NO_LINE, count)};
    for (int64_t patch = 0; patch < r->scene->patch_count; patch++) {
      const box *box = &r->boxes[patch];
      if ((box->right >= t.left) & (box->left < t.left + t.side) & (box->bottom >= t.top) &
          (box->top < t.top + t.side)) {
        draw_patch(r->scene, &t, patch);
      }
    }
    for (size_t i = 0; i < count; i++) {
      t.samples[i].normal = t.samples[i].patch != 0 ? unit(t.samples[i].normal) : (vector){0};
    }
    mend_specks(&t, false);
    mend_specks(&t, true);
    find_lines(r->scene, &t);
    write_pixels(r, &t, left, top);
  }
}

static gp_status draw(raster *r) {
  const gp_scene *scene = r->scene;
  const int tiles = r->tiles_across * ((scene->height + TILE_PIXELS - 1) / TILE_PIXELS);
  const int threads = gp_host_threads_for(tiles, 1);
  GP_TRY(GP_ALLOC(r->boxes, scene->patch_count));
  GP_TRY(GP_ALLOC(r->samples, (int64_t)threads * r->side * r->side));
  GP_TRY(GP_ALLOC(r->lines, (int64_t)threads * r->side * r->side));
  gp_parallel_for(threads, scene->patch_count, find_boxes, r);
  gp_parallel_tasks(threads, tiles, draw_tiles, r);
  return gp_check_interrupt();
}

gp_status gp_rasterise(const gp_scene *scene, uint8_t *pixels) {
  raster r = {.scene = scene,
              .margin = 2 + (int)(fmax(scene->edge_width, scene->patch_width) * SAMPLES / 2),
              .tiles_across = (scene->width + TILE_PIXELS - 1) / TILE_PIXELS,
              .pixels = pixels};
  r.side = SAMPLES * TILE_PIXELS + 2 * r.margin;
  const gp_status status = draw(&r);
  free(r.boxes);
  free(r.samples);
  free(r.lines);
  return status;
}
