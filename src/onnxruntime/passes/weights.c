#include "onnxruntime/passes/weights.h"

#include "onnxruntime/ops/window/conv.h"
#include "onnxruntime/passes/pack_quantized.h"

static void write_chunks(op_context *ctx, clarion_tensor *copy, const value *v)
{
    int64_t count = shape_count(&v->shape), size = dtype_size(v->dtype);
    int64_t chunk = v->is_mapped ? CHUNK_BYTES / size : count;
    clarion_tensor *flat = ctx_reshape(ctx, copy, (shape){1, {count}});
    for (int64_t first = 0; first < count; first += chunk) {
        int64_t end = min_i64(first + chunk, count);
        size_t offset = (size_t)(first * size), bytes = (size_t)((end - first) * size);
        clarion_tensor *part = ctx_slice(ctx, flat, 0, first, end, 1);
        if (ctx->status)
            return;
        ctx_check(ctx,
                  clarion_tensor_write(ctx->device, part, (const char *)v->data + offset, bytes));
        value_page_out_part(v, offset, bytes);
    }
}

static clarion_tensor *upload(op_context *ctx, const value *v, shape as)
{
    clarion_tensor *copy = CALL(ctx, clarion_tensor_create, v->dtype, as.sizes, as.rank);
    write_chunks(ctx, copy, v);
    return ctx->status ? NULL : copy;
}

clarion_status upload_constant(clarion_device *device, const value *v, clarion_tensor **copy)
{
    op_context ctx = {.device = device};
    *copy = clarion_tensor_retain(ctx_cast(&ctx, upload(&ctx, v, v->shape), stored_dtype(v)));
    ctx_clear(&ctx);
    return ctx.status;
}

/* A constant as a vector, in the compute type of the layer. */
static clarion_tensor *upload_vector(op_context *ctx, const value *v)
{
    clarion_tensor *vector = upload(ctx, v, (shape){1, {shape_count(&v->shape)}});
    return ctx_cast(ctx, vector, layer_compute_dtype(ctx->node->layer));
}

/* A convolution's weight, times a gain for each output channel. */
static clarion_tensor *scale_channels(op_context *ctx, clarion_tensor *weight, clarion_tensor *gain)
{
    const layer *l = ctx->node->layer;
    const shape *s = &l->weight->shape;
    /* The weight's axes are those of the gain, with one after each. */
    int64_t outer = l->transposed_groups ? l->transposed_groups : s->sizes[0];
    int64_t inner = l->transposed_groups ? s->sizes[1] : 1;
    shape split = {4,
                   {outer, l->transposed_groups ? s->sizes[0] / outer : s->sizes[1], inner,
                    shape_span(s, 2, s->rank)}};
    weight = ctx_reshape(ctx, weight, split);
    gain = ctx_reshape(ctx, gain, (shape){4, {outer, 1, inner, 1}});
    return ctx_reshape(ctx, EVAL(ctx, "weight * gain", weight, gain), *s);
}

static void fold_batch_norm(op_context *ctx, clarion_tensor **weight, clarion_tensor **bias)
{
    const node *norm = ctx->node->layer->batch_norm;
    clarion_tensor *scale = upload_vector(ctx, norm->inputs[1]);
    clarion_tensor *shift = upload_vector(ctx, norm->inputs[2]);
    clarion_tensor *mean = upload_vector(ctx, norm->inputs[3]);
    clarion_tensor *variance = upload_vector(ctx, norm->inputs[4]);
    clarion_tensor *eps = ctx_real(ctx, attribute_real(norm, "epsilon", 1e-5));
    clarion_tensor *gain = EVAL(ctx, "scale / sqrt(variance + eps)", scale, variance, eps);
    *bias = EVAL(ctx, "(bias - mean) * gain + shift", *bias ? *bias : ctx_real(ctx, 0), mean, gain,
                 shift);
    /* The weight stays in the compute type, since the gain can overflow or underflow f16. */
    *weight = scale_channels(ctx, *weight, gain);
}

/* With a batch norm, the entry gets the folded bias too. */
static void pack_convolution(op_context *ctx, stored *entry)
{
    const layer *l = ctx->node->layer;
    clarion_tensor *weight = upload(ctx, l->weight, l->weight->shape), *bias = NULL;
    if (l->batch_norm) {
        bias = l->bias ? upload_vector(ctx, l->bias) : NULL;
        fold_batch_norm(ctx, &weight, &bias);
    }
    pack_convolution_weight(ctx, weight, &entry->packed);
    if (ctx->status == CLARION_OK && bias)
        entry->tensor = clarion_tensor_retain(bias);
}

/* As [out, in]. */
static clarion_tensor *upload_matrix(op_context *ctx, const layer *l)
{
    clarion_tensor *weight = upload(ctx, l->weight, l->weight->shape);
    return l->is_transposed ? weight : CALL(ctx, clarion_matrix_transpose, weight);
}

/* All but the first are vectors with an element for each channel, which a layer may lack. */
typedef enum layer_part { MATRIX, BIASES, SCALES, ZERO_POINTS } layer_part;

static value *source_of(const layer *l, layer_part which)
{
    return which == BIASES ? l->bias : which == SCALES ? l->scale : l->zero_point;
}

static clarion_dtype dtype_of(const layer *l, layer_part which)
{
    return which == BIASES   ? layer_compute_dtype(l)
           : which == SCALES ? CLARION_F32
                             : l->weight->dtype;
}

/* Zeros for a layer that has none. */
static clarion_tensor *upload_channels(op_context *ctx, const layer *l, layer_part which)
{
    int64_t channels = layer_channels(l);
    const value *v = source_of(l, which);
    if (v && shape_count(&v->shape) == channels)
        return ctx_cast(ctx, upload(ctx, v, (shape){1, {channels}}), dtype_of(l, which));
    return CALL(ctx, clarion_full, &channels, 1, v ? value_element(v) : clarion_scalar_int(0),
                dtype_of(l, which));
}

/* A tensor for the layer and for each that was merged into it, joined along the channels. */
static clarion_tensor *upload_merged(op_context *ctx, layer_part which)
{
    size_t count = 0;
    for (const layer *l = ctx->node->layer; l; l = l->next)
        count++;
    clarion_tensor **parts = ARENA_NEW(&ctx->arena, clarion_tensor *, count);
    if (!parts) {
        ctx->status = OUT_OF_MEMORY();
        return NULL;
    }
    size_t k = 0;
    for (const layer *l = ctx->node->layer; l; l = l->next)
        parts[k++] = which == MATRIX ? upload_matrix(ctx, l) : upload_channels(ctx, l, which);
    return count == 1 ? parts[0] : CALL(ctx, clarion_concat, parts, count, 0);
}

static void pack_matmul(op_context *ctx, stored *entry)
{
    clarion_tensor *weight = upload_merged(ctx, MATRIX);
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, (ctx->node->layer->is_int8 ? clarion_int8_linear_pack : clarion_linear_pack)(
                           ctx->device, weight, &entry->packed));
}

static void pack(op_context *ctx, stored *entry)
{
    if (layer_is_quantized(ctx->node->layer))
        pack_quantized(ctx, &entry->packed);
    else if (layer_is_convolution(ctx->node->layer))
        pack_convolution(ctx, entry);
    else
        pack_matmul(ctx, entry);
}

static void add_constant(digest *key, value *v)
{
    digest_add(key, value_digest(v), sizeof(digest));
}

static void add_float_weight(digest *key, const node *n, const layer *l)
{
    add_constant(key, l->weight);
    const int64_t packing[] = {node_is(n, "Conv"), l->transposed_groups,
                               attribute_int(n, "group", 1), l->is_transposed};
    digest_add(key, packing, sizeof packing);
    if (!l->batch_norm)
        return;
    double epsilon = attribute_real(l->batch_norm, "epsilon", 1e-5);
    digest_add(key, &epsilon, sizeof epsilon);
    for (size_t k = 1; k <= 4; k++)
        add_constant(key, l->batch_norm->inputs[k]);
    if (l->bias)
        add_constant(key, l->bias);
}

/* The key covers all that pack() reads. */
static digest weight_key(const node *n)
{
    digest key = {0};
    for (const layer *l = n->layer; l; l = l->next) {
        if (layer_is_quantized(l))
            add_quantized_weight(&key, &l->quantized);
        else
            add_float_weight(&key, n, l);
    }
    return key;
}

static bool has_vector(const layer *l, layer_part which)
{
    while (l && !source_of(l, which))
        l = l->next;
    return l != NULL;
}

static digest vector_key(const layer *l, layer_part which)
{
    digest key = {0};
    digest_add(&key, "vector", sizeof "vector");
    for (; l; l = l->next) {
        const int64_t vector[] = {dtype_of(l, which), layer_channels(l)};
        digest_add(&key, vector, sizeof vector);
        if (source_of(l, which))
            add_constant(&key, source_of(l, which));
    }
    return key;
}

/* Leaves `*found` as it is if none of the node's layers has this vector. */
static clarion_status find_vector(op_context *ctx, store_lease *lease, layer_part which,
                                  clarion_tensor **found)
{
    if (!has_vector(ctx->node->layer, which))
        return CLARION_OK;
    stored *entry;
    TRY(store_find(lease, vector_key(ctx->node->layer, which), &entry));
    if (!entry->tensor) {
        clarion_tensor *vector = upload_merged(ctx, which);
        TRY(ctx->status);
        entry->tensor = clarion_tensor_retain(vector);
    }
    *found = entry->tensor;
    return CLARION_OK;
}

static clarion_status find_weights(op_context *ctx, store_lease *lease)
{
    layer *l = ctx->node->layer;
    stored *entry;
    TRY(store_find(lease, weight_key(ctx->node), &entry));
    if (!entry->packed)
        pack(ctx, entry);
    TRY(ctx->status);
    l->packed = entry->packed;
    l->bias_tensor = entry->tensor;
    TRY(find_vector(ctx, lease, SCALES, &l->scale_tensor));
    TRY(find_vector(ctx, lease, ZERO_POINTS, &l->zero_point_tensor));
    return l->batch_norm ? CLARION_OK : find_vector(ctx, lease, BIASES, &l->bias_tensor);
}

/* The row's `packed_input`, as one matrix. */
static clarion_status find_packed_input(op_context *ctx, store_lease *lease, node *n)
{
    value *v = n->inputs[n->row->packed_input];
    digest key = {0};
    digest_add(&key, "matrix", sizeof "matrix");
    add_constant(&key, v);
    stored *entry;
    TRY(store_find(lease, key, &entry));
    if (!entry->packed) {
        size_t last = v->shape.rank - 1;
        clarion_tensor *matrix =
            upload(ctx, v, (shape){2, {shape_span(&v->shape, 0, last), v->shape.sizes[last]}});
        TRY(ctx->status);
        TRY(checked(clarion_linear_pack(ctx->device, matrix, &entry->packed)));
    }
    n->packed = entry->packed;
    return CLARION_OK;
}

static clarion_status pack_node(node *n, store_lease *lease, clarion_device *device)
{
    op_context ctx = {.node = n, .device = device};
    clarion_status status =
        n->layer ? find_weights(&ctx, lease) : find_packed_input(&ctx, lease, n);
    ctx_clear(&ctx);
    if (status != CLARION_OK)
        message_prepend(failure(), "%s '%s': ", n->type, n->name);
    return status;
}

clarion_status pack_weights(graph *g, store_lease *lease, clarion_device *device)
{
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        if (n->layer || operator_packs(n, n->row->packed_input))
            TRY(pack_node(n, lease, device));
    }
    /* Empty the buffer pool of the unpacked copies, whose sizes no run will ask for. */
    TRY(checked(clarion_device_sync(device)));
    return checked(clarion_device_trim(device));
}
