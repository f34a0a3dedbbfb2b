#include "onnxruntime/run/handles.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void handles_close(handle_pair *h)
{
    for (location at = 0; at < LOCATION_COUNT; at++)
        clarion_device_release(h->of[at]);
    free(h);
}

static clarion_status handles_open(const handle_pool *pool, handle_pair **opened)
{
    handle_pair *h = calloc(1, sizeof *h);
    if (!h)
        return OUT_OF_MEMORY();
    clarion_status status =
        checked(clarion_device_open(pool->selector, pool->options, &h->of[ON_DEVICE]));
    if (status == CLARION_OK)
        status = checked(clarion_device_open("reference", NULL, &h->of[ON_HOST]));
    if (status == CLARION_OK)
        *opened = h;
    else
        handles_close(h);
    return status;
}

clarion_status handles_borrow(handle_pool *pool, handle_pair **borrowed)
{
    pthread_mutex_lock(&pool->lock);
    *borrowed = pool->idle;
    if (pool->idle)
        pool->idle = pool->idle->next;
    pthread_mutex_unlock(&pool->lock);
    return *borrowed ? CLARION_OK : handles_open(pool, borrowed);
}

clarion_status handles_open_dry(const handle_pair *h, const char *const *options, handle_pair *dry)
{
    *dry = (handle_pair){.of[ON_HOST] = h->of[ON_HOST]};
    const char *id = clarion_device_get_info(h->of[ON_DEVICE])->id;
    return checked(clarion_device_open(id, options, &dry->of[ON_DEVICE]));
}

const clarion_setting *handle_setting(const clarion_device *device, const char *name)
{
    const clarion_setting *setting;
    for (size_t i = 0; (setting = clarion_device_get_setting(device, i)); i++) {
        if (strcmp(setting->name, name) == 0)
            break;
    }
    return setting;
}

/* Drivers say that memory has run out, but not how much there is. */
static void explain_lack_of_memory(clarion_device *device)
{
    clarion_memory_usage usage = {.size = sizeof usage};
    if (clarion_device_memory_usage(device, &usage) == CLARION_OK)
        message_append(failure(), "; the device has %" PRIu64 " bytes, and tensors hold %" PRIu64,
                       clarion_device_get_info(device)->memory_bytes, usage.live_bytes);
}

clarion_status handles_wait(const handle_pair *h, clarion_status status)
{
    for (location at = 0; at < LOCATION_COUNT; at++) {
        clarion_status waited = clarion_device_sync(h->of[at]);
        if (status == CLARION_OK)
            status = checked(waited);
    }
    if (status == CLARION_ERR_MEMORY)
        explain_lack_of_memory(h->of[ON_DEVICE]);
    return status;
}

void handles_return(handle_pool *pool, handle_pair *h)
{
    pthread_mutex_lock(&pool->lock);
    h->next = pool->idle;
    pool->idle = h;
    pthread_mutex_unlock(&pool->lock);
}

void handle_pool_clear(handle_pool *pool)
{
    while (pool->idle) {
        handle_pair *h = pool->idle;
        pool->idle = h->next;
        handles_close(h);
    }
    pthread_mutex_destroy(&pool->lock);
}
