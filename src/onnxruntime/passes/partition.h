/* Choosing the nodes that the provider claims, and grouping them. */
#ifndef ONNXRUNTIME_PASSES_PARTITION_H
#define ONNXRUNTIME_PASSES_PARTITION_H

#include "onnxruntime/base/report.h"
#include "onnxruntime/base/settings.h"

/* Tell `claims` the partitions for this device, and log and report what is left. */
clarion_status partition_graph(const OrtGraph *source, const clarion_device_info *device,
                               const provider_settings *settings, const OrtLogger *logger,
                               FILE *report, OrtEpGraphSupportInfo *claims);

#endif
