/* A running sum that keeps what its additions round away, so its error does not grow with length.
 */

/* Terms may be added plainly in batches this long first, at a cost of half as many epsilons. */
#ifndef SUM_BATCH
#define SUM_BATCH 16
#endif

typedef struct {
    real_t value, error;
} FN(sum);

INLINE FN(sum) FN(sum_start)(void)
{
    return (FN(sum)){(real_t)0, (real_t)0};
}

/* Knuth's two-sum. */
INLINE FN(sum) FN(sum_add)(FN(sum) sum, real_t term)
{
    real_t value = sum.value + term, taken = value - sum.value;
    return (FN(sum)){value, sum.error + ((sum.value - (value - taken)) + (term - taken))};
}

/* Once the value is infinite the error is NaN, and must not spoil it. */
INLINE real_t FN(sum_total)(FN(sum) sum)
{
    return sum.error == sum.error ? sum.value + sum.error : sum.value;
}
