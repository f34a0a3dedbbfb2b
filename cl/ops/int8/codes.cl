/* Rounding to codes. The host has included math/real/residual.cl and rounding.cl for f32. */

/* The nearest integer from `low` to `high`, which are integers. NaN gives `low`. */
INLINE f32_vector round_between(f32_vector x, float low, float high)
{
    return op_round_f32(at_most_f32(x > low ? x : (f32_vector)low, high));
}

/* The same within the range of bytes, as a difference from their zero point. */
INLINE f32_vector round_to_code(f32_vector x, float zero)
{
    return round_between(x, -zero, 255 - zero);
}

INLINE float divide_nearest(float a, float b)
{
    return nearest_quotient_f32(a, b).s0;
}
