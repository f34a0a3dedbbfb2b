#include "onnxruntime/ops/cache.h"

#include <inttypes.h>

#include "onnxruntime/io/boundary.h"

enum { ROW_AXIS = 2 };

/* A call of ctx_cache(). */
typedef struct cache {
    size_t past_index;
    const value *past, *present; /* Either may be NULL. */
    clarion_dtype dtype;
    shape shape;
    cache_rows rows;
} cache;

static void check_sizes(op_context *ctx, const cache *c)
{
    cache_rows r = c->rows;
    if (c->shape.rank != 4 || r.first_new < 0 || r.first_new > r.valid || r.valid > r.end ||
        r.end > c->shape.sizes[ROW_AXIS])
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "a cache %s cannot go from %" PRId64 " rows to %" PRId64,
                   format_shape(&c->shape).text, r.valid, r.end);
    shape past = shape_of(ctx_input(ctx, c->past_index)), needed = c->shape;
    needed.sizes[ROW_AXIS] = max_i64(past.sizes[ROW_AXIS], r.valid);
    if (r.valid > 0 && !shape_equal(&past, &needed))
        CTX_REFUSE(
            ctx, CLARION_ERR_SHAPE, "the past is %s, but must be %s to hold %" PRId64 " rows",
            c->past ? format_shape(&past).text : "absent", format_shape(&needed).text, r.valid);
}

clarion_tensor *ctx_past(op_context *ctx, size_t k)
{
    clarion_tensor *past = ctx_input(ctx, k);
    if (ctx->status || !past || ctx->node->inputs[k]->wanted[ctx->node->location])
        return past;
    port *input = boundary_port(ctx->boundary, ctx->node->inputs[k]);
    past = NULL;
    ctx->status = boundary_take(ctx->boundary, input, ctx->device, &past);
    return ctx_keep(ctx, past);
}

static clarion_tensor *slice_rows(op_context *ctx, clarion_tensor *x, int64_t first, int64_t end)
{
    return ctx_slice(ctx, x, ROW_AXIS, first, end, 1);
}

static void set_rows(op_context *ctx, clarion_tensor *x, int64_t first, int64_t end,
                     clarion_tensor *source)
{
    clarion_tensor *target = slice_rows(ctx, x, first, end);
    if (ctx->status == CLARION_OK && first < end)
        ctx_check(ctx, clarion_copy(ctx->device, target, source));
}

/* As host_cache_carry_over(). */
static void carry_over(op_context *ctx, const cache *c, clarion_tensor *present)
{
    cache_rows r = c->rows;
    if (r.valid > 0)
        set_rows(ctx, present, 0, r.valid,
                 slice_rows(ctx, ctx_past(ctx, c->past_index), 0, r.valid));
    clarion_tensor *zero = ctx_int(ctx, 0);
    set_rows(ctx, present, r.valid, cache_first_overwritten(r), zero);
    set_rows(ctx, present, r.end, c->shape.sizes[ROW_AXIS], zero);
}

static bool is_one_array(const port *past, const port *present)
{
    return past && past->array.data == present->array.data &&
           past->array.dtype == present->array.dtype &&
           shape_equal(&past->array.shape, &present->array.shape);
}

/*
 * Keep the cache in the array of the partition's output, if that can be done. The port then has a
 * tensor, or a staged one.
 */
static clarion_status keep_in_output(op_context *ctx, const cache *c, port *output)
{
    boundary *b = ctx->boundary;
    const port *input = boundary_port(b, c->past);
    TRY(boundary_allocate(b, output, &c->shape));
    bool is_shared =
        is_one_array(input, output) && !input->tensor && !value_is_wanted(input->value);
    if (output->array.bytes == 0 || !boundary_is_apart(b, output, is_shared ? input : NULL))
        return CLARION_OK;
    if (output->is_on_device) {
        TRY(boundary_share(b, output));
        if (!is_shared)
            carry_over(ctx, c, output->tensor);
        return ctx->status;
    }

    bool has_host_past =
        input && !input->value->producer && !input->is_on_device && input->array.dtype == c->dtype;
    if (c->rows.valid > 0 && !has_host_past)
        return CLARION_OK;
    if (!is_shared)
        host_cache_carry_over(&output->array, input ? &input->array : NULL, c->rows);
    TRY(boundary_share(b, output));
    if (output->tensor || value_is_wanted(output->value))
        return CLARION_OK;
    return staged_cache_upload(&output->staged, b->device, &output->array, c->rows);
}

/* The view for the operator. `*whole` is what stands for the present. */
static clarion_tensor *place_cache(op_context *ctx, const cache *c, clarion_tensor **whole)
{
    const shape *s = &c->shape;
    port *output = boundary_port(ctx->boundary, c->present);
    if (output && !output->value->is_widened && ctx->node->location == ON_DEVICE)
        ctx->status = keep_in_output(ctx, c, output);
    if (ctx->status)
        return NULL;
    if (output && output->staged.tensor) {
        *whole =
            ctx_result(ctx, clarion_tensor_placeholder(c->dtype, s->sizes, s->rank, &ctx->result));
        return output->staged.tensor;
    }
    if (output && output->tensor) {
        *whole = output->tensor;
    } else {
        *whole = CALL(ctx, clarion_tensor_create, c->dtype, s->sizes, s->rank);
        carry_over(ctx, c, *whole);
    }
    return slice_rows(ctx, *whole, 0, c->rows.end);
}

clarion_tensor *ctx_cache(op_context *ctx, size_t past, size_t present, shape of_present,
                          cache_rows rows)
{
    const node *n = ctx->node;
    cache c = {past, node_input(n, past), ctx_wants(ctx, present) ? n->outputs[present] : NULL,
               .shape = of_present, .rows = rows};
    c.dtype = stored_dtype(c.present ? c.present : c.past ? c.past : n->inputs[0]);
    check_sizes(ctx, &c);
    if (ctx->status)
        return NULL;
    if (!c.present)
        c.shape.sizes[ROW_AXIS] = rows.end;

    clarion_tensor *whole = NULL, *view = place_cache(ctx, &c, &whole);
    if (ctx->status)
        message_prepend(failure(), "%" PRId64 " rows of the cache %s %s: ", rows.end,
                        dtype_name(c.dtype), format_shape(&of_present).text);
    ctx_set_output(ctx, present, whole);
    return view;
}
