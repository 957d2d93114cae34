// Reads and writes zip archives with libzip.
#ifndef GP_IO_ZIP_ARCHIVE_H
#define GP_IO_ZIP_ARCHIVE_H

#include "io/scanner.h"

#include <stdio.h>

typedef struct gp_zip_archive {
  const char *path;
  struct zip *zip;
  uint64_t file_bytes, unpacked_bytes;
  char member_path[GP_MESSAGE_SIZE / 2]; // Of the last member that was read, for messages.
} gp_zip_archive;

// The file must outlast the archive. Close the archive even if this fails.
gp_status gp_zip_open(const gp_scanner *file, gp_zip_archive *archive);
// Likewise, but the file is read as it is needed. After a failure the archive is all zeros.
gp_status gp_zip_open_path(const char *path, gp_zip_archive *archive);
void gp_zip_close(gp_zip_archive *archive);

// NULL after the last member.
const char *gp_zip_name(const gp_zip_archive *archive, int64_t member);
// The number of the member with that name, in any case.
gp_status gp_zip_find(const gp_zip_archive *archive, const char *name, int64_t *member);
// Unpacks a member, up to 2 GiB for the whole archive. Close the scanner even if this fails.
gp_status gp_zip_unpack(gp_zip_archive *archive, int64_t member, gp_scanner *scanner);
// Calls `read` on a member, which is unpacked as it goes, and then compares the checksum.
gp_status gp_zip_stream(gp_zip_archive *archive, int64_t member,
                        gp_status (*read)(FILE *file, int64_t bytes, void *data), void *data);

// Its contents are the head and then the body.
typedef struct gp_zip_member {
  const char *name;
  gp_text head, body;
} gp_zip_member;

gp_status gp_zip_save(const gp_zip_member *members, int64_t count, bool compresses,
                      const char *path);

// Opens libzip, or fails with what to install.
gp_status gp_check_zip(const char *path);

#endif
