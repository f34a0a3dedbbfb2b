/* What the reference ops are written with: elements of views, walks over views, and exact sums. */
#ifndef REFERENCE_ELEMENTS_H
#define REFERENCE_ELEMENTS_H

#include "core/loop_nest.h"
#include "core/scalar.h"
#include "reference/backend.h"

/* The type of all formulas. It is wider than double, so that it can check f64 results. */
typedef long double wide;

/* `at` counts elements from the start of the view's buffer, so it includes the view's offset. */
static inline void *element_address(const clarion_view *view, int64_t at)
{
    return view->buffer->data + at * dtype_size(view->dtype);
}

static inline clarion_scalar element_load(const clarion_view *view, int64_t at)
{
    return scalar_load(view->dtype, element_address(view, at));
}

static inline wide element_load_real(const clarion_view *view, int64_t at)
{
    return scalar_real(element_load(view, at));
}

/* Converts as a cast does. */
static inline void element_store(const clarion_view *view, int64_t at, clarion_scalar value)
{
    scalar_store(value, view->dtype, element_address(view, at));
}

static inline void element_store_real(const clarion_view *view, int64_t at, wide value)
{
    element_store(view, at, clarion_scalar_float((double)value));
}

/*
 * A visit, in row-major order, to some axes of several views at once. Walks nest:
 *
 *     walk_plan(&rows, views, 2, ~axes);
 *     walk_plan(&row, views, 2, axes);
 *     WALK (&rows, NULL)
 *         WALK (&row, &rows)
 *             element_store(views[1], row.at[1], element_load(views[0], row.at[0]));
 */
typedef struct walk {
    int64_t at[MAX_LOOP_OPERANDS]; /* The present element of each view. */
    int64_t position;              /* How many steps came before this one. */
    int64_t count;                 /* How many there are in all. */
    int64_t offsets[MAX_LOOP_OPERANDS];
    int64_t counters[MAX_RANK];
    loop_nest nest;
} walk;

/* The views have one rank. Along `axes`, a bit mask, the sizes of views[0] count. */
void walk_plan(walk *w, const clarion_view *const *views, size_t view_count, uint64_t axes);

/* Start at the current element of `outer`, a walk over the same views; if NULL, at index zero. */
void walk_start(walk *w, const walk *outer);
void walk_step(walk *w);

#define WALK(w, outer) for (walk_start((w), (outer)); (w)->position < (w)->count; walk_step(w))

/* a + b, for the caller to round to their dtype. Integers wrap. */
clarion_scalar scalar_sum(clarion_scalar a, clarion_scalar b);

/* A compensated (Kahan-style) sum. Start it at zero. */
typedef struct exact_sum {
    wide rounded;
    wide lost;
} exact_sum;

void exact_sum_add(exact_sum *sum, wide term);
wide exact_sum_total(const exact_sum *sum);

#endif
