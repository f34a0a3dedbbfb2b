/* A reduction in the cpu schedule. A work-item has one split of a block of tasks. */
#include "lib/prefetch.cl"
#include "ops/reduce/accumulate.cl"

#if ALONG

/* The steps from `first` up to `end` of one task. They run along rows of the reduced loops. */
INLINE item fold_steps(EXPRESSION_PARAMETERS const geometry *g, const work *w, cursor start,
                       index_t first, index_t end)
{
    index_t per_row = vectors_per_row(g), full = g->sizes[0] / WIDTH;
    index_t row = first ? first / per_row : 0;
    total sum = no_total();
    for (index_t vector = first - row * per_row, left = end - first; left > 0; row++, vector = 0) {
        cursor at = advance(g, start, row, 1, w->kept_from);
        index_t row_end = least(vector + left, per_row);
        left -= row_end - vector;
        while (vector < least(row_end, full)) {
            item batch = no_item();
            NO_UNROLL
            for (index_t stop = least(least(row_end, full), vector + BATCH); vector < stop;
                 vector++) {
                FETCH_INPUTS(g, at, vector + VECTORS_AHEAD);
                batch = combine(batch, take(EXPRESSION_ARGUMENTS g, at, vector, WIDTH, 0));
            }
            sum = absorb(sum, batch);
        }
        if (vector < row_end)
            sum =
                absorb(sum, take(EXPRESSION_ARGUMENTS g, at, vector, g->sizes[0] & (WIDTH - 1), 0));
    }
    return settle(sum);
}

/* A task that is one row of at most a batch: its sum needs no compensation. */
INLINE item fold_short_row(EXPRESSION_PARAMETERS const geometry *g, cursor at)
{
    int full = g->sizes[0] / WIDTH, rest = g->sizes[0] & (WIDTH - 1);
    item batch = rest ? take(EXPRESSION_ARGUMENTS g, at, full, rest, 0) : no_item();
    NO_UNROLL
    for (int vector = 0; vector < full; vector++) {
        FETCH_INPUTS(g, at, vector + VECTORS_AHEAD);
        batch = combine(batch, take(EXPRESSION_ARGUMENTS g, at, vector, WIDTH, 0));
    }
    return batch;
}

__kernel void reduce(EXPRESSION_PARAMETERS RESULT_PARAMETERS geometry g,
                     work w LOOP_WATCH_PARAMETER)
{
    index_t splits = (w.steps + w.split_steps - 1) / w.split_steps;
    index_t split = get_global_id(0) % splits, first_task = get_global_id(0) / splits * w.block;
    index_t first = split * w.split_steps, end = least(first + w.split_steps, w.steps);
    bool is_short = w.kept_from == 1 && w.split_steps == w.steps && w.steps <= BATCH;

    for (index_t task = first_task; task < least(first_task + w.block, w.tasks); task++) {
        cursor at = advance(&g, origin(&g), task, w.kept_from, w.depth);
        item result = is_short ? fold_short_row(EXPRESSION_ARGUMENTS & g, at)
                               : fold_steps(EXPRESSION_ARGUMENTS & g, &w, at, first, end);
        deliver(RESULT_ARGUMENTS & g, &w, at, 0, split, result);
    }
    WATCH_LOOPS
}

#else

/* Neighbouring tasks fold together, so that each step reads a run of memory and not one vector. */
#define TILE 64

INLINE void fold_tile(EXPRESSION_PARAMETERS const geometry *g, const work *w, cursor start,
                      index_t vector, int count, index_t first, index_t end, total sums[TILE])
{
    int full = least(count, g->sizes[0] / WIDTH - vector);
    int steps_ahead = (VECTORS_AHEAD + count - 1) / count;
    item batches[TILE];
    for (int i = 0; i < count; i++) {
        sums[i] = no_total();
        batches[i] = no_item();
    }

    for (index_t step = first; step < end;) {
        for (index_t stop = least(step + BATCH, end); step < stop; step++) {
            cursor at = advance(g, start, step, 1, w->kept_from);
            cursor ahead = advance(g, at, steps_ahead, 1, 2);
            NO_UNROLL
            for (int i = 0; i < full; i++) {
                FETCH_INPUTS(g, ahead, vector + i);
                batches[i] =
                    combine(batches[i], take(EXPRESSION_ARGUMENTS g, at, vector + i, WIDTH, step));
            }
            if (full < count)
                batches[full] =
                    combine(batches[full], take(EXPRESSION_ARGUMENTS g, at, vector + full,
                                                g->sizes[0] & (WIDTH - 1), step));
        }
        NO_UNROLL
        for (int i = 0; i < count; i++) {
            sums[i] = absorb(sums[i], batches[i]);
            batches[i] = no_item();
        }
    }
}

__kernel void reduce(EXPRESSION_PARAMETERS RESULT_PARAMETERS geometry g,
                     work w LOOP_WATCH_PARAMETER)
{
    index_t splits = (w.steps + w.split_steps - 1) / w.split_steps, per_row = vectors_per_row(&g);
    index_t split = get_global_id(0) % splits, task = get_global_id(0) / splits * w.block;
    index_t first = split * w.split_steps, end = least(first + w.split_steps, w.steps);

    for (index_t last = least(task + w.block, w.tasks); task < last;) {
        index_t row = task / per_row, vector = task - row * per_row;
        int count = least(least(last - task, per_row - vector), TILE);
        cursor at = advance(&g, origin(&g), row, w.kept_from, w.depth);
        total sums[TILE];
        fold_tile(EXPRESSION_ARGUMENTS & g, &w, at, vector, count, first, end, sums);
        NO_UNROLL
        for (int i = 0; i < count; i++)
            deliver(RESULT_ARGUMENTS & g, &w, at, vector + i, split, settle(sums[i]));
        task += count;
    }
    WATCH_LOOPS
}

#endif
