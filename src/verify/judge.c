#include "verify/judge.h"

#include <float.h>
#include <math.h>

typedef struct float_format {
    int fraction_bits;
    int max_exponent;
} float_format;

static float_format format_of(clarion_dtype dtype)
{
    switch (dtype_part(dtype)) {
    case CLARION_F16:
        return (float_format){10, 15};
    case CLARION_BF16:
        return (float_format){7, 127};
    case CLARION_F32:
        return (float_format){23, 127};
    default:
        return (float_format){52, 1023};
    }
}

double epsilon_of(clarion_dtype dtype)
{
    return spacing_at(dtype_compute(dtype), 1);
}

double least_normal(clarion_dtype dtype)
{
    return ldexp(1, 1 - format_of(dtype).max_exponent);
}

double greatest_finite(clarion_dtype dtype)
{
    return ldexp(2 - spacing_at(dtype, 1), format_of(dtype).max_exponent);
}

double spacing_at(clarion_dtype dtype, double value)
{
    float_format format = format_of(dtype);
    int64_t exponent = isfinite(value) && value != 0 ? ilogb(value) : INT32_MIN;
    exponent = max_i64(1 - format.max_exponent, min_i64(exponent, format.max_exponent));
    return ldexp(1, (int)exponent - format.fraction_bits);
}

verify_bound bound_of_sum(clarion_dtype dtype, int64_t count, double magnitude)
{
    double growth = log2((double)max_i64(count, 1)) + 16;
    return (verify_bound){.absolute = growth * epsilon_of(dtype) * magnitude, .any_zero = true};
}

/* Overflow is rounding to the power of two that follows the greatest finite number. */
static long double on_number_line(double value, clarion_dtype dtype)
{
    long double overflow = ldexpl(1, format_of(dtype).max_exponent + 1);
    return fabs(value) > overflow ? copysignl(overflow, value) : value;
}

static double allowed_error(double exact, clarion_dtype dtype, const verify_bound *bound,
                            bool denormals)
{
    double allowed = fmax(bound->ulps * spacing_at(dtype_compute(dtype), exact), bound->absolute);
    if (allowed > 0 && dtype_in(dtype, DTYPES_HALF))
        allowed += spacing_at(dtype, fabs(exact) + allowed) / 2;
    /* A bound relative to a tiny term is lost where that term is flushed. */
    return denormals || bound->absolute == 0 ? allowed : fmax(allowed, FLT_MIN);
}

static double judge_part(double got, double exact, clarion_dtype dtype, const verify_bound *bound,
                         bool denormals)
{
    if (isnan(exact) || isnan(got))
        return isnan(exact) && isnan(got) ? 0 : INFINITY;
    if (isinf(exact))
        return got == exact ? 0 : INFINITY;

    double allowed = allowed_error(exact, dtype, bound, denormals);
    double rounded = scalar_cast(clarion_scalar_float(exact), dtype).real;
    if (got == 0 && !denormals && exact != 0 && fabs(exact) - allowed < FLT_MIN)
        return 0;
    if (got == 0 && rounded == 0)
        return bound->any_zero || !signbit(got) == !signbit(rounded) ? 0 : INFINITY;

    double error = (double)fabsl(on_number_line(got, dtype) - on_number_line(exact, dtype));
    double share = allowed > 0 ? error / allowed : INFINITY;
    return got == rounded && !(share <= 1) ? 0 : share;
}

double judge_element(clarion_scalar got, clarion_scalar exact, clarion_dtype dtype,
                     const verify_bound *bound, bool denormals)
{
    if (bound->unspecified)
        return 0;
    if (dtype_in(dtype, DTYPES_BITS))
        return got.integer == scalar_cast(exact, dtype).integer ? 0 : INFINITY;

    clarion_dtype part = dtype_part(dtype);
    double real = judge_part(got.real, scalar_real(exact), part, bound, denormals);
    if (part == dtype)
        return real;
    double imag = judge_part(got.imag, exact.imag, part, bound, denormals);
    return bound->absolute > 0 ? hypot(real, imag) : fmax(real, imag);
}
