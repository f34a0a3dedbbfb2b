/* A batch of GEMMs, out[M, N] = A[M, K] B[K, N], as our kernels and CLBlast take it. */
#ifndef OPENCL_OPS_GEMM_GEMM_H
#define OPENCL_OPS_GEMM_GEMM_H

#include "opencl/ops/gemm/operands.h"
#include "opencl/ops/quantized/weight.h"

#include "cl/ops/gemm/args.h"

typedef struct gemm_operand {
    clarion_buffer *buffer; /* NULL for an absent bias or residual. */
    clarion_dtype dtype;
    int64_t offset, row_stride, column_stride;
    int64_t max_offset; /* Of any element in the whole batch. */
} gemm_operand;

/* An image that is A or B by implicit im2col: see cl/ops/gemm/load/im2col.cl. */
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

/* A packed B with `panel` >= N has one panel, and is an ordinary row-major matrix. */
typedef struct gemm_problem {
    int64_t m, n, k;
    gemm_operand operands[OPERAND_COUNT];
    size_t loop_count;
    batch_loop loops[MAX_RANK];     /* The innermost first. */
    int64_t panel;                  /* Columns in each panel of a packed B, or 0. */
    const im2col_source *im2col;    /* Or NULL. */
    const packed_weight *quantized; /* B, for gemm_gpu_run() and ../quantized; or NULL. */
    const clarion_activation *activation;
    k_split split; /* Zeros, unless split_k_run() has set it. */
} gemm_problem;

/* `view` may be NULL. */
gemm_operand gemm_operand_of(const clarion_view *view, int64_t row_stride, int64_t column_stride);

/* The call's rank must be at most MAX_RANK. */
gemm_problem gemm_from_matmul(const clarion_matmul_args *args);

/*
 * Merge batch loops into M where possible. Then transpose, if that makes N contiguous in the output
 * or turns N = 1 into a GEMV.
 */
void gemm_simplify(gemm_problem *p);

/* (A B)' = B' A'. Not for a packed B or an im2col. */
void gemm_transpose(gemm_problem *p);

static inline bool gemm_is_gemv(const gemm_problem *p)
{
    return p->m == 1 && !p->im2col;
}

static inline int64_t gemm_chunk_count(const gemm_problem *p)
{
    return max_i64(p->split.count, 1);
}

/* Whether a chunk of K is too long to add term by term: see cl/ops/gemm/kahan.cl. */
bool gemm_needs_kahan(const gemm_problem *p);

int64_t gemm_batch_count(const gemm_problem *p);

/* Of the whole batch, as watchdog.h counts it. */
double gemm_cost(const gemm_problem *p);

/* Keep the first `kept` batch loops, and fix the others at their combined `index`. */
gemm_problem gemm_batch_slice(const gemm_problem *p, size_t kept, int64_t index);

/* Whether our kernels can read a B with these panels, and sum over this K. */
bool gemm_is_supported(const clarion_queue *queue, clarion_dtype dtype, int64_t panel, int64_t n,
                       int64_t k);

/* Queue a supported GEMM that is not complex, with our own kernels. */
clarion_status gemm_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error);

/* Queue a complex GEMM as a real one with twice the N and K. */
clarion_status gemm_run_complex(clarion_queue *queue, const clarion_matmul_args *args,
                                clarion_message *error);

#endif
