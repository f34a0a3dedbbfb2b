/*
 * Exporters rotate with tables as wide as a head: x cos + concat(-b, a) sin, where a and b are the
 * halves of x. That is a rotation only if each table's two halves are equal, which must be proved.
 */
#include <string.h>

#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/attention/steps.h"
#include "onnxruntime/passes/pattern.h"

static const char *const rotations[] = {
    "Add(Mul(r = Concat(Neg(b = Slice(x)), a = Slice(x)), s), Mul(x, c))",
    "Add(Mul(r = Concat(Neg(b = Split(x)), a = Split(x)), s), Mul(x, c))",
};

static bool is_last_axis(const size_facts *facts, const value *of, int64_t axis)
{
    const terms *size = known_shape(facts, of);
    size_t resolved;
    return resolve_axis(size, axis, &resolved) && resolved == size->count - 1;
}

static bool joins_two_halves(const size_facts *facts, const node *n)
{
    return node_is(n, "Concat") && n->input_count == 2 &&
           is_last_axis(facts, n->outputs[0], attribute_int(n, "axis", 0));
}

static bool constant_has_equal_halves(const value *v)
{
    int64_t width = v->shape.rank ? v->shape.sizes[v->shape.rank - 1] : 0;
    size_t half = (size_t)(width / 2 * dtype_size(v->dtype));
    if (width == 0 || width % 2 != 0 || !dtype_in(v->dtype, DTYPES_FLOAT))
        return false;
    const char *row = v->data;
    for (int64_t rows = shape_count(&v->shape) / width; rows > 0; rows--, row += 2 * half) {
        if (memcmp(row, row + half, half) != 0)
            return false;
    }
    return true;
}

/* Whether each row of the result, along its last axis, is a whole row of the first input. */
static bool keeps_rows(const size_facts *facts, const node *n)
{
    const value *x = n->inputs[0];
    size_t rank = known_shape(facts, x)->count;
    int64_t width = known_last_size(facts, x);
    slice_range ranges[MAX_RANK];
    if (width < 2 || width != known_last_size(facts, n->outputs[0]))
        return false;
    if (node_is(n, "Gather"))
        return !is_last_axis(facts, x, attribute_int(n, "axis", 0));
    if (node_is(n, "Slice"))
        return !(known_slice(facts, n, ranges) >> (rank - 1) & 1);
    if (node_is(n, "Transpose"))
        return integer_or(attribute_integers(n, "perm"), rank - 1, 0) == (int64_t)rank - 1;
    return node_is(n, "Unsqueeze") || node_is(n, "Squeeze") || node_is(n, "Reshape") ||
           node_is(n, "Expand") || node_is(n, "Identity");
}

static bool result_has_equal_halves(const size_facts *facts, const node *n, const bool *is_doubled)
{
    if (joins_two_halves(facts, n))
        return n->inputs[0] == n->inputs[1];
    if (!n->row->formula)
        return node_input(n, 0) && is_doubled[n->inputs[0]->index] && keeps_rows(facts, n);
    bool any = false, all = true;
    for (size_t k = 0; k < n->input_count; k++) {
        const value *v = n->inputs[k];
        any |= v && is_doubled[v->index];
        all &= !v || is_doubled[v->index] || value_element(v).kind != CLARION_SCALAR_NONE;
    }
    return any && all;
}

/* Whether `part` is the first or the second half of x, whose last axis has this size. */
static bool is_half(const size_facts *facts, const value *part, int64_t width, size_t which)
{
    const node *n = part->producer;
    if (node_is(n, "Split")) {
        terms sizes = known_integers(facts, n, 1, "split");
        return n->output_count == 2 && n->outputs[which] == part && sizes.is_known &&
               (sizes.count == 0 || sizes.at[0].factor == width / 2) &&
               is_last_axis(facts, n->inputs[0], attribute_int(n, "axis", 0));
    }
    slice_range ranges[MAX_RANK];
    size_t last = known_shape(facts, n->inputs[0])->count - 1;
    if (known_slice(facts, n, ranges) != 1U << last)
        return false;
    slice_range taken = clamp_range(ranges[last], width);
    return taken.is_known && taken.start == (int64_t)which * width / 2 &&
           taken.end == taken.start + width / 2;
}

static bool is_rotation(const size_facts *facts, const captures *found, const bool *is_doubled)
{
    const value *x = captured(found, 'x');
    int64_t width = known_last_size(facts, x);
    return width > 0 && width % 2 == 0 && dtype_in(x->dtype, DTYPES_FLOAT) &&
           joins_two_halves(facts, captured(found, 'r')->producer) &&
           is_half(facts, captured(found, 'a'), width, 0) &&
           is_half(facts, captured(found, 'b'), width, 1) &&
           is_doubled[captured(found, 'c')->index] && is_doubled[captured(found, 's')->index];
}

static clarion_status fuse_rotation(graph *g, node *n, const size_facts *facts,
                                    const bool *is_doubled)
{
    for (size_t k = 0; node_is(n, "Add") && k < COUNT_OF(rotations); k++) {
        captures found;
        if (!pattern_match(rotations[k], n->outputs[0], &found) ||
            !is_rotation(facts, &found, is_doubled))
            continue;
        value *inputs[] = {captured(&found, 'x'), captured(&found, 'c'), captured(&found, 's')};
        TRY(node_set_inputs(g, n, inputs, COUNT_OF(inputs)));
        operator_change(n, "FusedRotary");
    }
    return CLARION_OK;
}

clarion_status fuse_rotations(graph *g, size_facts *facts)
{
    /* Whether the two halves of a value's last axis are equal. */
    bool *is_doubled = ARENA_NEW(&facts->arena, bool, g->value_count);
    if (!is_doubled)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->value_count; i++)
        is_doubled[i] = g->values[i]->is_constant && constant_has_equal_halves(g->values[i]);
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        is_doubled[n->outputs[0]->index] = result_has_equal_halves(facts, n, is_doubled);
        TRY(fuse_rotation(g, n, facts, is_doubled));
    }
    graph_prune(g);
    return CLARION_OK;
}
