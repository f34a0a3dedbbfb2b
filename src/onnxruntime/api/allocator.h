/* The allocator and the data transfer through which ONNX Runtime keeps values on a device. */
#ifndef ONNXRUNTIME_API_ALLOCATOR_H
#define ONNXRUNTIME_API_ALLOCATOR_H

#include "onnxruntime/api/devices.h"

/* The list must outlive both. Free the allocator with free(); the transfer frees itself. */
clarion_status allocator_create(const device_list *devices, const OrtMemoryInfo *info,
                                OrtAllocator **made);
clarion_status data_transfer_create(const device_list *devices, OrtDataTransferImpl **made);

#endif
