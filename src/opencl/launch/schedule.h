/* How much work each work-item gets, in the two schedules. */
#ifndef OPENCL_LAUNCH_SCHEDULE_H
#define OPENCL_LAUNCH_SCHEDULE_H

#include "opencl/jit/kernel.h"

/* No work-item loops over more vectors than this, where the work can be divided. */
enum { MAX_ITEM_VECTORS = 1 << 14 };

/* That, or less on a device that cuts loops short. */
int64_t item_vector_limit(const clarion_queue *queue);

/* gpu schedule: the size of a work-group, unless the kernel or the device has a lower limit. */
enum { GPU_USUAL_GROUP = 256 };

/* cpu schedule: how many work-items to make for work of this many vectors. */
int64_t cpu_item_count(const clarion_queue *queue, int64_t vectors);

/* gpu schedule: how many work-items it takes to keep the whole device busy. */
int64_t gpu_saturating_items(const clarion_queue *queue);

/* gpu schedule: whether a work-item has registers for 64 sums, and as many operands beside them. */
static inline bool has_spare_registers(const clarion_queue *queue)
{
    return queue->profile->tile_sums >= 64;
}

/* Whether it has them for no more than 16. */
static inline bool has_few_registers(const clarion_queue *queue)
{
    return queue->profile->tile_sums <= 16;
}

/* gpu schedule: a power of two, for a kernel with this much local memory for each work-item. */
int64_t gpu_group_size(const clarion_queue *queue, const kernel *k, int64_t local_bytes);

/* The same, before the kernel and its own limit are known. */
int64_t gpu_group_limit(const clarion_queue *queue, int64_t local_bytes);

/* gpu schedule: the threads that it takes to reduce `vectors`, at `per_thread` for each. */
int64_t gpu_threads_for(int64_t vectors, int64_t per_thread, bool is_inner);

/* The arguments of join_row_group() in cl/lib/row_group.cl. */
typedef struct row_group_shape {
    int64_t size;
    int64_t spacing;
} row_group_shape;

/*
 * Row groups of up to `wanted` threads, for `count` adjacent lines. For loads to coalesce, adjacent
 * work-items must read adjacent memory. So for an inner axis they belong to one row group, and for
 * an outer axis to different ones.
 */
row_group_shape gpu_row_group_shape(int64_t group_size, int64_t wanted, int64_t count,
                                    bool is_inner);

#endif
