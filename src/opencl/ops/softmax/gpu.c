/* The softmax family in the gpu schedule: cl/ops/softmax/gpu.cl. */
#include <string.h>

#include "opencl/launch/registers.h"
#include "opencl/ops/softmax/softmax.h"
#include "opencl/runtime/memory/buffer.h"

#include "cl/ops/softmax/args.h"

/* A launch's phases. One that has neither combines partial stats. */
enum { COMBINE = 0, STATS = 1, NORMALIZE = 2 };

typedef struct gpu_variant {
    clarion_op op;
    uint8_t is_inner, phases;
    uint16_t thread_vectors;
    geometry_variant geometry;
} gpu_variant;

static void write_in_registers(source *s, const void *variant)
{
    const gpu_variant *v = variant;
    softmax_write_start(s, v->op, v->is_inner, &v->geometry);
    source_define_int(s, "REGISTER_VECTORS", v->thread_vectors);
    source_define_int(s, "DOES_STATS", (v->phases & STATS) != 0);
    source_define_int(s, "DOES_NORMALIZE", (v->phases & NORMALIZE) != 0);
    source_include(s, "ops/softmax/gpu.cl", dtype_compute(v->geometry.dtypes[0]));
}

static const kernel_recipe recipe = {"softmax_in_registers", write_in_registers};

/* How the lines are cut into chunks, and the kernels that take them. */
typedef struct chunk_plan {
    const softmax_plan *plan;
    int64_t group_size;
    register_plan registers;
    int64_t chunks;
    bool combines; /* Whether a line has so many partials that a launch of its own combines them. */
    kernel *kernels[(STATS | NORMALIZE) + 1]; /* By their phases. */
} chunk_plan;

static int64_t slot_bytes(const softmax_plan *plan)
{
    return plan->vector_bytes / (plan->rows.is_inner ? plan->geometry.variant.width : 1);
}

static void plan_chunks(chunk_plan *d, const clarion_queue *queue, const softmax_plan *plan,
                        int64_t group_size)
{
    enum { SCALAR_PARTIALS_PER_THREAD = 4 };
    *d = (chunk_plan){.plan = plan, .group_size = group_size};
    register_request request = {
        .group_size = group_size,
        .vector_bytes = plan->vector_bytes,
        .operands = (int64_t)plan->geometry.input_count,
        .rows = 1,
        .vectors = plan->rows.line_vectors,
        .neighbours = plan->rows.is_inner ? 0 : geometry_vectors_per_row(&plan->geometry),
    };
    register_plan_choose(&d->registers, queue, &request);
    d->chunks = divide_up(plan->rows.line_vectors,
                          d->registers.row_group.size * d->registers.thread_vectors);
    d->combines = d->chunks > d->registers.row_group.size *
                                  (plan->rows.is_inner ? SCALAR_PARTIALS_PER_THREAD : 1);
}

static bool launches(const chunk_plan *d, int phases)
{
    if (d->chunks == 1)
        return phases == (STATS | NORMALIZE);
    return phases == COMBINE ? d->combines : phases != (STATS | NORMALIZE);
}

/* Lower `group_size` to what all the kernels allow. */
static clarion_status find_kernels(clarion_queue *queue, clarion_op op, chunk_plan *d,
                                   int64_t *group_size, clarion_message *error)
{
    gpu_variant v;
    memset(&v, 0, sizeof v);
    v.op = op;
    v.is_inner = d->plan->rows.is_inner;
    v.thread_vectors = (uint16_t)d->registers.thread_vectors;
    v.geometry = d->plan->geometry.variant;
    for (size_t phases = 0; phases < COUNT_OF(d->kernels); phases++) {
        if (!launches(d, (int)phases))
            continue;
        v.phases = (uint8_t)phases;
        TRY(kernel_find(queue, &recipe, &v, sizeof v, &d->kernels[phases], error));
        *group_size =
            min_i64(*group_size, gpu_group_size(queue, d->kernels[phases], slot_bytes(d->plan)));
    }
    return CLARION_OK;
}

/* It reads `partials_in` and writes `partials`. Either may be NULL. */
static clarion_status launch(clarion_queue *queue, const chunk_plan *d, int phases,
                             const clarion_buffer *partials_in, const clarion_buffer *partials,
                             clarion_message *error)
{
    enum { OPS_PER_ELEMENT = 4 }; /* Two loads, an exponential and a store. */
    const geometry *g = &d->plan->geometry;
    bool is_combine = phases == COMBINE;
    row_group_shape row_group = d->registers.row_group;
    if (is_combine)
        row_group = gpu_row_group_shape(d->group_size, d->chunks, d->plan->rows.lines, true);
    int64_t chunks = is_combine ? 1 : d->chunks;
    softmax_gpu_args indices = {
        .depth = (index_t)g->nest.depth,
        .lines = d->plan->rows.lines,
        .chunks = chunks,
        .partials = d->combines && !is_combine ? 1 : d->chunks,
        .row_group_size = row_group.size,
        .row_group_spacing = row_group.spacing,
    };

    index_struct packed_geometry;
    index_struct packed_indices;
    kernel_arg args[8];
    size_t count = 0;
    for (; count < g->nest.operand_count; count++)
        args[count] = ARG_BUFFER(g->views[count]->buffer);
    args[count++] = arg_optional_buffer(partials_in);
    args[count++] = arg_optional_buffer(partials);
    args[count++] = geometry_pack(&packed_geometry, g);
    args[count++] = ARG_INDICES(&packed_indices, g->variant.index_bits, indices);
    args[count++] = ARG_LOCAL(d->group_size * slot_bytes(d->plan));

    int64_t vectors =
        is_combine ? divide_up(d->chunks, row_group.size) : d->registers.thread_vectors;
    launch_grid grid = {divide_up(d->plan->rows.lines * chunks, d->group_size / row_group.size),
                        d->group_size, vectors_cost(vectors, g->variant.width, OPS_PER_ELEMENT)};
    return kernel_launch(queue, d->kernels[phases], args, count, grid, error);
}

/* The caller destroys the two buffers. */
static clarion_status run_in_chunks(clarion_queue *queue, const chunk_plan *d,
                                    clarion_buffer **of_chunks, clarion_buffer **of_lines,
                                    clarion_message *error)
{
    int64_t bytes = d->plan->rows.lines * 2 * slot_bytes(d->plan);
    TRY(buffer_create(queue, (uint64_t)(bytes * d->chunks), of_chunks, error));
    if (d->combines)
        TRY(buffer_create(queue, (uint64_t)bytes, of_lines, error));
    TRY(launch(queue, d, STATS, NULL, *of_chunks, error));
    if (d->combines)
        TRY(launch(queue, d, COMBINE, *of_chunks, *of_lines, error));
    return launch(queue, d, NORMALIZE, d->combines ? *of_lines : *of_chunks, NULL, error);
}

clarion_status softmax_run_gpu(clarion_queue *queue, clarion_op op, const softmax_plan *plan,
                               clarion_message *error)
{
    /* What fits in registers depends on the work-group, whose limit only a built kernel knows. */
    chunk_plan d;
    int64_t group_size = gpu_group_limit(queue, slot_bytes(plan));
    do {
        plan_chunks(&d, queue, plan, group_size);
        TRY(find_kernels(queue, op, &d, &group_size, error));
    } while (group_size < d.group_size);
    if (d.chunks == 1)
        return launch(queue, &d, STATS | NORMALIZE, NULL, NULL, error);

    clarion_buffer *of_chunks = NULL;
    clarion_buffer *of_lines = NULL;
    clarion_status status = run_in_chunks(queue, &d, &of_chunks, &of_lines, error);
    buffer_destroy(queue, of_chunks);
    buffer_destroy(queue, of_lines);
    return status;
}
