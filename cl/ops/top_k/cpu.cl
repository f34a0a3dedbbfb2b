/*
 * Top-k's selection in the cpu schedule. A task keeps its chunk's best entries in a heap, with the
 * worst of them at the root. Most vectors have no lane that beats it, and cost one comparison.
 *
 * In a short row too many do, and the heap's branches are mispredicted. There the best entries stay
 * sorted in a vector instead, and each candidate is inserted without a branch.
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

INLINE void select_by_heap(const operands *o, list l, __local entry *heap, index_t first,
                           index_t end)
{
    int size = least(o->args->length, end - first);
    for (int i = size - 1; i >= 0; i--)
        sift_down(heap, size, i, entry_of(read_ranks(o, l, first + i, 1).s0, first + i));

    index_t position = first + size;
    for (; position + WIDTH <= end; position += WIDTH)
        offer_vector(o, l, heap, size, position, WIDTH);
    if (position < end)
        offer_vector(o, l, heap, size, position, end - position);

    for (index_t i = size; i < o->args->length; i++)
        write_entry(o, l, i, NO_ENTRY);
    while (size-- > 0) {
        write_entry(o, l, size, heap[0]);
        sift_down(heap, size, 0, heap[size]);
    }
}

#if PACKS_ENTRIES

/* Insertion pays if a list fits in a vector, and keeps at least one in so many candidates. */
#define MOST_INSERTION_RATIO 16

/* Each lane keeps its entry, or takes `e` or the entry before it, whichever is the worse. */
INLINE i64_vector inserted(i64_vector sorted, entry e)
{
    entry own[WIDTH], before[WIDTH];
    TO_LANES(own, sorted);
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        before[i] = i ? own[(i - 1) & (WIDTH - 1)] : e;
    i64_vector earlier = FROM_LANES(i64_vector, before), offered = earlier < e ? earlier : e;
    return sorted > offered ? sorted : offered;
}

INLINE void select_by_insertion(const operands *o, list l, index_t first, index_t end)
{
    i64_vector sorted = NO_ENTRY;
    long lanes[WIDTH];
    for (index_t position = first; position < end; position += WIDTH) {
        int count = least(end - position, WIDTH);
        i64_vector ranks = read_ranks(o, l, position, count);
        TO_LANES(lanes, ranks);
        NO_UNROLL
        for (int i = 0; i < count; i++)
            sorted = inserted(sorted, entry_of(lanes[i], position + i));
    }
    TO_LANES(lanes, sorted);
    for (int i = 0; i < o->args->length; i++)
        write_entry(o, l, i, lanes[i]);
}

#endif

__kernel void top_k_cpu(TOP_K_PARAMETERS, __local entry *heap,
                        task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    const operands o = TOP_K_ARGUMENTS;
    FOR_EACH_TASK (task, range) {
        list l = find_list(&o, task);
        index_t first = l.number * args.chunk, end = least(first + args.chunk, args.candidates);
#if PACKS_ENTRIES
        if (args.length <= WIDTH && args.chunk <= args.length * MOST_INSERTION_RATIO)
            select_by_insertion(&o, l, first, end);
        else
#endif
            select_by_heap(&o, l, heap, first, end);
    }
    KERNEL_EXIT
}
