/* The library's two entry points, and the factory that they hand to ONNX Runtime. */
#include <limits.h>
#include <stdlib.h>

#include "onnxruntime/api/allocator.h"
#include "onnxruntime/api/devices.h"
#include "onnxruntime/api/provider.h"

typedef struct clarion_factory {
    OrtEpFactory base;
    device_list devices;
} clarion_factory;

static const char *get_name(const OrtEpFactory *factory)
{
    (void)factory;
    return PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *factory)
{
    (void)factory;
    return PACKAGE_NAME;
}

static uint32_t get_vendor_id(const OrtEpFactory *factory)
{
    (void)factory;
    return 0;
}

static const char *get_version(const OrtEpFactory *factory)
{
    (void)factory;
    return clarion_version();
}

static OrtStatus *get_supported_devices(OrtEpFactory *factory,
                                        const OrtHardwareDevice *const *found, size_t found_count,
                                        OrtEpDevice **offers, size_t capacity, size_t *count)
{
    (void)found;
    (void)found_count;
    const device_list *devices = &((clarion_factory *)factory)->devices;
    for (*count = 0; *count < devices->count && *count < capacity; ++*count) {
        OrtStatus *status = device_offer(&devices->at[*count], factory, &offers[*count]);
        if (!status)
            continue;
        while (*count > 0)
            ort->GetEpApi()->ReleaseEpDevice(offers[--*count]);
        return status;
    }
    return NULL;
}

/* A session runs on one device. Of several, as a policy gives, the first is the one preferred. */
static OrtStatus *create_provider(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **ep)
{
    (void)metadata;
    const listed_device *device =
        count > 0 ? device_list_find(&((clarion_factory *)factory)->devices, devices[0]) : NULL;
    if (!device)
        return to_ort(REFUSE(CLARION_ERR_NO_DEVICE, "the session was given none of its devices"));
    return to_ort(provider_create(options, device, logger, ep));
}

static void release_provider(OrtEpFactory *factory, OrtEp *ep)
{
    (void)factory;
    provider_release(ep);
}

static OrtStatus *create_allocator(OrtEpFactory *factory, const OrtMemoryInfo *info,
                                   const OrtKeyValuePairs *options, OrtAllocator **allocator)
{
    (void)options;
    return to_ort(allocator_create(&((clarion_factory *)factory)->devices, info, allocator));
}

static void release_allocator(OrtEpFactory *factory, OrtAllocator *allocator)
{
    (void)factory;
    free(allocator);
}

static OrtStatus *create_data_transfer(OrtEpFactory *factory, OrtDataTransferImpl **transfer)
{
    return to_ort(data_transfer_create(&((clarion_factory *)factory)->devices, transfer));
}

static bool is_stream_aware(const OrtEpFactory *factory)
{
    (void)factory;
    return false;
}

static const OrtEpFactory methods = {
    .ort_version_supported = API_VERSION,
    .GetName = get_name,
    .GetVendor = get_vendor,
    .GetVendorId = get_vendor_id,
    .GetVersion = get_version,
    .GetSupportedDevices = get_supported_devices,
    .CreateEp = create_provider,
    .ReleaseEp = release_provider,
    .CreateAllocator = create_allocator,
    .ReleaseAllocator = release_allocator,
    .CreateDataTransfer = create_data_transfer,
    .IsStreamAware = is_stream_aware,
};

/* Asking for an API that it lacks would make ONNX Runtime print an error. */
static int parse_version(const char *text)
{
    return strncmp(text, "1.", 2) == 0 ? (int)strtol(text + 2, NULL, 10) : INT_MAX;
}

CLARION_API OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                         const OrtLogger *logger, OrtEpFactory **factories,
                                         size_t capacity, size_t *count);
CLARION_API OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t capacity,
                             size_t *count)
{
    (void)registered_name;
    const OrtApi *api = base->GetApi(API_VERSION);
    if (!api)
        return base->GetApi(1)->CreateStatus(ORT_FAIL, "Clarion needs ONNX Runtime 1.24 or later");
    ort = api;
    ort_version = parse_version(base->GetVersionString());
    *count = 0;
    if (capacity == 0)
        return NULL;

    clarion_factory *factory = malloc(sizeof *factory);
    if (!factory)
        return to_ort(OUT_OF_MEMORY());
    *factory = (clarion_factory){.base = methods};
    /* A host may register every provider that it ships, so having no device is not an error. */
    if (device_list_fill(&factory->devices) != CLARION_OK) {
        ort_log(logger, ORT_LOGGING_LEVEL_WARNING, "Clarion lists no device: %s", failure()->text);
        device_list_clear(&factory->devices);
    }
    factories[(*count)++] = &factory->base;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory)
{
    device_list_clear(&((clarion_factory *)factory)->devices);
    free(factory);
    return NULL;
}
