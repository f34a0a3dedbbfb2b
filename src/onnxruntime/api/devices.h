/* Clarion's devices, as ONNX Runtime lists them. */
#ifndef ONNXRUNTIME_API_DEVICES_H
#define ONNXRUNTIME_API_DEVICES_H

#include "onnxruntime/base/arena.h"
#include "onnxruntime/io/device_memory.h"

typedef struct listed_device {
    const clarion_device_info *info;
    uint32_t index;       /* As for clarion_device_describe(). */
    const char *selector; /* NULL for the first, so that CLARION_DEVICE can override it. */
    OrtHardwareDevice *hardware;
    device_memory *memory; /* NULL if it is not offered. */
} listed_device;

/* Empty when zeroed. */
typedef struct device_list {
    arena arena;
    size_t count;
    listed_device *at; /* The best comes first. */
} device_list;

/*
 * List the usable devices, which loads the drivers. If there is none, the failure says why.
 * Whatever the outcome, clear the list afterwards.
 */
clarion_status device_list_fill(device_list *list);

void device_list_clear(device_list *list);

/* Offer a device to ONNX Runtime, which takes the offer over. The list must outlive it. */
OrtStatus *device_offer(const listed_device *device, OrtEpFactory *factory, OrtEpDevice **offer);

/* Both give NULL for what is another provider's. */
const listed_device *device_list_find(const device_list *list, const OrtHardwareDevice *hardware);
device_memory *device_list_memory(const device_list *list, const OrtMemoryDevice *place);

#endif
