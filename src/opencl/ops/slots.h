/* The functions that op_tables.c puts in the vtable's slots. */
#ifndef OPENCL_OPS_SLOTS_H
#define OPENCL_OPS_SLOTS_H

#include "core/op_list.h"
#include "opencl/runtime/queue.h"

/*
 * An op whose row in ops.def says GENERAL and KERNEL defines general_NAME(). It must decline params
 * that are not CLARION_ARGS_KNOWN().
 */
typedef clarion_status general_fn(clarion_queue *queue, const clarion_op_args *args,
                                  clarion_message *error);
#define CLARION_OP(symbol, name, ...) general_fn general_##name;
#include <clarion/ops.def>

clarion_status opencl_evaluate(clarion_queue *queue, const clarion_expression_args *args,
                               clarion_message *error);
clarion_status opencl_reduce(clarion_queue *queue, const clarion_reduce_args *args,
                             clarion_message *error);
clarion_status opencl_copy(clarion_queue *queue, const clarion_copy_args *args,
                           clarion_message *error);
clarion_status opencl_softmax(clarion_queue *queue, const clarion_softmax_args *args,
                              clarion_message *error);
clarion_status opencl_normalize(clarion_queue *queue, const clarion_norm_args *args,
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
clarion_status opencl_matmul(clarion_queue *queue, const clarion_matmul_args *args,
                             clarion_message *error);
clarion_status opencl_conv2d(clarion_queue *queue, const clarion_conv2d_args *args,
                             clarion_message *error);
clarion_status opencl_pool2d(clarion_queue *queue, const clarion_pool2d_args *args,
                             clarion_message *error);
int64_t opencl_choose_panel(const clarion_queue *queue, const clarion_packing_args *args);

#endif
