/* A partition as ONNX Runtime holds and runs it. */
#ifndef ONNXRUNTIME_API_COMPILED_H
#define ONNXRUNTIME_API_COMPILED_H

#include "onnxruntime/base/settings.h"
#include "onnxruntime/graph/store.h"
#include "onnxruntime/io/boundary.h"
#include "onnxruntime/run/compile_watch.h"
#include "onnxruntime/run/handles.h"

/* What the partitions of one session share, in all of its graphs. */
typedef struct session {
    const OrtLogger *logger;
    provider_settings settings;
    handle_pool handles;
    memory_access access;
    weight_store store;
    compile_log compile_log;
    pthread_mutex_t planning; /* Held while a run makes a plan, and so changes the store. */
} session;

/* Plan the partition `source`, for which the node `fused` stands. `s` must outlive the result. */
clarion_status compiled_create(session *s, const OrtGraph *source, const OrtNode *fused,
                               OrtNodeComputeInfo **info);

/* NULL is allowed. */
void compiled_release(OrtNodeComputeInfo *info);

#endif
