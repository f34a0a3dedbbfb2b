/* Rotary position embedding: each pair is a complex number, times cos + i sin. */
#include "reference/coords.h"
#include "reference/slots.h"

enum { X, COS, SIN, POSITIONS };

/* Where a view's first `count` axes meet those of `c` that end before `end`, by broadcasting. */
static coord broadcast_from(const coord *c, size_t end, const clarion_view *view, size_t count)
{
    coord met = {0};
    for (size_t k = 0; k < count; k++)
        met.at[k] = view->shape[k] == 1 ? 0 : c->at[end - count + k];
    return met;
}

/* The tables' row for the head at `c`. False, with a deferred error, if there is none. */
static bool find_row(clarion_queue *queue, const clarion_op_args *args, const coord *c, coord *row)
{
    const clarion_view *table = &args->inputs[COS], *positions = &args->inputs[POSITIONS];
    size_t head_axis = args->inputs[X].rank - 1;
    if (positions->dtype == CLARION_DTYPE_NONE) {
        *row = broadcast_from(c, head_axis, table, table->rank - 1);
        return true;
    }
    coord at = broadcast_from(c, head_axis, positions, positions->rank);
    return read_index(&(indexer){queue, args->op, positions}, &at, table->shape[0], &row->at[0]);
}

static wide real_at(const clarion_view *view, const coord *c)
{
    return element_load_real(view, coord_offset(view, c));
}

GENERAL_OP(rope)
{
    const clarion_rope_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = &args->inputs[X], *y = args->outputs;
    const clarion_view *cos = &args->inputs[COS], *sin = &args->inputs[SIN];
    shape s = shape_of_view(x);
    TRY(check_output_shape(y, &s, error));
    size_t last = x->rank - 1;
    int64_t rotated = params->rotary_dim ? params->rotary_dim : s.sizes[last];

    FOR_EACH_COORD (re, x) {
        int64_t d = re.at[last];
        if (d >= rotated)
            element_copy(y, &re, x, &re);
        if (d >= rotated || (params->interleaved ? d % 2 == 1 : 2 * d >= rotated))
            continue;
        coord im = re, angle = {0};
        im.at[last] += params->interleaved ? 1 : rotated / 2;
        bool has_row = find_row(queue, args, &re, &angle);
        angle.at[cos->rank - 1] = params->interleaved ? d / 2 : d;
        wide cosine = has_row ? real_at(cos, &angle) : 0, sine = has_row ? real_at(sin, &angle) : 0;
        wide a = real_at(x, &re), b = real_at(x, &im);
        element_store_real(y, coord_offset(y, &re), a * cosine - b * sine);
        element_store_real(y, coord_offset(y, &im), a * sine + b * cosine);
    }
    return CLARION_OK;
}
