/* What the files of the integer layers share. <clarion/backend/int8.h> has their terms. */
#ifndef OPS_INT8_INT8_H
#define OPS_INT8_INT8_H

#include "core/ops/int8.h"
#include "ops/linalg/layer.h"

/* The axes of a weight that is not packed, once its groups have an axis of their own. */
enum { FILTER_GROUP, FILTER_OUT, FILTER_IN, FILTER_Y, FILTER_X, FILTER_RANK };

/* The shape of the packed form of a weight that has those axes. */
shape int8_packed_shape(const shape *filters);

/* Between the two forms, which are not empty. */
clarion_tensor *rule_pack_int8(rule *r, clarion_tensor *filters);
clarion_tensor *rule_unpack_int8(rule *r, clarion_tensor *packed, const shape *filters);

/* Check the inputs after the weight, of a layer with so many output channels, and plan y. */
clarion_status int8_plan_result(const op_call *call, const clarion_activation *activation,
                                int64_t channels, const shape *s, op_result *result);

/* The rule of a call whose tensors are normalised. Without input channels it needs no weight. */
clarion_status int8_compose(const op_call *call, const clarion_int8_args *args);

/* Write the codes of x / scale to y. The zero point may be NULL. */
void rule_quantize(rule *r, clarion_tensor *y, clarion_tensor *x, clarion_tensor *scale,
                   clarion_tensor *zero_point);

/* x - zero_point, exactly, as i32. The zero point may be NULL. */
clarion_tensor *rule_center(rule *r, clarion_tensor *x, clarion_tensor *zero_point);

static inline clarion_dtype dtype_of_codes(const clarion_tensor *zero_point)
{
    return zero_point ? zero_point->dtype : CLARION_U8;
}

#endif
