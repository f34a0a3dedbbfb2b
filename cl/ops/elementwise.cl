/*
 * An expression over every element. The host has written evaluate(), which computes and stores
 * one vector. The vectors are numbered row by row.
 */
#include "lib/task_range.h"
#include "ops/elementwise_args.h"

#if SCHEDULE_CPU

__kernel void elementwise(EXPRESSION_PARAMETERS geometry g,
                          elementwise_args args LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t per_row = vectors_per_row(&g), full = g.sizes[0] / WIDTH;
    index_t first = get_global_id(0) * args.range.block;
    index_t left = least(args.range.block, args.range.end - first);

    /* With ANY_STRIDES, the first loop is for contiguous operands, and the second takes the rest.
     */
    geometry usual = g;
#if ANY_STRIDES
    UNROLL
    for (int i = 0; i < OPERANDS; i++) {
        STRIDE(&usual, 0, i) = 1;
        full = STRIDE(&g, 0, i) == 1 ? full : 0;
    }
#endif

    for (index_t row = first / per_row, vector = first % per_row; left > 0; row++, vector = 0) {
        cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
        index_t end = least(vector + left, per_row);
        left -= end - vector;
        NO_UNROLL
        for (index_t stop = least(end, full); vector < stop; vector++)
            evaluate(EXPRESSION_ARGUMENTS & usual, at, vector, WIDTH);
#if ANY_STRIDES
        NO_UNROLL
        for (; vector < end; vector++)
            evaluate(EXPRESSION_ARGUMENTS & g, at, vector, lanes_of(&g, vector));
#else
        if (vector < end)
            evaluate(EXPRESSION_ARGUMENTS & g, at, vector, g.sizes[0] & (WIDTH - 1));
#endif
    }
    KERNEL_EXIT
}

#else

/* A work-item's ITEM_VECTORS vectors are a group apart, so that each access is coalesced. */
__kernel void elementwise(EXPRESSION_PARAMETERS geometry g,
                          elementwise_args args LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t thread = get_local_id(0);
    index_t number = ((index_t)get_global_id(0) - thread) * ITEM_VECTORS + thread;
    UNROLL
    for (int i = 0; i < ITEM_VECTORS; i++, number += get_local_size(0)) {
        if (number < args.range.end) {
            index_t row = args.depth > 1 ? number / vectors_per_row(&g) : 0;
            index_t vector = number - row * vectors_per_row(&g);
            cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
            evaluate(EXPRESSION_ARGUMENTS & g, at, vector, lanes_of(&g, vector));
        }
    }
    KERNEL_EXIT
}

#endif
