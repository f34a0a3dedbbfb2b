#include "core/half.h"

#include <math.h>

enum { SIGN = 0x8000, F16_FRACTION_BITS = 10, BF16_FRACTION_BITS = 7 };

/* Both formats are a sign, an exponent, and `fraction_bits` of fraction in 16 bits. */
static int exponent_bias(int fraction_bits)
{
    return (1 << (14 - fraction_bits)) - 1;
}

static double widen(uint16_t bits, int fraction_bits)
{
    int bias = exponent_bias(fraction_bits);
    int hidden_bit = 1 << fraction_bits;
    int exponent = (bits & ~SIGN) >> fraction_bits;
    int fraction = bits & (hidden_bit - 1);

    double magnitude;
    if (exponent == 2 * bias + 1)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = ldexp(fraction, 1 - bias - fraction_bits);
    else
        magnitude = ldexp(hidden_bit + fraction, exponent - bias - fraction_bits);
    return bits & SIGN ? -magnitude : magnitude;
}

static uint16_t narrow(double value, int fraction_bits)
{
    int bias = exponent_bias(fraction_bits);
    int infinity = (2 * bias + 1) << fraction_bits;
    int sign = signbit(value) ? SIGN : 0;
    double magnitude = fabs(value);
    if (isnan(value))
        return (uint16_t)(sign | infinity | 1 << (fraction_bits - 1));
    if (magnitude >= ldexp(1, bias + 1))
        return (uint16_t)(sign | infinity);

    int exponent = magnitude < ldexp(1, 1 - bias) ? 1 - bias : ilogb(magnitude);
    /* The hidden bit, and any carry from rounding, add themselves to the exponent field. */
    int significand = (int)nearbyint(ldexp(magnitude, fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

double f16_to_double(uint16_t bits)
{
    return widen(bits, F16_FRACTION_BITS);
}

double bf16_to_double(uint16_t bits)
{
    return widen(bits, BF16_FRACTION_BITS);
}

uint16_t f16_from_double(double value)
{
    return narrow(value, F16_FRACTION_BITS);
}

uint16_t bf16_from_double(double value)
{
    return narrow(value, BF16_FRACTION_BITS);
}
