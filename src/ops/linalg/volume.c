#include "ops/linalg/volume.h"

#include "ops/common/movement.h"
#include "ops/linalg/conv.h"

clarion_status volume_read_window(const window_attributes *given,
                                  clarion_window_axis window[SPATIAL_AXES])
{
    size_t axes = given->axes;
    window[0] = (clarion_window_axis){.kernel = 1, .stride = 1, .dilation = 1};
    for (size_t i = 0; i < axes; i++)
        window[SPATIAL_AXES - axes + i] = (clarion_window_axis){
            .kernel = given->kernel[i],
            .stride = given->stride[i],
            .dilation = given->dilation ? given->dilation[i] : 1,
            .before = given->padding[i],
            .after = given->padding[axes + i],
        };
    TRY(window_check_range("kernel", given->kernel, axes, 1));
    TRY(window_check_range("stride", given->stride, axes, 1));
    TRY(window_check_range("padding", given->padding, 2 * axes, 0));
    return given->dilation ? window_check_range("dilation", given->dilation, axes, 1) : CLARION_OK;
}

clarion_status volume_check(const op_call *call, size_t axes)
{
    if (axes < SPATIAL_AXES)
        return image_check(call);
    const shape *s = tensor_shape(call->inputs[0]);
    TRY(check_input_dtype(call, 0, DTYPES_FLOAT));
    if (s->rank != VOLUME_RANK)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, but must be [N, C, D, H, W] or [N, D, H, W, C]",
                      format_shape(s).text);
    return CLARION_OK;
}

clarion_status volume_check_weight(const op_call *call, size_t axes, const char *channels)
{
    const shape *weight = tensor_shape(call->inputs[LAYER_WEIGHT]);
    if (weight->rank == VOLUME_Z + axes)
        return CLARION_OK;
    return REFUSE(CLARION_ERR_SHAPE, "weight is %s, but must be [%s, %skH, kW]",
                  format_shape(weight).text, channels, axes == SPATIAL_AXES ? "kD, " : "");
}

static const size_t to_channels_last[] = {VOLUME_BATCH, VOLUME_Z, VOLUME_Y, VOLUME_X,
                                          VOLUME_CHANNEL};

/* Undo layout_pick() of all five axes. */
static layout with_axes_restored(const layout *l, const size_t axes[VOLUME_RANK])
{
    size_t inverse[VOLUME_RANK];
    for (size_t i = 0; i < VOLUME_RANK; i++)
        inverse[axes[i]] = i;
    return layout_pick(l, inverse, VOLUME_RANK);
}

layout volume_of(const clarion_tensor *t, clarion_layout order)
{
    if (tensor_shape(t)->rank == VOLUME_RANK)
        return order == CLARION_NHWC ? with_axes_restored(&t->layout, to_channels_last) : t->layout;
    layout l = image_channels_first(t, order);
    layout_insert_axis(&l, VOLUME_Z, 1, 0);
    return l;
}

shape volume_shape_as(const shape *volume, size_t axes, clarion_layout order)
{
    bool is_last = order == CLARION_NHWC;
    shape s = {VOLUME_Z + axes, {volume->sizes[VOLUME_BATCH]}};
    s.sizes[is_last ? 1 + axes : 1] = volume->sizes[VOLUME_CHANNEL];
    for (size_t i = 0; i < axes; i++)
        s.sizes[(is_last ? 1 : 2) + i] = volume->sizes[VOLUME_RANK - axes + i];
    return s;
}

clarion_status volume_count_windows(const clarion_window_axis window[SPATIAL_AXES], bool ceil_mode,
                                    shape *volume)
{
    static const char *const units[] = {"planes", "rows", "columns"};
    int64_t *sizes = &volume->sizes[VOLUME_Z];
    for (size_t i = 0; i < SPATIAL_AXES; i++)
        TRY(window_count(&window[i], sizes[i], ceil_mode, units[i], &sizes[i]));
    return CLARION_OK;
}

clarion_tensor *rule_volume(rule *r, clarion_dtype dtype, const shape *s, clarion_layout order)
{
    shape stored = volume_shape_as(s, SPATIAL_AXES, order);
    clarion_tensor *t = rule_create(r, dtype, &stored);
    if (r->status != CLARION_OK)
        return NULL;
    layout l = volume_of(t, order);
    return rule_view(r, t, &l);
}

static clarion_tensor volume_alias(const clarion_tensor *t, clarion_layout order)
{
    layout l = volume_of(t, order);
    return tensor_alias(t, &l);
}

clarion_status volume_offer(const op_call *call, const op_def *op, clarion_layout order,
                            clarion_volume_args args)
{
    if (tensor_is_empty(call->inputs[LAYER_X]))
        return CLARION_DECLINED;
    clarion_tensor x = volume_alias(call->inputs[LAYER_X], order);
    clarion_tensor y = volume_alias(call->outputs[0], order);
    clarion_tensor weight;
    clarion_tensor *inputs[LAYER_INPUTS] = {&x};
    if (call->input_count > LAYER_WEIGHT) {
        weight = volume_alias(call->inputs[LAYER_WEIGHT], CLARION_NCHW);
        inputs[LAYER_WEIGHT] = &weight;
        inputs[LAYER_BIAS] = call->inputs[LAYER_BIAS];
    }
    op_call normalised = *call;
    normalised.op = op;
    normalised.inputs = inputs;
    normalised.outputs = INPUTS(&y);
    args.size = sizeof args;
    return op_offer_general_as(&normalised, &args);
}

/* A view where one serves, as it does for a weight that was packed in this form. */
static clarion_tensor *as_matrix(rule *r, clarion_tensor *weight, const weight_matrix *form)
{
    layout volume = volume_of(weight, CLARION_NCHW);
    layout ordered = layout_pick(&volume, form->axes, VOLUME_RANK);
    shape s = {2, {1, 1}};
    for (size_t i = 0; i < VOLUME_RANK; i++)
        s.sizes[i >= form->channel_axes] *= ordered.shape.sizes[i];
    return rule_reshape(r, rule_view(r, weight, &ordered), &s);
}

/* The layout of such a matrix as a volume with the sizes of `weight`. */
static layout from_matrix(const clarion_tensor *matrix, const clarion_tensor *weight,
                          const weight_matrix *form)
{
    layout volume = volume_of(weight, CLARION_NCHW);
    shape s = layout_pick(&volume, form->axes, VOLUME_RANK).shape;
    layout ordered = layout_row_major(&s);
    layout_reshape(&matrix->layout, &s, &ordered); /* Splitting axes needs no copy. */
    return with_axes_restored(&ordered, form->axes);
}

clarion_status volume_pack(clarion_device *device, const op_def *op, clarion_tensor *weight,
                           size_t axes, const weight_matrix *form, clarion_packing_args packing,
                           clarion_packed_weight **packed)
{
    TRY(conv_check_packing(&packing));
    TRY(weight_prepare(device, op->info.id, weight, VOLUME_Z + axes));
    rule r = rule_begin(device);
    clarion_tensor *matrix = as_matrix(&r, weight, form);
    clarion_packed_weight *made = NULL;
    RULE_STEP(&r, weight_pack(device, CLARION_OP_LINEAR, matrix, packing, &made));
    if (made) {
        layout l = from_matrix(made->tensor, weight, form);
        if (axes < SPATIAL_AXES)
            layout_remove_axis(&l, VOLUME_Z);
        clarion_tensor *view = rule_view(&r, made->tensor, &l);
        clarion_tensor_release(made->tensor);
        made->tensor = clarion_tensor_retain(view);
        made->op = op->info.id;
    }
    clarion_status status = rule_end(&r);
    if (status == CLARION_OK)
        *packed = made;
    else
        clarion_packed_weight_release(made);
    return status;
}

clarion_tensor *rule_unpack_volume(rule *r, clarion_tensor *weight, const weight_matrix *form,
                                   int64_t panel)
{
    layout l = volume_of(weight, CLARION_NCHW);
    if (panel == 0)
        return rule_view(r, weight, &l);
    clarion_tensor *matrix = as_matrix(r, weight, form);
    clarion_tensor *plain = matrix ? rule_unpack(r, matrix, panel) : NULL;
    if (r->status != CLARION_OK)
        return NULL;
    l = from_matrix(plain, weight, form);
    return rule_view(r, plain, &l);
}
