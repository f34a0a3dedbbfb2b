/* The modulus of a complex number. */
#include "math/real/roots.cl"

/* A power of two first brings both squares into range. An infinite part wins over NaN. */
INLINE real_t FN(op_abs)(vector_t z)
{
    real_t big = BY_PRECISION(REAL(0x1p50), REAL(0x1p400)),
           small = BY_PRECISION(REAL(0x1p-50), REAL(0x1p-400));
    real_t up = BY_PRECISION(REAL(0x1p100), REAL(0x1p700)),
           down = BY_PRECISION(REAL(0x1p-100), REAL(0x1p-700));
    real_t a = PART_FN(magnitude)(z.re), b = PART_FN(magnitude)(z.im), greater = a > b ? a : b;
    real_t scale = greater > big ? down : greater < small ? up : REAL(1.0);
    real_t unscale = greater > big ? up : greater < small ? down : REAL(1.0);
    real_t x = a * scale, y = b * scale, modulus = PART_FN(op_sqrt)(x * x + y * y) * unscale;
    return (a == REAL_INFINITY) | (b == REAL_INFINITY) ? REAL_INFINITY : modulus;
}
