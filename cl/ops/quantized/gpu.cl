/*
 * quantized_linear in the gpu schedule, in one launch. A row group makes one vector of the output
 * for ROWS rows, and its threads share the steps of K. All row groups of a work-group have the same
 * rows, and neighbouring work-items read neighbouring channels.
 *
 * The host has included gpu_float.cl or gpu_int8.cl, for add_steps().
 */
#include "lib/tasks.cl"
#include "ops/gemm/group_sum.cl"
#include "ops/quantized/step.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

/* Add up the row group's sums. Its threads take turns at the rows, and finish theirs together. */
INLINE void finish_rows(float4 sums[ROWS], float4 ups[ROWS], row_group t, index_t row,
                        index_t column, const gemm_args *p, __global OUT_t *out,
                        const __global BIAS_t *bias, const __global RESIDUAL_t *residual,
                        activation_args act SCRATCH_PARAMETER)
{
    int rows = ROWS == 1 ? 1 : least(p->m - row, ROWS);
    float4 own = 0, own_up = 0;
    NO_UNROLL
    for (int r = 0; r < rows; r++) {
        int turn = r & (t.size - 1);
        float4 total = group_reduce(t, sums[0], 0 SCRATCH_ARGUMENT);
        float4 up = GATED ? group_reduce(t, ups[0], 0 SCRATCH_ARGUMENT) : total;
        own = turn == t.thread ? total : own;
        own_up = turn == t.thread ? up : own_up;
        bool ends_round = turn == t.size - 1 || r == rows - 1;
        if (ends_round && t.thread <= turn && column < p->n)
            quantized_epilogue(own, own_up, row + r - turn + t.thread, column, p, out, bias,
                               residual, act);
        /* Shifting the sums keeps them in registers. */
        UNROLL
        for (int i = 1; i < ROWS; i++) {
            sums[i - 1] = sums[i];
            ups[i - 1] = ups[i];
        }
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
quantized_gpu(GEMM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    /* Not a parameter: zink gives no room to that of a kernel with a required size. */
    __local group_slot scratch[GROUP_SIZE];
    row_group t = join_row_group(p.row_groups.threads, p.row_groups.spacing);
    /* Work-groups that follow one another read the same channels, while those are in the cache. */
    index_t tiles = (p.m + ROWS - 1) / ROWS, strip = group_number();
    index_t row = split_off(&strip, tiles) * ROWS;
    index_t row_groups = GROUP_SIZE >> log2_of(t.size);
    index_t column = (strip * row_groups + (t.number & (row_groups - 1))) * WIDTH;

    float4 sums[ROWS], ups[ROWS];
    FOR_EACH_ROW (r)
        sums[r] = ups[r] = 0;
    STAGE_DECLARATION
    /* A row group without work repeats the last, since it must reach the barriers. */
    add_steps(sums, ups, a, b, &p, row, least(column, (p.n - 1) & -WIDTH), t.thread,
              t.size STAGE_ARGUMENT);
    finish_rows(sums, ups, t, row, column, &p, out, bias, residual, act SCRATCH_ARGUMENT);
    KERNEL_EXIT
}
