/*
 * The device's memory, as ONNX Runtime allocates it.
 *
 * ONNX Runtime takes an allocation for an address, and adds offsets to it, whereas a buffer has no
 * address. So each allocation reserves a range of addresses that the host cannot touch, and an
 * array in that range stands for the same part of a buffer.
 */
#ifndef ONNXRUNTIME_IO_DEVICE_MEMORY_H
#define ONNXRUNTIME_IO_DEVICE_MEMORY_H

#include <pthread.h>

#include "onnxruntime/base/ort.h"

/* Any thread may use it. */
typedef struct device_memory {
    const char *selector; /* As for clarion_device_open(), and borrowed. */
    OrtMemoryInfo *info;
    pthread_mutex_t lock; /* Guards the rest. */
    clarion_device *device;
    struct block *blocks;
} device_memory;

/* ONNX Runtime tells one device's memory from another's by `id`. Whatever the outcome, clear it. */
clarion_status device_memory_init(device_memory *m, const char *selector, int32_t id);

void device_memory_clear(device_memory *m);

/* The handle that owns the buffers, without a new reference. The first call opens it. */
clarion_status device_memory_handle(device_memory *m, clarion_device **device);

/*
 * Reserve addresses, or give NULL. The buffer is made at its first use, where a failure can have a
 * message.
 */
void *device_memory_allocate(device_memory *m, size_t bytes);

/* NULL is allowed. */
void device_memory_free(device_memory *m, void *address);

/* Whether this is the memory that ONNX Runtime means. */
bool device_memory_is(const device_memory *m, const OrtMemoryDevice *other);

/* A view of the buffer at the array's address. */
clarion_status device_memory_view(device_memory *m, const host_array *array, clarion_tensor **view);

#endif
