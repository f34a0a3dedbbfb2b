/* The rule of matmul, linear and conv2d: multiply and sum, in chunks that bound the temporaries. */
#include "ops/common/movement.h"
#include "ops/linalg/layer.h"

static clarion_tensor *factor(rule *r, const contraction_operand *operand, const shape *summed,
                              const int64_t *strides)
{
    layout l = operand->layout;
    for (size_t i = 0; i < summed->rank; i++) {
        l.shape.sizes[l.shape.rank] = summed->sizes[i];
        l.strides[l.shape.rank++] = strides[i];
    }
    return rule_view(r, operand->base, &l);
}

static clarion_status contract_at_once(clarion_device *device, const contraction *c)
{
    const shape *kept = &c->out.layout.shape;
    uint64_t axes = (((uint64_t)1 << c->summed.rank) - 1) << kept->rank;

    rule r = rule_begin(device);
    clarion_tensor *a = factor(&r, &c->a, &c->summed, c->a_strides);
    clarion_tensor *b = factor(&r, &c->b, &c->summed, c->b_strides);
    clarion_tensor *y = RULE_REDUCE(&r, CLARION_OP_REDUCE_SUM, axes, "a * b", a, b);
    y = rule_reshape(&r, y, kept);
    if (c->bias.base) {
        clarion_tensor *bias = rule_view(&r, c->bias.base, &c->bias.layout);
        y = RULE_EVAL(&r, "y + bias", y, bias);
    }
    rule_store_activated(&r, rule_view(&r, c->out.base, &c->out.layout), y, c->activation);
    return rule_end(&r);
}

static void narrow(layout *l, size_t axis, int64_t first, int64_t count)
{
    *l = layout_narrow(l, axis, first, count);
    if (count == 1)
        layout_remove_axis(l, axis);
}

/* An axis that is left with one element goes away. */
static clarion_status contract_part(clarion_device *device, const contraction *whole, size_t axis,
                                    int64_t first, int64_t count)
{
    contraction part = *whole;
    narrow(&part.a.layout, axis, first, count);
    narrow(&part.b.layout, axis, first, count);
    narrow(&part.out.layout, axis, first, count);
    if (part.bias.base)
        narrow(&part.bias.layout, axis, first, count);
    return contract(device, &part);
}

/* The longest axis, or the shortest. */
static size_t extreme_axis(const shape *s, bool longest)
{
    size_t found = 0;
    for (size_t axis = 1; axis < s->rank; axis++)
        if (longest ? s->sizes[axis] > s->sizes[found] : s->sizes[axis] < s->sizes[found])
            found = axis;
    return found;
}

clarion_status contract(clarion_device *device, const contraction *c)
{
    const shape *kept = &c->out.layout.shape;
    bool rank_fits = kept->rank + c->summed.rank <= MAX_RANK;
    int64_t most = max_i64(RULE_ELEMENTS / max_i64(shape_count(&c->summed), 1), 1);
    if (rank_fits && shape_count(kept) <= most)
        return contract_at_once(device, c);

    size_t axis = extreme_axis(kept, rank_fits);
    int64_t size = kept->sizes[axis];
    int64_t step = rank_fits ? divide_up(size, 2) : 1;
    for (int64_t first = 0; first < size; first += step)
        TRY(contract_part(device, c, axis, first, min_i64(step, size - first)));
    return CLARION_OK;
}
