/* Constant tensors and ranges. */
#include <math.h>

#include "core/scalar.h"
#include "expression/rule.h"
#include "ops/common/movement.h"
#include "ops/families.h"

static clarion_status plan_full(const op_call *call, op_result *results)
{
    const op_value *a = call->attributes;
    shape s;
    TRY(shape_make(a[0].list, a[0].count, &s, last_error()));
    results[0] = result_computed(dtype_or(&a[2], dtype_of_kind(a[1].scalar.kind)), &s);
    return CLARION_OK;
}

static clarion_status run_full(const op_call *call)
{
    return tensor_fill(call->device, call->outputs[0], call->attributes[1].scalar);
}

static clarion_status plan_full_like(const op_call *call, op_result *results)
{
    const clarion_tensor *x = call->inputs[0];
    results[0] = result_computed(dtype_or(&call->attributes[1], x->dtype), tensor_shape(x));
    return CLARION_OK;
}

static clarion_status run_full_like(const op_call *call)
{
    return tensor_fill(call->device, call->outputs[0], call->attributes[0].scalar);
}

enum { START, STOP, STEP, DTYPE };

static bool is_integer_range(const op_call *call)
{
    for (size_t i = START; i <= STEP; i++)
        if (call->attributes[i].scalar.kind > CLARION_SCALAR_INT)
            return false;
    return true;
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

static clarion_status count_range(const op_call *call, int64_t *count)
{
    for (size_t i = START; i <= STEP; i++) {
        clarion_scalar value = call->attributes[i].scalar;
        if (value.kind == CLARION_SCALAR_COMPLEX || !isfinite(scalar_real(value)))
            return REFUSE(CLARION_ERR_VALUE, "%s is %s, but must be real and finite",
                          call->op->attributes[i].name, format_scalar(value).text);
    }
    clarion_scalar start = call->attributes[START].scalar;
    clarion_scalar stop = call->attributes[STOP].scalar;
    clarion_scalar step = call->attributes[STEP].scalar;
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
    clarion_dtype dtype =
        dtype_or(&call->attributes[DTYPE], is_integer_range(call) ? CLARION_I64 : CLARION_F32);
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
    clarion_device *device = call->device;
    clarion_tensor *out = call->outputs[0];
    clarion_scalar first = call->attributes[START].scalar;
    clarion_scalar increment = call->attributes[STEP].scalar;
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

enum { FULL, FULL_LIKE, ARANGE };

static const clarion_parameter_info no_inputs[] = {{0}};

static const op_def ops[] = {
    MOVEMENT_OP(FULL, "full", "creation", no_inputs,
                PARAMETERS(ATTRIBUTE("shape", INT_LIST, NULL), ATTRIBUTE("value", SCALAR, NULL),
                           OPTIONAL_ATTRIBUTE("dtype", DTYPE)),
                plan_full, run_full, "value everywhere; by default its kind decides the dtype"),
    MOVEMENT_OP(FULL_LIKE, "full_like", "creation", ONE_INPUT,
                PARAMETERS(ATTRIBUTE("value", SCALAR, NULL), OPTIONAL_ATTRIBUTE("dtype", DTYPE)),
                plan_full_like, run_full_like, "value in x's shape, and by default in its dtype"),
    {
        .info = OP_INFO(CLARION_OP_ARANGE, "arange", "creation", DTYPES_NUMERIC, 0,
                        "start, start + step, ... up to but without stop"),
        .inputs = no_inputs,
        .attributes =
            PARAMETERS(ATTRIBUTE("start", SCALAR, "0"), ATTRIBUTE("stop", SCALAR, NULL),
                       ATTRIBUTE("step", SCALAR, "1"), OPTIONAL_ATTRIBUTE("dtype", DTYPE)),
        .outputs = PARAMETERS(TENSOR("out")),
        .plan = plan_arange,
        .rule = run_arange,
    },
};

const op_family creation_family = {ops, COUNT_OF(ops)};

clarion_status clarion_full(clarion_device *device, const int64_t *sizes, size_t rank,
                            clarion_scalar value, clarion_dtype dtype, clarion_tensor **out)
{
    op_value attributes[] = {value_of_list(sizes, rank), value_of_scalar(value),
                             value_of_int(dtype)};
    return op_run_one(&ops[FULL], device, NULL, 0, attributes, out);
}

clarion_status clarion_full_like(clarion_device *device, clarion_tensor *x, clarion_scalar value,
                                 clarion_dtype dtype, clarion_tensor **out)
{
    op_value attributes[] = {value_of_scalar(value), value_of_int(dtype)};
    return op_run_one(&ops[FULL_LIKE], device, &x, 1, attributes, out);
}

clarion_status clarion_arange(clarion_device *device, clarion_scalar start, clarion_scalar stop,
                              clarion_scalar step, clarion_dtype dtype, clarion_tensor **out)
{
    op_value attributes[] = {value_of_scalar(start), value_of_scalar(stop), value_of_scalar(step),
                             value_of_int(dtype)};
    return op_run_one(&ops[ARANGE], device, NULL, 0, attributes, out);
}
