/* The arguments of rope.cl, for the host and the kernel. */
#ifndef CL_OPS_ROPE_ARGS_H
#define CL_OPS_ROPE_ARGS_H

enum rope_operand { ROPE_X, ROPE_COS, ROPE_SIN, ROPE_POSITIONS, ROPE_Y, ROPE_OPERANDS };

/* The tables' axis that positions select from. */
typedef struct {
    cl_long size;
    cl_long cos_stride, sin_stride;
    cl_long op; /* The op that a fault is reported for. */
} rope_rows;

typedef struct {
    index_t depth; /* Loops in use. */
    index_t runs;  /* Tasks in each head. */
} rope_args;

#endif
