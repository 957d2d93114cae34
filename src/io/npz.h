// NumPy's .npz files, which are zip archives of .npy files.
#ifndef GP_IO_NPZ_H
#define GP_IO_NPZ_H

#include "array/array.h"
#include "io/zip_archive.h"

// Reads a member that is a .npy file, without holding its bytes.
gp_status gp_npz_read(gp_context *context, gp_zip_archive *archive, int64_t member,
                      gp_device *device, gp_array *array);

// Each name ends in .npy.
gp_status gp_npz_save(gp_context *context, const char *const *names, const gp_array *arrays,
                      int64_t count, bool compresses, const char *path);

#endif
