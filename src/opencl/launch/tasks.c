#include "opencl/launch/tasks.h"

#include "opencl/launch/geometry.h"
#include "opencl/launch/schedule.h"
#include "opencl/runtime/queue.h"

/* As for four lanes and eight steps, which covers the rounds of a random number. */
enum { VECTOR_COST = 32 * ELEMENT_COST };

int64_t tasks_at_once(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? queue->device->info.compute_units
                                           : gpu_saturating_items(queue);
}

clarion_status tasks_launch(clarion_queue *queue, kernel *k, kernel_arg *args, size_t arg_count,
                            task_grid work, clarion_message *error)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t group_size = is_cpu ? 1 : gpu_group_size(queue, k, 0);
    int64_t block =
        is_cpu ? divide_up(work.count, cpu_item_count(queue, work.count * work.vectors)) : 1;
    int64_t range[] = {work.count, block};
    index_struct packed;
    args[arg_count] = index_struct_pack(&packed, work.index_bits, range, COUNT_OF(range));
    launch_grid grid = {divide_up(work.count, block * group_size), group_size,
                        (double)block * (double)work.vectors * VECTOR_COST};
    return kernel_launch(queue, k, args, arg_count + 1, grid, error);
}
