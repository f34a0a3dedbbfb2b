/* Device handles for concurrent runs. With its own, a run has its own queue and deferred errors. */
#ifndef ONNXRUNTIME_RUN_LANES_H
#define ONNXRUNTIME_RUN_LANES_H

#include <pthread.h>

#include "onnxruntime/graph/graph.h"

typedef struct lane {
    struct lane *next;
    clarion_device *handles[PLACE_COUNT]; /* The host is Clarion's reference device. */
} lane;

typedef struct lane_pool {
    const char *selector; /* These two are as for clarion_device_open(), and borrowed. */
    const char *const *options;
    pthread_mutex_t lock;
    lane *idle;
} lane_pool;

/* Take an idle lane, or open another. */
clarion_status lane_borrow(lane_pool *pool, lane **borrowed);

/*
 * Wait for the lane's work, and make it idle. Returns `status` if that is a failure, and else the
 * work's deferred error. Either way none is left for the next borrower.
 */
clarion_status lane_return(lane_pool *pool, lane *l, clarion_status status);

/* All lanes must be idle. */
void lane_pool_clear(lane_pool *pool);

#endif
