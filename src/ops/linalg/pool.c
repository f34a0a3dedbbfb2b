/* The pools of images and of volumes. */
#include "ops/linalg/pool.h"

#include "dispatch/params.h"
#include "ops/linalg/pool_rule.h"

typedef struct pool_attributes {
    window_attributes window;
    clarion_layout order;
    bool ceil_mode, count_include_pad;
} pool_attributes;

static pool_attributes attributes_of(const op_call *call)
{
    const clarion_pool2d_params *image = call->params;
    const clarion_pool3d_params *volume = call->params;
    pool_attributes a;
    if (call->op->info.id == CLARION_OP_MAX_POOL2D || call->op->info.id == CLARION_OP_AVG_POOL2D)
        a = (pool_attributes){{2, image->kernel, image->stride, image->padding, NULL},
                              image->layout,
                              image->ceil_mode,
                              image->count_include_pad};
    else
        a = (pool_attributes){
            {3, volume->kernel, volume->stride, volume->padding, volume->dilation},
            volume->layout,
            volume->ceil_mode,
            volume->count_include_pad};
    if (attribute_is_unset(call, a.window.stride))
        a.window.stride = a.window.kernel;
    return a;
}

/* For a planned call. What overhangs the padding in every window counts for nothing, and is cut. */
static clarion_status read_pooling(const op_call *call, pooling *p)
{
    pool_attributes a = attributes_of(call);
    *p = (pooling){.order = a.order,
                   .is_average = call->op->info.id == CLARION_OP_AVG_POOL2D ||
                                 call->op->info.id == CLARION_OP_AVG_POOL3D};
    p->counts_padding = p->is_average && a.count_include_pad;
    TRY(volume_read_window(&a.window, p->window));
    shape x = volume_of(call->inputs[0], p->order).shape;
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        clarion_window_axis *w = &p->window[i];
        w->kernel = min_i64(w->kernel,
                            divide_up(w->before + x.sizes[VOLUME_Z + i] + w->after, w->dilation));
    }
    return CLARION_OK;
}

/* Every window must start before the end of x, and end after its start. */
static clarion_status check_windows(const op_call *call, const window_attributes *given,
                                    const clarion_window_axis window[SPATIAL_AXES], const shape *x)
{
    int64_t spans[SPATIAL_AXES];
    for (size_t i = 0; i < SPATIAL_AXES; i++)
        spans[i] = window_axis_span(&window[i]);
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        if (max_i64(window[i].before, window[i].after) >= spans[i])
            return REFUSE(CLARION_ERR_VALUE, "padding is %s, but must be less than the kernel, %s",
                          format_list(given->padding, 2 * given->axes).text,
                          format_list(&spans[SPATIAL_AXES - given->axes], given->axes).text);
        if (x->sizes[VOLUME_Z + i] == 0)
            return REFUSE(CLARION_ERR_SHAPE, "x is %s, whose images have no elements",
                          format_shape(tensor_shape(call->inputs[0])).text);
    }
    return CLARION_OK;
}

static clarion_status plan_pool(const op_call *call, op_result *results)
{
    pool_attributes a = attributes_of(call);
    clarion_window_axis window[SPATIAL_AXES];
    TRY(volume_check(call, a.window.axes));
    TRY(volume_read_window(&a.window, window));
    shape volume = volume_of(call->inputs[0], a.order).shape;
    TRY(check_windows(call, &a.window, window, &volume));
    TRY(volume_count_windows(window, a.ceil_mode, &volume));
    shape s = volume_shape_as(&volume, a.window.axes, a.order);
    results[0] = result_computed(call->inputs[0]->dtype, &s);
    return CLARION_OK;
}

static clarion_status offer_images(const op_call *call, const pooling *p)
{
    const clarion_window_axis *rows = &p->window[1], *columns = &p->window[2];
    clarion_window window = {
        .kernel = {rows->kernel, columns->kernel},
        .stride = {rows->stride, columns->stride},
        .dilation = {1, 1},
        .before = {rows->before, columns->before},
        .after = {rows->after, columns->after},
    };
    layout x = image_channels_first(call->inputs[0], p->order);
    layout y = image_channels_first(call->outputs[0], p->order);
    clarion_view input = view_through(call->inputs[0], &x);
    clarion_view output = view_through(call->outputs[0], &y);
    clarion_pool2d_args args = {
        .size = sizeof args,
        .op = call->op->info.id,
        .counts_padding = p->counts_padding,
        .input = &input,
        .output = &output,
        .window = &window,
    };
    return CALL_SLOT(call->device, math.pool2d, &args);
}

static clarion_status offer_pool(const op_call *call)
{
    pooling p;
    TRY(read_pooling(call, &p));
    if (tensor_shape(call->inputs[0])->rank == IMAGE_RANK) {
        clarion_status status = offer_images(call, &p);
        if (status != CLARION_DECLINED)
            return status;
    }
    clarion_volume_args args = {.window = {p.window[0], p.window[1], p.window[2]},
                                .counts_padding = p.counts_padding};
    return volume_offer(call, p.is_average ? &avg_pool3d_op : &max_pool3d_op, p.order, args);
}

static clarion_status compose_pool(const op_call *call)
{
    pooling p;
    TRY(read_pooling(call, &p));
    return pool_by_axes(call->device, &p, call->inputs[0], call->outputs[0]);
}

#define POOL3D_ATTRIBUTES                                                                          \
    POOL_ATTRIBUTES(clarion_pool3d_params, "1,1,1", "0,0,0,0,0,0"),                                \
        ATTRIBUTE(clarion_pool3d_params, dilation, INT_LIST, DEFAULT("1,1,1"))

#define POOL_OP(name, formula, ...)                                                                \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula "; the stride defaults to the kernel"),              \
            .inputs = PARAMETERS(TENSOR("x")), .attributes = ATTRIBUTES(__VA_ARGS__),              \
            .outputs = PARAMETERS(TENSOR("y")), .plan = plan_pool, .native = offer_pool,           \
            .rule = compose_pool,                                                                  \
    }

const op_def max_pool2d_op = POOL_OP(max_pool2d, "the greatest of each window", POOL2D_ATTRIBUTES);

const op_def avg_pool2d_op =
    POOL_OP(avg_pool2d, "the mean of each window", POOL2D_ATTRIBUTES,
            ATTRIBUTE(clarion_pool2d_params, count_include_pad, BOOL, DEFAULT("true")));

const op_def max_pool3d_op = POOL_OP(max_pool3d, "the greatest of each window", POOL3D_ATTRIBUTES);

const op_def avg_pool3d_op =
    POOL_OP(avg_pool3d, "the mean of each window", POOL3D_ATTRIBUTES,
            ATTRIBUTE(clarion_pool3d_params, count_include_pad, BOOL, DEFAULT("true")));

/* An average has an attribute for every field, and a maximum does not. */
void clarion_pool2d_params_init(clarion_pool2d_params *params, size_t size)
{
    params_init(&avg_pool2d_op, params, size);
}

void clarion_pool3d_params_init(clarion_pool3d_params *params, size_t size)
{
    params_init(&avg_pool3d_op, params, size);
}

clarion_status pool2d_params_read(const op_def *op, const clarion_pool2d_params *given,
                                  clarion_pool2d_params *whole)
{
    TRY(failing_as(op->info.name, params_read(op, given, whole)));
    for (size_t i = 0; i < 2; i++)
        whole->stride[i] = whole->stride[i] ? whole->stride[i] : whole->kernel[i];
    return CLARION_OK;
}

static clarion_status run_pool2d(const op_def *op, clarion_device *device, clarion_tensor *x,
                                 const clarion_pool2d_params *params, clarion_tensor **y)
{
    clarion_pool2d_params p;
    TRY(pool2d_params_read(op, params, &p));
    return op_run_one(op, device, &x, 1, &p, y);
}

clarion_status clarion_max_pool2d(clarion_device *device, clarion_tensor *x,
                                  const clarion_pool2d_params *params, clarion_tensor **y)
{
    return run_pool2d(&max_pool2d_op, device, x, params, y);
}

clarion_status clarion_avg_pool2d(clarion_device *device, clarion_tensor *x,
                                  const clarion_pool2d_params *params, clarion_tensor **y)
{
    return run_pool2d(&avg_pool2d_op, device, x, params, y);
}

static clarion_status run_pool3d(const op_def *op, clarion_device *device, clarion_tensor *x,
                                 const clarion_pool3d_params *params, clarion_tensor **y)
{
    clarion_pool3d_params p;
    TRY(failing_as(op->info.name, params_read(op, params, &p)));
    for (size_t i = 0; i < 3; i++)
        p.stride[i] = p.stride[i] ? p.stride[i] : p.kernel[i];
    return op_run_one(op, device, &x, 1, &p, y);
}

clarion_status clarion_max_pool3d(clarion_device *device, clarion_tensor *x,
                                  const clarion_pool3d_params *params, clarion_tensor **y)
{
    return run_pool3d(&max_pool3d_op, device, x, params, y);
}

clarion_status clarion_avg_pool3d(clarion_device *device, clarion_tensor *x,
                                  const clarion_pool3d_params *params, clarion_tensor **y)
{
    return run_pool3d(&avg_pool3d_op, device, x, params, y);
}
