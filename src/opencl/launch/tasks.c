#include "opencl/launch/tasks.h"

#include "opencl/launch/schedule.h"
#include "opencl/runtime/queue.h"

/* Four lanes of eight operations each, which is enough even for Philox. */
enum { VECTOR_COST = 32 * ELEMENT_COST };

int64_t tasks_at_once(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? queue->device->info.compute_units
                                           : gpu_saturating_items(queue);
}

launch_grid tasks_divide(const clarion_queue *queue, const kernel *k, task_grid tasks,
                         int64_t gpu_block, task_range *range)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t group_size = is_cpu ? 1 : gpu_group_size(queue, k, 0);
    int64_t block = is_cpu
                        ? divide_up(tasks.count, cpu_item_count(queue, tasks.count * tasks.vectors))
                        : gpu_block;
    *range = (task_range){.end = tasks.count, .block = block};
    return (launch_grid){divide_up(tasks.count, block * group_size), group_size,
                         (double)block * (double)tasks.vectors * VECTOR_COST};
}

clarion_status tasks_launch(clarion_queue *queue, kernel *k, kernel_arg *args, size_t arg_count,
                            task_grid tasks, clarion_message *error)
{
    task_range range;
    launch_grid grid = tasks_divide(queue, k, tasks, 1, &range);
    index_struct packed;
    args[arg_count] = ARG_INDICES(&packed, tasks.index_bits, range);
    return kernel_launch(queue, k, args, arg_count + 1, grid, error);
}
