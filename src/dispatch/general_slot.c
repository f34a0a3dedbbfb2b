/* The way to the general slot. <clarion/backend/general.h> says what that is promised. */
#include <stdlib.h>

#include "dispatch/params.h"

enum { USUAL_VIEWS = 24 };

static void fill_views(clarion_tensor *const *tensors, size_t count, clarion_view *views)
{
    for (size_t i = 0; i < count; i++)
        views[i] = tensors[i] ? tensor_as_view(tensors[i]) : (clarion_view){0};
}

clarion_status op_offer_general_as(const op_call *call, const void *params)
{
    clarion_device *device = call->device;
    if (!device->general_ops[call->op->position])
        return CLARION_DECLINED;
    for (size_t i = 0; i < call->input_count; i++) {
        const clarion_tensor *t = call->inputs[i];
        if (!t)
            continue;
        if (!t->storage || t->storage->owner->physical != device->physical)
            return CLARION_DECLINED;
        TRY(storage_prepare(t->storage, device, CLARION_ACCESS_READ));
    }

    clarion_view usual[USUAL_VIEWS];
    size_t count = call->input_count + call->output_count;
    clarion_view *views = count <= USUAL_VIEWS ? usual : calloc(count, sizeof *views);
    if (!views)
        return REFUSE_MEMORY();
    fill_views(call->inputs, call->input_count, views);
    fill_views(call->outputs, call->output_count, views + call->input_count);

    clarion_op_args args = {
        .size = sizeof args,
        .op = call->op->info.id,
        .params = params,
        .inputs = views,
        .input_count = call->input_count,
        .outputs = views + call->input_count,
        .output_count = call->output_count,
    };
    clarion_status status = CALL_SLOT(device, math.general, &args);
    if (views != usual)
        free(views);
    return status;
}

clarion_status op_offer_general(const op_call *call)
{
    any_params shortest;
    return op_offer_general_as(call, params_shorten(call->op, call->params, &shortest));
}
