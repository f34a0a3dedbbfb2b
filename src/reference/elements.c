#include "reference/elements.h"

#include <math.h>

void walk_plan(walk *w, const clarion_view *const *views, size_t view_count, uint64_t axes)
{
    loop_nest_make(&w->nest, views, view_count, axes, ROW_MAJOR_ORDER);
    w->count = loop_nest_count(&w->nest, 0);
    for (size_t i = 0; i < view_count; i++)
        w->offsets[i] = views[i]->offset;
}

void walk_start(walk *w, const walk *outer)
{
    w->position = 0;
    for (size_t i = 0; i < w->nest.operand_count; i++)
        w->at[i] = outer ? outer->at[i] : w->offsets[i];
    for (size_t level = 0; level < w->nest.depth; level++)
        w->counters[level] = 0;
}

void walk_step(walk *w)
{
    w->position++;
    for (size_t level = 0; level < w->nest.depth; level++) {
        const loop *current = &w->nest.loops[level];
        bool wraps = ++w->counters[level] == current->size;
        int64_t steps = wraps ? 1 - current->size : 1;
        for (size_t i = 0; i < w->nest.operand_count; i++)
            w->at[i] += steps * current->strides[i];
        if (!wraps)
            return;
        w->counters[level] = 0;
    }
}

clarion_scalar scalar_sum(clarion_scalar a, clarion_scalar b)
{
    if (a.kind <= CLARION_SCALAR_INT)
        return clarion_scalar_int((int64_t)((uint64_t)a.integer + (uint64_t)b.integer));
    return clarion_scalar_complex(a.real + b.real, a.imag + b.imag);
}

/* Knuth's two-sum finds the error of an addition exactly. */
void exact_sum_add(exact_sum *sum, wide term)
{
    wide next = sum->rounded + term;
    wide taken = next - sum->rounded;
    sum->lost += (sum->rounded - (next - taken)) + (term - taken);
    sum->rounded = next;
}

wide exact_sum_total(const exact_sum *sum)
{
    return isfinite(sum->rounded) ? sum->rounded + sum->lost : sum->rounded;
}
