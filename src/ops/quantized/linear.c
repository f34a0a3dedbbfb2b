/*
 * quantized_linear. Its rule takes one step towards what a backend may know, and offers the call
 * again: first a packed weight and matrices, and then no gate. Only then does it expand the weight.
 */
#include <inttypes.h>

#include "dispatch/params.h"
#include "ops/common/movement.h"
#include "ops/quantized/weight.h"

enum { X, CODES, SCALES, ZERO_POINTS, BIAS, RESIDUAL, INPUT_COUNT };

typedef struct linear_params {
    weight_params weight;
    layer_params layer;
    bool gated, int8_activations;
} linear_params;

static clarion_status find_shape(const op_call *call, const quantized_format *f, shape *result)
{
    const linear_params *params = call->params;
    *result = *tensor_shape(call->inputs[X]);
    if (result->rank == 0 || result->sizes[result->rank - 1] != f->k)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, but must end in %" PRId64 ", the weight's K",
                      format_shape(result).text, f->k);
    if (params->gated && f->n % 2 != 0)
        return REFUSE(CLARION_ERR_SHAPE,
                      "a gated weight needs an even number of rows, not %" PRId64, f->n);
    result->sizes[result->rank - 1] = params->gated ? f->n / 2 : f->n;
    return CLARION_OK;
}

static clarion_status check_addend(const op_call *call, size_t index, const shape *wanted)
{
    const clarion_tensor *t = call->inputs[index];
    if (t && !shape_equal(tensor_shape(t), wanted))
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must be %s", format_input(call, index).text,
                      format_shape(tensor_shape(t)).text, format_shape(wanted).text);
    return check_input_dtype(call, index, DTYPES_QUANTIZED);
}

static clarion_status plan_linear(const op_call *call, op_result *results)
{
    const linear_params *params = call->params;
    quantized_format format;
    clarion_activation activation;
    shape s;
    TRY(check_input_dtype(call, X, DTYPES_QUANTIZED));
    TRY(quantized_describe(call, &params->weight, &format));
    TRY(find_shape(call, &format, &s));
    if (params->gated && call->inputs[RESIDUAL])
        return REFUSE(CLARION_ERR_VALUE, "a gated call takes no residual");
    TRY(check_addend(call, BIAS, &(shape){1, {format.n}}));
    TRY(check_addend(call, RESIDUAL, &s));
    TRY(activation_read(&params->layer, &activation));
    results[0] = result_computed(call->inputs[X]->dtype, &s);
    return CLARION_OK;
}

static bool is_normalised(const op_call *call)
{
    const linear_params *params = call->params;
    return params->weight.packed && tensor_shape(call->inputs[X])->rank == 2;
}

static clarion_status offer_linear(const op_call *call)
{
    const linear_params *params = call->params;
    if (!is_normalised(call) || tensor_is_empty(call->inputs[X]))
        return CLARION_DECLINED;
    clarion_activation activation;
    TRY(activation_read(&params->layer, &activation));
    clarion_quantized_args args = quantized_args_of(&params->weight.packed->format);
    args.activation = activation_or_null(&activation);
    args.gated = params->gated;
    args.int8_activations = params->int8_activations;
    return op_offer_general_as(call, &args);
}

/* The axes of `t` before its last, as one. `t` may be NULL. */
static clarion_tensor *as_matrix(rule *r, clarion_tensor *t, int64_t rows)
{
    if (!t)
        return NULL;
    const shape *s = tensor_shape(t);
    return rule_reshape(r, t, &(shape){2, {rows, s->sizes[s->rank - 1]}});
}

static clarion_status normalise(const op_call *call)
{
    clarion_tensor *const *in = call->inputs;
    const shape *s = tensor_shape(call->outputs[0]);
    int64_t rows = shape_count(s) / s->sizes[s->rank - 1];
    rule r = rule_begin(call->device);
    linear_params params = *(const linear_params *)call->params;
    clarion_packed_weight w = rule_pack_quantized(&r, call, &params.weight);
    params.weight.packed = &w;
    clarion_tensor *x = as_matrix(&r, in[X], rows), *residual = as_matrix(&r, in[RESIDUAL], rows);
    rule_run_on_rows(&r, call, INPUTS(x, w.tensor, w.scales, w.zero_points, in[BIAS], residual),
                     &params);
    return rule_end(&r);
}

static clarion_tensor *narrowed(rule *r, clarion_tensor *t, size_t axis, int64_t first,
                                int64_t count)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout part = layout_narrow(&t->layout, axis, first, count);
    return rule_view(r, t, &part);
}

static clarion_tensor *activated(rule *r, const linear_params *params, clarion_tensor *sums)
{
    clarion_activation activation = {0};
    RULE_STEP(r, activation_read(&params->layer, &activation));
    if (activation.op)
        RULE_STEP(r, activation_run(r->device, &activation, sums, &sums));
    return sums;
}

static clarion_status compose_gate(const op_call *call)
{
    const linear_params *params = call->params;
    linear_params plain = {params->weight, .int8_activations = params->int8_activations};
    clarion_tensor *const *in = call->inputs, *y = call->outputs[0];
    int64_t rows = tensor_shape(y)->sizes[0], half = tensor_shape(y)->sizes[1];

    rule r = rule_begin(call->device);
    clarion_tensor *x = rule_cast(&r, in[X], CLARION_F32);
    clarion_tensor *sums = rule_create(&r, CLARION_F32, &(shape){2, {rows, 2 * half}});
    RULE_STEP(&r,
              run_rewritten(call, INPUTS(x, in[CODES], in[SCALES], in[ZERO_POINTS], in[BIAS], NULL),
                            &plain, sums));
    clarion_tensor *gate = activated(&r, params, narrowed(&r, sums, 1, 0, half));
    clarion_tensor *up = narrowed(&r, sums, 1, half, half);
    RULE_STORE(&r, y, "gate * up", gate, up);
    return rule_end(&r);
}

/* `count` panels from `first` on, as [count, 16, length]. `panels` may be NULL. */
static clarion_tensor *rows_of_panels(rule *r, clarion_tensor *panels, int64_t first, int64_t count)
{
    if (!panels)
        return NULL;
    layout part = layout_narrow(&panels->layout, 0, first, count);
    part = layout_pick(&part, (size_t[]){0, 2, 1}, 3);
    return rule_view(r, panels, &part);
}

/* The columns of `sums` that these panels give. */
static clarion_status multiply_panels(clarion_device *device, const clarion_packed_weight *w,
                                      int64_t first, int64_t count, clarion_tensor *x,
                                      clarion_tensor *sums)
{
    rule r = rule_begin(device);
    clarion_tensor *words = rows_of_panels(&r, w->tensor, first, count);
    clarion_tensor *scales = rows_of_panels(&r, w->scales, first, count);
    clarion_tensor *zeros = rows_of_panels(&r, w->zero_points, first, count);
    clarion_tensor *rows = rule_dequantize(&r, &w->format, words, scales, zeros);
    rows = rule_reshape(&r, rows, &(shape){2, {count * PANEL, w->format.k}});

    int64_t channels = min_i64(count * PANEL, w->format.n - first * PANEL);
    clarion_tensor *weight = narrowed(&r, rows, 0, 0, channels);
    clarion_tensor *columns = narrowed(&r, sums, 1, first * PANEL, channels);
    RULE_STEP(&r, clarion_linear(device, x, weight, NULL, NULL, &columns));
    return rule_end(&r);
}

/* It keeps x in f32, as int8_activations allows. */
static clarion_status compose_sums(const op_call *call)
{
    const linear_params *params = call->params;
    const clarion_packed_weight *w = params->weight.packed;
    clarion_tensor *y = call->outputs[0];
    int64_t panels = divide_up(w->format.n, PANEL);
    int64_t chunk = divide_up(RULE_ELEMENTS / PANEL, max_i64(w->format.k, 1));

    rule r = rule_begin(call->device);
    clarion_tensor *x = rule_cast(&r, call->inputs[X], CLARION_F32);
    clarion_tensor *sums = rule_create(&r, CLARION_F32, tensor_shape(y));
    if (w->format.k == 0)
        RULE_STEP(&r, tensor_fill(r.device, sums, clarion_scalar_int(0)));
    for (int64_t first = 0; first < panels && w->format.k > 0; first += chunk)
        RULE_STEP(&r, multiply_panels(r.device, w, first, min_i64(chunk, panels - first), x, sums));
    for (size_t i = BIAS; i <= RESIDUAL; i++) {
        clarion_tensor *addend = call->inputs[i];
        if (addend)
            RULE_STORE(&r, sums, "sums + addend", sums, addend);
    }
    sums = activated(&r, params, sums);
    RULE_STORE(&r, y, "sums", sums);
    return rule_end(&r);
}

static clarion_status compose_linear(const op_call *call)
{
    const linear_params *params = call->params;
    if (!is_normalised(call))
        return normalise(call);
    return params->gated ? compose_gate(call) : compose_sums(call);
}

const op_def quantized_linear_op = {
    OP_ROW(
        quantized_linear, DTYPES_QUANTIZED, 0,
        "linear by the weight (codes - zero_points) scales, which has a scale for each block; if "
        "gated, the activation of its first half times its second"),
    .inputs = PARAMETERS(TENSOR("x"), WEIGHT_INPUTS, OPTIONAL_TENSOR("bias"),
                         OPTIONAL_TENSOR("residual")),
    .attributes = ATTRIBUTES(WEIGHT_ATTRIBUTES(linear_params),
                             ACTIVATION_ATTRIBUTE(linear_params, layer.activation_text),
                             ATTRIBUTE(linear_params, gated, BOOL, DEFAULT("false")),
                             ATTRIBUTE(linear_params, int8_activations, BOOL, DEFAULT("false"))),
    .outputs = PARAMETERS(TENSOR("y")),
    .traits = OP_IN_PLACE_ON_LAST,
    .plan = plan_linear,
    .native = offer_linear,
    .rule = compose_linear,
};

static const clarion_quantized_linear_params defaults = {.size = sizeof defaults};

void clarion_quantized_linear_params_init(clarion_quantized_linear_params *params, size_t size)
{
    sized_init(params, size, &defaults);
}

static clarion_status run_typed(clarion_device *device, clarion_tensor *const *inputs,
                                weight_params weight, const clarion_quantized_linear_params *given,
                                clarion_tensor **y)
{
    clarion_quantized_linear_params whole = defaults;
    TRY(failing_as(quantized_linear_op.info.name, sized_read(given, &whole)));
    linear_params params = {
        weight, {.activation = whole.activation}, whole.gated, whole.int8_activations};
    return op_run_one(&quantized_linear_op, device, inputs, INPUT_COUNT, &params, y);
}

clarion_status clarion_quantized_linear(
    clarion_device *device, clarion_tensor *x, clarion_tensor *codes, clarion_tensor *scales,
    clarion_tensor *zero_points, const clarion_quantization *format, clarion_tensor *bias,
    clarion_tensor *residual, const clarion_quantized_linear_params *params, clarion_tensor **y)
{
    weight_params weight;
    TRY(failing_as(quantized_linear_op.info.name, quantization_read(format, &weight)));
    return run_typed(device, INPUTS(x, codes, scales, zero_points, bias, residual), weight, params,
                     y);
}

clarion_status clarion_quantized_linear_packed(clarion_device *device, clarion_tensor *x,
                                               const clarion_packed_weight *weight,
                                               clarion_tensor *bias, clarion_tensor *residual,
                                               const clarion_quantized_linear_params *params,
                                               clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_QUANTIZED_LINEAR));
    return run_typed(device,
                     INPUTS(x, weight->tensor, weight->scales, weight->zero_points, bias, residual),
                     (weight_params){.packed = weight}, params, y);
}
