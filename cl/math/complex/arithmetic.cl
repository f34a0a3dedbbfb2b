/* Complex arithmetic, parts and tests. */
#include "math/complex/base.cl"
#include "math/ordered/compare.cl"
#include "math/real/arithmetic.cl"
#include "math/real/rounding.cl"

INLINE vector_t FN(op_add)(vector_t a, vector_t b)
{
    return FN(make)(a.re + b.re, a.im + b.im);
}

INLINE vector_t FN(op_subtract)(vector_t a, vector_t b)
{
    return FN(make)(a.re - b.re, a.im - b.im);
}

INLINE vector_t FN(op_multiply)(vector_t a, vector_t b)
{
    return FN(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Smith's method: dividing through by b's greater part first keeps |b|^2 from overflowing. */
INLINE vector_t FN(op_divide)(vector_t a, vector_t b)
{
    mask_t is_flat = PART_FN(magnitude)(b.re) >= PART_FN(magnitude)(b.im);
    real_t greater = is_flat ? b.re : b.im, lesser = is_flat ? b.im : b.re;
    real_t first = is_flat ? a.re : a.im, second = is_flat ? a.im : a.re;
    real_t ratio = lesser / greater, divisor = greater + lesser * ratio;
    real_t re = (first + second * ratio) / divisor, im = (second - first * ratio) / divisor;

    mask_t by_zero = (b.re == 0) & (b.im == 0);
    return FN(make)(by_zero ? a.re * REAL_INFINITY : re, by_zero   ? a.im * REAL_INFINITY
                                                         : is_flat ? im
                                                                   : -im);
}

INLINE vector_t FN(op_neg)(vector_t z)
{
    return FN(make)(PART_FN(op_neg)(z.re), PART_FN(op_neg)(z.im));
}

INLINE vector_t FN(op_conj)(vector_t z)
{
    return FN(make)(z.re, PART_FN(op_neg)(z.im));
}

INLINE vector_t FN(op_scale)(vector_t z, vector_t a, vector_t b)
{
    return FN(op_add)(FN(op_multiply)(a, z), b);
}

INLINE real_t FN(op_real)(vector_t z)
{
    return z.re;
}

INLINE real_t FN(op_imag)(vector_t z)
{
    return z.im;
}

INLINE b8_vector FN(op_equal)(vector_t a, vector_t b)
{
    return TO_BOOL((a.re == b.re) & (a.im == b.im));
}

INLINE b8_vector FN(op_not_equal)(vector_t a, vector_t b)
{
    return TO_BOOL((a.re != b.re) | (a.im != b.im));
}

INLINE b8_vector FN(op_isnan)(vector_t z)
{
    return PART_FN(op_isnan)(z.re) | PART_FN(op_isnan)(z.im);
}

INLINE b8_vector FN(op_isinf)(vector_t z)
{
    return PART_FN(op_isinf)(z.re) | PART_FN(op_isinf)(z.im);
}

INLINE b8_vector FN(op_isfinite)(vector_t z)
{
    return PART_FN(op_isfinite)(z.re) & PART_FN(op_isfinite)(z.im);
}

INLINE vector_t FN(op_where)(b8_vector condition, vector_t a, vector_t b)
{
    return FN(make)(PART_FN(op_where)(condition, a.re, b.re),
                    PART_FN(op_where)(condition, a.im, b.im));
}

INLINE u8_vector FN(op_to_byte)(vector_t z)
{
    return PART_FN(op_to_byte)(z.re);
}
