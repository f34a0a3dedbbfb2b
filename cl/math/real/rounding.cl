/* Rounding to integers. Clang's built-ins are one instruction, where PoCL's are several. */
#include "math/real/base.cl"

#ifndef ROUND_WITH
#if NATIVE_CPU && HAS_BUILTIN(__builtin_elementwise_roundeven)
#define ROUND_WITH(opencl, clang) clang
#else
#define ROUND_WITH(opencl, clang) opencl
#endif
#endif

INLINE real_t FN(op_floor)(real_t x)
{
    return ROUND_WITH(floor(x), __builtin_elementwise_floor(x));
}

INLINE real_t FN(op_ceil)(real_t x)
{
    return ROUND_WITH(ceil(x), __builtin_elementwise_ceil(x));
}

INLINE real_t FN(op_trunc)(real_t x)
{
    return ROUND_WITH(trunc(x), __builtin_elementwise_trunc(x));
}

INLINE real_t FN(op_round)(real_t x)
{
    return ROUND_WITH(rint(x), __builtin_elementwise_roundeven(x));
}

/* A value too large for an integer of its own width is a multiple of 256. */
INLINE u8_vector FN(op_to_byte)(real_t x)
{
    real_t small = FN(magnitude)(x) < BY_PRECISION(0x1p31f, 0x1p63) ? x : REAL(0.0);
    return CONVERT(uchar, AS_BITS(CONVERT(signed_lane_t, small)));
}
