/* A reduction in the gpu schedule. A team has one split of one unit, and its members take turns. */
#include "reduce/fold.cl"
#include "team.cl"

INLINE item take_step(EXPRESSION_PARAMETERS const geometry *g, const work *w, cursor start,
                      index_t vector, index_t step)
{
    index_t row = step;
    if (ALONG) {
        row = w->kept_from > 1 ? step / vectors_per_row(g) : 0;
        vector = step - row * vectors_per_row(g);
    }
    cursor at = advance(g, start, row, 1, w->kept_from);
    return take(EXPRESSION_ARGUMENTS g, at, vector, lanes_of(g, vector), step);
}

__kernel void reduce(EXPRESSION_PARAMETERS RESULT_PARAMETERS geometry g, work w SCRATCH_PARAMETER)
{
    team t = join_team(w.team_size, w.team_spacing);
    index_t split = t.number / w.units, unit = t.number - split * w.units;
    index_t row = ALONG ? unit : unit / vectors_per_row(&g);
    index_t vector = ALONG ? 0 : unit - row * vectors_per_row(&g);
    cursor at = advance(&g, origin(&g), row, w.kept_from, w.depth);

    /* A team past the last split has no steps, but still meets the group's barriers. */
    index_t first = least(split * w.split_steps, w.steps);
    index_t end = least(first + w.split_steps, w.steps);
    total sum = no_total();
    for (index_t step = first + t.member; step < end; step += t.size)
        sum = absorb(sum, take_step(EXPRESSION_ARGUMENTS & g, &w, at, vector, step));

    item result = team_fold(t, settle(sum), 0 SCRATCH_ARGUMENT);
    if (t.member == 0 && first < end)
        deliver(RESULT_ARGUMENTS & g, &w, at, vector, split, result);
}
