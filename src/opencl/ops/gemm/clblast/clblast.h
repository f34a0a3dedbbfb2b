/* GEMM by CLBlast, where it is wanted, able, and has proved right on the device. */
#ifndef OPENCL_OPS_GEMM_CLBLAST_CLBLAST_H
#define OPENCL_OPS_GEMM_CLBLAST_CLBLAST_H

#include "opencl/ops/gemm/gemm.h"
#include "opencl/ops/gemm/option.h"

/* Whether it queued the simplified GEMM. If not, it may have written to the output. */
bool clblast_multiply(clarion_queue *queue, const gemm_problem *p);

#endif
