/* Stands in for dlpack.c, so that the library has the same symbols however it was configured. */
#include <clarion/dlpack.h>

#include "device/error.h"

static clarion_status refuse(const char *function)
{
    return REFUSE(CLARION_ERR_UNSUPPORTED,
                  "%s: Clarion was built without DLPack; install libdlpack-dev and build it again",
                  function);
}

clarion_status clarion_dlpack_import(clarion_device *device, struct DLManagedTensor *managed,
                                     clarion_tensor **tensor)
{
    (void)device, (void)managed, (void)tensor;
    return refuse(__func__);
}

clarion_status clarion_dlpack_export(clarion_device *device, clarion_tensor *tensor,
                                     clarion_dlpack_memory memory, struct DLManagedTensor **managed)
{
    (void)device, (void)tensor, (void)memory, (void)managed;
    return refuse(__func__);
}

clarion_status clarion_dlpack_import_versioned(clarion_device *device,
                                               struct DLManagedTensorVersioned *managed,
                                               clarion_tensor **tensor)
{
    (void)device, (void)managed, (void)tensor;
    return refuse(__func__);
}

clarion_status clarion_dlpack_export_versioned(clarion_device *device, clarion_tensor *tensor,
                                               clarion_dlpack_memory memory, uint64_t flags,
                                               struct DLManagedTensorVersioned **managed)
{
    (void)device, (void)tensor, (void)memory, (void)flags, (void)managed;
    return refuse(__func__);
}
