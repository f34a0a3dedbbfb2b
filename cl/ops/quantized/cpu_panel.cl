/*
 * The operands of the cpu schedule's products. A panel's 16 channels are the lanes of one vector.
 *
 * K is walked in *steps* of STEP codes: 32, or 16 if that is the block. So a longer block needs no
 * program of its own.
 */
#include "lib/prefetch.cl"
#include "ops/quantized/linear.cl"

#define STEP_WORDS (STEP / CODES_PER_WORD)

/* Rows of staged x, and their sums in one panel. */
#define ROWS_PARAMETERS                                                                            \
    const __local x_step *x, index_t x_stride, __local float16 *sums, index_t sums_stride

/* A chunk of K in one panel. It starts at a block. */
typedef struct {
    const __global int16 *codes;
    const __global SCALES_t *scales;
    const __global ZEROS_t *zeros;
    int steps;
    int block_shift;   /* A block has 1 << block_shift steps. */
    index_t lookahead; /* How many steps ahead to prefetch. */
} panel_chunk;

OUT_OF_LINE float16 gather_padded(const __global A_t *x, index_t stride, int count)
{
    return keep_first_lanes(LOAD_A_STRIDED(x, stride, min(count, WIDTH)), count);
}

/* The next vector of a row that has `count` elements left, which may be none. Zeros follow them. */
INLINE float16 load_padded(const __global A_t *x, index_t stride, int count)
{
    if (count >= WIDTH && stride == 1)
        return LOAD_A(x, 1, WIDTH);
    return count > 0 ? gather_padded(x, stride, count) : 0;
}

INLINE uint16 step_word(const panel_chunk *w, index_t step, index_t i)
{
    return as_uint16(w->codes[step * STEP_WORDS + i]);
}

INLINE float16 step_scales(const panel_chunk *w, index_t step)
{
    return load_scales(w->scales + (step >> w->block_shift) * PANEL);
}

INLINE float16 step_zeros(const panel_chunk *w, index_t step)
{
    return load_zeros(w->zeros + (step >> w->block_shift) * PANEL);
}

INLINE void prefetch_step(const panel_chunk *w, index_t step)
{
    step += w->lookahead;
    UNROLL
    for (int i = 0; i < STEP_WORDS; i++)
        FETCH_NEAR(w->codes + step * STEP_WORDS + i);
    FETCH_NEAR(w->scales + (step >> w->block_shift) * PANEL);
}
