/*
 * Each update's slot, and if there is a buffer for it, its offset in the updates. Both count from
 * the start of the view. A task is RUN updates. The host has defined position_t, the index's type.
 */
#include "ops/indexing/axis.cl"
#include "ops/indexing/scatter_args.h"

INLINE long find_slot(const __global position_t *index, const index_components *c, long start,
                      __global fault_record *fault)
{
    bool exists = true;
    FOR_EACH_ELEMENT (k, MOST_COMPONENTS) {
        if (k < (size_t)c->count) {
            indexed_axis axis = {c->sizes[k], c->strides[k], c->op};
            long position = resolve(index[(long)k * c->step], axis, fault);
            exists &= position >= 0;
            start += position * axis.stride;
        }
#if SCHEDULE_CPU
        else
            break;
#endif
    }
    return exists ? start : NO_SLOT;
}

__kernel void locate(const __global position_t *index, __global long *slots, __global long *offsets,
                     __global fault_record *fault, geometry g, index_components components,
                     locate_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    offsets = OPTIONAL_BUFFER(offsets);
    FOR_EACH_TASK (task, range) {
        index_t row = task, first = split_off(&row, args.runs) * RUN;
        cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
        for (index_t i = first, end = least(first + RUN, g.sizes[0]); i < end; i++) {
            index_t update = row * g.sizes[0] + i;
            slots[update] =
                find_slot(index + (at.of[POSITIONS] + i * STRIDE(&g, 0, POSITIONS)), &components,
                          at.of[TARGET] - g.offsets[TARGET] + i * STRIDE(&g, 0, TARGET), fault);
            if (offsets)
                offsets[update] = at.of[UPDATES] - g.offsets[UPDATES] + i * STRIDE(&g, 0, UPDATES);
        }
    }
    KERNEL_EXIT
}
