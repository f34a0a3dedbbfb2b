/* The arguments of scan.cl, for the host and the kernels. */
#ifndef CL_OPS_SCAN_ARGS_H
#define CL_OPS_SCAN_ARGS_H

enum scan_operand { SCAN_X, SCAN_TOTALS, SCAN_OUT, SCAN_OPERANDS };
enum scan_pass { SCAN_ONLY_PASS, SCAN_TOTALS_PASS, SCAN_LAST_PASS };

typedef struct {
    index_t depth; /* Loops in use. */
    index_t pass;
    index_t line_vectors; /* In a line. */
    index_t chunk_vectors;
    index_t chunks;
    index_t chunk_stride; /* In the totals. */

    /* For scan_rows alone. */
    index_t tasks;
    index_t log2_threads;
} scan_args;

#endif
