#include "ops/common/channels.h"

#include "ops/common/movement.h"

const char *const channel_layouts[] = {[CLARION_NCHW] = "NCHW", [CLARION_NHWC] = "NHWC", NULL};

layout image_channels_first(const clarion_tensor *t, clarion_layout order)
{
    static const size_t from_channels_last[] = {0, 3, 1, 2};
    return order == CLARION_NHWC
               ? layout_pick(&t->layout, from_channels_last, COUNT_OF(from_channels_last))
               : t->layout;
}
