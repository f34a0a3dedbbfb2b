/* Rows of a quantised weight: cl/ops/quantized/embedding.cl. */
#include "opencl/launch/tasks.h"
#include "opencl/ops/gemm/operands.h"
#include "opencl/ops/quantized/weight.h"
#include "opencl/ops/slots.h"

#include "cl/ops/indexing/axis_args.h"

/* As many codes as a word has of any size. */
enum { WIDTH = 4 };

static int64_t vectors_per_task(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? 64 : 1;
}

typedef struct embedding_variant {
    quantized_variant weight;
    uint8_t indices, out; /* Dtypes. */
    uint8_t access, index_bits;
} embedding_variant;

static void write_embedding(source *s, const void *variant)
{
    const embedding_variant *v = variant;
    source_start(s, WIDTH, v->index_bits);
    source_define_int(s, "RUN", vectors_per_task(s->queue));
    source_define(s, "position_t", "%s", storage_element_name(v->indices));
    storage_bind(s, "OUT", v->out, v->access);
    quantized_bind(s, v->weight);
    source_include(s, "ops/quantized/embedding.cl", CLARION_F32);
}

static const kernel_recipe recipe = {"quantized_embedding", write_embedding};

static access_kind access_of(const clarion_queue *queue, const clarion_view *y)
{
    if (y->strides[1] != 1)
        return ACCESS_STRIDED;
    bool is_aligned = queue->schedule == SCHEDULE_GPU && (y->offset | y->strides[0]) % WIDTH == 0 &&
                      y->buffer->alignment >= WIDTH * dtype_size(y->dtype);
    return is_aligned ? ACCESS_ALIGNED : ACCESS_CONTIGUOUS;
}

clarion_status general_quantized_embedding(clarion_queue *queue, const clarion_op_args *args,
                                           clarion_message *error)
{
    const clarion_quantized_args *params = args->params;
    if (!CLARION_ARGS_KNOWN(params))
        return CLARION_DECLINED;
    const clarion_view *indices = &args->inputs[CLARION_QUANTIZED_X], *y = args->outputs;
    packed_weight weight = packed_weight_of(args);
    int64_t max_offset =
        max_i64(weight.max_offset, max_i64(view_max_offset(indices), view_max_offset(y)));
    int index_bits = queue->schedule == SCHEDULE_GPU && max_offset < MAX_NARROW_OFFSET ? 32 : 64;
    embedding_variant v = {weight.variant, (uint8_t)indices->dtype, (uint8_t)y->dtype,
                           (uint8_t)access_of(queue, y), (uint8_t)index_bits};
    kernel *k;
    TRY(kernel_find(queue, &recipe, &v, sizeof v, &k, error));

    int64_t vectors = divide_up(params->in_features, WIDTH);
    int64_t run = min_i64(vectors, vectors_per_task(queue));
    indexed_axis rows = {.size = params->out_features, .op = args->op};
    embedding_args work = {
        .weight = weight.args,
        .k = params->in_features,
        .runs = divide_up(vectors, run),
        .index_offset = indices->offset,
        .index_stride = indices->strides[0],
        .out_offset = y->offset,
        .row_stride = y->strides[0],
        .column_stride = y->strides[1],
    };
    index_struct room;
    kernel_arg arguments[] = {
        ARG_BUFFER(indices->buffer),
        ARG_BUFFER(weight.buffer),
        ARG_BUFFER(y->buffer),
        ARG_FAULT,
        ARG_VALUE(rows),
        ARG_INDICES(&room, index_bits, work),
        {0}, /* For the range of tasks. */
    };
    task_grid tasks = {work.runs * y->shape[0], run, index_bits};
    return tasks_launch(queue, k, arguments, COUNT_OF(arguments) - 1, tasks, error);
}
