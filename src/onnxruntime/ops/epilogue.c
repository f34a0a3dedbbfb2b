#include "onnxruntime/ops/epilogue.h"

epilogue epilogue_for(const op_context *ctx, const shape *product)
{
    clarion_tensor *residual = ctx_input(ctx, 1);
    shape given = shape_of(residual);
    if (residual && !shape_equal(&given, product))
        return (epilogue){.is_deferred = true};
    return (epilogue){.residual = residual, .activation = &ctx->node->layer->activation};
}

static clarion_status activate(clarion_device *device, const clarion_activation *activation,
                               clarion_tensor *x, clarion_tensor **y)
{
    clarion_call *call;
    TRY(clarion_call_create(clarion_op_describe(activation->op)->name, &call));
    clarion_status status = CLARION_OK;
    const clarion_parameter_info *row;
    for (size_t i = 0; !status && (row = clarion_op_attribute(activation->op, i)); i++)
        status = clarion_call_set_scalar(call, row->name,
                                         row->type == CLARION_PARAMETER_BOOL
                                             ? clarion_scalar_bool(activation->flag)
                                             : clarion_scalar_float(activation->attributes[i]));
    if (!status)
        status = clarion_call_run(device, call, &x, 1, y, 1);
    clarion_call_release(call);
    return status;
}

clarion_tensor *epilogue_finish(op_context *ctx, epilogue e, clarion_tensor *y)
{
    if (!e.is_deferred)
        return y;
    const clarion_activation *activation = &ctx->node->layer->activation;
    y = CALL(ctx, clarion_add, y, ctx->inputs[1]);
    return activation->op ? CALL(ctx, activate, activation, y) : y;
}
