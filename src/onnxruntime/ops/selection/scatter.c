/* Operators that write to positions which a tensor gives. */
#include <inttypes.h>

#include "onnxruntime/ops/context.h"

static const char *const reductions[] = {
    [CLARION_SCATTER_NONE] = "none", [CLARION_SCATTER_ADD] = "add", [CLARION_SCATTER_MUL] = "mul",
    [CLARION_SCATTER_MAX] = "max",   [CLARION_SCATTER_MIN] = "min",
};

/* COUNT_OF(reductions) if the library has no such reduction. */
static size_t find_reduction(const node *n)
{
    size_t k = 0;
    while (node_attribute(n, "reduction") && k < COUNT_OF(reductions) &&
           !attribute_is(n, "reduction", reductions[k]))
        k++;
    return k;
}

static const char *unless_replacing(const node *n)
{
    return find_reduction(n) == CLARION_SCATTER_NONE ? NULL : "it has a reduction";
}

static const char *unless_known_reduction(const node *n)
{
    return find_reduction(n) < COUNT_OF(reductions) ? NULL : "its reduction is not supported";
}

/* An index with no components names the whole of x, which is the slice 0 of a new axis. */
static clarion_tensor *scatter_whole(op_context *ctx, clarion_tensor *x, shape index,
                                     clarion_tensor *updates, clarion_scatter_reduction reduction)
{
    index.sizes[index.rank - 1] = 1;
    clarion_tensor *zeros =
        CALL(ctx, clarion_full, index.sizes, index.rank, clarion_scalar_int(0), CLARION_I64);
    clarion_tensor *stack = ctx_unsqueeze(ctx, x, 0);
    stack = CALL(ctx, clarion_scatter_nd, stack, zeros, updates, reduction);
    return ctx_reshape(ctx, stack, shape_of(x));
}

static clarion_tensor *scatter(op_context *ctx, clarion_tensor *x, clarion_tensor *updates,
                               clarion_scatter_reduction reduction)
{
    clarion_tensor *index = ctx_input(ctx, 1);
    shape size = shape_of(index);
    if (node_is(ctx->node, "ScatterND") && size.rank > 0 && size.sizes[size.rank - 1] == 0)
        return scatter_whole(ctx, x, size, updates, reduction);
    if (has_channels_last(x)) {
        clarion_tensor *last = ctx_channels_last(ctx, x);
        x = ctx_channels_first(ctx, CALL(ctx, clarion_clone, last));
        ctx->result = clarion_tensor_retain(x);
    }
    if (node_is(ctx->node, "ScatterND"))
        return CALL(ctx, clarion_scatter_nd, x, index, updates, reduction);
    int64_t axis = attribute_int(ctx->node, "axis", 0);
    return CALL(ctx, clarion_scatter_elements, x, index, updates, axis, reduction);
}

/* One of the data and the updates may be a half, and the other widened. */
static clarion_dtype common_dtype(const op_context *ctx, size_t updates)
{
    return dtype_promote(clarion_tensor_dtype(ctx->inputs[0]),
                         clarion_tensor_dtype(ctx->inputs[updates]));
}

static void run_scatter(op_context *ctx)
{
    clarion_dtype dtype = common_dtype(ctx, 2);
    clarion_tensor *x = ctx_cast(ctx, ctx->inputs[0], dtype);
    clarion_tensor *updates = ctx_cast(ctx, ctx->inputs[2], dtype);
    ctx_set_output(ctx, 0,
                   scatter(ctx, x, updates, (clarion_scatter_reduction)find_reduction(ctx->node)));
}

static clarion_tensor *ones_like(op_context *ctx, clarion_tensor *x)
{
    return CALL(ctx, clarion_full_like, x, clarion_scalar_int(1), CLARION_I64);
}

/* The element itself is one of the terms. A mean of integers rounds down. */
static void run_scatter_mean(op_context *ctx)
{
    bool is_real = dtype_in(common_dtype(ctx, 2), DTYPES_FLOAT);
    clarion_dtype dtype = is_real ? dtype_compute(common_dtype(ctx, 2)) : CLARION_I64;
    clarion_tensor *x = ctx_cast(ctx, ctx->inputs[0], dtype);
    clarion_tensor *updates = ctx_cast(ctx, ctx->inputs[2], dtype);
    clarion_tensor *sums = scatter(ctx, x, updates, CLARION_SCATTER_ADD);
    clarion_tensor *ones = ones_like(ctx, x);
    clarion_tensor *counts = scatter(ctx, ones, ones_like(ctx, updates), CLARION_SCATTER_ADD);
    ctx_set_output(ctx, 0, EVAL(ctx, is_real ? "sums / counts" : "sums // counts", sums, counts));
}

/* The position in the cache of each of `count` new rows, for each batch: [batches, count]. */
static clarion_tensor *cache_positions(op_context *ctx, int64_t batches, int64_t count,
                                       int64_t length)
{
    integers starts = ctx_integers(ctx, 2);
    bool wraps = attribute_is(ctx->node, "mode", "circular");
    if (ctx_input(ctx, 2) && starts.count != (size_t)batches)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "it has %zu write indices for %" PRId64 " batches",
                   starts.count, batches);
    for (size_t b = 0; b < starts.count; b++) {
        if (starts.at[b] < 0 || (!wraps && starts.at[b] > length - count))
            CTX_REFUSE(ctx, CLARION_ERR_INDEX,
                       "%" PRId64 " rows from %" PRId64 " on do not fit in a cache of %" PRId64,
                       count, starts.at[b], length);
    }
    clarion_tensor *row = ctx_unsqueeze(ctx, ctx_positions(ctx, 0, count, 0), 0);
    if (!starts.count)
        return row;
    clarion_tensor *start =
        CALL(ctx, clarion_tensor_from_host, CLARION_I64, ((int64_t[]){batches, 1}), 2, starts.at,
             starts.count * sizeof *starts.at);
    return EVAL(ctx, "(start % length + row) % length", start, ctx_int(ctx, length), row);
}

static void run_tensor_scatter(op_context *ctx)
{
    shape cache = shape_of(ctx->inputs[0]), added = shape_of(ctx->inputs[1]), expected = cache;
    size_t axis = ctx_axis(ctx, attribute_int(ctx->node, "axis", -2), cache.rank);
    if (axis == 0)
        CTX_REFUSE(ctx, CLARION_ERR_AXIS, "its axis must not be that of the batches");
    expected.sizes[axis] = min_i64(added.sizes[axis], cache.sizes[axis]);
    if (!shape_equal(&added, &expected))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "an update of %s does not fit a cache of %s",
                   format_shape(&added).text, format_shape(&cache).text);

    clarion_tensor *index =
        cache_positions(ctx, cache.sizes[0], added.sizes[axis], cache.sizes[axis]);
    for (size_t d = 1; d < cache.rank; d++)
        index = d == axis ? index : ctx_unsqueeze(ctx, index, d);
    index = CALL(ctx, clarion_expand, index, added.sizes, added.rank);
    clarion_dtype dtype = stored_dtype(ctx->node->outputs[0]);
    clarion_tensor *past = ctx_cast(ctx, ctx->inputs[0], dtype);
    clarion_tensor *update = ctx_cast(ctx, ctx->inputs[1], dtype);
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_scatter_elements, past, index, update, (int64_t)axis,
                        CLARION_SCATTER_NONE));
}

static const char *unless_known_mode(const node *n)
{
    bool is_known = !node_attribute(n, "mode") || attribute_is(n, "mode", "linear") ||
                    attribute_is(n, "mode", "circular");
    return is_known ? NULL : "its mode is not supported";
}

/* clang-format off */
#define SCATTER_ROWS(type) \
    {type, DTYPES_ALL, SELECTS, .obstacle = unless_replacing, .run = run_scatter}, \
    {type, DTYPES_NUMERIC, .when = {"reduction", "mean"}, .run = run_scatter_mean}, \
    {type, DTYPES_NOT_COMPLEX, .obstacle = unless_known_reduction, .run = run_scatter}
/* clang-format on */

const operator_row scatter_rows[] = {
    {"Scatter", DTYPES_ALL, SELECTS, .run = run_scatter},
    SCATTER_ROWS("ScatterElements"),
    SCATTER_ROWS("ScatterND"),
    {"TensorScatter", DTYPES_ALL, SELECTS, .obstacle = unless_known_mode, .host_inputs = INPUT(2),
     .run = run_tensor_scatter},
    {0},
};
