/* pow is the driver's, except for squares: models are full of them, and x x is faster. */
#include "math/real/base.cl"

#define LANE_POWER(digit, a, b) pow((a).s##digit, (b).s##digit)

INLINE real_t FN(general_power)(real_t a, real_t b)
{
#if LANE_BITS == 64 || !SCHEDULE_CPU
    /*
     * In PoCL 3's vector form for f64, a special value in one lane can spoil the result in another.
     * Intel's loops over private memory.
     */
    return (real_t)(FOR_LANES(LANE_POWER, a, b));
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
