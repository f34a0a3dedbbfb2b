/* Making complex vectors. */

INLINE vector_t FN(make)(real_t re, real_t im)
{
    return (vector_t){re, im};
}
