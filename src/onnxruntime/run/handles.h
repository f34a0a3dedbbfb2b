/* A pool of device handles, so that each concurrent run has its own queue and deferred errors. */
#ifndef ONNXRUNTIME_RUN_HANDLES_H
#define ONNXRUNTIME_RUN_HANDLES_H

#include <pthread.h>

#include "onnxruntime/graph/graph.h"

typedef struct handle_pair {
    struct handle_pair *next;
    clarion_device *of[LOCATION_COUNT]; /* The host is Clarion's reference device. */
} handle_pair;

typedef struct handle_pool {
    const char *selector; /* These two are as for clarion_device_open(), and borrowed. */
    const char *const *options;
    pthread_mutex_t lock;
    handle_pair *idle;
} handle_pool;

/* Take an idle pair, or open another. */
clarion_status handles_borrow(handle_pool *pool, handle_pair **borrowed);

/*
 * Wait for the pair's work. Returns `status` if that is a failure, and otherwise the work's
 * deferred error. Either way no error is left for the next borrower.
 */
clarion_status handles_wait(const handle_pair *h, clarion_status status);

/* Make `dry`, with the host of `h` and a new handle that only compiles. Release that handle. */
clarion_status handles_open_dry(const handle_pair *h, const char *const *options, handle_pair *dry);

/* NULL if the handle has no such setting. */
const clarion_setting *handle_setting(const clarion_device *device, const char *name);

/* Put back a pair that has been waited for. */
void handles_return(handle_pool *pool, handle_pair *h);

/* All pairs must be idle. */
void handle_pool_clear(handle_pool *pool);

#endif
