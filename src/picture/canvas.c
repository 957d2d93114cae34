#include "picture/canvas.h"

#include "base/alloc.h"
#include "platform/interrupt.h"
#include "platform/library.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The values that cairo's interface gives these.
enum { FORMAT_RGB24 = 1, NO_MEMORY = 1, ANTIALIAS_GRAY = 2, HINT_SLIGHT = 2 };
enum { CAP_ROUND = 1, CAP_SQUARE = 2, JOIN_MITER = 0, JOIN_ROUND = 1 };

// Cairo's time for a stroke grows with the crossings in it, so a long line takes many.
enum { STROKE_POINTS = 64 };

typedef struct text_extents {
  double x_bearing, y_bearing, width, height, x_advance, y_advance;
} text_extents;

static struct cairo_calls {
  void *(*image_surface_create_for_data)(void *data, int format, int width, int height, int stride);
  void *(*create)(void *surface), *(*get_target)(void *cairo), *(*font_options_create)(void);
  void (*destroy)(void *cairo), (*stroke)(void *cairo), (*new_path)(void *cairo);
  void (*surface_destroy)(void *surface), (*surface_flush)(void *surface);
  void (*surface_mark_dirty)(void *surface), (*font_options_destroy)(void *options);
  void (*font_options_set_antialias)(void *options, int antialias);
  void (*font_options_set_hint_style)(void *options, int style);
  void (*set_font_options)(void *cairo, const void *options);
  void (*select_font_face)(void *cairo, const char *family, int slant, int weight);
  void (*set_font_size)(void *cairo, double size), (*set_line_width)(void *cairo, double width);
  void (*rotate)(void *cairo, double angle), (*identity_matrix)(void *cairo);
  void (*set_line_cap)(void *cairo, int cap), (*set_line_join)(void *cairo, int join);
  void (*set_dash)(void *cairo, const double *lengths, int count, double offset);
  void (*fill)(void *cairo);
  void (*set_source_rgb)(void *cairo, double red, double green, double blue);
  void (*move_to)(void *cairo, double x, double y), (*line_to)(void *cairo, double x, double y);
  void (*show_text)(void *cairo, const char *text);
  void (*text_extents)(void *cairo, const char *text, text_extents *extents);
  int (*status)(void *cairo);
  const char *(*status_to_string)(int status);
} cairo;

#define SYMBOL(name)                                                                               \
  { "cairo_" #name, offsetof(struct cairo_calls, name) }

static const gp_symbol symbols[] = {
    SYMBOL(image_surface_create_for_data),
    SYMBOL(create),
    SYMBOL(get_target),
    SYMBOL(font_options_create),
    SYMBOL(destroy),
    SYMBOL(stroke),
    SYMBOL(new_path),
    SYMBOL(surface_destroy),
    SYMBOL(surface_flush),
    SYMBOL(surface_mark_dirty),
    SYMBOL(font_options_destroy),
    SYMBOL(font_options_set_antialias),
    SYMBOL(font_options_set_hint_style),
    SYMBOL(set_font_options),
    SYMBOL(select_font_face),
    SYMBOL(set_font_size),
    SYMBOL(set_line_width),
    SYMBOL(set_line_cap),
    SYMBOL(set_line_join),
    SYMBOL(set_dash),
    SYMBOL(fill),
    SYMBOL(set_source_rgb),
    SYMBOL(rotate),
    SYMBOL(identity_matrix),
    SYMBOL(move_to),
    SYMBOL(line_to),
    SYMBOL(show_text),
    SYMBOL(text_extents),
    SYMBOL(status),
    SYMBOL(status_to_string),
    {NULL, 0},
};

static gp_lazy_library library = {.name = "cairo",
                                  .advice = "install the packages libcairo2 and fonts-dejavu-core",
                                  .search = {"GPUPORT_CAIRO_LIBRARY",
                                             (const char *const[]){"libcairo.so.2", NULL},
                                             GP_TOOLKIT_NONE},
                                  .symbols = symbols,
                                  .table = &cairo};

// After a failure cairo ignores all calls, so one check covers those before it.
static gp_status check(const gp_canvas *canvas) {
  const int status = cairo.status(canvas->cairo);
  return status == 0 ? GP_OK
                     : gp_fail(status == NO_MEMORY ? GP_ERROR_MEMORY : GP_ERROR_ARGUMENT,
                               "cairo failed: %s", cairo.status_to_string(status));
}

// A desktop's settings would otherwise give the letters coloured fringes.
static void choose_font(const gp_canvas *canvas) {
  void *options = cairo.font_options_create();
  cairo.font_options_set_antialias(options, ANTIALIAS_GRAY);
  cairo.font_options_set_hint_style(options, HINT_SLIGHT);
  cairo.set_font_options(canvas->cairo, options);
  cairo.font_options_destroy(options);
  cairo.select_font_face(canvas->cairo, "DejaVu Sans", 0, 0);
}

gp_status gp_canvas_library(void) {
  return gp_lazy_library_open(&library, 0);
}

gp_status gp_canvas_create(int width, int height, gp_canvas *canvas) {
  GP_TRY(width * height > 1 ? gp_check_png(width, height) : GP_OK); // One pixel measures text.
  GP_TRY(gp_canvas_library());
  GP_TRY(GP_ALLOC(canvas->pixels, (int64_t)width * height));
  memset(canvas->pixels, UINT8_MAX, (size_t)width * (size_t)height * sizeof *canvas->pixels);
  canvas->width = width;
  canvas->height = height;
  void *surface = cairo.image_surface_create_for_data(canvas->pixels, FORMAT_RGB24, width, height,
                                                      width * (int)sizeof *canvas->pixels);
  canvas->cairo = cairo.create(surface);
  cairo.surface_destroy(surface);
  choose_font(canvas);
  const gp_status status = check(canvas);
  if (status != GP_OK) {
    gp_canvas_release(canvas);
  }
  return status;
}

void gp_canvas_release(gp_canvas *canvas) {
  cairo.destroy(canvas->cairo);
  free(canvas->pixels);
  *canvas = (gp_canvas){0};
}

static void set_color(const gp_canvas *canvas, uint32_t color) {
  cairo.set_source_rgb(canvas->cairo, (color >> 16 & 255) / 255.0, (color >> 8 & 255) / 255.0,
                       (color & 255) / 255.0);
}

gp_status gp_canvas_line(gp_canvas *canvas, const double *points, int64_t count, gp_pen pen) {
  set_color(canvas, pen.color);
  cairo.set_line_width(canvas->cairo, pen.width);
  cairo.set_line_cap(canvas->cairo, pen.is_round ? CAP_ROUND : CAP_SQUARE);
  cairo.set_line_join(canvas->cairo, pen.is_round ? JOIN_ROUND : JOIN_MITER);
  cairo.new_path(canvas->cairo);
  double length = 0, start = 0; // Along the line, so that its dashes go on in the next stroke.
  for (const double *at = points, *end = points + 2 * count; at < end; at += 2) {
    if (!isnan(at[0])) {
      length += at > points && !isnan(at[-2]) ? hypot(at[0] - at[-2], at[1] - at[-1]) : 0;
      cairo.line_to(canvas->cairo, at[0], at[1]);
    }
    if (isnan(at[0]) || at + 2 == end || (at - points) / 2 % STROKE_POINTS == STROKE_POINTS - 1) {
      cairo.set_dash(canvas->cairo, pen.dash, pen.dash[1] > 0 ? 2 : 0, start);
      cairo.stroke(canvas->cairo);
      GP_TRY(gp_check_interrupt());
      start = length;
      if (!isnan(at[0])) {
        cairo.move_to(canvas->cairo, at[0], at[1]);
      }
    }
  }
  return check(canvas);
}

gp_status gp_canvas_marks(gp_canvas *canvas, const double *points, int64_t count,
                          const double *corners, int64_t corner_count, uint32_t color) {
  set_color(canvas, color);
  cairo.new_path(canvas->cairo);
  for (const double *at = points; at < points + 2 * count; at += 2) {
    for (const double *corner = corners; corner < corners + 2 * corner_count; corner += 2) {
      cairo.line_to(canvas->cairo, at[0] + corner[0], at[1] + corner[1]);
    }
    cairo.fill(canvas->cairo);
    GP_TRY(gp_check_interrupt());
  }
  return check(canvas);
}

gp_status gp_canvas_text(gp_canvas *canvas, const char *text, double x, double y, double size,
                         double angle, uint32_t color) {
  set_color(canvas, color);
  cairo.set_font_size(canvas->cairo, size);
  cairo.move_to(canvas->cairo, x, y);
  cairo.rotate(canvas->cairo, -angle);
  cairo.show_text(canvas->cairo, text);
  cairo.identity_matrix(canvas->cairo);
  return check(canvas);
}

gp_status gp_canvas_text_width(gp_canvas *canvas, const char *text, double size, double *width) {
  text_extents extents;
  cairo.set_font_size(canvas->cairo, size);
  cairo.text_extents(canvas->cairo, text, &extents);
  *width = extents.x_advance;
  return check(canvas);
}

void gp_canvas_picture(gp_canvas *canvas, gp_picture picture, int left, int top, int width,
                       int height) {
  cairo.surface_flush(cairo.get_target(canvas->cairo));
  for (int64_t y = top > 0 ? top : 0; y < top + height && y < canvas->height; y++) {
    const int64_t row = (2 * (y - top) + 1) * picture.height / height / 2;
    for (int64_t x = left > 0 ? left : 0; x < left + width && x < canvas->width; x++) {
      const int64_t column = (2 * (x - left) + 1) * picture.width / width / 2;
      const uint8_t *from = picture.pixels + (row * picture.width + column) * picture.channels;
      if (picture.channels == 3 || from[3] != 0) {
        canvas->pixels[y * canvas->width + x] = (uint32_t)(from[0] << 16 | from[1] << 8 | from[2]);
      }
    }
  }
  cairo.surface_mark_dirty(cairo.get_target(canvas->cairo));
}

gp_status gp_canvas_copy(gp_canvas *canvas, gp_picture *picture) {
  *picture = (gp_picture){canvas->width, canvas->height, 3, NULL};
  GP_TRY(GP_ALLOC(picture->pixels, 3 * picture->width * picture->height));
  cairo.surface_flush(cairo.get_target(canvas->cairo));
  for (int64_t i = 0; i < picture->width * picture->height; i++) {
    for (int channel = 0; channel < 3; channel++) {
      picture->pixels[3 * i + channel] = (uint8_t)(canvas->pixels[i] >> (16 - 8 * channel));
    }
  }
  return GP_OK;
}
