/*
 * The math table's general slot, which serves every op that has no slot of its own: those whose
 * route in ops.def is GENERAL. None is primitive. The op's typed function defines what it computes.
 */
#ifndef CLARION_BACKEND_GENERAL_H
#define CLARION_BACKEND_GENERAL_H

#include <clarion/backend/base.h>
#include <clarion/indexing.h>

CLARION_BEGIN_DECLS

/**
 * A valid call, as its caller made it. Unlike those of the other slots, it is not normalised:
 *
 * - Inputs and outputs are in the op table's order, with their own ranks, which may be 0. Nothing
 *   has been broadcast. An axis or an index in `params` is in range, but may be negative.
 * - An absent input, or an output that is not wanted, is all zeros: its dtype is
 *   CLARION_DTYPE_NONE. Any view may be empty, and then may have no buffer, but at least one output
 *   has elements.
 * - All views are on the queue's device. A call with a host scalar, or with a tensor of another
 *   device, goes to the op's rule.
 * - An output of add_n, copy, to or dropout_backward may be identical to any input, and one of
 *   index_add to x. A later op says so if it works in place. No other output overlaps an input.
 * - An op that gives views comes here only to copy them into outputs that its caller gave.
 *
 * backend/quantized.h and backend/int8.h say how their ops differ.
 *
 * A bad value in an index tensor defers CLARION_ERR_INDEX, as in the indexing primitives.
 */
typedef struct clarion_op_args {
    size_t size;
    clarion_op op;     /**< Decline one that you do not know. */
    uint32_t reserved; /**< Zero. */
    /**
     * The op's params struct, or NULL if it has no attributes. Its size covers the attributes that
     * the op was released with, and a later one only if that is not at its default. So decline one
     * that is longer than you know, and test for a later field with CLARION_HAS_FIELD().
     */
    const void *params;
    const clarion_view *inputs;
    size_t input_count;
    const clarion_view *outputs;
    size_t output_count;
} clarion_op_args;

/*
 * The params structs of ops whose typed functions take their attributes one by one. Each grows at
 * its end. Any other op has the struct of its typed function, and dropout_backward has `p` and
 * `mode` of clarion_dropout_params. A dtype of CLARION_DTYPE_NONE stands for the op's default,
 * which the output shows.
 */

/** concat, stack, index_select, gather, gather_elements and index_add; gather_nd's batch_dims. */
typedef struct clarion_axis_params {
    size_t size;
    int64_t axis;
} clarion_axis_params;

/** The one attribute of reshape, expand, squeeze, unsqueeze, transpose, item and tile. */
typedef struct clarion_list_params {
    size_t size;
    clarion_int_list list;
} clarion_list_params;

typedef struct clarion_flatten_params {
    size_t size;
    int64_t start;
    int64_t stop;
} clarion_flatten_params;

typedef struct clarion_slice_params {
    size_t size;
    clarion_int_list axes; /**< If empty, the leading axes. */
    clarion_int_list starts;
    clarion_int_list ends;
    clarion_int_list steps; /**< If empty, all are 1. */
} clarion_slice_params;

typedef struct clarion_as_strided_params {
    size_t size;
    clarion_int_list shape;
    clarion_int_list strides;
    clarion_scalar offset; /**< An INT, or of kind NONE for the offset of x. */
} clarion_as_strided_params;

typedef struct clarion_pad_params {
    size_t size;
    clarion_int_list before;
    clarion_int_list after;
    clarion_scalar value; /**< Of any kind: it has not been cast yet. */
} clarion_pad_params;

/** full, and full_like, which has no `shape`. */
typedef struct clarion_full_params {
    size_t size;
    clarion_int_list shape;
    clarion_dtype dtype;
    clarion_scalar value; /**< As for pad. */
} clarion_full_params;

typedef struct clarion_to_params {
    size_t size;
    clarion_dtype dtype;
    bool blocking;
    bool copy;
    uint16_t reserved; /**< Zero. */
} clarion_to_params;

/** add_layer_norm and add_rms_norm. */
typedef struct clarion_add_norm_params {
    size_t size;
    double eps;
} clarion_add_norm_params;

typedef struct clarion_top_k_params {
    size_t size;
    int64_t k;
    int64_t axis;
    bool largest;
    uint8_t reserved[7]; /**< Zero. */
} clarion_top_k_params;

/** scatter_elements, and scatter_nd, which has no `axis`. The output may be identical to x. */
typedef struct clarion_scatter_params {
    size_t size;
    int64_t axis;
    clarion_scatter_reduction reduction;
    uint32_t reserved; /**< Zero. */
} clarion_scatter_params;

typedef struct clarion_nonzero_params {
    size_t size;
    int64_t capacity;
} clarion_nonzero_params;

CLARION_END_DECLS

#endif
