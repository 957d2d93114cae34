// The calls of libzip. It is opened on first use, since it loads OpenSSL, which takes a
// millisecond.
#ifndef GP_IO_ZIP_LIBRARY_H
#define GP_IO_ZIP_LIBRARY_H

#include <zip.h>

// clang-format off
#define GP_LIBZIP_CALLS(X) \
  X(close) X(discard) X(error_code_zip) X(error_fini) \
  X(error_init) X(error_set) X(error_strerror) X(error_to_data) \
  X(fclose) X(file_add) X(file_get_error) X(file_set_mtime) \
  X(fopen_index) X(fread) X(get_error) X(get_name) \
  X(name_locate) X(open_from_source) X(set_file_compression) X(source_buffer_create) \
  X(source_buffer_fragment) X(source_file_create) X(source_free) X(source_function_create) \
  X(stat_index)
// clang-format on

#define GP_LIBZIP_FIELD(name) __typeof__(zip_##name) *name;

// gp_check_zip fills it.
extern struct gp_libzip { GP_LIBZIP_CALLS(GP_LIBZIP_FIELD) } gp_libzip;

#endif
