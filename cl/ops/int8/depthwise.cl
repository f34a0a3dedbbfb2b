/* A depthwise integer layer, in both schedules. A task is a strip of the lanes of one row. */
#include "ops/int8/layer.cl"

/* A run is a single tap, and each lane has its own channel of x. */
INLINE sums_t sum_taps(const __global uchar *x, const __global uchar *weight, const int8_args *p,
                       int x_zero, i32_vector zeros)
{
    sums_t sums = 0;
    for (index_t tap = 0; tap < p->depth; tap += p->line_runs, x += p->line_stride) {
        for (index_t i = 0; i < p->line_runs; i++) {
            u8_vector codes = load_whole_u8(weight + (tap + i) * PANEL) ^ (uchar)p->weight_flip;
            i32_vector values = CONVERT(int, load_whole_u8(x + i * p->run_stride)) - x_zero;
            sums += AS(uint, values * (CONVERT(int, codes) - zeros));
        }
    }
    return sums;
}

__kernel void int8_depthwise(const __global uchar *restrict x,
                             const __global uchar *restrict weight, LAYER_PARAMETERS,
                             task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t row = task;
        index_t lane = split_off(&row, p.strips) * p.chunk, set = split_off(&row, p.sets);
        row_origins at = locate_row(&p, set, row);
        NO_UNROLL
        for (index_t end = least(lane + p.chunk, p.lanes); lane < end; lane += WIDTH) {
            lane_span span = span_at(&p, set, lane);
            index_t filter = (set * p.panels + lane / PANEL) * p.depth * PANEL + lane % PANEL;
            sums_t sums = sum_taps(x + at.x + lane, weight + filter, &p, table[TABLE_X_ZERO],
                                   table_row(table, span, ROW_WEIGHT_ZERO));
            finish_sums(sums, at, span, table, y, residual, &p, act);
        }
    }
    KERNEL_EXIT
}
