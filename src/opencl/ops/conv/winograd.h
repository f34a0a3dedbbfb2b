/* Convolution by Winograd's method, in the cpu schedule: cl/ops/conv/winograd/. */
#ifndef OPENCL_OPS_CONV_WINOGRAD_H
#define OPENCL_OPS_CONV_WINOGRAD_H

#include "opencl/ops/gemm/operands.h"

/* It declines, with nothing queued, what it cannot do or a GEMM would do about as fast. */
clarion_status winograd_run(clarion_queue *queue, const clarion_conv2d_args *args,
                            clarion_message *error);

#endif
