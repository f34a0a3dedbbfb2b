#include "opencl/launch/schedule.h"

#include "opencl/runtime/queue.h"

/*
 * llvmpipe stops a work-item's loops after 65535 iterations in all. In the cpu schedule a vector
 * may take an iteration for each lane, and a work-item may have a whole tile of lines.
 */
int64_t item_vector_limit(const clarion_queue *queue)
{
    if (!queue->device->needs[WORKAROUND_SHORT_LOOPS])
        return MAX_ITEM_VECTORS;
    return queue->schedule == SCHEDULE_CPU ? 128 : 2048;
}

int64_t cpu_item_count(const clarion_queue *queue, int64_t vectors)
{
    /* Several for each core, so that the others can take over from one that falls behind. */
    enum { ITEMS_PER_CORE = 16, LEAST_ITEM_VECTORS = 512 };
    int64_t for_balance = knob_or(&queue->knobs, KNOB_ITEMS_PER_UNIT, ITEMS_PER_CORE) *
                          (int64_t)queue->device->info.compute_units;
    int64_t count = min_i64(for_balance, divide_up(vectors, LEAST_ITEM_VECTORS));
    return max_i64(count, divide_up(vectors, item_vector_limit(queue)));
}

int64_t gpu_saturating_items(const clarion_queue *queue)
{
    return knob_or(&queue->knobs, KNOB_ITEMS_PER_UNIT, queue->profile->resident_items) *
           (int64_t)queue->device->info.compute_units;
}

int64_t gpu_group_limit(const clarion_queue *queue, int64_t local_bytes)
{
    int64_t size = min_i64(knob_or(&queue->knobs, KNOB_GROUP_SIZE, GPU_USUAL_GROUP),
                           queue->device->max_group_size);
    /* Half of it: some drivers keep a kernel's arguments there too. */
    if (local_bytes > 0)
        size = min_i64(size, queue->device->local_memory_bytes / 2 / local_bytes);
    return floor_power_of_two(size);
}

int64_t gpu_group_size(const clarion_queue *queue, const kernel *k, int64_t local_bytes)
{
    return min_i64(gpu_group_limit(queue, local_bytes),
                   floor_power_of_two(kernel_max_group_size(k)));
}

int64_t gpu_threads_for(int64_t vectors, int64_t per_thread, bool is_inner)
{
    enum { SECTOR_ITEMS = 2 }; /* A memory transaction has at least 32 bytes. */
    return max_i64(divide_up(vectors, per_thread), is_inner ? min_i64(vectors, SECTOR_ITEMS) : 1);
}

row_group_shape gpu_row_group_shape(int64_t group_size, int64_t wanted, int64_t count,
                                    bool is_inner)
{
    enum { COALESCED_ITEMS = 8 }; /* 128 bytes, at 16 each. */
    int64_t side_by_side = is_inner ? 1 : ceil_power_of_two(min_i64(count, COALESCED_ITEMS));
    int64_t size = min_i64(ceil_power_of_two(wanted), max_i64(group_size / side_by_side, 1));
    return (row_group_shape){size, is_inner ? 1 : group_size / size};
}
