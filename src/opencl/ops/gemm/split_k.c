/* The second launch is cl/ops/gemm/split_k.cl. */
#include "opencl/ops/gemm/split_k.h"

#include "opencl/ops/gemm/kernel.h"
#include "opencl/runtime/memory/scratch.h"

/* Rows of partial sums are padded to the widest vector, so that each is aligned. */
enum { MAX_PARTIAL_BYTES = 32 << 20, ROW_ALIGNMENT = 8 };

static clarion_dtype sum_type(const gemm_problem *p)
{
    return dtype_compute(p->operands[OPERAND_OUT].dtype);
}

static int64_t chunk_elements(const gemm_problem *p)
{
    return gemm_batch_count(p) * p->m * round_up(p->n, ROW_ALIGNMENT);
}

int64_t split_k_chunk(const gemm_problem *p, int64_t wanted, int64_t step, int64_t max_chunk_k)
{
    int64_t room = MAX_PARTIAL_BYTES / dtype_size(sum_type(p)) / chunk_elements(p);
    int64_t count = min_i64(max_i64(wanted, divide_up(p->k, max_chunk_k)), room);
    return count > 1 ? min_i64(round_up(divide_up(p->k, count), step), p->k) : p->k;
}

/* Make `operand` the partial sums of the first chunk. */
static void bind_partials(gemm_problem *p, int operand, const clarion_view *partials)
{
    int64_t stride = round_up(p->n, ROW_ALIGNMENT);
    p->operands[operand] = gemm_operand_of(partials, stride, 1);
    stride *= p->m;
    for (size_t i = 0; i < p->loop_count; stride *= p->loops[i++].size)
        p->loops[i].strides[operand] = stride;
}

static gemm_problem plain_gemm_into(gemm_problem p, const clarion_view *partials)
{
    bind_partials(&p, OPERAND_OUT, partials);
    for (size_t i = OPERAND_BIAS; i < OPERAND_COUNT; i++)
        p.operands[i] = (gemm_operand){0};
    p.activation = NULL;
    return p;
}

static void write_sum(source *s, const void *variant)
{
    operands_write(s, variant);
    source_include(s, "ops/gemm/split_k.cl", operands_sum_type(variant));
}

static const kernel_recipe recipe = {"split_k_sum", write_sum};

static clarion_status add_partials(clarion_queue *queue, gemm_problem p,
                                   const clarion_view *partials, clarion_message *error)
{
    enum { THREAD_CHUNKS = 8 };
    bind_partials(&p, OPERAND_A, partials);
    bind_partials(&p, OPERAND_B, partials);
    p.k = p.split.count;
    p.panel = 0;
    p.im2col = NULL;
    p.quantized = NULL;
    gemm_variant v = gemm_variant_of(queue, &p);
    gemm_align(&v, queue, &p);
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v.operands, sizeof v.operands, &k, error));

    int64_t vector_bytes = v.operands.width * dtype_size(partials->dtype);
    int64_t vectors = gemm_batch_count(&p) * p.m * divide_up(p.n, v.operands.width);
    int64_t group_size = gpu_group_size(queue, k, vector_bytes);
    row_group_shape row_group =
        gpu_row_group_shape(group_size, divide_up(p.split.count, THREAD_CHUNKS), vectors, false);
    gemm_launch launch = {
        .row_groups = {vectors, row_group.size, row_group.spacing},
        .groups = divide_up(vectors, group_size / row_group.size),
        .group_size = group_size,
        .local_count = 1,
        .locals = {ARG_LOCAL(group_size * vector_bytes)},
    };
    return gemm_enqueue(queue, k, &p, &v, &launch, error);
}

clarion_status split_k_run(clarion_queue *queue, const gemm_problem *p, int64_t chunk_k,
                           gemm_runner *run, const void *plan, clarion_message *error)
{
    if (chunk_k >= p->k)
        return run(queue, p, plan, error);

    gemm_problem split = *p;
    split.split = (k_split){divide_up(p->k, chunk_k), chunk_k, chunk_elements(p)};
    scratch_tensor partials = {0};
    TRY(scratch_create(&partials, queue, &(shape){2, {split.split.count, split.split.stride}},
                       sum_type(p), error));
    gemm_problem plain = plain_gemm_into(split, &partials.view);
    clarion_status status = run(queue, &plain, plan, error);
    if (status == CLARION_OK)
        status = add_partials(queue, split, &partials.view, error);
    scratch_destroy(&partials, queue);
    return status;
}
