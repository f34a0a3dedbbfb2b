/* Operators that make tensors from a few numbers. */
#include "onnxruntime/ops/step.h"

static void run_constant_of_shape(step *s)
{
    const attribute *given = node_attribute(s->node, "value");
    clarion_scalar fill = given ? given->number : clarion_scalar_int(0);
    integers sizes = step_integers(s, 0);
    step_yield(s, 0,
               CALL(s, clarion_full, sizes.at, sizes.count, fill, s->node->outputs[0]->dtype));
}

static bool is_less(clarion_scalar a, clarion_scalar b)
{
    return a.kind == CLARION_SCALAR_INT ? a.integer < b.integer : a.real < b.real;
}

static void run_range(step *s)
{
    clarion_scalar zero = clarion_scalar_int(0);
    clarion_scalar start = step_number(s, 0, zero), limit = step_number(s, 1, zero);
    clarion_scalar delta = step_number(s, 2, zero);
    /* A step that leads away is an error to Clarion, and an empty range to ONNX. */
    if (scalar_real(delta) > 0 ? is_less(limit, start) : is_less(start, limit))
        limit = start;
    step_yield(s, 0,
               CALL(s, clarion_arange, start, limit, delta, stored_dtype(s->node->outputs[0])));
}

static void run_eye_like(step *s)
{
    shape size = shape_of(s->inputs[0]);
    if (size.rank != 2)
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "its input must have rank 2");
    clarion_tensor *row = step_positions(s, 0, size.sizes[0], 1);
    clarion_tensor *column = step_positions(s, 0, size.sizes[1], 0);
    clarion_tensor *k = step_int(s, attribute_int(s->node, "k", 0));
    step_yield(s, 0, EVAL(s, "column - row == k", column, row, k));
}

static void run_one_hot(step *s)
{
    size_t rank = clarion_tensor_ndim(s->inputs[0]) + 1;
    size_t axis = step_axis(s, attribute_int(s->node, "axis", -1), rank);
    int64_t depth = scalar_cast(step_number(s, 1, clarion_scalar_int(0)), CLARION_I64).integer;
    clarion_tensor *values = step_input(s, 2);
    if (shape_of(values).rank != 1 || shape_of(values).sizes[0] != 2)
        STEP_REFUSE(s, CLARION_ERR_SHAPE, "its values must be a pair");
    clarion_tensor *index = step_unsqueeze(s, s->inputs[0], axis);
    clarion_tensor *class = step_positions(s, 0, depth, rank - 1 - axis);
    clarion_tensor *off = step_slice(s, values, 0, 0, 1, 1),
                   *on = step_slice(s, values, 0, 1, 2, 1);
    step_yield(s, 0,
               EVAL(s, "i = cast(index, i64); where((i == class) | (i + depth == class), on, off)",
                    index, class, step_int(s, depth), on, off));
}

const operator_row creation_rows[] = {
    {"ConstantOfShape", DTYPES_INT, .flags = OPERATOR_GROWS | OPERATOR_SELECTS,
     .host_inputs = INPUT(0), .run = run_constant_of_shape},
    {"Range", DTYPES_NUMERIC, .flags = OPERATOR_GROWS,
     .host_inputs = INPUT(0) | INPUT(1) | INPUT(2), .run = run_range},
    {"EyeLike", DTYPES_ALL, .run = run_eye_like},
    {"OneHot", DTYPES_NUMERIC, .since = 11, .flags = OPERATOR_GROWS, .host_inputs = INPUT(1),
     .run = run_one_hot},
    {0},
};
