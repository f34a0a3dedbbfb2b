/*
 * Arithmetic on integers, floats and complex numbers. What must be correctly rounded is done in
 * double: that is exact enough to round again to f32, while a wider type would round f64 twice.
 */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "reference/operators.h"

typedef long double complex wide_complex;

/* Not real + imag * I, which spoils infinities and signed zeros. */
static wide_complex complex_at(const operands *in, size_t position)
{
    const wide parts[] = {in->at[position].real, in->at[position].imag};
    wide_complex value;
    memcpy(&value, parts, sizeof value);
    return value;
}

static clarion_scalar complex_result(wide_complex value)
{
    return clarion_scalar_complex((double)creall(value), (double)cimagl(value));
}

static clarion_scalar division_by_zero(operands *in)
{
    in->divided_by_zero = true;
    return clarion_scalar_int(0);
}

/* A float is a complex number whose imaginary part the caller drops. */
clarion_scalar operator_add(operands *in)
{
    if (are_integers(in))
        return bits_result(bits_at(in, 0) + bits_at(in, 1));
    return clarion_scalar_complex(in->at[0].real + in->at[1].real, in->at[0].imag + in->at[1].imag);
}

clarion_scalar operator_subtract(operands *in)
{
    if (are_integers(in))
        return bits_result(bits_at(in, 0) - bits_at(in, 1));
    return clarion_scalar_complex(in->at[0].real - in->at[1].real, in->at[0].imag - in->at[1].imag);
}

clarion_scalar operator_neg(operands *in)
{
    if (are_integers(in))
        return bits_result(-bits_at(in, 0));
    return clarion_scalar_complex(-in->at[0].real, -in->at[0].imag);
}

clarion_scalar operator_multiply(operands *in)
{
    if (are_integers(in))
        return bits_result(bits_at(in, 0) * bits_at(in, 1));
    if (are_complex(in))
        return complex_result(complex_at(in, 0) * complex_at(in, 1));
    return clarion_scalar_float(in->at[0].real * in->at[1].real);
}

clarion_scalar operator_divide(operands *in)
{
    if (are_complex(in))
        return complex_result(complex_at(in, 0) / complex_at(in, 1));
    return clarion_scalar_float(scalar_real(in->at[0]) / scalar_real(in->at[1]));
}

clarion_scalar operator_scale(operands *in)
{
    if (are_integers(in))
        return bits_result(bits_at(in, 1) * bits_at(in, 0) + bits_at(in, 2));
    if (are_complex(in))
        return complex_result(complex_at(in, 1) * complex_at(in, 0) + complex_at(in, 2));
    return clarion_scalar_float(fma(in->at[1].real, in->at[0].real, in->at[2].real));
}

typedef struct division {
    clarion_scalar quotient;
    clarion_scalar rest;
} division;

static division divide_integers(operands *in, bool toward_minus_infinity)
{
    int64_t a = in->at[0].integer;
    int64_t b = in->at[1].integer;
    if (b == 0)
        return (division){division_by_zero(in), clarion_scalar_int(0)};
    if (b == -1) /* The least integer over -1 would trap. */
        return (division){operator_neg(in), clarion_scalar_int(0)};
    bool steps_down = toward_minus_infinity && a % b != 0 && (a < 0) != (b < 0);
    return (division){clarion_scalar_int(a / b - steps_down),
                      clarion_scalar_int(a % b + (steps_down ? b : 0))};
}

static division floor_divide_floats(double a, double b)
{
    double rest = fmod(a, b);
    bool steps_down = rest != 0 && !signbit(rest) != !signbit(b);
    wide quotient = b == 0 ? a / b : nearbyintl(((wide)a - rest) / b - steps_down);
    return (division){real_result(quotient == 0 ? copysign(0, a / b) : quotient),
                      clarion_scalar_float(steps_down ? rest + b : rest)};
}

static division floor_division(operands *in)
{
    return are_integers(in) ? divide_integers(in, true)
                            : floor_divide_floats(in->at[0].real, in->at[1].real);
}

clarion_scalar operator_floor_divide(operands *in)
{
    return floor_division(in).quotient;
}

clarion_scalar operator_remainder(operands *in)
{
    return floor_division(in).rest;
}

/* For floats it is the quotient that `divide` gives which is truncated. */
clarion_scalar operator_truncate_div(operands *in)
{
    if (are_integers(in))
        return divide_integers(in, false).quotient;
    return clarion_scalar_float(trunc(scalar_cast(operator_divide(in), in->dtype).real));
}

clarion_scalar operator_round_divide(operands *in)
{
    return clarion_scalar_float(nearbyint(scalar_cast(operator_divide(in), in->dtype).real));
}

clarion_scalar operator_fmod(operands *in)
{
    if (are_integers(in))
        return divide_integers(in, false).rest;
    return clarion_scalar_float(fmod(in->at[0].real, in->at[1].real));
}

static clarion_scalar integer_power(operands *in)
{
    int64_t base = in->at[0].integer;
    if (in->at[1].integer < 0 && base != 1 && base != -1)
        return base == 0 ? division_by_zero(in) : clarion_scalar_int(0);
    /* A negative exponent keeps its parity without its sign, which is all that 1 and -1 need. */
    uint64_t power = 1;
    for (int bit = 63; bit >= 0; bit--)
        power *= power * (bits_at(in, 1) >> bit & 1 ? (uint64_t)base : 1);
    return bits_result(power);
}

clarion_scalar operator_pow(operands *in)
{
    if (are_integers(in))
        return integer_power(in);
    /* Not powl(): on x86, glibc's makes (-inf)^(-2^63) infinite. */
    if (!are_complex(in))
        return clarion_scalar_float(pow(in->at[0].real, in->at[1].real));
    wide_complex a = complex_at(in, 0);
    wide_complex b = complex_at(in, 1);
    if (b == 0)
        return complex_result(1);
    return complex_result(a == 0 && creall(b) > 0 ? 0 : cexpl(b * clogl(a)));
}

static bool is_below(clarion_scalar a, clarion_scalar b)
{
    return is_less(a, b) || (a.real == b.real && signbit(a.real) && !signbit(b.real));
}

clarion_scalar greater_of(clarion_scalar a, clarion_scalar b)
{
    return isnan(b.real) || is_below(a, b) ? b : a;
}

clarion_scalar lesser_of(clarion_scalar a, clarion_scalar b)
{
    return isnan(b.real) || is_below(b, a) ? b : a;
}

clarion_scalar operator_maximum(operands *in)
{
    return greater_of(in->at[0], in->at[1]);
}

clarion_scalar operator_minimum(operands *in)
{
    return lesser_of(in->at[0], in->at[1]);
}

clarion_scalar operator_clamp(operands *in)
{
    return lesser_of(greater_of(in->at[0], in->at[1]), in->at[2]);
}

clarion_scalar operator_abs(operands *in)
{
    if (are_integers(in))
        return in->at[0].integer < 0 ? operator_neg(in) : in->at[0];
    return real_result(are_complex(in) ? cabsl(complex_at(in, 0)) : fabsl(real_at(in, 0)));
}

static clarion_scalar to_whole(const operands *in, double (*rounding)(double))
{
    return are_integers(in) ? in->at[0] : clarion_scalar_float(rounding(in->at[0].real));
}

clarion_scalar operator_floor(operands *in)
{
    return to_whole(in, floor);
}

clarion_scalar operator_ceil(operands *in)
{
    return to_whole(in, ceil);
}

clarion_scalar operator_trunc(operands *in)
{
    return to_whole(in, trunc);
}

clarion_scalar operator_round(operands *in)
{
    return to_whole(in, nearbyint);
}

clarion_scalar operator_sign(operands *in)
{
    double x = scalar_real(in->at[0]);
    return isnan(x) ? in->at[0] : clarion_scalar_int((x > 0) - (x < 0));
}

clarion_scalar operator_real(operands *in)
{
    return are_complex(in) ? clarion_scalar_float(in->at[0].real) : in->at[0];
}

clarion_scalar operator_imag(operands *in)
{
    return clarion_scalar_float(are_complex(in) ? in->at[0].imag : 0);
}

clarion_scalar operator_conj(operands *in)
{
    return are_complex(in) ? clarion_scalar_complex(in->at[0].real, -in->at[0].imag) : in->at[0];
}

clarion_scalar operator_to_byte(operands *in)
{
    if (are_integers(in))
        return in->at[0];
    double x = in->at[0].real;
    return clarion_scalar_int(isfinite(x) ? (int64_t)fmod(x, 256) : 0);
}
