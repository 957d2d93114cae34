// The one place that names every back end.
#include "backends/backend.h"

extern const gp_backend gp_cuda_backend;
extern const gp_backend gp_hip_backend;
extern const gp_backend gp_debug_backend;
extern const gp_backend gp_omp_backend;
extern const gp_backend gp_cpu_backend;

const gp_backend *const gp_backends[] = {
    &gp_cuda_backend, &gp_hip_backend, &gp_debug_backend, &gp_omp_backend, &gp_cpu_backend, NULL,
};
