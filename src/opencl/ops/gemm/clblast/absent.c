/* For a build --without-clblast. */
#include "opencl/ops/gemm/clblast/clblast.h"

bool clblast_multiply(clarion_queue *queue, const gemm_problem *p)
{
    (void)queue, (void)p;
    return false;
}

void clblast_forget(const clblast_record *record)
{
    (void)record;
}
