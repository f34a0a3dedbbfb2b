/* The logistic function, and the activations made from it. */
#include "math/real/exp.cl"
#include "math/real/residual.cl"

#ifndef SATURATED
/* Beyond this e^-|x| is 0. Clamping x to it gives an infinity its limit, not inf times 0. */
#define SATURATED REAL(1000.0)

/* At this v, gated() has just reached 0: in f32, its exponential is infinite. */
#define GATE_CLOSED BY_PRECISION(REAL(-89.0), -SATURATED)
#endif

/* e^-|x| */
INLINE real_t FN(decay)(real_t x)
{
    return FN(exp_bounded)(AS_REAL(AS_BITS(x) | SIGN_BIT));
}

#if LANE_BITS == 32

/* 1 / (1 + e^-x), which far below 0 is e^x. Worst in f32: 2.48 ULP at -0x1.0a2bd8p+4. */
INLINE real_t FN(op_sigmoid)(real_t x)
{
    mask_t extreme = FN(magnitude)(x) > 87;
    real_t result = FN(quotient)(REAL(1.0), FN(exp_plus)(-x, REAL(1.0)));
    if (ANY_LANE(extreme))
        result = extreme ? (x < 0 ? FN(decay)(x) : REAL(1.0)) : result;
    return result;
}

/* x sigmoid(v), for v >= GATE_CLOSED, within the absolute bound of silu. */
INLINE real_t FN(gated)(real_t x, real_t v)
{
    real_t power, series = FN(exp2_split)(FN(at_most)(v, REAL(20.0)), -LOG2_E, 1, 127, &power);
    return FN(quotient)(x, FN(mul_add)(series, power, REAL(1.0)));
}

#else

INLINE real_t FN(op_sigmoid)(real_t x)
{
    real_t e = FN(decay)(x);
    return (x < 0 ? e : REAL(1.0)) / (1 + e);
}

INLINE real_t FN(gated)(real_t x, real_t v)
{
    return x * FN(op_sigmoid)(v);
}

#endif

/* Worst in f32: 0.43 of the bound at 0x1.428026p+0. */
INLINE real_t FN(op_silu)(real_t x)
{
    real_t t = FN(at_least)(x, GATE_CLOSED);
    return FN(gated)(t, t);
}

/*
 * The derivative of x sigmoid(v(x)), for an odd v, where w = x v'(x). Those at x and -x sum to 1.
 */
INLINE real_t FN(gated_slope)(real_t v, real_t w)
{
    real_t e = FN(decay)(v);
    real_t gate = FN(quotient)(e, 1 + e);
    real_t left = FN(mul_add)(FN(magnitude)(w), FN(mul_add)(gate, gate, -gate), gate);
    return v < 0 ? left : 1 - left;
}

/* Worst in f32: 0.45 of the bound at 0x1.80c252p-2. */
INLINE real_t FN(op_silu_backward)(real_t x, real_t dy)
{
    return dy * FN(gated_slope)(x, FN(at_most)(FN(magnitude)(x), SATURATED));
}

/* Worst in f32: 0.47 of the bound at -0x1.d86d02p+2. */
INLINE real_t FN(op_log_sigmoid_backward)(real_t x, real_t dy)
{
    return dy * FN(op_sigmoid)(-x);
}

INLINE real_t FN(op_sigmoid_cross_entropy_backward)(real_t logits, real_t target, real_t dy)
{
    return dy * (FN(op_sigmoid)(logits) - target);
}
