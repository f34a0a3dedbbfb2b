/* The fewest loops that visit several views of one shape together. */
#ifndef CORE_LOOP_NEST_H
#define CORE_LOOP_NEST_H

#include "core/elementwise.h"
#include "core/layout.h"

enum { MAX_LOOP_OPERANDS = MAX_EXPRESSION_INPUTS + MAX_EXPRESSION_OUTPUTS + 1 };

typedef struct loop {
    int64_t size;
    int64_t strides[MAX_LOOP_OPERANDS];
} loop;

/* loops[0] is the innermost. There is always one, if only of size 1. */
typedef struct loop_nest {
    size_t operand_count;
    size_t depth;
    loop loops[MAX_RANK];
} loop_nest;

enum { ROW_MAJOR_ORDER = -1 };
#define ALL_AXES UINT64_MAX

/*
 * Make loops over the `axes` (a bit mask) of views that have the sizes of views[0] there. Axes of
 * size 1 are dropped, and axes that are contiguous in every view merge.
 *
 * The loops follow the memory order of views[leader], with the axes that it broadcasts outermost.
 * With ROW_MAJOR_ORDER they keep the axes' own order.
 */
void loop_nest_make(loop_nest *nest, const clarion_view *const *views, size_t view_count,
                    uint64_t axes, int leader);

/* The product of the sizes of loops[first] and those outside it. */
int64_t loop_nest_count(const loop_nest *nest, size_t first);

#endif
