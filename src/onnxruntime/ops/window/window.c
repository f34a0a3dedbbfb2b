#include "onnxruntime/ops/window/window.h"

static bool is_within(const node *n, const char *name, int64_t least, int64_t most)
{
    integers list = attribute_integers(n, name);
    for (size_t k = 0; k < list.count; k++) {
        if (list.at[k] < least || list.at[k] > most)
            return false;
    }
    return true;
}

bool pads_to_same(const node *n)
{
    return attribute_is(n, "auto_pad", "SAME_UPPER") || attribute_is(n, "auto_pad", "SAME_LOWER");
}

size_t count_spatial_axes(const node *n)
{
    for (size_t k = 0; k < 2; k++) {
        const value *v = node_input(n, k);
        if (v && v->has_rank && v->shape.rank > 2)
            return v->shape.rank - 2;
    }
    return attribute_integers(n, "kernel_shape").count;
}

const char *window_obstacle(const node *n)
{
    size_t axes = count_spatial_axes(n);
    if (axes < 1 || axes > MAX_WINDOW_AXES)
        return "it is not known to have one, two or three spatial axes";
    if (!is_within(n, "kernel_shape", 1, INT32_MAX) || !is_within(n, "strides", 1, INT32_MAX) ||
        !is_within(n, "dilations", 1, INT32_MAX) || !is_within(n, "pads", 0, INT32_MAX) ||
        !is_within(n, "output_padding", 0, INT32_MAX) ||
        !is_within(n, "output_shape", 0, MAX_ELEMENTS))
        return "a size of its window is out of range";
    return NULL;
}

void window_share_padding(window *w, const node *n, size_t d, int64_t total)
{
    w->padding[d] = attribute_is(n, "auto_pad", "SAME_UPPER") ? total / 2 : total - total / 2;
    w->padding[w->axes + d] = total - w->padding[d];
}

/* The padding that gives a result of ceil(size / stride). */
static int64_t same_padding(const window *w, size_t d, int64_t size)
{
    return max_i64((divide_up(size, w->stride[d]) - 1) * w->stride[d] + window_span(w, d) - size,
                   0);
}

window read_window(op_context *ctx, integers kernel)
{
    const node *n = ctx->node;
    window w = {kernel.count == 3 ? 3 : 2, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {0}};
    shape x = shape_of(ctx->inputs[0]);
    if (kernel.count < 1 || kernel.count > MAX_WINDOW_AXES || x.rank != kernel.count + 2)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "a window of %s does not suit an input of %s",
                   format_list(kernel.at, kernel.count).text, format_shape(&x).text);
    integers pads =
        attribute_is(n, "auto_pad", "VALID") ? (integers){0} : attribute_integers(n, "pads");
    for (size_t k = 0; k < kernel.count && !ctx->status; k++) {
        size_t d = k + w.axes - kernel.count;
        w.kernel[d] = kernel.at[k];
        w.stride[d] = integer_or(attribute_integers(n, "strides"), k, 1);
        w.dilation[d] = integer_or(attribute_integers(n, "dilations"), k, 1);
        w.padding[d] = integer_or(pads, k, 0);
        w.padding[w.axes + d] = integer_or(pads, k + kernel.count, 0);
        if (pads_to_same(n))
            window_share_padding(&w, n, d, same_padding(&w, d, x.sizes[k + 2]));
    }
    return w;
}

clarion_tensor *as_image(op_context *ctx, clarion_tensor *x)
{
    return shape_of(x).rank == 3 ? ctx_unsqueeze(ctx, x, 2) : x;
}

clarion_tensor *from_image(op_context *ctx, clarion_tensor *y, clarion_layout order)
{
    if (order == CLARION_NHWC)
        y = ctx_channels_first(ctx, y);
    if (clarion_tensor_ndim(ctx->inputs[0]) == 3)
        y = CALL(ctx, clarion_squeeze, y, &(int64_t){2}, 1);
    return y;
}
