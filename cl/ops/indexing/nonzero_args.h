/* The arguments of nonzero, for the host and the kernel. */
#ifndef CL_OPS_INDEXING_NONZERO_ARGS_H
#define CL_OPS_INDEXING_NONZERO_ARGS_H

enum { MOST_COORDINATES = 12 };

/* The first pass counts each run's elements. The second has the running sums of those counts. */
enum nonzero_pass { NONZERO_COUNT, NONZERO_LIST };

typedef struct {
    index_t depth;    /* Loops in use. */
    index_t runs;     /* In each row. */
    index_t all_runs; /* In all rows. The second pass has further tasks, which pad the result. */
    index_t pass;
    index_t rank;
    index_t sizes[MOST_COORDINATES]; /* Of x, from its last axis back. */
} nonzero_args;

typedef struct {
    cl_long capacity;
    cl_long last_column; /* The offset of the first row's last coordinate. */
    cl_long row_stride, column_stride;
    cl_long count_offset;
} nonzero_result;

#endif
