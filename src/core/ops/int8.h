/* What libclarion and the plugins both need to know of <clarion/backend/int8.h>. */
#ifndef CORE_OPS_INT8_H
#define CORE_OPS_INT8_H

#include "core/dtype.h"
#include "core/layer.h"

#define DTYPES_BYTE (CLARION_DTYPE_BIT(CLARION_U8) | CLARION_DTYPE_BIT(CLARION_I8))

enum { INT8_INPUTS = CLARION_INT8_Y_ZERO_POINT + 1 };

/* The axes of x, y and the residual. */
enum { GROUPED_BATCH, GROUPED_GROUP, GROUPED_CHANNEL, GROUPED_Y, GROUPED_X, GROUPED_RANK };

static inline bool int8_is_depthwise(int64_t groups, int64_t in_channels)
{
    return groups > 1 && in_channels == 1;
}

/* For u8, i8 and i16. */
static inline int least_code(clarion_dtype dtype)
{
    return dtype == CLARION_U8 ? 0 : dtype == CLARION_I8 ? INT8_MIN : INT16_MIN;
}

static inline int greatest_code(clarion_dtype dtype)
{
    return dtype == CLARION_U8 ? UINT8_MAX : dtype == CLARION_I8 ? INT8_MAX : INT16_MAX;
}

#endif
