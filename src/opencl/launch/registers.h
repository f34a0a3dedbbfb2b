/* The gpu schedule: sharing a line of vectors among a row group that holds it in registers. */
#ifndef OPENCL_LAUNCH_REGISTERS_H
#define OPENCL_LAUNCH_REGISTERS_H

#include "opencl/launch/schedule.h"

typedef struct register_request {
    int64_t group_size;
    int64_t vector_bytes; /* In the compute type. */
    int64_t operands;     /* Those that are held. */
    /* A line is `rows` runs of `vectors` vectors. Each thread stays within one. */
    int64_t rows, vectors;
    /* Lines whose vectors lie side by side in memory, or 0 if a line's own vectors do. */
    int64_t neighbours;
} register_request;

typedef struct register_plan {
    row_group_shape row_group;
    int64_t row_threads;    /* A power of two. */
    int64_t thread_vectors; /* Vectors of each operand that a thread has room for. */
} register_plan;

/*
 * Returns whether a whole line fits. If not, and it has one row, `h` is a good holding for a chunk
 * of it.
 */
bool register_plan_choose(register_plan *h, const register_request *request);

#endif
