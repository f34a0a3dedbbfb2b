/*
 * Ops that take their positions from a tensor, and running sums. They take every dtype.
 *
 * An index is i32 or i64. Along an axis of size n its values lie in [-n, n), and negative ones
 * count from the end. Any other value reads as zero or changes nothing, and the handle's next wait
 * reports CLARION_ERR_INDEX. An x of rank 0 counts as a row of one.
 */
#ifndef CLARION_INDEXING_H
#define CLARION_INDEXING_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

enum clarion_indexing_op {
    CLARION_OP_INDEX_SELECT = 700,
    CLARION_OP_GATHER = 701,
    CLARION_OP_GATHER_ELEMENTS = 702,
    CLARION_OP_GATHER_ND = 703,
    CLARION_OP_INDEX_ADD = 704,
    CLARION_OP_CUMSUM = 705,
    CLARION_OP_SCATTER_ELEMENTS = 706,
    CLARION_OP_SCATTER_ND = 707,
    CLARION_OP_NONZERO_STATIC = 708
};

/** The slices of x along `axis` that `index`, of rank 1, names. */
CLARION_API clarion_status clarion_index_select(clarion_device *device, clarion_tensor *x,
                                                clarion_tensor *index, int64_t axis,
                                                clarion_tensor **out);

/** The same with an index of any rank, whose axes take the place of `axis`. */
CLARION_API clarion_status clarion_gather(clarion_device *device, clarion_tensor *x,
                                          clarion_tensor *index, int64_t axis,
                                          clarion_tensor **out);

/**
 * out[i][j] = x[i][index[i][j]] for an axis of 1, and so on. `index` has the rank of x and the
 * shape of the result. Off the axis it is no larger than x.
 */
CLARION_API clarion_status clarion_gather_elements(clarion_device *device, clarion_tensor *x,
                                                   clarion_tensor *index, int64_t axis,
                                                   clarion_tensor **out);

/**
 * Each run of k values along the last axis of `index` names a slice of x. The first `batch_dims`
 * axes of both match, and the run indexes the next k of x. The result has the other axes of
 * `index`, and then those of the slice.
 */
CLARION_API clarion_status clarion_gather_nd(clarion_device *device, clarion_tensor *x,
                                             clarion_tensor *index, int64_t batch_dims,
                                             clarion_tensor **out);

/**
 * x, with slice j of `updates` added to slice index[j] along `axis`: index_select's gradient.
 * Slices are added in the order of j, in the compute type, so results repeat bit for bit.
 */
CLARION_API clarion_status clarion_index_add(clarion_device *device, clarion_tensor *x,
                                             clarion_tensor *index, clarion_tensor *updates,
                                             int64_t axis, clarion_tensor **out);

/**
 * What a scatter does with an update. Updates apply in their row-major order, in the compute type,
 * so results repeat bit for bit. Only a backend without a scatter of its own departs from that
 * order: it multiplies the updates of one element in pairs.
 */
typedef enum clarion_scatter_reduction {
    CLARION_SCATTER_NONE = 0, /**< Replace the element, so that the last update wins. */
    CLARION_SCATTER_ADD = 1,
    CLARION_SCATTER_MUL = 2,
    CLARION_SCATTER_MAX = 3, /**< As clarion_maximum(): NaN wins, and x is not complex. */
    CLARION_SCATTER_MIN = 4
} clarion_scatter_reduction;

/**
 * x, with updates[i][j] applied to out[i][index[i][j]] for an axis of 1, and so on. `index` is as
 * for clarion_gather_elements(), and `updates` has its shape. If `*out` is x, nothing is copied.
 */
CLARION_API clarion_status clarion_scatter_elements(clarion_device *device, clarion_tensor *x,
                                                    clarion_tensor *index, clarion_tensor *updates,
                                                    int64_t axis,
                                                    clarion_scatter_reduction reduction,
                                                    clarion_tensor **out);

/**
 * The same for the slices that clarion_gather_nd() would read with no batch axes. `updates` has the
 * shape of its result.
 */
CLARION_API clarion_status clarion_scatter_nd(clarion_device *device, clarion_tensor *x,
                                              clarion_tensor *index, clarion_tensor *updates,
                                              clarion_scatter_reduction reduction,
                                              clarion_tensor **out);

/**
 * The coordinates of the first `capacity` elements of x that are not zero, in row-major order. NaN
 * is not zero. `indices` is i64 [capacity, rank of x], and rows that are left over hold -1. `count`
 * is i64 of rank 0, and counts all such elements, even past the capacity. Either may be NULL.
 */
CLARION_API clarion_status clarion_nonzero_static(clarion_device *device, clarion_tensor *x,
                                                  int64_t capacity, clarion_tensor **indices,
                                                  clarion_tensor **count);

/** The same with a row for each such element, and no more. It waits once, for their count. */
CLARION_API clarion_status clarion_nonzero(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor **indices);

/** Running sums along `axis`, each as accurate as reduce_sum. Integers and bool give i64. */
CLARION_API clarion_status clarion_cumsum(clarion_device *device, clarion_tensor *x, int64_t axis,
                                          clarion_tensor **out);

CLARION_END_DECLS

#endif
