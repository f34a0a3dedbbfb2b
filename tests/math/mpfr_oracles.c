/* Each function in MPFR, to judge f64. */
#include "math/functions.h"
#include "math/oracles.h"

#define NEAR MPFR_RNDN
#define TEMPORARY(name) MPFR_DECL_INIT(name, ORACLE_PRECISION)
#define ORACLE(name) static void exact_##name(mpfr_ptr y, mpfr_srcptr x)
#define FROM_MPFR(name)                                                                            \
    ORACLE(name)                                                                                   \
    {                                                                                              \
        mpfr_##name(y, x, NEAR);                                                                   \
    }

/* clang-format off */
FROM_MPFR(exp) FROM_MPFR(expm1) FROM_MPFR(log) FROM_MPFR(log1p) FROM_MPFR(sqrt) FROM_MPFR(sin)
FROM_MPFR(cos) FROM_MPFR(asin) FROM_MPFR(acos) FROM_MPFR(atan) FROM_MPFR(sinh) FROM_MPFR(cosh)
FROM_MPFR(tanh) FROM_MPFR(asinh) FROM_MPFR(acosh) FROM_MPFR(atanh) FROM_MPFR(erf) FROM_MPFR(erfc)

ORACLE(rsqrt)
/* clang-format on */
{
    mpfr_sqrt(y, x, NEAR);
    mpfr_ui_div(y, 1, y, NEAR);
}

ORACLE(reciprocal)
{
    mpfr_ui_div(y, 1, x, NEAR);
}

ORACLE(sigmoid)
{
    mpfr_neg(y, x, NEAR);
    mpfr_exp(y, y, NEAR);
    mpfr_add_ui(y, y, 1, NEAR);
    mpfr_ui_div(y, 1, y, NEAR);
}

ORACLE(softplus)
{
    mpfr_exp(y, x, NEAR);
    if (mpfr_inf_p(y))
        mpfr_set(y, x, NEAR);
    else
        mpfr_log1p(y, y, NEAR);
}

ORACLE(log_sigmoid)
{
    TEMPORARY(negated);
    mpfr_neg(negated, x, NEAR);
    exact_softplus(y, negated);
    mpfr_neg(y, y, NEAR);
}

ORACLE(silu)
{
    exact_sigmoid(y, x);
    mpfr_mul(y, y, x, NEAR);
}

ORACLE(mish)
{
    exact_softplus(y, x);
    mpfr_tanh(y, y, NEAR);
    mpfr_mul(y, y, x, NEAR);
}

/* x / width + 1/2, clamped to [0, 1]. */
static void ramp(mpfr_ptr y, mpfr_srcptr x, unsigned width)
{
    mpfr_div_ui(y, x, width, NEAR);
    mpfr_add_d(y, y, 0.5, NEAR);
    if (mpfr_cmp_d(y, 0) < 0 || mpfr_cmp_d(y, 1) > 0)
        mpfr_set_d(y, mpfr_cmp_d(y, 1) > 0, NEAR);
}

ORACLE(hard_sigmoid)
{
    ramp(y, x, 5);
}

ORACLE(hard_swish)
{
    ramp(y, x, 6);
    mpfr_mul(y, y, x, NEAR);
}

ORACLE(elu)
{
    mpfr_expm1(y, x, NEAR);
    mpfr_mul_d(y, y, OPERAND, NEAR);
    if (mpfr_cmp_d(x, 0) > 0)
        mpfr_set(y, x, NEAR);
}

/* y times sqrt(square / pi). */
static void scale_by_root(mpfr_ptr y, double square)
{
    TEMPORARY(root);
    mpfr_const_pi(root, NEAR);
    mpfr_d_div(root, square, root, NEAR);
    mpfr_sqrt(root, root, NEAR);
    mpfr_mul(y, y, root, NEAR);
}

ORACLE(normal_distribution)
{
    mpfr_sqrt_ui(y, 2, NEAR);
    mpfr_div(y, x, y, NEAR);
    mpfr_neg(y, y, NEAR);
    mpfr_erfc(y, y, NEAR);
    mpfr_div_ui(y, y, 2, NEAR);
}

ORACLE(gelu)
{
    exact_normal_distribution(y, x);
    mpfr_mul(y, y, x, NEAR);
}

ORACLE(gelu_backward)
{
    TEMPORARY(density);
    mpfr_sqr(density, x, NEAR);
    mpfr_div_si(density, density, -2, NEAR);
    mpfr_exp(density, density, NEAR);
    scale_by_root(density, 0.5);
    exact_normal_distribution(y, x);
    mpfr_fma(y, density, x, y, NEAR);
    mpfr_mul_d(y, y, OPERAND, NEAR);
}

/* sqrt(8 / pi) (x + weight 0.044715 x^3) */
static void cubic(mpfr_ptr y, mpfr_srcptr x, unsigned long weight)
{
    mpfr_pow_ui(y, x, 3, NEAR);
    mpfr_mul_ui(y, y, weight * 44715, NEAR);
    mpfr_div_ui(y, y, 1000000, NEAR);
    mpfr_add(y, y, x, NEAR);
    scale_by_root(y, 8);
}

ORACLE(tanh_gelu)
{
    TEMPORARY(v);
    cubic(v, x, 1);
    exact_sigmoid(y, v);
    mpfr_mul(y, y, x, NEAR);
}

/* dy sigmoid(v) (1 + w (1 - sigmoid(v))) */
static void gated_backward(mpfr_ptr y, mpfr_srcptr v, mpfr_srcptr w)
{
    TEMPORARY(gate);
    exact_sigmoid(gate, v);
    mpfr_ui_sub(y, 1, gate, NEAR);
    mpfr_mul(y, y, w, NEAR);
    mpfr_fma(y, y, gate, gate, NEAR);
    mpfr_mul_d(y, y, OPERAND, NEAR);
}

ORACLE(tanh_gelu_backward)
{
    TEMPORARY(v);
    TEMPORARY(w);
    cubic(v, x, 1);
    cubic(w, x, 3);
    gated_backward(y, v, w);
}

ORACLE(silu_backward)
{
    gated_backward(y, x, x);
}

ORACLE(log_sigmoid_backward)
{
    mpfr_exp(y, x, NEAR);
    mpfr_add_ui(y, y, 1, NEAR);
    mpfr_d_div(y, OPERAND, y, NEAR);
}

ORACLE(right_angle)
{
    mpfr_set_d(y, OPERAND, NEAR);
    mpfr_atan2(y, x, y, NEAR);
}

ORACLE(upper_angle)
{
    mpfr_set_d(y, OPERAND, NEAR);
    mpfr_atan2(y, y, x, NEAR);
}

ORACLE(asin_backward)
{
    mpfr_sqr(y, x, NEAR);
    mpfr_ui_sub(y, 1, y, NEAR);
    mpfr_sqrt(y, y, NEAR);
    mpfr_d_div(y, OPERAND, y, NEAR);
}

ORACLE(asinh_backward)
{
    mpfr_cosh(y, x, NEAR);
    mpfr_d_div(y, OPERAND, y, NEAR);
}

ORACLE(acosh_backward)
{
    mpfr_sinh(y, x, NEAR);
    mpfr_d_div(y, OPERAND, y, NEAR);
}

mpfr_oracle *const mpfr_oracles[] = {
#define FUNCTION(op, expression, oracle, ...) exact_##oracle,
#include "math/functions.def"
};
