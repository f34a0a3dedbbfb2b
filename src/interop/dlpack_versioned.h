/* <dlpack/dlpack.h>, with the struct of DLPack 1 if the header predates it, as Debian 12's does. */
#ifndef INTEROP_DLPACK_VERSIONED_H
#define INTEROP_DLPACK_VERSIONED_H

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION
typedef struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif

#endif
