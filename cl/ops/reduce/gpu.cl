/* A reduction in the gpu schedule. A row group has one split of one task, and its threads take
 * turns. */
#include "ops/reduce/accumulate.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

/* Steps that a thread reads before it uses any, so that their loads are in flight together. */
#define IN_FLIGHT (OPERANDS <= 2 ? 4 : OPERANDS <= 4 ? 2 : 1)

typedef struct {
    cursor at;
    index_t vector;
} step_place;

INLINE step_place find_step(const geometry *g, const work *w, step_place start, index_t step)
{
    index_t row = step, vector = start.vector;
    if (ALONG) {
        row = w->kept_from > 1 ? step / vectors_per_row(g) : 0;
        vector = step - row * vectors_per_row(g);
    }
    return (step_place){advance(g, start.at, row, 1, w->kept_from), vector};
}

/* All steps below this one are whole vectors. */
INLINE index_t whole_steps(const geometry *g, const work *w, step_place start)
{
    if (ALONG)
        return g->sizes[0] % WIDTH == 0 ? w->steps : g->sizes[0] / WIDTH;
    return lanes_of(g, start.vector) == WIDTH ? w->steps : 0;
}

/* The steps `step`, `step` + `stride` and so on, below `end`. */
INLINE item fold_steps(EXPRESSION_PARAMETERS const geometry *g, const work *w, step_place start,
                       index_t step, index_t stride, index_t end)
{
    total sum = no_total();
    index_t stop = least(end, whole_steps(g, w, start)) - (IN_FLIGHT - 1) * stride;
    NO_UNROLL
    for (; IN_FLIGHT > 1 && step < stop; step += IN_FLIGHT * stride) {
        step_place places[IN_FLIGHT];
        UNROLL
        for (int i = 0; i < IN_FLIGHT; i++)
            places[i] = find_step(g, w, start, step + i * stride);
        item batch = take(EXPRESSION_ARGUMENTS g, places[0].at, places[0].vector, WIDTH, step);
        UNROLL
        for (int i = 1; i < IN_FLIGHT; i++)
            batch = combine(batch, take(EXPRESSION_ARGUMENTS g, places[i].at, places[i].vector,
                                        WIDTH, step + i * stride));
        sum = absorb(sum, batch);
    }
    NO_UNROLL
    for (; step < end; step += stride) {
        step_place p = find_step(g, w, start, step);
        sum =
            absorb(sum, take(EXPRESSION_ARGUMENTS g, p.at, p.vector, lanes_of(g, p.vector), step));
    }
    return ALONG ? combine_lanes(settle(sum)) : settle(sum);
}

__kernel void reduce(EXPRESSION_PARAMETERS RESULT_PARAMETERS geometry g,
                     work w SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    row_group t = join_row_group(w.row_group_size, w.row_group_spacing);
    index_t split = t.number < w.tasks ? 0 : t.number / w.tasks;
    index_t task = t.number - split * w.tasks;
    index_t row = ALONG ? task : task / vectors_per_row(&g);
    index_t vector = ALONG ? 0 : task - row * vectors_per_row(&g);
    cursor at = advance(&g, origin(&g), row, w.kept_from, w.depth);

    /* A row group past the last split has no steps, but still meets the group's barriers. */
    index_t first = least(split * w.split_steps, w.steps);
    index_t end = least(first + w.split_steps, w.steps);
    item own = fold_steps(EXPRESSION_ARGUMENTS & g, &w, (step_place){at, vector}, first + t.thread,
                          t.size, end);
    item result = group_reduce(t, own, 0 SCRATCH_ARGUMENT);
    if (t.thread == 0 && first < end)
        deliver(RESULT_ARGUMENTS & g, &w, at, vector, split, result);
    WATCH_LOOPS
}
