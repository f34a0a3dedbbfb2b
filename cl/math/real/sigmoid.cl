/* The logistic function and the activations made from it. All start from e^-|x|, which is finite.
 */
#include "math/real/exp.cl"
#include "math/real/residual.cl"

#ifndef SATURATED
/* Beyond this e^-|x| is 0. Clamping x to it gives an infinity its limit, not inf times 0. */
#define SATURATED REAL(1000.0)
#endif

INLINE real_t FN(decay)(real_t x)
{
    return FN(exp_bounded)(AS_REAL(AS_BITS(x) | SIGN_BIT));
}

INLINE real_t FN(op_sigmoid)(real_t x)
{
    real_t e = FN(decay)(x);
    return FN(quotient)(x < 0 ? e : REAL(1.0), 1 + e);
}

INLINE real_t FN(op_silu)(real_t x)
{
    return FN(at_least)(x, -SATURATED) * FN(op_sigmoid)(x);
}

/* The slope of x sigmoid(v(x)), for an odd v, where w = x v'(x). It is 1 less the slope at -x. */
INLINE real_t FN(gated_slope)(real_t v, real_t w)
{
    real_t e = FN(decay)(v);
    real_t gate = FN(quotient)(e, 1 + e);
    real_t left = FN(mul_add)(FN(magnitude)(w), FN(mul_add)(gate, gate, -gate), gate);
    return v < 0 ? left : 1 - left;
}

INLINE real_t FN(op_silu_backward)(real_t x, real_t dy)
{
    return dy * FN(gated_slope)(x, FN(at_most)(FN(magnitude)(x), SATURATED));
}

INLINE real_t FN(op_log_sigmoid_backward)(real_t x, real_t dy)
{
    return dy * FN(op_sigmoid)(-x);
}

INLINE real_t FN(op_sigmoid_cross_entropy_backward)(real_t logits, real_t target, real_t dy)
{
    return dy * (FN(op_sigmoid)(logits) - target);
}
