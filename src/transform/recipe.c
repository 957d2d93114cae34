#include "transform/recipe.h"

#include "array/kernels/element.h"
#include "base/alloc.h"
#include "transform/pass.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_LENGTH = (1 << 30) - 1 }; // The libraries and the terms count real numbers in ints.
// Between these, FFTW's estimated plans for real lines take up to twice as long as its complex
// ones.
enum { MIN_HALVED_LENGTH = 32, MAX_HALVED_LENGTH = 2048 };

typedef struct line {
  gp_wave wave;
  int length;
} line;

typedef gp_mix_term term_function(const line *l, int place);

typedef struct turn {
  double cosine, sine;
} turn;

// Of a fraction of a whole turn. Multiples of a quarter are exact.
static turn turn_by(int64_t numerator, int64_t denominator) {
  const int64_t quarters = (8 * numerator + denominator) / (2 * denominator);
  const double angle =
      M_PI_2 * (double)(4 * numerator - quarters * denominator) / (double)denominator;
  const double c = cos(angle), s = sin(angle);
  return (turn[]){{c, s}, {-s, c}, {-c, -s}, {s, -c}}[quarters % 4];
}

static gp_mix_term one_term(int place, double weight) {
  return (gp_mix_term){place, place, weight, 0};
}

static gp_mix_term two_terms(int first, double first_weight, int second, double second_weight) {
  return first == second      ? one_term(first, first_weight + second_weight)
         : second_weight == 0 ? one_term(first, first_weight)
         : first_weight == 0  ? one_term(second, second_weight)
                              : (gp_mix_term){first, second, first_weight, second_weight};
}

// From element k of the whole spectrum of a real line, of which the FFT gives half.
static gp_mix_term of_spectrum(const line *l, int k, double real_weight, double imaginary_weight) {
  const bool is_given = 2 * k <= l->length;
  const int place = 2 * (is_given ? k : l->length - k);
  return two_terms(place, real_weight, place + 1, is_given ? imaginary_weight : -imaginary_weight);
}

// Types 2 and 3 take a real FFT of their own length (Makhoul, 1980): of the even elements, followed
// by the odd ones in reverse. For sines, the odd ones change sign and the spectrum is reversed.

static gp_mix_term pack_type_2(const line *l, int place) {
  const int j = 2 * place < l->length ? 2 * place : 2 * (l->length - place) - 1;
  return one_term(j, l->wave.is_sine && j % 2 == 1 ? -1 : 1);
}

static gp_mix_term unpack_type_2(const line *l, int place) {
  const int k = l->wave.is_sine ? l->length - 1 - place : place;
  const turn t = turn_by(k, 4 * (int64_t)l->length);
  return of_spectrum(l, k, 2 * t.cosine, 2 * t.sine);
}

static gp_mix_term pack_type_3(const line *l, int place) {
  const int n = l->length, k = place / 2;
  const int own = l->wave.is_sine ? n - 1 - k : k, opposite = l->wave.is_sine ? k - 1 : n - k;
  const turn t = turn_by(k, 4 * (int64_t)n);
  if (k == 0) {
    return one_term(own, place == 0);
  }
  return place % 2 == 0 ? two_terms(own, t.cosine, opposite, t.sine)
                        : two_terms(own, t.sine, opposite, -t.cosine);
}

static gp_mix_term unpack_type_3(const line *l, int j) {
  return j % 2 == 0 ? one_term(j / 2, 1)
                    : one_term(l->length - 1 - j / 2, l->wave.is_sine ? -1 : 1);
}

// The others pad the line to a whole period. A half in the output's shift turns the input, which
// makes it complex.

static gp_mix_term pack_period(const line *l, int place) {
  const bool is_complex = l->wave.output_shift == 1;
  const int j = is_complex ? place / 2 : place;
  const int64_t position = 2 * (int64_t)j + l->wave.input_shift;
  const double weight = position == 0 || position == l->wave.period ? 1 : 2;
  const turn t = turn_by(is_complex ? j : 0, 2 * l->wave.period);
  return one_term(j, weight * (is_complex && place % 2 == 1 ? -t.sine : t.cosine));
}

static gp_mix_term unpack_period(const line *l, int k) {
  const gp_wave *wave = &l->wave;
  const turn t =
      turn_by(wave->input_shift * (2 * (int64_t)k + wave->output_shift), 4 * wave->period);
  const int place = 2 * (k + wave->output_shift / 2);
  return wave->is_sine ? two_terms(place, t.sine, place + 1, -t.cosine)
                       : two_terms(place, t.cosine, place + 1, t.sine);
}

static gp_mix_term unpack_hartley(const line *l, int k) {
  return of_spectrum(l, k, 1, -1);
}

static gp_status upload(gp_context *context, gp_device *device, const line *l,
                        term_function *function, int count, gp_terms *result) {
  gp_mix_term *terms;
  GP_TRY(GP_ALLOC(terms, count));
  for (int place = 0; place < count; place++) {
    terms[place] = function(l, place);
  }
  result->count = count;
  const gp_status status =
      gp_buffer_create_from(context, device, terms, (size_t)count * sizeof *terms, &result->buffer);
  free(terms);
  return status;
}

static gp_status upload_turns(gp_context *context, gp_recipe *recipe) {
  const gp_fft *fft = &recipe->fft;
  const int count = gp_turn_reals(fft);
  const double sign = fft->kind == GP_FFT_TO_REAL ? 1 : -1;
  double turns[MAX_HALVED_LENGTH + 4];
  for (int i = 0; i < count; i++) {
    const turn t = turn_by(i / 2, fft->length);
    gp_store_real(turns, i, fft->real, -t.sine);
    gp_store_real(turns, count + i, fft->real, (i % 2 == 0 ? -sign : sign) * t.cosine);
  }
  return gp_buffer_create_from(context, recipe->device, turns,
                               2 * (size_t)count * gp_dtype_size(fft->real), &recipe->turns);
}

gp_status gp_recipe_of_fft(gp_context *context, gp_fft_kind kind, int64_t length,
                           gp_recipe *recipe) {
  if (length < 1 || length > MAX_LENGTH) {
    return gp_fail(GP_ERROR_ARGUMENT, "an FFT's length must be from 1 to %d, got %" PRId64,
                   MAX_LENGTH, length);
  }
  recipe->fft = (gp_fft){kind, recipe->fft.real, (int)length, .lines = 1};
  GP_TRY(gp_open_fft_library(recipe->device, recipe->fft.real));
  const bool halves = gp_device_is_host(recipe->device) && kind >= GP_FFT_FROM_REAL &&
                      length % 2 == 0 && length >= MIN_HALVED_LENGTH && length <= MAX_HALVED_LENGTH;
  return halves ? upload_turns(context, recipe) : GP_OK;
}

// Without `pack`, the FFT takes the line as it is.
static gp_status add_terms(gp_context *context, const line *l, term_function *pack, int pack_count,
                           term_function *unpack, gp_recipe *recipe) {
  recipe->length = l->length;
  gp_status status = upload(context, recipe->device, l, unpack, l->length, &recipe->unpack);
  if (status == GP_OK && pack != NULL) {
    status = upload(context, recipe->device, l, pack, pack_count, &recipe->pack);
  }
  if (status != GP_OK) { // The caller may free some memory and try again.
    const gp_recipe fresh = {.device = recipe->device, .fft.real = recipe->fft.real};
    gp_recipe_release(recipe);
    *recipe = fresh;
  }
  return status;
}

gp_status gp_recipe_of_wave(gp_context *context, gp_wave wave, int64_t length, gp_recipe *recipe) {
  const int64_t last = 2 * (length - 1);
  if (length < 1 || last + wave.input_shift > wave.period ||
      last + wave.output_shift > wave.period) {
    return gp_fail(GP_ERROR_ARGUMENT, "the line doesn't fit into half of the transform's period");
  }
  const line l = {wave, (int)length};
  const int whole_shift = wave.is_sine ? 2 : 0;
  if (wave.period == 2 * length && wave.input_shift == 1 && wave.output_shift == whole_shift) {
    GP_TRY(gp_recipe_of_fft(context, GP_FFT_FROM_REAL, length, recipe));
    return add_terms(context, &l, pack_type_2, l.length, unpack_type_2, recipe);
  }
  if (wave.period == 2 * length && wave.input_shift == whole_shift && wave.output_shift == 1) {
    GP_TRY(gp_recipe_of_fft(context, GP_FFT_TO_REAL, length, recipe));
    return add_terms(context, &l, pack_type_3, 2 * (l.length / 2 + 1), unpack_type_3, recipe);
  }
  const bool is_complex = wave.output_shift == 1;
  GP_TRY(gp_recipe_of_fft(context, is_complex ? GP_FFT_FORWARD : GP_FFT_FROM_REAL, wave.period,
                          recipe));
  return add_terms(context, &l, pack_period, is_complex ? 2 * l.length : l.length, unpack_period,
                   recipe);
}

gp_status gp_recipe_of_hartley(gp_context *context, int64_t length, gp_recipe *recipe) {
  GP_TRY(gp_recipe_of_fft(context, GP_FFT_FROM_REAL, length, recipe));
  return add_terms(context, &(line){.length = (int)length}, NULL, 0, unpack_hartley, recipe);
}

void gp_recipe_release(gp_recipe *recipe) {
  gp_buffer_release(recipe->pack.buffer);
  gp_buffer_release(recipe->unpack.buffer);
  gp_buffer_release(recipe->turns);
  *recipe = (gp_recipe){0};
}
