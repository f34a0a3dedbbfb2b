/*
 * Ops with two or three spatial axes, each written once for *volumes*: [N, C, D, H, W]. An image is
 * a volume with a depth of 1, and so is the weight that goes with it.
 */
#ifndef OPS_LINALG_VOLUME_H
#define OPS_LINALG_VOLUME_H

#include "ops/linalg/layer.h"
#include "ops/linalg/window.h"

/* A window's attributes, with an entry for each of its `axes`, or two for the padding. */
typedef struct window_attributes {
    size_t axes;
    const int64_t *kernel, *stride, *padding;
    const int64_t *dilation; /* NULL for ones. */
} window_attributes;

clarion_status volume_read_window(const window_attributes *given,
                                  clarion_window_axis window[SPATIAL_AXES]);

/* Refuse a first input that is no batch of floats with this many spatial axes. */
clarion_status volume_check(const op_call *call, size_t axes);

/* Refuse a weight without a kernel of that many. `channels` describes its first two axes. */
clarion_status volume_check_weight(const op_call *call, size_t axes, const char *channels);

/* A tensor of rank 4 or 5 as a volume. A weight's order is CLARION_NCHW. */
layout volume_of(const clarion_tensor *t, clarion_layout order);

/* The other way: a volume's shape as its caller sees it. */
shape volume_shape_as(const shape *volume, size_t axes, clarion_layout order);

/* Replace the spatial sizes of a volume by the numbers of their windows. */
clarion_status volume_count_windows(const clarion_window_axis window[SPATIAL_AXES], bool ceil_mode,
                                    shape *volume);

/* A new volume, whose channels are last in memory if `order` says so. */
clarion_tensor *rule_volume(rule *r, clarion_dtype dtype, const shape *s, clarion_layout order);

/* Offer a call to the general slot as one of `op`. The size of `args` need not be set. */
clarion_status volume_offer(const op_call *call, const op_def *op, clarion_layout order,
                            clarion_volume_args args);

/* A weight as a matrix of [channels, depth]. Its axes in this order make those two. */
typedef struct weight_matrix {
    size_t axes[VOLUME_RANK];
    size_t channel_axes; /* How many of them make the channels. */
} weight_matrix;

/* Pack a caller's weight for `op` in that form. It keeps its shape. */
clarion_status volume_pack(clarion_device *device, const op_def *op, clarion_tensor *weight,
                           size_t axes, const weight_matrix *form, clarion_packing_args packing,
                           clarion_packed_weight **packed);

/* An ordinary volume with the elements of a weight that may have been packed in that form. */
clarion_tensor *rule_unpack_volume(rule *r, clarion_tensor *weight, const weight_matrix *form,
                                   int64_t panel);

#endif
