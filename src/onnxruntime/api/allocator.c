#include "onnxruntime/api/allocator.h"

#include <stdlib.h>

typedef struct allocator {
    OrtAllocator base;
    device_memory *memory;
} allocator;

static void *allocate(OrtAllocator *a, size_t bytes)
{
    return device_memory_allocate(((allocator *)a)->memory, bytes);
}

static void deallocate(OrtAllocator *a, void *address)
{
    device_memory_free(((allocator *)a)->memory, address);
}

static const OrtMemoryInfo *get_info(const OrtAllocator *a)
{
    return ((const allocator *)a)->memory->info;
}

clarion_status allocator_create(const device_list *devices, const OrtMemoryInfo *info,
                                OrtAllocator **made)
{
    device_memory *memory =
        device_list_memory(devices, ort->GetEpApi()->MemoryInfo_GetMemoryDevice(info));
    if (!memory)
        return REFUSE(CLARION_ERR_VALUE, "an allocator is wanted for memory that is not Clarion's");
    allocator *a = malloc(sizeof *a);
    if (!a)
        return OUT_OF_MEMORY();
    *a = (allocator){{API_VERSION, allocate, deallocate, get_info, .Reserve = allocate}, memory};
    *made = &a->base;
    return CLARION_OK;
}

typedef struct data_transfer {
    OrtDataTransferImpl base;
    const device_list *devices;
} data_transfer;

static bool is_host(const OrtMemoryDevice *place)
{
    return ort->GetEpApi()->MemoryDevice_GetDeviceType(place) == OrtMemoryInfoDeviceType_CPU;
}

/* Between the host and a device, or within one device. */
static bool can_copy(const OrtDataTransferImpl *transfer, const OrtMemoryDevice *from,
                     const OrtMemoryDevice *to)
{
    const device_list *devices = ((const data_transfer *)transfer)->devices;
    const device_memory *source = device_list_memory(devices, from);
    const device_memory *target = device_list_memory(devices, to);
    return source ? source == target || is_host(to) : target && is_host(from);
}

/* One end of a copy, as bytes: a value may have a dtype that Clarion lacks. */
typedef struct copy_end {
    host_array array;
    clarion_tensor *tensor; /* NULL for the host. */
} copy_end;

static clarion_status open_end(const device_list *devices, const OrtValue *given, copy_end *end)
{
    host_array *a = &end->array;
    ORT_TRY(GetTensorData(given, &a->data));
    ORT_TRY(GetTensorSizeInBytes(given, &a->bytes));
    a->dtype = CLARION_U8;
    a->shape = (shape){1, {(int64_t)a->bytes}};
    device_memory *memory =
        device_list_memory(devices, ort->GetEpApi()->Value_GetMemoryDevice(given));
    return memory ? device_memory_view(memory, a, &end->tensor) : CLARION_OK;
}

/* It waits, so that a failure is reported by the copy that caused it. */
static clarion_status copy_between(const copy_end *from, const copy_end *to)
{
    clarion_device *device = clarion_tensor_device(from->tensor ? from->tensor : to->tensor);
    const host_array *source = &from->array, *target = &to->array;
    if (!to->tensor)
        return clarion_tensor_read(device, from->tensor, (void *)target->data, target->bytes);
    TRY(from->tensor ? clarion_copy(device, to->tensor, from->tensor)
                     : clarion_tensor_write_async(device, to->tensor, source->data, source->bytes));
    return clarion_device_sync(device);
}

static clarion_status copy_value(const device_list *devices, const OrtValue *source,
                                 OrtValue *target)
{
    copy_end from = {0}, to = {0};
    clarion_status status = open_end(devices, source, &from);
    if (status == CLARION_OK)
        status = open_end(devices, target, &to);
    if (status == CLARION_OK)
        status = checked(copy_between(&from, &to));
    clarion_tensor_release(from.tensor);
    clarion_tensor_release(to.tensor);
    return status;
}

static OrtStatus *copy_values(OrtDataTransferImpl *transfer, const OrtValue **sources,
                              OrtValue **targets, OrtSyncStream **streams, size_t count)
{
    (void)streams;
    clarion_status status = CLARION_OK;
    for (size_t i = 0; i < count && status == CLARION_OK; i++)
        status = copy_value(((data_transfer *)transfer)->devices, sources[i], targets[i]);
    return to_ort(status);
}

static void release_transfer(OrtDataTransferImpl *transfer)
{
    free(transfer);
}

clarion_status data_transfer_create(const device_list *devices, OrtDataTransferImpl **made)
{
    data_transfer *t = malloc(sizeof *t);
    if (!t)
        return OUT_OF_MEMORY();
    *t = (data_transfer){{API_VERSION, release_transfer, can_copy, copy_values}, devices};
    *made = &t->base;
    return CLARION_OK;
}
