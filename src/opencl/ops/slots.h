/* The op tables, and their slots but for the norms and linear algebra. */
#ifndef OPENCL_OPS_SLOTS_H
#define OPENCL_OPS_SLOTS_H

#include "opencl/runtime/queue.h"

extern const clarion_activation_table opencl_activation_table;
extern const clarion_norm_table opencl_norm_table;
extern const clarion_math_table opencl_math_table;

/* Whether each table has kernels for an op that is neither elementwise nor a primitive. */
bool activation_table_supports(clarion_op op);
bool norm_table_supports(clarion_op op);
bool math_table_supports(clarion_op op);

clarion_status opencl_evaluate(clarion_queue *queue, const clarion_expression_args *args,
                               clarion_message *error);
clarion_status opencl_reduce(clarion_queue *queue, const clarion_reduce_args *args,
                             clarion_message *error);
clarion_status opencl_copy(clarion_queue *queue, const clarion_copy_args *args,
                           clarion_message *error);
clarion_status opencl_softmax(clarion_queue *queue, const clarion_softmax_args *args,
                              clarion_message *error);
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

#endif
