/* A batch of matrix products, as the kernels of cl/ops/gemm/gemm.cl and CLBlast take it. */
#ifndef OPENCL_OPS_GEMM_GEMM_H
#define OPENCL_OPS_GEMM_GEMM_H

#include "opencl/ops/gemm/operands.h"

typedef struct gemm_operand {
    clarion_buffer *buffer; /* NULL for an absent bias. */
    clarion_dtype dtype;
    int64_t offset, row_stride, column_stride;
    int64_t max_offset; /* The greatest place in the whole batch. */
} gemm_operand;

/* An image that stands for a factor. cl/ops/gemm/gemm.cl says how. */
typedef struct im2col_source {
    int operand;
    const clarion_view *image;
    const clarion_window *window;
    int64_t channels; /* Of one group. */
    int64_t output_width;
} im2col_source;

typedef struct batch_loop {
    int64_t size;
    int64_t strides[OPERAND_COUNT];
} batch_loop;

typedef struct gemm_problem {
    int64_t m, n, k;
    gemm_operand operands[OPERAND_COUNT];
    size_t loop_count;
    batch_loop loops[MAX_RANK];  /* The innermost first. */
    int64_t panel;               /* Of b, or 0. */
    const im2col_source *im2col; /* Or NULL. */
    const clarion_activation *activation;
} gemm_problem;

/* `view` may be NULL. */
gemm_operand gemm_operand_of(const clarion_view *view, int64_t row_stride, int64_t column_stride);

/* The product of a call whose rank is at most MAX_RANK. */
gemm_problem gemm_from_matmul(const clarion_matmul_args *args);

/* Fold what loops it can into the rows, and turn it so that vectors fit. The result is the same. */
void gemm_simplify(gemm_problem *p);

/* (a b)' = b' a', for a product without panels or patches. */
void gemm_transpose(gemm_problem *p);

static inline bool gemm_is_gemv(const gemm_problem *p)
{
    return p->m == 1 && !p->im2col;
}

/* Whether its sums are too long to add term by term: see cl/ops/gemm/kahan.cl. */
bool gemm_needs_kahan(const gemm_problem *p);

int64_t gemm_batch_count(const gemm_problem *p);

/* Of the whole batch, as watchdog.h counts it. */
double gemm_cost(const gemm_problem *p);

/* The product at this index of the loops from `kept` on. It has only the loops before those. */
gemm_problem gemm_batch_slice(const gemm_problem *p, size_t kept, int64_t index);

/* Whether the kernels can read a weight with these panels, and make sums of this depth. */
bool gemm_is_supported(const clarion_queue *queue, clarion_dtype dtype, int64_t panel, int64_t n,
                       int64_t k);

/* Queue a possible product that is not complex, with our own kernels. */
clarion_status gemm_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);

/* Queue a complex one as a real one of twice the columns and depth. */
clarion_status gemm_run_complex(clarion_queue *queue, const clarion_matmul_args *args,
                                clarion_message *error);

#endif
