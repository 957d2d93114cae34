// What a stand-in tells another test double, such as spec/mpi's GPU-aware MPI, about an address.
#ifndef STANDIN_INSPECT_H
#define STANDIN_INSPECT_H

typedef struct standin_report {
  int owner;    // The device whose memory it is in, or -1.
  int pending;  // Pieces of queued work that use its allocation.
  int current;  // The calling thread's device, or -1.
  int contexts; // References to the devices' primary contexts.
} standin_report;

__attribute__((visibility("default"))) standin_report standin_inspect(const void *address);

#endif
