/* The general slot's dynamic_quantize: cl/ops/int8/dynamic.cl. */
#include "opencl/launch/schedule.h"
#include "opencl/launch/storage.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/int8/int8.h"

enum { Y, SCALE, ZERO_POINT };

typedef struct dynamic_variant {
    uint8_t access, index_bits;
} dynamic_variant;

static void write_kernel(source *s, const void *variant)
{
    const dynamic_variant *v = variant;
    source_start(s, int8_width(s->queue), v->index_bits);
    storage_bind(s, "X", CLARION_F32, v->access);
    storage_bind(s, "Y", CLARION_U8, v->access);
    int8_write_common(s);
    source_include(s, "ops/int8/dynamic_range.cl", CLARION_F32);
    source_include(s, "ops/int8/dynamic.cl", CLARION_F32);
}

static const kernel_recipe recipe = {"dynamic_quantize", write_kernel};

static bool is_aligned(const clarion_view *view, int64_t width)
{
    return view->offset % width == 0 && view->buffer->alignment >= width * dtype_size(view->dtype);
}

/* Every work-group reads the extremes of all, so there are no more than fill the device. */
static int64_t count_parts(const clarion_queue *queue, int64_t vectors, int64_t threads)
{
    enum { CPU_LEAST_VECTORS = 1024, GPU_LEAST_VECTORS = 4 };
    if (queue->schedule == SCHEDULE_CPU &&
        vectors <= min_i64(CPU_LEAST_VECTORS, item_vector_limit(queue)))
        return 1;
    if (queue->schedule == SCHEDULE_CPU)
        return cpu_item_count(queue, vectors);
    int64_t parts = min_i64(divide_up(vectors, threads * GPU_LEAST_VECTORS),
                            divide_up(gpu_saturating_items(queue), threads));
    return max_i64(parts, divide_up(vectors, threads * item_vector_limit(queue)));
}

/* x and y fill a range of their buffers, in one order. */
static clarion_status quantize_dense(clarion_queue *queue, const clarion_view *x,
                                     const clarion_view *y, const clarion_view *outputs,
                                     scratch_tensor *extremes, clarion_message *error)
{
    bool is_gpu = queue->schedule == SCHEDULE_GPU;
    int64_t width = int8_width(queue), slot_bytes = width * (int64_t)sizeof(cl_float);
    dynamic_args p = {x->offset, y->offset, outputs[SCALE].offset, outputs[ZERO_POINT].offset,
                      .count = view_count(x)};
    int64_t most =
        max_i64(max_i64(p.x_offset, p.y_offset) + p.count, max_i64(p.scale_offset, p.zero_offset));
    dynamic_variant v = {is_gpu && is_aligned(x, width) && is_aligned(y, width) ? ACCESS_ALIGNED
                                                                                : ACCESS_CONTIGUOUS,
                         is_gpu && most < MAX_NARROW_OFFSET ? 32 : 64};
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    int64_t threads = is_gpu ? gpu_group_size(queue, k, slot_bytes) : 1;
    int64_t vectors = divide_up(p.count, width);
    p.part = divide_up(vectors, count_parts(queue, vectors, threads)) * width;
    launch_grid grid = {divide_up(p.count, p.part), threads,
                        vectors_cost(divide_up(p.part, width * threads), width, 4)};
    const clarion_view *sample = x;
    if (grid.groups > 1) {
        TRY(scratch_create(extremes, queue, &(shape){2, {grid.groups, 2}}, CLARION_F32, error));
        sample = &extremes->view;
    }
    p.sample_offset = sample->offset;
    p.sample_count = view_count(sample);

    for (p.finds_extremes = grid.groups > 1; p.finds_extremes >= 0; p.finds_extremes--) {
        index_struct room;
        kernel_arg args[] = {
            ARG_BUFFER(x->buffer),
            ARG_BUFFER(sample->buffer),
            ARG_BUFFER(y->buffer),
            ARG_BUFFER(outputs[SCALE].buffer),
            ARG_BUFFER(outputs[ZERO_POINT].buffer),
            ARG_INDICES(&room, v.index_bits, p),
            ARG_LOCAL(threads * slot_bytes), /* In the gpu schedule. */
        };
        TRY(kernel_launch(queue, k, args, COUNT_OF(args) - !is_gpu, grid, error));
    }
    return CLARION_OK;
}

static bool are_dense_alike(const clarion_view *x, const clarion_view *y)
{
    loop_nest nest;
    loop_nest_make(&nest, (const clarion_view *const[]){x, y}, 2, ALL_AXES, 0);
    const loop *only = &nest.loops[0];
    return nest.depth == 1 && (only->size == 1 || (only->strides[0] == 1 && only->strides[1] == 1));
}

typedef struct temporaries {
    scratch_tensor x, y, extremes;
} temporaries;

static clarion_status quantize(clarion_queue *queue, const clarion_op_args *args, temporaries *t,
                               clarion_message *error)
{
    const clarion_view *x = args->inputs, *y = &args->outputs[Y];
    if (are_dense_alike(x, y))
        return quantize_dense(queue, x, y, args->outputs, &t->extremes, error);

    layout of_x = layout_of_view(x), of_y = layout_of_view(y);
    if (!layout_is_row_major(&of_x)) {
        TRY(scratch_create(&t->x, queue, &of_x.shape, x->dtype, error));
        TRY(copy_view(queue, &t->x.view, x, error));
        x = &t->x.view;
    }
    if (layout_is_row_major(&of_y))
        return quantize_dense(queue, x, y, args->outputs, &t->extremes, error);
    TRY(scratch_create(&t->y, queue, &of_y.shape, y->dtype, error));
    TRY(quantize_dense(queue, x, &t->y.view, args->outputs, &t->extremes, error));
    return copy_view(queue, y, &t->y.view, error);
}

clarion_status general_dynamic_quantize(clarion_queue *queue, const clarion_op_args *args,
                                        clarion_message *error)
{
    if (view_count(args->inputs) == 0)
        return CLARION_DECLINED;
    temporaries t = {0};
    clarion_status status = quantize(queue, args, &t, error);
    scratch_destroy(&t.x, queue);
    scratch_destroy(&t.y, queue);
    scratch_destroy(&t.extremes, queue);
    return status;
}
