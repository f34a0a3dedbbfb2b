/* The attribute `mode` of resize and grid_sample. */
#ifndef OPS_IMAGE_INTERPOLATION_H
#define OPS_IMAGE_INTERPOLATION_H

#include "dispatch/op.h"

static const char *const interpolations[] = {"nearest", "linear", "cubic", NULL};

#define MODE_ATTRIBUTE(params, preset)                                                             \
    ATTRIBUTE(params, mode, CHOICE, CHOICES(interpolations), DEFAULT(preset))

#endif
