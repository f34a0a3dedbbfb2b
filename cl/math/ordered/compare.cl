/* What is the same for bool, integers and floats. */

INLINE b8_vector FN(op_equal)(vector_t a, vector_t b)
{
    return TO_BOOL(a == b);
}

INLINE b8_vector FN(op_not_equal)(vector_t a, vector_t b)
{
    return TO_BOOL(a != b);
}

INLINE b8_vector FN(op_less_than)(vector_t a, vector_t b)
{
    return TO_BOOL(a < b);
}

INLINE b8_vector FN(op_less_equal)(vector_t a, vector_t b)
{
    return TO_BOOL(a <= b);
}

INLINE b8_vector FN(op_greater_than)(vector_t a, vector_t b)
{
    return TO_BOOL(a > b);
}

INLINE b8_vector FN(op_greater_equal)(vector_t a, vector_t b)
{
    return TO_BOOL(a >= b);
}

INLINE vector_t FN(op_where)(b8_vector condition, vector_t a, vector_t b)
{
    return CONVERT(signed_lane_t, condition != (uchar)0) ? a : b;
}

INLINE vector_t FN(op_real)(vector_t x)
{
    return x;
}

INLINE vector_t FN(op_imag)(vector_t x)
{
    return (vector_t)0;
}

INLINE vector_t FN(op_conj)(vector_t x)
{
    return x;
}
