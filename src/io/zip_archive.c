#include "io/zip_archive.h"

#ifdef GP_HAVE_LIBZIP

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

static const uint64_t most_unpacked_bytes = UINT64_C(2) << 30;

enum { BEST_COMPRESSION = 1032 }; // Of deflate.

static gp_status explain(const char *path, zip_error_t *error) {
  return gp_fail(zip_error_code_zip(error) == ZIP_ER_MEMORY ? GP_ERROR_MEMORY : GP_ERROR_FILE,
                 "%s: can't unpack it: %s", path, zip_error_strerror(error));
}

gp_status gp_check_zip(const char *path) {
  (void)path;
  return GP_OK;
}

// Takes the source, which is NULL after an error.
static gp_status open_source(zip_source_t *source, zip_error_t *error, gp_zip_archive *archive) {
  archive->zip = source != NULL ? zip_open_from_source(source, ZIP_RDONLY, error) : NULL;
  gp_status status = GP_OK;
  if (archive->zip == NULL) {
    zip_source_free(source);
    status = explain(archive->path, error);
    *archive = (gp_zip_archive){0};
  }
  zip_error_fini(error);
  return status;
}

gp_status gp_zip_open(const gp_scanner *file, gp_zip_archive *archive) {
  *archive = (gp_zip_archive){.path = file->path};
  zip_error_t error;
  zip_error_init(&error);
  const zip_uint64_t bytes = (zip_uint64_t)gp_scan_bytes_left(file);
  return open_source(zip_source_buffer_create(file->at, bytes, 0, &error), &error, archive);
}

gp_status gp_zip_open_path(const char *path, gp_zip_archive *archive) {
  struct stat facts;
  if (stat(path, &facts) != 0 || facts.st_size == 0) {
    return gp_fail(GP_ERROR_FILE, "can't read %s: %s", path,
                   stat(path, &facts) != 0 ? strerror(errno) : "the file is empty");
  }
  *archive = (gp_zip_archive){.path = path, .file_bytes = (uint64_t)facts.st_size};
  zip_error_t error;
  zip_error_init(&error);
  return open_source(zip_source_file_create(path, 0, -1, &error), &error, archive);
}

const char *gp_zip_name(const gp_zip_archive *archive, int64_t member) {
  return zip_get_name(archive->zip, (zip_uint64_t)member, 0);
}

void gp_zip_close(gp_zip_archive *archive) {
  zip_discard(archive->zip);
}

gp_status gp_zip_find(const gp_zip_archive *archive, const char *name, int64_t *member) {
  *member = zip_name_locate(archive->zip, name, 0); // Only this search is hashed.
  *member = *member < 0 ? zip_name_locate(archive->zip, name, ZIP_FL_NOCASE) : *member;
  return *member >= 0 ? GP_OK
                      : gp_fail(GP_ERROR_FILE, "%s: the archive has no %s", archive->path,
                                gp_text_quote(gp_text_of(name)).text);
}

// The checksum is compared once a read has met the end.
static gp_status read_member(zip_file_t *file, gp_scanner *scanner) {
  char surplus;
  const int64_t size = gp_scan_bytes_left(scanner);
  if (zip_fread(file, scanner->data, (zip_uint64_t)size) == size &&
      zip_fread(file, &surplus, 1) == 0) {
    return GP_OK;
  }
  zip_error_t *error = zip_file_get_error(file);
  return zip_error_code_zip(error) != ZIP_ER_OK
             ? explain(scanner->path, error)
             : gp_fail(GP_ERROR_FILE, "%s: its size isn't the one that is listed", scanner->path);
}

static gp_status look_up(gp_zip_archive *archive, int64_t member, zip_stat_t *facts) {
  if (zip_stat_index(archive->zip, (zip_uint64_t)member, 0, facts) != 0) {
    return explain(archive->path, zip_get_error(archive->zip));
  }
  snprintf(archive->member_path, sizeof archive->member_path, "%s/%s", archive->path, facts->name);
  return GP_OK;
}

gp_status gp_zip_unpack(gp_zip_archive *archive, int64_t member, gp_scanner *scanner) {
  *scanner = (gp_scanner){0};
  zip_stat_t facts;
  GP_TRY(look_up(archive, member, &facts));
  if (facts.size > most_unpacked_bytes - archive->unpacked_bytes) {
    return gp_fail(GP_ERROR_FILE, "%s: it unpacks to %llu bytes; the limit is 2 GiB in all",
                   archive->member_path, (unsigned long long)facts.size);
  }
  archive->unpacked_bytes += facts.size;
  GP_TRY(gp_scanner_open_blank(archive->member_path, facts.size, scanner));
  zip_file_t *file = zip_fopen_index(archive->zip, (zip_uint64_t)member, 0);
  if (file == NULL) {
    return explain(archive->member_path, zip_get_error(archive->zip));
  }
  const gp_status status = read_member(file, scanner);
  zip_fclose(file);
  return status;
}

static ssize_t read_more(void *file, char *to, size_t count) {
  return (ssize_t)zip_fread(file, to, count);
}

gp_status gp_zip_stream(gp_zip_archive *archive, int64_t member,
                        gp_status (*read)(FILE *file, int64_t bytes, void *data), void *data) {
  zip_stat_t facts;
  GP_TRY(look_up(archive, member, &facts));
  if (facts.size > BEST_COMPRESSION * archive->file_bytes - archive->unpacked_bytes) {
    return gp_fail(GP_ERROR_FILE, "%s: the archive is too short to unpack to %llu bytes",
                   archive->member_path, (unsigned long long)facts.size);
  }
  zip_file_t *packed = zip_fopen_index(archive->zip, (zip_uint64_t)member, 0);
  if (packed == NULL) {
    return explain(archive->member_path, zip_get_error(archive->zip));
  }
  FILE *file = fopencookie(packed, "r", (cookie_io_functions_t){.read = read_more});
  gp_status status = gp_fail(GP_ERROR_MEMORY, "out of memory");
  if (file != NULL) {
    char buffer[1 << 15];
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    status = read(file, (int64_t)facts.size, data);
    status = status == GP_OK && getc(file) != EOF
                 ? gp_fail(GP_ERROR_FILE, "there are more bytes after its end")
                 : status;
    fclose(file);
  }
  if (zip_error_code_zip(zip_file_get_error(packed)) != ZIP_ER_OK) {
    status = explain(archive->member_path, zip_file_get_error(packed));
  } else if (status != GP_OK) {
    gp_set_message("%s: %s", archive->member_path, gp_message());
  }
  archive->unpacked_bytes += status == GP_OK ? facts.size : 0;
  zip_fclose(packed);
  return status;
}

#else

gp_status gp_check_zip(const char *path) {
  return gp_fail(GP_ERROR_UNAVAILABLE,
                 "%s needs libzip: install libzip-dev and build gpuport again", path);
}

gp_status gp_zip_open_path(const char *path, gp_zip_archive *archive) {
  (void)archive;
  return gp_check_zip(path);
}

const char *gp_zip_name(const gp_zip_archive *archive, int64_t member) {
  (void)archive, (void)member;
  return NULL;
}

gp_status gp_zip_stream(gp_zip_archive *archive, int64_t member,
                        gp_status (*read)(FILE *file, int64_t bytes, void *data), void *data) {
  (void)member, (void)read, (void)data;
  return gp_check_zip(archive->path);
}

gp_status gp_zip_open(const gp_scanner *file, gp_zip_archive *archive) {
  *archive = (gp_zip_archive){.path = file->path};
  return gp_check_zip(archive->path);
}

void gp_zip_close(gp_zip_archive *archive) {
  (void)archive;
}

gp_status gp_zip_find(const gp_zip_archive *archive, const char *name, int64_t *member) {
  (void)name;
  *member = -1;
  return gp_check_zip(archive->path);
}

gp_status gp_zip_unpack(gp_zip_archive *archive, int64_t member, gp_scanner *scanner) {
  (void)member;
  *scanner = (gp_scanner){0};
  return gp_check_zip(archive->path);
}

#endif
