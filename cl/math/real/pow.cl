/* Powers are the driver's, but for squares: models are full of them, and a product is faster. */
#include "math/real/base.cl"

INLINE real_t FN(op_pow)(real_t a, real_t b)
{
    real_t power = a * a;
    if (ANY_LANE(b != 2)) {
        /* A larger exponent changes no result, and PoCL 3 gets some of them wrong in f64. */
        real_t exponent = FN(between)(b, REAL(-0x1p64), REAL(0x1p64));
        power = b == 2 ? power : pow(a, exponent);
    }
    return power;
}
