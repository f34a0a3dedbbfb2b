#include "device/lock.h"

/* How many forks led to this process. It changes only while there is one thread. */
static unsigned generation;
static pthread_mutex_t renewal = PTHREAD_MUTEX_INITIALIZER;

static void note_child(void)
{
    generation++;
    pthread_mutex_init(&renewal, NULL);
}

/* Taking the locks before a fork would not do: a driver may fork to compile, while we hold them. */
__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_child);
}

void lock_init(lock *l)
{
    pthread_mutex_init(&l->mutex, NULL);
    atomic_store_explicit(&l->generation, generation, memory_order_release);
}

void lock_destroy(lock *l)
{
    if (l->generation == generation)
        pthread_mutex_destroy(&l->mutex);
}

void lock_acquire(lock *l)
{
    if (l->generation != generation) {
        pthread_mutex_lock(&renewal);
        if (l->generation != generation)
            lock_init(l);
        pthread_mutex_unlock(&renewal);
    }
    pthread_mutex_lock(&l->mutex);
}

void lock_release(lock *l)
{
    pthread_mutex_unlock(&l->mutex);
}
