#include "onnxruntime/ops/context.h"

#include "onnxruntime/io/boundary.h"

typedef struct kept_tensor {
    struct kept_tensor *next;
    clarion_tensor *tensor;
} kept_tensor;

void ctx_clear(op_context *ctx)
{
    for (; ctx->kept; ctx->kept = ctx->kept->next)
        clarion_tensor_release(ctx->kept->tensor);
    clarion_tensor_release(ctx->result);
    arena_clear(&ctx->arena);
}

bool ctx_check(op_context *ctx, clarion_status status)
{
    if (ctx->status == CLARION_OK)
        ctx->status = checked(status);
    return ctx->status == CLARION_OK;
}

static void *ctx_allocate(op_context *ctx, size_t count, size_t size)
{
    void *memory = ctx->status ? NULL : arena_allocate(&ctx->arena, count, size);
    if (!memory && !ctx->status)
        ctx->status = OUT_OF_MEMORY();
    return memory;
}

clarion_tensor *ctx_keep(op_context *ctx, clarion_tensor *tensor)
{
    kept_tensor *kept = ctx_allocate(ctx, 1, sizeof *kept);
    if (!kept) {
        clarion_tensor_release(tensor);
        return NULL;
    }
    *kept = (kept_tensor){ctx->kept, tensor};
    ctx->kept = kept;
    return tensor;
}

clarion_tensor *ctx_result(op_context *ctx, clarion_status status)
{
    clarion_tensor *result = ctx->result;
    ctx->result = NULL;
    ctx_check(ctx, status);
    return ctx_keep(ctx, result);
}

clarion_tensor *ctx_eval(op_context *ctx, const char *text, clarion_tensor *const *inputs,
                         size_t count)
{
    clarion_expression *expression;
    if (ctx->status || !ctx_check(ctx, clarion_expression_parse(text, &expression)))
        return NULL;
    clarion_tensor *result = ctx_result(
        ctx, clarion_expression_run(ctx->device, expression, inputs, count, &ctx->result, 1));
    clarion_expression_release(expression);
    return result;
}

clarion_tensor *ctx_input(const op_context *ctx, size_t k)
{
    return k < ctx->node->input_count ? ctx->inputs[k] : NULL;
}

bool ctx_wants(const op_context *ctx, size_t k)
{
    return node_has_output(ctx->node, k) && ctx->node->outputs[k]->uses > 0;
}

void ctx_set_output(op_context *ctx, size_t k, clarion_tensor *tensor)
{
    if (ctx_wants(ctx, k))
        ctx->outputs[k] = ctx_cast(ctx, tensor, stored_dtype(ctx->node->outputs[k]));
}

clarion_tensor *ctx_destination(op_context *ctx, size_t k, shape s)
{
    const value *v = ctx->node->outputs[k];
    if (ctx->status || !v->is_output || v->is_widened || ctx->node->location != ON_DEVICE)
        return NULL;
    port *output = boundary_port(ctx->boundary, v);
    if (!output) /* compile_plan() has no ports. */
        return NULL;
    ctx->status = boundary_allocate(ctx->boundary, output, &s);
    if (ctx->status == CLARION_OK)
        ctx->status = boundary_try_to_share(ctx->boundary, output);
    return clarion_tensor_retain(output->tensor);
}

/* The elements of a tensor on the host; or NULL, and a count of 0. */
static const char *read_elements(op_context *ctx, clarion_tensor *tensor, size_t *count)
{
    *count = 0;
    size_t elements = (size_t)clarion_tensor_numel(tensor), size = clarion_tensor_itemsize(tensor);
    char *data = ctx_allocate(ctx, elements, size);
    if (!data || !ctx_check(ctx, clarion_tensor_read(ctx->host, tensor, data, elements * size)))
        return NULL;
    *count = elements;
    return data;
}

/* The elements of the host input `k`, cast to `dtype`. There are none if it is absent. */
static const void *read_list(op_context *ctx, size_t k, clarion_dtype dtype, size_t *count)
{
    clarion_tensor *tensor = ctx_input(ctx, k);
    *count = 0;
    if (!tensor)
        return NULL;
    size_t size = clarion_tensor_itemsize(tensor), cast_size = (size_t)dtype_size(dtype);
    const char *data = read_elements(ctx, tensor, count);
    char *list = ctx_allocate(ctx, *count, cast_size);
    if (!list)
        *count = 0;
    for (size_t i = 0; i < *count; i++)
        scalar_store(scalar_load(clarion_tensor_dtype(tensor), data + i * size), dtype,
                     list + i * cast_size);
    return list;
}

integers ctx_integers(op_context *ctx, size_t k)
{
    size_t count;
    const int64_t *list = read_list(ctx, k, CLARION_I64, &count);
    return (integers){count, list};
}

reals ctx_reals(op_context *ctx, size_t k)
{
    size_t count;
    const float *list = read_list(ctx, k, CLARION_F32, &count);
    return (reals){count, list};
}

integers ctx_integers_or_attribute(op_context *ctx, size_t k, const char *name)
{
    const attribute *a = node_attribute(ctx->node, name);
    return a ? a->integers : ctx_integers(ctx, k);
}

clarion_scalar ctx_number(op_context *ctx, size_t k, clarion_scalar preset)
{
    clarion_tensor *tensor = ctx_input(ctx, k);
    if (!tensor)
        return preset;
    size_t count;
    const char *data = read_elements(ctx, tensor, &count);
    if (count == 1)
        return scalar_load(clarion_tensor_dtype(tensor), data);
    CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "'%s' has %zu elements, but must have one",
               ctx->node->inputs[k]->name, count);
    return preset;
}

size_t ctx_axis(op_context *ctx, int64_t axis, size_t rank)
{
    size_t resolved = 0;
    if (ctx->status == CLARION_OK)
        ctx->status = axis_resolve(axis, rank, "the axis", &resolved, failure());
    return resolved;
}

shape ctx_shape(op_context *ctx, integers sizes)
{
    shape made = {0};
    if (sizes.count > MAX_RANK)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "a rank of %zu is past the limit of %d", sizes.count,
                   MAX_RANK);
    for (; !ctx->status && made.rank < sizes.count; made.rank++)
        made.sizes[made.rank] = sizes.at[made.rank];
    return made;
}

clarion_tensor *ctx_int(op_context *ctx, int64_t number)
{
    return ctx_result(ctx, clarion_tensor_from_scalar(clarion_scalar_int(number), &ctx->result));
}

clarion_tensor *ctx_real(op_context *ctx, double number)
{
    return ctx_result(ctx, clarion_tensor_from_scalar(clarion_scalar_float(number), &ctx->result));
}

shape shape_of(const clarion_tensor *tensor)
{
    shape of = {.rank = tensor ? clarion_tensor_ndim(tensor) : 0};
    for (size_t d = 0; d < of.rank; d++)
        of.sizes[d] = clarion_tensor_shape(tensor)[d];
    return of;
}

int64_t shape_span(const shape *of, size_t first, size_t end)
{
    int64_t count = 1;
    for (size_t d = first; d < end; d++)
        count *= of->sizes[d];
    return count;
}

clarion_tensor *ctx_cast(op_context *ctx, clarion_tensor *x, clarion_dtype dtype)
{
    if (!x || clarion_tensor_dtype(x) == dtype)
        return x;
    if (!has_channels_last(x))
        return CALL(ctx, clarion_cast, x, dtype);
    x = ctx_channels_last(ctx, x);
    return ctx_channels_first(ctx, CALL(ctx, clarion_cast, x, dtype));
}

clarion_tensor *ctx_reshape(op_context *ctx, clarion_tensor *x, shape to)
{
    return CALL(ctx, clarion_reshape, x, to.sizes, to.rank);
}

clarion_tensor *ctx_permute(op_context *ctx, clarion_tensor *x, const int64_t *order, size_t count)
{
    return CALL(ctx, clarion_transpose, x, order, count);
}

clarion_tensor *ctx_unsqueeze(op_context *ctx, clarion_tensor *x, size_t axis)
{
    return CALL(ctx, clarion_unsqueeze, x, &(int64_t){(int64_t)axis}, 1);
}

clarion_tensor *ctx_slice(op_context *ctx, clarion_tensor *x, size_t axis, int64_t start,
                          int64_t end, int64_t stride)
{
    return CALL(ctx, clarion_slice, x, &(int64_t){(int64_t)axis}, &start, &end, &stride, 1);
}

clarion_tensor *ctx_reverse(op_context *ctx, clarion_tensor *x, size_t axis)
{
    return ctx_slice(ctx, x, axis, -1, INT64_MIN, -1);
}

clarion_tensor *ctx_positions(op_context *ctx, int64_t start, int64_t end, size_t trailing)
{
    clarion_tensor *positions = CALL(ctx, clarion_arange, clarion_scalar_int(start),
                                     clarion_scalar_int(end), clarion_scalar_int(1), CLARION_I64);
    for (size_t d = 1; d <= trailing; d++)
        positions = ctx_unsqueeze(ctx, positions, d);
    return positions;
}

bool has_channels_last(const clarion_tensor *x)
{
    return x && clarion_tensor_ndim(x) >= 3 && clarion_tensor_shape(x)[1] > 1 &&
           clarion_tensor_strides(x)[1] == 1 && !clarion_tensor_is_contiguous(x);
}

bool favour_channels_last(clarion_tensor *const *tensors, size_t count)
{
    double last = 0, all = 0;
    for (size_t k = 0; k < count; k++) {
        if (has_channels_last(tensors[k]))
            last += (double)clarion_tensor_numel(tensors[k]);
        all += (double)clarion_tensor_numel(tensors[k]);
    }
    return last > all / 3;
}

static clarion_tensor *move_axis(op_context *ctx, clarion_tensor *x, size_t from, size_t to)
{
    int64_t order[MAX_RANK];
    size_t rank = shape_of(x).rank;
    for (size_t d = 0, other = 0; d < rank; d++) {
        other += other == from;
        order[d] = (int64_t)(d == to ? from : other++);
    }
    return ctx_permute(ctx, x, order, rank);
}

clarion_tensor *ctx_channels_last(op_context *ctx, clarion_tensor *x)
{
    return move_axis(ctx, x, 1, shape_of(x).rank - 1);
}

clarion_tensor *ctx_channels_first(op_context *ctx, clarion_tensor *x)
{
    return move_axis(ctx, x, shape_of(x).rank - 1, 1);
}
