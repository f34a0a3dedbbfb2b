/* A batch of matrix products, as the kernels of cl/ops/gemm/gemm.cl and CLBlast take it. */
#ifndef OPENCL_OPS_GEMM_GEMM_H
#define OPENCL_OPS_GEMM_GEMM_H

#include "opencl/ops/gemm/operands.h"

typedef struct matrix {
    clarion_buffer *buffer; /* NULL for an absent bias. */
    clarion_dtype dtype;
    int64_t offset, row_stride, column_stride;
    int64_t last; /* The greatest place in the whole batch. */
} matrix;

/* An image that stands for a factor. cl/ops/gemm/gemm.cl says how. */
typedef struct patches {
    int operand;
    const clarion_view *image;
    const clarion_window *window;
    int64_t channels; /* Of one group. */
    int64_t output_width;
} patches;

typedef struct batch_loop {
    int64_t size;
    int64_t strides[OPERAND_COUNT];
} batch_loop;

typedef struct product {
    int64_t rows, columns, depth;
    matrix operands[OPERAND_COUNT];
    size_t loop_count;
    batch_loop loops[MAX_RANK]; /* The innermost first. */
    int64_t panel;              /* Of b, or 0. */
    const patches *patches;     /* Or NULL. */
    const clarion_activation *activation;
} product;

/* `view` may be NULL. */
matrix matrix_of(const clarion_view *view, int64_t row_stride, int64_t column_stride);

/* The product of a call whose rank is at most MAX_RANK. */
product product_of(const clarion_matmul_args *args);

/* Fold what loops it can into the rows, and turn it so that vectors fit. The result is the same. */
void product_simplify(product *p);

/* (a b)' = b' a', for a product without panels or patches. */
void product_transpose(product *p);

static inline bool product_is_gemv(const product *p)
{
    return p->rows == 1 && !p->patches;
}

/* Whether its sums are too long to add term by term: see cl/ops/gemm/blocked_sum.cl. */
bool product_is_long(const product *p);

int64_t product_batch_count(const product *p);

/* Of the whole batch, as watchdog.h counts it. */
double product_cost(const product *p);

/* The product at this index of the loops from `kept` on. It has only the loops before those. */
product product_part(const product *p, size_t kept, int64_t index);

/* Whether the kernels can read a weight with these panels, and make sums of this depth. */
bool product_is_possible(const clarion_queue *queue, clarion_dtype dtype, int64_t panel,
                         int64_t columns, int64_t depth);

/* Queue a possible product that is not complex, with our own kernels. */
clarion_status product_run(clarion_queue *queue, const product *p, clarion_message *error);

/* Queue a complex one as a real one of twice the columns and depth. */
clarion_status product_run_complex(clarion_queue *queue, const clarion_matmul_args *args,
                                   clarion_message *error);

#endif
