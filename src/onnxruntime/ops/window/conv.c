#include "onnxruntime/ops/window/conv.h"

#include "onnxruntime/ops/epilogue.h"

/* Define `name`, the params of one of Clarion's convolutions with the channels last. */
#define DEFINE_PARAMS(op, name, n)                                                                 \
    clarion_##op##_params name;                                                                    \
    clarion_##op##_params_init(&(name), sizeof(name));                                             \
    (name).groups = attribute_int(n, "group", 1);                                                  \
    (name).layout = CLARION_NHWC

#define COPY_WINDOW(params, w)                                                                     \
    (COPY_FIELD(params, w, stride), COPY_FIELD(params, w, padding), COPY_FIELD(params, w, dilation))

/* Call the op with the node's packed weight and an activation, or else with its inputs. */
#define CONVOLVE(ctx, op, x, params, activation)                                                   \
    ((ctx)->node->layer ? CALL(ctx, clarion_##op##_packed, x, (ctx)->node->layer->packed,          \
                               (ctx)->node->layer->bias_tensor, &(params), activation)             \
                        : CALL(ctx, clarion_##op, x, as_image(ctx, ctx_input(ctx, 1)),             \
                               ctx_input(ctx, 2), &(params), NULL))

void pack_convolution_weight(op_context *ctx, clarion_tensor *weight,
                             clarion_packed_weight **packed)
{
    weight = as_image(ctx, weight);
    if (ctx->status)
        return;
    bool is_volume = shape_of(weight).rank == 2 + MAX_WINDOW_AXES;
    const layer *l = ctx->node->layer;
    if (!l->transposed_groups && !is_volume) {
        DEFINE_PARAMS(conv2d, params, ctx->node);
        ctx_check(ctx, (l->is_int8 ? clarion_int8_conv2d_pack
                                   : clarion_conv2d_pack)(ctx->device, weight, &params, packed));
    } else if (!l->transposed_groups) {
        DEFINE_PARAMS(conv3d, params, ctx->node);
        ctx_check(ctx, clarion_conv3d_pack(ctx->device, weight, &params, packed));
    } else if (!is_volume) {
        DEFINE_PARAMS(conv_transpose2d, params, ctx->node);
        ctx_check(ctx, clarion_conv_transpose2d_pack(ctx->device, weight, &params, packed));
    } else {
        DEFINE_PARAMS(conv_transpose3d, params, ctx->node);
        ctx_check(ctx, clarion_conv_transpose3d_pack(ctx->device, weight, &params, packed));
    }
}

clarion_conv2d_params conv2d_params_of(const node *n, const window *w)
{
    DEFINE_PARAMS(conv2d, params, n);
    COPY_WINDOW(params, w);
    return params;
}

static window window_of_weight(op_context *ctx)
{
    const layer *l = ctx->node->layer;
    shape weight = l ? l->weight->shape : shape_of(ctx_input(ctx, 1));
    return read_window(ctx, kernel_of_weight(&weight));
}

static const clarion_activation *activation_of(const node *n)
{
    return n->layer ? &n->layer->activation : NULL;
}

shape conv_product_shape(const op_context *ctx, const window *w, int64_t channels)
{
    shape product = shape_of(ctx->inputs[0]);
    product.sizes[1] = channels;
    for (size_t axis = 2; axis < product.rank && !ctx->status; axis++) {
        size_t d = axis + w->axes - product.rank;
        int64_t padded = w->padding[d] + product.sizes[axis] + w->padding[d + w->axes];
        product.sizes[axis] = (padded - window_span(w, d)) / w->stride[d] + 1;
    }
    return product;
}

/* Only a layer on images may have a residual. */
static clarion_tensor *apply_layer(op_context *ctx, clarion_tensor *x, const window *w,
                                   const clarion_conv2d_params *params)
{
    const layer *l = ctx->node->layer;
    shape product = conv_product_shape(ctx, w, l->weight->shape.sizes[0]);
    epilogue e = epilogue_for(ctx, &product);
    if (e.is_deferred)
        x = ctx_cast(ctx, x, dtype_compute(l->weight->dtype));
    clarion_tensor *residual =
        e.residual ? ctx_channels_last(ctx, as_image(ctx, e.residual)) : NULL;
    clarion_tensor *y = CALL(ctx, clarion_conv2d_packed_residual, x, l->packed, l->bias_tensor,
                             residual, params, e.activation);
    return epilogue_finish(ctx, e, from_image(ctx, y, CLARION_NHWC));
}

static void run_conv(op_context *ctx)
{
    window w = window_of_weight(ctx);
    clarion_tensor *x = ctx_channels_last(ctx, as_image(ctx, ctx->inputs[0])), *y;
    if (w.axes == 2) {
        clarion_conv2d_params params = conv2d_params_of(ctx->node, &w);
        if (ctx->node->layer) {
            ctx_set_output(ctx, 0, apply_layer(ctx, x, &w, &params));
            return;
        }
        y = CALL(ctx, clarion_conv2d, x, as_image(ctx, ctx_input(ctx, 1)), ctx_input(ctx, 2),
                 &params, NULL);
    } else {
        DEFINE_PARAMS(conv3d, params, ctx->node);
        COPY_WINDOW(params, &w);
        y = CONVOLVE(ctx, conv3d, x, params, activation_of(ctx->node));
    }
    ctx_set_output(ctx, 0, from_image(ctx, y, CLARION_NHWC));
}

/*
 * Set the padding that gives a ConvTranspose its output_shape, or for SAME its input's size times
 * the stride. Only an output_shape can add to the result, and does so at the end.
 */
static void size_result(op_context *ctx, window *w, int64_t output_padding[MAX_WINDOW_AXES])
{
    const node *n = ctx->node;
    shape x = shape_of(ctx->inputs[0]);
    integers wanted = attribute_integers(n, "output_shape");
    if (wanted.count && wanted.count != x.rank && wanted.count + 2 != x.rank)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "an output_shape of %s does not suit an input of %s",
                   format_list(wanted.at, wanted.count).text, format_shape(&x).text);
    for (size_t axis = 2; axis < x.rank && !ctx->status; axis++) {
        size_t d = w->axes + axis - x.rank;
        output_padding[d] = integer_or(attribute_integers(n, "output_padding"), axis - 2, 0);
        int64_t excess = window_span(w, d) + output_padding[d] - w->stride[d];
        if (wanted.count) {
            /* Clarion refuses a longer axis. */
            int64_t size = min_i64(x.sizes[axis], 2 * MAX_ELEMENTS / w->stride[d]);
            excess += size * w->stride[d] - wanted.at[wanted.count + axis - x.rank];
            output_padding[d] += max_i64(-excess, 0);
        }
        if (wanted.count || pads_to_same(n))
            window_share_padding(w, n, d, max_i64(excess, 0));
    }
}

static void run_conv_transpose(op_context *ctx)
{
    window w = window_of_weight(ctx);
    int64_t output_padding[MAX_WINDOW_AXES] = {0};
    size_result(ctx, &w, output_padding);
    clarion_tensor *x = ctx_channels_last(ctx, as_image(ctx, ctx->inputs[0])), *y;
    if (w.axes == 2) {
        DEFINE_PARAMS(conv_transpose2d, params, ctx->node);
        COPY_WINDOW(params, &w);
        memcpy(params.output_padding, output_padding, sizeof params.output_padding);
        y = CONVOLVE(ctx, conv_transpose2d, x, params, activation_of(ctx->node));
    } else {
        DEFINE_PARAMS(conv_transpose3d, params, ctx->node);
        COPY_WINDOW(params, &w);
        memcpy(params.output_padding, output_padding, sizeof params.output_padding);
        y = CONVOLVE(ctx, conv_transpose3d, x, params, activation_of(ctx->node));
    }
    ctx_set_output(ctx, 0, from_image(ctx, y, CLARION_NHWC));
}

const operator_row conv_rows[] = {
    {"Conv", DTYPES_FLOAT, .obstacle = window_obstacle, .half_inputs = INPUT(1), .work = WORK_CONV,
     .run = run_conv},
    {"ConvTranspose", DTYPES_FLOAT, .obstacle = window_obstacle, .flags = OPERATOR_GROWS,
     .half_inputs = INPUT(1), .work = WORK_CONV_TRANSPOSE, .run = run_conv_transpose},
    {0},
};
