/* The gradients of max_pool2d and avg_pool2d. Their rules take one axis at a time. */
#include "ops/common/movement.h"
#include "ops/linalg/layer.h"
#include "ops/linalg/pool.h"
#include "ops/linalg/window.h"

enum { X, DY };

static bool is_average(const op_call *call)
{
    return call->op->info.id == CLARION_OP_AVG_POOL2D_BACKWARD;
}

/* The call's params, with the stride that a call by name may leave out. */
static clarion_pool2d_params params_of(const op_call *call)
{
    const clarion_pool2d_params *given = call->params;
    clarion_pool2d_params p = *given;
    if (attribute_is_unset(call, given->stride))
        memcpy(p.stride, p.kernel, sizeof p.stride);
    return p;
}

static clarion_status plan_gradient(const op_call *call, op_result *results)
{
    const op_def *pool = is_average(call) ? &avg_pool2d_op : &max_pool2d_op;
    const shape *dy = tensor_shape(call->inputs[DY]);
    clarion_pool2d_params params = params_of(call);
    op_result y;
    TRY(pool->plan(&(op_call){pool, NULL, call->inputs, 1, &params, .output_count = 1}, &y));
    TRY(check_same_dtype(call, DY, X));
    if (!shape_equal(dy, &y.layout.shape))
        return REFUSE(CLARION_ERR_SHAPE, "dy is %s, but the pool gives %s", format_shape(dy).text,
                      format_shape(&y.layout.shape).text);
    results[0] = result_like(call->inputs[X]);
    return CLARION_OK;
}

static clarion_status offer_gradient(const op_call *call)
{
    clarion_pool2d_params params = params_of(call);
    op_call resolved = *call;
    resolved.params = &params;
    return op_offer_general(&resolved);
}

/* The windows along y or x of an [N, C, H, W]. */
typedef struct pool_axis {
    size_t axis;
    int64_t size, windows;
    int64_t kernel, stride, before;
    int64_t low, high; /* Coordinates from `low` to below `high` count in an average. */
} pool_axis;

static pool_axis axis_of_pool(const op_call *call, size_t i)
{
    clarion_pool2d_params p = params_of(call);
    int64_t size = image_channels_first(call->inputs[X], p.layout).shape.sizes[IMAGE_Y + i];
    return (pool_axis){
        .axis = IMAGE_Y + i,
        .size = size,
        .windows = image_channels_first(call->inputs[DY], p.layout).shape.sizes[IMAGE_Y + i],
        .kernel = p.kernel[i],
        .stride = p.stride[i],
        .before = p.padding[i],
        .low = p.count_include_pad ? -p.padding[i] : 0,
        .high = p.count_include_pad ? size + p.padding[2 + i] : size,
    };
}

static clarion_tensor *channels_first(rule *r, const op_call *call, clarion_tensor *t)
{
    layout l = image_channels_first(t, params_of(call).layout);
    return rule_view(r, t, &l);
}

/*
 * Each result along an axis is reduced from a few *terms*, which are gathered onto an axis that
 * follows it. A *slab* is as many results as keep that copy small.
 */
typedef struct slab {
    size_t axis;
    int64_t first, count, terms;
} slab;

/* `result` is the shape of them all. */
static slab first_slab(const shape *result, size_t axis, int64_t terms)
{
    int64_t others = shape_count(result) / result->sizes[axis];
    int64_t most = max_i64(RULE_ELEMENTS / others / terms, 1);
    return (slab){axis, 0, min_i64(most, result->sizes[axis]), terms};
}

static slab next_slab(slab s, const shape *result)
{
    s.first += s.count;
    s.count = min_i64(s.count, result->sizes[s.axis] - s.first);
    return s;
}

/* The slab's part of a result, with an axis of one term. */
static clarion_tensor *slab_of(rule *r, const slab *s, clarion_tensor *result)
{
    layout l = layout_narrow(&result->layout, s->axis, s->first, s->count);
    layout_insert_axis(&l, s->axis + 1, 1, 0);
    return rule_view(r, result, &l);
}

/* `at` is [count, terms]. */
static clarion_tensor *gather_terms(rule *r, const slab *s, clarion_tensor *t, clarion_tensor *at)
{
    clarion_tensor **terms = rule_output(r);
    RULE_STEP(r, clarion_gather(r->device, t, at, (int64_t)s->axis, terms));
    return *terms;
}

/* The greatest element of each window so far, and its row-major position in x. */
typedef struct winners {
    clarion_tensor *value, *position;
} winners;

static clarion_status play_slab(clarion_device *device, const pool_axis *a, const slab *s,
                                winners from, winners to)
{
    rule r = rule_begin(device);
    /* A window that the image cuts short repeats its last element. */
    rule_formula elements = {
        "start = (i + first) * stride - before; "
        "minimum(maximum(start, 0) + term, minimum(start + kernel, size) - 1)",
        "i, term, first, stride, before, kernel, size",
        INPUTS(rule_iota(&r, &(shape){2, {s->count, 1}}), rule_iota(&r, &(shape){1, {s->terms}}),
               rule_int(&r, s->first), rule_int(&r, a->stride), rule_int(&r, a->before),
               rule_int(&r, a->kernel), rule_int(&r, a->size)),
    };
    clarion_tensor *at = rule_eval(&r, elements);
    clarion_tensor *x = gather_terms(&r, s, from.value, at);
    clarion_tensor *position = gather_terms(&r, s, from.position, at);

    /* The greatest key is that of the last NaN, or else of the first element that is greatest. */
    clarion_tensor *top = RULE_REDUCE(&r, CLARION_OP_REDUCE_MAX, 2U << s->axis, "x", x);
    clarion_tensor *key = RULE_REDUCE(
        &r, CLARION_OP_REDUCE_MAX, 2U << s->axis,
        "where(isnan(x), position, where(x == top, ~position, -(2 ** 62)))", x, top, position);
    rule_store(&r, (clarion_tensor *[]){slab_of(&r, s, to.value), slab_of(&r, s, to.position)}, 2,
               RULE_FORMULA("top, where(key < 0, ~key, key)", top, key));
    return rule_end(&r);
}

static winners play_axis(rule *r, const pool_axis *a, winners from)
{
    if (r->status != CLARION_OK)
        return (winners){0};
    shape result = *tensor_shape(from.value);
    result.sizes[a->axis] = a->windows;
    winners to = {rule_create(r, from.value->dtype, &result), rule_create(r, CLARION_I64, &result)};
    for (slab s = first_slab(&result, a->axis, min_i64(a->kernel, a->size)); s.count > 0;
         s = next_slab(s, &result))
        RULE_STEP(r, play_slab(r->device, a, &s, from, to));
    return to;
}

/* Whether the image between the two passes is smaller with y pooled than with x pooled. */
static bool pools_y_first(const pool_axis *y, const pool_axis *x)
{
    return (double)y->windows * (double)x->size <= (double)y->size * (double)x->windows;
}

static clarion_status compose_max(const op_call *call)
{
    pool_axis axes[] = {axis_of_pool(call, 0), axis_of_pool(call, 1)};
    size_t first = pools_y_first(&axes[0], &axes[1]) ? 0 : 1;
    shape image = image_channels_first(call->inputs[X], params_of(call).layout).shape;
    shape elements = {1, {shape_count(&image)}};
    shape windows = {1, {shape_count(tensor_shape(call->inputs[DY]))}};
    clarion_dtype dtype = dtype_compute(call->inputs[DY]->dtype);

    rule r = rule_begin(call->device);
    winners w = {channels_first(&r, call, call->inputs[X]), rule_iota(&r, &image)};
    w = play_axis(&r, &axes[first], w);
    w = play_axis(&r, &axes[1 - first], w);
    clarion_tensor *positions = rule_reshape(&r, w.position, &windows);
    clarion_tensor *dy = rule_reshape(&r, channels_first(&r, call, call->inputs[DY]), &windows);
    dy = rule_cast(&r, dy, dtype);
    clarion_tensor *sums = rule_create(&r, dtype, &elements);
    RULE_STEP(&r, tensor_fill(r.device, sums, clarion_scalar_float(0)));
    RULE_STEP(&r, clarion_index_add(r.device, sums, positions, dy, 0, &sums));
    sums = rule_reshape(&r, sums, &image);
    RULE_STORE(&r, channels_first(&r, call, call->outputs[0]), "sums", sums);
    return rule_end(&r);
}

static clarion_status spread_slab(clarion_device *device, const pool_axis *a, const slab *s,
                                  clarion_tensor *from, clarion_tensor *to)
{
    shape table = {2, {s->count, s->terms}};
    rule r = rule_begin(device);
    /* The windows from the last that starts by an element, backwards. Not all of them hold it. */
    rule_formula windows = {
        "element = i + first; j = minimum((element + before) // stride, last) - term; "
        "start = j * stride - before; end = start + kernel; maximum(j, 0), "
        "where((j >= 0) & (end > element), minimum(end, high) - maximum(start, low), 0)",
        "i, term, first, last, stride, before, kernel, low, high",
        INPUTS(rule_iota(&r, &(shape){2, {s->count, 1}}), rule_iota(&r, &(shape){1, {s->terms}}),
               rule_int(&r, s->first), rule_int(&r, a->windows - 1), rule_int(&r, a->stride),
               rule_int(&r, a->before), rule_int(&r, a->kernel), rule_int(&r, a->low),
               rule_int(&r, a->high)),
    };
    clarion_tensor *at = rule_create(&r, CLARION_I64, &table);
    clarion_tensor *divisor = rule_create(&r, CLARION_I64, &table);
    rule_store(&r, (clarion_tensor *[]){at, divisor}, 2, windows);
    if (s->axis == IMAGE_Y)
        divisor = rule_reshape(&r, divisor, &(shape){3, {s->count, s->terms, 1}});
    clarion_tensor *dy = gather_terms(&r, s, from, at);
    clarion_tensor *sums = RULE_REDUCE(&r, CLARION_OP_REDUCE_SUM, 2U << s->axis,
                                       "where(divisor > 0, dy / divisor, 0)", divisor, dy);
    RULE_STORE(&r, slab_of(&r, s, to), "sums", sums);
    return rule_end(&r);
}

/* Give each element of `to` its share of every window of `from` that holds it. */
static void spread_axis(rule *r, const pool_axis *a, clarion_tensor *from, clarion_tensor *to)
{
    if (r->status != CLARION_OK)
        return;
    int64_t terms = min_i64(divide_up(a->kernel, a->stride), a->windows);
    for (slab s = first_slab(tensor_shape(to), a->axis, terms); s.count > 0;
         s = next_slab(s, tensor_shape(to)))
        RULE_STEP(r, spread_slab(r->device, a, &s, from, to));
}

static clarion_status compose_average(const op_call *call)
{
    pool_axis axes[] = {axis_of_pool(call, 0), axis_of_pool(call, 1)};
    size_t first = pools_y_first(&axes[0], &axes[1]) ? 1 : 0;
    shape between = image_channels_first(call->inputs[DY], params_of(call).layout).shape;
    between.sizes[axes[first].axis] = axes[first].size;

    rule r = rule_begin(call->device);
    clarion_tensor *halfway = rule_create(&r, dtype_compute(call->inputs[DY]->dtype), &between);
    spread_axis(&r, &axes[first], channels_first(&r, call, call->inputs[DY]), halfway);
    spread_axis(&r, &axes[1 - first], halfway, channels_first(&r, call, call->outputs[0]));
    return rule_end(&r);
}

#define POOL_GRADIENT_OP(name, compose, formula, ...)                                              \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula),                                                    \
            .inputs = PARAMETERS(TENSOR("x"), TENSOR("dy")),                                       \
            .attributes = ATTRIBUTES(__VA_ARGS__), .outputs = PARAMETERS(TENSOR("dx")),            \
            .plan = plan_gradient, .native = offer_gradient, .rule = (compose),                    \
    }

const op_def max_pool2d_backward_op = POOL_GRADIENT_OP(
    max_pool2d_backward, compose_max,
    "the sum of dy over the windows that an element wins: as the last NaN, or the first greatest",
    POOL2D_ATTRIBUTES);

const op_def avg_pool2d_backward_op = POOL_GRADIENT_OP(
    avg_pool2d_backward, compose_average,
    "the sum of dy / divisor over the windows that hold an element; x gives only the shape",
    POOL2D_ATTRIBUTES, ATTRIBUTE(clarion_pool2d_params, count_include_pad, BOOL, DEFAULT("true")));

static clarion_status run_typed(const op_def *op, clarion_device *device, clarion_tensor *x,
                                clarion_tensor *dy, const clarion_pool2d_params *params,
                                clarion_tensor **dx)
{
    clarion_pool2d_params p;
    TRY(pool2d_params_read(op, params, &p));
    return op_run_one(op, device, INPUTS(x, dy), 2, &p, dx);
}

clarion_status clarion_max_pool2d_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, const clarion_pool2d_params *params,
                                           clarion_tensor **dx)
{
    return run_typed(&max_pool2d_backward_op, device, x, dy, params, dx);
}

clarion_status clarion_avg_pool2d_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, const clarion_pool2d_params *params,
                                           clarion_tensor **dx)
{
    return run_typed(&avg_pool2d_backward_op, device, x, dy, params, dx);
}
