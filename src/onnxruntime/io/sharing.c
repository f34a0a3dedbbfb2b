#include "onnxruntime/io/sharing.h"

#include <stdlib.h>

enum { PAGE = 4096 };

/* Whether a write to memory of just this alignment arrives there. */
static clarion_status try_sharing(clarion_device *device, size_t alignment, bool *shares)
{
    char *page = aligned_alloc(PAGE, PAGE);
    if (!page)
        return OUT_OF_MEMORY();
    char *data = memset(page + alignment, 0, ORT_ALIGNMENT);
    const char mark[ORT_ALIGNMENT] = {1};

    clarion_tensor *wrapped;
    if (clarion_tensor_wrap(device, CLARION_U8, &(int64_t){sizeof mark}, 1, data, sizeof mark, free,
                            page, &wrapped) != CLARION_OK) {
        free(page);
        return CLARION_OK;
    }
    clarion_status status = clarion_tensor_write(device, wrapped, mark, sizeof mark);
    if (status == CLARION_OK)
        status = clarion_device_sync(device);
    /* This looks without a map on purpose. Only speed depends on the answer. */
    *shares = status == CLARION_OK && data[0] == mark[0];
    clarion_tensor_release(wrapped);
    return checked(status);
}

clarion_status sharing_probe(clarion_device *device, size_t *alignment)
{
    static const size_t alignments[] = {MALLOC_ALIGNMENT, ORT_ALIGNMENT};
    *alignment = 0;
    if (!(clarion_device_get_info(device)->features & CLARION_FEATURE_HOST_MEMORY))
        return CLARION_OK;
    for (size_t i = 0; i < COUNT_OF(alignments) && !*alignment; i++) {
        bool shares = false;
        TRY(try_sharing(device, alignments[i], &shares));
        *alignment = shares ? alignments[i] : 0;
    }
    return CLARION_OK;
}
