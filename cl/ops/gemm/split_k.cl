/*
 * The second launch of split-K. A holds the partial sums, one matrix for each chunk of K. A row
 * group adds up one vector of the result, and its threads share the chunks. Which thread takes
 * which depends only on the launch, so results repeat bit for bit.
 */
#include "ops/gemm/gemm.cl"
#include "ops/gemm/group_sum.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

__kernel void split_k_sum(GEMM_PARAMETERS SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    row_group t = join_row_group(p.row_groups.threads, p.row_groups.spacing);
    /* A row group without work repeats the last, since it must reach the barriers. */
    index_t vector = least(t.number, p.row_groups.count - 1),
            row_vectors = (p.n + WIDTH - 1) / WIDTH;
    index_t row = vector / row_vectors % p.m, column = vector % row_vectors * WIDTH;
    gemm_origins at = gemm_origins_of(&p, vector / row_vectors / p.m);
    a += gemm_offset(&p.a, at.a, row, column);

    vector_t total = 0, rest = 0;
    for (index_t chunk = t.thread; chunk < p.split.count; chunk += t.size) {
        vector_t partial = LOAD_A(a + chunk * p.split.stride, 1, least(p.n - column, WIDTH));
        rest = kahan_add(&total, FN(op_add)(rest, partial));
    }
    total = group_reduce(t, total, 0 SCRATCH_ARGUMENT);
    if (t.thread == 0 && t.number == vector)
        gemm_epilogue(total, row, column, &p, at, out, bias, residual, act);
    KERNEL_EXIT
}
