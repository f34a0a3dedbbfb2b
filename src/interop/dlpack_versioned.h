/* <dlpack/dlpack.h>, with the struct of DLPack 1 if the header predates it, as Debian 12's does. */
#ifndef INTEROP_DLPACK_VERSIONED_H
#define INTEROP_DLPACK_VERSIONED_H

#include <dlpack/dlpack.h>

/* The headers of 1.0 and 1.1 have the struct, but not this name for it. */
typedef struct DLManagedTensorVersioned DLManagedTensorVersioned;

#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

#endif
