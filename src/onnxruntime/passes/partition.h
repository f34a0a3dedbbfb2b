/* Choosing the nodes that the provider claims, and grouping them. */
#ifndef ONNXRUNTIME_PASSES_PARTITION_H
#define ONNXRUNTIME_PASSES_PARTITION_H

#include "onnxruntime/base/settings.h"

/* Tell `claims` the partitions for a device with these dtypes, and log each node that is left. */
clarion_status partition_graph(const OrtGraph *source, clarion_dtype_set device_dtypes,
                               const provider_settings *settings, const OrtLogger *logger,
                               OrtEpGraphSupportInfo *claims);

#endif
