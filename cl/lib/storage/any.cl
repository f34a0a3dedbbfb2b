/*
 * Accesses that test the stride as they run, so that one program serves every layout. The rare
 * forms are compiled once for each type, and not once for each operand.
 */
#include "lib/storage/access.cl"

OUT_OF_LINE vector_t FN(load_apart)(const __global lane_t *p, index_t stride, int lanes)
{
    return lanes == WIDTH ? FN(load_strided)(p, stride, WIDTH) : FN(load_strided)(p, stride, lanes);
}

OUT_OF_LINE void FN(store_apart)(__global lane_t *p, index_t stride, int lanes, vector_t value)
{
    FN(store_strided)(p, stride, lanes, value);
}

INLINE vector_t FN(load_any)(const __global lane_t *p, index_t stride, int lanes)
{
    if (stride == 0)
        return FN(load_broadcast)(p, 0, lanes);
    return stride == 1 ? FN(load_contiguous)(p, 1, lanes) : FN(load_apart)(p, stride, lanes);
}

INLINE void FN(store_any)(__global lane_t *p, index_t stride, int lanes, vector_t value)
{
    if (stride == 1)
        FN(store_contiguous)(p, 1, lanes, value);
    else
        FN(store_apart)(p, stride, lanes, value);
}
