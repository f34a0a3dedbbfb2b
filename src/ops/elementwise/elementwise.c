/* The ops of elementwise.def as rows of the op table. */
#include "ops/elementwise/elementwise.h"

#include "expression/graph.h"

/* The op as a graph: its inputs, its numeric attributes as constants, and itself. */
typedef struct op_graph {
    graph graph;
    graph_value values[MAX_NODE_OPERANDS + 1];
} op_graph;

static const graph *make_graph(const op_call *call, op_graph *g)
{
    const elementwise_params *params = call->params;
    const elementwise_row *row = elementwise_find(call->op->info.id);
    uint32_t count = 0;
    for (size_t i = 0; i < row->input_count; i++)
        g->values[count++] = graph_input(i);
    for (size_t i = 0; i < row->number_count; i++)
        g->values[count++] = graph_constant(params->attributes[i]);

    graph_value *op = &g->values[count];
    *op = (graph_value){.op = row->op, .count = count};
    op->flag = row->has_flag && params->attributes[row->number_count].integer;
    for (uint32_t k = 0; k < count; k++)
        op->operands[k] = k;
    g->graph = (graph){g->values, count + 1, {count}, .output_count = 1, .is_one_op = true};
    return &g->graph;
}

/* Called alone, an op that does not promote takes tensors of one dtype, and mostly one shape. */
static clarion_status check_matched(const op_call *call, const elementwise_row *row)
{
    size_t model = 0;
    while (model < call->input_count && tensor_is_scalar(call->inputs[model]))
        model++;
    if (model < call->input_count)
        TRY(check_input_dtype(call, model, row->dtypes));

    for (size_t i = model + 1; i < call->input_count; i++) {
        const shape *own = tensor_shape(call->inputs[i]);
        const shape *wanted = tensor_shape(call->inputs[model]);
        if (tensor_is_scalar(call->inputs[i]))
            continue;
        TRY(check_same_dtype(call, i, model));
        if (row->typing != TYPING_SLOPED)
            TRY(check_same_shape(call, i, model));
        else if (!shape_broadcasts_to(own, wanted))
            return REFUSE(CLARION_ERR_SHAPE, "%s is %s, which does not broadcast to %s's %s",
                          format_input(call, i).text, format_shape(own).text,
                          format_input(call, model).text, format_shape(wanted).text);
    }
    return CLARION_OK;
}

static clarion_status plan_elementwise(const op_call *call, op_result *results)
{
    const elementwise_row *row = elementwise_find(call->op->info.id);
    if (row->typing == TYPING_MATCHED || elementwise_is_activation(row))
        TRY(check_matched(call, row));
    op_graph g;
    return graph_plan(make_graph(call, &g), call, results);
}

static clarion_status offer_activation(const op_call *call)
{
    const elementwise_params *params = call->params;
    const elementwise_row *row = elementwise_find(call->op->info.id);
    if (!elementwise_is_activation(row))
        return CLARION_DECLINED;

    const clarion_tensor *out = call->outputs[0];
    layout spread[MAX_NODE_OPERANDS];
    clarion_view inputs[MAX_NODE_OPERANDS];
    double numbers[MAX_NODE_OPERANDS];
    for (size_t i = 0; i < row->input_count; i++) {
        const clarion_tensor *input = call->inputs[i];
        if (tensor_is_scalar(input))
            return CLARION_DECLINED;
        spread[i] = layout_broadcast(&input->layout, tensor_shape(out));
        inputs[i] = view_of_layout(&spread[i], input->storage->buffer, input->dtype);
    }
    for (size_t i = 0; i < row->number_count; i++)
        numbers[i] = params->attributes[i].real;

    clarion_view output = tensor_as_view(out);
    clarion_activation_args args = {
        .size = sizeof args,
        .op = row->op,
        .flag = row->has_flag && params->attributes[row->number_count].integer,
        .inputs = inputs,
        .attributes = numbers,
        .output = &output,
    };
    return CALL_SLOT(call->device, activation.elementwise, &args);
}

static clarion_status run_as_expression(const op_call *call)
{
    op_graph g;
    return graph_run(make_graph(call, &g), call);
}

#define CLARION_IN(name) TENSOR(#name),
#define CLARION_REAL(name, preset)
#define CLARION_NUMBER(name, preset)
#define CLARION_FLAG(name, preset)
#define CLARION_ELEMENTWISE(id, symbol, name, parameters, ...)                                     \
    static const clarion_parameter_info inputs_of_##name[] = {parameters{0}};
#include <clarion/elementwise.def>

/* clang-format off */
#define ATTRIBUTE_AT(i, name, type, preset) \
    NAMED_ATTRIBUTE(name, elementwise_params, attributes[i], type, DEFAULT(preset)),
#define ATTRIBUTE_0(...) ATTRIBUTE_AT(0, __VA_ARGS__) ATTRIBUTE_1
#define ATTRIBUTE_1(...) ATTRIBUTE_AT(1, __VA_ARGS__) ATTRIBUTE_2
#define ATTRIBUTE_2(...) ATTRIBUTE_AT(2, __VA_ARGS__) ATTRIBUTE_3
#define ATTRIBUTE_3(...) ATTRIBUTE_AT(3, __VA_ARGS__) ATTRIBUTE_4
#define ATTRIBUTE_0_END
#define ATTRIBUTE_1_END
#define ATTRIBUTE_2_END
#define ATTRIBUTE_3_END
#define ATTRIBUTE_4_END

#define CLARION_IN(name)
#define CLARION_REAL(name, preset) (#name, FLOAT, #preset)
#define CLARION_NUMBER(name, preset) (#name, SCALAR, #preset)
#define CLARION_FLAG(name, preset) (#name, BOOL, #preset)
#define CLARION_ELEMENTWISE(id, symbol, name, parameters, ...) \
    static const op_attribute attributes_of_##name[] = { \
        WALK(ATTRIBUTE_0 parameters) END_OF_ATTRIBUTES};
/* clang-format on */
#include <clarion/elementwise.def>

static const clarion_parameter_info outputs[] = {TENSOR("out"), {0}};

#define OR_IN_F32(usual, in_f32) (usual)
#define FLAGS_OF(rule)                                                                             \
    (CLARION_OP_IS_ELEMENTWISE | _Generic((rule), char * : 0, default : CLARION_OP_IS_PRIMITIVE))

const op_def elementwise_ops[ELEMENTWISE_ROW_COUNT] = {
#define CLARION_ELEMENTWISE(id, symbol, name, parameters, dtypes, typing, accuracy, formula, text) \
    {.info = OP_INFO(id, #name, CLARION_FAMILY, DTYPES_##dtypes, FLAGS_OF(text), formula),         \
     .inputs = inputs_of_##name,                                                                   \
     .attributes = attributes_of_##name,                                                           \
     .outputs = outputs,                                                                           \
     .traits = OP_IN_PLACE | OP_TAKES_SCALARS,                                                     \
     .plan = plan_elementwise,                                                                     \
     .native = offer_activation,                                                                   \
     .rule = run_as_expression},
#include <clarion/elementwise.def>
};
