/*
 * A mutex that is free in a forked child. The thread that held it at the fork is not there to let
 * go, and the child must get as far as the backend to be told that it cannot use the device.
 */
#ifndef DEVICE_LOCK_H
#define DEVICE_LOCK_H

#include <pthread.h>
#include <stdatomic.h>

typedef struct lock {
    pthread_mutex_t mutex;
    atomic_uint generation; /* Of the process in which the mutex was set up. */
} lock;

/* clang-format off */
#define LOCK_INITIALIZER {PTHREAD_MUTEX_INITIALIZER, 0}
/* clang-format on */

void lock_init(lock *l);
void lock_destroy(lock *l);
void lock_acquire(lock *l);
void lock_release(lock *l);

#endif
