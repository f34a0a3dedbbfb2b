/* For the loaders of A: copying runs of it into local memory, in the type of the sums. */
#include "ops/gemm/gemm.cl"

#if SCHEDULE_CPU

INLINE void stage_store(__local lane_t *to, vector_t x)
{
#ifdef __clang__
    typedef vector_t __attribute__((aligned(sizeof(lane_t)))) unaligned;
    *(__local unaligned *)to = x;
#else
    PASTE(vstore, WIDTH)(x, 0, to);
#endif
}

/* These three may write up to a vector past `count`. The first reads that far too. */
INLINE void stage_vectors(__local lane_t *to, const __global A_t *from, int count)
{
    NO_UNROLL
    for (int i = 0; i < count; i += WIDTH)
        stage_store(to + i, LOAD_A(from + i, 1, WIDTH));
}

INLINE void stage_zeros(__local lane_t *to, int count)
{
    NO_UNROLL
    for (int i = 0; i < count; i += WIDTH)
        stage_store(to + i, 0);
}

INLINE void stage_run(__local lane_t *to, const __global A_t *a, const gemm_args *p, index_t at,
                      index_t stride, int count)
{
    bool may_overrun = at + count + WIDTH - 2 <= p->a.max_offset;
    int by_vectors = stride != 1 ? 0 : may_overrun ? count : count / WIDTH * WIDTH;
    stage_vectors(to, a + at, by_vectors);
    NO_UNROLL
    for (int i = by_vectors; i < count; i += WIDTH)
        stage_store(to + i, LOAD_A_STRIDED(a + at + i * stride, stride, least(count - i, WIDTH)));
}

#endif
