/* Each rule may leave its result unknown, as it does for a node that would fail. */
#include "onnxruntime/passes/sizes.h"

#include "onnxruntime/graph/layer.h"
#include "onnxruntime/ops/operators.h"

struct symbol {
    const symbol *zero_with[2]; /* It is 0 whenever one of these is. They may be NULL. */
};

static const terms unknown;

const terms *known_shape(const size_facts *facts, const value *v)
{
    return v ? &facts->shapes[v->index] : &unknown;
}

const terms *known_elements(const size_facts *facts, const value *v)
{
    return v ? &facts->elements[v->index] : &unknown;
}

int64_t known_last_size(const size_facts *facts, const value *v)
{
    const terms *x = known_shape(facts, v);
    return x->count && !x->at[x->count - 1].symbol ? x->at[x->count - 1].factor : -1;
}

bool terms_equal(const terms *a, const terms *b)
{
    bool are_equal = a->is_known && b->is_known && a->count == b->count;
    for (size_t i = 0; are_equal && i < a->count; i++)
        are_equal = term_equal(a->at[i], b->at[i]);
    return are_equal;
}

bool terms_are_constant(const terms *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].symbol)
            return false;
    }
    return list->is_known;
}

bool resolve_axis(const terms *of, int64_t axis, size_t *resolved)
{
    int64_t rank = (int64_t)of->count;
    *resolved = (size_t)(axis < 0 ? axis + rank : axis);
    return axis >= -rank && axis < rank;
}

/* A list that overflows becomes unknown, and stays so. */
static void push(terms *list, term t)
{
    if (list->is_known && list->count < MAX_RANK)
        list->at[list->count++] = t;
    else
        *list = unknown;
}

static void push_range(terms *list, const terms *from, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        push(list, from->at[i]);
}

static terms constant_terms(const int64_t *numbers, size_t count)
{
    terms list = {.is_known = true};
    for (size_t i = 0; i < count; i++)
        push(&list, constant_term(numbers[i]));
    return list;
}

terms known_integers(const size_facts *facts, const node *n, size_t k, const char *name)
{
    integers listed = name ? attribute_integers(n, name) : (integers){0};
    if (listed.count || !node_input(n, k))
        return constant_terms(listed.at, listed.count);
    const terms *given = known_elements(facts, n->inputs[k]);
    return terms_are_constant(given) ? *given : unknown;
}

static term new_term(size_facts *facts, const symbol *zero_with, const symbol *also_zero_with)
{
    static const symbol placeholder;
    symbol *made = ARENA_NEW(&facts->arena, symbol, 1);
    facts->ran_out_of_memory |= !made;
    if (made)
        *made = (symbol){{zero_with, also_zero_with}};
    return (term){1, made ? made : &placeholder};
}

static term any_size(size_facts *facts)
{
    return new_term(facts, NULL, NULL);
}

static const terms *input_shape(const size_facts *facts, const node *n, size_t k)
{
    return known_shape(facts, node_input(n, k));
}

static const terms *input_elements(const size_facts *facts, const node *n, size_t k)
{
    return known_elements(facts, node_input(n, k));
}

/* What is known of one of a node's outputs. */
typedef struct result {
    terms shape, elements;
} result;

static term broadcast_size(size_facts *facts, term a, term b)
{
    if (term_equal(a, b) || term_equal(b, constant_term(1)))
        return a;
    if (term_equal(a, constant_term(1)) || !b.symbol)
        return b;
    return a.symbol ? new_term(facts, a.symbol, b.symbol) : a;
}

static terms broadcast(size_facts *facts, terms a, terms b)
{
    if (!a.is_known || !b.is_known)
        return unknown;
    terms wider = a.count >= b.count ? a : b;
    for (size_t d = 1; d <= a.count && d <= b.count; d++)
        wider.at[wider.count - d] = broadcast_size(facts, a.at[a.count - d], b.at[b.count - d]);
    return wider;
}

static bool is_not_negative(term t)
{
    return t.factor >= 0;
}

static bool add_terms(size_facts *facts, term a, term b, term *sum)
{
    if (!a.symbol && !b.symbol)
        return !__builtin_add_overflow(a.factor, b.factor, &sum->factor);
    *sum = any_size(facts);
    return is_not_negative(a) && is_not_negative(b);
}

static bool multiply_terms(size_facts *facts, term a, term b, term *product)
{
    if (a.symbol && b.symbol) {
        *product = new_term(facts, a.symbol, b.symbol);
        return true;
    }
    product->symbol = a.symbol ? a.symbol : b.symbol;
    return !__builtin_mul_overflow(a.factor, b.factor, &product->factor) &&
           (!product->symbol || product->factor > 0);
}

/* One element of an elementwise node, from those of its inputs. False if it is unknown. */
static bool compute_element(size_facts *facts, const node *n, const term in[3], term *out)
{
    term a = in[0], b = in[1];
    *out = (term){0};
    if (node_is(n, "Add"))
        return add_terms(facts, a, b, out);
    if (node_is(n, "Mul"))
        return multiply_terms(facts, a, b, out);
    if (node_is(n, "Sub"))
        return !a.symbol && !b.symbol && !__builtin_sub_overflow(a.factor, b.factor, &out->factor);
    if (node_is(n, "Div") && !b.symbol && b.factor > 0) {
        *out = (term){a.factor / b.factor, a.symbol};
        return !a.symbol || a.factor % b.factor == 0;
    }
    if (node_is(n, "Equal")) {
        out->factor = term_equal(a, b);
        return a.symbol == b.symbol ? !a.symbol || out->factor
                                    : !is_not_negative(a) || !is_not_negative(b);
    }
    *out = node_is(n, "Where") ? in[a.factor ? 1 : 2] : a;
    return node_is(n, "Where") || (node_is(n, "Cast") && n->outputs[0]->dtype == CLARION_I64);
}

static result infer_elementwise(size_facts *facts, const node *n)
{
    result r = {*input_shape(facts, n, 0), {.is_known = n->input_count <= 3}};
    for (size_t k = 0; k < n->input_count; k++) {
        if (n->inputs[k])
            r.shape = broadcast(facts, r.shape, *input_shape(facts, n, k));
        r.elements.is_known &= input_elements(facts, n, k)->is_known;
    }
    int64_t count = r.shape.count ? r.shape.at[0].factor : 1;
    for (int64_t i = 0; r.elements.is_known && i < count; i++) {
        term in[3] = {0}, out;
        for (size_t k = 0; k < n->input_count; k++) {
            const terms *operand = input_elements(facts, n, k);
            in[k] = operand->at[operand->count == 1 ? 0 : i];
            r.elements.is_known &= operand->count == 1 || (int64_t)operand->count == count;
        }
        r.elements.is_known &= compute_element(facts, n, in, &out);
        push(&r.elements, out);
    }
    return r;
}

static result infer_same(size_facts *facts, const node *n)
{
    return (result){.shape = *input_shape(facts, n, 0)};
}

static result infer_shape(size_facts *facts, const node *n)
{
    const terms *x = input_shape(facts, n, 0);
    slice_range range = {true, attribute_int(n, "start", 0), attribute_int(n, "end", INT64_MAX)};
    range = clamp_range(range, (int64_t)x->count);
    result r = {constant_terms(&(int64_t){range.end - range.start}, 1), {.is_known = true}};
    push_range(&r.elements, x, (size_t)range.start, (size_t)range.end);
    return x->is_known ? r : (result){0};
}

static result infer_gather(size_facts *facts, const node *n)
{
    const terms *x = input_shape(facts, n, 0), *index = input_shape(facts, n, 1);
    size_t axis, at;
    if (!resolve_axis(x, attribute_int(n, "axis", 0), &axis) || !index->is_known)
        return (result){0};
    const terms *list = input_elements(facts, n, 0), *indices = input_elements(facts, n, 1);
    result r = {{.is_known = true}, {.is_known = terms_are_constant(indices)}};
    push_range(&r.shape, x, 0, axis);
    push_range(&r.shape, index, 0, index->count);
    push_range(&r.shape, x, axis + 1, x->count);
    for (size_t i = 0; i < indices->count; i++) {
        if (resolve_axis(list, indices->at[i].factor, &at))
            push(&r.elements, list->at[at]);
        else
            r.elements = unknown;
    }
    return r;
}

/* The axes as bits. False if one is out of range or repeated. */
static bool resolve_axes(const terms *axes, size_t rank, unsigned *bits)
{
    *bits = 0;
    for (size_t i = 0, axis; i < axes->count; i++) {
        if (!resolve_axis(&(terms){.count = rank}, axes->at[i].factor, &axis) || *bits >> axis & 1)
            return false;
        *bits |= 1U << axis;
    }
    return axes->is_known;
}

static result infer_unsqueeze(size_facts *facts, const node *n)
{
    const terms *x = input_shape(facts, n, 0);
    terms axes = known_integers(facts, n, 1, "axes");
    unsigned added;
    result r = {{.is_known = x->is_known}, *input_elements(facts, n, 0)};
    r.shape.is_known &= resolve_axes(&axes, x->count + axes.count, &added);
    for (size_t d = 0, from = 0; r.shape.is_known && d < x->count + axes.count; d++)
        push(&r.shape, added >> d & 1 ? constant_term(1) : x->at[from++]);
    return r;
}

static result infer_squeeze(size_facts *facts, const node *n)
{
    const terms *x = input_shape(facts, n, 0);
    terms axes = known_integers(facts, n, 1, "axes");
    unsigned removed;
    if (!resolve_axes(&axes, x->count, &removed) || !removed)
        return (result){0};
    result r = {{.is_known = true}, *input_elements(facts, n, 0)};
    for (size_t d = 0; d < x->count; d++) {
        if (!(removed >> d & 1))
            push(&r.shape, x->at[d]);
    }
    return r;
}

static result infer_transpose(size_facts *facts, const node *n)
{
    const terms *x = input_shape(facts, n, 0);
    integers order = attribute_integers(n, "perm");
    result r = {.shape.is_known = x->is_known && order.count == x->count};
    for (size_t d = 0, axis; d < order.count; d++) {
        if (!resolve_axis(x, order.at[d], &axis))
            return (result){0};
        push(&r.shape, x->at[axis]);
    }
    return r;
}

/* An input that is empty along the axis may have any other sizes, so those must agree to count. */
static result infer_concat(size_facts *facts, const node *n)
{
    result r = {*input_shape(facts, n, 0), *input_elements(facts, n, 0)};
    size_t axis;
    if (!resolve_axis(&r.shape, attribute_int(n, "axis", 0), &axis))
        return (result){0};
    for (size_t k = 1; k < n->input_count; k++) {
        const terms *part = input_shape(facts, n, k), *elements = input_elements(facts, n, k);
        term sum = {0};
        if (part->count != r.shape.count ||
            !add_terms(facts, r.shape.at[axis], part->at[axis], &sum))
            return (result){0};
        for (size_t d = 0; d < part->count; d++) {
            if (!term_equal(r.shape.at[d], part->at[d]))
                r.shape.at[d] = any_size(facts);
        }
        r.shape.at[axis] = sum;
        r.elements.is_known &= elements->is_known;
        push_range(&r.elements, elements, 0, elements->count);
    }
    return r;
}

slice_range clamp_range(slice_range range, int64_t size)
{
    int64_t start = range.start < 0 ? max_i64(range.start + size, 0) : min_i64(range.start, size);
    int64_t end = range.end < 0 ? range.end + size : min_i64(range.end, size);
    return (slice_range){range.is_known, start, max_i64(start, end)};
}

unsigned known_slice(const size_facts *facts, const node *n, slice_range ranges[MAX_RANK])
{
    const terms *x = input_shape(facts, n, 0);
    terms starts = known_integers(facts, n, 1, NULL), ends = known_integers(facts, n, 2, NULL);
    terms axes = known_integers(facts, n, 3, NULL), steps = known_integers(facts, n, 4, NULL);
    for (size_t d = 0; d < MAX_RANK; d++)
        ranges[d] = (slice_range){0};
    for (size_t i = 0; !node_input(n, 3) && i < starts.count; i++)
        push(&axes, constant_term((int64_t)i));
    unsigned sliced;
    if (!resolve_axes(&axes, x->count, &sliced) || !sliced)
        return ~0U;
    for (size_t i = 0, axis; i < axes.count && i < starts.count && i < ends.count; i++) {
        bool is_dense = !node_input(n, 4) || (i < steps.count && steps.at[i].factor == 1);
        if (resolve_axis(x, axes.at[i].factor, &axis))
            ranges[axis] = (slice_range){is_dense, starts.at[i].factor, ends.at[i].factor};
    }
    return sliced;
}

static result infer_slice(size_facts *facts, const node *n)
{
    const terms *list = input_elements(facts, n, 0);
    result r = infer_same(facts, n);
    slice_range ranges[MAX_RANK];
    unsigned sliced = known_slice(facts, n, ranges);
    for (size_t d = 0; d < r.shape.count; d++) {
        term *size = &r.shape.at[d];
        slice_range taken = clamp_range(ranges[d], size->factor);
        if (taken.is_known && !size->symbol) {
            *size = constant_term(taken.end - taken.start);
            r.elements.is_known = list->is_known;
            if (list->is_known)
                push_range(&r.elements, list, (size_t)taken.start, (size_t)taken.end);
        } else if (sliced >> d & 1) {
            *size = any_size(facts);
        }
    }
    return r;
}

/* Whether `s` is 0 whenever `cause` is. The search is bounded, as symbols may form long chains. */
static bool vanishes_with(const symbol *s, const symbol *cause, int depth)
{
    return s && (s == cause || (depth > 0 && (vanishes_with(s->zero_with[0], cause, depth - 1) ||
                                              vanishes_with(s->zero_with[1], cause, depth - 1))));
}

/*
 * A Reshape reads a size of 0 as "copy the input's". So it gives axis `d` a symbolic size only if
 * x's own is then 0 too, or if x lacks the axis, which makes it fail.
 */
static bool survives_zero(const terms *x, size_t d, term size)
{
    enum { DEPTH = 8 };
    return x->is_known && (d >= x->count || vanishes_with(x->at[d].symbol, size.symbol, DEPTH));
}

/* The size at `open` that gives `to` as many elements as x has. */
static term inferred_size(size_facts *facts, terms x, const terms *to, size_t open)
{
    int64_t dividend = 1, divisor = 1;
    bool is_known = x.is_known;
    for (size_t d = 0; is_known && d < to->count; d++) {
        if (d == open)
            continue;
        size_t same = 0;
        while (same < x.count && x.at[same].symbol != to->at[d].symbol)
            same++;
        if (same < x.count)
            x.at[same].symbol = NULL;
        is_known = (same < x.count || !to->at[d].symbol) &&
                   !__builtin_mul_overflow(divisor, to->at[d].factor, &divisor);
    }
    const symbol *left = NULL;
    for (size_t d = 0; is_known && d < x.count; d++) {
        is_known = !(left && x.at[d].symbol) &&
                   !__builtin_mul_overflow(dividend, x.at[d].factor, &dividend);
        left = left ? left : x.at[d].symbol;
    }
    is_known = is_known && dividend > 0 && divisor > 0 && dividend % divisor == 0;
    return is_known ? (term){dividend / divisor, left} : any_size(facts);
}

static result infer_reshape(size_facts *facts, const node *n)
{
    const terms *x = input_shape(facts, n, 0);
    result r = {*input_elements(facts, n, 1), *input_elements(facts, n, 0)};
    size_t open = MAX_RANK;
    for (size_t d = 0; d < r.shape.count; d++) {
        if (r.shape.at[d].factor < -1 || (r.shape.at[d].factor == -1 && open < d))
            return (result){0};
        open = r.shape.at[d].factor == -1 ? d : open;
    }
    for (size_t d = 0; d < r.shape.count && !attribute_int(n, "allowzero", 0); d++) {
        term *size = &r.shape.at[d];
        if (size->factor == 0)
            *size = d < x->count ? x->at[d] : any_size(facts);
        else if (size->symbol && !survives_zero(x, d, *size))
            *size = any_size(facts);
    }
    if (open < MAX_RANK)
        r.shape.at[open] = inferred_size(facts, *x, &r.shape, open);
    return r;
}

static terms as_shape(const terms *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!is_not_negative(list->at[i]))
            return unknown;
    }
    return *list;
}

static result infer_expand(size_facts *facts, const node *n)
{
    terms to = as_shape(input_elements(facts, n, 1));
    return (result){.shape = broadcast(facts, *input_shape(facts, n, 0), to)};
}

static result infer_constant_of_shape(size_facts *facts, const node *n)
{
    result r = {.shape = as_shape(input_elements(facts, n, 0))};
    r.elements.is_known = r.shape.count == 1;
    for (int64_t i = 0; r.elements.is_known && i < r.shape.at[0].factor; i++)
        push(&r.elements, constant_term(attribute_int(n, "value", 0)));
    return r;
}

static result infer_range(size_facts *facts, const node *n)
{
    const terms *start = input_elements(facts, n, 0), *step = input_elements(facts, n, 2);
    bool counts_up = start->count == 1 && term_equal(start->at[0], constant_term(0)) &&
                     step->count == 1 && term_equal(step->at[0], constant_term(1));
    const terms *limit = input_elements(facts, n, 1);
    return (result){.shape = counts_up && limit->count == 1 ? as_shape(limit) : unknown};
}

static result infer_split(size_facts *facts, const node *n, size_t k)
{
    result r = infer_same(facts, n);
    terms parts = known_integers(facts, n, 1, "split");
    size_t axis;
    if (!resolve_axis(&r.shape, attribute_int(n, "axis", 0), &axis))
        return (result){0};
    r.shape.at[axis] =
        k < parts.count && is_not_negative(parts.at[k]) ? parts.at[k] : any_size(facts);
    return r;
}

static result infer_matmul(size_facts *facts, const node *n)
{
    terms a = *input_shape(facts, n, 0), b = *input_shape(facts, n, 1);
    if (a.count < 2 || b.count < 2)
        return (result){0};
    term rows = a.at[a.count - 2], columns = b.at[b.count - 1];
    a.count -= 2;
    b.count -= 2;
    result r = {.shape = broadcast(facts, a, b)};
    push(&r.shape, rows);
    push(&r.shape, columns);
    return r;
}

static result infer_quantized_matmul(size_facts *facts, const node *n)
{
    result r = infer_same(facts, n);
    if (r.shape.count)
        r.shape.at[r.shape.count - 1] = constant_term(max_i64(attribute_int(n, "N", 0), 0));
    return r;
}

static result infer_int8_matmul(size_facts *facts, const node *n)
{
    result r = n->layer ? infer_same(facts, n) : (result){0};
    if (r.shape.count)
        r.shape.at[r.shape.count - 1] = constant_term(layer_channels(n->layer));
    return r;
}

/* The norms count as elementwise: one from fuse_patterns() may have a scale wider than x. */
static const struct rule {
    const char *type;
    result (*infer)(size_facts *facts, const node *n);
} rules[] = {
    {"Concat", infer_concat},
    {"ConstantOfShape", infer_constant_of_shape},
    {"DequantizeLinear", infer_same},
    {"Dropout", infer_same},
    {"DynamicQuantizeLinear", infer_same},
    {"Expand", infer_expand},
    {"Gather", infer_gather},
    {"Identity", infer_same},
    {"Int8MatMul", infer_int8_matmul},
    {"LayerNormalization", infer_elementwise},
    {"MatMul", infer_matmul},
    {"QuantizeLinear", infer_same},
    {"RMSNormalization", infer_elementwise},
    {"Range", infer_range},
    {"Reshape", infer_reshape},
    {"Shape", infer_shape},
    {"SimplifiedLayerNormalization", infer_elementwise},
    {"Slice", infer_slice},
    {"Softmax", infer_same},
    {"Squeeze", infer_squeeze},
    {"Transpose", infer_transpose},
    {"Unsqueeze", infer_unsqueeze},
    {MICROSOFT("MatMulNBits"), infer_quantized_matmul},
};

static result infer_output(size_facts *facts, const node *n, size_t k)
{
    if (node_is(n, "Split"))
        return infer_split(facts, n, k);
    if (k > 0)
        return (result){0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (node_is(n, rules[i].type))
            return rules[i].infer(facts, n);
    }
    return n->row->formula ? infer_elementwise(facts, n) : (result){0};
}

static result describe_constant(const value *v)
{
    result r = {constant_terms(v->shape.sizes, v->shape.rank), unknown};
    r.elements.is_known =
        v->dtype == CLARION_I64 || v->dtype == CLARION_I32 || v->dtype == CLARION_BOOL;
    const char *element = v->data;
    for (int64_t i = 0; r.elements.is_known && i < shape_count(&v->shape); i++) {
        push(&r.elements, constant_term(scalar_load(v->dtype, element).integer));
        element += dtype_size(v->dtype);
    }
    return r;
}

/* Of computed elements only i64 and bool are kept, since narrower integers might wrap. */
static void record(size_facts *facts, const value *v, result r)
{
    term count = r.shape.count ? r.shape.at[0] : constant_term(1);
    bool is_list = r.shape.is_known && r.shape.count <= 1 && r.elements.is_known &&
                   term_equal(count, constant_term((int64_t)r.elements.count));
    bool is_exact = v->is_constant || v->dtype == CLARION_I64 || v->dtype == CLARION_BOOL;
    facts->elements[v->index] = is_list && is_exact ? r.elements : unknown;
    if (!r.shape.is_known) {
        r.shape = (terms){.is_known = v->has_rank};
        for (size_t d = 0; v->has_rank && d < v->shape.rank; d++)
            push(&r.shape, any_size(facts));
    }
    facts->shapes[v->index] = r.shape;
}

clarion_status infer_sizes(const graph *g, size_facts *facts)
{
    facts->shapes = ARENA_NEW(&facts->arena, terms, g->value_count);
    facts->elements = ARENA_NEW(&facts->arena, terms, g->value_count);
    if (!facts->shapes || !facts->elements)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->value_count; i++) {
        const value *v = g->values[i];
        if (!v->producer)
            record(facts, v, v->is_constant ? describe_constant(v) : (result){0});
    }
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->output_count; k++) {
            if (n->outputs[k])
                record(facts, n->outputs[k], infer_output(facts, n, k));
        }
    }
    return facts->ran_out_of_memory ? OUT_OF_MEMORY() : CLARION_OK;
}

void size_facts_clear(size_facts *facts)
{
    arena_clear(&facts->arena);
    *facts = (size_facts){0};
}
