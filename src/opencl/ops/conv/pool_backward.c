/* The gradients of the pools: cl/ops/conv/pool_backward.cl. */
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/conv/window.h"
#include "opencl/ops/slots.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/conv/pool_backward_args.h"

enum { X, DY };

typedef struct pool_variant {
    uint8_t finds_winners, is_max;
    uint8_t dtype, width, index_bits;
    uint8_t access; /* Of the image and of dy. The winners always have their channels last. */
} pool_variant;

static void write_kernel(source *s, const void *variant)
{
    const pool_variant *v = variant;
    clarion_dtype sums = dtype_compute(v->dtype);
    source_start(s, v->width, v->index_bits);
    source_define_int(s, "FINDS_WINNERS", v->finds_winners);
    source_define_int(s, "IS_MAX", v->is_max);
    storage_bind(s, "IMAGE", v->dtype, v->access);
    storage_bind(s, "DY", v->dtype, v->access);
    storage_bind(s, "WINNERS", CLARION_I32,
                 v->access == ACCESS_ALIGNED ? ACCESS_ALIGNED : ACCESS_CONTIGUOUS);
    source_include(s, "math/real/base.cl", sums);
    source_include(s, "ops/conv/pool_backward.cl", sums);
}

static const kernel_recipe winners_recipe = {"max_pool_winners", write_kernel};
static const kernel_recipe gradient_recipe = {"pool_backward", write_kernel};

static pool_operand operand_of(const clarion_view *view, clarion_layout order)
{
    const int64_t *s = view->strides;
    return order == CLARION_NHWC ? (pool_operand){view->offset, s[0], s[3], s[1], s[2]}
                                 : (pool_operand){view->offset, s[0], s[1], s[2], s[3]};
}

/* `i` is 0 for y, and 1 for x. */
static pool_axis axis_of(const clarion_op_args *args, size_t i)
{
    const clarion_pool2d_params *p = args->params;
    size_t axis = (p->layout == CLARION_NHWC ? 1 : 2) + i;
    int64_t size = args->inputs[X].shape[axis];
    bool counts_padding = args->op == CLARION_OP_AVG_POOL2D_BACKWARD && p->count_include_pad;
    return (pool_axis){
        .size = size,
        .windows = args->inputs[DY].shape[axis],
        .kernel_size = p->kernel[i],
        .stride = p->stride[i],
        .pad = p->padding[i],
        .low = counts_padding ? -p->padding[i] : 0,
        .high = counts_padding ? size + p->padding[2 + i] : size,
    };
}

/* The most elements in a window. */
static int64_t taps_of(const pool_args *s)
{
    return min_i64(s->y.kernel_size, s->y.size) * min_i64(s->x.kernel_size, s->x.size);
}

/* The most windows that hold one element. */
static int64_t overlap_of(const pool_args *s)
{
    return min_i64(divide_up(s->y.kernel_size, s->y.stride), s->y.windows) *
           min_i64(divide_up(s->x.kernel_size, s->x.stride), s->x.windows);
}

static bool coordinates_fit(const pool_axis *a)
{
    return a->windows * a->stride + a->kernel_size + a->size < MAX_NARROW_OFFSET;
}

static bool is_supported(const pool_args *s, bool is_max)
{
    if (!coordinates_fit(&s->y) || !coordinates_fit(&s->x) || overlap_of(s) > MAX_WINDOW_AREA)
        return false;
    return !is_max || (taps_of(s) <= MAX_WINDOW_AREA && s->y.size * s->x.size <= INT32_MAX);
}

static bool is_aligned(const pool_operand *t, const clarion_view *view, int64_t width)
{
    return (t->offset | t->batch_stride | t->y_stride | t->x_stride) % width == 0 &&
           view->buffer->alignment >= width * dtype_size(view->dtype);
}

static pool_variant choose_variant(const clarion_queue *queue, const clarion_op_args *args,
                                   const pool_args *s, const clarion_view *image)
{
    enum { GPU_WIDTH = 4 };
    const clarion_view *dy = &args->inputs[DY];
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t most = max_i64(max_i64(view_max_offset(image), view_max_offset(dy)),
                           max_i64(view_count(image), view_count(dy)));
    pool_variant v = {
        .is_max = args->op == CLARION_OP_MAX_POOL2D_BACKWARD,
        .dtype = (uint8_t)image->dtype,
        .width = (uint8_t)(is_cpu ? register_lanes(queue, image->dtype) : GPU_WIDTH),
        .index_bits = !is_cpu && most < MAX_NARROW_OFFSET ? 32 : 64,
        .access = ACCESS_STRIDED,
    };
    if (s->image.channel_stride == 1 && s->dy.channel_stride == 1)
        v.access = !is_cpu && s->channels % v.width == 0 && is_aligned(&s->image, image, v.width) &&
                           is_aligned(&s->dy, dy, v.width)
                       ? ACCESS_ALIGNED
                       : ACCESS_CONTIGUOUS;
    return v;
}

/* One of the two launches. `winners` is dy again for a mean, which does not read it. */
static clarion_status launch(clarion_queue *queue, const clarion_op_args *args, pool_args s,
                             bool finds_winners, const clarion_view *winners,
                             clarion_message *error)
{
    const clarion_pool2d_params *params = args->params;
    const clarion_view *image = finds_winners ? &args->inputs[X] : args->outputs;
    s.image = operand_of(image, params->layout);
    s.winners = operand_of(winners, CLARION_NHWC);
    pool_variant v = choose_variant(queue, args, &s, image);
    v.finds_winners = finds_winners;
    kernel *k;
    TRY(kernel_find(queue, finds_winners ? &winners_recipe : &gradient_recipe, &v, sizeof v, &k,
                    error));

    int64_t vectors = divide_up(s.channels, v.width);
    bool has_channels_last = abs_i64(s.image.channel_stride) < abs_i64(s.image.x_stride);
    int64_t terms = finds_winners ? taps_of(&s) : overlap_of(&s);
    int64_t longest_run = queue->schedule == SCHEDULE_CPU ? item_vector_limit(queue) / terms : 1;
    s.inner_vectors = has_channels_last ? vectors : 1;
    s.outer_vectors = has_channels_last ? 1 : vectors;
    s.rows = finds_winners ? s.y.windows : s.y.size;
    s.columns = finds_winners ? s.x.windows : s.x.size;
    s.run = min_i64(max_i64(longest_run, 1), s.columns);
    s.runs = divide_up(s.columns, s.run);

    index_struct room;
    kernel_arg list[5];
    size_t count = 0;
    list[count++] = ARG_BUFFER(args->inputs[finds_winners ? X : DY].buffer);
    list[count++] = ARG_BUFFER(winners->buffer);
    if (!finds_winners)
        list[count++] = ARG_BUFFER(image->buffer);
    list[count++] = ARG_INDICES(&room, v.index_bits, s);
    task_grid tasks = {image->shape[0] * vectors * s.rows * s.runs, s.run * terms, v.index_bits};
    return tasks_launch(queue, k, list, count, tasks, error);
}

static clarion_status run_gradient(clarion_queue *queue, const clarion_op_args *args,
                                   clarion_message *error)
{
    const clarion_pool2d_params *params = args->params;
    if (!CLARION_ARGS_KNOWN(params))
        return CLARION_DECLINED;
    const clarion_view *dy = &args->inputs[DY];
    bool is_max = args->op == CLARION_OP_MAX_POOL2D_BACKWARD;
    pool_args s = {.y = axis_of(args, 0),
                   .x = axis_of(args, 1),
                   .dy = operand_of(dy, params->layout),
                   .channels = dy->shape[params->layout == CLARION_NHWC ? 3 : 1]};
    if (!is_supported(&s, is_max))
        return CLARION_DECLINED;
    if (!is_max)
        return launch(queue, args, s, false, dy, error);

    scratch_tensor winners = {0};
    shape windows = {4, {dy->shape[0], s.y.windows, s.x.windows, s.channels}};
    TRY(scratch_create(&winners, queue, &windows, CLARION_I32, error));
    clarion_status status = launch(queue, args, s, true, &winners.view, error);
    if (status == CLARION_OK)
        status = launch(queue, args, s, false, &winners.view, error);
    scratch_destroy(&winners, queue);
    return status;
}

clarion_status general_max_pool2d_backward(clarion_queue *queue, const clarion_op_args *args,
                                           clarion_message *error)
{
    return run_gradient(queue, args, error);
}

clarion_status general_avg_pool2d_backward(clarion_queue *queue, const clarion_op_args *args,
                                           clarion_message *error)
{
    return run_gradient(queue, args, error);
}
