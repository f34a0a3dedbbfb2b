/* Tensors of random numbers. */
#include <math.h>

#include "core/scalar.h"
#include "ops/common/movement.h"
#include "ops/random/stream.h"

typedef struct random_params {
    clarion_int_list shape;
    clarion_dtype dtype;
    double p;         /* Of bernoulli_mask. */
    double low, high; /* Of uniform. */
    double mean, std; /* Of normal. */
    uint64_t seed, offset;
} random_params;

static clarion_dtype result_dtype(const op_call *call)
{
    const random_params *params = call->params;
    return dtype_or(params->dtype, CLARION_F32);
}

/* The greatest number of a float dtype that is below `value`, which is one too. */
static double number_below(clarion_dtype dtype, double value)
{
    if (!dtype_in(dtype, DTYPES_HALF))
        return dtype == CLARION_F64 ? nextafter(value, -INFINITY)
                                    : nextafterf((float)value, -INFINITY);
    uint16_t bits;
    scalar_store(clarion_scalar_float(value == 0 ? -0.0 : value), dtype, &bits);
    bits = (uint16_t)(value > 0 ? bits - 1 : bits + 1);
    return scalar_load(dtype, &bits).real;
}

static clarion_status describe_uniform(clarion_dtype dtype, double low, double high,
                                       clarion_random_args *args)
{
    double least = rounded_to(dtype, low);
    double beyond = rounded_to(dtype, high);
    args->shift = rounded_to(dtype_compute(dtype), low);
    args->scale = rounded_to(dtype_compute(dtype), high - low);
    if (!(low <= high) || !isfinite(least) || !isfinite(beyond) || !isfinite(args->scale))
        return REFUSE(CLARION_ERR_VALUE,
                      "low is %s and high is %s, but they must be in order, and they and their "
                      "distance finite in %s",
                      format_scalar(clarion_scalar_float(low)).text,
                      format_scalar(clarion_scalar_float(high)).text, dtype_name(dtype));
    /* Adding zero keeps the limit from being -0, which devices order differently against +0. */
    args->limit = fmax(number_below(dtype, beyond), least) + 0.0;
    return CLARION_OK;
}

static clarion_status describe_normal(clarion_dtype dtype, double mean, double std,
                                      clarion_random_args *args)
{
    args->shift = rounded_to(dtype_compute(dtype), mean);
    args->scale = rounded_to(dtype_compute(dtype), std);
    if (!(std >= 0) || !isfinite(args->shift) || !isfinite(args->scale))
        return REFUSE(CLARION_ERR_VALUE,
                      "mean is %s and std is %s, but they must be finite, and std not negative",
                      format_scalar(clarion_scalar_float(mean)).text,
                      format_scalar(clarion_scalar_float(std)).text);
    return CLARION_OK;
}

/* Check the attributes, and fill in all but the output. */
static clarion_status describe(const op_call *call, clarion_random_args *args)
{
    const random_params *params = call->params;
    *args = (clarion_random_args){
        .size = sizeof *args,
        .op = call->op->info.id,
        .seed = params->seed,
        .offset = params->offset,
    };
    if (args->op == CLARION_OP_UNIFORM)
        return describe_uniform(result_dtype(call), params->low, params->high, args);
    if (args->op == CLARION_OP_NORMAL)
        return describe_normal(result_dtype(call), params->mean, params->std, args);
    TRY(check_probability(params->p));
    args->threshold = threshold_of(params->p);
    return CLARION_OK;
}

static clarion_status plan_random(const op_call *call, op_result *results)
{
    const random_params *params = call->params;
    clarion_dtype dtype = result_dtype(call);
    clarion_random_args args;
    shape s;
    if (!dtype_in(dtype, DTYPES_FLOAT))
        return REFUSE(CLARION_ERR_DTYPE, "dtype is %s, but must be %s", dtype_name(dtype),
                      format_dtypes(DTYPES_FLOAT).text);
    TRY(shape_make(params->shape.values, params->shape.count, &s, last_error()));
    TRY(describe(call, &args));
    results[0] = result_computed(dtype, &s);
    return CLARION_OK;
}

static clarion_status offer_random(const op_call *call)
{
    clarion_view output = tensor_as_view(call->outputs[0]);
    clarion_random_args args;
    TRY(describe(call, &args));
    args.output = &output;
    return CALL_SLOT(call->device, math.random, &args);
}

/* Standard normal numbers for `count` draws, an even number, in pairs. */
static clarion_tensor *compose_standard_normal(rule *r, clarion_tensor *draws, int64_t count)
{
    shape pairs = {2, {count / 2, 1}};
    clarion_tensor *u = rule_view(r, draws, &(layout){pairs, {2, 0}, 0});
    clarion_tensor *v = rule_view(r, draws, &(layout){pairs, {2, 0}, 1});
    clarion_tensor *is_sine = rule_iota(r, &(shape){1, {2}});
    return RULE_EVAL(r,
                     "angle = 6.283185307179586 * v;"
                     "sqrt(-2 * log(1 - u)) * where(is_sine == 1, sin(angle), cos(angle))",
                     u, v, is_sine);
}

static clarion_status compose_random(const op_call *call)
{
    clarion_tensor *out = call->outputs[0];
    const shape *s = tensor_shape(out);
    clarion_random_args args;
    TRY(describe(call, &args));

    rule r = rule_begin(call->device);
    clarion_tensor *draws = rule_draws(&r, args.seed, args.offset, shape_count(s));
    draws = rule_cast(&r, draws, dtype_compute(out->dtype));
    clarion_tensor *u = RULE_EVAL(&r, "draws * 5.9604644775390625e-8", draws);
    clarion_tensor *shift = rule_float(&r, args.shift);
    clarion_tensor *scale = rule_float(&r, args.scale);
    if (args.op == CLARION_OP_NORMAL) {
        clarion_tensor *z = compose_standard_normal(&r, u, round_up(shape_count(s), 2));
        z = rule_leading(&r, z, s);
        RULE_STORE(&r, out, "shift + scale * z", shift, scale, z);
    } else if (args.op == CLARION_OP_UNIFORM) {
        /* The product is stored, so that it cannot fuse with the sum. */
        clarion_tensor *step = rule_leading(&r, RULE_EVAL(&r, "scale * u", scale, u), s);
        clarion_tensor *limit = rule_float(&r, args.limit);
        RULE_STORE(&r, out, "minimum(shift + step, limit)", shift, step, limit);
    } else {
        clarion_tensor *p = rule_float(&r, args.threshold * 0x1p-24);
        u = rule_leading(&r, u, s);
        RULE_STORE(&r, out, "u >= p", u, p);
    }
    return rule_end(&r);
}

#define RANDOM_OP(name, formula, ...)                                                              \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula),                                                    \
            .inputs = NO_INPUTS,                                                                   \
            .attributes = ATTRIBUTES(ATTRIBUTE(random_params, shape, INT_LIST, REQUIRED),          \
                                     ATTRIBUTE(random_params, dtype, DTYPE, DEFAULT("f32")),       \
                                     __VA_ARGS__, ATTRIBUTE(random_params, seed, INT, REQUIRED),   \
                                     ATTRIBUTE(random_params, offset, INT, DEFAULT("0"))),         \
            .outputs = PARAMETERS(TENSOR("out")), .plan = plan_random, .native = offer_random,     \
            .rule = compose_random,                                                                \
    }

const op_def bernoulli_mask_op =
    RANDOM_OP(bernoulli_mask, "1 where U >= p, so p is the chance of 0",
              ATTRIBUTE(random_params, p, FLOAT, REQUIRED));

const op_def uniform_op = RANDOM_OP(uniform, "low + (high - low) U, kept below high",
                                    ATTRIBUTE(random_params, low, FLOAT, DEFAULT("0")),
                                    ATTRIBUTE(random_params, high, FLOAT, DEFAULT("1")));

const op_def normal_op = RANDOM_OP(normal, "mean + std z, with z from the Box-Muller transform",
                                   ATTRIBUTE(random_params, mean, FLOAT, DEFAULT("0")),
                                   ATTRIBUTE(random_params, std, FLOAT, DEFAULT("1")));

clarion_status clarion_bernoulli_mask(clarion_device *device, const int64_t *sizes, size_t rank,
                                      clarion_dtype dtype, double p, uint64_t seed, uint64_t offset,
                                      clarion_tensor **out)
{
    random_params params = {{sizes, rank}, dtype, .p = p, .seed = seed, .offset = offset};
    return op_run_one(&bernoulli_mask_op, device, NULL, 0, &params, out);
}

clarion_status clarion_uniform(clarion_device *device, const int64_t *sizes, size_t rank,
                               clarion_dtype dtype, double low, double high, uint64_t seed,
                               uint64_t offset, clarion_tensor **out)
{
    random_params params = {{sizes, rank}, dtype,        .low = low,
                            .high = high,  .seed = seed, .offset = offset};
    return op_run_one(&uniform_op, device, NULL, 0, &params, out);
}

clarion_status clarion_normal(clarion_device *device, const int64_t *sizes, size_t rank,
                              clarion_dtype dtype, double mean, double std, uint64_t seed,
                              uint64_t offset, clarion_tensor **out)
{
    random_params params = {{sizes, rank}, dtype,        .mean = mean,
                            .std = std,    .seed = seed, .offset = offset};
    return op_run_one(&normal_op, device, NULL, 0, &params, out);
}
