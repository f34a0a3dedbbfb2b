/* Counting: cl/ops/arange.cl. */
#include "opencl/launch/tasks.h"
#include "opencl/ops/slots.h"

#include "cl/ops/arange_args.h"

enum { WIDTH = 2, INDEX_BITS = 64 };

static void write_arange(source *s, const void *variant)
{
    (void)variant;
    source_start(s, WIDTH, INDEX_BITS);
    source_include(s, "ops/arange.cl", CLARION_DTYPE_NONE);
}

static const kernel_recipe recipe = {"arange", write_arange};

clarion_status opencl_arange(clarion_queue *queue, const clarion_arange_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args))
        return CLARION_DECLINED;
    kernel *k;
    TRY(kernel_find(queue, &recipe, "", 0, &k, error));
    const clarion_view *out = args->output;
    arange_args sequence = {
        .offset = out->offset,
        .stride = out->strides[0],
        .start = (cl_ulong)args->start,
        .step = (cl_ulong)args->step,
    };
    kernel_arg arguments[3] = {ARG_BUFFER(out->buffer), ARG_VALUE(sequence)};
    return tasks_launch(queue, k, arguments, COUNT_OF(arguments) - 1,
                        (task_grid){out->shape[0], 1, INDEX_BITS}, error);
}
