/* The arguments of gather and scatter, for the host and the kernels. */
#ifndef CL_OPS_INDEXING_ARGS_H
#define CL_OPS_INDEXING_ARGS_H

/* INDEXED is gather's source and scatter's target. PLAIN, the other, has the index's shape. */
enum indexing_operand { INDEX, INDEXED, PLAIN, INDEXING_OPERANDS };

/* The axis of INDEXED that the indices select from. */
typedef struct {
    cl_long size;
    cl_long stride;
    cl_long op; /* The op that a fault is reported for. */
} indexed_axis;

typedef struct {
    index_t depth; /* Loops in use. */
    index_t runs;  /* Tasks in each row. */
} gather_args;

typedef struct {
    index_t depth;
    index_t runs;
    index_t parts;       /* The target's axis is divided into this many. */
    index_t index_count; /* Indices along the axis that this launch applies. */
} scatter_args;

/* The same axis in the updates and the index. The offsets are those of this launch's first. */
typedef struct {
    cl_long update_offset, update_stride;
    cl_long index_offset, index_stride;
    cl_long part_size;
} scatter_axis;

#endif
