/*
 * Signed integers that are wider than the range of f64, in two's complement.
 * Arithmetic wraps at BIGINT_BITS, so the caller bounds its operands.
 */
#ifndef EXPRESSION_BIGINT_H
#define EXPRESSION_BIGINT_H

#include <stdbool.h>
#include <stdint.h>

enum { BIGINT_LIMBS = 34, BIGINT_BITS = 32 * BIGINT_LIMBS };

typedef struct bigint {
    uint32_t limbs[BIGINT_LIMBS]; /* The least significant first. */
} bigint;

bigint bigint_of(int64_t value);

/* `value` must be finite and whole. */
bigint bigint_of_double(double value);

/* The low 64 bits, which are the value if it fits. */
int64_t bigint_to_i64(bigint a);

/* Rounded to nearest; infinite past the range of f64. */
double bigint_to_double(bigint a);

bool bigint_fits_i64(bigint a);
bool bigint_is_negative(bigint a);

/* The bits in |a|: 0 for zero. */
int bigint_bit_length(bigint a);

bool bigint_bit(bigint a, int position);

/* -1, 0 or 1, as a is below, at or above b. */
int bigint_compare(bigint a, bigint b);

bigint bigint_negate(bigint a);
bigint bigint_abs(bigint a);
bigint bigint_add(bigint a, bigint b);
bigint bigint_subtract(bigint a, bigint b);
bigint bigint_multiply(bigint a, bigint b);

/* The quotient, rounded toward zero. `b` must not be zero. */
bigint bigint_divide(bigint a, bigint b);

/* a times 2^count, rounded toward -inf. |count| is at most BIGINT_BITS. */
bigint bigint_shift(bigint a, int count);

bigint bigint_and(bigint a, bigint b);

#endif
