#include "onnxruntime/weights.h"

#include "onnxruntime/step.h"

static clarion_tensor *upload(step *s, const value *v, shape as)
{
    size_t bytes = (size_t)(shape_count(&as) * dtype_size(v->dtype));
    clarion_tensor *copy =
        CALL(s, clarion_tensor_from_host, v->dtype, as.sizes, as.rank, v->data, bytes);
    value_page_out(v);
    return copy;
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
    *weight = step_cast(s, EVAL(s, "weight * gain", *weight, gain), s->node->layer->weight->dtype);
}

static void pack_convolution(step *s, layer *l, clarion_tensor **bias)
{
    clarion_tensor *weight = upload(s, l->weight, l->weight->shape);
    if (l->weight->shape.rank == 3)
        weight = step_unsqueeze(s, weight, 2);
    if (l->batch_norm)
        fold_batch_norm(s, &weight, bias);
    clarion_conv2d_params params;
    clarion_conv2d_params_init(&params, sizeof params);
    params.groups = attribute_int(s->node, "group", 1);
    params.layout = CLARION_NHWC;
    if (s->status == CLARION_OK)
        step_check(s, clarion_conv2d_pack(s->device, weight, &params, &l->packed));
}

static void pack_product(step *s, layer *l)
{
    clarion_tensor *weight = upload(s, l->weight, l->weight->shape);
    if (!l->is_transposed)
        weight = CALL(s, clarion_matrix_transpose, weight);
    if (s->status == CLARION_OK)
        step_check(s, clarion_linear_pack(s->device, weight, &l->packed));
}

/* The packed weight of an earlier layer that this one can share, or NULL. */
static clarion_packed_weight *find_shared(const graph *g, size_t position)
{
    const layer *l = g->nodes[position]->layer;
    for (size_t i = 0; i < position && !l->batch_norm; i++) {
        const layer *other = g->nodes[i]->layer;
        if (other && other->weight == l->weight && other->is_transposed == l->is_transposed &&
            !other->batch_norm)
            return other->packed;
    }
    return NULL;
}

static clarion_status pack_layer(const graph *g, size_t position, clarion_device *device)
{
    step s = {.node = g->nodes[position], .device = device};
    layer *l = s.node->layer;
    clarion_tensor *bias = l->bias ? upload_vector(&s, l->bias) : NULL;
    l->packed = find_shared(g, position);
    if (l->packed)
        l->borrows_packed = true;
    else if (node_is(s.node, "Conv"))
        pack_convolution(&s, l, &bias);
    else
        pack_product(&s, l);
    l->bias_tensor = bias ? clarion_tensor_retain(bias) : NULL;
    step_clear(&s);
    if (s.status != CLARION_OK)
        message_prepend(failure(), "%s '%s': ", s.node->type, s.node->name);
    return s.status;
}

clarion_status pack_weights(graph *g, clarion_device *device)
{
    for (size_t i = 0; i < g->node_count; i++) {
        if (g->nodes[i]->layer)
            TRY(pack_layer(g, i, device));
    }
    /* The pool holds the unpacked copies, whose sizes no run will ask for. */
    TRY(checked(clarion_device_sync(device)));
    return checked(clarion_device_trim(device));
}
