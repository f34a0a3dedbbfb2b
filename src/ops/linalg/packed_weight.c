/* Packed weights. A panel is [kH, kW, input channel, output channel], in row-major order. */
#include <stdlib.h>

#include "dispatch/op_table.h"
#include "ops/linalg/layer.h"

/* How a slot sees a packed weight of this shape. */
static layout panel_layout(const shape *s, int64_t panel)
{
    layout l = {*s, {1, panel}, 0};
    int64_t stride = panel * s->sizes[1];
    for (size_t axis = s->rank; axis-- > 2; stride *= s->sizes[axis])
        l.strides[axis] = stride;
    return l;
}

/* Panels of `width` channels each, of which the first begins at `channel`. */
static layout panels_of(const layout *l, int64_t channel_stride, int64_t panel, int64_t channel,
                        int64_t count, int64_t width)
{
    layout panels = {.shape = {l->shape.rank + 1, {count}}, .strides = {panel * channel_stride}};
    for (size_t axis = 0; axis < l->shape.rank; axis++) {
        panels.shape.sizes[axis + 1] = axis == 0 ? width : l->shape.sizes[axis];
        panels.strides[axis + 1] = l->strides[axis];
    }
    panels.offset = l->offset + channel * channel_stride;
    return panels;
}

/* First the whole panels, and then the rest. */
void rule_copy_panels(rule *r, clarion_tensor *packed, clarion_tensor *plain, int64_t panel,
                      bool packs)
{
    if (r->status != CLARION_OK)
        return;
    int64_t channels = tensor_shape(plain)->sizes[0];
    int64_t k = shape_count(tensor_shape(plain)) / channels;
    for (int64_t first = 0; first < channels;) {
        int64_t width = min_i64(panel, channels - first);
        int64_t count = (channels - first) / width;
        layout packed_panels = panels_of(&packed->layout, k, panel, first, count, width);
        layout plain_panels =
            panels_of(&plain->layout, plain->layout.strides[0], panel, first, count, width);
        clarion_tensor *in_packed = rule_view(r, packed, &packed_panels);
        clarion_tensor *in_plain = rule_view(r, plain, &plain_panels);
        RULE_STEP(
            r, tensor_copy(r->device, packs ? in_packed : in_plain, packs ? in_plain : in_packed));
        first += count * width;
    }
}

clarion_tensor *rule_unpack(rule *r, clarion_tensor *weight, int64_t panel)
{
    if (panel == 0)
        return weight;
    clarion_tensor *plain = rule_create(r, weight->dtype, tensor_shape(weight));
    rule_copy_panels(r, weight, plain, panel, false);
    return plain;
}

static clarion_tensor *make_copy(rule *r, clarion_tensor *weight, int64_t panel)
{
    const shape *s = tensor_shape(weight);
    if (panel == 0) {
        clarion_tensor *copy = rule_create(r, weight->dtype, s);
        RULE_STEP(r, tensor_copy(r->device, copy, weight));
        return copy;
    }
    shape padded = *s;
    padded.sizes[0] = round_up(s->sizes[0], panel);
    clarion_tensor *room = rule_create(r, weight->dtype, &padded);
    if (padded.sizes[0] > s->sizes[0])
        RULE_STEP(r, tensor_fill(r->device, room, clarion_scalar_int(0)));
    layout l = panel_layout(s, panel);
    clarion_tensor *copy = rule_view(r, room, &l);
    rule_copy_panels(r, copy, weight, panel, true);
    return copy;
}

clarion_status weight_prepare(clarion_device *device, clarion_op op, const clarion_tensor *weight,
                              size_t rank)
{
    clarion_dtype_set dtypes = op_by_id(op)->info.dtypes;
    TRY(tensor_check_device(weight, device, "weight"));
    if (!dtype_in(weight->dtype, dtypes))
        return REFUSE(CLARION_ERR_DTYPE, "weight is %s, but must be %s", dtype_name(weight->dtype),
                      format_dtypes(dtypes).text);
    if (tensor_shape(weight)->rank != rank)
        return REFUSE(CLARION_ERR_SHAPE, "weight is %s, but must have rank %zu",
                      format_shape(tensor_shape(weight)).text, rank);
    return storage_prepare(weight->storage, device, CLARION_ACCESS_READ);
}

clarion_status weight_pack(clarion_device *device, clarion_op op, clarion_tensor *weight,
                           clarion_packing_args packing, clarion_packed_weight **packed)
{
    TRY(weight_prepare(device, op, weight, op == CLARION_OP_LINEAR ? 2 : 4));
    packing.size = sizeof packing;
    packing.dtype = weight->dtype;
    packing.channels = tensor_shape(weight)->sizes[0];
    int64_t panel = 0;
    if (device->slots.math.choose_panel && !tensor_is_empty(weight))
        panel = device->slots.math.choose_panel(device->queue, &packing);

    clarion_packed_weight *made = malloc(sizeof *made);
    if (!made)
        return REFUSE_MEMORY();
    rule r = rule_begin(device);
    *made = (clarion_packed_weight){op, clarion_tensor_retain(make_copy(&r, weight, panel)),
                                    .panel = panel};
    clarion_status status = rule_end(&r);
    if (status == CLARION_OK)
        *packed = made;
    else
        clarion_packed_weight_release(made);
    return status;
}

clarion_status weight_check(const clarion_packed_weight *weight, clarion_op op)
{
    if (weight && weight->op == op)
        return CLARION_OK;
    const char *name = op_by_id(op)->info.name;
    if (!weight)
        return REFUSE(CLARION_ERR_VALUE, "%s: the packed weight is NULL", name);
    return REFUSE(CLARION_ERR_VALUE, "%s: the weight was packed for %s", name,
                  op_by_id(weight->op)->info.name);
}

void clarion_packed_weight_release(clarion_packed_weight *weight)
{
    if (!weight)
        return;
    clarion_tensor_release(weight->tensor);
    clarion_tensor_release(weight->scales);
    clarion_tensor_release(weight->zero_points);
    free(weight);
}
