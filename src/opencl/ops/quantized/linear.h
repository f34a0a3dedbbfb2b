/* What the kernels of quantized_linear share: the host's side of cl/ops/quantized/linear.cl. */
#ifndef OPENCL_OPS_QUANTIZED_LINEAR_H
#define OPENCL_OPS_QUANTIZED_LINEAR_H

#include "opencl/ops/gemm/kernel.h"

/* Launch its kernels by gemm_enqueue(). */
typedef struct quantized_problem {
    /* It has no batch, and its B is `quantized`. Its N is the output's. */
    gemm_problem gemm;
    bool is_gated; /* Then the weight has 2 N channels, and N is a multiple of PANEL. */
    bool allows_int8;
} quantized_problem;

/* Start a source with all that linear.cl needs. */
void quantized_write(source *s, const gemm_variant *v, bool is_gated);

/* Each may decline, with nothing queued. */
clarion_status quantized_cpu_run(clarion_queue *queue, const quantized_problem *p,
                                 clarion_message *error);
clarion_status quantized_gpu_run(clarion_queue *queue, const quantized_problem *p,
                                 clarion_message *error);

#endif
