/* The softmax family in the gpu schedule: cl/ops/softmax/gpu.cl. */
#include <string.h>

#include "opencl/launch/registers.h"
#include "opencl/ops/softmax/softmax.h"
#include "opencl/runtime/memory/buffer.h"

/* A launch that does neither folds digests. */
enum { MERGES = 0, MEASURES = 1, APPLIES = 2 };

typedef struct gpu_variant {
    clarion_op op;
    uint8_t is_along, phases;
    uint16_t kept;
    geometry_variant geometry;
} gpu_variant;

static void write_in_registers(source *s, const void *variant)
{
    const gpu_variant *v = variant;
    softmax_write_start(s, v->op, v->is_along, &v->geometry);
    source_define_int(s, "KEPT", v->kept);
    source_define_int(s, "MEASURES", (v->phases & MEASURES) != 0);
    source_define_int(s, "APPLIES", (v->phases & APPLIES) != 0);
    source_include(s, "ops/softmax/gpu.cl", dtype_compute(v->geometry.dtypes[0]));
}

static const kernel_recipe recipe = {"softmax_in_registers", write_in_registers};

/* How the lines are cut into pieces, and the kernels that take them. */
typedef struct division {
    const softmax_plan *plan;
    int64_t group_size;
    register_plan registers;
    int64_t pieces;
    bool merges; /* Whether a line has too many digests for each piece to fold them all. */
    kernel *kernels[(MEASURES | APPLIES) + 1]; /* By their phases. */
} division;

static int64_t slot_bytes(const softmax_plan *plan)
{
    return plan->vector_bytes / (plan->is_along ? plan->geometry.variant.width : 1);
}

static void divide(division *d, const softmax_plan *plan, int64_t group_size)
{
    enum { LANE_DIGESTS_PER_THREAD = 4 };
    *d = (division){.plan = plan, .group_size = group_size};
    register_request request = {
        .group_size = group_size,
        .vector_bytes = plan->vector_bytes,
        .operands = (int64_t)plan->geometry.input_count,
        .rows = 1,
        .steps = plan->steps,
        .neighbours = plan->is_along ? 0 : geometry_vectors_per_row(&plan->geometry),
    };
    register_plan_choose(&d->registers, &request);
    d->pieces = divide_up(plan->steps, d->registers.row_group.size * d->registers.kept);
    d->merges =
        d->pieces > d->registers.row_group.size * (plan->is_along ? LANE_DIGESTS_PER_THREAD : 1);
}

static bool launches(const division *d, int phases)
{
    if (d->pieces == 1)
        return phases == (MEASURES | APPLIES);
    return phases == MERGES ? d->merges : phases != (MEASURES | APPLIES);
}

/* `group_size` gets the largest that they all allow. */
static clarion_status find_kernels(clarion_queue *queue, clarion_op op, division *d,
                                   int64_t *group_size, clarion_message *error)
{
    gpu_variant v;
    memset(&v, 0, sizeof v);
    v.op = op;
    v.is_along = d->plan->is_along;
    v.kept = (uint16_t)d->registers.kept;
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

/* It reads the digests in `measured` and writes `digests`. Either may be NULL. */
static clarion_status launch(clarion_queue *queue, const division *d, int phases,
                             const clarion_buffer *measured, const clarion_buffer *digests,
                             clarion_message *error)
{
    enum { STEPS_PER_ELEMENT = 4 }; /* Two loads, an exponential and a store. */
    static const clarion_buffer none;
    const geometry *g = &d->plan->geometry;
    bool is_merge = phases == MERGES;
    row_group_shape row_group = d->registers.row_group;
    if (is_merge)
        row_group = gpu_row_group_shape(d->group_size, d->pieces, d->plan->lines, true);
    int64_t pieces = is_merge ? 1 : d->pieces;
    int64_t line_digests = d->merges && !is_merge ? 1 : d->pieces;
    int64_t work[] = {(int64_t)g->nest.depth, d->plan->lines, pieces,
                      line_digests,           row_group.size, row_group.spacing};

    index_struct packed_geometry;
    index_struct packed_work;
    kernel_arg args[8];
    size_t count = 0;
    for (; count < g->nest.operand_count; count++)
        args[count] = ARG_BUFFER(g->views[count]->buffer);
    args[count++] = ARG_BUFFER(measured ? measured : &none);
    args[count++] = ARG_BUFFER(digests ? digests : &none);
    args[count++] = geometry_pack(&packed_geometry, g);
    args[count++] = index_struct_pack(&packed_work, g->variant.index_bits, work, COUNT_OF(work));
    args[count++] = ARG_LOCAL(d->group_size * slot_bytes(d->plan));

    int64_t vectors = is_merge ? divide_up(d->pieces, row_group.size) : d->registers.kept;
    launch_grid grid = {divide_up(d->plan->lines * pieces, d->group_size / row_group.size),
                        d->group_size, vectors_cost(vectors, g->variant.width, STEPS_PER_ELEMENT)};
    return kernel_launch(queue, d->kernels[phases], args, count, grid, error);
}

/* The caller destroys the two buffers. */
static clarion_status run_in_pieces(clarion_queue *queue, const division *d,
                                    clarion_buffer **of_pieces, clarion_buffer **of_lines,
                                    clarion_message *error)
{
    int64_t bytes = d->plan->lines * 2 * slot_bytes(d->plan);
    TRY(buffer_create(queue, (uint64_t)(bytes * d->pieces), of_pieces, error));
    if (d->merges)
        TRY(buffer_create(queue, (uint64_t)bytes, of_lines, error));
    TRY(launch(queue, d, MEASURES, NULL, *of_pieces, error));
    if (d->merges)
        TRY(launch(queue, d, MERGES, *of_pieces, *of_lines, error));
    return launch(queue, d, APPLIES, d->merges ? *of_lines : *of_pieces, NULL, error);
}

clarion_status softmax_run_gpu(clarion_queue *queue, clarion_op op, const softmax_plan *plan,
                               clarion_message *error)
{
    /* Only a compiled kernel knows its largest group, and so what fits in a row group's registers.
     */
    division d;
    int64_t group_size = gpu_group_limit(queue, slot_bytes(plan));
    do {
        divide(&d, plan, group_size);
        TRY(find_kernels(queue, op, &d, &group_size, error));
    } while (group_size < d.group_size);
    if (d.pieces == 1)
        return launch(queue, &d, MEASURES | APPLIES, NULL, NULL, error);

    clarion_buffer *of_pieces = NULL;
    clarion_buffer *of_lines = NULL;
    clarion_status status = run_in_pieces(queue, &d, &of_pieces, &of_lines, error);
    buffer_destroy(queue, of_pieces);
    buffer_destroy(queue, of_lines);
    return status;
}
