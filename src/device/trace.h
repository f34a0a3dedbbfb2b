/* Telling a backend that traces which op its work is for. Test `device->trace` before a call. */
#ifndef DEVICE_TRACE_H
#define DEVICE_TRACE_H

#include "device/tensor.h"

/* The backend's table if it traces this queue, and otherwise NULL. */
const clarion_trace_table *trace_find(const clarion_backend *backend, const clarion_queue *queue);

/* Open a span, which clarion_device_trace_end() closes. It lists the stored tensors among these. */
void trace_begin(clarion_device *device, const char *name, const clarion_tensor *const *inputs,
                 size_t input_count, const clarion_tensor *const *outputs, size_t output_count);

#endif
