/* The calls on which tunings are timed and checked. */
#ifndef CLI_TUNE_PROBES_H
#define CLI_TUNE_PROBES_H

#include "cli/tune/verdict.h"
#include "verify/calls/workload.h"

typedef struct probe {
    const clarion_op_info *op;
    workload workload;
    clarion_tensor *expected; /* What the defaults give. */
} probe;

/* Start with `untuned` set and the rest zero. */
typedef struct probe_set {
    clarion_device *untuned; /* Borrowed. It makes the tensors, and compares results. */
    const char *work;
    size_t count;
    probe probes[MAX_PROBES];
} probe_set;

/*
 * Make the probes for a knob's kind of work, each large enough to take milliseconds on this device.
 * Past the deadline it stops, and leaves `work` NULL. Free the set after a failure too.
 */
clarion_status probes_make(probe_set *set, const char *work, double deadline,
                           clarion_message *error);
void probes_free(probe_set *set);

/* Run one on `device`, wait, and give the time. */
clarion_status probe_time(probe *p, clarion_device *device, double *seconds,
                          clarion_message *error);

/* Fail, saying why, unless it gives on `device` what the defaults give, but for rounding. */
clarion_status probe_check(const probe_set *set, probe *p, clarion_device *device,
                           clarion_message *error);

/* Fail, saying why, unless its op meets its bound against the reference, on many small cases. */
clarion_status probe_verify(const probe *p, clarion_device *device, clarion_message *error);

#endif
