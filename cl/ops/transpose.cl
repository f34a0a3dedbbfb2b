/*
 * A copy whose target is contiguous along loop 0, and whose source is along loop 1. It goes by
 * square tiles, so that both are used a whole cache line at a time. A task is a block of
 * BLOCK_0 by BLOCK_1 elements. The host has bound SOURCE and TARGET.
 */
#include "lib/launch.cl"
#include "lib/tasks.cl"
#include "ops/transpose_args.h"

/* The rectangle of loops 0 and 1 from some corner to their ends. */
typedef struct {
    const __global SOURCE_t *source;
    __global TARGET_t *target;
    index_t source_stride, target_stride; /* Along loop 0, and along loop 1. */
    index_t size_0, size_1;
} region;

INLINE region move_corner(region r, index_t by_0, index_t by_1)
{
    r.source += by_0 * r.source_stride + by_1;
    r.target += by_0 + by_1 * r.target_stride;
    r.size_0 -= by_0;
    r.size_1 -= by_1;
    return r;
}

INLINE region find_block(const __global SOURCE_t *source, __global TARGET_t *target,
                         const geometry *g, index_t depth, index_t task)
{
    index_t block_1 = split_off(&task, (g->sizes[1] + BLOCK_1 - 1) / BLOCK_1);
    index_t block_0 = split_off(&task, (g->sizes[0] + BLOCK_0 - 1) / BLOCK_0);
    cursor at = cursor_advance(g, cursor_origin(g), task, 2, depth);
    region whole = {source + at.of[SOURCE],
                    target + at.of[TARGET],
                    STRIDE(g, 0, SOURCE),
                    STRIDE(g, 1, TARGET),
                    g->sizes[0],
                    g->sizes[1]};
    return move_corner(whole, block_0 * BLOCK_0, block_1 * BLOCK_1);
}

#if SCHEDULE_CPU

#if IN_REGISTERS
/* Zipping the first half of the vectors with the second, log2(WIDTH) times, transposes them. */
INLINE void copy_whole_tile(region r)
{
    vector_t lines[WIDTH], zipped[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        lines[i] = LOAD_SOURCE(r.source + i * r.source_stride, 1, WIDTH);
    UNROLL
    for (int done = 1; done < WIDTH; done *= 2) {
        UNROLL
        for (int i = 0; i < WIDTH / 2; i++) {
            zipped[2 * i] = FN(zip_low)(lines[i], lines[i + WIDTH / 2]);
            zipped[2 * i + 1] = FN(zip_high)(lines[i], lines[i + WIDTH / 2]);
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            lines[i] = zipped[i];
    }
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        STORE_TARGET(r.target + i * r.target_stride, 1, WIDTH, lines[i]);
}
#endif

INLINE void copy_tile(region r)
{
#if IN_REGISTERS
    if (r.size_0 >= WIDTH && r.size_1 >= WIDTH) {
        copy_whole_tile(r);
        return;
    }
#endif
    NO_UNROLL
    for (index_t j = 0; j < least(r.size_1, WIDTH); j++) {
        NO_UNROLL
        for (index_t i = 0; i < least(r.size_0, WIDTH); i++)
            r.target[i + j * r.target_stride] = r.source[i * r.source_stride + j];
    }
}

__kernel void transpose(const __global SOURCE_t *source, __global TARGET_t *target, geometry g,
                        transpose_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        region block = find_block(source, target, &g, args.depth, task);
        for (index_t j = 0; j < least(block.size_1, BLOCK_1); j += WIDTH) {
            NO_UNROLL
            for (index_t i = 0; i < least(block.size_0, BLOCK_0); i += WIDTH)
                copy_tile(move_corner(block, i, j));
        }
    }
    KERNEL_EXIT
}

#else

/* Elements that a work-item loads before it stores any, to keep the loads in flight together. */
#define IN_FLIGHT 4

/* A work-group takes a block, which is one tile. The extra column avoids bank conflicts. */
__kernel void transpose(const __global SOURCE_t *source, __global TARGET_t *target, geometry g,
                        transpose_args args LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    __local SOURCE_t tile[BLOCK_0][BLOCK_1 + 1];
    region r = find_block(source, target, &g, args.depth, group_number());
    uint items = get_local_size(0);
    for (uint first = get_local_id(0); first < BLOCK_0 * BLOCK_1; first += IN_FLIGHT * items) {
        /* Past an edge it reads the edge again, which needs no branch. */
        SOURCE_t x[IN_FLIGHT];
        UNROLL
        for (uint n = 0, k = first; n < IN_FLIGHT; n++, k += items)
            x[n] = r.source[least(k / BLOCK_1, r.size_0 - 1) * r.source_stride +
                            least(k % BLOCK_1, r.size_1 - 1)];
        UNROLL
        for (uint n = 0, k = first; n < IN_FLIGHT; n++, k += items)
            if (k < BLOCK_0 * BLOCK_1)
                tile[k / BLOCK_1][k % BLOCK_1] = x[n];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = get_local_id(0); k < BLOCK_0 * BLOCK_1; k += items) {
        int i = k % BLOCK_0, j = k / BLOCK_0;
        if (i < r.size_0 && j < r.size_1)
            r.target[i + j * r.target_stride] = tile[i][j];
    }
    KERNEL_EXIT
}

#endif
