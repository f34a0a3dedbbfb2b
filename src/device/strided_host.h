/*
 * Host memory of which only some elements are a tensor's: the host goes on using those between.
 *
 * Mapping the buffer could put a device's stale copy of them over the host's. So it is never
 * mapped, and the tensor's own elements are moved through a dense buffer instead.
 */
#ifndef DEVICE_STRIDED_HOST_H
#define DEVICE_STRIDED_HOST_H

#include "core/layout.h"
#include "device/device.h"

/* The layout counts from the start of the host's memory, and of the buffer alike. */
typedef struct strided_host {
    clarion_dtype dtype;
    layout layout;
} strided_host;

/* Whether anything between the lowest and the highest element of `l` may be no element of it. */
bool layout_may_have_gaps(const layout *l);

strided_host strided_host_of(clarion_dtype dtype, const layout *l);

/* Both block. The handle must be ordered after other handles' work on the buffer. */
clarion_status strided_host_download(const strided_host *h, clarion_device *device,
                                     clarion_buffer *buffer, char *host);
clarion_status strided_host_upload(const strided_host *h, clarion_device *device,
                                   clarion_buffer *buffer, char *host);

#endif
