/*
 * ONNX Runtime finds devices through the operating system, which does not say whether they have an
 * OpenCL driver, and does not know all that have one. So the provider describes its own.
 */
#include "onnxruntime/api/devices.h"

#include <stdlib.h>

/* The order in which the selector "auto" prefers them. */
static int by_preference(const void *left, const void *right)
{
    const listed_device *a = left, *b = right;
    if (a->info->kind != b->info->kind)
        return a->info->kind < b->info->kind ? -1 : 1;
    if (a->info->memory_bytes != b->info->memory_bytes)
        return a->info->memory_bytes > b->info->memory_bytes ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static OrtHardwareDeviceType hardware_type(clarion_device_kind kind)
{
    switch (kind) {
    case CLARION_DEVICE_DISCRETE_GPU:
    case CLARION_DEVICE_INTEGRATED_GPU:
        return OrtHardwareDeviceType_GPU;
    case CLARION_DEVICE_ACCELERATOR:
        return OrtHardwareDeviceType_NPU;
    default:
        return OrtHardwareDeviceType_CPU;
    }
}

/* The keys are those of ONNX Runtime's own devices. Its policies prefer a discrete GPU. */
static clarion_status describe_hardware(listed_device *device)
{
    const clarion_device_info *info = device->info;
    OrtHardwareDeviceType type = hardware_type(info->kind);
    OrtKeyValuePairs *metadata;
    ort->CreateKeyValuePairs(&metadata);
    ort->AddKeyValuePair(metadata, "Description", info->name);
    if (type == OrtHardwareDeviceType_GPU)
        ort->AddKeyValuePair(metadata, "Discrete",
                             info->kind == CLARION_DEVICE_DISCRETE_GPU ? "1" : "0");
    OrtStatus *status = ort->GetEpApi()->CreateHardwareDevice(type, 0, device->index, info->vendor,
                                                              metadata, &device->hardware);
    ort->ReleaseKeyValuePairs(metadata);
    return from_ort(status);
}

/*
 * With no other device, list the reference device if CLARION_DEVICE names it. Otherwise opening the
 * default device fails, with a message that says why.
 */
static clarion_status add_default(device_list *list)
{
    clarion_device *device;
    TRY(checked(clarion_device_open(NULL, NULL, &device)));
    list->at[list->count++] = (listed_device){.info = clarion_device_get_info(device)};
    clarion_device_release(device);
    return CLARION_OK;
}

clarion_status device_list_fill(device_list *list)
{
    size_t count;
    TRY(checked(clarion_device_count(&count)));
    list->at = ARENA_NEW(&list->arena, listed_device, count);
    if (!list->at)
        return OUT_OF_MEMORY();
    for (uint32_t i = 0; i < count; i++) {
        const clarion_device_info *info;
        TRY(checked(clarion_device_describe(i, &info)));
        if (!info->unusable && info->kind != CLARION_DEVICE_REFERENCE)
            list->at[list->count++] = (listed_device){.info = info, .index = i};
    }
    if (list->count == 0)
        TRY(add_default(list));
    qsort(list->at, list->count, sizeof *list->at, by_preference);
    for (size_t i = 0; i < list->count; i++)
        TRY(describe_hardware(&list->at[i]));
    return CLARION_OK;
}

void device_list_clear(device_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        ort->GetEpApi()->ReleaseHardwareDevice(list->at[i].hardware);
    arena_clear(&list->arena);
    *list = (device_list){0};
}

OrtStatus *device_offer(const listed_device *device, OrtEpFactory *factory, OrtEpDevice **offer)
{
    OrtKeyValuePairs *metadata;
    ort->CreateKeyValuePairs(&metadata);
    ort->AddKeyValuePair(metadata, "device", device->info->id);
    ort->AddKeyValuePair(metadata, "name", device->info->name);
    ort->AddKeyValuePair(metadata, "platform", device->info->platform);
    ort->AddKeyValuePair(metadata, "driver", device->info->driver);
    OrtStatus *status =
        ort->GetEpApi()->CreateEpDevice(factory, device->hardware, metadata, NULL, offer);
    ort->ReleaseKeyValuePairs(metadata);
    return status;
}

const char *device_list_selector(const device_list *list, const OrtHardwareDevice *hardware)
{
    for (size_t i = 1; i < list->count; i++) {
        if (list->at[i].hardware == hardware)
            return list->at[i].info->id;
    }
    return NULL;
}
