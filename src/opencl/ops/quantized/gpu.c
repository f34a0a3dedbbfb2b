/* quantized_linear in the gpu schedule. */
#include "opencl/ops/quantized/linear.h"

clarion_status quantized_gpu_run(clarion_queue *queue, const quantized_problem *p,
                                 clarion_message *error)
{
    if (p->is_gated)
        return CLARION_DECLINED;
    return gemm_gpu_run(queue, &p->gemm, error);
}
