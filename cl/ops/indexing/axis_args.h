#ifndef CL_OPS_INDEXING_AXIS_ARGS_H
#define CL_OPS_INDEXING_AXIS_ARGS_H

/* An axis that indices select from, for the host and the kernels. */
typedef struct {
    cl_long size;
    cl_long stride;
    cl_long op; /* The op that a fault is reported for. */
} indexed_axis;

#endif
