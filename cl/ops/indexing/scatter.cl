/*
 * Apply the updates in order, without atomics. The geometry is that of one slice, of which a task
 * takes RUN vectors. The host has bound UPDATES and TARGET, and defined REDUCE as the function that
 * combines an element with an update, unless the update replaces it.
 */
#include "lib/tasks.cl"
#include "ops/indexing/scatter_args.h"

/* The part of every slice that a task takes. */
typedef struct {
    cursor at;
    index_t first, end;
} slice_run;

INLINE slice_run find_run(const geometry *g, const scatter_args *args, index_t number)
{
    slice_run run;
    run.first = split_off(&number, args->runs) * RUN;
    run.end = least(run.first + RUN, vectors_per_row(g));
    run.at = cursor_advance(g, cursor_origin(g), number, 1, args->depth);
    return run;
}

INLINE void apply_vector(__global TARGET_t *to, const __global UPDATES_t *from, const geometry *g,
                         int lanes)
{
    vector_t x = LOAD_UPDATES(from, LANE_STRIDE(g, UPDATES), lanes);
#ifdef REDUCE
    x = REDUCE(LOAD_TARGET(to, LANE_STRIDE(g, TARGET), lanes), x);
#endif
    STORE_TARGET(to, LANE_STRIDE(g, TARGET), lanes, x);
}

INLINE void apply(__global TARGET_t *slice, const __global UPDATES_t *update, const geometry *g,
                  slice_run run)
{
#if BY_ROWS
    for (index_t vector = run.first; vector < run.end; vector++)
        apply_vector(slice + VECTOR_OFFSET(g, run.at, TARGET, vector),
                     update + VECTOR_OFFSET(g, run.at, UPDATES, vector), g, lanes_of(g, vector));
#else
    apply_vector(slice + run.at.of[TARGET], update + run.at.of[UPDATES], g, 1);
#endif
}

INLINE long offset_of(long update, const __global long *offsets, const update_range *list)
{
    update = (ulong)update < (ulong)list->count ? update : 0;
    long offset = offsets ? offsets[update] : update * list->stride;
    return offset >= list->offsets.least && offset <= list->offsets.most ? offset : 0;
}

/* False for NO_SLOT. */
INLINE bool is_slot(long slot, const update_range *list)
{
    return (slot >= list->slots.least) & (slot <= list->slots.most);
}

#if SCHEDULE_CPU

/* By a multiplicative hash, so that any regular pattern of slots is shared out evenly. */
INLINE index_t part_of(long slot, const scatter_args *args)
{
    uint hash = (uint)(slot >> args->part_shift) * 0x9E3779B1u;
    return (ulong)hash * args->parts >> 32;
}

/*
 * A task reads all the slots, and applies the updates of its own part. It marks those in a word
 * first, from the highest bit down, since a branch on each would be mispredicted.
 */
__kernel void scatter(__global TARGET_t *target, const __global UPDATES_t *updates,
                      const __global long *slots, const __global long *offsets, geometry g,
                      scatter_args args, update_range list, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    offsets = OPTIONAL_BUFFER(offsets);
    FOR_EACH_TASK (task, range) {
        index_t part = task;
        slice_run run = find_run(&g, &args, split_off(&part, args.slice_tasks));
        for (long first = list.first, end = first + list.length; first < end; first += 64) {
            int count = least(end - first, 64);
            ulong own = 0;
            for (int i = 0; i < count; i++) {
                long slot = slots[first + i];
                own |= (ulong)(is_slot(slot, &list) & (part_of(slot, &args) == part)) << (63 - i);
            }
            while (own) {
                ulong i = clz(own);
                own ^= (ulong)1 << (63 - i);
                apply(target + slots[first + i], updates + offset_of(first + i, offsets, &list), &g,
                      run);
            }
        }
    }
    KERNEL_EXIT
}

#else

/*
 * The slots are sorted, equal ones in their updates' `order`. A task has a place in that list. It
 * applies the update there if it replaces all others of its slot.
 *
 * With a reduction, the task at a slot's first place applies them all. To keep it short, the list
 * is cut into windows, and it stops at the end of the next one. Each window from the third on has a
 * later launch of its own, which carries on a slot that began before the previous window.
 */
__kernel void scatter(__global TARGET_t *target, const __global UPDATES_t *updates,
                      const __global long *slots, const __global long *offsets, geometry g,
                      scatter_args args, update_range list, const __global long *order,
                      task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    offsets = OPTIONAL_BUFFER(offsets);
    FOR_EACH_TASK (task, range) {
        index_t number = task;
        slice_run run = find_run(&g, &args, split_off(&number, args.slice_tasks));
        long place = list.first + number, slot = slots[place];
#ifdef REDUCE
        bool carries_on = list.first > 0;
        bool works = carries_on ? slots[place - list.length - 1] == slot
                                : place == 0 || slots[place - 1] != slot;
        long end = min((place & -list.length) + (carries_on ? 1 : 2) * list.length, list.count);
#else
        bool works = place + 1 == list.count || slots[place + 1] != slot;
        long end = place + 1;
#endif
        if (works && is_slot(slot, &list))
            for (; place < end && slots[place] == slot; place++)
                apply(target + slot, updates + offset_of(order[place], offsets, &list), &g, run);
    }
    KERNEL_EXIT
}

#endif
