#include "onnxruntime/graph/int8.h"

bool is_per_tensor(const value *parameter)
{
    if (!parameter || (parameter->has_rank && parameter->shape.rank == 0))
        return true;
    return parameter->is_constant && parameter->shape.rank == 1 && parameter->shape.sizes[0] == 1;
}

bool is_per_channel_constant(const value *parameter, int64_t channels)
{
    if (!parameter)
        return true;
    const shape *s = &parameter->shape;
    return parameter->is_constant &&
           (is_per_tensor(parameter) || (s->rank == 1 && s->sizes[0] == channels));
}

bool has_one_scale(const node *n, const value *x)
{
    bool has = node_input(n, 1) != NULL;
    for (size_t k = 1; has && k <= 2; k++) {
        const value *v = node_input(n, k);
        has = is_per_tensor(v) && (!v || v->shape.rank <= (x->has_rank ? x->shape.rank : 0));
    }
    return has;
}

static bool are_equal(const value *a, const value *b)
{
    return a == b || ((!a || a->is_constant) && (!b || b->is_constant) &&
                      parameter_at(a, 0) == parameter_at(b, 0));
}

bool has_parameters(const node *n, const value *scale, const value *zero_point)
{
    return are_equal(n->inputs[1], scale) && are_equal(node_input(n, 2), zero_point);
}

bool dequantizes_channels(const node *n, size_t axis)
{
    if (!node_is(n, "DequantizeLinear") || attribute_int(n, "block_size", 0))
        return false;
    const value *codes = n->inputs[0];
    if (!codes->is_constant || codes->is_4_bit)
        return false;
    int64_t given = attribute_int(n, "axis", 1), rank = (int64_t)codes->shape.rank;
    bool is_along = given < rank && (given < 0 ? given + rank : given) == (int64_t)axis;
    int64_t channels = is_along ? codes->shape.sizes[axis] : 1;
    return is_per_channel_constant(node_input(n, 1), channels) &&
           is_per_channel_constant(node_input(n, 2), channels);
}

node *dequantizer_of(const value *v)
{
    node *n = v ? v->producer : NULL;
    const value *codes = n && node_is(n, "DequantizeLinear") ? n->inputs[0] : NULL;
    return codes && dtype_in(codes->dtype, DTYPES_BYTE) && has_one_scale(n, codes) ? n : NULL;
}

double parameter_at(const value *parameter, int64_t k)
{
    if (!parameter)
        return 0;
    int64_t offset = is_per_tensor(parameter) ? 0 : k * dtype_size(parameter->dtype);
    return scalar_real(scalar_load(parameter->dtype, (const char *)parameter->data + offset));
}
