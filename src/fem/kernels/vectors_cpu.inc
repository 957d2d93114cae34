// What a CPU kernel does to the global vectors ahead of gathering and scattering a batch.
// Needs on_cpu.inc. Defines later_batch, request_vector and clear_fresh_dofs.
#include "base/integer.h"

enum { LINE_DOFS = GP_CACHE_LINE / sizeof(real) };

// That `distance` on, or the batch itself near the end of its chunk.
SPECIALIZED int64_t later_batch(int64_t batch, int distance, int64_t end) {
  return batch + distance < end ? batch + distance : batch;
}

SPECIALIZED void request_vector(const gp_cell_table *table, int64_t batch, const real *vector) {
  const gp_batch_runs *runs = &table->batches[batch];
  const unsigned *dofs = table->entries + runs->prefetches_start;
  for (int i = 0; i < runs->prefetches; i++) {
    __builtin_prefetch(vector + dofs[i]);
  }
  for (size_t dof = runs->fresh_begin; dof < runs->fresh_end; dof += LINE_DOFS) {
    __builtin_prefetch(vector + dof + LINE_DOFS - 1); // An earlier batch has begun the first line.
  }
}

SPECIALIZED void clear_fresh_dofs(const gp_vector_access *access, const gp_batch_runs *runs,
                                  real *y) {
  real *first = y + runs->fresh_begin, *end = y + runs->fresh_end;
  if (!access->overwrites) {
    return;
  }
  if (end - first < LANES) {
    memset(first, 0, (size_t)(end - first) * sizeof(real));
    return;
  }
  // The loads that follow soon would wait for memset's long stores.
  const value zero = in_register(splat(0));
  TYPED(gp_store)(first, zero);
  for (first += LANES - (uintptr_t)first / sizeof(real) % LANES; first + LANES < end;
       first += LANES) {
    TYPED(gp_store)(first, zero);
  }
  TYPED(gp_store)(end - LANES, zero);
}
