/* The slots for matrix products, convolution and pooling. */
#ifndef REFERENCE_LINALG_H
#define REFERENCE_LINALG_H

#include "reference/backend.h"

clarion_status reference_matmul(clarion_queue *queue, const clarion_matmul_args *args,
                                clarion_message *error);
clarion_status reference_conv2d(clarion_queue *queue, const clarion_conv2d_args *args,
                                clarion_message *error);
clarion_status reference_pool2d(clarion_queue *queue, const clarion_pool2d_args *args,
                                clarion_message *error);
int64_t reference_choose_panel(const clarion_queue *queue, const clarion_packing_args *args);

#endif
