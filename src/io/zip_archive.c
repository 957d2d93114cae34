#include "io/zip_archive.h"

#ifdef GP_HAVE_LIBZIP

#include "io/zip_library.h"
#include "platform/library.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const uint64_t most_unpacked_bytes = UINT64_C(2) << 30;

enum { BEST_COMPRESSION = 1032 }; // Of deflate.

struct gp_libzip gp_libzip;

#define SYMBOL(name) {"zip_" #name, offsetof(struct gp_libzip, name)},

// Debian numbers the same interface 4.
static gp_lazy_library library = {
    .name = "libzip",
    .advice = "install the package libzip-dev",
    .search = {"GPUPORT_ZIP_LIBRARY", (const char *const[]){"libzip.so.5", "libzip.so.4", NULL},
               GP_TOOLKIT_NONE},
    .symbols = (const gp_symbol[]){GP_LIBZIP_CALLS(SYMBOL){NULL, 0}},
    .table = &gp_libzip};

static gp_status explain(const char *path, zip_error_t *error) {
  return gp_fail(gp_libzip.error_code_zip(error) == ZIP_ER_MEMORY ? GP_ERROR_MEMORY : GP_ERROR_FILE,
                 "%s: can't unpack it: %s", path, gp_libzip.error_strerror(error));
}

gp_status gp_check_zip(const char *path) {
  const gp_status status = gp_lazy_library_open(&library, 0);
  return status == GP_OK ? GP_OK : gp_fail(status, "%s: %s", path, gp_message());
}

// Takes the source, which is NULL after an error.
static gp_status open_source(zip_source_t *source, zip_error_t *error, gp_zip_archive *archive) {
  archive->zip = source != NULL ? gp_libzip.open_from_source(source, ZIP_RDONLY, error) : NULL;
  gp_status status = GP_OK;
  if (archive->zip == NULL) {
    gp_libzip.source_free(source);
    status = explain(archive->path, error);
    *archive = (gp_zip_archive){0};
  }
  gp_libzip.error_fini(error);
  return status;
}

gp_status gp_zip_open(const gp_scanner *file, gp_zip_archive *archive) {
  *archive = (gp_zip_archive){.path = file->path};
  GP_TRY(gp_check_zip(file->path));
  zip_error_t error;
  gp_libzip.error_init(&error);
  const zip_uint64_t bytes = (zip_uint64_t)gp_scan_bytes_left(file);
  return open_source(gp_libzip.source_buffer_create(file->at, bytes, 0, &error), &error, archive);
}

gp_status gp_zip_open_path(const char *path, gp_zip_archive *archive) {
  GP_TRY(gp_check_zip(path));
  struct stat facts;
  if (stat(path, &facts) != 0 || facts.st_size == 0) {
    return gp_fail(GP_ERROR_FILE, "can't read %s: %s", path,
                   stat(path, &facts) != 0 ? strerror(errno) : "the file is empty");
  }
  *archive = (gp_zip_archive){.path = path, .file_bytes = (uint64_t)facts.st_size};
  zip_error_t error;
  gp_libzip.error_init(&error);
  return open_source(gp_libzip.source_file_create(path, 0, -1, &error), &error, archive);
}

const char *gp_zip_name(const gp_zip_archive *archive, int64_t member) {
  return gp_libzip.get_name(archive->zip, (zip_uint64_t)member, 0);
}

void gp_zip_close(gp_zip_archive *archive) {
  if (archive->zip != NULL) {
    gp_libzip.discard(archive->zip);
  }
}

gp_status gp_zip_find(const gp_zip_archive *archive, const char *name, int64_t *member) {
  *member = gp_libzip.name_locate(archive->zip, name, 0); // Only this search is hashed.
  *member = *member < 0 ? gp_libzip.name_locate(archive->zip, name, ZIP_FL_NOCASE) : *member;
  return *member >= 0 ? GP_OK
                      : gp_fail(GP_ERROR_FILE, "%s: the archive has no %s", archive->path,
                                gp_text_quote(gp_text_of(name)).text);
}

// The checksum is compared once a read has met the end.
static gp_status read_member(zip_file_t *file, gp_scanner *scanner) {
  char surplus;
  const int64_t size = gp_scan_bytes_left(scanner);
  if (gp_libzip.fread(file, scanner->data, (zip_uint64_t)size) == size &&
      gp_libzip.fread(file, &surplus, 1) == 0) {
    return GP_OK;
  }
  zip_error_t *error = gp_libzip.file_get_error(file);
  return gp_libzip.error_code_zip(error) != ZIP_ER_OK
             ? explain(scanner->path, error)
             : gp_fail(GP_ERROR_FILE, "%s: its size isn't the one that is listed", scanner->path);
}

static gp_status look_up(gp_zip_archive *archive, int64_t member, zip_stat_t *facts) {
  if (gp_libzip.stat_index(archive->zip, (zip_uint64_t)member, 0, facts) != 0) {
    return explain(archive->path, gp_libzip.get_error(archive->zip));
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
  zip_file_t *file = gp_libzip.fopen_index(archive->zip, (zip_uint64_t)member, 0);
  if (file == NULL) {
    return explain(archive->member_path, gp_libzip.get_error(archive->zip));
  }
  const gp_status status = read_member(file, scanner);
  gp_libzip.fclose(file);
  return status;
}

static ssize_t read_more(void *file, char *to, size_t count) {
  return (ssize_t)gp_libzip.fread(file, to, count);
}

gp_status gp_zip_stream(gp_zip_archive *archive, int64_t member,
                        gp_status (*read)(FILE *file, int64_t bytes, void *data), void *data) {
  zip_stat_t facts;
  GP_TRY(look_up(archive, member, &facts));
  if (facts.size > BEST_COMPRESSION * archive->file_bytes - archive->unpacked_bytes) {
    return gp_fail(GP_ERROR_FILE, "%s: the archive is too short to unpack to %llu bytes",
                   archive->member_path, (unsigned long long)facts.size);
  }
  zip_file_t *packed = gp_libzip.fopen_index(archive->zip, (zip_uint64_t)member, 0);
  if (packed == NULL) {
    return explain(archive->member_path, gp_libzip.get_error(archive->zip));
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
  if (gp_libzip.error_code_zip(gp_libzip.file_get_error(packed)) != ZIP_ER_OK) {
    status = explain(archive->member_path, gp_libzip.file_get_error(packed));
  } else if (status != GP_OK) {
    gp_set_message("%s: %s", archive->member_path, gp_message());
  }
  archive->unpacked_bytes += status == GP_OK ? facts.size : 0;
  gp_libzip.fclose(packed);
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
