// The launches that a GPU can run.
#ifndef GP_BACKENDS_LAUNCH_LIMITS_H
#define GP_BACKENDS_LAUNCH_LIMITS_H

#include "backends/backend.h"

// Checks the size of the arguments, the shape and the shared memory against kernel and device.
gp_status gp_check_launch(const gp_device_info *info, const gp_launch *launch);

#endif
