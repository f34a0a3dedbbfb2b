/* Launching kernels whose work is independent tasks: the host's side of cl/lib/tasks.cl. */
#ifndef OPENCL_LAUNCH_TASKS_H
#define OPENCL_LAUNCH_TASKS_H

#include "opencl/launch/args.h"

#include "cl/lib/task_range.h"

typedef struct task_grid {
    int64_t count;
    int64_t vectors; /* In each task, as a measure of its cost. */
    int index_bits;
} task_grid;

/*
 * Divide the tasks among work-items, for a caller that launches the kernel itself. In the gpu
 * schedule each takes `gpu_block` of them.
 */
launch_grid tasks_divide(const clarion_queue *queue, const kernel *k, task_grid tasks,
                         int64_t gpu_block, task_range *range);

/* Queue all tasks. `args` has one more entry after its `arg_count`, to hold the range. */
clarion_status tasks_launch(clarion_queue *queue, kernel *k, kernel_arg *args, size_t arg_count,
                            task_grid tasks, clarion_message *error);

/* How many work-items can run at the same time. */
int64_t tasks_at_once(const clarion_queue *queue);

#endif
