// What the stand-in libraries share. A call that breaks a vendor's rule aborts with a message.
#ifndef STANDIN_LIBRARIES_HANDLES_H
#define STANDIN_LIBRARIES_HANDLES_H

#include "linalg/routines.h"

// Makes a routine fail with a status, as "getrf=6".
#define STANDIN_FAILURE_VARIABLE "STANDIN_LIBRARY_FAILURE"

void standin_require(bool condition, const char *rule);

// Operations are numbered as gp_operation_on has them. Only 0 and `transposition` are allowed.
gp_matrix standin_matrix(const void *data, int leading, int operation, int transposition);
void standin_require_scalar(const void *scalar, const void *expected, gp_dtype dtype);

// `library` tells the kinds of handle apart. These give the vendor's status.
int standin_create_handle(const char *library, void **handle);
int standin_destroy_handle(const char *library, void *handle);
int standin_set_stream(const char *library, void *handle, void *stream);
// Queues the call, and then fills its workspace with NaN.
int standin_run(const char *library, void *handle, gp_routine_call call);

#endif
