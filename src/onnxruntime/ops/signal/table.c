#include "onnxruntime/ops/signal/table.h"

#include <math.h>
#include <stdlib.h>

static size_t table_bytes(const table *t)
{
    return (size_t)clarion_tensor_numel(t->tensor) * clarion_tensor_itemsize(t->tensor);
}

table table_start(op_context *ctx, clarion_dtype dtype, shape s)
{
    table t = {.is_double = dtype == CLARION_F64};
    /* The tensor comes first, so that a size past the device's limit is refused at once. */
    t.tensor = CALL(ctx, clarion_tensor_create, dtype, s.sizes, s.rank);
    if (ctx->status == CLARION_OK && !(t.data = malloc(table_bytes(&t) + 1)))
        ctx->status = OUT_OF_MEMORY();
    return t;
}

clarion_tensor *table_upload(op_context *ctx, table *t)
{
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_tensor_write(ctx->device, t->tensor, t->data, table_bytes(t)));
    free(t->data);
    t->data = NULL;
    return ctx->status ? NULL : t->tensor;
}

phasor root_of_unity(int64_t k, int64_t n)
{
    const double quarter_turn = 1.57079632679489661923;
    double angle = quarter_turn * (double)(4 * k % n) / (double)n;
    phasor root = {cos(angle), sin(angle)};
    for (int64_t quarters = 4 * k / n; quarters > 0; quarters--)
        root = (phasor){0 - root.im, root.re};
    return root;
}

static const phasor *list_roots(op_context *ctx, int64_t count, int64_t stride, int64_t n, int sign)
{
    phasor *list = ctx->status ? NULL : ARENA_NEW(&ctx->arena, phasor, (size_t)count);
    if (!list && !ctx->status)
        ctx->status = OUT_OF_MEMORY();
    for (int64_t k = 0; list && k < count; k++) {
        list[k] = root_of_unity(k * stride, n);
        list[k].im *= sign;
    }
    return list;
}

roots roots_make(op_context *ctx, int64_t n, int sign)
{
    /* Up to 2^LEAST_SHIFT roots need no product, and keep their exact zeros. */
    enum { LEAST_SHIFT = 8 };
    roots r = {.shift = LEAST_SHIFT};
    while (n >> r.shift >> r.shift)
        r.shift++;
    int64_t stride = (int64_t)1 << r.shift;
    r.coarse = list_roots(ctx, divide_up(n, stride), stride, n, sign);
    r.fine = list_roots(ctx, min_i64(n, stride), 1, n, sign);
    return r;
}
