#include "io/zip_archive.h"

#ifdef GP_HAVE_LIBZIP

#include "io/output_file.h"
#include "io/zip_library.h"

#include <errno.h>

// Floating-point numbers shrink little more at the higher levels, which are several times slower.
enum { LEVEL = 1 };

static const time_t fixed_date = 946728000; // In 2000, so that the same arrays give the same file.

typedef struct writer {
  const gp_zip_member *members;
  int64_t count;
  bool compresses;
  const char *path;
  FILE *file;
  zip_error_t error;
} writer;

static zip_int64_t note_error(writer *to, int code, int system_code) {
  gp_libzip.error_set(&to->error, code, system_code);
  return -1;
}

// A source that starts as no file, and writes to an open one. So gp_write_file can replace the old.
static zip_int64_t on_command(void *state, void *data, zip_uint64_t size,
                              zip_source_cmd_t command) {
  writer *to = state;
  const zip_source_args_seek_t *seek = data;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS:
    return ZIP_SOURCE_SUPPORTS_WRITABLE;
  case ZIP_SOURCE_STAT:
    return note_error(to, ZIP_ER_READ, ENOENT);
  case ZIP_SOURCE_ERROR:
    return gp_libzip.error_to_data(&to->error, data, size);
  case ZIP_SOURCE_WRITE:
    return fwrite(data, 1, size, to->file) == size ? (zip_int64_t)size
                                                   : note_error(to, ZIP_ER_WRITE, errno);
  case ZIP_SOURCE_SEEK_WRITE:
    return fseeko(to->file, seek->offset, seek->whence) == 0 ? 0
                                                             : note_error(to, ZIP_ER_SEEK, errno);
  case ZIP_SOURCE_TELL_WRITE:
    return ftello(to->file) >= 0 ? ftello(to->file) : note_error(to, ZIP_ER_TELL, errno);
  default:
    return 0;
  }
}

static bool add_member(zip_t *zip, gp_zip_member member, bool compresses) {
  const zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)member.head.start, member.head.length},
                                         {(zip_uint8_t *)member.body.start, member.body.length}};
  zip_source_t *source =
      gp_libzip.source_buffer_fragment(zip, parts, 1 + (member.body.length > 0), 0);
  const zip_int64_t index =
      source != NULL ? gp_libzip.file_add(zip, member.name, source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0) {
    gp_libzip.source_free(source);
    return false;
  }
  return gp_libzip.file_set_mtime(zip, (zip_uint64_t)index, fixed_date, 0) == 0 &&
         gp_libzip.set_file_compression(zip, (zip_uint64_t)index,
                                        compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE, LEVEL) == 0;
}

static gp_status explain(const writer *to, zip_error_t *error) {
  return gp_fail(gp_libzip.error_code_zip(error) == ZIP_ER_MEMORY ? GP_ERROR_MEMORY : GP_ERROR_FILE,
                 "can't write %s: %s", to->path, gp_libzip.error_strerror(error));
}

static gp_status write_archive(FILE *file, void *data) {
  writer *to = data;
  to->file = file;
  zip_source_t *source = gp_libzip.source_function_create(on_command, to, &to->error);
  zip_t *zip = source != NULL ? gp_libzip.open_from_source(source, ZIP_CREATE, &to->error) : NULL;
  if (zip == NULL) {
    gp_libzip.source_free(source);
    return explain(to, &to->error);
  }
  int64_t added = 0;
  while (added < to->count && add_member(zip, to->members[added], to->compresses)) {
    added++;
  }
  if (added == to->count && gp_libzip.close(zip) == 0) {
    return GP_OK;
  }
  const gp_status status = explain(to, gp_libzip.get_error(zip));
  gp_libzip.discard(zip);
  return status;
}

gp_status gp_zip_save(const gp_zip_member *members, int64_t count, bool compresses,
                      const char *path) {
  GP_TRY(gp_check_zip(path));
  writer to = {.members = members, .count = count, .compresses = compresses, .path = path};
  gp_libzip.error_init(&to.error);
  const gp_status status = gp_write_file(path, write_archive, &to);
  gp_libzip.error_fini(&to.error);
  return status;
}

#else

gp_status gp_zip_save(const gp_zip_member *members, int64_t count, bool compresses,
                      const char *path) {
  (void)members, (void)count, (void)compresses;
  return gp_check_zip(path);
}

#endif
