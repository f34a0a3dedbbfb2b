/* Sampling at the points of a grid: cl/ops/image/grid_sample.cl. */
#include <clarion/image.h>

#include "opencl/launch/geometry.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/slots.h"

#include "cl/ops/image/args.h"

/* With fewer channels than this, a vector of them would be mostly empty. */
enum { FEWEST_LANES = 4 };

/* Each point of a vector has its own coordinates and offsets, and a GPU has few registers. */
enum { CPU_POINTS = 8, GPU_POINTS = 2 };

typedef struct grid_variant {
    uint8_t is_along_channels;
    geometry_variant geometry;
} grid_variant;

static void write_grid_sample(source *s, const void *variant)
{
    const grid_variant *v = variant;
    const geometry_variant *g = &v->geometry;
    geometry_write(s, g);
    source_define_int(s, "ALONG_CHANNELS", v->is_along_channels);
    storage_bind(s, "X", g->dtypes[GRID_X], g->access[GRID_X]);
    storage_bind_stored(s, "X", g->dtypes[GRID_X]);
    storage_bind(s, "POINTS", g->dtypes[GRID_POINTS], g->access[GRID_POINTS]);
    storage_bind(s, "Y", g->dtypes[GRID_Y], g->access[GRID_Y]);
    source_include(s, "ops/image/grid_sample.cl", dtype_compute(g->dtypes[GRID_X]));
}

static const kernel_recipe recipe = {"grid_sample", write_grid_sample};

/* The points' loops, with the channels before or after the first of them, and then the images. */
static void make_loops(geometry *g, bool is_along_channels)
{
    const clarion_view *x = g->views[GRID_X], *grid = g->views[GRID_POINTS], *y = g->views[GRID_Y];
    static const int64_t zeros[MAX_RANK];
    clarion_view still = {.rank = y->rank - 2, .shape = y->shape + 2, .strides = zeros};
    clarion_view read = still, written = still;
    read.strides = grid->strides + 1;
    written.strides = y->strides + 2;
    loop_nest_make(&g->nest, (const clarion_view *[]){&still, &read, &written}, GRID_OPERANDS,
                   ALL_AXES, GRID_Y);

    loop *loops = g->nest.loops;
    loops[g->nest.depth++] = (loop){y->shape[1], {x->strides[1], 0, y->strides[1]}};
    geometry_move_loop(g, g->nest.depth - 1, is_along_channels ? 0 : 1);
    loops[g->nest.depth++] = (loop){y->shape[0], {x->strides[0], grid->strides[0], y->strides[0]}};
}

static void choose_variant(geometry *g, const clarion_queue *queue, bool is_along_channels)
{
    const clarion_view *x = g->views[GRID_X];
    int64_t computed = dtype_size(dtype_compute(x->dtype));
    int width = choose_width(queue, computed, computed);
    if (!is_along_channels)
        width = (int)min_i64(width, queue->schedule == SCHEDULE_CPU ? CPU_POINTS : GPU_POINTS);
    else if (x->shape[1] < width)
        width /= 2;
    geometry_choose(g, queue, width);

    /* The geometry sees neither the spatial axes of x nor a point's later coordinates. */
    int64_t strides = 0;
    for (size_t d = 2; d < x->rank; d++)
        strides |= x->strides[d];
    if (g->variant.access[GRID_X] == ACCESS_ALIGNED && strides % width != 0)
        g->variant.access[GRID_X] = ACCESS_CONTIGUOUS;
    if (g->variant.access[GRID_POINTS] == ACCESS_ALIGNED)
        g->variant.access[GRID_POINTS] = ACCESS_CONTIGUOUS;
    /* Half a cache line in each of several channels is slow to stream. */
    if (g->variant.access[GRID_Y] == ACCESS_STREAMED && !is_along_channels)
        g->variant.access[GRID_Y] = ACCESS_CONTIGUOUS;
    g->variant.index_bits = geometry_bits_for_views(g);
}

clarion_status general_grid_sample(clarion_queue *queue, const clarion_op_args *args,
                                   clarion_message *error)
{
    const clarion_grid_sample_params *params = args->params;
    if (!CLARION_ARGS_KNOWN(params))
        return CLARION_DECLINED;
    const clarion_view *x = &args->inputs[0], *grid = &args->inputs[1], *y = args->outputs;
    bool is_along_channels = x->strides[1] == 1 && x->shape[1] >= FEWEST_LANES;
    geometry g = {.input_count = GRID_Y, .views = {x, grid, y}};
    make_loops(&g, is_along_channels);
    choose_variant(&g, queue, is_along_channels);

    grid_variant variant = {is_along_channels, g.variant};
    kernel *k;
    TRY(kernel_find(queue, &recipe, &variant, sizeof variant, &k, error));

    int64_t vectors = geometry_vectors_per_row(&g);
    grid_args work = {
        .coordinate_stride = grid->strides[grid->rank - 1],
        .padding = params->padding,
        .aligns_corners = params->align_corners,
        .depth = (index_t)g.nest.depth,
        .runs = divide_up(vectors, is_along_channels ? GRID_SUMS : 1),
        .bands = divide_up(g.nest.loops[1].size, is_along_channels ? 1 : GRID_SUMS),
    };
    task_grid tasks = {work.runs * work.bands * loop_nest_count(&g.nest, 2), GRID_SUMS,
                       g.variant.index_bits};
    for (size_t a = 0; a < GRID_AXES; a++) {
        size_t d = x->rank - 1 - a;
        work.axes[a] = a + 2 < x->rank
                           ? (grid_axis){x->shape[d], x->strides[d], (index_t)1 << params->mode}
                           : (grid_axis){.taps = 1};
        tasks.vectors *= work.axes[a].taps;
    }

    index_struct packed_geometry, packed_work;
    kernel_arg list[] = {
        ARG_BUFFER(x->buffer),
        ARG_BUFFER(grid->buffer),
        ARG_BUFFER(y->buffer),
        geometry_pack(&packed_geometry, &g),
        ARG_INDICES(&packed_work, g.variant.index_bits, work),
        {0}, /* For the range of tasks. */
    };
    return tasks_launch(queue, k, list, COUNT_OF(list) - 1, tasks, error);
}
