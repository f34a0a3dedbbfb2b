/*
 * Products of unsigned bytes with signed ones, as a CPU's vector instructions make them. The host
 * has included math/real/base.cl.
 */

/*
 * pair_products() multiplies the bytes and adds each two neighbours, whose sum must fit in a short.
 * add_pairs() adds neighbours again. Both forms give the same integers.
 */
#if defined(__AVX2__) && HAS_BUILTIN(__builtin_ia32_pmaddubsw256)

typedef char char32 __attribute__((vector_size(32)));

INLINE short16 pair_products(uint8 unsigned_bytes, uint8 signed_bytes)
{
    return __builtin_ia32_pmaddubsw256(__builtin_astype(unsigned_bytes, char32),
                                       __builtin_astype(signed_bytes, char32));
}

INLINE int8 add_pairs(short16 pairs)
{
    return __builtin_ia32_pmaddwd256(pairs, (short16)1);
}

#else

INLINE short16 pair_products(uint8 unsigned_bytes, uint8 signed_bytes)
{
    short16 left = as_short16(unsigned_bytes), right = as_short16(signed_bytes);
    short16 low = as_short16(as_ushort16(right) << 8) >> 8;
    return (left & (short)0xFF) * low + as_short16(as_ushort16(left) >> 8) * (right >> 8);
}

INLINE int8 add_pairs(short16 pairs)
{
    return (as_int8(as_uint8(pairs) << 16) >> 16) + (as_int8(pairs) >> 16);
}

#endif

/*
 * dot_quads() adds to `sums` the dot product of each lane's four bytes. That is exact for any x
 * unless pairs_may_overflow(w). The built-ins for VNNI change their types between releases of LLVM.
 */
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)

INLINE uint16 dot_quads(uint16 x, uint16 w, uint16 sums)
{
#ifdef __AVX512VNNI__
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(w));
    return sums;
#else
    uint8 low = sums.lo, high = sums.hi;
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(low) : "x"(x.lo), "x"(w.lo));
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(high) : "x"(x.hi), "x"(w.hi));
    return (uint16)(low, high);
#endif
}

INLINE bool pairs_may_overflow(uint16 w)
{
    return false;
}

#else

INLINE uint16 dot_quads(uint16 x, uint16 w, uint16 sums)
{
    return sums + as_uint16((int16)(add_pairs(pair_products(x.lo, w.lo)),
                                    add_pairs(pair_products(x.hi, w.hi))));
}

/* 255 times a sum from -128 to 128 fits, and two bytes of opposite signs are never worse. */
INLINE bool pairs_may_overflow(uint16 w)
{
    const short most = 128;
    short16 low = pair_products(0x01010101, w.lo), high = pair_products(0x01010101, w.hi);
    return ANY_LANE(max(as_ushort16(low + most), as_ushort16(high + most)) > (ushort)(2 * most));
}

#endif
