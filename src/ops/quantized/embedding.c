/* quantized_embedding. Its rule first packs the weight and flattens the indices, for the slot. */
#include "ops/common/movement.h"
#include "ops/quantized/weight.h"

enum { INDICES, CODES, SCALES, ZERO_POINTS, INPUT_COUNT };

typedef struct embedding_params {
    weight_params weight;
    clarion_dtype dtype;
} embedding_params;

static clarion_status plan_embedding(const op_call *call, op_result *results)
{
    const embedding_params *params = call->params;
    quantized_format format;
    TRY(check_input_dtype(call, INDICES, DTYPES_INDEX));
    TRY(quantized_describe(call, &params->weight, &format));
    clarion_dtype dtype = dtype_or(params->dtype, call->inputs[SCALES]->dtype);
    if (!dtype_in(dtype, DTYPES_QUANTIZED))
        return REFUSE(CLARION_ERR_DTYPE, "dtype is %s, but must be %s", dtype_name(dtype),
                      format_dtypes(DTYPES_QUANTIZED).text);
    shape s = *tensor_shape(call->inputs[INDICES]);
    TRY(check_rank(s.rank + 1));
    s.sizes[s.rank++] = format.k;
    results[0] = result_computed(dtype, &s);
    return CLARION_OK;
}

static bool is_normalised(const op_call *call)
{
    const embedding_params *params = call->params;
    return params->weight.packed && tensor_shape(call->inputs[INDICES])->rank == 1;
}

static clarion_status offer_embedding(const op_call *call)
{
    const embedding_params *params = call->params;
    if (!is_normalised(call) || tensor_is_empty(call->inputs[CODES]))
        return CLARION_DECLINED;
    clarion_quantized_args args = quantized_args_of(&params->weight.packed->format);
    return op_offer_general_as(call, &args);
}

static clarion_status normalise(const op_call *call)
{
    int64_t count = shape_count(tensor_shape(call->inputs[INDICES]));
    rule r = rule_begin(call->device);
    embedding_params params = *(const embedding_params *)call->params;
    clarion_packed_weight w = rule_pack_quantized(&r, call, &params.weight);
    params.weight.packed = &w;
    clarion_tensor *indices = rule_reshape(&r, call->inputs[INDICES], &(shape){1, {count}});
    rule_run_on_rows(&r, call, INPUTS(indices, w.tensor, w.scales, w.zero_points), &params);
    return rule_end(&r);
}

/* Rows [count, length] of a part of a packed weight, which may be NULL. */
static clarion_tensor *gather_rows(rule *r, clarion_tensor *panels, clarion_tensor *row)
{
    if (!panels)
        return NULL;
    /* A view with a row that starts at every element of the first line of every panel. */
    const int64_t *sizes = tensor_shape(panels)->sizes;
    int64_t starts = (sizes[0] - 1) * sizes[1] * PANEL + PANEL;
    clarion_tensor *all =
        rule_view(r, panels, &(layout){{2, {starts, sizes[1]}}, {1, PANEL}, panels->layout.offset});
    clarion_tensor *width = rule_int(r, PANEL), *length = rule_int(r, sizes[1]);
    clarion_tensor *start = RULE_EVAL(
        r, "lane = remainder(row, width); (row - lane) * length + lane", row, width, length);
    clarion_tensor **rows = rule_output(r);
    RULE_STEP(r, clarion_gather(r->device, all, start, 0, rows));
    return *rows;
}

static clarion_status compose_embedding(const op_call *call)
{
    if (!is_normalised(call))
        return normalise(call);
    const clarion_packed_weight *w = ((const embedding_params *)call->params)->weight.packed;
    clarion_tensor *y = call->outputs[0];

    /* Rows are numbered from 1, so that a gather resolves the indices, and gives 0 for a bad one.
     */
    rule r = rule_begin(call->device);
    clarion_scalar one = clarion_scalar_int(1);
    clarion_tensor **numbers = rule_output(&r), **found = rule_output(&r);
    RULE_STEP(&r, clarion_arange(r.device, one, clarion_scalar_int(w->format.n + 1), one,
                                 CLARION_I64, numbers));
    RULE_STEP(&r, clarion_gather(r.device, *numbers, call->inputs[INDICES], 0, found));
    if (w->format.n == 0) {
        RULE_STEP(&r, tensor_fill(r.device, y, clarion_scalar_int(0)));
        return rule_end(&r);
    }
    clarion_tensor *number = *found, *row = RULE_EVAL(&r, "maximum(number - 1, 0)", number);
    clarion_tensor *words = gather_rows(&r, w->tensor, row);
    clarion_tensor *scales = gather_rows(&r, w->scales, row);
    clarion_tensor *zeros = gather_rows(&r, w->zero_points, row);
    clarion_tensor *rows = rule_dequantize(&r, &w->format, words, scales, zeros);
    number = rule_reshape(&r, number, &(shape){2, {tensor_shape(y)->sizes[0], 1}});
    RULE_STORE(&r, y, "where(number > 0, rows, 0)", number, rows);
    return rule_end(&r);
}

const op_def quantized_embedding_op = {
    OP_ROW(quantized_embedding, DTYPES_QUANTIZED, 0,
           "the rows of quantized_linear's weight that the indices name"),
    .inputs = PARAMETERS(TENSOR("indices"), WEIGHT_INPUTS),
    .attributes = ATTRIBUTES(WEIGHT_ATTRIBUTES(embedding_params),
                             ATTRIBUTE(embedding_params, dtype, DTYPE, OPTIONAL)),
    .outputs = PARAMETERS(TENSOR("y")),
    .plan = plan_embedding,
    .native = offer_embedding,
    .rule = compose_embedding,
};

clarion_status clarion_quantized_embedding(clarion_device *device, clarion_tensor *indices,
                                           clarion_tensor *codes, clarion_tensor *scales,
                                           clarion_tensor *zero_points,
                                           const clarion_quantization *format, clarion_dtype dtype,
                                           clarion_tensor **y)
{
    embedding_params params = {.dtype = dtype};
    TRY(failing_as(quantized_embedding_op.info.name, quantization_read(format, &params.weight)));
    return op_run_one(&quantized_embedding_op, device, INPUTS(indices, codes, scales, zero_points),
                      INPUT_COUNT, &params, y);
}

clarion_status clarion_quantized_embedding_packed(clarion_device *device, clarion_tensor *indices,
                                                  const clarion_packed_weight *weight,
                                                  clarion_dtype dtype, clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_QUANTIZED_LINEAR));
    embedding_params params = {{.packed = weight}, dtype};
    return op_run_one(&quantized_embedding_op, device,
                      INPUTS(indices, weight->tensor, weight->scales, weight->zero_points),
                      INPUT_COUNT, &params, y);
}
