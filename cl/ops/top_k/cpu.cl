/*
 * Top-k's selection in the cpu schedule. A task keeps its chunk's best entries in a heap, with the
 * worst of them at the root. Most vectors have no lane that beats it, and cost one comparison.
 */
#include "ops/top_k/entries.cl"

/* Put `e` in the place of heap[at], or further down. */
INLINE void sift_down(__local entry *heap, int size, int at, entry e)
{
    for (int child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
        child += precedes(heap[child], heap[min(child + 1, size - 1)]);
        if (!precedes(e, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = e;
}

/* An element that only ties with the root comes after it, and so loses. */
INLINE void offer_vector(const operands *o, list l, __local entry *heap, int size, index_t position,
                         int lanes)
{
    i64_vector ranks = read_ranks(o, l, position, lanes);
#if PACKS_ENTRIES
    if (!any(CONVERT(int, ranks) > (int)rank_of(heap[0])))
#else
    if (!any(ranks > rank_of(heap[0])))
#endif
        return;
    long rank[WIDTH];
    TO_LANES(rank, ranks);
    NO_UNROLL
    for (int i = 0; i < lanes; i++)
        if (rank[i] > rank_of(heap[0]))
            sift_down(heap, size, 0, entry_of(rank[i], position + i));
}

__kernel void top_k_heap(TOP_K_PARAMETERS, __local entry *heap,
                         task_range range LOOP_WATCH_PARAMETER)
{
    const operands o = TOP_K_ARGUMENTS;
    FOR_EACH_TASK (task, range) {
        list l = find_list(&o, task);
        index_t first = l.number * args.chunk, end = least(first + args.chunk, args.candidates);
        int size = least(args.length, end - first);
        for (int i = size - 1; i >= 0; i--)
            sift_down(heap, size, i, entry_of(read_ranks(&o, l, first + i, 1).s0, first + i));

        index_t position = first + size;
        for (; position + WIDTH <= end; position += WIDTH)
            offer_vector(&o, l, heap, size, position, WIDTH);
        if (position < end)
            offer_vector(&o, l, heap, size, position, end - position);

        for (index_t i = size; i < args.length; i++)
            write_entry(&o, l, i, NO_ENTRY);
        while (size-- > 0) {
            write_entry(&o, l, size, heap[0]);
            sift_down(heap, size, 0, heap[size]);
        }
    }
    KERNEL_EXIT
}
