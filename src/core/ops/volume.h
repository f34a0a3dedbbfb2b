/* What libclarion and the plugins both need to know of the ops of <clarion/backend/volume.h>. */
#ifndef CORE_OPS_VOLUME_H
#define CORE_OPS_VOLUME_H

#include <clarion/backend/volume.h>

/* The axes of a volume as a slot sees it. A weight has its kernel at the same places. */
enum { VOLUME_BATCH, VOLUME_CHANNEL, VOLUME_Z, VOLUME_Y, VOLUME_X, VOLUME_RANK };
enum { SPATIAL_AXES = VOLUME_RANK - VOLUME_Z };

/* From a window's first tap to its last. */
static inline int64_t window_axis_span(const clarion_window_axis *w)
{
    return (w->kernel - 1) * w->dilation + 1;
}

/*
 * List the spatial axes that a pool changes, and return how many they are. Those that it shrinks
 * most come first, so no pass leaves more elements than the input or the result has.
 */
static inline size_t pool_order_axes(const clarion_window_axis window[SPATIAL_AXES],
                                     const int64_t *sizes, const int64_t *counts,
                                     size_t axes[SPATIAL_AXES])
{
    double kept[SPATIAL_AXES];
    size_t listed = 0;
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        if (window[i].kernel == 1 && window[i].stride == 1 && window[i].before == 0 &&
            counts[i] == sizes[i])
            continue;
        kept[i] = (double)counts[i] / (double)sizes[i];
        size_t at = listed++;
        for (; at > 0 && kept[axes[at - 1]] > kept[i]; at--)
            axes[at] = axes[at - 1];
        axes[at] = i;
    }
    return listed;
}

#endif
