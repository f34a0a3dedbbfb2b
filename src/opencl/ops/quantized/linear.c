/* The general slot's quantized_linear, as a GEMM whose B is quantised. */
#include "opencl/ops/quantized/linear.h"

#include "opencl/ops/slots.h"

void quantized_write(source *s, const gemm_variant *v, bool is_gated)
{
    operands_write(s, &v->operands);
    quantized_bind(s, v->quantized);
    source_define_int(s, "GATED", is_gated);
}

/* An absent view gives an absent operand. A row serves every row. */
static gemm_operand operand_of(const clarion_view *view)
{
    if (view->dtype == CLARION_DTYPE_NONE)
        return (gemm_operand){0};
    return gemm_operand_of(view, view->rank == 2 ? view->strides[0] : 0,
                           view->strides[view->rank - 1]);
}

clarion_status general_quantized_linear(clarion_queue *queue, const clarion_op_args *args,
                                        clarion_message *error)
{
    const clarion_quantized_args *params = args->params;
    const clarion_view *y = args->outputs;
    if (!CLARION_ARGS_KNOWN(params) || !activation_is_known(params->activation) ||
        (params->gated && y->shape[1] % PANEL != 0))
        return CLARION_DECLINED;

    packed_weight weight = packed_weight_of(args);
    quantized_problem p = {
        .gemm = {.m = y->shape[0],
                 .n = y->shape[1],
                 .k = params->in_features,
                 .quantized = &weight,
                 .activation = params->activation},
        .is_gated = params->gated,
        .allows_int8 = params->int8_activations,
    };
    gemm_operand *operands = p.gemm.operands;
    operands[OPERAND_A] = operand_of(&args->inputs[CLARION_QUANTIZED_X]);
    operands[OPERAND_B] = (gemm_operand){weight.buffer, CLARION_I32, .row_stride = PANEL,
                                         .column_stride = 1, .max_offset = weight.max_offset};
    operands[OPERAND_OUT] = operand_of(y);
    operands[OPERAND_BIAS] = operand_of(&args->inputs[CLARION_QUANTIZED_BIAS]);
    operands[OPERAND_RESIDUAL] = operand_of(&args->inputs[CLARION_QUANTIZED_RESIDUAL]);
    return queue->schedule == SCHEDULE_CPU ? quantized_cpu_run(queue, &p, error)
                                           : quantized_gpu_run(queue, &p, error);
}
