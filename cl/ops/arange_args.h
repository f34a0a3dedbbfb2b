/* The arguments of arange.cl, for the host and the kernels. */
#ifndef CL_OPS_ARANGE_ARGS_H
#define CL_OPS_ARANGE_ARGS_H

typedef struct {
    cl_long offset, stride; /* Of the output. */
    cl_ulong start, step;   /* Unsigned, so that they wrap. */
} arange_args;

#endif
