/* What conv2d and the pools share: images in either layout, and a window that slides over them. */
#ifndef OPS_LINALG_WINDOW_H
#define OPS_LINALG_WINDOW_H

#include "core/layer.h"
#include "core/ops/volume.h"
#include "expression/rule.h"
#include "ops/common/channels.h"

/* Refuse an attribute's values unless each is from `least` to INT32_MAX. */
clarion_status window_check_range(const char *name, const int64_t *values, size_t count,
                                  int64_t least);

/* Check a pair of (height, width), each at least 1, and copy it to `to`. */
clarion_status window_read_pair(const char *name, const int64_t pair[2], int64_t to[2]);

/* Likewise for (top, left, bottom, right), each at least 0. */
clarion_status window_read_padding(const int64_t padding[4], clarion_window *window);

/* Refuse a first input that is no batch of images in one of the op's dtypes. */
clarion_status image_check(const op_call *call);

/* How many windows an axis of this size has. `unit` names its positions in a message. */
clarion_status window_count(const clarion_window_axis *w, int64_t size, bool ceil_mode,
                            const char *unit, int64_t *count);

/* The shape, in that `order`, of what the window makes of the [N, C, H, W] in `image`. */
clarion_status window_output_shape(const clarion_window *window, const shape *image,
                                   int64_t channels, bool ceil_mode, clarion_layout order,
                                   shape *result);

/* `count` positions along an axis: first, first + step, and so on. */
typedef struct progression {
    int64_t first, step, count;
} progression;

/* The part of `l` at those positions. */
layout layout_along(const layout *l, size_t axis, progression p);

/* One tap of several windows, or several taps of one, and where they lie. The counts are equal. */
typedef struct tap_run {
    progression windows, taps, positions;
} tap_run;

/*
 * The taps that fall within an axis of `size` make min(windows, kernel) runs, which may be empty.
 * No position repeats within a run.
 */
tap_run tap_run_of(const clarion_window_axis *w, int64_t windows, int64_t size, int64_t index);

/* Some images of a batch, with their results. Both layouts are [N, C, H, W]. */
typedef struct image_run {
    clarion_tensor *x, *y;
    layout input, output;
} image_run;

/* Call `visit` for runs of the call's images that are small enough for rule_windows(). */
clarion_status for_image_runs(const op_call *call, clarion_layout order,
                              const clarion_window *window,
                              clarion_status (*visit)(const op_call *, const image_run *, void *),
                              void *context);

/*
 * The run's windows, [N, C, outH, outW, kH, kW], padded with `fill`. It does not use the run's `y`.
 * A copy that this makes is along each axis at most about twice as long as the image, or as long as
 * all the windows together.
 */
clarion_tensor *rule_windows(rule *r, const image_run *run, const clarion_window *window,
                             double fill);

#endif
