/* A vector of one channel's weights, for a WIDTH of at most 4, which a single word holds. */
#include "ops/quantized/weight.cl"

/* As it is stored, so that a kernel need not wait for its loads until it wants the values. */
typedef struct {
    int word, shift;
    SCALES_t scale;
    ZEROS_t zero;
} stored_weights;

/* From channel n, at a k within K that is a multiple of WIDTH. */
INLINE void fetch_weights(stored_weights *x, const __global int *b, const quantized_weight *w,
                          index_t n, index_t k)
{
    index_t block = k >> w->block_shift;
    x->word = codes_of(b, w, n)[(k >> WORD_SHIFT) * PANEL];
    x->shift = (int)(k & (CODES_PER_WORD - 1)) * BITS;
    x->scale = scales_of(b, w, n)[block * PANEL];
#if HAS_ZEROS
    x->zero = zeros_of(b, w, n)[block * PANEL];
#else
    x->zero = DEFAULT_ZERO;
#endif
}

INLINE f32_vector dequantize(const stored_weights *x)
{
    i32_vector codes = (i32_vector)(x->word >> x->shift) >> LANE_NUMBERS * BITS & (int)CODE_MASK;
#if ZEROS_ARE_FLOATS
    f32_vector zero = WIDEN_SCALES((SCALES_vector)x->zero);
#else
    f32_vector zero = (float)x->zero;
#endif
    return (CONVERT(float, codes) - zero) * WIDEN_SCALES((SCALES_vector)x->scale);
}
