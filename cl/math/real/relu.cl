/* The activations that need only arithmetic, and their gradients. */
#include "math/real/base.cl"

/* A mask clears the lanes: a compiler may turn a select into a maximum, which can keep -0. */
INLINE real_t FN(op_relu_backward)(real_t y, real_t dy)
{
    return AS_REAL(AS_SIGNED(dy) & ~(y <= 0));
}

INLINE real_t FN(op_relu)(real_t x)
{
    return FN(op_relu_backward)(x, x);
}

/* slope x, but with the limit, a zero, where the slope is 0 and x infinite. */
INLINE real_t FN(sloped)(real_t x, real_t slope)
{
    return slope * (slope == 0 ? FN(between)(x, REAL(-1.0), REAL(1.0)) : x);
}

INLINE real_t FN(op_prelu)(real_t x, real_t alpha)
{
    return x < 0 ? FN(sloped)(x, alpha) : x;
}

INLINE real_t FN(op_leaky_relu)(real_t x, real_t slope)
{
    return FN(op_prelu)(x, slope);
}

INLINE real_t FN(op_leaky_relu_backward)(real_t x, real_t dy, real_t slope)
{
    return x > 0 ? dy : slope * dy;
}

/* Worst in f32: 0.20 of the bound at 0x1.400006p+0. */
INLINE real_t FN(op_hard_sigmoid)(real_t x, real_t alpha, real_t beta)
{
    return FN(between)(FN(sloped)(x, alpha) + beta, REAL(0.0), REAL(1.0));
}

/*
 * 6 times the rounded sixth rounds to 1, so large values pass through unchanged.
 * Worst in f32: 0.58 of the bound at 0x1.5f007cp+0.
 */
INLINE real_t FN(op_hard_swish)(real_t x)
{
    real_t t = FN(at_least)(x, REAL(-3.0));
    return t * (FN(at_most)(t + 3, REAL(6.0)) * REAL(0.16666666666666666));
}

INLINE real_t FN(op_hard_swish_backward)(real_t x, real_t dy)
{
    real_t sloping = dy * FN(mul_add)(x, REAL(0.3333333333333333), REAL(0.5));
    return x <= -3 ? REAL(0.0) : x >= 3 ? dy : sloping;
}

INLINE real_t FN(op_sigmoid_backward)(real_t y, real_t dy)
{
    return dy * (y * (1 - y));
}

INLINE real_t FN(op_tanh_backward)(real_t y, real_t dy)
{
    return dy * ((1 - y) * (1 + y));
}
