/* Both questions come down to one: has sum(step[i] * k[i]) = target a solution in 0 <= k[i] <=
 * most[i]? */
#include "core/overlap.h"

enum { SEARCH_BUDGET = 1 << 14 };

typedef struct term {
    int64_t step;
    int64_t most;
} term;

/* Terms have distinct, positive steps, the greatest first. */
typedef struct equation {
    size_t count;
    term terms[2 * MAX_RANK];
    int64_t target;
} equation;

/* Add step * k, for k from `low` to `high`, to the left side. */
static void add_term(equation *e, int64_t step, int64_t low, int64_t high)
{
    if (low == high && low == 0)
        return;
    e->target -= step * (step < 0 ? high : low);
    term added = {.step = abs_i64(step), .most = high - low};
    if (added.step == 0 || added.most == 0)
        return;

    size_t at = 0;
    while (at < e->count && e->terms[at].step > added.step)
        at++;
    if (at < e->count && e->terms[at].step == added.step) {
        e->terms[at].most += added.most;
        return;
    }
    for (size_t i = e->count++; i > at; i--)
        e->terms[i] = e->terms[i - 1];
    e->terms[at] = added;
}

static int64_t gcd(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Depth first, trying only the values of each k that leave the later terms a reachable target. */
static bool may_solve_from(const equation *e, size_t first, int64_t target, int *budget)
{
    if (first == e->count)
        return target == 0;

    term head = e->terms[first];
    int64_t later_reach = 0;
    int64_t divisor = head.step;
    for (size_t i = first + 1; i < e->count; i++) {
        later_reach += e->terms[i].step * e->terms[i].most;
        divisor = gcd(divisor, e->terms[i].step);
    }
    if (target < 0 || target % divisor != 0)
        return false;

    int64_t least = divide_up(max_i64(target - later_reach, 0), head.step);
    for (int64_t k = min_i64(head.most, target / head.step); k >= least; k--)
        if (--*budget < 0 || may_solve_from(e, first + 1, target - k * head.step, budget))
            return true;
    return false;
}

static bool may_solve(const equation *e)
{
    int budget = SEARCH_BUDGET;
    return may_solve_from(e, 0, e->target, &budget);
}

bool layouts_may_overlap(const layout *a, const layout *b)
{
    if (shape_count(&a->shape) == 0 || shape_count(&b->shape) == 0)
        return false;

    equation e = {.target = b->offset - a->offset};
    for (size_t axis = 0; axis < a->shape.rank; axis++)
        add_term(&e, a->strides[axis], 0, a->shape.sizes[axis] - 1);
    for (size_t axis = 0; axis < b->shape.rank; axis++)
        add_term(&e, b->strides[axis], 1 - b->shape.sizes[axis], 0);
    return may_solve(&e);
}

bool layout_may_overlap_itself(const layout *l)
{
    if (layout_is_row_major(l))
        return false;

    /* Two indices that meet differ first along some axis; their difference has offset zero. */
    for (size_t first = 0; first < l->shape.rank; first++) {
        if (l->shape.sizes[first] == 1)
            continue;
        equation e = {.target = 0};
        add_term(&e, l->strides[first], 1, l->shape.sizes[first] - 1);
        for (size_t axis = first + 1; axis < l->shape.rank; axis++)
            add_term(&e, l->strides[axis], 1 - l->shape.sizes[axis], l->shape.sizes[axis] - 1);
        if (may_solve(&e))
            return true;
    }
    return false;
}
