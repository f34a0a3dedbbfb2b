#include "opencl/launch/row_plan.h"

static bool prefers_next_axis(int64_t size, int64_t next_size, int width, int64_t long_enough)
{
    return row_wastes_lanes(size, width) && next_size >= long_enough;
}

void row_choose_vector_loop(geometry *g, int width, int64_t long_enough)
{
    const loop *loops = g->nest.loops;
    if (g->nest.depth > 1 && prefers_next_axis(loops[0].size, loops[1].size, width, long_enough))
        geometry_move_loop(g, 1, 0);
}

bool row_axis_is_inner(row_axis axis, row_axis other, int width, int64_t long_enough)
{
    if (other.size == 1)
        return true;
    if (abs_i64(axis.stride) <= abs_i64(other.stride))
        return !prefers_next_axis(axis.size, other.size, width, long_enough);
    return prefers_next_axis(other.size, axis.size, width, long_enough);
}

void row_loops_make(geometry *g, size_t view_count, size_t axis)
{
    loop_nest *nest = &g->nest;
    loop_nest own;
    loop_nest_make(&own, g->views, view_count, (uint64_t)1 << axis, 0);
    loop_nest_make(nest, g->views, view_count, ~((uint64_t)1 << axis), 0);
    if (nest->loops[0].size == 1)
        nest->depth = 0;
    nest->loops[nest->depth++] = own.loops[0];
    geometry_move_loop(g, nest->depth - 1, 0);
}

row_plan row_plan_make(geometry *g, int width, bool is_inner)
{
    const loop_nest *nest = &g->nest;
    if (!is_inner)
        geometry_move_loop(g, 1, 0);
    int64_t per_row = divide_up(nest->loops[0].size, width);
    return (row_plan){
        .is_inner = is_inner,
        .lines = is_inner ? loop_nest_count(nest, 1) : per_row * loop_nest_count(nest, 2),
        .line_vectors = is_inner ? per_row : nest->loops[1].size,
    };
}
