/* DFT and STFT, and the windows that go with them. */
#include <inttypes.h>
#include <math.h>

#include "onnxruntime/ops/signal/fft.h"
#include "onnxruntime/ops/signal/table.h"

/* An integer input, or `preset` if it is absent. */
static int64_t read_count(op_context *ctx, size_t k, int64_t preset, const char *name,
                          int64_t least)
{
    int64_t count = ctx_number(ctx, k, clarion_scalar_int(preset)).integer;
    if (count < least || count > INT32_MAX)
        CTX_REFUSE(ctx, CLARION_ERR_VALUE, "%s is %" PRId64 ", but must be from %" PRId64 " to %d",
                   name, count, least, INT32_MAX);
    return count;
}

/* In the compute type. Its last axis holds the real part, and perhaps the imaginary one. */
static clarion_tensor *read_signal(op_context *ctx, clarion_tensor *x)
{
    shape s = shape_of(x);
    if (s.rank < 2 || s.sizes[s.rank - 1] < 1 || s.sizes[s.rank - 1] > 2)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "the signal has the shape %s, but must be [..., n, 1] or [..., n, 2]",
                   format_shape(&s).text);
    return ctx_cast(ctx, x, dtype_compute(clarion_tensor_dtype(ctx->inputs[0])));
}

/* The real signal of length n whose spectrum starts with x, and has conjugate symmetry. */
static clarion_tensor *inverse_of_half(op_context *ctx, clarion_tensor *x, int64_t n)
{
    /* A bin and its mirror image add up to twice its real part. */
    int64_t bins = min_i64(shape_of(x).sizes[1], n / 2 + 1);
    table counts = table_start(ctx, clarion_tensor_dtype(x), (shape){2, {bins, 1}});
    for (int64_t k = 0; counts.data && k < bins; k++)
        table_set(&counts, k, k == 0 || 2 * k == n ? 1 : 2);
    x = EVAL(ctx, "count * x", table_upload(ctx, &counts), fft_fit(ctx, x, bins));
    return ctx_slice(ctx, fft(ctx, fft_fit(ctx, x, n), FFT_INVERSE, n), 0, 0, 1, 1);
}

/* The transform of length n along an axis of x[..., parts], as the node's attributes ask. */
static clarion_tensor *transform(op_context *ctx, clarion_tensor *x, size_t axis, int64_t n)
{
    if (ctx->status)
        return NULL;
    bool is_inverse = attribute_int(ctx->node, "inverse", 0);
    bool is_half = attribute_int(ctx->node, "onesided", 0);
    shape size = shape_of(x);
    size_t last = size.rank - 1;
    int64_t bins = is_half && !is_inverse ? n / 2 + 1 : n;
    size.sizes[axis] = bins;
    size.sizes[last] = is_half && is_inverse ? 1 : 2;
    if (clarion_tensor_numel(x) == 0)
        return CALL(ctx, clarion_full, size.sizes, size.rank, clarion_scalar_int(0),
                    clarion_tensor_dtype(x));

    /* The parts, the axis, and then the others, which become the columns. */
    int64_t order[MAX_RANK] = {(int64_t)last, (int64_t)axis}, back[MAX_RANK];
    for (size_t d = 2; d < size.rank; d++)
        order[d] = (int64_t)(d - 2 < axis ? d - 2 : d - 1);
    shape moved = {.rank = size.rank};
    for (size_t d = 0; d < size.rank; d++) {
        moved.sizes[d] = size.sizes[order[d]];
        back[order[d]] = (int64_t)d;
    }
    shape matrix = {3, {shape_of(x).sizes[last], shape_of(x).sizes[axis], -1}};
    x = ctx_reshape(ctx, ctx_permute(ctx, x, order, size.rank), matrix);
    if (ctx->status)
        return NULL;
    clarion_tensor *y = is_half && is_inverse ? inverse_of_half(ctx, x, n)
                                              : fft(ctx, fft_fit(ctx, x, n),
                                                    is_inverse ? FFT_INVERSE : FFT_FORWARD, bins);
    return ctx_permute(ctx, ctx_reshape(ctx, y, moved), back, size.rank);
}

static void run_dft(op_context *ctx)
{
    const node *n = ctx->node;
    clarion_tensor *x = read_signal(ctx, ctx->inputs[0]);
    shape size = shape_of(x);
    clarion_scalar given = ctx_number(ctx, 2, clarion_scalar_int(attribute_int(n, "axis", -2)));
    size_t axis = ctx_axis(ctx, given.integer, size.rank);
    if (axis + 1 == size.rank)
        CTX_REFUSE(ctx, CLARION_ERR_VALUE, "the axis is the last, which holds a number's parts");
    bool is_from_half = attribute_int(n, "inverse", 0) && attribute_int(n, "onesided", 0);
    int64_t length = is_from_half ? 2 * (size.sizes[axis] - 1) : size.sizes[axis];
    ctx_set_output(ctx, 0, transform(ctx, x, axis, read_count(ctx, 1, length, "the length", 1)));
}

/* A view of x[batch, time, parts] as [batch, frames, length, parts]. */
static clarion_tensor *view_frames(op_context *ctx, clarion_tensor *x, int64_t length, int64_t step)
{
    shape size = shape_of(x);
    if (size.rank != 3 || length > size.sizes[1])
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "the signal has the shape %s, but must be [batch, %" PRId64 " or more, parts]",
                   format_shape(&size).text, length);
    if (ctx->status)
        return NULL;
    const int64_t *by = clarion_tensor_strides(x);
    int64_t frames = (size.sizes[1] - length) / step + 1;
    const int64_t sizes[] = {size.sizes[0], frames, length, size.sizes[2]};
    const int64_t strides[] = {by[0], frames > 1 ? step * by[1] : 0, by[1], by[2]};
    return CALL(ctx, clarion_as_strided, x, sizes, strides, 4, clarion_tensor_offset(x));
}

static void run_stft(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0], *window = ctx_input(ctx, 2);
    /* PyTorch exports a real signal without its last axis. */
    x = read_signal(ctx, shape_of(x).rank == 2 ? ctx_unsqueeze(ctx, x, 2) : x);
    shape taper = shape_of(window);
    int64_t step = read_count(ctx, 1, 0, "frame_step", 1);
    int64_t length =
        read_count(ctx, 3, window ? taper.sizes[0] : shape_of(x).sizes[1], "frame_length", 1);
    if (window && (taper.rank != 1 || taper.sizes[0] != length))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "the window has the shape %s, but frame_length is %" PRId64,
                   format_shape(&taper).text, length);
    clarion_tensor *frames = view_frames(ctx, x, length, step);
    if (window)
        frames = EVAL(ctx, "frame * window", frames, ctx_unsqueeze(ctx, window, 1));
    ctx_set_output(ctx, 0, transform(ctx, frames, 2, length));
}

/* The row's `detail` holds the weights of cos(0), cos(angle) and cos(2 angle), up to sign. */
static void run_window(op_context *ctx)
{
    const double *weights = ctx->node->row->detail, turn = 6.28318530717958647693;
    /* From opset 29 on, HammingWindow has its own. */
    double alpha = attribute_real(ctx->node, "alpha", weights[0]);
    double beta = attribute_real(ctx->node, "beta", weights[1]);
    int64_t size = read_count(ctx, 0, 0, "the size", 0);
    int64_t period = attribute_int(ctx->node, "periodic", 1) ? size : size - 1;
    bool is_double = ctx->node->outputs[0]->dtype == CLARION_F64;
    table t = table_start(ctx, is_double ? CLARION_F64 : CLARION_F32, (shape){1, {size}});
    for (int64_t i = 0; t.data && i < size; i++) {
        double angle = turn * (double)i / (double)period;
        table_set(&t, i, alpha - beta * cos(angle) + weights[2] * cos(2 * angle));
    }
    ctx_set_output(ctx, 0, table_upload(ctx, &t));
}

#define WINDOW(type, ...)                                                                          \
    {                                                                                              \
        type, DTYPES_INT, .flags = OPERATOR_GROWS, .host_inputs = INPUT(0), .run = run_window,     \
                          .detail = (const double[3])                                              \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

const operator_row signal_rows[] = {
    {"DFT", DTYPES_FLOAT, .flags = OPERATOR_GROWS, .host_inputs = INPUT(1) | INPUT(2),
     .run = run_dft},
    {"STFT", DTYPES_FLOAT, .host_inputs = INPUT(1) | INPUT(3), .run = run_stft},
    WINDOW("HannWindow", 0.5, 0.5),
    WINDOW("HammingWindow", 25.0 / 46, 21.0 / 46),
    WINDOW("BlackmanWindow", 0.42, 0.5, 0.08),
    {0},
};
