/* Who multiplies matrices: the option `gemm`. */
#ifndef OPENCL_OPS_GEMM_OPTION_H
#define OPENCL_OPS_GEMM_OPTION_H

#include "core/dtype.h"

typedef enum gemm_choice {
    GEMM_OWN,
    GEMM_CLBLAST_IF_LARGE,
    GEMM_CLBLAST /* Wherever it can. */
} gemm_choice;

/* The three ways in which CLBlast is asked to multiply. Each has kernels of its own. */
typedef enum blas_routine {
    BLAS_DIRECT,   /* Gemm on small matrices, where they lie. */
    BLAS_INDIRECT, /* Gemm on large ones, by way of padded copies. */
    BLAS_BATCHED,  /* GemmStridedBatched, on matrices that are small enough for BLAS_DIRECT. */
    BLAS_ROUTINE_COUNT
} blas_routine;

typedef struct routine_record {
    clarion_dtype_set checked, retired;
    /* After failed allocations in a row: the calls to skip now, and after the next one. */
    uint32_t skips_left, next_skips;
} routine_record;

/* What a context has learnt of CLBlast on its device. clblast.c guards it. */
typedef struct clblast_record {
    bool was_used;
    routine_record routines[BLAS_ROUTINE_COUNT];
} clblast_record;

typedef struct queue_gemm {
    gemm_choice choice;
    clblast_record *clblast; /* The context's. */
} queue_gemm;

/* While the queue is being made, and once it has a schedule. */
clarion_status gemm_choose(clarion_queue *queue, const char *const *options,
                           clarion_message *error);

/* Make CLBlast let go of a context that is about to end. */
void clblast_forget(const clblast_record *record);

#endif
