/* The general slot's int8_linear and int8_conv2d: staging, and then one of three kernels. */
#include <math.h>

#include "opencl/launch/schedule.h"
#include "opencl/ops/int8/int8.h"
#include "opencl/ops/slots.h"

enum { GPU_TILE = 4, GPU_MAX_SIDE = 16 };

typedef struct layer_variant {
    operands_variant operands;
    uint32_t side; /* Of a work-group of gpu.cl. */
} layer_variant;

/* The second launch. */
typedef struct layer_launch {
    kernel *k;
    int8_args p;
    launch_grid grid; /* Unless it is depthwise. */
    size_t local_count;
    kernel_arg locals[5];
} layer_launch;

static void write_layer(source *s, const layer_variant *v, const char *path)
{
    operands_write(s, &v->operands);
    int8_write_common(s);
    source_include(s, path, operands_sum_type(&v->operands));
}

/* Eight registers of sums. */
static int64_t cpu_tile_rows(const clarion_queue *queue)
{
    return register_lanes(queue, CLARION_I32) == PANEL ? 8 : 4;
}

static void write_cpu(source *s, const void *variant)
{
    source_define_int(s, "TILE_ROWS", cpu_tile_rows(s->queue));
    write_layer(s, variant, "ops/int8/cpu.cl");
}

static void write_gpu(source *s, const void *variant)
{
    source_define_int(s, "SIDE", ((const layer_variant *)variant)->side);
    source_define_int(s, "HAS_FEW_REGISTERS", has_few_registers(s->queue));
    write_layer(s, variant, "ops/int8/gpu.cl");
}

static void write_depthwise(source *s, const void *variant)
{
    write_layer(s, variant, "ops/int8/depthwise.cl");
}

static const kernel_recipe cpu_recipe = {"int8_cpu", write_cpu};
static const kernel_recipe gpu_recipe = {"int8_gpu", write_gpu};
static const kernel_recipe depthwise_recipe = {"int8_depthwise", write_depthwise};

static void align_image(operands_variant *v, const clarion_queue *queue, int operand,
                        const clarion_buffer *buffer, const int8_image *i)
{
    if (i->lane == 1)
        operands_align(v, queue, operand, buffer, i->offset | i->batch | i->set | i->y | i->x);
}

/* Codes of both signs share a program, and their bounds are in the table. */
static layer_variant variant_of(const clarion_queue *queue, const int8_layer *layer,
                                const int8_args *p)
{
    const clarion_view *residual = &layer->inputs[CLARION_INT8_RESIDUAL];
    clarion_dtype out = layer->y->dtype == CLARION_I8 ? CLARION_U8 : layer->y->dtype;
    clarion_dtype dtypes[OPERAND_COUNT] = {out, out, out};
    dtypes[OPERAND_RESIDUAL] = residual->buffer ? out : CLARION_DTYPE_NONE;
    operands_variant v =
        operands_choose(queue, dtypes, out == CLARION_F32 ? layer->params->activation : NULL, 0);
    v.width = (uint8_t)int8_width(queue);
    v.index_bits = (uint8_t)layer->index_bits;
    align_image(&v, queue, OPERAND_OUT, layer->y->buffer, &p->y);
    align_image(&v, queue, OPERAND_RESIDUAL, residual->buffer, &p->residual);
    return (layer_variant){v, 0};
}

/* All that does not depend on how the work is divided. */
static int8_args arguments_of(const int8_layer *layer)
{
    const clarion_window *w = layer->params->window;
    const int64_t *y = layer->y->shape;
    shape in_elements = layer->staged_shape;
    in_elements.sizes[STAGED_CHANNEL] /= layer->is_depthwise ? 1 : QUAD;
    layout staged = layout_row_major(&in_elements);

    int64_t window_strides[2], tap_strides[2];
    for (size_t i = 0; i < 2; i++) {
        const staged_axis *axis = &layer->axes[i];
        int64_t stride = staged.strides[STAGED_Y + i];
        int64_t window_step = windows_are_apart(axis) ? axis->period : w->stride[i];
        int64_t tap_step = windows_are_apart(axis) ? 1 : w->dilation[i];
        window_strides[i] = y[GROUPED_Y + i] > 1 ? window_step * stride : 0;
        tap_strides[i] = w->kernel[i] > 1 ? tap_step * stride : 0;
    }
    int64_t tap = layer->is_depthwise ? 1 : in_elements.sizes[STAGED_CHANNEL];
    bool has_adjacent_taps = !layer->is_depthwise && tap_strides[1] == tap;
    return (int8_args){
        .x = {.batch = staged.strides[STAGED_BATCH],
              .set = layer->is_depthwise ? 0 : staged.strides[STAGED_SET],
              .y = window_strides[0],
              .x = window_strides[1]},
        .y = int8_image_of(layer, layer->y),
        .residual = int8_image_of(layer, &layer->inputs[CLARION_INT8_RESIDUAL]),
        .rows = y[GROUPED_BATCH] * y[GROUPED_Y] * y[GROUPED_X],
        .height = y[GROUPED_Y],
        .width = y[GROUPED_X],
        .sets = layer->sets,
        .lanes = layer->lanes,
        .panels = layer->panels,
        .depth = w->kernel[0] * w->kernel[1] * tap,
        .run = has_adjacent_taps ? w->kernel[1] * tap : tap,
        .line_runs = has_adjacent_taps ? 1 : w->kernel[1],
        .run_stride = tap_strides[1],
        .line_stride = tap_strides[0],
        .weight_flip = flip_of(&layer->inputs[CLARION_INT8_WEIGHT]),
    };
}

/* How many rounds of a short loop a work-item may make. */
static int64_t max_rounds(const clarion_queue *queue)
{
    return 64 * item_vector_limit(queue);
}

/* Several work-items for each core, if each then has enough rounds to pay for its start. */
static int64_t wanted_items(const clarion_queue *queue, const int8_args *p)
{
    enum { ITEMS_PER_CORE = 8, MIN_ITEM_ROUNDS = 8192 };
    double rounds = (double)(p->sets * p->rows * p->panels) * (double)p->depth;
    int64_t cores = queue->device->info.compute_units;
    return (int64_t)fmin(rounds / MIN_ITEM_ROUNDS + 1, (double)(ITEMS_PER_CORE * cores));
}

/* A chunk's terms stay in the first-level cache. Blocks are tall, since each lists them again. */
static clarion_status plan_cpu(clarion_queue *queue, const layer_variant *v, layer_launch *launch,
                               clarion_message *error)
{
    enum { MAX_CHUNK = 320, MAX_ROWS = 144, VECTOR_BYTES = PANEL * sizeof(cl_int) };
    enum { OFFSET_BYTES = sizeof(cl_long), ROW_BYTES = VECTOR_BYTES + 4 * OFFSET_BYTES };
    enum { QUAD_TERMS = 2, QUAD_BYTES = QUAD_TERMS * (VECTOR_BYTES + OFFSET_BYTES) };
    int8_args *p = &launch->p;
    int64_t room = queue->device->local_memory_bytes;
    int64_t max_quads = min_i64(MAX_CHUNK, room / 2 / QUAD_BYTES);
    int64_t max_cells = max_rounds(queue) / p->depth;
    int64_t max_rows = min_i64(min_i64(MAX_ROWS, max_cells), room / 4 / ROW_BYTES);
    if (max_quads < 1 || max_rows < 1)
        return CLARION_DECLINED;
    p->chunk = divide_up(p->depth, divide_up(p->depth, max_quads));

    int64_t items = divide_up(wanted_items(queue, p), p->sets);
    int64_t tile = min_i64(cpu_tile_rows(queue), max_rows), tiles = divide_up(p->rows, tile);
    int64_t blocks = max_i64(divide_up(tiles, max_rows / tile), items / p->panels);
    p->block_rows = divide_up(tiles, blocks) * tile;
    p->blocks = divide_up(p->rows, p->block_rows);
    p->strips = max_i64(min_i64(divide_up(items, p->blocks), p->panels),
                        divide_up(p->panels, max_cells / p->block_rows));
    launch->grid = (launch_grid){.groups = p->sets * p->blocks * p->strips, .group_size = 1};
    launch->local_count = 5;
    launch->locals[0] = ARG_LOCAL(p->chunk * QUAD_TERMS * VECTOR_BYTES);
    launch->locals[1] = ARG_LOCAL(p->chunk * QUAD_TERMS * OFFSET_BYTES);
    launch->locals[2] = ARG_LOCAL(p->block_rows * VECTOR_BYTES);
    launch->locals[3] = ARG_LOCAL(p->block_rows * 3 * OFFSET_BYTES);
    launch->locals[4] = ARG_LOCAL(p->block_rows * (int64_t)sizeof(cl_uint));
    launch->grid.item_cost = (double)(p->block_rows * divide_up(p->panels, p->strips) * PANEL) *
                             (double)(QUAD * p->depth + ELEMENT_COST);
    return kernel_find(queue, &cpu_recipe, v, sizeof *v, &launch->k, error);
}

/* The largest square of threads that the device and the compiled kernel allow. */
static clarion_status plan_gpu(clarion_queue *queue, layer_variant *v, layer_launch *launch,
                               clarion_message *error)
{
    int8_args *p = &launch->p;
    if (p->depth > max_rounds(queue) / 4)
        return CLARION_DECLINED;
    int64_t side = GPU_MAX_SIDE, limit = gpu_group_limit(queue, GPU_TILE * sizeof(cl_uint4));
    do {
        while (side > 1 && side * side > limit)
            side /= 2;
        v->side = (uint32_t)side;
        TRY(kernel_find(queue, &gpu_recipe, v, sizeof *v, &launch->k, error));
        limit = kernel_max_group_size(launch->k);
    } while (side > 1 && side * side > limit);

    p->blocks = divide_up(p->rows, side * GPU_TILE);
    p->strips = divide_up(p->lanes, side * GPU_TILE);
    launch->grid = (launch_grid){p->sets * p->blocks * p->strips, side * side,
                                 GPU_TILE * GPU_TILE * (double)(QUAD * p->depth + ELEMENT_COST)};
    return CLARION_OK;
}

static clarion_status plan_depthwise(clarion_queue *queue, const layer_variant *v,
                                     layer_launch *launch, clarion_message *error)
{
    int8_args *p = &launch->p;
    if (p->depth > max_rounds(queue) / 4)
        return CLARION_DECLINED;
    int64_t vectors = queue->schedule == SCHEDULE_CPU ? item_vector_limit(queue) / p->depth : 1;
    p->chunk = max_i64(min_i64(vectors, p->panels), 1) * int8_width(queue);
    p->strips = divide_up(p->lanes, p->chunk);
    return kernel_find(queue, &depthwise_recipe, v, sizeof *v, &launch->k, error);
}

static clarion_status multiply(clarion_queue *queue, const int8_layer *layer,
                               const layer_variant *v, const layer_launch *launch,
                               clarion_message *error)
{
    enum { SHARED_ARGS = 7 };
    const clarion_buffer *residual = layer->inputs[CLARION_INT8_RESIDUAL].buffer;
    const int8_args *p = &launch->p;
    index_struct room;
    activation_args numbers;
    kernel_arg args[SHARED_ARGS + COUNT_OF(launch->locals)] = {
        ARG_BUFFER(layer->staged.view.buffer),
        ARG_BUFFER(layer->inputs[CLARION_INT8_WEIGHT].buffer),
        ARG_BUFFER(layer->table.view.buffer),
        ARG_BUFFER(layer->y->buffer),
        ARG_BUFFER(residual ? residual : layer->y->buffer), /* If absent, it is never read. */
        ARG_INDICES(&room, layer->index_bits, *p),
        activation_pack(&numbers, &v->operands, layer->params->activation),
    };
    if (layer->is_depthwise) {
        task_grid tasks = {p->rows * p->sets * p->strips, p->depth * p->chunk / int8_width(queue),
                           layer->index_bits};
        return tasks_launch(queue, launch->k, args, SHARED_ARGS, tasks, error);
    }
    for (size_t i = 0; i < launch->local_count; i++)
        args[SHARED_ARGS + i] = launch->locals[i];
    return kernel_launch(queue, launch->k, args, SHARED_ARGS + launch->local_count, launch->grid,
                         error);
}

clarion_status general_int8_conv2d(clarion_queue *queue, const clarion_op_args *args,
                                   clarion_message *error)
{
    const clarion_int8_args *params = args->params;
    if (!CLARION_ARGS_KNOWN(params) || !activation_is_known(params->activation))
        return CLARION_DECLINED;
    int8_layer layer = int8_layer_of(queue, args);
    TRY(shape_check(&layer.staged_shape, error));
    layer_launch launch = {.p = arguments_of(&layer)};
    layer_variant v = variant_of(queue, &layer, &launch.p);
    TRY(layer.is_depthwise                ? plan_depthwise(queue, &v, &launch, error)
        : queue->schedule == SCHEDULE_CPU ? plan_cpu(queue, &v, &launch, error)
                                          : plan_gpu(queue, &v, &launch, error));

    clarion_status status = int8_stage(queue, &layer, error);
    if (status == CLARION_OK)
        status = multiply(queue, &layer, &v, &launch, error);
    scratch_destroy(&layer.staged, queue);
    scratch_destroy(&layer.table, queue);
    return status;
}

clarion_status general_int8_linear(clarion_queue *queue, const clarion_op_args *args,
                                   clarion_message *error)
{
    return general_int8_conv2d(queue, args, error);
}
