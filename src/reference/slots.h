/* The op slots. tables.c lists them. */
#ifndef REFERENCE_SLOTS_H
#define REFERENCE_SLOTS_H

#include "core/op_list.h"
#include "reference/backend.h"

/* Start the function of an op whose route is GENERAL. Without it the plugin does not link. */
#define GENERAL_OP(name)                                                                           \
    clarion_status general_##name(__attribute__((unused)) clarion_queue *queue,                    \
                                  const clarion_op_args *args, clarion_message *error)

#define CLARION_OP(symbol, name, ...) MUST_BE_DEFINED GENERAL_OP(name);
#include <clarion/ops.def>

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

clarion_status reference_matmul(clarion_queue *queue, const clarion_matmul_args *args,
                                clarion_message *error);
clarion_status reference_conv2d(clarion_queue *queue, const clarion_conv2d_args *args,
                                clarion_message *error);
clarion_status reference_pool2d(clarion_queue *queue, const clarion_pool2d_args *args,
                                clarion_message *error);
int64_t reference_choose_panel(const clarion_queue *queue, const clarion_packing_args *args);

clarion_status reference_normalize(clarion_queue *queue, const clarion_norm_args *args,
                                   clarion_message *error);
clarion_status reference_step(clarion_queue *queue, const clarion_step_args *args,
                              clarion_message *error);

#endif
