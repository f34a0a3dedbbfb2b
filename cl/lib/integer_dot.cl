/* Dot products of the narrow integers in a word. */

/* Of two words of four signed bytes each, plus `sum`. */
INLINE int dot_bytes(uint a, uint b, int sum)
{
#if defined(__NVPTX__) || defined(__NV_CL_C_VERSION)
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return dot_4x8packed_ss_int(a, b) + sum;
#else
    /* Mesa makes one instruction of this where a GPU has it. */
    int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

INLINE int4 dot_channels(uint4 weights, uint x, int4 sums)
{
    return (int4)(dot_bytes(weights.s0, x, sums.s0), dot_bytes(weights.s1, x, sums.s1),
                  dot_bytes(weights.s2, x, sums.s2), dot_bytes(weights.s3, x, sums.s3));
}
