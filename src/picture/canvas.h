// A picture to draw lines, text and other pictures on. Coordinates are pixels from its top left
// corner. Cairo does the drawing, and is opened on first use.
#ifndef GP_PICTURE_CANVAS_H
#define GP_PICTURE_CANVAS_H

#include "io/png.h"

enum { GP_MAX_CANVAS_SIDE = 32767 }; // Cairo's limit.

typedef struct gp_canvas {
  uint32_t *pixels; // 0xRRGGBB.
  int width, height;
  void *cairo;
} gp_canvas;

// It is white. `canvas` starts as all zeros, and stays so after a failure.
gp_status gp_canvas_create(int width, int height, gp_canvas *canvas);
void gp_canvas_release(gp_canvas *canvas);

typedef struct gp_pen {
  double width;
  uint32_t color;
  bool is_round;  // At its ends and corners.
  double dash[2]; // The lengths of a dash and a gap, or zeros.
} gp_pen;

// Through `count` pairs of coordinates. A pair of NaNs leaves a gap.
gp_status gp_canvas_line(gp_canvas *canvas, const double *points, int64_t count, gp_pen pen);

// Fills a polygon around each point. Its corners are offsets from there.
gp_status gp_canvas_marks(gp_canvas *canvas, const double *points, int64_t count,
                          const double *corners, int64_t corner_count, uint32_t color);

// Text is one line of UTF-8. It starts at (x, y) on its baseline, and turns anticlockwise.
gp_status gp_canvas_text(gp_canvas *canvas, const char *text, double x, double y, double size,
                         double angle, uint32_t color);
gp_status gp_canvas_text_width(gp_canvas *canvas, const char *text, double size, double *width);

// Stretches a picture over a rectangle, with no smoothing. Its transparent pixels are left out.
void gp_canvas_picture(gp_canvas *canvas, gp_picture picture, int left, int top, int width,
                       int height);

// Opens cairo, or says what to install.
gp_status gp_canvas_library(void);

// A copy of what is drawn. The caller frees the pixels.
gp_status gp_canvas_copy(gp_canvas *canvas, gp_picture *picture);

#endif
