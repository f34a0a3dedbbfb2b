/*
 * The arguments of the top-k kernels, for the host and the kernels.
 *
 * An *entry* is an element's sort key and position. No two in a row are equal, so the result does
 * not depend on how the work is divided. Each launch leaves sorted *lists* of entries for each row,
 * fewer than the launch before, and the one that leaves a single list writes the outputs instead.
 *
 *   select  cuts a row's candidates into chunks, and lists the best of each. They are the elements
 *           of x, or in a later launch of the gpu schedule the entries of all its lists.
 *   merge   makes one list of each two.
 *
 * Lists are stored as [row][list][entry], and filled up with NO_ENTRY.
 */
#ifndef CL_OPS_TOP_K_ARGS_H
#define CL_OPS_TOP_K_ARGS_H

enum top_k_operand { TOP_K_X, TOP_K_VALUES, TOP_K_INDICES, TOP_K_OPERANDS };

/* gpu schedule: a work-group's tile has this many entries for each work-item. */
enum { TOP_K_ITEM_ENTRIES = 4 };

typedef struct {
    index_t depth; /* Loops in use. Loop 0 is the axis. */
    index_t largest;
    index_t rows;
    index_t old_lists, old_length; /* For each row; no lists in the first launch. */
    index_t lists, length;
    index_t candidates; /* In a row. */
    index_t chunk; /* The candidates that a task selects from, or the entries that it merges. */
} top_k_args;

#endif
