#include "onnxruntime/ops/einsum/operand.h"

operand operand_of_term(clarion_tensor *x, const term *t)
{
    operand made = {x, .offset = clarion_tensor_offset(x)};
    for (size_t d = 0; d < t->rank; d++) {
        if (clarion_tensor_shape(x)[d] == 1)
            continue;
        made.labels |= label_bit(t->labels[d]);
        made.strides[t->labels[d]] += clarion_tensor_strides(x)[d];
    }
    return made;
}

operand operand_of_groups(const equation *e, clarion_tensor *x, const label_group *groups)
{
    operand made = {x, .offset = x ? clarion_tensor_offset(x) : 0};
    for (size_t d = 0; d < shape_of(x).rank; d++) {
        int64_t stride = clarion_tensor_strides(x)[d];
        for (size_t i = groups[d].count; i-- > 0;) {
            int label = groups[d].labels[i];
            made.labels |= label_bit(label);
            made.strides[label] = stride;
            stride *= e->sizes[label];
        }
    }
    return made;
}

label_group operand_order(const operand *x, label_set labels)
{
    label_group group = {0};
    for (; labels; labels &= labels - 1) {
        int label = __builtin_ctzll(labels);
        size_t at = group.count++;
        for (; at && abs_i64(x->strides[group.labels[at - 1]]) < abs_i64(x->strides[label]); at--)
            group.labels[at] = group.labels[at - 1];
        group.labels[at] = label;
    }
    return group;
}

static clarion_tensor *view(op_context *ctx, const operand *x, const layout *l)
{
    return CALL(ctx, clarion_as_strided, x->base, l->shape.sizes, l->strides, l->shape.rank,
                x->offset);
}

clarion_tensor *operand_as_term(op_context *ctx, const equation *e, const operand *x, const term *t)
{
    layout l = {.shape.rank = t->rank};
    for (size_t d = 0; d < t->rank; d++) {
        l.shape.sizes[d] = e->sizes[t->labels[d]];
        l.strides[d] = x->strides[t->labels[d]];
    }
    return view(ctx, x, &l);
}

/* Copy along these labels. Those that are too many for one tensor become loops on the host. */
static void copy(op_context *ctx, const equation *e, operand to, operand from, const int *labels,
                 size_t count)
{
    if (count > MAX_RANK) {
        for (int64_t i = 0; ctx->status == CLARION_OK && i < e->sizes[*labels]; i++) {
            copy(ctx, e, to, from, labels + 1, count - 1);
            to.offset += to.strides[*labels];
            from.offset += from.strides[*labels];
        }
        return;
    }
    term t = {.rank = count};
    memcpy(t.labels, labels, count * sizeof *labels);
    clarion_tensor *target = operand_as_term(ctx, e, &to, &t);
    clarion_tensor *source = operand_as_term(ctx, e, &from, &t);
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_copy(ctx->device, target, source));
}

clarion_tensor *operand_as_groups(op_context *ctx, const equation *e, const operand *x,
                                  const label_group *groups, size_t count)
{
    layout l = {.shape.rank = count};
    bool is_view = true;
    for (size_t d = 0; d < count; d++) {
        const label_group *group = &groups[d];
        l.shape.sizes[d] = 1;
        l.strides[d] = group->count ? x->strides[group->labels[group->count - 1]] : 0;
        for (size_t i = group->count; i-- > 0;) {
            is_view = is_view && x->strides[group->labels[i]] == l.strides[d] * l.shape.sizes[d];
            l.shape.sizes[d] *= e->sizes[group->labels[i]];
        }
    }
    if (is_view)
        return view(ctx, x, &l);

    clarion_tensor *dense =
        CALL(ctx, clarion_tensor_create, clarion_tensor_dtype(x->base), l.shape.sizes, count);
    operand to = operand_of_groups(e, dense, groups);
    label_group all = operand_order(&to, to.labels);
    copy(ctx, e, to, *x, all.labels, all.count);
    return dense;
}
