/* One axis at a time, each pass keeps a window's greatest element and the least position of it. */
#include "onnxruntime/ops/window/pool_indices.h"

#include <math.h>

/* x with `count` windows along spatial axis d, and their taps as a new first axis. */
static clarion_tensor *windows_of(op_context *ctx, clarion_tensor *x, const window *w, size_t d,
                                  int64_t count, clarion_scalar padding)
{
    shape s = shape_of(x);
    size_t axis = 2 + d;
    /* Taps that lie past x even in the first window are dropped. */
    int64_t taps = min_i64(w->kernel[d], divide_up(w->padding[d] + s.sizes[axis], w->dilation[d]));
    int64_t covered = (count - 1) * w->stride[d] + (taps - 1) * w->dilation[d] + 1;
    int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    before[axis] = w->padding[d];
    after[axis] = max_i64(covered - before[axis] - s.sizes[axis], 0);
    if (before[axis] || after[axis])
        x = CALL(ctx, clarion_pad, x, before, after, s.rank, padding);
    if (ctx->status)
        return NULL;

    const int64_t *strides = clarion_tensor_strides(x);
    int64_t sizes[MAX_RANK] = {taps},
            steps[MAX_RANK] = {taps > 1 ? strides[axis] * w->dilation[d] : 0};
    for (size_t k = 0; k < s.rank; k++) {
        sizes[1 + k] = k == axis ? count : s.sizes[k];
        steps[1 + k] = strides[k] * (k == axis && count > 1 ? w->stride[d] : 1);
    }
    return CALL(ctx, clarion_as_strided, x, sizes, steps, 1 + s.rank, clarion_tensor_offset(x));
}

/* Renumber row-major positions so that the first spatial axis is the fastest. */
static clarion_tensor *to_column_major(op_context *ctx, clarion_tensor *at, const shape *x)
{
    clarion_tensor *pixels = ctx_int(ctx, shape_span(x, 2, x->rank));
    clarion_tensor *sum = EVAL(ctx, "at - remainder(at, pixels)", at, pixels);
    for (size_t axis = 2; axis < x->rank; axis++) {
        clarion_tensor *inner = ctx_int(ctx, shape_span(x, axis + 1, x->rank));
        clarion_tensor *outer = ctx_int(ctx, shape_span(x, 2, axis));
        sum = EVAL(ctx, "sum + remainder(floor_divide(at, inner), size) * outer", sum, at, inner,
                   ctx_int(ctx, x->sizes[axis]), outer);
    }
    return sum;
}

clarion_tensor *find_pool_indices(op_context *ctx, clarion_tensor *x, const window *w,
                                  const shape *result)
{
    shape s = shape_of(x);
    int64_t end = shape_count(&s);
    clarion_tensor *at = ctx_reshape(ctx, ctx_positions(ctx, 0, end, 0), s),
                   *nowhere = ctx_int(ctx, end);
    for (size_t d = 0; d < w->axes && !ctx->status; d++) {
        int64_t count = result->sizes[2 + d];
        if (w->kernel[d] == 1 && w->stride[d] == 1)
            continue;
        clarion_tensor *taps = windows_of(ctx, x, w, d, count, clarion_scalar_float(-INFINITY));
        at = windows_of(ctx, at, w, d, count, clarion_scalar_int(end));
        x = EVAL(ctx, "reduce_max(taps, axes=[0])", taps);
        at = EVAL(ctx, "reduce_min(where((taps == top) | (taps != taps), at, nowhere), axes=[0])",
                  taps, x, at, nowhere);
    }
    return attribute_int(ctx->node, "storage_order", 0) && !ctx->status
               ? to_column_major(ctx, at, &s)
               : at;
}
