/* The slots for copies, expressions, reductions and activations. */
#ifndef REFERENCE_SLOTS_H
#define REFERENCE_SLOTS_H

#include "reference/backend.h"

clarion_status reference_copy(clarion_queue *queue, const clarion_copy_args *args,
                              clarion_message *error);
clarion_status reference_evaluate(clarion_queue *queue, const clarion_expression_args *args,
                                  clarion_message *error);
clarion_status reference_reduce(clarion_queue *queue, const clarion_reduce_args *args,
                                clarion_message *error);
clarion_status reference_activation(clarion_queue *queue, const clarion_activation_args *args,
                                    clarion_message *error);
clarion_status reference_softmax(clarion_queue *queue, const clarion_softmax_args *args,
                                 clarion_message *error);

#endif
