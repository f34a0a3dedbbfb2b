/* Interleaving the lanes of two vectors. The low half is a0 b0 a1 b1 ..., and the high the rest. */

INLINE vector_t FN(zip_low)(vector_t a, vector_t b)
{
    vector_t zipped;
    zipped.even = a.lo;
    zipped.odd = b.lo;
    return zipped;
}

INLINE vector_t FN(zip_high)(vector_t a, vector_t b)
{
    vector_t zipped;
    zipped.even = a.hi;
    zipped.odd = b.hi;
    return zipped;
}
