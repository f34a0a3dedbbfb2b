/* The execution provider of one session. */
#ifndef ONNXRUNTIME_API_PROVIDER_H
#define ONNXRUNTIME_API_PROVIDER_H

#include "onnxruntime/api/devices.h"

#define PROVIDER_NAME "ClarionExecutionProvider"

/* Open the device that the session's options choose, or else `given`, which must outlive it. */
clarion_status provider_create(const OrtSessionOptions *options, const listed_device *given,
                               const OrtLogger *logger, OrtEp **ep);

/* NULL is allowed. */
void provider_release(OrtEp *ep);

#endif
