/*
 * The arithmetic of the norms, apart from all indexing. Each takes two sums over a group, derives
 * coefficients from them, and maps every element with those. The host defines IS_BACKWARD, and
 * IS_FROZEN for the gradient of a norm with fixed statistics, whose dx needs no sums.
 *
 * Forward, the sums are of d and d^2, where d = x - pivot: the shifted-data form of the variance.
 * The pivot is the mean of a quarter of the elements, which cannot lie more than sqrt(3) standard
 * deviations from the mean of all. So the variance loses at most two bits to cancellation, and the
 * other three quarters are read only once for it.
 *
 * Backward, they are of dy and dy x_hat, where x_hat = (x - mean) inv_std.
 */
#include "math/kahan.cl"
#include "math/real/roots.cl"

#define PIVOT_FRACTION 4

typedef struct {
    real_t plain, weighted; /* Forward: of d, and of d^2. Backward: of dy, and of dy x_hat. */
} sums;

typedef sums group_value;
#define GROUP_PARTS(EACH) EACH(0, .plain) EACH(1, .weighted)

/* Not a constant initializer, which becomes a memset(), and on Mesa costs scratch memory. */
INLINE sums sums_zero(void)
{
    real_t zero = 0;
    return (sums){zero, zero};
}

INLINE sums group_combine(sums a, sums b, int how)
{
    return (sums){a.plain + b.plain, a.weighted + b.weighted};
}

INLINE sums sums_add(sums a, sums b)
{
    return group_combine(a, b, 0);
}

INLINE sums sums_scale(sums s, real_t factor)
{
    return (sums){s.plain * factor, s.weighted * factor};
}

INLINE sums sums_mask_lanes(sums s, int lanes)
{
    if (lanes == WIDTH)
        return s;
    return (sums){FIRST_LANES(lanes) ? s.plain : (real_t)0,
                  FIRST_LANES(lanes) ? s.weighted : (real_t)0};
}

/* Add the low half to the high half, since a CPU's horizontal additions are slow. */
#define HALVED_2(x) ((x).lo + (x).hi)
#define HALVED_4(x) HALVED_2((x).lo + (x).hi)
#define HALVED_8(x) HALVED_4((x).lo + (x).hi)
#define HALVED_16(x) HALVED_8((x).lo + (x).hi)

/* The sums of all lanes, in every lane. */
INLINE sums sums_reduce_lanes(sums s)
{
#if NATIVE_CPU
    s.plain = PASTE(HALVED_, WIDTH)(s.plain);
    s.weighted = PASTE(HALVED_, WIDTH)(s.weighted);
#else
    UNROLL
    for (int lanes = 1; lanes < WIDTH; lanes *= 2)
        s = (sums){EVEN_LANES(s.plain) + ODD_LANES(s.plain),
                   EVEN_LANES(s.weighted) + ODD_LANES(s.weighted)};
#endif
    return s;
}

/* For sums of more than SUM_BATCH terms. */
typedef struct {
    FN(kahan) plain, weighted;
} kahan_sums;

INLINE kahan_sums kahan_sums_zero(void)
{
    return (kahan_sums){FN(kahan_start)(), FN(kahan_start)()};
}

INLINE kahan_sums kahan_sums_add(kahan_sums total, sums s)
{
    return (kahan_sums){FN(kahan_add)(total.plain, s.plain),
                        FN(kahan_add)(total.weighted, s.weighted)};
}

INLINE sums kahan_sums_total(kahan_sums total)
{
    return (sums){FN(kahan_total)(total.plain), FN(kahan_total)(total.weighted)};
}

typedef struct {
    real_t mean, inv_std; /* In a forward op's stats pass, `mean` is the pivot. */
    real_t scale, bias;
    real_t mean_dy, mean_dy_xhat; /* Backward: the group's means of dy scale and dy scale x_hat. */
} coefficients;

INLINE coefficients coefficients_zero(void)
{
    real_t zero = 0;
    return (coefficients){zero, zero, zero, zero, zero, zero};
}

INLINE real_t x_hat(real_t x, coefficients c)
{
    return (x - c.mean) * c.inv_std;
}

INLINE sums norm_terms(real_t x, real_t dy, coefficients c)
{
    real_t d = x - c.mean;
    return IS_BACKWARD ? (sums){dy, dy * x_hat(x, c)} : (sums){d, d * d};
}

/* y, or dx. */
INLINE real_t norm_output(real_t x, real_t dy, coefficients c)
{
    if (!IS_BACKWARD)
        return FN(mul_add)(x_hat(x, c), c.scale, c.bias);
    if (IS_FROZEN)
        return dy * c.scale * c.inv_std;
    return FN(mul_add)(x_hat(x, c), -c.mean_dy_xhat, FN(mul_add)(dy, c.scale, -c.mean_dy)) *
           c.inv_std;
}

/* A pivot must be finite, or an infinite mean would come out as NaN. */
INLINE real_t finite_pivot(real_t guess)
{
    return FN(magnitude)(guess) < REAL_INFINITY ? guess : (real_t)0;
}

typedef struct {
    real_t mean;
    real_t squares; /* The sum of (x - mean)^2. */
} moments;

INLINE moments moments_about(real_t pivot, sums s, lane_t count, bool is_centered)
{
    if (!is_centered)
        return (moments){(real_t)0, s.weighted};
    real_t shift = s.plain / count;
    return (moments){pivot + shift, FN(at_least)(s.weighted - shift * s.plain, (real_t)0)};
}
