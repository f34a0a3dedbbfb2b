/*
 * The arithmetic of the softmax family, apart from all indexing. Every op is, along a row:
 *
 *   x_max = the greatest x (forward ops only)
 *   sum   = the sum of softmax_term(x, dy, x_max)
 *   out   = softmax_output(x, dy, x_max, term, softmax_normalizer(sum))
 *
 * The host defines IS_LOG, IS_BACKWARD and NEGATES. For a backward op, x is the forward output.
 */
#include "math/real/exp.cl"
#include "math/real/log.cl"

/* It may drop a NaN, whose own term still makes the sum NaN. */
INLINE real_t max_of(real_t a, real_t b)
{
    return a > b ? a : b;
}

INLINE real_t softmax_term(real_t x, real_t dy, real_t x_max)
{
#if IS_BACKWARD
    return IS_LOG ? dy : x * dy;
#else
    return FN(exp_nonpositive)(x - x_max);
#endif
}

INLINE real_t softmax_normalizer(real_t sum)
{
#if IS_BACKWARD
    return sum;
#elif IS_LOG
    return FN(op_log)(sum);
#else
    return 1 / sum;
#endif
}

/* Whether softmax_output() reads the term, and not x. */
#define OUTPUT_USES_TERM (!IS_BACKWARD && !IS_LOG)

INLINE real_t softmax_output(real_t x, real_t dy, real_t x_max, real_t own_term, real_t normalizer)
{
#if IS_BACKWARD
    return IS_LOG ? dy - FN(op_exp)(x) * normalizer : x * (dy - normalizer);
#else
    return IS_LOG ? (x - x_max) - normalizer : own_term * normalizer;
#endif
}

enum { REDUCE_MAX, REDUCE_SUM };

typedef real_t group_value;
#define GROUP_LANES_EQUAL INNER_AXIS

INLINE real_t group_combine(real_t a, real_t b, int how)
{
    return how == REDUCE_MAX ? max_of(a, b) : a + b;
}
