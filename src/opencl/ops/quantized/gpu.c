/*
 * quantized_linear in the gpu schedule. cl/ops/quantized/gpu.cl takes a few rows, and any number in
 * int8. The tiled GEMM takes the rest.
 */
#include "opencl/ops/quantized/linear.h"

enum { WIDTH = 4, VECTOR_BYTES = 16, MAX_STEP = 32 };

/* For each work-item, with int8: a step of x, its scale and its sum. */
enum { STAGED_BYTES = MAX_STEP + 2 * sizeof(cl_float) };

/* It has no padding. */
typedef struct gpu_variant {
    gemm_variant gemm; /* With ROWS as its item_rows. */
    uint8_t step;
    bool is_gated, is_int8;
    uint8_t group_shift;
} gpu_variant;

static int64_t group_size_of(const gpu_variant *v)
{
    return (int64_t)1 << v->group_shift;
}

static void write_kernel(source *s, const void *variant)
{
    const gpu_variant *v = variant;
    quantized_write(s, &v->gemm, v->is_gated);
    source_define_int(s, "ROWS", v->gemm.item_rows);
    source_define_int(s, "STEP", v->step);
    source_define_int(s, "GROUP_SIZE", group_size_of(v));
    source_include(s, v->is_int8 ? "ops/quantized/gpu_int8.cl" : "ops/quantized/gpu_float.cl",
                   CLARION_F32);
    source_include(s, "ops/quantized/gpu.cl", CLARION_F32);
}

static const kernel_recipe recipe = {"quantized_gpu", write_kernel};

/* Within a block, and at most four loads. The longer step spills on Intel's GPUs. */
static int64_t choose_step(const clarion_queue *queue, const packed_weight *w)
{
    enum { ROOMY_BYTES = 512 };
    bool is_long = queue->profile->register_bytes >= ROOMY_BYTES && w->variant.bits < 8;
    return min_i64(is_long ? MAX_STEP : MAX_STEP / 2, (int64_t)1 << w->args.block_shift);
}

/* One, or as many as have registers. The sums of a step in f32 take as many as the totals. */
static int64_t choose_rows(const clarion_queue *queue, const quantized_problem *p, bool is_int8)
{
    int64_t sums = queue->profile->thin_rows / (is_int8 ? 2 : 4);
    return p->gemm.m == 1 ? 1 : max_i64(p->is_gated ? sums / 2 : sums, 1);
}

static gpu_variant choose_variant(const clarion_queue *queue, const quantized_problem *p)
{
    const gemm_problem *g = &p->gemm;
    gpu_variant v = {
        .gemm = gemm_variant_of(queue, g),
        .step = (uint8_t)choose_step(queue, g->quantized),
        .is_gated = p->is_gated,
        .is_int8 = p->allows_int8 && queue->device->has_integer_dot,
    };
    v.gemm.uses_kahan = false;
    v.gemm.a_loader = 0;
    v.gemm.item_rows = (uint8_t)choose_rows(queue, p, v.is_int8);
    if (g->k % v.step == 0 && g->operands[OPERAND_A].column_stride == 1)
        gemm_align(&v.gemm, queue, g);
    return v;
}

/*
 * Threads share K until the device is a quarter full, which hides the latency of memory, since each
 * has several loads in flight. Two row groups lie side by side at least, to read whole sectors.
 */
static int64_t choose_threads(const clarion_queue *queue, const gemm_problem *g,
                              const gpu_variant *v)
{
    int64_t row_groups = divide_up(g->n, WIDTH) * divide_up(g->m, v->gemm.item_rows);
    int64_t steps = divide_up(g->k, v->step);
    int64_t wanted = max_i64(divide_up(gpu_saturating_items(queue) / 4, row_groups),
                             divide_up(steps, KAHAN_BLOCK / MAX_STEP));
    int64_t most = group_size_of(v) / max_i64(v->is_int8 ? v->gemm.item_rows : 1, 2);
    return max_i64(min_i64(ceil_power_of_two(min_i64(wanted, steps)), most), 1);
}

/* It declines if the device allows too small a work-group, or if K is too long for one. */
static clarion_status run_row_groups(clarion_queue *queue, const gemm_problem *g, gpu_variant v,
                                     clarion_message *error)
{
    /* Half of the usual, so that a layer of a few hundred channels reaches more compute units. */
    int64_t limit = gpu_group_limit(queue, VECTOR_BYTES + STAGED_BYTES);
    int64_t group_size = v.gemm.item_rows == 1 ? min_i64(limit, GPU_USUAL_GROUP / 2) : limit;
    v.group_shift = (uint8_t)__builtin_ctzll((uint64_t)group_size);
    int64_t threads = choose_threads(queue, g, &v), row_groups = group_size / threads;
    if (group_size < v.gemm.item_rows ||
        g->k / threads / WIDTH * v.gemm.item_rows > item_vector_limit(queue))
        return CLARION_DECLINED;

    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));
    if (kernel_max_group_size(k) < group_size)
        return CLARION_DECLINED;
    gemm_launch launch = {
        .row_groups = {.threads = threads, .spacing = row_groups},
        .groups = divide_up(g->n, WIDTH * row_groups) * divide_up(g->m, v.gemm.item_rows),
        .group_size = group_size,
    };
    return gemm_enqueue(queue, k, g, &v.gemm, &launch, error);
}

clarion_status quantized_gpu_run(clarion_queue *queue, const quantized_problem *p,
                                 clarion_message *error)
{
    gpu_variant v = choose_variant(queue, p);
    clarion_status status = CLARION_DECLINED;
    /* Mali has no registers for both halves of a gated weight. */
    bool has_room = !p->is_gated || queue->profile->thin_rows > 2;
    if (has_room && (v.is_int8 || p->gemm.m <= queue->profile->thin_rows))
        status = run_row_groups(queue, &p->gemm, v, error);
    /* The tiles have no gate. The rule brings such a call back without it. */
    return status == CLARION_DECLINED && !p->is_gated ? gemm_gpu_run(queue, &p->gemm, error)
                                                      : status;
}
