// The debug device's memory: NaN when fresh, fenced on both sides, and protected from every access
// while it is closed. Callers hold the debug lock.
#ifndef GP_BACKENDS_DEBUG_FENCED_H
#define GP_BACKENDS_DEBUG_FENCED_H

#include "runtime/launch.h"

// Pinned and managed memory is never protected, since the host may use it.
gp_status gp_fenced_allocate(gp_memory *memory);
void gp_fenced_release(gp_memory *memory);

void gp_fenced_open(const gp_memory *memory, bool writable);
// Gives false, and mends the fences, if something wrote to them.
bool gp_fenced_close(const gp_memory *memory);

#endif
