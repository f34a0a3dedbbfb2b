/*
 * dynamic_quantize of adjacent elements. Each work-group takes a part of x. In a first launch it
 * finds the part's two extremes. In the second it finds the range of a *sample*, which is all those
 * extremes, and quantises its part. A small x is its own sample, and needs no first launch.
 *
 * The host has included dynamic_range.cl.
 */
#include "lib/row_group.cl"
#include "ops/int8/args.h"
#include "ops/int8/codes.cl"

INLINE float greatest_lane(real_t x)
{
    UNROLL
    for (int lanes = WIDTH; lanes > 1; lanes >>= 1)
        x = FN(at_least)(EVEN_LANES(x), ODD_LANES(x));
    return x.s0;
}

/* How far the numbers reach above 0, in the even lanes, and below it, in the odd ones. */
INLINE group_value find_reach(row_group rg, const __global float *x,
                              index_t count SCRATCH_PARAMETER)
{
    real_t above = 0, below = 0;
    index_t at = rg.thread * WIDTH;
    for (; at + WIDTH <= count; at += rg.size * WIDTH) {
        real_t values = LOAD_X(x + at, 1, WIDTH);
        above = FN(at_least)(above, values);
        below = FN(at_most)(below, values);
    }
    if (at < count) {
        real_t values = LOAD_X(x + at, 1, count - at);
        above = FN(at_least)(above, values);
        below = FN(at_most)(below, values);
    }
    group_value reach = greatest_lane(above);
    reach.odd = greatest_lane(-below);
    return group_reduce(rg, reach, 0 SCRATCH_ARGUMENT);
}

INLINE void quantize_lanes(__global uchar *y, const __global float *x, int lanes, float scale,
                           float zero)
{
    real_t codes = round_to_code(FN(nearest_quotient)(LOAD_X(x, 1, lanes), scale), zero) + zero;
    STORE_Y(y, 1, lanes, CONVERT(uchar, CONVERT(int, codes)));
}

__kernel void dynamic_quantize(const __global float *x, __global float *sample, __global uchar *y,
                               __global float *scale_out, __global uchar *zero_out,
                               dynamic_args p SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    row_group rg = join_row_group(get_local_size(0), 1);
    index_t first = rg.number * p.part, count = least(p.part, p.count - first);
    x += p.x_offset + first;
    y += p.y_offset + first;
    group_value reach = find_reach(rg, p.finds_extremes ? x : sample + p.sample_offset,
                                   p.finds_extremes ? count : p.sample_count SCRATCH_ARGUMENT);
    if (p.finds_extremes) {
        if (rg.thread == 0)
            vstore2((float2)(reach.s0, -reach.s1), rg.number, sample);
    } else {
        float range = reach.s0 + reach.s1;
        float scale = range == 0 ? 1 : divide_nearest(range, 255);
        float zero = round_to_code(divide_nearest(reach.s1, scale), 0).s0;
        if (rg.number == 0 && rg.thread == 0) {
            scale_out[p.scale_offset] = scale;
            zero_out[p.zero_offset] = zero;
        }
        index_t at = rg.thread * WIDTH;
        for (; at + WIDTH <= count; at += rg.size * WIDTH)
            quantize_lanes(y + at, x + at, WIDTH, scale, zero);
        if (at < count)
            quantize_lanes(y + at, x + at, count - at, scale, zero);
    }
    KERNEL_EXIT
}
