/* Operators that read a tensor's shape, or view its elements in another shape. */
#include "onnxruntime/ops/shape.h"

#include <inttypes.h>

static void yield_integers(op_context *ctx, const int64_t *list, int64_t count, size_t rank)
{
    size_t bytes = (size_t)count * sizeof *list;
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_tensor_from_host, CLARION_I64, &count, rank, list, bytes));
}

static int64_t clamp_axis(int64_t axis, int64_t rank)
{
    return axis < 0 ? max_i64(axis + rank, 0) : min_i64(axis, rank);
}

void yield_sizes(op_context *ctx, shape size)
{
    int64_t rank = (int64_t)size.rank;
    int64_t start = clamp_axis(attribute_int(ctx->node, "start", 0), rank);
    int64_t end = clamp_axis(attribute_int(ctx->node, "end", rank), rank);
    yield_integers(ctx, size.sizes + start, max_i64(end - start, 0), 1);
}

static void run_shape(op_context *ctx)
{
    yield_sizes(ctx, shape_of(ctx->inputs[0]));
}

static void run_size(op_context *ctx)
{
    yield_integers(ctx, &(int64_t){clarion_tensor_numel(ctx->inputs[0])}, 1, 0);
}

static void run_identity(op_context *ctx)
{
    ctx_set_output(ctx, 0, ctx->inputs[0]);
}

/* The sizes in the input 1, with each 0 replaced as Reshape does. */
static shape target_shape(op_context *ctx, shape from)
{
    shape to = ctx_shape(ctx, ctx_integers(ctx, 1));
    for (size_t d = 0; d < to.rank && !attribute_int(ctx->node, "allowzero", 0); d++) {
        if (to.sizes[d] == 0 && d >= from.rank)
            CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "%s copies an axis that %s lacks",
                       format_shape(&to).text, format_shape(&from).text);
        else if (to.sizes[d] == 0)
            to.sizes[d] = from.sizes[d];
    }
    return to;
}

static void run_reshape(op_context *ctx)
{
    shape to = target_shape(ctx, shape_of(ctx->inputs[0]));
    ctx_set_output(ctx, 0, ctx_reshape(ctx, ctx->inputs[0], to));
}

/* From fold_shapes(): Shape(Reshape(x, to)), given the sizes of x. No size is negative. */
static void run_reshaped_shape(op_context *ctx)
{
    yield_sizes(ctx, target_shape(ctx, ctx_shape(ctx, ctx_integers(ctx, 0))));
}

static void run_flatten(op_context *ctx)
{
    shape size = shape_of(ctx->inputs[0]);
    int64_t axis = attribute_int(ctx->node, "axis", 1);
    size_t cut = axis == (int64_t)size.rank ? size.rank : ctx_axis(ctx, axis, size.rank);
    shape to = {2, {shape_span(&size, 0, cut), shape_span(&size, cut, size.rank)}};
    ctx_set_output(ctx, 0, ctx_reshape(ctx, ctx->inputs[0], to));
}

static void run_squeeze(op_context *ctx)
{
    shape size = shape_of(ctx->inputs[0]);
    integers axes = ctx_integers_or_attribute(ctx, 1, "axes");
    for (size_t k = 0; k < axes.count; k++) {
        if (size.sizes[ctx_axis(ctx, axes.at[k], size.rank)] != 1)
            CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "axis %" PRId64 " of %s does not have size 1",
                       axes.at[k], format_shape(&size).text);
    }
    ctx_set_output(ctx, 0, CALL(ctx, clarion_squeeze, ctx->inputs[0], axes.at, axes.count));
}

/* The axes are those of the result, in any order. */
static void run_unsqueeze(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0];
    integers axes = ctx_integers_or_attribute(ctx, 1, "axes");
    size_t rank = clarion_tensor_ndim(x) + axes.count;
    uint64_t mask = 0;
    if (rank > MAX_RANK)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "a rank of %zu is past the limit of %d", rank, MAX_RANK);
    if (ctx->status == CLARION_OK)
        ctx->status = axes_resolve(axes.at, axes.count, rank, &mask, failure());
    for (size_t d = 0; d < MAX_RANK; d++) {
        if (mask >> d & 1)
            x = ctx_unsqueeze(ctx, x, d);
    }
    ctx_set_output(ctx, 0, x);
}

static void run_transpose(op_context *ctx)
{
    integers order = attribute_integers(ctx->node, "perm");
    if (order.count)
        ctx_set_output(ctx, 0, ctx_permute(ctx, ctx->inputs[0], order.at, order.count));
    else
        ctx_set_output(ctx, 0, CALL(ctx, clarion_reverse_axes, ctx->inputs[0]));
}

/* Both shapes broadcast. */
static void run_expand(op_context *ctx)
{
    shape from = shape_of(ctx->inputs[0]), to = ctx_shape(ctx, ctx_integers(ctx, 1));
    if (ctx->status == CLARION_OK)
        ctx->status = shape_check(&to, failure());
    if (!shape_broadcast(&to, &from))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "%s and %s do not broadcast", format_shape(&from).text,
                   format_shape(&to).text);
    ctx_set_output(ctx, 0, CALL(ctx, clarion_expand, ctx->inputs[0], to.sizes, to.rank));
}

static void run_slice(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0];
    shape size = shape_of(x), starts = ctx_shape(ctx, ctx_integers(ctx, 1));
    integers ends = ctx_integers(ctx, 2), axes = ctx_integers(ctx, 3),
             strides = ctx_integers(ctx, 4);
    if (ends.count != starts.rank || (axes.count && axes.count != starts.rank) ||
        (strides.count && strides.count != starts.rank))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its starts, ends, axes and steps differ in length");
    /*
     * With a negative step, ONNX clamps a start before the axis to 0. Python gives an empty slice.
     */
    for (size_t k = 0; k < starts.rank; k++) {
        size_t axis = ctx_axis(ctx, integer_or(axes, k, (int64_t)k), size.rank);
        starts.sizes[k] = max_i64(starts.sizes[k], -size.sizes[axis]);
    }
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_slice, x, axes.count ? axes.at : NULL, starts.sizes, ends.at,
                        strides.count ? strides.at : NULL, starts.rank));
}

/* Without sizes the parts are equal, but for a smaller last one. */
static void run_split(op_context *ctx)
{
    shape size = shape_of(ctx->inputs[0]);
    size_t axis = ctx_axis(ctx, attribute_int(ctx->node, "axis", 0), size.rank);
    size_t count = ctx->node->output_count;
    integers sizes = ctx_integers_or_attribute(ctx, 1, "split");
    int64_t total = size.sizes[axis], equal = divide_up(total, (int64_t)count), start = 0;
    bool fits = !sizes.count || sizes.count == count;
    for (size_t k = 0; k < count && fits; k++) {
        int64_t part = integer_or(sizes, k, min_i64(equal, total - start));
        fits = part >= 0 && part <= total - start;
        if (fits) {
            ctx_set_output(ctx, k, ctx_slice(ctx, ctx->inputs[0], axis, start, start + part, 1));
            start += part;
        }
    }
    if (!fits || start != total)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "%s is no split of %" PRId64 " into %zu parts",
                   format_list(sizes.at, sizes.count).text, total, count);
}

static const char *unless_block_size(const node *n)
{
    int64_t block = attribute_int(n, "blocksize", 0);
    return block > 0 && block <= UINT16_MAX ? NULL : "its blocksize is out of range";
}

/* View x with six axes, permute those, and merge them again. */
static void yield_blocks(op_context *ctx, shape split, const int64_t order[6], shape merged)
{
    if (clarion_tensor_ndim(ctx->inputs[0]) != 4)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its input must have rank 4");
    clarion_tensor *blocks = ctx_permute(ctx, ctx_reshape(ctx, ctx->inputs[0], split), order, 6);
    ctx_set_output(ctx, 0, ctx_reshape(ctx, blocks, merged));
}

static void run_depth_to_space(op_context *ctx)
{
    shape x = shape_of(ctx->inputs[0]);
    int64_t b = attribute_int(ctx->node, "blocksize", 1);
    int64_t n = x.sizes[0], c = x.sizes[1] / (b * b), h = x.sizes[2], w = x.sizes[3];
    shape merged = {4, {n, c, h * b, w * b}};
    if (attribute_is(ctx->node, "mode", "CRD"))
        yield_blocks(ctx, (shape){6, {n, c, b, b, h, w}}, (int64_t[]){0, 1, 4, 2, 5, 3}, merged);
    else
        yield_blocks(ctx, (shape){6, {n, b, b, c, h, w}}, (int64_t[]){0, 3, 4, 1, 5, 2}, merged);
}

static void run_space_to_depth(op_context *ctx)
{
    static const int64_t crd[] = {0, 1, 3, 5, 2, 4}, dcr[] = {0, 3, 5, 1, 2, 4};
    shape x = shape_of(ctx->inputs[0]);
    int64_t b = attribute_int(ctx->node, "blocksize", 1);
    int64_t n = x.sizes[0], c = x.sizes[1], h = x.sizes[2] / b, w = x.sizes[3] / b;
    yield_blocks(ctx, (shape){6, {n, c, h, b, w, b}},
                 attribute_is(ctx->node, "mode", "CRD") ? crd : dcr,
                 (shape){4, {n, c * b * b, h, w}});
}

const operator_row shape_rows[] = {
    {"Shape", DTYPES_ALL, .flags = OPERATOR_SHAPE_ONLY, .run = run_shape},
    {"Size", DTYPES_ALL, .flags = OPERATOR_SHAPE_ONLY, .run = run_size},
    {"Identity", DTYPES_ALL, SELECTS, .work = WORK_VIEW, .run = run_identity},
    {"Reshape", DTYPES_ALL, SELECTS, .since = 5, .host_inputs = INPUT(1), .work = WORK_VIEW,
     .run = run_reshape},
    {"ReshapedShape", DTYPES_ALL, .host_inputs = INPUT(0) | INPUT(1), .run = run_reshaped_shape},
    {"Flatten", DTYPES_ALL, SELECTS, .work = WORK_VIEW, .run = run_flatten},
    {"Squeeze", DTYPES_ALL, SELECTS, .host_inputs = INPUT(1), .work = WORK_VIEW,
     .run = run_squeeze},
    {"Unsqueeze", DTYPES_ALL, SELECTS, .host_inputs = INPUT(1), .work = WORK_VIEW,
     .run = run_unsqueeze},
    {"Transpose", DTYPES_ALL, SELECTS, .work = WORK_VIEW, .run = run_transpose},
    {"Expand", DTYPES_ALL, .flags = OPERATOR_GROWS | OPERATOR_SELECTS, .host_inputs = INPUT(1),
     .run = run_expand},
    {"Slice", DTYPES_ALL, SELECTS, .since = 10,
     .host_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4), .run = run_slice},
    {"Split", DTYPES_ALL, SELECTS, .since = 2, .host_inputs = INPUT(1), .run = run_split},
    {"DepthToSpace", DTYPES_ALL, SELECTS, .obstacle = unless_block_size, .run = run_depth_to_space},
    {"SpaceToDepth", DTYPES_ALL, SELECTS, .obstacle = unless_block_size, .run = run_space_to_depth},
    {0},
};
