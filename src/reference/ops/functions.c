/* Mathematical functions, from the C library's long double ones. */
#include <math.h>

#include "reference/operators.h"

clarion_scalar operator_exp(operands *in)
{
    return real_result(expl(real_at(in, 0)));
}

clarion_scalar operator_expm1(operands *in)
{
    return real_result(expm1l(real_at(in, 0)));
}

clarion_scalar operator_log(operands *in)
{
    return real_result(logl(real_at(in, 0)));
}

clarion_scalar operator_log1p(operands *in)
{
    return real_result(log1pl(real_at(in, 0)));
}

clarion_scalar operator_sin(operands *in)
{
    return real_result(sinl(real_at(in, 0)));
}

clarion_scalar operator_cos(operands *in)
{
    return real_result(cosl(real_at(in, 0)));
}

clarion_scalar operator_asin(operands *in)
{
    return real_result(asinl(real_at(in, 0)));
}

clarion_scalar operator_acos(operands *in)
{
    return real_result(acosl(real_at(in, 0)));
}

clarion_scalar operator_atan(operands *in)
{
    return real_result(atanl(real_at(in, 0)));
}

clarion_scalar operator_sinh(operands *in)
{
    return real_result(sinhl(real_at(in, 0)));
}

clarion_scalar operator_cosh(operands *in)
{
    return real_result(coshl(real_at(in, 0)));
}

clarion_scalar operator_tanh(operands *in)
{
    return real_result(tanhl(real_at(in, 0)));
}

clarion_scalar operator_asinh(operands *in)
{
    return real_result(asinhl(real_at(in, 0)));
}

clarion_scalar operator_acosh(operands *in)
{
    return real_result(acoshl(real_at(in, 0)));
}

clarion_scalar operator_atanh(operands *in)
{
    return real_result(atanhl(real_at(in, 0)));
}

clarion_scalar operator_erf(operands *in)
{
    return real_result(erfl(real_at(in, 0)));
}

clarion_scalar operator_erfc(operands *in)
{
    return real_result(erfcl(real_at(in, 0)));
}

clarion_scalar operator_atan2(operands *in)
{
    return real_result(atan2l(real_at(in, 0), real_at(in, 1)));
}

/* In double, this and the next are correctly rounded; a wider type would round them twice. */
clarion_scalar operator_sqrt(operands *in)
{
    return clarion_scalar_float(sqrt(in->at[0].real));
}

clarion_scalar operator_reciprocal(operands *in)
{
    return clarion_scalar_float(1 / in->at[0].real);
}

clarion_scalar operator_rsqrt(operands *in)
{
    return real_result(1 / sqrtl(real_at(in, 0)));
}

clarion_scalar operator_asin_backward(operands *in)
{
    wide x = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy / sqrtl(fmal(-x, x, 1)));
}

clarion_scalar operator_asinh_backward(operands *in)
{
    wide y = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy / coshl(y));
}

clarion_scalar operator_acosh_backward(operands *in)
{
    wide y = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy / sinhl(y));
}
