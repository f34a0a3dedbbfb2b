/* The pools' rule. */
#ifndef OPS_LINALG_POOL_RULE_H
#define OPS_LINALG_POOL_RULE_H

#include "ops/linalg/volume.h"

typedef struct pooling {
    clarion_window_axis window[SPATIAL_AXES];
    clarion_layout order;
    bool is_average;
    bool counts_padding;
} pooling;

/* One axis at a time, so that neither time nor memory grows with a window's area or its padding. */
clarion_status pool_by_axes(clarion_device *device, const pooling *p, clarion_tensor *x,
                            clarion_tensor *y);

#endif
