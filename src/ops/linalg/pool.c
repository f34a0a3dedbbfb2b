/* max_pool2d and avg_pool2d. */
#include <math.h>

#include "dispatch/params.h"
#include "ops/common/movement.h"
#include "ops/linalg/layer.h"
#include "ops/linalg/window.h"

typedef struct pooling {
    clarion_window window;
    clarion_layout order;
    bool is_average;
    bool counts_padding;
} pooling;

static clarion_status read_pooling(const op_call *call, pooling *p)
{
    const clarion_pool2d_params *params = call->params;
    *p = (pooling){.window.dilation = {1, 1},
                   .order = params->layout,
                   .is_average = call->op->info.id == CLARION_OP_AVG_POOL2D};
    p->counts_padding = p->is_average && params->count_include_pad;
    const int64_t *stride =
        attribute_is_unset(call, params->stride) ? params->kernel : params->stride;
    TRY(window_read_pair("kernel", params->kernel, p->window.kernel));
    TRY(window_read_pair("stride", stride, p->window.stride));
    return window_read_padding(params->padding, &p->window);
}

/* For a planned call. What overhangs the padding in every window counts for nothing, and is cut. */
static clarion_status read_trimmed(const op_call *call, pooling *p)
{
    TRY(read_pooling(call, p));
    clarion_window *w = &p->window;
    layout x = image_channels_first(call->inputs[0], p->order);
    for (size_t i = 0; i < 2; i++)
        w->kernel[i] =
            min_i64(w->kernel[i], w->before[i] + x.shape.sizes[IMAGE_Y + i] + w->after[i]);
    return CLARION_OK;
}

/* Every window must hold an element of x. */
static clarion_status check_windows(const op_call *call, const clarion_window *w, const shape *x)
{
    const clarion_pool2d_params *params = call->params;
    for (size_t i = 0; i < 2; i++) {
        if (max_i64(w->before[i], w->after[i]) >= w->kernel[i])
            return REFUSE(CLARION_ERR_VALUE, "padding is %s, but must be less than the kernel, %s",
                          format_list(params->padding, 4).text, format_list(w->kernel, 2).text);
        if (x->sizes[IMAGE_Y + i] == 0)
            return REFUSE(CLARION_ERR_SHAPE, "x is %s, whose images have no elements",
                          format_shape(tensor_shape(call->inputs[0])).text);
    }
    return CLARION_OK;
}

static clarion_status plan_pool(const op_call *call, op_result *results)
{
    const clarion_pool2d_params *params = call->params;
    pooling p;
    TRY(image_check(call));
    TRY(read_pooling(call, &p));
    layout x = image_channels_first(call->inputs[0], p.order);
    TRY(check_windows(call, &p.window, &x.shape));

    shape s;
    TRY(window_output_shape(&p.window, &x.shape, x.shape.sizes[IMAGE_CHANNEL], params->ceil_mode,
                            p.order, &s));
    results[0] = result_computed(call->inputs[0]->dtype, &s);
    return CLARION_OK;
}

static clarion_status offer_pool(const op_call *call)
{
    pooling p;
    TRY(read_trimmed(call, &p));
    layout x = image_channels_first(call->inputs[0], p.order);
    layout y = image_channels_first(call->outputs[0], p.order);
    clarion_view input = view_through(call->inputs[0], &x);
    clarion_view output = view_through(call->outputs[0], &y);
    clarion_pool2d_args args = {
        .size = sizeof args,
        .op = call->op->info.id,
        .counts_padding = p.counts_padding,
        .input = &input,
        .output = &output,
        .window = &p.window,
    };
    return CALL_SLOT(call->device, math.pool2d, &args);
}

/* Where each window starts along y (i = 0) or x, followed by `trailing` axes of size 1. */
static clarion_tensor *window_starts(rule *r, const clarion_window *w, size_t i, int64_t count,
                                     size_t trailing)
{
    clarion_tensor *window = rule_iota(r, &(shape){1 + trailing, {count, 1, 1}});
    clarion_tensor *stride = rule_int(r, w->stride[i]);
    clarion_tensor *before = rule_int(r, w->before[i]);
    return RULE_EVAL(r, "window * stride - before", window, stride, before);
}

/* How many of each window's rows (i = 0) or columns count in its average. */
static clarion_tensor *averaged_count(rule *r, const pooling *p, size_t i, int64_t size,
                                      int64_t count)
{
    const clarion_window *w = &p->window;
    clarion_tensor *start = window_starts(r, w, i, count, 1 - i);
    clarion_tensor *kernel = rule_int(r, w->kernel[i]);
    clarion_tensor *low = rule_int(r, p->counts_padding ? -w->before[i] : 0);
    clarion_tensor *high = rule_int(r, p->counts_padding ? size + w->after[i] : size);
    return RULE_EVAL(r, "minimum(start + kernel, high) - maximum(start, low)", start, kernel, low,
                     high);
}

static clarion_op reduction_of(const pooling *p)
{
    return p->is_average ? CLARION_OP_REDUCE_SUM : CLARION_OP_REDUCE_MAX;
}

static double padding_of(const pooling *p)
{
    return p->is_average ? 0 : -INFINITY;
}

/* For windows that are longer than the axis: each reads the whole of it, through a mask. */
static clarion_tensor *reduce_masked(rule *r, const pooling *p, clarion_tensor *image, size_t i,
                                     int64_t count)
{
    layout repeated = image->layout;
    int64_t size = repeated.shape.sizes[IMAGE_Y + i];
    layout_insert_axis(&repeated, IMAGE_Y + i, count, 0);
    clarion_tensor *x = rule_view(r, image, &repeated);
    clarion_tensor *start = window_starts(r, &p->window, i, count, 2 - i);
    clarion_tensor *at = rule_iota(r, &(shape){2 - i, {size, 1}});
    clarion_tensor *kernel = rule_int(r, p->window.kernel[i]);
    clarion_tensor *is_inside =
        RULE_EVAL(r, "(at >= start) & (at < start + kernel)", at, start, kernel);
    clarion_tensor *padding = rule_float(r, padding_of(p));
    return RULE_REDUCE(r, reduction_of(p), 2U << (IMAGE_Y + i), "where(is_inside, x, padding)",
                       is_inside, x, padding);
}

static clarion_tensor *reduce_windows(rule *r, const pooling *p, clarion_tensor *image, size_t i,
                                      const shape *result)
{
    clarion_window line = {.kernel = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
    line.kernel[i] = p->window.kernel[i];
    line.stride[i] = p->window.stride[i];
    line.before[i] = p->window.before[i];
    image_run run = {image, NULL, image->layout, layout_row_major(result)};
    clarion_tensor *windows = rule_windows(r, &run, &line, padding_of(p));
    return RULE_REDUCE(r, reduction_of(p), 3U << IMAGE_RANK, "windows", windows);
}

/* The sums or the maxima of `count` windows along y (i = 0) or x of an [N, C, H, W]. */
static clarion_tensor *pool_axis(rule *r, const pooling *p, clarion_tensor *image, size_t i,
                                 int64_t count)
{
    if (r->status != CLARION_OK)
        return NULL;
    shape result = *tensor_shape(image);
    bool is_masked = p->window.kernel[i] > result.sizes[IMAGE_Y + i];
    result.sizes[IMAGE_Y + i] = count;
    clarion_tensor *y =
        is_masked ? reduce_masked(r, p, image, i, count) : reduce_windows(r, p, image, i, &result);
    return rule_reshape(r, y, &result);
}

/* One axis at a time, so that neither time nor memory grows with a window's area or its padding. */
static clarion_status compose_pool(const op_call *call)
{
    pooling p;
    TRY(read_trimmed(call, &p));
    layout input = image_channels_first(call->inputs[0], p.order);
    layout output = image_channels_first(call->outputs[0], p.order);
    const int64_t *sizes = &input.shape.sizes[IMAGE_Y];
    const int64_t *counts = &output.shape.sizes[IMAGE_Y];
    /* The order that leaves less in between. */
    size_t first =
        (double)counts[0] * (double)sizes[1] <= (double)sizes[0] * (double)counts[1] ? 0 : 1;

    rule r = rule_begin(call->device);
    clarion_tensor *y = rule_view(&r, call->inputs[0], &input);
    y = pool_axis(&r, &p, y, first, counts[first]);
    y = pool_axis(&r, &p, y, 1 - first, counts[1 - first]);
    clarion_tensor *out = rule_view(&r, call->outputs[0], &output);
    if (p.is_average) {
        clarion_tensor *rows = averaged_count(&r, &p, 0, sizes[0], counts[0]);
        clarion_tensor *columns = averaged_count(&r, &p, 1, sizes[1], counts[1]);
        RULE_STORE(&r, out, "y / (rows * columns)", y, rows, columns);
    } else {
        RULE_STORE(&r, out, "y", y);
    }
    return rule_end(&r);
}

#define POOL_ATTRIBUTES                                                                            \
    ATTRIBUTE(clarion_pool2d_params, kernel, INT_LIST, REQUIRED, .init_text = "1,1"),              \
        ATTRIBUTE(clarion_pool2d_params, stride, INT_LIST, OPTIONAL),                              \
        ATTRIBUTE(clarion_pool2d_params, padding, INT_LIST, DEFAULT("0,0,0,0")),                   \
        ATTRIBUTE(clarion_pool2d_params, ceil_mode, BOOL, DEFAULT("false")),                       \
        LAYOUT_ATTRIBUTE(clarion_pool2d_params, "NCHW")

#define POOL_OP(name, formula, ...)                                                                \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula "; the stride defaults to the kernel"),              \
            .inputs = PARAMETERS(TENSOR("x")), .attributes = ATTRIBUTES(__VA_ARGS__),              \
            .outputs = PARAMETERS(TENSOR("y")), .plan = plan_pool, .native = offer_pool,           \
            .rule = compose_pool,                                                                  \
    }

const op_def max_pool2d_op = POOL_OP(max_pool2d, "the greatest of each window", POOL_ATTRIBUTES);

const op_def avg_pool2d_op =
    POOL_OP(avg_pool2d, "the mean of each window", POOL_ATTRIBUTES,
            ATTRIBUTE(clarion_pool2d_params, count_include_pad, BOOL, DEFAULT("true")));

/* avg_pool2d has an attribute for every field, and max_pool2d does not. */
void clarion_pool2d_params_init(clarion_pool2d_params *params, size_t size)
{
    params_init(&avg_pool2d_op, params, size);
}

static clarion_status run_pool(const op_def *op, clarion_device *device, clarion_tensor *x,
                               const clarion_pool2d_params *params, clarion_tensor **y)
{
    clarion_pool2d_params p;
    TRY(failing_as(op->info.name, params_read(op, params, &p)));
    for (size_t i = 0; i < 2; i++)
        p.stride[i] = p.stride[i] ? p.stride[i] : p.kernel[i];
    return op_run_one(op, device, &x, 1, &p, y);
}

clarion_status clarion_max_pool2d(clarion_device *device, clarion_tensor *x,
                                  const clarion_pool2d_params *params, clarion_tensor **y)
{
    return run_pool(&max_pool2d_op, device, x, params, y);
}

clarion_status clarion_avg_pool2d(clarion_device *device, clarion_tensor *x,
                                  const clarion_pool2d_params *params, clarion_tensor **y)
{
    return run_pool(&avg_pool2d_op, device, x, params, y);
}
