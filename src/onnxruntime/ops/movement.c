/* Operators that copy elements to other positions. */
#include "onnxruntime/ops/context.h"

static void run_gather(op_context *ctx)
{
    int64_t axis = attribute_int(ctx->node, "axis", 0);
    ctx_set_output(ctx, 0, CALL(ctx, clarion_gather, ctx->inputs[0], ctx_input(ctx, 1), axis));
}

static void run_gather_elements(op_context *ctx)
{
    int64_t axis = attribute_int(ctx->node, "axis", 0);
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_gather_elements, ctx->inputs[0], ctx_input(ctx, 1), axis));
}

static void run_gather_nd(op_context *ctx)
{
    int64_t batch_dims = attribute_int(ctx->node, "batch_dims", 0);
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_gather_nd, ctx->inputs[0], ctx_input(ctx, 1), batch_dims));
}

/* Where an axis is after ctx_channels_last(). */
static size_t axis_with_channels_last(size_t axis, size_t rank)
{
    return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

/* Inputs that do not fit together stay as they are, so that the error names their own axes. */
static bool joins_channels_last(clarion_tensor *const *inputs, size_t count, size_t axis)
{
    shape first = shape_of(inputs[0]);
    for (size_t k = 1; k < count; k++) {
        shape other = shape_of(inputs[k]);
        other.sizes[axis] = first.sizes[axis];
        if (!shape_equal(&first, &other))
            return false;
    }
    return favour_channels_last(inputs, count);
}

static clarion_tensor *concat(op_context *ctx, clarion_tensor **inputs, size_t count, int64_t given)
{
    size_t rank = shape_of(inputs[0]).rank, axis = ctx_axis(ctx, given, rank);
    if (ctx->status || !joins_channels_last(inputs, count, axis))
        return CALL(ctx, clarion_concat, inputs, count, given);
    for (size_t k = 0; k < count; k++)
        inputs[k] = ctx_channels_last(ctx, inputs[k]);
    int64_t moved = (int64_t)axis_with_channels_last(axis, rank);
    return ctx_channels_first(ctx, CALL(ctx, clarion_concat, inputs, count, moved));
}

/*
 * Like the CPU provider, this skips an input of size 0 along the axis, whatever its other sizes. A
 * decoder's empty KV cache often has such a shape. If all inputs are empty, the first gives the
 * other sizes.
 */
static void run_concat(op_context *ctx)
{
    int64_t axis = attribute_int(ctx->node, "axis", 0);
    bool are_empty = true;
    for (size_t k = 0; k < ctx->node->input_count; k++)
        are_empty &= clarion_tensor_numel(ctx->inputs[k]) == 0;
    size_t count = 0;
    for (size_t k = 0; k < ctx->node->input_count; k++) {
        shape size = shape_of(ctx->inputs[k]);
        if (size.sizes[ctx_axis(ctx, axis, size.rank)] > 0 || (k == 0 && are_empty))
            ctx->inputs[count++] =
                ctx_cast(ctx, ctx->inputs[k], stored_dtype(ctx->node->outputs[0]));
    }
    ctx_set_output(ctx, 0, concat(ctx, ctx->inputs, count, axis));
}

static void run_tile(op_context *ctx)
{
    integers repeats = ctx_integers(ctx, 1);
    if (repeats.count != clarion_tensor_ndim(ctx->inputs[0]))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "it needs one repeat for each axis");
    ctx_set_output(ctx, 0, CALL(ctx, clarion_tile, ctx->inputs[0], repeats.at, repeats.count));
}

typedef struct padding {
    clarion_tensor *x;
    bool is_moved; /* Whether x, and the axes here, are those of ctx_channels_last(). */
    size_t rank;
    int64_t before[MAX_RANK];
    int64_t after[MAX_RANK];
} padding;

static padding read_padding(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0];
    padding p = {.is_moved = has_channels_last(x), .rank = clarion_tensor_ndim(x)};
    p.x = p.is_moved ? ctx_channels_last(ctx, x) : x;
    integers pads = ctx_integers(ctx, 1), axes = ctx_integers(ctx, 3);
    size_t count = ctx_input(ctx, 3) ? axes.count : p.rank;
    if (pads.count != 2 * count)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "it has %zu pads for %zu axes", pads.count, count);
    for (size_t k = 0; k < pads.count; k++) {
        if (pads.at[k] < -MAX_ELEMENTS || pads.at[k] > MAX_ELEMENTS)
            CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "a pad is past the limit of 2^56");
    }
    for (size_t k = 0; k < count && !ctx->status; k++) {
        size_t axis = ctx_axis(ctx, integer_or(axes, k, (int64_t)k), p.rank);
        if (p.is_moved)
            axis = axis_with_channels_last(axis, p.rank);
        p.before[axis] = pads.at[k];
        p.after[axis] = pads.at[count + k];
    }
    return p;
}

/* Padding comes first, since cropping one end may remove what was added at the other. */
static void run_pad_constant(op_context *ctx)
{
    padding p = read_padding(ctx), added = p, removed = p;
    bool crops = false;
    for (size_t d = 0; d < p.rank; d++) {
        added.before[d] = max_i64(p.before[d], 0);
        added.after[d] = max_i64(p.after[d], 0);
        removed.before[d] -= added.before[d];
        removed.after[d] -= added.after[d];
        crops |= removed.before[d] || removed.after[d];
    }
    clarion_scalar fill = ctx_number(ctx, 2, clarion_scalar_int(0));
    clarion_tensor *x = ctx_cast(ctx, p.x, stored_dtype(ctx->node->outputs[0]));
    clarion_tensor *y = CALL(ctx, clarion_pad, x, added.before, added.after, p.rank, fill);
    if (crops)
        y = CALL(ctx, clarion_pad, y, removed.before, removed.after, p.rank, fill);
    ctx_set_output(ctx, 0, p.is_moved ? ctx_channels_first(ctx, y) : y);
}

/* The row's `detail` maps position i on an axis of size n to its source. Cropping comes first. */
static void run_pad_from_inside(op_context *ctx)
{
    padding p = read_padding(ctx);
    clarion_tensor *x = p.x;
    for (size_t d = 0; d < p.rank && !ctx->status; d++) {
        x = ctx_slice(ctx, x, d, max_i64(-p.before[d], 0), p.after[d] < 0 ? p.after[d] : INT64_MAX,
                      1);
        int64_t n = shape_of(x).sizes[d];
        int64_t before = max_i64(p.before[d], 0), after = max_i64(p.after[d], 0);
        if (!before && !after)
            continue;
        if (n == 0)
            CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "an axis is empty, and has nothing to pad with");
        clarion_tensor *i = ctx_positions(ctx, -before, n + after, 0);
        clarion_tensor *source = EVAL(ctx, ctx->node->row->detail, ctx_int(ctx, n), i);
        x = CALL(ctx, clarion_index_select, x, source, (int64_t)d);
    }
    ctx_set_output(ctx, 0, p.is_moved ? ctx_channels_first(ctx, x) : x);
}

static void run_trilu(op_context *ctx)
{
    shape size = shape_of(ctx->inputs[0]);
    if (size.rank < 2) {
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its input must have rank 2 or more");
        return;
    }
    clarion_tensor *row = ctx_positions(ctx, 0, size.sizes[size.rank - 2], 1);
    clarion_tensor *column = ctx_positions(ctx, 0, size.sizes[size.rank - 1], 0);
    clarion_tensor *k = ctx_int(ctx, ctx_number(ctx, 1, clarion_scalar_int(0)).integer);
    const char *text = attribute_int(ctx->node, "upper", 1) ? "where(column - row >= k, x, false)"
                                                            : "where(column - row <= k, x, false)";
    ctx_set_output(ctx, 0, EVAL(ctx, text, column, row, k, ctx->inputs[0]));
}

/* A length that is out of range gives an index that is, which fails the run. */
static void run_reverse_sequence(op_context *ctx)
{
    shape size = shape_of(ctx->inputs[0]), given = shape_of(ctx_input(ctx, 1));
    int64_t time = attribute_int(ctx->node, "time_axis", 0);
    int64_t batch = attribute_int(ctx->node, "batch_axis", 1);
    if (size.rank < 2 || (time != 0 && time != 1) || batch != 1 - time ||
        !shape_equal(&given, &(shape){1, {size.sizes[batch]}})) {
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "it needs the batch and the time as axes 0 and 1, and a length for each row");
        return;
    }
    clarion_tensor *length = ctx->inputs[1];
    for (size_t d = 1; d < size.rank - (size_t)batch; d++)
        length = ctx_unsqueeze(ctx, length, d);
    clarion_tensor *t = ctx_positions(ctx, 0, size.sizes[time], size.rank - 1 - (size_t)time);
    clarion_tensor *end = ctx_int(ctx, size.sizes[time]);
    clarion_tensor *source =
        EVAL(ctx, "where(length < 0, end, where(t < length, length - 1 - t, t))", length, end, t);
    source = CALL(ctx, clarion_expand, source, size.sizes, size.rank);
    ctx_set_output(ctx, 0, CALL(ctx, clarion_gather_elements, ctx->inputs[0], source, time));
}

#define PAD(mode, ...)                                                                             \
    {                                                                                              \
        "Pad", DTYPES_ALL, .since = 11, .when = {"mode", mode},                                    \
                           .flags = OPERATOR_GROWS | OPERATOR_SELECTS,                             \
                           .host_inputs = INPUT(1) | INPUT(2) | INPUT(3), __VA_ARGS__              \
    }

const operator_row movement_rows[] = {
    {"Gather", DTYPES_ALL, SELECTS, .run = run_gather},
    {"GatherElements", DTYPES_ALL, SELECTS, .run = run_gather_elements},
    {"GatherND", DTYPES_ALL, SELECTS, .run = run_gather_nd},
    {"Concat", DTYPES_ALL, SELECTS, .since = 4, .run = run_concat},
    {"Tile", DTYPES_ALL, .since = 6, .flags = OPERATOR_GROWS | OPERATOR_SELECTS,
     .host_inputs = INPUT(1), .run = run_tile},
    PAD("constant", .run = run_pad_constant),
    PAD("edge", .run = run_pad_from_inside, .detail = "minimum(n - 1, maximum(i, 0))"),
    PAD("wrap", .run = run_pad_from_inside, .detail = "size = n; i % size"),
    PAD("reflect", .run = run_pad_from_inside,
        .detail = "period = maximum(2 * n - 2, 1); j = i % period; minimum(j, period - j)"),
    {"ReverseSequence", DTYPES_ALL, SELECTS, .run = run_reverse_sequence},
    {"Trilu", DTYPES_ALL, SELECTS, .host_inputs = INPUT(1), .run = run_trilu},
    {0},
};
