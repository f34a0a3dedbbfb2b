/* Logic on bool, whose lanes are 0 or 1. */

INLINE vector_t FN(op_bitwise_and)(vector_t a, vector_t b)
{
    return a & b;
}

INLINE vector_t FN(op_bitwise_or)(vector_t a, vector_t b)
{
    return a | b;
}

INLINE vector_t FN(op_bitwise_xor)(vector_t a, vector_t b)
{
    return a ^ b;
}

INLINE vector_t FN(op_add)(vector_t a, vector_t b)
{
    return a | b;
}

INLINE vector_t FN(op_multiply)(vector_t a, vector_t b)
{
    return a & b;
}

INLINE vector_t FN(op_maximum)(vector_t a, vector_t b)
{
    return a | b;
}

INLINE vector_t FN(op_minimum)(vector_t a, vector_t b)
{
    return a & b;
}

INLINE vector_t FN(op_bitwise_not)(vector_t x)
{
    return x ^ (uchar)1;
}

INLINE b8_vector FN(op_isnan)(vector_t x)
{
    return (b8_vector)0;
}

INLINE b8_vector FN(op_isinf)(vector_t x)
{
    return (b8_vector)0;
}

INLINE b8_vector FN(op_isfinite)(vector_t x)
{
    return (b8_vector)1;
}
