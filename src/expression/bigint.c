#include "expression/bigint.h"

#include <float.h>
#include <math.h>

enum { LIMB_BITS = 32 };

bigint bigint_of(int64_t value)
{
    bigint a = {{(uint32_t)value, (uint32_t)((uint64_t)value >> LIMB_BITS)}};
    for (int i = 2; value < 0 && i < BIGINT_LIMBS; i++)
        a.limbs[i] = UINT32_MAX;
    return a;
}

bigint bigint_of_double(double value)
{
    int exponent;
    double significand = ldexp(frexp(value, &exponent), DBL_MANT_DIG);
    return bigint_shift(bigint_of((int64_t)significand), exponent - DBL_MANT_DIG);
}

int64_t bigint_to_i64(bigint a)
{
    return (int64_t)((uint64_t)a.limbs[1] << LIMB_BITS | a.limbs[0]);
}

/* It keeps 62 bits, the last of them set if any were dropped, so that the result rounds once. */
double bigint_to_double(bigint a)
{
    if (bigint_fits_i64(a))
        return (double)bigint_to_i64(a);
    int dropped = bigint_bit_length(a) - 62;
    bigint kept = bigint_shift(a, -dropped);
    bool is_inexact = bigint_compare(bigint_shift(kept, dropped), a) != 0;
    return ldexp((double)(bigint_to_i64(kept) | is_inexact), dropped);
}

bool bigint_fits_i64(bigint a)
{
    return bigint_compare(a, bigint_of(bigint_to_i64(a))) == 0;
}

bool bigint_is_negative(bigint a)
{
    return bigint_bit(a, BIGINT_BITS - 1);
}

int bigint_bit_length(bigint a)
{
    a = bigint_abs(a);
    for (int i = BIGINT_LIMBS; i-- > 0;)
        if (a.limbs[i])
            return LIMB_BITS * (i + 1) - __builtin_clz(a.limbs[i]);
    return 0;
}

bool bigint_bit(bigint a, int position)
{
    return a.limbs[position / LIMB_BITS] >> position % LIMB_BITS & 1;
}

int bigint_compare(bigint a, bigint b)
{
    if (bigint_is_negative(a) != bigint_is_negative(b))
        return bigint_is_negative(a) ? -1 : 1;
    for (int i = BIGINT_LIMBS; i-- > 0;)
        if (a.limbs[i] != b.limbs[i])
            return a.limbs[i] < b.limbs[i] ? -1 : 1;
    return 0;
}

bigint bigint_negate(bigint a)
{
    return bigint_subtract(bigint_of(0), a);
}

bigint bigint_abs(bigint a)
{
    return bigint_is_negative(a) ? bigint_negate(a) : a;
}

bigint bigint_add(bigint a, bigint b)
{
    uint64_t carry = 0;
    for (int i = 0; i < BIGINT_LIMBS; i++, carry >>= LIMB_BITS) {
        carry += (uint64_t)a.limbs[i] + b.limbs[i];
        a.limbs[i] = (uint32_t)carry;
    }
    return a;
}

bigint bigint_subtract(bigint a, bigint b)
{
    uint64_t borrow = 0;
    for (int i = 0; i < BIGINT_LIMBS; i++) {
        uint64_t difference = (uint64_t)a.limbs[i] - b.limbs[i] - borrow;
        a.limbs[i] = (uint32_t)difference;
        borrow = difference >> 63;
    }
    return a;
}

bigint bigint_multiply(bigint a, bigint b)
{
    bigint product = {{0}};
    for (int i = 0; i < BIGINT_LIMBS; i++) {
        uint64_t carry = 0;
        for (int j = 0; a.limbs[i] && i + j < BIGINT_LIMBS; j++, carry >>= LIMB_BITS) {
            carry += (uint64_t)a.limbs[i] * b.limbs[j] + product.limbs[i + j];
            product.limbs[i + j] = (uint32_t)carry;
        }
    }
    return product;
}

/* Long division of the magnitudes, a bit at a time. */
bigint bigint_divide(bigint a, bigint b)
{
    bigint rest = bigint_abs(a), divisor = bigint_abs(b), quotient = {{0}};
    for (int bit = bigint_bit_length(a) - bigint_bit_length(b); bit >= 0; bit--) {
        bigint multiple = bigint_shift(divisor, bit);
        if (bigint_compare(rest, multiple) >= 0) {
            rest = bigint_subtract(rest, multiple);
            quotient.limbs[bit / LIMB_BITS] |= (uint32_t)1 << bit % LIMB_BITS;
        }
    }
    return bigint_is_negative(a) == bigint_is_negative(b) ? quotient : bigint_negate(quotient);
}

/* Zeros lie below the first limb, and copies of the sign above the last. */
static uint64_t limb_at(const bigint *a, int index)
{
    if (index >= BIGINT_LIMBS)
        return bigint_is_negative(*a) ? UINT32_MAX : 0;
    return index < 0 ? 0 : a->limbs[index];
}

bigint bigint_shift(bigint a, int count)
{
    /* With the bias the division is of a number that is not negative, and so rounds down. */
    int limbs = (BIGINT_BITS + count) / LIMB_BITS - BIGINT_LIMBS;
    int bits = count - limbs * LIMB_BITS;
    bigint shifted;
    for (int i = 0; i < BIGINT_LIMBS; i++) {
        uint64_t pair = limb_at(&a, i - limbs) << LIMB_BITS | limb_at(&a, i - limbs - 1);
        shifted.limbs[i] = (uint32_t)(pair >> (LIMB_BITS - bits));
    }
    return shifted;
}

bigint bigint_and(bigint a, bigint b)
{
    for (int i = 0; i < BIGINT_LIMBS; i++)
        a.limbs[i] &= b.limbs[i];
    return a;
}
