/* The gpu schedule: dividing a line among the registers of a row group's threads. */
#ifndef OPENCL_LAUNCH_REGISTERS_H
#define OPENCL_LAUNCH_REGISTERS_H

#include "opencl/launch/schedule.h"

/* Lower a vector's `width` until it fits a kernel that needs `lane_bytes` of registers per lane. */
int register_width(const clarion_queue *queue, int width, int64_t lane_bytes);

typedef struct register_request {
    int64_t group_size;
    int64_t vector_bytes;  /* Of the registers that one vector takes. */
    int64_t operands;      /* Arrays, each as long as the line, that stay in registers. */
    int64_t other_vectors; /* Whole vectors that are live beside them. */
    /* A line has `rows` rows of `vectors` vectors. Each thread stays within one row. */
    int64_t rows, vectors;
    /* For an outer axis, the number of lines that are adjacent in memory. 0 for an inner axis. */
    int64_t neighbours;
} register_request;

typedef struct register_plan {
    row_group_shape row_group;
    int64_t row_threads;    /* A power of two. */
    int64_t thread_vectors; /* Vectors of each operand that a thread has room for. */
} register_plan;

/* Returns whether a whole line fits. If not, and it has one row, `plan` suits a chunk of it. */
bool register_plan_choose(register_plan *plan, const clarion_queue *queue,
                          const register_request *request);

#endif
