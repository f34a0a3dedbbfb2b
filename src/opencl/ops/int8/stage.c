/* An integer layer's geometry, and its first launch: cl/ops/int8/stage.cl. */
#include "opencl/launch/storage.h"
#include "opencl/ops/int8/int8.h"

void int8_write_common(source *s)
{
    static const clarion_dtype dtypes[] = {CLARION_U8, CLARION_I32, CLARION_F32};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        storage_include(s, dtypes[i]);
    source_include(s, "math/real/residual.cl", CLARION_F32);
    source_include(s, "math/real/rounding.cl", CLARION_F32);
}

/* All that the windows cover, or each window apart, as in im2col: whichever is shorter. */
static staged_axis stage_axis(const clarion_view *x, const clarion_view *y, const clarion_window *w,
                              size_t i)
{
    int64_t size = x->shape[GROUPED_Y + i], windows = y->shape[GROUPED_Y + i];
    int64_t covered = (windows - 1) * w->stride[i] + (w->kernel[i] - 1) * w->dilation[i] + 1;
    if (divide_up(covered, w->kernel[i]) <= windows)
        return (staged_axis){size, covered, 1, 1, 0, w->before[i]};
    return (staged_axis){size,         windows * w->kernel[i], w->kernel[i],
                         w->stride[i], w->dilation[i],         w->before[i]};
}

static int64_t table_words(const int8_layer *layer)
{
    return TABLE_AT(layer->sets * layer->panels, 0);
}

static int choose_index_bits(const clarion_queue *queue, const int8_layer *layer)
{
    const clarion_window *w = layer->params->window;
    double staged = 1;
    for (size_t axis = 0; axis < STAGED_RANK; axis++)
        staged *= (double)layer->staged_shape.sizes[axis];
    int64_t most = max_i64(view_max_offset(layer->y), table_words(layer));
    for (size_t i = 0; i < INT8_INPUTS; i++)
        most = max_i64(most, view_max_offset(&layer->inputs[i]));
    for (size_t i = 0; i < 2; i++)
        most = max_i64(most, w->before[i] + layer->axes[i].size + w->after[i] + w->stride[i] +
                                 w->dilation[i]);
    bool fits = most < MAX_NARROW_OFFSET && staged < (double)MAX_NARROW_OFFSET;
    return queue->schedule == SCHEDULE_GPU && fits ? 32 : 64;
}

int8_layer int8_layer_of(const clarion_queue *queue, const clarion_op_args *args)
{
    const clarion_view *x = &args->inputs[CLARION_INT8_X], *y = args->outputs;
    int64_t groups = x->shape[GROUPED_GROUP], channels = x->shape[GROUPED_CHANNEL];
    bool is_depthwise = int8_is_depthwise(groups, channels);
    int8_layer layer = {
        .inputs = args->inputs,
        .y = y,
        .params = args->params,
        .is_depthwise = is_depthwise,
        .sets = y->shape[is_depthwise ? GROUPED_CHANNEL : GROUPED_GROUP],
        .lanes = y->shape[is_depthwise ? GROUPED_GROUP : GROUPED_CHANNEL],
    };
    layer.panels = divide_up(layer.lanes, PANEL);
    for (size_t i = 0; i < 2; i++)
        layer.axes[i] = stage_axis(x, y, layer.params->window, i);
    layer.staged_shape =
        (shape){STAGED_RANK,
                {x->shape[GROUPED_BATCH], is_depthwise ? 1 : groups, layer.axes[0].staged_size,
                 layer.axes[1].staged_size,
                 is_depthwise ? round_up(groups, int8_width(queue)) : round_up(channels, QUAD)}};
    layer.index_bits = choose_index_bits(queue, &layer);
    return layer;
}

int8_image int8_image_of(const int8_layer *layer, const clarion_view *view)
{
    if (view->dtype == CLARION_DTYPE_NONE)
        return (int8_image){0};
    const int64_t *strides = view->strides;
    return (int8_image){
        .offset = view->offset,
        .batch = strides[GROUPED_BATCH],
        .set = strides[layer->is_depthwise ? GROUPED_CHANNEL : GROUPED_GROUP],
        .lane = strides[layer->is_depthwise ? GROUPED_GROUP : GROUPED_CHANNEL],
        .y = strides[GROUPED_Y],
        .x = strides[GROUPED_X],
        .flip = flip_of(view),
    };
}

/* Input `index`, which has the sign of input `codes` even if it is absent. */
static int8_operand single(const int8_layer *layer, size_t index, size_t codes)
{
    return (int8_operand){layer->inputs[index].offset, .flip = flip_of(&layer->inputs[codes])};
}

static int8_operand per_channel(const int8_layer *layer, size_t index)
{
    const clarion_view *view = &layer->inputs[index];
    int8_operand o = single(layer, index, CLARION_INT8_WEIGHT);
    if (view->dtype != CLARION_DTYPE_NONE) {
        o.set = view->strides[layer->is_depthwise];
        o.lane = view->strides[!layer->is_depthwise];
    }
    return o;
}

static stage_args arguments_of(const clarion_queue *queue, const int8_layer *layer)
{
    enum { CPU_TASK_ELEMENTS = 2048 };
    const clarion_view *x = &layer->inputs[CLARION_INT8_X];
    const int64_t *staged = layer->staged_shape.sizes;
    int64_t elements = queue->schedule == SCHEDULE_CPU ? CPU_TASK_ELEMENTS : QUAD;
    int64_t channels = min_i64(staged[STAGED_CHANNEL], elements);
    int64_t columns = min_i64(staged[STAGED_X], elements / channels);
    int8_image image = int8_image_of(layer, x);
    int64_t x_channels = x->shape[layer->is_depthwise ? GROUPED_GROUP : GROUPED_CHANNEL];
    return (stage_args){
        .x = image,
        .rows = layer->axes[0],
        .columns = layer->axes[1],
        .x_sets = staged[STAGED_SET],
        .channels = x_channels,
        .staged_channels = staged[STAGED_CHANNEL],
        .task_columns = columns,
        .task_channels = channels,
        .column_tasks = divide_up(staged[STAGED_X], columns),
        .channel_tasks = divide_up(staged[STAGED_CHANNEL], channels),
        .merges_pixels = x_channels == staged[STAGED_CHANNEL] && image.x == x_channels * image.lane,
        .table_tasks = layer->sets * layer->panels * (PANEL / int8_width(queue)),
        .panels = layer->panels,
        .lanes = layer->lanes,
        .has_float_bias = layer->inputs[CLARION_INT8_BIAS].dtype == CLARION_F32,
        .has_bounds = layer->params->activation != NULL,
        .x_scale = single(layer, CLARION_INT8_X_SCALE, CLARION_INT8_X),
        .x_zero = single(layer, CLARION_INT8_X_ZERO_POINT, CLARION_INT8_X),
        .weight_scale = per_channel(layer, CLARION_INT8_WEIGHT_SCALE),
        .weight_zero = per_channel(layer, CLARION_INT8_WEIGHT_ZERO_POINT),
        .bias = per_channel(layer, CLARION_INT8_BIAS),
        .residual_scale = single(layer, CLARION_INT8_RESIDUAL_SCALE, CLARION_INT8_RESIDUAL),
        .residual_zero = single(layer, CLARION_INT8_RESIDUAL_ZERO_POINT, CLARION_INT8_RESIDUAL),
        .sum_scale = single(layer, CLARION_INT8_SUM_SCALE, CLARION_INT8_SUM_ZERO_POINT),
        .sum_zero = single(layer, CLARION_INT8_SUM_ZERO_POINT, CLARION_INT8_SUM_ZERO_POINT),
        .y_scale = single(layer, CLARION_INT8_Y_SCALE, CLARION_INT8_Y_ZERO_POINT),
        .y_zero = single(layer, CLARION_INT8_Y_ZERO_POINT, CLARION_INT8_Y_ZERO_POINT),
    };
}

static void write_stage(source *s, const void *variant)
{
    source_start(s, int8_width(s->queue), *(const int *)variant);
    int8_write_common(s);
    source_include(s, "ops/int8/stage.cl", CLARION_F32);
}

static const kernel_recipe recipe = {"int8_stage", write_stage};

clarion_status int8_stage(clarion_queue *queue, int8_layer *layer, clarion_message *error)
{
    kernel *k;
    TRY(kernel_find(queue, &recipe, &layer->index_bits, sizeof layer->index_bits, &k, error));
    TRY(scratch_create(&layer->staged, queue, &layer->staged_shape, CLARION_U8, error));
    TRY(scratch_create(&layer->table, queue, &(shape){1, {table_words(layer)}}, CLARION_I32,
                       error));

    const clarion_activation *clamp = layer->params->activation;
    stage_bounds bounds = {clamp ? clamp->attributes[0] : 0, clamp ? clamp->attributes[1] : 0};
    stage_args p = arguments_of(queue, layer);
    index_struct indices;
    real_struct reals;
    kernel_arg args[INT8_INPUTS + 3] = {ARG_BUFFER(layer->staged.view.buffer),
                                        ARG_BUFFER(layer->table.view.buffer)};
    size_t count = 2;
    for (size_t i = 0; i < INT8_INPUTS; i++)
        if (i != CLARION_INT8_WEIGHT && i != CLARION_INT8_RESIDUAL)
            args[count++] = arg_optional_buffer(layer->inputs[i].buffer);
    args[count++] = ARG_INDICES(&indices, layer->index_bits, p);
    args[count++] = ARG_REALS(&reals, CLARION_F32, bounds);

    const int64_t *staged = layer->staged_shape.sizes;
    int64_t rows = staged[STAGED_BATCH] * staged[STAGED_SET] * staged[STAGED_Y];
    task_grid tasks = {p.table_tasks + rows * p.column_tasks * p.channel_tasks,
                       p.task_columns * divide_up(p.task_channels, int8_width(queue)),
                       layer->index_bits};
    return tasks_launch(queue, k, args, count, tasks, error);
}
