/*
 * Rotary position embedding, in both schedules. Loop 0 is the rotated elements of a head, and a
 * task turns RUN vectors of its pairs. It reads a pair before it writes it, so y may be x.
 * With HAS_POSITIONS, the geometry gives the offsets of the tables' first rows.
 */
#include "lib/storage/zip.cl"
#include "ops/indexing/axis.cl"
#include "ops/rope_args.h"

#define ELEMENT_OFFSET(operand, i) (at.of[operand] + (i)*LANE_STRIDE(g, operand))
#define READ_X(i, lanes) LOAD_X(x + ELEMENT_OFFSET(ROPE_X, i), LANE_STRIDE(g, ROPE_X), lanes)
#define WRITE_Y(i, lanes, value)                                                                   \
    STORE_Y(y + ELEMENT_OFFSET(ROPE_Y, i), LANE_STRIDE(g, ROPE_Y), lanes, value)

/* Turn `lanes` pairs, from pair i on. Without a row of the tables, those read as zeros. */
INLINE void rope_turn(const __global X_t *x, const __global COS_t *cosines,
                      const __global SIN_t *sines, __global Y_t *y, const geometry *g, cursor at,
                      bool has_row, index_t i, int lanes)
{
    vector_t c = 0, s = 0;
    if (has_row) {
        c = LOAD_COS(cosines + ELEMENT_OFFSET(ROPE_COS, i), LANE_STRIDE(g, ROPE_COS), lanes);
        s = LOAD_SIN(sines + ELEMENT_OFFSET(ROPE_SIN, i), LANE_STRIDE(g, ROPE_SIN), lanes);
    }
#if INTERLEAVED
    int low_lanes = min(2 * lanes, WIDTH), high_lanes = 2 * lanes - low_lanes;
    vector_t low = READ_X(2 * i, low_lanes), high = low;
    if (high_lanes > 0)
        high = READ_X(2 * i + WIDTH, high_lanes);
    vector_t a = (vector_t)(low.even, high.even), b = (vector_t)(low.odd, high.odd);
#else
    index_t partner = i + g->sizes[0] / 2;
    vector_t a = READ_X(i, lanes), b = READ_X(partner, lanes);
#endif

    vector_t new_a = a * c - b * s, new_b = a * s + b * c;

#if INTERLEAVED
    WRITE_Y(2 * i, low_lanes, FN(zip_low)(new_a, new_b));
    if (high_lanes > 0)
        WRITE_Y(2 * i + WIDTH, high_lanes, FN(zip_high)(new_a, new_b));
#else
    WRITE_Y(i, lanes, new_a);
    WRITE_Y(partner, lanes, new_b);
#endif
}

__kernel void rope(const __global X_t *x, const __global COS_t *cosines,
                   const __global SIN_t *sines, const __global position_t *positions,
                   __global Y_t *y, __global fault_record *fault, geometry g, rope_rows rows,
                   rope_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t head = task, i = split_off(&head, args.runs) * (RUN * WIDTH);
        index_t end = least(i + RUN * WIDTH, g.sizes[0] / 2);
        cursor at = cursor_advance(&g, cursor_origin(&g), head, 1, args.depth);
        long row = 0;
#if HAS_POSITIONS
        indexed_axis axis = {.size = rows.size, .op = rows.op};
        row = resolve(positions[at.of[ROPE_POSITIONS]], axis, fault);
#endif
        bool has_row = row >= 0;
        const __global COS_t *cos_row = cosines + (has_row ? row * rows.cos_stride : 0);
        const __global SIN_t *sin_row = sines + (has_row ? row * rows.sin_stride : 0);
#if SCHEDULE_CPU
        for (; i + WIDTH <= end; i += WIDTH)
            rope_turn(x, cos_row, sin_row, y, &g, at, has_row, i, WIDTH);
#endif
        if (i < end)
            rope_turn(x, cos_row, sin_row, y, &g, at, has_row, i, end - i);
    }
    KERNEL_EXIT
}
