#include <stdlib.h>

#include "device/device.h"

struct clarion_fence {
    clarion_device *device;
    clarion_event *event; /* NULL on a backend whose work is always done. */
};

clarion_status clarion_fence_create(clarion_device *device, clarion_fence **fence)
{
    REQUIRE(device);
    REQUIRE(fence);
    clarion_fence *made = calloc(1, sizeof *made);
    if (!made)
        return REFUSE_MEMORY();

    if (device->backend->event_record) {
        clarion_status status =
            device->backend->event_record(device->queue, &made->event, last_error());
        if (status != CLARION_OK) {
            free(made);
            return status;
        }
    }
    made->device = clarion_device_retain(device);
    *fence = made;
    return CLARION_OK;
}

clarion_status clarion_fence_poll(clarion_fence *fence, bool *done)
{
    REQUIRE(fence);
    REQUIRE(done);
    if (fence->event)
        return fence->device->backend->event_poll(fence->event, done, last_error());
    *done = true;
    return CLARION_OK;
}

clarion_status clarion_fence_wait(clarion_fence *fence)
{
    REQUIRE(fence);
    if (fence->event)
        return fence->device->backend->event_wait(fence->event, last_error());
    return clarion_device_sync(fence->device);
}

void clarion_fence_release(clarion_fence *fence)
{
    if (!fence)
        return;
    if (fence->event)
        fence->device->backend->event_destroy(fence->event);
    clarion_device_release(fence->device);
    free(fence);
}
