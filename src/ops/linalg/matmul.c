/* matmul and linear. */
#include "ops/common/movement.h"
#include "ops/linalg/layer.h"

#define DTYPES_MATMUL                                                                              \
    (DTYPES_FLOAT | DTYPES_COMPLEX | CLARION_DTYPE_BIT(CLARION_I32) |                              \
     CLARION_DTYPE_BIT(CLARION_I64))

typedef struct matmul_params {
    clarion_dtype out_dtype;
} matmul_params;

static bool is_linear(const op_call *call)
{
    return call->op->info.id == CLARION_OP_LINEAR;
}

static layout with_unit_axis(const layout *l, size_t axis)
{
    layout wider = *l;
    layout_insert_axis(&wider, axis, 1, 0);
    return wider;
}

static layout left_matrices(const clarion_tensor *a)
{
    return tensor_shape(a)->rank == 1 ? with_unit_axis(&a->layout, 0) : a->layout;
}

static layout right_matrices(const op_call *call, const clarion_tensor *b)
{
    if (is_linear(call))
        return layout_pick(&b->layout, (size_t[]){1, 0}, 2);
    return tensor_shape(b)->rank == 1 ? with_unit_axis(&b->layout, 1) : b->layout;
}

static int64_t rows_of(const layout *l)
{
    return l->shape.sizes[l->shape.rank - 2];
}

static int64_t columns_of(const layout *l)
{
    return l->shape.sizes[l->shape.rank - 1];
}

static shape batch_of(const layout *l)
{
    shape batch = l->shape;
    batch.rank -= 2;
    return batch;
}

static clarion_status refuse_shapes(const op_call *call, const char *why)
{
    return REFUSE(CLARION_ERR_SHAPE, "%s is %s and %s is %s, but %s", format_input(call, 0).text,
                  format_shape(tensor_shape(call->inputs[0])).text, format_input(call, 1).text,
                  format_shape(tensor_shape(call->inputs[1])).text, why);
}

static clarion_status find_shape(const op_call *call, shape *result)
{
    size_t a_rank = tensor_shape(call->inputs[0])->rank;
    size_t b_rank = tensor_shape(call->inputs[1])->rank;
    if (is_linear(call) && b_rank != 2)
        return refuse_shapes(call, "the weight must be [out, in]");
    if (a_rank == 0 || b_rank == 0)
        return refuse_shapes(call, "each needs at least one axis");

    layout a = left_matrices(call->inputs[0]);
    layout b = right_matrices(call, call->inputs[1]);
    if (columns_of(&a) != rows_of(&b))
        return refuse_shapes(call, is_linear(call) ? "their last sizes must be equal"
                                                   : "a needs as many columns as b has rows");
    shape other = batch_of(&b);
    *result = batch_of(&a);
    if (!shape_broadcast(result, &other))
        return refuse_shapes(call, "their leading axes do not broadcast");
    if (a_rank > 1)
        result->sizes[result->rank++] = rows_of(&a);
    if (b_rank > 1)
        result->sizes[result->rank++] = columns_of(&b);
    return CLARION_OK;
}

static clarion_status plan_matmul(const op_call *call, op_result *results)
{
    clarion_dtype dtype;
    shape s;
    TRY(layer_dtype(call, &dtype));
    TRY(find_shape(call, &s));
    clarion_dtype wanted = ((const matmul_params *)call->params)->out_dtype;
    if (wanted && wanted != dtype && wanted != dtype_compute(dtype))
        return REFUSE(
            CLARION_ERR_DTYPE, "out_dtype is %s, but these operands give %s", dtype_name(wanted),
            format_dtypes(CLARION_DTYPE_BIT(dtype) | CLARION_DTYPE_BIT(dtype_compute(dtype))).text);
    results[0] = result_computed(wanted ? wanted : dtype, &s);
    return CLARION_OK;
}

static clarion_status plan_linear(const op_call *call, op_result *results)
{
    clarion_dtype dtype;
    shape s;
    clarion_activation activation;
    TRY(layer_dtype(call, &dtype));
    TRY(find_shape(call, &s));
    TRY(activation_read(call->params, &activation));
    results[0] = result_computed(dtype, &s);
    return layer_check_epilogue(call, &activation, &results[0]);
}

/* The operands as stacks of matrices with one batch shape. */
typedef struct stacks {
    layout a, b, bias, residual, out;
} stacks;

static layout broadcast_batch(const layout *l, const layout *out)
{
    shape s = out->shape;
    s.sizes[s.rank - 2] = rows_of(l);
    s.sizes[s.rank - 1] = columns_of(l);
    return layout_broadcast(l, &s);
}

static clarion_tensor *bias_of(const op_call *call)
{
    return is_linear(call) ? call->inputs[LAYER_BIAS] : NULL;
}

static clarion_tensor *residual_of(const op_call *call)
{
    return is_linear(call) ? call->inputs[LAYER_RESIDUAL] : NULL;
}

/* For a tensor with the result's shape, which lacks an axis for each operand of rank 1. */
static layout result_matrices(const op_call *call, const clarion_tensor *t)
{
    layout l = t->layout;
    if (tensor_shape(call->inputs[1])->rank == 1)
        l = with_unit_axis(&l, l.shape.rank);
    if (tensor_shape(call->inputs[0])->rank == 1)
        l = with_unit_axis(&l, l.shape.rank - 1);
    return l;
}

static stacks stack_operands(const op_call *call, const clarion_tensor *b)
{
    stacks s = {left_matrices(call->inputs[0]), right_matrices(call, b),
                .out = result_matrices(call, call->outputs[0])};
    s.a = broadcast_batch(&s.a, &s.out);
    s.b = broadcast_batch(&s.b, &s.out);
    if (bias_of(call))
        s.bias = layout_broadcast(&bias_of(call)->layout, &s.out.shape);
    if (residual_of(call))
        s.residual = result_matrices(call, residual_of(call));
    return s;
}

/* matmul is a layer with no activation and a plain weight. */
static const layer_params *layer_of(const op_call *call)
{
    static const layer_params plain;
    return is_linear(call) ? call->params : &plain;
}

static clarion_status offer_matmul(const op_call *call)
{
    if (!layer_suits_slot(call))
        return CLARION_DECLINED;
    clarion_activation activation;
    TRY(activation_read(layer_of(call), &activation));
    stacks s = stack_operands(call, call->inputs[1]);
    clarion_view a = view_through(call->inputs[0], &s.a);
    clarion_view b = view_through(call->inputs[1], &s.b);
    clarion_view bias = bias_of(call) ? view_through(bias_of(call), &s.bias) : (clarion_view){0};
    clarion_view out = view_through(call->outputs[0], &s.out);
    clarion_matmul_args args = {
        .size = offsetof(clarion_matmul_args, residual),
        .a = &a,
        .b = &b,
        .bias = bias_of(call) ? &bias : NULL,
        .output = &out,
        .activation = activation_or_null(&activation),
        .panel = layer_of(call)->panel,
    };
    clarion_view residual;
    if (residual_of(call)) {
        residual = view_through(residual_of(call), &s.residual);
        args.residual = &residual;
        args.size = sizeof args;
    }
    return CALL_SLOT(call->device, math.matmul, &args);
}

static clarion_status contract_stacks(const op_call *call, clarion_tensor *b,
                                      const clarion_activation *activation)
{
    stacks s = stack_operands(call, b);
    size_t last = s.out.shape.rank - 1;
    contraction c = {
        .a = {call->inputs[0], s.a},
        .b = {b, s.b},
        .bias = {bias_of(call), s.bias},
        .out = {call->outputs[0], s.out},
        .summed = {1, {columns_of(&s.a)}},
        .a_strides = {s.a.strides[last]},
        .b_strides = {s.b.strides[last - 1]},
        .activation = activation_or_null(activation),
    };
    c.a.layout.shape = c.b.layout.shape = s.out.shape;
    c.a.layout.strides[last] = c.b.layout.strides[last - 1] = 0;
    return contract(call->device, &c);
}

static clarion_status compose_matmul(const op_call *call)
{
    clarion_activation activation;
    TRY(activation_read(layer_of(call), &activation));
    if (residual_of(call))
        return layer_compose_residual(call, &(layer_params){.panel = layer_of(call)->panel},
                                      &activation);
    rule r = rule_begin(call->device);
    clarion_tensor *b = rule_unpack(&r, call->inputs[1], layer_of(call)->panel);
    RULE_STEP(&r, contract_stacks(call, b, &activation));
    return rule_end(&r);
}

const op_def matmul_op = {
    OP_ROW(matmul, DTYPES_MATMUL, 0, "a[..., M, K] b[..., K, N]; the leading axes broadcast"),
    .inputs = PARAMETERS(TENSOR("a"), TENSOR("b")),
    .attributes = ATTRIBUTES(ATTRIBUTE(matmul_params, out_dtype, DTYPE, OPTIONAL)),
    .outputs = PARAMETERS(TENSOR("out")),
    .plan = plan_matmul,
    .native = offer_matmul,
    .rule = compose_matmul,
};

const op_def linear_op = {
    OP_ROW(linear, DTYPES_MATMUL, 0,
           "activation(x[..., in] weight[out, in]' + bias[out] + residual[..., out])"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("weight"), OPTIONAL_TENSOR("bias"),
                         OPTIONAL_TENSOR("residual")),
    .attributes = ATTRIBUTES(ACTIVATION_ATTRIBUTE(layer_params, activation_text)),
    .outputs = PARAMETERS(TENSOR("y")),
    .traits = OP_IN_PLACE_ON_LAST,
    .plan = plan_linear,
    .native = offer_matmul,
    .rule = compose_matmul,
};

clarion_status clarion_matmul(clarion_device *device, clarion_tensor *a, clarion_tensor *b,
                              clarion_dtype out_dtype, clarion_tensor **out)
{
    clarion_tensor *inputs[] = {a, b};
    matmul_params params = {out_dtype};
    return op_run_one(&matmul_op, device, inputs, COUNT_OF(inputs), &params, out);
}

clarion_status clarion_linear(clarion_device *device, clarion_tensor *x, clarion_tensor *weight,
                              clarion_tensor *bias, const clarion_activation *activation,
                              clarion_tensor **y)
{
    return clarion_linear_residual(device, x, weight, bias, NULL, activation, y);
}

clarion_status clarion_linear_residual(clarion_device *device, clarion_tensor *x,
                                       clarion_tensor *weight, clarion_tensor *bias,
                                       clarion_tensor *residual,
                                       const clarion_activation *activation, clarion_tensor **y)
{
    layer_params params = {.activation = activation};
    return op_run_one(&linear_op, device, INPUTS(x, weight, bias, residual), LAYER_INPUTS, &params,
                      y);
}

clarion_status clarion_linear_pack(clarion_device *device, clarion_tensor *weight,
                                   clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(weight);
    REQUIRE(packed);
    clarion_packing_args packing = {.layout = CLARION_NHWC, .groups = 1};
    return failing_as(__func__, weight_pack(device, CLARION_OP_LINEAR, weight, packing, packed));
}

clarion_status clarion_linear_packed(clarion_device *device, clarion_tensor *x,
                                     const clarion_packed_weight *weight, clarion_tensor *bias,
                                     const clarion_activation *activation, clarion_tensor **y)
{
    return clarion_linear_packed_residual(device, x, weight, bias, NULL, activation, y);
}

clarion_status clarion_linear_packed_residual(clarion_device *device, clarion_tensor *x,
                                              const clarion_packed_weight *weight,
                                              clarion_tensor *bias, clarion_tensor *residual,
                                              const clarion_activation *activation,
                                              clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_LINEAR));
    layer_params params = {.activation = activation, .panel = weight->panel};
    return op_run_one(&linear_op, device, INPUTS(x, weight->tensor, bias, residual), LAYER_INPUTS,
                      &params, y);
}
