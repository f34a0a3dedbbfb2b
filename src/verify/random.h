/* Seeded random numbers, the same on every machine: Steele, Lea and Flood's SplitMix64. */
#ifndef VERIFY_RANDOM_H
#define VERIFY_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct rng {
    uint64_t state;
} rng;

static inline uint64_t random_bits(rng *r)
{
    uint64_t z = r->state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* Make what follows depend on `value`. */
static inline void random_mix(rng *r, uint64_t value)
{
    r->state = random_bits(r) ^ value;
}

/* From `low` to `high`, both included. */
static inline int64_t random_between(rng *r, int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits(r) % (uint64_t)(high - low + 1));
}

static inline bool random_one_in(rng *r, int64_t odds)
{
    return random_between(r, 1, odds) == 1;
}

static inline double random_real(rng *r, double low, double high)
{
    return low + (high - low) * (double)(random_bits(r) >> 11) * 0x1p-53;
}

#define RANDOM_PICK(r, array) ((array)[random_bits(r) % (sizeof(array) / sizeof *(array))])

#endif
