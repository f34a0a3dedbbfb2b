/* Integer arithmetic. It wraps, so it is done unsigned: signed overflow is undefined. */

#ifndef IS_SIGNED
#define IS_SIGNED ((lane_t)-1 < 0)
#define UNSIGNED(x) AS(unsigned_lane_t, x)
#define WRAPPED(x) AS(lane_t, x)
#define ZERO ((vector_t)0)
#define ONE ((vector_t)1)
#define ALL_BITS ((vector_t)((lane_t)-1))
#endif

INLINE vector_t FN(op_add)(vector_t a, vector_t b)
{
    return WRAPPED(UNSIGNED(a) + UNSIGNED(b));
}

INLINE vector_t FN(op_subtract)(vector_t a, vector_t b)
{
    return WRAPPED(UNSIGNED(a) - UNSIGNED(b));
}

INLINE vector_t FN(op_multiply)(vector_t a, vector_t b)
{
    return WRAPPED(UNSIGNED(a) * UNSIGNED(b));
}

INLINE vector_t FN(op_neg)(vector_t x)
{
    return FN(op_subtract)(ZERO, x);
}

INLINE vector_t FN(op_abs)(vector_t x)
{
    return x < ZERO ? FN(op_neg)(x) : x;
}

INLINE vector_t FN(op_scale)(vector_t x, vector_t a, vector_t b)
{
    return FN(op_add)(FN(op_multiply)(a, x), b);
}

INLINE vector_t FN(op_maximum)(vector_t a, vector_t b)
{
    return a > b ? a : b;
}

INLINE vector_t FN(op_minimum)(vector_t a, vector_t b)
{
    return a < b ? a : b;
}

INLINE vector_t FN(op_clamp)(vector_t x, vector_t low, vector_t high)
{
    return FN(op_minimum)(FN(op_maximum)(x, low), high);
}

INLINE vector_t FN(op_sign)(vector_t x)
{
    return x < ZERO ? ALL_BITS : FN(op_minimum)(x, ONE);
}

INLINE vector_t FN(op_floor)(vector_t x)
{
    return x;
}

INLINE vector_t FN(op_ceil)(vector_t x)
{
    return x;
}

INLINE vector_t FN(op_trunc)(vector_t x)
{
    return x;
}

INLINE vector_t FN(op_round)(vector_t x)
{
    return x;
}

INLINE b8_vector FN(op_isnan)(vector_t x)
{
    return (b8_vector)0;
}

INLINE b8_vector FN(op_isinf)(vector_t x)
{
    return (b8_vector)0;
}

INLINE b8_vector FN(op_isfinite)(vector_t x)
{
    return (b8_vector)1;
}
