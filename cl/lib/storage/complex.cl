/* As storage/access.cl. Memory has interleaved pairs, and a vector has its two parts apart. */
#include "lib/storage/access.cl"
#include "math/complex/base.cl"

typedef struct {
    lane_t re, im;
} FN(pair);

INLINE vector_t FN(load_strided)(const __global FN(pair) * p, index_t stride, int lanes)
{
    return FN(make)(PART_FN(load_strided)(&p->re, 2 * stride, lanes),
                    PART_FN(load_strided)(&p->im, 2 * stride, lanes));
}

INLINE void FN(store_strided)(__global FN(pair) * p, index_t stride, int lanes, vector_t value)
{
    PART_FN(store_strided)(&p->re, 2 * stride, lanes, value.re);
    PART_FN(store_strided)(&p->im, 2 * stride, lanes, value.im);
}

INLINE vector_t FN(load_broadcast)(const __global FN(pair) * p, index_t stride, int lanes)
{
    return FN(make)((real_t)(p->re), (real_t)(p->im));
}

INLINE vector_t FN(from_pairs)(real_t low, real_t high)
{
    return FN(make)((real_t)(low.even, high.even), (real_t)(low.odd, high.odd));
}

INLINE real_t FN(low_pairs)(vector_t z)
{
    real_t pairs;
    pairs.even = z.re.lo;
    pairs.odd = z.im.lo;
    return pairs;
}

INLINE real_t FN(high_pairs)(vector_t z)
{
    real_t pairs;
    pairs.even = z.re.hi;
    pairs.odd = z.im.hi;
    return pairs;
}

INLINE vector_t FN(load_contiguous)(const __global FN(pair) * p, index_t stride, int lanes)
{
    if (lanes < WIDTH)
        return FN(load_strided)(p, 1, lanes);
    return FN(from_pairs)(VLOAD(0, &p->re), VLOAD(1, &p->re));
}

INLINE void FN(store_contiguous)(__global FN(pair) * p, index_t stride, int lanes, vector_t value)
{
    if (lanes < WIDTH) {
        FN(store_strided)(p, 1, lanes, value);
        return;
    }
    VSTORE(FN(low_pairs)(value), 0, &p->re);
    VSTORE(FN(high_pairs)(value), 1, &p->re);
}

INLINE vector_t FN(load_aligned)(const __global FN(pair) * p, index_t stride, int lanes)
{
    if (lanes < WIDTH)
        return FN(load_strided)(p, 1, lanes);
    return FN(from_pairs)(((const __global real_t *)p)[0], ((const __global real_t *)p)[1]);
}

INLINE void FN(store_aligned)(__global FN(pair) * p, index_t stride, int lanes, vector_t value)
{
    if (lanes < WIDTH) {
        FN(store_strided)(p, 1, lanes, value);
        return;
    }
    ((__global real_t *)p)[0] = FN(low_pairs)(value);
    ((__global real_t *)p)[1] = FN(high_pairs)(value);
}
