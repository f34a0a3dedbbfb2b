/*
 * The stream of <clarion/random.h>, a task at a time. A task is one vector in the gpu schedule,
 * where WIDTH is 4 or 8. In the cpu schedule it has a counter for each lane.
 */
#include "lib/storage/zip.cl"

/* A word is the low half of a ulong, where a widening multiplication wants it. */
#if SCHEDULE_CPU
#define TASK_VECTORS 4
typedef VECTOR(ulong) word_t;
#else
#define TASK_VECTORS 1
typedef ulong word_t;
#endif

/* Philox4x32-10 of the counter offset + block. The high halves of the results mean nothing. */
INLINE void philox(word_t w[4], ulong seed, ulong offset, word_t block)
{
    w[0] = offset + block;
    w[1] = w[0] >> 32;
    w[2] = w[0] < block ? (word_t)1 : (word_t)0;
    w[3] = 0;
    UNROLL
    for (uint i = 0; i < 10; i++) {
        word_t first = (w[0] & 0xFFFFFFFFul) * 0xD2511F53ul;
        word_t second = (w[2] & 0xFFFFFFFFul) * 0xCD9E8D57ul;
        w[0] = (second >> 32) ^ w[1] ^ (ulong)((uint)seed + i * 0x9E3779B9u);
        w[2] = (first >> 32) ^ w[3] ^ (ulong)((uint)(seed >> 32) + i * 0xBB67AE85u);
        w[1] = second;
        w[3] = first;
    }
}

#if !SCHEDULE_CPU
INLINE int4 draw_block(ulong seed, ulong offset, ulong block)
{
    word_t w[4];
    philox(w, seed, offset, block);
    return as_int4((uint4)((uint)w[0], (uint)w[1], (uint)w[2], (uint)w[3]) >> 8);
}
#endif

/* A uniform 24-bit integer for each of the task's elements, in order. */
INLINE void draw_task(i32_vector draws[TASK_VECTORS], ulong seed, ulong offset, index_t task)
{
#if SCHEDULE_CPU
    word_t w[4];
    philox(w, seed, offset, (ulong)task * WIDTH + CONVERT(ulong, LANE_NUMBERS));
    i32_vector top[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        top[i] = AS(int, CONVERT(uint, w[i]) >> 8);
    i32_vector low_even = zip_low_i32(top[0], top[2]), low_odd = zip_low_i32(top[1], top[3]);
    i32_vector high_even = zip_high_i32(top[0], top[2]), high_odd = zip_high_i32(top[1], top[3]);
    draws[0] = zip_low_i32(low_even, low_odd);
    draws[1] = zip_high_i32(low_even, low_odd);
    draws[2] = zip_low_i32(high_even, high_odd);
    draws[3] = zip_high_i32(high_even, high_odd);
#elif WIDTH == 8
    draws[0] = (int8)(draw_block(seed, offset, 2 * task), draw_block(seed, offset, 2 * task + 1));
#else
    draws[0] = draw_block(seed, offset, task);
#endif
}
