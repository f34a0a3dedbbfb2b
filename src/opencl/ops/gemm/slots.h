/* The slots for matrix products, convolution and pooling. */
#ifndef OPENCL_OPS_GEMM_SLOTS_H
#define OPENCL_OPS_GEMM_SLOTS_H

#include "opencl/runtime/queue.h"

clarion_status opencl_matmul(clarion_queue *queue, const clarion_matmul_args *args,
                             clarion_message *error);
clarion_status opencl_conv2d(clarion_queue *queue, const clarion_conv2d_args *args,
                             clarion_message *error);
clarion_status opencl_pool2d(clarion_queue *queue, const clarion_pool2d_args *args,
                             clarion_message *error);
int64_t opencl_choose_panel(const clarion_queue *queue, const clarion_packing_args *args);

#endif
