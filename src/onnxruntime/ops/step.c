#include "onnxruntime/ops/step.h"

typedef struct kept_tensor {
    struct kept_tensor *next;
    clarion_tensor *tensor;
} kept_tensor;

void step_clear(step *s)
{
    for (; s->kept; s->kept = s->kept->next)
        clarion_tensor_release(s->kept->tensor);
    arena_clear(&s->arena);
}

bool step_check(step *s, clarion_status status)
{
    if (s->status == CLARION_OK)
        s->status = checked(status);
    return s->status == CLARION_OK;
}

static void *step_allocate(step *s, size_t count, size_t size)
{
    void *memory = s->status ? NULL : arena_allocate(&s->arena, count, size);
    if (!memory && !s->status)
        s->status = OUT_OF_MEMORY();
    return memory;
}

clarion_tensor *step_keep(step *s, clarion_tensor *tensor)
{
    kept_tensor *kept = step_allocate(s, 1, sizeof *kept);
    if (!kept) {
        clarion_tensor_release(tensor);
        return NULL;
    }
    *kept = (kept_tensor){s->kept, tensor};
    s->kept = kept;
    return tensor;
}

clarion_tensor *step_result(step *s, clarion_status status)
{
    clarion_tensor *result = s->result;
    s->result = NULL;
    step_check(s, status);
    return step_keep(s, result);
}

clarion_tensor *step_eval(step *s, const char *text, clarion_tensor *const *inputs, size_t count)
{
    clarion_expression *expression;
    if (s->status || !step_check(s, clarion_expression_parse(text, &expression)))
        return NULL;
    clarion_tensor *result =
        step_result(s, clarion_expression_run(s->device, expression, inputs, count, &s->result, 1));
    clarion_expression_release(expression);
    return result;
}

clarion_tensor *step_input(const step *s, size_t k)
{
    return k < s->node->input_count ? s->inputs[k] : NULL;
}

bool step_wants(const step *s, size_t k)
{
    return node_has_output(s->node, k) && s->node->outputs[k]->uses > 0;
}

void step_yield(step *s, size_t k, clarion_tensor *tensor)
{
    if (step_wants(s, k))
        s->outputs[k] = step_cast(s, tensor, stored_dtype(s->node->outputs[k]));
}

/* The elements of a tensor on the host; or NULL, and a count of 0. */
static const char *read_elements(step *s, clarion_tensor *tensor, size_t *count)
{
    *count = 0;
    size_t elements = (size_t)clarion_tensor_numel(tensor), size = clarion_tensor_itemsize(tensor);
    char *data = step_allocate(s, elements, size);
    if (!data || !step_check(s, clarion_tensor_read(s->host, tensor, data, elements * size)))
        return NULL;
    *count = elements;
    return data;
}

integers step_integers(step *s, size_t k)
{
    clarion_tensor *tensor = step_input(s, k);
    if (!tensor)
        return (integers){0};
    size_t count, size = clarion_tensor_itemsize(tensor);
    const char *data = read_elements(s, tensor, &count);
    int64_t *list = step_allocate(s, count, sizeof *list);
    if (!list)
        return (integers){0};
    for (size_t i = 0; i < count; i++)
        scalar_store(scalar_load(clarion_tensor_dtype(tensor), data + i * size), CLARION_I64,
                     &list[i]);
    return (integers){count, list};
}

integers step_integers_or_attribute(step *s, size_t k, const char *name)
{
    const attribute *a = node_attribute(s->node, name);
    return a ? a->integers : step_integers(s, k);
}

clarion_scalar step_number(step *s, size_t k, clarion_scalar preset)
{
    clarion_tensor *tensor = step_input(s, k);
    if (!tensor)
        return preset;
    size_t count;
    const char *data = read_elements(s, tensor, &count);
    if (count == 1)
        return scalar_load(clarion_tensor_dtype(tensor), data);
    STEP_REFUSE(s, CLARION_ERR_SHAPE, "'%s' has %zu elements, but must have one",
                s->node->inputs[k]->name, count);
    return preset;
}

size_t step_axis(step *s, int64_t axis, size_t rank)
{
    size_t resolved = 0;
    if (s->status == CLARION_OK)
        s->status = axis_resolve(axis, rank, "the axis", &resolved, failure());
    return resolved;
}

shape step_shape(step *s, integers sizes)
{
    shape made = {0};
    if (sizes.count > MAX_RANK)
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "a rank of %zu is past the limit of %d", sizes.count,
                    MAX_RANK);
    for (; !s->status && made.rank < sizes.count; made.rank++)
        made.sizes[made.rank] = sizes.at[made.rank];
    return made;
}

clarion_tensor *step_int(step *s, int64_t number)
{
    return step_result(s, clarion_tensor_from_scalar(clarion_scalar_int(number), &s->result));
}

clarion_tensor *step_real(step *s, double number)
{
    return step_result(s, clarion_tensor_from_scalar(clarion_scalar_float(number), &s->result));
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

clarion_tensor *step_cast(step *s, clarion_tensor *x, clarion_dtype dtype)
{
    return !x || clarion_tensor_dtype(x) == dtype ? x : CALL(s, clarion_cast, x, dtype);
}

clarion_tensor *step_reshape(step *s, clarion_tensor *x, shape to)
{
    return CALL(s, clarion_reshape, x, to.sizes, to.rank);
}

clarion_tensor *step_permute(step *s, clarion_tensor *x, const int64_t *order, size_t count)
{
    return CALL(s, clarion_transpose, x, order, count);
}

clarion_tensor *step_unsqueeze(step *s, clarion_tensor *x, size_t axis)
{
    return CALL(s, clarion_unsqueeze, x, &(int64_t){(int64_t)axis}, 1);
}

clarion_tensor *step_slice(step *s, clarion_tensor *x, size_t axis, int64_t start, int64_t end,
                           int64_t stride)
{
    return CALL(s, clarion_slice, x, &(int64_t){(int64_t)axis}, &start, &end, &stride, 1);
}

clarion_tensor *step_reverse(step *s, clarion_tensor *x, size_t axis)
{
    return step_slice(s, x, axis, -1, INT64_MIN, -1);
}

clarion_tensor *step_positions(step *s, int64_t start, int64_t end, size_t trailing)
{
    clarion_tensor *positions = CALL(s, clarion_arange, clarion_scalar_int(start),
                                     clarion_scalar_int(end), clarion_scalar_int(1), CLARION_I64);
    for (size_t d = 1; d <= trailing; d++)
        positions = step_unsqueeze(s, positions, d);
    return positions;
}

bool has_channels_last(const clarion_tensor *x)
{
    return x && clarion_tensor_ndim(x) >= 3 && clarion_tensor_shape(x)[1] > 1 &&
           clarion_tensor_strides(x)[1] == 1 && !clarion_tensor_is_contiguous(x);
}

static clarion_tensor *move_axis(step *s, clarion_tensor *x, size_t from, size_t to)
{
    int64_t order[MAX_RANK];
    size_t rank = shape_of(x).rank;
    for (size_t d = 0, other = 0; d < rank; d++) {
        other += other == from;
        order[d] = (int64_t)(d == to ? from : other++);
    }
    return step_permute(s, x, order, rank);
}

clarion_tensor *step_channels_last(step *s, clarion_tensor *x)
{
    return move_axis(s, x, 1, shape_of(x).rank - 1);
}

clarion_tensor *step_channels_first(step *s, clarion_tensor *x)
{
    return move_axis(s, x, shape_of(x).rank - 1, 1);
}
