#include "opencl/ops/conv/window.h"

#include "opencl/launch/schedule.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/slots.h"

/* The one kernel size that is unrolled. */
enum { STENCIL_SIZE = 3 };

/* The longest walk of cl/ops/conv/stencil_cpu.cl, which bounds the memory that a task spans. */
enum { TASK_STEPS = 64 };

/* It has no padding. */
typedef struct window_variant {
    operands_variant operands;
    uint8_t reduction, along_channels, kernel_size, step;
    uint32_t walk_stride; /* For cl/ops/conv/stencil_cpu.cl, or 0. */
} window_variant;

static void write_window(source *s, const void *variant)
{
    const window_variant *v = variant;
    operands_write(s, &v->operands);
    operands_write_image(s, &v->operands, OPERAND_A);
    source_include_op(s, "maximum", operands_sum_type(&v->operands));
    source_define_int(s, "REDUCTION", v->reduction);
    source_define_int(s, "ALONG_CHANNELS", v->along_channels);
    source_define_int(s, "KERNEL_SIZE", v->kernel_size);
    source_define_int(s, "LANE_STRIDE", v->step);
    source_define_int(s, "WALK_STRIDE", v->walk_stride);
    source_include(s, v->walk_stride ? "ops/conv/stencil_cpu.cl" : "ops/conv/window.cl",
                   operands_sum_type(&v->operands));
}

static const kernel_recipe recipe = {"sliding_window", write_window};
static const kernel_recipe stencil_recipe = {"stencil_3x3", write_window};

bool window_is_supported(const clarion_view *image, const clarion_window *window)
{
    for (size_t i = 0; i < 2; i++)
        if (window_coordinates(image, window, i) >= MAX_NARROW_OFFSET)
            return false;
    return window_overhang(image, window) < MAX_ELEMENTS;
}

bool window_prefers_channels(const clarion_view *output)
{
    const int64_t *strides = output->strides;
    size_t pixel = output->shape[IMAGE_X] > 1 ? IMAGE_X : IMAGE_Y;
    return output->shape[IMAGE_CHANNEL] > 1 &&
           abs_i64(strides[IMAGE_CHANNEL]) < abs_i64(strides[pixel]);
}

clarion_status image_put_channels_last(clarion_queue *queue, const clarion_view **image,
                                       scratch_tensor *copy, clarion_message *error)
{
    const clarion_view *given = *image;
    if (given->strides[IMAGE_CHANNEL] == 1)
        return CLARION_OK;
    shape s = layout_of_view(given).shape;
    TRY(scratch_create(copy, queue, &s, given->dtype, error));
    scratch_reorder(copy, (size_t[]){IMAGE_CHANNEL, IMAGE_X, IMAGE_Y, IMAGE_BATCH});
    *image = &copy->view;
    return copy_view(queue, *image, given, error);
}

static bool fits_stencil(const window_problem *s, int64_t step)
{
    const int64_t *strides = &s->views[OPERAND_A]->strides[IMAGE_Y];
    for (size_t i = 0; i < 2; i++)
        if (s->window->kernel[i] != STENCIL_SIZE || s->window->dilation[i] != 1 || strides[i] < 0)
            return false;
    return step == 1 || step == 2;
}

/* 0 for y, and 1 for x, whose pixels are the nearest in memory where the channels are last. */
static size_t walk_axis(const window_variant *v)
{
    return v->along_channels ? 1 : 0;
}

/* The axis of the output that a vector's lanes run along. */
static size_t lane_axis(const window_variant *v)
{
    return v->along_channels ? IMAGE_CHANNEL : IMAGE_X;
}

static bool suits_cpu_stencil(const clarion_queue *queue, const window_problem *s,
                              const window_variant *v)
{
    const clarion_view *output = s->views[OPERAND_OUT];
    int64_t steps = min_i64(output->shape[IMAGE_Y + walk_axis(v)], TASK_STEPS);
    int64_t task_vectors = divide_up(output->shape[lane_axis(v)], v->operands.width) * steps;
    return queue->schedule == SCHEDULE_CPU && v->kernel_size && s->reduction != WINDOW_MEAN &&
           s->window->stride[walk_axis(v)] <= 2 && output->strides[lane_axis(v)] == 1 &&
           task_vectors <= item_vector_limit(queue);
}

/*
 * On a GPU, a window of four lanes overflows 64 registers. Along the channels each lane has weights
 * of its own, which overflow 96, and halves have eight lanes, which would leave room for few waves.
 */
static bool has_room_for_stencil(const clarion_queue *queue, const window_variant *v,
                                 clarion_dtype dtype)
{
    int registers = queue->profile->register_bytes / 4;
    if (queue->schedule == SCHEDULE_CPU)
        return true;
    return v->along_channels ? registers > 96 && !dtype_in(dtype, DTYPES_HALF) : registers > 64;
}

static window_variant choose_variant(const clarion_queue *queue, const window_problem *s)
{
    const clarion_view *image = s->views[OPERAND_A];
    const clarion_view *output = s->views[OPERAND_OUT];
    clarion_dtype dtypes[OPERAND_COUNT] = {[OPERAND_B] = image->dtype};
    int64_t max_offset = view_count(output);
    for (size_t i = 0; i < WINDOW_OPERANDS; i++) {
        if (s->views[i]) {
            dtypes[i] = s->views[i]->dtype;
            max_offset = max_i64(max_offset, view_max_offset(s->views[i]));
        }
    }
    max_offset += window_overhang(image, s->window);
    window_variant v = {operands_choose(queue, dtypes, s->activation, max_offset),
                        (uint8_t)s->reduction, .along_channels = window_prefers_channels(output)};

    int64_t step = v.along_channels ? image->strides[IMAGE_CHANNEL]
                                    : s->window->stride[1] * image->strides[IMAGE_X];
    if (has_room_for_stencil(queue, &v, image->dtype) && fits_stencil(s, step)) {
        v.kernel_size = STENCIL_SIZE;
        v.step = (uint8_t)step;
    }
    if (suits_cpu_stencil(queue, s, &v))
        v.walk_stride = (uint32_t)s->window->stride[walk_axis(&v)];
    if (v.along_channels) {
        operands_widen(&v.operands, queue, OPERAND_A);
        int64_t offsets = 0;
        for (int i = OPERAND_A; i <= OPERAND_OUT; i += OPERAND_OUT)
            offsets |= s->views[i]->offset | s->views[i]->strides[IMAGE_BATCH] |
                       s->views[i]->strides[IMAGE_Y] | s->views[i]->strides[IMAGE_X];
        operands_align(&v.operands, queue, OPERAND_A, image->buffer, offsets);
        operands_align(&v.operands, queue, OPERAND_OUT, output->buffer, offsets);
    }
    return v;
}

/* `i` is 0 for y, and 1 for x. */
static window_axis axis_of(const window_problem *s, size_t i, int64_t run)
{
    const clarion_window *w = s->window;
    const clarion_view *image = s->views[OPERAND_A];
    const clarion_view *weight = s->views[OPERAND_B];
    const clarion_view *output = s->views[OPERAND_OUT];
    size_t axis = IMAGE_Y + i;
    return (window_axis){
        .size = image->shape[axis],
        .outputs = output->shape[axis],
        .kernel_size = w->kernel[i],
        .stride = w->stride[i],
        .dilation = w->dilation[i],
        .pad = w->before[i],
        .low = s->counts_padding ? -w->before[i] : 0,
        .high = image->shape[axis] + (s->counts_padding ? w->after[i] : 0),
        .image_stride = image->strides[axis],
        .weight_stride = weight ? weight->strides[axis] : 0,
        .out_stride = output->strides[axis],
        .run = run,
        .runs = divide_up(output->shape[axis], run),
    };
}

static window_operand operand_of(const clarion_view *view, size_t channel_axis)
{
    if (!view)
        return (window_operand){0};
    return (window_operand){.offset = view->offset, .channel_stride = view->strides[channel_axis]};
}

/* All but the counts of tasks. The runs are the outputs in one task, along each axis. */
static window_args args_of(const window_problem *s, size_t walk, int64_t walk_run, int64_t side_run)
{
    const clarion_view *image = s->views[OPERAND_A];
    const clarion_view *output = s->views[OPERAND_OUT];
    return (window_args){
        .walk = axis_of(s, walk, walk_run),
        .side = axis_of(s, 1 - walk, side_run),
        .image = operand_of(image, IMAGE_CHANNEL),
        .weight = operand_of(s->views[OPERAND_B], WEIGHT_OUT),
        .out = operand_of(output, IMAGE_CHANNEL),
        .bias = operand_of(s->views[OPERAND_BIAS], 0),
        .channel_count = image->shape[IMAGE_CHANNEL],
        .image_batch_stride = image->strides[IMAGE_BATCH],
        .out_batch_stride = output->strides[IMAGE_BATCH],
        .max_offset = view_max_offset(image),
    };
}

/* The vectors that one work-item should make, of this many in all. */
static int64_t item_share(const clarion_queue *queue, const window_problem *s, int64_t vectors)
{
    enum { GPU_SHARE = 4, CPU_SHARE = 256 };
    if (queue->schedule == SCHEDULE_GPU)
        return vectors >= GPU_SHARE * gpu_saturating_items(queue) ? GPU_SHARE : 1;
    int64_t area = s->window->kernel[0] * s->window->kernel[1];
    return min_i64(divide_up(vectors, cpu_item_count(queue, vectors * area)), CPU_SHARE);
}

/* The longest run of at most `most` that divides `count` about evenly. */
static int64_t even_run(int64_t count, int64_t most)
{
    return divide_up(count, divide_up(count, max_i64(most, 1)));
}

static window_args plan_window(const clarion_queue *queue, const window_problem *s,
                               const window_variant *v)
{
    const int64_t *sizes = s->views[OPERAND_OUT]->shape;
    size_t walk = walk_axis(v);
    int64_t side_lanes = v->along_channels ? 1 : v->operands.width;
    int64_t steps = sizes[IMAGE_Y + walk];
    int64_t sides = divide_up(sizes[IMAGE_X - walk], side_lanes);
    int64_t channel_runs = divide_up(sizes[IMAGE_CHANNEL], v->operands.width / side_lanes);
    int64_t planes = sizes[IMAGE_BATCH] * channel_runs;

    int64_t share = item_share(queue, s, planes * sides * steps);
    int64_t run = even_run(steps, share);
    int64_t side_run = even_run(sides, share / run);
    window_args args = args_of(s, walk, run, side_run * side_lanes);
    args.task_count = planes * divide_up(steps, run) * divide_up(sides, side_run);
    args.channel_runs = channel_runs;
    args.item_tasks = 1;
    return args;
}

static window_args plan_stencil(const clarion_queue *queue, const window_problem *s,
                                const window_variant *v)
{
    const clarion_view *output = s->views[OPERAND_OUT];
    size_t walk = walk_axis(v);
    int64_t steps = output->shape[IMAGE_Y + walk];
    int64_t run = even_run(steps, TASK_STEPS);
    int64_t across = output->shape[lane_axis(v)];
    int64_t tasks = view_count(output) / across / steps * divide_up(steps, run);
    int64_t vectors = tasks * run * divide_up(across, v->operands.width);
    window_args args = args_of(s, walk, run, 1);
    args.task_count = tasks;
    args.item_tasks = divide_up(tasks, cpu_item_count(queue, vectors * STENCIL_SIZE));
    return args;
}

clarion_status window_run(clarion_queue *queue, const window_problem *s, clarion_message *error)
{
    window_variant v = choose_variant(queue, s);
    kernel *k;
    TRY(kernel_find(queue, v.walk_stride ? &stencil_recipe : &recipe, &v, sizeof v, &k, error));

    window_args indices = v.walk_stride ? plan_stencil(queue, s, &v) : plan_window(queue, s, &v);
    int64_t items = divide_up(indices.task_count, indices.item_tasks);
    index_struct room;
    activation_args numbers;
    kernel_arg args[WINDOW_OPERANDS + 2];
    for (size_t i = 0; i < WINDOW_OPERANDS; i++)
        args[i] = ARG_BUFFER(s->views[s->views[i] ? i : OPERAND_A]->buffer);
    args[WINDOW_OPERANDS] = ARG_INDICES(&room, v.operands.index_bits, indices);
    args[WINDOW_OPERANDS + 1] = activation_pack(&numbers, &v.operands, s->activation);
    int64_t group_size = queue->schedule == SCHEDULE_CPU ? 1 : gpu_group_size(queue, k, 0);
    double cost = vectors_cost(view_count(s->views[OPERAND_OUT]), 1,
                               s->window->kernel[0] * s->window->kernel[1] + 1);
    launch_grid grid = {divide_up(items, group_size), group_size, cost / (double)items};
    return kernel_launch(queue, k, args, COUNT_OF(args), grid, error);
}

/* Whether separable.c, which gets the pools that are declined here, would read far fewer taps. */
static bool prefers_two_passes(const clarion_window *w)
{
    int64_t rows_first = w->kernel[0] * w->stride[1] + w->kernel[1];
    int64_t columns_first = w->kernel[1] * w->stride[0] + w->kernel[0];
    return w->kernel[0] * w->kernel[1] / 2 > min_i64(rows_first, columns_first);
}

clarion_status opencl_pool2d(clarion_queue *queue, const clarion_pool2d_args *args,
                             clarion_message *error)
{
    /* A mean adds up each line and then the lines; past this, that could break its error bound. */
    enum { MAX_MEAN_ADDITIONS = 40 };
    if (!CLARION_ARGS_KNOWN(args) || !window_is_supported(args->input, args->window))
        return CLARION_DECLINED;
    const int64_t *kernel_size = args->window->kernel;
    bool is_maximum =
        args->op == CLARION_OP_MAX_POOL2D && kernel_size[0] * kernel_size[1] <= MAX_WINDOW_AREA;
    bool is_mean =
        args->op == CLARION_OP_AVG_POOL2D && kernel_size[0] + kernel_size[1] <= MAX_MEAN_ADDITIONS;
    if ((!is_maximum && !is_mean) || prefers_two_passes(args->window))
        return CLARION_DECLINED;

    window_problem s = {.reduction = is_mean ? WINDOW_MEAN : WINDOW_MAX,
                        .views = {[OPERAND_A] = args->input, [OPERAND_OUT] = args->output},
                        .window = args->window,
                        .counts_padding = args->counts_padding};
    return window_run(queue, &s, error);
}
