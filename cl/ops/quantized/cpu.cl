/*
 * quantized_linear in the cpu schedule, for any number of rows. A work-item makes one block of M in
 * one strip of panels.
 *
 * For each chunk of K it stages its rows of x, and then reads its panels in the order of memory.
 * Every work-item stages x for itself, which costs less than a launch would.
 *
 * The arithmetic is that of cpu_float.cl or cpu_int8.cl, one of which the host has included. Each
 * defines x_step, stage_block() and multiply_chunk(), and takes rows in tiles of TILE_ROWS.
 */
#include "ops/quantized/cpu_panel.cl"

typedef struct {
    index_t first, count;
} range;

/* Part i of `count` things. Any half of the parts has half of them, as a core may take just that.
 */
INLINE range share_of(index_t count, index_t parts, index_t i)
{
    index_t first = count * i / parts;
    return (range){first, count * (i + 1) / parts - first};
}

/* Only the last block has rows outside whole tiles. */
INLINE range block_rows(const gemm_args *p, index_t block)
{
    range tiles = share_of((p->m + TILE_ROWS - 1) / TILE_ROWS, p->cpu.blocks, block);
    index_t first = tiles.first * TILE_ROWS;
    return (range){first, least(tiles.count * TILE_ROWS, p->m - first)};
}

/* The first loop has constant sizes, and so no branches, for the usual block. */
OUT_OF_LINE void stage_row(__local x_step *to, const __global A_t *x, index_t stride, int count,
                           int block)
{
    int k = 0;
    for (; block == STEP && stride == 1 && k + STEP <= count; k += STEP)
        stage_block(to++, x + k, 1, STEP, STEP);
    for (; k < count; k += block, to += block / STEP)
        stage_block(to, x + k * stride, stride, min(count - k, block), block);
}

INLINE panel_chunk chunk_of(const __global int *b, const gemm_args *p, index_t channel,
                            k_range chunk)
{
    const int near = 8; /* Steps that take about as long as a read from memory. */
    const quantized_weight *w = &p->quantized;
    index_t block = chunk.first >> w->block_shift;
    return (panel_chunk){
        .codes = (const __global int16 *)codes_of(b, w, channel) + chunk.first / CODES_PER_WORD,
        .scales = scales_of(b, w, channel) + block * PANEL,
        .zeros = zeros_of(b, w, channel) + block * PANEL,
        .steps = (chunk.count + STEP - 1) / STEP,
        .block_shift = w->block_shift - (STEP == 16 ? 4 : 5),
        .lookahead = chunk.count == p->k ? near : w->words / STEP_WORDS,
    };
}

/*
 * A row of `staged` has one step more than a chunk, to spread the rows over the cache's sets. A row
 * of `sums` has a vector for each panel of the strip, and with GATED as many again.
 */
__kernel void quantized_cpu(GEMM_PARAMETERS, __local float16 *restrict weights,
                            __local float16 *restrict staged,
                            __local float16 *restrict sums LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t item = get_global_id(0);
    range rows = block_rows(&p, item % p.cpu.blocks);
    range panels = share_of((p.n + PANEL - 1) / PANEL, p.cpu.panels, item / p.cpu.blocks);
    __local x_step *x = (__local x_step *)staged;
    index_t x_stride = p.cpu.chunk_k / STEP + 1, sums_stride = panels.count * (1 + GATED);

    for (index_t i = 0; i < rows.count * sums_stride; i++)
        sums[i] = 0;
    for (index_t done = 0; done < p.k; done += p.cpu.chunk_k) {
        k_range chunk = {done, least(p.cpu.chunk_k, p.k - done)};
        for (index_t r = 0; r < rows.count; r++)
            stage_row(x + r * x_stride, a + gemm_offset(&p.a, p.a.offset, rows.first + r, done),
                      p.a.column_stride, chunk.count, 1 << p.quantized.block_shift);
        for (index_t i = 0; i < sums_stride; i++) {
            index_t channel = (panels.first + i) * PANEL;
            if (GATED && i >= panels.count)
                channel += p.n - panels.count * PANEL;
            panel_chunk w = chunk_of(b, &p, channel, chunk);
            multiply_chunk(x, x_stride, sums + i, sums_stride, rows.count, &w, weights);
        }
    }

    for (index_t r = 0; r < rows.count; r++, sums += sums_stride) {
        NO_UNROLL
        for (index_t i = 0; i < panels.count; i++)
            quantized_epilogue(sums[i], sums[GATED * panels.count + i], rows.first + r,
                               (panels.first + i) * PANEL, &p, out, bias, residual, act);
    }
    KERNEL_EXIT
}
