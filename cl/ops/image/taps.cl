/* Reading and summing the elements around a point. */

INLINE vector_t taps_gather(const __global X_t *x, const index_t *offsets)
{
    X_t lanes[WIDTH];
    FOR_EACH_ELEMENT (i, WIDTH)
        lanes[i] = x[offsets[i]];
    return WIDEN_X(FROM_LANES(X_vector, lanes));
}

/* A value of weight zero has no effect, even if it is not finite. */
INLINE vector_t taps_add(vector_t sum, vector_t weight, vector_t value)
{
    return sum + weight * (weight != (vector_t)0 ? value : (vector_t)0);
}
