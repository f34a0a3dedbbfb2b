/* The slots for indexing, running sums and random numbers. */
#ifndef REFERENCE_TENSOR_SLOTS_H
#define REFERENCE_TENSOR_SLOTS_H

#include "reference/backend.h"

clarion_status reference_gather(clarion_queue *queue, const clarion_gather_args *args,
                                clarion_message *error);
clarion_status reference_scatter_add(clarion_queue *queue, const clarion_scatter_add_args *args,
                                     clarion_message *error);
clarion_status reference_scan(clarion_queue *queue, const clarion_scan_args *args,
                              clarion_message *error);
clarion_status reference_arange(clarion_queue *queue, const clarion_arange_args *args,
                                clarion_message *error);
clarion_status reference_random(clarion_queue *queue, const clarion_random_args *args,
                                clarion_message *error);
clarion_status reference_dropout(clarion_queue *queue, const clarion_dropout_args *args,
                                 clarion_message *error);

#define REFERENCE_TENSOR_SLOTS                                                                     \
    .gather = reference_gather, .scatter_add = reference_scatter_add, .scan = reference_scan,      \
    .arange = reference_arange, .random = reference_random, .dropout = reference_dropout,
#define REFERENCE_TENSOR_SUPPORTS(op)                                                              \
    ((op) == CLARION_OP_CUMSUM || (op) == CLARION_OP_ARANGE ||                                     \
     ((op) >= CLARION_OP_BERNOULLI_MASK && (op) <= CLARION_OP_DROPOUT))

#endif
