/* The library's two entry points, and the factory that they hand to ONNX Runtime. */
#include "onnxruntime/provider.h"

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

/*
 * ONNX Runtime does not find every OpenCL device, and tensors cross in host memory. So the provider
 * is offered once, on the CPU, and an option chooses the device. Registering loads no driver.
 */
static OrtStatus *get_supported_devices(OrtEpFactory *factory,
                                        const OrtHardwareDevice *const *devices, size_t count,
                                        OrtEpDevice **offers, size_t capacity, size_t *offer_count)
{
    *offer_count = 0;
    for (size_t i = 0; i < count && capacity > 0; i++) {
        if (ort->HardwareDevice_Type(devices[i]) != OrtHardwareDeviceType_CPU)
            continue;
        OrtStatus *status =
            ort->GetEpApi()->CreateEpDevice(factory, devices[i], NULL, NULL, offers);
        *offer_count = status == NULL;
        return status;
    }
    return NULL;
}

static OrtStatus *create_provider(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **ep)
{
    (void)factory;
    (void)devices;
    (void)metadata;
    (void)count;
    return to_ort(provider_create(options, logger, ep));
}

static void release_provider(OrtEpFactory *factory, OrtEp *ep)
{
    (void)factory;
    provider_release(ep);
}

static OrtStatus *create_data_transfer(OrtEpFactory *factory, OrtDataTransferImpl **transfer)
{
    (void)factory;
    *transfer = NULL;
    return NULL;
}

static bool is_stream_aware(const OrtEpFactory *factory)
{
    (void)factory;
    return false;
}

static OrtEpFactory clarion_factory = {
    .ort_version_supported = API_VERSION,
    .GetName = get_name,
    .GetVendor = get_vendor,
    .GetVendorId = get_vendor_id,
    .GetVersion = get_version,
    .GetSupportedDevices = get_supported_devices,
    .CreateEp = create_provider,
    .ReleaseEp = release_provider,
    .CreateDataTransfer = create_data_transfer,
    .IsStreamAware = is_stream_aware,
};

CLARION_API OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                         const OrtLogger *logger, OrtEpFactory **factories,
                                         size_t capacity, size_t *count);
CLARION_API OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t capacity,
                             size_t *count)
{
    (void)registered_name;
    (void)logger;
    const OrtApi *api = base->GetApi(API_VERSION);
    if (!api)
        return base->GetApi(1)->CreateStatus(ORT_FAIL, "Clarion needs ONNX Runtime 1.24 or later");
    ort = api;
    ort_version = base->GetVersionString();
    *count = capacity > 0;
    if (capacity > 0)
        factories[0] = &clarion_factory;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory)
{
    (void)factory;
    return NULL;
}
