/* Where an activation keeps its channels, for every op that has the attribute `layout`. */
#ifndef OPS_COMMON_CHANNELS_H
#define OPS_COMMON_CHANNELS_H

#include "dispatch/op.h"

/* The names of clarion_layout's values. */
extern const char *const channel_layouts[];

#define LAYOUT_ATTRIBUTE(params, preset)                                                           \
    ATTRIBUTE(params, layout, CHOICE, CHOICES(channel_layouts), DEFAULT(preset))

/* The axes of a tensor of rank 4, as [N, C, H, W]. */
layout image_channels_first(const clarion_tensor *t, clarion_layout order);

#endif
