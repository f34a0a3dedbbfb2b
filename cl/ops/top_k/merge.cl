/*
 * Top-k's merge of two lists, in both schedules. A task finds where its chunk of the result starts
 * in each by a binary search (the merge path), and goes on from there.
 */
#include "ops/top_k/entries.cl"

/* Entry `i` of the first or the second of the old lists that `l` is made of, if it has one. */
INLINE entry read_old(const operands *o, list l, int which, index_t i)
{
    const top_k_args *args = o->args;
    index_t number = 2 * l.number + which;
    if (number >= args->old_lists || i >= args->old_length)
        return NO_ENTRY;
    return o->old_entries[(l.row * args->old_lists + number) * args->old_length + i];
}

/* How many of the result's first `count` entries come from the first list. */
INLINE index_t count_from_first(const operands *o, list l, index_t count)
{
    index_t low = 0, high = count;
    while (low < high) {
        index_t middle = (low + high) >> 1;
        if (precedes(read_old(o, l, 1, count - 1 - middle), read_old(o, l, 0, middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

__kernel void top_k_merge(TOP_K_PARAMETERS, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    const operands o = TOP_K_ARGUMENTS;
    FOR_EACH_TASK (task, range) {
        index_t number = task;
        index_t first = split_off(&number, (args.length - 1) / args.chunk + 1) * args.chunk;
        index_t end = least(first + args.chunk, args.length);
        list l = find_list(&o, number);
        for (index_t i = first, taken = count_from_first(&o, l, first); i < end; i++) {
            entry a = read_old(&o, l, 0, taken), b = read_old(&o, l, 1, i - taken);
            bool takes_b = precedes(b, a);
            write_entry(&o, l, i, takes_b ? b : a);
            taken += !takes_b;
        }
    }
    KERNEL_EXIT
}
