#include "opencl/ops/conv/winograd.h"

#include "opencl/ops/conv/window.h"
#include "opencl/ops/gemm/kernel.h"

#include "cl/ops/conv/winograd/args.h"

enum {
    MIN_CHANNELS = 16,
    SQUARE_POSITIONS = SQUARE_POINTS * SQUARE_POINTS,
    MAX_DEPTH = 4096, /* The sums have no compensation. */
    /* The transformed input of one pair of launches, for each core. It stays in the caches. */
    SLAB_BYTES = 2 << 20,
    LINE_LANES = 16 /* Of a cache line. */
};

/* It has no padding. */
typedef struct winograd_variant {
    operands_variant operands;
    uint16_t is_square;
    uint8_t tile_rows, tile_vectors;
} winograd_variant;

static void write_kernel(source *s, const winograd_variant *v, const char *path)
{
    operands_write(s, &v->operands);
    source_define_int(s, "IS_SQUARE", v->is_square);
    source_define_int(s, "TILE_ROWS", v->tile_rows);
    source_define_int(s, "TILE_VECTORS", v->tile_vectors);
    source_include(s, path, CLARION_F32);
}

static void write_input(source *s, const void *variant)
{
    write_kernel(s, variant, "ops/conv/winograd/input_cpu.cl");
}

static void write_multiply(source *s, const void *variant)
{
    write_kernel(s, variant, "ops/conv/winograd/multiply_cpu.cl");
}

static const kernel_recipe input_recipe = {"winograd_input", write_input};
static const kernel_recipe multiply_recipe = {"winograd_multiply", write_multiply};

/* One way to cut a convolution into tiles and segments. */
typedef struct tiling {
    bool is_square;
    size_t x;     /* The window's axis that the kernels call x: 0 for its y, and 1 for its x. */
    int64_t taps; /* In a segment. */
} tiling;

static int64_t count_positions(tiling t)
{
    return t.is_square ? SQUARE_POSITIONS : LINE_POINTS;
}

static winograd_axis axis_of(const clarion_conv2d_args *args, size_t i, int64_t points,
                             int64_t taps)
{
    const clarion_window *w = args->window;
    const clarion_view *residual = RESIDUAL_OF(args);
    int64_t outputs = args->output->shape[IMAGE_Y + i], tile_outputs = points + 1 - taps;
    int64_t span = tile_outputs * w->dilation[i];
    return (winograd_axis){
        .size = args->input->shape[IMAGE_Y + i],
        .outputs = outputs,
        .kernel_size = w->kernel[i],
        .stride = w->stride[i],
        .dilation = w->dilation[i],
        .pad = w->before[i],
        .image_stride = args->input->strides[IMAGE_Y + i],
        .weight_stride = args->weight->strides[WEIGHT_Y + i],
        .out_stride = args->output->strides[IMAGE_Y + i],
        .residual_stride = residual ? residual->strides[IMAGE_Y + i] : 0,
        .tiles = outputs / span * w->dilation[i] + min_i64(outputs % span, w->dilation[i]),
        .tile_outputs = tile_outputs,
        .segments = divide_up(w->kernel[i], taps),
        .segment_taps = taps,
    };
}

static winograd_operand operand_of(const clarion_view *view, size_t channel_axis)
{
    if (!view)
        return (winograd_operand){0};
    return (winograd_operand){view->offset, view->strides[IMAGE_BATCH],
                              view->strides[channel_axis]};
}

/*
 * How many k of transformed weights a work-item keeps, and how many tiles of sums. A CPU's local
 * memory is about its second-level cache, which the transformed input passes through too.
 */
static int64_t cached_rows(const clarion_queue *queue, int64_t positions, int64_t panel)
{
    enum { MAX_CACHE_BYTES = 2 << 20 };
    int64_t bytes = min_i64(queue->device->local_memory_bytes, MAX_CACHE_BYTES) / 32 * 9;
    return bytes / (positions * panel * (int64_t)sizeof(float));
}

/* For one launch over all tiles, in at least `items` work-items if there are the tiles. */
static winograd_args args_of(const clarion_queue *queue, const clarion_conv2d_args *args, tiling t,
                             int64_t items)
{
    winograd_args p = {
        .y = t.is_square ? axis_of(args, 1 - t.x, SQUARE_POINTS, t.taps)
                         : axis_of(args, 1 - t.x, 1, 1),
        .x = axis_of(args, t.x, t.is_square ? SQUARE_POINTS : LINE_POINTS, t.taps),
        .image = operand_of(args->input, IMAGE_CHANNEL),
        .weight = operand_of(args->weight, WEIGHT_OUT),
        .out = operand_of(args->output, IMAGE_CHANNEL),
        .bias = operand_of(args->bias, 0),
        .residual = operand_of(RESIDUAL_OF(args), IMAGE_CHANNEL),
        .channels = args->weight->shape[WEIGHT_IN],
        .out_channels = args->weight->shape[WEIGHT_OUT],
    };
    p.depth = p.y.segments * p.x.segments * p.channels;
    p.tiles = args->output->shape[IMAGE_BATCH] * p.y.tiles * p.x.tiles;

    int64_t cached = cached_rows(queue, count_positions(t), args->panel);
    int64_t width = register_lanes(queue, CLARION_F32), rows = gemm_tile_rows(queue);
    p.chunks = divide_up(p.depth, cached / width * width);
    p.chunk_k = round_up(divide_up(p.depth, p.chunks), width);
    int64_t blocks = divide_up(p.tiles, cached / rows * rows);
    int64_t panels = divide_up(p.out_channels, args->panel);
    blocks = max_i64(blocks, divide_up(items, panels));
    p.block_tiles = round_up(divide_up(p.tiles, blocks), rows);
    p.plane = min_i64(p.block_tiles, p.tiles) * p.chunk_k + LINE_LANES;
    return p;
}

/* In multiply-adds for each output channel, with the transforms at what they were seen to cost. */
static double cost_of(const winograd_args *p, tiling t)
{
    enum { WEIGHT_TILES = 4, INPUT_CHANNELS = 16, OUTPUT_DEPTH = 16, MIN_TILES = 4 };
    double tiles = (double)max_i64(p->tiles, MIN_TILES), depth = (double)p->depth;
    double weights = WEIGHT_TILES * (double)divide_up(p->tiles, p->block_tiles) * depth;
    double input = tiles * depth * INPUT_CHANNELS / (double)p->out_channels;
    return (double)count_positions(t) * (tiles * (depth + OUTPUT_DEPTH) + weights + input);
}

/* The cheapest, or NULL unless it beats a GEMM by a margin. */
static const tiling *choose_tiling(const clarion_queue *queue, const clarion_conv2d_args *args)
{
    enum { MIN_SAVING = 1 << 20 }; /* Multiply-adds, which pay for the second launch. */
    static const tiling tilings[] = {
        {true, 1, SQUARE_TAPS}, {false, 1, 2},         {false, 1, 3},
        {false, 1, 4},          {false, 1, LINE_TAPS}, {false, 0, 2},
        {false, 0, 3},          {false, 0, 4},         {false, 0, LINE_TAPS},
    };
    const int64_t *stride = args->window->stride;
    double channels = (double)args->weight->shape[WEIGHT_OUT];
    double direct = (double)view_count(args->output) * (double)view_count(args->weight) / channels;
    double least = (0.9 * direct - MIN_SAVING) / channels;
    const tiling *best = NULL;
    for (size_t i = 0; i < COUNT_OF(tilings) && least > 0; i++) {
        tiling t = tilings[i];
        if (stride[t.x] != 1 || (t.is_square && stride[1 - t.x] != 1))
            continue;
        winograd_args p = args_of(queue, args, t, 1);
        if (p.depth <= MAX_DEPTH && cost_of(&p, t) < least) {
            least = cost_of(&p, t);
            best = &tilings[i];
        }
    }
    return best;
}

static bool is_supported(const clarion_queue *queue, const clarion_conv2d_args *args)
{
    const int64_t *weight = args->weight->shape;
    int64_t width = register_lanes(queue, CLARION_F32);
    return queue->schedule == SCHEDULE_CPU && !queue->device->needs[WORKAROUND_SHORT_LOOPS] &&
           dtype_compute(args->output->dtype) == CLARION_F32 && args->groups == 1 &&
           args->panel == gemm_panel_columns(queue, CLARION_F32) &&
           cached_rows(queue, SQUARE_POSITIONS, args->panel) >= MIN_CHANNELS &&
           weight[WEIGHT_Y] * weight[WEIGHT_X] > 1 && weight[WEIGHT_IN] >= MIN_CHANNELS &&
           weight[WEIGHT_IN] % width == 0 && weight[WEIGHT_OUT] % width == 0 &&
           args->weight->strides[WEIGHT_IN] == args->panel &&
           args->output->strides[IMAGE_CHANNEL] == 1;
}

static winograd_variant variant_of(const clarion_queue *queue, const clarion_conv2d_args *args,
                                   const clarion_view *const views[OPERAND_COUNT], tiling t)
{
    clarion_dtype dtypes[OPERAND_COUNT];
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        dtypes[i] = views[i] ? views[i]->dtype : CLARION_DTYPE_NONE;
    winograd_variant v = {operands_choose(queue, dtypes, args->activation, 0), t.is_square,
                          .tile_rows = (uint8_t)gemm_tile_rows(queue)};
    v.tile_vectors = (uint8_t)(args->panel / v.operands.width);
    return v;
}

/* One program serves every epilogue. */
static clarion_status transform_input(clarion_queue *queue, const clarion_view *image,
                                      clarion_buffer *transformed, const winograd_args *p, tiling t,
                                      clarion_message *error)
{
    clarion_dtype dtypes[OPERAND_COUNT] = {image->dtype, CLARION_F32, CLARION_F32};
    winograd_variant v = {operands_choose(queue, dtypes, NULL, 0), .is_square = t.is_square};
    kernel *k;
    TRY(kernel_find(queue, &input_recipe, &v, sizeof v, &k, error));

    int64_t tile_elements = count_positions(t) * p->depth;
    int64_t items = cpu_item_count(queue, p->tiles * tile_elements / v.operands.width);
    cl_long run = divide_up(p->tiles, items);
    index_struct room;
    kernel_arg args[] = {ARG_BUFFER(image->buffer), ARG_BUFFER(transformed),
                         ARG_INDICES(&room, v.operands.index_bits, *p), ARG_VALUE(run)};
    launch_grid grid = {divide_up(p->tiles, run), 1, (double)(run * tile_elements * ELEMENT_COST)};
    return kernel_launch(queue, k, args, COUNT_OF(args), grid, error);
}

static clarion_status multiply(clarion_queue *queue, const clarion_conv2d_args *call,
                               clarion_buffer *transformed, const winograd_args *p, tiling t,
                               clarion_message *error)
{
    const clarion_view *views[OPERAND_COUNT] = {call->input, call->weight, call->output, call->bias,
                                                RESIDUAL_OF(call)};
    winograd_variant v = variant_of(queue, call, views, t);
    kernel *k;
    TRY(kernel_find(queue, &multiply_recipe, &v, sizeof v, &k, error));

    int64_t row = count_positions(t) * call->panel;
    index_struct room;
    activation_args numbers;
    kernel_arg args[] = {
        [OPERAND_COUNT] = ARG_BUFFER(transformed),
        ARG_INDICES(&room, v.operands.index_bits, *p),
        activation_pack(&numbers, &v.operands, call->activation),
        ARG_LOCAL((p->chunk_k + 1) * row * (int64_t)sizeof(float)),
        ARG_LOCAL(p->block_tiles * row * (int64_t)sizeof(float)),
    };
    /* An absent bias or residual is never read, so any buffer stands in for it. */
    for (size_t i = 0; i < OPERAND_COUNT; i++)
        args[i] = ARG_BUFFER(views[i] ? views[i]->buffer : transformed);
    int64_t items = divide_up(p->tiles, p->block_tiles) * divide_up(p->out_channels, call->panel);
    launch_grid grid = {items, 1, (double)(p->block_tiles * row * p->depth)};
    return kernel_launch(queue, k, args, COUNT_OF(args), grid, error);
}

static clarion_status run_slabs(clarion_queue *queue, const clarion_conv2d_args *args, tiling t,
                                scratch_tensor *transformed, clarion_message *error)
{
    int64_t cores = queue->device->info.compute_units;
    winograd_args p = args_of(queue, args, t, cores);
    int64_t tiles = p.tiles, blocks = divide_up(tiles, p.block_tiles);
    int64_t block_elements = p.chunks * count_positions(t) * p.plane;
    int64_t most = divide_up(cores * SLAB_BYTES, block_elements * (int64_t)sizeof(float));
    int64_t slab_blocks = divide_up(blocks, divide_up(blocks, most));
    TRY(scratch_create(transformed, queue, &(shape){2, {slab_blocks, block_elements}}, CLARION_F32,
                       error));
    for (; p.first_tile < tiles; p.first_tile += p.tiles) {
        p.tiles = min_i64(slab_blocks * p.block_tiles, tiles - p.first_tile);
        TRY(transform_input(queue, args->input, transformed->view.buffer, &p, t, error));
        TRY(multiply(queue, args, transformed->view.buffer, &p, t, error));
    }
    return CLARION_OK;
}

clarion_status winograd_run(clarion_queue *queue, const clarion_conv2d_args *args,
                            clarion_message *error)
{
    const tiling *t = is_supported(queue, args) ? choose_tiling(queue, args) : NULL;
    if (!t)
        return CLARION_DECLINED;
    clarion_conv2d_args call = *args;
    scratch_tensor image = {0};
    scratch_tensor transformed = {0};
    clarion_status status = image_put_channels_last(queue, &call.input, &image, error);
    if (status == CLARION_OK)
        status = run_slabs(queue, &call, *t, &transformed, error);
    scratch_destroy(&image, queue);
    scratch_destroy(&transformed, queue);
    return status;
}
