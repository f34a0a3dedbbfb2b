/* Reductions over any set of axes. */
#ifndef CLARION_REDUCE_H
#define CLARION_REDUCE_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

enum clarion_reduce_op {
    CLARION_OP_REDUCE_SUM = 500,
    CLARION_OP_REDUCE_MEAN = 501,
    CLARION_OP_REDUCE_PROD = 502,
    CLARION_OP_REDUCE_MAX = 503,
    CLARION_OP_REDUCE_MIN = 504,
    CLARION_OP_REDUCE_ALL = 505,
    CLARION_OP_REDUCE_ANY = 506,
    CLARION_OP_ARGMAX = 507,
    CLARION_OP_ARGMIN = 508,
    CLARION_OP_ADD_N = 509,
    CLARION_OP_TOP_K = 510
};

/* No axes means all of them. With `keepdim`, the reduced axes stay, with size 1. */

/** The sum, 0 if there are no terms. Integers and bool give i64. */
CLARION_API clarion_status clarion_reduce_sum(clarion_device *device, clarion_tensor *x,
                                              const int64_t *axes, size_t axis_count, bool keepdim,
                                              clarion_tensor **out);

/** The mean of floats or complex numbers, NaN if there are none. */
CLARION_API clarion_status clarion_reduce_mean(clarion_device *device, clarion_tensor *x,
                                               const int64_t *axes, size_t axis_count, bool keepdim,
                                               clarion_tensor **out);

/** The product, 1 if there are no factors. Integers and bool give i64. */
CLARION_API clarion_status clarion_reduce_prod(clarion_device *device, clarion_tensor *x,
                                               const int64_t *axes, size_t axis_count, bool keepdim,
                                               clarion_tensor **out);

/** The greatest element; NaN wins, and -0 < +0. An empty axis is CLARION_ERR_SHAPE. */
CLARION_API clarion_status clarion_reduce_max(clarion_device *device, clarion_tensor *x,
                                              const int64_t *axes, size_t axis_count, bool keepdim,
                                              clarion_tensor **out);

/** The least element, likewise. */
CLARION_API clarion_status clarion_reduce_min(clarion_device *device, clarion_tensor *x,
                                              const int64_t *axes, size_t axis_count, bool keepdim,
                                              clarion_tensor **out);

/** Whether no element is zero, as bool. */
CLARION_API clarion_status clarion_reduce_all(clarion_device *device, clarion_tensor *x,
                                              const int64_t *axes, size_t axis_count, bool keepdim,
                                              clarion_tensor **out);

/** Whether some element is not zero, as bool. */
CLARION_API clarion_status clarion_reduce_any(clarion_device *device, clarion_tensor *x,
                                              const int64_t *axes, size_t axis_count, bool keepdim,
                                              clarion_tensor **out);

/** The i64 position of the first greatest element along `axis`, or of the first NaN. */
CLARION_API clarion_status clarion_argmax(clarion_device *device, clarion_tensor *x, int64_t axis,
                                          bool keepdim, clarion_tensor **out);

/** The position of the first least element, likewise. */
CLARION_API clarion_status clarion_argmin(clarion_device *device, clarion_tensor *x, int64_t axis,
                                          bool keepdim, clarion_tensor **out);

/**
 * The k greatest elements along `axis`, or unless `largest` the k least, from the most extreme on;
 * and their i64 positions. NaN is greater than any number, -0 equals +0, and of equals the earlier
 * comes first. x is not complex, and has rank 1 or more. k is from 0 to the size of the axis.
 * Either output may be NULL.
 */
CLARION_API clarion_status clarion_top_k(clarion_device *device, clarion_tensor *x, int64_t k,
                                         int64_t axis, bool largest, clarion_tensor **values,
                                         clarion_tensor **indices);

/** The sum, in order, of one or more tensors of one shape and dtype. */
CLARION_API clarion_status clarion_add_n(clarion_device *device, clarion_tensor *const *xs,
                                         size_t count, clarion_tensor **out);

CLARION_END_DECLS

#endif
