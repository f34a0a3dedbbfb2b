/* The math table: data movement, expressions, reductions, products, and the general slot. */
#ifndef CLARION_BACKEND_MATH_H
#define CLARION_BACKEND_MATH_H

#include <clarion/backend/expression.h>
#include <clarion/backend/general.h>
#include <clarion/backend/int8.h>
#include <clarion/backend/linalg.h>
#include <clarion/backend/quantized.h>
#include <clarion/backend/tensor.h>

CLARION_BEGIN_DECLS

/** A copy, bit for bit, between views of one shape and dtype. Never in place. */
typedef struct clarion_copy_args {
    size_t size;
    const clarion_view *source;
    const clarion_view *target;
} clarion_copy_args;

enum clarion_math_feature {
    /** matmul and conv2d read `residual`. Without this they get none, and libclarion adds it. */
    CLARION_MATH_RESIDUAL = 1
};

typedef struct clarion_math_table {
    size_t size;
    /** Primitive. */
    clarion_status (*copy)(clarion_queue *queue, const clarion_copy_args *args,
                           clarion_message *error);
    /**
     * Primitive when the one output is the last node, all other nodes are leaves, and that node is
     * a leaf, a cast, or an op whose row in elementwise.def has no rule.
     */
    clarion_status (*evaluate)(clarion_queue *queue, const clarion_expression_args *args,
                               clarion_message *error);
    /**
     * Primitive for SUM, PROD, MAX and MIN when the expression is one input without outputs, and
     * the result has that input's dtype.
     */
    clarion_status (*reduce)(clarion_queue *queue, const clarion_reduce_args *args,
                             clarion_message *error);
    /** Primitive. */
    clarion_status (*gather)(clarion_queue *queue, const clarion_gather_args *args,
                             clarion_message *error);
    /** Primitive. */
    clarion_status (*scatter_add)(clarion_queue *queue, const clarion_scatter_add_args *args,
                                  clarion_message *error);
    clarion_status (*scan)(clarion_queue *queue, const clarion_scan_args *args,
                           clarion_message *error);
    clarion_status (*arange)(clarion_queue *queue, const clarion_arange_args *args,
                             clarion_message *error);
    clarion_status (*random)(clarion_queue *queue, const clarion_random_args *args,
                             clarion_message *error);
    clarion_status (*dropout)(clarion_queue *queue, const clarion_dropout_args *args,
                              clarion_message *error);
    clarion_status (*matmul)(clarion_queue *queue, const clarion_matmul_args *args,
                             clarion_message *error);
    clarion_status (*conv2d)(clarion_queue *queue, const clarion_conv2d_args *args,
                             clarion_message *error);
    clarion_status (*pool2d)(clarion_queue *queue, const clarion_pool2d_args *args,
                             clarion_message *error);
    /** The panel that matmul and conv2d prefer for a weight. With 0 or no slot it is row-major. */
    int64_t (*choose_panel)(const clarion_queue *queue, const clarion_packing_args *args);
    /** Every op that has no slot of its own. It gets only ops that queue_supports accepts. */
    clarion_status (*general)(clarion_queue *queue, const clarion_op_args *args,
                              clarion_message *error);
    uint64_t features; /**< CLARION_MATH_* bits. */
} clarion_math_table;

CLARION_END_DECLS

#endif
