/* A GEMM of a few rows, or a GEMV, in the gpu schedule: cl/ops/gemm/thin.cl. */
#include "opencl/ops/gemm/kernel.h"
#include "opencl/ops/gemm/split_k.h"

/* A step is one vector of K. A thread should take this many, to pay for its share of the reduction.
 */
enum { THREAD_STEPS = 8 };

/* 128 bytes, at 16 each. */
enum { COALESCED_ITEMS = 8 };

static void write_kernel(source *s, const void *variant)
{
    const gemm_variant *v = variant;
    source_define_int(s, "ROWS", v->item_rows);
    gemm_write(s, v, "ops/gemm/thin.cl");
}

static const kernel_recipe recipe = {"gemm_thin", write_kernel};

/* The sums, a block of B, and a few registers for addresses and a vector of A. */
static bool fits_registers(const clarion_queue *queue, const gemm_variant *v)
{
    enum { OTHER_BYTES = 64 };
    int64_t width = v->operands.width;
    int64_t bytes = (v->item_rows + width) * width * dtype_size(operands_sum_type(&v->operands));
    return bytes + OTHER_BYTES <= queue->profile->register_bytes;
}

/* The work-items that give each compute unit four waves, and at least a work-group. */
static int64_t filling_items(const clarion_queue *queue)
{
    return queue->device->info.compute_units *
           max_i64(4 * (int64_t)queue->profile->simd_width, gpu_group_limit(queue, 0));
}

static int64_t vector_count(const gemm_problem *p, const gemm_variant *v)
{
    return divide_up(p->n, v->operands.width) * gemm_batch_count(p);
}

static gemm_variant choose_variant(const clarion_queue *queue, const gemm_problem *p)
{
    gemm_variant v = gemm_variant_of(queue, p);
    v.uses_kahan = false;
    v.item_rows = (uint8_t)ceil_power_of_two(p->m);
    /* Load f16 and bf16 16 bytes at a time, if that leaves enough work-items. Panels may not divide
     * into such vectors. */
    gemm_variant wide = v;
    operands_widen(&wide.operands, queue, OPERAND_B);
    int64_t steps = vector_count(p, &wide) * divide_up(p->k, wide.operands.width);
    if (p->m == 1 && v.b_loader != LOADER_PACKED && fits_registers(queue, &wide) &&
        steps >= filling_items(queue))
        v = wide;
    gemm_align(&v, queue, p);
    return v;
}

/* How many threads should share `k` terms, in each of `count` row groups. */
static int64_t wanted_threads(const clarion_queue *queue, const gemm_variant *v, int64_t count,
                              int64_t k)
{
    int64_t steps = divide_up(k, v->operands.width);
    int64_t ample = min_i64(steps / THREAD_STEPS, gpu_saturating_items(queue) / count);
    int64_t needed = max_i64(divide_up(filling_items(queue), count),
                             v->b_loader == LOADER_ALONG_K ? COALESCED_ITEMS : 1);
    return max_i64(max_i64(ample, min_i64(needed, steps)),
                   max_i64(divide_up(k, KAHAN_BLOCK), v->item_rows));
}

/* With few row groups, a work-group takes fewer of them, down to two, so that more units have work.
 */
static row_group_shape shape_row_groups(const clarion_queue *queue, const gemm_variant *v,
                                        int64_t group_size, int64_t count, int64_t k)
{
    int64_t neighbours = min_i64(max_i64(count / queue->device->info.compute_units, 2), count);
    return gpu_row_group_shape(group_size, wanted_threads(queue, v, count, k), neighbours,
                               v->b_loader == LOADER_ALONG_K);
}

static clarion_status launch(clarion_queue *queue, const gemm_problem *p, const void *plan,
                             clarion_message *error)
{
    (void)plan;
    gemm_variant v = choose_variant(queue, p);
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    int64_t vector_bytes = v.operands.width * dtype_size(operands_sum_type(&v.operands));
    int64_t group_size = gpu_group_size(queue, k, vector_bytes);
    int64_t count = vector_count(p, &v) * gemm_chunk_count(p);
    int64_t chunk_k = p->split.count ? p->split.chunk_k : p->k;
    row_group_shape row_group = shape_row_groups(queue, &v, group_size, count, chunk_k);
    if (row_group.size < p->m || chunk_k > row_group.size * KAHAN_BLOCK)
        return CLARION_DECLINED;
    gemm_launch grid = {
        .row_groups = {count, row_group.size, row_group.spacing},
        .groups = divide_up(count, group_size / row_group.size),
        .group_size = group_size,
        .local_count = 1,
        .locals = {ARG_LOCAL(group_size * vector_bytes)},
    };
    return gemm_enqueue(queue, k, p, &v, &grid, error);
}

/*
 * K is split if the device would be half empty, and its threads have steps enough to share out.
 * Chunks are then sized for the row groups of a work-group that coalesces in full.
 */
static int64_t choose_chunk(const clarion_queue *queue, const gemm_problem *p,
                            const gemm_variant *v)
{
    int64_t group_size = gpu_group_limit(queue, 0);
    int64_t count = vector_count(p, v);
    int64_t steps = divide_up(p->k, v->operands.width);
    int64_t threads = shape_row_groups(queue, v, group_size, count, p->k).size;
    bool is_busy = 2 * count * threads >= filling_items(queue) || steps <= 2 * threads;
    if (is_busy && p->k <= threads * KAHAN_BLOCK)
        return p->k;

    threads =
        gpu_row_group_shape(group_size, steps, COALESCED_ITEMS, v->b_loader == LOADER_ALONG_K).size;
    int64_t wanted = min_i64(divide_up(filling_items(queue), count * threads), steps / threads);
    return split_k_chunk(p, wanted, threads * v->operands.width, threads * KAHAN_BLOCK);
}

clarion_status gemm_thin_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    if (p->m > queue->profile->thin_rows || p->im2col)
        return CLARION_DECLINED;
    gemm_variant v = choose_variant(queue, p);
    if (!fits_registers(queue, &v))
        return CLARION_DECLINED;
    return split_k_run(queue, p, choose_chunk(queue, p, &v), launch, NULL, error);
}
