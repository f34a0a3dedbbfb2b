#include "verify/calls/quantized.h"

#include "verify/checked.h"

enum { X, CODES, SCALES, ZERO_POINTS, BIAS, RESIDUAL };

clarion_status quantized_call_create(clarion_device *device, const call_spec *spec,
                                     clarion_tensor *const *inputs, quantized_call *call,
                                     clarion_message *error)
{
    *call = (quantized_call){.op = spec->op ? spec->op->id : 0};
    if (call->op == CLARION_OP_QUANTIZED_LINEAR) {
        call->is_gated = call_spec_integer(spec, "gated");
        call->allows_int8 = call_spec_integer(spec, "int8_activations");
        TRY(checked(clarion_activation_init(&call->activation, sizeof call->activation,
                                            call_spec_text(spec, "activation")),
                    error));
    } else if (call->op != CLARION_OP_QUANTIZED_EMBEDDING) {
        return CLARION_OK;
    } else if (*call_spec_text(spec, "dtype")) {
        TRY(dtype_parse(call_spec_text(spec, "dtype"), &call->dtype, error));
    }

    clarion_quantization format;
    clarion_quantization_init(&format, sizeof format);
    format.bits = call_spec_integer(spec, "bits");
    format.block = call_spec_integer(spec, "block");
    format.in_features = call_spec_integer(spec, "in_features");
    return checked(clarion_quantized_pack(device, inputs[CODES], inputs[SCALES],
                                          inputs[ZERO_POINTS], &format, &call->weight),
                   error);
}

clarion_status quantized_call_run(clarion_device *device, const quantized_call *call,
                                  clarion_tensor *const *inputs, clarion_tensor **y)
{
    if (call->op == CLARION_OP_QUANTIZED_EMBEDDING)
        return clarion_quantized_embedding_packed(device, inputs[X], call->weight, call->dtype, y);
    clarion_quantized_linear_params params;
    clarion_quantized_linear_params_init(&params, sizeof params);
    params.activation = &call->activation;
    params.gated = call->is_gated;
    params.int8_activations = call->allows_int8;
    return clarion_quantized_linear_packed(device, inputs[X], call->weight, inputs[BIAS],
                                           inputs[RESIDUAL], &params, y);
}
