/* The slots for matmul and linear: CLBlast or our kernels, and how a weight is packed. */
#include "opencl/ops/gemm/clblast/clblast.h"
#include "opencl/ops/gemm/kernel.h"
#include "opencl/ops/slots.h"

clarion_status opencl_matmul(clarion_queue *queue, const clarion_matmul_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || !activation_is_known(args->activation) ||
        args->output->rank > MAX_RANK)
        return CLARION_DECLINED;
    clarion_dtype dtype = args->output->dtype;
    gemm_problem p = gemm_from_matmul(args);
    gemm_simplify(&p);
    if (clblast_multiply(queue, &p))
        return CLARION_OK;

    if (!gemm_is_supported(queue, dtype, p.panel, p.n, p.k))
        return CLARION_DECLINED;
    return dtype_in(dtype, DTYPES_COMPLEX) ? gemm_run_complex(queue, args, error)
                                           : gemm_run(queue, &p, error);
}

int64_t opencl_choose_panel(const clarion_queue *queue, const clarion_packing_args *args)
{
    /* With channels first, the weight is A, which is read row by row. */
    if (args->layout == CLARION_NCHW)
        return 0;
    bool takes_panels = queue->schedule == SCHEDULE_CPU && args->groups == 1 &&
                        !dtype_in(args->dtype, DTYPES_COMPLEX);
    return takes_panels ? gemm_panel_columns(queue, args->dtype) : args->channels;
}
