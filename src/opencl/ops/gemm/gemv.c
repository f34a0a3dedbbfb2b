/* GEMV, a row times a matrix, in the cpu schedule: cl/ops/gemm/gemv_cpu.cl. */
#include "opencl/ops/gemm/kernel.h"

/* The sums of a strip stay in the first-level cache. */
enum { STRIP_VECTORS = 128 };

static void write_gemv(source *s, const void *variant)
{
    source_define_int(s, "STRIP_VECTORS", STRIP_VECTORS);
    gemm_write(s, variant, "ops/gemm/gemv_cpu.cl");
}

static const kernel_recipe recipe = {"gemv", write_gemv};

static int64_t strip_columns(const clarion_queue *queue, const gemm_problem *p,
                             const gemm_variant *v)
{
    if (v->b_loader == LOADER_PACKED)
        return p->panel;
    int64_t width = v->operands.width;
    int64_t vectors = divide_up(p->n, width);
    int64_t batch = gemm_batch_count(p);
    int64_t items = cpu_item_count(queue, vectors * p->k * batch);
    /* When B is read row by row, the widest strips make the longest contiguous reads. */
    if (v->b_loader == LOADER_STRIDED)
        items = min_i64(items, queue->device->info.compute_units);
    int64_t strips = max_i64(divide_up(items, batch), divide_up(vectors, STRIP_VECTORS));
    return divide_up(vectors, strips) * width;
}

clarion_status gemv_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    gemm_variant v = gemm_general_variant_of(queue, p);
    if (!loader_runs_along_k(v.b_loader))
        v.a_loader = LOADER_ALONG_K; /* A is then read element by element, at any stride. */
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    int64_t columns = strip_columns(queue, p, &v);
    gemm_launch launch = {
        .strip_columns = columns,
        .groups = divide_up(p->n, columns) * gemm_batch_count(p),
        .group_size = 1,
    };
    return gemm_enqueue(queue, k, p, &v, &launch, error);
}
