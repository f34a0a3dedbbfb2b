#include "onnxruntime/base/ort.h"

#include <stdarg.h>
#include <stdio.h>

const OrtApi *ort;
int ort_version;

void ort_keep_failure(OrtStatus *status)
{
    message_set(failure(), "%s", ort->GetErrorMessage(status));
    ort->ReleaseStatus(status);
}

static OrtErrorCode error_code(clarion_status status)
{
    switch (status) {
    case CLARION_ERR_UNSUPPORTED:
        return ORT_NOT_IMPLEMENTED;
    case CLARION_ERR_MEMORY:
    case CLARION_ERR_DEVICE:
    case CLARION_ERR_NO_DEVICE:
    case CLARION_ERR_IO:
        return ORT_EP_FAIL;
    default:
        return ORT_INVALID_ARGUMENT;
    }
}

OrtStatus *to_ort(clarion_status status)
{
    if (status == CLARION_OK)
        return NULL;
    message_prepend(failure(), "Clarion: ");
    return ort->CreateStatus(error_code(status), failure()->text);
}

void ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *format, ...)
{
    clarion_message line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    /* A line that cannot be logged is no reason to fail. */
    ort->ReleaseStatus(ort->Logger_LogMessage(logger, level, line.text, "clarion", 0, ""));
}

clarion_dtype dtype_from_ort(ONNXTensorElementDataType type)
{
    static const clarion_dtype dtypes[] = {
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL] = CLARION_BOOL,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8] = CLARION_U8,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8] = CLARION_I8,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16] = CLARION_I16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32] = CLARION_I32,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64] = CLARION_I64,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16] = CLARION_F16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16] = CLARION_BF16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT] = CLARION_F32,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE] = CLARION_F64,
    };
    return (size_t)type < COUNT_OF(dtypes) ? dtypes[type] : CLARION_DTYPE_NONE;
}

clarion_dtype dtype_holding_4_bits(ONNXTensorElementDataType type)
{
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4)
        return CLARION_I8;
    return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4 ? CLARION_U8 : CLARION_DTYPE_NONE;
}

clarion_status host_array_of(const OrtValue *value, host_array *array)
{
    ONNXTensorElementDataType type;
    const int64_t *sizes;
    size_t rank;
    ORT_TRY(GetTensorElementTypeAndShapeDataReference(value, &type, &sizes, &rank));
    array->is_4_bit = dtype_holding_4_bits(type) != CLARION_DTYPE_NONE;
    array->dtype = array->is_4_bit ? dtype_holding_4_bits(type) : dtype_from_ort(type);
    TRY(shape_make(sizes, rank, &array->shape, failure()));
    int64_t count = array->dtype ? shape_count(&array->shape) : 0;
    array->bytes =
        (size_t)(array->is_4_bit ? divide_up(count, 2) : count * dtype_size(array->dtype));
    return from_ort(ort->GetTensorData(value, &array->data));
}

clarion_status ort_input(const OrtKernelContext *context, size_t k, const char *name,
                         const OrtValue **input)
{
    ORT_TRY(KernelContext_GetInput(context, k, input));
    return *input ? CLARION_OK : REFUSE(CLARION_ERR_VALUE, "the input '%s' is missing", name);
}
