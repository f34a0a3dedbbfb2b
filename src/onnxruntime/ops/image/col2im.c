/* Col2Im: each element of each block is added at its place in a padded image. */
#include "onnxruntime/ops/context.h"

/* The places have an axis for a block's elements and one for the blocks, along each spatial axis.
 */
enum { MAX_AXES = MAX_RANK / 2 };

typedef struct block_axis {
    int64_t size, before, padded;
    int64_t block, dilation, stride, count;
} block_axis;

static bool is_within(int64_t number, int64_t least)
{
    return number >= least && number <= INT32_MAX;
}

static block_axis read_axis(op_context *ctx, integers image, integers block, size_t d)
{
    integers pads = attribute_integers(ctx->node, "pads");
    int64_t after = integer_or(pads, image.count + d, 0);
    block_axis a = {.size = image.at[d],
                    .before = integer_or(pads, d, 0),
                    .block = block.at[d],
                    .dilation = integer_or(attribute_integers(ctx->node, "dilations"), d, 1),
                    .stride = integer_or(attribute_integers(ctx->node, "strides"), d, 1)};
    if (!is_within(a.size, 0) || !is_within(a.before, 0) || !is_within(after, 0) ||
        !is_within(a.block, 1) || !is_within(a.dilation, 1) || !is_within(a.stride, 1)) {
        CTX_REFUSE(ctx, CLARION_ERR_VALUE, "a size along spatial axis %zu is out of range", d);
        return a;
    }
    a.padded = a.before + a.size + after;
    int64_t room = a.padded - (a.block - 1) * a.dilation - 1;
    if (room < 0)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "a block is larger than the padded image");
    a.count = room / a.stride + 1;
    return a;
}

/* The row-major place in the padded image of each element of each block, as one row. */
static clarion_tensor *find_places(op_context *ctx, const block_axis *axes, size_t count)
{
    clarion_tensor *place = ctx_int(ctx, 0);
    for (size_t d = 0; d < count; d++) {
        const block_axis *a = &axes[d];
        clarion_tensor *k = ctx_positions(ctx, 0, a->block, 2 * count - 1 - d);
        clarion_tensor *i = ctx_positions(ctx, 0, a->count, count - 1 - d);
        clarion_tensor *size = ctx_int(ctx, a->padded), *dilation = ctx_int(ctx, a->dilation);
        clarion_tensor *stride = ctx_int(ctx, a->stride);
        place = EVAL(ctx, "place * size + k * dilation + i * stride", place, size, k, dilation, i,
                     stride);
    }
    return ctx_reshape(ctx, place, (shape){1, {-1}});
}

static void run_col2im(op_context *ctx)
{
    integers image = ctx_integers(ctx, 1), block = ctx_integers(ctx, 2);
    shape x = shape_of(ctx->inputs[0]);
    if (x.rank != 3 || image.count < 1 || image.count > MAX_AXES || block.count != image.count)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "it needs an input of rank 3, and an image and a block of 1 to %d axes",
                   MAX_AXES);
    block_axis axes[MAX_AXES];
    shape padded = {2, {x.sizes[0], 1}};
    double elements = 1, blocks = 1; /* These cannot overflow. */
    for (size_t d = 0; d < image.count && !ctx->status; d++) {
        axes[d] = read_axis(ctx, image, block, d);
        padded.sizes[padded.rank++] = axes[d].padded;
        elements *= (double)axes[d].block;
        blocks *= (double)axes[d].count;
    }
    if (!ctx->status && (blocks != (double)x.sizes[2] || elements > (double)x.sizes[1] ||
                         x.sizes[1] % (int64_t)elements != 0))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "an input of %s does not hold %g blocks of %g elements",
                   format_shape(&x).text, blocks, elements);
    if (ctx->status)
        return;

    padded.sizes[1] = x.sizes[1] / (int64_t)elements;
    clarion_dtype dtype = clarion_tensor_dtype(ctx->inputs[0]);
    clarion_tensor *y =
        CALL(ctx, clarion_full, padded.sizes, padded.rank, clarion_scalar_int(0), dtype);
    y = CALL(ctx, clarion_flatten, y, 2, -1);
    clarion_tensor *places = find_places(ctx, axes, image.count);
    shape rows = {3, {x.sizes[0], padded.sizes[1], (int64_t)elements * x.sizes[2]}};
    clarion_tensor *terms = ctx_reshape(ctx, ctx->inputs[0], rows);
    y = CALL(ctx, clarion_index_add, y, places, terms, 2);
    y = ctx_reshape(ctx, y, padded);
    for (size_t d = 0; d < image.count; d++)
        y = ctx_slice(ctx, y, 2 + d, axes[d].before, axes[d].before + axes[d].size, 1);
    ctx_set_output(ctx, 0, y);
}

const operator_row col2im_rows[] = {
    {"Col2Im", DTYPES_NUMERIC, .flags = OPERATOR_GROWS, .host_inputs = INPUT(1) | INPUT(2),
     .run = run_col2im},
    {0},
};
