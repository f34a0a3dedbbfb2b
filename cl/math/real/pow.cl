/* pow is the driver's, except for squares: models are full of them, and x x is faster. */
#include "math/real/base.cl"

INLINE real_t FN(general_power)(real_t a, real_t b)
{
#if LANE_BITS == 64
    /* In PoCL 3's vector form, a special value in one lane can spoil the result in another. */
    lane_t base[WIDTH], exponent[WIDTH];
    TO_LANES(base, a);
    TO_LANES(exponent, b);
    for (int i = 0; i < WIDTH; i++)
        base[i] = pow(base[i], exponent[i]);
    return FROM_LANES(vector_t, base);
#else
    return pow(a, b);
#endif
}

INLINE real_t FN(op_pow)(real_t a, real_t b)
{
    real_t power = a * a;
    if (ANY_LANE(b != 2))
        power = b == 2 ? power : FN(general_power)(a, b);
    return power;
}
