/* Launching kernels whose work is independent units: the host's side of cl/lib/tasks.cl. */
#ifndef OPENCL_LAUNCH_TASKS_H
#define OPENCL_LAUNCH_TASKS_H

#include "opencl/jit/kernel.h"

typedef struct unit_work {
    int64_t count;
    int64_t vectors; /* The cost of each unit. */
    int index_bits;
} unit_work;

/* Queue all units. `args` has one more entry after its `arg_count`, to hold the range. */
clarion_status units_launch(clarion_queue *queue, kernel *k, kernel_arg *args, size_t arg_count,
                            unit_work work, clarion_message *error);

/* How many work-items can run at the same time. */
int64_t units_at_once(const clarion_queue *queue);

#endif
