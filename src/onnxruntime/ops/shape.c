/* Operators that measure a tensor, or see its elements in another shape. */
#include <inttypes.h>

#include "onnxruntime/ops/step.h"

static void yield_integers(step *s, const int64_t *list, int64_t count, size_t rank)
{
    size_t bytes = (size_t)count * sizeof *list;
    step_yield(s, 0, CALL(s, clarion_tensor_from_host, CLARION_I64, &count, rank, list, bytes));
}

static int64_t clamp_axis(int64_t axis, int64_t rank)
{
    return axis < 0 ? max_i64(axis + rank, 0) : min_i64(axis, rank);
}

static void run_shape(step *s)
{
    shape size = shape_of(s->inputs[0]);
    int64_t rank = (int64_t)size.rank;
    int64_t start = clamp_axis(attribute_int(s->node, "start", 0), rank);
    int64_t end = clamp_axis(attribute_int(s->node, "end", rank), rank);
    yield_integers(s, size.sizes + start, max_i64(end - start, 0), 1);
}

static void run_size(step *s)
{
    yield_integers(s, &(int64_t){clarion_tensor_numel(s->inputs[0])}, 1, 0);
}

static void run_identity(step *s)
{
    step_yield(s, 0, s->inputs[0]);
}

static const char *unless_inference(const node *n)
{
    clarion_scalar training = value_number(node_input(n, 2));
    return !node_input(n, 2) || (training.kind && !training.integer) ? NULL : "it may be training";
}

static void run_dropout(step *s)
{
    step_yield(s, 0, s->inputs[0]);
    if (step_wants(s, 1))
        step_yield(s, 1,
                   CALL(s, clarion_full_like, s->inputs[0], clarion_scalar_int(1), CLARION_BOOL));
}

static void run_reshape(step *s)
{
    shape from = shape_of(s->inputs[0]), to = step_shape(s, step_integers(s, 1));
    for (size_t d = 0; d < to.rank && !attribute_int(s->node, "allowzero", 0); d++) {
        if (to.sizes[d] == 0 && d >= from.rank)
            STEP_REFUSE(s, CLARION_ERR_SHAPE, "%s copies an axis that %s lacks",
                        format_shape(&to).text, format_shape(&from).text);
        else if (to.sizes[d] == 0)
            to.sizes[d] = from.sizes[d];
    }
    step_yield(s, 0, step_reshape(s, s->inputs[0], to));
}

static void run_flatten(step *s)
{
    shape size = shape_of(s->inputs[0]);
    int64_t axis = attribute_int(s->node, "axis", 1);
    size_t cut = axis == (int64_t)size.rank ? size.rank : step_axis(s, axis, size.rank);
    shape to = {2, {shape_span(&size, 0, cut), shape_span(&size, cut, size.rank)}};
    step_yield(s, 0, step_reshape(s, s->inputs[0], to));
}

static void run_squeeze(step *s)
{
    shape size = shape_of(s->inputs[0]);
    integers axes = step_integers_or_attribute(s, 1, "axes");
    for (size_t k = 0; k < axes.count; k++) {
        if (size.sizes[step_axis(s, axes.at[k], size.rank)] != 1)
            STEP_REFUSE(s, CLARION_ERR_SHAPE, "axis %" PRId64 " of %s does not have size 1",
                        axes.at[k], format_shape(&size).text);
    }
    step_yield(s, 0, CALL(s, clarion_squeeze, s->inputs[0], axes.at, axes.count));
}

/* The axes are those of the result, in any order. */
static void run_unsqueeze(step *s)
{
    clarion_tensor *x = s->inputs[0];
    integers axes = step_integers_or_attribute(s, 1, "axes");
    size_t rank = clarion_tensor_ndim(x) + axes.count;
    uint64_t mask = 0;
    if (rank > MAX_RANK)
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "a rank of %zu is past the limit of %d", rank, MAX_RANK);
    if (s->status == CLARION_OK)
        s->status = axes_resolve(axes.at, axes.count, rank, &mask, failure());
    for (size_t d = 0; d < MAX_RANK; d++) {
        if (mask >> d & 1)
            x = step_unsqueeze(s, x, d);
    }
    step_yield(s, 0, x);
}

static void run_transpose(step *s)
{
    integers order = attribute_integers(s->node, "perm");
    if (order.count)
        step_yield(s, 0, step_permute(s, s->inputs[0], order.at, order.count));
    else
        step_yield(s, 0, CALL(s, clarion_reverse_axes, s->inputs[0]));
}

/* Both shapes broadcast. */
static void run_expand(step *s)
{
    shape from = shape_of(s->inputs[0]), to = step_shape(s, step_integers(s, 1));
    if (s->status == CLARION_OK)
        s->status = shape_check(&to, failure());
    if (!shape_broadcast(&to, &from))
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "%s and %s do not broadcast", format_shape(&from).text,
                    format_shape(&to).text);
    step_yield(s, 0, CALL(s, clarion_expand, s->inputs[0], to.sizes, to.rank));
}

static void run_slice(step *s)
{
    clarion_tensor *x = s->inputs[0];
    shape size = shape_of(x), starts = step_shape(s, step_integers(s, 1));
    integers ends = step_integers(s, 2), axes = step_integers(s, 3), strides = step_integers(s, 4);
    if (ends.count != starts.rank || (axes.count && axes.count != starts.rank) ||
        (strides.count && strides.count != starts.rank))
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "its starts, ends, axes and steps differ in length");
    /* Unlike Python, ONNX moves a start that is before the axis onto it when going backward too. */
    for (size_t k = 0; k < starts.rank; k++) {
        size_t axis = step_axis(s, integer_or(axes, k, (int64_t)k), size.rank);
        starts.sizes[k] = max_i64(starts.sizes[k], -size.sizes[axis]);
    }
    step_yield(s, 0,
               CALL(s, clarion_slice, x, axes.count ? axes.at : NULL, starts.sizes, ends.at,
                    strides.count ? strides.at : NULL, starts.rank));
}

/* Without sizes the parts are equal, but for a smaller last one. */
static void run_split(step *s)
{
    shape size = shape_of(s->inputs[0]);
    size_t axis = step_axis(s, attribute_int(s->node, "axis", 0), size.rank);
    size_t count = s->node->output_count;
    integers sizes = step_integers_or_attribute(s, 1, "split");
    int64_t total = size.sizes[axis], equal = divide_up(total, (int64_t)count), start = 0;
    bool fits = !sizes.count || sizes.count == count;
    for (size_t k = 0; k < count && fits; k++) {
        int64_t part = integer_or(sizes, k, min_i64(equal, total - start));
        fits = part >= 0 && part <= total - start;
        if (fits) {
            step_yield(s, k, step_slice(s, s->inputs[0], axis, start, start + part, 1));
            start += part;
        }
    }
    if (!fits || start != total)
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "%s is no split of %" PRId64 " into %zu parts",
                    format_list(sizes.at, sizes.count).text, total, count);
}

static const char *unless_block_size(const node *n)
{
    int64_t block = attribute_int(n, "blocksize", 0);
    return block > 0 && block <= UINT16_MAX ? NULL : "its blocksize is out of range";
}

/* See x with six axes, reorder those, and merge them again. */
static void yield_blocks(step *s, shape split, const int64_t order[6], shape merged)
{
    if (clarion_tensor_ndim(s->inputs[0]) != 4)
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "its input must have rank 4");
    clarion_tensor *blocks = step_permute(s, step_reshape(s, s->inputs[0], split), order, 6);
    step_yield(s, 0, step_reshape(s, blocks, merged));
}

static void run_depth_to_space(step *s)
{
    shape x = shape_of(s->inputs[0]);
    int64_t b = attribute_int(s->node, "blocksize", 1);
    int64_t n = x.sizes[0], c = x.sizes[1] / (b * b), h = x.sizes[2], w = x.sizes[3];
    shape merged = {4, {n, c, h * b, w * b}};
    if (attribute_is(s->node, "mode", "CRD"))
        yield_blocks(s, (shape){6, {n, c, b, b, h, w}}, (int64_t[]){0, 1, 4, 2, 5, 3}, merged);
    else
        yield_blocks(s, (shape){6, {n, b, b, c, h, w}}, (int64_t[]){0, 3, 4, 1, 5, 2}, merged);
}

static void run_space_to_depth(step *s)
{
    static const int64_t crd[] = {0, 1, 3, 5, 2, 4}, dcr[] = {0, 3, 5, 1, 2, 4};
    shape x = shape_of(s->inputs[0]);
    int64_t b = attribute_int(s->node, "blocksize", 1);
    int64_t n = x.sizes[0], c = x.sizes[1], h = x.sizes[2] / b, w = x.sizes[3] / b;
    yield_blocks(s, (shape){6, {n, c, h, b, w, b}},
                 attribute_is(s->node, "mode", "CRD") ? crd : dcr,
                 (shape){4, {n, c * b * b, h, w}});
}

const operator_row shape_rows[] = {
    {"Shape", DTYPES_ALL, .flags = OPERATOR_MEASURES, .run = run_shape},
    {"Size", DTYPES_ALL, .flags = OPERATOR_MEASURES, .run = run_size},
    {"Identity", DTYPES_ALL, SELECTS, .run = run_identity},
    {"Dropout", DTYPES_FLOAT, SELECTS, .since = 7, .obstacle = unless_inference,
     .run = run_dropout},
    {"Reshape", DTYPES_ALL, SELECTS, .since = 5, .host_inputs = INPUT(1), .run = run_reshape},
    {"Flatten", DTYPES_ALL, SELECTS, .run = run_flatten},
    {"Squeeze", DTYPES_ALL, SELECTS, .host_inputs = INPUT(1), .run = run_squeeze},
    {"Unsqueeze", DTYPES_ALL, SELECTS, .host_inputs = INPUT(1), .run = run_unsqueeze},
    {"Transpose", DTYPES_ALL, SELECTS, .run = run_transpose},
    {"Expand", DTYPES_ALL, .flags = OPERATOR_GROWS | OPERATOR_SELECTS, .host_inputs = INPUT(1),
     .run = run_expand},
    {"Slice", DTYPES_ALL, SELECTS, .since = 10,
     .host_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4), .run = run_slice},
    {"Split", DTYPES_ALL, SELECTS, .since = 2, .host_inputs = INPUT(1), .run = run_split},
    {"DepthToSpace", DTYPES_ALL, SELECTS, .obstacle = unless_block_size, .run = run_depth_to_space},
    {"SpaceToDepth", DTYPES_ALL, SELECTS, .obstacle = unless_block_size, .run = run_space_to_depth},
    {0},
};
