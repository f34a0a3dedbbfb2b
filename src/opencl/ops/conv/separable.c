/*
 * Pools, one axis at a time: cl/ops/conv/pool_axis.cl. An output then costs the sum of the kernel's
 * sides, not their product. What lies between the passes has the dtype of the sums.
 */
#include "core/ops/volume.h"
#include "opencl/launch/schedule.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/gemm/operands.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/conv/pool_axis_args.h"

enum { MAX_LANES = 16 };

/* It has no padding. */
typedef struct pool_variant {
    operands_variant operands;
    uint16_t is_mean, along_windows;
} pool_variant;

static void write_pool(source *s, const void *variant)
{
    const pool_variant *v = variant;
    operands_write(s, &v->operands);
    operands_write_image(s, &v->operands, OPERAND_A);
    source_include_op(s, "maximum", operands_sum_type(&v->operands));
    source_define_int(s, "IS_MEAN", v->is_mean);
    source_define_int(s, "ALONG_WINDOWS", v->along_windows);
    source_include(s, "ops/conv/pool_axis.cl", operands_sum_type(&v->operands));
}

static const kernel_recipe recipe = {"pool_axis", write_pool};

/* A bound on the coordinates of all taps, and of a vector's lanes past them. */
static int64_t count_coordinates(const clarion_window_axis *w, int64_t size)
{
    return w->before + size + w->after + window_axis_span(w) + w->dilation + MAX_LANES * w->stride;
}

/* The most taps that a vector loops over. */
static int64_t count_taps(const clarion_window_axis *w, int64_t size)
{
    return min_i64(w->kernel, divide_up(size + MAX_LANES * w->stride, w->dilation));
}

static bool is_supported(const clarion_queue *queue, const clarion_view *x,
                         const clarion_window_axis *window)
{
    /* The rule shares a longer window among work-items. */
    enum { MAX_TAPS = 4096 };
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        int64_t size = x->shape[VOLUME_Z + i];
        if (count_coordinates(&window[i], size) >= MAX_NARROW_OFFSET ||
            count_taps(&window[i], size) > min_i64(MAX_TAPS, item_vector_limit(queue)))
            return false;
    }
    return true;
}

/* The loops over the other axes, and the pooled one where y's order in memory puts it. */
static void plan_loops(const clarion_view *x, const clarion_view *y, size_t axis, pool_axis_args *a)
{
    loop_nest nest;
    loop_nest_make(&nest, (const clarion_view *[]){y, x}, 2, ~((uint64_t)1 << axis), 0);
    size_t pooled = 0;
    while (
        pooled < nest.depth && nest.loops[pooled].size > 1 &&
        (y->shape[axis] == 1 || abs_i64(nest.loops[pooled].strides[0]) < abs_i64(y->strides[axis])))
        pooled++;
    for (size_t k = 0; k < POOL_LOOPS; k++)
        a->loops[k] = (pool_loop){.size = 1};
    for (size_t k = 0; k < nest.depth; k++) {
        const loop *l = &nest.loops[k];
        a->loops[k + (k >= pooled)] = (pool_loop){l->size, l->strides[1], l->strides[0]};
    }
    a->loops[pooled] = (pool_loop){y->shape[axis], 0, y->strides[axis]};
    a->pooled = (index_t)pooled;
}

static pool_variant choose_variant(const clarion_queue *queue, const clarion_view *x,
                                   const clarion_view *y, const clarion_window_axis *w,
                                   const pool_axis_args *a)
{
    double reach = (double)view_max_offset(x) +
                   (double)count_coordinates(w, a->size) * (double)abs_i64(a->image_stride);
    int64_t max_offset = reach < (double)MAX_ELEMENTS ? (int64_t)reach : MAX_ELEMENTS;
    const clarion_dtype dtypes[OPERAND_COUNT] = {
        [OPERAND_A] = x->dtype, [OPERAND_B] = x->dtype, [OPERAND_OUT] = y->dtype};
    pool_variant v = {operands_choose(queue, dtypes, NULL, max_i64(max_offset, view_max_offset(y))),
                      .along_windows = a->pooled == 0};
    /* Each tap waits for the one before, so a CPU has time for two registers. */
    if (queue->schedule == SCHEDULE_CPU)
        v.operands.width = (uint8_t)min_i64(2 * (int64_t)v.operands.width, MAX_LANES);
    int64_t image_offsets = a->image_offset | a->image_stride, out_offsets = a->out_offset;
    for (size_t k = 1; k < POOL_LOOPS; k++) {
        image_offsets |= a->loops[k].image_stride;
        out_offsets |= a->loops[k].out_stride;
    }
    if (!v.along_windows)
        operands_align(&v.operands, queue, OPERAND_A, x->buffer, image_offsets);
    operands_align(&v.operands, queue, OPERAND_OUT, y->buffer, out_offsets);
    return v;
}

/* x and y differ only along spatial axis i. */
static clarion_status pool_axis(clarion_queue *queue, const clarion_op_args *call,
                                const clarion_view *x, const clarion_view *y, size_t i,
                                clarion_message *error)
{
    enum { CPU_VECTORS = 64 };
    const clarion_volume_args *params = call->params;
    const clarion_window_axis *w = &params->window[i];
    int64_t size = x->shape[VOLUME_Z + i];
    pool_axis_args a = {
        .size = size,
        .image_stride = size > 1 ? x->strides[VOLUME_Z + i] : 0,
        .kernel_size = w->kernel,
        .stride = w->stride,
        .dilation = w->dilation,
        .pad = w->before,
        .low = params->counts_padding ? -w->before : 0,
        .high = size + (params->counts_padding ? w->after : 0),
        .image_offset = x->offset,
        .out_offset = y->offset,
        .max_offset = view_max_offset(x),
    };
    plan_loops(x, y, VOLUME_Z + i, &a);
    pool_variant v = choose_variant(queue, x, y, w, &a);
    v.is_mean = call->op == CLARION_OP_AVG_POOL3D;
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    int64_t taps = count_taps(w, size), line = a.loops[0].size;
    int64_t most =
        queue->schedule == SCHEDULE_CPU ? min_i64(CPU_VECTORS, item_vector_limit(queue) / taps) : 1;
    int64_t vectors = min_i64(divide_up(line, v.operands.width), most);
    a.run = vectors * v.operands.width;
    a.runs = divide_up(line, a.run);
    index_struct room;
    kernel_arg args[] = {
        ARG_BUFFER(x->buffer),
        ARG_BUFFER(y->buffer),
        ARG_INDICES(&room, v.operands.index_bits, a),
        {0}, /* For the range of tasks. */
    };
    task_grid tasks = {view_count(y) / line * a.runs, vectors * (taps + 1), v.operands.index_bits};
    return tasks_launch(queue, k, args, COUNT_OF(args) - 1, tasks, error);
}

/* A volume whose channels are first or last, as those of y are. */
static clarion_status create_like(clarion_queue *queue, const clarion_view *y, const shape *s,
                                  scratch_tensor *t, clarion_message *error)
{
    TRY(scratch_create(t, queue, s, dtype_compute(y->dtype), error));
    if (abs_i64(y->strides[VOLUME_CHANNEL]) <= abs_i64(y->strides[VOLUME_X])) {
        t->layout.strides[VOLUME_CHANNEL] = 1;
        for (size_t axis = VOLUME_Z; axis < VOLUME_RANK; axis++)
            t->layout.strides[axis] *= s->sizes[VOLUME_CHANNEL];
    }
    return CLARION_OK;
}

static clarion_status run_passes(clarion_queue *queue, const clarion_op_args *args,
                                 scratch_tensor between[SPATIAL_AXES - 1], clarion_message *error)
{
    const clarion_volume_args *params = args->params;
    const clarion_view *x = args->inputs, *y = args->outputs;
    size_t axes[SPATIAL_AXES];
    size_t passes = pool_order_axes(params->window, &x->shape[VOLUME_Z], &y->shape[VOLUME_Z], axes);
    if (passes == 0)
        return copy_view(queue, y, x, error);
    for (size_t k = 0; k + 1 < passes; k++) {
        shape s = layout_of_view(x).shape;
        s.sizes[VOLUME_Z + axes[k]] = y->shape[VOLUME_Z + axes[k]];
        TRY(create_like(queue, y, &s, &between[k], error));
        TRY(pool_axis(queue, args, x, &between[k].view, axes[k], error));
        x = &between[k].view;
    }
    return pool_axis(queue, args, x, y, axes[passes - 1], error);
}

clarion_status general_max_pool3d(clarion_queue *queue, const clarion_op_args *args,
                                  clarion_message *error)
{
    const clarion_volume_args *params = args->params;
    if (!CLARION_ARGS_KNOWN(params) || !is_supported(queue, args->inputs, params->window))
        return CLARION_DECLINED;
    scratch_tensor between[SPATIAL_AXES - 1] = {0};
    clarion_status status = run_passes(queue, args, between, error);
    for (size_t k = 0; k < COUNT_OF(between); k++)
        scratch_destroy(&between[k], queue);
    return status;
}

clarion_status general_avg_pool3d(clarion_queue *queue, const clarion_op_args *args,
                                  clarion_message *error)
{
    return general_max_pool3d(queue, args, error);
}
