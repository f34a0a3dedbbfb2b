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

/* Within a factor of 1.5 of the modulus. */
INLINE real_t FN(rough_size)(vector_t z)
{
    return PART_FN(magnitude)(z.re) + PART_FN(magnitude)(z.im);
}

/* As in math/real/flush.cl. */
INLINE vector_t FN(scaled_product)(vector_t a, vector_t b, real_t scale)
{
#if FLUSHES
    mask_t a_is_less = FN(rough_size)(a) < FN(rough_size)(b);
    real_t a_scale = a_is_less ? scale : REAL(1.0), b_scale = a_is_less ? REAL(1.0) : scale;
    a = FN(make)(a.re * a_scale, a.im * a_scale);
    b = FN(make)(b.re * b_scale, b.im * b_scale);
#endif
    return FN(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINE vector_t FN(unscaled)(vector_t z, real_t scale)
{
    return FN(make)(PART_FN(unscaled)(z.re, scale), PART_FN(unscaled)(z.im, scale));
}

INLINE vector_t FN(op_multiply)(vector_t a, vector_t b)
{
    real_t scale = PART_FN(headroom)(FN(rough_size)(a) * FN(rough_size)(b));
    return FN(unscaled)(FN(scaled_product)(a, b, scale), scale);
}

/* A power of two that keeps z's parts, and their sum, away from both ends of the range. */
INLINE real_t FN(safe_scale)(vector_t z, bool inverse)
{
    real_t size = PART_FN(at_least)(PART_FN(magnitude)(z.re), PART_FN(magnitude)(z.im));
    real_t down = inverse ? REAL(4.0) : REAL(0.25), up = inverse ? REAL(0x1p-60) : REAL(0x1p60);
    return size > BY_PRECISION(REAL(0x1p100), REAL(0x1p1000))    ? down
           : size < BY_PRECISION(REAL(0x1p-100), REAL(0x1p-960)) ? up
                                                                 : REAL(1.0);
}

/* Smith's method: dividing through by b's greater part first keeps |b|^2 from overflowing. */
INLINE vector_t FN(op_divide)(vector_t a, vector_t b)
{
    real_t a_scale = FN(safe_scale)(a, false), b_scale = FN(safe_scale)(b, false);
    real_t unscale = FN(safe_scale)(a, true) * b_scale;
    a = FN(make)(a.re * a_scale, a.im * a_scale);
    b = FN(make)(b.re * b_scale, b.im * b_scale);

    mask_t is_flat = PART_FN(magnitude)(b.re) >= PART_FN(magnitude)(b.im);
    real_t greater = is_flat ? b.re : b.im, lesser = is_flat ? b.im : b.re;
    real_t first = is_flat ? a.re : a.im, second = is_flat ? a.im : a.re;
    real_t ratio = lesser / greater, divisor = greater + lesser * ratio;
    real_t re = (first + second * ratio) / divisor * unscale;
    real_t im = (second - first * ratio) / divisor * unscale;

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
    real_t scale = PART_FN(headroom)(FN(rough_size)(a) * FN(rough_size)(z) + FN(rough_size)(b));
    vector_t addend = FN(make)(b.re * scale, b.im * scale);
    return FN(unscaled)(FN(op_add)(FN(scaled_product)(a, z, scale), addend), scale);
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
