/*
 * Released buffers, kept for reuse. The pool follows what the workload uses at present:
 *
 * - A request takes a buffer of its own size class, or else one under 1.5 times as large.
 * - If there is none, the new buffer replaces one that it has outgrown: one whose requests it can
 *   serve. So a growing tensor leaves no trail of sizes behind it, and a loop settles, since each
 *   miss leaves the pool able to serve more.
 * - A buffer that lies idle for long expires.
 */
#ifndef OPENCL_RUNTIME_MEMORY_POOL_H
#define OPENCL_RUNTIME_MEMORY_POOL_H

#include <pthread.h>

#include "opencl/runtime/memory/buffer.h"

enum { CLASSES_PER_DOUBLING = 8 };

/* Time is measured in requests to the pool. */
typedef struct class_history {
    uint64_t expired_since; /* When the last buffer to expire was released; 0 if none has. */
    uint64_t period;        /* After how long an expired one was wanted again. */
} class_history;

typedef struct buffer_pool {
    pthread_mutex_t lock;
    clarion_buffer *oldest, *newest;
    size_t count;
    clarion_memory_usage usage;
    class_history history[64 * CLASSES_PER_DOUBLING];
} buffer_pool;

void pool_init(buffer_pool *pool);
void pool_destroy(buffer_pool *pool);

/* The capacity to ask for, in order to hold `bytes`. */
uint64_t pool_size_class(const clarion_queue *queue, uint64_t bytes);

/* A buffer of at least this capacity, or NULL. Report the one made instead to pool_count_new(). */
clarion_buffer *pool_take(clarion_queue *queue, uint64_t capacity);
void pool_count_new(clarion_queue *queue, clarion_buffer *buffer);

/* Take back a buffer. It is kept only if `is_reusable` and within the pool's limit. */
void pool_give_back(clarion_queue *queue, clarion_buffer *buffer, bool is_reusable);

/* Free the buffers that only this queue could reuse. */
void pool_forget_queue(buffer_pool *pool, const clarion_queue *queue);

/* The vtable's slots. */
void memory_usage(clarion_context *context, clarion_memory_usage *usage);
void memory_trim(clarion_context *context);

#endif
