/*
 * A GPU's driver resets the device when one submission runs for long: after 2 seconds on Windows.
 * So work has a cost, no launch costs more than the queue's limit, and the queue is flushed before
 * the driver can gather more than that into one submission.
 *
 * A cost counts operations on single numbers, of which a multiply-add is one. It is a rough guess,
 * and a double, so that no shape overflows it.
 */
#ifndef OPENCL_RUNTIME_WATCHDOG_H
#define OPENCL_RUNTIME_WATCHDOG_H

#include "opencl/runtime/cl_error.h"

/* Loading or storing one element, or applying one elementwise op to it. */
enum { ELEMENT_COST = 16 };

/* The cost of `operations` loads, stores and ops on each of `vectors` vectors of `width` lanes. */
static inline double vectors_cost(int64_t vectors, int64_t width, int64_t operations)
{
    return (double)vectors * (double)(width * operations * ELEMENT_COST);
}

typedef struct watchdog {
    double limit; /* Infinite where there is none. */
    int64_t wave_groups;
    _Atomic(int64_t) unflushed_cost;
} watchdog;

/* Read the option launch_limit. */
clarion_status watchdog_choose(clarion_queue *queue, const char *const *options,
                               clarion_message *error);

/* How many of `groups` work-groups, each of this cost, one launch may have. At least one. */
int64_t watchdog_groups_per_launch(const watchdog *w, int64_t groups, double group_cost);

/* Call it before queuing work of this cost. It may wait, as backlog.h says. */
clarion_status watchdog_admit(clarion_queue *queue, double cost, clarion_message *error);

#endif
