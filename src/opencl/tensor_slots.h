/* The slots for indexing, running sums and random numbers. */
#ifndef OPENCL_TENSOR_SLOTS_H
#define OPENCL_TENSOR_SLOTS_H

#include "opencl/context.h"

clarion_status opencl_gather(clarion_queue *queue, const clarion_gather_args *args,
                             clarion_message *error);
clarion_status opencl_scatter_add(clarion_queue *queue, const clarion_scatter_add_args *args,
                                  clarion_message *error);
clarion_status opencl_scan(clarion_queue *queue, const clarion_scan_args *args,
                           clarion_message *error);
clarion_status opencl_arange(clarion_queue *queue, const clarion_arange_args *args,
                             clarion_message *error);
clarion_status opencl_random(clarion_queue *queue, const clarion_random_args *args,
                             clarion_message *error);
clarion_status opencl_dropout(clarion_queue *queue, const clarion_dropout_args *args,
                              clarion_message *error);

#define OPENCL_TENSOR_SLOTS                                                                        \
    .gather = opencl_gather, .scatter_add = opencl_scatter_add, .scan = opencl_scan,               \
    .arange = opencl_arange, .random = opencl_random, .dropout = opencl_dropout,
#define OPENCL_TENSOR_SUPPORTS(op)                                                                 \
    ((op) == CLARION_OP_CUMSUM || (op) == CLARION_OP_ARANGE ||                                     \
     ((op) >= CLARION_OP_BERNOULLI_MASK && (op) <= CLARION_OP_DROPOUT))

#endif
