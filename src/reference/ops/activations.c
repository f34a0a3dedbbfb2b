/* Activations and their gradients. */
#include <math.h>

#include "reference/operators.h"

#define PI 3.14159265358979323846264338327950288L
#define GELU_CUBIC 0.044715L

/* factor * x, where a factor of zero wins over an infinite x, as it does in the limit. */
static wide damped(wide factor, wide x)
{
    return factor * (factor == 0 && isinf(x) ? copysignl(1, x) : x);
}

/* Where the exponential overflows, the result is zero in any dtype. */
static wide logistic(wide x)
{
    return 1 / (1 + expl(-x));
}

static wide softplus(wide x)
{
    return x > 0 ? x + log1pl(expl(-x)) : log1pl(expl(x));
}

static wide unit_clamp(wide x)
{
    if (x <= 0)
        return 0;
    return x > 1 ? 1 : x;
}

/* The u for which (1 + tanh u) / 2 is near the normal distribution at x. */
static wide gelu_argument(wide x)
{
    return sqrtl(2 / PI) * (x + GELU_CUBIC * x * x * x);
}

/* gelu(x) is x times this. */
static wide gelu_gate(wide x, bool approximate)
{
    return approximate ? logistic(2 * gelu_argument(x)) : erfcl(-x / sqrtl(2)) / 2;
}

static wide gelu_gate_slope(wide x, bool approximate)
{
    if (!approximate)
        return expl(-x * x / 2) / sqrtl(2 * PI);
    wide secant = 1 / coshl(gelu_argument(x));
    return damped(secant * secant / 2, sqrtl(2 / PI) * (1 + 3 * GELU_CUBIC * x * x));
}

clarion_scalar operator_relu(operands *in)
{
    wide x = real_at(in, 0);
    return real_result(x <= 0 ? 0 : x);
}

clarion_scalar operator_relu_backward(operands *in)
{
    wide y = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(y <= 0 ? 0 : dy);
}

clarion_scalar operator_leaky_relu(operands *in)
{
    wide x = real_at(in, 0);
    wide slope = real_at(in, 1);
    return real_result(x < 0 ? damped(slope, x) : x);
}

clarion_scalar operator_leaky_relu_backward(operands *in)
{
    wide x = real_at(in, 0);
    wide dy = real_at(in, 1);
    wide slope = real_at(in, 2);
    return real_result(x > 0 ? dy : slope * dy);
}

clarion_scalar operator_prelu(operands *in)
{
    return operator_leaky_relu(in);
}

clarion_scalar operator_gelu(operands *in)
{
    wide x = real_at(in, 0);
    return real_result(damped(gelu_gate(x, in->flag), x));
}

clarion_scalar operator_gelu_backward(operands *in)
{
    wide x = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy * (gelu_gate(x, in->flag) + damped(gelu_gate_slope(x, in->flag), x)));
}

clarion_scalar operator_sigmoid(operands *in)
{
    return real_result(logistic(real_at(in, 0)));
}

clarion_scalar operator_sigmoid_backward(operands *in)
{
    wide y = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy * y * (1 - y));
}

clarion_scalar operator_log_sigmoid(operands *in)
{
    return real_result(-softplus(-real_at(in, 0)));
}

clarion_scalar operator_log_sigmoid_backward(operands *in)
{
    wide x = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy * logistic(-x));
}

clarion_scalar operator_silu(operands *in)
{
    wide x = real_at(in, 0);
    return real_result(damped(logistic(x), x));
}

clarion_scalar operator_silu_backward(operands *in)
{
    wide x = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy * (logistic(x) + damped(logistic(x) * logistic(-x), x)));
}

clarion_scalar operator_hard_sigmoid(operands *in)
{
    wide x = real_at(in, 0);
    wide alpha = real_at(in, 1);
    wide beta = real_at(in, 2);
    return real_result(unit_clamp(damped(alpha, x) + beta));
}

clarion_scalar operator_hard_swish(operands *in)
{
    wide x = real_at(in, 0);
    return real_result(damped(unit_clamp((x + 3) / 6), x));
}

clarion_scalar operator_hard_swish_backward(operands *in)
{
    wide x = real_at(in, 0);
    wide dy = real_at(in, 1);
    if (x <= -3)
        return real_result(0);
    return real_result(x >= 3 ? dy : dy * (2 * x + 3) / 6);
}

clarion_scalar operator_sigmoid_cross_entropy_backward(operands *in)
{
    wide logits = real_at(in, 0);
    wide target = real_at(in, 1);
    wide dy = real_at(in, 2);
    return real_result(dy * (logistic(logits) - target));
}

clarion_scalar operator_softplus(operands *in)
{
    return real_result(softplus(real_at(in, 0)));
}

clarion_scalar operator_mish(operands *in)
{
    wide x = real_at(in, 0);
    return real_result(damped(tanhl(softplus(x)), x));
}

clarion_scalar operator_elu(operands *in)
{
    wide x = real_at(in, 0);
    wide alpha = real_at(in, 1);
    return real_result(x > 0 ? x : alpha * expm1l(x));
}

clarion_scalar operator_tanh_backward(operands *in)
{
    wide y = real_at(in, 0);
    wide dy = real_at(in, 1);
    return real_result(dy * (1 - y * y));
}
