/* The arguments of fill.cl, for the host and the kernels. */
#ifndef CL_OPS_RANDOM_ARGS_H
#define CL_OPS_RANDOM_ARGS_H

typedef struct {
    cl_ulong seed;
    cl_ulong offset;    /* Philox's first counter. */
    cl_ulong threshold; /* A mask keeps the elements whose 24-bit draw is at least this. */
} random_stream;

typedef struct {
    lane_t shift;
    lane_t scale; /* Dropout divides by it. */
    lane_t limit; /* The greatest value that `uniform` may give. */
} random_scalars;

#endif
