// Buffers over memory that the embedding program owns.
#ifndef GP_RUNTIME_LOAN_H
#define GP_RUNTIME_LOAN_H

#include "runtime/buffer.h"

struct gp_loan {
  void (*release)(void *user_data); // Called once, when no work uses the memory. May be NULL.
  void *user_data;
  bool is_read_only;
  // The lender orders its own work after ours on a vendor's stream, so nothing waits for that.
  bool is_brief;
  int64_t counted_bytes; // What collecting the buffer would free, for the collector's pace.
  _Atomic bool has_ended;
};

// `release` isn't called if this fails.
gp_status gp_buffer_borrow(gp_context *context, gp_device *device, void *data, size_t bytes,
                           const gp_loan *terms, gp_buffer **buffer);

// Waits for the work that uses the memory, and calls `release`. Any later access fails.
void gp_loan_end(gp_buffer *buffer);

// For ordering.c and buffer.c.
gp_status gp_loan_check(const gp_loan *loan, bool writes);
void gp_loan_destroy(gp_buffer *buffer);

#endif
