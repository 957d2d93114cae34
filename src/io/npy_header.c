#include "io/npy_header.h"

#include "base/alloc.h"
#include "io/scanner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum {
  MAGIC_BYTES = sizeof MAGIC - 1,
  PREFIX_BYTES = MAGIC_BYTES + 4, // With the version, and a length of two bytes.
  MAX_DICTIONARY_BYTES = 1 << 20,
  ALIGNMENT = 64,
};

// The first eight are in the order of gp_dtype.
static const struct {
  const char *code;
  gp_dtype dtype;
} known_types[] = {
    {"f4", GP_F32},  {"f8", GP_F64}, {"i4", GP_I32},   {"i8", GP_I64}, {"u1", GP_U8},
    {"b1", GP_BOOL}, {"c8", GP_C64}, {"c16", GP_C128}, {"f2", GP_F32}, {"i1", GP_I32},
    {"i2", GP_I32},  {"u2", GP_I32}, {"u4", GP_I64},   {"u8", GP_I64},
};

static void skip_spaces(const char **at) {
  *at += strspn(*at, " \t\r\n");
}

static bool accept_token(const char **at, const char *token) {
  skip_spaces(at);
  const bool matches = strncmp(*at, token, strlen(token)) == 0;
  *at += matches ? strlen(token) : 0;
  return matches;
}

static gp_status malformed(const char *at, const char *expected) {
  return gp_fail(GP_ERROR_FILE, "the header is malformed: expected %s, found %s", expected,
                 gp_text_quote(gp_text_trim((gp_text){at, strlen(at)})).text);
}

static gp_status parse_string(const char **at, const char *what, gp_text *text) {
  skip_spaces(at);
  const char *end = **at == '\'' || **at == '"' ? strchr(*at + 1, **at) : NULL;
  if (end == NULL) {
    return malformed(*at, what);
  }
  *text = (gp_text){*at + 1, (size_t)(end - *at - 1)};
  *at = end + 1;
  return GP_OK;
}

static const char *name_of_kind(char kind) {
  switch (kind) {
  case 'c':
    return "complex numbers of this size; convert them with astype('complex128')";
  case 'S':
  case 'U':
  case 'a':
    return "strings";
  case 'V':
    return "records or raw bytes";
  case 'O':
    return "pickled Python objects";
  case 'M':
  case 'm':
    return "dates or durations; convert them with astype('int64')";
  case 'f':
    return "floats of this size; convert them with astype('float64')";
  default:
    return "this type";
  }
}

static gp_status parse_type(const char **at, gp_npy_header *header) {
  if (accept_token(at, "[")) {
    return gp_fail(GP_ERROR_FILE, "arrays can't hold records; save each field apart");
  }
  gp_text type;
  GP_TRY(parse_string(at, "the element type", &type));
  const char order = type.start[0];
  const bool has_order = strchr("<>|=", order) != NULL;
  const char *code = type.start + has_order;
  for (size_t i = 0; i < GP_COUNT_OF(known_types); i++) {
    const size_t length = strlen(known_types[i].code);
    if (type.length == length + has_order && memcmp(code, known_types[i].code, length) == 0) {
      header->kind = code[0];
      header->size = length == 2 ? code[1] - '0' : (int)gp_dtype_size(GP_C128);
      header->is_swapped = (order == '<' || order == '>') && order != NATIVE_ORDER;
      header->dtype = known_types[i].dtype;
      return GP_OK;
    }
  }
  return gp_fail(GP_ERROR_FILE, "the element type is %s, and arrays can't hold %s",
                 gp_text_quote(type).text, name_of_kind(code[0]));
}

static gp_status parse_order(const char **at, gp_npy_header *header) {
  header->is_fortran = accept_token(at, "True");
  return header->is_fortran || accept_token(at, "False") ? GP_OK : malformed(*at, "True or False");
}

static gp_status parse_shape(const char **at, gp_npy_header *header) {
  gp_shape *shape = &header->shape;
  if (!accept_token(at, "(")) {
    return malformed(*at, "a shape");
  }
  for (shape->axes = 0; !accept_token(at, ")"); shape->axes++) {
    if (shape->axes == GP_MAX_AXES) {
      return gp_fail(GP_ERROR_FILE, "the shape has more than the %d axes that an array can have",
                     GP_MAX_AXES);
    }
    const gp_text digits = {*at, strspn(*at, "0123456789")};
    if (!gp_text_to_integer(digits, &shape->extents[shape->axes])) {
      return malformed(*at, "an extent");
    }
    *at += digits.length;
    accept_token(at, "L"); // Python 2 wrote long integers so.
    if (!accept_token(at, ",") && **at != ')') {
      return malformed(*at, "a comma");
    }
  }
  return GP_OK;
}

static const struct {
  const char *name;
  gp_status (*parse)(const char **at, gp_npy_header *header);
} keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static gp_status parse_entry(const char **at, gp_npy_header *header, bool *seen) {
  const char *start = *at;
  gp_text name;
  GP_TRY(parse_string(at, "a key", &name));
  for (size_t key = 0; key < GP_COUNT_OF(keys); key++) {
    if (gp_text_is(name, keys[key].name)) {
      seen[key] = true;
      return accept_token(at, ":") ? keys[key].parse(at, header) : malformed(*at, "a colon");
    }
  }
  return malformed(start, "descr, fortran_order or shape");
}

static gp_status parse_dictionary(const char *at, gp_npy_header *header) {
  bool seen[GP_COUNT_OF(keys)] = {false};
  if (!accept_token(&at, "{")) {
    return malformed(at, "a dictionary");
  }
  while (!accept_token(&at, "}")) {
    GP_TRY(parse_entry(&at, header, seen));
    if (!accept_token(&at, ",") && *at != '}') {
      return malformed(at, "a comma");
    }
  }
  for (size_t key = 0; key < GP_COUNT_OF(keys); key++) {
    if (!seen[key]) {
      return gp_fail(GP_ERROR_FILE, "the header lacks the key %s", keys[key].name);
    }
  }
  at += strspn(at, " ");
  if (*at == '\r') { // Then the header is longer than it says, and every element has moved.
    return gp_fail(GP_ERROR_FILE, "the file was damaged by converting its line ends, as if text");
  }
  skip_spaces(&at);
  return *at == '\0' ? GP_OK : malformed(at, "the end of the header");
}

static gp_status read_part(FILE *file, void *part, size_t bytes) {
  if (fread(part, 1, bytes, file) == bytes) {
    return GP_OK;
  }
  return gp_fail(GP_ERROR_FILE, "%s",
                 ferror(file) ? strerror(errno) : "the file is truncated within its header");
}

static gp_status read_magic(FILE *file) {
  char magic[MAGIC_BYTES] = {0};
  const size_t length = fread(magic, 1, MAGIC_BYTES, file);
  if (memcmp(magic, MAGIC, MAGIC_BYTES) == 0) {
    return GP_OK;
  }
  if (length == 0) {
    return gp_fail(GP_ERROR_FILE, "%s", ferror(file) ? strerror(errno) : "the file is empty");
  }
  if (memcmp(magic, "PK", 2) == 0) {
    return gp_fail(GP_ERROR_FILE, "this is a .npz archive; give it that ending");
  }
  if (memcmp(magic, "\x1f\x8b", 2) == 0) {
    return gp_fail(GP_ERROR_FILE, "the file is compressed; gunzip it first");
  }
  return gp_fail(GP_ERROR_FILE, "this is not a .npy file: it begins with %s",
                 gp_text_quote((gp_text){magic, length}).text);
}

gp_status gp_npy_read_header(FILE *file, gp_npy_header *header) {
  GP_TRY(read_magic(file));
  uint8_t version[2];
  GP_TRY(read_part(file, version, sizeof version));
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    return gp_fail(GP_ERROR_FILE, "the format's version is %d.%d; 1.0, 2.0 and 3.0 can be read",
                   version[0], version[1]);
  }
  uint8_t digits[4] = {0};
  const size_t length_bytes = version[0] == 1 ? 2 : 4;
  GP_TRY(read_part(file, digits, length_bytes));
  const size_t length = digits[0] | digits[1] << 8 | digits[2] << 16 | (size_t)digits[3] << 24;
  if (length > MAX_DICTIONARY_BYTES) {
    return gp_fail(GP_ERROR_FILE, "the header claims %zu bytes, past the limit of %d", length,
                   MAX_DICTIONARY_BYTES);
  }
  *header =
      (gp_npy_header){.bytes = (int64_t)(MAGIC_BYTES + sizeof version + length_bytes + length)};

  char *dictionary;
  GP_TRY(GP_ALLOC(dictionary, length + 1));
  gp_status status = read_part(file, dictionary, length);
  if (status == GP_OK) {
    status = parse_dictionary(dictionary, header);
  }
  free(dictionary);
  return status;
}

gp_npy_prefix gp_npy_prefix_of(gp_dtype dtype, const gp_shape *shape) {
  const gp_shape_text extents = gp_shape_describe(shape);
  char dictionary[sizeof extents + 64];
  const int length =
      snprintf(dictionary, sizeof dictionary,
               "{'descr': '%c%s', 'fortran_order': False, 'shape': (%.*s%s), }",
               gp_dtype_size(dtype) == 1 ? '|' : NATIVE_ORDER, known_types[dtype].code,
               (int)strlen(extents.text) - 2, extents.text + 1, shape->axes == 1 ? "," : "");
  const int padded = (PREFIX_BYTES + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREFIX_BYTES;
  gp_npy_prefix prefix;
  prefix.length = (size_t)snprintf(prefix.bytes, sizeof prefix.bytes, MAGIC "%c%c%c%c%-*s\n", 1, 0,
                                   padded % 256, padded / 256, padded - 1, dictionary);
  return prefix;
}
