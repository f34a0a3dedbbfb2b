/*
 * The arguments of a scatter's kernels, for them and the host.
 *
 * An *update* is a slice of the updates that has one index, and goes to one slice of the target.
 * Its *slot* is the offset of that slice in the target. `locate` finds the slots, and `scatter`
 * applies the updates in such a way that no element has two writers.
 */
#ifndef CL_OPS_INDEXING_SCATTER_ARGS_H
#define CL_OPS_INDEXING_SCATTER_ARGS_H

/* `locate` loops over the updates in all three, and `scatter` over a slice of the first two. */
enum scatter_operand { UPDATES, TARGET, POSITIONS, SCATTER_OPERANDS };

enum { MOST_COMPONENTS = 12 };

/* The slot of an update whose index is out of range. */
#define NO_SLOT ((cl_long)1 << 62)

/* The target's axes that an index selects from. Its components are `step` apart. */
typedef struct {
    cl_long count, step;
    cl_long op; /* The op that a fault is reported for. */
    cl_long sizes[MOST_COMPONENTS], strides[MOST_COMPONENTS];
} index_components;

typedef struct {
    index_t depth; /* Loops in use. */
    index_t runs;  /* Tasks in each row. */
} locate_args;

typedef struct {
    cl_long least, most;
} offset_bounds;

typedef struct {
    cl_long count;  /* Of updates. */
    cl_long stride; /* Between them, unless `locate` has listed their offsets. */
    cl_long first;  /* The first update, or place in the sorted list, that the launch looks at. */
    cl_long length; /* cpu: how many it looks at. gpu: the places in a window. */
    /* If the driver failed to run `locate` or the sort, their buffers may hold anything. */
    offset_bounds slots, offsets;
} update_range;

typedef struct {
    index_t depth;
    index_t runs;
    index_t slice_tasks; /* Runs in all rows of a slice. */
    index_t parts;       /* cpu: the slots are shared out among this many tasks, */
    index_t part_shift;  /* in blocks of 2^part_shift elements. */
} scatter_args;

#endif
