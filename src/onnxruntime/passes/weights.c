#include "onnxruntime/passes/weights.h"

#include "onnxruntime/ops/step.h"

static clarion_tensor *upload(step *s, const value *v, shape as)
{
    size_t bytes = (size_t)(shape_count(&as) * dtype_size(v->dtype));
    return CALL(s, clarion_tensor_from_host, v->dtype, as.sizes, as.rank, v->data, bytes);
}

/* A constant as a vector, in the compute type of the layer. */
static clarion_tensor *upload_vector(step *s, const value *v)
{
    clarion_tensor *vector = upload(s, v, (shape){1, {shape_count(&v->shape)}});
    return step_cast(s, vector, dtype_compute(s->node->layer->weight->dtype));
}

static void fold_batch_norm(step *s, clarion_tensor **weight, clarion_tensor **bias)
{
    const node *norm = s->node->layer->batch_norm;
    clarion_tensor *scale = upload_vector(s, norm->inputs[1]);
    clarion_tensor *shift = upload_vector(s, norm->inputs[2]);
    clarion_tensor *mean = upload_vector(s, norm->inputs[3]);
    clarion_tensor *variance = upload_vector(s, norm->inputs[4]);
    clarion_tensor *eps = step_real(s, attribute_real(norm, "epsilon", 1e-5));
    clarion_tensor *gain = EVAL(s, "scale / sqrt(variance + eps)", scale, variance, eps);
    *bias =
        EVAL(s, "(bias - mean) * gain + shift", *bias ? *bias : step_real(s, 0), mean, gain, shift);
    gain = step_reshape(s, gain, (shape){4, {shape_of(gain).sizes[0], 1, 1, 1}});
    /* It stays in the compute type, since a gain can take it out of f16's range at either end. */
    *weight = EVAL(s, "weight * gain", *weight, gain);
}

/* With a batch norm, the entry gets the folded bias too. */
static void pack_convolution(step *s, stored *entry)
{
    const layer *l = s->node->layer;
    clarion_tensor *weight = upload(s, l->weight, l->weight->shape), *bias = NULL;
    if (l->weight->shape.rank == 3)
        weight = step_unsqueeze(s, weight, 2);
    if (l->batch_norm) {
        bias = l->bias ? upload_vector(s, l->bias) : NULL;
        fold_batch_norm(s, &weight, &bias);
    }
    clarion_conv2d_params params;
    clarion_conv2d_params_init(&params, sizeof params);
    params.groups = attribute_int(s->node, "group", 1);
    params.layout = CLARION_NHWC;
    if (s->status == CLARION_OK &&
        step_check(s, clarion_conv2d_pack(s->device, weight, &params, &entry->packed)) && bias)
        entry->tensor = clarion_tensor_retain(bias);
}

static void pack_product(step *s, stored *entry)
{
    const layer *l = s->node->layer;
    clarion_tensor *weight = upload(s, l->weight, l->weight->shape);
    if (!l->is_transposed)
        weight = CALL(s, clarion_matrix_transpose, weight);
    if (s->status == CLARION_OK)
        step_check(s, clarion_linear_pack(s->device, weight, &entry->packed));
}

static void add_constant(digest *key, value *v)
{
    digest_add(key, value_digest(v), sizeof(digest));
}

/* It covers all that pack_convolution() or pack_product() reads. */
static digest weight_key(const node *n)
{
    const layer *l = n->layer;
    digest key = *value_digest(l->weight);
    const int64_t packing[] = {node_is(n, "Conv"), attribute_int(n, "group", 1), l->is_transposed};
    digest_add(&key, packing, sizeof packing);
    if (!l->batch_norm)
        return key;
    double epsilon = attribute_real(l->batch_norm, "epsilon", 1e-5);
    digest_add(&key, &epsilon, sizeof epsilon);
    for (size_t k = 1; k <= 4; k++)
        add_constant(&key, l->batch_norm->inputs[k]);
    if (l->bias)
        add_constant(&key, l->bias);
    return key;
}

/* The bias of a layer without a batch norm. */
static clarion_status find_bias(step *s, store_lease *lease)
{
    layer *l = s->node->layer;
    digest key = *value_digest(l->bias);
    digest_add(&key, "bias", sizeof "bias");
    digest_add(&key, &l->weight->dtype, sizeof l->weight->dtype);
    stored *entry;
    TRY(store_find(lease, key, &entry));
    if (!entry->tensor) {
        clarion_tensor *bias = upload_vector(s, l->bias);
        TRY(s->status);
        entry->tensor = clarion_tensor_retain(bias);
    }
    l->bias_tensor = entry->tensor;
    return CLARION_OK;
}

static clarion_status find_weights(step *s, store_lease *lease)
{
    layer *l = s->node->layer;
    stored *entry;
    TRY(store_find(lease, weight_key(s->node), &entry));
    if (!entry->packed)
        (node_is(s->node, "Conv") ? pack_convolution : pack_product)(s, entry);
    TRY(s->status);
    value_page_out(l->weight);
    l->packed = entry->packed;
    l->bias_tensor = entry->tensor;
    return l->bias && !l->batch_norm ? find_bias(s, lease) : CLARION_OK;
}

static clarion_status pack_layer(const node *n, store_lease *lease, clarion_device *device)
{
    step s = {.node = n, .device = device};
    clarion_status status = find_weights(&s, lease);
    step_clear(&s);
    if (status != CLARION_OK)
        message_prepend(failure(), "%s '%s': ", n->type, n->name);
    return status;
}

clarion_status pack_weights(graph *g, store_lease *lease, clarion_device *device)
{
    for (size_t i = 0; i < g->node_count; i++) {
        if (g->nodes[i]->layer)
            TRY(pack_layer(g->nodes[i], lease, device));
    }
    /* The pool holds the unpacked copies, whose sizes no run will ask for. */
    TRY(checked(clarion_device_sync(device)));
    return checked(clarion_device_trim(device));
}
