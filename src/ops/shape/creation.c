/* Constant tensors and ranges. */
#include <math.h>

#include "core/scalar.h"
#include "expression/rule.h"
#include "ops/common/movement.h"

static clarion_status plan_full(const op_call *call, op_result *results)
{
    const clarion_full_params *params = call->params;
    shape s;
    TRY(shape_make(params->shape.values, params->shape.count, &s, last_error()));
    results[0] = result_computed(dtype_or(params->dtype, dtype_of_kind(params->value.kind)), &s);
    return CLARION_OK;
}

static clarion_status run_full(const op_call *call)
{
    const clarion_full_params *params = call->params;
    return tensor_fill(call->device, call->outputs[0], params->value);
}

static clarion_status plan_full_like(const op_call *call, op_result *results)
{
    const clarion_full_params *params = call->params;
    const clarion_tensor *x = call->inputs[0];
    results[0] = result_computed(dtype_or(params->dtype, x->dtype), tensor_shape(x));
    return CLARION_OK;
}

typedef struct arange_params {
    clarion_scalar start, stop, step;
    clarion_dtype dtype;
} arange_params;

static bool is_integer_range(const op_call *call)
{
    const arange_params *params = call->params;
    return params->start.kind <= CLARION_SCALAR_INT && params->stop.kind <= CLARION_SCALAR_INT &&
           params->step.kind <= CLARION_SCALAR_INT;
}

/* These two give a negative count if the step leads away, and cut off one that is too large. */
static int64_t count_integers(int64_t start, int64_t stop, int64_t step)
{
    if (start == stop || (stop < start) != (step < 0))
        return start == stop ? 0 : -1;
    uint64_t sign = step < 0 ? UINT64_MAX : 1;
    uint64_t more = (((uint64_t)stop - (uint64_t)start) * sign - 1) / ((uint64_t)step * sign);
    return (more < (uint64_t)MAX_ELEMENTS ? (int64_t)more : MAX_ELEMENTS) + 1;
}

static int64_t count_reals(double start, double stop, double step)
{
    if (start == stop || (stop < start) != (step < 0))
        return start == stop ? 0 : -1;
    return (int64_t)fmin(fmax(ceil((stop - start) / step), 1), 2 * (double)MAX_ELEMENTS);
}

static clarion_status check_finite(const char *name, clarion_scalar value)
{
    if (value.kind == CLARION_SCALAR_COMPLEX || !isfinite(scalar_real(value)))
        return REFUSE(CLARION_ERR_VALUE, "%s is %s, but must be real and finite", name,
                      format_scalar(value).text);
    return CLARION_OK;
}

static clarion_status count_range(const op_call *call, int64_t *count)
{
    const arange_params *params = call->params;
    clarion_scalar start = params->start;
    clarion_scalar stop = params->stop;
    clarion_scalar step = params->step;
    TRY(check_finite("start", start));
    TRY(check_finite("stop", stop));
    TRY(check_finite("step", step));
    if (scalar_real(step) == 0)
        return REFUSE(CLARION_ERR_VALUE, "step is 0");
    *count = is_integer_range(call)
                 ? count_integers(start.integer, stop.integer, step.integer)
                 : count_reals(scalar_real(start), scalar_real(stop), scalar_real(step));
    if (*count < 0)
        return REFUSE(CLARION_ERR_VALUE, "a step of %s never leads from %s to %s",
                      format_scalar(step).text, format_scalar(start).text,
                      format_scalar(stop).text);
    if (*count > MAX_ELEMENTS)
        return REFUSE(CLARION_ERR_SHAPE, "the range is past the limit of 2^56 elements");
    return CLARION_OK;
}

static clarion_status plan_arange(const op_call *call, op_result *results)
{
    const arange_params *params = call->params;
    clarion_dtype dtype =
        dtype_or(params->dtype, is_integer_range(call) ? CLARION_I64 : CLARION_F32);
    if (!dtype_in(dtype, DTYPES_NUMERIC))
        return REFUSE(CLARION_ERR_DTYPE, "dtype is %s, but must be %s", dtype_name(dtype),
                      format_dtypes(DTYPES_NUMERIC).text);
    shape s = {.rank = 1};
    TRY(count_range(call, &s.sizes[0]));
    results[0] = result_computed(dtype, &s);
    return CLARION_OK;
}

/* Fill an i64 row, through the backend's slot if it has one. */
static clarion_status count_into(clarion_device *device, clarion_tensor *out, int64_t first,
                                 int64_t increment)
{
    clarion_view view = tensor_as_view(out);
    clarion_arange_args args = {sizeof args, &view, first, increment};
    clarion_status status = CALL_SLOT(device, math.arange, &args);
    if (status != CLARION_DECLINED)
        return status;

    rule r = rule_begin(device);
    clarion_tensor *i = rule_iota(&r, tensor_shape(out));
    clarion_tensor *start = rule_int(&r, first);
    clarion_tensor *step = rule_int(&r, increment);
    RULE_STORE(&r, out, "start + i * step", start, i, step);
    return rule_end(&r);
}

static clarion_status run_arange(const op_call *call)
{
    const arange_params *params = call->params;
    clarion_device *device = call->device;
    clarion_tensor *out = call->outputs[0];
    clarion_scalar first = params->start;
    clarion_scalar increment = params->step;
    if (is_integer_range(call) && out->dtype == CLARION_I64)
        return count_into(device, out, first.integer, increment.integer);

    rule r = rule_begin(device);
    clarion_tensor *i = rule_create(&r, CLARION_I64, tensor_shape(out));
    if (is_integer_range(call)) {
        RULE_STEP(&r, count_into(device, i, first.integer, increment.integer));
        RULE_STORE(&r, out, "i", i);
        return rule_end(&r);
    }
    clarion_tensor *start = rule_float(&r, scalar_real(first));
    clarion_tensor *step = rule_float(&r, scalar_real(increment));
    bool has_f64 = dtype_in(CLARION_F64, device->physical->info->dtypes);
    RULE_STEP(&r, count_into(device, i, 0, 1));
    RULE_STORE(&r, out, has_f64 ? "start + cast(i, f64) * step" : "start + i * step", start, i,
               step);
    return rule_end(&r);
}

const op_def full_op =
    MOVEMENT_OP(full, NO_INPUTS,
                ATTRIBUTES(ATTRIBUTE(clarion_full_params, shape, INT_LIST, REQUIRED),
                           ATTRIBUTE(clarion_full_params, value, SCALAR, REQUIRED),
                           ATTRIBUTE(clarion_full_params, dtype, DTYPE, OPTIONAL)),
                plan_full, run_full, "value everywhere; by default its kind decides the dtype");

const op_def full_like_op =
    MOVEMENT_OP(full_like, ONE_INPUT,
                ATTRIBUTES(ATTRIBUTE(clarion_full_params, value, SCALAR, REQUIRED),
                           ATTRIBUTE(clarion_full_params, dtype, DTYPE, OPTIONAL)),
                plan_full_like, run_full, "value in x's shape, and by default in its dtype");

const op_def arange_op = {
    OP_ROW(arange, DTYPES_NUMERIC, 0, "start, start + step, ... up to but without stop"),
    .inputs = NO_INPUTS,
    .attributes = ATTRIBUTES(ATTRIBUTE(arange_params, start, SCALAR, DEFAULT("0")),
                             ATTRIBUTE(arange_params, stop, SCALAR, REQUIRED),
                             ATTRIBUTE(arange_params, step, SCALAR, DEFAULT("1")),
                             ATTRIBUTE(arange_params, dtype, DTYPE, OPTIONAL)),
    .outputs = PARAMETERS(TENSOR("out")),
    .plan = plan_arange,
    .rule = run_arange,
};

clarion_status clarion_full(clarion_device *device, const int64_t *sizes, size_t rank,
                            clarion_scalar value, clarion_dtype dtype, clarion_tensor **out)
{
    clarion_full_params params = {.shape = {sizes, rank}, .dtype = dtype, .value = value};
    return op_run_one(&full_op, device, NULL, 0, &params, out);
}

clarion_status clarion_full_like(clarion_device *device, clarion_tensor *x, clarion_scalar value,
                                 clarion_dtype dtype, clarion_tensor **out)
{
    clarion_full_params params = {.dtype = dtype, .value = value};
    return op_run_one(&full_like_op, device, &x, 1, &params, out);
}

clarion_status clarion_arange(clarion_device *device, clarion_scalar start, clarion_scalar stop,
                              clarion_scalar step, clarion_dtype dtype, clarion_tensor **out)
{
    arange_params params = {start, stop, step, dtype};
    return op_run_one(&arange_op, device, NULL, 0, &params, out);
}
