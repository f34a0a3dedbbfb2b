/*
 * A reduction in the cpu schedule. A work-item has one split of a block of tasks.
 *
 * With READS_STREAMS, long runs of memory are read STREAMS at a time. The hardware prefetches each
 * on its own, which keeps more loads in flight than one stream does, even with software prefetch.
 */
#include "lib/prefetch.cl"
#include "ops/reduce/accumulate.cl"

#define STREAMS 4
/* The hardware needs a run of this many vectors to get ahead. */
#define SHORTEST_STREAM 64

#if INNER_AXIS

/* Add STREAMS adjacent runs of `length` full vectors, a multiple of BATCH / STREAMS. */
INLINE reduce_total add_streams(EXPRESSION_PARAMETERS const geometry *g, cursor at, index_t vector,
                                index_t length, reduce_total sum)
{
    for (index_t end = vector + length; vector < end;) {
        reduce_acc batch = acc_identity();
        NO_UNROLL
        for (index_t stop = vector + BATCH / STREAMS; vector < stop; vector++) {
            reduce_acc terms = reduce_load(EXPRESSION_ARGUMENTS g, at, vector, WIDTH, 0);
            UNROLL
            for (int stream = 1; stream < STREAMS; stream++)
                terms = acc_combine(terms, reduce_load(EXPRESSION_ARGUMENTS g, at,
                                                       vector + stream * length, WIDTH, 0));
            batch = acc_combine(batch, terms);
        }
        sum = total_add(sum, batch);
    }
    return sum;
}

/* Reduce a task's vectors from `first` to below `end`. They are numbered row by row. */
INLINE reduce_acc reduce_range(EXPRESSION_PARAMETERS const geometry *g, const reduce_args *args,
                               cursor start, index_t first, index_t end)
{
    index_t per_row = vectors_per_row(g), full = g->sizes[0] / WIDTH;
    index_t row = first ? first / per_row : 0;
    reduce_total sum = total_start();
    for (index_t vector = first - row * per_row, left = end - first; left > 0; row++, vector = 0) {
        cursor at = cursor_advance(g, start, row, 1, args->kept_from);
        index_t row_end = least(vector + left, per_row);
        left -= row_end - vector;
        index_t length = (least(row_end, full) - vector) / BATCH * (BATCH / STREAMS);
        if (READS_STREAMS && length >= SHORTEST_STREAM) {
            sum = add_streams(EXPRESSION_ARGUMENTS g, at, vector, length, sum);
            vector += STREAMS * length;
        }
        while (vector < least(row_end, full)) {
            reduce_acc batch = acc_identity();
            NO_UNROLL
            for (index_t stop = least(least(row_end, full), vector + BATCH); vector < stop;
                 vector++) {
                FETCH_INPUTS(g, at, vector + VECTORS_AHEAD);
                batch =
                    acc_combine(batch, reduce_load(EXPRESSION_ARGUMENTS g, at, vector, WIDTH, 0));
            }
            sum = total_add(sum, batch);
        }
        if (vector < row_end)
            sum = total_add(
                sum, reduce_load(EXPRESSION_ARGUMENTS g, at, vector, g->sizes[0] & (WIDTH - 1), 0));
    }
    return total_finish(sum);
}

/* A task that is one row of at most BATCH vectors needs no Kahan sum. */
INLINE reduce_acc reduce_short_row(EXPRESSION_PARAMETERS const geometry *g, cursor at)
{
    int full = g->sizes[0] / WIDTH, rest = g->sizes[0] & (WIDTH - 1);
    reduce_acc batch =
        rest ? reduce_load(EXPRESSION_ARGUMENTS g, at, full, rest, 0) : acc_identity();
    NO_UNROLL
    for (int vector = 0; vector < full; vector++) {
        FETCH_INPUTS(g, at, vector + VECTORS_AHEAD);
        batch = acc_combine(batch, reduce_load(EXPRESSION_ARGUMENTS g, at, vector, WIDTH, 0));
    }
    return batch;
}

__kernel void reduce(EXPRESSION_PARAMETERS RESULT_PARAMETERS geometry g,
                     reduce_args args LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t splits = (args.task_vectors + args.split_vectors - 1) / args.split_vectors;
    index_t split = get_global_id(0) % splits, first_task = get_global_id(0) / splits * args.block;
    index_t first = split * args.split_vectors,
            end = least(first + args.split_vectors, args.task_vectors);
    bool is_short = args.kept_from == 1 && args.split_vectors == args.task_vectors &&
                    args.task_vectors <= BATCH;

    for (index_t task = first_task; task < least(first_task + args.block, args.tasks); task++) {
        cursor at = cursor_advance(&g, cursor_origin(&g), task, args.kept_from, args.depth);
        reduce_acc result = is_short
                                ? reduce_short_row(EXPRESSION_ARGUMENTS & g, at)
                                : reduce_range(EXPRESSION_ARGUMENTS & g, &args, at, first, end);
        reduce_store(RESULT_ARGUMENTS & g, &args, at, task, 0, split, result);
    }
    KERNEL_EXIT
}

#else

/* Combine STREAMS rows, from `index` on, into the batches of `count` full vectors. */
INLINE void add_streams(EXPRESSION_PARAMETERS const geometry *g, const reduce_args *args,
                        cursor start, index_t vector, int count, index_t index,
                        reduce_acc batches[TILE])
{
    cursor rows[STREAMS];
    UNROLL
    for (int stream = 0; stream < STREAMS; stream++)
        rows[stream] = cursor_advance(g, start, index + stream, 1, args->kept_from);
    NO_UNROLL
    for (int i = 0; i < count; i++) {
        reduce_acc batch = batches[i];
        UNROLL
        for (int stream = 0; stream < STREAMS; stream++)
            batch = acc_combine(batch, reduce_load(EXPRESSION_ARGUMENTS g, rows[stream], vector + i,
                                                   WIDTH, index + stream));
        batches[i] = batch;
    }
}

/* Up to TILE adjacent tasks are reduced together, so that each row is read in a run. */
INLINE void reduce_tile(EXPRESSION_PARAMETERS const geometry *g, const reduce_args *args,
                        cursor start, index_t vector, int count, index_t first, index_t end,
                        reduce_total sums[TILE])
{
    int full = least(count, g->sizes[0] / WIDTH - vector);
    int rows_ahead = (VECTORS_AHEAD + count - 1) / count;
    reduce_acc batches[TILE];
    for (int i = 0; i < count; i++) {
        sums[i] = total_start();
        batches[i] = acc_identity();
    }

    for (index_t index = first; index < end;) {
        index_t stop = least(index + BATCH, end);
        bool streams = READS_STREAMS && full >= SHORTEST_STREAM && stop - index == BATCH;
        NO_UNROLL
        for (index_t row = index; streams && row < stop; row += STREAMS)
            add_streams(EXPRESSION_ARGUMENTS g, args, start, vector, full, row, batches);
        for (; index < stop; index++) {
            cursor at = cursor_advance(g, start, index, 1, args->kept_from);
            cursor ahead = cursor_advance(g, at, rows_ahead, 1, 2);
            NO_UNROLL
            for (int i = 0; !streams && i < full; i++) {
                FETCH_INPUTS(g, ahead, vector + i);
                batches[i] = acc_combine(
                    batches[i], reduce_load(EXPRESSION_ARGUMENTS g, at, vector + i, WIDTH, index));
            }
            if (full < count)
                batches[full] = acc_combine(batches[full],
                                            reduce_load(EXPRESSION_ARGUMENTS g, at, vector + full,
                                                        g->sizes[0] & (WIDTH - 1), index));
        }
        NO_UNROLL
        for (int i = 0; i < count; i++) {
            sums[i] = total_add(sums[i], batches[i]);
            batches[i] = acc_identity();
        }
    }
}

__kernel void reduce(EXPRESSION_PARAMETERS RESULT_PARAMETERS geometry g,
                     reduce_args args LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t splits = (args.task_vectors + args.split_vectors - 1) / args.split_vectors,
            per_row = vectors_per_row(&g);
    index_t split = get_global_id(0) % splits, task = get_global_id(0) / splits * args.block;
    index_t first = split * args.split_vectors,
            end = least(first + args.split_vectors, args.task_vectors);

    for (index_t last = least(task + args.block, args.tasks); task < last;) {
        index_t row = task / per_row, vector = task - row * per_row;
        int count = least(least(last - task, per_row - vector), TILE);
        cursor at = cursor_advance(&g, cursor_origin(&g), row, args.kept_from, args.depth);
        reduce_total sums[TILE];
        reduce_tile(EXPRESSION_ARGUMENTS & g, &args, at, vector, count, first, end, sums);
        NO_UNROLL
        for (int i = 0; i < count; i++)
            reduce_store(RESULT_ARGUMENTS & g, &args, at, task + i, vector + i, split,
                         total_finish(sums[i]));
        task += count;
    }
    KERNEL_EXIT
}

#endif
