/* The dot product of two words of four signed bytes each, plus `sum`. */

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
