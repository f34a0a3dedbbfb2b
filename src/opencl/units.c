#include "opencl/units.h"

#include "opencl/context.h"
#include "opencl/geometry.h"
#include "opencl/schedule.h"

/* Keeps each launch within a GPU's watchdog, unless that would leave the device partly idle. */
enum { LAUNCH_VECTORS = 1 << 26 };

int64_t units_at_once(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? queue->device->info.compute_units
                                           : gpu_saturating_items(queue);
}

clarion_status units_launch(clarion_queue *queue, kernel *k, kernel_arg *args, size_t arg_count,
                            unit_work work, clarion_message *error)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t group_size = is_cpu ? 1 : gpu_group_size(queue, k, 0);
    int64_t per_launch = max_i64(LAUNCH_VECTORS / work.vectors, units_at_once(queue));
    for (int64_t first = 0; first < work.count; first += per_launch) {
        int64_t count = min_i64(work.count - first, per_launch);
        int64_t block = is_cpu ? divide_up(count, cpu_item_count(queue, count * work.vectors)) : 1;
        int64_t range[] = {first, first + count, block};
        index_struct packed;
        args[arg_count] = index_struct_pack(&packed, work.index_bits, range, COUNT_OF(range));
        TRY(kernel_launch(queue, k, args, arg_count + 1, divide_up(count, block * group_size),
                          group_size, error));
    }
    return CLARION_OK;
}
