/*
 * CLBlast's GEMM routines, for any of their four dtypes. Only one thread may be in these at a time.
 *
 * Its GEMV is never used, since that keeps a NaN that was in the output.
 */
#ifndef OPENCL_OPS_GEMM_CLBLAST_CALL_H
#define OPENCL_OPS_GEMM_CLBLAST_CALL_H

#include "opencl/ops/gemm/gemm.h"
#include "opencl/ops/gemm/option.h"
#include "opencl/runtime/context.h"

/* In every tuning, a tile's sides are powers of two that are at most this. */
enum { BLAS_LARGEST_TILE = 128 };

/* Row-major, or if it is transposed, column-major. */
typedef struct blas_matrix {
    cl_mem memory;
    size_t offset, leading;
    bool is_transposed;
} blas_matrix;

/* A batch of more than one starts at offset 0, and its matrices follow one another without gaps. */
typedef struct blas_call {
    clarion_dtype dtype;
    size_t m, n, k, batch;
    blas_matrix a, b, c;
} blas_call;

/* Whether CLBlast's tuning for the device sends matrices of this size the indirect way. */
clarion_status blas_is_indirect(clarion_queue *queue, const blas_call *call, bool *is_indirect,
                                clarion_message *error);

/* Queue c = a b. CLARION_ERR_MEMORY means that an allocation may have failed. */
clarion_status blas_run(clarion_queue *queue, const blas_call *call, clarion_message *error);

/* Fail unless a GEMM with known results comes out right by this routine. */
clarion_status blas_check(clarion_queue *queue, blas_routine routine, clarion_dtype dtype,
                          clarion_message *error);

#endif
