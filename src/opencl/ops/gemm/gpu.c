/* GEMM in the gpu schedule: choosing a tile and a split of K for cl/ops/gemm/gpu.cl. */
#include "opencl/ops/gemm/kernel.h"
#include "opencl/ops/gemm/split_k.h"
#include "opencl/runtime/profile.h"

/* As cl/ops/gemm/tile/tile.cl has it. It is part of a variant, and so has no padding. */
typedef struct gemm_tile {
    int16_t item_rows, item_columns, threads_m, threads_n, k, is_staged;
} gemm_tile;

/* The lanes of a vector, whatever the dtype. Without local memory a step is one vector. */
enum { WIDTH = 4, NARROW_WIDTH = 2, MAX_TILE_K = 16 };

/* clang-format off */
static const gemm_tile tiles[] = {
    /* A work-item's sums, the work-group, the step along K, and whether it is staged. */
    {8, 8,  16, 16,   8,  true},  /* 128 by 128 */
    {8, 4,  16, 16,  16,  true},  /* 128 by 64 */
    {8, 4,   8, 32,  16,  true},  /* 64 by 128 */
    {8, 4,   8, 16,  16,  true},  /* 64 by 64 */
    {4, 4,  16, 16,  16,  true},  /* 64 by 64 */
    {4, 4,   8,  8,  16,  true},  /* 32 by 32 */
    {8, 4,   8, 16,   4, false},  /* 64 by 64 */
    {4, 4,   8,  8,   4, false},  /* 32 by 32 */
    {4, 4,   8,  8,   2, false},  /* 32 by 32 */
    {4, 2,   8, 16,   2, false},  /* 32 by 32 */
    /* Only where the device or the compiled kernel allows no larger work-group. */
    {4, 2,   4,  4,   2, false},
    {4, 2,   1,  1,   2, false},
};
/* clang-format on */

/* The side of the smallest tile that is chosen for a GEMM's shape. */
enum { SMALL_SIDE = 32 };

static int64_t rows_of(gemm_tile t)
{
    return (int64_t)t.item_rows * t.threads_m;
}

static int64_t columns_of(gemm_tile t)
{
    return (int64_t)t.item_columns * t.threads_n;
}

static int64_t threads_of(gemm_tile t)
{
    return (int64_t)t.threads_m * t.threads_n;
}

static int64_t tile_count(const gemm_problem *p, gemm_tile t)
{
    return divide_up(p->m, rows_of(t)) * divide_up(p->n, columns_of(t)) * gemm_batch_count(p);
}

static int64_t sum_bytes(const gemm_problem *p)
{
    return dtype_size(dtype_compute(p->operands[OPERAND_OUT].dtype));
}

static bool fits_device(const clarion_queue *queue, const gemm_problem *p, gemm_tile t)
{
    int64_t staged = t.is_staged ? t.k * (rows_of(t) + columns_of(t) + WIDTH + WIDTH) : 0;
    return threads_of(t) <= queue->device->max_group_size &&
           staged * sum_bytes(p) <= queue->device->local_memory_bytes * 3 / 4;
}

typedef struct tile_variant {
    gemm_variant gemm;
    gemm_tile tile;
    uint32_t window_is_small;
} tile_variant;

static tile_variant variant_of(const clarion_queue *queue, const gemm_problem *p, gemm_tile t)
{
    const int64_t *window = p->im2col ? p->im2col->window->kernel : NULL;
    tile_variant v = {gemm_variant_of(queue, p), t,
                      window && max_i64(window[0], window[1]) <= MAX_SMALL_WINDOW};
    v.gemm.operands.width = (uint8_t)min_i64(t.k, WIDTH);
    gemm_align_for_tiles(&v.gemm, queue, p);
    return v;
}

static bool fits_registers(const clarion_queue *queue, const gemm_problem *p, gemm_tile t,
                           int64_t chunk_k)
{
    gemm_problem split = *p;
    split.split = (k_split){.count = divide_up(p->k, chunk_k), .chunk_k = chunk_k};
    gemm_variant v = variant_of(queue, &split, t).gemm;
    int64_t sums = (int64_t)t.item_rows * t.item_columns;
    int64_t kept = v.uses_kahan ? 2 * sums : sums;
    /* An image as B keeps a patch for each lane, which leaves no room for the most sums. */
    enum { MAX_SUMS_BY_PIXEL = 32 };
    if (sums > queue->profile->tile_sums ||
        (v.b_loader == LOADER_IM2COL && sums > MAX_SUMS_BY_PIXEL))
        return false;
    /* Totals, and sums of 64 bits, may take up to half of the registers. */
    if (t.is_staged)
        return kept * sum_bytes(p) <= queue->profile->register_bytes / 2;

    /*
     * A step of A and B is in registers too, which in a plain f32 GEMM is up to twice the sums. An
     * outer loop, a walk along K (for an im2col, a B along K, or both), zero points and each
     * operand that is fetched lane by lane take about this many more.
     */
    enum { EXTRA_WORDS = 12 };
    int64_t extras = v.uses_kahan + (p->im2col || loader_runs_along_k(v.b_loader)) +
                     !(v.operands.aligned >> OPERAND_A & 1) +
                     !(v.operands.aligned >> OPERAND_B & 1) +
                     (v.quantized.zeros != CLARION_DTYPE_NONE);
    int64_t words = (kept + (int64_t)t.k * (t.item_rows + t.item_columns)) * sum_bytes(p) / 4;
    return words + extras * EXTRA_WORDS <= 3 * (int64_t)queue->profile->tile_sums;
}

/* The knob gives a work-item's rows, and the work-items across a square tile. */
static gemm_tile tuned_tile(const clarion_queue *queue)
{
    int16_t rows = (int16_t)queue->knobs.numbers[KNOB_TILE_ROWS];
    int16_t across = (int16_t)queue->knobs.numbers[KNOB_TILE_COLUMNS];
    bool is_staged = queue->profile->has_local_memory;
    return (gemm_tile){
        rows,     WIDTH, (int16_t)(across * WIDTH / rows), across, is_staged ? MAX_TILE_K : WIDTH,
        is_staged};
}

/* The tiles that a queue may use, from the largest. The last fits any device. */
typedef struct tile_list {
    gemm_tile at[1 + COUNT_OF(tiles)];
    size_t count;
    size_t tuned; /* 1 if the first is the knob's. */
    size_t chosen;
} tile_list;

static tile_list list_tiles(const clarion_queue *queue, const gemm_problem *p)
{
    tile_list list = {.count = 0};
    int64_t below = INT64_MAX;
    if (queue->knobs.numbers[KNOB_TILE_ROWS]) {
        gemm_tile tuned = tuned_tile(queue);
        below = rows_of(tuned);
        if (fits_device(queue, p, tuned))
            list.at[list.count++] = tuned;
    }
    list.tuned = list.count;
    for (const gemm_tile *t = tiles; t < tiles + COUNT_OF(tiles); t++)
        if (rows_of(*t) < below && t->is_staged <= queue->profile->has_local_memory &&
            fits_device(queue, p, *t))
            list.at[list.count++] = *t;
    return list;
}

/* Into how many chunks K must be cut for every compute unit to have a few waves. */
static int64_t chunks_to_fill(const clarion_queue *queue, const gemm_problem *p, gemm_tile t)
{
    int64_t busy = (int64_t)queue->device->info.compute_units * queue->profile->resident_items / 8;
    return divide_up(busy, tile_count(p, t) * threads_of(t));
}

static int64_t chunk_for(const clarion_queue *queue, const gemm_problem *p, gemm_tile t)
{
    /* A shorter K takes less time than a second launch. */
    enum { MIN_SPLIT_K = 128, MIN_CHUNK_K = 32 };
    int64_t most = p->k < MIN_SPLIT_K ? 1 : p->k / MIN_CHUNK_K;
    return split_k_chunk(p, min_i64(chunks_to_fill(queue, p, t), most), MAX_TILE_K,
                         item_vector_limit(queue) * t.k);
}

/* A larger tile loads less for each multiply-add, unless its edges or a fine split undo that. */
static bool suits_shape(const clarion_queue *queue, const gemm_problem *p, gemm_tile t)
{
    enum { MIN_CHUNK_K = 256 };
    int64_t area = round_up(p->m, rows_of(t)) * round_up(p->n, columns_of(t));
    int64_t least_area = round_up(p->m, SMALL_SIDE) * round_up(p->n, SMALL_SIDE);
    return area <= least_area + least_area / 4 &&
           chunks_to_fill(queue, p, t) <= max_i64(p->k / MIN_CHUNK_K, 1);
}

static bool is_last_of_its_form(gemm_tile t)
{
    return t.is_staged ? rows_of(t) <= SMALL_SIDE : t.item_columns == NARROW_WIDTH;
}

/* A tuned tile was measured, and so is not held to the profile. */
static size_t choose_tile(const clarion_queue *queue, const gemm_problem *p, const tile_list *list)
{
    size_t i = 0;
    for (; !is_last_of_its_form(list->at[i]); i++) {
        gemm_tile t = list->at[i];
        if ((rows_of(t) <= SMALL_SIDE || suits_shape(queue, p, t)) &&
            (i < list->tuned || fits_registers(queue, p, t, chunk_for(queue, p, t))))
            break;
    }
    return i;
}

static void write_kernel(source *s, const void *variant)
{
    const tile_variant *v = variant;
    source_define_int(s, "ITEM_ROWS", v->tile.item_rows);
    source_define_int(s, "ITEM_COLUMNS", v->tile.item_columns);
    source_define_int(s, "THREADS_M", v->tile.threads_m);
    source_define_int(s, "THREADS_N", v->tile.threads_n);
    source_define_int(s, "TILE_K", v->tile.k);
    source_define_int(s, "IS_STAGED", v->tile.is_staged);
    source_define_int(s, "WINDOW_IS_SMALL", v->window_is_small);
    gemm_write(s, &v->gemm,
               v->tile.is_staged ? "ops/gemm/tile/staged.cl" : "ops/gemm/tile/direct.cl");
    source_include(s, "ops/gemm/gpu.cl", operands_sum_type(&v->gemm.operands));
}

static const kernel_recipe recipe = {"gemm_gpu", write_kernel};

/* With the chosen tile, or with the first after it that its compiled kernel allows. */
static clarion_status run_tiles(clarion_queue *queue, const gemm_problem *p, const void *plan,
                                clarion_message *error)
{
    const tile_list *list = plan;
    const gemm_tile *next = &list->at[list->chosen];
    tile_variant v;
    kernel *k;
    do {
        v = variant_of(queue, p, *next++);
        TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));
    } while (threads_of(v.tile) > kernel_max_group_size(k) && next < list->at + list->count);

    gemm_launch launch = {.groups = tile_count(p, v.tile) * gemm_chunk_count(p),
                          .group_size = threads_of(v.tile)};
    return gemm_enqueue(queue, k, p, &v.gemm, &launch, error);
}

clarion_status gemm_gpu_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    tile_list list = list_tiles(queue, p);
    list.chosen = choose_tile(queue, p, &list);
    return split_k_run(queue, p, chunk_for(queue, p, list.at[list.chosen]), run_tiles, &list,
                       error);
}
