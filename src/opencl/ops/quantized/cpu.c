/* quantized_linear in the cpu schedule: cl/ops/quantized/cpu.cl. */
#include <math.h>

#include "opencl/ops/quantized/linear.h"

enum { MAX_STEP = 32, PANEL_ROW_BYTES = PANEL * sizeof(cl_float) };

typedef struct cpu_variant {
    gemm_variant gemm;
    uint16_t step;
    uint8_t is_int8, is_gated;
} cpu_variant;

static void write_kernel(source *s, const void *variant)
{
    const cpu_variant *v = variant;
    quantized_write(s, &v->gemm, v->is_gated);
    source_define_int(s, "STEP", v->step);
    source_define_int(s, "TILE_ROWS", v->gemm.item_rows);
    source_include(s, v->is_int8 ? "ops/quantized/cpu_int8.cl" : "ops/quantized/cpu_float.cl",
                   CLARION_F32);
    source_include(s, "ops/quantized/cpu.cl", CLARION_F32);
}

static const kernel_recipe recipe = {"quantized_cpu", write_kernel};

static int64_t block_of(const gemm_problem *p)
{
    return (int64_t)1 << p->quantized->args.block_shift;
}

/* In f32, a tile's sums take 12 registers of AVX2 or AVX-512. int8 needs more room to unpack. */
static int64_t tile_rows(const clarion_queue *queue, bool is_int8)
{
    return is_int8 ? 4 : register_lanes(queue, CLARION_F32) == PANEL ? 12 : 6;
}

static cpu_variant variant_of(const clarion_queue *queue, const quantized_problem *p)
{
    gemm_variant general = gemm_variant_of(queue, &p->gemm);
    general.operands.width = PANEL;
    return (cpu_variant){
        .gemm = {.operands = general.operands,
                 .item_rows = (uint8_t)tile_rows(queue, p->allows_int8),
                 .quantized = general.quantized},
        .step = (uint16_t)min_i64(block_of(&p->gemm), MAX_STEP),
        .is_int8 = p->allows_int8,
        .is_gated = p->is_gated,
    };
}

/* The size of the kernel's x_step. */
static int64_t staged_step_bytes(const cpu_variant *v)
{
    int64_t float_bytes = sizeof(cl_float);
    return v->is_int8 ? v->step + 2 * float_bytes : v->step * float_bytes;
}

static bool dequantizes(const gemm_problem *p, const cpu_variant *v)
{
    return !v->is_int8 && p->m >= v->gemm.item_rows;
}

/*
 * Whole blocks. A chunk of a panel stays in the first-level cache, so it is short if dequantised.
 * Otherwise one tile's rows of it may take a quarter of local memory.
 */
static int64_t choose_chunk(const clarion_queue *queue, const gemm_problem *p, const cpu_variant *v)
{
    enum { MAX_DEQUANTIZED_K = 256, MAX_K = 8192 };
    int64_t step_bytes = min_i64(p->m, v->gemm.item_rows) * staged_step_bytes(v);
    int64_t most =
        dequantizes(p, v)
            ? MAX_DEQUANTIZED_K
            : min_i64(queue->device->local_memory_bytes / 4 / step_bytes * v->step, MAX_K);
    int64_t block = block_of(p), blocks = divide_up(p->k, block);
    return divide_up(blocks, divide_up(blocks, max_i64(most / block, 1))) * block;
}

/* A few work-items for each core, if each then has enough steps to pay for staging x. */
static int64_t wanted_items(const clarion_queue *queue, double steps)
{
    enum { ITEMS_PER_CORE = 4, MIN_ITEM_STEPS = 512 };
    int64_t cores = queue->device->info.compute_units;
    int64_t items = (int64_t)fmin(steps / MIN_ITEM_STEPS + 1, (double)(ITEMS_PER_CORE * cores));
    return items > cores ? items / cores * cores : items;
}

/* False if local memory is too small even for one tile of one panel. */
static bool plan_launch(gemm_launch *launch, const clarion_queue *queue, const gemm_problem *p,
                        const cpu_variant *v)
{
    /* Dequantising is dear, so those blocks are tall. Rounding x is dear, so those are wide. */
    enum { MAX_FLOAT_ROWS = 132, MAX_INT8_ROWS = 16, STEPS_PER_VECTOR = 16 };
    int64_t chunk = choose_chunk(queue, p, v), tile = v->gemm.item_rows;
    int64_t weights_bytes = (dequantizes(p, v) ? chunk : 1) * PANEL_ROW_BYTES;
    int64_t staged_row_bytes = (chunk / v->step + 1) * staged_step_bytes(v);
    int64_t room = queue->device->local_memory_bytes / 8 * 7 - weights_bytes;

    /* What one row of one panel of the output takes. */
    int64_t halves = v->is_gated ? 2 : 1, cell_bytes = halves * PANEL_ROW_BYTES;
    int64_t cell_steps = halves * divide_up(p->k, v->step);
    int64_t max_cells = item_vector_limit(queue) * STEPS_PER_VECTOR / cell_steps;

    int64_t max_rows = min_i64(v->is_int8 ? MAX_INT8_ROWS : MAX_FLOAT_ROWS,
                               min_i64(room / 2 / staged_row_bytes, max_cells));
    int64_t tiles = divide_up(p->m, tile), blocks = divide_up(tiles, max_i64(max_rows / tile, 1));
    int64_t rows = min_i64(divide_up(tiles, blocks) * tile, p->m);

    int64_t panels = divide_up(p->n, PANEL);
    int64_t staged_bytes = round_up(rows * staged_row_bytes, PANEL_ROW_BYTES);
    max_cells = min_i64(max_cells, min_i64(room / 4, room - staged_bytes) / cell_bytes);
    int64_t items = wanted_items(queue, (double)(p->m * panels) * (double)cell_steps);
    int64_t strips = max_i64(divide_up(panels, max_i64(max_cells / rows, 1)),
                             min_i64(divide_up(items, blocks), panels));
    int64_t sums_bytes = rows * divide_up(panels, strips) * cell_bytes;
    *launch = (gemm_launch){
        .cpu = {.panels = strips, .blocks = blocks, .chunk_k = chunk},
        .groups = strips * blocks,
        .group_size = 1,
        .local_count = 3,
        .locals = {ARG_LOCAL(weights_bytes), ARG_LOCAL(staged_bytes), ARG_LOCAL(sums_bytes)},
    };
    return weights_bytes + staged_bytes + sums_bytes <= queue->device->local_memory_bytes;
}

clarion_status quantized_cpu_run(clarion_queue *queue, const quantized_problem *p,
                                 clarion_message *error)
{
    cpu_variant v = variant_of(queue, p);
    gemm_launch launch;
    if (!plan_launch(&launch, queue, &p->gemm, &v))
        return CLARION_DECLINED;
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));
    return gemm_enqueue(queue, k, &p->gemm, &v.gemm, &launch, error);
}
