/* Sampling at the points of a grid, and making such grids. */
#include "onnxruntime/ops/image/choice.h"

static int read_padding(const node *n)
{
    return read_choice(n, "padding_mode", CLARION_OP_GRID_SAMPLE, "padding");
}

static const char *grid_sample_obstacle(const node *n)
{
    if (read_interpolation(n, "linear") < 0 || read_padding(n) < 0)
        return "it has a mode that is not known";
    if (n->inputs[0]->has_rank && n->inputs[0]->shape.rank > 5)
        return "it has more than three spatial axes";
    return NULL;
}

static void run_grid_sample(op_context *ctx)
{
    clarion_grid_sample_params p;
    clarion_grid_sample_params_init(&p, sizeof p);
    p.mode = read_interpolation(ctx->node, "linear");
    p.padding = read_padding(ctx->node);
    p.align_corners = attribute_int(ctx->node, "align_corners", 0);

    clarion_tensor *x = ctx->inputs[0], *grid = ctx_input(ctx, 1);
    clarion_dtype dtype = clarion_tensor_dtype(x);
    if (grid && dtype_compute(clarion_tensor_dtype(grid)) != dtype_compute(dtype))
        grid = ctx_cast(ctx, grid, dtype_compute(dtype));

    shape points = shape_of(grid);
    if (has_channels_last(x) && points.rank == clarion_tensor_ndim(x)) {
        points.sizes[points.rank - 1] = clarion_tensor_shape(x)[1];
        clarion_tensor *y = CALL(ctx, clarion_tensor_create, dtype, points.sizes, points.rank);
        ctx->result = clarion_tensor_retain(ctx_channels_first(ctx, y));
    }
    ctx_set_output(ctx, 0, CALL(ctx, clarion_grid_sample, x, grid, &p));
}

/* Along axis `d` of `rank`, the coordinates of `size` elements, from -1 to 1. */
static clarion_tensor *spread(op_context *ctx, int64_t size, size_t d, size_t rank,
                              clarion_dtype dtype)
{
    bool aligns = attribute_int(ctx->node, "align_corners", 0);
    clarion_tensor *i = ctx_cast(ctx, ctx_positions(ctx, 0, size, rank - 1 - d), dtype);
    /* ONNX leaves open at which corner a lone element lies. The CPU provider puts it at 1. */
    clarion_tensor *inset = ctx_real(ctx, !aligns ? 0.5 : size == 1 ? 1 : 0);
    clarion_tensor *step = ctx_real(ctx, 2 / (double)max_i64(size - aligns, 1));
    return EVAL(ctx, "(i + inset) * step - 1", i, inset, step);
}

/* Column k of the matrices, as [N, 1, ..., axes]. */
static clarion_tensor *column_of(op_context *ctx, size_t k, size_t axes)
{
    shape s = {axes + 2, {clarion_tensor_shape(ctx->inputs[0])[0], 1, 1, 1}};
    s.sizes[axes + 1] = (int64_t)axes;
    return ctx_reshape(ctx, ctx_slice(ctx, ctx->inputs[0], 2, (int64_t)k, (int64_t)k + 1, 1), s);
}

static void run_affine_grid(op_context *ctx)
{
    shape image = ctx_shape(ctx, ctx_integers(ctx, 1)), theta = shape_of(ctx->inputs[0]);
    size_t axes = image.rank - 2;
    if (ctx->status == CLARION_OK)
        ctx->status = shape_check(&image, failure());
    if ((axes != 2 && axes != 3) ||
        !shape_equal(&theta, &(shape){3, {image.sizes[0], (int64_t)axes, (int64_t)axes + 1}}))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "matrices of %s do not suit an image of %s",
                   format_shape(&theta).text, format_shape(&image).text);
    if (ctx->status)
        return;

    clarion_dtype dtype = dtype_compute(clarion_tensor_dtype(ctx->inputs[0]));
    clarion_tensor *grid = column_of(ctx, axes, axes);
    for (size_t d = 1; d <= axes; d++) {
        clarion_tensor *column = column_of(ctx, axes - d, axes);
        clarion_tensor *at = spread(ctx, image.sizes[d + 1], d, image.rank, dtype);
        grid = EVAL(ctx, "grid + column * at", grid, column, at);
    }
    ctx_set_output(ctx, 0, grid);
}

#define SAMPLING .flags = OPERATOR_GROWS, .obstacle = grid_sample_obstacle, .run = run_grid_sample

const operator_row grid_rows[] = {
    {"GridSample", DTYPES_FLOAT, SAMPLING},
    {MICROSOFT("GridSample"), DTYPES_FLOAT, KNOWS(2, 1, "mode padding_mode align_corners"),
     SAMPLING},
    {"AffineGrid", DTYPES_FLOAT, .flags = OPERATOR_GROWS, .host_inputs = INPUT(1),
     .run = run_affine_grid},
    {0},
};
