#include "onnxruntime/run/lanes.h"

#include <stdlib.h>

static void lane_close(lane *l)
{
    for (place p = 0; p < PLACE_COUNT; p++)
        clarion_device_release(l->handles[p]);
    free(l);
}

static clarion_status lane_open(const lane_pool *pool, lane **opened)
{
    lane *l = calloc(1, sizeof *l);
    if (!l)
        return OUT_OF_MEMORY();
    clarion_status status =
        checked(clarion_device_open(pool->selector, pool->options, &l->handles[ON_DEVICE]));
    if (status == CLARION_OK)
        status = checked(clarion_device_open("reference", NULL, &l->handles[ON_HOST]));
    if (status == CLARION_OK)
        *opened = l;
    else
        lane_close(l);
    return status;
}

clarion_status lane_borrow(lane_pool *pool, lane **borrowed)
{
    pthread_mutex_lock(&pool->lock);
    *borrowed = pool->idle;
    if (pool->idle)
        pool->idle = pool->idle->next;
    pthread_mutex_unlock(&pool->lock);
    return *borrowed ? CLARION_OK : lane_open(pool, borrowed);
}

clarion_status lane_return(lane_pool *pool, lane *l, clarion_status status)
{
    for (place p = 0; p < PLACE_COUNT; p++) {
        clarion_status waited = clarion_device_sync(l->handles[p]);
        if (status == CLARION_OK)
            status = checked(waited);
    }
    pthread_mutex_lock(&pool->lock);
    l->next = pool->idle;
    pool->idle = l;
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void lane_pool_clear(lane_pool *pool)
{
    while (pool->idle) {
        lane *l = pool->idle;
        pool->idle = l->next;
        lane_close(l);
    }
    pthread_mutex_destroy(&pool->lock);
}
