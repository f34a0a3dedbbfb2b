/*
 * Top-k's selection in the gpu schedule, by a bitonic network in local memory. A work-group's tile
 * holds one or more chunks, whose size is a power of two. It sorts them in *runs*, which are as
 * long as a list, rounded up likewise. Then each round merges pairs of runs, and drops the worse
 * half.
 */
#include "lib/launch.cl"
#include "ops/top_k/entries.cl"

INLINE entry read_candidate(const operands *o, index_t chunk, int i)
{
    const top_k_args *args = o->args;
    if (chunk >= args->rows * args->lists)
        return NO_ENTRY;
    list l = find_list(o, chunk);
    index_t position = l.number * args->chunk + i;
    if (position >= args->candidates)
        return NO_ENTRY;
    if (args->old_lists)
        return o->old_entries[l.row * args->candidates + position];
    return entry_of(read_ranks(o, l, position, 1).s0, position);
}

/* The runs that remain: one starts every `run << dropped` entries of the tile. */
typedef struct {
    int run;
    int dropped; /* Rounds that have dropped half of them. */
} runs;

/* Where entry `i` is, if only the remaining runs are counted. */
INLINE int place_of(runs r, int i)
{
    return (i & -r.run) << r.dropped | (i & (r.run - 1));
}

/* In blocks of twice `distance`, order each entry and the one that differs from it by `bits`. */
INLINE void exchange(__local entry *tile, runs r, int distance, int bits)
{
    int items = get_local_size(0), pairs = items * TOP_K_ITEM_ENTRIES / 2 >> r.dropped;
    for (int pair = get_local_id(0); pair < pairs; pair += items) {
        int i = (pair & -distance) << 1 | (pair & (distance - 1));
        int low = place_of(r, i), high = place_of(r, i ^ bits);
        entry a = tile[low], b = tile[high];
        if (precedes(b, a)) {
            tile[low] = b;
            tile[high] = a;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

__kernel void top_k_gpu(TOP_K_PARAMETERS, __local entry *tile LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    const operands o = TOP_K_ARGUMENTS;
    int items = get_local_size(0), size = items * TOP_K_ITEM_ENTRIES;
    int chunk = args.chunk, log2_chunk = 31 - clz(chunk);
    index_t first_chunk = group_number() * (size >> log2_chunk);
    UNROLL
    for (int slot = 0; slot < TOP_K_ITEM_ENTRIES; slot++) {
        int i = slot * items + get_local_id(0);
        tile[i] = read_candidate(&o, first_chunk + (i >> log2_chunk), i & (chunk - 1));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    runs r = {1 << (32 - clz((int)args.length - 1)), 0};
    for (int merged = 1; merged < chunk; merged *= 2) {
        int distance = min(merged, r.run);
        exchange(tile, r, distance, 2 * distance - 1);
        r.dropped += merged >= r.run;
        while (distance >>= 1)
            exchange(tile, r, distance, distance);
    }

    for (int i = get_local_id(0); i < size; i += items) {
        index_t number = first_chunk + (i >> log2_chunk);
        if ((i & (chunk - 1)) < args.length && number < args.rows * args.lists)
            write_entry(&o, find_list(&o, number), i & (chunk - 1), tile[i]);
    }
    KERNEL_EXIT
}
