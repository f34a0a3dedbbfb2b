/* GEMM in the gpu schedule: cl/ops/gemm/gpu.cl. */
#include "opencl/ops/gemm/kernel.h"
#include "opencl/ops/gemm/split_k.h"

/* Without a tuning, a work-group makes a tile of 64 by 64, or in f16 and bf16 128 by 128. */
enum { ITEM_ROWS = 8, MAX_THREADS_N = 16 };

/* Fewer threads along N than this are used only where the device allows no more. */
enum { FEW_THREADS_N = 8, USUAL_TILE_K = 16 };

/* A work-group's shape follows from its threads along N, a power of two. */
typedef struct tiling {
    int64_t threads_n, threads_m, tile_k, item_vectors;
} tiling;

static tiling tiling_of(const gemm_variant *v)
{
    int64_t item_vectors = max_i64(v->item_rows / v->operands.width, 1);
    int64_t tile_k = max_i64(v->tile, v->tile >= FEW_THREADS_N ? USUAL_TILE_K : v->operands.width);
    return (tiling){v->tile, max_i64(v->tile / item_vectors, 1), tile_k, item_vectors};
}

static int64_t tile_count(const gemm_problem *p, const gemm_variant *v)
{
    tiling t = tiling_of(v);
    return divide_up(p->m, t.threads_m * t.item_vectors * v->operands.width) *
           divide_up(p->n, t.threads_n * v->operands.width) * gemm_batch_count(p) *
           gemm_chunk_count(p);
}

static void write_kernel(source *s, const void *variant)
{
    const gemm_variant *v = variant;
    tiling t = tiling_of(v);
    source_define_int(s, "THREADS_N", t.threads_n);
    source_define_int(s, "THREADS_M", t.threads_m);
    source_define_int(s, "TILE_K", t.tile_k);
    source_define_int(s, "ITEM_VECTORS", t.item_vectors);
    gemm_write(s, v, "ops/gemm/gpu.cl");
}

static const kernel_recipe recipe = {"gemm_gpu", write_kernel};

static bool fits_device(const clarion_queue *queue, const gemm_variant *v)
{
    tiling t = tiling_of(v);
    int64_t vectors = t.tile_k * (t.threads_m * t.item_vectors + 1 + t.threads_n + 1);
    int64_t bytes = vectors * v->operands.width * dtype_size(operands_sum_type(&v->operands));
    return t.threads_n * t.threads_m <= queue->device->max_group_size &&
           bytes <= queue->device->local_memory_bytes * 3 / 4;
}

/* The largest tile that keeps half the device busy, and that its compiled kernel allows. */
static clarion_status find_largest_tile(clarion_queue *queue, const gemm_problem *p,
                                        gemm_variant *v, kernel **k, clarion_message *error)
{
    v->item_rows = (uint8_t)knob_or(&queue->knobs, KNOB_TILE_ROWS, ITEM_ROWS);
    v->tile = (uint8_t)knob_or(&queue->knobs, KNOB_TILE_COLUMNS, MAX_THREADS_N);
    while (v->tile > FEW_THREADS_N && 2 * tile_count(p, v) < queue->device->info.compute_units)
        v->tile /= 2;
    for (; v->tile > 1; v->tile /= 2) {
        if (!fits_device(queue, v))
            continue;
        TRY(kernel_find(queue, &recipe, v, sizeof *v, k, error));
        if (tiling_of(v).threads_n * tiling_of(v).threads_m <= kernel_max_group_size(*k))
            return CLARION_OK;
    }
    return kernel_find(queue, &recipe, v, sizeof *v, k, error);
}

static clarion_status run_tiles(clarion_queue *queue, const gemm_problem *p, const void *plan,
                                clarion_message *error)
{
    (void)plan;
    gemm_variant v = gemm_variant_of(queue, p);
    if (v.b_loader != LOADER_IM2COL)
        gemm_align(&v, queue, p);
    kernel *k;
    TRY(find_largest_tile(queue, p, &v, &k, error));

    tiling t = tiling_of(&v);
    gemm_launch launch = {.groups = tile_count(p, &v), .group_size = t.threads_n * t.threads_m};
    return gemm_enqueue(queue, k, p, &v, &launch, error);
}

clarion_status gemm_gpu_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    enum { MIN_CHUNK_K = 64, ITEM_SUMS = 32 };
    int64_t items = divide_up(p->m * p->n * gemm_batch_count(p), ITEM_SUMS);
    int64_t wanted = min_i64(gpu_saturating_items(queue) / 8 / items, p->k / MIN_CHUNK_K);
    int64_t chunk_k = split_k_chunk(p, wanted, 2 * USUAL_TILE_K, 16 * MAX_ITEM_VECTORS);
    return split_k_run(queue, p, chunk_k, run_tiles, NULL, error);
}
