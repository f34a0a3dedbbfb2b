#include "onnxruntime/base/digest.h"

#include <string.h>

/* SplitMix64's mixer: a bijection in which each bit of x affects each bit of the result. */
static uint64_t mix(uint64_t x)
{
    x += 0x9E3779B97F4A7C15U;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
    return x ^ (x >> 31);
}

/* The words are independent chains, so that their multiplications overlap. */
static digest add_block(digest d, const digest *block)
{
    return (digest){{mix(d.words[0] ^ block->words[0]), mix(d.words[1] ^ block->words[1]),
                     mix(d.words[2] ^ block->words[2]), mix(d.words[3] ^ block->words[3])}};
}

void digest_add(digest *d, const void *data, size_t size)
{
    const char *bytes = data;
    digest sum = add_block(*d, &(digest){{size}}), block;
    for (; size >= sizeof block; size -= sizeof block, bytes += sizeof block) {
        memcpy(&block, bytes, sizeof block);
        sum = add_block(sum, &block);
    }
    if (size > 0) {
        block = (digest){0};
        memcpy(&block, bytes, size);
        sum = add_block(sum, &block);
    }
    *d = sum;
}

int digest_compare(const digest *a, const digest *b)
{
    return memcmp(a, b, sizeof *a);
}
