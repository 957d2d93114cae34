// Clang's offload bundles, in which hipcc puts a code object for each architecture.
#ifndef GP_BACKENDS_HIP_BUNDLE_H
#define GP_BACKENDS_HIP_BUNDLE_H

// The code object for an architecture such as "gfx90a:xnack-". NULL if there is none that runs
// with any features, or if `bundle` isn't a plain bundle. The bundle is one that the build made.
const void *gp_bundle_find(const void *bundle, const char *architecture);

#endif
