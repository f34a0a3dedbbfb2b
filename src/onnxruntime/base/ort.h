/* ONNX Runtime's C API, and its statuses and dtypes in Clarion's terms. */
#ifndef ONNXRUNTIME_BASE_ORT_H
#define ONNXRUNTIME_BASE_ORT_H

#include <onnxruntime_c_api.h>

#include "core/layout.h"
#include "onnxruntime/base/failure.h"

/* The API of ONNX Runtime 1.24, whatever the headers, so that one build serves 1.24 and later. */
enum { API_VERSION = 24 };

/* From this release on, each session says which memory its provider's values are in. */
enum { CHOOSES_MEMORY_SINCE = 27 };

/* Both are set when the library is registered. */
extern const OrtApi *ort;
extern int ort_version; /* As API_VERSION: 32 for the release 1.32. */

/* Keep a failed status's message, and release it. */
void ort_keep_failure(OrtStatus *status);

static inline clarion_status from_ort(OrtStatus *status)
{
    if (!status)
        return CLARION_OK;
    ort_keep_failure(status);
    return CLARION_ERR_VALUE;
}

#define ORT_TRY(call) TRY(from_ort(ort->call))

/* What to return to ONNX Runtime: NULL, or a status with this thread's failure. */
OrtStatus *to_ort(clarion_status status);

void ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* CLARION_DTYPE_NONE if Clarion has no such dtype. */
clarion_dtype dtype_from_ort(ONNXTensorElementDataType type);

/* For int4 or uint4, the dtype of the bytes that hold them: i8 or u8. Otherwise NONE. */
clarion_dtype dtype_holding_4_bits(ONNXTensorElementDataType type);

/* Dense elements that ONNX Runtime owns. Those of a device value are not really at `data`. */
typedef struct host_array {
    clarion_dtype dtype;
    shape shape;
    const void *data;
    size_t bytes;
    bool is_4_bit; /* Then the dtype is that of dtype_holding_4_bits(). */
} host_array;

clarion_status host_array_of(const OrtValue *value, host_array *array);

/* A run's input `k`. `name` is for messages. */
clarion_status ort_input(const OrtKernelContext *context, size_t k, const char *name,
                         const OrtValue **input);

#endif
