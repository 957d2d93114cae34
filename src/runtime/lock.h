// One lock guards the runtime's bookkeeping: the registry, stream tickets, buffer uses and pools.
// Kernels never take it.
#ifndef GP_RUNTIME_LOCK_H
#define GP_RUNTIME_LOCK_H

void gp_lock(void);
void gp_unlock(void);

#endif
