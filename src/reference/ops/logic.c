/* Comparisons, selection and bit operations. */
#include <math.h>

#include "reference/operators.h"

static bool are_equal(const operands *in)
{
    clarion_scalar a = in->at[0];
    clarion_scalar b = in->at[1];
    return are_integers(in) ? a.integer == b.integer : a.real == b.real && a.imag == b.imag;
}

static uint64_t width_in_bits(const operands *in)
{
    return 8 * (uint64_t)dtype_size(in->dtype);
}

clarion_scalar operator_equal(operands *in)
{
    return clarion_scalar_bool(are_equal(in));
}

clarion_scalar operator_not_equal(operands *in)
{
    return clarion_scalar_bool(!are_equal(in));
}

clarion_scalar operator_less_than(operands *in)
{
    return clarion_scalar_bool(is_less(in->at[0], in->at[1]));
}

clarion_scalar operator_less_equal(operands *in)
{
    return clarion_scalar_bool(is_less(in->at[0], in->at[1]) || are_equal(in));
}

clarion_scalar operator_greater_than(operands *in)
{
    return clarion_scalar_bool(is_less(in->at[1], in->at[0]));
}

clarion_scalar operator_greater_equal(operands *in)
{
    return clarion_scalar_bool(is_less(in->at[1], in->at[0]) || are_equal(in));
}

clarion_scalar operator_isnan(operands *in)
{
    clarion_scalar x = in->at[0];
    return clarion_scalar_bool(isnan(x.real) || isnan(x.imag));
}

clarion_scalar operator_isinf(operands *in)
{
    clarion_scalar x = in->at[0];
    return clarion_scalar_bool(isinf(x.real) || isinf(x.imag));
}

clarion_scalar operator_isfinite(operands *in)
{
    clarion_scalar x = in->at[0];
    return clarion_scalar_bool(isfinite(x.real) && isfinite(x.imag));
}

clarion_scalar operator_where(operands *in)
{
    return in->at[in->at[0].integer ? 1 : 2];
}

clarion_scalar operator_bitwise_and(operands *in)
{
    return bits_result(bits_at(in, 0) & bits_at(in, 1));
}

clarion_scalar operator_bitwise_or(operands *in)
{
    return bits_result(bits_at(in, 0) | bits_at(in, 1));
}

clarion_scalar operator_bitwise_xor(operands *in)
{
    return bits_result(bits_at(in, 0) ^ bits_at(in, 1));
}

clarion_scalar operator_bitwise_not(operands *in)
{
    return bits_result(in->dtype == CLARION_BOOL ? !bits_at(in, 0) : ~bits_at(in, 0));
}

/* Without its sign, a negative count is a very large one. */
clarion_scalar operator_shift_left(operands *in)
{
    uint64_t count = bits_at(in, 1);
    return bits_result(count < width_in_bits(in) ? bits_at(in, 0) << count : 0);
}

clarion_scalar operator_shift_right(operands *in)
{
    uint64_t count = bits_at(in, 1);
    uint64_t width = width_in_bits(in);
    uint64_t fill = in->flag && in->at[0].integer < 0 ? UINT64_MAX : 0;
    uint64_t bits = (bits_at(in, 0) ^ fill) & (UINT64_MAX >> (64 - width));
    return bits_result((count < width ? bits >> count : 0) ^ fill);
}
