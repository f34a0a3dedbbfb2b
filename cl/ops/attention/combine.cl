/*
 * Combining the splits, in both schedules. A work-group of THREADS makes one row of y. It merges
 * the splits in CHAINS interleaved chains, and then the chains, always in the same order.
 */
#include "lib/launch.cl"
#include "ops/attention/result.cl"

#define CHAINS (THREADS > VALUE_VECTORS ? THREADS / VALUE_VECTORS : 1)

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
attention_combine(const __global vector_t *partials, __global Y_t *y,
                  attention_args args LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    __local vector_t sums[CHAINS][VALUE_VECTORS];
    __local float tops[CHAINS], totals[CHAINS];
    index_t batch = group_number(), row = split_off(&batch, args.queries * args.members);
    index_t group = split_off(&batch, args.groups);

    for (int item = get_local_id(0); item < CHAINS * VALUE_VECTORS; item += THREADS) {
        int chain = item / VALUE_VECTORS, i = item % VALUE_VECTORS;
        partial p;
        partial_clear(&p);
        for (int split = chain; split < args.splits; split += CHAINS) {
            const __global vector_t *of =
                partials + partial_offset(&args, batch, group, row, split);
            vector_t stats = of[VALUE_VECTORS];
            partial_merge(&p, of[i], stats.s0, stats.s1);
        }
        sums[chain][i] = p.sums;
        if (i == 0) {
            tops[chain] = p.top;
            totals[chain] = p.total;
        }
    }
#if THREADS > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    for (int i = get_local_id(0); i < VALUE_VECTORS; i += THREADS) {
        partial p;
        partial_clear(&p);
        NO_UNROLL
        for (int chain = 0; chain < least(CHAINS, args.splits); chain++)
            partial_merge(&p, sums[chain][i], tops[chain], totals[chain]);
        store_normalized(y + ROW_OFFSET(&args, y, batch, group, row), &args, i, p.sums, p.total);
    }
    KERNEL_EXIT
}
