/* GEMV, a row times a matrix: cl/ops/gemm/gemv.cl. */
#include "opencl/ops/gemm/kernel.h"

/* The sums of a strip stay in the first-level cache. */
enum { CPU_STRIP_VECTORS = 128 };

static void write_gemv(source *s, const void *variant)
{
    const gemm_variant *v = variant;
    source_define_int(s, "STRIP_VECTORS", v->tile);
    gemm_write(s, v, "ops/gemm/gemv.cl");
}

static const kernel_recipe recipe = {"gemv", write_gemv};

static int64_t cpu_strip_columns(const clarion_queue *queue, const gemm_problem *p,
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
    int64_t strips = max_i64(divide_up(items, batch), divide_up(vectors, CPU_STRIP_VECTORS));
    return divide_up(vectors, strips) * width;
}

clarion_status gemv_run(clarion_queue *queue, const gemm_problem *p, clarion_message *error)
{
    bool is_cpu = queue->schedule == SCHEDULE_CPU;
    gemm_variant v = gemm_variant_of(queue, p);
    v.tile = is_cpu ? CPU_STRIP_VECTORS : 1;
    v.a_loader = LOADER_ALONG_K; /* Any stride will do, so one program serves all. */
    if (p->n == 1 && p->operands[OPERAND_B].row_stride == 1)
        v.b_loader = LOADER_ALONG_K;
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    int64_t width = v.operands.width;
    int64_t columns = is_cpu ? cpu_strip_columns(queue, p, &v) : width;
    int64_t strips = divide_up(p->n, columns) * gemm_batch_count(p);
    gemm_launch launch = {
        .gemv = {.strip_columns = columns, .strips = strips, .group_size = 1, .group_spacing = 1},
        .groups = strips,
        .group_size = 1,
    };
    if (!is_cpu) {
        enum { MIN_THREAD_K = 16 };
        int64_t vector_bytes = width * dtype_size(operands_sum_type(&v.operands));
        launch.group_size = gpu_group_size(queue, k, vector_bytes);
        /* With few strips, a work-group takes fewer, down to two, so that more units have work. */
        int64_t neighbours =
            min_i64(max_i64(strips / queue->device->info.compute_units, 2), strips);
        row_group_shape row_group =
            gpu_row_group_shape(launch.group_size, divide_up(p->k, MIN_THREAD_K), neighbours,
                                v.b_loader == LOADER_ALONG_K);
        launch.gemv.group_size = row_group.size;
        launch.gemv.group_spacing = row_group.spacing;
        launch.groups = divide_up(strips, launch.group_size / row_group.size);
        launch.locals[launch.local_count++] = ARG_LOCAL(launch.group_size * vector_bytes);
    }
    return gemm_enqueue(queue, k, p, &v, &launch, error);
}
