/*
 * Kahan summation, in the Kahan-Babuska form: the rounding error of each addition is summed apart,
 * so the error of the total does not grow with the number of terms.
 */
#include "math/real/flush.cl"

/* Callers may first add this many terms plainly, which costs at most half as many epsilons. */
#ifndef SUM_BATCH
#define SUM_BATCH 16
#endif

typedef struct {
    real_t value, error;
#if FLUSHES
    real_t small_error; /* From additions of small terms, times HEADROOM. */
#endif
} FN(kahan);

INLINE FN(kahan) FN(kahan_start)(void)
{
    FN(kahan) sum;
    sum.value = sum.error = 0;
#if FLUSHES
    sum.small_error = 0;
#endif
    return sum;
}

/* a + b - rounded, by Knuth's two-sum. */
INLINE real_t FN(rounding_error)(real_t a, real_t b, real_t rounded)
{
    real_t taken = rounded - a;
    return (a - (rounded - taken)) + (b - taken);
}

INLINE FN(kahan) FN(kahan_add)(FN(kahan) sum, real_t term)
{
    real_t value = sum.value + term;
#if FLUSHES
    real_t scale = FN(headroom)(FN(magnitude)(sum.value) + FN(magnitude)(term));
    real_t error = FN(rounding_error)(sum.value * scale, term * scale, value * scale);
    sum.error += scale == 1 ? error : REAL(0.0);
    sum.small_error += scale == 1 ? REAL(0.0) : error;
#else
    sum.error += FN(rounding_error)(sum.value, term, value);
#endif
    sum.value = value;
    return sum;
}

/* Once the value is infinite the error is NaN, and must not spoil it. */
INLINE real_t FN(kahan_total)(FN(kahan) sum)
{
    real_t total = sum.error == sum.error ? sum.value + sum.error : sum.value;
#if FLUSHES
    real_t scale = FN(headroom)(total);
    total = FN(unscaled)(total * scale + sum.small_error * (scale * (1 / HEADROOM)), scale);
#endif
    return total;
}
