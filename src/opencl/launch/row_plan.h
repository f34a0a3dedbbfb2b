/*
 * Which axis a kernel's vectors run along. It is the one with the smallest stride, unless that axis
 * is so short that it would leave most lanes empty, and the next has at least `long_enough`
 * elements.
 *
 * An op that works along one axis, such as a softmax or a scan, sees its tensors as independent
 * *lines* of vectors, in one of two forms:
 *
 *   inner axis   The op's axis is loop 0, and vectors run along it. A line is one row.
 *   outer axis   The op's axis is loop 1. A line has a row in each lane.
 */
#ifndef OPENCL_LAUNCH_ROW_PLAN_H
#define OPENCL_LAUNCH_ROW_PLAN_H

#include "opencl/launch/geometry.h"

static inline bool row_wastes_lanes(int64_t size, int width)
{
    return 4 * size <= width;
}

/* For loops that are in memory order: make loop 0 the one that vectors run along. */
void row_choose_vector_loop(geometry *g, int width, int64_t long_enough);

typedef struct row_axis {
    int64_t size, stride;
} row_axis;

/* Whether vectors run along the op's `axis`, and not along `other`, the innermost of the rest. */
bool row_axis_is_inner(row_axis axis, row_axis other, int width, int64_t long_enough);

/* Make the loops over the views: the op's axis, then the rest in the memory order of views[0]. */
void row_loops_make(geometry *g, size_t view_count, size_t axis);

/* One of those loops, with the stride of views[0]. A loop past the last has size 1. */
static inline row_axis row_axis_of_loop(const geometry *g, size_t k)
{
    if (k >= g->nest.depth)
        return (row_axis){1, 0};
    return (row_axis){g->nest.loops[k].size, g->nest.loops[k].strides[0]};
}

typedef struct row_plan {
    bool is_inner;
    int64_t lines;
    int64_t line_vectors;
} row_plan;

/* Put the loops of row_loops_make() into one of the two forms. geometry_choose() comes next. */
row_plan row_plan_make(geometry *g, int width, bool is_inner);

#endif
