/* GEMM in the cpu schedule: cl/ops/gemm/cpu.cl. */
#include "opencl/ops/gemm/kernel.h"

enum {
    /* With 4 vectors the tile takes 29 of 32 registers, and with 2 it takes 15 of 16. */
    TILE_ROWS = 6,
    /* A chunk of a panel, 128 KiB at most, stays in a core's second-level cache. It is also the
       longest block that cl/ops/gemm/kahan.cl allows. */
    MAX_CHUNK_K = 512,
    /* Each block of M packs its own panel of B, so blocks are tall unless B is packed already. */
    MAX_BLOCK_TILES = 128,
    MAX_PACKED_BLOCK_TILES = 32,
    /* With this many work-items, it matters little whether the cores get equal shares. */
    ITEMS_PER_CORE = 8
};

/* OpenCL does not tell the number of registers. AVX-512 and 64-bit Arm have 32. */
static int64_t tile_vectors(const clarion_queue *queue)
{
#ifdef __aarch64__
    int64_t untuned = 4;
#else
    int64_t untuned = queue->device->native_vector_bytes >= 64 ? 4 : 2;
#endif
    return knob_or(&queue->knobs, KNOB_TILE_COLUMNS, untuned);
}

int64_t gemm_tile_rows(const clarion_queue *queue)
{
    return knob_or(&queue->knobs, KNOB_TILE_ROWS, TILE_ROWS);
}

int64_t gemm_panel_columns(const clarion_queue *queue, clarion_dtype dtype)
{
    return tile_vectors(queue) * register_lanes(queue, dtype);
}

static bool stages_a(const gemm_variant *v)
{
    return loader_is_im2col(v->a_loader) || dtype_in(v->operands.dtypes[OPERAND_A], DTYPES_HALF);
}

/* Whether the microkernel can afford an inlined copy of the epilogue for each of its sums. */
static bool epilogue_is_short(const operands_variant *v)
{
    bool is_simple = !v->activation || v->activation == CLARION_OP_RELU ||
                     (v->activation == CLARION_OP_CLAMP && v->flag);
    return is_simple && v->dtypes[OPERAND_OUT] == CLARION_F32;
}

static void write_kernel(source *s, const void *variant)
{
    const gemm_variant *v = variant;
    source_define_int(s, "TILE_ROWS", v->item_rows);
    source_define_int(s, "TILE_VECTORS", v->tile);
    source_define_int(s, "STAGES_A", stages_a(v));
    source_define_int(s, "USES_BAND", v->a_loader == LOADER_IM2COL_BAND);
    source_define_int(s, "EPILOGUE_IN_REGISTERS", epilogue_is_short(&v->operands));
    gemm_write(s, v, "ops/gemm/cpu.cl");
}

static const kernel_recipe recipe = {"gemm_cpu", write_kernel};

typedef struct cpu_plan {
    gemm_blocking blocking;
    int64_t panel_bytes, sums_bytes, staged_bytes; /* Of local memory. */
} cpu_plan;

/* The fewest blocks that fit, and then more until the cores get equal shares. */
static int64_t count_blocks(const clarion_queue *queue, const gemm_problem *p, int64_t panels,
                            bool panels_are_equal, int64_t max_tiles)
{
    enum { MIN_ITEM_WORK = 1 << 17 };
    int64_t cores = queue->device->info.compute_units;
    int64_t tiles = divide_up(p->m, gemm_tile_rows(queue));
    int64_t batch = gemm_batch_count(p);
    int64_t equal_items = batch * (panels_are_equal ? panels : 1); /* For each block. */
    int64_t row_work = min_i64(p->n / panels * p->k, MIN_ITEM_WORK);
    int64_t max_blocks = min_i64(tiles, p->m / divide_up(MIN_ITEM_WORK, row_work));
    int64_t blocks = divide_up(tiles, max_tiles);
    while (blocks < max_blocks && batch * panels * blocks < ITEMS_PER_CORE * cores &&
           equal_items * blocks % cores != 0)
        blocks++;
    return blocks;
}

static cpu_plan plan_blocks(const clarion_queue *queue, const gemm_problem *p,
                            const gemm_variant *v)
{
    int64_t width = v->operands.width;
    int64_t lane_bytes = dtype_size(operands_sum_type(&v->operands));
    int64_t panel_row_bytes = v->tile * width * lane_bytes;
    int64_t tile_bytes =
        v->item_rows * panel_row_bytes * (v->uses_kahan ? 2 : 1); /* With the totals. */
    /* A third of local memory for the panel, a third for the sums, and the rest for rows of a. */
    int64_t share = queue->device->local_memory_bytes / 3;

    int64_t max_chunk_k =
        min_i64(knob_or(&queue->knobs, KNOB_TILE_DEPTH, MAX_CHUNK_K),
                share / max_i64(panel_row_bytes, 2 * lane_bytes * v->item_rows) / width * width);
    int64_t chunks = divide_up(p->k, max_chunk_k);
    int64_t chunk = round_up(divide_up(p->k, chunks), width);

    bool is_packed = v->b_loader == LOADER_PACKED;
    int64_t max_tiles = is_packed ? MAX_PACKED_BLOCK_TILES : MAX_BLOCK_TILES;
    max_tiles = min_i64(max_tiles, chunks > 1 ? share / tile_bytes : max_tiles);
    int64_t panels = divide_up(p->n, v->tile * width);
    bool panels_are_equal = divide_up(p->n, width) % (is_packed ? v->tile : panels) == 0;
    int64_t blocks = count_blocks(queue, p, panels, panels_are_equal || panels == 1, max_tiles);
    return (cpu_plan){
        .blocking = {.panels = panels, .blocks = blocks, .chunk_k = chunk, .shares = panels},
        .panel_bytes = (is_packed ? 1 : chunk) * panel_row_bytes,
        .sums_bytes = (chunks > 1 ? divide_up(p->m, blocks * v->item_rows) : 1) * tile_bytes,
        .staged_bytes = (stages_a(v) ? v->item_rows * (chunk + width) : 1) * lane_bytes,
    };
}

/* The most elements in the band of a block with this many rows. */
static double band_elements(const gemm_problem *p, int64_t rows)
{
    const clarion_window *w = p->im2col->window;
    int64_t width = p->im2col->output_width, height = p->m / width;
    int64_t spanned[2] = {min_i64(divide_up(rows - 1, width), height - 1),
                          (height == 1 ? rows : width) - 1};
    double elements = (double)p->im2col->channels;
    for (size_t i = 0; i < 2; i++)
        elements *= (double)(spanned[i] * w->stride[i] + (w->kernel[i] - 1) * w->dilation[i] + 1);
    return elements;
}

/* A work-item copies its band once for all its panels, so it gets as many as leave enough items. */
static int64_t count_shares(const clarion_queue *queue, int64_t panels, int64_t blocks)
{
    int64_t cores = queue->device->info.compute_units, shares = 1;
    while (shares < panels && blocks * shares < ITEMS_PER_CORE * cores &&
           (blocks * shares % cores != 0 || panels % shares != 0))
        shares++;
    return queue->device->needs[WORKAROUND_SHORT_LOOPS] ? panels : shares;
}

/* Plan for cl/ops/gemm/load/a_band.cl, if a band fits and copies less than a_im2col.cl would. */
static bool plan_band(const clarion_queue *queue, const gemm_problem *p, const gemm_variant *v,
                      cpu_plan *plan)
{
    enum { CACHED_BYTES = 256 << 10, MIN_ROWS = 32 };
    if (v->a_loader != LOADER_IM2COL)
        return false;
    const clarion_window *w = p->im2col->window;
    if (w->dilation[1] > 1 && w->kernel[1] > 1 && w->kernel[0] > 1)
        return false;

    /* Shorter blocks have smaller bands, but read a packed B more often, and pack any other. */
    int64_t lane_bytes = dtype_size(operands_sum_type(&v->operands));
    int64_t blocks = plan->blocking.blocks, width = p->im2col->output_width;
    int64_t least_rows = max_i64(MIN_ROWS, p->m > width ? width : 0);
    while (v->b_loader == LOADER_PACKED && p->m / blocks > least_rows &&
           band_elements(p, divide_up(p->m, blocks)) * (double)lane_bytes > CACHED_BYTES)
        blocks += divide_up(blocks, 4);
    int64_t rows = divide_up(p->m, blocks), lanes = v->operands.width;
    int64_t shares = count_shares(queue, plan->blocking.panels, blocks * gemm_batch_count(p));

    double elements = band_elements(p, rows);
    double by_tiles = (double)(rows * w->kernel[0] * round_up(p->k / w->kernel[0], lanes)) *
                      (double)divide_up(plan->blocking.panels, shares);
    int64_t room = queue->device->local_memory_bytes / 8 * 7 - plan->panel_bytes - plan->sums_bytes;
    if (elements > by_tiles || (elements + (double)lanes) * (double)lane_bytes > (double)room)
        return false;
    plan->blocking.blocks = blocks;
    plan->blocking.shares = shares;
    plan->staged_bytes = ((int64_t)elements + lanes) * lane_bytes;
    return true;
}

clarion_status gemm_cpu_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    gemm_variant v = gemm_general_variant_of(queue, p);
    v.tile = (uint8_t)tile_vectors(queue);
    v.item_rows = (uint8_t)gemm_tile_rows(queue);
    if (v.a_loader != LOADER_IM2COL)
        v.a_loader = LOADER_ALONG_K; /* Any strides will do, so one program serves all. */
    if (p->panel == gemm_panel_columns(queue, p->operands[OPERAND_OUT].dtype))
        v.b_loader = LOADER_PACKED;

    cpu_plan plan = plan_blocks(queue, p, &v);
    if (plan_band(queue, p, &v, &plan))
        v.a_loader = LOADER_IM2COL_BAND;
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    gemm_launch launch = {
        .cpu = plan.blocking,
        .groups = plan.blocking.shares * plan.blocking.blocks * gemm_batch_count(p),
        .group_size = 1,
        .local_count = 3,
        .locals = {ARG_LOCAL(plan.panel_bytes), ARG_LOCAL(plan.staged_bytes),
                   ARG_LOCAL(plan.sums_bytes)},
    };
    return gemm_enqueue(queue, k, p, &v, &launch, error);
}
