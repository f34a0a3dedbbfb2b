/* The arguments of gather, for the host and the kernel. */
#ifndef CL_OPS_INDEXING_GATHER_ARGS_H
#define CL_OPS_INDEXING_GATHER_ARGS_H

/* INDEXED is the source. PLAIN, the target, has the index's shape. */
enum gather_operand { INDEX, INDEXED, PLAIN, GATHER_OPERANDS };

typedef struct {
    index_t depth; /* Loops in use. */
    index_t runs;  /* Tasks in each row. */
} gather_args;

#endif
