/* Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw. */
#ifndef REFERENCE_PHILOX_H
#define REFERENCE_PHILOX_H

#include <stdint.h>

typedef struct philox_block {
    uint32_t words[4];
} philox_block;

static inline philox_block philox(philox_block block, uint64_t key)
{
    for (uint32_t round = 0; round < 10; round++) {
        const uint32_t *w = block.words;
        uint32_t low_key = (uint32_t)key + round * 0x9E3779B9U;
        uint32_t high_key = (uint32_t)(key >> 32) + round * 0xBB67AE85U;
        uint64_t first = w[0] * (uint64_t)0xD2511F53U;
        uint64_t second = w[2] * (uint64_t)0xCD9E8D57U;
        block = (philox_block){{(uint32_t)(second >> 32) ^ w[1] ^ low_key, (uint32_t)second,
                                (uint32_t)(first >> 32) ^ w[3] ^ high_key, (uint32_t)first}};
    }
    return block;
}

#endif
