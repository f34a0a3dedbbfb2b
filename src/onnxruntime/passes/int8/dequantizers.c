#include "onnxruntime/passes/int8/dequantizers.h"

#include <math.h>

#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/fusion.h"

/* Whether the scale keeps the order of the codes, and quantising by it gives them back. */
static bool has_plain_scale(const node *n)
{
    const value *scale = n->inputs[1];
    if (!scale->is_constant)
        return false;
    float step = (float)parameter_at(scale, 0);
    return step > 0 && isnormal(step) && isfinite(UINT8_MAX * step);
}

static bool commutes(const node *n, const node *dequantizer)
{
    static const char *const movements[] = {
        "DepthToSpace", "Flatten",      "Gather",  "Identity",  "Reshape",
        "Slice",        "SpaceToDepth", "Squeeze", "Transpose", "Unsqueeze",
    };
    bool does = node_is(n, "MaxPool") && n->output_count == 1 && has_plain_scale(dequantizer);
    for (size_t k = 0; k < COUNT_OF(movements); k++)
        does |= node_is(n, movements[k]);
    return does && has_one_scale(dequantizer, n->outputs[0]);
}

/* n(dequantizer(codes)) becomes dequantizer(n(codes)), where n is the node at `position`. */
static void sink(graph *g, size_t position, node *dequantizer)
{
    node *n = g->nodes[position];
    value *codes = dequantizer->inputs[0], *between = n->inputs[0], *y = n->outputs[0];
    between->dtype = codes->dtype;
    between->has_rank = y->has_rank;
    between->shape = y->shape;
    n->inputs[0] = codes;
    n->outputs[0] = dequantizer->inputs[0] = between;
    between->producer = n;
    dequantizer->outputs[0] = y;
    y->producer = dequantizer;

    size_t from = graph_position_of(g, dequantizer, position);
    for (; from < position; from++)
        g->nodes[from] = g->nodes[from + 1];
    g->nodes[position] = dequantizer;
}

static bool undoes(const node *n, const node *dequantizer)
{
    return node_is(n, "QuantizeLinear") && has_one_scale(n, n->inputs[0]) &&
           n->outputs[0]->dtype == dequantizer->inputs[0]->dtype && has_plain_scale(dequantizer) &&
           has_parameters(n, dequantizer->inputs[1], node_input(dequantizer, 2));
}

void keep_codes(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i], *dequantizer = dequantizer_of(node_input(n, 0));
        if (!dequantizer)
            continue;
        if (node_is(n, "Shape") || node_is(n, "Size")) {
            n->inputs[0] = dequantizer->inputs[0];
        } else if (undoes(n, dequantizer)) {
            n->inputs[0] = dequantizer->inputs[0];
            n->input_count = 1;
            operator_change(n, "Identity");
        } else if (n->inputs[0]->uses == 1 && commutes(n, dequantizer)) {
            sink(g, i, dequantizer);
        }
    }
    graph_prune(g);
}

clarion_status fold_dequantized_vector(graph *g, const node *n)
{
    if (!dequantizes_channels(n, 0) || n->inputs[0]->shape.rank > 1 || n->outputs[0]->is_output)
        return CLARION_OK;
    const value *codes = n->inputs[0];
    value *y = n->outputs[0];
    int64_t count = shape_count(&codes->shape), size = dtype_size(y->dtype);
    char *data = arena_allocate(&g->arena, (size_t)count, (size_t)size);
    if (!data)
        return OUT_OF_MEMORY();
    for (int64_t k = 0; k < count; k++) {
        float steps = (float)(parameter_at(codes, k) - parameter_at(node_input(n, 2), k));
        scalar_store(clarion_scalar_float(steps * parameter_at(n->inputs[1], k)), y->dtype,
                     data + k * size);
    }
    value_make_constant(y, codes->shape, data);
    return CLARION_OK;
}
