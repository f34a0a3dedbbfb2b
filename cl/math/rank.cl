/*
 * A sort key for argmax and argmin: the element to find has the greatest. NaN wins, and -0 equals
 * +0.
 */

INLINE i64_vector FN(rank)(vector_t x, bool seeks_greatest)
{
#if RANKS_FLOATS
    const signed_lane_t size_bits = ~(unsigned_lane_t)0 >> 1;
    mask_t bits = AS(signed_lane_t, x), size = bits & size_bits;
    mask_t ordered = (bits < 0) == (mask_t)-seeks_greatest ? -size : size;
    return CONVERT(long,
                   size > AS(signed_lane_t, (vector_t)INFINITY) ? (mask_t)size_bits : ordered);
#else
    return seeks_greatest ? CONVERT(long, x) : ~CONVERT(long, x);
#endif
}
