#include "opencl/ops/conv/col2im.h"

#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"

#include "cl/ops/conv/col2im_args.h"

/* It has no padding. */
typedef struct col2im_variant {
    operands_variant operands;
    uint16_t along_channels, is_depthwise;
} col2im_variant;

static void write_col2im(source *s, const void *variant)
{
    const col2im_variant *v = variant;
    operands_write(s, &v->operands);
    operands_write_image(s, &v->operands, OPERAND_A);
    source_define_int(s, "ALONG_CHANNELS", v->along_channels);
    source_define_int(s, "IS_DEPTHWISE", v->is_depthwise);
    source_include(s, "ops/conv/col2im.cl", operands_sum_type(&v->operands));
}

static const kernel_recipe recipe = {"col2im", write_col2im};

static int64_t greatest_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : greatest_divisor(b, a % b);
}

/* The x in [0, modulus) with a x = 1, by Euclid's algorithm. The two have no common factor. */
static int64_t modular_inverse(int64_t a, int64_t modulus)
{
    a %= modulus;
    return a <= 1 ? a : modulus - (modular_inverse(modulus, a) * modulus - 1) / a;
}

/* The most taps that land on one output, along an axis with this many pixels. */
static int64_t count_taps(const clarion_window_axis *w, int64_t pixels)
{
    int64_t divisor = greatest_divisor(w->stride, w->dilation);
    return min_i64(divide_up(w->kernel, w->stride / divisor),
                   divide_up(pixels, w->dilation / divisor));
}

/* A bound on the coordinates that the kernel computes along an axis, spare lanes included. */
static double count_coordinates(const clarion_window_axis *w, int64_t outputs)
{
    enum { MAX_LANES = 16 };
    return (double)(outputs + w->before + window_axis_span(w)) +
           (double)w->stride * (double)(MAX_LANES + w->stride + w->dilation);
}

bool col2im_is_supported(const clarion_queue *queue, const clarion_view *x, const clarion_view *y,
                         const clarion_window_axis *window)
{
    enum { MAX_TAPS = 4096 };
    double taps = 1;
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        if (count_coordinates(&window[i], y->shape[VOLUME_Z + i]) >= (double)MAX_NARROW_OFFSET)
            return false;
        taps *= (double)count_taps(&window[i], x->shape[VOLUME_Z + i]);
    }
    return taps <= (double)min_i64(MAX_TAPS, item_vector_limit(queue));
}

/* Along an axis of one element a stride means nothing, and may be too large to multiply. */
static int64_t stride_of(const clarion_view *view, size_t axis)
{
    return view && view->shape[axis] > 1 ? view->strides[axis] : 0;
}

static col2im_axis axis_of(const col2im_problem *p, size_t i)
{
    const clarion_window_axis *w = &p->window[i];
    int64_t divisor = greatest_divisor(w->stride, w->dilation);
    col2im_axis a = {
        .pixels = p->views[OPERAND_A]->shape[COLUMNS_Z + i],
        .outputs = p->views[OPERAND_OUT]->shape[COLUMNS_Z + i],
        .kernel_size = w->kernel,
        .stride = w->stride,
        .dilation = w->dilation,
        .pad = w->before,
        .divisor = divisor,
        .tap_step = w->stride / divisor,
        .pixel_step = w->dilation / divisor,
        .inverse = modular_inverse(w->dilation / divisor, w->stride / divisor),
        .pixel_stride = stride_of(p->views[OPERAND_A], COLUMNS_Z + i),
        .tap_stride = stride_of(p->views[OPERAND_A], COLUMNS_TAP + i),
        .weight_stride = stride_of(p->views[OPERAND_B], COLUMNS_TAP + i),
        .out_stride = stride_of(p->views[OPERAND_OUT], COLUMNS_Z + i),
    };
    if (a.tap_step < a.kernel_size) {
        a.image_step = a.tap_step * a.tap_stride - a.pixel_step * a.pixel_stride;
        a.weight_step = a.tap_step * a.weight_stride;
    }
    return a;
}

static col2im_operand operand_of(const clarion_view *view)
{
    return (col2im_operand){view ? view->offset : 0, stride_of(view, COLUMNS_BATCH),
                            stride_of(view, COLUMNS_GROUP), stride_of(view, COLUMNS_CHANNEL)};
}

/* A bound on the offsets that the kernel computes, and on its tasks. */
static int64_t bound_offsets(const col2im_problem *p)
{
    const clarion_view *out = p->views[OPERAND_OUT];
    double most = (double)view_count(out) * 2;
    for (size_t k = 0; k < COUNT_OF(p->views); k++) {
        const clarion_view *view = p->views[k];
        double reach = view ? (double)view_max_offset(view) : 0;
        for (size_t i = 0; i < SPATIAL_AXES; i++)
            reach += count_coordinates(&p->window[i], out->shape[COLUMNS_Z + i]) *
                     (double)abs_i64(stride_of(view, COLUMNS_Z + i));
        most = reach > most ? reach : most;
    }
    return most < (double)MAX_ELEMENTS ? (int64_t)most : MAX_ELEMENTS;
}

static col2im_variant choose_variant(const clarion_queue *queue, const col2im_problem *p)
{
    const clarion_view *image = p->views[OPERAND_A], *out = p->views[OPERAND_OUT];
    clarion_dtype dtypes[OPERAND_COUNT] = {[OPERAND_B] = image->dtype};
    for (size_t k = 0; k < COUNT_OF(p->views); k++)
        if (p->views[k])
            dtypes[k] = p->views[k]->dtype;
    col2im_variant v = {
        operands_choose(queue, dtypes, p->activation, bound_offsets(p)),
        .along_channels =
            out->shape[COLUMNS_CHANNEL] > 1 &&
            abs_i64(out->strides[COLUMNS_CHANNEL]) <= abs_i64(out->strides[COLUMNS_TAP - 1]),
        .is_depthwise = p->views[OPERAND_B] != NULL,
    };
    for (int k = OPERAND_A; v.along_channels && k <= OPERAND_OUT; k += OPERAND_OUT) {
        int64_t offsets = p->views[k]->offset;
        for (size_t axis = 0; axis < COLUMNS_RANK; axis++)
            offsets |= axis == COLUMNS_CHANNEL ? 0 : stride_of(p->views[k], axis);
        operands_align(&v.operands, queue, k, p->views[k]->buffer, offsets);
    }
    return v;
}

static task_grid plan_tasks(const clarion_queue *queue, const col2im_problem *p,
                            const col2im_variant *v, col2im_args *a)
{
    /* The vectors of a task share the divisions that find its taps. */
    enum { CPU_VECTORS = 256, GPU_VECTORS = 4 };
    const int64_t *pixels = &p->views[OPERAND_A]->shape[COLUMNS_Z];
    int64_t taps = 1;
    for (size_t i = 0; i < SPATIAL_AXES; i++)
        taps *= count_taps(&p->window[i], pixels[i]);
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    int64_t vectors = max_i64(
        min_i64(is_cpu ? CPU_VECTORS : GPU_VECTORS, item_vector_limit(queue) / (2 * taps)), 1);

    /* A GPU's neighbours in memory belong to different work-items, and a CPU's to the same. */
    int64_t width = v->operands.width, outputs = divide_up(a->x.outputs, a->x.stride);
    int64_t across =
        is_cpu ? min_i64(divide_up(v->along_channels ? a->channels : outputs, width), vectors) : 1;
    a->channel_run = v->along_channels ? across * width : min_i64(vectors / across, a->channels);
    a->run = v->along_channels ? min_i64(vectors / across, outputs) : across * width;
    a->channel_runs = divide_up(a->channels, a->channel_run);
    a->runs = divide_up(outputs, a->run);
    a->phases = min_i64(a->x.stride, a->x.outputs);
    int64_t lines =
        p->views[OPERAND_OUT]->shape[COLUMNS_BATCH] * a->groups * a->z.outputs * a->y.outputs;
    return (task_grid){lines * a->channel_runs * a->runs * a->phases,
                       divide_up(a->channel_run * a->run, width) * (taps + 1),
                       v->operands.index_bits};
}

clarion_status col2im_run(clarion_queue *queue, const col2im_problem *p, clarion_message *error)
{
    col2im_variant v = choose_variant(queue, p);
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    col2im_args indices = {
        .z = axis_of(p, 0),
        .y = axis_of(p, 1),
        .x = axis_of(p, 2),
        .image = operand_of(p->views[OPERAND_A]),
        .weight = operand_of(p->views[OPERAND_B]),
        .out = operand_of(p->views[OPERAND_OUT]),
        .bias = operand_of(p->views[OPERAND_BIAS]),
        .max_offset = view_max_offset(p->views[OPERAND_A]),
        .groups = p->views[OPERAND_OUT]->shape[COLUMNS_GROUP],
        .channels = p->views[OPERAND_OUT]->shape[COLUMNS_CHANNEL],
    };
    task_grid tasks = plan_tasks(queue, p, &v, &indices);
    index_struct room;
    activation_args numbers;
    kernel_arg args[COUNT_OF(p->views) + 3];
    size_t count = 0;
    for (; count < COUNT_OF(p->views); count++)
        args[count] = ARG_BUFFER(p->views[p->views[count] ? count : OPERAND_A]->buffer);
    args[count++] = ARG_INDICES(&room, v.operands.index_bits, indices);
    args[count++] = activation_pack(&numbers, &v.operands, p->activation);
    return tasks_launch(queue, k, args, count, tasks, error);
}
