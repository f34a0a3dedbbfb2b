/*
 * ONNX Runtime finds devices through the operating system, which does not say whether they have an
 * OpenCL driver, and does not know all that have one. So the provider describes its own.
 */
#include "onnxruntime/api/devices.h"

#include <stdlib.h>

#include "core/options.h"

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

/*
 * An older ONNX Runtime puts every session's values in any memory that a device offers. A host
 * buffer bound as both past and present would then go stale, so there it must be asked for.
 */
static bool offers_memory(void)
{
    const char *asked = option_get(NULL, "tensors");
    return ort_version >= CHOOSES_MEMORY_SINCE || (asked && strcmp(asked, "device") == 0);
}

static clarion_status describe_device(device_list *list, size_t position)
{
    listed_device *device = &list->at[position];
    device->selector = position > 0 ? device->info->id : NULL;
    TRY(describe_hardware(device));
    if (!offers_memory())
        return CLARION_OK;
    device->memory = ARENA_NEW(&list->arena, device_memory, 1);
    if (!device->memory)
        return OUT_OF_MEMORY();
    return device_memory_init(device->memory, device->selector, (int32_t)position);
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
        TRY(describe_device(list, i));
    return CLARION_OK;
}

void device_list_clear(device_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        ort->GetEpApi()->ReleaseHardwareDevice(list->at[i].hardware);
        if (list->at[i].memory)
            device_memory_clear(list->at[i].memory);
    }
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
    if (status || !device->memory)
        return status;
    status = ort->GetEpApi()->EpDevice_AddAllocatorInfo(*offer, device->memory->info);
    if (status)
        ort->GetEpApi()->ReleaseEpDevice(*offer);
    return status;
}

const listed_device *device_list_find(const device_list *list, const OrtHardwareDevice *hardware)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].hardware == hardware)
            return &list->at[i];
    }
    return NULL;
}

device_memory *device_list_memory(const device_list *list, const OrtMemoryDevice *place)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].memory && device_memory_is(list->at[i].memory, place))
            return list->at[i].memory;
    }
    return NULL;
}
