/*
 * Reading a packed quantised weight. The host has bound SCALES and ZEROS, and defined:
 *
 *   BITS               of a code
 *   HAS_ZEROS          0 if every zero point is 2^(BITS - 1)
 *   ZEROS_ARE_FLOATS   0 if they are integers
 *   WIDEN_SCALES()     of a SCALES_vector as it is stored
 *
 * A channel's words, scales and zero points are each PANEL elements apart, and those of the other
 * channels of its panel lie between them.
 */
#include "ops/gemm/args.h"
#include "ops/quantized/args.h"

#define CODES_PER_WORD (32 / BITS)
#define WORD_SHIFT (BITS == 2 ? 4 : BITS == 4 ? 3 : 2) /* Its logarithm. */
#define CODE_MASK ((1u << BITS) - 1)
#define DEFAULT_ZERO (1 << (BITS - 1))

/* Where channel n starts, among rows of this length. */
INLINE index_t channel_offset(index_t n, index_t length)
{
    return (n & -PANEL) * length + (n & (PANEL - 1));
}

/* The first word, scale and zero point of channel n. */
INLINE const __global int *codes_of(const __global int *b, const quantized_weight *w, index_t n)
{
    return b + channel_offset(n, w->words);
}

INLINE const __global SCALES_t *scales_of(const __global int *b, const quantized_weight *w,
                                          index_t n)
{
    return (const __global SCALES_t *)(b + w->scales) + channel_offset(n, w->blocks);
}

INLINE const __global ZEROS_t *zeros_of(const __global int *b, const quantized_weight *w, index_t n)
{
    return (const __global ZEROS_t *)(b + w->zeros) + channel_offset(n, w->blocks);
}

/* One block's, for WIDTH channels from a multiple of WIDTH on. */
INLINE f32_vector load_scales(const __global SCALES_t *scales)
{
    return LOAD_SCALES(scales, 1, WIDTH);
}

INLINE f32_vector load_zeros(const __global ZEROS_t *zeros)
{
#if HAS_ZEROS
    return CONVERT(float, LOAD_ZEROS(zeros, 1, WIDTH));
#else
    return DEFAULT_ZERO;
#endif
}
