/* Each function in double precision, which is exact enough to judge f32. */
#include <math.h>

#include "math/functions.h"
#include "math/oracles.h"

#define CUBIC 0.044715

static double rsqrt_of(double x)
{
    return 1 / sqrt(x);
}

static double reciprocal(double x)
{
    return 1 / x;
}

/* factor x, with the limit where the factor vanishes as x grows. */
static double damped(double factor, double x)
{
    return factor * (factor == 0 ? copysign(1, x) : x);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return x > 50 ? x : log1p(exp(x));
}

static double log_sigmoid(double x)
{
    return -softplus(-x);
}

static double silu(double x)
{
    return damped(sigmoid(x), x);
}

static double mish(double x)
{
    return damped(tanh(softplus(x)), x);
}

static double hard_sigmoid(double x)
{
    return isnan(x) ? x : fmin(fmax(0.2 * x + 0.5, 0), 1);
}

static double hard_swish(double x)
{
    return x <= -3 ? -0.0 : x * fmin(x + 3, 6) / 6;
}

static double elu(double x)
{
    return x > 0 ? x : OPERAND * expm1(x);
}

static double normal_distribution(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

static double gelu(double x)
{
    return damped(normal_distribution(x), x);
}

static double gelu_backward(double x)
{
    return OPERAND * (normal_distribution(x) + damped(exp(-x * x / 2) / sqrt(2 * M_PI), x));
}

/* Twice the argument of tanh. With a weight of 3, x times the slope of that. */
static double cubic(double x, double weight)
{
    return sqrt(8 / M_PI) * (x + weight * CUBIC * x * x * x);
}

static double tanh_gelu(double x)
{
    return damped(sigmoid(cubic(x, 1)), x);
}

static double gated_backward(double v, double w)
{
    return OPERAND * (sigmoid(v) + damped(sigmoid(v) * sigmoid(-v), w));
}

static double tanh_gelu_backward(double x)
{
    return gated_backward(cubic(x, 1), cubic(x, 3));
}

static double silu_backward(double x)
{
    return gated_backward(x, x);
}

static double log_sigmoid_backward(double x)
{
    return OPERAND * sigmoid(-x);
}

static double right_angle(double x)
{
    return atan2(x, OPERAND);
}

static double upper_angle(double x)
{
    return atan2(OPERAND, x);
}

static double asin_backward(double x)
{
    return OPERAND / sqrt(1 - x * x);
}

static double asinh_backward(double y)
{
    return OPERAND / cosh(y);
}

static double acosh_backward(double y)
{
    return OPERAND / sinh(y);
}

/* Newer C libraries declare this name. */
#define rsqrt rsqrt_of

libm_oracle *const libm_oracles[] = {
#define FUNCTION(op, expression, oracle, ...) oracle,
#include "math/functions.def"
};
