/* The execution provider of one session. */
#ifndef ONNXRUNTIME_API_PROVIDER_H
#define ONNXRUNTIME_API_PROVIDER_H

#include "onnxruntime/base/ort.h"

#define PROVIDER_NAME "ClarionExecutionProvider"

/* Open the device that the session's options choose, or else `selector`, which may be NULL. */
clarion_status provider_create(const OrtSessionOptions *options, const char *selector,
                               const OrtLogger *logger, OrtEp **ep);

/* NULL is allowed. */
void provider_release(OrtEp *ep);

#endif
