/* Packing the weight of an integer layer, by strided copies on its device. */
#include "ops/common/movement.h"
#include "ops/int8/int8.h"

enum { SET, PANELS, TAP_Y, TAP_X, QUADS, IN_PANEL, IN_QUAD, PACKED_RANK };

static bool is_depthwise(const shape *filters)
{
    return int8_is_depthwise(filters->sizes[FILTER_GROUP], filters->sizes[FILTER_IN]);
}

/* `l` with the axis that panels divide in the place of the output channels, or back again. */
static layout along_panels(const layout *l, bool depthwise)
{
    static const size_t swapped[] = {FILTER_OUT, FILTER_GROUP, FILTER_IN, FILTER_Y, FILTER_X};
    return depthwise ? layout_pick(l, swapped, FILTER_RANK) : *l;
}

shape int8_packed_shape(const shape *filters)
{
    const int64_t *s = filters->sizes;
    bool depthwise = is_depthwise(filters);
    int64_t quad = depthwise ? 1 : CLARION_INT8_QUAD;
    return (shape){PACKED_RANK,
                   {s[depthwise ? FILTER_OUT : FILTER_GROUP],
                    divide_up(s[depthwise ? FILTER_GROUP : FILTER_OUT], CLARION_INT8_PANEL),
                    s[FILTER_Y], s[FILTER_X], divide_up(s[FILTER_IN], quad), CLARION_INT8_PANEL,
                    quad}};
}

/* The shape of the filters along panels, with the channels that fill up panels and quads. */
static shape filled_shape(const shape *packed)
{
    const int64_t *s = packed->sizes;
    return (shape){FILTER_RANK,
                   {s[SET], s[PANELS] * s[IN_PANEL], s[QUADS] * s[IN_QUAD], s[TAP_Y], s[TAP_X]}};
}

/* A packed weight, with its axes in the order of those. */
static clarion_tensor *in_filter_order(rule *r, clarion_tensor *packed)
{
    static const size_t order[] = {SET, PANELS, IN_PANEL, QUADS, IN_QUAD, TAP_Y, TAP_X};
    if (r->status != CLARION_OK)
        return NULL;
    layout l = layout_pick(&packed->layout, order, PACKED_RANK);
    return rule_view(r, packed, &l);
}

/* The part of a tensor of the filled shape that holds the filters. */
static clarion_tensor *filters_within(rule *r, clarion_tensor *filled, const shape *filters)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout l = along_panels(&filled->layout, is_depthwise(filters));
    l.shape = *filters;
    return rule_view(r, filled, &l);
}

clarion_tensor *rule_pack_int8(rule *r, clarion_tensor *filters)
{
    if (r->status != CLARION_OK)
        return NULL;
    const shape *s = tensor_shape(filters);
    shape packed_shape = int8_packed_shape(s), full = filled_shape(&packed_shape);
    clarion_tensor *packed = rule_create(r, filters->dtype, &packed_shape);
    clarion_tensor *target = in_filter_order(r, packed);
    if (r->status != CLARION_OK)
        return NULL;

    clarion_tensor *filled;
    if (shape_count(&full) == shape_count(s)) {
        layout l = along_panels(&filters->layout, is_depthwise(s));
        filled = rule_view(r, filters, &l);
    } else {
        filled = rule_create(r, filters->dtype, &full);
        clarion_tensor *part = filters_within(r, filled, s);
        RULE_STEP(r, tensor_fill(r->device, filled, clarion_scalar_int(0)));
        RULE_STEP(r, tensor_copy(r->device, part, filters));
    }
    filled = rule_reshape(r, filled, tensor_shape(target));
    RULE_STEP(r, tensor_copy(r->device, target, filled));
    return packed;
}

clarion_tensor *rule_unpack_int8(rule *r, clarion_tensor *packed, const shape *filters)
{
    shape full = filled_shape(tensor_shape(packed));
    return filters_within(r, rule_reshape(r, in_filter_order(r, packed), &full), filters);
}
